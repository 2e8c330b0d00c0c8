"""Pydantic AI's histories, as `all_messages_json()` writes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from affect._util.recent import Recent
from affect.core.stuck import digests
from affect.logs.entries import Entry, Prompt, Result, ToolUse, Verdict
from affect.logs.values import Record, all_messages, messages_in, objects, parsed

_VERDICTS: dict[str, Verdict] = {
    "success": "succeeded",
    **dict.fromkeys(("failed", "retried"), "failed"),
    **dict.fromkeys(("denied", "interrupted", "skipped"), "excused"),
}
_RESULTS = ("tool-return", "retry-prompt")  # older versions write a failure as the second


def fits(record: dict[str, Any]) -> bool:
    return any(
        message.get("kind") in ("request", "response") and isinstance(message.get("parts"), list)
        for message in messages_in(record)
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls: Recent[ToolUse] = Recent()
    for number, (place, session, message) in enumerate(all_messages(records, name)):
        parts = objects(message.get("parts"))
        # A tool can add content of its own, which is then written as a user's.
        has_result = any(part.get("part_kind") in _RESULTS for part in parts)
        for part in parts:
            kind, id = part.get("part_kind"), str(part.get("tool_call_id"))
            at = part.get("timestamp") or message.get("timestamp")
            if kind == "user-prompt" and not has_result:
                yield place, at, Prompt(session)
            elif kind == "tool-call":
                arguments = parsed(part.get("args")) or {}
                calls.put(id, ToolUse(part.get("tool_name"), arguments, session, number))
            elif kind in _RESULTS and (calls.get(id) or part.get("tool_name")):
                call = calls.pop(id) or ToolUse(part.get("tool_name"), None, session)
                outcome = part.get("outcome", "success") if kind == "tool-return" else "retried"
                verdict = _VERDICTS.get(str(outcome), "unknown")
                yield place, at, Result(call, verdict, digests.as_text(part.get("content")))
