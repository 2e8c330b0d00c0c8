"""All that a state holds of one person, as data to give them."""

from typing import Any

import attrs

from affect._util import checks
from affect.core.mechanics.bonds import find_bond
from affect.core.readings.audiences import redacted, visible_to_audience, without_others_names
from affect.core.readings.bonds import bond
from affect.core.records import Episode, Feeling
from affect.core.state import State
from affect.core.temperament import prototype_of
from affect.formats.codec import unstructure

_BOOKKEEPING = ("detailed", "trend", "tint", "written_in")


def export_person(state: State, person: str) -> dict[str, Any]:
    """Return a person's `bond`, `episodes` and active `feelings`, as data for `json.dumps`.

    These are what `forget_person` would remove. An episode toward them from somebody else's
    conversation comes without its texts, which are that other person's.
    """
    state, person = visible_to_audience(state), checks.person("person", person)

    def is_theirs(record: Episode | Feeling) -> bool:
        return person in (record.audience, record.toward)

    def episode(each: Episode) -> dict[str, Any]:
        if each.audience == person:
            each = without_others_names(each, person)
        elif each.audience is not None:
            each = attrs.evolve(redacted(state, each), audience=None, toward=person)
        return {key: value for key, value in unstructure(each).items() if key not in _BOOKKEEPING}

    feelings = [
        {"name": each.name, "intensity": each.intensity, "episode_id": each.episode_id}
        for affect in state.affects
        for each in filter(is_theirs, affect.feelings)
        if each.audience in (None, person) or prototype_of(state.temperament, each.name)
    ]
    return {
        "person": person,
        "bond": attrs.asdict(bond(state, person)) if find_bond(state, person) else None,
        "episodes": [episode(each) for each in state.episodes if is_theirs(each)],
        "feelings": feelings,
    }
