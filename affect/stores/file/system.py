"""What operating systems do differently with files. Only Linux is tested for real."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

if sys.platform == "win32":
    READ_FLAGS = WRITE_FLAGS = os.O_BINARY
    CAN_REMOVE_OPEN_FILES = False

    def sync(descriptor: int) -> None:
        os.fsync(descriptor)

    def sync_directory(path: str) -> None:
        """Windows cannot open a directory."""

    def make_private(descriptor: int, mode: int, *, owner_of: tuple[str, ...]) -> None:
        """On Windows a new file inherits the rights of its directory."""

    def make_directory(path: str) -> None:
        os.mkdir(path, 0o700)

    def retry_if_in_use(call: Callable[..., T], *arguments: object) -> T:
        """Retry for a second: Windows cannot replace a file that is being read, or the reverse."""
        for _ in range(100):
            with suppress(PermissionError):
                return call(*arguments)
            time.sleep(0.01)
        return call(*arguments)

else:
    import fcntl

    # Opening a named pipe must not wait for its writer, nor a write go through a planted link.
    READ_FLAGS, WRITE_FLAGS = os.O_NONBLOCK, os.O_NOFOLLOW
    CAN_REMOVE_OPEN_FILES = True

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

    def make_private(descriptor: int, mode: int, *, owner_of: tuple[str, ...]) -> None:
        """Set a new file's mode. As root, copy the owner of the first such path that exists."""
        os.fchmod(descriptor, mode)  # the umask trims even a mode that is asked for
        if os.geteuid() == 0:
            for path in owner_of:
                # On some mounts and in some containers, even root may not change an owner.
                with suppress(OSError):
                    status = os.stat(path)
                    os.fchown(descriptor, status.st_uid, status.st_gid)
                    return

    def make_directory(path: str) -> None:
        os.mkdir(path, 0o700)
        descriptor = os.open(path, os.O_RDONLY | WRITE_FLAGS)
        try:
            make_private(descriptor, 0o700, owner_of=(os.path.dirname(path),))
        finally:
            os.close(descriptor)

    def retry_if_in_use(call: Callable[..., T], *arguments: object) -> T:
        return call(*arguments)
