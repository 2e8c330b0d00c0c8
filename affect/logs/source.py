"""The JSON records of a log: its values, the items of its one array, or the files of its folder.

A value usually has a line to itself. It may also share a line, or spread over many, as after `jq`.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from affect.errors import InvalidInput
from affect.logs.unpacking import Unreadable, text_of

# Of one value, which is read whole. A character can take 4 bytes, and an object or array 200.
SIZE_LIMIT, BRACKET_LIMIT = 64 * 1024 * 1024, 4_000_000

Record = tuple[str, Any]  # a value, and its place, such as "line 3"

_PREAMBLE_LIMIT = 100  # lines of text before the first record
_OTHERS_LIMIT = 100_000  # lines that are blank or text, besides ten for each record
_BROKEN_LIMIT = 1000  # records
_GLANCE = 64 * 1024  # characters that are read of a line of the preamble

_JSON_START = re.compile(r'[\s\ufeff]*+(?:\{\s*+(?:["}]|$)|\[\s*+(?:[{\[\]]|$))')
_PART_OF_A_RECORD = re.compile(r'\A\s*+\{|":')
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*+")
_UNDECODED = re.compile("[\udc80-\udcff]")
_CALL_WORD = r'"(?:tool|function)[_-]?(?:calls?|use|results?)"'
_TOOL_CALL = re.compile(rf'{_CALL_WORD}: ?[\[{{]|"type": ?{_CALL_WORD}', re.IGNORECASE)
_EVENT_FILE = re.compile(r"(?:event-)?([0-9]+)(?:-[\w-]+)?\.json")

_decode = json.JSONDecoder().raw_decode


class Source:
    """Reads lazily, so that the first records can show the format before `settle` is called.

    Attributes:
        broken: How many records were skipped because they are not valid JSON.
        problem: What is wrong with the first of them, or else with the first line of text.
        size: How many characters have been read.
        mentions_calls: Whether the text before `settle` has a key such as "tool_calls".
        opens_as_json: Whether the text starts with an object or an array.
    """

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.broken = self.size = 0
        self.problem: str | None = None
        self.mentions_calls = self.opens_as_json = False
        self._notify = notify
        self._is_settled = self._is_strict = self._has_begun = self._is_cut = False
        self._limit = SIZE_LIMIT
        self._text_lines = self._first_text_line = self._lines_read = 0
        self._undecoded: str | None = None

    def settle(self, *, strict_limit: int | None = None) -> None:
        """Go on as a log. With `strict_limit` on a line's length, skip nothing from here on."""
        self._is_settled = True
        if strict_limit is not None:
            self._is_strict, self._limit = True, strict_limit
            if problem := self.problem if self.broken or self._is_cut else self._undecoded:
                raise InvalidInput(problem)

    def of_file(self, file: IO[bytes]) -> Iterator[Record]:
        try:
            for number, value in self._values(text_of(file)):
                is_first, self._has_begun = not self._has_begun, True
                if is_first and isinstance(value, list):
                    yield from ((f"item {n}", item) for n, item in enumerate(value, 1))
                else:
                    yield f"line {number}", value
        except UnicodeDecodeError as error:
            raise InvalidInput(f"not valid {error.encoding.upper()} ({error.reason})") from None
        self._report("line")

    def of_folder(self, folder: str) -> Iterator[Record]:
        names = event_files(folder)
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                one = Source(lambda _: None)
                values = [value for _, value in one.of_file(file)]
            if one.problem or not values:
                self._skip(f"{name}: {one.problem or 'empty'}", is_last=name == names[-1])
            yield from ((name, value) for value in values)
        self._report("event")

    def _values(self, file: IO[str]) -> Iterator[tuple[int, Any]]:
        records = others = 0
        while line := self._next_line(file):
            try:
                value, end = _decode(line)
            except (ValueError, RecursionError):
                end = 0
            if end and (self._has_begun or line[0] in "{[") and not line[end:].strip():
                records += 1
                yield self._lines_read, value
            elif self._starts_a_value(line):
                self.opens_as_json = self.opens_as_json or not self.problem
                records += 1
                yield from self._spread(line, file)
            elif (others := others + 1) > _OTHERS_LIMIT + 10 * records:
                raise InvalidInput(f"line {self._lines_read}: too many lines hold no record")
            elif not _BETWEEN_VALUES.fullmatch(line):
                self._skip_text(line)
                if not self._has_begun and self._text_lines + self.broken > _PREAMBLE_LIMIT:
                    return

    def _starts_a_value(self, line: str) -> bool:
        # Indented JSON after some text is a quotation, as in a program's source.
        is_quoted = self.problem and not self._has_begun and line[0].isspace()
        return bool(_JSON_START.match(line)) and not is_quoted

    def _next_line(self, file: IO[str]) -> str:
        line = file.readline(_GLANCE)
        self._lines_read += 1
        if len(line) == _GLANCE and line[-1] != "\n":
            if self._has_begun or _JSON_START.match(line) or line.isspace():
                line += file.readline(max(self._limit + 1 - _GLANCE, 0))
            self._check_size(line, self._lines_read)
        self.size += len(line)
        if not self._is_settled:
            self.mentions_calls = self.mentions_calls or bool(_TOOL_CALL.search(line))
        if (self._is_strict or not self._is_settled) and _UNDECODED.search(line):
            self._undecoded = self._undecoded or f"line {self._lines_read}: not UTF-8"
            if self._is_strict:
                raise InvalidInput(self._undecoded)
        return line

    def _spread(self, text: str, file: IO[str]) -> Iterator[tuple[int, Any]]:
        """Yield the values that start in `text`, reading on while the last one is unfinished."""
        number, start, is_all = self._lines_read, 0, False
        end = 0
        while (at := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            number, start = number + text.count("\n", start, at), at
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
            self._skip(problem, is_last=is_cut and end == len(text) and text[start] == "{")

    def _extended(self, text: str, number: int, file: IO[str]) -> tuple[str, bool]:
        """Add lines up to one that may end the value. Also say whether the file has ended."""
        lines, size = [text], len(text)
        # At least double the text, so that a long value is parsed only a few times.
        wanted = 2 * size if text.count("\n") > 1 else 0
        while size <= self._limit and (line := self._next_line(file)):
            lines.append(line)
            size += len(line)
            if line[0] in "{}]" and size >= wanted:
                break
        text = "".join(lines)
        self._check_size(text, number)
        return text, not line

    def _check_size(self, text: str, number: int) -> None:
        if len(text) > self._limit:
            too_much = f"{self._limit:,} characters"
        elif len(text) > BRACKET_LIMIT and text.count("{") + text.count("[") > BRACKET_LIMIT:
            too_much = f"{BRACKET_LIMIT:,} opening brackets"
        else:
            return
        raise Unreadable(f"line {number}: one JSON value can have at most {too_much}")

    def _skip_text(self, line: str) -> None:
        problem = f"line {self._lines_read}: not valid JSON"
        if self._is_strict or _PART_OF_A_RECORD.search(line):
            self._skip(problem, is_last=self._has_begun and not line.endswith("\n"))
        else:
            self.problem = self.problem or problem
            self._text_lines += 1
            self._first_text_line = self._first_text_line or self._lines_read

    def _skip(self, problem: str, *, is_last: bool) -> None:
        if is_last:
            problem += "; the log may have been cut off here"
        if self._is_strict:
            raise InvalidInput(problem)
        if not self.broken:
            self.problem = problem
        if is_last:
            self._is_cut = True
        else:
            self.broken += 1
        if self.broken > _BROKEN_LIMIT:
            raise InvalidInput(f"{self.problem}, and {_BROKEN_LIMIT:,} more records are broken")

    def _report(self, unit: str) -> None:
        if not self._is_settled and not self._has_begun and self.problem:
            return
        if self._text_lines:
            more = f", and {self._text_lines - 1:,} more" if self._text_lines > 1 else ""
            self._notify(f"skipped text that is no record: line {self._first_text_line}{more}")
        if self.broken:
            more = f", and {self.broken - 1:,} more" if self.broken > 1 else ""
            self._notify(f"skipped {self.problem}{more}")
        if self._is_cut:
            self._notify(f"the last {unit} was cut off, and is left out")


def event_files(folder: str) -> list[str]:
    """List the files in order, if this is a folder in which OpenHands keeps one for each event."""
    if os.path.basename(os.path.abspath(folder)) != "events" or not os.path.isdir(folder):
        return []
    found = filter(None, map(_EVENT_FILE.fullmatch, os.listdir(folder)))
    return [match[0] for match in sorted(found, key=lambda match: int(match[1]))]
