"""Where a LangChain step is running: its thread, its session, and whose message it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.runtime import get_runtime

from affect.integrations._shared.adapter import digest
from affect.integrations._shared.calls import is_in_a_tool
from affect.integrations.langchain._checkpoint import ThreadStore


class Place(NamedTuple):
    thread: str | None
    parents: str  # the tasks of the graphs that this one runs inside


def current_place() -> Place:
    if (info := get_runtime().execution_info) is None:
        return Place(None, "")
    thread = None if info.thread_id is None else str(info.thread_id)
    return Place(thread, info.checkpoint_ns.rpartition("|")[0])


def is_called_by_a_tool() -> bool:
    tasks = current_place().parents.split("|")
    return is_in_a_tool() or any(task.startswith("tools:") for task in tasks)


@dataclass
class Run:
    """One invocation of one agent."""

    place: Place = field(default_factory=current_place)
    is_in_a_tool: bool = field(default_factory=is_called_by_a_tool)
    id: str = field(default_factory=lambda: uuid4().hex)
    has_begun: bool = False
    escalation_failed: bool = False  # in this step, so a retry or a fallback keeps its own model
    unsaved: ThreadStore | None = None  # of a model call that raised, and may be tried again

    @property
    def is_subagent(self) -> bool:
        return self.is_in_a_tool or bool(self.place.parents)

    @property
    def session(self) -> str:
        thread, parents = self.place
        if thread and parents:  # Unlike `id`, this survives an interrupt.
            return digest(f"{thread} {parents}")
        return thread if thread and not self.is_subagent else self.id


def unanswered(messages: Sequence[AnyMessage], *, past_calls: bool) -> list[HumanMessage]:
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


def last_answer(messages: Sequence[BaseMessage]) -> AIMessage:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage)), AIMessage(""))


def _is_call(message: AnyMessage) -> bool:
    return isinstance(message, ToolMessage) or bool(getattr(message, "tool_calls", None))
