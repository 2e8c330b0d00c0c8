"""`python -m affect.integrations.bridge`: affect for a host in any language.

It reads one JSON request a line and writes one reply a line, in order, until its input ends.
docs/omp.md describes the protocol. The module has no Python API.
"""

import argparse
import functools
import inspect
import json
import logging
import os
import reprlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NoReturn, get_args

import affect
from affect import AffectError, Change, Emotions, InvalidInput
from affect.integrations import Host
from affect.integrations._adapter import TOOL_NAME, Mode, tool_parts
from affect.stores import FileStore

__all__: list[str] = []

_Object = dict[str, Any]

_log = logging.getLogger("affect")

_PROTOCOL = 1
_LINE_LIMIT = 2**20  # bytes
_LOCK_TIMEOUT = 1.0  # seconds; every request behind this one waits too

# Our choice: near even odds and of middling importance, so that no change is more than mild.
_GOAL_IMPORTANCE = 0.5
_LIKELIHOODS = {"active": 0.7, "paused": 0.5, "complete": 1.0, "dropped": 0.0}

_NOTES = {
    "change_approach": "[emotions] This tool has failed a few times in a row. "
    "It may help to check assumptions and try another way.",
    "stop_and_report": "[emotions] This tool has kept failing. "
    "It is fine to stop and say what was tried.",
}


class _Agent:
    """Each public method is an operation, and its parameters are the request's fields."""

    def __init__(self, emotions: Emotions, mode: Mode, exempt: list[str]) -> None:
        # Here it is the host that carries on after a fault, so it has to hear of it.
        self._host = Host(emotions, mode=mode, on_fault=_reraise)
        self._exempt = exempt
        self._emotions = emotions
        self._note: str | None = None
        self._noted: set[tuple[str, str]] = set()
        if mode != "off":
            emotions.subscribe(self._watch_streaks)

    def block(self) -> _Object:
        self._noted.clear()
        return {"text": self._host.block()}

    def status(self) -> _Object:
        return {"text": self._emotions.status_line()}

    def report(self) -> _Object:
        return {"text": self._emotions.report()}

    def reset(self, reason: str | None = None) -> _Object:
        self._emotions.reset(reason=reason)
        return {"text": "Feelings and mood are back at the baseline. Episodes are kept."}

    def call(self, arguments: _Object | str) -> _Object:
        result = self._host.call(arguments)
        return {"text": result.text, "is_error": result.is_error}

    def observe(self, ok: bool, tool: str | None = None, model: str | None = None) -> _Object:
        self._note = None
        # Unlike the host's own list, this one comes from a setting, where Bash means bash.
        if not (isinstance(tool, str) and tool.casefold() in self._exempt):
            self._host.observe(tool=tool, model=model, ok=ok)
        return {"note": None if tool is None else self._note}

    def goal(self, goal: str, status: str) -> _Object:
        likelihood = _LIKELIHOODS[_one_of("status", status, list(_LIKELIHOODS))]
        self._emotions.expect(goal, likelihood=likelihood, importance=_GOAL_IMPORTANCE)
        return {}

    def _watch_streaks(self, change: Change) -> None:
        if not (change.before and change.after and change.episode_id):
            return
        before = affect.inspect(change.before).streaks.get(change.episode_id)
        after = affect.inspect(change.after).streaks.get(change.episode_id)
        # Slow failures fade below a threshold and cross it again: once a block is enough.
        if after and after != before and (change.episode_id, after) not in self._noted:
            self._noted.add((change.episode_id, after))
            self._note = _NOTES[after]


_OPERATIONS = ["describe", *(name for name in vars(_Agent) if not name.startswith("_"))]


def _describe() -> _Object:
    description, schema = tool_parts()
    tool = {"name": TOOL_NAME, "description": description, "parameters": schema}
    return {"protocol": _PROTOCOL, "tool": tool}


class _Bridge:
    """Turns a line into a reply. Nothing that a line holds can make it raise."""

    def __init__(self, mode: Mode, exempt: list[str]) -> None:
        store = FileStore(timeout=_LOCK_TIMEOUT)

        @functools.lru_cache(maxsize=256)
        def agent(name: str, profile: str | None) -> _Agent:
            return _Agent(Emotions(name, profile=profile, store=store), mode, exempt)

        self._agent = agent

    def reply(self, line: bytes) -> _Object:
        try:
            return {"result": self._perform(_parse(line))}
        except AffectError as error:
            return {"error": {"type": type(error).__name__, "message": str(error)}}
        except Exception as error:
            _log.exception("a request failed")
            return {"error": {"type": "InternalError", "message": repr(error)}}

    def _perform(self, fields: _Object) -> _Object:
        op = _one_of("op", fields.pop("op", None), _OPERATIONS)
        operation = _describe
        if op != "describe":
            name, profile = fields.pop("agent", None), fields.pop("profile", None)
            operation = getattr(self._agent(name, profile), op)
        try:
            inspect.signature(operation).bind(**fields)
        except TypeError as error:
            raise InvalidInput(f"{op}: {error}") from None
        return operation(**fields)


def _parse(line: bytes) -> _Object:
    if len(line) > _LINE_LIMIT:
        raise InvalidInput(f"a request can have at most {_LINE_LIMIT:,} bytes")
    try:
        request = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"a request must be JSON in UTF-8: {error}") from None
    if not isinstance(request, dict):
        raise InvalidInput(f"a request must be a JSON object, got {reprlib.repr(request)}")
    for name, value in request.items():
        if isinstance(value, list | dict) and name != "arguments":
            raise InvalidInput(f"{reprlib.repr(name)} cannot be an array or an object")
    return request


def _one_of(field: str, value: object, choices: list[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidInput(
            f"{field} must be one of {', '.join(choices)}; got {reprlib.repr(value)}"
        )
    return value


def _reraise(fault: Exception) -> NoReturn:
    raise fault


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """The lines that are not blank. One past the limit is cut just past it."""
    while line := stream.readline(_LINE_LIMIT + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(_LINE_LIMIT)
        if len(line) > _LINE_LIMIT or not line.isspace():
            yield line


def _exit_with_parent(parent: int) -> None:
    # The end of input is not enough: a request that is stuck on a disk never gets to read it.
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m affect.integrations.bridge",
        description="Answer JSON lines on standard input, for a host in any language.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--mode",
        type=lambda text: text.strip().lower(),
        choices=get_args(Mode),
        default="full",
        help="what the prompt block holds (default: full)",
    )
    parser.add_argument(
        "--exempt",
        type=lambda text: text.casefold().replace(",", " ").split(),
        action="extend",
        default=[],
        metavar="TOOLS",
        help="tools whose outcomes do not count, separated by commas or spaces",
    )
    options = parser.parse_args()
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    bridge = _Bridge(options.mode, options.exempt)
    for line in _lines(sys.stdin.buffer):
        print(json.dumps(bridge.reply(line)), flush=True)


if __name__ == "__main__":
    _main()
