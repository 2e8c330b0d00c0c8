"""A bounded queue of requests to Hindsight, sent in order by a thread of its own."""

import logging
import threading
from collections.abc import Callable
from typing import NamedTuple

from affect import Episode
from affect.integrations.hindsight._server import Refused, describe, is_outage

_log = logging.getLogger("affect")

_CAPACITY = 1000
_PAUSES = (1, 2, 5, 15, 30)  # seconds between tries; the last one repeats


class Job(NamedTuple):
    title: str  # for the log, so without a cause or a name
    send: Callable[[], object]
    episode: Episode | None = None  # the one that it retains

    @property
    def is_removal(self) -> bool:
        return self.episode is None


class Outbox:
    """Putting a job never waits for the server. The thread lives only while there are jobs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: dict[str, Job] = {}
        self._is_running = False
        self._is_hurried = False
        self._setbacks = 0
        self._has_lost = False

    def waiting(self) -> dict[str, Job]:
        with self._changed:
            return dict(self._jobs)

    def discard(self, is_moot: Callable[[Job], bool]) -> None:
        with self._changed:
            self._jobs = {key: job for key, job in self._jobs.items() if not is_moot(job)}

    def put(self, key: str, job: Job) -> None:
        """Add a job, in place of any under this key. It goes last, so the latest word stands."""
        with self._changed:
            self._jobs.pop(key, None)
            self._jobs[key] = job
            if len(self._jobs) > _CAPACITY:
                # To keep what should have been forgotten is the worse loss.
                oldest = next((k for k, other in self._jobs.items() if not other.is_removal), key)
                self._lose(self._jobs.pop(oldest), "the queue is full")
            if not self._is_running:
                threading.Thread(target=self._work, name="affect-hindsight", daemon=True).start()
                self._is_running = True

    def hurry(self, timeout: float) -> None:
        """Wait until all is sent, or the server has failed once more."""
        with self._changed:
            setbacks = self._setbacks
            self._is_hurried = True
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: not self._is_running or self._setbacks > setbacks, timeout
            )
            self._is_hurried = False

    def settled(self) -> bool:
        """Whether nothing waits, and nothing was lost since this was last asked."""
        with self._changed:
            has_lost, self._has_lost = self._has_lost, False
            return not (self._jobs or has_lost)

    def abandon(self) -> None:
        with self._changed:
            for job in self._jobs.values():
                self._lose(job, "the archive was closed first")
            self._jobs.clear()
            self._changed.notify_all()

    def _work(self) -> None:
        tries = 0
        while entry := self._next():
            key, job = entry
            try:
                job.send()
            except Exception as error:
                if _is_worth_retrying(error, tries):
                    if not tries:
                        _log.warning(
                            "Hindsight failed, and will be tried again: %s", describe(error)
                        )
                    self._pause(_PAUSES[min(tries, len(_PAUSES) - 1)])
                    tries += 1
                    continue
                self._lose(job, describe(error))
            tries = 0
            with self._changed:
                if self._jobs.get(key) is job:
                    del self._jobs[key]

    def _next(self) -> tuple[str, Job] | None:
        with self._changed:
            self._is_running = bool(self._jobs)
            self._changed.notify_all()
            return next(iter(self._jobs.items()), None)

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._setbacks += 1
            self._is_hurried = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_hurried or not self._jobs, seconds)

    def _lose(self, job: Job, reason: str) -> None:
        with self._changed:
            self._has_lost = True
        _log.warning("%s: %s", job.title, reason)


def _is_worth_retrying(error: Exception, tries: int) -> bool:
    # A 500 may be this job's own fault, and then it must not hold up the rest for ever.
    if isinstance(error, Refused) and error.status == 500:
        return tries < len(_PAUSES)
    return is_outage(error)
