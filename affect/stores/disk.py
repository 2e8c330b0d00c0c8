"""Private, atomic and durable files."""

import os
import stat
from contextlib import suppress

from affect.core.errors import ForeignState
from affect.stores import system
from affect.stores.document import check_size


def warn(message: str, *arguments: object) -> None:
    import logging  # slow to import, and only a fault needs it

    logging.getLogger("affect").warning(message, *arguments, stacklevel=2)


def read(path: str) -> bytes | None:
    """None if there is no such file."""
    try:
        descriptor = system.insist(os.open, path, os.O_RDONLY | system.READ)
    except FileNotFoundError:
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise ForeignState(f"{path} is not a regular file")
        check_size(status.st_size, path)
        data = b""
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
            data += more
        return data
    finally:
        os.close(descriptor)


def create(path: str, suffix: str) -> int:
    """Open a new, private file beside `path`, for the owner of `path` or else of its directory."""
    descriptor = os.open(path + suffix, os.O_RDWR | os.O_CREAT | os.O_EXCL | system.WRITE, 0o600)
    try:
        system.make_private(descriptor, 0o600, (path, os.path.dirname(path)))
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def make_directories(path: str) -> None:
    # os.makedirs would give the mode to the last level alone.
    if not os.path.isdir(path):
        make_directories(os.path.dirname(path))
        with suppress(FileExistsError):
            system.make_directory(path)


def replace(path: str, data: bytes, suffix: str = "") -> None:
    """Swap in new content for `path + suffix`, whole or not at all. The caller holds the lock."""
    # One name will do under the lock, and so killed writers leave at most one such file.
    temporary = path + ".tmp"
    try:
        try:
            descriptor = create(path, ".tmp")
        except FileExistsError:  # not to be written to: it may be a link, or someone else's
            remove(temporary)
            descriptor = create(path, ".tmp")
        _fill(descriptor, data)
        system.insist(os.replace, temporary, path + suffix)
    except BaseException:
        remove(temporary, quietly=True)
        raise
    settle(path)


def settle(path: str) -> None:
    """Make it last that `path`, or a file beside it, was replaced or removed."""
    try:
        system.sync_directory(os.path.dirname(path))
    except OSError as error:
        # Readers see the change already, so calling it a failure would be untrue.
        warn("the change to %s was made, but may not survive a power cut: %s", path, error)


def back_up(path: str, data: bytes) -> str:
    """Keep `data` beside `path` under a new name."""
    suffix = f".corrupt-{os.urandom(8).hex()}"
    try:
        _fill(create(path, suffix), data)
    except BaseException:
        remove(path + suffix, quietly=True)
        raise
    return path + suffix


def beside(path: str, *suffixes: str) -> list[str]:
    """The files whose names start with that of `path` and one of the suffixes."""
    directory, name = os.path.split(path)
    try:
        names = os.listdir(directory)
    except FileNotFoundError:
        return []
    ours = tuple(name + suffix for suffix in suffixes)
    return [os.path.join(directory, entry) for entry in names if entry.startswith(ours)]


def remove(path: str, *, quietly: bool = False) -> None:
    with suppress(OSError if quietly else FileNotFoundError):
        system.insist(os.unlink, path)


def _fill(descriptor: int, data: bytes) -> None:
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        system.sync(descriptor)
    finally:
        os.close(descriptor)
