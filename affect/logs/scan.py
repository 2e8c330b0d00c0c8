"""Which of many logs have a session that was stuck."""

import os
import re
import signal
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import NamedTuple

import attrs

from affect import logs
from affect._util import checks
from affect.core.migrations import reads_old_pickles
from affect.core.state import State
from affect.core.temperament import Temperament
from affect.errors import InvalidInput
from affect.logs.source import event_files
from affect.logs.stretches import Finder, Stretch
from affect.views.text import plain

_WORTH_A_PROCESS = 2_000_000  # bytes
_FILE_COST = 4000  # bytes that take as long as opening a file does
_LOG_NAME = re.compile(r"\.(?:jsonl?|ndjson|traj)(?:\.(?:gz|zst|bz2|xz|lz4|br|zip|7z))?$", re.I)
# Zip and SQLite files that are known to hold something else.
_DOCUMENT = re.compile(r"\.(?:docx|xlsx|pptx|od[tsp]|epub|jar|whl|npz|pth?|coverage)$", re.I)
# Codex's archive of a rollout, and OpenClaw's checkpoint of a session.
_COPY = re.compile(r"(rollout-.*)\.jsonl\.zst|(.*)\.checkpoint\..*\.jsonl")


@reads_old_pickles
@attrs.frozen(kw_only=True)
class ScannedLog:
    """What one log holds.

    Attributes:
        path: The file, or OpenHands' folder of events.
        format: As `read_log` names it.
        tool_calls: The calls that have a result. Those not in the next three succeeded.
        failed: Calls that the log marks as failures.
        excused: Calls that someone refused or interrupted.
        unknown: Calls of which the log does not say, and those that went to the background.
        model_errors: Failed requests to a model, one for each retry.
        stretches: The worst first.
        notices: What had to be assumed or left out.
        tokens: Input, cached input and output. None except for Claude Code, pi and Codex.
        broken_lines: Records that were skipped: not valid JSON, or of another log.
    """

    __module__ = "affect"  # as a pickle names it

    path: str
    format: str
    tool_calls: int
    failed: int
    excused: int
    unknown: int
    model_errors: int
    stretches: tuple[Stretch, ...]
    notices: tuple[str, ...]
    tokens: int | None = None
    broken_lines: int = 0


@reads_old_pickles
@attrs.frozen(kw_only=True)
class Scan:
    """What `scan` found.

    Attributes:
        logs: The worst first. A broken log is among them, as far as it could be read.
        errors: What is wrong with each file that could not be read to its end, by its path.
        passed_over: How many files in the folders are not logs, or are copies of one.
        passed_over_paths: Those files.
        tokens: The tokens of all logs. A reply that several logs hold counts once.
        stuck_tokens: Those of them that were spent in stretches.
    """

    __module__ = "affect"  # as a pickle names it

    logs: tuple[ScannedLog, ...]
    errors: Mapping[str, str] = attrs.field(hash=False)
    passed_over: int
    passed_over_paths: tuple[str, ...] = ()
    tokens: int = 0
    stuck_tokens: int = 0


def scan(
    paths: logs.Path | Iterable[logs.Path],
    *,
    format: str | None = None,
    temperament: Temperament | None = None,
    since: datetime | None = None,
    show: bool = False,
    workers: int | None = 1,
    progress: Callable[[float], object] | None = None,
) -> Scan:
    """Find the stuck stretches in logs. `paths` are files, and folders to search at any depth.

    A path that does not exist raises OSError, and a file given by name that is no log raises
    InvalidInput. A log that is broken does not end the scan.

    Args:
        paths: One, or several.
        format: See `read_log`. In a folder, files of any other format are passed over.
        temperament: Its `patience` says how soon a session counts as stuck.
        since: Leave out the logs and stretches that ended before this. Those without times stay.
        show: Give each stretch its `call` and `last_error`, which are read from the log.
        workers: The most processes to use, or None for one on each core. With more than one, a
            script needs `if __name__ == "__main__"`, as it does for `multiprocessing`.
        progress: Called after each file, with the share of the work that is done.
    """
    start = State() if temperament is None else State(temperament=temperament)
    read = partial(_read, format=logs.format_named(format), start=start, show=show)
    since = None if since is None else checks.instant("since", since)
    workers = _cores() if workers is None else checks.count("workers", workers, 1, 1024)
    errors: dict[str, str] = {}
    if isinstance(paths, str | bytes) or not isinstance(paths, Iterable):
        paths = [paths]
    files = _find(paths, errors)
    total, done = sum(file.size for file in files), 0
    workers = min(workers, len(files), 1 + total // _WORTH_A_PROCESS)

    found, passed_over, copied_tokens = [], [], 0
    usages: set[bytes] = set()
    for outcome in _each(read, files, workers):
        if outcome.error:
            errors[outcome.file.path] = outcome.error
        if outcome.log and not _is_before(outcome.last_at, since):
            recent = (each for each in outcome.log.stretches if not _is_before(each.end_at, since))
            found.append(attrs.evolve(outcome.log, stretches=tuple(recent)))
            copied_tokens += sum(n for key, n in outcome.usages.items() if key in usages)
            usages.update(outcome.usages)
        elif not (outcome.log or outcome.error):
            passed_over.append(outcome.file.path)
        done += outcome.file.size
        if progress is not None:
            progress(done / total)
    found.sort(key=lambda log: (min(map(severity, log.stretches), default=(True, 0)), log.path))
    return Scan(
        logs=tuple(found),
        errors=dict(sorted(errors.items())),
        passed_over=len(passed_over),
        passed_over_paths=tuple(sorted(passed_over)),
        tokens=sum(log.tokens or 0 for log in found) - copied_tokens,
        stuck_tokens=_stuck_tokens(found),
    )


def severity(stretch: Stretch) -> tuple[bool, int]:
    """Return a key that sorts the worst first."""
    return stretch.stage != "stop_and_report", -stretch.calls


def _is_before(time: datetime | None, since: datetime | None) -> bool:
    return time is not None and since is not None and time < since


def _stuck_tokens(found: list[ScannedLog]) -> int:
    """Add up the stretches. One that a fork has copied, with its times, counts once."""
    most: dict[object, int] = {}
    for log in found:
        own: Counter[object] = Counter()
        for each in log.stretches:
            own[each.tool, each.start_at or log.path, each.at] += each.tokens or 0
        most |= {key: max(tokens, most.get(key, 0)) for key, tokens in own.items()}
    return sum(most.values())


class _File(NamedTuple):
    path: str
    size: int
    is_named: bool  # given by name, not found in a folder


def _find(paths: Iterable[object], errors: dict[str, str]) -> list[_File]:
    """List each file once, however many ways lead to it: named ones first, then the largest."""
    files: dict[object, _File] = {}
    for given in map(logs.located, paths):
        is_named = not os.path.isdir(given)
        for path in [given] if is_named else _below(given, errors):
            try:
                status = os.stat(path)
            except OSError as error:
                if is_named:
                    raise
                errors[path] = _reason(error)
                continue
            identity = (status.st_dev, status.st_ino or path)
            if is_named or identity not in files:
                files[identity] = _File(path, status.st_size + _FILE_COST, is_named)
    return sorted(files.values(), key=lambda file: (not file.is_named, -file.size))


def is_named_like_a_log(path: str) -> bool:
    return _LOG_NAME.search(path) is not None


def _is_copy(path: str) -> bool:
    folder, name = os.path.split(path)
    copy = _COPY.fullmatch(name)
    return bool(copy and os.path.isfile(os.path.join(folder, f"{copy[1] or copy[2]}.jsonl")))


def _below(top: str, errors: dict[str, str]) -> Iterator[str]:
    def note(error: OSError) -> None:
        errors[error.filename] = _reason(error)

    for folder, folders, names in os.walk(top, onerror=note):
        if _holds_events(folder):
            yield folder
            continue
        if "events" in folders and "event_cache" in folders:
            folders.remove("event_cache")  # OpenHands' copy of the same events
        folders.sort()
        paths = (os.path.join(folder, name) for name in sorted(names))
        yield from filter(os.path.isfile, paths)  # opening a pipe would wait for ever


def _holds_events(folder: str) -> bool:
    try:
        if event_files(folder):
            with logs.opened(folder, "openhands", notify=lambda _: None) as log:
                return log.fits
    except (InvalidInput, OSError):
        pass  # its files are then read one by one, and the broken one is named
    return False


def _reason(error: Exception) -> str:
    return error.strerror or str(error) if isinstance(error, OSError) else str(error)


class _Outcome(NamedTuple):
    """What came of reading one file. With neither a log nor an error, it is passed over."""

    file: _File
    log: ScannedLog | None = None
    error: str | None = None
    last_at: datetime | None = None
    usages: Mapping[bytes, int] = {}


def _each(read: partial[_Outcome], files: list[_File], workers: int) -> Iterator[_Outcome]:
    # A pipe, such as /dev/stdin, may be open in this process alone.
    here = [f for f in files if workers < 2 or (f.is_named and not os.path.isfile(f.path))]
    yield from map(read, here)
    if len(here) == len(files):
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    rest = [file for file in files if file not in here]
    # The files are sorted by size, so this gives each share large files and small ones.
    count = min(len(rest), 64 * workers)
    mixed = [file for start in range(count) for file in rest[start::count]]
    on_interrupt = (signal.SIGINT, signal.SIG_DFL)  # end at once, and without a traceback
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=on_interrupt)
    try:
        yield from pool.map(read, mixed, chunksize=len(rest) // count)
    except BrokenExecutor:
        raise ChildProcessError("a process of the scan was killed, perhaps for memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _read(file: _File, *, format: str | None, start: State, show: bool) -> _Outcome:
    if not file.is_named and (_is_copy(file.path) or _DOCUMENT.search(file.path)):
        return _Outcome(file)
    finder, failure = None, None
    notices: list[str] = []
    try:
        with logs.opened(file.path, format, notices.append) as log:
            if not (log.fits or (format and file.is_named)):
                raise logs.NotALog("this is empty")
            finder = Finder(log, show=show)
            finder.run(start)
    except (InvalidInput, OSError, ImportError) as error:
        failure = _reason(error)
        if finder is None:
            if file.is_named:
                raise InvalidInput(f"{plain(file.path)}: {failure}") from None
            is_garbled = isinstance(error, logs.NotJSON) and is_named_like_a_log(file.path)
            is_other = isinstance(error, logs.NotALog) and not is_garbled
            return _Outcome(file, error=None if is_other else failure)
    assert finder is not None
    scanned = ScannedLog(
        path=file.path,
        format=log.format,
        tool_calls=log.tool_calls,
        failed=log.counts["failed"],
        excused=log.counts["excused"],
        unknown=log.counts["unknown"],
        model_errors=log.counts["model_errors"],
        stretches=tuple(sorted(finder.stretches(), key=severity)),
        notices=tuple(notices),
        tokens=log.counts["tokens"] or None,
        broken_lines=log.source.broken,
    )
    return _Outcome(file, scanned, failure, finder.last_at, log.translation.usages)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
