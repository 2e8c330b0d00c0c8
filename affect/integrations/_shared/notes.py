"""The blocks that a conversation has been shown, so that each request can extend the one before.

Providers cache a prompt by its prefix, and newer Claude models refuse their own earlier reasoning
if anything before it has changed. So a block, once sent, must stay where it was.
"""

import re
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from affect._util.recent import Recent
from affect.integrations import Host
from affect.integrations._shared.adapter import digest
from affect.stores import KeepsNotes

_CLAUDE = re.compile(r"claude-[a-z]+-(\d\d?)(?:[-.](\d\d?))?(?!\d)")
_FIRST_TO_CHECK_PREFIX = (5, 1)

# Agents that run side by side in one graph are given the same message at the same moment.
_message_locks: Recent[threading.Lock] = Recent()


class Mark(NamedTuple):
    """What was new in one request. It is kept with the answer, or under the answer's digest."""

    block: str | None = None  # sent as a note
    system: str | None = None  # pinned in the system prompt, for the rest of the conversation
    place: int = 0  # how many items came before the note, where the answer alone does not tell


def checks_prefix(*models: str) -> bool:
    """Return whether any model named here refuses its earlier reasoning after an edited prefix."""
    versions = _CLAUDE.findall(" ".join(models).lower())
    return any((int(major), int(minor or 0)) >= _FIRST_TO_CHECK_PREFIX for major, minor in versions)


def plan(
    marks: Iterable[Mark], block: str | None, *, pin: bool, hold: bool = False
) -> tuple[str | None, Mark]:
    """Return the block for the system prompt, if `pin`, and what the next request adds.

    `hold` delays a note, for a request in which the provider would refuse one.
    """
    pinned = latest = None
    for mark in marks:
        pinned, latest = mark.system or pinned, mark.block or latest
    system = (pinned or block) if pin else None
    has_changed = not hold and block != (latest or system)
    return system, Mark(block if has_changed else None, None if system == pinned else system)


def digest_seed(host: Host) -> str:
    """Return the start of a conversation's digests, so that two people never share notes."""
    return digest(repr((host.emotions.key, host.emotions.audience)))


class Notebook:
    """What a history cannot hold. It is kept in the store if that keeps notes, or else here."""

    def __init__(self) -> None:
        self._memory: Recent[Mark] = Recent()

    async def find(self, host: Host, keys: Iterable[str]) -> dict[str, Mark]:
        if not _keeps_notes(host):
            return {key: mark for key in keys if (mark := self._memory.get(key))}
        return await host.aguard(lambda: _decode(host.notes(), keys)) or {}

    async def keep(self, host: Host, marks: Mapping[str, Mark]) -> None:
        """Save marks. Give all of a conversation's, so that its first ones are not evicted next."""
        if _keeps_notes(host):
            await host.aguard(lambda: host.keep_notes(_encode(marks)))
        else:
            for key, mark in marks.items():
                self._memory.put(key, mark)

    def claim(self, host: Host, message_id: str) -> bool:
        """Return True only the first time that this agent is shown a person's message."""
        # An adapter that does not hear must leave the message to one that does.
        key = digest(repr((host.emotions.key, bool(host.options.hear), message_id)))
        with _message_locks.setdefault(key, threading.Lock()):
            if not _keeps_notes(host):
                is_new = self._memory.get(key) is None
                self._memory.put(key, Mark())
            elif is_new := key not in host.notes():
                host.keep_notes({key: "heard"})
        return is_new


def _keeps_notes(host: Host) -> bool:
    return isinstance(host.emotions.store, KeepsNotes)


def _encode(marks: Mapping[str, Mark]) -> dict[str, str]:
    # Blocks are long and recur, so each is kept once: last, to outlive the marks that name it.
    names = {text: digest(text) for mark in marks.values() for text in mark[:2] if text}
    notes = {
        key: f"{names.get(block or '', '')},{names.get(system or '', '')},{place}"
        for key, (block, system, place) in marks.items()
    }
    return notes | {name: text for text, name in names.items()}


def _decode(notes: Mapping[str, str], keys: Iterable[str]) -> dict[str, Mark]:
    rows = {key: notes[key].split(",") for key in keys if key in notes}
    return {
        key: Mark(notes.get(block), notes.get(system), int(place))
        for key, (block, system, place) in rows.items()
    }
