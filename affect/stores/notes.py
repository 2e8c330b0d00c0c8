"""The bytes of an agent's notes: a JSON object of texts, the least recently kept first."""

import json
import logging
from collections.abc import Mapping

from affect._util import checks, read_json
from affect.errors import InvalidInput

_log = logging.getLogger("affect")

COUNT_LIMIT = 4096
SIZE_LIMIT = 4 * 1024 * 1024

_encode = json.JSONEncoder(separators=(",", ":")).encode  # to ASCII, so a character is a byte


def read(data: bytes | None) -> dict[str, str]:
    """Parse notes. Damaged ones are logged and count as none: no part of a state is in them."""
    try:
        notes = read_json(data or b"{}")
    except InvalidInput:
        notes = None
    if isinstance(notes, dict) and all(isinstance(text, str) for text in notes.values()):
        return notes
    _log.warning("an agent's notes are damaged, and count as none")
    return {}


def check(notes: Mapping[str, str]) -> None:
    if not isinstance(notes, Mapping):
        raise InvalidInput(f"notes must be a mapping, got {type(notes).__name__}")
    for key, text in notes.items():
        checks.instance("a note's key", key, str)
        checks.instance("a note", text, str)
        if (size := len(_encode({key: text}))) > SIZE_LIMIT:
            raise InvalidInput(f"a note takes {size:,} bytes; the limit is {SIZE_LIMIT:,}")


def merge(data: bytes | None, notes: Mapping[str, str]) -> bytes:
    """Add `notes` to `data` as its most recent, and drop the oldest that no longer fit."""
    older = [note for note in read(data).items() if note[0] not in notes]
    kept = [*older, *notes.items()][-COUNT_LIMIT:]
    entries = [f"{_encode(key)}:{_encode(text)}" for key, text in kept]
    size, first = sum(map(len, entries)) + len(entries) + 1, 0
    while size > SIZE_LIMIT:
        size -= len(entries[first]) + 1
        first += 1
    return f"{{{','.join(entries[first:])}}}".encode()
