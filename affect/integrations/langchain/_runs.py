"""One run of a LangChain agent: its thread, whose message it answers, and its model calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from langchain.agents.middleware import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    model_fallback,
)
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import get_runtime
from langgraph.types import Command

from affect import Stuck
from affect.integrations import Host
from affect.integrations._shared.adapter import TOOL_NAME, Adapter, Decision, Run, without_extras
from affect.integrations._shared.calls import is_in_a_tool
from affect.integrations._shared.reminders import Mark, checks_prefix, digest, reminder
from affect.integrations.langchain._checkpoint import KEY, ThreadStore
from affect.integrations.langchain._tools import unexecuted_outcomes, with_fitting_schema

# A model whose output is malformed did answer.
NOT_FAILURES = (GraphBubbleUp, StructuredOutputError)

ModelAnswer = ModelResponse[Any] | ExtendedModelResponse[Any]

# A reminder's mark is kept in the metadata of the answer that followed it. As a message in the
# graph's state, a reminder would be streamed to the user, and routers and tool selectors would
# take it for the user's latest words.
_MARK = "affect"

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")


class GraphStuck(Stuck, GraphBubbleUp):
    """LangChain's retry and fallback middleware catch every exception but a `GraphBubbleUp`."""


class Place(NamedTuple):
    thread: str | None
    parents: str  # the tasks of the graphs that this one runs inside


def current_place() -> Place:
    if (info := get_runtime().execution_info) is None:
        return Place(None, "")
    thread = None if info.thread_id is None else str(info.thread_id)
    return Place(thread, info.checkpoint_ns.rpartition("|")[0])


class GraphRun(Run):
    def __init__(self, adapter: Adapter[Any, Any], place: Place) -> None:
        thread, parents = self.place = place
        tasks = parents.split("|")
        self.is_in_a_tool = is_in_a_tool() or any(task.startswith("tools:") for task in tasks)
        if thread and parents:
            thread = digest(f"{thread} {parents}")  # Unlike the run's id, it survives an interrupt.
        elif self.is_in_a_tool:
            thread = None
        super().__init__(adapter, thread, is_subagent=self.is_in_a_tool or bool(parents))
        self.has_begun = False
        self.escalation_failed = False  # in this step, so a retry or a fallback keeps its own model
        self.unsaved: ThreadStore | None = None  # until a model call answers, and so can save it


class ModelStep:
    """One call of the model. Its methods wait for the store, so async runs use them on a thread."""

    def __init__(self, run: GraphRun, request: ModelRequest[Any]) -> None:
        self.host: Host = run.host(get_runtime())
        self._run = run
        self._request = request
        self._decision = Decision()
        self._model_name: str | None = None
        # A state in checkpoints goes back with the graph, and forgets what it has heard.
        self._rewinds = run.unsaved is not None
        # Agents in one graph share its messages, so a mark says whose it is.
        self._owner = digest(KEY if self._rewinds else self.host.emotions.key)[:16]

    def prepare(self) -> None:
        """Hear the person, then choose the request's model and add the block."""
        run, host, escalate_to = self._run, self.host, self._run.adapter.escalate_to
        models = [self._request.model, *filter(None, [escalate_to])]
        names = [host.guard(partial(_name_of, model)) for model in models]
        # With `use_previous_response_id`, only what follows the last answer is sent at all.
        is_fixed = checks_prefix(*filter(None, names)) or any(
            getattr(model, "use_previous_response_id", False) for model in models
        )
        is_first, run.has_begun = not run.has_begun, True
        if is_first and self._rewinds:
            host.must_stop()  # The step that raised `Stuck` could not save that it had.
        self._decision = decision = run.before_request(
            host,
            self._said(is_first),
            self._replay,
            is_fixed=is_fixed,
            hold=_awaits_server(self._request.messages),
        )
        request = self._request.override(messages=self._request.messages + _reminders(decision.new))
        self._model_name = names[0]
        if escalate_to and decision.escalate and not run.escalation_failed:
            # Leave out what other middleware has set for the first model: its caching and extras.
            request = model_fallback._sanitize_request_for_fallback(request, escalate_to)
            settings, self._model_name = without_extras(request.model_settings), names[1]
            request = request.override(model=escalate_to, model_settings=settings)
        if decision.system:
            request = request.override(system_message=_ending_with(request, decision.system))
        self._request = with_fitting_schema(request, run.adapter)

    def request(self) -> ModelRequest[Any]:
        """Return the prepared request, or raise `Stuck`."""
        if self._decision.stop:
            raise GraphStuck(self._decision.stop, list(self._request.state["messages"]))
        return self._request

    def failed(self, error: Exception) -> None:
        if not isinstance(error, NOT_FAILURES):
            self._run.escalation_failed |= self._request.model is self._run.adapter.escalate_to
            if self._model_name:
                self.host.observe(model=self._model_name, ok=False)

    def answered(self, response: ModelResponse[Any]) -> None:
        self._run.escalation_failed = False
        if self._model_name:
            self.host.observe(model=self._model_name, ok=True)
        for outcome in unexecuted_outcomes(self._request, response):
            self.host.observe(**outcome)
        if response.structured_response is not None or not any(map(_has_calls, response.result)):
            self._run.end(self.host)

    def answer(self, response: ModelResponse[Any]) -> ModelAnswer:
        """Return the response with its mark, and with any change to a state in checkpoints."""
        new = {name: text for name, text in self._decision.new._asdict().items() if text}
        if new and response.result:
            first, *rest = response.result
            metadata = {**first.response_metadata, _MARK: {"owner": self._owner, **new}}
            first = first.model_copy(update={"response_metadata": metadata})
            response = replace(response, result=[first, *rest])
        store, self._run.unsaved = self._run.unsaved, None
        if store is None or (saved := store.checkpoint_update()) is None:
            return response
        return ExtendedModelResponse(response, Command(update={KEY: saved}))

    def _replay(self) -> list[Mark]:
        marks: list[Mark] = []
        messages: list[AnyMessage] = []
        for message in self._request.messages:
            # Other middleware may add messages as plain dicts.
            kept = getattr(message, "response_metadata", {}).get(_MARK)
            if isinstance(kept, dict) and kept.get("owner") == self._owner:
                marks.append(Mark(kept.get("block"), kept.get("system")))
                messages += _reminders(marks[-1])
            messages.append(message)
        self._request = self._request.override(messages=messages)
        return marks

    def _said(self, is_first: bool) -> list[str]:
        """Return a person's new messages. After the first request, a tool has written them."""
        if self._run.is_in_a_tool:
            return []
        # A thread can show a message again, in any process: on `invoke(None)`, or to another node.
        thread = None if self._rewinds else self._run.place.thread
        past_calls = bool(is_first and thread and self._run.place.parents)
        messages = _unanswered(self._request.state["messages"], past_calls=past_calls)
        if thread:
            claim = partial(self._run.adapter.notebook.claim, self.host)
            messages = [message for message in messages if claim(f"{thread} {message.id}")]
        return [message.text for message in messages] if is_first else []


def _name_of(model: BaseChatModel) -> str:
    # LangChain has no public way to ask a model's name; its own middleware asks this way.
    names = model._get_ls_params()
    return f"{names.get('ls_provider')}/{names.get('ls_model_name') or 'unknown'}"


def _unanswered(messages: Sequence[AnyMessage], *, past_calls: bool) -> list[HumanMessage]:
    """Return the person's messages at the end of a history, oldest first.

    `past_calls` looks behind tool calls too, such as the one with which another agent handed over.
    """
    found: list[HumanMessage] = []
    for message in reversed(messages):
        is_call = isinstance(message, ToolMessage) or _has_calls(message)
        if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:
            found.append(message)  # A summary has an `lc_source`.
        elif message.type != "system" and (found or not (past_calls and is_call)):
            break
    return found[::-1]


def _has_calls(message: object) -> bool:
    return bool(getattr(message, "tool_calls", None))


def _reminders(mark: Mark) -> list[AnyMessage]:
    # Some providers refuse a system message that is not the first.
    return [HumanMessage(reminder(mark.block), name=TOOL_NAME)] if mark.block else []


def _ending_with(request: ModelRequest[Any], block: str) -> SystemMessage:
    if (system := request.system_message) is None:
        return SystemMessage(block)
    content = (
        f"{system.content}\n\n{block}"
        if isinstance(system.content, str)
        else [*system.content, {"type": "text", "text": block}]
    )
    return system.model_copy(update={"content": content})


def _awaits_server(messages: Sequence[AnyMessage]) -> bool:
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
