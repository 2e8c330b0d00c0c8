"""A run of the Agents SDK, and the records that the adapter's hooks and model wrapper share."""

import asyncio
import inspect
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Literal, NamedTuple

import attrs
from agents import AgentsException, ItemHelpers, ModelResponse, RunConfig, get_current_trace
from agents.run_config import ModelInputData
from agents.usage import _span_usage_scopes
from openai.types.responses import ResponseFunctionToolCall

from affect import Loop, Stuck
from affect.integrations import Host
from affect.integrations._shared.adapter import Adapter, Run
from affect.integrations._shared.calls import is_in_a_tool
from affect.integrations.openai_agents._messages import Reminders

OnFailure = Callable[[BaseException | None], Awaitable[object]]


class Turn(NamedTuple):
    """What the runner knows of a model request, and shows to no hook."""

    data: ModelInputData  # the very instructions and items that the model gets, whichever it is
    conversation: str | None
    kept_by: Literal["session", "conversation_id", "previous_response_id"] | None  # the history


def current_turn() -> Turn | None:
    """Read the turn from the frame of the runner that is calling `on_llm_start`, if one is."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if "server_conversation_tracker" in frame.f_code.co_varnames:
            local = frame.f_locals
            data, group = local["filtered"], group_of(local["run_config"])
            if (server := local["server_conversation_tracker"]) and server.conversation_id:
                return Turn(data, group or server.conversation_id, "conversation_id")
            if server:
                return Turn(data, group, "previous_response_id")
            if (session := local["session"]) is not None:
                return Turn(data, group or session.session_id, "session")
            return Turn(data, group, None)
    return None


def group_of(config: RunConfig | None) -> str | None:
    return (config and config.group_id) or getattr(get_current_trace(), "group_id", None)


class RunStuck(Stuck, AgentsException):
    """Its `history` is the input that resumes the run, with the run's other arguments unchanged."""

    def __init__(self, loop: Loop, history: Any = None, kept_by: str | None = None) -> None:
        self._kept_by = kept_by
        super().__init__(loop, [] if kept_by == "session" else history)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # The runner sets `run_data` as the run ends. The same `previous_response_id` leads back to
        # where the run began, so the history is all of the run, not just what was left unsent.
        if name == "run_data" and value and self._kept_by == "previous_response_id":
            new = [item for item in value.new_items if item.type != "tool_approval_item"]
            self.history = ItemHelpers.input_to_new_input_list(value.input)
            self.history += [item.to_input_item() for item in new]


class AgentRun(Run):
    """It outlasts its context, which a pause for approval replaces."""

    def __init__(self, adapter: Adapter[Any, Any], conversation: str | None) -> None:
        # Each run adds one scope. Nothing public tells of a calling agent that has no affect.
        is_subagent = is_in_a_tool() or len(_span_usage_scopes.get()) > 1
        # An agent that is used as a tool has its caller's group, but a session of its own.
        super().__init__(adapter, None if is_subagent else conversation, is_subagent=is_subagent)
        self.tool_choice: Any = None  # the first request's, while only our tool has been called
        self.batch = ""  # of the latest response
        self.unstarted: dict[str, ResponseFunctionToolCall] = {}  # its calls, by their id


def now() -> float:
    return asyncio.get_running_loop().time()


@attrs.define(eq=False)
class Request:
    """A run's latest model request."""

    run: AgentRun
    host: Host
    reminders: Reminders
    turn: Turn  # held, so that no other list gets the `id` of its input
    escalate: bool
    model: str | None = None
    started: float = attrs.Factory(now)

    def answered(self, response: ModelResponse) -> None:
        if self.model is not None:
            self.host.observe(model=self.model, ok=True)
        self.reminders.answered(response)


@attrs.define(eq=False)
class ToolCall:
    """A call of a function tool."""

    run: AgentRun
    batch: str
    started: float = attrs.Factory(now)
    on_end: Callable[[], Awaitable[object]] | None = None


@asynccontextmanager
async def reporting_failure(
    report: OnFailure, started: float, timeout: float | None
) -> AsyncIterator[None]:
    """Report an exception or a time-out inside the block, and let it pass."""
    try:
        yield
    except asyncio.CancelledError:
        # The SDK enforces a time limit by cancelling, and may cancel twice.
        if timeout is not None and now() - started >= timeout:
            await asyncio.shield(report(TimeoutError("timed out")))
        raise
    except Exception as error:
        await report(error)
        raise
