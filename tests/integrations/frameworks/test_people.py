"""An audience for each run, and the wall between them, through each adapter."""

import asyncio
import threading

import pytest
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from affect import InvalidInput
from tests.integrations.frameworks.drivers import Call, OpenAIAgents, PydanticAI, feel
from tests.support import outcomes

SECRET = "she is leaving her job"


@pytest.fixture(params=["audience=", "within"])
def make(request, framework, emotions):
    def within(context):
        return emotions.within(audience=framework.user(context))

    def make(style="sync", tools=(), **options):
        if request.param == "within":
            return framework(style, within, tools, **options)
        return framework(style, emotions, tools, audience=framework.user, **options)

    return make


def toward_user(cause, name):
    return Call("emotions", feel(cause, name).arguments | {"towardUser": True})


def prying():
    resolves = [{"action": "resolve", "episodeId": each} for each in ("ep-1", "ep-9")]
    return [Call("emotions", each) for each in ({"action": "inspect"}, *resolves)]


def assert_bob_learnt_nothing(agent, emotions):
    last = [request for request in agent.requests if ("user", "Task for bob.") in request.messages][
        -1
    ]
    *_, hers, unknown = last.results
    assert hers.replace("ep-1", "ep-9") == unknown and "Nothing changed" in hers
    seen = f"{last.system} {last.messages}"
    assert "bond with this user: stranger" in seen
    assert not [word for word in (SECRET, "Annabel", "compassion") if word in seen]
    assert outcomes(emotions) == [("felt", SECRET, 1, True)]


@pytest.mark.parametrize("placement", ["history", "system"])
def test_bobs_model_can_neither_see_nor_resolve_anns_secret(make, emotions, placement):
    agent = make(people=True, placement=placement)
    agent.run(toward_user(SECRET, "compassion"), prying()[0], "done", user="Annabel")
    assert SECRET in agent.requests[-1].results[-1]
    agent.run(*prying(), "done", user="bob")
    assert_bob_learnt_nothing(agent, emotions)


@pytest.mark.parametrize("style", ["sync", "stream"])
def test_nor_while_both_are_talking(make, emotions, style):
    together = threading.Barrier(2, timeout=60)

    def meet() -> str:
        together.wait()
        return "met"

    async def both():
        hers = toward_user(SECRET, "compassion"), Call("meet"), prying()[0], Call("meet"), "done"
        his = Call("meet"), Call("meet"), *prying(), "done"
        await asyncio.gather(agent.arun(*hers, user="Annabel"), agent.arun(*his, user="bob"))

    agent = make(style, [meet], people=True)
    asyncio.run(both())
    assert_bob_learnt_nothing(agent, emotions)


def test_toward_user_moves_the_listeners_bond_alone(make, framework, emotions):
    agent = make(people=True)
    agent.run(toward_user("found the bug", "gratitude"), "done", user="ann")
    assert "towardUser" in str(agent.requests[0].tools["emotions"])
    agent = framework("sync", emotions, people=True)
    agent.run(toward_user("found another", "gratitude"), "done")
    assert "without towardUser" in agent.requests[-1].results[0]
    assert [(bond.person, bond.liking > 0) for bond in emotions.bonds()] == [("ann", True)]


def test_each_user_has_a_state_of_their_own(framework, emotions):
    agent = framework("sync", emotions, user=framework.user, people=True)
    agent.run(toward_user(SECRET, "compassion"), "done", user="ann")
    agent.run(prying()[0], "done", user="bob")
    assert SECRET not in agent.requests[-1].results[0]
    assert agent.requests[-1].blocks == agent.requests[0].blocks  # not even her mood
    assert outcomes(emotions.user("ann")) == [("felt", SECRET, 1, True)]
    assert emotions.user("ann").bond("ann").familiarity > 0
    assert outcomes(emotions) == []


def test_user_and_audience_cannot_both_be_given(framework, emotions):
    with pytest.raises(InvalidInput, match="user or audience, not both"):
        framework("sync", emotions, user=framework.user, audience=framework.user)


@pytest.mark.parametrize("details", [True, False])
@pytest.mark.parametrize("threads", [("hers", "his"), (None, None)])
def test_with_no_listener_a_cause_stays_in_its_conversation(framework, emotions, threads, details):
    agent = framework("sync", emotions, details=details)
    agent.run(feel(SECRET), prying()[0], "done", thread=threads[0])
    assert SECRET in agent.requests[-1].results[-1]
    agent.run(*prying(), "done", thread=threads[1])
    assert "ep-1" in agent.requests[-1].results[0]
    assert SECRET not in str(agent.requests[-1])
    assert SECRET not in str(emotions.store.notes(emotions.key))


def test_a_later_run_of_the_conversation_reads_its_causes(framework, emotions):
    agent = framework("sync", emotions)
    agent.run(feel(SECRET), "done", thread="hers")
    agent.run(prying()[0], "done", thread="hers")
    assert SECRET in agent.requests[-1].results[-1]


def test_share_causes_shows_them_to_every_conversation(framework, emotions):
    agent = framework("sync", emotions, share_causes=True)
    agent.run(feel(SECRET), "done")
    agent.run(prying()[0], "done")
    assert SECRET in agent.requests[-1].results[-1]


def test_a_call_id_that_another_run_used_does_not_open_its_conversation(emotions):
    agent = OpenAIAgents("sync", emotions)
    agent.run(Call("emotions", feel(SECRET).arguments, "call_0"), "done", say="Hers.")
    history = [
        {"role": "user", "content": "Task for None."},
        {"type": "function_call", "name": "build", "arguments": "{}", "call_id": "call_0"},
        {"type": "function_call_output", "output": "built", "call_id": "call_0"},
    ]
    agent.run(prying()[0], "done", resume=history)
    assert "ep-1" in agent.requests[-1].results[-1] and SECRET not in str(agent.requests[-1])


@pytest.mark.parametrize("option", ["user", "audience"])
def test_a_run_with_no_name_stops_before_the_model(framework, emotions, option):
    agent = framework("sync", emotions, **{option: framework.user})
    for user in None, "", 7, "x" * 201:
        with pytest.raises(InvalidInput, match=r"(audience|user|name) (must|can)"):
            agent.run("done", user=user)
    assert agent.requests == []


@pytest.mark.parametrize("framework", [PydanticAI, OpenAIAgents])  # whose marks are in the store
def test_the_same_words_do_not_bring_back_anothers_reminders(make, framework, emotions):
    emotions.within(audience="ann").feel({"compassion": 0.9}, cause=SECRET)
    agent = make()
    agent.run("Hello.", user="ann", thread="room")
    history = agent.history
    if framework is PydanticAI:
        sent = VercelAIAdapter.dump_messages(agent.result.all_messages())
        history = ModelMessagesTypeAdapter.dump_json(VercelAIAdapter.load_messages(sent))
    emotions.resolve("ep-1")
    for user in "ann", "bob":
        agent.run("done", user=user, history=history, thread="room")
        assert ("compassion (strong)" in str(agent.requests[-1].blocks)) == (user == "ann")
