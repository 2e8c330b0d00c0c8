"""Affect in LangGraph's checkpoints, with the SQLite saver."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware, ToolRetryMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

import affect
from affect import InvalidInput
from affect.integrations.langchain import EmotionsMiddleware
from tests.integrations.frameworks.drivers import Call, LangChain, builds, feel, flaky, reworded
from tests.integrations.frameworks.test_care import ACTS, COMFORT, GRIEF, RUDE
from tests.support import NOON, ROOT

SECRET = "sk-MARKER-1234"


class Checkpointed(LangChain):
    def __init__(self, saver, tools=(), *, style="sync", **options):
        super().__init__(style, None, tools, **options)
        self.agent.checkpointer = saver

    def middleware(self, emotions, options):
        return EmotionsMiddleware.checkpointed(**options)

    def state(self, config=None):
        return EmotionsMiddleware.state_of(self.agent.get_state(config or self.config))

    def episodes(self, config=None):
        return [(e.cause, e.occurrences, e.is_open) for e in self.state(config).episodes]

    def before(self, node):
        """The checkpoints from which this node ran, oldest first."""
        history = list(self.agent.get_state_history(self.config))[::-1]
        return [snapshot.config for snapshot in history if snapshot.next[:1] == (node,)]

    def go_on(self, config, *script):
        self.scripts["Task for None."] = list(script)
        self.agent.invoke(None, config)


@pytest.fixture
def saver():
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        yield SqliteSaver(connection)


def test_a_thread_resumes_with_its_feelings_and_another_starts_blank(saver, clock, tmp_path):
    warm = affect.Temperament.preset("warm")
    Checkpointed(saver, temperament=warm, clock=clock).run(feel(), "done", thread="one")
    later = Checkpointed(saver, clock=clock)
    later.run("done", thread="one")
    assert "joy" in later.requests[-1].blocks[-1] and len(later.requests[-1].blocks) == 2
    assert later.state().temperament == warm
    clock.advance(days=3)
    later.run("done", thread="one")
    assert "joy" not in later.requests[-1].blocks[-1]
    later.run("done", thread="two")
    assert later.episodes() == []
    assert not (tmp_path / "default-store").exists()


@pytest.mark.parametrize(
    ("version", "likings", "acts"),
    [
        (4, [0.045, -0.08], []),
        (5, [0.071, -0.181], ["thanks", "insult"]),
        (6, [0.08, -0.182], ["thanks", "distress", "insult"]),
    ],
)
def test_a_thread_that_any_release_saved_resumes(tmp_path, version, likings, acts):
    """Ann was thanked; then Bob's run failed three builds, noted a worry and lost its model."""
    fixture = ROOT / "tests" / "fixtures" / f"format-{version}-checkpoint.sqlite"
    shutil.copy(fixture, tmp_path / "db")
    with closing(sqlite3.connect(tmp_path / "db", check_same_thread=False)) as connection:
        options = {"audience": LangChain.user, "people": True, "clock": lambda: NOON}
        agent = Checkpointed(SqliteSaver(connection), [flaky(9)], **options)
        agent.config = {"configurable": {"thread_id": "room"}}
        assert agent.agent.get_state(agent.config).values["affect"]["state"]["version"] == version
        state = agent.state()
        assert state.temperament != affect.Temperament()
        bonds = {bond.person: round(bond.liking, 3) for bond in affect.bonds(state)}
        assert [bonds["ann"], bonds["bob"]] == likings
        assert [episode.act for episode in state.episodes if episode.act] == acts
        assert len(state.comforts) == acts.count("distress")
        assert affect.inspect(state).stuck == "change_approach"

        inspect = Call("emotions", {"action": "inspect"}, "new")
        script = [inspect, *(Call("build", id=id) for id in "abc"), "stuck"]
        agent.scripts["Task for bob."] = agent.scripts["Idiot."] = script
        agent.agent.invoke(None, agent.config, context="bob")
        last = agent.requests[-1]
        assert "gratitude" in last.blocks[1] and "stop_and_report" in last.blocks[-1]
        assert "he mocked" in last.results[-4] and "she found" not in last.results[-4]
        assert sorted(each for each in agent.episodes() if each[0].strip("()") not in acts) == [
            ("build", 6, True),
            ("he mocked the patch", 1, True),
            ("she found the bug", 1, True),
            ("the disk may be lost", 1, True),
        ]


def test_a_message_is_heard_once_in_each_branch_of_a_thread(saver):
    agent = Checkpointed(saver, hear=lambda text: affect.Act("praise", 0.8))
    with pytest.raises(ConnectionError):
        agent.run(ConnectionError())
    agent.go_on(agent.config, feel(), "done")
    assert [(e.act, e.occurrences) for e in agent.state().episodes] == [("praise", 1), (None, 1)]
    agent.go_on(agent.before("model")[0], "again")
    assert [(e.act, e.occurrences) for e in agent.state().episodes] == [("praise", 1)]


def test_a_judge_reads_one_thread_and_its_verdict_is_saved(saver):
    def search(words: str) -> str:
        return "no results"

    prompts = []
    agent = Checkpointed(saver, [search], judge=lambda prompt: prompts.append(prompt) or "Yes.")
    agent.run(Call("search", {"words": SECRET}), "done", thread="one")
    agent.run(*reworded(6), "done", thread="two")
    assert prompts and SECRET not in str(prompts)
    assert affect.inspect(agent.state()).stuck == "change_approach"


def test_a_new_middleware_for_each_request_asks_its_judge(saver):
    def search(words: str) -> str:
        return "no results"

    def make():
        return Checkpointed(saver, [search], gated="search", judge=lambda prompt: "Yes.")

    agent = make()
    agent.run(*reworded(6), "done")
    while agent.paused:
        old, agent = agent, make()
        agent.take_over(old)
        agent.resume(True)
    assert affect.inspect(agent.state()).stuck == "change_approach"


@pytest.mark.parametrize("audience", [None, LangChain.user])
def test_comfort_lasts_in_its_thread_and_for_its_person(saver, clock, audience):
    def is_comforted(text, user, thread):
        options = {"mode": "character", "audience": audience, "clock": clock}
        agent = Checkpointed(saver, hear=ACTS.get, **options)
        agent.run("I see.", say=text, user=user, thread=thread)
        return agent.requests[-1].system.endswith(COMFORT)

    assert is_comforted(GRIEF, "ann", "one")
    clock.advance(minutes=65)
    assert is_comforted(RUDE, "ann", "one") and not is_comforted("Hi.", "ann", "two")
    assert is_comforted("Hi.", "bob", "one") == (audience is None)


def test_a_stopped_thread_resumes(saver):
    agent = Checkpointed(saver, [flaky(7)], stop=True)
    with pytest.raises(affect.Stuck):
        agent.run(*builds(9))
    agent.go_on(agent.config, Call("build"), "done")
    assert agent.episodes() == [("build", 7, False)]


def test_a_new_middleware_resumes_a_stopped_thread_and_stops_it_again(saver):
    first, second = (Checkpointed(saver, [flaky(99)], stop=True) for _ in range(2))
    with pytest.raises(affect.Stuck):
        first.run(*builds(9))
    with pytest.raises(affect.Stuck):
        second.go_on(first.config, *builds(9))
    assert (len(first.requests), len(second.requests)) == (7, 1)


def test_a_user_needs_a_store():
    with pytest.raises(InvalidInput, match="user needs a store"):
        EmotionsMiddleware.checkpointed(user=LangChain.user)


def test_a_thread_gets_stuck_and_a_prompt_eases_it(saver):
    agent = Checkpointed(saver, [flaky(9)])
    agent.run(*builds(6), "stuck", thread="one")
    assert "stop_and_report" in agent.requests[-1].blocks[-1]
    assert affect.inspect(agent.state()).stuck == "stop_and_report"
    agent.run("done", thread="one")
    assert affect.inspect(agent.state()).stuck is None


@pytest.mark.parametrize(("node", "failures"), [("tools", 2), ("model", 1)])
def test_time_travel_rewinds_and_counts_nothing_twice(saver, node, failures):
    agent = Checkpointed(saver, [flaky(9)])
    agent.run(*builds(3), feel(), "done")
    end = agent.agent.get_state(agent.config).config
    agent.go_on(agent.before(node)[1], "again")
    assert agent.episodes() == [("build", failures, True)]
    assert agent.episodes(end) == [("build", 3, True), ("a clean diff", 1, True)]


def test_a_fork_keeps_the_feelings_up_to_there(saver):
    agent = Checkpointed(saver)
    agent.run(feel("first"), feel("second"), "done")
    assert agent.episodes(agent.before("model")[1]) == [("first", 1, True)]
    other = Checkpointed(saver)
    fork = other.agent.update_state(agent.before("model")[1], {"messages": "Task for None."})
    other.go_on(fork, feel("other", "fear"), "done")
    assert agent.episodes() == [("first", 1, True), ("other", 1, True)]


def parallel():
    return [*builds(3), feel("first"), Call("lint"), feel("second", "pride")]


def lint(runtime: ToolRuntime) -> Command:
    message = ToolMessage("E501", tool_call_id=runtime.tool_call_id, status="error")
    return Command(update={"messages": [message]})


def assert_nothing_lost(agent, state):
    found = {episode.cause: (episode.id, episode.occurrences) for episode in state.episodes}
    assert (found["build"][1], found["lint"][1]) == (3, 1)
    for cause, place in ("first", 3), ("second", 5):
        assert f"Recorded as {found[cause][0]} " in agent.requests[-1].results[place]
    assert affect.inspect(state).stuck is None


def test_parallel_calls_lose_nothing_and_are_told_their_own_ids(saver):
    agent = Checkpointed(saver, [flaky(3), lint])
    agent.run(parallel(), "done")
    assert_nothing_lost(agent, agent.state())


@pytest.mark.parametrize("style", ["async", "stream"])
def test_so_too_in_async_runs(style, tmp_path):
    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "db")) as saver:
            agent = Checkpointed(saver, [flaky(3), lint], style=style)
            await agent.arun(parallel(), "done")
            snapshot = await agent.agent.aget_state(agent.config)
            assert_nothing_lost(agent, EmotionsMiddleware.state_of(snapshot))

    asyncio.run(run())


def test_a_pause_for_approval_loses_nothing(saver):
    agent = Checkpointed(saver, [flaky(1)], gated="build")
    agent.run(feel(), Call("build"), Call("build"), "done")
    agent.resume(True)
    assert agent.resume(False) == "done"
    assert agent.episodes() == [("a clean diff", 1, True), ("build", 1, True)]


def test_a_step_that_raised_runs_again_on_resuming(saver):
    agent = Checkpointed(saver, [flaky(1)], fatal=True)
    with pytest.raises(RuntimeError):
        agent.run(feel(), Call("build"))
    agent.go_on(agent.config, "done")
    assert agent.requests[-1].results[-1] == "built"
    assert agent.episodes() == [("a clean diff", 1, True)]


def test_retries_are_each_seen_and_a_direct_return_is_saved(saver):
    agent, quick = Checkpointed(saver), {"initial_delay": 0, "jitter": False}
    retries = ModelRetryMiddleware(**quick), ToolRetryMiddleware(**quick)
    agent.agent = create_agent(
        agent.model,
        [tool(flaky(2), description="Builds.", return_direct=True)],
        middleware=[*retries, EmotionsMiddleware.checkpointed()],
        checkpointer=saver,
    )
    assert agent.run(ConnectionError(), Call("build")) == "built"
    assert agent.episodes() == [("scripted/one", 1, False), ("build", 2, False)]


def test_no_payload_is_in_our_part_of_any_checkpoint(saver):
    def login(key: str) -> str:
        if key.endswith("!"):
            raise RuntimeError(f"refused {key}")
        return f"welcome {key}"

    agent = Checkpointed(saver, [login])
    agent.run([Call("login", {"key": SECRET + end}) for end in ("", "!")], "done")
    ours = json.dumps([s.values.get("affect") for s in agent.agent.get_state_history(agent.config)])
    assert '"result"' in ours and SECRET not in ours


def test_the_state_is_neither_taken_from_the_input_nor_in_the_result(saver):
    agent, config = Checkpointed(saver), {"configurable": {"thread_id": "one"}}
    forged = affect.to_dict(affect.feel(affect.State(), {"joy": 1}, cause="forged"))
    agent.scripts["Go."] = [feel(), "done"]
    result = agent.agent.invoke({"messages": "Go.", "affect": {"state": forged}}, config)
    assert list(result) == ["messages"]
    assert agent.episodes(config) == [("a clean diff", 1, True)]


def test_a_state_that_cannot_be_read_is_left_alone_and_the_run_goes_on(saver, caplog):
    agent, newer = Checkpointed(saver, [flaky(1)]), {"state": {"version": 99}}
    agent.run("done", thread="one")
    agent.agent.update_state(agent.config, {"affect": newer})
    assert agent.run(feel(), Call("build"), "done", thread="one") == "done"
    assert "unavailable" in agent.requests[-1].results[0] and "version must" in caplog.text
    assert agent.agent.get_state(agent.config).values["affect"] == newer


def test_each_run_has_its_audience_and_never_the_owner(saver):
    agent = Checkpointed(saver, audience=lambda runtime: runtime.context, people=True)
    thanks = Call("emotions", feel(SECRET, "gratitude").arguments | {"towardUser": True})
    agent.run(thanks, "done", user="ann", thread="one")
    agent.run(Call("emotions", {"action": "inspect"}), "done", user="bob", thread="one")
    assert SECRET not in agent.requests[-1].results[-1]
    assert [bond.person for bond in affect.bonds(agent.state())] == ["ann"]
    with pytest.raises(InvalidInput, match="audience must return a name, got NoneType"):
        agent.run("done", thread="one")


@pytest.mark.parametrize("name", ["temperament", "audience", "clock", "mode", "tool"])
def test_a_bad_option_is_refused_at_once(name):
    with pytest.raises(InvalidInput, match=f"^{name} must"):
        EmotionsMiddleware.checkpointed(**{name: "warm"})


def test_state_of_says_what_it_takes():
    with pytest.raises(InvalidInput, match="get_state, got dict"):
        EmotionsMiddleware.state_of({"messages": []})
