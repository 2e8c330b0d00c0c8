"""From a reader's entries to events: what counts, under which name, and at what time."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.events import Event, Intervene, Observe
from affect.core.stuck import digests
from affect.core.transitions import outcomes
from affect.formats import tool
from affect.formats.logs.entries import Entry, Found, Prompt, Recent, Reply, Result
from affect.formats.logs.own import Placed, edit_outcome
from affect.formats.times import parse_time

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_PACE = timedelta(seconds=5)  # of a log without times: too quick to pass for polling
_LOOKAHEAD = 100  # entries, for a first time
_OK = {"succeeded": True, "failed": False, "unknown": None}
_OUTCOME = Observe(tool="-", ok=True)

# As Claude Code and Codex name a server's tool, and as omp does.
_OUR_TOOL = re.compile(rf"(?:mcp__.+__|mcp__[^_]+_)?{tool.NAME}")


class Translation:
    """One log's. `counts` has the calls by their verdict, and "model_errors"."""

    def __init__(self, counts: Counter[str], notify: Callable[[str], None]) -> None:
        self.has_times = True
        self._counts, self._notify = counts, notify
        self._failing: Recent[bool] = Recent()

    def events(self, entries: Iterable[Entry]) -> Iterator[Placed]:
        for place, at, found in self._dated(e for e in entries if self._is_event(e[2])):
            yield place, _event(found, at)

    def _is_event(self, found: Found) -> bool:
        if isinstance(found, Result):
            if not found.is_late:
                self._counts["unknown" if found.verdict == "running" else found.verdict] += 1
            return found.verdict in _OK and not _OUR_TOOL.fullmatch(_name(found.call.tool))
        if isinstance(found, Reply):
            if found.ok:  # which changes nothing, unless it ends a failure
                return self._failing.pop(_name(found.model), False)
            self._counts["model_errors"] += 1
            self._failing[_name(found.model)] = True
        return True

    def _dated(self, entries: Iterator[Entry]) -> Iterator[tuple[str, datetime, Found]]:
        ahead, last = [], None
        for entry in entries:
            ahead.append(entry)
            if (last := self._time(entry[1])) or len(ahead) == _LOOKAHEAD:
                break
        self.has_times = last is not None
        last = last or EPOCH - _PACE
        for some in (ahead, entries):
            for place, time, found in some:
                if at := self._time(time):
                    last, self.has_times = at, True
                elif self.has_times:
                    self._notify("some events have no time, and are given that of the one before")
                else:
                    self._notify("there are no times, so events are put 5 s apart, from 1970-01-01")
                    last += _PACE
                yield place, last, found

    def _time(self, value: Any) -> datetime | None:
        try:
            at = datetime.fromisoformat(value)
        except (TypeError, ValueError):
            pass
        else:
            if at.tzinfo is None:
                self._notify("times have no zone, and are taken as UTC")
                return at.replace(tzinfo=UTC)
            if at.tzinfo is UTC:
                return at
        try:
            return None if value is None else parse_time("time", value)
        except InvalidInput:
            return None


def _event(found: Found, at: datetime) -> Event:
    if isinstance(found, Prompt):
        return Intervene(session=_name(found.session), at=at)
    if isinstance(found, Reply):
        return Observe(model=_name(found.model), ok=found.ok, at=at)
    call, ok = found.call, _OK[found.verdict]
    name, output = _name(call.tool), (found.output or "") if ok is None else found.output
    made, result, errors = outcomes.digested("tool", name, ok, call.arguments, output)
    return edit_outcome(  # every field is fit already, and checking again is a tenth of a scan
        _OUTCOME,
        tool=name,
        ok=ok,
        call=made,
        result=result,
        errors=errors,
        batch=None if call.batch is None else _name(call.batch),
        session=_name(call.session),
        at=at,
    )


def _name(value: object) -> str:
    """A model can ask for a tool by any name at all, and the log is none the worse for it."""
    return _fitted(str(value)) if isinstance(value, str | int) else "unnamed"


@lru_cache(maxsize=256)
def _fitted(name: str) -> str:
    try:
        return checks.name("name", name)
    except InvalidInput:
        return f"unnamed-{digests.digest(name)}"
