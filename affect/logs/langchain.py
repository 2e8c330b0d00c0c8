"""LangChain's messages, as `messages_to_dict`, `dumps` or `model_dump` writes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect.logs import conversations
from affect.logs.entries import Call, Entry, Prompt, Recent, Result, dig, objects, text
from affect.logs.source import Record

_REPLIES = ("ai", "AIMessageChunk")


def fits(record: dict[str, Any]) -> bool:
    return any(
        "content" in message
        and "role" not in message
        and (message.get("type") in ("human", *_REPLIES) or _is_result(message))
        for message in map(_unwrapped, conversations.inside(record))
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls: Recent[Call] = Recent()
    for number, (place, session, wrapped) in enumerate(conversations.messages(records, name)):
        message = _unwrapped(wrapped)
        if message.get("type") == "human":
            if not dig(message, "additional_kwargs", "lc_source"):  # as a summary has
                yield place, None, Prompt(session)
        elif message.get("type") in _REPLIES:
            asked = objects(message.get("tool_calls")) + objects(message.get("invalid_tool_calls"))
            for made in asked:
                calls[str(made.get("id"))] = Call(
                    made.get("name"), made.get("args"), session, number
                )
        elif _is_result(message):
            unasked = Call(message.get("name"), None, session)  # as in a history that was trimmed
            call = calls.pop(str(message["tool_call_id"]), unasked)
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
