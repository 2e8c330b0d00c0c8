"""A lock on a file, which writers get in order of arrival.

Only portalocker's lock excludes anyone. A blocking wait for it cannot time out, and polling it
lets a busy writer take it again and again. So the writer that has waited longest writes a claim
into the lock file, and the others stand back. Only fairness rests on that claim: it expires unless
it is renewed, and a writer that cannot read or write it just polls.
"""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO

from affect._util.threads import import_before_fork
from affect.errors import StoreBusy
from affect.stores.document import printable
from affect.stores.file import disk, layout, system
from affect.stores.waiting import LockTimeout

_CLAIMANT_POLL, _POLL = 0.0005, 0.002  # seconds between tries: by the next in line, and the others
_OPEN_ATTEMPTS = 100
_CLAIM_EXPIRY = 0.1  # seconds that a waiter who was killed or stopped holds up the others

# Monotonic times: when the claimant arrived, and last renewed; when a waiter last got the lock.
_CLAIM, _RECORD = struct.Struct("2d"), struct.Struct("3d")

import_before_fork("portalocker")


@contextmanager
def locked(path: str, timeout: float) -> Iterator[None]:
    """Exclude other writers of `path`, in any thread or process.

    If there is no state afterwards, remove the lock file: its name would reveal the key.
    """
    # Lock a sibling: saving swaps the state's file, and a lock on that would stay with the old one.
    lock_path, arrived, is_unused = path + disk.LOCK, time.monotonic(), False
    try:
        while True:
            # Open it for each use, since threads that shared a descriptor would share its lock.
            with FileIO(_open(path), "r+") as file:
                if not (_is_next(file, arrived) and _try_lock(file)):
                    _wait(file, arrived, path, timeout)
                if not _is_still_at(file, lock_path):
                    _unlock(file)
                    continue  # the last holder removed it, so this lock excludes nobody
                try:
                    yield
                    return
                finally:
                    is_unused = not os.path.lexists(path)
                    if is_unused and system.CAN_REMOVE_OPEN_FILES:
                        _remove(lock_path)
                    _unlock(file)  # closing is not enough if a fork has copied the descriptor
    finally:
        if is_unused and not system.CAN_REMOVE_OPEN_FILES:
            _remove(lock_path)


def _open(path: str) -> int:
    lock_path, flags = path + disk.LOCK, os.O_RDWR | system.WRITE_FLAGS
    # Meanwhile, other writers may create the lock file, or remove it with its folder.
    for _ in range(_OPEN_ATTEMPTS):
        with suppress(FileNotFoundError):
            return os.open(lock_path, flags)
        with suppress(FileExistsError, FileNotFoundError):
            disk.make_directories(os.path.dirname(path))
            return disk.create(path, disk.LOCK)
    return os.open(lock_path, flags | os.O_CREAT, 0o600)


def _remove(lock_path: str) -> None:
    with suppress(OSError):  # Windows refuses if another writer has it open
        os.unlink(lock_path)
    layout.remove_if_empty(os.path.dirname(lock_path))


def _try_lock(file: FileIO) -> bool:
    import portalocker  # slow to import, and a process that only reads never needs it

    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    except portalocker.LockException as error:
        raise OSError(f"locking failed: {error.strerror or error}") from error
    return True


def _unlock(file: FileIO) -> None:
    import portalocker

    with suppress(portalocker.LockException):  # the change is made, and closing frees the lock
        portalocker.unlock(file)


def _is_still_at(file: FileIO, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False


def _wait(file: FileIO, arrived: float, path: str, seconds: float) -> None:
    timeout = LockTimeout(seconds, printable(path), lambda: _holder(file, path))
    while True:
        is_next = _is_next(file, arrived)
        if is_next and _try_lock(file):
            break
        try:
            timeout.check()
        except StoreBusy:
            if _try_lock(file):  # only a claim was in the way
                break
            raise
        if is_next:
            _write(file, _CLAIM.pack(arrived, time.monotonic()))
        time.sleep(_CLAIMANT_POLL if is_next else _POLL)
    _write(file, _RECORD.pack(0, 0, time.monotonic()))


def _is_next(file: FileIO, arrived: float) -> bool:
    claimant_arrived, renewed, _ = _read(file)
    # A claim from before the machine restarted can lie in the future.
    return not (claimant_arrived < arrived and abs(time.monotonic() - renewed) < _CLAIM_EXPIRY)


def _holder(file: FileIO, path: str) -> object:
    """Return a value that changes when the lock changes hands."""
    try:
        status = os.stat(path)  # a writer that never had to wait shows only in what it saves
        saved = status.st_ino, status.st_mtime_ns
    except FileNotFoundError:
        saved = None
    return saved, _read(file)[2].hex()  # as text, since garbage may read as NaN


def _read(file: FileIO) -> tuple[float, ...]:
    data = b""
    with suppress(OSError):
        file.seek(0)
        data = file.read(_RECORD.size)
    return _RECORD.unpack(data.ljust(_RECORD.size, b"\0"))


def _write(file: FileIO, data: bytes) -> None:
    with suppress(OSError):
        file.seek(0)
        file.write(data)
