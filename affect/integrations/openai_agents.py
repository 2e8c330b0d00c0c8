"""Affect for an agent of the OpenAI Agents SDK."""

import asyncio
import copy
import functools
import hashlib
import inspect
import json
import threading
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import attrs

from affect import Emotions, InvalidInput
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._adapter import TOOL_NAME, Mode, Options, Placement, note, tool_parts

with needs("openai-agents"):
    from agents import (
        Agent,
        AgentHookContext,
        AgentHooks,
        FunctionTool,
        FunctionToolResult,
        Model,
        ModelResponse,
        ModelSettings,
        OpenAIChatCompletionsModel,
        OpenAIResponsesModel,
        RunContextWrapper,
        Tool,
        ToolOriginType,
        ToolsToFinalOutputResult,
        TResponseInputItem,
    )
    from agents.items import TResponseStreamEvent
    from agents.tool import _FailureHandlingFunctionToolInvoker, get_function_tool_origin
    from agents.tool_context import ToolContext

__all__ = ["with_emotions"]

_T = TypeVar("_T")
_Context = TypeVar("_Context")
_Invoke = Callable[[ToolContext[Any], str], Awaitable[Any]]
_Failed = Callable[[], Awaitable[object]]
# Each block that a conversation was shown, and how many of its items came before it.
_Notes = tuple[tuple[int, str], ...]

_REMEMBERED = 10_000
_FAILED_EVENTS = ("error", "response.error", "response.failed", "response.incomplete")


def with_emotions(
    agent: Agent[_Context],
    emotions: Emotions | Callable[[RunContextWrapper[_Context]], Emotions],
    *,
    mode: Mode = "full",
    placement: Placement = "history",
    exempt: Iterable[str] = (),
) -> Agent[_Context]:
    """A copy of `agent` with the `emotions` tool, the block, and appraisal of outcomes.

    The agent's function tools are appraised, and so is its model if that is a `Model` rather than
    a name. Call this last: tools, hooks or a model that are set later are not covered.

    Args:
        agent: Is left unchanged.
        emotions: An `Emotions`, or a function from the run's `RunContextWrapper` to one.
        mode: The block in "full", its "tendencies" alone, or "off".
        placement: "history" adds a note when the block changes, and keeps a cached prompt prefix.
            "system" puts the current block in the instructions.
        exempt: Names of tools whose outcomes are not appraised.
    """
    if not isinstance(agent, Agent):
        raise InvalidInput(f"agent must be an Agent, got {type(agent).__name__}")
    if any(isinstance(t, FunctionTool) and t.qualified_name == TOOL_NAME for t in agent.tools):
        raise InvalidInput(f"agent {agent.name!r} already has a tool called {TOOL_NAME}")
    options = Options(emotions, mode, placement, exempt)
    hooks = _Hooks(options, agent.hooks or AgentHooks())

    async def call(context: ToolContext[_Context], arguments: str) -> str:
        return (await options.host(context).acall(arguments)).text

    async def instructions(context: RunContextWrapper[_Context], running: Agent[_Context]) -> str:
        own = agent.instructions
        text = await _awaited(own(context, running)) if callable(own) else own
        return "\n\n".join(filter(None, [text, await options.host(context).ablock()]))

    tool = FunctionTool(TOOL_NAME, *tool_parts(strict=True), call)
    changes: dict[str, Any] = {
        "hooks": hooks,
        "tools": [*map(hooks.observed, agent.tools), tool],
        "tool_use_behavior": _without_our_tool(agent.tool_use_behavior),
    }
    if options.in_system:
        changes["instructions"] = instructions
    # A name is resolved by the run's provider, which no hook is shown. If we resolved it to watch
    # the model, a run with a provider of its own would send its prompts to the wrong place.
    if isinstance(agent.model, Model):
        changes["model"] = _ObservedModel(agent.model, hooks.requests)
    return agent.clone(**changes)


@attrs.define(eq=False)
class _Request:
    """A run's latest model request."""

    host: Host
    sent: list[TResponseInputItem]
    started: float
    # The notes of each of the run's requests, by its digest.
    known: dict[bytes, _Notes]
    digest: bytes = b""
    block: str | None = None
    model: str | None = None


class _Hooks(AgentHooks[Any]):
    """Ours, in the agent's one slot for hooks; every event goes on to those that were there."""

    def __init__(self, options: Options[RunContextWrapper[Any]], theirs: AgentHooks[Any]) -> None:
        self._options = options
        self._theirs = theirs
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], _Request] = WeakKeyDictionary()
        self._succeeded: WeakKeyDictionary[RunContextWrapper[Any], Host] = WeakKeyDictionary()
        self._started: WeakKeyDictionary[RunContextWrapper[Any], float] = WeakKeyDictionary()
        # A model is given no context, so it finds its request by the identity of its input.
        self.requests: WeakValueDictionary[int, _Request] = WeakValueDictionary()
        # No hook can add to a session, so we remember where each conversation's notes were.
        self._answered: OrderedDict[bytes, _Notes] = OrderedDict()
        self._lock = threading.Lock()

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._theirs.on_start(context, agent)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        await self._theirs.on_end(context, agent, output)

    async def on_handoff(
        self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]
    ) -> None:
        await self._theirs.on_handoff(context, agent=agent, source=source)

    # The model

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        previous = self._runs.get(context)
        host = self._options.host(context)
        request = _Request(host, input_items, _now(), previous.known if previous else {})
        self._runs[context] = self.requests[id(input_items)] = request
        if self._options.in_history:
            request.block = await host.ablock()
            host.guard(lambda: self._add_notes(request, previous))
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    def _add_notes(self, request: _Request, previous: _Request | None) -> None:
        """Put the earlier notes back where they were, and add the block if it differs."""
        # When the server keeps the history, we are shown only what is new: tools' outputs.
        continued = request.sent and str(request.sent[0].get("type")).endswith("_output")
        if continued and previous and previous.block == request.block:
            return
        digest = request.host.emotions.key.encode(errors="surrogatepass")
        notes: _Notes = ()
        for item in request.sent:
            digest = _chained(digest, item)
            notes = request.known.get(digest) or self._answered.get(digest, notes)
        if request.block is not None and (not notes or notes[-1][1] != request.block):
            notes += ((len(request.sent), request.block),)
        request.digest = digest
        request.known[digest] = notes
        # This is the very list that the model gets, whichever model that is.
        for position, block in reversed(notes):
            request.sent.insert(position, {"role": "system", "content": note(block)})

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        if request := self._runs.get(context):
            if request.digest:
                request.host.guard(lambda: self._remember(request, response))
            if request.model is not None:
                await request.host.aobserve(model=request.model, ok=True)
        await self._theirs.on_llm_end(context, agent, response)

    def _remember(self, request: _Request, response: ModelResponse) -> None:
        # With the answer's ids in the digest, two conversations that open alike stay apart.
        digest = functools.reduce(_chained, response.to_input_items(), request.digest)
        with self._lock:
            self._answered[digest] = request.known[request.digest]
            if len(self._answered) > _REMEMBERED:
                self._answered.popitem(last=False)

    # Tools

    def observed(self, tool: Tool) -> Tool:
        """A copy of the tool whose outcomes we see."""
        if not isinstance(tool, FunctionTool):
            return tool
        # The SDK drops an MCP result's error flag, so we would take each failure for a recovery.
        if (origin := get_function_tool_origin(tool)) and origin.type is ToolOriginType.MCP:
            return tool
        tool = copy.copy(tool)
        invoker = tool.on_invoke_tool
        if isinstance(invoker, _FailureHandlingFunctionToolInvoker):
            # It turns an exception into an ordinary result, so we go inside. Replacing the tool's
            # error function instead would turn off `tool_error_formatter` and redaction in traces.
            inner = invoker._invoke_tool_impl
            # `wraps` carries over the SDK's check of arguments for approval.
            invoker._invoke_tool_impl = functools.wraps(inner)(self._watched(tool, inner))
        else:
            tool.on_invoke_tool = self._watched(tool, invoker)
        return tool

    def _watched(self, tool: FunctionTool, invoke: _Invoke) -> _Invoke:
        async def watched(context: ToolContext[Any], arguments: str) -> Any:
            host = self._options.host(context)
            failed = functools.partial(host.aobserve, tool=tool.qualified_name, ok=False)
            async with _noticing(failed, self._started.get(context, _now()), tool.timeout_seconds):
                result = await invoke(context, arguments)
            # Not yet an outcome: an agent used as a tool also returns when it pauses for approval.
            self._succeeded[context] = host
            return result

        return watched

    async def on_tool_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool
    ) -> None:
        await self._theirs.on_tool_start(context, agent, tool)
        self._started[context] = _now()

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        if host := self._succeeded.pop(context, None):
            await host.aobserve(tool=cast(FunctionTool, tool).qualified_name, ok=True)
        await self._theirs.on_tool_end(context, agent, tool, result)


# Registered, not derived: the base's defaults would hide what the wrapped model overrides.
@Model.register
class _ObservedModel:
    """No hook reports a model's errors."""

    def __init__(self, model: Model, requests: WeakValueDictionary[int, _Request]) -> None:
        self._wrapped = model
        self._requests = requests

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_wrapped"), name)

    async def get_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        *args: Any,
        **kwargs: Any,
    ) -> ModelResponse:
        async with _noticing(*self._attempt(input), model_settings.timeout):
            return await self._wrapped.get_response(
                system_instructions, input, model_settings, *args, **kwargs
            )

    async def stream_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        *args: Any,
        **kwargs: Any,
    ) -> AsyncIterator[TResponseStreamEvent]:
        failed, started = self._attempt(input)
        async with _noticing(failed, started, model_settings.timeout):
            events = self._wrapped.stream_response(
                system_instructions, input, model_settings, *args, **kwargs
            )
            completed = False
            try:
                async for event in events:
                    completed |= event.type == "response.completed"
                    if event.type in _FAILED_EVENTS:
                        await failed()  # now, for the runner reads no further
                    yield event
            finally:
                if isinstance(events, AsyncGenerator):
                    await events.aclose()
        if not completed:
            await failed()

    def _attempt(self, input: object) -> tuple[_Failed, float]:
        """How to report that this attempt failed, and when it started."""
        request = self._requests.get(id(input))
        if request is None:  # the model was borrowed by another agent, or is called by hand
            return lambda: asyncio.sleep(0), _now()
        request.model = _model_name(self._wrapped)

        async def failed() -> None:
            request.started = _now()  # a retry has the whole time limit again
            await request.host.aobserve(model=request.model, ok=False)

        return failed, request.started


@asynccontextmanager
async def _noticing(failed: _Failed, started: float, timeout: float | None) -> AsyncIterator[None]:
    """Report an exception or a time-out inside, and let it pass."""
    try:
        yield
    except asyncio.CancelledError:
        # The SDK enforces a time limit by cancelling, and may cancel twice.
        if timeout is not None and _now() - started >= timeout:
            await asyncio.shield(failed())
        raise
    except Exception:
        await failed()
        raise


def _without_our_tool(behavior: Any) -> Any:
    """A `tool_use_behavior` under which our tool's answer is never the run's output."""
    if behavior != "stop_on_first_tool" and not callable(behavior):
        return behavior

    async def decide(context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Any:
        results = [result for result in results if result.tool.qualified_name != TOOL_NAME]
        if not results:
            return ToolsToFinalOutputResult(is_final_output=False)
        if callable(behavior):
            return await _awaited(behavior(context, results))
        return ToolsToFinalOutputResult(is_final_output=True, final_output=results[0].output)

    return decide


def _model_name(model: Model) -> str:
    name = getattr(model, "model", None)  # a convention of the SDK's, not part of `Model`
    if not isinstance(name, str):
        name = "unknown"
    if "/" in name:
        return name
    if isinstance(model, OpenAIResponsesModel | OpenAIChatCompletionsModel):
        return f"openai/{name}"
    return f"{type(model).__name__}/{name}"


def _chained(digest: bytes, item: TResponseInputItem) -> bytes:
    return hashlib.sha256(digest + json.dumps(item, sort_keys=True, default=repr).encode()).digest()


async def _awaited(value: _T | Awaitable[_T]) -> _T:
    return await value if inspect.isawaitable(value) else value


def _now() -> float:
    return asyncio.get_running_loop().time()
