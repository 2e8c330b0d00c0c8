"""Comfort: for some hours after a person's distress, the agent is gentle and takes no offence."""

from datetime import timedelta

import attrs

from affect.core.mechanics.history import conversation
from affect.core.records import Comfort, Episode
from affect.core.state import BOND_LIMIT, State, age, now
from affect.core.unchecked import edit_state

_HOUR = timedelta(hours=1)


def hours_left(state: State, comfort: Comfort) -> float:
    return comfort.hours - age(state, comfort.since) / _HOUR


def comforts_of(state: State, person: str | None) -> list[Comfort]:
    """Return the comforts that still hold for a person, or for this session's nameless speaker."""
    here = (None, conversation(state))
    return [
        each
        for each in state.comforts
        if each.toward == person and (person or each.heard_in in here)
        if hours_left(state, each) > 0
    ]


def begin(state: State, distress: Episode, strength: float) -> State:
    """Comfort whoever is in distress, to the latest end that any distress of theirs has given."""
    origin = {name: getattr(distress, name) for name in ("audience", "toward", "heard_in")}
    hours, kept = state.temperament.comfort_hours * strength, []
    for each in state.comforts:
        if all(getattr(each, name) == value for name, value in origin.items()):
            hours = max(hours, hours_left(state, each))
        elif hours_left(state, each) > 0:
            kept.append(each)
    if hours > 0:
        kept.append(Comfort(episode_id=distress.id, since=now(state), hours=hours, **origin))
    return edit_state(state, comforts=tuple(kept[-BOND_LIMIT:]))


def cheer(state: State, person: str | None) -> State:
    """End the gentle wording. The grace goes on, or good news could cost a person their bond."""
    theirs = [c for c in comforts_of(state, person) if person or c.heard_in == conversation(state)]
    comforts = (attrs.evolve(c, is_cheered=True) if c in theirs else c for c in state.comforts)
    return edit_state(state, comforts=tuple(comforts))
