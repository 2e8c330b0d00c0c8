"""`HindsightArchive`: from an agent's changes to requests for the server."""

import atexit
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from functools import partial
from numbers import Integral, Real
from types import EllipsisType
from typing import Any, Self
from urllib.parse import urlsplit

import attrs

from affect import Change, Emotions, Episode, InvalidInput, State, StoreError
from affect.events import ForgetPerson
from affect.integrations import recollection
from affect.integrations.hindsight._bank import STAMP, Bank, document_id
from affect.integrations.hindsight._outbox import Job, Outbox
from affect.integrations.hindsight._server import Server, describe

_log = logging.getLogger("affect")

_QUERY_LIMIT = 1000
_TAGS_A_REQUEST = 100
_UNAVAILABLE = "The archive of past episodes is unavailable. Carry on without it."


class HindsightArchive:
    """Sends each felt episode and goal of `emotions` to Hindsight when it opens or changes.

    It works off the caller's thread, and logs its faults instead of raising them. `forget`,
    `forget_person`, `restore` and `delete` reach the archive too.

    Args:
        emotions: Only changes made through this object, and those from its `within`, are seen.
        url: The server. Defaults to `HINDSIGHT_API_URL`.
        token: Defaults to `HINDSIGHT_API_TOKEN`.
        timeout: How many seconds `flush`, `close` and each step of `recall` may wait.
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
        server = Server(
            _server(_setting("url", url, "HINDSIGHT_API_URL")),
            _setting("token", token, "HINDSIGHT_API_TOKEN"),
        )
        self._bank = Bank(server, emotions.key)
        self._outboxes: dict[int, Outbox] = {}  # by process: a fork has none of our threads
        # One thread may hear of an episode after another has heard that it is gone.
        self._gone: deque[Callable[[Episode], bool]] = deque(maxlen=100)
        self._revived: dict[str, Episode] = {}  # gone, until a restore brought them back
        self._unsubscribe = emotions.subscribe(self._hear)
        atexit.register(self.close)

    def __repr__(self) -> str:
        return f"<HindsightArchive of {self._emotions.agent!r} in {self.bank}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def bank(self) -> str:
        """The id of the agent's own bank. Never give it to a host that recalls into a prompt."""
        return self._bank.name

    def recall(
        self, query: str, *, limit: int = 5, audience: str | EllipsisType | None = ...
    ) -> str:
        """The past episodes that best match `query`, as text, quoted and marked as untrusted.

        A named `audience` searches its own episodes alone, and None, the owner, all. Left out, it
        is that of `emotions`. What is waiting is sent first. After a fault, the text says
        "unavailable".
        """
        if not isinstance(query, str) or not query.strip() or len(query) > _QUERY_LIMIT:
            raise InvalidInput(
                f"query must be text that is not blank, of at most {_QUERY_LIMIT:,} characters"
            )
        if not _is_within(limit, Integral, 1, 100):
            raise InvalidInput(f"limit must be a whole number from 1 to 100, got {limit!r}")
        audience = self._emotions.within(audience=audience).audience
        self._outbox.hurry(self._timeout)
        if any(job.is_removal for job in self._outbox.waiting().values()):
            _log.warning("nothing recalled: what was forgotten is still in the archive")
            return _UNAVAILABLE
        try:
            found = _aside(partial(self._search, query, int(limit), audience), self._timeout)
        except Exception as error:
            _log.warning("nothing recalled: %s", describe(error))
            return _UNAVAILABLE
        return recollection(found, audience=audience)

    def flush(self) -> bool:
        """Send what is waiting. True if every change since the last flush is in the archive."""
        self._outbox.hurry(self._timeout)
        return self._outbox.settled()

    def close(self, *, timeout: float | None = None) -> bool:
        """Stop listening, `flush`, and log what could not be sent. Python's exit does this too.

        `timeout` takes the place of the archive's own for this last wait.
        """
        seconds = self._timeout if timeout is None else _seconds(timeout)
        self._unsubscribe()
        atexit.unregister(self.close)
        try:
            self._outbox.hurry(seconds)
            return self._outbox.settled()
        finally:
            self._outbox.abandon()

    @property
    def _outbox(self) -> Outbox:
        process = os.getpid()
        return self._outboxes.get(process) or self._outboxes.setdefault(process, Outbox())

    # Hearing, on the caller's thread

    def _hear(self, change: Change) -> None:
        before, after = change.before, change.after
        if after is None:
            self._gone.clear()
            self._outbox.discard(lambda _: True)
            self._outbox.put(
                self.bank, Job(f"not deleted: the archive {self.bank}", self._bank.clear)
            )
        elif before and change.restored:
            self._restore(before, after, change.restored)
        elif isinstance(change.event, ForgetPerson):
            self._forget_person(change.event.person, after)
        elif before and change.episode_id and change.action == "forget":
            self._forget(change.episode_id, before)
        else:  # without an id, a whole import
            self._keep([e for e in after.episodes if change.episode_id in (None, e.id)])

    def _keep(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            if episode.source in ("felt", "goal"):
                title = f"not archived in {self.bank}: {document_id(episode)}"
                job = Job(title, partial(self._retain, episode), episode)
                self._outbox.put(document_id(episode), job)

    def _drop(
        self, what: str, is_gone: Callable[[Episode], bool], send: Callable[[], None]
    ) -> None:
        self._gone.append(is_gone)
        self._revived = {d: e for d, e in self._revived.items() if not is_gone(e)}
        self._outbox.discard(lambda job: job.episode is not None and is_gone(job.episode))
        self._outbox.put(f"remove {what}", Job(f"not removed from {self.bank}: {what}", send))

    def _drop_document(self, document: str) -> None:
        self._drop(
            document, lambda e: document_id(e) == document, partial(self._bank.remove, document)
        )

    def _forget(self, episode_id: str, before: State) -> None:
        known = [*map(document_id, before.episodes), *reversed(self._outbox.waiting())]
        if document := next((d for d in known if d.startswith(f"{episode_id}_")), None):
            self._drop_document(document)
        else:
            send = partial(self._remove_latest, episode_id)
            self._drop(episode_id, lambda episode: episode.id == episode_id, send)

    def _forget_person(self, person: str, after: State) -> None:
        opened = after.episodes_opened

        def is_theirs(episode: Episode) -> bool:  # and not from a later acquaintance
            return person in (episode.audience, episode.toward) and _serial(episode.id) <= opened

        tag = self._bank.person_tags("from", person)[0]
        self._drop(f"the episodes {tag}", is_theirs, partial(self._bank.remove_person, person))

    def _restore(self, before: State, after: State, restored: State) -> None:
        old, new = ({document_id(e): e for e in state.episodes} for state in (before, after))
        since = range(restored.episodes_opened + 1, before.episodes_opened + 1)
        # Older documents with these ids are from before a corrupt file.
        floor = max((episode.opened_at for episode in after.episodes), default=restored.at)
        stamp = f"{floor:{STAMP}}" if isinstance(floor, datetime) else ""

        def is_undone(document: str) -> bool:
            episode_id, _, opened = document.partition("_")
            return _serial(episode_id) in since and opened >= stamp

        if since:
            tags = [f"ep-{n}" for n in since] if len(since) <= _TAGS_A_REQUEST else []
            send = partial(self._remove_all, tags, is_undone)
            what = f"ep-{since[0]} to ep-{since[-1]}"
            self._drop(what, lambda episode: is_undone(document_id(episode)), send)
        # From one version of a reply to another: the first one's episodes have lower ids than the
        # second's, and would pass for evicted.
        for document in (old.keys() - new.keys()).intersection(self._revived):
            self._drop_document(document)
        gone = tuple(self._gone)
        self._revived = {d: e for d, e in new.items() if any(is_gone(e) for is_gone in gone)}
        self._keep([episode for document, episode in new.items() if episode != old.get(document)])

    # Requests, on other threads

    def _retain(self, heard: Episode) -> None:
        document, episode = document_id(heard), None
        # Other threads and processes change it too, and the last to send must send the latest.
        with suppress(StoreError):
            if (stored := self._emotions.store.load(self._emotions.key)) is None:
                return  # deleted meanwhile
            episode = next((e for e in stored.episodes if document_id(e) == document), None)
        if episode is None:
            if document not in self._revived and any(gone(heard) for gone in tuple(self._gone)):
                return
            episode = heard
        self._bank.create()
        self._bank.retain(episode)

    def _remove_all(self, tags: Sequence[str], is_chosen: Callable[[str], bool]) -> None:
        for document in filter(is_chosen, self._bank.documents(tags)):
            self._bank.remove(document)

    def _remove_latest(self, episode_id: str) -> None:
        if document := max(self._bank.documents([episode_id]), default=None):
            self._bank.remove(document)

    def _search(self, query: str, limit: int, audience: str | None) -> list[Episode]:
        bank = attrs.evolve(self._bank, timeout=self._timeout)
        tags = [] if audience is None else bank.person_tags("from", audience)
        return bank.search(query, limit=limit, tags=tags)[:limit]


def _aside(search: Callable[[], list[Episode]], timeout: float) -> list[Episode]:
    """On a thread that no exit waits for. A notebook's own thread has a running loop."""
    result: Future[list[Episode]] = Future()

    def run() -> None:
        try:
            result.set_result(search())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, name="affect-recall", daemon=True).start()
    return result.result(timeout)


def _serial(episode_id: str) -> int:
    """0 for a document that is not ours."""
    number = episode_id.removeprefix("ep-")
    return int(number) if number.isdecimal() else 0


def _is_within(value: Any, kind: type, low: float, high: float) -> bool:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and bool(low <= value <= high)


def _seconds(timeout: float) -> float:
    if not _is_within(timeout, Real, 0.001, 86400):
        raise InvalidInput(f"timeout must be a number from 0.001 to 86400, got {timeout!r}")
    return float(timeout)


def _setting(name: str, given: str | None, variable: str) -> str:
    value = os.environ.get(variable, "") if given is None else given
    if not isinstance(value, str) or not value.strip().isprintable():
        raise InvalidInput(f"{name}, or {variable}, must be one line of text")  # it may be secret
    return value.strip()


def _server(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InvalidInput("url, or HINDSIGHT_API_URL, must be a server such as http://127.0.0.1:8888")
