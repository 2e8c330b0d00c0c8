"""What a state amounts to: its feelings by name, its mood by name, and its tendencies."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from math import hypot
from operator import attrgetter, itemgetter, mul

import attrs

from affect._util import checks
from affect.core.bonds import GUARDED
from affect.core.mechanics.bonds import bond_with
from affect.core.mechanics.impact import estimate_mood_shift
from affect.core.readings.audiences import visible_to_audience
from affect.core.records import Dimensions, Episode, Feeling, Vector, vector
from affect.core.sessions import Loop, Stage
from affect.core.state import State, age, current, serial
from affect.core.stuck.stages import Alarm, alarms, furthest_loop, in_view
from affect.core.temperament import keep_on_its_side, prototype_of
from affect.core.unchecked import edit_feeling
from affect.core.words.vocabulary import ALARMING, DERIVABLE, PROTOTYPES

STEADY = Feeling("steady", 0.0)

_LEVEL_SHARES = (1, 1 / 2, 1 / 4, 1 / 8)  # so that a label cannot saturate by sheer volume
_AXIS_SCALES = tuple(weight**0.5 for weight in (1.35, 1, 0.9, 0.75, 0.8))  # Letta's weights
_INTENSITY_PER_DISTANCE, _STEADY_BELOW = 0.7, 0.08
_NEGLIGIBLE = 0.02  # of the weightiest episode's push on the mood
_STRONG_FROM = 0.3
_INTENSITY = attrgetter("intensity")
_RESTRAINTS = ("pause", "regulate")
_REACHING_OUT = frozenset({"seek_connection", "seek_repair"})


@attrs.frozen(kw_only=True)
class Reading:
    """What `inspect` gives. Custom labels appear as the caller wrote them, and are untrusted.

    Attributes:
        primary: The strongest active feeling, and of equals the newer. Neutrality only if it is
            the only one, and with none, "steady".
        mood: A label for the mood, or "steady".
        dimensions: The affect of the state's context.
        feelings: Every active label and its intensity, strongest first.
        tendencies: What they incline to, strongest first. Never a permission or a fact.
        stuck: None, "change_approach" or "stop_and_report". In a session it is that session's
            stage. With no session selected, it is the furthest in the context.
        loop: The evidence for `stuck`, or None.
        streaks: The stage of each stuck session, by the id of its latest failure's episode.
    """

    primary: Feeling
    mood: Feeling
    dimensions: Dimensions
    feelings: Mapping[str, float] = attrs.field(hash=False)
    tendencies: Mapping[str, float] = attrs.field(hash=False)
    streaks: Mapping[str, str] = attrs.field(hash=False)
    stuck: Stage | None = None
    loop: Loop | None = None


def inspect(state: State) -> Reading:
    """Read a state, in its context and session, as its audience may see it."""
    # Do this before redacting: `streaks_of` matches on causes.
    active_alarms = alarms(in_view(checks.instance("state", state, State)))
    streaks = streaks_of(state, active_alarms)
    state = visible_to_audience(state)
    affect = current(state)
    labels, mood = combine(state, *affect._columns), mood_of(state)
    tendencies = dict.fromkeys(restraints(state, mood), mood.intensity)
    for name, strength in inclinations(state, labels).items():
        tendencies[name] = max(strength, tendencies.pop(name, 0.0))
    return Reading(
        primary=edit_feeling(STEADY, *next(iter(real(labels).items()))) if labels else STEADY,
        mood=mood,
        dimensions=affect.dimensions,
        feelings=labels,
        tendencies=_ranked(tendencies | stuck_tendencies(active_alarms)),
        streaks=streaks,
        stuck=active_alarms[0].stage if active_alarms else None,
        loop=furthest_loop(state, active_alarms),
    )


def combine(
    state: State, feelings: Sequence[Feeling], intensities: Sequence[float] | None = None
) -> dict[str, float]:
    """Return each label's intensity, strongest first: 1 - prod(1 - l_k / 2^k) of its top levels."""
    levels: dict[str, list[float]] = {}
    for feeling, x in zip(feelings, intensities or map(_INTENSITY, feelings), strict=True):
        levels.setdefault(feeling.name, []).append(x)
    labels = {}
    for name, values in levels.items():
        total = 0.0
        for value, share in zip(sorted(values, reverse=True), _LEVEL_SHARES, strict=False):
            total += (1 - total) * value * share
        labels[name] = total
    if len(set(labels.values())) < len(labels):
        labels = {name: labels[name] for name in _newest_first(state, feelings)}
    return _ranked(labels)


def real(labels: dict[str, float]) -> dict[str, float]:
    """Leave out neutrality, unless there is nothing else. It must never lead a real feeling."""
    if "neutrality" not in labels or len(labels) == 1:
        return labels
    return {name: x for name, x in labels.items() if name != "neutrality"}


def recency(state: State) -> Callable[[Feeling], tuple[int, int]]:
    """Return a sort key for active feelings, by which the one from the newest episode is last."""
    places: dict[str | None, int] = {each.id: n for n, each in enumerate(state.episodes)}
    return lambda f: (places.get(f.episode_id, -1), serial(f.episode_id or "ep-0"))


def _newest_first(state: State, feelings: Sequence[Feeling]) -> list[str]:
    return [feeling.name for feeling in sorted(feelings, key=recency(state), reverse=True)]


def leading(state: State, labels: dict[str, float]) -> list[Feeling]:
    """Choose two labels for a block: the strongest, and the newest other one that is strong."""
    names = list(labels := real(labels))
    if len(names) > 2:
        active = current(state).feelings
        strong = [each for each in active if each.intensity >= _STRONG_FROM and each.name in labels]
        newest = _newest_first(state, sorted(strong, key=lambda each: -each.intensity))[:1]
        names = list(dict.fromkeys([names[0], *newest, *names]))
    return [Feeling(name, labels[name]) for name in names[:2]]


def inclinations(state: State, labels: Mapping[str, float]) -> dict[str, float]:
    """Return each tendency's strength, strongest first: 1 - prod(1 - intensity) over its labels."""
    tendencies: dict[str, float] = {}
    for name, intensity in labels.items():
        prototype = prototype_of(state.temperament, name)
        names = prototype.tendencies if prototype else ()
        if not _REACHING_OUT.isdisjoint(names) and _is_guarded(state, name):
            names = ("set_boundary", *(each for each in names if each not in _REACHING_OUT))
        for tendency in names:
            total = tendencies.get(tendency, 0.0)
            tendencies[tendency] = total + (1 - total) * intensity
    return _ranked(tendencies)


def _is_guarded(state: State, label: str) -> bool:
    """Say whether the listener, or whoever this feeling is mostly toward, is wary or hostile."""
    levels = (each for each in current(state).feelings if each.name == label)
    person = state.audience or max(levels, key=lambda each: each.intensity).toward
    return person is not None and bond_with(state, person).stage in GUARDED


def restraints(state: State, mood: Feeling) -> list[str]:
    """Return the tendencies of the mood's label that hold an agent back, such as "pause"."""
    prototype = prototype_of(state.temperament, mood.name)
    return [each for each in prototype.tendencies if each in _RESTRAINTS] if prototype else []


def stuck_tendencies(active_alarms: Sequence[Alarm]) -> dict[str, float]:
    """Return each stage that has been reached, as a tendency with a strength."""
    strengths: dict[str, float] = {}
    for alarm in active_alarms:
        for stage in (alarm.stage, "change_approach"):
            strengths[stage] = max(alarm.level, strengths.get(stage, 0.0))
    return strengths


def streaks_of(state: State, active_alarms: Sequence[Alarm]) -> dict[str, str]:
    """Return the furthest stage of each failure's episode, by its id."""
    streaks: dict[str, str] = {}
    for alarm in active_alarms:
        episode_id = alarm.session.episode_id
        if alarm.source == "model":
            name = alarm.repeat and alarm.repeat.name
            ids = (
                e.id for e in reversed(state.episodes) if e.source == "model" and e.cause == name
            )
            episode_id = next(ids, None)
        if episode_id:
            streaks.setdefault(episode_id, alarm.stage)
    return streaks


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
    return edit_feeling(STEADY, name, min(intensity, 1.0))


def behind_mood(state: State) -> tuple[Episode, ...]:
    """Return the kept episodes that pushed the mood to where it is, the weightiest first."""
    temperament = state.temperament
    baseline = vector(temperament.baseline)
    direction = offset_from(baseline, vector(state.mood.dimensions))
    half_life = timedelta(hours=temperament.mood_half_lives.valence)
    weighed = []
    for episode in reversed(state.episodes):
        if episode.source == "reset":
            break
        if episode.source != "regulation":  # which leaves the mood alone
            along = sum(
                map(
                    mul, offset_from(baseline, estimate_mood_shift(temperament, episode)), direction
                )
            )
            half_lives = age(state, episode.updated_at) / half_life * temperament.pace
            weighed.append((along * 0.5**half_lives, episode))
    least = _NEGLIGIBLE * max([0.0, *(weight for weight, _ in weighed)])
    return tuple(each for weight, each in sorted(weighed, key=lambda w: -w[0]) if weight > least)


def offset_from(baseline: Vector, point: Sequence[float]) -> list[float]:
    return [(x - b) * scale for x, b, scale in zip(point, baseline, _AXIS_SCALES, strict=True)]


@lru_cache(maxsize=64)
def _directions(baseline: Vector) -> list[tuple[str, list[float]]]:
    directions = []
    for name in DERIVABLE:
        offset = offset_from(
            baseline, keep_on_its_side(baseline[0], vector(PROTOTYPES[name].dimensions))
        )
        if length := hypot(*offset):
            directions.append((name, [x / length for x in offset]))
    return directions


def _ranked(strengths: dict[str, float]) -> dict[str, float]:
    return dict(sorted(strengths.items(), key=itemgetter(1), reverse=True))
