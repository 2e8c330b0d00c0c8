"""Codex's rollouts. They have no flag for failure, so the head of each output is read."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

from affect.logs import openai
from affect.logs.entries import (
    Call,
    Entry,
    Found,
    Notice,
    Prompt,
    Recent,
    Reply,
    Result,
    Returned,
    Usage,
    dig,
    instant,
    integer,
    parsed,
    total,
)
from affect.logs.source import Record

_MODEL = "codex"  # an error does not say which
_EXCUSED = ("exec command rejected by user", "patch rejected by user", "aborted by user")
# A fork opens with its parent's history, stamped anew as it is written. A model takes longer.
_AT_ONCE = timedelta(seconds=0.25)
_BODY = re.compile(r"^Output:\r?$", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)\r?$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)


def fits(record: dict[str, Any]) -> bool:
    kinds = ("session_meta", "response_item", "event_msg", "turn_context")
    return record.get("type") in kinds and "payload" in record


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    rollout = _Rollout(name)
    for place, line in records:
        if isinstance(line, dict):
            for found in rollout.read(line):
                yield place, line.get("timestamp"), found


class _Rollout:
    def __init__(self, name: str) -> None:
        self._session, self._meta = name, dict[str, Any]()
        self._calls = openai.Calls()
        self._processes: Recent[Call] = Recent()
        self._has_failed = False  # an error may be told again when its turn completes
        self._spent: object = None  # the last total of tokens
        self._copied_at: datetime | None = None  # while a fork's copy of its parent goes on

    def read(self, line: dict[str, Any]) -> Iterator[Found]:
        is_copied = self._is_copied(line)
        match line:
            case {"type": "session_meta", "payload": {"id": str(id)} as meta} if not self._meta:
                self._session, self._meta = id, meta
                if meta.get("forked_from_id") and not meta.get("history_base"):
                    self._copied_at = instant(line.get("timestamp"))
            case {"type": "session_meta", "payload": {"id": id}} if id != self._session:
                self._copied_at = instant(line.get("timestamp"))  # the parent's own first line
            case {"type": "event_msg", "payload": {"type": "token_count", "info": dict(info)}}:
                before, self._spent = self._spent, info.get("total_token_usage")
                if self._spent != before and not is_copied:
                    tokens = total(info.get("last_token_usage"), "input_tokens", "output_tokens")
                    yield Usage(self._session, tokens, self._session)
            case {"payload": {"call_id": _}} if is_copied:
                yield Notice("a fork's copy of its parent's calls is left out")
            case {"type": "response_item", "payload": dict(item)} if not is_copied:
                if answered := self._calls.read(item, self._session):
                    yield _result(*answered, self._processes)
                elif item.get("role") == "assistant" or "call_id" in item:
                    self._has_failed = False
                    yield Reply(_MODEL, True, self._session)
            case {"type": "event_msg", "payload": {"type": str(kind)} as event} if not is_copied:
                yield from self._event(kind, event)

    def _is_copied(self, line: dict[str, Any]) -> bool:
        first_own = integer(self._meta.get("subagent_history_start_ordinal"))
        if first_own is not None and (ordinal := integer(line.get("ordinal"))) is not None:
            return ordinal < first_own
        if self._copied_at is not None:
            at = instant(line.get("timestamp"))
            self._copied_at = at if at and at - self._copied_at < _AT_ONCE else None
        return self._copied_at is not None

    def _event(self, kind: str, event: dict[str, Any]) -> Iterator[Found]:
        is_item = kind == "item_completed" and dig(event, "item", "type") == "UserMessage"
        if kind == "user_message" or is_item:
            yield Prompt(self._session)
        elif kind == "error" or (event.get("error") and not self._has_failed):
            yield Reply(_MODEL, False, self._session)
        if kind == "task_complete" and dig(self._meta, "source", "subagent"):
            yield Returned(self._session)
        self._has_failed = kind == "error" or (self._has_failed and kind != "task_complete")


def _result(call: Call, output: str, processes: Recent[Call]) -> Result:
    match parsed(output) if output.startswith("{") else None:
        case {"metadata": {"exit_code": code}, "output": str(body)} if integer(code) is not None:
            return Result(call, "failed" if integer(code) else "succeeded", body)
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
