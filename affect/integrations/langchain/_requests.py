"""The block and the tool in a LangChain request, each as its provider will take it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse, model_fallback
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool, ToolException

from affect import ToolResult
from affect.integrations import Host
from affect.integrations._shared.adapter import TOOL_NAME, Adapter, Decision, without_extras
from affect.integrations._shared.reminders import Mark, reminder

# A reminder's mark is kept in the metadata of the answer that followed it. As a message in the
# graph's state, a reminder would be streamed to the user, and routers and tool selectors would
# take it for the user's latest words.
_MARK = "affect"

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")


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


def replay(messages: list[AnyMessage], owner: str) -> list[Mark]:
    """Put the owner's earlier reminders back among `messages`, and return their marks."""
    marks = []
    for place, message in reversed(list(enumerate(messages))):
        # Other middleware may add messages as plain dicts.
        kept = getattr(message, "response_metadata", {}).get(_MARK)
        if isinstance(kept, dict) and kept.get("owner") == owner:
            marks.append(Mark(kept.get("block"), kept.get("system")))
            messages[place:place] = _reminders(marks[-1])
    return marks[::-1]


def with_block(request: ModelRequest[Any], decision: Decision) -> ModelRequest[Any]:
    request = request.override(messages=request.messages + _reminders(decision.new))
    if (block := decision.system) is None:
        return request
    if (system := request.system_message) is None:
        return request.override(system_message=SystemMessage(block))
    content = (
        f"{system.content}\n\n{block}"
        if isinstance(system.content, str)
        else [*system.content, {"type": "text", "text": block}]
    )
    return request.override(system_message=system.model_copy(update={"content": content}))


def with_mark(response: ModelResponse[Any], mark: Mark, owner: str) -> ModelResponse[Any]:
    if not any(mark) or not response.result:
        return response
    answer, *rest = response.result
    shown = {name: text for name, text in mark._asdict().items() if text}
    metadata = {**answer.response_metadata, _MARK: {"owner": owner, **shown}}
    return replace(
        response, result=[answer.model_copy(update={"response_metadata": metadata}), *rest]
    )


def with_model(request: ModelRequest[Any], model: BaseChatModel) -> ModelRequest[Any]:
    """Return the request for another model, less what other middleware set for the first one."""
    request = model_fallback._sanitize_request_for_fallback(request, model)  # its cache settings
    return request.override(model=model, model_settings=without_extras(request.model_settings))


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


def _reminders(mark: Mark) -> list[AnyMessage]:
    # Some providers refuse a system message that is not the first.
    return [HumanMessage(reminder(mark.block), name=TOOL_NAME)] if mark.block else []


def awaits_server(messages: Sequence[AnyMessage]) -> bool:
    """Return whether a provider's own tool lacks its result. Only results may follow its call."""
    waiting: set[object] = set()
    for message in messages:
        if isinstance(message, HumanMessage):
            waiting.clear()
        elif isinstance(message, AIMessage) and isinstance(message.content, list):
            for part in message.content:
                if isinstance(part, dict) and part.get("type") in _SERVER_CALLS:
                    waiting.add(part.get("id"))
                elif isinstance(part, dict):
                    waiting.discard(part.get("tool_use_id") or part.get("tool_call_id"))
    return bool(waiting)
