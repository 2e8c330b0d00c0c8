"""The life of a felt episode: it opens, is seen anew, resolves, and may be forgotten."""

from collections.abc import Mapping

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.mechanics import history
from affect.core.mechanics.bonds import faded
from affect.core.mechanics.dynamics import coloured
from affect.core.mechanics.impact import GAINS, impact
from affect.core.records import (
    EPISODE_FEELINGS,
    KINDS,
    Appraisal,
    Dimensions,
    Episode,
    Mood,
    bounded,
    vector,
)
from affect.core.state import State, now
from affect.core.temperament import Temperament, label_for
from affect.core.unchecked import edit_affect, edit_episode, edit_session, edit_state


def feel(
    state: State,
    feelings: Mapping[str, float],
    *,
    cause: str,
    appraisal: Appraisal | None = None,
    toward: str | None = None,
) -> State:
    """Feel one to four feelings, each with an intensity in 0..1, for a cause.

    The same cause on an open episode adds an occurrence; any other opens an episode. A label that
    the vocabulary lacks keeps its name, and moves the dimensions only through `appraisal`.
    Feelings `toward` a person also move the bond with them.
    """
    checks.instance("state", state, State)
    given = _levels(state, feelings)
    cause = checks.text("cause", cause)
    if appraisal is not None:
        checks.instance("appraisal", appraisal, Appraisal)
    if toward is not None:
        toward = checks.name("toward", toward)
    episode = history.felt(state, cause, toward)
    episode, felt = coloured(state, episode, given)
    return impact(state, episode, felt, GAINS["feel"], appraisal, bonding=True)


def reappraise(
    state: State,
    episode_id: str,
    *,
    interpretation: str,
    feelings: Mapping[str, float] | None = None,
    appraisal: Appraisal | None = None,
    resolve: bool = False,
) -> State:
    """See an episode differently.

    `feelings` replace the episode's, in every context; `appraisal` is merged into its own. With
    `resolve` the episode also closes, and only the feelings given here stay.
    """
    episode = history.find(state, episode_id)
    if KINDS[episode.source] == "record":
        raise InvalidInput(f"{episode.id} records a {episode.source} and cannot be reappraised")
    interpretation = checks.text("interpretation", interpretation)
    given = {} if feelings is None else _levels(state, feelings)
    if appraisal is not None:
        checks.instance("appraisal", appraisal, Appraisal)
    closing = checks.flag("resolve", resolve) and episode.is_open
    episode, felt = coloured(state, episode, given)
    if given or closing:
        state = history.lower(state, episode.id, felt)
    episode = edit_episode(
        episode,
        interpretation=interpretation,
        feelings=() if given else episode.feelings,
        resolved_at=now(state) if closing else episode.resolved_at,
    )
    bonding = _may_bond(state, episode)
    return impact(state, episode, felt, GAINS["reappraise"], appraisal, bonding=bonding)


def resolve(
    state: State,
    episode_id: str,
    *,
    resolution: str | None = None,
    feelings: Mapping[str, float] | None = None,
) -> State:
    """Close an open episode and end its feelings in every context. `feelings` are what follows.

    The dimensions are not rewound: they fade. An evicted episode's id is taken for as long as it
    has a feeling, though there is then nowhere to keep `resolution`.
    """
    episode = history.find(state, episode_id)
    if not episode.is_open:
        raise InvalidInput(f"{episode.id} is already resolved")
    given = {} if feelings is None else _levels(state, feelings)
    resolution = checks.optional_text("resolution", resolution)
    episode = edit_episode(episode, resolution=resolution, resolved_at=now(state))
    state = history.lower(state, episode.id, {})
    episode, felt = coloured(state, episode, given)
    return impact(state, episode, felt, GAINS["resolve"], bonding=_may_bond(state, episode))


def forget(state: State, episode_id: str) -> State:
    """Remove an episode, its texts and its active feelings. The dimensions and bonds stay.

    Feelings outlive an evicted episode, so any id that the state has ever given out is accepted.
    """
    episode_id = history.issued(state, episode_id)
    episodes = tuple(episode for episode in state.episodes if episode.id != episode_id)
    sessions = tuple(
        edit_session(each, episode_id=None) if each.episode_id == episode_id else each
        for each in state.sessions
    )
    return edit_state(history.lower(state, episode_id, {}), episodes=episodes, sessions=sessions)


def switch_context(state: State, context: str) -> State:
    """Make transitions and readings act on another context. A new one starts at the mood."""
    checks.instance("state", state, State)
    if context == state.context:
        return state
    return edit_state(state, context=checks.name("context", context))


def switch_temperament(state: State, temperament: Temperament) -> State:
    """Mood and affects move with the baseline, since they are named by where they lie from it."""
    old, new = vector(state.temperament.baseline), vector(temperament.baseline)

    def moved(point: Dimensions) -> Dimensions:
        if old == new:
            return point
        return bounded(n + (x - o) for x, o, n in zip(vector(point), old, new, strict=True))

    return attrs.evolve(
        state,
        temperament=temperament,
        mood=Mood(moved(state.mood.dimensions)),
        affects=tuple(edit_affect(a, dimensions=moved(a.dimensions)) for a in state.affects),
        ties=tuple(faded(state, tie) for tie in state.ties),  # so far, at the old pace
    )


def _may_bond(state: State, episode: Episode) -> bool:
    # The model can reappraise and resolve, and must move no bond but its listener's.
    return state.audience in (None, episode.toward)


def _levels(state: State, feelings: object) -> dict[str, float]:
    """Labels and intensities. Two words for one label count once, at the stronger."""
    given: dict[str, float] = {}
    for word, value in checks.mapping("feelings", feelings, "names to intensities").items():
        label = label_for(state.temperament, word)
        if (intensity := checks.number("intensity", value, 0.0, 1.0)) > given.get(label, 0.0):
            given[label] = intensity
    if not 1 <= len(given) <= EPISODE_FEELINGS:
        raise InvalidInput(
            f"feelings must have 1 to {EPISODE_FEELINGS} with an intensity above 0, "
            f"got {len(given)}"
        )
    return given
