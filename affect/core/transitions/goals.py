"""Feelings from goals. The labels are FAtiMA's; the intensity, importance x change, GAMYGDALA's."""

from math import copysign

from affect._util import checks
from affect.core.mechanics import history
from affect.core.mechanics.dynamics import apply_bias
from affect.core.mechanics.impact import GAINS, impact
from affect.core.mechanics.levels import FLOOR, cap
from affect.core.records import Episode
from affect.core.state import State, level, now
from affect.core.unchecked import edit_episode

_EVEN = 0.5  # the likelihood of a goal that nothing is known about
_USUAL_IMPORTANCE = 0.5
_GLAD, _WORRIED = ("hope",), ("concern", "fear")
_FEAR_FROM = 0.4  # a weaker fall gives concern
_LEAST_ENDING = 0.25  # an ending counts as at least this change, however well it was foreseen


def expect(state: State, goal: str, *, likelihood: float, importance: float | None = None) -> State:
    """Say how likely a goal now is, from 0 to 1.

    A rise gives hope, and a fall concern or fear; news in one direction adds up. 1 settles the
    goal with satisfaction or relief, and 0 with disappointment or sadness, by what was expected.
    A new goal starts from even odds.
    `importance`, in 0..1, scales it all; it is 0.5 at first, and then stays as last given.
    Repeating the same numbers returns `state` itself.
    """
    checks.instance("state", state, State)
    goal = checks.text("goal", goal)
    likelihood = checks.number("likelihood", likelihood, 0, 1)
    known = history.with_cause(state, "goal", goal)
    if importance is None:
        importance = known.importance if known else _USUAL_IMPORTANCE
    importance = checks.number("importance", importance, 0, 1)
    if known and (known.likelihood, known.importance) == (likelihood, importance):
        return state

    episode = history.occur(state, known, "goal", goal)
    foreseen = known.likelihood if known and known.is_open else None
    change = likelihood - (_EVEN if foreseen is None else foreseen)
    episode = edit_episode(episode, likelihood=likelihood, importance=importance, resolution=None)
    if likelihood in (0, 1):
        ending = {_ending(likelihood == 1, foreseen): importance * max(abs(change), _LEAST_ENDING)}
        state = cap(state, episode.id, {})
        episode = edit_episode(episode, resolved_at=now(state), trend=0.0)
        episode, given = apply_bias(state, episode, ending if importance else {})
        return impact(state, episode, given, GAINS["expect"])
    episode = edit_episode(episode, resolved_at=None)
    if not importance * change:
        return impact(state, episode, {}, GAINS["expect"])
    return _news(state, episode, importance * change)


def _news(state: State, episode: Episode, news: float) -> State:
    alike, opposite = (_GLAD, _WORRIED) if news > 0 else (_WORRIED, _GLAD)
    episode, given = apply_bias(state, episode, {alike[0]: abs(news)})
    size, levels = given[alike[0]], {name: level(state, name, episode.id) for name in alike}

    # It builds on what is still felt of the news before it, or on what was too slight to be felt.
    label, earlier = alike[0], 0.0
    if episode.trend * news > 0:
        if abs(episode.trend) < FLOOR:
            earlier = abs(episode.trend)
        else:
            label = max(levels, key=levels.__getitem__)
            earlier = levels[label]
    total = min(earlier + size, 1.0)

    # News wears the opposite feeling down by its own size: a glimmer does not end a fear.
    ceilings = dict.fromkeys(alike, 1.0)
    ceilings |= {name: level(state, name, episode.id) - size for name in opposite}
    if label == "concern" and total >= _FEAR_FROM:
        label = "fear"
        if earlier >= FLOOR:  # the concern has become this fear
            ceilings["concern"] = 0.0
    episode = edit_episode(episode, trend=copysign(total, news))
    state = cap(state, episode.id, ceilings)
    return impact(state, episode, {label: total}, GAINS["expect"])


def _ending(reached: bool, foreseen: float | None) -> str:
    if reached:
        return "relief" if foreseen is not None and foreseen <= _EVEN else "satisfaction"
    return "sadness" if foreseen is not None and foreseen < _EVEN else "disappointment"
