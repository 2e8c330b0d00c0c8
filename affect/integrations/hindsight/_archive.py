"""`HindsightArchive`: from an agent's changes to requests for the server."""

import atexit
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from numbers import Integral, Real
from types import EllipsisType
from typing import Any, Self

import attrs

from affect import ArchiveError, Change, Emotions, Episode, InvalidInput, State
from affect.events import ForgetPerson
from affect.integrations import recollection
from affect.integrations.hindsight._bank import Bank, document_id
from affect.integrations.hindsight._erasing import removal
from affect.integrations.hindsight._outbox import Job, Outbox
from affect.integrations.hindsight._server import Server, describe
from affect.integrations.hindsight._undone import Undone
from affect.runtime.archives import Attachment

_log = logging.getLogger("affect")

_QUERY_LIMIT = 1000
_ERASURES = ("forget", "forget_person", "delete")
_UNAVAILABLE = "The archive of past episodes is unavailable. Carry on without it."


class HindsightArchive:
    """Sends each felt episode and goal of `emotions` to Hindsight when it opens or changes.

    Sending happens on another thread, and its faults are logged. Only an erasure waits for the
    server, and raises `ArchiveError` if it fails.

    Args:
        emotions: Changes made through this object, its `within` and its users are archived.
        url: The server. Defaults to `HINDSIGHT_API_URL`.
        token: Defaults to `HINDSIGHT_API_TOKEN`.
        timeout: How many seconds `flush`, `close` and each step of a recall or erasure may wait.
    """

    def __init__(
        self,
        emotions: Emotions,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 10.0,
    ) -> None:
        if not isinstance(emotions, Emotions):
            raise InvalidInput(f"emotions must be of type Emotions, got {type(emotions).__name__}")
        self._emotions = emotions
        self._timeout = _seconds(timeout)
        server = Server.configured(url, token)
        self._outboxes: dict[int, Outbox] = {}  # by process, since a fork has none of our threads
        self._undone: deque[Undone] = deque(maxlen=1000)
        self._attachment = Attachment(emotions, server.address, self._erase)
        self._bank = Bank(server, self._attachment.agent_key, self._attachment.user)
        self._unsubscribe = emotions.subscribe(self._record)
        atexit.register(self.close)

    def __repr__(self) -> str:
        return f"<HindsightArchive of {self._emotions.agent!r} in {self.bank}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def bank(self) -> str:
        """The id of the bank. Never give it to a host that recalls memories into a prompt."""
        return self._bank.name

    def recall(
        self,
        query: str,
        *,
        limit: int = 5,
        audience: str | EllipsisType | None = ...,
        session: str | EllipsisType | None = ...,
        user: str | None = None,
    ) -> str:
        """Return the past episodes that best match `query`, quoted and marked as untrusted.

        The queue is sent first. After a fault, the text says that the archive is unavailable.

        Args:
            query: What to look for.
            limit: The most episodes to return.
            audience: Search only this person's conversations. None is the owner, who may search
                all. Defaults to `user`, or else to the audience of `emotions`.
            session: With no audience, show only what was written in this session. None is the
                nameless session. By default, all sessions count.
            user: Search this user's episodes, in place of the agent's.
        """
        if not isinstance(query, str) or not query.strip() or len(query) > _QUERY_LIMIT:
            raise InvalidInput(
                f"query must be text that is not blank, of at most {_QUERY_LIMIT:,} characters"
            )
        if not _is_within(limit, Integral, 1, 100):
            raise InvalidInput(f"limit must be a whole number from 1 to 100, got {limit!r}")
        viewer = self._emotions if user is None else self._emotions.user(user)
        bank = attrs.evolve(
            self._bank, user=viewer.audience if user else self._bank.user, timeout=self._timeout
        )
        audience = viewer.within(audience=audience, session=session).audience
        self._outbox.flush(self._timeout)
        if any(job.is_removal and job.bank == bank for job in self._outbox.waiting()):
            _log.warning("nothing recalled: what was forgotten is still in the archive")
            return _UNAVAILABLE
        search = partial(bank.search, query, limit=int(limit), audience=audience, session=session)
        try:
            found = _run_with_timeout(search, self._timeout)
        except Exception as error:
            _log.warning("nothing recalled: %s", describe(error))
            return _UNAVAILABLE
        return recollection(found[:limit], audience=audience, session=session)

    def flush(self) -> bool:
        """Send the queue. Return whether every change since the last flush is in the archive."""
        self._outbox.flush(self._timeout)
        return self._outbox.take_success()

    def close(self, *, timeout: float | None = None) -> bool:
        """Detach, `flush`, and log what could not be sent. Python's exit does this too.

        `timeout` takes the place of the archive's own for this last wait.
        """
        seconds = self._timeout if timeout is None else _seconds(timeout)
        self._unsubscribe()
        self._attachment.detach()
        atexit.unregister(self.close)
        try:
            self._outbox.flush(seconds)
            return self._outbox.take_success()
        finally:
            self._outbox.abandon()

    @property
    def _outbox(self) -> Outbox:
        process = os.getpid()
        return self._outboxes.get(process) or self._outboxes.setdefault(process, Outbox())

    def _erase(self, change: Change) -> None:
        """Remove from the queue, and then from the server. This waits, and may raise."""
        bank = attrs.evolve(self._bank, user=change.user)
        retry = Job(bank, _title(bank, change), removal(bank, change))
        is_whole_agent = change.action == "delete" and change.user is None

        def is_erased(job: Job) -> bool:
            if job.episode is None:
                return is_whole_agent or job.key == retry.key
            return is_whole_agent or (job.bank == bank and _is_erased(job.episode, change))

        try:
            if not self._outbox.discard(is_erased, timeout=self._timeout):
                raise TimeoutError
            removal(attrs.evolve(bank, timeout=self._timeout), change)()
        except Exception as error:
            if not is_whole_agent:  # which stays in the store until its archive is gone
                self._outbox.put(retry)
            raise ArchiveError(describe(error)) from None

    def _record(self, change: Change) -> None:
        """Queue what a change means for the archive. This runs on the caller's thread."""
        before, after = change.before, change.after
        if not after or change.action in _ERASURES or self._bank.user not in (None, change.user):
            return
        bank = attrs.evolve(self._bank, user=change.user)
        if before and change.restored:
            undone = Undone.by(bank, before, change.restored, change.restored_for)
            self._restore(before, after, undone)
        else:  # an import has no id, and concerns every episode
            self._queue(
                bank, after, (e for e in after.episodes if change.episode_id in (None, e.id))
            )

    def _queue(self, bank: Bank, state: State, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.source in ("felt", "goal"):
                send = partial(
                    self._retain, bank, self._attachment.follow(bank.user, state, episode)
                )
                self._outbox.put(Job(bank, document_id(episode), send, episode))

    def _queue_removal(self, bank: Bank, document: str) -> None:
        self._outbox.put(Job(bank, document, partial(bank.remove, document)))

    def _restore(self, before: State, after: State, undone: Undone) -> None:
        bank = undone.bank
        old, new = ({document_id(e): e for e in state.episodes} for state in (before, after))
        # Going from the first version of a reply to the second drops episodes with lower ids than
        # the second's. They were not evicted: an earlier restore undid them, and brought them back.
        for document in old.keys() - new.keys():
            if any(earlier.covers(bank, old[document]) for earlier in tuple(self._undone)):
                self._queue_removal(bank, document)
        if undone.serials:
            self._undone.append(undone)
            self._outbox.discard(
                lambda job: bool(job.episode and undone.covers(job.bank, job.episode))
            )
            self._outbox.put(Job(bank, str(undone), undone.remove))
        self._queue(bank, after, (e for document, e in new.items() if e != old.get(document)))

    def _retain(self, bank: Bank, latest: Callable[[], Episode | None]) -> None:
        """Send an episode. This runs on the outbox's thread, while anyone may be erasing it."""
        if latest() is None:
            return
        bank.create()  # first, so that a state never lists a URL at which no Hindsight answered
        self._attachment.register()
        if episode := latest():
            bank.retain(episode)
            if latest() is None:
                self._queue_removal(bank, document_id(episode))


def _title(bank: Bank, erasure: Change) -> str:
    if isinstance(erasure.event, ForgetPerson):
        return f"the episodes {bank.tag('of', erasure.event.person)}"
    return erasure.episode_id or "all episodes"


def _is_erased(episode: Episode, erasure: Change) -> bool:
    if isinstance(erasure.event, ForgetPerson):
        return erasure.event.person in (episode.audience, episode.toward)
    return erasure.episode_id in (None, episode.id)


def _run_with_timeout(search: Callable[[], list[Episode]], timeout: float) -> list[Episode]:
    """Run on a daemon thread, so that neither a slow name lookup nor an exit waits for it."""
    result: Future[list[Episode]] = Future()

    def run() -> None:
        try:
            result.set_result(search())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, name="affect-recall", daemon=True).start()
    return result.result(timeout)


def _is_within(value: Any, kind: type, low: float, high: float) -> bool:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and bool(low <= value <= high)


def _seconds(timeout: float) -> float:
    if not _is_within(timeout, Real, 0.001, 86400):
        raise InvalidInput(f"timeout must be a number from 0.001 to 86400, got {timeout!r}")
    return float(timeout)
