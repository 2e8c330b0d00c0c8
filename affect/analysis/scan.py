"""Which of many logs have a session that went in circles."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial

import attrs

from affect.analysis import stages
from affect.analysis.search import File, find, reason
from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.events import Observe
from affect.core.sessions import Stage
from affect.core.state import State
from affect.core.temperament import Temperament
from affect.formats import logs
from affect.formats.logs.source import TooLarge
from affect.views.text import plain

_VERDICTS = ("succeeded", "failed", "excused", "unknown")
_JSON_NAMES = (".json", ".jsonl", ".ndjson")
_WORTH_A_PROCESS = 2_000_000  # bytes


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
        end_place: Where the last stands.
        end_at: When the last ended.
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
    if isinstance(paths, str | bytes) or not isinstance(paths, Iterable):
        paths = [paths]
    files = find(paths, errors)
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


_Outcome = tuple[File, ScannedLog | None, str | None]  # with neither, it is no log


def _each(read: Callable[[File], _Outcome], files: list[File], workers: int) -> Iterator[_Outcome]:
    # A pipe, such as /dev/stdin, may be open in this process alone.
    here = [f for f in files if workers < 2 or (f.is_named and not os.path.isfile(f.path))]
    yield from map(read, here)
    if len(here) == len(files):
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    rest = [file for file in files if file not in here]
    # Dealt out like cards, so that each hand has large files and small ones.
    count = min(len(rest), 64 * workers)
    hands = [rest[start::count] for start in range(count)]
    on_interrupt = (signal.SIGINT, signal.SIG_DFL)  # end at once, and without a traceback
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=on_interrupt)
    try:
        for outcomes in pool.map(partial(_all, read), hands):
            yield from outcomes
    except BrokenExecutor:
        raise ChildProcessError("a process of the scan was killed, perhaps for memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _all(read: Callable[[File], _Outcome], files: list[File]) -> list[_Outcome]:
    return [read(file) for file in files]


def _read(file: File, *, format: str | None, start: State) -> _Outcome:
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
        failure = reason(error)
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
            if who not in going:
                going[who] = len(stretches)
                stretches.append(_begun(event.session, event.tool, place, at))
            old = stretches[going[who]]
            furthest = stage if stage == "stop_and_report" else old.stage
            stretches[going[who]] = attrs.evolve(
                old, stage=furthest, calls=old.calls + 1, end_place=place, end_at=at
            )


def _begun(session: str | None, tool: str, place: str, at: datetime | None) -> Stretch:
    return Stretch(
        session=session,
        tool=tool,
        stage="change_approach",
        calls=0,
        place=place,
        at=at,
        end_place=place,
        end_at=at,
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
