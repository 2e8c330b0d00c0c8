"""What only LangChain can do to the adapter."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.agents.structured_output import StructuredOutputValidationError, ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from affect import Emotions
from affect.integrations.langchain import EmotionsMiddleware
from tests.integrations.frameworks.drivers import (
    Call,
    ChatScripted,
    LangChain,
    Verdict,
    feel,
    flaky,
)
from tests.support import outcomes


def custom(emotions, *middleware, tools=(), style="sync", placement="history", **arguments):
    driver = LangChain(style, emotions)
    driver.agent = create_agent(
        driver.model,
        [tool(f, description=f.__name__) for f in tools],
        middleware=[*middleware, EmotionsMiddleware(emotions, placement=placement)],
        checkpointer=InMemorySaver(),
        **arguments,
    )
    return driver


def test_reminders_stay_out_of_the_graphs_messages_and_its_stream(emotions):
    driver = LangChain("stream", emotions)
    driver.run(feel(), "done")
    messages = driver.agent.get_state(driver.config).values["messages"]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai"]
    texts = [data[0].text for kind, data in driver.streamed if kind == "messages"]
    assert texts.count("done") == 1
    assert "<emotions>" not in "".join(texts)


def test_a_checkpoint_keeps_the_prefix_for_a_new_middleware(emotions):
    first, second = LangChain("sync", emotions), LangChain("sync", emotions)
    first.run(feel(), "done")
    second.agent.checkpointer = first.agent.checkpointer
    second.scripts["More."] = ["done"]
    second.agent.invoke({"messages": "More."}, first.config)
    assert second.requests[0].extends(first.requests[-1])
    assert len(second.requests[0].blocks) == 2


def test_an_agent_is_not_shown_the_reminders_of_another_in_the_same_messages(emotions):
    other = Emotions("other", store=emotions.store)
    first, second = LangChain("sync", emotions), LangChain("sync", other)
    first.run(feel(), "done")
    second.run("done", history=first.history)
    assert second.requests[0].blocks == [other.prompt_block()]


def test_the_block_outlives_a_summary(emotions):
    summariser = ChatScripted(step=lambda request: "So far, so good.")
    summary = SummarizationMiddleware(summariser, trigger=("messages", 5), keep=("messages", 2))

    def build(target: int) -> str:
        return "built"

    driver = custom(emotions, summary, tools=[build])
    driver.run(*(Call("build", {"target": n}) for n in range(5)), "done")
    assert "So far" in driver.requests[-1].messages[0][1]
    assert all(request.blocks == [emotions.prompt_block()] for request in driver.requests)


@pytest.mark.parametrize("style", ["sync", "async"])
def test_an_interrupt_inside_a_tool_is_no_outcome(emotions, style):
    def build() -> str:
        return interrupt("Sure?")

    emotions.observe(tool="build", ok=False)
    driver = custom(emotions, tools=[build], style=style)
    driver.run(Call("build"))
    assert driver.paused
    assert outcomes(emotions) == [("tool", "build", 1, True)]


def test_a_rejection_of_one_call_is_no_outcome(emotions):
    review = HumanInTheLoopMiddleware({"build": True}, interrupt_mode="per_call")
    driver = custom(emotions, review, tools=[flaky(0)])
    driver.run(Call("build"), "done")
    driver.agent.invoke(Command(resume={"type": "reject"}), driver.config)
    assert "reject" in driver.requests[-1].results[0]
    assert outcomes(emotions) == []


@pytest.mark.parametrize("status", ["error", "success"])
def test_a_command_is_judged_by_its_message(emotions, status):
    def build(runtime: ToolRuntime) -> Command:
        message = ToolMessage("so", tool_call_id=runtime.tool_call_id, status=status)
        return Command(update={"messages": [message]})

    emotions.observe(tool="build", ok=False)
    custom(emotions, tools=[build]).run(Call("build"), "done")
    assert emotions.state().episodes[0].is_open == (status == "error")


def test_arguments_that_are_not_json_are_a_failure_of_that_tool(emotions):
    bad = AIMessage("", invalid_tool_calls=[{"name": "build", "args": "{", "id": "a"}])
    driver = custom(emotions, tools=[flaky(0)])
    object.__setattr__(driver.model, "_reply", lambda *_: bad)
    driver.run()
    assert outcomes(emotions) == [("tool", "build", 1, True)]


def test_each_retry_of_a_tool_is_seen(emotions):
    retry = ToolRetryMiddleware(max_retries=2, initial_delay=0, jitter=False)
    custom(emotions, retry, tools=[flaky(2)]).run(Call("build"), "done")
    assert outcomes(emotions) == [("tool", "build", 2, False)]


def test_a_fallback_leaves_the_first_models_failure_open(emotions):
    spare = ChatScripted(step=lambda request: f"{len(request.blocks)} block", model="two")
    assert custom(emotions, ModelFallbackMiddleware(spare)).run(ConnectionError()) == "1 block"
    assert outcomes(emotions) == [("model", "scripted/one", 1, True)]


def test_other_middleware_may_add_plain_messages(emotions):
    @wrap_model_call
    def remind(request, handler):
        reminder = {"role": "user", "content": "Be brief."}
        return handler(request.override(messages=[*request.messages, reminder]))

    driver = custom(emotions, remind)
    driver.run("done")
    assert driver.requests[0].messages[1] == ("user", "Be brief.")
    assert driver.requests[0].blocks == [emotions.prompt_block()]


def test_a_model_that_cannot_give_its_name_still_answers(emotions, monkeypatch, caplog):
    def names(self, **asked):
        return {} if asked else 1 / 0  # LangChain itself asks with arguments

    monkeypatch.setattr(ChatScripted, "_get_ls_params", names)
    assert custom(emotions).run("done") == "done"
    assert "division by zero" in caplog.text


def test_structured_output_is_left_alone(emotions):
    driver = custom(emotions, response_format=ToolStrategy(Verdict, handle_errors=False))
    with pytest.raises(StructuredOutputValidationError):
        driver.run(Call("Verdict", {"passed": "perhaps"}))
    assert outcomes(emotions) == []
    driver.run(Call("Verdict", {"passed": True}))
    state = driver.agent.get_state(driver.config).values
    assert state["structured_response"] == Verdict(passed=True)


@pytest.mark.parametrize(
    ("prompt", "start"),
    [
        (None, ""),
        ("Judge.", "Judge.\n\n"),
        (SystemMessage([{"type": "text", "text": "Judge."}]), "Judge."),
    ],
)
def test_the_block_follows_any_kind_of_system_prompt(emotions, prompt, start):
    middleware = [dynamic_prompt(lambda request: prompt)] if prompt else []
    driver = custom(emotions, *middleware, placement="system")
    driver.run("done")
    assert driver.requests[0].system == start + emotions.prompt_block()
