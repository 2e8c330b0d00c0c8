"""What a reader finds in another program's log, and how that becomes events.

A reader is a module with `fits(record)` and `read(records, name)`, where `name` stands in for a
session's id. It matches on shapes, so a record of any other shape is skipped. Names, ids and times
may be any JSON value: `Translation` checks them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Literal, NamedTuple

from affect._util import checks
from affect._util.editors import editor
from affect._util.recent import Recent
from affect.core.events import EndSession, Event, Intervene, Observe
from affect.core.stuck import digests
from affect.core.stuck.rule import is_own_tool
from affect.core.transitions.outcomes import digested
from affect.errors import InvalidInput
from affect.logs.own import Logged
from affect.logs.values import instant

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PACE = timedelta(seconds=5)  # of a log without times: too quick to pass for polling
_LOOKAHEAD = 100  # events that are searched for the log's first time
_OPENING = 20_000  # of a log's first usages are kept, to find those that another log has copied
_OK = {"succeeded": True, "failed": False, "unknown": None}
_ZONELESS = re.compile(r"[\d-]{10}(?:[Tt ][\d:.,]+)?")
_BLANK, _edit = Observe(tool="unnamed", ok=True), editor(Observe)

# A call that is "running" has gone to the background. Its outcome may follow, as a late result.
Verdict = Literal["succeeded", "failed", "excused", "unknown", "running"]


class ToolUse(NamedTuple):
    """A model's request to run a tool."""

    tool: object
    arguments: object
    session: object
    batch: object = None

    def ended(self, verdict: Verdict, output: str | None) -> "Result":
        """Make the late result of a background job, which is no longer part of its batch."""
        return Result(self._replace(batch=None), verdict, output, is_late=True)


class Result(NamedTuple):
    call: ToolUse
    verdict: Verdict
    output: str | None
    is_late: bool = False


class Prompt(NamedTuple):
    """A person has spoken."""

    session: object


class Reply(NamedTuple):
    """The end of a request to a model."""

    model: object
    ok: bool
    session: object


class Return(NamedTuple):
    """A subagent has finished its job."""

    session: object


class Usage(NamedTuple):
    """Tokens that a session has spent. A copy of it in another log has the same `id` and time."""

    session: object
    tokens: int
    id: object = None


Found = Result | Prompt | Reply | Return | Usage | str  # text is a notice of what was left out
Entry = tuple[str, object, Found]  # with its place and its time
_Happening = Result | Prompt | Reply | Return
_Kept = tuple[str, object, _Happening, int]  # with its place, its time and its tokens


class Translation:
    """Translates one log.

    Attributes:
        usages: The tokens of the log's first replies, by a digest of each one's id and time.
    """

    def __init__(self, counts: Counter[str], notify: Callable[[str], None]) -> None:
        """Add to `counts` the calls by their verdict, "model_errors" and "tokens"."""
        self._has_times = True
        self.usages: dict[bytes, int] = {}
        self._counts, self._notify = counts, notify
        self._failing: Recent[bool] = Recent()  # sessions whose last request to a model failed
        self._begun: Recent[bool] = Recent()  # sessions that have had an outcome
        self._spent: Recent[int] = Recent()  # each session's tokens since its last call

    def events(self, entries: Iterable[Entry]) -> Iterator[Logged]:
        for (place, _, found, tokens), at in self._dated(self._kept(entries)):
            texts = (found.call.arguments, found.output) if type(found) is Result else (None, None)
            yield Logged(place, _event(found, at), *texts, tokens, self._has_times)

    def _kept(self, entries: Iterable[Entry]) -> Iterator[_Kept]:
        """Count each entry, and yield those that become events."""
        for place, time, found in entries:
            if isinstance(found, Result):
                if not found.is_late:
                    self._counts["unknown" if found.verdict == "running" else found.verdict] += 1
                if found.verdict in _OK and not is_own_tool(_name(found.call.tool)):
                    self._begun.put(session := _name(found.call.session), True)
                    yield place, time, found, self._spent.pop(session) or 0
            elif isinstance(found, Usage):
                self._spend(found, time)
            elif isinstance(found, str):
                self._notify(found)
            elif self._matters(found):
                yield place, time, found, 0

    def _matters(self, found: Prompt | Reply | Return) -> bool:
        if isinstance(found, Reply) and found.ok and "model_errors" not in self._counts:
            return False
        session = _name(found.session)
        if isinstance(found, Return):
            return bool(self._begun.pop(session))
        if isinstance(found, Reply):
            if found.ok:  # a model's success changes nothing, unless it ends a failure
                return bool(self._failing.pop(session))
            self._counts["model_errors"] += 1
            self._failing.put(session, True)
            self._begun.put(session, True)
        return True

    def _spend(self, usage: Usage, time: object) -> None:
        session = _name(usage.session)
        self._counts["tokens"] += usage.tokens
        self._spent.put(session, (self._spent.get(session) or 0) + usage.tokens)
        if (usage.id or time) and len(self.usages) < _OPENING:
            key = blake2b(ascii((usage.id, time, usage.tokens)).encode(), digest_size=8).digest()
            self.usages[key] = usage.tokens

    def _dated(self, entries: Iterator[_Kept]) -> Iterator[tuple[_Kept, datetime]]:
        ahead, last, error = [], None, None
        try:
            for entry in entries:
                ahead.append(entry)
                if (last := instant(entry[1])) or len(ahead) == _LOOKAHEAD:
                    break
        except InvalidInput as raised:  # what came before it still counts
            error = raised
        self._has_times = last is not None
        last = last or _EPOCH - _PACE
        for entry in chain(ahead, entries):
            if at := instant(time := entry[1]):
                last, self._has_times = at, True
                if isinstance(time, str) and _ZONELESS.fullmatch(time):
                    self._notify("times have no zone, and are taken as UTC")
            elif self._has_times:
                self._notify("some events have no time, and are given that of the one before")
            else:
                self._notify("there are no times, so events are put 5 s apart, from 1970-01-01")
                last += _PACE
            yield entry, last
        if error:
            raise error


def _event(found: _Happening, at: datetime) -> Event:
    if isinstance(found, Reply):
        return Observe(model=_name(found.model), ok=found.ok, session=_name(found.session), at=at)
    if not isinstance(found, Result):
        kind = Intervene if isinstance(found, Prompt) else EndSession
        return kind(session=_name(found.session), at=at)
    call, ok = found.call, _OK[found.verdict]
    output = (found.output or "") if ok is None else found.output
    name, batch = _name(call.tool), None if call.batch is None else _name(call.batch)
    # Every field is valid by now, and checking each again would take a tenth of a scan.
    made, result, errors = digested("tool", name, ok, call.arguments, output)
    event = _edit(_BLANK, tool=name, ok=ok, call=made, result=result, errors=errors, batch=batch)
    return _edit(event, at=at, session=_name(call.session))


def _name(value: object) -> str:
    """Make a valid name of any value: a model can ask for a tool by any name at all."""
    return _valid_name(str(value)) if type(value) in (str, int) else "unnamed"


@lru_cache(maxsize=256)
def _valid_name(name: str) -> str:
    try:
        return checks.name("name", name)
    except InvalidInput:
        return f"unnamed-{digests.digest(name)}"
