"""The histories that Pydantic AI and LangChain write, made with the frameworks themselves."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.load import dumps
from langchain_core.messages import AIMessage, messages_to_dict
from langchain_core.tools import StructuredTool, ToolException
from pydantic_ai import Agent, ModelRetry, ToolReturn
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import affect

TARGETS = ["docs", *["all"] * 6]


def assert_one_loop(path, format):
    (log,) = affect.scan(path, show=True).logs
    assert (log.format, log.tool_calls, log.failed) == (format, 7, 6)
    (stretch,) = log.stretches
    assert (stretch.tool, stretch.stage, stretch.repeats) == ("make", "stop_and_report", 6)
    assert (stretch.call, stretch.last_error) == ("target: all", "no rule")
    assert [event.action for event in affect.read_log(path)] == ["intervene", *["observe"] * 7]


def test_pydantic_ai(tmp_path):
    parts = iter([*(ToolCallPart("make", {"target": each}) for each in TARGETS), TextPart("No.")])
    agent = Agent(FunctionModel(lambda *_: ModelResponse([next(parts)])))

    @agent.tool_plain(retries=9)
    def make(target: str):
        if target == "all":
            raise ModelRetry("no rule")
        return ToolReturn("built", content="These are a tool's words, not a person's.")

    (path := tmp_path / "history.json").write_bytes(agent.run_sync("Build.").all_messages_json())
    assert_one_loop(path, "pydantic-ai")


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


@pytest.mark.parametrize(
    "write",
    [
        lambda state: json.dumps(messages_to_dict(state["messages"])),
        lambda state: json.dumps([message.model_dump() for message in state["messages"]]),
        dumps,
    ],
    ids=["messages_to_dict", "model_dump", "dumps"],
)
def test_langchain(tmp_path, write):
    def make(target: str):
        """Build a target."""
        if target == "all":
            raise ToolException("no rule")
        return "built"

    replies = [
        AIMessage("", tool_calls=[{"id": f"c{n}", "name": "make", "args": {"target": each}}])
        for n, each in enumerate(TARGETS)
    ]
    tool = StructuredTool.from_function(make, handle_tool_error=True)
    agent = create_agent(Scripted(messages=iter([*replies, "No."])), [tool])
    (path := tmp_path / "history.json").write_text(write(agent.invoke({"messages": "Build."})))
    assert_one_loop(path, "langchain")
