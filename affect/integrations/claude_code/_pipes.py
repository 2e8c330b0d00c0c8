"""The named pipes by which the running server answers hooks, so that no Python has to start.

A hook makes the pipes `N.in` and `N.out` in the server's directory, and writes N to the pipe
`queue`. Whoever removes `N.in` records the event: the server once it has read it, or else the hook
once it has given up. Such a hook leaves the file `late`, so that no other waits for a hung server.
"""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

_log = logging.getLogger("affect")


@contextmanager
def answering(directory: Path, settings: str, answer: Callable[[bytes], str]) -> Iterator[None]:
    """Answer the hooks that have these settings, each with one line. Then remove the directory."""
    try:
        try:
            directory.mkdir(0o700, parents=True)
            os.mkfifo(directory / "queue", 0o600)
            queue = os.fdopen(os.open(directory / "queue", os.O_RDWR))  # so that it never ends
            threading.Thread(target=_listen, args=(directory, queue, answer), daemon=True).start()
            (directory / "settings").write_bytes(os.fsencode(f"{settings}\n"))
        except (OSError, AttributeError) as error:  # Not every system has named pipes.
            _log.warning("each hook will start a Python of its own: %s", error)
        yield
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _listen(directory: Path, queue: TextIO, answer: Callable[[bytes], str]) -> None:
    for line in queue:
        (directory / "late").unlink(missing_ok=True)
        if (number := line.strip()).isdigit():
            threading.Thread(target=_reply, args=(directory / number, answer), daemon=True).start()


def _reply(pipes: Path, answer: Callable[[bytes], str]) -> None:
    request, reply = pipes.with_suffix(".in"), pipes.with_suffix(".out")
    with suppress(OSError):  # The hook has given up, or was interrupted.
        text = request.read_bytes()
        request.unlink()
        line = answer(text)
        try:
            pipe = os.open(reply, os.O_WRONLY | os.O_NONBLOCK)  # which fails if nobody reads
        finally:
            reply.unlink()
        os.set_blocking(pipe, True)
        with open(pipe, "w") as file:
            print(line, file=file)
