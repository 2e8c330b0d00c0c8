"""Codex's rollouts. They have no flag for failure, so the head of each output is read."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from affect.formats.logs import openai
from affect.formats.logs.entries import Call, Entry, Prompt, Recent, Reply, Result, dig, parsed
from affect.formats.logs.source import Record

_MODEL = "codex"  # an error does not say which
_EXCUSED = ("exec command rejected by user", "patch rejected by user", "aborted by user")
_BODY = re.compile(r"^Output:\r?$", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)\r?$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)


def fits(record: dict[str, Any]) -> bool:
    kinds = ("session_meta", "response_item", "event_msg", "turn_context")
    return record.get("type") in kinds and "payload" in record


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    calls, session = openai.Calls(), None
    processes: Recent[Call] = Recent()
    has_failed = False  # an error may be told again when its turn completes
    for place, line in records:
        at = dig(line, "timestamp")
        match line:
            case {"type": "session_meta", "payload": {"id": str(id)}}:
                session = session or id  # a subagent's file goes on to repeat its parent's
            case {"type": "response_item", "payload": dict(item)}:
                if answered := calls.read(item, session or name):
                    yield place, at, _result(*answered, processes)
                elif item.get("role") == "assistant" or "call_id" in item:
                    has_failed = False
                    yield place, at, Reply(_MODEL, ok=True)
            case {"type": "event_msg", "payload": {"type": str(kind)} as event}:
                if kind == "user_message" or (
                    kind == "item_completed" and dig(event, "item", "type") == "UserMessage"
                ):
                    yield place, at, Prompt(session or name)
                elif kind == "error" or (event.get("error") and not has_failed):
                    yield place, at, Reply(_MODEL, ok=False)
                has_failed = kind == "error" or (has_failed and kind != "task_complete")


def _result(call: Call, output: str, processes: Recent[Call]) -> Result:
    match parsed(output) if output.startswith("{") else None:
        case {"metadata": {"exit_code": int(code)}, "output": str(body)}:
            return Result(call, "failed" if code else "succeeded", body)
    # The head varies from run to run, and the body may quote anything.
    head, *rest = _BODY.split(output, maxsplit=1)
    body = rest[0] if rest else output
    if any(line.startswith(_EXCUSED) for line in head.split("\n", 3)[:3]):
        return Result(call, "excused", body)
    if running := _RUNNING.search(head):
        processes.setdefault(running[1], call)
        return Result(call, "running", body)
    if exited := _EXIT_CODE.search(head):
        # The poll that sees a process end stands for the command that began it.
        if began := processes.pop(str(dig(call.arguments, "session_id")), None):
            call = began._replace(batch=call.batch)
        return Result(call, "succeeded" if exited[1] == "0" else "failed", body)
    is_failure = output.startswith("apply_patch verification failed")
    return Result(call, "failed" if is_failure else "unknown", body)
