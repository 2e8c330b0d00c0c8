"""A state's file and the private files beside it: reading, creating and removing them."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from affect.errors import ForeignState, StoreError
from affect.stores.document import check_size, printable
from affect.stores.file import atomic, system

# What follows the name of a state's file in the names of the files beside it.
LOCK, NOTES, SPARE, TEMPORARY, BACKUP = ".lock", ".notes", ".spare", ".tmp", ".corrupt-"


def store_error(verb: str, path: str, error: OSError) -> StoreError:
    where = f" ({printable(error.filename)})" if error.filename not in (None, path) else ""
    return StoreError(f"cannot {verb} {printable(path)}: {error.strerror or error}{where}")


@contextmanager
def translate_errors(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise store_error(verb, path, error) from error


def read(path: str, *, first: int | None = None) -> bytes | None:
    """Return a file's bytes, or only the `first` so many. Return None if there is no such file."""
    try:
        descriptor = system.retry_if_in_use(os.open, path, os.O_RDONLY | system.READ_FLAGS)
        try:
            return _read_open_file(descriptor, path, first)
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise store_error("read", path, error) from error


def _read_open_file(descriptor: int, path: str, first: int | None) -> bytes:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        raise ForeignState(f"{printable(path)} is not a regular file")
    size = status.st_size if first is None else min(first, status.st_size)
    check_size(size, printable(path))
    data = b""
    while len(data) < size and (more := os.read(descriptor, size - len(data))):
        data += more
    return data


def read_beside(path: str, suffix: str) -> bytes | None:
    """Return the bytes of a file beside a state's. One that cannot be ours counts as none."""
    with suppress(ForeignState):
        return read(resolve_link(path) + suffix)
    return None


def create(path: str, suffix: str) -> int:
    """Open a new, private file beside `path`, for the owner of `path` or else of its directory."""
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | system.WRITE_FLAGS
    descriptor = os.open(path + suffix, flags, 0o600)
    try:
        system.make_private(descriptor, 0o600, owner_of=(path, os.path.dirname(path)))
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def make_directories(path: str) -> None:
    # os.makedirs would give the mode to the last level alone.
    parent = os.path.dirname(path)
    if not os.path.isdir(path) and parent != path:  # a missing drive is its own parent
        make_directories(parent)
        with suppress(FileExistsError):
            system.make_directory(path)
        atomic.sync_parent(path)


def write(path: str, data: bytes, suffix: str = "") -> None:
    """Replace the content of `path + suffix`. The caller holds the lock of `path`."""

    def create_temporary(name: str, flags: int) -> int:
        with suppress(FileExistsError):
            return create(path, TEMPORARY)
        remove(name)  # never write to a leftover: it may be a link, or another user's
        return create(path, TEMPORARY)

    # One temporary name is enough under the lock, so killed writers leave at most one such file.
    with atomic.replacing(
        path + suffix, temporary=path + TEMPORARY, opener=create_temporary
    ) as file:
        file.write(data)


def write_with_backup(path: str, *, old: bytes, new: bytes) -> str:
    """Keep `old` beside `path`, then write `new` to `path`. Return the backup's path."""
    suffix = BACKUP + os.urandom(8).hex()
    write(path, old, suffix)
    try:
        write(path, new)
    except OSError:
        with suppress(OSError):  # the original is still there, and retries must not pile up copies
            remove(path + suffix)
        raise
    return path + suffix


def names_in(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except FileNotFoundError:
        return []


def beside(path: str, *suffixes: str) -> list[str]:
    """List the files whose names start with the name of `path` and one of the suffixes."""
    directory, name = os.path.split(path)
    starts = tuple(name + suffix for suffix in suffixes)
    return [
        os.path.join(directory, entry) for entry in names_in(directory) if entry.startswith(starts)
    ]


def resolve_link(path: str) -> str:
    # Replacing a link would destroy it, and leave the file behind it stale.
    return os.path.realpath(path) if os.path.islink(path) else path


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        system.retry_if_in_use(os.unlink, path)
