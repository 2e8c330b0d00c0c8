"""What stage a session is at. Nothing else compares a level with a threshold."""

from collections.abc import Iterator
from typing import NamedTuple

from affect.core.sessions import Loop, Repeat, Session, Stage
from affect.core.state import State

CHANGE_FROM, STOP_FROM = 0.4, 0.58  # three identical failures, and six

_RANKS: dict[Stage | None, int] = {None: 0, "change_approach": 1, "stop_and_report": 2}


class Alarm(NamedTuple):
    """A session's tools, or its model, at a stage."""

    stage: Stage
    level: float
    session: Session
    source: str  # "tool" or "model"
    repeat: Repeat | None


def selected(state: State) -> Session | None:
    """Return the session that an outcome would go to, if it has begun."""
    for session in reversed(state.sessions):
        if session.name == state.session and (session.name or session.context == state.context):
            return session
    return None


def in_view(state: State) -> list[Session]:
    """Return the sessions that a reading covers: the selected one, or else all of the context."""
    if state.session is None:
        return [session for session in state.sessions if session.context == state.context]
    return [session for session in state.sessions if session.name == state.session]


def is_stopped(level: float, *, was_stopped: bool) -> bool:
    """Once reached, "stop_and_report" stands for as long as the session has any stage."""
    return level >= (CHANGE_FROM if was_stopped else STOP_FROM)


def stage_at(level: float, stopped: bool) -> Stage | None:
    if stopped:
        return "stop_and_report"
    return "change_approach" if level >= CHANGE_FROM else None


def stage_of(session: Session) -> Stage | None:
    return next((alarm.stage for alarm in alarms([session])), None)


def alarms(sessions: list[Session]) -> list[Alarm]:
    """Return the alarms of these sessions, the furthest first, and of equals the latest."""
    found = [alarm for session in reversed(sessions) for alarm in _alarms_of(session)]
    return sorted(found, key=lambda alarm: (-_RANKS[alarm.stage], -alarm.level))


def _alarms_of(session: Session) -> Iterator[Alarm]:
    if stage := stage_at(session.level, session.stopped):
        yield Alarm(stage, session.level, session, "tool", session.repeat)
    level = session.model_level
    if stage := stage_at(level, is_stopped(level, was_stopped=False)):
        yield Alarm(stage, level, session, "model", session.model_repeat)


def evidence(alarm: Alarm, state: State) -> Loop:
    """Describe an alarm. An audience sees the names only in a session of its own."""
    session, repeat = alarm.session, alarm.repeat
    is_theirs = state.audience in (None, session.audience)
    return Loop(
        stage=alarm.stage,
        session=session.name if is_theirs else None,
        tool=repeat.name if repeat and is_theirs else None,
        repeats=repeat.count if repeat else 0,
        since=repeat.since if repeat else session.updated_at,
        must_stop=session.must_stop and session is selected(state),
    )


def furthest_loop(state: State, found: list[Alarm]) -> Loop | None:
    """Return the loop of the first alarm, unless the selected session must stop."""
    session = selected(state)
    if session and session.must_stop:
        return loop_of(state)
    return evidence(found[0], state) if found else None


def loop_of(state: State) -> Loop | None:
    """Return the loop of the selected session alone, if it is stuck."""
    session = selected(state)
    found = alarms([session]) if session else []
    return evidence(found[0], state) if found else None


def newly_reached(before: State, after: State) -> Loop | None:
    """Return the selected session's loop, if it is at a further stage than it was before."""
    old, new = loop_of(before), loop_of(after)
    return new if new and _RANKS[new.stage] > _RANKS[old.stage if old else None] else None
