"""Gemini CLI's chats: JSON lines, or the one object that it used to write."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from affect.logs.entries import (
    Call,
    Entry,
    Prompt,
    Recent,
    Result,
    Verdict,
    dig,
    objects,
    text,
)
from affect.logs.source import Record

_VERDICTS: dict[str, Verdict] = {"success": "succeeded", "error": "failed", "cancelled": "excused"}
_NOT_A_PERSON = ("<session_context>", "<hook_context>")
# The lines that follow a command's own output. A command that fails still has the status "success".
_EXIT_CODE = re.compile(
    r"^Exit Code: (-?\d+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\s*"
    r"(?:</\w+>\s*)?\Z",
    re.MULTILINE,
)
_PROCESS_GROUP = re.compile(r"\nProcess Group PGID: .*")
_TAIL = 1000  # characters


def fits(record: dict[str, Any]) -> bool:
    return ("sessionId" in record and "projectHash" in record) or record.get("type") == "gemini"


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    seen: Recent[None] = Recent(20_000)  # a later line may repeat all messages

    def is_new(*id: object) -> bool:
        known = str(id) in seen
        seen[str(id)] = None
        return not known

    # A message is written again under its id as it grows, and the last version counts.
    for id, versions in groupby(_messages(records, name), lambda m: (m[1], m[2].get("id") or m[0])):
        for version in versions:
            place, session, message = version
        at = message.get("timestamp")
        if message.get("type") == "user" and _is_prompt(message.get("content")) and is_new(id):
            yield place, at, Prompt(session)
        for number, made in enumerate(objects(message.get("toolCalls"))):
            if made.get("result") is not None and is_new(id, made.get("id") or number):
                call = Call(made.get("name"), made.get("args"), session, id[1])
                yield place, made.get("timestamp") or at, _result(call, made)


def _messages(records: Iterable[Record], name: str) -> Iterator[tuple[str, object, dict[str, Any]]]:
    session: object = name
    for index, (place, record) in enumerate(records):
        session = dig(record, "sessionId") or session
        listed = dig(record, "messages") or dig(record, "$set", "messages")
        for number, message in enumerate(objects(listed), 1):
            yield f"{place}, " * bool(index) + f"message {number}", session, message
        if dig(record, "type"):
            yield place, session, record


def _is_prompt(content: object) -> bool:
    words = text(content).strip()
    has_result = any("functionResponse" in part for part in objects(content))
    return bool(words) and not has_result and not words.startswith(_NOT_A_PERSON)


def _result(call: Call, made: dict[str, Any]) -> Result:
    parts = [dig(part, "functionResponse", "response") or part for part in objects(made["result"])]
    output = text([dig(p, "error") or dig(p, "output") or p for p in parts] or made["result"])
    verdict = _VERDICTS.get(str(made.get("status")).lower(), "unknown")
    if call.tool == "run_shell_command":
        exited = _EXIT_CODE.search(output[-_TAIL:])
        verdict = "failed" if verdict == "succeeded" and exited and int(exited[1]) else verdict
        output = _PROCESS_GROUP.sub("", output)
        if isinstance(call.arguments, dict):  # the model words its description anew each time
            kept = {key: value for key, value in call.arguments.items() if key != "description"}
            call = call._replace(arguments=kept)
    return Result(call, verdict, output)
