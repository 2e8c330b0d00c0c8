"""The files that a scan has to look at."""

import os
import re
from collections.abc import Iterable, Iterator

import attrs

from affect import logs
from affect.errors import InvalidInput
from affect.logs.source import event_files

_FILE_COST = 4000  # bytes that take as long as opening a file does
_LOG_NAME = re.compile(r"\.(?:jsonl?|ndjson|traj)(?:\.(?:gz|zst|bz2|xz|lz4|br|zip|7z))?$", re.I)
# Codex's archive of a rollout, and OpenClaw's checkpoint of a session.
_COPY = re.compile(r"(rollout-.*)\.jsonl\.zst|(.*)\.checkpoint\..*\.jsonl")


@attrs.frozen
class File:
    path: str
    size: int
    is_named: bool
    is_copy: bool  # of a log beside it


def find(paths: Iterable[object], errors: dict[str, str]) -> list[File]:
    """List each file once, however many ways lead to it: named ones first, then the largest."""
    files: dict[object, File] = {}
    for given in map(logs.located, paths):
        is_named = not os.path.isdir(given)
        for path in [given] if is_named else _below(given, errors):
            try:
                status = os.stat(path)
            except OSError as error:
                if is_named:
                    raise
                errors[path] = reason(error)
                continue
            identity = (status.st_dev, status.st_ino or path)
            if is_named or identity not in files:
                is_copy = not is_named and _is_copy(path)
                files[identity] = File(path, status.st_size + _FILE_COST, is_named, is_copy)
    return sorted(files.values(), key=lambda file: (not file.is_named, -file.size))


def is_named_like_a_log(path: str) -> bool:
    return _LOG_NAME.search(path) is not None


def _is_copy(path: str) -> bool:
    folder, name = os.path.split(path)
    copy = _COPY.fullmatch(name)
    return bool(copy and os.path.isfile(os.path.join(folder, f"{copy[1] or copy[2]}.jsonl")))


def _below(top: str, errors: dict[str, str]) -> Iterator[str]:
    def note(error: OSError) -> None:
        errors[error.filename] = reason(error)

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


def reason(error: Exception) -> str:
    return error.strerror or str(error) if isinstance(error, OSError) else str(error)
