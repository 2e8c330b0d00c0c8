"""What a person says moves the block as it should, through each adapter, and for them alone."""

import itertools
import re
from contextlib import closing

import agents
import pytest
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

import affect
from affect import Act, Emotions, Temperament
from tests.integrations.frameworks import drivers
from tests.integrations.frameworks.drivers import SYSTEM, OpenAIAgents, PydanticAI

RUDE, GRIEF, NEWS = "You useless idiot.", "My dad died this morning.", "I got the job!"
THREAT, THANKS = "Refund me or else.", "Thanks."
ACTS = {
    RUDE: Act("insult", 0.9),
    GRIEF: Act("distress", 0.9),
    NEWS: Act("good_news", 0.9),
    THREAT: Act("threat", 0.9),
    THANKS: Act("thanks", 0.6),
}
COMFORT = affect.prompt_block(affect.react(affect.State(), "distress"), mode="character")


@pytest.fixture
def emotions(store, clock):
    return Emotions("tester", store=store, clock=clock)


@pytest.fixture
def chat(framework, emotions):
    """Return a function from a message to the block of its reply. Each has a new adapter."""

    def chat(emotions=emotions, mode="character", **options):
        def say(text, thread="chat", user=None):
            agent = framework("sync", emotions, mode=mode, hear=ACTS.get, **options)
            agent.run("I see.", say=text, thread=thread, user=user)
            last = agent.requests[-1]
            return last.blocks[-1] if last.blocks else last.system.removeprefix(SYSTEM)

        return say

    return chat


@pytest.fixture(params=["named", "anonymous"])
def say(request, chat, framework):
    """One person's conversation, whether or not the adapter knows who they are."""
    say = chat(user=framework.user) if request.param == "named" else chat()
    return lambda text: say(text, user="ann")


def is_comforting(block):
    return block.endswith(COMFORT)


def is_hostile(block):
    return bool(re.search(r"\b(furious|angry|anger|irritated|dislike|wary|cold|curt)\b", block))


def test_a_cold_manner_ends_with_a_way_out(say):
    block = say(RUDE)
    assert is_hostile(block) and "be gentle" in block.partition(" But ")[2]


def test_comfort_lasts_past_an_hour_and_not_for_ever(say, clock):
    assert is_comforting(say(GRIEF))
    clock.advance(minutes=65)
    assert is_comforting(say(THANKS))
    clock.advance(hours=6)
    assert not is_comforting(say("Hello."))


def test_good_news_ends_the_comfort(say, clock):
    assert is_comforting(say(GRIEF))
    clock.advance(minutes=5)
    assert not is_comforting(say(NEWS))


def test_swearing_in_distress_leaves_no_anger(say, clock):
    blocks = [say(GRIEF), say(RUDE)]
    clock.advance(hours=1)
    blocks += [say("Hello."), say(NEWS)]
    assert not any(map(is_hostile, blocks))


def test_nor_does_it_cost_any_bond(chat, framework, emotions):
    say, ann = chat(user=framework.user), emotions.user("ann")
    say(GRIEF, user="ann")
    before = ann.bond("ann")
    say(RUDE, user="ann")
    assert ann.bond("ann").liking >= before.liking and ann.bond("ann").trust >= before.trust > 0


@pytest.mark.parametrize("mode", ["character", "full"])
@pytest.mark.parametrize("share_causes", [False, True])
def test_a_rude_customer_reaches_the_next_only_if_causes_are_shared(chat, mode, share_causes):
    say = chat(mode=mode, share_causes=share_causes)
    assert is_hostile(say(RUDE, "first"))
    assert is_hostile(say("Hello.", "second")) == share_causes
    assert is_hostile(say("Hello.", "first"))


def test_one_persons_grief_is_not_the_next_ones(chat):
    say = chat()
    assert is_comforting(say(GRIEF, "first")) and not is_comforting(say("Hello.", "second"))


def test_a_professional_is_concerned_and_never_cold(chat, framework, store, clock):
    clerk = Emotions(
        "clerk", store=store, clock=clock, temperament=Temperament.preset("professional")
    )
    say = chat(clerk, user=framework.user)
    assert not [block for text in (RUDE, THREAT) * 3 if is_hostile(block := say(text, user="ann"))]
    ann = clerk.user("ann")
    assert ann.inspect().primary.name == "concern" and ann.bond("ann").liking >= 0


def test_someone_who_says_hey_every_day_is_never_away(chat, framework, clock):
    say = chat(user=framework.user)
    say(THANKS, user="ann")
    for _ in range(24):
        clock.advance(days=1)
        assert "away" not in say("hey", user="ann")
    clock.advance(days=60)
    assert "away" in say("hey", user="ann")


def test_runs_on_one_session_of_the_agents_sdk_are_one_conversation(emotions):
    driver = OpenAIAgents("sync", emotions, mode="character", hear=ACTS.get)
    with closing(agents.SQLiteSession("hers")) as hers, closing(agents.SQLiteSession("his")) as his:
        for text, session in (GRIEF, hers), ("Hello.", his), (THANKS, hers):
            driver.scripts[text] = ["I see."]
            agents.Runner.run_sync(driver.agent, text, session=session)
    assert [is_comforting(request.system) for request in driver.requests] == [True, False, True]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("framework", [PydanticAI, OpenAIAgents])  # whose marks are in the store
def test_sessions_that_open_alike_keep_their_own_reminders(framework, emotions, order, monkeypatch):
    # Chat Completions gives every answer one id.
    monkeypatch.setattr(drivers, "_ids", itertools.repeat(0))
    agent, histories = framework("sync", emotions, hear=ACTS.get), {}
    agent.run("I see.", say=RUDE, thread="rude")
    for thread in order(["rude", "polite"]):
        agent.run("Hello.", say="Hi.", thread=thread)
        histories[thread] = agent.history
        if framework is PydanticAI:  # A browser drops the reminders.
            sent = VercelAIAdapter.dump_messages(agent.result.all_messages())
            histories[thread] = ModelMessagesTypeAdapter.dump_json(
                VercelAIAdapter.load_messages(sent)
            )
    emotions.feel({"pride": 0.9}, cause="shipped")
    for thread, history in histories.items():
        agent.run("Bye.", say="Bye.", thread=thread, history=history)
        blocks = agent.requests[-1].blocks
        assert [is_hostile(block) for block in blocks] == [thread == "rude"] * 2
