"""A run's input items: which are a person's new messages, and which carry the block."""

import json
from collections.abc import Iterable, Sequence
from itertools import accumulate, dropwhile, takewhile
from typing import Any

from agents import ModelResponse
from agents.handoffs.history import _flatten_nested_history_messages

from affect.integrations._shared.reminders import Mark, Marks, digest, reminder


class Reminders:
    """The reminders of one run. No hook can add to a history, so each request gets them anew."""

    def __init__(self, marks: Marks, role: str) -> None:
        self._marks = marks
        self._role = role
        self._items: list[Any] = []  # of the latest request, as they came
        self._keys = [marks.seed]  # a digest before the first of those, and after each
        self._shown: list[Mark] = []
        self._new = Mark()

    def replay(self, items: list[Any]) -> list[Mark]:
        """Put the earlier reminders back among `items`, and return the conversation's marks."""
        known = len(self._items) if items[: len(self._items)] == self._items else 0
        self._items, self._keys[known:] = list(items), _keys(self._keys[known], items[known:])
        marks = list(self._marks.find(self._keys if len(items) > 1 else ()).values())
        for mark in reversed(marks):
            self._insert(items, mark.place, mark.block)
        # When the server keeps the history, we are shown only what is new: tools' outputs.
        is_continued = bool(items) and str(items[0].get("type")).endswith("_output")
        self._shown = [*self._shown, *marks] if is_continued else marks
        return self._shown

    def show(self, items: list[Any], new: Mark) -> None:
        self._new = new._replace(place=len(self._items))
        self._shown.append(new)
        self._insert(items, len(items), new.block)

    def answered(self, response: ModelResponse) -> None:
        if self._new.block or self._new.system:
            key = _keys(self._keys[-1], response.to_input_items())[-1]
            is_signed = any(getattr(item, "encrypted_content", None) for item in response.output)
            self._marks.keep(key, self._new, is_unique=is_signed)

    def _insert(self, items: list[Any], place: int, block: str | None) -> None:
        if block:
            items.insert(place, {"role": self._role, "content": reminder(block)})


def _keys(start: str, items: Iterable[Any]) -> list[str]:
    """Return a digest of the conversation before the first item, and after each."""
    return list(accumulate(items, _chain, initial=start))


def _chain(start: str, item: Any) -> str:
    if item.get("type") == "reasoning":  # `reasoning_item_id_policy` may take its id away
        item = {key: value for key, value in item.items() if key != "id"}
    return digest(start + json.dumps(item, sort_keys=True, default=repr))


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
