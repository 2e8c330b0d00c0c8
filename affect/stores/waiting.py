"""How writers wait: in order of arrival, and for as long as the lock keeps changing hands."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from affect.core.errors import StoreBusy


class Patience:
    """One writer's time-out. `holder()` gives anything that changes when the lock changes hands."""

    def __init__(self, timeout: float, what: str, holder: Callable[[], object]) -> None:
        self.interval = min(timeout / 10, 0.5)  # how long to wait between checks, at most
        self._timeout = timeout
        self._what = what
        self._holder = holder
        self._seen: object = self  # equal to no holder
        self._since = 0.0

    def check(self) -> None:
        """Raise `StoreBusy` if one holder has had the lock for the whole time-out."""
        holder, now = self._holder(), time.monotonic()
        if holder != self._seen:
            self._seen, self._since = holder, now
        if now - self._since >= self._timeout:
            raise busy(self._what, self._timeout)


def busy(what: str, timeout: float) -> StoreBusy:
    return StoreBusy(f"another writer has held {what} for over {timeout:g} s")


class Lines:
    """A line of threads for each key, of which the first `width` go ahead.

    A semaphore would not do: a thread that has just left it gets back in before those who wait.
    """

    def __init__(self, width: int) -> None:
        self.served = 0  # turns that ended well
        self._width = width
        self._lines: dict[Hashable, list[threading.Event]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, key: Hashable, patience: Patience) -> Iterator[None]:
        called = threading.Event()
        with self._lock:
            line = self._lines.setdefault(key, [])
            line.append(called)
            self._call(line)
        try:
            while not called.wait(patience.interval):
                patience.check()
            yield
            self.served += 1
        finally:
            with self._lock:
                line.remove(called)
                self._call(line)
                if not line:
                    del self._lines[key]

    def _call(self, line: list[threading.Event]) -> None:
        for called in line[: self._width]:
            called.set()
