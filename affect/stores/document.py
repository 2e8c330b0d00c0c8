"""The bytes that stores keep, for a state and for its notes, and what they refuse to read."""

import json
import logging
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from affect._util import checks, read_json
from affect._util.recent import Recent
from affect.core.migrations import OLDEST, VERSION
from affect.core.state import State
from affect.errors import CorruptState, ForeignState, InvalidInput, StoreError
from affect.formats import from_dict
from affect.formats.codec import SIZE_LIMIT, unstructure
from affect.stores.damage import LASTING, inherit, remains
from affect.stores.protocol import split_user, user_key
from affect.views.text import quote

_log = logging.getLogger("affect")

NOTES_LIMIT, NOTES_SIZE_LIMIT = 4096, 4 * 1024 * 1024

_CACHED_STATES = 128
_NEW = State()
_HEAD = b'{"version":%d,' % VERSION

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
_encode_ascii = json.JSONEncoder(separators=(",", ":")).encode  # a character is a byte

Spare = Callable[[], bytes | None]  # reads the spare copy of a state's lasting fields


class Update(NamedTuple):
    """What a change leaves for a store to write."""

    state: State
    data: bytes | None = None
    spare: bytes | None = None
    damage: CorruptState | None = None  # the old bytes then need a backup


class Documents:
    """Turns states into bytes and back, and caches the last pair of each recent key.

    The cache is used only when the bytes are equal, so it cannot be stale. Size and time would
    be cheaper to compare, but two writes can share both.
    """

    def __init__(self) -> None:
        self._cache: Recent[tuple[bytes, State]] = Recent(_CACHED_STATES)
        self._notices: dict[str, list[str]] = {}

    def __reduce__(self) -> tuple[type["Documents"], tuple[()]]:
        return Documents, ()  # a pickled or copied store takes no state with it

    def read(self, agent: str, data: bytes, where: str, spare: Spare = bytes) -> State:
        """Parse a state. ForeignState and CorruptState name `where` the bytes are kept."""
        cached = self._cache.get(agent)
        if cached is None or cached[0] != data:
            try:
                cached = self._cache.put(agent, (data, _state_in(data, agent, where)))
            except CorruptState as damage:
                damage._data, damage._spare = data, spare() or b""
                raise
        return cached[1]

    def update(
        self,
        agent: str,
        data: bytes | None,
        where: str,
        spare: Spare,
        change: Callable[[State | None], State],
    ) -> Update:
        """Apply a change to stored bytes. Damaged ones count as no state, but erasures are kept."""
        stored = damage = None
        try:
            stored = None if data is None else self.read(agent, data, where, spare)
        except CorruptState as error:
            damage = error
        state = inherit(change(None), remains(damage)) if damage else change(stored)
        if state is stored:
            return Update(state)
        # Write a spare copy if its fields have changed. Older releases kept none.
        spared = stored if stored and data and data.startswith(_HEAD) else _NEW
        new = Update(state, self.write(agent, state), damage=damage)
        if _lasting(agent, state) == _lasting(agent, spared):
            return new
        fields = unstructure(state)
        return new._replace(spare=_encode({name: fields[name] for name in LASTING}).encode())

    def write(self, agent: str, state: State) -> bytes:
        # These come first: a listing reads only the key, and a file cut short keeps its archives.
        head = {"version": VERSION, "agent": agent, "archives": state.archives}
        data = f"{_encode(head | unstructure(state))}\n".encode()
        if len(data) > SIZE_LIMIT:
            raise StoreError(f"the state takes {len(data):,} bytes; the limit is {SIZE_LIMIT:,}")
        self._cache.put(agent, (data, state))
        return data

    def report_damage(self, agent: str, damage: CorruptState, backup: str) -> None:
        """Log that a damaged state was replaced, and keep the message for `take_notices`."""
        notice = f"{damage}. Starting anew; the old bytes are in {backup}"
        _log.warning("%s", notice)
        self._notices.setdefault(agent, []).append(notice)

    def take_notices(self, agent: str) -> list[str]:
        return self._notices.pop(agent, [])

    def forget(self, agent: str) -> None:
        self._cache.pop(agent)
        self._notices.pop(agent, None)

    def forget_users(self, agent: str) -> None:
        self._cache = Recent(_CACHED_STATES)
        for key in [*self._notices]:
            if key.startswith(user_key(agent, "")):
                self.forget(key)


def _lasting(key: str, state: State) -> list[object]:
    temperament, *marks = (getattr(state, name) for name in LASTING)
    # Most users have no marks, and can take their temperament from the agent again.
    return [temperament, *marks] if any(marks) or split_user(key)[1] is None else []


def printable(text: str) -> str:
    """Return a path or a server's message as it is, or quoted if it could act on a terminal."""
    return text if text.isprintable() else quote(text)


def check_size(size: int, where: str) -> None:
    if size > SIZE_LIMIT:
        raise ForeignState(f"{where} has {size:,} bytes; the limit is {SIZE_LIMIT:,}")


def parse(data: bytes, where: str) -> dict[str, Any]:
    check_size(len(data), where)
    try:
        document = read_json(data)
    except InvalidInput as error:
        raise CorruptState(f"{where} is corrupt: {error}") from None
    if not isinstance(document, dict):
        raise CorruptState(f"{where} is corrupt: not a JSON object")
    return document


def _state_in(data: bytes, agent: str, where: str) -> State:
    document = parse(data, where)
    version, owner = document.get("version"), document.get("agent")
    if type(version) is int and not OLDEST <= version <= VERSION:
        hint = "; `affect import` reads Letta's files" if version in (1, 2) else ""
        raise ForeignState(
            f"{where} has version {checks.shown(version)}, and this release reads "
            f"{OLDEST} to {VERSION}{hint}"
        )
    if isinstance(owner, str) and owner != agent:
        raise ForeignState(f"{where} belongs to another agent, {checks.shown(owner)}")
    try:
        checks.instance("agent", owner, str)
        return from_dict(document)
    except InvalidInput as error:
        raise CorruptState(f"{where} is corrupt: {error}") from None


# An agent's notes are a JSON object of texts, the least recently kept first.

# The entries of the latest merge, by its result. The next merge usually starts from that.
_merged: Recent[dict[str, str]] = Recent(1)


def read_notes(data: bytes | None) -> dict[str, str]:
    """Parse notes. Damaged ones are logged and count as none: no part of a state is in them."""
    try:
        notes = read_json(data or b"{}")
    except InvalidInput:
        notes = None
    if isinstance(notes, dict) and all(isinstance(text, str) for text in notes.values()):
        return notes
    _log.warning("an agent's notes are damaged, and count as none")
    return {}


def check_notes(notes: Mapping[str, str]) -> None:
    if not isinstance(notes, Mapping):
        raise InvalidInput(f"notes must be a mapping, got {type(notes).__name__}")
    for key, text in notes.items():
        checks.instance("a note's key", key, str)
        checks.instance("a note", text, str)
        if (size := len(_encode_ascii({key: text}))) > NOTES_SIZE_LIMIT:
            raise InvalidInput(f"a note takes {size:,} bytes; the limit is {NOTES_SIZE_LIMIT:,}")


def merge_notes(data: bytes | None, notes: Mapping[str, str]) -> bytes:
    """Add `notes` to `data` as its most recent, and drop the oldest that no longer fit."""
    entries = _merged.pop(data) or _entries(read_notes(data))
    for key, entry in _entries(notes).items():
        entries.pop(key, None)
        entries[key] = entry
    size = sum(map(len, entries.values())) + len(entries) + 1
    while len(entries) > NOTES_LIMIT or size > NOTES_SIZE_LIMIT:
        size -= len(entries.pop(next(iter(entries)))) + 1
    merged = f"{{{','.join(entries.values())}}}".encode()
    _merged.put(merged, entries)
    return merged


def _entries(notes: Mapping[str, str]) -> dict[str, str]:
    return {key: f"{_encode_ascii(key)}:{_encode_ascii(text)}" for key, text in notes.items()}
