"""Calming down on purpose. Both ways leave a record, and neither touches what happened."""

from collections.abc import Callable
from typing import NamedTuple

from affect._util import checks
from affect.core.mechanics import history
from affect.core.mechanics.impact import mix
from affect.core.mechanics.levels import Active, strongest
from affect.core.records import DIMENSIONS, Mood, bounded
from affect.core.state import State, current, is_visible, now
from affect.core.stuck.sessions import may_clear
from affect.core.stuck.stages import in_view
from affect.core.unchecked import edit_episode, edit_state
from affect.errors import InvalidInput

_HEADROOM = 0.25  # how far above the mood repeated regulation can push a dimension

_Move = Callable[[float, float], float]  # from a dimension's affect and mood to its new affect


def _to_mood(rate: float, *, floor: float = -1.0) -> _Move:
    return lambda x, mood: mix(x, max(mood, floor), rate)


def _to(target: float, rate: float) -> _Move:
    return lambda x, mood: mix(x, target, rate)


def _add(amount: float) -> _Move:
    return lambda x, mood: max(x, min(x + amount, mood + _HEADROOM))


class _Strategy(NamedTuple):
    moves: dict[str, _Move]
    keeps: float  # the share of each active feeling that stays
    adds: dict[str, float]


# The numbers are those of Letta's emotions mod.
STRATEGIES = {
    "ground": _Strategy(
        {"arousal": _to_mood(0.5), "agency": _to_mood(0.25, floor=0.25)}, 0.82, {"calm": 0.18}
    ),
    "accept": _Strategy({"arousal": _to_mood(0.18), "warmth": _add(0.04)}, 0.95, {"calm": 0.1}),
    "reframe": _Strategy(
        {"valence": _to_mood(0.3), "agency": _add(0.1), "curiosity": _add(0.1)},
        0.78,
        {"curiosity": 0.18, "hope": 0.12},
    ),
    "express": _Strategy({"arousal": _to(0, 0.12), "warmth": _add(0.05)}, 0.85, {"relief": 0.14}),
    "seek_clarity": _Strategy(
        {"agency": _add(0.08), "curiosity": _add(0.12)}, 0.86, {"curiosity": 0.2}
    ),
    "connect": _Strategy({"warmth": _to(0.84, 0.35), "valence": _add(0.08)}, 1.0, {"trust": 0.2}),
    "rest": _Strategy(
        {"arousal": _to(0.12, 0.55), "valence": _to_mood(0.24)}, 0.75, {"calm": 0.24}
    ),
    "distance": _Strategy(dict.fromkeys(DIMENSIONS, _to_mood(0.38)), 0.62, {"calm": 0.15}),
}


def regulate(state: State, strategy: str, *, reason: str | None = None) -> State:
    """Ease this context's affect and feelings. The mood and the history stay.

    The strategies are ground, accept, reframe, express, seek_clarity, connect, rest and distance.
    """
    checks.instance("state", state, State)
    name = strategy_named(strategy)
    moves, keeps, adds = STRATEGIES[name]
    record = edit_episode(
        history.occur(state, None, "regulation", checks.optional_text("reason", reason) or name),
        strategy=name,
        feelings=strongest((), adds),
        resolved_at=now(state),
    )
    affect = current(state)
    point = {dimension: getattr(affect.dimensions, dimension) for dimension in DIMENSIONS}
    for dimension, move in moves.items():
        point[dimension] = move(point[dimension], getattr(state.mood.dimensions, dimension))
    feelings = Active(affect)
    feelings.scale(lambda each: keeps if is_visible(state, each) else 1)
    feelings.raise_to(adds, record)
    return history.commit(state, record, state.mood, bounded(point.values()), feelings)


def reset(state: State, *, reason: str | None = None) -> State:
    """Return the mood and this context to the baseline. Episodes, bonds and other contexts stay.

    It also clears this session. With no session selected, it clears every session of the context.
    """
    checks.instance("state", state, State)
    cause = checks.optional_text("reason", reason) or "reset"
    record = edit_episode(history.occur(state, None, "reset", cause), resolved_at=now(state))
    others = Active(current(state))
    others.scale(lambda each: not is_visible(state, each))
    ended = [each for each in in_view(state) if may_clear(state, each)]
    state = edit_state(state, sessions=tuple(s for s in state.sessions if s not in ended))
    baseline = state.temperament.baseline
    return history.commit(state, record, Mood(baseline), baseline, others)


def strategy_named(word: object) -> str:
    name = checks.fold_label(word).replace(" ", "_") if isinstance(word, str) else ""
    if name not in STRATEGIES:
        raise InvalidInput(
            f"strategy must be one of {', '.join(STRATEGIES)}, got {checks.shown(word)}"
        )
    return name
