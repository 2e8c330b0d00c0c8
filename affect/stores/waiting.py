"""When a writer gives up waiting: only if one holder keeps the lock for the whole time-out."""

import time
from collections.abc import Callable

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


def busy(what: str, timeout: float) -> StoreBusy:
    return StoreBusy(f"another writer has held {what} for over {timeout:g} s")
