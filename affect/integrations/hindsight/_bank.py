"""The episodes of one state, as documents in a Hindsight bank.

An agent has a bank to itself. Its users share a second one, where a prefix on every id and tag
keeps them apart: Hindsight builds three indexes for each bank, and by its own account runs out of
locks at a few thousand banks.
"""

import hashlib
import itertools
import json
import re
import time
import unicodedata
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import attrs

from affect import Episode, from_dict, to_dict
from affect.integrations import read_json
from affect.integrations.hindsight._server import HindsightError, Refused, Server, Unreachable
from affect.runtime.archives import cause_mark

STAMP = "%Y%m%dT%H%M%S.%fZ"

_PAGE = 100
_TOKENS_PER_EPISODE = 1024
_POLL_SECONDS = 0.2
_IN_A_SESSION = "in-a-session"
# By default a language model keeps only the facts that it expects to matter in six months, which
# may be none. With these settings the text is kept whole, and no language model sees it.
_SETTINGS = {"retain_extraction_mode": "chunks", "enable_observations": False}


class People(NamedTuple):
    audience: str | None
    toward: str | None


@attrs.frozen
class Bank:
    """One state's part of the archive. Every method blocks."""

    server: Server
    agent_key: str = attrs.field(repr=False)
    user: str | None = attrs.field(default=None, repr=False)
    timeout: float = attrs.field(default=120.0, eq=False)

    @property
    def name(self) -> str:
        return f"affect-{_digest(self.agent_key)}{'' if self.user is None else '-users'}"

    def __str__(self) -> str:
        return f"{self.name}/{self._prefix}".rstrip("/.")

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
            self._retain_in_background(item)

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
            groups.append(self._any_of([self.tag("in", cause_mark(session))]))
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
        found: dict[str, People] = {}
        only = {"tags": self._scoped(tags), "tags_match": "any_strict"}
        for offset in itertools.count(0, _PAGE):
            query = urlencode(only | {"limit": _PAGE, "offset": offset}, doseq=True)
            page = self._unless_missing("GET", f"/documents?{query}")
            items = [] if page is None else page["items"]
            found |= {item["id"].removeprefix(self._prefix): _people(item) for item in items}
            if len(items) < _PAGE:
                break
        return found

    def remove_person(self, person: str) -> None:
        """Remove the episodes from a person's conversations, and those toward them."""
        # Release 0.1 hashed a name as it was spelled. Beyond ASCII, a name can have too many
        # equivalent spellings to try each tag, so read the names in all the records.
        tags = [self.tag(role, person) for role in ("from", "toward") if person.isascii()]
        for document, people in self.documents(tags).items():
            if tags or person in people:
                self.remove(document)

    def remove_latest(self, episode_id: str) -> None:
        if document := max(self.documents([episode_id]), default=None):
            self.remove(document)

    def remove(self, document: str) -> None:
        self._delete(f"/documents/{quote(self._prefix + document)}")

    def clear(self) -> None:
        """Remove a user's episodes; or an agent's, with those of all its users."""
        if self.user is None:
            self._delete("")
            attrs.evolve(self, user="")._delete("")
        else:
            for document in self.documents():
                self.remove(document)

    @property
    def _prefix(self) -> str:
        return "" if self.user is None else f"{self.tag('user', self.user)}."

    def tag(self, role: str, name: str) -> str:
        # Hashed with the bank's name, so that a person cannot be followed from agent to agent.
        return f"{role}-{_digest(self.name + name)}"

    def _scoped(self, tags: Sequence[str]) -> list[str]:
        """Prefix the tags. With no tags, give the one that all of a user's documents have."""
        return list(filter(None, [self._prefix + tag for tag in tags or [""]]))

    def _any_of(self, tags: Sequence[str]) -> dict[str, Any]:
        return {"tags": self._scoped(tags), "match": "any_strict"}

    def _retain_in_background(self, item: dict[str, Any]) -> None:
        """Retain through the server's own queue, and wait, so that no removal can overtake it."""
        started = self._request("POST", "/memories", {"items": [item], "async": True})
        path, deadline = f"/operations/{started['operation_id']}", time.monotonic() + self.timeout
        while (operation := self._request("GET", path))["status"] in ("pending", "processing"):
            if time.monotonic() > deadline:
                self._request("DELETE", path)  # cancels it
            time.sleep(_POLL_SECONDS)
        # The server would keep these records for good, and they quote the episode.
        for each in (*(operation.get("child_operations") or ()), operation):
            self._request("DELETE", f"/operations/{each['operation_id']}/delete")
        if operation["status"] == "cancelled":
            raise Unreachable("timed out")
        if operation["status"] != "completed":
            raise HindsightError("the server failed to store it")

    def _delete(self, path: str) -> None:
        answer = self._unless_missing("DELETE", path)
        if answer is not None and answer.get("success") is not True:
            raise HindsightError("the server did not confirm the removal")

    def _unless_missing(self, method: str, path: str, data: object = None) -> dict[str, Any] | None:
        """Return None if Hindsight has no such bank or document. A wrong URL gives 404 too."""
        try:
            return self._request(method, path, data)
        except Refused as error:
            missing = (b"Document not found", f"Bank '{self.name}' not found".encode())
            if error.status == 404 and any(words in error.body for words in missing):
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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _searchable_text(episode: Episode) -> str:
    """Leave `toward` out: a match on it would tell an audience whom the episode is about."""
    parts = {
        "Goal" if episode.source == "goal" else "Event": episode.cause,
        "Feelings": ", ".join(feeling.name for feeling in episode.feelings),
        "Seen as": episode.interpretation,
        "Resolution": episode.resolution,
    }
    return "\n".join(f"{title}: {text}" for title, text in parts.items() if text)
