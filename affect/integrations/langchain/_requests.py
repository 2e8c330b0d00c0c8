"""The block and the tool in a LangChain request, each as its provider will take it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool

from affect.integrations import Host
from affect.integrations._shared.adapter import TOOL_NAME, Options, digest, note
from affect.integrations._shared.notes import Mark, binds_reasoning, plan

# A note is kept in the metadata of the answer that followed it, and put back in each request.
# As a message in the graph's state it would be streamed to the user, and routers and tool
# selectors would take it for the user's latest words.
_MARK = "affect"

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")


def with_block(
    request: ModelRequest[Any],
    options: Options[Any],
    host: Host,
    model: str | None,
    block: str | None,
) -> tuple[ModelRequest[Any], dict[str, str] | None]:
    """The request with the block in it, and the mark for its answer if anything is new."""
    # With `use_previous_response_id`, only what follows the last answer is sent at all.
    is_fixed = binds_reasoning(model or "") or getattr(
        request.model, "use_previous_response_id", False
    )
    if not options.has_block or (options.in_system and not is_fixed):
        return _with_system(request, block), None

    # Agents in one graph share its messages, so a mark says whose it is.
    owner = digest(host.emotions.key)[:16]
    messages: list[AnyMessage] = []
    marks = []
    for message in request.messages:
        # Other middleware may add messages as plain dicts.
        kept = getattr(message, "response_metadata", {}).get(_MARK)
        if isinstance(kept, dict) and kept.get("owner") == owner:
            marks.append(Mark(kept.get("block"), kept.get("system")))
            messages += _notes(marks[-1])
        messages.append(message)
    system, new = plan(marks, block, pin=options.in_system, hold=_awaits_server(request.messages))
    request = _with_system(request.override(messages=messages + _notes(new)), system)
    shown = {name: text for name, text in new._asdict().items() if text}
    return request, {"owner": owner, **shown} if shown else None


def marked(response: ModelResponse[Any], mark: dict[str, str] | None) -> ModelResponse[Any]:
    if mark is None or not response.result:
        return response
    answer, *rest = response.result
    metadata = {**answer.response_metadata, _MARK: mark}
    return replace(
        response, result=[answer.model_copy(update={"response_metadata": metadata}), *rest]
    )


def with_fitting_schema(
    request: ModelRequest[Any], options: Options[Any], ours: Sequence[BaseTool]
) -> ModelRequest[Any]:
    """The request with a schema in which our tool's optional arguments will stay optional."""
    packages = {kind.__module__.partition(".")[0] for kind in type(request.model).__mro__}
    is_strict = request.model_settings.get("strict") or not (
        request.response_format is None or isinstance(request.response_format, ToolStrategy)
    )
    if "langchain_openai" in packages and is_strict:
        # LangChain makes every argument required, so each must be allowed to be null.
        _, schema = options.tool(strict=True)
    elif any(package.startswith("langchain_google") for package in packages):
        # A nested property is made required unless it has a default.
        _, schema = options.tool()
        for scale in schema["properties"]["appraisal"]["properties"].values():
            scale["default"] = None
    else:
        return request
    fitting = {id(tool): tool.model_copy(update={"args_schema": schema}) for tool in ours}
    return request.override(tools=[fitting.get(id(tool), tool) for tool in request.tools])


def _notes(mark: Mark) -> list[AnyMessage]:
    # Some providers refuse a system message that is not the first.
    return [HumanMessage(note(mark.block), name=TOOL_NAME)] if mark.block else []


def _with_system(request: ModelRequest[Any], block: str | None) -> ModelRequest[Any]:
    if block is None:
        return request
    if (system := request.system_message) is None:
        return request.override(system_message=SystemMessage(block))
    content = (
        f"{system.content}\n\n{block}"
        if isinstance(system.content, str)
        else [*system.content, {"type": "text", "text": block}]
    )
    return request.override(system_message=system.model_copy(update={"content": content}))


def _awaits_server(messages: Sequence[AnyMessage]) -> bool:
    """Whether a tool that the provider runs lacks its result. Only results may follow its call."""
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
