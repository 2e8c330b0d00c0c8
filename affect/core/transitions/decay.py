"""Time. Mood relaxes toward the baseline while affect relaxes toward the moving mood.

Per dimension, with `a` and `m` the rates of affect and mood, the exact solution is

    M(t) = B + (M0 - B) e^(-mt)
    A(t) = B + (A0 - B) e^(-at) + (M0 - B) a / (a - m) (e^(-mt) - e^(-at))

Being exact, it gives the same end however often it is stopped on the way.
"""

from datetime import datetime, timedelta
from math import exp, exp2, expm1
from typing import Any

import attrs

from affect._util import checks
from affect._util.editors import editor
from affect.core.mechanics.levels import FLOOR
from affect.core.records import Affect, Mood
from affect.core.sessions import Session
from affect.core.state import State, age, between, now
from affect.core.temperament import half_life
from affect.core.unchecked import (
    edit_bond,
    edit_episode,
    edit_session,
    edit_state,
    new_affect,
    point,
    with_dimensions,
)
from affect.errors import InvalidInput

_ZERO = timedelta()
_IDLE = timedelta(hours=3)  # then a session is dropped, whatever the pace
_DISAGREEMENT = timedelta(minutes=5)  # machines' clocks may differ by this much

_later = editor(State, "mood", "affects", "at", "elapsed")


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


def follow_clock(state: State, time: datetime) -> State:
    """Bring a state to a clock's time, as `Emotions` does, even if a wrong clock dated it ahead.

    This is `decay`, but a state that is more than five minutes ahead is set back without ageing.
    """
    checks.instance("state", state, State)
    return decay(if_ahead_set_back(state, checks.instant("time", time)), time)


def if_ahead_set_back(state: State, clock: datetime) -> State:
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
    if state.at is None:
        later = _later(state, mood, affects, None, state.elapsed + time)
    else:
        later = _later(state, mood, affects, state.at + time, _ZERO)
    # Sessions are in order of use, so if the first stays, all do.
    if later.sessions and age(later, later.sessions[0].updated_at) >= _IDLE:
        return _without_idle_sessions(later)
    return later


def _relax(state: State, t: float) -> tuple[Mood, tuple[Affect, ...]]:
    """Return the mood and the affects after `t` hours."""
    temperament = state.temperament

    # A(t) = kept A0 + drawn, with the same two numbers for every context.
    at, axes = state.mood.dimensions, temperament._axes
    mood_v, kept_v, drawn_v = _solve(t, at.valence, axes[0])
    mood_a, kept_a, drawn_a = _solve(t, at.arousal, axes[1])
    mood_g, kept_g, drawn_g = _solve(t, at.agency, axes[2])
    mood_w, kept_w, drawn_w = _solve(t, at.warmth, axes[3])
    mood_c, kept_c, drawn_c = _solve(t, at.curiosity, axes[4])

    affects, half_lives = [], temperament._half_lives
    for affect in state.affects:
        at, (active, old_levels) = affect.dimensions, affect._columns
        moved = point(
            at.valence * kept_v + drawn_v,
            at.arousal * kept_a + drawn_a,
            at.agency * kept_g + drawn_g,
            at.warmth * kept_w + drawn_w,
            at.curiosity * kept_c + drawn_c,
        )
        feelings, levels = [], []
        for place, feeling in enumerate(active):
            hours = half_lives.get(feeling.name) or half_life(temperament, feeling.name)
            if (level := old_levels[place] * exp2(-t / hours)) >= FLOOR:
                feelings.append(feeling)
                levels.append(level)
        affects.append(new_affect(None, affect.context, moved, (feelings, levels)))
    mood = with_dimensions(state.mood, point(mood_v, mood_a, mood_g, mood_w, mood_c))
    return mood, tuple(affects)


def _solve(t: float, mood: float, axis: tuple[float, float, float]) -> tuple[float, float, float]:
    """For one dimension, return the mood after `t` hours, and `kept` and `drawn`."""
    b, a, m = axis
    lead, e_at, e_mt = mood - b, exp(-a * t), exp(-m * t)
    gap = a - m
    if not -1e-3 <= gap * t <= 1e-3:
        pull = (e_mt - e_at) / gap
    else:  # where that difference would lose its digits
        pull = e_at * expm1(gap * t) / gap if gap else e_at * t
    return b + lead * e_mt, e_at, b - b * e_at + lead * a * pull
