"""The JSON records of a log: its values, the items of its one array, or the files of its folder.

A value usually has a line to itself. It may also share a line, or spread over many, as after `jq`.
"""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from affect._util import needs
from affect.errors import InvalidInput
from affect.logs.values import Record
from affect.views.text import and_more

# For one value, which is read whole. A character can take 4 bytes, and an object or array 200.
SIZE_LIMIT, BRACKET_LIMIT = 64 * 1024 * 1024, 4_000_000
# A compressed file may unpack to this many bytes, or to this many times its size if that is more.
# A real loop compresses a thousandfold, though each record still takes at least a byte.
UNPACKED_LIMIT, RATIO_LIMIT = 256 * 1024 * 1024, 2000

_PREAMBLE_LIMIT = 100  # lines of text before the first record
_OTHERS_LIMIT = 100_000  # lines that are blank or text, besides ten for each record
_PACKED_LIMIT = 100_000  # records in a compressed file, besides one for each of its bytes
_BROKEN_LIMIT = 1000  # records
_GLANCE = 64 * 1024  # characters that are read of a line of the preamble

_BOMB = "unpack this yourself if you trust it: a compressed log can hold at most"
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# What may hold logs that we do not read, by its first bytes.
_CONTAINERS = {
    rb"PK\x03\x04": "a zip archive; unpack it with `unzip FILE`",
    rb"(?s).{257}ustar[\0 ]": "a tar archive; unpack it with `tar xf FILE`",
    rb"\xfd7zXZ\0": "compressed with xz; unpack it with `xz -dk FILE`",
    rb"BZh\d1AY": "compressed with bzip2; unpack it with `bzip2 -dk FILE`",
    rb"SQLite format 3\0": "an SQLite database. We cannot read OpenCode's. OpenClaw's "
    "gives a log with `sqlite3 FILE \"SELECT ifnull(event_json, '{compressed}') "
    'FROM transcript_events ORDER BY session_id, seq"`',
}

_JSON_START = re.compile(r'[\s\ufeff]*+(?:\{\s*+(?:["}]|$)|\[\s*+(?:[{\[\]]|$))')
_PART_OF_A_RECORD = re.compile(r'\A\s*+\{|":')
_BEHIND_TEXT = re.compile(r"""^(?![ \t]++\D)([^\n{"']{0,300}+)(?<!= )(\{".*\})\r?$""")
_TIMESTAMP = re.compile(r"\W?[\d/T -]*\d:\d\d:\d\d")
_BINARY = re.compile("[\0\x1f]|\udcb5/\udcfd")  # as UTF-16, gzip and Zstandard have
_MAY_END_A_VALUE = re.compile(r"\n[{}\]]")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*+")
_UNDECODED = re.compile("[\udc80-\udcff]")
_CALL_WORD = r'"(?:custom_)?(?:tool|function)[_-]?(?:calls?|use|results?)\\?"'
_TOOL_CALL = re.compile(rf'{_CALL_WORD}: ?[\[{{]|"type\\?": ?\\?{_CALL_WORD}', re.IGNORECASE)
_EVENT_FILE = re.compile(r"(?:event-)?([0-9]+)(?:-[\w-]+)?\.json")

_decode = json.JSONDecoder().raw_decode


class Unreadable(InvalidInput):
    """The file is too large, or packed, so nobody can say whether it is a log."""


class Source:
    """Reads lazily, so that the first records can show the format before `settle` is called.

    Attributes:
        broken: How many records were skipped.
        problem: What is wrong with the first of them, or else with the first line of text.
        size: How many characters have been read.
        mentions_calls: Whether the text before `settle` has a key such as "tool_calls".
        opens_like_a_log: Whether the text starts with an object, an array or a timestamp.
    """

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.broken = self.size = 0
        self.problem: str | None = None
        self.mentions_calls = self.opens_like_a_log = False
        self._notify = notify
        self._is_settled = self._is_strict = self._has_begun = self._is_cut = self._is_wide = False
        self._text_lines = self._first_text_line = self._lines_read = 0
        self._undecoded: str | None = None
        self._preamble = ""

    def settle(self, *, is_strict: bool) -> None:
        """Mark the format as known. From here on, a strict source raises where it would skip."""
        self._is_settled, self._is_strict, self._preamble = True, is_strict, ""
        problem = self.problem if self.broken or self._is_cut else self._undecoded
        if is_strict and problem:
            raise InvalidInput(problem)

    def among_text(self) -> list[tuple[str, str]]:
        """Find the skipped lines that end in an object. Return each one's prefix and object."""
        is_manual = "\n```" in self._preamble  # a manual only quotes records
        lines = [] if is_manual else [line for line in self._preamble.split("\n") if '{"' in line]
        return [found for line in lines[:_BROKEN_LIMIT] for found in _BEHIND_TEXT.findall(line)]

    def of_file(self, file: IO[bytes]) -> Iterator[Record]:
        raw = _Counted(file)
        text = _text_of(raw)
        self._is_wide = not text.encoding.startswith("utf-8")
        try:
            for count, (number, value) in enumerate(self._values(text)):
                self._has_begun = True
                if count > _PACKED_LIMIT + raw.count:
                    raise Unreadable(f"line {number}: {_BOMB} one record for each of its bytes")
                if not count and isinstance(value, list):
                    yield from ((f"item {n}", item) for n, item in enumerate(value, 1))
                else:
                    yield f"line {number}", value
        except UnicodeDecodeError as error:
            raise InvalidInput(f"not valid {error.encoding.upper()} ({error.reason})") from None
        except MemoryError:
            raise Unreadable("one JSON value is too large for this machine's memory") from None
        self._report("line")

    def of_folder(self, folder: str) -> Iterator[Record]:
        names = event_files(folder)
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                one = Source(lambda _: None)
                values = [value for _, value in one.of_file(file)]
            if one.problem or not values:
                self.skip(f"{name}: {one.problem or 'empty'}", is_last=name == names[-1])
            yield from ((name, value) for value in values)
        self._report("event")

    def _values(self, file: IO[str]) -> Iterator[tuple[int, Any]]:
        records = others = 0
        while line := self._next_line(file):
            try:
                value, end = _decode(line) if self._has_begun or line[0] in "{[" else (None, 0)
            except (ValueError, RecursionError):
                end = 0
            if end and not line[end:].strip():
                records += 1
                yield self._lines_read, value
            elif self._starts_a_value(line):
                self.opens_like_a_log = self.opens_like_a_log or not self.problem
                records += 1
                yield from self._spread(line, file)
            elif (others := others + 1) > _OTHERS_LIMIT + 10 * records:
                raise InvalidInput(f"line {self._lines_read}: too many lines hold no record")
            elif not _BETWEEN_VALUES.fullmatch(line):
                self._skip_text(line, self._lines_read)
                if not self._has_begun and self._text_lines + self.broken > _PREAMBLE_LIMIT:
                    self._preamble += "" if "\0" in self._preamble else file.read(16 * _GLANCE)
                    return

    def _starts_a_value(self, line: str) -> bool:
        # Indented JSON after some text is a quotation, as in a program's source.
        is_quoted = self.problem and not self._has_begun and line[0].isspace()
        return bool(_JSON_START.match(line)) and not is_quoted

    def _next_line(self, file: IO[str], ahead: int = 0) -> str:
        """Read one line, or `ahead` characters and the rest of the line in which they end."""
        line = file.readline(_GLANCE) if not ahead else file.read(ahead) + file.readline(SIZE_LIMIT)
        self._lines_read += line.count("\n") if ahead else 1
        if len(line) == _GLANCE and line[-1] != "\n":
            if self._has_begun or _JSON_START.match(line) or line.isspace():
                line += file.readline(max(SIZE_LIMIT + 1 - _GLANCE, 0))
            _check_size(line, self._lines_read)
        self.size += len(line)
        if not self._is_settled and '"' in line and _TOOL_CALL.search(line):
            self.mentions_calls = True
        is_checked = self._is_strict or not self._is_settled
        if is_checked and not line.isascii() and _UNDECODED.search(line):
            self._undecoded = self._undecoded or f"line {self._lines_read}: not UTF-8"
            if self._is_strict:
                raise InvalidInput(self._undecoded)
        return line

    def _spread(self, text: str, file: IO[str]) -> Iterator[tuple[int, Any]]:
        """Yield the values that start in `text`, reading on while the last one is unfinished."""
        number, start, end, is_all = self._lines_read, 0, 0, False
        while (at := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            number, start = number + text.count("\n", start, at), at
            if text[start - 1 : start] == "\n" and not _JSON_START.match(text, start):
                end = text.find("\n", start) + 1 or len(text)
                self._skip_text(text[start:end], number)
                continue
            try:
                if text[start] not in "{[":
                    raise json.JSONDecodeError("Extra data", text, start)
                value, end = _decode(text, start)
            except json.JSONDecodeError as error:
                is_unfinished = error.pos == len(text)
                if is_unfinished and not is_all:
                    text, is_all = self._extended(text[start:], number, file)
                    start = end = 0
                    continue
                line = number + text.count("\n", start, error.pos)
                place = number if is_unfinished else line
                problem = f"line {place}: not valid JSON ({error.msg}: column {error.colno})"
                is_open = error.msg.startswith("Unterminated") or text[-1] not in "}]"
                is_cut = is_unfinished or (is_open and text.find("\n", error.pos) < 0)
            except (ValueError, RecursionError):
                problem = f"line {number}: not valid JSON (nested too deeply, or too long a number)"
                is_cut = False
            else:
                yield number, value
                continue
            end = text.find("\n{", start) + 1 or len(text)
            self.skip(problem, is_last=is_cut and end == len(text) and text[start] == "{")

    def _extended(self, text: str, number: int, file: IO[str]) -> tuple[str, bool]:
        """Add lines up to one that may end the value. Also say whether the file has ended."""
        lines, size = [text], len(text)
        # At least double the text, so that a long value is parsed only a few times.
        wanted = 2 * size if text.count("\n") > 1 else 0
        # A large value is read in blocks, since a list of its lines takes many times its size.
        while line := self._next_line(file, size // 16 if size > _GLANCE else 0):
            lines.append(line)
            if (size := size + len(line)) > SIZE_LIMIT:
                raise _too_large(number, f"{SIZE_LIMIT:,} characters")
            if size >= wanted and _MAY_END_A_VALUE.search("\n" + line):
                break
        text = "".join(lines)
        _check_size(text, number)
        return text, not line

    def _skip_text(self, line: str, number: int) -> None:
        problem = f"line {number}: not valid JSON"
        is_dated = bool(_TIMESTAMP.match(line))
        self.opens_like_a_log |= is_dated and number == 1
        if not self._is_settled and len(self._preamble) < 16 * _GLANCE:
            self._preamble += line
        if _BINARY.search(line) or (self._is_wide and not line[:4].isascii()):
            self.skip(f"{problem} (compressed data, such as gzip, or text in another encoding)")
        elif (line.find('{"') > 0 and _BEHIND_TEXT.match(line)) or (is_dated and '":' in line):
            self.skip(f"{problem} (other text, such as a timestamp, stands before the record)")
        elif self._is_strict or _PART_OF_A_RECORD.search(line):
            self.skip(problem, is_last=self._has_begun and not line.endswith("\n"))
        else:
            self.problem = self.problem or problem
            self._text_lines += 1
            self._first_text_line = self._first_text_line or number

    def skip(self, problem: str, *, is_last: bool = False, count: int = 1) -> None:
        if is_last:
            problem += "; the log may have been cut off here"
        if self._is_strict:
            raise InvalidInput(problem)
        if not self.broken:
            self.problem = problem
        if is_last:
            self._is_cut = True
        else:
            self.broken += count
        if self.broken > _BROKEN_LIMIT:
            raise InvalidInput(f"{self.problem}, and at least {_BROKEN_LIMIT:,} more records")

    def _report(self, unit: str) -> None:
        if not self._is_settled and not self._has_begun and self.problem:
            return
        if self._text_lines:
            more = and_more(self._text_lines - 1)
            self._notify(f"skipped text that is no record: line {self._first_text_line}{more}")
        if self.broken:
            self._notify(f"skipped {self.problem}{and_more(self.broken - 1)}")
        if self._is_cut:
            self._notify(f"the last {unit} was cut off, and is left out")


def _check_size(text: str, number: int) -> None:
    if len(text) > SIZE_LIMIT:
        raise _too_large(number, f"{SIZE_LIMIT:,} characters")
    if len(text) > BRACKET_LIMIT and text.count("{") + text.count("[") > BRACKET_LIMIT:
        raise _too_large(number, f"{BRACKET_LIMIT:,} opening brackets")


def _too_large(number: int, limit: str) -> Unreadable:
    return Unreadable(f"line {number}: one JSON value can have at most {limit}")


def event_files(folder: str) -> list[str]:
    """List the files in order, if this is a folder in which OpenHands keeps one for each event."""
    if os.path.basename(os.path.abspath(folder)) != "events" or not os.path.isdir(folder):
        return []
    found = filter(None, map(_EVENT_FILE.fullmatch, os.listdir(folder)))
    return [match[0] for match in sorted(found, key=lambda match: int(match[1]))]


def _text_of(raw: "_Counted") -> io.TextIOWrapper:
    """Decode a file as it is read. A byte that is not UTF-8 becomes a lone surrogate."""
    data = io.BufferedReader(raw)
    if data.peek(4).startswith((_GZIP, _ZSTD)):
        data = io.BufferedReader(_Unpacked(data, raw))
    for signature, what in _CONTAINERS.items():
        if re.match(signature, data.peek(512)):
            raise Unreadable(f"this is {what}")
    encoding = json.detect_encoding(data.peek(4)[:4])
    return io.TextIOWrapper(data, encoding, errors="surrogateescape", newline="\n")


class _Counted(io.RawIOBase):
    """Passes on a file's bytes as they come, counts them, and never closes the file."""

    def __init__(self, file: Any) -> None:
        self._file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto1(buffer)
        self.count += size
        return size


class _Unpacked(_Counted):
    def __init__(self, data: "io.BufferedReader[Any]", packed: _Counted) -> None:
        self._packed = packed
        self._error: type[Exception] = zlib.error
        if data.peek(2).startswith(_GZIP):
            super().__init__(gzip.GzipFile(fileobj=data))
            return
        with needs("zstd"):
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
        super().__init__(zstd.ZstdFile(data))
        self._error = zstd.ZstdError

    def readinto(self, buffer: Any) -> int:
        try:
            size = super().readinto(buffer)
        except (self._error, EOFError, gzip.BadGzipFile) as error:
            raise Unreadable(f"the compressed data is cut off or damaged ({error})") from None
        if self.count > max(UNPACKED_LIMIT, RATIO_LIMIT * self._packed.count):
            raise Unreadable(f"{_BOMB} {RATIO_LIMIT:,} times its size")
        return size
