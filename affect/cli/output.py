"""Saving a command's result without harm to an older one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from affect.stores.file import atomic
from affect.views.text import quote


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """Open a file whose content reaches `path` only if the block ends without an error."""
    target = os.path.realpath(path)
    in_place = os.path.exists(path) and not _is_replaceable(path, target)
    try:
        with _spooled(path) if in_place else atomic.replacing(target) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:  # an error from a write names no file
        raise OSError(f"{quote(path)} was not saved: {error.strerror or error}") from None


@contextmanager
def _spooled(path: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        with open(path, "ab" if _is_printed_to(path) else "wb") as file:
            shutil.copyfileobj(spool, file)


def _is_replaceable(path: str, target: str) -> bool:
    """Say whether `path` is a writable regular file in a writable folder."""
    places = (target, os.path.dirname(target))
    is_writable = all(os.access(place, os.W_OK) for place in places)
    return os.path.isfile(path) and is_writable and not _is_printed_to(path)


def _is_printed_to(path: str) -> bool:
    """Say whether `path` is standard output, as with `--csv /dev/stdout > file`."""
    return os.path.samestat(os.stat(path), os.fstat(1))
