"""A state as plain JSON data, and back. This is format 3.

Every field of every record is written, and must be there when read. A new field means a new
version, or an older release would take it for corruption.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.records import Source
from affect.core.state import State
from affect.core.temperament import EPISODE_LIMIT

if TYPE_CHECKING:
    from cattrs import Converter

VERSION = 3  # 1 and 2 are the formats of Letta's emotions mod
SIZE_LIMIT = 4 * 1024 * 1024  # bytes; any state fits

_LONGEST = 3 * EPISODE_LIMIT  # no list in a state is longer, so a longer one is not even read
_MICROSECOND = timedelta(microseconds=1)
_TIMES = (
    datetime | None,
    timedelta,
    datetime | timedelta,
    datetime | timedelta | None,
)

_Hook = Callable[[Any, Any], Any]
_Record = TypeVar("_Record", bound=attrs.AttrsInstance)


def to_dict(state: State) -> dict[str, Any]:
    """A state as data that `json.dumps` accepts."""
    return {"version": VERSION, **unstructure(checks.instance("state", state, State))}


def from_dict(data: dict[str, Any]) -> State:
    """The state that `to_dict` gave, or that a state file holds. Anything else is InvalidInput."""
    fields = dict(checks.instance("a state", data, dict))
    version = fields.pop("version", None)
    if type(version) is not int or version != VERSION:
        raise InvalidInput(f"version must be {VERSION}, got {checks.shown(version)}")
    fields.pop("agent", None)
    return structure(fields, State)


def structure(data: object, kind: type[_Record]) -> _Record:
    from cattrs import BaseValidationError, transform_error

    try:
        return _converter().structure(data, kind)
    except BaseValidationError as group:
        first, *_ = transform_error(group, format_exception=lambda error, _: str(error))
        raise InvalidInput(first) from None


def unstructure(record: attrs.AttrsInstance) -> dict[str, Any]:
    data: dict[str, Any] = _converter().unstructure(record)
    return data


def unstructure_without(state: State, fields: tuple[str, ...]) -> dict[str, Any]:
    return _omitting(fields)(state)


@cache
def _omitting(fields: tuple[str, ...]) -> Callable[[State], dict[str, Any]]:
    from cattrs.gen import make_dict_unstructure_fn, override

    omitted: dict[str, Any] = dict.fromkeys(fields, override(omit=True))
    return make_dict_unstructure_fn(State, _converter(), **omitted)


@cache
def _converter() -> "Converter":
    # Imported on first use: a notebook that only composes transitions never needs cattrs.
    from cattrs import Converter
    from cattrs.gen import make_dict_structure_fn

    converter = Converter(unstruct_collection_overrides={tuple: list})

    def exact_record(cls: type[attrs.AttrsInstance]) -> _Hook:
        names = {field.name: None for field in attrs.fields(cls) if field.init}.keys()
        structure = make_dict_structure_fn(cls, converter)

        def hook(value: Any, _: Any) -> Any:
            if checks.instance(cls.__name__, value, dict).keys() != names:
                odd = [name for name in names if name not in value]
                if odd:
                    raise InvalidInput(f"{cls.__name__} lacks the field {odd[0]!r}")
                odd = [key for key in value if key not in names]
                raise InvalidInput(f"{cls.__name__} has no field {checks.shown(odd[0])}")
            return structure(value, cls)

        return hook

    def exact_tuple(kind: Any) -> _Hook:
        item = get_args(kind)[0]
        structure = converter.get_structure_hook(list[item])  # type: ignore[valid-type]

        def hook(value: Any, _: Any) -> Any:
            if len(checks.instance("a collection", value, list)) > _LONGEST:
                raise InvalidInput(f"a list can hold at most {_LONGEST}, got {len(value):,}")
            return tuple(structure(value, None))

        return hook

    converter.register_structure_hook_factory(attrs.has, exact_record)
    converter.register_structure_hook_factory(_is_tuple, exact_tuple)
    # cattrs would turn "0.5" into a number and None into "None". Scalars go to the records as
    # they are, and meet the same strict checks as a caller's arguments.
    for scalar in (str, int, float, str | None, float | None):
        converter.register_structure_hook(scalar, _unchanged)
    converter.register_structure_hook_func(lambda t: t == Source, _unchanged)
    converter.register_structure_hook_func(lambda t: t in _TIMES, _read_time)
    converter.register_unstructure_hook_func(lambda t: t in _TIMES, _write_time)
    return converter


def _is_tuple(kind: object) -> bool:
    return get_origin(kind) is tuple


def _unchanged(value: object, _: object) -> object:
    return value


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
