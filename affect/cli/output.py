"""Saving a command's result without harm to an older one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from affect.views.text import quote


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A file to write, which reaches `path` only if all goes well: no bad line, no full disk."""
    target = os.path.realpath(path)
    in_place = os.path.exists(path) and not _is_replaceable(path, target)
    try:
        with _spooled(path) if in_place else _drafted(target) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:  # which, from a write, names no file
        raise OSError(f"{quote(path)} was not saved: {error.strerror or error}") from None


@contextmanager
def _drafted(target: str) -> Iterator[IO[bytes]]:
    draft = os.path.join(os.path.dirname(target), f".affect-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)


@contextmanager
def _spooled(path: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        with open(path, "ab" if _is_printed_to(path) else "wb") as file:
            shutil.copyfileobj(spool, file)


def _is_replaceable(path: str, target: str) -> bool:
    """Not a device or a pipe, nor a file that is read-only or lies in a folder that is."""
    places = (target, os.path.dirname(target))
    is_writable = all(os.access(place, os.W_OK) for place in places)
    return os.path.isfile(path) and is_writable and not _is_printed_to(path)


def _is_printed_to(path: str) -> bool:
    """As with `--csv /dev/stdout > file`."""
    return os.path.samestat(os.stat(path), os.fstat(1))
