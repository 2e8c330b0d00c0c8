"""One call of the model. Its methods wait for the store, so async runs use them on a thread."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.language_models import BaseChatModel
from langgraph.errors import GraphBubbleUp

from affect import Loop, Stuck
from affect.integrations import Host
from affect.integrations._shared.adapter import Adapter, listen
from affect.integrations._shared.notes import Notebook, checks_prefix
from affect.integrations.langchain._outcomes import is_final, unexecuted_outcomes
from affect.integrations.langchain._requests import with_block, with_fitting_schema
from affect.integrations.langchain._runs import Run, unanswered

# A model whose output is malformed did answer.
NOT_FAILURES = (GraphBubbleUp, StructuredOutputError)


class GraphStuck(Stuck, GraphBubbleUp):
    """LangChain's retry and fallback middleware catch every exception but a `GraphBubbleUp`."""


@dataclass
class ModelStep:
    adapter: Adapter[Any, BaseChatModel]
    notebook: Notebook
    host: Host
    run: Run
    request: ModelRequest[Any]
    owner: str  # Agents in one graph share its messages, so a mark says whose it is.
    rewinds: bool  # whether the state goes back with the graph, and forgets what it has heard
    mark: dict[str, str] | None = None
    _model_name: str | None = None
    _loop_to_stop: Loop | None = None

    def prepare(self) -> None:
        """Hear the person, then choose the request's model and add the block."""
        self._listen()
        if loop := self.host.must_stop():
            self._loop_to_stop = loop
            self.end_subagent()
            return
        models = [self.request.model, *filter(None, [self.adapter.escalate_to])]
        names = [self.host.guard(partial(_name_of, model)) for model in models]
        escalates = len(models) > 1 and not self.run.escalation_failed and self.host.loop()
        chosen = 1 if escalates else 0
        self._model_name, request = names[chosen], self.request.override(model=models[chosen])
        # With `use_previous_response_id`, only what follows the last answer is sent at all.
        is_fixed = checks_prefix(*filter(None, names)) or any(
            getattr(model, "use_previous_response_id", False) for model in models
        )
        request = with_fitting_schema(request, self.adapter)
        self.request, self.mark = with_block(
            request, self.adapter, self.host.block(), owner=self.owner, is_fixed=is_fixed
        )

    def stop_if_stuck(self) -> None:
        if self._loop_to_stop is not None:
            raise GraphStuck(self._loop_to_stop, list(self.request.state["messages"]))

    def failed(self, error: Exception) -> None:
        if not isinstance(error, NOT_FAILURES):
            self.run.escalation_failed |= self.request.model is self.adapter.escalate_to
            if self._model_name:
                self.host.observe(model=self._model_name, ok=False)

    def answered(self, response: ModelResponse[Any]) -> None:
        self.run.escalation_failed = False
        if self._model_name:
            self.host.observe(model=self._model_name, ok=True)
        for outcome in unexecuted_outcomes(self.request, response):
            self.host.observe(**outcome)
        if is_final(response):
            self.end_subagent()

    def end_subagent(self) -> None:
        if self.run.is_subagent and self.host.emotions.session == self.run.session:
            self.host.end_session()

    def _listen(self) -> None:
        is_first, self.run.has_begun = not self.run.has_begun, True
        if self.run.is_in_a_tool:
            return
        # A thread can show a message again, in any process: on `invoke(None)`, or to another node.
        thread = None if self.rewinds else self.run.place.thread
        past_calls = bool(is_first and thread and self.run.place.parents)
        messages = unanswered(self.request.state["messages"], past_calls=past_calls)
        if thread:
            messages = [m for m in messages if self.notebook.claim(self.host, f"{thread} {m.id}")]
        if is_first:  # Later ones were added by a tool or by middleware.
            listen(self.host, [message.text for message in messages])


def _name_of(model: BaseChatModel) -> str:
    # LangChain has no public way to ask a model's name; its own middleware asks this way.
    names = model._get_ls_params()
    return f"{names.get('ls_provider')}/{names.get('ls_model_name') or 'unknown'}"
