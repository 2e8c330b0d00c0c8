"""What feelings do to a state. Every transition that gives feelings ends here.

With `s` the strongest given intensity and `rise` the largest increase of a level,

    A = mix(A, target, (0.08 + 0.5 s) rise / s)        M = mix(M, target, gain rise)

so restating a feeling is no new event, and a retried call is harmless.
"""

from collections.abc import Sequence

from affect._util.editors import editor
from affect.core.mechanics import dynamics
from affect.core.mechanics.history import commit
from affect.core.mechanics.levels import FLOOR, Active, Levels, strongest
from affect.core.records import (
    APPRAISAL_RANGES,
    KINDS,
    Appraisal,
    Dimensions,
    Episode,
    given_fields,
    vector,
)
from affect.core.state import State, current, now
from affect.core.temperament import Temperament
from affect.core.unchecked import point, with_dimensions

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

_NOWHERE = (0.0,) * 5
_updated = editor(Episode, "updated_at", "feelings", "appraisal")


def mix(x: float, y: float, rate: float) -> float:
    return x + (y - x) * rate


def blend(xs: Sequence[float], ys: Sequence[float], rate: float) -> list[float]:
    return [mix(x, y, rate) for x, y in zip(xs, ys, strict=True)]


def impact(
    state: State,
    episode: Episode,
    given: Levels,
    gain: float,
    appraisal: Appraisal | None = None,
    target: Sequence[float] | None = None,
) -> State:
    """Feel `given` under `episode`, and file the episode as the latest."""
    affect, temperament = current(state), state.temperament
    active = given
    if given and min(given.values()) < FLOOR:
        active = {name: x for name, x in given.items() if x >= FLOOR}
    feelings = Active(affect)
    risen = feelings.raise_to(active, episode)
    rise = max(risen.values()) if risen else 0.0
    if temperament.contrast:
        dynamics.contrast(state, episode, feelings, given, risen)
    recorded = strongest(episode.feelings, given)
    strength = max(given.values()) if given else max((f.intensity for f in recorded), default=0.0)

    target = target or centre_of(temperament, active)
    aims = target or _NOWHERE
    rises: Sequence[float] = (rise,) * 5 if target else _NOWHERE
    merged = episode.appraisal
    if appraisal is not None and (fields := given_fields(appraisal)):
        before = given_fields(merged)
        merged = Appraisal(**before | fields)
        aims, rises = _appraised(aims, rises, fields, before, rise, strength)

    dimensions, mood = affect.dimensions, state.mood
    if strength >= FLOOR:
        reactivity = temperament.reactivity
        if temperament.habituation:
            reactivity *= dynamics.freshness(state, episode, active)
        rate = (_BASE_RATE + _RATE_PER_INTENSITY * strength) * reactivity
        dimensions = _toward(dimensions, aims, rises, min(rate, 1.0) / strength)
        mood = with_dimensions(mood, _toward(mood.dimensions, aims, rises, gain * reactivity))

    episode = _updated(episode, now(state), recorded, merged)
    return commit(state, episode, mood, dimensions, feelings)


def estimate_mood_shift(temperament: Temperament, episode: Episode) -> list[float]:
    """Estimate where an episode moved a resting mood, from what the episode records."""
    given = {each.name: each.intensity for each in episode.feelings}
    rest = vector(temperament.baseline)
    scales = given_fields(episode.appraisal)
    centre = zip(APPRAISAL_RANGES, centre_of(temperament, given) or rest, strict=False)
    aims = [scales.get(name, x) for (name, _, _), x in centre]
    gain = GAINS["failure" if KINDS[episode.source] == "failure" else "feel"]
    return blend(rest, aims, gain * max(given.values(), default=0.0))


def centre_of(temperament: Temperament, given: Levels) -> Sequence[float] | None:
    """Return the intensity-weighted mean of the known labels' places, or None without any."""
    centre: Sequence[float] | None = None
    total = 0.0
    for name, intensity in given.items():
        if place := temperament._targets.get(name):
            total += intensity
            centre = place if centre is None else blend(centre, place, intensity / total)
    return centre


def _appraised(
    aims: Sequence[float],
    rises: Sequence[float],
    fields: Levels,
    before: Levels,
    rise: float,
    strength: float,
) -> tuple[list[float], list[float]]:
    """Aim each dimension at its appraisal field. A new or changed field counts at full strength."""
    aims, rises = list(aims), list(rises)
    for axis, (name, _, _) in enumerate(APPRAISAL_RANGES[: len(aims)]):
        if name in fields:
            aims[axis] = fields[name]
            rises[axis] = rise if fields[name] == before.get(name) else strength
    return aims, rises


def _toward(
    at: Dimensions, aims: Sequence[float], rises: Sequence[float], rate: float
) -> Dimensions:
    return point(
        at.valence + (aims[0] - at.valence) * rate * rises[0],
        at.arousal + (aims[1] - at.arousal) * rate * rises[1],
        at.agency + (aims[2] - at.agency) * rate * rises[2],
        at.warmth + (aims[3] - at.warmth) * rate * rises[3],
        at.curiosity + (aims[4] - at.curiosity) * rate * rises[4],
    )
