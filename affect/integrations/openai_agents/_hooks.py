"""The adapter's hooks, which follow each run of one agent."""

import asyncio
import copy
import functools
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary

from agents import (
    Agent,
    AgentHookContext,
    AgentHooks,
    AgentsException,
    FunctionTool,
    Handoff,
    Model,
    ModelResponse,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
    get_current_trace,
)
from agents.tool import _FailureHandlingFunctionToolInvoker
from agents.tool_context import ToolContext
from agents.usage import _span_usage_scopes

from affect import Stuck
from affect._util.recent import Recent
from affect.integrations import Host
from affect.integrations._shared.adapter import TOOL_NAME, Adapter, listen, note
from affect.integrations._shared.calls import (
    end_with_the_tool,
    error_output,
    is_in_a_tool,
    parse_arguments,
    result_output,
    running_a_tool,
    unknown_tool,
)
from affect.integrations._shared.notes import Notebook, checks_prefix
from affect.integrations.openai_agents import _mcp
from affect.integrations.openai_agents._messages import (
    before_handoff,
    message_ids,
    paused_call,
    trailing_texts,
)
from affect.integrations.openai_agents._model import model_name
from affect.integrations.openai_agents._notes import Conversation
from affect.integrations.openai_agents._runs import Call, Request, Run, now, reporting_failure

_Context = RunContextWrapper[Any]
_Invoke = Callable[[ToolContext[Any], str], Awaitable[Any]]

_NOT_CALLS = ("message", "reasoning")

# Who has heard a run's input. The agents that hand a run to each other share its context.
_listeners: WeakKeyDictionary[_Context, set[object]] = WeakKeyDictionary()


class RunStuck(Stuck, AgentsException):
    """The runner gives an `AgentsException` the `run_data` of the run that it ended."""


class Hooks(AgentHooks[Any]):
    """Takes the agent's one slot for hooks, and passes every event on to those that were there."""

    def __init__(self, adapter: Adapter[_Context, Model], agent: Agent[Any]) -> None:
        self._adapter = adapter
        self._theirs = agent.hooks or AgentHooks()
        self._has_wrapper = isinstance(agent.model, Model)
        models = filter(None, [agent.model, adapter.escalate_to])
        self._is_fixed = checks_prefix(
            *(m if isinstance(m, str) else model_name(m) for m in models)
        )
        # Only our model wrapper can keep the first block there. Without one, all are notes.
        self.in_system = adapter.in_system and (self._has_wrapper or not self._is_fixed)
        self._notebook = Notebook()
        self._runs: WeakKeyDictionary[_Context, Run] = WeakKeyDictionary()
        self._latest: WeakKeyDictionary[_Context, Request] = WeakKeyDictionary()
        self._blocks: WeakKeyDictionary[_Context, str | None] = WeakKeyDictionary()
        self._calls: WeakKeyDictionary[_Context, Call] = WeakKeyDictionary()
        self._issued: Recent[tuple[Run, str]] = Recent()  # a call's run and batch
        # `on_end` is given a copy of the run's context, which has the same list as its input.
        self._contexts: WeakValueDictionary[int, _Context] = WeakValueDictionary()
        # A model is given no context, so it finds its request by the identity of its input.
        self.requests: WeakValueDictionary[int, Request] = WeakValueDictionary()

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._theirs.on_start(context, agent)

    async def on_handoff(self, context: _Context, agent: Agent[Any], source: Agent[Any]) -> None:
        await self._theirs.on_handoff(context, agent=agent, source=source)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        if own := self._contexts.get(id(context.turn_input)):
            await self._end_subagent(own)
            self._runs.pop(own, None)  # The caller may use it for another run.
            _listeners.pop(own, None)
        await self._theirs.on_end(context, agent, output)

    # Runs

    def host(self, context: _Context) -> Host:
        call = self._calls.get(context)
        run = call.run if call else self._runs.get(context) or Run()
        return self._adapter.host(context, run.session)

    async def _begin(self, context: _Context, items: list[Any]) -> Run:
        """Return this context's run. At its first request, which has `items`, hear the person."""
        if run := self._runs.get(context):
            return run
        call_id = paused_call(items)
        if call_id and (found := self._find(context, call_id)):
            run = found[0]
        else:
            # An agent that is used as a tool has its caller's group, but a session of its own.
            run = Run(is_subagent=_is_subagent())
            if not run.is_subagent:
                run.session = getattr(get_current_trace(), "group_id", None) or run.session
        self._runs[context] = run
        host = self.host(context)
        if not run.is_subagent:
            said = context.turn_input
            if context.usage.requests:
                # A resumed run has heard its input, but `RunState.add_input` may have added to it.
                said = items if call_id else before_handoff(said)
            run.is_prompted = bool(trailing_texts(said))
            await host.aguard(lambda: self._listen(context, host, said))
        elif host.emotions.session == run.session:
            end_with_the_tool(host)
        return run

    def _listen(self, context: _Context, host: Host, items: list[Any]) -> None:
        emotions, hears = host.emotions, bool(host.options.hear)
        listener = emotions.key, emotions.audience, hears
        if listener in (listeners := _listeners.setdefault(context, set())):
            return
        listeners.add(listener)
        if hears and (texts := trailing_texts(items)):
            # A `Session` keeps the message of a run that failed, so only the last is surely new.
            ids = message_ids(items)[-len(texts) :]
            is_new = [self._notebook.claim(host, f"{emotions.audience} {id}") for id in ids]
            earlier = [text for text, new in zip(texts[:-1], is_new, strict=False) if new]
            listen(host, [*earlier, texts[-1]])
        else:
            listen(host, trailing_texts(items))

    async def _end_subagent(self, context: _Context) -> None:
        run = self._runs.get(context)
        if run and run.is_subagent and (host := self.host(context)).emotions.session == run.session:
            await host.aend_session()

    def _find(self, context: _Context, call_id: str) -> tuple[Run, str] | None:
        exact, after_a_pause = _call_keys(context, call_id)
        return self._issued.get(exact) or self._issued.get(after_a_pause)

    def _issue(self, context: _Context, call_id: str, run: Run, batch: str) -> None:
        for key in _call_keys(context, call_id):
            self._issued.put(key, (run, batch))

    # The model

    async def system_block(self, context: _Context, agent: Agent[Any]) -> str | None:
        if not context.usage.requests:  # Otherwise only the request tells a handoff from a resume.
            await self._begin(context, context.turn_input)
        await self._observe_unknown_tools(context, agent)
        self._blocks[context] = await self.host(context).ablock()
        return self._blocks[context]

    async def on_llm_start(
        self,
        context: _Context,
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        is_first = context not in self._runs
        self._contexts[id(context.turn_input)] = context
        run = await self._begin(context, input_items)
        host, previous = self.host(context), self._latest.get(context)
        await self._observe_unknown_tools(context, agent)
        if host.options.stop and (loop := await host.amust_stop()):
            await self._end_subagent(context)
            raise RunStuck(loop, list(input_items))

        conversation = previous.conversation if previous else Conversation(self._notebook)
        request = Request(run, host, conversation, input_items, self._blocks.get(context))
        self._latest[context] = self.requests[id(input_items)] = request
        request.escalates = self._adapter.escalate_to is not None and bool(await host.aloop())
        if self._adapter.has_block:
            is_current = self.in_system and not is_first
            block = request.block_in_instructions if is_current else await host.ablock()
            await self._show(request, block)
        request.started = now()
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def _show(self, request: Request, block: str | None) -> None:
        # `sent` is the very list that the model gets, whichever model that is.
        if self._is_fixed or not self.in_system:
            # On their way to Claude, gateways move system messages up into the system prompt.
            role = "user" if self._is_fixed else "system"
            request.block_wanted = await request.conversation.show(
                request.host, request.sent, block, role=role, pin=self.in_system
            )
        elif self._has_wrapper:
            request.block_wanted = block
        elif block and block != request.block_in_instructions:
            request.sent.append({"role": "system", "content": note(block)})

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
            await request.conversation.answered(request.host, response.to_input_items)
            if request.model is not None:
                await request.host.aobserve(model=request.model, ok=True)
        await self._theirs.on_llm_end(context, agent, response)

    # Tools

    async def _observe_unknown_tools(self, context: _Context, agent: Agent[Any]) -> None:
        """Observe the latest response's calls to tools that do not exist. No hook reports them."""
        if not (run := self._runs.get(context)) or not run.unstarted:
            return
        calls, run.unstarted = run.unstarted.values(), {}
        # A call that was rejected, and a handoff, did not start either.
        names = {tool.name for tool in await agent.get_all_tools(context)}
        names |= {
            each.tool_name if isinstance(each, Handoff) else Handoff.default_tool_name(each)
            for each in agent.handoffs
        }
        for call in calls:
            if call.name not in names:
                outcome = unknown_tool(call.name, call.arguments)
                await self.host(context).aobserve(**outcome, batch=run.batch)

    def observed(self, tool: Tool) -> Tool:
        """Return a copy of a function tool whose outcomes we see."""
        if not isinstance(tool, FunctionTool) or _mcp.server_of(tool):
            return tool
        tool = copy.copy(tool)
        invoker = tool.on_invoke_tool
        if isinstance(invoker, _FailureHandlingFunctionToolInvoker):
            # It turns an exception into an ordinary result, so we go inside. Replacing the tool's
            # error function instead would turn off `tool_error_formatter` and redaction in traces.
            inner = invoker._invoke_tool_impl
            # `wraps` carries over the SDK's check of arguments for approval.
            invoker._invoke_tool_impl = functools.wraps(inner)(self._observing(tool, inner))
        else:
            tool.on_invoke_tool = self._observing(tool, invoker)
        return tool

    def _observing(self, tool: FunctionTool, invoke: _Invoke) -> _Invoke:
        async def observing(context: ToolContext[Any], arguments: str) -> Any:
            host = self.host(context)
            call = self._calls.get(context) or Call(Run(), uuid4().hex)  # made by hand
            subagents: list[Host] = []

            async def observe(ok: bool, output: object) -> None:
                for subagent in subagents:
                    await subagent.aend_session()
                await _observe(host, tool, arguments, output, call.batch, ok=ok)

            async def report_failure(error: BaseException | None) -> None:
                if host.options.judge is None or tool.timeout_seconds is None:
                    await observe(False, error_output(error))
                else:  # The wait for a judge must not use up the tool's time.
                    task = asyncio.create_task(observe(False, error_output(error)))
                    call.on_end = lambda: task

            async with reporting_failure(report_failure, call.started, tool.timeout_seconds):
                with running_a_tool(subagents):
                    result = await invoke(context, arguments)
            # Not yet an outcome: an agent used as a tool also returns when it pauses for approval.
            call.on_end = functools.partial(observe, True, result)
            return result

        return observing

    async def on_tool_start(self, context: _Context, agent: Agent[Any], tool: Tool) -> None:
        await self._theirs.on_tool_start(context, agent, tool)
        if not isinstance(context, ToolContext):
            return
        # A call that we did not see issued was approved in another process.
        unseen = (
            Run(is_subagent=_is_subagent()),
            f"{context.usage.requests} {context.usage.total_tokens}",
        )
        run, batch = self._find(context, context.tool_call_id) or unseen
        self._issue(context, context.tool_call_id, run, batch)
        run.unstarted.pop(context.tool_call_id, None)
        call = self._calls[context] = Call(run, batch)
        if server := _mcp.server_of(tool):
            _mcp.watch(server)
        # With tracing off, this is the first that we can learn of the run's group.
        group = context.run_config and context.run_config.group_id
        if group and group != run.session and not run.is_subagent:
            before, run.session = self.host(context).emotions.session, group
            if run.is_prompted and (host := self.host(context)).emotions.session != before:
                await host.aintervene()
            call.started = now()

    async def on_tool_end(
        self, context: _Context, agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        if call := self._calls.get(context):
            if call.on_end:
                await call.on_end()
            elif isinstance(context, ToolContext) and _mcp.server_of(tool):
                host, ok = self.host(context), _mcp.has_succeeded(context)
                await _observe(host, tool, context.tool_arguments, result, call.batch, ok=ok)
            del self._calls[context]
        await self._theirs.on_tool_end(context, agent, tool, result)


async def _observe(
    host: Host, tool: Tool, arguments: str, result: object, batch: str, *, ok: bool
) -> None:
    name = tool.qualified_name if isinstance(tool, FunctionTool) else tool.name
    details = {"arguments": parse_arguments(arguments), "output": result_output(result)}
    await host.aobserve(tool=name, ok=ok, batch=batch, **details)


def _is_subagent() -> bool:
    # Each run adds one scope. Nothing public tells of a calling agent that has no affect.
    return is_in_a_tool() or len(_span_usage_scopes.get()) > 1


def _call_keys(context: _Context, call_id: str) -> tuple[object, object]:
    """Return two keys for a call. Some providers give unrelated runs the same call ids.

    A run's contexts share one `usage` until it pauses. After that, only its messages tell.
    """
    messages = tuple(message_ids(context.turn_input)[-1:])
    return (call_id, messages, id(context.usage)), (call_id, messages)
