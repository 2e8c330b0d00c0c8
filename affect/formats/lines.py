"""An event as a line of the log format, and back.

{"at": ..., "type": "tool" | "model", "name": ..., "ok": ...}
{"at": ..., "action": "feel" | ..., and its arguments, as the tool or as Python spells them}
"""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import filterfalse
from numbers import Real
from typing import Any

import attrs

from affect._util import checks
from affect.core import events
from affect.core.events import BY_ACTION, Event, Observe
from affect.core.migrations import VERSION
from affect.core.records import given_fields
from affect.core.state import State
from affect.core.temperament import Temperament
from affect.errors import InvalidInput
from affect.formats import codec, tool
from affect.formats.times import parse_time

_PLACE = ("context", "session", "audience")
_DETAILS = ("arguments", "output", "batch", "call", "result", "errors")
# A line may have keys of its author's own, but not one of these that its action does not take.
_OURS = tool.ARGUMENTS - {"action"} | {"toward", "significance"}
_USUAL_KEYS = {"version", "at", "action", "type", "name", "ok", *_PLACE, *_DETAILS, *_OURS}
_RECORDS: dict[str, type] = {"saved": State, "temperament": Temperament}
_OFFSET = re.compile(r"PT([0-9]{1,12}(?:\.[0-9]{1,6})?)S")  # a timedelta, as ISO 8601 writes it


def line_of(event: Event) -> dict[str, Any]:
    fields = events.given(event)
    line: dict[str, Any] = {"version": VERSION}
    if "at" in fields:
        line["at"] = _write_time(fields.pop("at"))
    if isinstance(event, Observe):
        kind = "model" if event.tool is None else "tool"
        line |= {"type": kind, "name": fields.pop(kind)}
    else:
        line["action"] = event.action
    if "feelings" in fields:
        fields["feelings"] = dict(fields["feelings"])
    if "appraisal" in fields:
        fields["appraisal"] = given_fields(fields["appraisal"])
    if "part" in fields:
        fields["part"] = [fields["part"].is_alone, list(fields["part"].places)]
    return line | fields | {name: codec.write(fields[name]) for name in _RECORDS if name in fields}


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
    for key in filterfalse(_USUAL_KEYS.__contains__, line):
        if (meant := _slip_of(key)) and line[key] is not None:
            # Ignored like other unknown keys, it would make a private episode the owner's.
            raise InvalidInput(f"a line has no key {checks.shown(key)}; did you mean {meant!r}?")
    common = {key: line.get(key) for key in _PLACE}
    if dated or line.get("at") is not None:
        common["at"] = _read_time(line.get("at"))
    return _event(line, common)


@lru_cache(maxsize=1024)
def _slip_of(key: object) -> str | None:
    if not isinstance(key, str) or len(key) > checks.LABEL_LIMIT:
        return None
    return _slips().get(checks.fold(key))


@cache
def _slips() -> dict[str, str]:
    return {slip: key for key in ("audience", "session") for slip in checks.slips(key)}


def _is_newer(version: object) -> bool:
    if version is None or type(version) is int:
        return (version or 0) > VERSION
    if isinstance(version, str) and re.fullmatch("[0-9]{1,9}", version):
        version = int(version)
    return isinstance(version, Real) and not version <= VERSION


def _event(line: Mapping[str, Any], common: dict[str, Any]) -> Event:
    kind, action = _word(line.get("type")), _word(line.get("action"))
    if kind in ("tool", "model") and (action is None or "ok" in line):
        return _outcome(line, {kind: checks.name("name", line.get("name"))} | common)
    named: dict[str, Any] = {key: line[key] for key in ("tool", "model") if key in line}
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
    return BY_ACTION[action](**_arguments(line, action), **common)


def _arguments(line: Mapping[str, Any], action: str) -> dict[str, Any]:
    """Return a line's arguments for its event. The tool's spellings and forms count too."""
    kind, is_tools = BY_ACTION[action], action in tool.ACTIONS
    given = tool.filled(line) if is_tools else {k: v for k, v in line.items() if v is not None}
    if is_tools:
        tool.respell(given, action, line.get("audience"))
    elif "episodeId" in given:
        given.setdefault("episode_id", given["episodeId"])
    names = kind._arguments
    ours = _OURS if is_tools else _OURS - tool.ARGUMENTS
    if odd := [name for name in given if name in ours and name not in names]:
        # A model is told what was left out, but nobody would tell a log's author.
        raise InvalidInput(f"{action} does not take {' or '.join(odd)}; leave that out")
    if missing := [name for name in _required(action) if name not in given]:
        raise InvalidInput(f"{action} needs {' and '.join(missing)}")
    for name, record in _RECORDS.items():
        if name in names and not isinstance(given[name], record):
            given[name] = codec.read(given[name], record)
    return {name: given[name] for name in names if name in given}


@cache
def _required(action: str) -> list[str]:
    return [f.name for f in attrs.fields(BY_ACTION[action]) if f.default is attrs.NOTHING]


def _outcome(line: Mapping[str, Any], fields: dict[str, Any]) -> Observe:
    if "ok" not in line:  # which, unlike null, may be a slip
        checks.flag("ok", None)
    return Observe(ok=line["ok"], **{key: line[key] for key in _DETAILS if key in line}, **fields)


def _word(value: object) -> str | None:
    return value.strip().lower() if isinstance(value, str) else None
