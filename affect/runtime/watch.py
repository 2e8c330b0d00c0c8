"""What hosts remember of each session between calls. It lives in memory and is never stored."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import attrs

_SESSION_LIMIT = 1000


@attrs.define(repr=False)
class Watch:
    """One session."""

    must_stop: bool = False


class Watches:
    """The sessions most recently used. Threads may share it, and a copy starts empty."""

    def __init__(self) -> None:
        self._watches: OrderedDict[Hashable, Watch] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    @contextmanager
    def locked(self, key: Hashable) -> Iterator[Watch]:
        """Lend a session's watch. Never wait for a store or a model inside."""
        with self._lock:
            watch = self._watches[key] = self._watches.pop(key, None) or Watch()
            if len(self._watches) > _SESSION_LIMIT:
                self._watches.popitem(last=False)
            yield watch

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._watches.pop(key, None)
