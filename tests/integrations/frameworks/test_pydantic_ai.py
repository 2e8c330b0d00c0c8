"""What only Pydantic AI can do to the adapter."""

import asyncio
import json

import httpx2
import pytest
from openai import AsyncOpenAI
from pydantic_ai import Agent, DeferredToolResults, ModelHTTPError, ModelRetry, Tool, models
from pydantic_ai.capabilities import AbstractCapability, ModelFallback
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ToolFailed
from pydantic_ai.messages import CompactionPart, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from affect import Emotions
from affect.integrations.pydantic_ai import EmotionsCapability
from tests.integrations.frameworks.drivers import (
    SYSTEM,
    Call,
    PydanticAI,
    Verdict,
    builds,
    feel,
    flaky,
)
from tests.support import outcomes


def down(messages, info):
    raise ModelHTTPError(503, "down")


@pytest.mark.parametrize("error", [ModelRetry("again"), ToolFailed("no")])
def test_a_tools_own_ways_to_fail_count(emotions, error):
    PydanticAI("sync", emotions, [flaky(1, error)]).run(Call("build"), "done")
    assert outcomes(emotions) == [("tool", "build", 1, True)]


@pytest.mark.parametrize("pause", [ApprovalRequired(), CallDeferred()])
def test_a_pause_from_inside_a_tool_is_no_outcome(emotions, pause):
    emotions.observe(tool="build", ok=False)
    driver = PydanticAI("sync", emotions, [flaky(1, pause)])
    driver.run(Call("build"))
    assert driver.paused
    assert outcomes(emotions) == [("tool", "build", 1, True)]


@pytest.mark.parametrize("error", [ModelRetry("again"), ToolFailed("no")])
def test_a_deferred_calls_result_is_its_outcome(emotions, error):
    def lint() -> str:
        raise RuntimeError("E501")

    driver = PydanticAI("sync", emotions, [flaky(9, CallDeferred()), lint], retries=9)
    driver.run([Call("build"), Call("lint")], *builds(3), "done")
    for result in error, error, error, "built":
        results = DeferredToolResults(calls={driver.paused.calls[0].tool_call_id: result})
        history = driver.result.all_messages()
        run = driver.agent.run_sync(message_history=history, deferred_tool_results=results)
        driver.finished(run, run.output)
    assert "change_approach" in driver.requests[-2].blocks[-1]
    assert outcomes(emotions) == [("tool", "lint", 1, True), ("tool", "build", 3, False)]


def test_a_tool_that_times_out_has_failed(emotions):
    async def build():
        await asyncio.Event().wait()

    driver = PydanticAI("sync", emotions)
    tools = [Tool(build, timeout=0.01)]
    driver.agent = Agent(driver.model, tools=tools, capabilities=[EmotionsCapability(emotions)])
    driver.run(Call("build"), "done")
    assert outcomes(emotions) == [("tool", "build", 1, True)]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_fallback_leaves_the_first_models_failure_open(emotions, order):
    driver = PydanticAI("sync", emotions)
    capabilities = list(order([EmotionsCapability(emotions), ModelFallback(driver.model)]))
    driver.agent = Agent(FunctionModel(down, model_name="down"), capabilities=capabilities)
    assert driver.run("done") == "done"
    assert outcomes(emotions) == [("model", "function/down", 1, True)]
    assert len(driver.requests[0].blocks) == 1


def test_a_stand_in_response_is_no_recovery(emotions):
    class Apologise(AbstractCapability):
        async def on_model_request_error(self, ctx, **_):
            return ModelResponse([TextPart("sorry")])

    model = FunctionModel(down, model_name="down")
    agent = Agent(model, capabilities=[EmotionsCapability(emotions), Apologise()])
    assert agent.run_sync("Go.").output == "sorry"
    assert outcomes(emotions) == [("model", "function/down", 1, True)]


@pytest.mark.parametrize("how", ["run_stream", "run_stream_events"])
def test_a_stream_that_breaks_midway_is_a_model_failure(emotions, how):
    async def broken(messages, info):
        yield "Well,"
        raise ConnectionError

    model = FunctionModel(stream_function=broken, model_name="cut")
    agent = Agent(model, capabilities=[EmotionsCapability(emotions)])

    async def read():
        async with getattr(agent, how)("Go.") as stream:
            async for _ in stream.stream_text() if how == "run_stream" else stream:
                pass

    with pytest.raises(ConnectionError):
        asyncio.run(read())
    assert outcomes(emotions) == [("model", "function/cut", 1, True)]


def test_a_broken_stream_that_the_reader_forgives_is_no_recovery(emotions):
    async def broken(messages, info):
        yield "Well,"
        raise ConnectionError

    emotions.observe(model="function/cut", ok=False)
    model = FunctionModel(stream_function=broken, model_name="cut")

    async def read():
        agent = Agent(model, capabilities=[EmotionsCapability(emotions)])
        async with agent.run_stream("Go.") as stream:
            with pytest.raises(ConnectionError):
                await stream.get_output()

    asyncio.run(read())
    assert emotions.state().episodes[0].is_open


def test_an_error_in_the_streams_reader_is_not_the_models(emotions):
    driver = PydanticAI("stream", emotions)
    driver.scripts["Task for None."] = ["done"]

    async def read():
        async with driver.agent.run_stream("Go."):
            raise KeyError

    with pytest.raises(KeyError):
        asyncio.run(read())
    assert outcomes(emotions) == []


def test_the_block_comes_back_after_a_compaction(emotions):
    agent = Agent("test", capabilities=[EmotionsCapability(emotions)])
    history = agent.run_sync("Go.").all_messages()
    compacted = [*history, ModelResponse([CompactionPart("So far, so good.")])]
    added = [agent.run_sync("More.", message_history=h) for h in (history, compacted)]
    assert [b"<emotions>" in result.new_messages_json() for result in added] == [False, True]


def test_a_prefixed_tool_is_still_ours(emotions):
    driver = PydanticAI("sync", emotions)
    capability = EmotionsCapability(emotions).prefix_tools("inner")
    driver.agent = Agent(driver.model, capabilities=[capability])
    driver.run("done")
    (name,) = driver.requests[0].tools
    assert driver.run(Call(name, "[1]"), Call(name, feel().arguments), "done") == "done"
    assert outcomes(emotions) == [("felt", "a clean diff", 1, True)]


def test_a_model_given_by_name(emotions):
    emotions.observe(model="test/test", ok=False)
    Agent("test", capabilities=[EmotionsCapability(emotions)]).run_sync("Go.")
    assert outcomes(emotions) == [("model", "test/test", 1, False)]


def test_structured_output_and_dynamic_instructions_are_left_alone(emotions):
    driver = PydanticAI("sync", emotions)
    driver.agent = Agent(
        driver.model,
        instructions=lambda: "Judge.",
        output_type=Verdict,
        capabilities=[EmotionsCapability(emotions)],
    )
    assert driver.run(Call("final_result", {"passed": True})) == Verdict(passed=True)
    assert {request.system for request in driver.requests} == {"Judge."}
    assert outcomes(emotions) == []


def test_a_capability_given_to_one_run_replaces_the_agents(emotions):
    other = Emotions("other", store=emotions.store)
    driver = PydanticAI("sync", emotions)
    driver.scripts["Go."] = [feel(), "done"]
    driver.agent.run_sync("Go.", capabilities=[EmotionsCapability(other)])
    assert (len(outcomes(emotions)), len(outcomes(other))) == (0, 1)


def test_on_the_wire_the_reminder_is_a_message_of_its_own(emotions):
    sent = []

    def answer(request):
        sent.append(json.loads(request.content)["messages"])
        message = {"role": "assistant", "content": "done"}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        body = {"id": "1", "object": "chat.completion", "created": 1, "model": "local"}
        return httpx2.Response(200, json=body | {"choices": [choice]})

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = AsyncOpenAI(api_key="none", base_url="http://127.0.0.1", http_client=transport)
    model = OpenAIChatModel("local", provider=OpenAIProvider(openai_client=client))
    agent = Agent(model, system_prompt=SYSTEM, capabilities=[EmotionsCapability(emotions)])
    with models.override_allow_model_requests(True):
        history = agent.run_sync("Go.").all_messages()
        emotions.feel({"joy": 0.8}, cause="merged")
        agent.run_sync("Again.", message_history=history)
    first, second = sent
    assert second[: len(first)] == first
    assert [message["content"] for message in first[:2]] == [SYSTEM, "Go."]
    assert second[-1]["role"] == "system"
    assert second[-1]["content"].endswith(emotions.prompt_block())
