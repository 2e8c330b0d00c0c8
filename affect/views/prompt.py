"""The block for the model.

It is coarse, because each change costs the user a cached prompt prefix. It is calm, because
urgency in a prompt does harm. It holds nothing that a caller wrote.
"""

from typing import Literal

from affect._util import checks
from affect.core.mechanics.impact import centre_of, mix
from affect.core.readings import reading
from affect.core.readings.audiences import visible_to_audience, without_other_sessions_acts
from affect.core.readings.bonds import bond
from affect.core.records import DIMENSION_RANGES, Episode, Feeling, vector
from affect.core.state import State, current
from affect.core.stuck.digests import digest
from affect.core.stuck.stages import alarms, in_view, selected
from affect.core.transitions.outcomes import FAILURE_FEELINGS, ROUTINE
from affect.core.unchecked import edit_affect, edit_state
from affect.views.character import character_block
from affect.views.text import label_for_prompt

_MODES = ("full", "tendencies", "character")
_FAINT_BELOW = 0.2
_STRENGTHS = (("strong", 0.7), ("moderate", 0.4), ("mild", 0.0))
_BANDS = ("very low", "low", "mid", "high", "very high")
_MID = _BANDS.index("mid")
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


def prompt_block(
    state: State,
    *,
    mode: Literal["full", "tendencies", "character"] = "full",
    share_causes: bool = False,
) -> str:
    """Return a few lines for the model's prompt. No cause, name or message is ever in them.

    "full" is one `<emotions>` element of at most 700 characters, for an agent at work.
    "tendencies" leaves out its feelings, mood and dimensions. "character" is a few plain sentences
    for a model that plays someone: what it feels, how it regards the listener, and how that shows.

    In a session with no audience, what people did in other sessions shows only in the mood. Pass
    `share_causes=True` if all sessions are one person's.
    """
    checks.one_of("mode", mode, _MODES)
    whole = checks.instance("state", state, State)
    if not checks.flag("share_causes", share_causes):
        state = without_other_sessions_acts(state)
    state = _without_routine(state)
    if mode == "character":
        return character_block(state)
    state = visible_to_audience(state)
    active, mood = current(state).feelings, reading.mood_of(state)
    labels = {name: x for name, x in reading.combine(state, active).items() if x >= _FAINT_BELOW}
    active_alarms = alarms(in_view(state))

    lines = []
    if mode == "full":
        leading = reading.leading(state, labels)
        lines += [
            "feeling: " + (", also ".join(_banded(state, each) for each in leading) or "steady"),
            f"mood: {mood.name}",
            "dimensions: " + _dimensions(state, leading),
        ]
    if state.audience is not None:
        lines.append(f"bond with this user: {bond(state, state.audience).stage}")

    stages = reading.stuck_tendencies(active_alarms)
    # Persisting is what a stuck agent is being told not to do.
    inclined = [
        name for name in reading.inclinations(state, labels) if name != "persist" or not stages
    ]
    tendencies = [f"{name} ({way})" for name, way in _WAYS_OUT.items() if name in stages]
    tendencies += dict.fromkeys(inclined[:_TENDENCIES] + reading.restraints(state, mood))
    lines.append(f"tendencies: {', '.join(tendencies) or 'none'}")

    # A stuck session's failure comes first; then whatever gives the strongest feeling shown.
    shown = [feeling for name in labels for feeling in active if feeling.name == name]
    shown.sort(key=lambda feeling: -feeling.intensity)
    episodes = {episode.id: episode for episode in whole.episodes if episode.is_open}
    for episode_id in (
        *reading.streaks_of(whole, active_alarms),
        *(each.episode_id for each in shown),
    ):
        if episode_id in episodes and (count := _count(state, episodes[episode_id])):
            lines.append(f"open episode: {episode_id}, {_counted(episodes[episode_id], count)}")
            break
    return "\n".join(("<emotions>", *lines, _CAVEAT, "</emotions>"))


def _without_routine(state: State) -> State:
    """Drop the faint feelings of routine failures, which must not add up to a noticeable one."""
    failures = {episode.id for episode in state.episodes if episode.source in FAILURE_FEELINGS}
    if not failures:
        return state
    affect = current(state)
    kept = tuple(
        f for f in affect.feelings if f.episode_id not in failures or f.intensity > ROUTINE
    )
    return edit_state(state, affects=(edit_affect(affect, feelings=kept),))


def _banded(state: State, feeling: Feeling) -> str:
    strength = next(word for word, least in _STRENGTHS if feeling.intensity >= least)
    return f"{label_for_prompt(state, feeling.name)} ({strength})"


def _dimensions(state: State, leading: list[Feeling]) -> str:
    """Name each dimension's band. It fades faster than a feeling, but must not contradict one."""
    point, baseline = vector(current(state).dimensions), vector(state.temperament.baseline)
    centre = centre_of(state.temperament, {each.name: each.intensity for each in leading})
    strength = max((each.intensity for each in leading), default=0.0)
    words = []
    for axis, (name, low, high) in enumerate(DIMENSION_RANGES):
        value, rest = point[axis], baseline[axis]
        if abs(value - rest) < _UNMOVED:  # or a baseline near a band's edge would flicker
            value = rest
        band = _band(value, low, high)
        if centre is not None:
            own = _band(centre[axis], low, high)
            felt = _band(mix(rest, centre[axis], strength), low, high)
            # Show the feeling's side of "mid" if it is strong enough, and never the other side.
            if own < _MID <= band:
                band = _MID - 1 if felt < _MID else _MID
            elif own > _MID >= band:
                band = _MID + 1 if felt > _MID else _MID
            elif own == felt == _MID and band == _band(rest, low, high):
                band = _MID
        words.append(f"{name} {_BANDS[band]}")
    return ", ".join(words)


def _band(value: float, low: float, high: float) -> int:
    return min(int((value - low) / (high - low) * len(_BANDS)), len(_BANDS) - 1)


def _count(state: State, episode: Episode) -> int:
    """Count an episode's occurrences. Of a failure, a session counts only its own."""
    if state.session is None or episode.source not in FAILURE_FEELINGS:
        return episode.occurrences
    if (session := selected(state)) is None:
        return 0
    if episode.source == "model":
        repeat = session.model_repeat
        return (
            min(repeat.count, episode.occurrences) if repeat and repeat.name == episode.cause else 0
        )
    tool, count = digest(episode.cause), 0
    for call in session.calls:
        if call.tool == tool:
            count = count + 1 if call.ok is False else count if call.level else 0
    return min(count, episode.occurrences)


def _counted(episode: Episode, count: int) -> str:
    noun = f"{episode.source} failure" if episode.source in FAILURE_FEELINGS else "occurrence"
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s" if count < _COUNTED_TO else f"{_COUNTED_TO} or more {noun}s"
