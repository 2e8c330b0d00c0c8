"""Long memory: an archive of an agent's felt episodes on a Hindsight server."""

import atexit
import json
import logging
import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self
from urllib.parse import urlsplit

from affect import Change, Emotions, Episode, InvalidInput, StoreError, from_dict, to_dict
from affect.core import checks
from affect.core.extras import needs
from affect.integrations._outbox import Job, Outbox, cause, request
from affect.stores.document import digest
from affect.views.report import recollection

with needs("hindsight"):
    from hindsight_client import Hindsight
    from hindsight_client_api.exceptions import NotFoundException

__all__ = ["HindsightArchive"]

_log = logging.getLogger("affect")

_REQUEST_SECONDS = 120.0  # a server may run a language model over what it retains
_TOKENS_AN_EPISODE = 1024
_UNAVAILABLE = "The archive of past episodes is unavailable. Carry on without it."


class HindsightArchive:
    """Sends each felt episode of `emotions` to Hindsight when it opens or changes.

    It works off the caller's thread, and logs its faults instead of raising them. `forget` and
    `delete` reach the archive too. Needs the extra `hindsight`.

    Args:
        emotions: Only changes made through this object are seen.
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
        self._emotions = checks.instance("emotions", emotions, Emotions)
        self._timeout = checks.number("timeout", timeout, 0.001, 86400)
        self._connect = partial(
            Hindsight,
            _server(_setting("url", url, "HINDSIGHT_API_URL")),
            _setting("token", token, "HINDSIGHT_API_TOKEN") or None,
            timeout=_REQUEST_SECONDS,
            max_attempts=1,
        )
        self._outboxes: dict[int, Outbox] = {}  # by process: a fork has none of our threads
        self._forgotten: deque[str] = deque(maxlen=100)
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
        return f"affect-{digest(self._emotions.key)}"

    def recall(self, query: str, *, limit: int = 5) -> str:
        """The past episodes that best match `query`, as text, quoted and marked as untrusted.

        It first sends what is waiting. After a fault, the text says "unavailable".
        """
        search = partial(
            self._search, checks.text("query", query), checks.count("limit", limit, 1, 100)
        )
        self._outbox.hurry(self._timeout)
        if any(job.is_removal for job in self._outbox.waiting().values()):
            _log.warning("nothing recalled: what was forgotten is still in the archive")
            return _UNAVAILABLE
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has a running loop
                connect = partial(self._connect, timeout=self._timeout)
                return recollection(thread.submit(request, connect, search).result())
        except Exception as error:
            _log.warning("nothing recalled: %s", cause(error))
            return _UNAVAILABLE

    def flush(self) -> bool:
        """Send what is waiting. True if every change since the last flush is in the archive."""
        self._outbox.hurry(self._timeout)
        return self._outbox.settled()

    def close(self) -> bool:
        """Stop listening, `flush`, and log what could not be sent. Python's exit does this too."""
        self._unsubscribe()
        atexit.unregister(self.close)
        try:
            return self.flush()
        finally:
            self._outbox.abandon()

    @property
    def _outbox(self) -> Outbox:
        process = os.getpid()
        return self._outboxes.get(process) or self._outboxes.setdefault(
            process, Outbox(self._connect)
        )

    def _hear(self, change: Change) -> None:
        if change.after is None:
            self._forgotten.clear()
            job = Job(f"not deleted: the archive {self.bank}", self._delete, is_removal=True)
            self._outbox.put(self.bank, job, alone=True)
        elif change.action == "forget" and change.before and change.episode_id:
            self._forget(change.episode_id, change.before.episodes)
        else:
            for episode in change.after.episodes:
                is_changed = change.episode_id in (None, episode.id)  # None: a whole import
                if not is_changed or episode.source not in ("felt", "goal"):
                    continue
                # One thread may hear of an episode after another has heard that it is forgotten.
                if (document := _document(episode)) not in self._forgotten:
                    title = f"not archived in {self.bank}: {document}"
                    self._outbox.put(document, Job(title, partial(self._retain, episode)))

    def _forget(self, episode_id: str, held: tuple[Episode, ...]) -> None:
        known = [*map(_document, held), *reversed(self._outbox.waiting())]
        document = next((d for d in known if d.startswith(f"{episode_id}_")), None)
        if document is None:
            send = partial(self._remove_latest, episode_id)
        else:
            self._forgotten.append(document)
            send = partial(self._remove, document)
        title = f"not removed from {self.bank}: {document or episode_id}"
        self._outbox.put(document or episode_id, Job(title, send, is_removal=True))

    async def _retain(self, episode: Episode, client: Hindsight) -> None:
        document = _document(episode)
        # Other threads and processes change it too, and the last to send must send the latest.
        with suppress(StoreError):
            if (stored := self._emotions.store.load(self._emotions.key)) is None:
                return  # deleted meanwhile
            episode = next((e for e in stored.episodes if _document(e) == document), episode)
        await client.aretain(
            self.bank,
            _prose(episode),
            timestamp=str(episode.opened_at),
            document_id=document,
            tags=[episode.id],
            metadata={"episode": json.dumps(to_dict(episode))},
        )

    async def _remove(self, document: str, client: Hindsight) -> None:
        with suppress(NotFoundException):
            await client.documents.delete_document(
                self.bank, document, _request_timeout=_REQUEST_SECONDS
            )

    async def _remove_latest(self, episode_id: str, client: Hindsight) -> None:
        with suppress(NotFoundException):
            found = await client.documents.list_documents(
                self.bank,
                tags=[episode_id],
                tags_match="any_strict",
                _request_timeout=_REQUEST_SECONDS,
            )
            if found.items:
                await self._remove(max(item.id for item in found.items), client)

    async def _delete(self, client: Hindsight) -> None:
        with suppress(NotFoundException):
            await client.adelete_bank(self.bank)

    async def _search(self, query: str, limit: int, client: Hindsight) -> list[Episode]:
        try:
            found = await client.arecall(
                self.bank,
                " ".join(query.replace("\0", " ").split()),
                types=["world", "experience"],  # an observation belongs to no one episode
                max_tokens=limit * _TOKENS_AN_EPISODE,
            )
        except NotFoundException:
            return []
        # A server with a language model retells an episode as several facts. Ours is attached.
        records = dict.fromkeys((result.metadata or {}).get("episode") for result in found.results)
        return [from_dict(json.loads(record), kind=Episode) for record in records if record][:limit]


def _document(episode: Episode) -> str:
    # With the time, because ids start again after a corrupt file.
    return f"{episode.id}_{episode.opened_at:%Y%m%dT%H%M%S.%fZ}"


def _prose(episode: Episode) -> str:
    """What the server searches."""
    parts = {
        "Goal" if episode.source == "goal" else "Event": episode.cause,
        "Feelings": ", ".join(feeling.name for feeling in episode.feelings),
        "Seen as": episode.interpretation,
        "Resolution": episode.resolution,
    }
    return "\n".join(f"{title}: {text}" for title, text in parts.items() if text)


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
