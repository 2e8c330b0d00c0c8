"""The records that the adapter's hooks and its model wrapper share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import attrs
from agents import TResponseInputItem
from openai.types.responses import ResponseFunctionToolCall

from affect.integrations import Host
from affect.integrations.openai_agents._notes import Conversation

OnFailure = Callable[[BaseException | None], Awaitable[object]]


def now() -> float:
    return asyncio.get_running_loop().time()


@attrs.define(eq=False)
class Run:
    """One run of one agent. It outlasts its context, which a pause for approval replaces."""

    session: str = attrs.Factory(lambda: uuid4().hex)
    is_subagent: bool = False
    is_prompted: bool = False  # by a person
    tool_choice: Any = None  # the first request's, for as long as only our tool has been called
    batch: str = ""  # of the latest response
    unstarted: dict[str, ResponseFunctionToolCall] = attrs.Factory(dict)  # its calls, by their id


@attrs.define(eq=False)
class Request:
    """A run's latest model request."""

    run: Run
    host: Host
    conversation: Conversation
    sent: list[TResponseInputItem]  # held, so that no other list gets its `id`
    block_in_instructions: str | None
    block_wanted: str | None = None  # there instead, if it is pinned or has changed since
    escalates: bool = False
    model: str | None = None
    started: float = attrs.Factory(now)


@attrs.define(eq=False)
class Call:
    """A call of a function tool."""

    run: Run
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
