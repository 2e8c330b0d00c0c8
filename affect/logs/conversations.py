"""Lists of messages, which several formats share."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect.logs.entries import objects
from affect.logs.source import Record


def messages(records: Iterable[Record], name: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each message with its place and session. A record is a message, or a conversation."""
    for number, (place, record) in enumerate(records):
        if (listed := _listed(record)) is not None:
            session, within = (f"{name}/{number + 1}", f"{place}, ") if number else (name, "")
            for index, message in enumerate(objects(listed), 1):
                yield f"{within}message {index}", session, message
        elif isinstance(record, dict):
            yield place, name, record


def inside(record: object) -> list[dict[str, Any]]:
    """Return the messages of a conversation, or the one message that a record is."""
    return objects(_listed(record) or [record])


def has_talk(record: object) -> bool:
    return any(m.get("role") in ("user", "assistant") and "content" in m for m in inside(record))


def _listed(record: object) -> list[Any] | None:
    match record:
        case list(listed) | {"messages": list(listed)}:
            return listed
        case {"input": list(listed), **others} if "type" not in others:
            return listed
    return None
