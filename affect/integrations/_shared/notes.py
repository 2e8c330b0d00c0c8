"""What a conversation has been shown, so that each request can extend the one before.

Providers cache a prompt by its prefix, and newer Claude models refuse their own earlier reasoning
if anything before it has changed. So a block, once sent, must stay where it was.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from affect.integrations import Host
from affect.integrations._shared.adapter import Recent, digest

_CLAUDE = re.compile(r"claude-[a-z]+-(\d\d?)(?:[-.](\d\d?))?(?!\d)")
_BINDS_FROM = (5, 1)


class Mark(NamedTuple):
    """What was new in one request. It is kept with, or under a digest of, the answer to it."""

    block: str | None = None  # sent as a note
    system: str | None = None  # pinned in the system prompt, for the rest of the conversation
    place: int = 0  # how many items came before the note, where the answer alone does not tell


def binds_reasoning(model: str) -> bool:
    """Whether a model of this name, at any provider, ties its reasoning to all that precedes it."""
    versions = _CLAUDE.findall(model.lower())
    return any((int(major), int(minor or 0)) >= _BINDS_FROM for major, minor in versions)


def plan(
    marks: Iterable[Mark], block: str | None, *, pin: bool, hold: bool = False
) -> tuple[str | None, Mark]:
    """The block for the system prompt, if `pin`, and what the next request adds.

    `hold` puts a note off, for a request in which the provider would refuse one.
    """
    pinned = latest = None
    for mark in marks:
        pinned, latest = mark.system or pinned, mark.block or latest
    system = (pinned or block) if pin else None
    is_news = not hold and block != (latest or system)
    return system, Mark(block if is_news else None, None if system == pinned else system)


def opening(host: Host) -> str:
    """The start of a conversation's digests. People who say the same must not share notes."""
    return digest(repr((host.emotions.key, host.emotions.audience)))


class Notebook:
    """Marks for a history that cannot hold them: in the store if it keeps notes, or else here."""

    def __init__(self) -> None:
        self._memory: Recent[Mark] = Recent()

    async def find(self, host: Host, keys: Iterable[str]) -> dict[str, Mark]:
        if not _keeps_notes(host):
            return {key: mark for key in keys if (mark := self._memory.get(key))}
        return await host.aguard(lambda: _read(host.notes(), keys)) or {}

    async def keep(self, host: Host, marks: Mapping[str, Mark]) -> None:
        """Give all of a conversation's marks, so that its first are not the next to make room."""
        if _keeps_notes(host):
            await host.aguard(lambda: host.keep_notes(_written(marks)))
        else:
            for key, mark in marks.items():
                self._memory.put(key, mark)


def _keeps_notes(host: Host) -> bool:
    return hasattr(host.emotions.store, "keep_notes")


def _written(marks: Mapping[str, Mark]) -> dict[str, str]:
    # Blocks are long and recur, so each is kept once: last, to outlive the marks that name it.
    names = {text: digest(text) for mark in marks.values() for text in mark[:2] if text}
    notes = {
        key: f"{names.get(block or '', '')},{names.get(system or '', '')},{place}"
        for key, (block, system, place) in marks.items()
    }
    return notes | {name: text for text, name in names.items()}


def _read(notes: Mapping[str, str], keys: Iterable[str]) -> dict[str, Mark]:
    rows = {key: notes[key].split(",") for key in keys if key in notes}
    return {
        key: Mark(notes.get(block), notes.get(system), int(place))
        for key, (block, system, place) in rows.items()
    }
