"""Time. Mood relaxes toward the baseline while affect relaxes toward the moving mood.

Per dimension, with `a` and `m` the rates of affect and mood, the exact solution is

    M(t) = B + (M0 - B) e^(-mt)
    A(t) = B + (A0 - B) e^(-at) + (M0 - B) a / (a - m) (e^(-mt) - e^(-at))

Being exact, it gives the same end however often it is stopped on the way.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from math import exp, expm1
from operator import add, mul
from typing import Any

from affect._util import checks
from affect.core.mechanics.levels import FLOOR
from affect.core.records import Affect, Mood, vector
from affect.core.sessions import Repeat, Session
from affect.core.state import State, age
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


def resume(state: State, at: datetime) -> State:
    """Set a state's time to `at` without ageing it. All its times move by as much."""
    return _retime(state, at, lambda time: at - age(state, time))


def _retime(state: State, at: datetime, move: Callable[[Any], datetime]) -> State:
    episodes = tuple(
        edit_episode(
            episode,
            opened_at=move(episode.opened_at),
            updated_at=move(episode.updated_at),
            resolved_at=None if episode.is_open else move(episode.resolved_at),
        )
        for episode in state.episodes
    )
    return edit_state(
        state,
        episodes=episodes,
        sessions=tuple(_retime_session(session, move) for session in state.sessions),
        ties=tuple(edit_bond(bond, updated_at=move(bond.updated_at)) for bond in state.ties),
        at=at,
        elapsed=_ZERO,
    )


def _retime_session(session: Session, move: Callable[[Any], datetime]) -> Session:
    tools, model = (
        each and Repeat(each.name, each.count, move(each.since))
        for each in (session.repeat, session.model_repeat)
    )
    updated_at, called_at = move(session.updated_at), move(session.called_at)
    return edit_session(
        session, updated_at=updated_at, called_at=called_at, repeat=tools, model_repeat=model
    )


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
        live = (each for each in later.sessions if age(later, each.updated_at) < _IDLE)
        return edit_state(later, sessions=tuple(live))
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
