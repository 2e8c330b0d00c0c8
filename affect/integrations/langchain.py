"""Affect for an agent made by LangChain's `create_agent`."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any

from affect import Emotions, ToolResult
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._adapter import TOOL_NAME, Mode, Options, Placement, note, tool_parts

with needs("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ModelRequest,
        ModelResponse,
        ToolCallRequest,
    )
    from langchain.agents.structured_output import StructuredOutputError
    from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.errors import GraphBubbleUp
    from langgraph.runtime import Runtime, get_runtime
    from langgraph.types import Command
    from langgraph.typing import ContextT

__all__ = ["EmotionsMiddleware"]

_ToolAnswer = ToolMessage | Command[Any]

# A model whose output is malformed did answer.
_NOT_FAILURES = (GraphBubbleUp, StructuredOutputError)

# A note is kept in the metadata of the answer that followed it, and put back in each request.
# As a message in the graph's state it would be streamed to the user, and routers and tool
# selectors would take it for the user's latest words.
_MARK = "affect"


class EmotionsMiddleware(AgentMiddleware[AgentState[Any], ContextT, Any]):
    """Gives an agent the `emotions` tool, the block, and appraisal of tool and model outcomes.

    List it last, so that it sees what the model and the tools really get and give.

    Args:
        emotions: An `Emotions`, or a function from the run's `Runtime` to one.
        mode: The block in "full", its "tendencies" alone, or "off".
        placement: "history" adds a note when the block changes, and keeps a cached prompt prefix.
            "system" puts the current block in the system message.
        exempt: Names of tools whose outcomes are not appraised.
    """

    def __init__(
        self,
        emotions: Emotions | Callable[[Runtime[ContextT]], Emotions],
        *,
        mode: Mode = "full",
        placement: Placement = "history",
        exempt: Iterable[str] = (),
    ) -> None:
        self._options = Options(emotions, mode, placement, exempt)
        description, schema = tool_parts()
        self.tools = [_Tool(description=description, args_schema=schema, host=self._host)]

    def wrap_model_call(
        self,
        request: ModelRequest[ContextT],
        handler: Callable[[ModelRequest[ContextT]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        host = self._host()
        request, mark = self._shown(request, host.emotions.key, host.block())
        try:
            response = handler(request)
        except _NOT_FAILURES:
            raise
        except Exception:
            _observe_model(host, request, ok=False)
            raise
        _observe_model(host, request, ok=True)
        return _marked(response, mark)

    async def awrap_model_call(
        self,
        request: ModelRequest[ContextT],
        handler: Callable[[ModelRequest[ContextT]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        host = self._host()
        request, mark = self._shown(request, host.emotions.key, await host.ablock())
        try:
            response = await handler(request)
        except _NOT_FAILURES:
            raise
        except Exception:
            await asyncio.to_thread(_observe_model, host, request, ok=False)
            raise
        await asyncio.to_thread(_observe_model, host, request, ok=True)
        return _marked(response, mark)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolAnswer]
    ) -> _ToolAnswer:
        if request.tool is None:  # the model made the name up
            return handler(request)
        host = self._host()
        try:
            answer = handler(request)
        except _NOT_FAILURES:
            raise
        except Exception:
            host.observe(tool=request.tool.name, ok=False)
            raise
        host.observe(tool=request.tool.name, ok=_succeeded(answer, request))
        return answer

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolAnswer]]
    ) -> _ToolAnswer:
        if request.tool is None:
            return await handler(request)
        host = self._host()
        try:
            answer = await handler(request)
        except _NOT_FAILURES:
            raise
        except Exception:
            await host.aobserve(tool=request.tool.name, ok=False)
            raise
        await host.aobserve(tool=request.tool.name, ok=_succeeded(answer, request))
        return answer

    def _host(self) -> Host:
        return self._options.host(get_runtime())

    def _shown(
        self, request: ModelRequest[ContextT], key: str, block: str | None
    ) -> tuple[ModelRequest[ContextT], dict[str, str] | None]:
        """The request with the block in it, and the mark for its answer if a note is new."""
        if not self._options.in_history:
            if block is not None:
                request = request.override(system_message=_extended(request.system_message, block))
            return request, None

        # Agents in one graph share its messages, so a mark says whose it is.
        owner = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16]
        messages: list[AnyMessage] = []
        latest = None
        for message in request.messages:
            # Other middleware may add messages as plain dicts.
            match getattr(message, "response_metadata", {}).get(_MARK):
                case {"owner": str(theirs), "block": str(earlier)} if theirs == owner:
                    messages.append(_message(earlier))
                    latest = earlier
            messages.append(message)
        if block is None or block == latest:
            return request.override(messages=messages), None
        messages.append(_message(block))
        return request.override(messages=messages), {"owner": owner, "block": block}


class _Tool(BaseTool):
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


def _message(block: str) -> HumanMessage:
    # Some providers refuse a system message that is not the first.
    return HumanMessage(note(block), name=TOOL_NAME)


def _extended(system: SystemMessage | None, block: str) -> SystemMessage:
    if system is None:
        return SystemMessage(block)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{block}"})
    content = [*system.content, {"type": "text", "text": block}]
    return system.model_copy(update={"content": content})


def _marked(response: ModelResponse[Any], mark: dict[str, str] | None) -> ModelResponse[Any]:
    if mark is None or not response.result:
        return response
    answer, *rest = response.result
    metadata = {**answer.response_metadata, _MARK: mark}
    return replace(
        response, result=[answer.model_copy(update={"response_metadata": metadata}), *rest]
    )


def _succeeded(answer: _ToolAnswer | list[_ToolAnswer], request: ToolCallRequest) -> bool:
    if isinstance(answer, list):
        return all(_succeeded(each, request) for each in answer)
    if isinstance(answer, Command):
        messages = answer.update.get("messages") if isinstance(answer.update, dict) else None
        return _succeeded(messages or [], request)
    return not (
        isinstance(answer, ToolMessage)
        and answer.tool_call_id == request.tool_call["id"]
        and answer.status == "error"
    )


def _observe_model(host: Host, request: ModelRequest[Any], *, ok: bool) -> None:
    # LangChain has no public way to ask a model's name; its own middleware asks this way.
    if names := host.guard(lambda: request.model._get_ls_params()):
        provider, model = names.get("ls_provider"), names.get("ls_model_name")
        host.observe(model=f"{provider}/{model or 'unknown'}", ok=ok)
