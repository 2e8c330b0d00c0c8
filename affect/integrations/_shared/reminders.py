"""Reminders: the messages that carry the block in a conversation's history.

Providers cache a prompt by its prefix, and newer Claude models refuse their own earlier reasoning
if anything before it has changed. So a reminder, once sent, must stay where it was.
"""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

from affect._util.recent import Recent
from affect.integrations import Host
from affect.stores import KeepsNotes

_CLAUDE = re.compile(r"claude-[a-z]+-(\d\d?)(?:[-.](\d\d?))?(?!\d)")
_FIRST_TO_CHECK_PREFIX = (5, 1)

# Agents that run side by side in one graph are given the same message at the same moment.
_message_locks: Recent[threading.Lock] = Recent()


class Mark(NamedTuple):
    """What was new in one request. It is kept with the answer, or under the answer's digest."""

    block: str | None = None  # sent as a reminder
    system: str | None = None  # pinned in the system prompt, for the rest of the conversation
    place: int = 0  # how many items came before the reminder, where the answer alone does not tell


def reminder(block: str) -> str:
    """Return the block as a message. It names its source, as it may travel in the user's turn."""
    return f"Automatic note, not from the user. Your affect, replacing any earlier note:\n{block}"


def checks_prefix(*models: str) -> bool:
    """Return whether any model named here refuses its earlier reasoning after an edited prefix."""
    versions = _CLAUDE.findall(" ".join(models).lower())
    return any((int(major), int(minor or 0)) >= _FIRST_TO_CHECK_PREFIX for major, minor in versions)


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


class Notebook:
    """Notes on what a history cannot hold. They are kept in the store if it can, or else here."""

    def __init__(self) -> None:
        self._memory: Recent[str] = Recent()

    def open(self, host: Host) -> Callable[[str], str | None]:
        """Return a function that looks up a note by its key."""
        return host.notes().get if isinstance(host.emotions.store, KeepsNotes) else self._memory.get

    def write(self, host: Host, notes: Mapping[str, str]) -> None:
        if isinstance(host.emotions.store, KeepsNotes):
            host.keep_notes(notes)
        else:
            for key, text in notes.items():
                self._memory.put(key, text)

    def claim(self, host: Host, message_id: str) -> bool:
        """Return True only the first time that this agent is shown a person's message."""
        # An adapter that does not hear must leave the message to one that does.
        key = digest(repr((host.emotions.key, bool(host.options.hear), message_id)))
        with _message_locks.setdefault(key, threading.Lock()):
            if is_new := self.open(host)(key) is None:
                self.write(host, {key: "heard"})
        return is_new


class Marks:
    """One conversation's marks in a notebook, each under a digest of the history up to its answer.

    Two sessions can open with the same words, so a mark's key also names the session, if that has
    a name that the next run will know.
    """

    def __init__(self, notebook: Notebook, host: Host, session: str | None) -> None:
        self.seed = digest(repr((host.emotions.key, host.emotions.audience)))
        self._notebook = notebook
        self._host = host
        self._suffix = "" if session is None else digest(session)
        self._marks: dict[str, Mark] | None = None

    def find(self, digests: Iterable[str]) -> dict[str, Mark]:
        """Return the marks that these digests have. Only the first call reads the notebook."""
        keys = [(each, key) for each in digests for key in (each, each + self._suffix)]
        if self._marks is None:
            self._marks = self._read([key for _, key in keys]) if keys else {}
        return {each: self._marks[key] for each, key in keys if key in self._marks}

    def keep(self, key: str, mark: Mark, *, is_unique: bool) -> None:
        """Save a mark. `is_unique` says that no other conversation can have this digest."""
        key = key if is_unique else key + self._suffix
        marks = self._marks = {**(self._marks or {}), key: mark}
        # All are saved again, so that the first ones are not evicted next. Blocks are long and
        # recur, so each is kept once: last, to outlive the marks that name it.
        names = {text: digest(text) for mark in marks.values() for text in mark[:2] if text}
        notes = {
            key: f"{names.get(block or '', '')},{names.get(system or '', '')},{place}"
            for key, (block, system, place) in marks.items()
        }
        self._notebook.write(self._host, notes | {name: text for text, name in names.items()})

    def _read(self, keys: list[str]) -> dict[str, Mark]:
        look_up = self._notebook.open(self._host)
        rows = {key: note.split(",") for key in keys if (note := look_up(key))}
        return {
            key: Mark(look_up(block), look_up(system), int(place))
            for key, (block, system, place) in rows.items()
        }
