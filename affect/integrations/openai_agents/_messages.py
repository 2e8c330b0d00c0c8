"""Which items of a run's input are a person's new messages."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Any

from agents.handoffs.history import _flatten_nested_history_messages

from affect.integrations._shared.adapter import digest


def trailing_texts(items: Sequence[Any]) -> list[str]:
    """Return the texts of the user's messages at the end of `items`, oldest first."""
    spoken = (item for item in reversed(items) if item.get("role") not in ("system", "developer"))
    return [_text(item) for item in takewhile(_is_users, spoken)][::-1]


def before_handoff(items: list[Any]) -> list[Any]:
    """Return the run's input as it was before `nest_handoff_history` summarised it, if it did."""
    flat = _flatten_nested_history_messages(items)
    if flat == items:
        return items
    return list(dropwhile(lambda item: not _is_users(item), reversed(flat)))[::-1]


def message_ids(items: Sequence[Any]) -> list[str]:
    """Return a digest for each of the user's messages, of it and all those before it."""
    ids = [""]
    for item in filter(_is_users, items):
        ids.append(digest(ids[-1] + _text(item)))
    return ids[1:]


def paused_call(items: Sequence[Any]) -> str | None:
    """Return the id of the call whose result a resumed run starts with, or None if there is none.

    The person's message is still in a resumed run's input, just as it is after a handoff.
    """
    last: Any = next((item for item in reversed(items) if not _is_users(item)), {})
    is_result = str(last.get("type")).endswith(("_output", "_approval_response"))
    if not is_result or _is_transfer(last.get("output")):
        return None
    return str(last.get("call_id"))


def _is_transfer(output: object) -> bool:
    return isinstance(output, str) and output.startswith('{"assistant": ')


def _is_users(item: Any) -> bool:
    return bool(item.get("role") == "user")


def _text(item: Any) -> str:
    content = item.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") in ("input_text", "text"))
