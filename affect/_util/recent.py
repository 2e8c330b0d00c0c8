"""A bounded map, for whatever is remembered for as long as a process lives."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A mapping that threads may share, which keeps only the entries most recently used."""

    def __init__(self, limit: int = 10_000) -> None:
        self._limit = limit
        self._entries: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (self._limit,)  # A lock cannot be copied, so a copy starts empty.

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > self._limit:
                self._entries.popitem(last=False)
        return value

    def setdefault(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            return self.put(key, self._entries.get(key, value))

    def pop(self, key: Hashable) -> Value | None:
        with self._lock:
            return self._entries.pop(key, None)
