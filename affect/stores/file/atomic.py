"""Replacing a file whole or not at all. Every file that the library writes goes through here."""

import logging
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from affect.stores.document import printable
from affect.stores.file import system

_log = logging.getLogger("affect")


@contextmanager
def replacing(
    path: str | os.PathLike[str],
    *,
    temporary: str | None = None,
    opener: Callable[[str, int], int] | None = None,
) -> Iterator[IO[bytes]]:
    """Open a temporary file, which takes the place of `path` if the block ends without an error.

    The new file gets the old one's mode, unless `opener` creates it, as for `open`.
    """
    path = os.path.abspath(path)
    temporary = temporary or os.path.join(
        os.path.dirname(path), f".affect-{os.urandom(6).hex()}.tmp"
    )
    try:
        with open(temporary, "xb", opener=opener) as file:
            if opener is None:
                with suppress(FileNotFoundError):
                    os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            yield file
            file.flush()
            system.sync(file.fileno())
        system.retry_if_in_use(os.replace, temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    sync_parent(path)


def sync_parent(path: str) -> None:
    """Sync the directory of `path`, so that a rename or a removal there survives a crash."""
    try:
        system.sync_directory(os.path.dirname(path))
    except FileNotFoundError:
        sync_parent(os.path.dirname(path))  # the directory was left empty, and has gone too
    except OSError as error:
        # Readers see the change already, so calling it a failure would be untrue.
        _log.warning(
            "the change to %s was made, but may not survive a power cut: %s",
            printable(path),
            error.strerror or error,
        )
