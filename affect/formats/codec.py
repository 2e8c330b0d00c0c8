"""Records as plain JSON data, and back, through cattrs. This is format 6.

Every field of every record is written, and must be there when read. A new field means a new
version, with its line in `core/migrations.py`, or an older release would take it for corruption.

cattrs would coerce "0.5" or true to a float. So scalars go to the records as they are, and meet the
same strict checks as a caller's arguments.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args, get_origin

import attrs

from affect._util import checks
from affect.core.bonds import StoredBond
from affect.core.migrations import OLDEST, VERSION, migrate
from affect.core.records import Episode
from affect.core.state import BOND_LIMIT, EPISODE_TOTAL, State
from affect.core.upgrades import merge_namesakes, upgrade_state
from affect.errors import InvalidInput

if TYPE_CHECKING:
    from cattrs import Converter

SIZE_LIMIT = 64 * 1024 * 1024  # bytes; any state fits

_MOST_RECORDS = max(BOND_LIMIT, EPISODE_TOTAL)  # a longer list is refused before it is read
_MICROSECOND = timedelta(microseconds=1)

_Record = TypeVar("_Record")
_Hook = Callable[[Any, Any], Any]


def write(record: object) -> dict[str, Any]:
    return {"version": VERSION, **unstructure(record)}


def read(data: object, kind: type[_Record]) -> _Record:
    """Return a record of any released format."""
    what = "an episode" if kind is Episode else f"a {kind.__name__.lower()}"
    fields = dict(checks.instance(what, data, dict))
    if "action" in fields or "ok" in fields:
        raise InvalidInput("this is an event's log line; read it with kind=affect.events.Event")
    # Format 3 archived its episodes without a version.
    version = fields.pop("version", OLDEST if kind is Episode else None)
    if type(version) is not int or not OLDEST <= version <= VERSION:
        raise InvalidInput(
            f"version must be from {OLDEST} to {VERSION}, got {checks.shown(version)}"
        )
    fields.pop("agent", None)
    try:
        record: Any = _reader(version).structure(fields, kind)
    except ExceptionGroup as errors:
        from cattrs import transform_error

        raise InvalidInput(transform_error(errors, format_exception=_describe)[0]) from None
    if kind is State and version < VERSION:
        record = upgrade_state(attrs.asdict(record, recurse=False), version)
    return cast(_Record, record)


def unstructure(record: Any) -> dict[str, Any]:
    data: dict[str, Any] = _writer().unstructure(record)
    return data


@cache
def _writer() -> "Converter":
    from cattrs import Converter  # on first use, so that the pure core never loads it
    from cattrs.fns import identity

    def records(annotation: Any) -> Callable[[Any], list[Any]]:
        write = converter.get_unstructure_hook(get_args(annotation)[0])
        return lambda items: [*map(write, items)]

    converter = Converter()
    converter.register_unstructure_hook_factory(_holds_records, records)
    converter.register_unstructure_hook_func(_is_plain, identity)
    converter.register_unstructure_hook_func(_is_time, _write_time)
    converter.register_unstructure_hook_func(lambda t: _is_plain(t) and _is_tuple(t), _write_lists)
    return converter


@cache
def _reader(version: int) -> "Converter":
    from cattrs import Converter
    from cattrs.cols import list_structure_factory
    from cattrs.gen import make_dict_structure_fn

    def record(kind: type[Any]) -> _Hook:
        structure = make_dict_structure_fn(kind, converter)
        names = {field.name: None for field in attrs.fields(kind) if field.init}
        return lambda data, _: structure(_fields(kind.__name__, names, data, version), kind)

    def records(annotation: Any) -> _Hook:
        part = get_args(annotation)[0]
        structure = list_structure_factory(list[part], converter)  # type: ignore[valid-type]
        finish: Any = merge_namesakes if part is StoredBond and version < 5 else tuple
        return lambda data, _: finish(structure(_list(data), list))

    converter = Converter()
    for scalar in (str, int, float, bool):
        converter.register_structure_hook(scalar, lambda value, _: value)
    converter.register_structure_hook_func(_is_plain, lambda value, _: value)
    converter.register_structure_hook_func(_is_time, _read_time)
    converter.register_structure_hook_factory(attrs.has, record)
    converter.register_structure_hook_factory(_holds_records, records)
    return converter


def _is_plain(annotation: Any) -> bool:
    """Say whether a type holds no record."""
    return not any(attrs.has(each) for each in (annotation, *get_args(annotation)))


def _is_time(annotation: Any) -> bool:
    return any(each in (datetime, timedelta) for each in (annotation, *get_args(annotation)))


def _is_tuple(annotation: Any) -> bool:
    return get_origin(annotation) is tuple or hasattr(annotation, "_fields")


def _holds_records(annotation: Any) -> bool:
    return _is_tuple(annotation) and not _is_plain(annotation)


def _fields(record: str, names: dict[str, None], data: object, version: int) -> dict[str, Any]:
    """Migrate a record's fields, and require every one: cattrs would fill in defaults."""
    if not isinstance(data, dict):
        raise InvalidInput(f"{record} must be an object, got {checks.shown(data)}")
    fields = migrate(record, data, version)
    if fields.keys() != names.keys():
        if missing := [name for name in names if name not in fields]:
            raise InvalidInput(f"{record} lacks the field {missing[0]!r}")
        odd = next(key for key in fields if key not in names)
        raise InvalidInput(f"{record} has no field {checks.shown(odd)}")
    return fields


def _list(data: object) -> Any:
    if not isinstance(data, list | tuple) or len(data) > _MOST_RECORDS:
        raise InvalidInput(
            f"expected a list of at most {_MOST_RECORDS:,}, got {checks.shown(data)}"
        )
    return data


def _describe(error: BaseException, _: object) -> str:
    return str(error) if isinstance(error, InvalidInput) else "a field is missing or malformed"


def _write_lists(items: tuple[Any, ...]) -> list[Any]:
    return [list(item) if isinstance(item, tuple) else item for item in items]


@lru_cache(maxsize=4096)  # `isoformat` is slow, and each save writes the same times again
def _write_time(time: datetime | timedelta | None) -> str | int | None:
    if isinstance(time, datetime):
        return time.isoformat()
    return None if time is None else time // _MICROSECOND


def _read_time(value: object, _: object) -> object:
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value)
        return value * _MICROSECOND if type(value) is int else value
    except (ValueError, OverflowError):
        raise InvalidInput(f"not a time: {checks.shown(value)}") from None
