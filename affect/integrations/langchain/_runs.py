"""One run of a LangChain agent: its thread, whose message it answers, and its model calls."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import get_runtime

from affect import Stuck
from affect.integrations import Host
from affect.integrations._shared.adapter import Adapter, Decision, Run
from affect.integrations._shared.calls import is_in_a_tool
from affect.integrations._shared.reminders import checks_prefix, digest
from affect.integrations.langchain import _requests
from affect.integrations.langchain._checkpoint import KEY, ThreadStore
from affect.integrations.langchain._outcomes import is_final, unexecuted_outcomes

# A model whose output is malformed did answer.
NOT_FAILURES = (GraphBubbleUp, StructuredOutputError)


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
        self.unsaved: ThreadStore | None = None  # of a model call that raised, for another try


class ModelStep:
    """One call of the model. Its methods wait for the store, so async runs use them on a thread."""

    def __init__(self, run: GraphRun, request: ModelRequest[Any]) -> None:
        self.host: Host = run.host(get_runtime())
        self._run = run
        self._request = request
        self._decision = Decision()
        self._model_name: str | None = None
        # A state in checkpoints goes back with the graph, and forgets what it has heard.
        self._rewinds = isinstance(self.host.emotions.store, ThreadStore)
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
        messages = list(self._request.messages)
        self._decision = decision = run.before_request(
            host,
            self._said(is_first),
            partial(_requests.replay, messages, self._owner),
            is_fixed=is_fixed,
            hold=_requests.awaits_server(messages),
        )
        request, self._model_name = self._request.override(messages=messages), names[0]
        if escalate_to and decision.escalate and not run.escalation_failed:
            request, self._model_name = _requests.with_model(request, escalate_to), names[1]
        request = _requests.with_fitting_schema(request, run.adapter)
        self._request = _requests.with_block(request, decision)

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
        if is_final(response):
            self._run.end(self.host)

    def marked(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        return _requests.with_mark(response, self._decision.new, self._owner)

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
        if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:
            found.append(message)  # A summary has an `lc_source`.
        elif message.type != "system" and (found or not (past_calls and _is_call(message))):
            break
    return found[::-1]


def _is_call(message: AnyMessage) -> bool:
    return isinstance(message, ToolMessage) or bool(getattr(message, "tool_calls", None))
