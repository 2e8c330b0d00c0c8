"""The four ways in which a character takes events. Each does nothing at 0, its default.

No dynamic amplifies its own result: each only scales an event, within range, and none acts
between events.
"""

from collections.abc import Iterable, Mapping

from affect.core.mechanics.history import is_heard_here
from affect.core.mechanics.levels import Active
from affect.core.records import KINDS, Episode, Feeling
from affect.core.state import State, current, is_visible
from affect.core.temperament import tone
from affect.core.unchecked import edit_episode

_LEANING = 0.5  # at most, the share by which bias and mood together change an intensity
_MOOD_REACH = 0.5  # how far from the baseline a mood's valence counts in full
_DULLING = 2.0


def apply_bias(
    state: State, episode: Episode, given: Mapping[str, float]
) -> tuple[Episode, Mapping[str, float]]:
    """Return the intensities as this character feels them, under `bias` and `congruence`.

    An episode keeps the tint of the mood in which its feelings began. Otherwise each restatement
    would be felt in the mood that the last one made, and a retry would not be harmless.
    """
    temperament = state.temperament
    if not (temperament.bias or temperament.congruence):
        return episode, given
    active, _ = current(state)._columns
    if temperament.congruence and episode.id not in [each.episode_id for each in active]:
        lead = state.mood.dimensions.valence - temperament.baseline.valence
        episode = edit_episode(episode, tint=_within_one(lead / _MOOD_REACH))
    lean = _LEANING * _within_one(temperament.bias + temperament.congruence * episode.tint)
    return episode, {
        label: min(x * (1 + lean * tone(temperament, label)), 1.0) for label, x in given.items()
    }


def freshness(state: State, episode: Episode, given: Iterable[str]) -> float:
    """Return how much of an event reaches the dimensions and the mood, under `habituation`."""
    totals = dict.fromkeys(given, 0.0)
    for f, level in zip(*current(state)._columns, strict=True):
        if f.name in totals and f.episode_id != episode.id and is_visible(state, f):
            totals[f.name] += level
    active = min(totals.values(), default=0)
    return 1 / (1 + _DULLING * state.temperament.habituation * active)


def contrast(
    state: State,
    episode: Episode,
    feelings: Active,
    given: Mapping[str, float],
    rises: Mapping[str, float],
) -> None:
    """Let the feelings that rose wear down their opposites, by `contrast`."""
    temperament = state.temperament
    kept = {-1: 1.0, 0: 1.0, 1: 1.0}
    for label, rise in rises.items():
        if opposite := -tone(temperament, label):
            kept[opposite] = min(kept[opposite], 1 - temperament.contrast * rise)
    # A good joke must not clear the frustration of a tool that is still failing.
    spared = {
        e.id for e in state.episodes if e.resolved_at is None and KINDS[e.source] == "failure"
    }

    def share(feeling: Feeling) -> float:
        if (worn := kept[tone(temperament, feeling.name)]) == 1 or feeling.episode_id in spared:
            return 1.0
        is_given = feeling.episode_id == episode.id and feeling.name in given
        is_here = is_visible(state, feeling) and is_heard_here(state, feeling)
        return worn if is_here and not is_given else 1.0

    feelings.scale(share)


def _within_one(x: float) -> float:
    return min(max(x, -1.0), 1.0)
