"""Time. Mood relaxes toward the baseline while affect relaxes toward the moving mood.

Per dimension, with `a` and `m` the rates of affect and mood, the exact solution is

    M(t) = B + (M0 - B) e^(-mt)
    A(t) = B + (A0 - B) e^(-at) + (M0 - B) a / (a - m) (e^(-mt) - e^(-at))

Being exact, it gives the same end however often it is stopped on the way.
"""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from math import exp, expm1
from typing import Any

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.records import Feeling, Mood, bounded, rebuild, vector
from affect.core.state import State
from affect.core.temperament import half_life

# A level is dropped below 0.05. The margin keeps rounding from deciding the round cases, such as
# 0.1 after one half-life, differently for one step and for two.
FLOOR = 0.05 - 1e-12

_ZERO = timedelta()


def decay(state: State, time: timedelta | datetime) -> State:
    """Let time pass: for a timedelta, or up to an aware datetime. Nothing else moves the clock.

    A datetime before `state.at` changes nothing. The first datetime dates an undated state
    without ageing it.
    """
    try:
        if not isinstance(time, timedelta):
            if not isinstance(time, datetime):
                raise InvalidInput(
                    f"time must be a timedelta or a datetime, got {checks.shown(time)}"
                )
            at = checks.instant("time", time)
            if state.at is None:
                return _retime(state, at, lambda offset: at - (state.elapsed - offset))
            return _relax(state, at - state.at, at=at) if at > state.at else state
        if time < _ZERO:
            raise InvalidInput(f"time cannot be negative, got -{-time}")
        if not time:
            return state
        time = timedelta(time.days, time.seconds, time.microseconds)  # never a subclass
        if state.at is None:
            return _relax(state, time, elapsed=state.elapsed + time)
        return _relax(state, time, at=state.at + time)
    except OverflowError:
        raise InvalidInput(f"time must stay within the years 1 to 9999, got {time}") from None


def restamp(state: State, at: datetime) -> State:
    """Set a dated state's clock back to `at`, and with it any time that lies later."""
    return _retime(state, at, lambda time: min(time, at))


def surviving(levels: Iterable[tuple[Feeling, float]]) -> tuple[Feeling, ...]:
    """Active feelings at their new levels, without those that have become too faint."""
    return tuple([rebuild(feeling, intensity=x) for feeling, x in levels if x >= FLOOR])


def _retime(state: State, at: datetime, move: Callable[[Any], datetime]) -> State:
    episodes = tuple(
        rebuild(
            episode,
            opened_at=move(episode.opened_at),
            updated_at=move(episode.updated_at),
            resolved_at=None if episode.is_open else move(episode.resolved_at),
        )
        for episode in state.episodes
    )
    return rebuild(state, episodes=episodes, at=at, elapsed=_ZERO)


def _relax(state: State, time: timedelta, **clock: datetime | timedelta) -> State:
    temperament = state.temperament
    t = time.total_seconds() / 3600

    mood, lines = [], []  # A(t) is a line in A0, the same for every context
    start = zip(vector(temperament.baseline), vector(state.mood.dimensions), strict=True)
    for (b, m0), (a, m) in zip(start, temperament._rates, strict=True):
        kept, mood_kept = exp(-a * t), exp(-m * t)
        # The textbook form loses all its digits as the two rates meet; this one loses none.
        gap = abs(a - m)
        pull = a * (kept if a < m else mood_kept) * (-expm1(-gap * t) / gap if gap else t)
        mood.append(b + (m0 - b) * mood_kept)
        lines.append((b, kept, (m0 - b) * pull))

    affects = [
        rebuild(
            affect,
            dimensions=bounded(
                [
                    b + (a0 - b) * kept + drawn
                    for a0, (b, kept, drawn) in zip(vector(affect.dimensions), lines, strict=True)
                ]
            ),
            feelings=surviving(
                (f, f.intensity * 0.5 ** (t / half_life(temperament, f.name)))
                for f in affect.feelings
            ),
        )
        for affect in state.affects
    ]
    return rebuild(state, mood=Mood(bounded(mood)), affects=tuple(affects), **clock)
