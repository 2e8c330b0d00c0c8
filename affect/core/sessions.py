"""What a state remembers of a conversation: its last calls, as digests, and how stuck it is."""

import re
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.records import settle, settle_numbers

CEILING = 0.6  # of a session's level, and of the feeling that failures give
WINDOW = 24  # calls

_DIGEST = re.compile("[0-9a-f]{8}")


Stage = Literal["change_approach", "stop_and_report"]


@attrs.frozen
class Loop:
    """The evidence that a session is stuck. Its names are untrusted.

    Attributes:
        stage: "change_approach" or "stop_and_report".
        session: The session's name. None for the nameless one, and for another person's.
        tool: The tool or model that was called. None if unknown, and in another person's session.
        repeats: How many times it was called in this way, the first call included.
        since: When the first of those calls ended.
    """

    stage: Stage
    session: str | None = attrs.field(repr=False)
    tool: str | None = attrs.field(repr=False)
    repeats: int
    since: datetime | timedelta


class Call(NamedTuple):
    """One tool call. A tuple, since a state may hold thousands."""

    tool: str
    call: str
    result: str | None  # None for a success whose output was not given
    errors: str | None
    ok: bool | None
    level: float  # that this call reached
    paused: bool  # whether a long wait came before it


@attrs.frozen(kw_only=True, repr=False)
class Session:
    """One conversation, or one subagent. Without a name, it stands for its context."""

    name: str | None
    context: str
    updated_at: datetime | timedelta
    audience: str | None = None  # the last, so that the session goes if they are forgotten
    level: float = 0.0
    stopped: bool = False
    episode_id: str | None = None  # of its latest failure
    calls: tuple[Call, ...] = ()
    # The last `batched` calls were issued together, and each met the session as it was before.
    batch: str | None = None
    batched: int = 0
    level_before: float = 0.0
    stopped_before: bool = False

    def __attrs_post_init__(self) -> None:
        settle(self, "context", checks.name("context", self.context))
        for field in ("name", "audience"):
            settle(self, field, checks.optional_name(field, getattr(self, field)))
        settle(self, "updated_at", checks.moment("updated_at", self.updated_at))
        settle_numbers(self, (("level", 0, CEILING), ("level_before", 0, CEILING)))
        for field in ("stopped", "stopped_before"):
            settle(self, field, checks.flag(field, getattr(self, field)))
        if self.episode_id is not None:
            checks.episode_id("episode_id", self.episode_id)
        calls = checks.several("calls", self.calls, object, 2 * WINDOW)
        settle(self, "calls", tuple(map(_call, calls)))
        optional_digest("batch", self.batch)
        settle(self, "batched", checks.count("batched", self.batched, 0, min(len(calls), WINDOW)))

    def __repr__(self) -> str:
        return f"<Session at {self.level:.2f} after {len(self.calls)} calls>"


def optional_digest(field: str, value: object) -> str | None:
    return None if value is None else _digest(field, value)


def _digest(field: str, value: object) -> str:
    if isinstance(value, str) and _DIGEST.fullmatch(value):
        return value
    # Not shown: a payload in a digest's place must stay out of the error too.
    raise InvalidInput(f"{field} must be a digest of 8 hex digits in lower case")


def _call(fields: Any) -> Call:
    if not isinstance(fields, tuple | list) or len(fields) != len(Call._fields):
        raise InvalidInput(f"a call must be a list of {', '.join(Call._fields)}")
    tool, call, result, errors, ok, level, paused = fields
    return Call(
        _digest("tool", tool),
        _digest("call", call),
        optional_digest("result", result),
        optional_digest("errors", errors),
        None if ok is None else checks.flag("ok", ok),
        checks.number("level", level, 0, CEILING),
        checks.flag("paused", paused),
    )
