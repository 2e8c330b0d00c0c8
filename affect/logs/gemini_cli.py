"""Gemini CLI's chats: JSON lines, or the one object that it used to write."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Prompt, Result, ToolUse, Verdict
from affect.logs.source import Record
from affect.logs.values import dig, objects, text

_VERDICTS: dict[str, Verdict] = {"success": "succeeded", "error": "failed", "cancelled": "excused"}
_NOT_A_PERSON = ("<session_context>", "<hook_context>", "System: Potential loop", "[System: ")
# A command has the status "success" however it ended. Its output opens, or closes, with the truth.
_OPENINGS: dict[str, Verdict] = {
    "Command was automatically cancelled": "failed",
    "Command injection detected": "failed",
    "Command was cancelled by user": "excused",
    "Command moved to background": "running",
    "Command is running in background": "running",
}
_CLOSING_FAILURE = re.compile(
    r"^(?:Exit Code: -?[1-9]\d*|Signal: (?:[1-9]\d*|SIG\w+))"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\s*(?:</\w+>\s*)?\Z",
    re.MULTILINE,
)
_PROCESS_IDS = re.compile(r"\n(?:Background PIDs|Process Group PGID): .*")
_TAIL = 1000  # characters


def fits(record: dict[str, Any]) -> bool:
    return ("sessionId" in record and "projectHash" in record) or record.get("type") == "gemini"


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    seen: Recent[bool] = Recent(20_000)  # a later line may repeat all messages

    def is_new(*id: object) -> bool:
        return not seen.get(str(id)) and seen.put(str(id), True)

    # A message is written again under its id as it grows, and the last version counts.
    versions = groupby(_messages(records, name), lambda m: (m[1], m[2].get("id") or m[0]))
    messages = (deque(each, maxlen=1)[0] for _, each in versions)
    for (place, session, message), after in pairwise(chain(messages, [("", None, {})])):
        at, id = message.get("timestamp"), message.get("id") or place
        if message.get("type") == "user" and is_new(session, id) and _is_prompt(message, after[2]):
            yield place, at, Prompt(session)
        for number, made in enumerate(objects(message.get("toolCalls"))):
            if made.get("result") is not None and is_new(session, id, made.get("id") or number):
                call = ToolUse(made.get("name"), made.get("args"), session, id)
                yield place, made.get("timestamp") or at, _result(call, made)


def _messages(records: Iterable[Record], name: str) -> Iterator[tuple[str, object, dict[str, Any]]]:
    session: object = name
    for index, (place, record) in enumerate(records):
        session = dig(record, "sessionId") or session
        # Compression sets the history anew, and its prompts get new ids.
        kept = [m for m in objects(dig(record, "$set", "messages")) if m.get("type") != "user"]
        for number, message in enumerate(objects(dig(record, "messages")) or kept, 1):
            yield f"{place}, " * bool(index) + f"message {number}", session, message
        if dig(record, "type"):
            yield place, session, record


def _is_prompt(message: dict[str, Any], reply: dict[str, Any]) -> bool:
    words = text(content := message.get("content")).strip()
    has_result = any("functionResponse" in part for part in objects(content))
    # Truncation writes the history again. Only those copies of replies have parts and no model.
    match reply:
        case {"type": "gemini", "content": list()} if "model" not in reply:
            return False
    return bool(words) and not (has_result or words.startswith(_NOT_A_PERSON))


def _result(call: ToolUse, made: dict[str, Any]) -> Result:
    parts = [dig(part, "functionResponse", "response") or part for part in objects(made["result"])]
    output = text([dig(p, "error") or dig(p, "output") or p for p in parts] or made["result"])
    verdict = _VERDICTS.get(str(made.get("status")).lower(), "unknown")
    if call.tool == "run_shell_command":
        if verdict == "succeeded":
            opening = output[:_TAIL].removeprefix("<untrusted_context>\n")
            told = (each for words, each in _OPENINGS.items() if opening.startswith(words))
            verdict = next(told, "failed" if _CLOSING_FAILURE.search(output[-_TAIL:]) else verdict)
        output = _PROCESS_IDS.sub("", output)
        if isinstance(call.arguments, dict):  # the model words its description anew each time
            kept = {key: value for key, value in call.arguments.items() if key != "description"}
            call = call._replace(arguments=kept)
    return Result(call, verdict, output)
