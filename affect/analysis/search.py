"""The files that a scan has to look at."""

import os
from collections.abc import Iterable, Iterator

import attrs

from affect.core.errors import InvalidInput
from affect.formats import logs
from affect.formats.logs.source import event_files

_FILE_COST = 4000  # bytes that take as long as opening a file does


@attrs.frozen
class File:
    path: str
    size: int
    is_named: bool


def find(paths: Iterable[object], errors: dict[str, str]) -> list[File]:
    """Each once, however many ways lead to it. Named ones first, and then the largest."""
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
                files[identity] = File(path, status.st_size + _FILE_COST, is_named)
    return sorted(files.values(), key=lambda file: (not file.is_named, -file.size))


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
