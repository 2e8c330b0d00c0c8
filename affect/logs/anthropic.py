"""Anthropic's messages: a list, or a request's body."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect.logs import conversations
from affect.logs.entries import Call, Entry, Prompt, Recent, Result, is_true, objects, text
from affect.logs.source import Record


def fits(record: dict[str, Any]) -> bool:
    return any(
        "role" in message and block.get("type") in ("tool_use", "tool_result")
        for message in conversations.inside(record)
        for block in objects(message.get("content"))
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls: Recent[Call] = Recent()
    for number, (place, session, message) in enumerate(conversations.messages(records, name)):
        content = message.get("content")
        if message.get("role") == "assistant":
            calls.update(uses(content, session, batch=number))
        elif message.get("role") == "user":
            for id, failed, output in results(content):
                if call := calls.pop(id, None):
                    yield place, None, Result(call, "failed" if failed else "succeeded", output)
            if said(content):
                yield place, None, Prompt(session)


def uses(content: object, session: object, batch: object) -> Iterator[tuple[str, Call]]:
    for block in objects(content):
        if block.get("type") == "tool_use" and isinstance(id := block.get("id"), str):
            yield id, Call(block.get("name"), block.get("input"), session, batch)


def results(content: object) -> Iterator[tuple[str, bool, str]]:
    """Yield each result's id, whether it is flagged as an error, and its output."""
    for block in objects(content):
        if block.get("type") == "tool_result" and isinstance(id := block.get("tool_use_id"), str):
            yield id, is_true(block.get("is_error")), text(block.get("content"))


def said(content: object) -> str:
    """Return the words of a user's message. Text beside a tool's result is the harness's own."""
    for block in objects(content):
        if block.get("type") == "tool_result":
            return ""
    return text(content).strip()
