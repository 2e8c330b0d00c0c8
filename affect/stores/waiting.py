"""Waiting for a lock: in order of arrival, until one holder has kept it for the whole time-out."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from affect.errors import StoreBusy


class LockTimeout:
    """One writer's time-out, which starts again whenever the lock changes hands.

    `holder()` returns any value that changes when the lock does. `what` names the locked thing.
    """

    def __init__(self, seconds: float, what: str, holder: Callable[[], object]) -> None:
        self.interval = min(seconds / 10, 0.5)  # the longest wait between two checks
        self._seconds = seconds
        self._what = what
        self._holder = holder
        self._last_holder: object = self  # equal to no holder
        self._since = 0.0

    def check(self) -> None:
        """Raise `StoreBusy` if one holder has had the lock for the whole time-out."""
        holder, now = self._holder(), time.monotonic()
        if holder != self._last_holder:
            self._last_holder, self._since = holder, now
        if now - self._since >= self._seconds:
            raise busy(self._what, self._seconds)


class Queues:
    """A queue of threads for each key. The first `width` go ahead, or all if it is None.

    A semaphore would not do: a thread that has just left it gets back in before those who wait.
    """

    def __init__(self, width: int | None) -> None:
        self.served = 0  # turns that ended without an error
        self._width = width
        self._queues: dict[Hashable, list[threading.Event]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, key: Hashable, timeout: LockTimeout) -> Iterator[None]:
        admitted = threading.Event()
        with self._lock:
            queue = self._queues.setdefault(key, [])
            queue.append(admitted)
            self._admit(queue)
        try:
            while not admitted.wait(timeout.interval):
                timeout.check()
            yield
            self.served += 1
        finally:
            with self._lock:
                queue.remove(admitted)
                self._admit(queue)
                if not queue:
                    del self._queues[key]

    def _admit(self, queue: list[threading.Event]) -> None:
        for admitted in queue[: self._width]:
            admitted.set()


def busy(what: str, timeout: float) -> StoreBusy:
    return StoreBusy(f"another writer has held {what} for over {timeout:g} s")
