"""How the records of each released format become those of the next.

State files, rows, archived episodes and pickles all migrate here, so a record's fields may be JSON
data or Python objects. A released migration never changes. `upgrades.py` has the steps that
concern a whole state.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

import affect
from affect._util import checks

OLDEST, VERSION = 3, 6  # 1 and 2 are the formats of Letta's emotions mod

Fields = dict[str, Any]
_Class = TypeVar("_Class", bound=type)

# The fields that each format added, with the values that older records get.
_ADDED: dict[int, dict[str, Fields]] = {
    4: {
        "State": {"sessions": (), "ties": (), "session": None, "audience": None},
        "Temperament": {
            "patience": 1.0,
            "contrast": 0.0,
            "habituation": 0.0,
            "congruence": 0.0,
            "bias": 0.0,
            "aliases": (),
        },
        "Episode": {"audience": None, "toward": None, "detailed": False, "trend": 0.0, "tint": 0.0},
        "Feeling": {"audience": None, "toward": None},
    },
    5: {
        "State": {"erased_people": (), "erased_episodes": (), "archives": (), "lag": None},
        "Temperament": {
            "bond_gain": 1.0,
            "bond_loss": 1.0,
            "bond_half_life_days": 90.0,
            "acts": (),
        },
        "Prototype": {"liking": None, "trust": None, "word": None, "manner": None},
        "Episode": {"significance": 1.0, "act": None, "written_in": ()},
        "Session": {"handovers": 0, "repeat": None, "model_level": 0.0, "model_repeat": None},
        "StoredBond": {"stage": "stranger", "days_away": 0.0, "grievances": ()},
        "Feel": {"significance": 1.0},
    },
    6: {
        "State": {"comforts": (), "user": None},
        "Temperament": {"comfort_hours": 6.0},
        "Episode": {"heard_in": None},
        "Feeling": {"heard_in": None},
        "Session": {
            "stale": None,
            "must_stop": False,
            "calls_since_spoken": 16,
            "calls_until_judge": 0,
            "awaits_verdict": False,
        },
        "StoredBond": {"chat_room": 1.0},
    },
}


def _time_the_pauses(session: Fields) -> Fields:
    """Format 4 knew only whether a call came after a pause of 20 seconds."""
    calls = [(*call[:-1], 20.0 * checks.flag("paused", call[-1])) for call in session["calls"]]
    return session | {"calls": calls, "called_at": session["updated_at"]}


def _counts_to_rooms(bond: Fields) -> Fields:
    """Format 4 counted the recent good and bad events. More of them leave less room."""
    bond = dict(bond)
    counts = (checks.number(name, bond.pop(name), 0, 1e15) for name in ("gains", "losses"))
    gain, loss = (1 / (1 + count) for count in counts)
    return bond | {"rooms": (gain, loss, gain, loss, min(gain, loss))}


_CHANGED: dict[tuple[int, str], Callable[[Fields], Fields]] = {
    (5, "Session"): _time_the_pauses,
    (5, "StoredBond"): _counts_to_rooms,
    (6, "StoredBond"): lambda bond: bond | {"visited_at": bond["updated_at"]},
    (6, "State"): lambda state: {name: state[name] for name in state if name != "lag"},
}


def migrate(record: str, fields: Fields, version: int) -> Fields:
    """Return the fields of one record of an older format, as the present format has them."""
    for later in range(version + 1, VERSION + 1):
        fields = _ADDED[later].get(record, {}) | fields
        if change := _CHANGED.get((later, record)):
            fields = change(fields)
    return fields


def reads_old_pickles(cls: _Class) -> _Class:
    """Let an attrs class load the pickles of older releases, through its own checks."""

    def __setstate__(self: Any, fields: Fields) -> None:
        # A pickle names no format, but it lacks the fields that later formats added.
        lacking = (n for n in _ADDED if _ADDED[n].get(cls.__name__, {}).keys() - fields.keys())
        version = next(lacking, VERSION + 1) - 1
        fields = migrate(cls.__name__, fields, version)
        # Any other field that a pickle lacks gets its default.
        arguments = {
            f.name: fields[f.name] for f in attrs.fields(cls) if f.init and f.name in fields
        }
        if cls.__name__ == "State" and version < VERSION:
            from affect.core.upgrades import upgrade_state  # which needs the records

            arguments = attrs.asdict(upgrade_state(arguments, version), recurse=False)
        self.__init__(**arguments)

    cls.__setstate__ = __setstate__  # type: ignore[attr-defined]
    return cls


def pickles_as_data(cls: _Class) -> _Class:
    """Pickle a public record as its versioned data, so that the pickle names no private module."""
    methods = {
        "__reduce__": lambda self: affect._pickled(self),  # type: ignore[attr-defined]
        # A copy would go the same long way, and a frozen record needs none.
        "__copy__": lambda self: self,
        "__deepcopy__": lambda self, memo: self,
    }
    for name, method in methods.items():
        setattr(cls, name, method)
    return reads_old_pickles(cls)
