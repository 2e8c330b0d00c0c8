"""Selecting the context, session and audience that a state acts on, and its temperament."""

from affect._util import checks
from affect._util.editors import editor
from affect.core.mechanics.bonds import settle
from affect.core.mechanics.eviction import trim_kind
from affect.core.records import Dimensions, Mood, bounded, vector
from affect.core.state import State
from affect.core.temperament import Temperament, check_temperament
from affect.core.unchecked import edit_affect, edit_state

_selected = editor(State, "session", "audience")


def switch_context(state: State, context: str) -> State:
    """Make transitions and readings act on another context. A new one starts at the mood."""
    checks.instance("state", state, State)
    if context == state.context:
        return state
    return edit_state(state, context=checks.name("context", context))


def switch_session(state: State, session: str | None) -> State:
    """Make outcomes and readings act on a session: one conversation, or one subagent.

    None selects no session. Feelings belong to the agent, but being stuck belongs to a session.
    """
    checks.instance("state", state, State)
    session = checks.optional_name("session", session)
    return state if session == state.session else edit_state(state, session=session)


def switch_audience(state: State, audience: str | None) -> State:
    """Say who is listening. None is the owner, who sees everything.

    For a named audience, every reading, view and transition acts as if other people's episodes,
    feelings and bonds did not exist. The owner's episodes appear without their texts, and cannot
    be changed. The `State` itself still holds everything: never hand it to a listener.
    """
    checks.instance("state", state, State)
    audience = checks.optional_person("audience", audience)
    return state if audience == state.audience else edit_state(state, audience=audience)


def select(state: State, session: str | None, audience: str | None) -> State:
    """Select a session and an audience whose names have been checked."""
    if session == state.session and audience == state.audience:
        return state
    return _selected(state, session, audience)


def switch_temperament(state: State, temperament: Temperament) -> State:
    """Give a state another temperament. Feelings, episodes and bonds stay.

    The mood and the affects move with the baseline, so a state at rest stays at rest. A smaller
    `episode_limit` evicts.
    """
    before = checks.instance("state", state, State).temperament
    old, new = vector(before.baseline), vector(check_temperament(temperament).baseline)

    def moved(point: Dimensions) -> Dimensions:
        if old == new:
            return point
        return bounded(n + (x - o) for x, o, n in zip(vector(point), old, new, strict=True))

    episodes = list(state.episodes)
    for sample in {(each.source, each.audience): each for each in episodes}.values():
        trim_kind(episodes, sample, temperament.episode_limit)
    # The time so far has passed at the old rates.
    is_same_rate = all(
        getattr(before, name) == getattr(temperament, name)
        for name in ("pace", "bond_half_life_days")
    )
    return edit_state(
        state,
        temperament=temperament,
        mood=Mood(moved(state.mood.dimensions)),
        affects=tuple(edit_affect(a, dimensions=moved(a.dimensions)) for a in state.affects),
        episodes=tuple(episodes),
        ties=state.ties if is_same_rate else settle(state),
    )
