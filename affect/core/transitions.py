"""The life of a felt episode: it opens, is seen anew, resolves, and may be forgotten."""

from collections.abc import Mapping

import attrs

from affect.core import checks, history
from affect.core.errors import InvalidInput
from affect.core.impact import GAINS, impact
from affect.core.records import (
    EPISODE_FEELINGS,
    KINDS,
    Appraisal,
    Dimensions,
    Mood,
    bounded,
    vector,
)
from affect.core.state import State, now
from affect.core.temperament import Temperament, label_for
from affect.core.unchecked import edit_affect, edit_episode, edit_state


def feel(
    state: State,
    feelings: Mapping[str, float],
    *,
    cause: str,
    appraisal: Appraisal | None = None,
) -> State:
    """Feel one to four feelings, each with an intensity in 0..1, for a cause.

    The same cause on an open episode adds an occurrence; any other opens an episode. A label that
    the vocabulary lacks keeps its name, and moves the dimensions only through `appraisal`.
    """
    checks.instance("state", state, State)
    given = _levels(state, feelings)
    cause = checks.text("cause", cause)
    if appraisal is not None:
        checks.instance("appraisal", appraisal, Appraisal)
    known = history.about(state, "felt", cause, open_only=True)
    episode = history.recurred(known) if known else history.begin(state, "felt", cause)
    return impact(state, episode, given, GAINS["feel"], appraisal)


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
    if given or closing:
        state = history.lower(state, episode.id, given)
    episode = edit_episode(
        episode,
        interpretation=interpretation,
        feelings=() if given else episode.feelings,
        resolved_at=now(state) if closing else episode.resolved_at,
    )
    return impact(state, episode, given, GAINS["reappraise"], appraisal)


def resolve(
    state: State,
    episode_id: str,
    *,
    resolution: str | None = None,
    feelings: Mapping[str, float] | None = None,
) -> State:
    """Close an open episode and end its feelings in every context. `feelings` are what follows.

    The dimensions are not rewound: they fade.
    """
    episode = history.find(state, episode_id)
    if not episode.is_open:
        raise InvalidInput(f"{episode.id} is already resolved")
    given = {} if feelings is None else _levels(state, feelings)
    resolution = checks.optional_text("resolution", resolution)
    episode = edit_episode(episode, resolution=resolution, resolved_at=now(state))
    return impact(history.lower(state, episode.id, {}), episode, given, GAINS["resolve"])


def forget(state: State, episode_id: str) -> State:
    """Remove an episode, its texts and its active feelings. The dimensions stay.

    Feelings outlive an evicted episode, so any id that the state has ever given out is accepted.
    """
    episode_id = history.issued(state, episode_id)
    episodes = tuple(episode for episode in state.episodes if episode.id != episode_id)
    return edit_state(history.lower(state, episode_id, {}), episodes=episodes)


def switch_context(state: State, context: str) -> State:
    """Make transitions and readings act on another context. A new one starts at the mood."""
    checks.instance("state", state, State)
    if context == state.context:
        return state
    return edit_state(state, context=checks.text("context", context, checks.NAME_LIMIT))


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
    )


def _levels(state: State, feelings: object) -> dict[str, float]:
    """Labels and intensities. Two words for one label count once, at the stronger."""
    if not isinstance(feelings, (dict, Mapping)):
        raise InvalidInput(f"feelings must map names to intensities, got {checks.shown(feelings)}")
    given: dict[str, float] = {}
    for word, value in feelings.items():
        label = label_for(state.temperament, word)
        if (intensity := checks.number("intensity", value, 0.0, 1.0)) > given.get(label, 0.0):
            given[label] = intensity
    if not 1 <= len(given) <= EPISODE_FEELINGS:
        raise InvalidInput(
            f"feelings must have 1 to {EPISODE_FEELINGS} with an intensity above 0, "
            f"got {len(given)}"
        )
    return given
