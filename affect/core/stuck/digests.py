"""A call's arguments and output, reduced to short digests that are equal when the call is a repeat.

Any value is taken, and nothing here raises. One that cannot be read whole has the digest UNKNOWN,
which the rule never takes for a repeat. Of a long failure, only the two ends are read.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import sha256
from itertools import chain, islice
from numbers import Integral, Real
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

_ARGUMENT_LIMIT = 1_000_000  # characters
_OUTPUT_LIMIT = 128_000
_ITEM_COST = 50  # what one value of JSON data counts toward those limits, beside its characters
_DEPTH_LIMIT = 50

_ERROR_WORDS = (
    *("error", "exception", "fail", "fatal", "panic", "not found", "no such", "denied", "cannot"),
    *("no module", "timed out", "passed", "passing", "issue", "problem"),
)
_ERROR_LINES, _ERROR_LINE_LENGTH, _TAIL_LENGTH = 5, 200, 2000
_LINE_NUMBER = r"(?i)(\.[a-z]+)(?::\d+)+|\bline \d+"

# What must follow "Error:". A field that says "error: None" has none, nor has "except Error:".
_MESSAGE = r":[ \t]*+(?!(?im:(?:none|null|nil|false|no|0)[^\w\n]*$))[^\w\n]*\w"

# How the last lines of an output say that it failed, whatever the host reports. A pattern is tried
# only if its key is in the text, in any case, which is far quicker to find out.
_READS_AS_ERROR = {
    "error": rf"(?:Error|ERROR|\berror(?:\[\w+\])?){_MESSAGE}|\*\*\* .*\bError \d",
    "exception:": rf"Exception{_MESSAGE}",
    "fatal:": rf"\b[Ff]atal{_MESSAGE}",
    "panic:": rf"\bpanic{_MESSAGE}",
    "fail": r"(?<!\b0 )\bFAIL(?:ED|URE)?\b(?!\W{1,3}(?:0|None|False)\b)"
    r"|(?i:(?<![\w.])[1-9]\d* failed\b)",
    "code": r"(?i)\b(?:exit(?:ed with)?|return)[ _]?code\W{0,3}[1-9]",
    "status": r"(?i)\b(?:exit(?:ed with)?|return)[ _]?status\W{0,3}[1-9]",
    "command not found": r"(?i)\bcommand not found",
    "no such file": r"(?i)\bno such file or directory",
    "permission denied": r"(?i)\bpermission denied",
    "segmentation fault": r"(?i)\bsegmentation fault",
}

_COLOUR = rb"\x1b\[[0-9;?]*[A-Za-z]"
_TIME = rb":[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?(?!:?\d)"
_SPAN = rb"(?:\.\d+)? ?(?:[nmu]?s|\xc2\xb5s|sec(?:ond)?s?|m|min(?:ute)?s?|h|hours?)(?![A-Za-z_])"

# What differs between two runs of the same failure. Other numbers stay: they may show progress.
# Each pattern starts with a literal or a digit: `re` finds those many times faster than it tries
# a pattern at every position. Lookbehinds therefore come after the first character.
_CLOCK_TIME = rb"(?:\d{3}[-/]\d\d[-/]\d\d[T ]\d)?\d?" + _TIME
_UNIX_TIME = rb"(?<=1)[5-9]\d{8}(?:\.\d+)?\b"
_FIRST_DIGIT = rb"\d(?<![0-9A-SU-Za-z_.:]\d)"
_TIMESTAMP = _FIRST_DIGIT + b"(?:" + _CLOCK_TIME + b"|" + _UNIX_TIME + b")"
_NOISE = (
    rb"/tmp(?:[\w.-]{6,}|/cc\w{6}\b)",  # generated temporary names
    rb"/pytest-\d+",
    rb"equest(?<=[rR]equest)[ _-]?[iI][dD]\W{1,4}[\w-]{6,}",
    rb"req_(?=[A-Za-z-]{0,40}\d)[\w-]{6,}",
    rb"pid(?<![A-Za-z]pid)\W{1,3}\d+",
    rb"PID\W{1,3}\d+",
    rb":(?:(?<=127\.0\.0\.1:)|(?<=localhost:)|(?<=::1\]:))(?:3[2-9]|[4-6]\d)\d{3}\b",  # local ports
    rb"\](?<=\[\d\]) \d{3,7}$",  # a shell's background job
    _FIRST_DIGIT
    + b"(?:"  # and then the rest of:
    + b"|".join(
        (
            rb"x[0-9a-fA-F]{8,}",  # a memory address
            _CLOCK_TIME,
            _UNIX_TIME,
            rb"\d*+" + _SPAN + rb"(?: ?\d++" + _SPAN + rb")*",
            rb"\d*+(?:\.\d+)? ?(?:[kKMG]?i?B|it)/s",
            rb"\d*+(?= (?:Killed|Aborted|Terminated|Segmentation))",  # a process id
        )
    )
    + b")",
)
# Counts of tries rise without progress, and so does the id in "worker[4113]", but not an index as
# in "rows[1200]" or "test_size[1024]". These are sought in lower case, with every digit as 0.
_COUNT = rb"(?:[ _]?(?:count|number|num|no))?[ #:=.(\[\"']{1,5}(0++(?: ?(?:/|of) ?0++)?)"
_PLURAL = rb"s(?=\W?[=:])"
_COUNTERS = (
    rb"attempt(?<![a-z_]attempt)(?:%b)?%b" % (_PLURAL, _COUNT),
    rb"retr(?<![a-z_]retr)(?:y|ying|ied|ie%b)%b" % (_PLURAL, _COUNT),
    rb"tr(?<![a-z_]tr)(?:y|ie%b)%b" % (_PLURAL, _COUNT),
    rb"reconnect(?:ing)?" + _COUNT,
    rb"(0(?<!\w0)0*+(?:st|nd|rd|th|/0++)?) (?:attempts?|(?:re)?tr(?:y|ies))\b",
    *(name + rb"[ #-]{1,2}(0{3,7})\b" for name in (b"worker", b"thread", b"process")),
)
_BRACKETED_ID = rb"\b(?!test)[a-z]\w{0,40}+(?<![^s]s)\[(0{4,7}(?=\])|000(?=\]:))"
_UUID_MIDDLE = rb"-(?:[0-9a-fA-F]{4}-){3}"  # without it, a UUID is one long hex id
_HEX_ID = rb"[0-9a-fA-F]{12,}"
_AS_HEX = bytes.maketrans(b"123456789abcdefABCDEF", b"0" * 21)
_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_ONLY_AN_EXIT_CODE = (
    rb"(?i)(?=.*[a-z])(?:[^\w\x80-\xff]|no output|output|wall time|"
    rb"(?:(?:the )?(?:command|process) (?:exited|failed|finished|completed) with )?"
    rb"(?:exit |return ?)?(?:code|status):? -?\d+)*+"
)
_EXIT_CODE_LENGTH = 200

_as_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode

# On first use, since most programs never digest.
_compiled: Callable[[Any], re.Pattern[Any]] = cache(re.compile)


def digest(text: str) -> str:
    return _hash(text.encode(errors="surrogatepass"))


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()[:8]


EMPTY = digest("")
UNKNOWN = "00000000"


@lru_cache(maxsize=1024)
def of_name(name: str) -> tuple[str, str]:
    """Digest a tool's name, and a call of it without arguments."""
    return digest(name), of_call(name, None)


def of_call(name: str, arguments: object) -> str:
    reducer = _ExactReducer(_ARGUMENT_LIMIT)
    data = reducer.data(arguments)
    return digest(_as_json([name, data])) if reducer.is_whole else UNKNOWN


def of_output(output: object, *, failed: bool) -> tuple[str, str | None]:
    """Digest the result and, if it failed or reads as an error, its last error lines."""
    text, is_whole = _text_of(output)
    if failed:
        return _of_result(text, failed=True), _of_errors(text)
    if reads_as_error(text):
        result = _of_result(text, failed=True)
        return result, _of_errors(text) or result
    if not is_whole:  # what differs may be just what was left out
        reducer = _ExactReducer(_ARGUMENT_LIMIT)
        text = _as_json(reducer.data(output))
        return _hash(_without_timestamps(text)) if reducer.is_whole else UNKNOWN, None
    return _of_result(text, failed=False), None


def as_text(output: object) -> str:
    """Turn any output into text of a bounded length."""
    return _text_of(output)[0]


def _text_of(output: object) -> tuple[str, bool]:
    """Also say whether the text has all of the output."""
    if type(output) is str and len(output) < _OUTPUT_LIMIT // 2:
        return output, True
    reducer = _Reducer(_OUTPUT_LIMIT)
    return "\n".join(_lines(reducer.data(output))), reducer.is_whole


def reads_as_error(text: str) -> bool:
    """Say whether the last five lines hold "Error:", "FAILED", "exit code 2" or the like."""
    lines = filter(str.strip, reversed(text[-_TAIL_LENGTH:].splitlines()))
    tail = _compiled(_COLOUR.decode()).sub("", "\n".join([*islice(lines, _ERROR_LINES)][::-1]))
    words = filter(tail.lower().__contains__, _READS_AS_ERROR)
    return any(_compiled(_READS_AS_ERROR[word]).search(tail) for word in words)


def _of_result(text: str, *, failed: bool) -> str:
    # In a success, a new id or a shorter duration may be the very thing that was asked for.
    data = _without_noise(text) if failed else _without_timestamps(text)
    if len(data) < _EXIT_CODE_LENGTH and _compiled(_ONLY_AN_EXIT_CODE).fullmatch(
        data if failed else _without_noise(text)
    ):
        return EMPTY
    if failed and len(data) > _OUTPUT_LIMIT // 2:
        # Noise varies in length, so a long output was not cut at the same words each time.
        data = data[: _OUTPUT_LIMIT // 4] + data[-_OUTPUT_LIMIT // 4 :]
    return _hash(data)


def _of_errors(text: str) -> str | None:
    lowered = text.lower()
    if not (words := [word for word in _ERROR_WORDS if word in lowered]):
        return None
    pairs = zip(text.split("\n"), lowered.split("\n"), strict=True)
    lines = [line for line, lower in pairs if any(map(lower.__contains__, words))]
    last = "\n".join(line.strip()[:_ERROR_LINE_LENGTH] for line in lines[-_ERROR_LINES:])
    last = _compiled(_LINE_NUMBER).sub(r"\1", last)
    return _hash(_without_noise(f"{len(lines)} lines\n{last}").lower())


def _plain(text: str) -> bytes:
    """Drop colours, and collapse white space."""
    return b" ".join(_compiled(_COLOUR).sub(b"", text.encode(errors="surrogatepass")).split())


def _without_timestamps(text: str) -> bytes:
    data = _plain(text)
    shape = data.translate(_AS_ZERO)
    if b"0:00" in shape or b"0" * 10 in shape:  # far quicker than the pattern, and seldom true
        data = _compiled(_TIMESTAMP).sub(b"#", data)
    return bytes(data)


def _without_noise(text: str) -> bytes:
    data = _compiled(_UUID_MIDDLE).sub(b"", _plain(text))
    for pattern in _NOISE:
        data = _compiled(pattern).sub(b"#", data)
    shape = data.lower().translate(_AS_ZERO)
    patterns = (*_COUNTERS, _BRACKETED_ID) if b"[000" in shape else _COUNTERS
    spans = {found.span(1) for each in patterns for found in _compiled(each).finditer(shape)}
    edges = [0, *chain.from_iterable(sorted(spans)), len(data)]
    data = b"#".join(data[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    if b"0" * 12 in data.translate(_AS_HEX):  # far quicker than the pattern, and seldom true
        data = _compiled(_HEX_ID).sub(b"#", data)
    return bytes(data)


def _lines(data: Any) -> Iterator[str]:
    """Write JSON data as text, keeping the line breaks inside its strings."""
    if isinstance(data, dict):
        for key in sorted(data):
            yield f"{key}: " + "\n".join(_lines(data[key]))
    elif isinstance(data, list):
        for item in data:
            yield from _lines(item)
    else:
        yield str(data)


class _Reducer:
    """Turns any value into JSON data of a bounded size, to read. Small JSON data stays as it is."""

    def __init__(self, limit: int) -> None:
        self._left = self._limit = limit
        self.is_whole = True

    def data(self, value: Any, depth: int = 0) -> Any:
        self._left -= _ITEM_COST
        if depth < _DEPTH_LIMIT:
            with suppress(Exception):  # a foreign object's own methods run here
                return self._data(value, depth + 1)
        self.is_whole = False
        return type(value).__name__

    def _data(self, value: Any, depth: int) -> Any:
        if isinstance(value, str):
            text = str.__str__(self._shortened(value))
            self._left -= len(text)
            return text
        if value is None or isinstance(value, bool | float):
            return value
        if isinstance(value, dict | Mapping):
            pairs = self._some(value.items())
            return {str(self.data(key, depth)): self.data(item, depth) for key, item in pairs}
        if isinstance(value, list | tuple):
            items = [self.data(item, depth) for item in self._some(value)]
            return items if len(items) == len(value) else [*items, len(value)]
        if isinstance(value, set | frozenset):
            return sorted((self.data(item, depth) for item in self._some(value)), key=_as_json)
        if isinstance(value, Integral):
            return int(value) if abs(int(value)) < 10**100 else self.data(hex(value), depth)
        if isinstance(value, Real):
            return float(value)
        return self.data(self._stand_in(value), depth)

    def _stand_in(self, value: Any) -> object:
        if isinstance(value, BaseException):
            text = self._shortened(str(value))
            # An exception with no message counts as no output, like a search that finds nothing.
            is_silent = _of_result(text, failed=True) == EMPTY
            return "" if is_silent else f"{type(value).__name__}: {text}"
        if isinstance(value, bytes | bytearray):
            return self._shortened(value).decode(errors="surrogateescape")
        self.is_whole = False  # a table's repr, for one, leaves out its middle
        # An array's repr leaves out its middle, and an image's has none of its pixels.
        if hasattr(value, "tobytes") and getattr(value, "shape", None) != ():
            return value.tobytes()
        if (text := repr(value)) == object.__repr__(value):  # which is only an address
            return [type(value).__name__, vars(value)]
        return text

    def _shortened(self, text: Any) -> Any:
        half = max(self._left // 2, _ITEM_COST)
        if len(text) <= 2 * half:
            return text
        self.is_whole = False
        return text[:half] + text[-half:]

    def _some(self, items: Any) -> Iterator[Any]:
        for item in items:
            if self._left <= -self._limit:  # so that one long text does not hide all after it
                self.is_whole = False
                return
            yield item


class _ExactReducer(_Reducer):
    """Gives different data for different values, and the same in any process, if `is_whole`."""

    def _stand_in(self, value: Any) -> object:
        if isinstance(value, bytes | bytearray | memoryview):
            return sha256(value).hexdigest()
        if isinstance(value, type | FunctionType | BuiltinFunctionType):
            # Two closures have one name, and so have the methods of two lists.
            owner = getattr(value, "__self__", None)
            self.is_whole &= isinstance(value, type) or "<" not in value.__qualname__
            return [value.__qualname__, None if isinstance(owner, ModuleType) else owner]
        # What pickle would save is all of an object. Its repr need not be.
        parts = value.__reduce_ex__(4)
        if isinstance(parts, str):
            return parts
        return [[*self._some(each)] if isinstance(each, Iterator) else each for each in parts]

    def _shortened(self, text: Any) -> Any:
        if len(text) <= max(self._left, 2 * _ITEM_COST):
            return text
        return sha256(text.encode(errors="surrogatepass")).hexdigest()
