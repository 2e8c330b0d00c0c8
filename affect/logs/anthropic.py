"""Anthropic's messages: a list, or a request's body."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Prompt, Result, ToolUse
from affect.logs.values import Record, all_messages, is_true, messages_in, objects, text


def fits(record: dict[str, Any]) -> bool:
    return any(
        "role" in message and block.get("type") in ("tool_use", "tool_result")
        for message in messages_in(record)
        for block in objects(message.get("content"))
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls: Recent[ToolUse] = Recent()
    for number, (place, session, message) in enumerate(all_messages(records, name)):
        content = message.get("content")
        if message.get("role") == "assistant":
            for id, asked in uses(content, session, batch=number):
                calls.put(id, asked)
        elif message.get("role") == "user":
            for id, failed, output in results(content):
                if call := calls.pop(id):
                    yield place, None, Result(call, "failed" if failed else "succeeded", output)
            if said(content):
                yield place, None, Prompt(session)


def uses(content: object, session: object, batch: object) -> Iterator[tuple[str, ToolUse]]:
    for block in objects(content):
        if block.get("type") == "tool_use" and isinstance(id := block.get("id"), str):
            yield id, ToolUse(block.get("name"), block.get("input"), session, batch)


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
