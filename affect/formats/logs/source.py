"""The JSON records of a log: its lines, the items of its one array, or the files of its folder."""

import os
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from affect.core.errors import InvalidInput
from affect.formats.jsontext import read_json

SIZE_LIMIT = 256 * 1024 * 1024  # bytes, of anything that must be read whole

Record = tuple[str, Any]  # a value, after where it stands, such as "line 3"

_GLANCE = 64 * 1024  # bytes
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))')
_EVENT_FILE = re.compile(r"(?:event-)?([0-9]+)(?:-[\w-]+)?\.json")


class TooLarge(InvalidInput):
    """Whether it is a log or not."""


class Source:
    """Reads lazily, so the two settings can follow from what the first records show."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.line_limit = SIZE_LIMIT
        self.may_be_cut = False
        self._notify = notify

    def of_file(self, file: IO[bytes]) -> Iterator[Record]:
        number, line = _first_line(file)
        if not line:
            return
        if len(line) > SIZE_LIMIT:
            raise TooLarge(f"line {number}: a line can have at most {SIZE_LIMIT:,} bytes")
        try:
            first = self._value(line)
        except InvalidInput as error:
            if not _opens_document(line):
                raise InvalidInput(f"line {number}: {error}") from None
            first = _document(b"\n" * (number - 1) + line.removeprefix(b"\xef\xbb\xbf"), file)
        if isinstance(first, list):
            yield from ((f"item {n}", item) for n, item in enumerate(first, 1))
        else:
            yield f"line {number}", first
        del first
        while line := file.readline(self.line_limit + 1):
            number += 1
            try:
                if (value := self._value(line)) is not ...:
                    yield f"line {number}", value
            except InvalidInput as error:
                if not self.may_be_cut or len(line) > self.line_limit or _first_line(file)[1]:
                    raise InvalidInput(f"line {number}: {error}") from None
                self._notify("the last line was cut off, and is left out")

    def of_folder(self, folder: str) -> Iterator[Record]:
        names = event_files(folder)
        for name in names:
            try:
                with open(os.path.join(folder, name), "rb") as file:
                    yield name, _document(b"", file)
            except InvalidInput as error:
                if not self.may_be_cut or name != names[-1]:
                    raise InvalidInput(f"{name}: {error}") from None
                self._notify("the last event was cut off, and is left out")

    def _value(self, line: bytes) -> Any:
        """`...` for a blank line."""
        if len(line) > self.line_limit:
            raise InvalidInput(f"a line can have at most {self.line_limit:,} bytes")
        text = _text(line)
        try:
            return read_json(text) if text else ...
        except InvalidInput as error:
            hint = "" if line.endswith(b"\n") else "; the log may have been cut off here"
            raise InvalidInput(f"{error}{hint}") from None


def event_files(folder: str) -> list[str]:
    """The files, in order, if this is a folder in which OpenHands keeps one for each event."""
    if os.path.basename(os.path.abspath(folder)) != "events" or not os.path.isdir(folder):
        return []
    found = filter(None, map(_EVENT_FILE.fullmatch, os.listdir(folder)))
    return [match[0] for match in sorted(found, key=lambda match: int(match[1]))]


def _first_line(file: IO[bytes]) -> tuple[int, bytes]:
    """The next line that is not blank, and its number. Only a glance of it, if it is not JSON."""
    number = 1
    while line := file.readline(_GLANCE):
        if line.decode("utf-8-sig", "replace").strip():
            if not line.endswith(b"\n") and _JSON_START.match(line):
                line += file.readline(SIZE_LIMIT + 1 - len(line))
            break
        number += line.endswith(b"\n")
    return number, line


def _opens_document(line: bytes) -> bool:
    """Whether a first line, which is no value by itself, may be the start of one."""
    start = _JSON_START.match(line)
    return start is not None and (b"[" in start[0] or line.rstrip().endswith((b"{", b"[", b",")))


def _document(start: bytes, file: IO[bytes]) -> Any:
    data = bytearray(start)
    while len(data) <= SIZE_LIMIT and (more := file.read(16 * _GLANCE)):
        data += more
    if len(data) > SIZE_LIMIT:
        raise TooLarge(f"a log that is one JSON value can have at most {SIZE_LIMIT:,} bytes")
    return read_json(_text(data, strip=False))


def _text(data: bytes | bytearray, *, strip: bool = True) -> str:
    try:
        text = data.decode().removeprefix("\ufeff")  # the codec "utf-8-sig" is far slower
    except UnicodeDecodeError as error:
        raise InvalidInput(f"not UTF-8 ({error.reason} at byte {error.start + 1})") from None
    return text.strip() if strip else text
