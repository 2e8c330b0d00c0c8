"""LangChain's tool results and model responses, as the arguments of `Host.observe`."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import Command

from affect.integrations._shared.calls import Outcome, error_output, unknown_tool
from affect.integrations._shared.reminders import digest

ToolAnswer = ToolMessage | Command[Any]


def failure(request: ToolCallRequest, error: Exception) -> Outcome:
    return _of_tool(request, ok=False, output=error_output(error))


def _of_tool(request: ToolCallRequest, *, ok: bool, output: object) -> Outcome:
    name, arguments = request.tool_call["name"], request.tool_call["args"]
    batch = _batch(last_answer(request.state["messages"]))
    if request.tool is None and not ok:
        return unknown_tool(name, arguments) | batch
    name = request.tool.name if request.tool else name
    return {"tool": name, "ok": ok, "arguments": arguments, "output": output} | batch


def of_answer(request: ToolCallRequest, answer: ToolAnswer) -> Outcome:
    for message in _tool_messages(answer):
        if message.tool_call_id == request.tool_call["id"]:
            # LangChain has turned the result into text, and so None into "null".
            output = "" if message.content == "null" else message.content
            return _of_tool(request, ok=message.status != "error", output=output)
    return _of_tool(request, ok=True, output="")


def unexecuted_outcomes(
    request: ModelRequest[Any], response: ModelResponse[Any]
) -> Iterator[Outcome]:
    """Yield the calls that reach no tool: those for structured output, and those with bad JSON."""
    answer = last_answer(response.result)
    results = {message.tool_call_id: message for message in _tool_messages(response.result)}
    ok = response.structured_response is not None
    for call in answer.tool_calls:
        if result := results.get(call["id"] or ""):
            outcome = {"tool": call["name"], "ok": ok, "arguments": call["args"]}
            yield outcome | {"output": result.content} | _batch(answer)
    offered = {getattr(tool, "name", None) for tool in request.tools}
    for invalid in answer.invalid_tool_calls:
        outcome = unknown_tool(name := invalid["name"] or "", invalid["args"])
        if name in offered:
            outcome |= {"tool": name, "output": "Error: the arguments are not valid JSON"}
        yield outcome | _batch(answer)


def is_final(response: ModelResponse[Any]) -> bool:
    """Return whether the agent ends with this response."""
    has_calls = any(getattr(message, "tool_calls", None) for message in response.result)
    return response.structured_response is not None or not has_calls


def last_answer(messages: Sequence[BaseMessage]) -> AIMessage:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage)), AIMessage(""))


def _batch(answer: AIMessage) -> Outcome:
    return {"batch": answer.id and digest(answer.id)}


def _tool_messages(answer: object) -> Iterator[ToolMessage]:
    if isinstance(answer, ToolMessage):
        yield answer
    elif isinstance(answer, Command) and isinstance(answer.update, dict):
        yield from _tool_messages(answer.update.get("messages"))
    elif isinstance(answer, list):
        for each in answer:
            yield from _tool_messages(each)
