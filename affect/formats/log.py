"""Logs in our own format: one JSON object a line, each an event with a time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import IO

from affect.core.errors import InvalidInput
from affect.core.events import Event, Step, step
from affect.core.state import State
from affect.formats.jsontext import read_json
from affect.formats.lines import Reader, is_current

LINE_LIMIT = 8 * 1024 * 1024  # bytes: room for a log that also carries the tools' output

Placed = tuple[str, Event]  # an event, after where it stands, such as "line 3"


def play(placed: Iterable[Placed], state: State) -> Iterator[Step]:
    """Each event's step, from `state` on."""
    for place, event in placed:
        try:
            made = step(state, event)
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None
        state = made.after
        yield made


def from_lines(file: IO[bytes]) -> Iterator[Placed]:
    """The events of a log, read one line at a time."""
    reader = Reader()
    for number in count(1):
        line = file.readline(LINE_LIMIT + 1)
        if not line:
            return
        try:
            if text := _text(line):
                data = _data(text, whole=line.endswith(b"\n"))
                yield f"line {number}", reader.event(data, dated=True)
        except InvalidInput as error:
            raise InvalidInput(f"line {number}: {error}") from None


def from_items(items: Iterable[object]) -> Iterator[Placed]:
    """Events, and mappings in the log format, as events."""
    reader = Reader()
    for number, item in enumerate(items, 1):
        try:
            dated = not (isinstance(item, Mapping) and is_current(item))
            yield f"event {number}", reader.event(item, dated=dated)
        except InvalidInput as error:
            raise InvalidInput(f"event {number}: {error}") from None


def _text(line: bytes) -> str:
    if len(line) > LINE_LIMIT:
        raise InvalidInput(f"a line can have at most {LINE_LIMIT:,} bytes")
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise InvalidInput(f"not UTF-8 ({error.reason} at byte {error.start + 1})") from None


def _data(text: str, *, whole: bool) -> object:
    try:
        return read_json(text)
    except InvalidInput as error:
        hint = "" if whole else "; the log may have been cut off here"
        raise InvalidInput(f"{error}{hint}") from None
