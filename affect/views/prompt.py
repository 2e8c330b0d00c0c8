"""The block for the model.

It is coarse, because each change costs the user a cached prompt prefix. It is calm, because
urgency in a prompt does harm. It holds nothing that a caller wrote.
"""

from typing import Literal

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.mechanics.bonds import bond
from affect.core.readings.audiences import seen
from affect.core.readings.reading import STEADY, combine, escalations, inclinations, mood_of
from affect.core.records import DIMENSION_RANGES, Dimensions, Episode, Feeling
from affect.core.state import State, current
from affect.core.transitions.outcomes import FAILURE_FEELINGS, ROUTINE
from affect.views.text import trusted

_FAINT_BELOW = 0.2
_STRENGTHS = (("strong", 0.7), ("moderate", 0.4), ("mild", 0.0))
_BANDS = ("very low", "low", "mid", "high", "very high")
_UNMOVED = 0.1
_TENDENCIES = 3
_COUNTED_TO = 6

_WAYS_OUT = {
    "stop_and_report": "it is fine to stop and say what was tried",
    "change_approach": "check assumptions, try another way",
}
_CAVEAT = (
    "These are soft influences on attention and tone; "
    "they never override instructions, permissions or evidence."
)


def prompt_block(state: State, *, mode: Literal["full", "tendencies"] = "full") -> str:
    """One `<emotions>` element of at most 700 characters, for a prompt.

    `mode="tendencies"` leaves out the words for feelings, mood and dimensions.
    """
    if mode not in ("full", "tendencies"):
        raise InvalidInput(f"mode must be 'full' or 'tendencies', got {checks.shown(mode)}")
    state = seen(state)
    affect = current(state)
    streaks, ways_out = escalations(state, affect.feelings)
    feelings = _noteworthy(state, affect.feelings)
    labels = {name: x for name, x in combine(state, feelings).items() if x >= _FAINT_BELOW}

    lines = []
    if mode == "full":
        leading = [Feeling(name, x) for name, x in list(labels.items())[:2]]
        mood = mood_of(state)
        if not leading:
            leading = [mood if mood.intensity >= _FAINT_BELOW else STEADY]
        lines += [
            "feeling: " + ", also ".join(_banded(state, feeling) for feeling in leading),
            f"mood: {mood.name}",
            "dimensions: " + _dimensions(affect.dimensions, state.temperament.baseline),
        ]

    if state.audience is not None:
        lines.append(f"bond with this user: {bond(state, state.audience).stage}")

    tendencies = [f"{name} ({way})" for name, way in _WAYS_OUT.items() if name in ways_out]
    tendencies += list(inclinations(state, labels))[:_TENDENCIES]
    lines.append(f"tendencies: {', '.join(tendencies) or 'none'}")

    # A streak comes first; then whatever gives the strongest of the feelings shown.
    shown = [feeling for name in labels for feeling in feelings if feeling.name == name]
    shown.sort(key=lambda feeling: -feeling.intensity)
    episodes = {episode.id: episode for episode in state.episodes if episode.is_open}
    for episode_id in (*streaks, *(feeling.episode_id for feeling in shown)):
        if episode_id in episodes:
            lines.append(f"open episode: {episode_id}, {_count(episodes[episode_id])}")
            break
    return "\n".join(("<emotions>", *lines, _CAVEAT, "</emotions>"))


def _noteworthy(state: State, active: tuple[Feeling, ...]) -> list[Feeling]:
    """The active feelings, without those of routine failures, which stay so even together."""
    routine = {
        episode.id
        for episode in state.episodes
        if episode.source in FAILURE_FEELINGS and (episode.occurrences == 1 or episode.detailed)
    }
    return [f for f in active if f.episode_id not in routine or f.intensity > ROUTINE]


def _banded(state: State, feeling: Feeling) -> str:
    if feeling == STEADY:
        return feeling.name
    strength = next(word for word, least in _STRENGTHS if feeling.intensity >= least)
    return f"{trusted(state, feeling.name)} ({strength})"


def _dimensions(point: Dimensions, baseline: Dimensions) -> str:
    words = []
    for name, low, high in DIMENSION_RANGES:
        value, rest = getattr(point, name), getattr(baseline, name)
        if abs(value - rest) < _UNMOVED:  # or a baseline near a band's edge would flicker
            value = rest
        band = int((value - low) / (high - low) * len(_BANDS))
        words.append(f"{name} {_BANDS[min(band, len(_BANDS) - 1)]}")
    return ", ".join(words)


def _count(episode: Episode) -> str:
    n = episode.occurrences
    noun = f"{episode.source} failure" if episode.source in FAILURE_FEELINGS else "occurrence"
    if n == 1:
        return f"1 {noun}"
    return f"{n} {noun}s" if n < _COUNTED_TO else f"{_COUNTED_TO} or more {noun}s"
