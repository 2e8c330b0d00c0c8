"""A time limit on a call that waits for a socket. libpq has none, once it is connected."""

import functools
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_TICK = 0.1  # seconds


@contextmanager
def watched(descriptor: int, seconds: float) -> Iterator[None]:
    """Shut the socket down if the block lasts over `seconds`; its error is then `TimeoutError`."""
    watchdog = _watchdog(os.getpid())  # a forked child needs a thread of its own
    # A duplicate, since the block may close its descriptor and the number go to another file.
    with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as duplicate:
        with watchdog.lock:
            watchdog.seconds_left[duplicate] = seconds
            watchdog.needed.set()
        try:
            yield
        except Exception as error:
            if watchdog.seconds_left[duplicate] <= 0:
                raise TimeoutError from error
            raise
        finally:
            with watchdog.lock:
                del watchdog.seconds_left[duplicate]


class _Watchdog:
    def __init__(self) -> None:
        self.seconds_left: dict[socket.socket, float] = {}
        self.lock = threading.Lock()
        self.needed = threading.Event()
        threading.Thread(target=self._run, name="affect-watchdog", daemon=True).start()

    def _run(self) -> None:
        # It counts ticks, not the clock: a process that was itself stopped must not blame its peer.
        while self.needed.wait():
            time.sleep(_TICK)
            with self.lock:
                for each in self.seconds_left:
                    self.seconds_left[each] -= _TICK
                    if self.seconds_left[each] <= 0:
                        with suppress(OSError):
                            each.shutdown(socket.SHUT_RDWR)
                if not self.seconds_left:
                    self.needed.clear()


@functools.cache
def _watchdog(process: int) -> _Watchdog:
    return _Watchdog()
