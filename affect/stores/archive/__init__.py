"""The archive: episodes as documents in the banks of a Hindsight server.

An agent has a bank to itself. Its users share a second one, where a prefix on every id and tag
keeps them apart: Hindsight builds three indexes for each bank, and by its own account runs out of
locks at a few thousand banks.
"""

import itertools
import json
import math
import re
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from types import EllipsisType
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import attrs

from affect._util import read_json
from affect.core.mechanics.history import session_mark
from affect.core.records import Episode
from affect.core.state import State, with_archives
from affect.core.transitions.decay import decay
from affect.core.transitions.forget import name_digest
from affect.core.transitions.restore import erased_since
from affect.errors import ArchiveError, StoreError
from affect.formats import from_dict, to_dict
from affect.stores.archive.server import HindsightError, Refused, Server, Unreachable, describe
from affect.stores.protocol import Store, digest, load_agent, user_key

STAMP = "%Y%m%dT%H%M%S.%fZ"

_PAGE = 100
_TOKENS_PER_EPISODE = 1024
_POLL_SECONDS = 0.2
_MISSING = re.compile(rb"(Document|Bank 'affect-\S+'|Operation \S+) not found")
_IN_A_SESSION = "in-a-session"
# By default a language model keeps only the facts that it expects to matter in six months, which
# may be none. With these settings the text is kept whole, and no language model sees it.
_SETTINGS = {"retain_extraction_mode": "chunks", "enable_observations": False}


class Erasure(NamedTuple):
    """Which of an agent's or a user's episodes to remove: a person's, a single one, or all."""

    user: str | None
    person: str | None = None
    episode: Episode | str | None = None  # only its id, if the state no longer holds it

    @property
    def episode_id(self) -> str | None:
        return self.episode.id if isinstance(self.episode, Episode) else self.episode

    def covers(self, episode: Episode) -> bool:
        if self.person is not None:
            return self.person in (episode.audience, episode.toward)
        return self.episode_id in (None, episode.id)


class Archive:
    """An agent's archive, as an erasure sees it. Subscribing it to an `Emotions` attaches it."""

    def __init__(self, address: str, agent_key: str) -> None:
        self._address = address
        self._agent_key = agent_key

    def __call__(self, change: Any) -> None:
        """Hear of a change. Only a `HindsightArchive` sends it on."""

    def _erase(self, erasure: Erasure) -> None:
        """Wait until the server confirms the removal, or raise `ArchiveError`."""
        try:
            Bank(Server.at(self._address), self._agent_key, erasure.user, 10.0).erase(erasure)
        except Exception as error:
            raise ArchiveError(describe(error)) from None

    def _list_in(self, store: Store, at: datetime | timedelta) -> None:
        """List the archive in the agent's state, so that any later erasure finds it."""

        def add(stored: State | None) -> State:
            state = stored or decay(agent, at)
            return with_archives(state, (*state.archives, self._address))

        agent = load_agent(store, self._agent_key)
        if self._address not in agent.archives:
            store.update(self._agent_key, add)


class People(NamedTuple):
    audience: str | None
    toward: str | None


@attrs.frozen
class Bank:
    """One state's part of the archive. Every request blocks."""

    server: Server
    agent_key: str = attrs.field(repr=False)
    user: str | None = attrs.field(default=None, repr=False)
    timeout: float = attrs.field(default=120.0, eq=False)

    @property
    def name(self) -> str:
        return f"affect-{digest(self.agent_key)}{'' if self.user is None else '-users'}"

    def __str__(self) -> str:
        return f"{self.name}/{self._prefix}".rstrip("/.")

    def follow(self, store: Store, state: State, episode: Episode) -> Callable[[], Episode | None]:
        """Return a function that gives the episode's latest form, or None once it is erased.

        An episode may wait long to be sent, while other threads and processes change the state.
        """
        key = self.agent_key if self.user is None else user_key(self.agent_key, self.user)
        people = {name for name in (self.user, episode.audience, episode.toward) if name}
        digests = tuple(map(name_digest, people))
        then = State(erased_people=tuple(m for m in state.erased_people if m.startswith(digests)))

        def latest() -> Episode | None:
            with suppress(StoreError):
                if (now := store.load(key)) is None:
                    return None
                for each in now.episodes:
                    if (each.id, each.opened_at) == (episode.id, episode.opened_at):
                        return each
                if episode.id in now.erased_episodes or erased_since(now, then, people):
                    return None
            return episode  # it was only evicted

        return latest

    def retain(self, episode: Episode) -> None:
        """Store an episode, in place of its earlier form."""
        people = {"from": episode.audience, "toward": episode.toward}
        tags = [episode.id, *(self.tag(role, name) for role, name in people.items() if name)]
        if marks := [mark for mark in episode.written_in if mark.startswith("cause")]:
            tags += [_IN_A_SESSION, *(self.tag("in", mark) for mark in marks)]
        item = {
            "content": _searchable_text(episode),
            "timestamp": str(episode.opened_at),
            "document_id": self._prefix + document_id(episode),
            "tags": self._scoped(tags) + self._scoped([]),
            "metadata": {"episode": json.dumps(to_dict(episode))},
        }
        try:
            self._request("POST", "/memories", {"items": [item], "async": False})
        except Refused as error:
            if error.status != 400 or b"RETAIN_BATCH_ENABLED" not in error.body:
                raise
            queued = self._request("POST", "/memories", {"items": [item], "async": True})
            if self._await(queued["operation_id"], math.inf) in ("failed", "cancelled"):
                raise HindsightError("the server failed to store it") from None

    def create(self) -> None:
        """Create the bank if need be, and set it to keep texts whole."""
        self._request("PUT", "", _SETTINGS)["bank_id"]  # raises unless this is Hindsight

    def search(
        self, query: str, *, limit: int, audience: str | None, session: str | EllipsisType | None
    ) -> list[Episode]:
        """Find the best matches. The server filters them, so that no others take their place."""
        if not re.search(r"\w", query):  # the server searches by words, and refuses this query
            return []
        groups: list[dict[str, Any]] = [] if self.user is None else [self._any_of([])]
        if audience is not None:  # release 0.1 did not normalize names
            names = {unicodedata.normalize(form, audience) for form in ("NFC", "NFD")}
            groups.append(self._any_of([self.tag("from", name) for name in names]))
        elif session is None:
            groups.append({"not": self._any_of([_IN_A_SESSION])})
        elif session is not ...:
            groups.append(self._any_of([self.tag("in", session_mark("cause", session))]))
        search = {
            "query": " ".join(query.replace("\0", " ").split()),
            "types": ["world", "experience"],  # an observation belongs to no one document
            "max_tokens": limit * _TOKENS_PER_EPISODE,
            "include": {"entities": None},
            "tag_groups": groups or None,
        }
        found = self._unless_missing("POST", "/memories/recall", search)
        # A long episode is stored in several parts, and each part carries the whole record.
        parts = [] if found is None else found["results"]
        records = dict.fromkeys((part.get("metadata") or {}).get("episode") for part in parts)
        return [from_dict(read_json(record), kind=Episode) for record in records if record]

    def documents(self, tags: Sequence[str] = ()) -> dict[str, People]:
        """List the documents with any of these tags, or else all: each id, and the people in it."""
        items = self._list("documents", tags=self._scoped(tags), tags_match="any_strict")
        return {item["id"].removeprefix(self._prefix): _people(item) for item in items}

    def erase(self, erasure: Erasure) -> None:
        """Remove what the erasure covers. All of an agent's episodes include its users'."""
        if erasure == Erasure(None):
            for bank in (self, attrs.evolve(self, user="")):
                bank._await_queue()
                bank._delete("")
            return
        self._await_queue()
        if erasure.person is not None:
            documents = self._documents_of(erasure.person)
        elif isinstance(erasure.episode, Episode):
            documents = [document_id(erasure.episode)]
        elif erasure.episode is not None:  # older ones with this id are from before a damaged state
            documents = sorted(self.documents([erasure.episode]))[-1:]
        else:
            documents = list(self.documents())
        for document in documents:
            self.remove(document)

    def remove(self, document: str) -> None:
        self._delete(f"/documents/{quote(self._prefix + document)}")

    def _documents_of(self, person: str) -> list[str]:
        # Release 0.1 hashed a name as it was spelled. Beyond ASCII, a name can have too many
        # equivalent spellings to try each tag, so read the names in all the records.
        tags = [self.tag(role, person) for role in ("from", "toward") if person.isascii()]
        return [each for each, people in self.documents(tags).items() if tags or person in people]

    @property
    def _prefix(self) -> str:
        return "" if self.user is None else f"{self.tag('user', self.user)}."

    def tag(self, role: str, name: str) -> str:
        # Hashed with the bank's name, so that a person cannot be followed from agent to agent.
        return f"{role}-{digest(self.name + name)}"

    def _scoped(self, tags: Sequence[str]) -> list[str]:
        """Prefix the tags. With no tags, give the one that all of a user's documents have."""
        return list(filter(None, [self._prefix + tag for tag in tags or [""]]))

    def _any_of(self, tags: Sequence[str]) -> dict[str, Any]:
        return {"tags": self._scoped(tags), "match": "any_strict"}

    def _await_queue(self) -> None:
        """Wait for the server's own queue, where a sender that exited may have left an episode."""
        deadline = time.monotonic() + self.timeout
        for operation in list(self._list("operations", type="batch_retain")):
            self._await(operation["id"], deadline)

    def _await(self, operation_id: str, deadline: float) -> str:
        """Wait for a queued retention to end, delete its records, and return its status.

        Cancelling it would not do: a worker that has begun stores the episode anyway.
        """
        while True:
            operation = self._request("GET", f"/operations/{operation_id}")
            parts = [*(operation.get("child_operations") or ()), operation]
            if not any(part["status"] in ("pending", "processing") for part in parts):
                break
            if time.monotonic() > deadline:
                raise Unreachable("the server is still storing episodes from its own queue")
            time.sleep(_POLL_SECONDS)
        for part in parts:  # the server would keep these for good, and they quote the episode
            self._unless_missing("DELETE", f"/operations/{part['operation_id']}/delete")
        return str(operation["status"])

    def _list(self, kind: str, **filters: object) -> Iterator[dict[str, Any]]:
        for offset in itertools.count(0, _PAGE):
            query = urlencode(filters | {"limit": _PAGE, "offset": offset}, doseq=True)
            page = self._unless_missing("GET", f"/{kind}?{query}")
            items = [] if page is None else page["items" if kind == "documents" else kind]
            yield from items
            if len(items) < _PAGE:
                return

    def _delete(self, path: str) -> None:
        answer = self._unless_missing("DELETE", path)
        if answer is not None and answer.get("success") is not True:
            raise HindsightError("the server did not confirm the removal")

    def _unless_missing(self, method: str, path: str, data: object = None) -> dict[str, Any] | None:
        """Return None if Hindsight has no such thing. A wrong URL gives 404 too."""
        try:
            return self._request(method, path, data)
        except Refused as error:
            if error.status == 404 and _MISSING.search(error.body):
                return None
            raise

    def _request(self, method: str, path: str, data: object = None) -> dict[str, Any]:
        path = f"/v1/default/banks/{self.name}{path}"
        return self.server.request(method, path, data, timeout=self.timeout)


def document_id(episode: Episode) -> str:
    # With the time, because episode ids start again after a damaged state.
    return f"{episode.id}_{episode.opened_at:{STAMP}}"


def _people(document: dict[str, Any]) -> People:
    record = read_json((document.get("document_metadata") or {}).get("episode", "{}"))
    names = (record.get(field) for field in People._fields)
    return People(*(name and unicodedata.normalize("NFC", name) for name in names))


def _searchable_text(episode: Episode) -> str:
    """Leave `toward` out: a match on it would tell an audience whom the episode is about."""
    parts = {
        "Goal" if episode.source == "goal" else "Event": episode.cause,
        "Feelings": ", ".join(feeling.name for feeling in episode.feelings),
        "Seen as": episode.interpretation,
        "Resolution": episode.resolution,
    }
    return "\n".join(f"{title}: {text}" for title, text in parts.items() if text)
