"""LangChain's messages, as `messages_to_dict`, `dumps` or `model_dump` writes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Prompt, Result, ToolUse
from affect.logs.values import Record, all_messages, dig, messages_in, objects, text

_REPLIES = ("ai", "AIMessageChunk")


def fits(record: dict[str, Any]) -> bool:
    return any(
        "content" in message
        and "role" not in message
        and (message.get("type") in ("human", *_REPLIES) or _is_result(message))
        for message in map(_unwrapped, messages_in(record))
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls: Recent[ToolUse] = Recent()
    for number, (place, session, wrapped) in enumerate(all_messages(records, name)):
        message = _unwrapped(wrapped)
        if message.get("type") == "human":
            if not dig(message, "additional_kwargs", "lc_source"):  # as a summary has
                yield place, None, Prompt(session)
        elif message.get("type") in _REPLIES:
            asked = objects(message.get("tool_calls")) + objects(message.get("invalid_tool_calls"))
            for made in asked:
                call = ToolUse(made.get("name"), made.get("args"), session, number)
                calls.put(str(made.get("id")), call)
        elif _is_result(message):
            unasked = ToolUse(message.get("name"), None, session)  # as in a trimmed history
            call = calls.pop(str(message["tool_call_id"])) or unasked
            has_failed = str(message.get("status")).lower() == "error"
            output = text(message.get("content"))
            yield place, None, Result(call, "failed" if has_failed else "succeeded", output)


def _unwrapped(message: dict[str, Any]) -> dict[str, Any]:
    match message:
        case {"lc": _, "kwargs": dict(fields)}:
            return fields
        case {"type": kind, "data": dict(fields)}:
            return fields | {"type": kind}
    return message


def _is_result(message: dict[str, Any]) -> bool:
    return message.get("type") == "tool" and "tool_call_id" in message
