"""What a state amounts to: its feelings by name, its mood by name, and its tendencies."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import hypot

import attrs

from affect.core import checks
from affect.core.outcomes import FAILURE_FEELINGS, STREAKS
from affect.core.records import Dimensions, Feeling, Vector, vector
from affect.core.state import State, current
from affect.core.temperament import prototype_of
from affect.core.vocabulary import ALARMING, DERIVABLE, PROTOTYPES

STEADY = Feeling("steady", 0.0)

_SHOWN_LABELS = 8
_LEVEL_SHARES = (1, 1 / 2, 1 / 4, 1 / 8)  # so that a label cannot saturate by sheer volume
_AXIS_SCALES = tuple(weight**0.5 for weight in (1.35, 1, 0.9, 0.75, 0.8))  # Letta's weights
_INTENSITY_PER_DISTANCE, _STEADY_BELOW = 0.7, 0.08


@attrs.frozen(kw_only=True)
class Reading:
    """What `inspect` gives. Custom labels appear as the caller wrote them, and are untrusted.

    Attributes:
        primary: The strongest feeling; with none, a label for the dimensions, or "steady".
        mood: A label for the mood, or "steady".
        dimensions: The affect of the state's context.
        feelings: The eight strongest labels and their intensities, strongest first.
        tendencies: What they incline to, strongest first. Never a permission or a fact.
        streaks: "change_approach" or "stop_and_report", by the id of each failure that has
            come so far, strongest first.
    """

    primary: Feeling
    mood: Feeling
    dimensions: Dimensions
    feelings: Mapping[str, float] = attrs.field(hash=False)
    tendencies: Mapping[str, float] = attrs.field(hash=False)
    streaks: Mapping[str, str] = attrs.field(hash=False)


def inspect(state: State) -> Reading:
    """Read a state, in its context."""
    checks.instance("state", state, State)
    affect = current(state)
    labels = combine(affect.feelings)
    tendencies = inclinations(state, labels)
    streaks, ways_out = escalations(state, affect.feelings)
    return Reading(
        primary=Feeling(*next(iter(labels.items())))
        if labels
        else derive(state, affect.dimensions),
        mood=derive(state, state.mood.dimensions),
        dimensions=affect.dimensions,
        feelings=dict(list(labels.items())[:_SHOWN_LABELS]),
        tendencies=_ranked(tendencies | ways_out),
        streaks=streaks,
    )


def combine(feelings: Iterable[Feeling]) -> dict[str, float]:
    """Each label's intensity, strongest first: 1 - prod(1 - l_k / 2^k) over its top four levels."""
    levels: dict[str, list[float]] = {}
    for feeling in feelings:
        levels.setdefault(feeling.name, []).append(feeling.intensity)
    labels = {}
    for name, values in levels.items():
        total = 0.0
        for value, share in zip(sorted(values, reverse=True), _LEVEL_SHARES, strict=False):
            total += (1 - total) * value * share
        labels[name] = total
    return _ranked(labels)


def inclinations(state: State, labels: Mapping[str, float]) -> dict[str, float]:
    """Each tendency's strength, strongest first: 1 - prod(1 - intensity) over its labels."""
    tendencies: dict[str, float] = {}
    for name, intensity in labels.items():
        if prototype := prototype_of(state.temperament, name):
            for tendency in prototype.tendencies:
                total = tendencies.get(tendency, 0.0)
                tendencies[tendency] = total + (1 - total) * intensity
    return _ranked(tendencies)


def escalations(
    state: State, feelings: Iterable[Feeling]
) -> tuple[dict[str, str], dict[str, float]]:
    """The furthest stage of each streak, by its id; and the strength of each stage reached."""
    streaks: dict[str, str] = {}
    ways_out: dict[str, float] = {}
    for episode_id, level in _failure_levels(state, feelings).items():
        for tendency, threshold in STREAKS.items():
            if level >= threshold:
                streaks.setdefault(episode_id, tendency)
                ways_out.setdefault(tendency, level)
    return streaks, ways_out


def derive(state: State, point: Dimensions) -> Feeling:
    """Name a point by the *direction* in which it lies from the baseline.

    By distance, every mood would be called whatever lies nearest to the baseline.
    """
    baseline = vector(state.temperament.baseline)
    v, a, g, w, c = offset = _offset(vector(point), baseline)
    intensity = _INTENSITY_PER_DISTANCE * hypot(*offset)
    if intensity < _STEADY_BELOW:
        return STEADY
    likeness = {
        name: v * dv + a * da + g * dg + w * dw + c * dc
        for name, (dv, da, dg, dw, dc) in _directions(baseline)
    }
    while (name := max(likeness, key=likeness.__getitem__)) in ALARMING:
        if any(f.name == name for episode in state.episodes for f in episode.feelings):
            break
        del likeness[name]
    return Feeling(name, min(intensity, 1.0))


def _failure_levels(state: State, feelings: Iterable[Feeling]) -> dict[str, float]:
    labels = {
        episode.id: FAILURE_FEELINGS[episode.source]
        for episode in state.episodes
        if episode.source in FAILURE_FEELINGS and episode.is_open
    }
    return _ranked(
        {
            f.episode_id: f.intensity
            for f in feelings
            if f.episode_id and labels.get(f.episode_id) == f.name
        }
    )


def _offset(point: Vector, baseline: Vector) -> list[float]:
    return [(x - b) * scale for x, b, scale in zip(point, baseline, _AXIS_SCALES, strict=True)]


@lru_cache(maxsize=64)
def _directions(baseline: Vector) -> list[tuple[str, list[float]]]:
    directions = []
    for name in DERIVABLE:
        offset = _offset(vector(PROTOTYPES[name].dimensions), baseline)
        if length := hypot(*offset):
            directions.append((name, [x / length for x in offset]))
    return directions


def _ranked(strengths: dict[str, float]) -> dict[str, float]:
    return dict(sorted(strengths.items(), key=lambda item: -item[1]))
