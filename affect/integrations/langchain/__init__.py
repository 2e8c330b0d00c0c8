"""Affect for an agent made by LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Annotated, Any, NotRequired, cast
from uuid import uuid4

from affect import Change, Emotions, InvalidInput, State, Temperament, ToolResult, to_dict
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._shared.adapter import (
    TOOL_NAME,
    Mode,
    Options,
    Placement,
    Recent,
    digest,
    is_subagent,
    raised,
    running_a_tool,
)
from affect.integrations.langchain._checkpoint import KEY, Saved, Thread, merged
from affect.stores import MemoryStore

with needs("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ExtendedModelResponse,
        ModelRequest,
        ModelResponse,
        ToolCallRequest,
    )
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain.agents.structured_output import StructuredOutputError
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.errors import GraphBubbleUp
    from langgraph.runtime import Runtime, get_runtime
    from langgraph.types import Command, StateSnapshot
    from langgraph.typing import ContextT

    from affect.integrations.langchain._requests import marked, with_block, with_fitting_schema

__all__ = ["EmotionsMiddleware"]

_ToolAnswer = ToolMessage | Command[Any]
_ModelAnswer = ModelResponse[Any] | ExtendedModelResponse[Any]

# A model whose output is malformed did answer.
_NOT_FAILURES = (GraphBubbleUp, StructuredOutputError)


@dataclass
class _Run:
    """One invocation of one agent."""

    id: str = field(default_factory=lambda: uuid4().hex)
    has_begun: bool = False
    unanswered: Thread | None = None  # of a model call that raised, and may be tried again


# It adds no node to the graph, as `before_agent` would: a stream of updates would get empty ones.
class EmotionsMiddleware(AgentMiddleware[AgentState[Any], ContextT, Any]):
    """Gives an agent the `emotions` tool, the block, and appraisal of tool and model outcomes.

    List it last, so that it sees what the model and the tools really get and give.

    Args:
        emotions: An `Emotions`, or a function from the run's `Runtime` to one.
        mode: The block in "full", its "tendencies" alone, or "off".
        placement: "history" adds a note when the block changes, and keeps a cached prompt prefix.
            "system" puts the current block in the system message.
        exempt: Names of tools whose outcomes are not appraised.
        details: False judges a tool's outcome by its name alone, and in no session.
        audience: A function from the run's `Runtime` to the listener's name.
        people: Lets the model say that a feeling is toward the listener.
        tool: False leaves the `emotions` tool out. The block and appraisal remain.
    """

    def __init__(
        self,
        emotions: Emotions | Callable[[Runtime[ContextT]], Emotions],
        *,
        mode: Mode = "full",
        placement: Placement = "history",
        exempt: Iterable[str] = (),
        details: bool = True,
        audience: Callable[[Runtime[ContextT]], str] | None = None,
        people: bool = False,
        tool: bool = True,
    ) -> None:
        self._options = Options(emotions, mode, placement, exempt, details, audience, people, tool)
        self._runs: Recent[_Run] = Recent()
        description, schema = self._options.tool()
        ours = _Tool(description=description, args_schema=schema, host=self._host)
        self.tools = [ours] if tool else []

    @staticmethod
    def checkpointed(
        *,
        temperament: Temperament | None = None,
        clock: Callable[[], datetime] | None = None,
        mode: Mode = "full",
        placement: Placement = "history",
        exempt: Iterable[str] = (),
        details: bool = True,
        audience: Callable[[Runtime[Any]], str] | None = None,
        people: bool = False,
        tool: bool = True,
    ) -> "EmotionsMiddleware[Any]":
        """The middleware without a store: each thread has affect of its own, in its checkpoints.

        The other options are the class's own.

        Args:
            temperament: That of a new thread.
            clock: Returns an aware datetime. Defaults to the system's.
        """
        return _Checkpointed(
            temperament,
            clock,
            mode=mode,
            placement=placement,
            exempt=exempt,
            details=details,
            audience=audience,
            people=people,
            tool=tool,
        )

    @staticmethod
    def state_of(snapshot: StateSnapshot) -> State:
        """The state that `checkpointed` keeps in a snapshot, as of its last change.

        Snapshots come from the graph's `get_state` and `get_state_history`.
        """
        if not isinstance(snapshot, StateSnapshot):
            raise InvalidInput(
                f"snapshot must come from the graph's get_state, got {type(snapshot).__name__}"
            )
        return Thread(_saved(snapshot.values)).load()

    def wrap_model_call(
        self,
        request: ModelRequest[ContextT],
        handler: Callable[[ModelRequest[ContextT]], ModelResponse[Any]],
    ) -> _ModelAnswer:
        host = self._host()
        if self._is_new_prompt(request):
            host.intervene()
        model = host.guard(partial(_model_name, request))
        request = with_fitting_schema(request, self._options, self.tools)
        request, mark = with_block(request, self._options, host, model, host.block())
        try:
            response = handler(request)
        except Exception as error:
            if model and not isinstance(error, _NOT_FAILURES):
                host.observe(model=model, ok=False)
            raise
        if model:
            host.observe(model=model, ok=True)
        return marked(response, mark)

    async def awrap_model_call(
        self,
        request: ModelRequest[ContextT],
        handler: Callable[[ModelRequest[ContextT]], Awaitable[ModelResponse[Any]]],
    ) -> _ModelAnswer:
        host = self._host()
        if self._is_new_prompt(request):
            await host.aintervene()
        model = host.guard(partial(_model_name, request))
        request = with_fitting_schema(request, self._options, self.tools)
        request, mark = with_block(request, self._options, host, model, await host.ablock())
        try:
            response = await handler(request)
        except Exception as error:
            if model and not isinstance(error, _NOT_FAILURES):
                await host.aobserve(model=model, ok=False)
            raise
        if model:
            await host.aobserve(model=model, ok=True)
        return marked(response, mark)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolAnswer]
    ) -> _ToolAnswer:
        if request.tool is None:  # the model made the name up
            return handler(request)
        host, call = self._host(), _call(request.tool, request)
        try:
            with running_a_tool():
                answer = handler(request)
        except _NOT_FAILURES:
            raise
        except Exception as error:
            host.observe(**call, ok=False, output=raised(error))
            raise
        host.observe(**call, **_outcome(answer, request))
        return answer

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolAnswer]]
    ) -> _ToolAnswer:
        if request.tool is None:
            return await handler(request)
        host, call = self._host(), _call(request.tool, request)
        try:
            with running_a_tool():
                answer = await handler(request)
        except _NOT_FAILURES:
            raise
        except Exception as error:
            await host.aobserve(**call, ok=False, output=raised(error))
            raise
        await host.aobserve(**call, **_outcome(answer, request))
        return answer

    def _host(self) -> Host:
        thread, parents = _where()
        # A graph inside another has the same thread, but is a subagent.
        nested = thread and parents and digest(f"{thread} {parents}")
        return self._options.host(get_runtime(), nested or thread or self._run().id)

    def _run(self) -> _Run:
        # A run has no id unless it is given one, but each has a `RunControl` of its own.
        key = get_runtime().control, _where()
        return self._runs.get(key) or self._runs.put(key, _Run())

    def _is_new_prompt(self, request: ModelRequest[ContextT]) -> bool:
        run, last = self._run(), request.state["messages"][-1:]
        is_first, run.has_begun = not run.has_begun, True
        return is_first and not is_subagent() and any(isinstance(m, HumanMessage) for m in last)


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


def _where() -> tuple[str | None, str]:
    """The thread, and the tasks of the graphs that this one runs inside."""
    info = get_runtime().execution_info
    if info is None:
        return None, ""
    thread = None if info.thread_id is None else str(info.thread_id)
    return thread, info.checkpoint_ns.rpartition("|")[0]


def _last_answer(state: Any) -> AIMessage:
    answers = (message for message in reversed(state["messages"]) if isinstance(message, AIMessage))
    return next(answers, None) or AIMessage("")


def _call(tool: BaseTool, request: ToolCallRequest) -> dict[str, Any]:
    turn = _last_answer(request.state).id
    return {
        "tool": tool.name,
        "arguments": request.tool_call["args"],
        "batch": turn and digest(turn),
    }


def _outcome(answer: _ToolAnswer, request: ToolCallRequest) -> dict[str, Any]:
    for message in _messages(answer):
        if message.tool_call_id == request.tool_call["id"]:
            # LangChain has turned the result into text, and so None into "null".
            output = "" if message.content == "null" else message.content
            return {"ok": message.status != "error", "output": output}
    return {"ok": True, "output": ""}


def _messages(answer: object) -> Iterator[ToolMessage]:
    if isinstance(answer, ToolMessage):
        yield answer
    elif isinstance(answer, Command) and isinstance(answer.update, dict):
        yield from _messages(answer.update.get("messages"))
    elif isinstance(answer, list):
        for each in answer:
            yield from _messages(each)


def _model_name(request: ModelRequest[Any]) -> str:
    # LangChain has no public way to ask a model's name; its own middleware asks this way.
    names = request.model._get_ls_params()
    return f"{names.get('ls_provider')}/{names.get('ls_model_name') or 'unknown'}"


# Without a store

_emotions: ContextVar[Emotions] = ContextVar("affect_emotions")


class _GraphState(AgentState[Any]):
    affect: NotRequired[Annotated[Saved, PrivateStateAttr, merged]]  # a reducer must come last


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
        Emotions("unused", store=MemoryStore(), temperament=temperament, clock=clock)  # it checks
        self._temperament, self._clock = temperament, clock
        # A step that raises can update nothing. So a tool's events also wait here, with their
        # run's id, and the next model step saves those that the checkpoint lacks.
        self._calls: Recent[tuple[str, list[dict[str, Any]]]] = Recent()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> _ModelAnswer:
        with self._asking(request) as update:
            return _updating(super().wrap_model_call(request, handler), update())

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> _ModelAnswer:
        with self._asking(request) as update:
            return _updating(await super().awrap_model_call(request, handler), update())

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolAnswer]
    ) -> _ToolAnswer:
        with self._calling(request) as update:
            return _commanding(super().wrap_tool_call(request, handler), update)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolAnswer]]
    ) -> _ToolAnswer:
        with self._calling(request) as update:
            return _commanding(await super().awrap_tool_call(request, handler), update)

    @contextmanager
    def _asking(self, request: ModelRequest[Any]) -> Iterator[Callable[[], Saved | None]]:
        run, turn = self._run(), _last_answer(request.state)
        if run.unanswered is None:
            ids = (str(call["id"]) for call in turn.tool_calls)
            waiting = {i: kept[1] for i in ids if (kept := self._calls.get((_where(), turn.id, i)))}
            saved = _saved(request.state)
            calls = waiting | saved.get("calls", {})
            run.unanswered = Thread(saved | {"calls": calls}, self._temperament)
        with self._using(run.unanswered):
            yield run.unanswered.folded
        run.unanswered = None

    @contextmanager
    def _calling(self, request: ToolCallRequest) -> Iterator[Saved]:
        run, turn, own = self._run(), _last_answer(request.state), str(request.tool_call["id"])
        key = _where(), turn.id, own
        kept = self._calls.get(key)
        events = kept[1] if kept and kept[0] == run.id else []  # a retry adds, a replay starts anew
        self._calls.put(key, (run.id, events))
        with self._using(Thread(_saved(request.state), self._temperament)) as emotions:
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
    def _using(self, thread: Thread) -> Iterator[Emotions]:
        emotions = thread.emotions(self._clock)
        token = _emotions.set(emotions)
        try:
            yield emotions
        finally:
            _emotions.reset(token)


def _saved(state: Any) -> Saved:
    return cast(Saved, state.get(KEY) or {})


def _updating(response: _ModelAnswer, saved: Saved | None) -> _ModelAnswer:
    if saved is None or not isinstance(response, ModelResponse):
        return response
    return ExtendedModelResponse(response, Command(update={KEY: saved}))


def _commanding(answer: _ToolAnswer, saved: Saved) -> _ToolAnswer:
    if not any(saved["calls"].values()):
        return answer
    if isinstance(answer, ToolMessage):
        return Command(update={"messages": [answer], KEY: saved})
    if isinstance(answer, Command) and answer.graph is None and isinstance(answer.update, dict):
        return replace(answer, update={**answer.update, KEY: saved})
    return answer
