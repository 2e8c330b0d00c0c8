"""Our own format: one JSON object a line, or one array of them, each an event with a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from affect.core.errors import InvalidInput
from affect.core.events import BY_ACTION, Event, Observe
from affect.core.unchecked import editor
from affect.formats.lines import event_of
from affect.formats.logs.source import Record
from affect.formats.times import parse_time

LINE_LIMIT = 8 * 1024 * 1024  # bytes: room for a log that also carries the tools' output

Placed = tuple[str, Event]  # an event, after where it stands, such as "line 3"

_PLAIN = {"at", "type", "name", "ok"}
edit_outcome: Callable[..., Observe] = editor(Observe)


def fits(record: dict[str, Any]) -> bool:
    """Loosely, so that a slip in the first line gets an error that names it."""
    kind, action = (str(record.get(key)).strip().lower() for key in ("type", "action"))
    is_outcome = kind in ("tool", "model")
    if "at" in record:
        return is_outcome or "action" in record or "ok" in record
    return action in BY_ACTION or (is_outcome and "ok" in record)


def read(records: Iterable[Record], notify: Callable[[str], None]) -> Iterator[Placed]:
    @lru_cache(maxsize=256)
    def outcome(kind: str, name: str, ok: bool) -> Event:
        return event_of({"type": kind, "name": name, "ok": ok})

    for place, record in records:
        try:
            # A long log is mostly the same few plain outcomes, which need checking only once.
            if type(record) is dict and record.keys() == _PLAIN:
                kind, name, ok = record["type"], record["name"], record["ok"]
                if type(kind) is type(name) is str and type(ok) is bool:
                    at = parse_time("at", record["at"])
                    yield place, edit_outcome(outcome(kind, name, ok), at=at)
                    continue
            yield place, event_of(record, dated=True)
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None


def from_items(items: Iterable[object]) -> Iterator[Placed]:
    """Events, and mappings in the log format, as events."""
    for number, item in enumerate(items, 1):
        try:
            dated = not (isinstance(item, Mapping) and "version" in item)
            yield f"event {number}", event_of(item, dated=dated)
        except InvalidInput as error:
            raise InvalidInput(f"event {number}: {error}") from None
