"""An event as a line of the log format, and back.

    {"at": ..., "type": "tool" | "model", "name": ..., "ok": ...}
    {"at": ..., "action": "feel" | ..., and its arguments, as the tool or as Python spells them}

Logs written for format 3 may use any other key for their own ends. So the keys that format 4 added
count only beside `"version": 4`.
"""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from affect.core import checks, events
from affect.core.errors import InvalidInput
from affect.core.events import BY_ACTION, Event, Observe, Step
from affect.core.migrations import VERSION
from affect.core.records import Appraisal, Episode, judged
from affect.core.state import State
from affect.formats import tool
from affect.formats.codec import unstructure
from affect.formats.times import parse_time

_log = logging.getLogger("affect")

_PLACE = ("context", "session", "audience")
_DETAILS = ("arguments", "output", "batch", "call", "result", "errors")
_ADDED = frozenset({*_PLACE, *_DETAILS, "toward", "towardUser"})


def step(state: State, event: Event | Mapping[str, Any]) -> Step:
    """Apply one of `affect.events`, or a log line as a mapping, and say what it did.

    The state is first decayed to the event's `at`. Time never runs backward: an earlier event
    happens at the state's time.
    """
    return events.step(checks.instance("state", state, State), Reader().event(event))


def to_dict(state: State | Event | Episode) -> dict[str, Any]:
    """A state or an episode as data that `json.dumps` accepts, or an event as its log line."""
    if isinstance(state, Event):
        return {"version": VERSION, **_line(state)}
    if not isinstance(state, Episode):
        checks.instance("state", state, State)
    return {"version": VERSION, **unstructure(state)}


def _line(event: Event) -> dict[str, Any]:
    fields = events.given(event)
    line: dict[str, Any] = {"at": fields.pop("at").isoformat()} if event.at else {}
    if isinstance(event, Observe):
        kind = "model" if event.tool is None else "tool"
        line |= {"type": kind, "name": fields.pop(kind)}
    else:
        line["action"] = event.action
    if "feelings" in fields:
        fields["feelings"] = dict(fields["feelings"])
    if "appraisal" in fields:
        fields["appraisal"] = judged(fields["appraisal"])
    return line | fields


def is_current(line: Mapping[str, Any]) -> bool:
    """Whether a line says that it has format 4's keys."""
    return type(version := line.get("version")) is not bool and version == VERSION


class Reader:
    """Reads the lines of one log, and says once if it has ignored keys for want of a version."""

    def __init__(self, notify: Callable[[str], None] = _log.warning) -> None:
        self._notify = notify
        self._has_warned = False

    def event(self, line: object, *, dated: bool = False) -> Event:
        """With `dated`, a line must have `at`. An event is taken as it is."""
        if isinstance(line, Event):
            return line
        if not isinstance(line, dict | Mapping):
            # Only its type: a stray line may be a tool's output.
            raise InvalidInput(f"an event must be an object, got a {type(line).__name__}")
        if not is_current(line) and not _ADDED.isdisjoint(line):
            self._warn([key for key in line if key in _ADDED])
            line = {key: value for key, value in line.items() if key not in _ADDED}
        common = {key: line.get(key) for key in _PLACE}
        if dated or line.get("at") is not None:
            common["at"] = parse_time("at", line.get("at"))
        return _event(line, common)

    def _warn(self, keys: list[str]) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._notify(
                f"ignored {', '.join(keys)}: "
                f'such keys count only on a line with "version": {VERSION}'
            )


def _event(line: Mapping[str, Any], common: dict[str, Any]) -> Event:
    kind, action = _word(line.get("type")), _word(line.get("action"))
    named: dict[str, Any] = {key: line[key] for key in ("tool", "model") if key in line}
    if kind in ("tool", "model") and (action is None or "ok" in line):
        return _outcome(line, {kind: checks.name("name", line.get("name"))} | common)
    if action == "observe" or (line.get("action") is None and named and "ok" in line):
        return _outcome(line, named | common)
    if line.get("action") is None:
        raise InvalidInput(
            "an event needs an action, or a type of 'tool' or 'model', "
            f"got the type {checks.shown(line.get('type'))}"
        )
    if action not in BY_ACTION:
        others = [name for name in BY_ACTION if name not in tool.ACTIONS and name != "expect"]
        raise InvalidInput(
            f"action must be one of {', '.join([*others, *tool.ACTIONS])}, expect, "
            f"got {checks.shown(line['action'])}"
        )
    names = events.arguments(BY_ACTION[action])
    if line.get("toward") is not None:
        if "toward" not in names:
            raise InvalidInput(f"{action} does not take toward; leave that out")
        common["toward"] = line["toward"]
    if action in tool.ACTIONS:
        return tool.parse(_as_call(line, action, names), **common)
    given = {"episode_id": line.get("episodeId"), **line}
    return BY_ACTION[action](**{name: given.get(name) for name in names}, **common)


def _outcome(line: Mapping[str, Any], fields: dict[str, Any]) -> Observe:
    if "ok" not in line:  # which, unlike null, may be a slip
        checks.flag("ok", None)
    return Observe(ok=line["ok"], **{key: line.get(key) for key in _DETAILS}, **fields)


def _as_call(line: Mapping[str, Any], action: str, names: tuple[str, ...]) -> dict[str, Any]:
    """The line as the tool's arguments, with Python's spellings turned into the tool's."""
    call = {key: value for key, value in line.items() if key in tool.ARGUMENTS}
    if "episode_id" in names and not call.get("episodeId"):
        call["episodeId"] = line.get("episode_id")
    if action == "resolve" and not (call.get("reason") or call.get("interpretation")):
        call["reason"] = line.get("resolution")
    if isinstance(feelings := call.get("feelings"), Mapping):
        call["feelings"] = [{"name": name, "intensity": x} for name, x in feelings.items()]
    if isinstance(call.get("appraisal"), Appraisal):
        call["appraisal"] = judged(call["appraisal"])
    return call


def _word(value: object) -> str | None:
    return value.strip().lower() if isinstance(value, str) else None
