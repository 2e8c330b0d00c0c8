"""The log format: one JSON object a line, each an event with a time.

{"at": ..., "type": "tool" | "model", "name": ..., "ok": ...}
{"at": ..., "action": "feel" | ..., and the tool's other arguments}
{"at": ..., "action": "expect", "goal": ..., "likelihood": ..., "importance": ...}
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import count
from typing import IO, Any

from affect.core import checks
from affect.core.decay import decay
from affect.core.errors import InvalidInput
from affect.core.goals import expect
from affect.core.outcomes import observe
from affect.core.state import State
from affect.formats import tool

LINE_LIMIT = 8 * 1024 * 1024  # bytes: room for a log that also carries the tools' output

_UNIX_SECONDS = re.compile(r"[0-9]{9,}(\.[0-9]+)?")


def play_lines(file: IO[bytes], state: State) -> Iterator[State]:
    """The state after each line of a log, read one line at a time."""
    for number in count(1):
        line = file.readline(LINE_LIMIT + 1)
        if not line:
            return
        try:
            if text := _text(line):
                state = apply(state, _event(text, whole=line.endswith(b"\n")))
                yield state
        except InvalidInput as error:
            raise InvalidInput(f"line {number}: {error}") from None


def play_events(events: Iterable[Mapping[str, Any]], state: State) -> Iterator[State]:
    """The state after each event."""
    for number, event in enumerate(events, 1):
        try:
            state = apply(state, event)
        except InvalidInput as error:
            raise InvalidInput(f"event {number}: {error}") from None
        yield state


def apply(state: State, event: object) -> State:
    """An event that is out of order happens at the state's time: time never runs backward."""
    if not isinstance(event, dict | Mapping):
        raise InvalidInput(f"an event must be an object, got {checks.shown(event)}")
    return happen(decay(state, parse_time("at", event.get("at"))), event)


def happen(state: State, event: Mapping[str, Any]) -> State:
    """What an event does, its time aside."""
    kind, action = _word(event.get("type")), _word(event.get("action"))
    if kind in ("tool", "model") and (action is None or "ok" in event):
        name = checks.text("name", event.get("name"), checks.NAME_LIMIT)
        return observe(state, **{kind: name}, ok=checks.flag("ok", event.get("ok")))
    if action == "expect":
        fields: dict[str, Any] = {
            key: event.get(key) for key in ("goal", "likelihood", "importance")
        }
        return expect(state, **fields)
    if event.get("action") is None:
        raise InvalidInput(
            "an event needs an action, or a type of 'tool' or 'model', "
            f"got the type {checks.shown(event.get('type'))}"
        )
    if action not in tool.ACTIONS:
        raise InvalidInput(
            f"action must be one of {', '.join(tool.ACTIONS)}, expect, "
            f"got {checks.shown(event['action'])}"
        )
    arguments = {key: value for key, value in event.items() if key in tool.ARGUMENTS}
    if action == "resolve" and not (event.get("reason") or event.get("interpretation")):
        arguments["reason"] = event.get("resolution")  # its name in Python, which people will use
    return tool.Request.parse(arguments).apply(state)


def parse_time(field: str, value: object) -> datetime:
    """An aware datetime, ISO 8601 text with a zone, or Unix seconds."""
    time = value
    try:
        if isinstance(value, str):
            text = value.strip().upper()
            time = float(text) if _UNIX_SECONDS.fullmatch(text) else _iso(text)
        if isinstance(time, int | float) and not isinstance(time, bool):
            time = datetime.fromtimestamp(time, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    if not isinstance(time, datetime):
        raise InvalidInput(
            f"{field} must be a time such as 2026-01-05T12:00:00Z, or Unix seconds (not "
            f"milliseconds), got {checks.shown(value)}"
        )
    if time.tzinfo is None:
        raise InvalidInput(
            f"{field} needs a time zone: add Z or an offset to {checks.shown(value)}"
        )
    return checks.instant(field, time)


def _iso(text: str) -> datetime:
    # As databases and `date` write it: "12:00:00 UTC", "12:00:00 +0100".
    clock, space, zone = text.rpartition(" ")
    if space and zone in ("UTC", "GMT", "Z"):
        text = clock + "Z"
    elif space and zone.startswith(("+", "-")):
        text = clock + zone
    return datetime.fromisoformat(text)


def _word(value: object) -> str | None:
    return value.strip().lower() if isinstance(value, str) else None


def _text(line: bytes) -> str:
    if len(line) > LINE_LIMIT:
        raise InvalidInput(f"a line can have at most {LINE_LIMIT:,} bytes")
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise InvalidInput(f"not UTF-8 ({error.reason} at byte {error.start + 1})") from None


def _event(text: str, *, whole: bool) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        hint = "" if whole else "; the log may have been cut off here"
        raise InvalidInput(f"not valid JSON ({error.msg}: column {error.colno}){hint}") from None
    except (ValueError, RecursionError):
        raise InvalidInput("the JSON is nested too deeply, or has too long a number") from None
