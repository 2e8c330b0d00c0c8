"""A bounded map, for whatever is remembered for as long as a process lives."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A mapping that keeps only the entries most recently used.

    Threads may share it. Each step is atomic, so it has no lock for a fork to copy while held.
    """

    def __init__(self, limit: int = 10_000) -> None:
        self._limit = limit
        self._entries: OrderedDict[Hashable, Value] = OrderedDict()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (self._limit,)  # a copy starts empty

    def get(self, key: Hashable) -> Value | None:
        if (value := self._entries.get(key)) is not None:
            self._touch(key)
        return value

    def put(self, key: Hashable, value: Value) -> Value:
        self._entries[key] = value
        self._touch(key)
        return value

    def setdefault(self, key: Hashable, value: Value) -> Value:
        value = self._entries.setdefault(key, value)
        self._touch(key)
        return value

    def pop(self, key: Hashable) -> Value | None:
        return self._entries.pop(key, None)

    def _touch(self, key: Hashable) -> None:
        try:
            self._entries.move_to_end(key)
            if len(self._entries) > self._limit:
                self._entries.popitem(last=False)
        except KeyError:  # another thread has just removed it
            pass
