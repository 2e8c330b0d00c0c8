"""What operating systems do differently with files. Only Linux is tested for real."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

if sys.platform == "win32":
    import portalocker

    READ = WRITE = os.O_BINARY

    def try_lock(descriptor: int) -> bool:
        try:
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            return False
        except portalocker.LockException as error:
            raise OSError(f"cannot lock it: {error}") from error
        return True

    def unlock(descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            portalocker.unlock(file)

    def sync(descriptor: int) -> None:
        os.fsync(descriptor)

    def sync_directory(path: str) -> None:
        """Windows cannot open a directory."""

    def make_private(descriptor: int, mode: int, models: tuple[str, ...]) -> None:
        """On Windows a new file inherits the rights of its directory."""

    def make_directory(path: str) -> None:
        os.mkdir(path, 0o700)

    def insist(call: Callable[..., T], *arguments: object) -> T:
        """Windows refuses to replace a file while it is being read, and the reverse."""
        for _ in range(100):
            with suppress(PermissionError):
                return call(*arguments)
            time.sleep(0.01)
        return call(*arguments)

else:
    import fcntl

    # Opening a named pipe must not wait for its writer, nor a write go through a planted link.
    READ, WRITE = os.O_NONBLOCK, os.O_NOFOLLOW

    def try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):  # some network file systems say the latter
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def sync(descriptor: int) -> None:
        # On macOS, fsync leaves the data in the drive's cache. Not every file system can do more.
        if hasattr(fcntl, "F_FULLFSYNC"):
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)

    def sync_directory(path: str) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)

    def make_private(descriptor: int, mode: int, models: tuple[str, ...]) -> None:
        """Set a new file's mode. Root gives it to the owner of the first model that exists."""
        os.fchmod(descriptor, mode)  # the umask trims even a mode that is asked for
        if os.geteuid() == 0:
            for model in models:
                # Some mounts and containers let not even root give a file away.
                with suppress(OSError):
                    status = os.stat(model)
                    os.fchown(descriptor, status.st_uid, status.st_gid)
                    return

    def make_directory(path: str) -> None:
        os.mkdir(path, 0o700)
        descriptor = os.open(path, os.O_RDONLY | WRITE)
        try:
            make_private(descriptor, 0o700, (os.path.dirname(path),))
        finally:
            os.close(descriptor)

    def insist(call: Callable[..., T], *arguments: object) -> T:
        return call(*arguments)
