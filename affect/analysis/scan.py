"""Which of many logs have a session that went in circles."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial

import attrs

from affect.analysis import stages
from affect.core import checks
from affect.core.circles import Stage
from affect.core.errors import InvalidInput
from affect.core.events import Observe
from affect.core.state import State
from affect.core.temperament import Temperament
from affect.formats import logs
from affect.formats.logs.source import TooLarge, event_files
from affect.views.text import plain

_VERDICTS = ("succeeded", "failed", "excused", "unknown")
_JSON_NAMES = (".json", ".jsonl", ".ndjson")
_WORTH_A_PROCESS = 2_000_000  # bytes
_FILE_COST = 4000  # bytes that take as long as opening a file does


@attrs.frozen(kw_only=True)
class Stretch:
    """The calls during which one session was stuck.

    Attributes:
        session: Its id in the log. None for outcomes of our own format that have none.
        tool: The tool whose call began the stretch.
        stage: The furthest reached: "change_approach" or "stop_and_report".
        calls: How many calls left the session stuck.
        place: Where the first of them stands, such as "line 40".
        at: When it ended. None if the log has no times.
        end_place: The same of the last.
        end_at: The same of the last.
    """

    session: str | None
    tool: str
    stage: Stage
    calls: int
    place: str
    at: datetime | None
    end_place: str
    end_at: datetime | None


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
    """

    path: str
    format: str
    tool_calls: int
    failed: int
    excused: int
    unknown: int
    model_errors: int
    stretches: tuple[Stretch, ...]
    notices: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Scan:
    """What `scan` found.

    Attributes:
        logs: The worst first. A broken log is among them, as far as it could be read.
        errors: What is wrong with each file that could not be read to its end, by its path.
        passed_over: How many files in the folders are not logs.
    """

    logs: tuple[ScannedLog, ...]
    errors: Mapping[str, str] = attrs.field(hash=False)
    passed_over: int


def scan(
    paths: logs.Path | Iterable[logs.Path],
    *,
    format: str | None = None,
    temperament: Temperament | None = None,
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
        workers: The most processes to use, or None for one on each core. With more than one, a
            script needs `if __name__ == "__main__"`, as it does for `multiprocessing`.
        progress: Called after each file, with the share of the work that is done.
    """
    start = State() if temperament is None else State(temperament=temperament)
    read = partial(_read, format=logs.format_named(format), start=start)
    workers = _cores() if workers is None else checks.count("workers", workers, 1, 1024)
    errors: dict[str, str] = {}
    is_one = isinstance(paths, str | bytes) or not isinstance(paths, Iterable)
    files = _files([paths] if is_one else paths, errors)  # type: ignore[arg-type]
    total, done = sum(file.size for file in files), 0
    workers = min(workers, len(files), 1 + total // _WORTH_A_PROCESS)

    found, passed_over = [], 0
    for file, log, error in _each(read, files, workers):
        found += [log] if log else []
        errors |= {file.path: error} if error else {}
        passed_over += not (log or error)
        done += file.size
        if progress is not None:
            progress(done / total)
    found.sort(key=lambda log: (min(map(severity, log.stretches), default=(True, 0)), log.path))
    return Scan(logs=tuple(found), errors=dict(sorted(errors.items())), passed_over=passed_over)


def severity(stretch: Stretch) -> tuple[bool, int]:
    """A key that sorts the worst first."""
    return stretch.stage != "stop_and_report", -stretch.calls


@attrs.frozen
class _File:
    path: str
    size: int
    is_named: bool


_Outcome = tuple[_File, ScannedLog | None, str | None]


def _files(paths: Iterable[object], errors: dict[str, str]) -> list[_File]:
    """Each once, however many ways lead to it. Named ones first, and then the largest."""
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


def _each(
    read: Callable[[_File], _Outcome], files: list[_File], workers: int
) -> Iterator[_Outcome]:
    # A pipe, such as /dev/stdin, may be open in this process alone.
    here = [f for f in files if workers < 2 or (f.is_named and not os.path.isfile(f.path))]
    yield from map(read, here)
    if len(here) == len(files):
        return
    from concurrent.futures import ProcessPoolExecutor

    rest = [file for file in files if file not in here]
    # Dealt out like cards, so that each hand has large files and small ones.
    count = min(len(rest), 64 * workers)
    hands = [rest[start::count] for start in range(count)]
    on_interrupt = (signal.SIGINT, signal.SIG_DFL)  # end at once, and without a traceback
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=on_interrupt)
    try:
        for outcomes in pool.map(partial(_all, read), hands):
            yield from outcomes
    finally:
        pool.shutdown(cancel_futures=True)


def _all(read: Callable[[_File], _Outcome], files: list[_File]) -> list[_Outcome]:
    return [read(file) for file in files]


def _read(file: _File, *, format: str | None, start: State) -> _Outcome:
    log, failure = None, None
    notices: list[str] = []
    stretches: list[Stretch] = []
    try:
        with logs.opened(file.path, format, notices.append) as log:
            if not (log.fits or (format and file.is_named)):
                log = None
                raise logs.NotALog("this is empty")
            _follow(log, start, stretches)
    except (InvalidInput, OSError) as error:
        failure = _reason(error)
        if log is None:
            if file.is_named:
                raise InvalidInput(f"{plain(file.path)}: {failure}") from None
            is_unread = isinstance(error, OSError | TooLarge)
            may_be_log = is_unread or file.path.lower().endswith(_JSON_NAMES)
            is_other = isinstance(error, logs.NotALog) or not may_be_log
            return file, None, None if is_other else failure
    assert log is not None
    scanned = ScannedLog(
        path=file.path,
        format=log.format,
        tool_calls=sum(log.counts[verdict] for verdict in _VERDICTS),
        **{name: log.counts[name] for name in (*_VERDICTS[1:], "model_errors")},
        stretches=tuple(sorted(stretches, key=severity)),
        notices=tuple(notices),
    )
    return file, scanned, failure


def _follow(log: logs.Log, start: State, stretches: list[Stretch]) -> None:
    """Add to `stretches` on the way, so that a bad line loses none of those before it."""
    standings = stages.of_states if log.format == logs.OURS else stages.of_sessions
    going: dict[object, int] = {}
    for place, event, who, stage in standings(log, start):
        if stage is None:
            going.pop(who, None)
        elif isinstance(event, Observe) and event.tool:
            at = event.at if log.has_times else None
            if (index := going.setdefault(who, len(stretches))) == len(stretches):
                first = {"session": event.session, "tool": event.tool, "place": place, "at": at}
                stretch = Stretch(**first, stage=stage, calls=1, end_place=place, end_at=at)  # type: ignore[arg-type]
                stretches.append(stretch)
            else:
                old = stretches[index]
                furthest = stage if stage == "stop_and_report" else old.stage
                stretches[index] = attrs.evolve(
                    old, stage=furthest, calls=old.calls + 1, end_place=place, end_at=at
                )


def _reason(error: Exception) -> str:
    return error.strerror or str(error) if isinstance(error, OSError) else str(error)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
