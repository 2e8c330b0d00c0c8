"""An event as a line of the log format, and back.

{"at": ..., "type": "tool" | "model", "name": ..., "ok": ...}
{"at": ..., "action": "feel" | ..., and its arguments, as the tool or as Python spells them}
"""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from numbers import Real
from typing import Any

import attrs

from affect._util import checks
from affect.core import events
from affect.core.events import BY_ACTION, Event, Observe, Step
from affect.core.migrations import VERSION
from affect.core.records import Appraisal, Episode, given_fields
from affect.core.state import State
from affect.errors import InvalidInput
from affect.formats import tool
from affect.formats.codec import unstructure
from affect.formats.times import parse_time

_PLACE = ("context", "session", "audience")
_DETAILS = ("arguments", "output", "batch", "call", "result", "errors")
_HOSTS_OWN = ("toward", "significance")  # arguments of `feel` that the model's tool does not have
_OFFSET = re.compile(r"PT([0-9]{1,12}(?:\.[0-9]{1,6})?)S")  # a timedelta, as ISO 8601 writes it


def step(state: State, event: Event | Mapping[str, Any]) -> Step:
    """Apply one of `affect.events`, or a log line as a mapping, and say what it did.

    The state is first decayed to the event's `at`. Time never runs backward: an earlier event
    happens at the state's time.
    """
    return events.step(checks.instance("state", state, State), event_of(event))


def to_dict(state: State | Event | Episode) -> dict[str, Any]:
    """Turn a state or an episode into data for `json.dumps`, or an event into its log line."""
    if isinstance(state, Event):
        return {"version": VERSION, **_line(events.check_event(state))}
    if not isinstance(state, Episode):
        checks.instance("state", state, State)
    return {"version": VERSION, **unstructure(state)}


def _line(event: Event) -> dict[str, Any]:
    fields = events.given(event)
    line: dict[str, Any] = {"at": _write_time(fields.pop("at"))} if "at" in fields else {}
    if isinstance(event, Observe):
        kind = "model" if event.tool is None else "tool"
        line |= {"type": kind, "name": fields.pop(kind)}
    else:
        line["action"] = event.action
    if "feelings" in fields:
        fields["feelings"] = dict(fields["feelings"])
    if "appraisal" in fields:
        fields["appraisal"] = given_fields(fields["appraisal"])
    return line | fields


def _write_time(at: datetime | timedelta) -> str:
    return at.isoformat() if isinstance(at, datetime) else f"PT{at.total_seconds():.6f}S"


def _read_time(value: object) -> datetime | timedelta:
    if isinstance(value, str) and (offset := _OFFSET.fullmatch(value)):
        return timedelta(seconds=float(offset[1]))
    return value if isinstance(value, timedelta) else parse_time("at", value)


def event_of(line: object, *, dated: bool = False) -> Event:
    """Return the event that a log line describes. With `dated`, the line must have `at`."""
    if isinstance(line, Event):
        return events.check_event(line)
    if not isinstance(line, dict | Mapping):
        # Only its type: a stray line may be a tool's output.
        raise InvalidInput(f"an event must be an object, got a {type(line).__name__}")
    if _is_newer(line.get("version")):
        raise InvalidInput(
            f"the line has version {checks.shown(line['version'])}, and this release reads up to "
            f"{VERSION}; upgrade affect"
        )
    common = {key: line.get(key) for key in _PLACE}
    if dated or line.get("at") is not None:
        common["at"] = _read_time(line.get("at"))
    return _event(line, common)


def _is_newer(version: object) -> bool:
    if isinstance(version, str) and re.fullmatch("[0-9]{1,9}", version):
        version = int(version)
    return isinstance(version, Real) and not version <= VERSION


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
    for name in _HOSTS_OWN:
        if line.get(name) is not None:
            if name not in names:
                raise InvalidInput(f"{action} does not take {name}; leave that out")
            common[name] = line[name]
    if action in tool.ACTIONS:
        parsed, left_out = tool.parse(_as_call(line, action), **common)
        if left_out:  # a model is told what was left out, but nobody would tell a log's author
            raise InvalidInput(f"{action} does not take {' or '.join(left_out)}; leave that out")
        return parsed
    given = {"episode_id": line.get("episodeId"), **line}
    fields = attrs.fields_dict(BY_ACTION[action])
    arguments = {
        name: given.get(name)
        for name in names
        if given.get(name) is not None or fields[name].default is attrs.NOTHING
    }
    return BY_ACTION[action](**arguments, **common)


def _outcome(line: Mapping[str, Any], fields: dict[str, Any]) -> Observe:
    if "ok" not in line:  # which, unlike null, may be a slip
        checks.flag("ok", None)
    return Observe(ok=line["ok"], **{key: line.get(key) for key in _DETAILS}, **fields)


def _as_call(line: Mapping[str, Any], action: str) -> dict[str, Any]:
    """Turn a line into the tool's arguments. Python spells a few of them differently."""
    call = {key: value for key, value in line.items() if key in tool.ARGUMENTS}
    if "episodeId" in tool.ACTIONS[action][0] and not call.get("episodeId"):
        call["episodeId"] = line.get("episode_id")
    if action == "resolve" and not (call.get("reason") or call.get("interpretation")):
        call["reason"] = line.get("resolution")
    if isinstance(call.get("appraisal"), Appraisal):
        call["appraisal"] = given_fields(call["appraisal"])
    return call


def _word(value: object) -> str | None:
    return value.strip().lower() if isinstance(value, str) else None
