"""Gemini CLI's chats: JSON lines, or the one object that it used to write."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import Any

from affect._util.recent import Recent
from affect.logs.entries import Entry, Prompt, Result, ToolUse, Verdict
from affect.logs.values import Record, dig, objects, text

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
        return not seen.get(key := str(id)) and seen.put(key, True)

    # A message is written again under its id as it grows, and the last version counts.
    versions = groupby(_messages(records, name), lambda m: (m[1], m[2].get("id") or m[0]))
    messages = (deque(each, maxlen=1)[0] for _, each in versions)
    for (place, session, message), after in pairwise(chain(messages, [("", None, {})])):
        at, id = message.get("timestamp"), message.get("id") or place
        if message.get("type") == "user" and _is_prompt(message, after[2]) and is_new(session, id):
            yield place, at, Prompt(session)
        for number, made in enumerate(objects(message.get("toolCalls"))):
            if made.get("result") is not None and is_new(session, id, made.get("id") or number):
                call = ToolUse(made.get("name"), made.get("args"), session, id)
                yield place, made.get("timestamp") or at, _result(call, made)


def _messages(records: Iterable[Record], name: str) -> Iterator[tuple[str, object, dict[str, Any]]]:
    session: object = name
    for index, (place, record) in enumerate(records):
        if not isinstance(record, dict):
            continue
        session, listed = record.get("sessionId") or session, record.get("messages")
        if history := dig(record.get("$set"), "messages"):  # compression gives prompts new ids
            listed = [message for message in objects(history) if message.get("type") != "user"]
        for number, message in enumerate(objects(listed), 1) if listed else ():
            yield f"{place}, " * bool(index) + f"message {number}", session, message
        if record.get("type"):
            yield place, session, record


def _is_prompt(message: dict[str, Any], reply: dict[str, Any]) -> bool:
    content = message.get("content")
    if any("functionResponse" in part for part in objects(content)):
        return False
    # Truncation writes the history again. Only those copies of replies have parts and no model.
    is_copy = reply.get("type") == "gemini" and type(reply.get("content")) is list
    words = "" if is_copy and "model" not in reply else text(content).strip()
    return bool(words) and not words.startswith(_NOT_A_PERSON)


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
