"""The bytes that durable stores keep, and what they refuse to read."""

import json
import logging
from typing import Any

from affect._util import checks, read_json
from affect.core.migrations import OLDEST, VERSION
from affect.core.state import State, with_archives
from affect.errors import CorruptState, ForeignState, InvalidInput, StoreError
from affect.formats import from_dict
from affect.formats.codec import SIZE_LIMIT, unstructure
from affect.stores.backups import archives_in
from affect.stores.protocol import user_key
from affect.views.text import quote

_log = logging.getLogger("affect")

_CACHED_AGENTS = 128

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode


class Documents:
    """Turns states into bytes and back, and caches each agent's last pair.

    The cache is used only when the bytes are equal, so it cannot be stale. Size and time would
    be cheaper to compare, but two writes can share both. Each step here is atomic, so there is no
    lock that a fork could copy while it is held.
    """

    def __init__(self) -> None:
        self._cache: dict[str, tuple[bytes, State]] = {}
        self._notices: dict[str, list[str]] = {}

    def __reduce__(self) -> tuple[type["Documents"], tuple[()]]:
        return Documents, ()  # a pickled or copied store takes no state with it

    def read(self, agent: str, data: bytes, where: str) -> State:
        """Parse a state. ForeignState and CorruptState name `where` the bytes are kept."""
        cached = self._cache.get(agent)
        if cached is not None and cached[0] == data:
            return cached[1]
        try:
            state = _state_in(data, agent, where)
        except CorruptState as damage:
            damage._archives = archives_in(data)
            raise
        self._remember(agent, data, state)
        return state

    def write(self, agent: str, state: State) -> bytes:
        # These come first: a listing reads only the key, and a file cut short keeps its archives.
        head = {"version": VERSION, "agent": agent, "archives": state.archives}
        data = f"{_encode(head | unstructure(state))}\n".encode()
        if len(data) > SIZE_LIMIT:
            raise StoreError(f"the state takes {len(data):,} bytes; the limit is {SIZE_LIMIT:,}")
        self._remember(agent, data, state)
        return data

    def report_damage(self, agent: str, damage: CorruptState, backup: str) -> None:
        """Log that a damaged state was replaced, and keep the message for `take_notices`."""
        notice = f"{damage}. Starting anew; the old bytes are in {backup}"
        _log.warning("%s", notice)
        self._notices.setdefault(agent, []).append(notice)

    def take_notices(self, agent: str) -> list[str]:
        return self._notices.pop(agent, [])

    def forget(self, agent: str) -> None:
        self._cache.pop(agent, None)
        self._notices.pop(agent, None)

    def forget_users(self, agent: str) -> None:
        for key in [*self._cache, *self._notices]:
            if key.startswith(user_key(agent, "")):
                self.forget(key)

    def _remember(self, agent: str, data: bytes, state: State) -> None:
        if len(self._cache) >= _CACHED_AGENTS and agent not in self._cache:
            self._cache.clear()
        self._cache[agent] = (data, state)


def keep_archives(state: State, damage: CorruptState) -> State:
    """List a damaged state's archives in the one that replaces it, so that erasures reach them."""
    return with_archives(state, (damage._archives or ()) + state.archives)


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
