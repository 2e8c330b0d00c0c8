"""A bounded queue of requests to Hindsight, sent in order by a thread of its own."""

import logging
import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

from affect.core.records import Episode
from affect.errors import StoreError
from affect.stores.archive import Bank
from affect.stores.archive.server import Refused, describe, is_outage

_log = logging.getLogger("affect")

_CAPACITY = 1000
_PAUSES = (1, 2, 5, 15, 30)  # seconds between tries; the last one repeats


class Job(NamedTuple):
    bank: Bank
    what: str  # names the job within its bank. It is logged, so it holds no text or name.
    send: Callable[[], object]
    episode: Episode | None = None  # the episode that the job stores

    @property
    def is_removal(self) -> bool:
        return self.episode is None

    @property
    def key(self) -> Hashable:
        return self.bank, self.what, self.is_removal


class Outbox:
    """Adding a job never waits for the server. The thread runs only while there are jobs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: dict[Hashable, Job] = {}
        self._sending: Job | None = None
        self._is_running = False
        self._is_flushing = False
        self._failures = 0
        self._has_lost = False

    def waiting(self) -> list[Job]:
        with self._changed:
            return list(self._jobs.values())

    def discard(self, is_obsolete: Callable[[Job], bool], *, timeout: float = 0) -> bool:
        """Drop jobs. Return False if one of them is still being sent after `timeout` seconds."""
        with self._changed:
            self._jobs = {key: job for key, job in self._jobs.items() if not is_obsolete(job)}
            return self._changed.wait_for(
                lambda: not (self._sending and is_obsolete(self._sending)), timeout
            )

    def put(self, job: Job) -> None:
        """Add a job at the end, in place of an earlier one for the same thing."""
        with self._changed:
            self._jobs.pop(job.key, None)
            self._jobs[job.key] = job
            if len(self._jobs) > _CAPACITY:
                # Losing an episode is better than keeping one that should be gone.
                oldest = next((each for each in self._jobs.values() if not each.is_removal), job)
                self._lose(self._jobs.pop(oldest.key), "the queue is full")
            if not self._is_running:
                threading.Thread(target=self._work, name="affect-hindsight", daemon=True).start()
                self._is_running = True

    def flush(self, timeout: float) -> None:
        """Retry at once, and wait until everything is sent or the server fails again."""
        with self._changed:
            failures = self._failures
            self._is_flushing = True
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: not self._is_running or self._failures > failures, timeout
            )
            self._is_flushing = False

    def take_success(self) -> bool:
        """Return whether the queue is empty, and nothing was lost since the last call."""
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
        while job := self._next():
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
                if self._jobs.get(job.key) is job:
                    del self._jobs[job.key]

    def _next(self) -> Job | None:
        with self._changed:
            self._is_running = bool(self._jobs)
            self._sending = next(iter(self._jobs.values()), None)
            self._changed.notify_all()
            return self._sending

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._sending = None
            self._failures += 1
            self._is_flushing = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_flushing or not self._jobs, seconds)

    def _lose(self, job: Job, reason: str) -> None:
        with self._changed:
            self._has_lost = True
        verb = "removed from" if job.is_removal else "archived in"
        _log.warning("not %s %s: %s: %s", verb, job.bank, job.what, reason)


def _is_worth_retrying(error: Exception, tries: int) -> bool:
    # These may be this job's own fault, and then it must not hold up the rest for ever.
    if isinstance(error, StoreError) or (isinstance(error, Refused) and error.status == 500):
        return tries < len(_PAUSES)
    return is_outage(error)
