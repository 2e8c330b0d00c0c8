"""What a state remembers of a conversation: its last calls, as digests, and how stuck it is."""

import re
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import attrs

from affect._util import checks
from affect.core.migrations import reads_old_pickles
from affect.core.records import check_number_fields, set_field
from affect.errors import InvalidInput

CEILING = 0.6  # of a session's level, and of the feeling that failures give
WINDOW = 24  # calls
JUDGED = 16  # calls that a judge's latest is compared with

_LEVEL_RANGES = tuple((name, 0, CEILING) for name in ("level", "level_before", "model_level"))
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
        must_stop: True once a call of the selected session has repeated after "stop_and_report".
            End the run, and call `mark_stopped`.
    """

    stage: Stage
    session: str | None = attrs.field(repr=False)
    tool: str | None
    repeats: int
    since: datetime | timedelta
    must_stop: bool = False


class Call(NamedTuple):
    """One tool call. A tuple, since a state may hold thousands."""

    tool: str
    call: str
    result: str | None  # None if the output was not given
    errors: str | None  # a success has these only if its output reads as an error
    ok: bool | None
    level: float  # that this call reached
    pause: float  # the seconds since the call before it


@attrs.frozen(repr=False)
class Repeat:
    """What a session called again and again: the tool or model, how often, and since when."""

    name: str | None
    count: int
    since: datetime | timedelta

    def __attrs_post_init__(self) -> None:
        checks.optional_name("name", self.name)
        checks.count("count", self.count, 1)
        set_field(self, "since", checks.moment("since", self.since))

    def __repr__(self) -> str:
        return f"<Repeat {self.name!r} x{self.count}>"


@reads_old_pickles
@attrs.frozen(kw_only=True, repr=False)
class Session:
    """One conversation, or one subagent. Without a name, it stands for its context."""

    name: str | None
    context: str
    updated_at: datetime | timedelta
    called_at: datetime | timedelta  # the time of its last tool call
    audience: str | None = None  # its last listener
    handovers: int = 0  # how often one listener has taken over from another
    level: float = 0.0
    stopped: bool = False
    episode_id: str | None = None  # of its latest failure
    calls: tuple[Call, ...] = ()
    # The last `batched` calls were issued together, and each met the session as it was before.
    batch: str | None = None
    batched: int = 0
    level_before: float = 0.0
    stopped_before: bool = False
    repeat: Repeat | None = None
    # A model's failures are kept apart, or one retry that succeeds would clear a loop of tools.
    model_level: float = 0.0
    model_repeat: Repeat | None = None
    stale: Repeat | None = None  # the calls in a row that gave nothing new
    must_stop: bool = False
    calls_since_spoken: int = JUDGED  # since a person last spoke; counted no higher
    calls_until_judge: int = 0
    awaits_verdict: bool = False

    def __attrs_post_init__(self) -> None:
        set_field(self, "context", checks.name("context", self.context))
        set_field(self, "name", checks.optional_name("name", self.name))
        set_field(self, "audience", checks.optional_person("audience", self.audience))
        for field in ("updated_at", "called_at"):
            set_field(self, field, checks.moment(field, getattr(self, field)))
        times = [self.called_at]
        for repeat in (self.repeat, self.model_repeat, self.stale):
            times += [] if repeat is None else [checks.instance("repeat", repeat, Repeat).since]
        if any(type(time) is not type(self.updated_at) for time in times):
            raise InvalidInput("a session's times must be all dated or all undated")
        check_number_fields(self, _LEVEL_RANGES)
        for field in ("handovers", "calls_since_spoken", "calls_until_judge"):
            set_field(self, field, checks.count(field, getattr(self, field), 0))
        for field in ("stopped", "stopped_before", "must_stop", "awaits_verdict"):
            set_field(self, field, checks.flag(field, getattr(self, field)))
        if self.episode_id is not None:
            checks.episode_id("episode_id", self.episode_id)
        calls = checks.several("calls", self.calls, object, 2 * WINDOW)
        set_field(self, "calls", tuple(map(_call, calls)))
        optional_digest("batch", self.batch)
        set_field(
            self, "batched", checks.count("batched", self.batched, 0, min(len(calls), WINDOW))
        )

    @property
    def key(self) -> object:
        return self.name or (self.context,)

    def __repr__(self) -> str:
        return f"<Session at {self.level:.2f} after {len(self.calls)} calls>"


def optional_digest(field: str, value: object) -> str | None:
    return None if value is None else _digest(field, value)


def _digest(field: str, value: object) -> str:
    if isinstance(value, str) and _DIGEST.fullmatch(value):
        return value
    # The value is not shown, since it may be a tool's output given in a digest's place.
    raise InvalidInput(f"{field} must be a digest of 8 hex digits in lower case")


def _call(fields: object) -> Call:
    tool, call, result, errors, ok, level, pause = checks.row("a call", fields, Call._fields)
    return Call(
        _digest("tool", tool),
        _digest("call", call),
        optional_digest("result", result),
        optional_digest("errors", errors),
        None if ok is None else checks.flag("ok", ok),
        checks.number("level", level, 0, CEILING),
        checks.number("pause", pause, 0, 1e15),
    )
