"""Letting threads go ahead in order of arrival."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from affect.stores.waiting import LockTimeout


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
