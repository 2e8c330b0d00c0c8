"""The judge, `escalate_to` and `stop`, in each framework's sync, async and streaming runs."""

import asyncio
import threading
from contextlib import closing

import agents
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolErrorMiddleware,
)
from langchain_core.callbacks import BaseCallbackHandler

import affect
from affect import InvalidInput
from affect.integrations.langchain import EmotionsMiddleware
from affect.integrations.openai_agents import with_emotions
from tests.integrations.frameworks.drivers import (
    Call,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    Verdict,
    builds,
    flaky,
    levels,
    reworded,
)
from tests.support import PATIENCE, outcomes

YES = "Yes, said the judge."


@pytest.fixture(params=[None, Verdict], ids=["text", "structured"])
def output(request):
    return request.param


def ending(agent):
    """The model's last step, and what the run then returns."""
    return (agent.answer(passed=True), Verdict(passed=True)) if agent.output else ("done", "done")


def search(words: str) -> str:
    return "no results"


# The judge


def test_a_judges_yes_sounds_the_alarm_and_is_none_of_the_agents_calls(
    make_each, framework, emotions
):
    asked = []
    judge = framework.make_model(lambda request: asked.append(request) or YES, "judge")
    agent = make_each(emotions, [search], judge=judge)
    assert agent.run(*reworded(6), "done") == "done"
    assert len(asked) == 1 and "retry config file" in str(asked[0].messages) and not asked[0].tools
    assert "change_approach" in str(agent.requests[-1].blocks)
    assert YES not in f"{agent.history} {getattr(agent, 'streamed', '')}"
    if framework is PydanticAI:
        assert agent.result.usage.requests == 7
    elif framework is OpenAIAgents:
        assert agent.result.context_wrapper.usage.requests == 7


def test_without_a_judge_the_same_searches_are_quiet(framework, emotions):
    agent = framework("sync", emotions, [search])
    agent.run(*reworded(6), "done")
    assert "change_approach" not in str(agent.requests[-1].blocks)


@pytest.mark.parametrize("kind", ["plain", "async"])
def test_a_judge_may_be_a_function(make, emotions, kind):
    async def ask(prompt):
        return YES

    agent = make(emotions, [search], judge=ask if kind == "async" else lambda prompt: YES)
    agent.run(*reworded(6), "done")
    assert "change_approach" in str(agent.requests[-1].blocks)


@pytest.mark.parametrize("fault", ["raises", "hangs"])
def test_a_judge_that_fails_harms_nothing(framework, emotions, fault):
    released, faults = threading.Event(), []

    def play(request):
        if fault == "hangs":
            released.wait(PATIENCE)
        raise ConnectionError

    judge = play if fault == "hangs" else framework.make_model(play, "judge")
    options = {"judge": judge, "ask_timeout": 0.2, "on_fault": faults.append}
    assert framework("async", emotions, [search], **options).run(*reworded(6), "done") == "done"
    released.set()
    assert faults and outcomes(emotions) == []


def test_a_slow_judge_does_not_use_up_a_tools_time(emotions):
    @agents.function_tool(timeout=0.5, timeout_behavior="raise_exception")
    async def search(words: str) -> str:
        raise LookupError("no results")

    async def ask(prompt):
        await asyncio.sleep(0.6)
        return YES

    driver = OpenAIAgents("async", emotions)
    plain = agents.Agent("a", model=driver.model, tools=[search])
    driver.agent = with_emotions(plain, emotions, judge=ask)
    assert driver.run(*reworded(2), "done") == "done"
    assert "change_approach" in driver.requests[-1].blocks[-1]


@pytest.mark.parametrize("kind", ["model", "plain", "async"])
def test_no_callback_or_stream_of_a_graph_sees_the_judge(emotions, kind):
    class Counter(BaseCallbackHandler):
        calls = 0

        def on_chat_model_start(self, *_, **__):
            self.calls += 1

    model, counter = LangChain.make_model(lambda request: YES, "judge"), Counter()

    async def ask(prompt):
        return (await model.ainvoke(prompt)).text

    async def events():
        run = driver.arguments(*driver._prepared([*reworded(6), "done"]))
        run["config"] |= {"callbacks": [counter]}
        return [event async for event in driver.agent.astream_events(**run)]

    judge = {"model": model, "plain": lambda prompt: model.invoke(prompt).text, "async": ask}[kind]
    driver = LangChain("stream", emotions, [search], judge=judge)
    assert YES not in str(asyncio.run(events()))
    assert counter.calls == 7 and "change_approach" in str(driver.requests[-1].blocks)


# Escalation


def test_another_model_answers_while_the_session_is_stuck(make_each, framework, emotions):
    escalated = []

    def play(request):
        escalated.append(len(agent.requests))
        return agent.step(request)

    strong = framework.make_model(play, "strong")
    agent = make_each(emotions, [flaky(4)], escalate_to=strong)
    assert agent.run(*builds(5), "done") == "done"
    assert escalated == [3, 4]
    assert all(later.extends(agent.requests[2]) for later in agent.requests[3:])


def test_the_other_model_may_give_the_answer_and_only_in_that_session(
    make, framework, emotions, output
):
    strong = framework.make_model(
        lambda request: [step] if isinstance(step, Call) else step, "strong"
    )
    agent = make(emotions, [flaky(9)], escalate_to=strong, output=output)
    step, result = ending(agent)
    assert agent.run(*builds(3)) == result
    agent.run(ending(agent)[0])
    assert len(agent.requests) == 4


def down(request):
    raise ConnectionError


def test_the_other_models_failure_is_recorded_under_its_name(framework, emotions):
    agent = framework(
        "sync", emotions, [flaky(9)], escalate_to=framework.make_model(down, "strong")
    )
    with pytest.raises(ConnectionError):
        agent.run(*builds(3))
    assert outcomes(emotions)[-1][1].endswith("/strong")


def graph(emotions, *middleware, **options):
    driver = LangChain("sync", emotions)
    errors = ToolErrorMiddleware(lambda error, _: str(error))
    build = flaky(99)
    build.__doc__ = "Build."
    middleware = [*middleware, errors, EmotionsMiddleware(emotions, **options)]
    driver.agent = create_agent(driver.model, [build], middleware=middleware)
    return driver


def test_a_fallback_is_not_escalated_to_the_model_that_just_failed(emotions):
    fallback = ModelFallbackMiddleware(LangChain.make_model(lambda request: "spare", "spare"))
    driver = graph(emotions, fallback, escalate_to=LangChain.make_model(down, "strong"))
    assert driver.run(*builds(3)) == "spare"


def test_a_model_given_by_name_cannot_be_escalated_from(emotions):
    with pytest.raises(InvalidInput, match=r"escalate_to needs agent\.model"):
        with_emotions(
            agents.Agent("a", model="x"), emotions, escalate_to=OpenAIAgents.make_model(down)
        )


# Stopping


def test_one_more_repeat_ends_the_run_with_a_history_that_resumes(make_each, emotions, output):
    agent = make_each(emotions, [flaky(7)], stop=True, output=output)
    with pytest.raises(affect.Stuck) as caught:
        agent.run(*builds(20), thread="chat")
    loop, stopped = caught.value.loop, agent.requests[-1]
    assert (loop.stage, loop.session, loop.tool, loop.repeats) == (
        "stop_and_report",
        "chat",
        "build",
        7,
    )
    assert len(agent.requests) == 7 and "stop_and_report" in stopped.blocks[-1]
    assert outcomes(emotions) == [("tool", "build", 7, True)]

    step, result = ending(agent)
    assert agent.run(Call("build"), step, resume=caught.value.history, thread="chat") == result
    assert agent.requests[-1].extends(stopped) and len(agent.requests[-1].results) == 8
    assert outcomes(emotions) == [("tool", "build", 7, False)]


def test_a_resumed_run_that_repeats_itself_is_ended_again(framework, emotions):
    agent = framework("sync", emotions, [flaky(99)], stop=True)
    with pytest.raises(affect.Stuck) as caught:
        agent.run(*builds(20), thread="chat")
    with pytest.raises(affect.Stuck):
        agent.run(*builds(20), resume=caught.value.history, thread="chat")
    assert len(agent.requests) == 8


def test_a_model_that_reports_as_it_was_told_is_not_stopped(make, emotions):
    assert make(emotions, [flaky(9)], stop=True).run(*builds(6), "I am stuck.") == "I am stuck."


def test_without_stop_the_run_goes_on(framework, emotions):
    assert framework("sync", emotions, [flaky(9)]).run(*builds(9), "done") == "done"


def test_a_stopped_subagent_is_a_failure_of_the_tool_that_ran_it(framework, emotions):
    helper = framework("async", emotions, [flaky(99)], stop=True)

    async def delegate() -> str:
        return await helper.arun(*builds(20))

    parent = framework("async", emotions, [delegate], stop=True)
    assert parent.run(Call("delegate"), "done", thread="chat") == "done"
    assert "the run was ended" in parent.requests[-1].results[0]
    assert list(levels(emotions)) == ["chat"]


def test_retry_and_fallback_middleware_do_not_undo_a_stop(emotions):
    retry = ModelRetryMiddleware(initial_delay=0, jitter=False)
    fallback = ModelFallbackMiddleware(LangChain.make_model(lambda request: "spare", "spare"))
    with pytest.raises(affect.Stuck):
        graph(emotions, retry, fallback, stop=True).run(*builds(20))


@pytest.mark.parametrize("streamed", [False, True])
def test_resuming_with_a_session_stores_each_item_once_and_in_order(emotions, streamed):
    driver = OpenAIAgents("async", emotions, [flaky(7)], stop=True)
    calls = builds(8)
    driver.scripts["Go."] = [*calls, "done"]

    async def run(input):
        if not streamed:
            return await agents.Runner.run(driver.agent, input, session=session)
        result = agents.Runner.run_streamed(driver.agent, input, session=session)
        return [event async for event in result.stream_events()]

    with closing(agents.SQLiteSession("a")) as session:
        with pytest.raises(affect.Stuck) as caught:
            asyncio.run(run("Go."))
        stopped = driver.requests[-1]
        assert len(caught.value.run_data.raw_responses) == 7
        asyncio.run(run(caught.value.history))
        stored = [item.get("call_id") or item["role"] for item in asyncio.run(session.get_items())]
    assert stored == ["user", *(call.id for call in calls for _ in range(2)), "assistant"]
    assert driver.requests[-1].extends(stopped)
    assert outcomes(emotions) == [("tool", "build", 7, False)]


# An adapter that is built anew for each request


def rebuilt(framework, script, *arguments, **options):
    """Run a script whose calls each pause for approval, with a new agent after every pause."""
    agent = framework("sync", *arguments, **options)
    requests = agent.requests
    agent.run(*script, thread="chat")
    while agent.paused:
        old, agent = agent, framework("sync", *arguments, **options)
        agent.take_over(old)
        agent.resume(True)
    return requests


def test_a_rebuilt_adapter_stops(framework, emotions):
    with pytest.raises(affect.Stuck) as caught:
        rebuilt(framework, builds(20), emotions, [flaky(99)], gated="build", stop=True)
    assert (caught.value.loop.session, caught.value.loop.repeats) == ("chat", 7)


def test_a_rebuilt_adapter_asks_its_judge(framework, emotions):
    asked = []
    options = {"gated": "search", "judge": lambda prompt: asked.append(prompt) or YES}
    requests = rebuilt(framework, [*reworded(6), "done"], emotions, [search], **options)
    assert len(asked) == 1 and "config file 0" in asked[0]
    assert "change_approach" in requests[-1].blocks[-1]
