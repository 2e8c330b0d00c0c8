"""The stretches of a log during which a session was stuck. The core's rule says when that is."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import attrs

from affect import logs
from affect._util.recent import Recent
from affect.core.events import MarkStuck, Observe
from affect.core.migrations import reads_old_pickles
from affect.core.sessions import WINDOW, Call, Session, Stage
from affect.core.state import State
from affect.core.stuck import digests, rule
from affect.core.stuck.stages import selected, stage_at
from affect.core.transitions.decay import decay
from affect.core.transitions.switches import select, switch_context
from affect.errors import InvalidInput
from affect.logs.own import Logged

Reason = Literal["repeats", "failures", "nothing_new", "judge"]

_BATCH, _BATCH_SIZE = 64, 500_000  # events, characters
_SESSIONS = 1000  # that are followed at once
_SHOWN = 200  # characters of a call, and of an error
_ONLY_A_CODE = re.compile(r"(?i)\W*(?:command |process )?exit(?:ed with)? (?:code|status)\W+\d+\W*")


@reads_old_pickles
@attrs.frozen(kw_only=True)
class Stretch:
    """The calls during which one session was stuck, and the loop that led to them.

    Attributes:
        session: Its id in the log. None for outcomes of our own format that have none.
        tool: The tool whose call made the session stuck.
        stage: The furthest reached: "change_approach" or "stop_and_report".
        calls: How many calls left the session stuck.
        place: Where the first of them stands, such as "line 40".
        at: When that call ended. Like all times here, it is None if the log has none.
        end_place: Where the last stands.
        end_at: When the last ended.
        start_place: Where the loop began: the first call that led to the alarm.
        start_at: When that call ended.
        reason: Why the alarm sounded: one call's "repeats", various "failures", many calls in a
            row with "nothing_new", or a "judge".
        repeats: How many calls gave that reason, the first included.
        duration_seconds: From `start_at` to `end_at`.
        tokens: What the session spent on the calls from start to end. None if the log does not say.
        call: With `show=True`, the arguments of the call that repeated, shortened. Untrusted.
        last_error: With `show=True`, that call's last error line, shortened. Untrusted.
    """

    __module__ = "affect"  # as a pickle names it

    session: str | None
    tool: str
    stage: Stage
    calls: int
    place: str
    at: datetime | None
    end_place: str
    end_at: datetime | None
    start_place: str = attrs.Factory(lambda self: self.place, takes_self=True)
    start_at: datetime | None = attrs.Factory(lambda self: self.at, takes_self=True)
    reason: Reason = "repeats"
    repeats: int = 1
    duration_seconds: float | None = None
    tokens: int | None = None
    call: str | None = attrs.field(default=None, repr=False)
    last_error: str | None = attrs.field(default=None, repr=False)


class _Mark(NamedTuple):
    """Where one call stands in the log."""

    place: str
    at: datetime | None
    tokens_before: int  # that the session had spent


class Finder:
    """Collects stretches as it reads, so that an error loses none of those before it.

    Attributes:
        last_at: The latest time in the log so far.
    """

    def __init__(self, log: logs.Log, *, show: bool) -> None:
        self.last_at: datetime | None = None
        self._log, self._show = log, show
        self._found: list[dict[str, Any]] = []  # the fields of each stretch

    def stretches(self) -> list[Stretch]:
        return [Stretch(**fields) for fields in self._found]

    def run(self, start: State) -> None:
        tracks: Recent[_Track] = Recent(_SESSIONS)
        for logged, state in _judged(self._log, start):
            event, session = logged.event, selected(state)
            at = event.at if logged.has_time and isinstance(event.at, datetime) else None
            if at and (self.last_at is None or at > self.last_at):
                self.last_at = at
            key = state.session or f"\n{state.context}"
            if session is None:
                tracks.pop(key)
                continue
            track = tracks.get(key) or tracks.put(key, _Track())
            tool = event.tool if isinstance(event, Observe) else None
            here = _Mark(logged.place, at, track.tokens)
            if tool:
                track.add(session, tool, here, logged.tokens)
            # A model's errors have an alarm of their own, which makes no stretch.
            if not (stage := stage_at(session.level, session.stopped)):
                track.stretch = {}
            elif tool or isinstance(event, MarkStuck) or getattr(event, "stuck", None):
                if not track.stretch:
                    self._found.append(track.begin(session, here, by_judge=not tool))
                track.extend(session, stage, here, logged, show=self._show)


class _Track:
    """What is known of one session, beside what the core keeps."""

    def __init__(self) -> None:
        self.stretch: dict[str, Any] = {}  # the fields of the one that is going on
        self.tokens = 0  # spent so far
        self._tool = "unnamed"  # of the last call
        self._counted = 0  # the value of `tokens` when a stretch last took its share
        self._most_alike = 0  # repeats of the call that is shown
        self._newest: _Mark | None = None  # the last call that the core kept: not a bare success
        self._first_stale: _Mark | None = None
        # By identity, since two calls may be equal. Holding a call keeps its id from being reused.
        self._marks: dict[int, tuple[Call, _Mark]] = {}

    def add(self, session: Session, tool: str, mark: _Mark, tokens: int) -> None:
        self.tokens, self._tool = self.tokens + tokens, tool
        if session.calls and id(call := session.calls[-1]) not in self._marks:
            self._marks[id(call)], self._newest = (call, mark), mark
            if session.stale and session.stale.count == 1:
                self._first_stale = mark
        if len(self._marks) > 4 * WINDOW:
            kept = set(map(id, session.calls))
            self._marks = {key: pair for key, pair in self._marks.items() if key in kept}

    def begin(self, session: Session, here: _Mark, *, by_judge: bool) -> dict[str, Any]:
        reason, count, first = self._evidence(session)
        first = first or here
        self._counted, self._most_alike = max(self._counted, first.tokens_before), 0
        self.stretch = {"session": session.name, "tool": self._tool, "calls": 0, "at": here.at}
        self.stretch.update(reason="judge" if by_judge else reason, repeats=count)
        self.stretch.update(place=here.place, start_place=first.place, start_at=first.at)
        return self.stretch

    def extend(
        self, session: Session, stage: Stage, here: _Mark, logged: Logged, *, show: bool
    ) -> None:
        fields, is_kept = self.stretch, self._newest is here
        alike = len(rule.repeated_calls(session)) if is_kept else 0
        is_same_tool = self._tool == fields["tool"]
        if is_kept and "stage" in fields:  # `begin` has counted the first
            fields["repeats"] += {
                "failures": alike > 1 or session.calls[-1].ok is False,
                "nothing_new": session.stale is not None,
            }.get(fields["reason"], alike > 1 and is_same_tool)
        if fields.get("stage") != "stop_and_report":
            fields["stage"] = stage
        fields["calls"] += isinstance(logged.event, Observe)
        fields["end_place"], fields["end_at"] = here.place, here.at
        if here.at and fields["start_at"]:
            fields["duration_seconds"] = max((here.at - fields["start_at"]).total_seconds(), 0.0)
        if self.tokens:
            fields["tokens"] = fields.get("tokens", 0) + self.tokens - self._counted
        self._counted = self.tokens
        # Show the call that repeats most, and of equals the latest with an error.
        rank = alike + bool(session.calls[-1].errors) if alike and is_same_tool else 0
        if show and rank > self._most_alike:
            self._most_alike = alike
            fields["call"] = None if logged.arguments is None else _shortened(logged.arguments)
            fields["last_error"] = _last_error(logged)

    def _evidence(self, session: Session) -> tuple[Reason, int, _Mark | None]:
        """Say what made the session stuck, how many calls it took, and which was the first."""
        places, stale, repeat = rule.repeated_calls(session), session.stale, session.repeat
        if stale and repeat and stale.count == repeat.count > len(places):
            return "nothing_new", stale.count, self._first_stale
        reason: Reason = "repeats" if len(places) > 1 else "failures"
        places = places if len(places) > 1 else _setbacks(session.calls)
        pair = self._marks.get(id(session.calls[places[0]])) if places else None
        return reason, max(len(places), 1), pair[1] if pair else None


def _setbacks(calls: tuple[Call, ...]) -> list[int]:
    """Return the places of the calls that failed or raised the level since it was last zero."""
    places = [
        n
        for n, call in enumerate(calls)
        if call.ok is False or (n and call.level > calls[n - 1].level)
    ]
    calm = max((n for n, call in enumerate(calls) if call.ok and not call.level), default=-1)
    since = [n for n in places if n > calm]
    return since if len(since) > 1 else places  # a relapse takes up its level from before


def _judged(log: logs.Log, start: State) -> Iterator[tuple[Logged, State]]:
    """Yield the state after each event, with the event's session selected.

    Outcomes move sessions and leave feelings alone, which is several times faster than a replay.
    """
    states: Recent[State] = Recent(_SESSIONS)
    clock: datetime | None = None
    for logged in _read_ahead(log):
        event = logged.event
        # A state holds only so many sessions. In our own format, one event can touch them all.
        key = "" if log.format == logs.OURS else str(event.session)
        state = select(states.get(key) or start, event.session, event.audience)
        if isinstance(event.at, datetime):
            clock = max(event.at, clock or event.at)
        if clock and isinstance(event, Observe) and isinstance(event.at, datetime):
            state = switch_context(state, event.context) if event.context else state
            if event.tool:
                state, details = decay(state, clock), (event.call, event.result, event.errors)
                state = rule.judge_call(state, event.tool, event.ok, details, event.batch, event.at)
        elif not hasattr(event, "episode_id"):  # it may name an episode that a scan never opened
            state = decay(state, clock) if clock else state
            ((_, made),) = logs.play([logged], state, timedelta() if state.at is None else None)
            state = made.after
        yield logged, states.put(key, state)


def _read_ahead(log: logs.Log) -> Iterator[Logged]:
    """Read events in batches. Switching between reading and judging for each one is slower."""
    batch: list[Logged] = []
    size = 0
    try:
        for logged in log:
            batch.append(logged)
            if len(batch) == _BATCH or log.source.size - size > _BATCH_SIZE:
                yield from batch
                batch, size = [], log.source.size
    except (InvalidInput, OSError):
        yield from batch
        raise
    yield from batch


def _last_error(logged: Logged) -> str | None:
    event = logged.event
    assert isinstance(event, Observe)
    if logged.output is None or (event.ok and not event.errors):
        return None
    lines = [line for line in digests.as_text(logged.output).splitlines() if line.strip()]
    lines = [line for line in lines if not _ONLY_A_CODE.fullmatch(line)] or lines
    line = next(filter(digests.reads_as_error, reversed(lines)), lines[-1] if lines else None)
    return line and _shortened(line)


def _shortened(value: object) -> str:
    text = " ".join(digests.as_text(value).split())
    return text if len(text) <= _SHOWN else text[: _SHOWN - 3] + "..."
