"""What each format added to the records, with the value that older ones get.

State files, rows, archived episodes and pickles are all brought up to date from this one table.
Its values must read the same as JSON and as Python, and never change once released.
"""

from typing import Any, TypeVar

OLDEST, VERSION = 3, 4  # 1 and 2 are the formats of Letta's emotions mod

_ADDED: dict[int, dict[str, dict[str, Any]]] = {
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
        # These three are only ever pickled.
        "Reading": {"stuck": None},
        "Explanation": {"mood_episodes": ()},
        "Change": {"event": None, "restored": None},
    },
}

_Class = TypeVar("_Class", bound=type)


def migrated(record: str, fields: dict[str, Any], version: int) -> dict[str, Any]:
    """The fields of one record of an older format, as the present format has them."""
    for later in range(version + 1, VERSION + 1):
        fields = _ADDED[later].get(record, {}) | fields
    return fields


def migrating(cls: _Class) -> _Class:
    """Let an attrs class read the pickles of older releases, which say nothing of their format."""
    restore = vars(cls)["__setstate__"]

    def __setstate__(self: object, fields: dict[str, Any]) -> None:
        restore(self, migrated(cls.__name__, fields, OLDEST))

    cls.__setstate__ = __setstate__  # type: ignore[attr-defined]
    return cls
