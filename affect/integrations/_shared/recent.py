"""A bounded memory for adapters, which live as long as their process."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_LIMIT = 10_000


class Recent(Generic[Value]):
    """A mapping that threads may share, which keeps only the entries most recently used."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # A lock cannot be copied, so a copy starts empty.

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > _LIMIT:
                self._entries.popitem(last=False)
        return value

    def setdefault(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            return self.put(key, self._entries.get(key, value))
