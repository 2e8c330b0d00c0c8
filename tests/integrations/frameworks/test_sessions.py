"""Going in circles, through each adapter, with tools that really edit, test and search."""

import asyncio
import subprocess
import sys

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from pydantic_ai.messages import ModelRequest, UserPromptPart

import affect
from affect import Emotions
from affect.integrations.langchain import EmotionsMiddleware
from affect.integrations.openai_agents import with_emotions
from tests.integrations.frameworks.drivers import (
    Call,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    flaky,
    levels,
)
from tests.support import outcomes

CHANGE, STOP = "change_approach", "stop_and_report"

CHECK = """
import os, sys
wrong = int(open("code.txt").read().split()[0])
for n in range(wrong):
    print(f"FAILED test_{n}: AssertionError")
print(f"{wrong} failed, {10 - wrong} passed in 0.{os.getpid()}s")
sys.exit(wrong > 0)
"""


@pytest.fixture
def emotions(store, clock):
    return Emotions("tester", store=store, clock=clock)


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "check.py").write_text(CHECK)
    (tmp_path / "code.txt").write_text("3")

    def bash(command: str) -> str:
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
        return done.stdout

    def edit(text: str) -> None:
        (tmp_path / "code.txt").write_text(text)

    return [bash, edit]


@pytest.fixture
def agent(framework, emotions, tools):
    return framework("sync", emotions, tools)


def bash(command):
    return Call("bash", {"command": command})


def failing(n):
    return [bash("cat missing.txt") for _ in range(n)]


def rounds(wrong):
    for attempt, n in enumerate(wrong):
        yield Call("edit", {"text": f"{n} tests fail after attempt {attempt}"})
        yield bash(f"'{sys.executable}' -S check.py")
        yield bash("cat code.txt")


def stages(agent):
    """What the model was told in each request."""
    latest = [
        request.blocks[-1] if request.blocks else request.system for request in agent.requests
    ]
    return [next((stage for stage in (STOP, CHANGE) if stage in text), None) for text in latest]


def events_of(emotions):
    events = []
    emotions.subscribe(lambda change: events.append(change.event), every=True)
    return events


def test_ten_rounds_of_edit_and_the_same_failing_test(agent):
    agent.run(*rounds([3] * 10), "done")
    assert CHANGE in stages(agent)[: 4 * 3 + 1]
    assert stages(agent)[-1] == STOP
    assert "relief" not in agent.requests[-1].blocks[-1]


def test_fewer_tests_failing_each_round_is_quiet(agent):
    agent.run(*rounds(range(10, 0, -1)), "done")
    assert set(stages(agent)) == {None}


def test_five_searches_that_find_nothing_are_quiet(agent, emotions):
    agent.run(*(bash(f"grep word{n} code.txt") for n in range(5)), "done")
    assert outcomes(emotions) == [("tool", "bash", 5, True)]
    assert set(stages(agent)) == {None}


@pytest.mark.parametrize("style", ["sync", "async", "stream"])
def test_six_different_failures_in_one_reply_are_quiet(framework, style, emotions, tools):
    agent = framework(style, emotions, tools)
    agent.run([bash(f"cat missing{n}.txt") for n in range(6)], "done", thread="chat")
    assert outcomes(emotions) == [("tool", "bash", 6, True)]
    assert levels(emotions) == {"chat": 0.1}


def test_the_same_look_eight_times_is_an_alarm(agent):
    agent.run(*(bash("cat code.txt") for _ in range(8)), "done")
    assert stages(agent)[-1] == CHANGE


def test_polling_is_quiet(agent, clock):
    def wait():
        clock.advance(seconds=30)

    agent.run(*(step for _ in range(20) for step in (wait, bash("cat code.txt"))), "done")
    assert stages(agent) == [None] * 21


def test_the_same_failure_once_an_hour_stops_at_the_sixth(agent, clock):
    def wait():
        clock.advance(hours=1)

    agent.run(*(step for call in failing(6) for step in (wait, call)), "done")
    assert stages(agent).index(STOP) == 6


def test_the_model_cannot_talk_its_alarm_away(agent, emotions):
    regulate = Call("emotions", {"action": "regulate", "strategy": "ground"})
    resolve = Call("emotions", {"action": "resolve", "episodeId": "ep-1"})
    agent.run(*failing(6), regulate, resolve, "done")
    assert ("tool", "bash", 6, False) in outcomes(emotions)
    assert stages(agent)[6:] == [STOP] * 3


def test_three_subagents_that_fail_twice_each_raise_no_alarm(framework, emotions, tools):
    helper = framework("async", emotions, tools)

    async def delegate(task: str) -> str:
        if framework is LangChain:  # with no thread of its own
            helper.scripts[task] = [*failing(2), "gave up"]
            return (await helper.agent.ainvoke({"messages": task}))["messages"][-1].text
        return await helper.arun(*failing(2), "gave up", user=task)

    parent, events = framework("async", emotions, [delegate]), events_of(emotions)
    parent.run([Call("delegate", {"task": task}) for task in "abc"], "done", thread="chat")
    assert set(stages(helper) + stages(parent)) == {None}
    assert len({event.session for event in events}) == 4
    assert levels(emotions) == {"chat": 0}


def test_an_agent_as_a_tool_has_its_callers_group_but_not_its_session(emotions, tools):
    helper, parent = OpenAIAgents("async", emotions, tools), OpenAIAgents("async", emotions)
    helper.scripts = {task: [*failing(2), "gave up"] for task in "abc"}
    parent.agent = agents.Agent("lead", model=parent.model, tools=[helper.agent.as_tool("ask", "")])
    parent.run([Call("ask", {"input": task}) for task in "abc"], "done", thread="chat")
    assert outcomes(emotions) == [("tool", "bash", 6, True)]
    assert set(stages(helper)) == {None} and levels(emotions) == {}


@pytest.mark.parametrize("ending", ["gave up", ConnectionError()])
def test_a_subagents_session_ends_with_it_and_its_callers_stays(framework, emotions, tools, ending):
    helper = framework("async", emotions, tools)

    async def delegate() -> str:
        return await helper.arun(*failing(6), ending, thread="chat")

    parent = framework("async", emotions, [*tools, delegate], exempt=["delegate"])
    parent.run(*failing(3), Call("delegate"), "done", thread="chat")
    assert stages(helper)[0] is None and stages(helper)[-1] == STOP
    assert list(levels(emotions)) == ["chat"] and emotions.inspect().stuck == CHANGE


def test_a_subagents_prompt_is_not_a_persons(framework, emotions, tools):
    emotions = emotions.within(session="own")
    helper = framework("async", emotions)

    async def delegate() -> str:
        return await helper.arun("done")

    framework("async", emotions, [*tools, delegate]).run(*failing(6), Call("delegate"), "done")
    assert emotions.inspect().stuck == STOP


def test_a_new_session_starts_clear_and_the_mood_carries_over(agent, emotions):
    agent.run(*failing(6), "stuck")
    agent.run(bash("ls"), "done")
    assert stages(agent)[6:] == [STOP, None, None]
    assert "frustration" in agent.requests[-2].blocks[-1]
    assert emotions.inspect().stuck == STOP  # the owner still sees the first


@pytest.mark.parametrize("placement", ["history", "system"])
@pytest.mark.parametrize("own", [None, "own"])
def test_a_new_prompt_halves_the_level_once(framework, emotions, tools, own, placement):
    agent = framework("sync", emotions.within(session=own), tools, placement=placement)
    agent.run(*failing(6), "stuck", thread="chat")
    assert levels(emotions) == {own or "chat": 0.584}
    inspect = Call("emotions", {"action": "inspect"})
    agent.run(inspect, "trying", thread="chat")
    assert levels(emotions) == {own or "chat": 0.292}
    assert stages(agent)[6:] == [STOP, None, None]


@pytest.mark.parametrize("thread", ["x" * 201, " ", "é" * 5000])
def test_any_id_of_a_conversation_will_do(agent, emotions, thread, caplog):
    agent.run(*failing(3), "stuck", thread=thread)
    agent.run(*failing(1), "stuck", thread=thread)
    assert stages(agent)[3] == stages(agent)[-1] == CHANGE
    assert len(levels(emotions)) == 1 and not caplog.records


def test_a_pause_for_approval_keeps_the_session(framework, emotions):
    agent = framework("sync", emotions, [flaky(3)], gated="build")
    agent.run(*(Call("build") for _ in range(3)), "done")
    for _ in range(3):
        agent.resume(True)
    assert stages(agent) == [None, None, None, CHANGE]


def test_without_details_failures_count_by_name_in_their_session(framework, emotions, tools):
    agent, events = framework("sync", emotions, tools, details=False), events_of(emotions)
    agent.run(*(bash(f"grep word{n} code.txt") for n in range(3)), "done", thread="chat")
    assert stages(agent)[-1] == CHANGE
    assert {(e.call, e.result, e.session) for e in events} == {(None, None, "chat")}
    agent.run("done", thread="other")
    assert stages(agent)[-1] is None


def test_an_outcome_has_its_arguments_and_none_is_an_empty_output(agent, emotions):
    events = events_of(emotions)
    agent.run(Call("edit", {"text": "a secret"}), "done")
    known = affect.events.Observe(tool="edit", ok=True, arguments={"text": "a secret"}, output="")
    assert [(event.call, event.result) for event in events] == [(known.call, known.result)]
    assert not any(
        b"secret" in f.read_bytes() for f in emotions.store.path("tester").parent.iterdir()
    )


class Shy:
    def __repr__(self):
        raise RuntimeError("no repr")

    def __str__(self):
        return "shy"


class Mute(Exception):
    def __repr__(self):
        raise RuntimeError("no repr")


def test_payloads_that_are_no_json_data_are_judged_too(framework, emotions, caplog):
    picture = {
        PydanticAI: lambda data: pydantic_ai.BinaryContent(data, media_type="image/png"),
        LangChain: lambda data: [{"type": "image", "base64": data.hex(), "mime_type": "image/png"}],
        OpenAIAgents: lambda data: agents.ToolOutputImage(image_url=f"data:,{data.decode()}"),
    }[framework]
    shy = Shy() if framework is not PydanticAI else "it refuses such a result itself"
    results = [picture(b"x" * 9999 + b"y" + b"x" * 9999), picture(b"x" * 19999), b"\xff\x00", shy]

    def look(data: bytes, tags: set[int]):
        if not results:
            raise Mute("mute")
        return results.pop(0)

    events, agent = events_of(emotions), framework("sync", emotions, [look])
    calls = [Call("look", {"data": "abc", "tags": [1, 2]}) for _ in range(5)]
    assert agent.run(*calls, "done") == "done"
    assert [event.ok for event in events] == [True] * 4 + [False]
    assert len({event.call for event in events}) == 1
    assert len({event.result for event in events[1:]}) == 4
    assert not [record for record in caplog.records if record.name == "affect"]


# Where each framework keeps a prompt, a run and a conversation


def stuck(emotions):
    for _ in range(6):
        emotions.observe(tool="build", ok=False, output="no space left")
    return emotions


def test_a_prompt_at_the_end_of_the_history_is_a_new_one(emotions):
    agent = PydanticAI("sync", stuck(emotions.within(session="own")))
    agent.scripts["Go."] = ["done"]
    agent.agent.run_sync(message_history=[ModelRequest([UserPromptPart("Go.")])])
    assert levels(emotions) == {"own": 0.292}


def test_a_retried_model_call_is_one_prompt(emotions):
    driver, retry = LangChain("sync", emotions), ModelRetryMiddleware(initial_delay=0, jitter=False)
    middleware = [retry, EmotionsMiddleware(stuck(emotions.within(session="own")))]
    driver.agent = create_agent(driver.model, middleware=middleware)
    assert driver.run(ConnectionError(), "done") == "done"
    assert levels(emotions) == {"own": 0.292}


def test_without_a_thread_each_run_is_a_session(emotions):
    driver = LangChain("sync", emotions, [flaky(4)])
    driver.agent.checkpointer = None
    for _ in range(2):
        driver.scripts["Go."] = [Call("build"), Call("build"), "done"]
        updates = list(driver.agent.stream({"messages": "Go."}, stream_mode="updates"))
    assert list(levels(emotions).values()) == [0.35, 0.35]
    assert {node for update in updates for node in update} == {"model", "tools"}


def test_a_traces_group_is_the_conversation(emotions, monkeypatch):
    traces = agents.tracing.provider.DefaultTraceProvider()  # with no exporter
    monkeypatch.setattr(agents.tracing.setup, "GLOBAL_TRACE_PROVIDER", traces)
    stuck(emotions.within(session="chat"))
    driver = OpenAIAgents("async", emotions)
    driver.scripts["Go."] = ["done"]

    async def talk():
        with agents.trace("support", group_id="chat"):
            await agents.Runner.run(
                with_emotions(agents.Agent("a", model=driver.model), emotions), "Go."
            )

    asyncio.run(talk())
    assert levels(emotions) == {"chat": 0.292}
