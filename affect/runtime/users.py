"""What passes between an agent's own state and the states of its users."""

from typing import Any

from affect.core.state import State
from affect.core.temperament import Temperament
from affect.core.transitions import forget
from affect.core.transitions.restore import erased_since

CONTEXT = "default"  # on every machine: a user's requests may reach any worker


def first_state(user: str, agent: State, temperament: Temperament | None, context: str) -> State:
    """Start a user. It notes their past erasure, so that a restore can tell a later one."""
    digest = forget.name_digest(user)
    marks = tuple(mark for mark in agent.erased_people if mark.startswith(digest))
    return State(temperament=temperament or agent.temperament, context=context, erased_people=marks)


def restorable(user: str, agent: State, present: State | None, saved: State) -> State | None:
    """Return what may go back into a user's state, or None if they were erased since the save."""
    if erased_since(agent, saved, {user}):
        return None
    absent = forget.names_in(saved) - forget.names_in(present or State())
    saved = forget.without_people(saved, erased_since(agent, saved, absent))
    # The save may be of the agent's own state. Other people's conversations stay there.
    listeners = {each.audience for each in saved.episodes}
    listeners |= {each.audience for affect in saved.affects for each in affect.feelings}
    return forget.without_people(saved, {name for name in listeners if name and name != user})


def merge_exports(own: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    both = {key: own[key] + shared[key] for key in ("episodes", "feelings")}
    if own["bond"] and shared["bond"]:
        return own | both | {"shared_bond": shared["bond"]}
    return own | both | {"bond": own["bond"] or shared["bond"]}
