"""Logs as events: those in our own format, and those that other programs write."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from importlib import import_module
from itertools import chain
from types import ModuleType
from typing import IO, Any

import attrs

from affect._util import checks
from affect.core.events import Event, Observe, Step
from affect.core.state import State, now
from affect.core.step import step
from affect.errors import InvalidInput
from affect.logs import own
from affect.logs.entries import Translation
from affect.logs.own import Logged
from affect.logs.source import Source, event_files
from affect.logs.values import Record, has_talk, parsed
from affect.views.text import quote, span

Path = str | os.PathLike[str]

OURS = "affect"
# Formats are tried in this order. Our own lines may have any other keys, and mini-swe-agent's
# messages look like OpenAI's.
_MESSAGE_LISTS = ("mini-swe-agent", "pydantic-ai", "langchain", "openai", "anthropic")
_OTHERS = ("claude-code", "pi", "codex", "gemini-cli", "otel", "swe-agent")
FORMATS: dict[str, ModuleType] = {OURS: own} | {
    name: import_module(f"affect.logs.{name.replace('-', '_')}")
    for name in (*_OTHERS, *_MESSAGE_LISTS, "openhands", "atif")
}
VERDICTS = ("succeeded", "failed", "excused", "unknown")

# How far to look for a record that shows the format.
_LOOKAHEAD, _LOOKAHEAD_SIZE = 1000, 16 * 1024 * 1024  # records, characters
_NO_FORMAT = f"this fits none of the log formats ({', '.join(FORMATS)})"
_JITTER = timedelta(seconds=1)  # parallel writers are out of order by less, and it changes nothing
_BUFFER = 256 * 1024  # bytes
_PACKED = re.compile(r"\.(?:gz|zst)$", re.IGNORECASE)

_log = logging.getLogger("affect")


class NotALog(InvalidInput):
    """The file is of no format that we read."""


class NotJSON(NotALog):
    """The file does not even have a JSON value."""


def read_log(path: Path, *, format: str | None = None) -> Iterator[Event]:
    """Yield the events in a log that an agent wrote, reading them as they are asked for.

    `format` is a name such as "claude-code", "codex" or "otel"; by default the content tells. What
    had to be assumed or skipped is logged once, as a warning. The events hold digests, never a
    tool's arguments or output.
    """
    return (logged.event for logged in from_path(located(path), format_named(format)))


def from_path(path: Path, format: str | None = None) -> Iterator[Logged]:
    with opened(path, format) as log:
        yield from log


def from_items(items: Iterable[object]) -> Iterator[Logged]:
    """Read events, and mappings in our own format."""
    return _watching_order(own.from_items(items), _log.warning)


def play(
    log: Iterable[Logged], state: State, origin: datetime | timedelta | None = None
) -> Iterator[tuple[Logged, Step]]:
    """Yield each event with its step. A timedelta counts from `origin`, by default from `state`."""
    start: Any = now(state) if origin is None else origin
    for logged in log:
        event = logged.event
        try:
            if start and isinstance(event.at, timedelta):
                event = attrs.evolve(event, at=start + event.at)
            made = step(state, event)
            if state.at is None and made.after.at is not None:  # the first date
                start = made.after.at - (state.elapsed - start)
        except InvalidInput as error:
            raise InvalidInput(f"{logged.place}: {error}") from None
        except OverflowError:
            raise InvalidInput(f"{logged.place}: at must stay within the years 1 to 9999") from None
        state = made.after
        yield logged, made


class Log:
    """One pass over a log, whose format is known from the start.

    Attributes:
        format: One of `FORMATS`.
        fits: Whether the content looks like that format. It may not, if the format was given.
        counts: So far: the tool calls by their verdict, "model_errors" and "tokens".
    """

    def __init__(
        self,
        content: IO[bytes] | str,
        name: str,
        format: str | None = None,
        notify: Callable[[str], None] = _log.warning,
    ) -> None:
        """`content` is a file, or a folder of events. `name` stands in for a session's id."""
        self.counts: Counter[str] = Counter()
        self._name, self._tell = name, notify
        self._told: set[str] = set()
        self.translation = Translation(self.counts, self._notify)
        self.source = source = Source(self._notify)
        rest = source.of_folder(content) if isinstance(content, str) else source.of_file(content)
        format = format_named(format)
        found, ahead = _recognise(rest, source, format)
        self.format, self.fits = found or format or OURS, found is not None
        self._records = chain(ahead, rest)
        source.settle(is_strict=self.format == OURS)
        if self.format != OURS and not found:
            self._notify(f"this does not look like the format {format}")

    @property
    def tool_calls(self) -> int:
        return sum(self.counts[verdict] for verdict in VERDICTS)

    def __iter__(self) -> Iterator[Logged]:
        if self.format == OURS:
            logged = self._counted(own.read(self._records))
        else:
            logged = self.translation.events(
                FORMATS[self.format].read(self._readable(), self._name)
            )
        yield from _watching_order(logged, self._notify)
        if self.format != OURS and not self.tool_calls:
            self._notify("no tool call was recognised")

    def _readable(self) -> Iterator[Record]:
        """Skip and count records of another format, which a reader would drop silently."""
        cleared: set[object] = set()  # shapes that need no second look
        for place, record in self._records:
            if (shape := _shape(record)) not in cleared:
                if what := _foreign(record, self.format):
                    count = len(record) if isinstance(record, list) else 1
                    self.source.skip(f"{place}: {what}", count=count)
                    continue
                if shape and len(cleared) < _LOOKAHEAD:
                    cleared.add(shape)
            yield place, record

    def _counted(self, log: Iterable[Logged]) -> Iterator[Logged]:
        verdicts = {True: "succeeded", False: "failed", None: "unknown"}
        for logged in log:
            if isinstance(event := logged.event, Observe) and (event.tool or event.ok is False):
                self.counts[verdicts[event.ok] if event.tool else "model_errors"] += 1
            yield logged

    def _notify(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            self._tell(notice)


@contextmanager
def opened(
    path: Path, format: str | None = None, notify: Callable[[str], None] = _log.warning
) -> Iterator[Log]:
    path = located(path)
    for folder in (path, os.path.join(path, "events")):
        if event_files(folder):
            session = os.path.basename(os.path.dirname(os.path.abspath(folder)))
            yield Log(folder, session, format, notify)
            return
    if os.path.isdir(path):
        raise IsADirectoryError(f"{quote(path)} is a folder; `affect scan` finds the logs in it")
    with open(path, "rb", buffering=_BUFFER) as file:
        name, _ = os.path.splitext(_PACKED.sub("", os.path.basename(path)))
        yield Log(file, name, format, notify)


def located(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput(f"a path must be text or a Path, got {checks.shown(path)}")
    return os.path.expanduser(os.fsdecode(path))


def format_named(format: object) -> str | None:
    name = checks.fold_label(format).replace(" ", "-") if isinstance(format, str) else None
    if format is not None and name not in FORMATS:
        raise InvalidInput(
            f"format must be one of {', '.join(FORMATS)}, got {checks.shown(format)}"
        )
    return name


def _recognise(
    records: Iterator[Record], source: Source, given: str | None
) -> tuple[str | None, list[Record]]:
    """Return the format of the first record that has one, and the records that were read."""
    names, ahead = [given] if given else list(FORMATS), []
    for place, record in records:
        ahead.append((place, record))
        if found := _format_of(record, names):
            return found, ahead
        if len(ahead) == _LOOKAHEAD or (source.size > _LOOKAHEAD_SIZE and place.startswith("line")):
            break
    # Without a tool call, the two kinds of message list are the same.
    if given in (None, "openai", "anthropic") and any(has_talk(r) for _, r in ahead):
        return given or "openai", ahead
    for before, line in source.among_text():
        if found := _format_of(parsed(line), FORMATS):
            text = "a timestamp or other prefix" if before else "too many lines of text"
            raise InvalidInput(f"this has records of the format {found}, but after {text}")
    if wrapped := next(filter(None, (_wrapped(record) for _, record in ahead)), None):
        raise InvalidInput(f"this has {wrapped}")
    if source.problem and not ahead:
        is_broken_log = source.opens_like_a_log and source.mentions_calls
        error = InvalidInput if is_broken_log else NotJSON
        raise error(source.problem if given else f"{source.problem}; {_NO_FORMAT}")
    if ahead and not given:
        if source.mentions_calls:
            raise InvalidInput(f"{_NO_FORMAT}, though it mentions tool calls")
        raise NotALog(_NO_FORMAT)
    return None, ahead


def _format_of(record: object, names: Iterable[str]) -> str | None:
    return next((n for n in names if isinstance(record, dict) and FORMATS[n].fits(record)), None)


def _shape(record: Any) -> tuple[str, ...] | None:
    """Return a key that records of one kind share, or None if their content must tell."""
    if type(record) is not dict or "messages" in record or "input" in record:
        return None
    if "role" in record:
        return None if type(record.get("content")) is list else (str(record["role"]), *record)
    return (str(record.get("type")), *record) if "type" in record or not _wrapped(record) else None


def _foreign(record: object, format: str) -> str | None:
    """Describe a record that belongs to a log, but that this format's reader cannot read."""
    if isinstance(record, list):  # only a list of messages is read as one record
        inner = {"messages": record[:_LOOKAHEAD]}
        if format in _MESSAGE_LISTS and _format_of(inner, [format]):
            return None
        has_records = any(_format_of(item, FORMATS) for item in inner["messages"])
        return "a second array of records; give it a file of its own" if has_records else None
    if not isinstance(record, dict) or FORMATS[format].fits(record):
        return None
    other = _format_of(record, FORMATS)
    return f"a record of the format {other}, not {format}" if other else _wrapped(record)


def _wrapped(record: object) -> str | None:
    """Describe a record that only carries another as text, as the lines of Docker's logs do."""
    if isinstance(record, dict) and "type" not in record and "role" not in record:
        for value in record.values():
            is_json = type(value) is str and value.startswith('{"')
            if is_json and (found := _format_of(parsed(value), FORMATS)):
                return f"a record of the format {found} in a wrapper (for Docker's: `jq -j .log`)"
    return None


def _watching_order(log: Iterable[Logged], notify: Callable[[str], None]) -> Iterator[Logged]:
    latest: Any = None
    late, worst = 0, timedelta()
    for logged in log:
        at: Any = logged.event.at  # a datetime or a timedelta
        if at is not None:
            if type(at) is not type(latest) or at >= latest:
                latest = at
            else:
                late, worst = late + 1, max(worst, latest - at)
        yield logged
    if worst >= _JITTER:
        notify(
            f"{late:,} event{' is' if late == 1 else 's are'} out of order, by up to "
            f"{span(worst)}, and counted at the latest time so far"
        )
