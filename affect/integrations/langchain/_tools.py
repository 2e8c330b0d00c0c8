"""A LangChain agent's tools: ours, and the outcomes of the others."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.types import Command

from affect import ToolResult
from affect.integrations import Host
from affect.integrations._shared.adapter import TOOL_NAME, Adapter
from affect.integrations._shared.calls import Outcome, error_output, unknown_tool
from affect.integrations._shared.reminders import digest

ToolAnswer = ToolMessage | Command[Any]


class EmotionsTool(BaseTool):
    name: str = TOOL_NAME
    handle_tool_error: bool = True
    host: Callable[[], Host]

    def _run(self, /, **arguments: Any) -> str:
        return _text(self.host().call(arguments))

    async def _arun(self, /, **arguments: Any) -> str:
        return _text(await self.host().acall(arguments))


def _text(result: ToolResult) -> str:
    if result.is_error:
        raise ToolException(result.text)
    return result.text


def with_fitting_schema(
    request: ModelRequest[Any], adapter: Adapter[Any, Any]
) -> ModelRequest[Any]:
    """Return the request with a schema that keeps our tool's optional arguments optional."""
    packages = {kind.__module__.partition(".")[0] for kind in type(request.model).__mro__}
    is_strict = request.model_settings.get("strict") or not (
        request.response_format is None or isinstance(request.response_format, ToolStrategy)
    )
    if "langchain_openai" in packages and is_strict:
        # LangChain makes every argument required, so each must be allowed to be null.
        _, schema = adapter.tool(strict=True)
    elif any(package.startswith("langchain_google") for package in packages):
        # A nested property is made required unless it has a default.
        _, schema = adapter.tool()
        for scale in schema["properties"]["appraisal"]["properties"].values():
            scale["default"] = None
    else:
        return request
    tools = [
        tool.model_copy(update={"args_schema": schema}) if isinstance(tool, EmotionsTool) else tool
        for tool in request.tools
    ]
    return request.override(tools=tools)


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
