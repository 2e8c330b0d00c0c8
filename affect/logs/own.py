"""Our own format: one JSON object a line, or one array of them, each an event with a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from affect.core.events import BY_ACTION, Event
from affect.errors import InvalidInput
from affect.formats.lines import event_of
from affect.logs.values import Record


class Logged(NamedTuple):
    """An event, and what else its log says of it."""

    place: str  # such as "line 3"
    event: Event
    arguments: object = None
    output: object = None
    tokens: int = 0  # that its session has spent since its last tool call
    has_time: bool = True  # False if the log has no times, so that the event's is made up


def fits(record: dict[str, Any]) -> bool:
    """Match loosely, so that a slip in the first line gets an error that names it."""
    kind, action = (str(record.get(key)).strip().lower() for key in ("type", "action"))
    is_outcome = kind in ("tool", "model")
    if "at" in record:
        return is_outcome or "action" in record or "ok" in record
    return action in BY_ACTION or (is_outcome and "ok" in record)


def read(records: Iterable[Record]) -> Iterator[Logged]:
    for place, record in records:
        event = _event(place, record, dated=True)
        yield Logged(place, event, record.get("arguments"), record.get("output"))


def from_items(items: Iterable[object]) -> Iterator[Logged]:
    """Read events, and mappings in the log format. One that `to_dict` wrote needs no time."""
    for number, item in enumerate(items, 1):
        place, dated = f"event {number}", not (isinstance(item, Mapping) and "version" in item)
        yield Logged(place, _event(place, item, dated=dated))


def _event(place: str, record: object, *, dated: bool) -> Event:
    try:
        return event_of(record, dated=dated)
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None
