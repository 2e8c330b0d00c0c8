"""Affect for an agent of the OpenAI Agents SDK."""

import asyncio
import copy
import functools
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary

import attrs

from affect import Emotions, InvalidInput
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._shared.adapter import (
    TOOL_NAME,
    Mode,
    Options,
    Placement,
    Recent,
    is_subagent,
    parsed,
    raised,
    returned,
    running_a_tool,
)
from affect.integrations._shared.notes import Notebook, binds_reasoning
from affect.integrations.openai_agents._notes import Conversation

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
        get_current_trace,
    )
    from agents.items import TResponseStreamEvent
    from agents.tool import _FailureHandlingFunctionToolInvoker, get_function_tool_origin
    from agents.tool_context import ToolContext

__all__ = ["with_emotions"]

_T = TypeVar("_T")
_Context = TypeVar("_Context")
_Invoke = Callable[[ToolContext[Any], str], Awaitable[Any]]
_Failed = Callable[[BaseException | None], Awaitable[object]]

_NO_TOOL = ("message", "reasoning")
_FAILED_EVENTS = ("error", "response.error", "response.failed", "response.incomplete")


def with_emotions(
    agent: Agent[_Context],
    emotions: Emotions | Callable[[RunContextWrapper[_Context]], Emotions],
    *,
    mode: Mode = "full",
    placement: Placement = "history",
    exempt: Iterable[str] = (),
    details: bool = True,
    audience: Callable[[RunContextWrapper[_Context]], str] | None = None,
    people: bool = False,
    tool: bool = True,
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
        details: False judges a tool's outcome by its name alone, and in no session.
        audience: A function from the run's `RunContextWrapper` to the listener's name.
        people: Lets the model say that a feeling is toward the listener.
        tool: False leaves the `emotions` tool out. The block and appraisal remain.
    """
    if not isinstance(agent, Agent):
        raise InvalidInput(f"agent must be an Agent, got {type(agent).__name__}")
    options = Options(emotions, mode, placement, exempt, details, audience, people, tool)
    names = [each.qualified_name for each in agent.tools if isinstance(each, FunctionTool)]
    if tool and TOOL_NAME in names:
        raise InvalidInput(f"agent {agent.name!r} already has a tool called {TOOL_NAME}")
    if isinstance(agent.hooks, _Hooks):
        raise InvalidInput(f"agent {agent.name!r} already has emotions")
    hooks = _Hooks(options, agent.hooks or AgentHooks(), agent.model)

    async def call(context: ToolContext[_Context], arguments: str) -> str:
        return (await hooks.host(context).acall(arguments)).text

    async def instructions(context: RunContextWrapper[_Context], running: Agent[_Context]) -> str:
        own = agent.instructions
        text = await _awaited(own(context, running)) if callable(own) else own
        return "\n\n".join(filter(None, [text, await hooks.system_block(context)]))

    changes: dict[str, Any] = {"hooks": hooks, "tools": list(map(hooks.observed, agent.tools))}
    if tool:
        changes["tools"].append(FunctionTool(TOOL_NAME, *options.tool(strict=True), call))
        changes["tool_use_behavior"] = _without_our_tool(agent.tool_use_behavior)
    if hooks.in_system:
        changes["instructions"] = instructions
    # A name is resolved by the run's provider, which no hook is shown. If we resolved it to watch
    # the model, a run with a provider of its own would send its prompts to the wrong place.
    if isinstance(agent.model, Model):
        changes["model"] = _ObservedModel(agent.model, hooks.requests)
    return agent.clone(**changes)


@attrs.define(eq=False)
class _Run:
    """What outlasts a run's context, of which a pause for approval makes a new one."""

    session: str = attrs.Factory(lambda: uuid4().hex)
    is_nested: bool = False
    is_prompted: bool = False  # by a person
    tool_choice: Any = None  # the first request's, for as long as only our tool has been called


@attrs.define(eq=False)
class _Request:
    """A run's latest model request."""

    run: _Run
    host: Host
    conversation: Conversation
    sent: list[TResponseInputItem]
    started: float
    system_block: str | None  # the one that the instructions end with
    model: str | None = None


@attrs.define(eq=False)
class _Call:
    """A call of a function tool."""

    run: _Run
    turn: str
    started: float
    succeeded: Callable[[], Awaitable[object]] | None = None


class _Hooks(AgentHooks[Any]):
    """Ours, in the agent's one slot for hooks; every event goes on to those that were there."""

    def __init__(
        self,
        options: Options[RunContextWrapper[Any]],
        theirs: AgentHooks[Any],
        model: Model | str | None,
    ) -> None:
        self._options = options
        self._theirs = theirs
        self._binds = binds_reasoning(
            _model_name(model) if isinstance(model, Model) else model or ""
        )
        # Only our wrapper of a model can keep the first block there. Without one, all are notes.
        self.in_system = options.in_system and (isinstance(model, Model) or not self._binds)
        self._notebook = Notebook()
        self._latest: WeakKeyDictionary[RunContextWrapper[Any], _Request] = WeakKeyDictionary()
        self._blocks: WeakKeyDictionary[RunContextWrapper[Any], str | None] = WeakKeyDictionary()
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], _Run] = WeakKeyDictionary()
        self._calls: WeakKeyDictionary[RunContextWrapper[Any], _Call] = WeakKeyDictionary()
        # A call's run and turn, by its id; and by `id(usage)` too, where two runs use the same ids.
        self._issued: Recent[tuple[_Run, str]] = Recent()
        # A model is given no context, so it finds its request by the identity of its input.
        self.requests: WeakValueDictionary[int, _Request] = WeakValueDictionary()

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._theirs.on_start(context, agent)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        await self._theirs.on_end(context, agent, output)

    async def on_handoff(
        self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]
    ) -> None:
        await self._theirs.on_handoff(context, agent=agent, source=source)

    # Sessions

    def host(self, context: RunContextWrapper[Any]) -> Host:
        call = self._calls.get(context)
        run = call.run if call else self._runs.get(context)
        return self._options.host(context, run.session if run else None)

    async def _begin(self, context: RunContextWrapper[Any], items: list[Any]) -> _Run:
        """The run of this context. `items` are its first request's, or else its input."""
        if run := self._runs.get(context):
            return run
        last = items[-1] if items else {}
        if resumed := self._find(context, last.get("call_id")):
            return self._runs.setdefault(context, resumed[0])
        # An agent that is used as a tool has its caller's group, but a session of its own.
        run = self._runs[context] = _Run(
            is_nested=isinstance(context, ToolContext) or is_subagent()
        )
        run.is_prompted = last.get("role") == "user" and not run.is_nested
        if not run.is_nested:
            run.session = getattr(get_current_trace(), "group_id", None) or run.session
        if run.is_prompted:
            await self.host(context).aintervene()
        return run

    def _find(self, context: RunContextWrapper[Any], call_id: object) -> tuple[_Run, str] | None:
        return self._issued.get((id(context.usage), call_id)) or self._issued.get(call_id)

    def _issue(self, context: RunContextWrapper[Any], call_id: str, run: _Run, turn: str) -> None:
        self._issued.put((id(context.usage), call_id), self._issued.put(call_id, (run, turn)))

    # The model

    async def system_block(self, context: RunContextWrapper[Any]) -> str | None:
        if not context.usage.requests:  # or it was resumed, and its input does not tell from where
            await self._begin(context, context.turn_input)
        self._blocks[context] = await self.host(context).ablock()
        return self._blocks[context]

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        run = await self._begin(context, input_items)
        host, previous = self.host(context), self._latest.get(context)
        conversation = previous.conversation if previous else Conversation(self._notebook)
        request = _Request(run, host, conversation, input_items, _now(), self._blocks.get(context))
        self._latest[context] = self.requests[id(input_items)] = request
        if self._options.has_block and (self._binds or not self.in_system):
            block = request.system_block if self.in_system else await host.ablock()
            # On their way to Claude, gateways move system messages up into the system prompt.
            role = "user" if self._binds else "system"
            # This is the very list that the model gets, whichever model that is.
            await conversation.show(host, input_items, block, role=role, pin=self.in_system)
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        if request := self._latest.get(context):
            turn = uuid4().hex
            for item in response.output:
                if call_id := getattr(item, "call_id", None):
                    self._issue(context, call_id, request.run, turn)
                if item.type not in _NO_TOOL and getattr(item, "name", None) != TOOL_NAME:
                    request.run.tool_choice = None
            await request.conversation.answered(request.host, response.to_input_items)
            if request.model is not None:
                await request.host.aobserve(model=request.model, ok=True)
        await self._theirs.on_llm_end(context, agent, response)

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
            host = self.host(context)
            call = self._calls.get(context) or _Call(_Run(), uuid4().hex, _now())  # made by hand

            async def observe(ok: bool, output: object) -> None:
                details = {"arguments": parsed(arguments), "output": output, "batch": call.turn}
                await host.aobserve(tool=tool.qualified_name, ok=ok, **details)

            async with _noticing(
                lambda error: observe(False, raised(error)), call.started, tool.timeout_seconds
            ):
                with running_a_tool():
                    result = await invoke(context, arguments)
            # Not yet an outcome: an agent used as a tool also returns when it pauses for approval.
            call.succeeded = functools.partial(observe, True, returned(result))
            return result

        return watched

    async def on_tool_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool
    ) -> None:
        await self._theirs.on_tool_start(context, agent, tool)
        if not isinstance(context, ToolContext):
            return
        # A call that we did not see issued was approved in another process.
        usage = context.usage
        unseen = _Run(), f"{usage.requests} {usage.total_tokens}"
        run, turn = self._find(context, context.tool_call_id) or unseen
        self._issue(context, context.tool_call_id, run, turn)
        call = self._calls[context] = _Call(run, turn, _now())
        # With tracing off, this is the first that we can learn of the run's group.
        group = context.run_config and context.run_config.group_id
        if group and group != run.session and not run.is_nested:
            before, run.session = self.host(context).emotions.session, group
            if run.is_prompted and (host := self.host(context)).emotions.session != before:
                await host.aintervene()
            call.started = _now()

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        if (call := self._calls.pop(context, None)) and call.succeeded:
            await call.succeeded()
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
        system_instructions, model_settings = self._mended(
            system_instructions, input, model_settings
        )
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
        system_instructions, model_settings = self._mended(
            system_instructions, input, model_settings
        )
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
                        await failed(None)  # now, for the runner reads no further
                    yield event
            finally:
                if isinstance(events, AsyncGenerator):
                    await events.aclose()
        if not completed:
            await failed(None)

    def _mended(
        self, system: str | None, input: object, settings: ModelSettings
    ) -> tuple[str | None, ModelSettings]:
        """The instructions with their pinned block, and the settings with an unmet choice."""
        if (request := self._requests.get(id(input))) is None:
            return system, settings
        if (pinned := request.conversation.pinned) and pinned != request.system_block:
            if request.system_block:
                system = (system or "").replace(request.system_block, pinned)
            else:
                system = "\n\n".join(filter(None, [system, pinned]))
        # The SDK drops `tool_choice` once any tool has run, but ours is not what the user required.
        if settings.tool_choice is not None:
            request.run.tool_choice = settings.tool_choice
        elif request.run.tool_choice is not None:
            settings = replace(settings, tool_choice=request.run.tool_choice)
        return system, settings

    def _attempt(self, input: object) -> tuple[_Failed, float]:
        """How to report that this attempt failed, and when it started."""
        request = self._requests.get(id(input))
        if request is None:  # the model was borrowed by another agent, or is called by hand
            return lambda _: asyncio.sleep(0), _now()
        request.model = _model_name(self._wrapped)

        async def failed(_: BaseException | None) -> None:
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
            await asyncio.shield(failed(TimeoutError("timed out")))
        raise
    except Exception as error:
        await failed(error)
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


async def _awaited(value: _T | Awaitable[_T]) -> _T:
    return await value if inspect.isawaitable(value) else value


def _now() -> float:
    return asyncio.get_running_loop().time()
