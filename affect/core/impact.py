"""What feelings do to a state. Every transition that gives feelings ends here.

With `s` the strongest given intensity and `rise` the largest increase of a level,

    A = mix(A, target, (0.08 + 0.5 s) rise / s)        M = mix(M, target, gain rise)

so restating a feeling is no new event, and a retried call is harmless.
"""

from collections.abc import Collection, Sequence
from typing import Any

from affect.core.decay import FLOOR
from affect.core.history import Levels, strongest, with_affect, with_episode
from affect.core.records import (
    APPRAISAL_RANGES,
    Appraisal,
    Episode,
    Feeling,
    Mood,
    bounded,
    judged,
    rebuild,
    vector,
)
from affect.core.state import State, current, now
from affect.core.temperament import Temperament, prototype_of

_BASE_RATE, _RATE_PER_INTENSITY = 0.08, 0.5

# How much of an event reaches the mood.
GAINS = {
    "feel": 0.10,
    "expect": 0.10,
    "reappraise": 0.06,
    "resolve": 0.04,
    "recovery": 0.02,
    "failure": 0.01,
}

_STANDS_FOR = {name: index for index, (name, _, _) in enumerate(APPRAISAL_RANGES[:5])}


def mix(x: float, y: float, rate: float) -> float:
    return x + (y - x) * rate


def impact(
    state: State,
    episode: Episode,
    given: Levels,
    gain: float,
    *,
    appraisal: Appraisal | None = None,
    target: Sequence[float] | None = None,
    **changes: Any,
) -> State:
    """Feel `given` under `episode`, and file that with `changes` as the latest."""
    affect = current(state)
    active = {name: x for name, x in given.items() if x >= FLOOR}
    feelings, rise = _raise(affect.feelings, active, episode.id)
    strength = max(
        given.values() if given else [feeling.intensity for feeling in episode.feelings],
        default=0.0,
    )

    aims: list[float | None] = [*(target or _centre(state.temperament, active))]
    rises = [rise] * len(aims)
    if fields := judged(appraisal):
        before = judged(episode.appraisal)
        changes["appraisal"] = Appraisal(**before | fields)
        for name in fields.keys() & _STANDS_FOR.keys():
            aims[_STANDS_FOR[name]] = fields[name]
            if fields[name] != before.get(name):
                rises[_STANDS_FOR[name]] = strength

    dimensions, mood = affect.dimensions, state.mood
    if strength >= FLOOR and any(rises):
        reactivity = state.temperament.reactivity
        rate = (_BASE_RATE + _RATE_PER_INTENSITY * strength) / strength * reactivity
        dimensions = bounded(_toward(vector(dimensions), aims, rises, rate))
        mood = Mood(bounded(_toward(vector(mood.dimensions), aims, rises, gain * reactivity)))

    changes.setdefault("feelings", strongest(episode.feelings, given))
    return rebuild(
        state,
        mood=mood,
        affects=with_affect(state, affect, dimensions, feelings),
        **with_episode(state, rebuild(episode, updated_at=now(state), **changes)),
    )


def _raise(
    feelings: Collection[Feeling], given: Levels, episode_id: str
) -> tuple[list[Feeling], float]:
    """Each level becomes the larger of the old and the given one. Also gives the largest rise."""
    raised, rise = list(feelings), 0.0
    places = {f.name: place for place, f in enumerate(raised) if f.episode_id == episode_id}
    for name, intensity in given.items():
        if name not in places:
            raised.append(Feeling(name, intensity, episode_id))
            rise = max(rise, intensity)
        elif intensity > (old := raised[places[name]]).intensity:
            raised[places[name]] = rebuild(old, intensity=intensity)
            rise = max(rise, intensity - old.intensity)
    return raised, rise


def _centre(temperament: Temperament, given: Levels) -> Sequence[float | None]:
    """The intensity-weighted mean of the known labels. Custom labels lie nowhere."""
    centre: Sequence[float] = ()
    total = 0.0
    for name, intensity in given.items():
        if prototype := prototype_of(temperament, name):
            total += intensity
            point = vector(prototype.dimensions)
            centre = (
                [mix(x, y, intensity / total) for x, y in zip(centre, point, strict=True)]
                if centre
                else point
            )
    return centre or [None] * len(_STANDS_FOR)


def _toward(
    point: Sequence[float], aims: Sequence[float | None], rises: Sequence[float], rate: float
) -> list[float]:
    return [
        x if aim is None else aim if rate * rise >= 1 else x + (aim - x) * rate * rise
        for x, aim, rise in zip(point, aims, rises, strict=True)
    ]
