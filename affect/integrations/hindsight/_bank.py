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
from typing import Any
from urllib.parse import quote, urlencode

import attrs

from affect import Episode, from_dict, to_dict
from affect.integrations import read_json
from affect.integrations.hindsight._server import HindsightError, Refused, Server, Unreachable

STAMP = "%Y%m%dT%H%M%S.%fZ"

_PAGE = 100
_TOKENS_PER_EPISODE = 1024
_POLL_SECONDS = 0.2
# By default a language model keeps only the facts that it expects to matter in six months, which
# may be none. With these settings the text is kept whole, and no language model sees it.
_SETTINGS = {"retain_extraction_mode": "chunks", "enable_observations": False}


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

    def person_tags(self, role: str, person: str) -> list[str]:
        """The tags of a person's episodes. Release 0.1 did not normalize names."""
        names = dict.fromkeys(unicodedata.normalize(form, person) for form in ("NFC", "NFD"))
        return [self._tag(role, name) for name in names]

    def retain(self, episode: Episode) -> None:
        """Store an episode, in place of its earlier form."""
        people = {"from": episode.audience, "toward": episode.toward}
        tags = [episode.id, *(self._tag(role, name) for role, name in people.items() if name)]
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

    def search(self, query: str, *, limit: int, tags: Sequence[str]) -> list[Episode]:
        """Find the best matches among the episodes with any of these tags, or else among all."""
        if not re.search(r"\w", query):  # the server searches by words, and refuses this query
            return []
        search = {
            "query": " ".join(query.replace("\0", " ").split()),
            "types": ["world", "experience"],  # an observation belongs to no one document
            "max_tokens": limit * _TOKENS_PER_EPISODE,
            "include": {"entities": None},
        }
        found = self._unless_missing("POST", "/memories/recall", search | self._filter(tags))
        # A long episode is stored in several parts, and each part carries the whole record.
        parts = [] if found is None else found["results"]
        records = dict.fromkeys((part.get("metadata") or {}).get("episode") for part in parts)
        return [from_dict(read_json(record), kind=Episode) for record in records if record]

    def documents(self, tags: Sequence[str] = ()) -> dict[str, set[str]]:
        """List the documents with any of these tags, or else all: each id, and the people in it."""
        found = {}
        for offset in itertools.count(0, _PAGE):
            query = urlencode({"limit": _PAGE, "offset": offset} | self._filter(tags), doseq=True)
            page = self._unless_missing("GET", f"/documents?{query}")
            items = [] if page is None else page["items"]
            found |= {item["id"].removeprefix(self._prefix): _people(item) for item in items}
            if len(items) < _PAGE:
                break
        return found

    def remove_person(self, person: str) -> None:
        """Remove the episodes from a person's conversations, and those toward them."""
        person = unicodedata.normalize("NFC", person)
        # Release 0.1 hashed a name as it was spelled. Beyond ASCII, a name can have too many
        # equivalent spellings to try each tag, so read the names in all the records.
        tags = [self._tag(role, person) for role in ("from", "toward") if person.isascii()]
        for document, people in self.documents(tags).items():
            if tags or person in people:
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
        return "" if self.user is None else f"{self._tag('user', self.user)}."

    def _tag(self, role: str, name: str) -> str:
        # Hashed with the bank's name, so that a person cannot be followed from agent to agent.
        return f"{role}-{_digest(self.name + name)}"

    def _scoped(self, tags: Sequence[str]) -> list[str]:
        """Prefix the tags. With no tags, give the one that all of a user's documents have."""
        return list(filter(None, [self._prefix + tag for tag in tags or [""]]))

    def _filter(self, tags: Sequence[str]) -> dict[str, Any]:
        scoped = self._scoped(tags)
        return {"tags": scoped, "tags_match": "any_strict"} if scoped else {}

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


def _people(document: dict[str, Any]) -> set[str]:
    record = read_json((document.get("document_metadata") or {}).get("episode", "{}"))
    names = filter(None, (record.get("audience"), record.get("toward")))
    return {unicodedata.normalize("NFC", name) for name in names}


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
