"""What hosts remember of each session between calls. It lives in memory and is never stored."""

import threading
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from affect.language import judge

_SESSION_LIMIT = 1000  # with at most 16 calls of 2,600 characters each


class Watch:
    """One session's recent calls, and what is due because of them."""

    def __init__(self) -> None:
        self.must_stop = False
        self.awaits_verdict = False
        self._attempts: deque[judge.Attempt] = deque(maxlen=judge.KEPT)
        self._since_asked = judge.ASK_EVERY

    def add(self, attempt: judge.Attempt, *, is_stuck: bool) -> str | None:
        """Remember a call. Return the judge's prompt if it is time to ask."""
        self._attempts.append(attempt)
        self._since_asked += 1
        attempts = list(self._attempts)
        if is_stuck or self._since_asked < judge.ASK_EVERY or not judge.looks_repeated(attempts):
            return None
        self._since_asked, self.awaits_verdict = 0, True
        return judge.prompt(attempts)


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
            watch = self._watches.setdefault(key, Watch())
            self._watches.move_to_end(key)
            if len(self._watches) > _SESSION_LIMIT:
                self._watches.popitem(last=False)
            yield watch

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._watches.pop(key, None)
