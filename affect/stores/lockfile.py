"""A lock on a file, which its writers take in turns.

Only the operating system's lock excludes anyone. But waiting for that cannot time out, and polling
it lets a busy writer take it again and again. So the writer that has waited longest says so in the
lock file, and the others stand back. Nothing but fairness rests on that claim: it lapses unless it
is renewed, and a writer that cannot read or write it, or has never heard of it, just polls.
"""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from affect.core.errors import StoreBusy
from affect.stores import disk, system
from affect.stores.waiting import Patience

_NEXT_POLL, _POLL = 0.0005, 0.002  # seconds between looks: by the next in line, and by the others
_LAPSE = 0.1  # seconds that a waiter who was killed or stopped holds up the others

# Monotonic times: when the claimant arrived, and last renewed; when a waiter last got the lock.
_CLAIM, _RECORD = struct.Struct("2d"), struct.Struct("3d")


@contextmanager
def locked(path: str, timeout: float) -> Iterator[None]:
    """Exclude other writers of `path`, in any thread or process."""
    # Lock a sibling, and never delete it: a lock on a replaced or unlinked file excludes nobody.
    # Each use opens it anew, for threads that shared a descriptor would share its lock.
    descriptor = _open(path)
    try:
        arrived = time.monotonic()
        if not (_is_next(descriptor, arrived) and system.try_lock(descriptor)):
            _wait(descriptor, arrived, Patience(timeout, path, lambda: _holder(descriptor, path)))
        try:
            yield
        finally:
            system.unlock(descriptor)  # closing is not enough if a fork has copied the descriptor
    finally:
        os.close(descriptor)


def _open(path: str) -> int:
    lock, flags = path + ".lock", os.O_RDWR | system.WRITE
    with suppress(FileNotFoundError):
        return os.open(lock, flags)
    disk.make_directories(os.path.dirname(path))
    with suppress(FileExistsError):
        return disk.create(path, ".lock")
    return os.open(lock, flags)  # another writer was quicker


def _wait(descriptor: int, arrived: float, patience: Patience) -> None:
    while True:
        is_next = _is_next(descriptor, arrived)
        if is_next and system.try_lock(descriptor):
            break
        try:
            patience.check()
        except StoreBusy:
            if system.try_lock(descriptor):  # only a claim was in the way
                break
            raise
        if is_next:
            _write(descriptor, _CLAIM.pack(arrived, time.monotonic()))
        time.sleep(_NEXT_POLL if is_next else _POLL)
    _write(descriptor, _RECORD.pack(0, 0, time.monotonic()))


def _is_next(descriptor: int, arrived: float) -> bool:
    claimant, renewed, _ = _read(descriptor)
    # A claim from before the machine restarted can lie in the future.
    return not (claimant < arrived and abs(time.monotonic() - renewed) < _LAPSE)


def _holder(descriptor: int, path: str) -> object:
    try:
        status = os.stat(path)  # a writer that just polls shows only in what it saves
        saved = status.st_ino, status.st_mtime_ns
    except FileNotFoundError:
        saved = None
    return saved, _read(descriptor)[2].hex()  # as text, since garbage may read as NaN


def _read(descriptor: int) -> tuple[float, ...]:
    data = b""
    with suppress(OSError):
        os.lseek(descriptor, 0, os.SEEK_SET)
        data = os.read(descriptor, _RECORD.size)
    return _RECORD.unpack(data.ljust(_RECORD.size, b"\0"))


def _write(descriptor: int, data: bytes) -> None:
    with suppress(OSError):
        os.lseek(descriptor, 0, os.SEEK_SET)
        os.write(descriptor, data)
