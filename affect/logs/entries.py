"""What a reader finds in another program's log, and the few tools that all readers need.

A reader is a module with `fits(record)` and `read(records, name)`, where `name` stands in for a
session's id. It matches on shapes, so a record of any other shape is skipped. Names, ids and times
may be any JSON value: `translation` checks them.
"""

from collections import OrderedDict
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, TypeVar

from affect._util import read_json
from affect.core.stuck import digests
from affect.errors import InvalidInput
from affect.formats.times import parse_time

T = TypeVar("T")

# A call that is "running" has gone to the background. Its outcome may follow, as a late result.
Verdict = Literal["succeeded", "failed", "excused", "unknown", "running"]


class Call(NamedTuple):
    tool: object
    arguments: object
    session: object
    batch: object = None


class Result(NamedTuple):
    call: Call
    verdict: Verdict
    output: str | None
    is_late: bool = False


class Prompt(NamedTuple):
    """A person has spoken."""

    session: object


class Reply(NamedTuple):
    """The end of a request to a model."""

    model: object
    ok: bool
    session: object


class Returned(NamedTuple):
    """A subagent has finished its job."""

    session: object


class Usage(NamedTuple):
    """Tokens that a session has spent. A copy of it in another log has the same `id` and time."""

    session: object
    tokens: int
    id: object = None


class Notice(NamedTuple):
    """Something that the reader had to leave out."""

    text: str


Found = Result | Prompt | Reply | Returned | Usage | Notice
Entry = tuple[str, object, Found]  # with its place and its time


class Recent(OrderedDict[str, T]):
    """The values last set, by id. Older ones go, so that memory does not grow with the log."""

    def __init__(self, limit: int = 1000) -> None:
        super().__init__()
        self._limit = limit

    def __setitem__(self, key: str, value: T) -> None:
        super().__setitem__(key, value)
        if len(self) > self._limit:
            self.popitem(last=False)


def ended(job: Call, verdict: Verdict, output: str | None) -> Result:
    """Make the late result of a background job, which is no longer part of its batch."""
    return Result(job._replace(batch=None), verdict, output, is_late=True)


def objects(value: object) -> list[dict[str, Any]]:
    """Return the objects in what should be a list of them."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def dig(value: Any, *keys: str) -> Any:
    """Return `value[key][key]...`, or None."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def integer(value: Any) -> int | None:
    """Read a whole number however it is spelt: 1, 1.0 or "1". Anything else gives None."""
    if type(value) is int:
        return value
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return int(number) if number.is_integer() else None


def is_true(value: object) -> bool:
    """Read a flag however it is spelt: true, 1 or "true"."""
    return value == 1 or (isinstance(value, str) and value.strip().lower() in ("true", "1"))


def instant(value: Any) -> datetime | None:
    """Read a time, or give None. One without a zone is taken as UTC."""
    try:
        at = datetime.fromisoformat(value)
        if at.tzinfo in (UTC, None):
            return at.replace(tzinfo=UTC) if at.tzinfo is None else at
    except (TypeError, ValueError):
        pass
    try:
        return None if value is None else parse_time("time", value)
    except InvalidInput:
        return None


def total(usage: object, *keys: str) -> int:
    """Add up some counts of tokens."""
    if type(usage) is not dict:
        return 0
    counts = (integer(usage.get(key, 0)) for key in keys)
    return sum(count for count in counts if count and 0 < count < 10**12)


def text(content: object) -> str:
    """Join a message's parts. One that is not text becomes a digest, so two pictures differ."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(map(_part, content))
    return "" if content is None else _part(content)


def _part(part: object) -> str:
    match part:
        case str(words) | {"text": str(words)}:
            return words
    return digests.of_call("", part)


def parsed(value: object) -> Any:
    """Parse a value if it is JSON text, so that spacing and the order of keys do not count."""
    try:
        return read_json(value) if isinstance(value, str) else value
    except InvalidInput:
        return value
