"""Long memory: an archive of an agent's felt episodes on a Hindsight server."""

import atexit
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from types import EllipsisType
from typing import Self

import attrs

from affect import ArchiveError, Change, Emotions, Episode, State, StoreError
from affect._util import checks
from affect._util.threads import call_within
from affect.integrations import recollection
from affect.stores.archive import STAMP, Archive, Bank, Erasure, document_id
from affect.stores.archive.outbox import Job, Outbox
from affect.stores.archive.server import Server, describe
from affect.stores.protocol import split_user

__all__ = ["HindsightArchive"]

_log = logging.getLogger("affect")

_TAGS_PER_REQUEST = 100
_ERASURES = ("forget", "forget_person", "delete")
_UNAVAILABLE = "The archive of past episodes is unavailable. Carry on without it."


@attrs.frozen
class _Undone:
    """The episodes opened since a save, even if evicted: all, or those of one listener."""

    bank: Bank
    serials: range
    earliest: str  # older documents with the same ids are from before a damaged state
    person: str | None = attrs.field(repr=False)

    @classmethod
    def by(cls, bank: Bank, before: State, saved: State, person: str | None) -> Self:
        serials = range(saved.episodes_opened + 1, before.episodes_opened + 1)
        at = max((episode.opened_at for episode in saved.episodes), default=saved.at)
        return cls(bank, serials, f"{at:{STAMP}}" if isinstance(at, datetime) else "", person)

    def __str__(self) -> str:
        whose = "" if self.person is None else f" {self.bank.tag('from', self.person)}"
        return f"ep-{self.serials[0]} to ep-{self.serials[-1]}{whose}"

    def covers(self, bank: Bank, episode: Episode) -> bool:
        return bank == self.bank and self._covers(document_id(episode), episode.audience)

    def remove(self) -> None:
        is_few = len(self.serials) <= _TAGS_PER_REQUEST
        tags = [f"ep-{serial}" for serial in self.serials] if is_few else []
        for document, people in self.bank.documents(tags).items():
            if self._covers(document, people.audience):
                self.bank.remove(document)

    def _covers(self, document: str, audience: str | None) -> bool:
        serial, _, opened = document.removeprefix("ep-").partition("_")
        is_since = serial.isdecimal() and int(serial) in self.serials and opened >= self.earliest
        return is_since and self.person in (None, audience)


class HindsightArchive(Archive):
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
        self._emotions = checks.instance("emotions", emotions, Emotions)
        self._timeout = _seconds(timeout)
        self._bank = Bank(Server.configured(url, token), *split_user(emotions.key))
        super().__init__(self._bank.server.address, self._bank.agent_key)
        self._outboxes: dict[int, Outbox] = {}  # by process, since a fork has none of our threads
        self._undone: deque[_Undone] = deque(maxlen=1000)
        self._was_listed = False
        self._unsubscribe = emotions.subscribe(self)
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
        query, limit = checks.text("query", query), checks.count("limit", limit, 1, 100)
        viewer = self._emotions if user is None else self._emotions.user(user)
        bank = attrs.evolve(
            self._bank, user=viewer.audience if user else self._bank.user, timeout=self._timeout
        )
        audience = viewer.within(audience=audience, session=session).audience
        self._outbox.flush(self._timeout)
        if any(job.is_removal and job.bank == bank for job in self._outbox.waiting()):
            _log.warning("nothing recalled: what was forgotten is still in the archive")
            return _UNAVAILABLE
        search = partial(bank.search, query, limit=limit, audience=audience, session=session)
        try:
            found = call_within(self._timeout, search)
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

    def _erase(self, erasure: Erasure) -> None:
        """Remove from the queue, and then from the server."""
        bank = attrs.evolve(self._bank, user=erasure.user)
        whose = erasure.person and f"the episodes {bank.tag('of', erasure.person)}"
        what = erasure.episode_id or whose or "all episodes"
        retry = Job(bank, what, partial(bank.erase, erasure))
        is_whole_agent = erasure == Erasure(None)

        def is_erased(job: Job) -> bool:
            if job.episode is None:
                return is_whole_agent or job.key == retry.key
            return is_whole_agent or (job.bank == bank and erasure.covers(job.episode))

        try:
            if not self._outbox.discard(is_erased, timeout=self._timeout):
                raise TimeoutError
            attrs.evolve(bank, timeout=self._timeout).erase(erasure)
        except Exception as error:
            if not is_whole_agent:  # an agent stays in the store until its archive is gone
                self._outbox.put(retry)
            raise ArchiveError(describe(error)) from None

    def __call__(self, change: Change) -> None:
        """Queue what a change means for the archive. This runs on the caller's thread."""
        before, after = change.before, change.after
        if not after or change.action in _ERASURES or self._bank.user not in (None, change.user):
            return
        bank = attrs.evolve(self._bank, user=change.user)
        if before and change.restored:
            undone = _Undone.by(bank, before, change.restored, change.restored_for)
            self._restore(before, after, undone)
        else:  # an import has no id, and concerns every episode
            changed = (each for each in after.episodes if change.episode_id in (None, each.id))
            self._queue(bank, after, changed)

    def _queue(self, bank: Bank, state: State, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.source in ("felt", "goal"):
                latest = bank.follow(self._emotions.store, state, episode)
                send = partial(self._retain, bank, latest)
                self._outbox.put(Job(bank, document_id(episode), send, episode))

    def _queue_removal(self, bank: Bank, document: str) -> None:
        self._outbox.put(Job(bank, document, partial(bank.remove, document)))

    def _restore(self, before: State, after: State, undone: _Undone) -> None:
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
        if (episode := latest()) is None:
            return
        bank.create()  # first, so that a state never lists a URL at which no Hindsight answered
        try:
            self._list_in(self._emotions.store, episode.updated_at)
            self._was_listed = True
        except StoreError:
            if not self._was_listed:
                raise
        if episode := latest():
            bank.retain(episode)
            if latest() is None:
                self._queue_removal(bank, document_id(episode))


def _seconds(timeout: float) -> float:
    return checks.number("timeout", timeout, 0.001, 86400)
