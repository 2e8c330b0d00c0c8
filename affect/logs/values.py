"""Reading JSON values that may have any shape, and the lists of messages that formats share."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from affect._util import read_json
from affect.core.stuck import digests
from affect.errors import InvalidInput
from affect.formats.times import parse_time

Record = tuple[str, Any]  # a place, such as "line 3", and the value that stands there


def objects(value: object) -> list[dict[str, Any]]:
    """Return the objects in what should be a list of them."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def dig(value: Any, *keys: str) -> Any:
    """Return `value[key][key]...`, or None."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def integer(value: Any) -> int | None:
    """Read a whole number in any spelling: 1, 1.0 or "1". Anything else gives None."""
    if type(value) is int or value is None:
        return value
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return int(number) if number.is_integer() else None


def is_true(value: object) -> bool:
    """Read a flag in any spelling: true, 1 or "true"."""
    return value == 1 or (isinstance(value, str) and value.strip().lower() in ("true", "1"))


def instant(value: Any) -> datetime | None:
    """Read a time, or give None. One without a zone is taken as UTC."""
    try:  # the usual forms first, since this is quicker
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
    tokens = 0
    for count in filter(None, map(usage.get, keys)) if type(usage) is dict else ():
        if (count := count if type(count) is int else integer(count)) and 0 < count < 10**12:
            tokens += count
    return tokens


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


def all_messages(records: Iterable[Record], name: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each message with its place and session. A record is a message, or a conversation."""
    for number, (place, record) in enumerate(records):
        if (listed := _listed(record)) is not None:
            session, within = (f"{name}/{number + 1}", f"{place}, ") if number else (name, "")
            for index, message in enumerate(objects(listed), 1):
                yield f"{within}message {index}", session, message
        elif isinstance(record, dict):
            yield place, name, record


def messages_in(record: object) -> list[dict[str, Any]]:
    """Return the messages of a conversation, or the one message that a record is."""
    return objects(_listed(record) or [record])


def has_talk(record: object) -> bool:
    messages = messages_in(record)
    return any(each.get("role") in ("user", "assistant") and "content" in each for each in messages)


def _listed(record: object) -> list[Any] | None:
    match record:
        case list(listed) | {"messages": list(listed)}:
            return listed
        case {"input": list(listed), **others} if "type" not in others:
            return listed
    return None
