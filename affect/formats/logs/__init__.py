"""Logs as events: those in our own format, and those that other programs write."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import chain
from types import ModuleType
from typing import IO

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.events import Event, Observe, Step, step
from affect.core.state import State
from affect.formats.logs import (
    anthropic,
    atif,
    claude_code,
    codex,
    conversations,
    openai,
    openhands,
    otel,
    own,
    pi,
)
from affect.formats.logs.own import Placed
from affect.formats.logs.source import Record, Source, TooLarge, event_files
from affect.formats.logs.translation import Translation
from affect.views.text import span

Path = str | os.PathLike[str]

OURS = "affect"
FORMATS: dict[str, ModuleType] = {
    OURS: own,  # asked first, since its lines may have any other keys
    "claude-code": claude_code,
    "pi": pi,
    "codex": codex,
    "otel": otel,
    "openai": openai,
    "anthropic": anthropic,
    "openhands": openhands,
    "atif": atif,
}

_LOOKAHEAD = 1000  # records, for one that shows the format
_NO_FORMAT = f"fits none of the log formats ({', '.join(FORMATS)})"
_JITTER = timedelta(seconds=1)  # parallel writers are out of order by less, and it changes nothing

_log = logging.getLogger("affect")


class NotALog(InvalidInput):
    """The content is JSON, but of no format that we read."""


def read_log(path: Path, *, format: str | None = None) -> Iterator[Event]:
    """The events in a log that an agent wrote, read as they are asked for.

    `format` is "affect", "claude-code", "pi", "codex", "otel", "openai", "anthropic", "openhands"
    or "atif"; by default the content tells. What had to be assumed or left out is logged, once, as
    a warning. The events hold digests, never a tool's arguments or output.
    """
    return (event for _, event in from_path(located(path), format_named(format)))


def from_path(path: Path, format: str | None = None) -> Iterator[Placed]:
    with opened(path, format) as log:
        yield from log


def from_items(items: Iterable[object]) -> Iterator[Placed]:
    """Events, and mappings in our own format, as events."""
    return _watching_order(own.from_items(items), _log.warning)


def play(placed: Iterable[Placed], state: State) -> Iterator[Step]:
    """Each event's step, from `state` on."""
    for place, event in placed:
        try:
            made = step(state, event)
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None
        state = made.after
        yield made


class Log:
    """One pass over a log, whose format is known from the start.

    Attributes:
        format: One of `FORMATS`.
        fits: Whether the content bears that out. It may not, if the format was given.
        counts: So far: the tool calls by their verdict, and "model_errors".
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
        self._translation = Translation(self.counts, self._notify)
        source = Source(self._notify)
        rest = source.of_folder(content) if isinstance(content, str) else source.of_file(content)
        format = format_named(format)
        ahead: list[Record] = []
        source.may_be_cut = format not in (None, OURS)
        found = _recognise(rest, ahead, format)
        if ahead and not (found or format):
            raise NotALog(f"this {_NO_FORMAT}")
        self.format, self.fits = found or format or OURS, found is not None
        self._records = chain(ahead, rest)
        source.may_be_cut = self.format != OURS
        if self.format == OURS:
            source.line_limit = own.LINE_LIMIT
        elif not found:
            self._notify(f"this does not look like the format {format}")

    @property
    def has_times(self) -> bool:
        """False while the times of the events are made up."""
        return self._translation.has_times

    def __iter__(self) -> Iterator[Placed]:
        if self.format == OURS:
            placed = self._counted(own.read(self._records, self._notify))
        else:
            placed = self._translation.events(FORMATS[self.format].read(self._records, self._name))
        return _watching_order(placed, self._notify)

    def _counted(self, placed: Iterable[Placed]) -> Iterator[Placed]:
        verdicts = {True: "succeeded", False: "failed", None: "unknown"}
        for place, event in placed:
            if isinstance(event, Observe) and (event.tool or event.ok is False):
                self.counts[verdicts[event.ok] if event.tool else "model_errors"] += 1
            yield place, event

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
    with open(path, "rb") as file:
        yield Log(file, os.path.splitext(os.path.basename(path))[0], format, notify)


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


def _recognise(records: Iterator[Record], ahead: list[Record], given: str | None) -> str | None:
    """The format of the first record that has one. Those that were read go into `ahead`."""
    names = [given] if given else list(FORMATS)
    try:
        for place, record in records:
            ahead.append((place, record))
            for name in names:
                if isinstance(record, dict) and FORMATS[name].fits(record):
                    return name
            if len(ahead) == _LOOKAHEAD:
                break
    except TooLarge:
        raise
    except InvalidInput as error:
        raise InvalidInput(str(error) if given else f"{error}; this {_NO_FORMAT}") from None
    # Without a tool call, the two kinds of message list are the same.
    if given in (None, "openai", "anthropic") and any(conversations.has_talk(r) for _, r in ahead):
        return given or "openai"
    return None


def _watching_order(placed: Iterable[Placed], notify: Callable[[str], None]) -> Iterator[Placed]:
    latest, late, worst = None, 0, timedelta()
    for place, event in placed:
        if event.at is not None:
            if latest is None or event.at >= latest:
                latest = event.at
            else:
                late, worst = late + 1, max(worst, latest - event.at)
        yield place, event
    if worst >= _JITTER:
        notify(
            f"{late:,} event{' is' if late == 1 else 's are'} out of order, by up to "
            f"{span(worst)}, and counted at the latest time so far"
        )
