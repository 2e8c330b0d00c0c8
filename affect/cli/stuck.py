"""Where an agent is stuck. A reading speaks of one context or session, and this of all."""

from typing import NamedTuple

from affect import State, inspect, switch_context
from affect.core.stuck.stages import stage_of
from affect.core.unchecked import edit_state


class Place(NamedTuple):
    stage: str
    context: str
    session: str | None


def contexts(state: State) -> list[str]:
    """Those in which something has happened, the latest felt first."""
    felt = [affect.context for affect in reversed(state.affects)]
    return list(dict.fromkeys(felt + [session.context for session in state.sessions]))


def stuck_places(state: State) -> list[Place]:
    """The furthest stage first."""
    places = [
        Place(stage, session.context, session.name)
        for session in reversed(state.sessions)
        if session.name and (stage := stage_of(session))
    ]
    nameless = tuple(session for session in state.sessions if not session.name)
    rest = edit_state(state, session=None, sessions=nameless)
    for context in contexts(rest):
        if stage := inspect(switch_context(rest, context)).stuck:
            places.append(Place(stage, context, None))
    return sorted(places, key=lambda place: place.stage != "stop_and_report")
