"""Affect for an agent made by LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Annotated, Any, NotRequired, Unpack, cast

import attrs

from affect import Change, Emotions, InvalidInput, State, Stuck, Temperament, to_dict
from affect._util import needs
from affect._util.recent import Recent
from affect.integrations import Host
from affect.integrations._shared.adapter import TOOL_NAME, Adapter, AdapterOptions
from affect.integrations._shared.calls import Outcome, running_a_tool
from affect.integrations._shared.reminders import digest
from affect.stores import MemoryStore

with needs("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ModelRequest,
        ModelResponse,
        ToolCallRequest,
    )
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import ToolMessage
    from langchain_core.runnables.config import var_child_runnable_config
    from langgraph.runtime import Runtime, get_runtime
    from langgraph.types import Command, StateSnapshot
    from langgraph.typing import ContextT

    from affect.integrations.langchain import _runs, _tools
    from affect.integrations.langchain._checkpoint import KEY, Saved, ThreadStore, merge
    from affect.integrations.langchain._runs import NOT_FAILURES, GraphRun, ModelAnswer, ModelStep
    from affect.integrations.langchain._tools import EmotionsTool, ToolAnswer, last_answer

__all__ = ["EmotionsMiddleware"]


# It adds no node to the graph, as `before_agent` would: a stream of updates would get empty ones.
class EmotionsMiddleware(AgentMiddleware[AgentState[Any], ContextT, Any]):
    """Gives an agent the `emotions` tool, the block, and appraisal of tool and model outcomes.

    List it last, so that it sees what the model and the tools really get and give.

    Args:
        emotions: An `Emotions`, or a function from the run's `Runtime` to one.
        options: As for `EmotionsCapability`. Functions get the `Runtime`, and a model is a
            `BaseChatModel`.
    """

    def __init__(
        self,
        emotions: Emotions | Callable[[Runtime[ContextT]], Emotions],
        **options: Unpack[AdapterOptions[Runtime[ContextT], BaseChatModel]],
    ) -> None:
        self._adapter = adapter = Adapter(emotions, BaseChatModel, _make_ask, **options)
        for name in ("judge", "hear"):
            if callable(function := getattr(adapter.options, name)):
                changes: dict[str, Any] = {name: partial(_call_outside_the_graph, function)}
                adapter.options = attrs.evolve(adapter.options, **changes)
        self._runs: Recent[GraphRun] = Recent()
        description, schema = adapter.tool()
        tool = EmotionsTool(description=description, args_schema=schema, host=self._host)
        self.tools = [tool] if adapter.has_tool else []

    @staticmethod
    def checkpointed(
        *,
        temperament: Temperament | None = None,
        clock: Callable[[], datetime] | None = None,
        **options: Unpack[AdapterOptions[Runtime[Any], BaseChatModel]],
    ) -> "EmotionsMiddleware[Any]":
        """Return middleware without a store: each thread keeps its own affect in its checkpoints.

        Args:
            temperament: That of a new thread.
            clock: Returns an aware datetime. Defaults to the system's.
            options: The class's own, except `user`.
        """
        if options.get("user") is not None:
            raise InvalidInput("user needs a store; in checkpoints, name the person with audience")
        # The state holds no other conversation, and an older one names no text's session.
        options.setdefault("share_causes", options.get("archive") is None)
        return _Checkpointed(temperament, clock, **options)

    @staticmethod
    def state_of(snapshot: StateSnapshot) -> State:
        """Return the state that `checkpointed` keeps in a snapshot, as of its last change.

        Snapshots come from the graph's `get_state` and `get_state_history`.
        """
        if not isinstance(snapshot, StateSnapshot):
            raise InvalidInput(
                f"snapshot must come from the graph's get_state, got {type(snapshot).__name__}"
            )
        return ThreadStore(_saved(snapshot.values)).load()

    def wrap_model_call(
        self,
        request: ModelRequest[ContextT],
        handler: Callable[[ModelRequest[ContextT]], ModelResponse[Any]],
    ) -> ModelAnswer:
        step = self._step(request)
        step.host.guard(step.prepare)
        request = step.request()
        try:
            response = handler(request)
        except Exception as error:
            step.host.guard(partial(step.failed, error))
            raise
        step.host.guard(partial(step.answered, response))
        return step.answer(response)

    async def awrap_model_call(
        self,
        request: ModelRequest[ContextT],
        handler: Callable[[ModelRequest[ContextT]], Awaitable[ModelResponse[Any]]],
    ) -> ModelAnswer:
        step = self._step(request)
        await step.host.aguard(step.prepare)
        request = step.request()
        try:
            response = await handler(request)
        except Exception as error:
            await step.host.aguard(partial(step.failed, error))
            raise
        await step.host.aguard(partial(step.answered, response))
        return step.answer(response)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]
    ) -> ToolAnswer:
        host = self._host()
        try:
            with self._running(host) as record:
                answer = handler(request)
        except NOT_FAILURES:
            raise
        except Exception as error:
            record(_tools.failure(request, error))
            raise
        record(_tools.of_answer(request, answer))
        return answer

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        host = self._host()
        try:
            with self._running(host) as record:
                answer = await handler(request)
        except NOT_FAILURES:
            raise
        except Exception as error:
            await host.aguard(partial(record, _tools.failure(request, error)))
            raise
        await host.aguard(partial(record, _tools.of_answer(request, answer)))
        return answer

    @contextmanager
    def _running(self, host: Host) -> Iterator[Callable[[Outcome], None]]:
        self._run().has_begun = True  # A resumed run starts here, and a tool may add any message.
        try:
            with running_a_tool(host) as record:
                yield record
        except _runs.GraphStuck as stuck:
            # A subagent was stopped. For its caller that is a tool's error, which may be handled.
            raise Stuck(stuck.loop, stuck.history) from None

    def _step(self, request: ModelRequest[Any]) -> ModelStep:
        return ModelStep(self._run(), request)

    def _host(self) -> Host:
        return self._run().host(get_runtime())

    def _run(self) -> GraphRun:
        # A run has no id unless it is given one, but each has a `RunControl` of its own.
        key = get_runtime().control, _runs.current_place()
        return self._runs.get(key) or self._runs.setdefault(key, GraphRun(self._adapter, key[1]))


def _make_ask(model: BaseChatModel) -> Callable[[str], str]:
    return lambda prompt: model.invoke(prompt).text


def _call_outside_the_graph(function: Callable[[str], Any], text: str) -> Any:
    """Call a judge or a reader without the run's callbacks, which would stream its reply."""

    async def awaited() -> Any:
        var_child_runnable_config.set(None)  # for this task alone
        return await result

    context = copy_context()
    context.run(var_child_runnable_config.set, None)
    result = context.run(function, text)
    return awaited() if isinstance(result, Awaitable) else result


# Without a store

_emotions: ContextVar[Emotions] = ContextVar("affect_emotions")


class _GraphState(AgentState[Any]):
    affect: NotRequired[Annotated[Saved, PrivateStateAttr, merge]]  # a reducer must come last


class _Checkpointed(EmotionsMiddleware[Any]):
    """Runs each step against the checkpoint's state, and returns the changes as an update."""

    state_schema = _GraphState

    def __init__(
        self,
        temperament: Temperament | None,
        clock: Callable[[], datetime] | None,
        **options: Any,
    ) -> None:
        super().__init__(lambda _: _emotions.get(), **options)
        Emotions("unused", store=MemoryStore(), temperament=temperament, clock=clock)  # checks both
        self._temperament, self._clock = temperament, clock
        # A step that raises can update nothing. So a tool's events also wait here, with their
        # run's id, and the next model step saves those that the checkpoint lacks.
        self._calls: Recent[tuple[str, list[dict[str, Any]]]] = Recent()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]
    ) -> ToolAnswer:
        with self._tool_step(request) as update:
            return _answer_with_update(super().wrap_tool_call(request, handler), update)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        with self._tool_step(request) as update:
            return _answer_with_update(await super().awrap_tool_call(request, handler), update)

    def _step(self, request: ModelRequest[Any]) -> ModelStep:
        run, turn = self._run(), last_answer(request.state["messages"])
        if run.unsaved is None:
            ids = (str(call["id"]) for call in turn.tool_calls)
            waiting = {
                i: kept[1] for i in ids if (kept := self._calls.get((run.place, turn.id, i)))
            }
            saved = _saved(request.state)
            calls = waiting | saved.get("calls", {})
            run.unsaved = ThreadStore(saved | {"calls": calls}, self._temperament)
        with self._using(run.unsaved):
            return super()._step(request)

    @contextmanager
    def _tool_step(self, request: ToolCallRequest) -> Iterator[Saved]:
        run, turn = self._run(), last_answer(request.state["messages"])
        own = str(request.tool_call["id"])
        key = run.place, turn.id, own
        kept = self._calls.get(key)
        events = kept[1] if kept and kept[0] == run.id else []  # a retry adds, a replay starts anew
        self._calls.put(key, (run.id, events))
        with self._using(ThreadStore(_saved(request.state), self._temperament)) as emotions:
            if request.tool_call["name"] == TOOL_NAME:
                # Parallel calls see one checkpoint, so each would take the same episode id.
                for call in takewhile(lambda call: call["id"] != own, turn.tool_calls):
                    if call["name"] == TOOL_NAME:
                        self._host().call(call["args"])

            def record(change: Change) -> None:
                if change.event is not None:
                    events.append(to_dict(change.event))

            emotions.subscribe(record, every=True)
            yield {"calls": {own: events}}

    @contextmanager
    def _using(self, store: ThreadStore) -> Iterator[Emotions]:
        emotions = store.emotions(self._clock, digest(self._run().session))
        token = _emotions.set(emotions)
        try:
            yield emotions
        finally:
            _emotions.reset(token)


def _saved(state: Any) -> Saved:
    return cast(Saved, state.get(KEY) or {})


def _answer_with_update(answer: ToolAnswer, saved: Saved) -> ToolAnswer:
    if not any(saved["calls"].values()):
        return answer
    if isinstance(answer, ToolMessage):
        return Command(update={"messages": [answer], KEY: saved})
    if isinstance(answer, Command) and answer.graph is None and isinstance(answer.update, dict):
        return replace(answer, update={**answer.update, KEY: saved})
    return answer
