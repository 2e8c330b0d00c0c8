"""Time. Mood relaxes toward the baseline while affect relaxes toward the moving mood.

Per dimension, with `a` and `m` the rates of affect and mood, the exact solution is

    M(t) = B + (M0 - B) e^(-mt)
    A(t) = B + (A0 - B) e^(-at) + (M0 - B) a / (a - m) (e^(-mt) - e^(-at))

Being exact, it gives the same end however often it is stopped on the way.
"""

from datetime import datetime, timedelta
from math import exp, expm1
from operator import add, mul
from typing import Any

import attrs

from affect._util import checks
from affect.core.mechanics.levels import FLOOR
from affect.core.records import Affect, Mood, vector
from affect.core.sessions import Session
from affect.core.state import State, age, between, now
from affect.core.temperament import half_life
from affect.core.unchecked import (
    edit_affect,
    edit_bond,
    edit_episode,
    edit_feeling,
    edit_mood,
    edit_session,
    edit_state,
    point,
)
from affect.errors import InvalidInput

_ZERO = timedelta()
_IDLE = timedelta(hours=3)  # then a session is dropped, whatever the pace
_DISAGREEMENT = timedelta(minutes=5)  # machines' clocks may differ by this much


def decay(state: State, time: timedelta | datetime) -> State:
    """Let time pass: for a timedelta, or up to an aware datetime. Nothing else moves the clock.

    A datetime before `state.at` changes nothing. The first datetime dates an undated state
    without ageing it.
    """
    checks.instance("state", state, State)
    try:
        if isinstance(time, datetime):
            at = checks.instant("time", time)
            if state.at is None:
                return resume(state, at)
            return _pass(state, at - state.at) if at > state.at else state
        if type(time) is not timedelta:
            if not isinstance(time, timedelta):
                raise InvalidInput(
                    f"time must be a timedelta or a datetime, got {checks.shown(time)}"
                )
            time = timedelta(time.days, time.seconds, time.microseconds)  # as from pandas
        if time < _ZERO:
            raise InvalidInput(f"time cannot be negative, got -{-time}")
        return _pass(state, time) if time else state
    except OverflowError:
        raise InvalidInput(f"time must stay within the years 1 to 9999, got {time}") from None


def resume(state: State, at: datetime | timedelta) -> State:
    """Set a state's time to `at` without ageing it. All its times move by as much."""

    def move(time: Any) -> Any:
        return None if time is None else at + between(now(state), time)

    def moved(record: Any, edit: Any, *times: str) -> Any:
        return edit(record, **{name: move(getattr(record, name)) for name in times})

    def moved_session(session: Session) -> Any:
        repeats = {name: getattr(session, name) for name in ("repeat", "model_repeat", "stale")}
        repeats = {k: moved(each, attrs.evolve, "since") for k, each in repeats.items() if each}
        return moved(edit_session(session, **repeats), edit_session, "updated_at", "called_at")

    times = ("opened_at", "updated_at", "resolved_at")
    return edit_state(
        state,
        episodes=tuple(moved(each, edit_episode, *times) for each in state.episodes),
        sessions=tuple(map(moved_session, state.sessions)),
        ties=tuple(moved(each, edit_bond, "updated_at", "visited_at") for each in state.ties),
        comforts=tuple(moved(each, attrs.evolve, "since") for each in state.comforts),
        at=at if isinstance(at, datetime) else None,
        elapsed=at if isinstance(at, timedelta) else _ZERO,
    )


def follow(state: State, clock: datetime) -> State:
    """Set a state back to a clock that is far behind it. Otherwise return `state` itself."""
    is_ahead = state.at is not None and state.at - clock > _DISAGREEMENT
    return set_back(state, clock) if is_ahead else state


def set_back(state: State, at: datetime | timedelta) -> State:
    """Give a state an earlier time. Nothing ages, and no date in it is rewritten."""
    field = "elapsed" if state.at is None else "at"
    return _without_idle_sessions(edit_state(state, **{field: at}))


def _without_idle_sessions(state: State) -> State:
    live = (each for each in state.sessions if age(state, each.updated_at) < _IDLE)
    return edit_state(state, sessions=tuple(live))


def _pass(state: State, time: timedelta) -> State:
    mood, affects = state.mood, state.affects
    if affects or mood.dimensions is not state.temperament.baseline:  # or nothing was ever felt
        mood, affects = _relax(state, time.total_seconds() / 3600)
    later = edit_state(
        state,
        mood=mood,
        affects=affects,
        at=None if state.at is None else state.at + time,
        elapsed=state.elapsed + time if state.at is None else _ZERO,
    )
    # Sessions are in order of use, so if the first stays, all do.
    if later.sessions and age(later, later.sessions[0].updated_at) >= _IDLE:
        return _without_idle_sessions(later)
    return later


def _relax(state: State, t: float) -> tuple[Mood, tuple[Affect, ...]]:
    """Return the mood and the affects after `t` hours."""
    temperament = state.temperament

    # A(t) = kept A0 + drawn, with the same two numbers for every context.
    mood, kept, drawn = [], [], []
    m0 = vector(state.mood.dimensions)
    for axis, b, a, m in temperament._axes:
        lead, e_at, e_mt = m0[axis] - b, exp(-a * t), exp(-m * t)
        gap = a - m
        if abs(gap * t) > 1e-3:
            pull = (e_mt - e_at) / gap
        else:  # where that difference would lose its digits
            pull = e_at * expm1(gap * t) / gap if gap else e_at * t
        mood.append(b + lead * e_mt)
        kept.append(e_at)
        drawn.append(b - b * e_at + lead * a * pull)

    affects = []
    for affect in state.affects:
        feelings = []
        for feeling in affect.feelings:
            level = feeling.intensity * 0.5 ** (t / half_life(temperament, feeling.name))
            if level >= FLOOR:
                feelings.append(edit_feeling(feeling, intensity=level))
        moved = point(*map(add, map(mul, kept, vector(affect.dimensions)), drawn))
        affects.append(edit_affect(affect, dimensions=moved, feelings=tuple(feelings)))
    return edit_mood(state.mood, point(*mood)), tuple(affects)
