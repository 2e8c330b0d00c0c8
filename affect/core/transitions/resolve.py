"""Closing an episode, or seeing it differently."""

from collections.abc import Mapping

from affect._util import checks
from affect.core.mechanics import bonds, history
from affect.core.mechanics.dynamics import apply_bias
from affect.core.mechanics.impact import GAINS, impact
from affect.core.mechanics.levels import FLOOR, Active, Levels, cap
from affect.core.records import KINDS, Appraisal, Episode
from affect.core.state import State, current, now
from affect.core.transitions.feel import given_levels
from affect.core.unchecked import edit_episode
from affect.errors import InvalidInput


def resolve(
    state: State,
    episode_id: str | None = None,
    *,
    cause: str | None = None,
    resolution: str | None = None,
    feelings: Mapping[str, float] | None = None,
) -> State:
    """Close an open episode and end its feelings in every context. `feelings` are what follows.

    Name the episode by its id or by its `cause`. The dimensions are left to fade. Resolving a
    quarrel forgives it. An evicted episode can be resolved by its id for as long as it has a
    feeling, but there is then nowhere to keep `resolution`.
    """
    episode = history.find(state, history.identify(state, episode_id, cause))
    if not episode.is_open:
        raise InvalidInput(f"{episode.id} is already resolved")
    given = {} if feelings is None else given_levels(state, feelings)
    resolution = checks.optional_text("resolution", resolution)
    episode, felt = apply_bias(state := cap(state, episode.id, {}), episode, given)
    state = _revise_bond(state, episode, felt)
    episode = edit_episode(episode, resolution=resolution, resolved_at=now(state))
    episode = history.mark_written(episode, "resolution", state.session)
    return impact(state, episode, felt, GAINS["resolve"])


def reappraise(
    state: State,
    episode_id: str | None = None,
    *,
    cause: str | None = None,
    interpretation: str,
    feelings: Mapping[str, float] | None = None,
    appraisal: Appraisal | None = None,
    resolve: bool = False,
) -> State:
    """See an episode differently. Name it by its id or by its `cause`.

    `feelings` replace the episode's, in every context; `appraisal` is merged into its own. With
    `resolve` the episode also closes, and only the feelings given here stay. A quarrel is forgiven
    as far as its hard feelings are gone.
    """
    episode = history.find(state, history.identify(state, episode_id, cause))
    if KINDS[episode.source] == "record":
        raise InvalidInput(f"{episode.id} records a {episode.source} and cannot be reappraised")
    interpretation = checks.text("interpretation", interpretation)
    given = {} if feelings is None else given_levels(state, feelings)
    if appraisal is not None:
        checks.instance("appraisal", appraisal, Appraisal)
    closing = checks.flag("resolve", resolve) and episode.is_open
    episode, felt = apply_bias(state, episode, given)
    if given or closing:
        state = _revise_bond(cap(state, episode.id, felt), episode, felt)
    episode = edit_episode(
        history.mark_written(episode, "interpretation", state.session),
        interpretation=interpretation,
        feelings=() if given else episode.feelings,
        resolved_at=now(state) if closing else episode.resolved_at,
    )
    return impact(state, episode, felt, GAINS["reappraise"], appraisal)


def _revise_bond(state: State, episode: Episode, felt: Levels) -> State:
    """Forgive as much of an episode as is no longer resented, and count what is newly felt."""
    # The model can resolve and reappraise, and must move no bond but its listener's.
    if episode.toward is None or state.audience not in (None, episode.toward):
        return state
    old = _harm(state, {each.name: each.intensity for each in episode.feelings})
    new = _harm(state, felt)
    if new < old or not new:
        share = 1 - new / old if new else 1.0
        state = bonds.pardon(state, episode.toward, share, episode_id=episode.id)
    rises = Active(current(state)).raise_to(felt, episode)
    # What the episode has cost already is not charged again.
    rises = {
        k: x for k, x in rises.items() if x >= FLOOR and (new > old or not _harm(state, {k: x}))
    }
    if not rises:
        return state
    return bonds.move(state, episode.toward, episode.id, bonds.pulls(state.temperament, rises))


def _harm(state: State, feelings: Levels) -> float:
    return -sum(min(pull, 0.0) for pull in bonds.pulls(state.temperament, feelings))
