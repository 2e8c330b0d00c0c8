"""The adapter's hooks, which follow each run of one agent."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial, wraps
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary

import attrs
from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    Handoff,
    Model,
    ModelResponse,
    RunContextWrapper,
    Tool,
)
from agents.tool import _FailureHandlingFunctionToolInvoker
from agents.tool_context import ToolContext

from affect._util import warn_once
from affect._util.recent import Recent
from affect.integrations import Host
from affect.integrations._shared import calls
from affect.integrations._shared.adapter import TOOL_NAME, Adapter, Decision
from affect.integrations._shared.calls import Outcome
from affect.integrations._shared.reminders import Marks, checks_prefix
from affect.integrations.openai_agents import _messages, _runs
from affect.integrations.openai_agents._model import model_name
from affect.integrations.openai_agents._runs import AgentRun, Request, ToolCall, Turn

_Context = RunContextWrapper[Any]
_Invoke = Callable[[ToolContext[Any], str], Awaitable[Any]]

_NOT_CALLS = ("message", "reasoning")

# Who has heard a run's input. The agents that hand a run to each other share its context.
_listeners: WeakKeyDictionary[_Context, set[object]] = WeakKeyDictionary()
_mcp_errors: WeakKeyDictionary[_Context, bool] = WeakKeyDictionary()


class Hooks(AgentHooks[Any]):
    """Takes the agent's one slot for hooks, and passes every event on to those that were there."""

    def __init__(self, adapter: Adapter[_Context, Model], agent: Agent[Any]) -> None:
        self._adapter = adapter
        self._theirs = agent.hooks or AgentHooks()
        models = filter(None, [agent.model, adapter.escalate_to])
        self._is_fixed = checks_prefix(
            *(m if isinstance(m, str) else model_name(m) for m in models)
        )
        if self._is_fixed and isinstance(agent.model, str):
            adapter.in_system = False  # Its stored conversations have no block pinned there.
        self._runs: WeakKeyDictionary[_Context, AgentRun] = WeakKeyDictionary()
        self._latest: WeakKeyDictionary[_Context, Request] = WeakKeyDictionary()
        self._calls: WeakKeyDictionary[_Context, ToolCall] = WeakKeyDictionary()
        self._issued: Recent[tuple[AgentRun, str]] = Recent()  # a call's run and batch
        # `on_end` is given a copy of the run's context, which has the same list as its input.
        self._contexts: WeakValueDictionary[int, _Context] = WeakValueDictionary()
        # A model is given no context, so it finds its request by the identity of its input.
        self.requests: WeakValueDictionary[int, Request] = WeakValueDictionary()

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._theirs.on_start(context, agent)

    async def on_handoff(self, context: _Context, agent: Agent[Any], source: Agent[Any]) -> None:
        await self._theirs.on_handoff(context, agent=agent, source=source)

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        if own := self._contexts.get(id(context.turn_input)):
            # The caller may use the context for another run.
            if (run := self._runs.pop(own, None)) and run.is_subagent:
                host = run.host(own)
                await host.aguard(partial(run.end, host))
            _listeners.pop(own, None)
        await self._theirs.on_end(context, agent, output)

    # Runs

    def call(self, context: _Context) -> ToolCall:
        """Return a tool's call. One that is made by hand has a run of its own."""
        return self._calls.get(context) or ToolCall(AgentRun(self._adapter, None), uuid4().hex)

    def _begin(self, context: _Context, turn: Turn) -> tuple[AgentRun, list[Any]]:
        """Return this context's run and, if it begins with this turn, the input to listen to."""
        if run := self._runs.get(context):
            return run, []
        call_id = _messages.paused_call(turn.data.input)
        run = self._runs[context] = self._find(context, call_id, turn.conversation)[0]
        if run.is_subagent:
            return run, []
        if not context.usage.requests:
            return run, context.turn_input
        # A resumed run has heard its input, but `RunState.add_input` may have added to it.
        return run, turn.data.input if call_id else _messages.before_handoff(context.turn_input)

    def _unheard(self, context: _Context, host: Host, items: list[Any]) -> list[str]:
        """Return the person's messages at the end of `items` that this agent has yet to hear."""
        emotions, hears = host.emotions, bool(host.options.hear)
        listener = emotions.key, emotions.audience, hears
        if not items or listener in (listeners := _listeners.setdefault(context, set())):
            return []
        listeners.add(listener)
        if not (texts := _messages.trailing_texts(items)) or not hears:
            return texts
        # A `Session` keeps the message of a run that failed, so only the last is surely new.
        ids = _messages.message_ids(items)[-len(texts) :]
        is_new = [self._adapter.notebook.claim(host, f"{emotions.audience} {id}") for id in ids]
        return [text for text, new in zip(texts[:-1], is_new, strict=False) if new] + texts[-1:]

    def _find(
        self, context: _Context, call_id: str | None, conversation: str | None
    ) -> tuple[AgentRun, str]:
        """Return the run and the batch of a call. An unknown one was issued in another process."""
        for key in _call_keys(context, call_id) if call_id else ():
            found = self._issued.get(key)
            if found and (found[0].is_subagent or conversation in (None, found[0].session)):
                return found
        usage = context.usage
        return AgentRun(self._adapter, conversation), f"{usage.requests} {usage.total_tokens}"

    def _issue(self, context: _Context, call_id: str, run: AgentRun, batch: str) -> None:
        for key in _call_keys(context, call_id):
            self._issued.put(key, (run, batch))

    # The model

    def on_llm_start(
        self, context: _Context, agent: Agent[Any], system_prompt: str | None, input_items: Any
    ) -> Coroutine[Any, Any, None]:
        async def start() -> None:
            if turn is None:
                warn_once("the agent has no block: call with_emotions after setting its hooks")
            else:
                await self._prepare(context, agent, turn)
            instructions = turn.data.instructions if turn else system_prompt
            await self._theirs.on_llm_start(context, agent, instructions, input_items)

        turn = _runs.current_turn()  # now, since the coroutine runs in a task of its own
        return start()

    async def _prepare(self, context: _Context, agent: Agent[Any], turn: Turn) -> None:
        self._contexts[id(context.turn_input)] = context
        run, said = self._begin(context, turn)
        host, previous, items = run.host(context), self._latest.get(context), turn.data.input
        for outcome in await _unknown_tools(run, context, agent):
            await host.aobserve(**outcome, batch=run.batch)
        if previous and previous.run is run:
            reminders = previous.reminders
        else:
            session = None if host.emotions.session == run.id else host.emotions.session
            # On their way to Claude, gateways move system messages up into the system prompt.
            role = "user" if self._is_fixed else "system"
            reminders = _messages.Reminders(Marks(self._adapter.notebook, host, session), role)

        def decide() -> Decision:
            texts, replay = self._unheard(context, host, said), partial(reminders.replay, items)
            return run.before_request(host, texts, replay, is_fixed=self._is_fixed)

        decision = await host.aguard(decide) or Decision()
        if decision.stop:
            raise _runs.RunStuck(decision.stop, list(items), turn.kept_by)
        reminders.show(items, decision.new)
        if decision.system:
            parts = filter(None, [turn.data.instructions, decision.system])
            turn.data.instructions = "\n\n".join(parts)
        request = Request(run, host, reminders, turn, decision.escalate)
        self._latest[context] = self.requests[id(items)] = request

    async def on_llm_end(
        self, context: _Context, agent: Agent[Any], response: ModelResponse
    ) -> None:
        if request := self._latest.get(context):
            run = request.run
            run.batch = uuid4().hex
            run.unstarted = {i.call_id: i for i in response.output if i.type == "function_call"}
            for item in response.output:
                if call_id := getattr(item, "call_id", None):
                    self._issue(context, call_id, run, run.batch)
                if item.type not in _NOT_CALLS and getattr(item, "name", None) != TOOL_NAME:
                    run.tool_choice = None
            await request.host.aguard(partial(request.answered, response))
        await self._theirs.on_llm_end(context, agent, response)

    # Tools

    def observed(self, tool: Tool) -> Tool:
        """Return a copy of a function tool whose outcomes we see."""
        if not isinstance(tool, FunctionTool) or _mcp_server(tool):
            return tool
        tool = copy.copy(tool)
        invoker = tool.on_invoke_tool
        if isinstance(invoker, _FailureHandlingFunctionToolInvoker):
            # It turns an exception into an ordinary result, so we go inside. Replacing the tool's
            # error function instead would turn off `tool_error_formatter` and redaction in traces.
            inner = invoker._invoke_tool_impl
            # `wraps` carries over the SDK's check of arguments for approval.
            invoker._invoke_tool_impl = wraps(inner)(self._observing(tool, inner))
        else:
            tool.on_invoke_tool = self._observing(tool, invoker)
        return tool

    def _observing(self, tool: FunctionTool, invoke: _Invoke) -> _Invoke:
        async def observing(context: ToolContext[Any], arguments: str) -> Any:
            call = self.call(context)
            host = call.run.host(context)

            async def observe(ok: bool, output: object) -> None:
                await host.aguard(partial(record, _outcome(tool, arguments, output, call, ok=ok)))

            async def report_failure(error: BaseException | None) -> None:
                if host.options.judge is None or tool.timeout_seconds is None:
                    await observe(False, calls.error_output(error))
                else:  # The wait for a judge must not use up the tool's time.
                    task = asyncio.create_task(observe(False, calls.error_output(error)))
                    call.on_end = lambda: task

            async with _runs.reporting_failure(report_failure, call.started, tool.timeout_seconds):
                with calls.running_a_tool(host) as record:
                    result = await invoke(context, arguments)
            # Not yet an outcome: an agent used as a tool also returns when it pauses for approval.
            call.on_end = partial(observe, True, result)
            return result

        return observing

    async def on_tool_start(self, context: _Context, agent: Agent[Any], tool: Tool) -> None:
        await self._theirs.on_tool_start(context, agent, tool)
        if not isinstance(context, ToolContext):
            return
        call_id = context.tool_call_id
        run, batch = self._find(context, call_id, _runs.group_of(context.run_config))
        self._issue(context, call_id, run, batch)
        run.unstarted.pop(call_id, None)
        self._calls[context] = ToolCall(run, batch)
        # The server itself changes, not a copy: it holds the connection, and its tools refer to it.
        if server := _mcp_server(tool):
            theirs = getattr(server, "custom_data_extractor", None)
            if not isinstance(theirs, _McpExtractor):
                server.custom_data_extractor = _McpExtractor(theirs)

    async def on_tool_end(
        self, context: _Context, agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        if call := self._calls.pop(context, None):
            if call.on_end:
                await call.on_end()
            elif isinstance(context, ToolContext) and _mcp_server(tool):
                ok = not _mcp_errors.pop(context, True)  # With no flag, it raised or timed out.
                outcome = _outcome(tool, context.tool_arguments, result, call, ok=ok)
                await call.run.host(context).aobserve(**outcome)
        await self._theirs.on_tool_end(context, agent, tool, result)


async def _unknown_tools(run: AgentRun, context: _Context, agent: Agent[Any]) -> list[Outcome]:
    """Take the latest response's calls to tools that do not exist. No hook reports them."""
    unstarted, run.unstarted = run.unstarted.values(), {}
    if not unstarted:
        return []
    # A call that was rejected, and a handoff, did not start either.
    names = {tool.name for tool in await agent.get_all_tools(context)}
    names |= {
        each.tool_name if isinstance(each, Handoff) else Handoff.default_tool_name(each)
        for each in agent.handoffs
    }
    return [calls.unknown_tool(c.name, c.arguments) for c in unstarted if c.name not in names]


@attrs.frozen
class _McpExtractor:
    """Reads an MCP call's error flag, which the SDK shows only to `custom_data_extractor`."""

    theirs: Any

    def __call__(self, result: Any) -> Any:
        _mcp_errors[result.run_context] = bool(result.is_error)
        return self.theirs(result) if self.theirs else None


def _mcp_server(tool: Tool) -> Any:
    """Return the MCP server that provides a tool, or None."""
    reference = tool._mcp_server_ref if isinstance(tool, FunctionTool) else None
    return reference and reference()


def _outcome(tool: Tool, arguments: str, result: object, call: ToolCall, *, ok: bool) -> Outcome:
    name = tool.qualified_name if isinstance(tool, FunctionTool) else tool.name
    details = {"arguments": calls.parse_arguments(arguments), "output": calls.result_output(result)}
    return {"tool": name, "ok": ok, "batch": call.batch} | details


def _call_keys(context: _Context, call_id: str) -> tuple[object, object]:
    """Return two keys for a call. Some providers give unrelated runs the same call ids.

    A run's contexts share one `usage` until it pauses. After that, only its messages tell.
    """
    messages = tuple(_messages.message_ids(context.turn_input)[-1:])
    return (call_id, messages, id(context.usage)), (call_id, messages)
