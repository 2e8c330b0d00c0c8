"""Records as plain JSON data, and back. This is format 4.

Every field of every record is written, and must be there when read. A new field means a new
version, with its line in `core/lineage.py`, or an older release would take it for corruption.
Scalars go to the records as they are, and meet the same strict checks as a caller's arguments.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, TypeVar, get_args, get_origin, overload

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.migrations import OLDEST, VERSION, migrated
from affect.core.records import Episode
from affect.core.state import TIE_LIMIT, State

SIZE_LIMIT = 16 * 1024 * 1024  # bytes; any state fits

_LONGEST = TIE_LIMIT  # no list in a state is longer, so a longer one is not even read
_MICROSECOND = timedelta(microseconds=1)

_Record = TypeVar("_Record", State, Episode)


@overload
def from_dict(data: dict[str, Any]) -> State: ...
@overload
def from_dict(data: dict[str, Any], *, kind: type[_Record]) -> _Record: ...
def from_dict(data: dict[str, Any], *, kind: type[Any] = State) -> Any:
    """The state that `to_dict` gave, or that a state file holds, in any released format.

    With `kind=Episode`, an episode. Anything else is InvalidInput.
    """
    if kind not in (State, Episode):
        raise InvalidInput(f"kind must be State or Episode, got {checks.shown(kind)}")
    fields = dict(checks.instance("a state" if kind is State else "an episode", data, dict))
    if "action" in fields or "ok" in fields:
        raise InvalidInput("this is an event's log line, which `step` and `replay` take as it is")
    # Format 3 archived its episodes without a version.
    version = fields.pop("version", None if kind is State else OLDEST)
    if type(version) is not int or not OLDEST <= version <= VERSION:
        raise InvalidInput(
            f"version must be from {OLDEST} to {VERSION}, got {checks.shown(version)}"
        )
    fields.pop("agent", None)
    return _read_record(kind, fields, version, "$")


def unstructure(record: Any, without: tuple[str, ...] = ()) -> dict[str, Any]:
    return _writer(record.__class__, without)(record)


def _stored(kind: type) -> dict[str, Any]:
    """Each field's name and type."""
    return {field.name: field.type for field in attrs.fields(kind) if field.init}


def _record_in(annotation: Any) -> Any:
    return next((each for each in (annotation, *get_args(annotation)) if attrs.has(each)), None)


def _is_time(annotation: Any) -> bool:
    return not {annotation, *get_args(annotation)}.isdisjoint((datetime, timedelta))


@cache
def _writer(kind: type, without: tuple[str, ...]) -> Callable[[Any], dict[str, Any]]:
    """Compiled to one dict display, as attrs compiles methods: a loop takes thrice as long."""
    entries = []
    scope: dict[str, Any] = {"times": _write_time, "lists": _write_lists}
    for name, annotation in _stored(kind).items():
        value, part = f"record.{name}", _record_in(annotation)
        if part:
            scope[name] = _writer(part, ())
        if get_origin(annotation) is tuple:
            value = f"[*map({name}, {value})]" if part else f"lists({value})"
        elif part or _is_time(annotation):
            value = f"None if {value} is None else {name if part else 'times'}({value})"
        if name not in without:
            entries.append(f"{name!r}: {value}")
    write: Callable[[Any], dict[str, Any]] = eval(f"lambda record: {{{', '.join(entries)}}}", scope)
    return write


def _write_lists(items: tuple[Any, ...]) -> list[Any]:
    return [item if isinstance(item, str) else list(item) for item in items]


def _write_time(time: datetime | timedelta) -> str | int:
    return time.isoformat() if isinstance(time, datetime) else time // _MICROSECOND


@cache
def _reading(kind: type) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    fields = _stored(kind)
    readers: list[tuple[str, Any]] = []
    for name, annotation in fields.items():
        if part := _record_in(annotation):
            many = get_origin(annotation) is tuple
            readers.append((name, partial(_read_records if many else _read_record, part)))
        elif _is_time(annotation):
            readers.append((name, _read_time))
    return fields, readers


def _read_record(kind: type, data: object, version: int, path: str) -> Any:
    expected, readers = _reading(kind)
    if not isinstance(data, dict):
        raise InvalidInput(f"{kind.__name__} must be an object, got {checks.shown(data)} @ {path}")
    fields = migrated(kind.__name__, data.copy(), version)
    if fields.keys() != expected.keys():
        if missing := [name for name in expected if name not in fields]:
            raise InvalidInput(f"{kind.__name__} lacks the field {missing[0]!r} @ {path}")
        odd = next(key for key in fields if key not in expected)
        raise InvalidInput(f"{kind.__name__} has no field {checks.shown(odd)} @ {path}")
    for name, read in readers:
        if fields[name] is not None:
            fields[name] = read(fields[name], version, f"{path}.{name}")
    try:
        return kind(**fields)
    except InvalidInput as error:
        raise InvalidInput(f"{error} @ {path}") from None


def _read_records(kind: type, data: object, version: int, path: str) -> list[Any]:
    if not isinstance(data, list | tuple) or len(data) > _LONGEST:
        raise InvalidInput(
            f"expected a list of at most {_LONGEST:,}, got {checks.shown(data)} @ {path}"
        )
    return [_read_record(kind, item, version, f"{path}[{n}]") for n, item in enumerate(data)]


def _read_time(value: object, version: int, path: str) -> object:
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value)
        return value * _MICROSECOND if type(value) is int else value
    except (ValueError, OverflowError):
        raise InvalidInput(f"not a time: {checks.shown(value)} @ {path}") from None
