"""mini-swe-agent's trajectories. Version 1 has only text; version 2 has each fact under `extra`."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from affect.logs.entries import Entry, Found, Prompt, Result, ToolUse
from affect.logs.values import Record, all_messages, dig, integer, messages_in, objects, text

_FENCE = re.compile(r"```bash[ \t\r]*\n(.*?)(?:\n```|\Z)", re.DOTALL)
_RETURN_CODE = re.compile(r"\s*<returncode>(-?\d+)</returncode>")
_OUTPUT_TAG = re.compile(r"</?output(?:_head|_tail)?>")
_PERSON_SAYS = ("Interrupted by user", "The user added a new task")


def fits(record: dict[str, Any]) -> bool:
    return str(record.get("trajectory_format")).startswith("mini-swe-agent") or any(
        dig(message, "extra", "actions")
        or dig(message, "extra", "returncode") is not None
        or (message.get("role") == "user" and _RETURN_CODE.match(text(message.get("content"))))
        for message in messages_in(record)
    )


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    run = _Run(name)
    for place, session, message in all_messages(records, name):
        run = run if session == run.session else _Run(session)
        for found in run.read(message):
            yield place, run.time, found


class _Run:
    def __init__(self, session: str) -> None:
        self.session, self._batch = session, 0
        self.time: object = None
        self._waiting: deque[ToolUse] = deque()  # results come in the order of their commands

    def read(self, message: dict[str, Any]) -> Iterator[Found]:
        extra, words = message.get("extra"), text(message.get("content"))
        stamp = dig(extra, "timestamp") or message.get("timestamp")
        self.time = stamp or dig(extra, "response", "created") or self.time
        if dig(extra, "actions") or message.get("role") == "assistant":
            commands = [action.get("command") for action in objects(dig(extra, "actions"))]
            self._batch += 1
            self._waiting = deque(map(self._call, commands or _FENCE.findall(words)[:1]))
        elif (code := integer(dig(extra, "returncode"))) is not None:
            problem = text(dig(extra, "exception_info"))
            output = "\n".join(filter(None, (text(dig(extra, "raw_output")), problem)))
            if problem == "action was not executed":
                yield Result(self._next(), "excused", None)
            else:
                yield Result(self._next(), "failed" if code else "succeeded", output)
        elif message.get("role") == "user":
            yield from self._told(words)

    def _told(self, words: str) -> Iterator[Found]:
        if code := _RETURN_CODE.match(words):
            output = _OUTPUT_TAG.sub("", words[code.end() :])
            yield Result(self._next(), "succeeded" if code[1] == "0" else "failed", output)
        elif self._waiting and words.startswith("The last command"):  # timed out
            yield Result(self._next(), "failed", words)
        elif self._waiting and words.startswith("Command not executed"):
            yield Result(self._next(), "excused", None)
        elif words.startswith(_PERSON_SAYS):
            yield Prompt(self.session)

    def _call(self, command: object) -> ToolUse:
        return ToolUse("bash", {"command": text(command).strip()}, self.session, self._batch)

    def _next(self) -> ToolUse:
        return self._waiting.popleft() if self._waiting else ToolUse("bash", None, self.session)
