"""What a reader finds in another program's log, and the few tools that all readers need.

A reader is a module with `fits(record)` and `read(records, name)`, where `name` stands in for a
session's id. It matches on shapes, so a record of any other shape is skipped. Names, ids and times
may be any JSON value: `translation` makes them fit for events.
"""

from collections import OrderedDict
from typing import Any, Literal, NamedTuple, TypeVar

from affect.core.errors import InvalidInput
from affect.core.stuck import digests
from affect.formats.jsontext import read_json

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


Found = Result | Prompt | Reply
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
    """The late result of a background job, which is no longer part of its batch."""
    return Result(job._replace(batch=None), verdict, output, is_late=True)


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def dig(value: Any, *keys: str) -> Any:
    """`value[key][key]...`, or None."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def text(content: object) -> str:
    """Text, or a list of parts, as text. Any other part is a digest, so two pictures differ."""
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
    """JSON text as data, so that spacing and the order of keys do not count; else the value."""
    try:
        return read_json(value) if isinstance(value, str) else value
    except InvalidInput:
        return value
