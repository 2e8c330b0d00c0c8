"""All that a state holds of one person, as data to give them."""

from typing import Any

import attrs

from affect._util import checks
from affect.core.mechanics.bonds import find_bond
from affect.core.readings.audiences import redacted, visible_to_audience, without_others_names
from affect.core.readings.bonds import bond, bonds
from affect.core.records import Comfort, Episode, Feeling
from affect.core.state import State
from affect.core.temperament import prototype_of
from affect.core.transitions.switches import switch_audience
from affect.formats.codec import unstructure

_BOOKKEEPING = ("detailed", "trend", "tint", "written_in", "heard_in")


def export_person(state: State, person: str) -> dict[str, Any]:
    """Return a person's `bond`, `episodes`, active `feelings`, `sessions` and `comforts`.

    These are what `forget_person` would remove, as JSON data. An episode toward them comes without
    its texts, unless they were its audience. Of a user's own state, all is theirs, with `mood`,
    `affects` and `other_bonds` too.
    """
    checks.instance("state", state, State)
    person = checks.person("person", person)
    is_own = state.user == person and state.audience in (None, person)
    state = switch_audience(state, None) if is_own else visible_to_audience(state)
    readable = (person, None) if is_own else (person,)  # the audiences whose texts are theirs

    def is_theirs(record: Episode | Feeling | Comfort) -> bool:
        return is_own or person in (record.audience, record.toward)

    def episode(each: Episode) -> dict[str, Any]:
        if each.audience not in readable:
            toward = person if each.toward == person else None
            each = attrs.evolve(redacted(state, each), audience=None, toward=toward)
        elif not is_own:
            each = without_others_names(each, person)
        return _without(each, *_BOOKKEEPING)

    export = {
        "person": person,
        "bond": attrs.asdict(bond(state, person)) if find_bond(state, person) else None,
        "episodes": [episode(each) for each in state.episodes if is_theirs(each)],
        "feelings": [
            {"name": each.name, "intensity": each.intensity, "episode_id": each.episode_id}
            for affect in state.affects
            for each in filter(is_theirs, affect.feelings)
            if each.audience in readable or prototype_of(state.temperament, each.name)
        ],
        "sessions": [
            unstructure(each)
            for each in state.sessions
            if state.audience in (None, person)
            if is_own or (each.audience == person and not each.handovers)
        ],
        "comforts": [
            _without(each, "audience", "toward", "heard_in")
            for each in filter(is_theirs, state.comforts)
        ],
    }
    if is_own:
        export["mood"] = unstructure(state.mood.dimensions)
        export["affects"] = [_without(each, "feelings") for each in state.affects]
        export["other_bonds"] = [attrs.asdict(b) for b in bonds(state) if b.person != person]
    return export


def merge_exports(own: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """Join the export of a user's own state with that of the agent's."""
    both = {key: own[key] + shared[key] for key in shared if isinstance(shared[key], list)}
    if own["bond"] and shared["bond"]:
        return own | both | {"shared_bond": shared["bond"]}
    return own | both | {"bond": own["bond"] or shared["bond"]}


def _without(record: object, *names: str) -> dict[str, Any]:
    return {key: value for key, value in unstructure(record).items() if key not in names}
