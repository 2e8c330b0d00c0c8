"""From a reader's entries to events: what counts, under which name, and at what time."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import blake2b

from affect._util import checks
from affect.core.events import EndSession, Event, Intervene, Observe
from affect.core.stuck import digests
from affect.errors import InvalidInput
from affect.formats import tool
from affect.logs.entries import (
    Entry,
    Notice,
    Prompt,
    Recent,
    Reply,
    Result,
    Returned,
    Usage,
    instant,
)
from affect.logs.own import Logged

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_PACE = timedelta(seconds=5)  # of a log without times: too quick to pass for polling
_LOOKAHEAD = 100  # events, for a first time
_OPENING = 20_000  # usages that are remembered, to find those that another log has copied
_OK = {"succeeded": True, "failed": False, "unknown": None}
_ZONELESS = re.compile(r"[\d-]{10}(?:[Tt ][\d:.,]+)?")

# As Claude Code and Codex name a server's tool, and as omp does.
_OUR_TOOL = re.compile(rf"(?:mcp__.+__|mcp__[^_]+_)?{tool.NAME}")

_Happening = Result | Prompt | Reply | Returned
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
            payload = (
                (found.call.arguments, found.output) if type(found) is Result else (None, None)
            )
            yield Logged(place, _event(found, at), *payload, tokens, self._has_times)

    def _kept(self, entries: Iterable[Entry]) -> Iterator[_Kept]:
        """Count each entry, and yield those that become events."""
        for place, time, found in entries:
            if isinstance(found, Result):
                if not found.is_late:
                    self._counts["unknown" if found.verdict == "running" else found.verdict] += 1
                if found.verdict in _OK and not _OUR_TOOL.fullmatch(_name(found.call.tool)):
                    self._begun.setdefault(session := _name(found.call.session), True)
                    yield place, time, found, self._spent.pop(session, 0)
            elif isinstance(found, Usage):
                self._spend(found, time)
            elif isinstance(found, Notice):
                self._notify(found.text)
            elif self._matters(found):
                yield place, time, found, 0

    def _matters(self, found: Prompt | Reply | Returned) -> bool:
        session = _name(found.session)
        if isinstance(found, Returned):
            return self._begun.pop(session, False)
        if isinstance(found, Reply):
            if found.ok:  # a model's success changes nothing, unless it ends a failure
                return self._failing.pop(session, False)
            self._counts["model_errors"] += 1
            self._failing[session] = self._begun[session] = True
        return True

    def _spend(self, usage: Usage, time: object) -> None:
        session = _name(usage.session)
        self._counts["tokens"] += usage.tokens
        self._spent[session] = self._spent.get(session, 0) + usage.tokens
        if (usage.id or time) and len(self.usages) < _OPENING:
            key = blake2b(ascii((usage.id, time, usage.tokens)).encode(), digest_size=8).digest()
            self.usages[key] = usage.tokens

    def _dated(self, entries: Iterator[_Kept]) -> Iterator[tuple[_Kept, datetime]]:
        ahead, last = [], None
        try:
            for entry in entries:
                ahead.append(entry)
                if (last := instant(entry[1])) or len(ahead) == _LOOKAHEAD:
                    break
        except InvalidInput as error:  # what came before it still counts
            entries = _raising(error)
        self._has_times = last is not None
        last = last or EPOCH - _PACE
        for some in (ahead, entries):
            for entry in some:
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


def _raising(error: Exception) -> Iterator[_Kept]:
    yield from ()
    raise error


def _event(found: _Happening, at: datetime) -> Event:
    if isinstance(found, Reply):
        return Observe(model=_name(found.model), ok=found.ok, session=_name(found.session), at=at)
    if not isinstance(found, Result):
        kind = Intervene if isinstance(found, Prompt) else EndSession
        return kind(session=_name(found.session), at=at)
    call, ok = found.call, _OK[found.verdict]
    return Observe(
        tool=_name(call.tool),
        ok=ok,
        arguments=call.arguments,
        output=(found.output or "") if ok is None else found.output,
        batch=None if call.batch is None else _name(call.batch),
        session=_name(call.session),
        at=at,
    )


def _name(value: object) -> str:
    """Make a valid name of any value: a model can ask for a tool by any name at all."""
    return _valid_name(str(value)) if type(value) in (str, int) else "unnamed"


@lru_cache(maxsize=256)
def _valid_name(name: str) -> str:
    try:
        return checks.name("name", name)
    except InvalidInput:
        return f"unnamed-{digests.digest(name)}"
