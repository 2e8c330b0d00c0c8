"""Feelings from goals. The labels are FAtiMA's; the intensity, importance x change, GAMYGDALA's."""

from affect.core import checks, history
from affect.core.impact import GAINS, impact
from affect.core.state import State, level, now
from affect.core.unchecked import edit_episode

_EVEN = 0.5  # the likelihood of a goal that nothing is known about
_USUAL_IMPORTANCE = 0.5
_FEAR_FROM = 0.4  # a weaker fall gives concern
_LEAST_ENDING = 0.25  # an ending counts as at least this change, however well it was foreseen


def expect(state: State, goal: str, *, likelihood: float, importance: float | None = None) -> State:
    """Say how likely a goal now is, from 0 to 1.

    A rise gives hope, and a fall concern or fear. 1 settles the goal with satisfaction or relief,
    and 0 with disappointment or sadness, by what was expected. A new goal starts from even odds.
    `importance`, in 0..1, scales it all; it is 0.5 at first, and then stays as last given.
    Repeating the same numbers returns `state` itself.
    """
    checks.instance("state", state, State)
    goal = checks.text("goal", goal)
    likelihood = checks.number("likelihood", likelihood, 0, 1)
    known = history.about(state, "goal", goal, open_only=False)
    if importance is None:
        importance = known.importance if known else _USUAL_IMPORTANCE
    importance = checks.number("importance", importance, 0, 1)
    if known and (known.likelihood, known.importance) == (likelihood, importance):
        return state

    episode = history.recurred(known) if known else history.begin(state, "goal", goal)
    foreseen = known.likelihood if known and known.is_open else None
    change = likelihood - (_EVEN if foreseen is None else foreseen)
    settled = likelihood in (0, 1)
    if settled:
        label = _ending(likelihood == 1, foreseen)
        intensity = importance * max(abs(change), _LEAST_ENDING)
        ceilings = {}
    else:
        intensity = importance * abs(change)
        label = "hope" if change > 0 else "fear" if intensity >= _FEAR_FROM else "concern"
        # News wears the opposite feeling down by its own size: a glimmer does not end a fear.
        ceilings = {"hope": 1.0, "concern": 1.0, "fear": 1.0}
        for opposite in ("concern", "fear") if change > 0 else ("hope",):
            ceilings[opposite] = level(state, opposite, episode.id) - intensity
    if intensity or settled:
        state = history.lower(state, episode.id, ceilings)
    episode = edit_episode(
        episode,
        likelihood=likelihood,
        importance=importance,
        resolved_at=now(state) if settled else None,
        resolution=None,
    )
    return impact(state, episode, {label: intensity} if intensity else {}, GAINS["expect"])


def _ending(reached: bool, foreseen: float | None) -> str:
    if reached:
        return "relief" if foreseen is not None and foreseen <= _EVEN else "satisfaction"
    return "sadness" if foreseen is not None and foreseen < _EVEN else "disappointment"
