"""What a state amounts to: its feelings by name, its mood by name, and its tendencies."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from math import hypot
from operator import mul

import attrs

from affect.core.mechanics.impact import push
from affect.core.migrations import migrating
from affect.core.readings.audiences import seen
from affect.core.records import Dimensions, Episode, Feeling, Vector, vector
from affect.core.state import State, age, current, serial
from affect.core.stuck import rule
from affect.core.stuck.rule import Stage
from affect.core.temperament import beside, prototype_of
from affect.core.transitions.outcomes import FAILURE_FEELINGS, STREAKS
from affect.core.words.vocabulary import ALARMING, DERIVABLE, PROTOTYPES

STEADY = Feeling("steady", 0.0)

_SHOWN_LABELS = 8
_LEVEL_SHARES = (1, 1 / 2, 1 / 4, 1 / 8)  # so that a label cannot saturate by sheer volume
_AXIS_SCALES = tuple(weight**0.5 for weight in (1.35, 1, 0.9, 0.75, 0.8))  # Letta's weights
_INTENSITY_PER_DISTANCE, _STEADY_BELOW = 0.7, 0.08
_NEGLIGIBLE = 0.02  # of the weightiest episode's push on the mood


@migrating
@attrs.frozen(kw_only=True)
class Reading:
    """What `inspect` gives. Custom labels appear as the caller wrote them, and are untrusted.

    Attributes:
        primary: The strongest feeling, and of equals the newer. With none, the mood's label.
        mood: A label for the mood, or "steady".
        dimensions: The affect of the state's context.
        feelings: The eight strongest labels and their intensities, strongest first.
        tendencies: What they incline to, strongest first. Never a permission or a fact.
        streaks: "change_approach" or "stop_and_report", by the id of each failure that has
            come so far, strongest first.
        stuck: The furthest of those two stages that has been reached, or None. In a session it
            is that session's, and outside any the furthest in the context. Plain streaks count
            in both.
    """

    primary: Feeling
    mood: Feeling
    dimensions: Dimensions
    feelings: Mapping[str, float] = attrs.field(hash=False)
    tendencies: Mapping[str, float] = attrs.field(hash=False)
    streaks: Mapping[str, str] = attrs.field(hash=False)
    stuck: Stage | None = None


def inspect(state: State) -> Reading:
    """Read a state, in its context and session, as its audience may see it."""
    state = seen(state)
    affect = current(state)
    labels = combine(state, affect.feelings)
    tendencies = inclinations(state, labels)
    streaks, ways_out = escalations(state, affect.feelings)
    mood = mood_of(state)
    return Reading(
        primary=Feeling(*next(iter(labels.items()))) if labels else mood,
        mood=mood,
        dimensions=affect.dimensions,
        feelings=dict(list(labels.items())[:_SHOWN_LABELS]),
        tendencies=_ranked({**tendencies, **ways_out}),
        streaks=streaks,
        stuck=next((stage for stage in STREAKS if stage in ways_out), None),
    )


def combine(state: State, feelings: Sequence[Feeling]) -> dict[str, float]:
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
    if len(set(labels.values())) < len(labels):
        labels = {name: labels[name] for name in _newest_first(state, feelings)}
    return _ranked(labels)


def _newest_first(state: State, feelings: Sequence[Feeling]) -> list[str]:
    places: dict[str | None, int] = {each.id: n for n, each in enumerate(state.episodes)}

    def recency(feeling: Feeling) -> tuple[int, int]:
        return places.get(feeling.episode_id, -1), serial(feeling.episode_id or "ep-0")

    return [feeling.name for feeling in sorted(feelings, key=recency, reverse=True)]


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
    reached: list[tuple[float, str | None, str]] = [
        (level, episode_id, stage)
        for episode_id, level in _plain_levels(state, feelings).items()
        for stage, threshold in STREAKS.items()
        if level >= threshold
    ]
    for session in rule.shown(state):
        if furthest := rule.stage(session):
            stages = dict.fromkeys((furthest, "change_approach"))
            reached += [(session.level, session.episode_id, stage) for stage in stages]
    streaks: dict[str, str] = {}
    ways_out: dict[str, float] = {}
    for level, episode_id, stage in sorted(reached, key=lambda each: -each[0]):
        ways_out.setdefault(stage, level)
        if episode_id and streaks.get(episode_id) != "stop_and_report":
            streaks[episode_id] = stage
    return streaks, ways_out


def mood_of(state: State) -> Feeling:
    """Name the mood by the *direction* in which it lies from the baseline.

    By distance, every mood would be called whatever lies nearest to the baseline.
    """
    baseline = vector(state.temperament.baseline)
    v, a, g, w, c = offset = offset_from(baseline, vector(state.mood.dimensions))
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


def behind_mood(state: State) -> tuple[Episode, ...]:
    """The kept episodes that pushed the mood to where it is, the likely weightiest first."""
    temperament = state.temperament
    baseline = vector(temperament.baseline)
    direction = offset_from(baseline, vector(state.mood.dimensions))
    half_life = timedelta(hours=temperament.mood_half_lives.valence)
    weighed = []
    for episode in reversed(state.episodes):
        if episode.source == "reset":
            break
        if episode.source != "regulation":  # which leaves the mood alone
            along = sum(map(mul, offset_from(baseline, push(temperament, episode)), direction))
            half_lives = age(state, episode.updated_at) / half_life * temperament.pace
            weighed.append((along * 0.5**half_lives, episode))
    least = _NEGLIGIBLE * max([0.0, *(weight for weight, _ in weighed)])
    return tuple(each for weight, each in sorted(weighed, key=lambda w: -w[0]) if weight > least)


def _plain_levels(state: State, feelings: Iterable[Feeling]) -> dict[str, float]:
    labels = {
        episode.id: FAILURE_FEELINGS[episode.source]
        for episode in state.episodes
        if episode.source in FAILURE_FEELINGS and episode.is_open and not episode.detailed
    }
    return _ranked(
        {
            f.episode_id: f.intensity
            for f in feelings
            if f.episode_id and labels.get(f.episode_id) == f.name
        }
    )


def offset_from(baseline: Vector, point: Sequence[float]) -> list[float]:
    return [(x - b) * scale for x, b, scale in zip(point, baseline, _AXIS_SCALES, strict=True)]


@lru_cache(maxsize=64)
def _directions(baseline: Vector) -> list[tuple[str, list[float]]]:
    directions = []
    for name in DERIVABLE:
        offset = offset_from(baseline, beside(baseline[0], vector(PROTOTYPES[name].dimensions)))
        if length := hypot(*offset):
            directions.append((name, [x / length for x in offset]))
    return directions


def _ranked(strengths: dict[str, float]) -> dict[str, float]:
    return dict(sorted(strengths.items(), key=lambda item: -item[1]))
