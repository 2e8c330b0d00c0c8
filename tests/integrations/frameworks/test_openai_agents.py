"""What only the OpenAI Agents SDK can do to the adapter."""

import asyncio
import functools
import gc
import json
import sys
import weakref

import httpx2
import pytest
from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    ModelBehaviorError,
    ModelProvider,
    ModelSettings,
    ModelTimeoutError,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    SQLiteSession,
    ToolsToFinalOutputResult,
    ToolTimeoutError,
    UserError,
    function_tool,
)
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel
from openai import AsyncOpenAI, InternalServerError
from openai.types.responses import ResponseErrorEvent

from affect import Emotions, InvalidInput
from affect._util import warn_once
from affect._util.recent import Recent
from affect.integrations._shared import reminders
from affect.integrations.openai_agents import with_emotions
from tests.integrations.frameworks.drivers import (
    Call,
    FourMethods,
    OpenAIAgents,
    Verdict,
    feel,
    flaky,
)
from tests.support import outcomes


def custom(emotions, style="async", placement="history", **arguments):
    driver = OpenAIAgents(style, emotions)
    agent = Agent("builder", **{"model": driver.model} | arguments)
    driver.agent = with_emotions(agent, emotions, placement=placement)
    return driver


def run(driver, *script, **arguments):
    driver.scripts["Go."] = list(script)
    return asyncio.run(Runner.run(driver.agent, "Go.", **arguments))


async def hang(*_):
    await asyncio.Event().wait()


def after_a_failure(emotions, attempt):
    """A time-out is reported while its task is being cancelled, so the record may come late."""

    async def waiting():
        recorded, loop = asyncio.Event(), asyncio.get_running_loop()
        emotions.subscribe(lambda change: loop.call_soon_threadsafe(recorded.set))
        await attempt()
        await asyncio.wait_for(recorded.wait(), 30)

    asyncio.run(waiting())
    return outcomes(emotions)


# The agent


def test_the_original_agent_and_its_tools_are_unchanged(emotions):
    driver = OpenAIAgents("async", emotions)
    driver.agent = Agent("plain", model=driver.model, tools=[function_tool(flaky(1))])
    with_emotions(driver.agent, emotions)
    driver.run(Call("build"), "done")
    assert (list(driver.requests[-1].tools), driver.requests[-1].blocks) == (["build"], [])
    assert outcomes(emotions) == []


def test_bad_agents_are_refused(emotions):
    with pytest.raises(InvalidInput, match="already has a tool called emotions"):
        with_emotions(with_emotions(Agent("twice"), emotions), emotions)
    with pytest.raises(InvalidInput, match="already has emotions"):
        with_emotions(with_emotions(Agent("twice"), emotions, tool=False), emotions)
    with pytest.raises(InvalidInput, match="agent must be an Agent, got Emotions"):
        with_emotions(emotions, Agent("swapped"))


def test_existing_hooks_get_every_event(emotions):
    events = [name for name in dir(AgentHooks) if name.startswith("on_")]
    heard = set()

    async def hear(name, *_, **__):
        heard.add(name)

    hooks = AgentHooks()
    for name in events:
        setattr(hooks, name, functools.partial(hear, name))
    driver = custom(emotions, hooks=hooks)
    driver.agent.handoffs.append(driver.agent)
    driver.run(feel(), Call("transfer_to_builder"), "done")
    assert sorted(heard) == events != []


def test_hooks_that_are_wrapped_later_get_a_warning(emotions, caplog):
    class Later(AgentHooks):
        async def on_llm_start(self, *arguments):
            await ours.on_llm_start(*arguments)

    warn_once.cache_clear()
    driver = custom(emotions)
    ours, driver.agent.hooks = driver.agent.hooks, Later()
    assert driver.run("done") == "done"
    assert "call with_emotions after setting its hooks" in caplog.text


def test_after_a_handoff_each_agent_has_its_own_affect(emotions):
    other = Emotions("other", store=emotions.store)
    driver = custom(emotions)
    second = Agent("second", model=driver.model, tools=[function_tool(flaky(1))])
    driver.agent.handoffs.append(with_emotions(second, other))
    driver.run(feel(), Call("transfer_to_second"), Call("build"), "done")
    assert outcomes(emotions) == [("felt", "a clean diff", 1, True)]
    assert outcomes(other) == [("tool", "build", 1, True)]
    assert driver.requests[-1].blocks == [other.prompt_block()]


def test_dynamic_instructions_come_before_the_block(emotions):
    async def instructions(context, agent):
        return f"{agent.name} serves {context.context}."

    driver = custom(emotions, placement="system", instructions=instructions)
    driver.run("done", user="ann")
    assert driver.requests[0].system == f"builder serves ann.\n\n{emotions.prompt_block()}"


def test_structured_output_is_left_alone(emotions):
    driver = custom(emotions, output_type=Verdict)
    assert driver.run(feel(), '{"passed": true}') == Verdict(passed=True)


def first_result(context, results):
    return ToolsToFinalOutputResult(is_final_output=True, final_output=results[0].output)


@pytest.mark.parametrize("behavior", ["stop_on_first_tool", first_result])
def test_our_tools_answer_is_never_the_final_output(emotions, behavior):
    driver = custom(emotions, tools=[function_tool(flaky(0))], tool_use_behavior=behavior)
    assert driver.run(feel(), [feel(), Call("build")]) == "built"


def test_a_finished_run_is_not_kept_alive(emotions):
    class User:
        pass

    driver, user = custom(emotions, tools=[function_tool(flaky(0))]), User()
    gone = weakref.ref(user)
    run(driver, Call("build"), "done", context=user)
    del user
    gc.collect()
    assert gone() is None


# Tools


@pytest.mark.parametrize("formatter", [None, lambda arguments: "formatted"])
def test_the_default_error_text_is_a_failure_and_can_still_be_formatted(emotions, formatter):
    driver = custom(emotions, tools=[function_tool(flaky(1))])
    run(driver, Call("build"), "done", run_config=RunConfig(tool_error_formatter=formatter))
    assert driver.requests[-1].results[0].startswith("formatted" if formatter else "An error")
    assert outcomes(emotions) == [("tool", "build", 1, True)]


def test_a_hand_built_tool_is_appraised(emotions):
    build = flaky(1)

    async def invoke(context, arguments):
        return build()

    driver = custom(emotions, tools=[FunctionTool("build", "Builds.", {}, invoke)])
    with pytest.raises(UserError, match="no space left"):
        driver.run(Call("build"))
    driver.run(Call("build"), "done")
    assert outcomes(emotions) == [("tool", "build", 1, False)]


def test_approval_by_a_tools_arguments_still_works(emotions):
    async def costly(context, arguments, call_id):
        return arguments["amount"] > 10

    @function_tool(needs_approval=costly)
    def pay(amount: int) -> str:
        return f"paid {amount}"

    driver = custom(emotions, tools=[pay])
    driver.run(Call("pay", {"amount": 5}), Call("pay", {"amount": 50}))
    assert driver.paused and driver.requests[-1].results == ["paid 5"]
    driver.run(Call("pay", {"amount": "5"}))  # the SDK asks a person about what it had to convert
    assert driver.paused


def test_a_nested_agent_that_pauses_is_no_recovery(emotions):
    inner = OpenAIAgents("async", Emotions("inner"), [flaky(0)], gated="build")
    inner.scripts["Task for None."] = [Call("build")]
    emotions.observe(tool="delegate", ok=False)
    driver = custom(emotions, tools=[inner.agent.as_tool("delegate", "Delegates.")])
    driver.run(Call("delegate", {"input": "Build."}))
    assert driver.paused
    assert outcomes(emotions) == [("tool", "delegate", 1, True)]


@pytest.mark.parametrize("behavior", ["error_as_result", "raise_exception"])
def test_a_tool_that_times_out_has_failed(emotions, behavior):
    @function_tool(timeout=0.05, timeout_behavior=behavior)
    async def build():
        await hang()

    async def attempt():
        with pytest.raises((ToolTimeoutError, EOFError)):
            await driver.arun(Call("build"), EOFError())

    driver = custom(emotions, tools=[build])
    assert ("tool", "build", 1, True) in after_a_failure(emotions, attempt)


MCP_SERVER = """
from mcp.server import MCPServer

server = MCPServer("ci")
server.tool(name="build")(lambda works: "built" if works == "yes" else 1 / 0)
server.run()
"""


@pytest.mark.parametrize("prefetched", [False, True])
def test_an_mcp_tools_error_flag_is_its_outcome(emotions, prefetched):
    async def extract(result):
        return {"failed": bool(result.is_error)}

    async def main():
        params = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
        options = {"client_session_timeout_seconds": 120, "custom_data_extractor": extract}
        async with MCPServerStdio(params, **options) as server:
            arguments = {"mcp_servers": [server]}
            if prefetched:
                arguments = {"tools": await Agent("lister", **arguments).get_mcp_tools(None)}
            driver = custom(emotions, **arguments)
            await driver.arun(*(Call("build", {"works": "no"}) for _ in range(8)), "stuck")
            assert "stop_and_report" in driver.requests[-1].blocks[-1]
            await driver.arun(Call("build", "{"), Call("build", {"works": "yes"}), "done")
            assert driver.result.new_items[-2].custom_data == {"failed": False}

    asyncio.run(main())
    assert outcomes(emotions) == [("tool", "build", 9, False)]


def test_a_handoff_is_not_a_made_up_tool(emotions):
    driver = custom(emotions)
    driver.agent.handoffs.append(driver.agent)
    assert driver.run(Call("transfer_to_builder"), "done") == "done"
    assert outcomes(emotions) == []


def test_a_made_up_tool_is_in_the_next_system_prompt(emotions):
    driver = custom(emotions, placement="system")
    driver.run(*(Call("imagined") for _ in range(3)), "done")
    assert "change_approach" in driver.requests[-1].system


# Histories


def test_a_session_keeps_the_prefix_and_holds_no_reminders(emotions):
    driver, session = custom(emotions), SQLiteSession("one")
    run(driver, feel(), "done", session=session)
    run(driver, "done", session=session)
    assert driver.requests[-1].extends(driver.requests[-2])
    assert len(driver.requests[-1].blocks) == 2
    assert "<emotions>" not in str(asyncio.run(session.get_items()))
    session.close()


def test_a_conversation_that_is_no_longer_remembered_gets_the_current_block(monkeypatch):
    monkeypatch.setattr(reminders, "Recent", lambda: Recent(2))
    emotions = Emotions("tester", store=FourMethods())
    driver = custom(emotions)
    driver.run(feel(), "done")
    history = driver.history
    driver.run(feel(name="pride"), "done")
    driver.run("done", history=history)
    assert driver.requests[-1].blocks == [emotions.prompt_block()]


def test_a_history_that_the_server_keeps_gets_a_reminder_only_on_a_change(emotions):
    driver = custom(emotions, tools=[function_tool(flaky(0))])
    driver.scripts["Task for None."] = [feel(), Call("build"), "done"]
    run(driver, Call("build"), auto_previous_response_id=True)
    assert [len(request.results) for request in driver.requests] == [0, 1, 1, 1]
    assert [len(request.blocks) for request in driver.requests] == [1, 0, 1, 0]


# Models


@pytest.mark.parametrize("by", ["agent", "run"])
def test_a_model_given_by_name_comes_from_the_runs_provider(emotions, by):
    class Provider(ModelProvider):
        def get_model(self, name):
            assert name == "local"
            return driver.model

    driver = custom(
        emotions, model="local" if by == "agent" else None, tools=[function_tool(flaky(3))]
    )
    config = RunConfig(model="local" if by == "run" else None, model_provider=Provider())
    run(driver, *(Call("build") for _ in range(3)), "done", run_config=config)
    assert "change_approach" in driver.requests[-1].blocks[-1]


def test_the_sdks_own_model_sends_the_same_request_but_for_our_parts(emotions):
    sent = []

    def refuse(request):
        sent.append(json.loads(request.content))
        return httpx2.Response(500, json={})

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(refuse))
    client = AsyncOpenAI(
        api_key="none", base_url="http://127.0.0.1", http_client=transport, max_retries=0
    )
    plain = Agent("builder", instructions="Build.", model=OpenAIResponsesModel("gpt-5", client))
    for agent in plain, with_emotions(plain, emotions):
        with pytest.raises(InternalServerError):
            asyncio.run(Runner.run(agent, "Go."))
    without, ours = sent
    assert ours["input"].pop()["content"].endswith(emotions.prompt_block())
    assert ours["tools"].pop()["strict"]
    assert ours == without
    assert outcomes(emotions) == [("model", "openai/gpt-5", 1, True)]


@pytest.mark.parametrize(
    "events", [[], [ResponseErrorEvent(type="error", message="no", sequence_number=0)]]
)
def test_a_stream_that_fails_without_raising_is_a_model_failure(emotions, events):
    driver = custom(emotions, "stream", model=ScriptedModel([ModelStep.stream(events)]))
    with pytest.raises(ModelBehaviorError):
        driver.run()
    assert outcomes(emotions) == [("model", "ScriptedModel/unknown", 1, True)]


@pytest.mark.parametrize("style", ["async", "stream"])
def test_a_model_that_times_out_has_failed(emotions, style):
    model = ScriptedModel([ModelStep.respond(hang)])
    driver = custom(emotions, style, model=model, model_settings=ModelSettings(timeout=0.5))

    async def attempt():
        with pytest.raises(ModelTimeoutError):
            await driver.arun()

    assert after_a_failure(emotions, attempt) == [("model", "ScriptedModel/unknown", 1, True)]


def test_another_agent_may_borrow_the_model(emotions):
    driver = custom(emotions)
    driver.agent = Agent("borrower", model=driver.agent.model)
    with pytest.raises(ConnectionError):
        driver.run(ConnectionError())
    assert outcomes(emotions) == []
