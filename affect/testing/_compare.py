"""Comparing states whose numbers took different routes."""

from collections.abc import Iterator

import attrs

from affect.core.bonds import Grievance, Rooms, StoredBond
from affect.core.records import Affect, Episode, Feeling
from affect.core.sessions import Call, Session
from affect.core.state import State

_SHOWN = 20


def assert_close(actual: State, expected: State, *, tolerance: float = 1e-9) -> None:
    """Fail, naming each difference, unless two states agree to `tolerance` in every number."""
    __tracebackhide__ = True
    found = list(differences("state", actual, expected, tolerance))
    if found:
        more = [f"and {len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
        lines = ["the states differ (actual != expected):", *found[:_SHOWN], *more]
        raise AssertionError("\n  ".join(lines))


def differences(path: str, actual: object, expected: object, tolerance: float) -> Iterator[str]:
    """Name each field in which two records differ."""
    if isinstance(actual, float) and isinstance(expected, float):
        if not abs(actual - expected) <= tolerance:
            yield f"{path}: {actual:.12g} != {expected:.12g}"
    elif isinstance(actual, Call | Rooms | Grievance) and isinstance(expected, type(actual)):
        for name, *values in zip(actual._fields, actual, expected, strict=True):
            yield from differences(f"{path}.{name}", values[0], values[1], tolerance)
    elif isinstance(actual, tuple) and isinstance(expected, tuple):
        # By key, so that one missing item is one difference and not a shift of all the rest.
        ours, theirs = ({_key(*each): each[1] for each in enumerate(x)} for x in (actual, expected))
        for key in ours | theirs:
            yield from differences(f"{path}[{key}]", ours.get(key), theirs.get(key), tolerance)
        if ours.keys() == theirs.keys() and list(ours) != list(theirs):
            yield f"{path}: in the order {', '.join(ours)} != {', '.join(theirs)}"
    elif type(actual) is type(expected) and attrs.has(kind := type(actual)):
        for name in (field.name for field in attrs.fields(kind) if field.eq):
            pair = getattr(actual, name), getattr(expected, name)
            yield from differences(f"{path}.{name}", *pair, tolerance)
    elif actual != expected:
        yield f"{path}: {actual!r} != {expected!r}"


def _key(place: int, item: object) -> str:
    match item:
        case Call() | Grievance():
            return str(place)
        case Episode():
            return item.id
        case StoredBond():
            return repr(item.person)
        case Session(name=None):
            return f"of {item.context!r}"
        case Affect():
            return repr(item.context)
        case Feeling(episode_id=str()):
            return f"{item.name!r} of {item.episode_id}"
    return repr(getattr(item, "name", item))
