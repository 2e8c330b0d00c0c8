"""OpenAI's chat messages and Responses items: a list, or a request's body.

Neither says whether a call worked.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Prompt, Result, ToolUse
from affect.logs.values import Record, all_messages, dig, messages_in, objects, parsed, text

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = tuple(f"{kind}_output" for kind in _CALLS)


def fits(record: dict[str, Any]) -> bool:
    return any(
        (message.get("role") == "assistant" and message.get("tool_calls"))
        or (message.get("role") == "tool" and "tool_call_id" in message)
        or (message.get("type") in (*_CALLS, *_OUTPUTS) and "call_id" in message)
        for message in messages_in(record)
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls = Pairing()
    for place, session, message in all_messages(records, name):
        if message.get("role") == "user" and message.get("content"):
            yield place, None, Prompt(session)
        elif answered := calls.read(message, session):
            yield place, None, Result(answered[0], "unknown", answered[1])


class Pairing:
    """Pairs outputs with calls. The calls made before the next output are a batch."""

    def __init__(self) -> None:
        self._open: Recent[list[ToolUse]] = Recent(1000)  # ids can recur
        self._batch = 0

    def read(self, item: dict[str, Any], session: object) -> tuple[ToolUse, str] | None:
        """Return the call that this item answers, if any, and its output."""
        if item.get("role") == "tool":
            return self._answer(item.get("tool_call_id"), item.get("content"))
        if item.get("type") in _OUTPUTS:
            return self._answer(item.get("call_id"), item.get("output"))
        if item.get("type") in _CALLS:
            self._ask(item.get("call_id"), item, session)
        for call in objects(item.get("tool_calls")):
            self._ask(call.get("id"), call.get("function") or call.get("custom"), session)
        return None

    def _ask(self, id: object, call: object, session: object) -> None:
        arguments = parsed(dig(call, "arguments")) or dig(call, "input") or dig(call, "action")
        name, waiting = dig(call, "name") or dig(call, "type"), self._open.get(str(id)) or []
        made = ToolUse(name, arguments or {}, session, self._batch)
        self._open.put(str(id), [*waiting[-100:], made])

    def _answer(self, id: object, output: object) -> tuple[ToolUse, str] | None:
        self._batch += 1
        waiting = self._open.get(str(id))
        return (waiting.pop(), text(output)) if waiting else None
