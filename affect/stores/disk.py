"""Private, atomic and durable files."""

import logging
import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from affect.core.errors import ForeignState, StoreBusy, StoreError
from affect.stores.document import check_size

_log = logging.getLogger("affect")

# Much longer starves waiters, and a lock that blocks could hang an agent for good.
_POLL_SECONDS = 0.002

if sys.platform == "win32":
    _READ = _WRITE = os.O_BINARY
else:
    # Opening a named pipe must not wait for its writer, nor a save go through a planted link.
    _READ, _WRITE = os.O_NONBLOCK, os.O_NOFOLLOW


def read(path: str) -> bytes | None:
    """None if there is no such file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _READ)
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


def replace(path: str, data: bytes) -> None:
    """Swap in new content, whole or not at all. The caller holds the lock."""
    # One name will do under the lock, and so killed writers leave at most one such file.
    temporary = path + ".tmp"
    try:
        _fill(temporary, data)
        os.replace(temporary, path)
    except BaseException:
        remove(temporary, quietly=True)
        raise
    if sys.platform == "win32":  # where a directory cannot be opened
        return
    try:
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Readers see the change already, so calling it a failure would be untrue.
        _log.warning("%s was saved, but may not survive a power cut: %s", path, error)


def back_up(path: str, data: bytes) -> str:
    """Keep `data` beside `path` under a new name."""
    directory, name = os.path.split(path)
    descriptor, backup = tempfile.mkstemp(prefix=f"{name}.corrupt-", dir=directory)
    os.close(descriptor)
    try:
        os.chmod(backup, 0o600)
        _fill(backup, data)
    except BaseException:
        remove(backup, quietly=True)
        raise
    return backup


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
        os.unlink(path)


@contextmanager
def locked(path: str, timeout: float) -> Iterator[None]:
    """Exclude other writers of `path`, in any thread or process."""
    import portalocker  # slow to import, and only writers need it

    # Lock a sibling, and never delete it: a lock on a replaced or unlinked file excludes nobody.
    # Each use opens it anew, for threads that shared a descriptor would share its lock.
    with open(path + ".lock", "ab", buffering=0, opener=_open_lock) as file:
        deadline = time.monotonic() + timeout
        while True:
            try:
                # Not portalocker.Lock, which adds a tenth to the cost of a whole change.
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
                break
            except portalocker.AlreadyLocked:
                if time.monotonic() >= deadline:
                    raise StoreBusy(
                        f"another writer has held {path} for over {timeout:g} s"
                    ) from None
                time.sleep(_POLL_SECONDS)
            except portalocker.LockException as error:
                raise StoreError(f"cannot lock {path}: {error}") from error
        try:
            yield
        finally:
            portalocker.unlock(file)  # closing is not enough if a fork has copied the descriptor


def _open_lock(path: str, flags: int) -> int:
    with suppress(FileNotFoundError):
        return os.open(path, flags & ~os.O_CREAT)
    _make_directory(os.path.dirname(path))
    descriptor = os.open(path, flags, 0o600)
    os.chmod(path, 0o600)  # the umask trims even a mode that is asked for
    return descriptor


def _make_directory(path: str) -> None:
    # os.makedirs would give the mode to the last level alone.
    if not os.path.isdir(path):
        _make_directory(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
            os.chmod(path, 0o700)


def _fill(path: str, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _WRITE, 0o600)
    try:
        os.chmod(path, 0o600)
        while data:
            data = data[os.write(descriptor, data) :]
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
