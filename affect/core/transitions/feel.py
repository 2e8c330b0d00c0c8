"""Feeling something for a cause."""

from collections.abc import Mapping
from datetime import timedelta

from affect._util import checks, warn_once
from affect.core.mechanics import bonds, comfort, history
from affect.core.mechanics.dynamics import apply_bias
from affect.core.mechanics.impact import GAINS, impact
from affect.core.mechanics.levels import FLOOR, Levels
from affect.core.records import EPISODE_FEELINGS, Appraisal, Episode
from affect.core.state import State, age
from affect.core.temperament import label_for, prototype_of
from affect.core.unchecked import edit_episode
from affect.core.words.vocabulary import misspelt
from affect.errors import InvalidInput

_RETRY = timedelta(seconds=2)


def feel(
    state: State,
    feelings: Mapping[str, float],
    *,
    cause: str,
    appraisal: Appraisal | None = None,
    toward: str | None = None,
    significance: float = 1.0,
) -> State:
    """Feel one to four feelings, each with an intensity in 0..1, for a cause.

    The same cause on an open episode adds an occurrence; any other opens an episode. A label that
    the vocabulary lacks keeps its name, and moves the dimensions only through `appraisal`.

    Feelings `toward` a person also move the bond with them, unless the same cause came in the last
    two seconds, as a retry does. `significance`, from 1 to 10, is for the rare event that changes
    a bond at once, such as a rescue or a murder. Its episode is the last to be evicted. Without it,
    hard feelings toward someone who has lately been in distress are felt as concern.
    """
    checks.instance("state", state, State)
    given = given_levels(state, feelings)
    cause = checks.text("cause", cause)
    if appraisal is not None:
        checks.instance("appraisal", appraisal, Appraisal)
    if toward is not None:
        toward = checks.person("toward", toward)
    significance = checks.number("significance", significance, 1.0, 10.0)
    if toward is not None and significance == 1 and comfort.comforts_of(state, toward):
        given = _excused(state, given)
    known = history.with_cause(state, "felt", cause, toward)
    episode = history.occur(state, known, "felt", cause, toward)
    if significance > episode.significance:
        episode = edit_episode(episode, significance=significance)
    episode, felt = apply_bias(state, episode, given)
    if toward is not None and (counted := _feelings_for_bond(state, known, felt, significance)):
        pulled = bonds.pulls(state.temperament, counted)
        state = bonds.move(state, toward, episode.id, pulled, significance)
    return impact(state, episode, felt, GAINS["feel"], appraisal)


def _excused(state: State, given: Levels) -> dict[str, float]:
    """Turn each feeling that would hurt a bond into concern."""
    excused: dict[str, float] = {}
    for label, x in given.items():
        label = "concern" if min(bonds.pulls(state.temperament, {label: 1.0})) < 0 else label
        excused[label] = max(x, excused.get(label, 0.0))
    return excused


def _feelings_for_bond(
    state: State, known: Episode | None, felt: Levels, significance: float
) -> Levels:
    """Return what counts for the bond. In a retry, only what is stronger than before counts."""
    if known and significance <= known.significance and _is_retry(state, known):
        active = [f for a in state.affects for f in a.feelings if f.episode_id == known.id]
        recorded = {each.name: each.intensity for each in known.feelings}
        felt = {k: x - recorded.get(k, 0.0) for k, x in felt.items()}
        # An episode records only its four strongest labels; a fifth is among the active ones.
        felt = {k: x for k, x in felt.items() if k in recorded or all(f.name != k for f in active)}
    return {label: x for label, x in felt.items() if x >= FLOOR}


def _is_retry(state: State, known: Episode) -> bool:
    # The bond's time too, or a rain of blows a second apart would count as one.
    bond = bonds.find_bond(state, known.toward or "")
    times = (known.updated_at, bond.visited_at) if bond else (known.updated_at,)
    return all(age(state, time) <= _RETRY for time in times)


def given_levels(state: State, feelings: object) -> dict[str, float]:
    """Check a caller's feelings. Two words for one label count once, at the stronger."""
    given: dict[str, float] = {}
    for word, value in checks.mapping("feelings", feelings, "names to intensities").items():
        label = label_for(state.temperament, word)
        if (intensity := checks.number("intensity", value, 0.0, 1.0)) > given.get(label, 0.0):
            given[label] = intensity
        if prototype_of(state.temperament, label) is None and (meant := misspelt(label)):
            warn_once(
                f"{label!r} is no known feeling, and is kept as it is; did you mean {meant!r}?"
            )
    if not 1 <= len(given) <= EPISODE_FEELINGS:
        raise InvalidInput(
            f"expected 1 to {EPISODE_FEELINGS} feelings with an intensity above 0, got {len(given)}"
        )
    return given
