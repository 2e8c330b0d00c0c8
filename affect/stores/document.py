"""The bytes that durable stores keep, and what they refuse to read."""

import hashlib
import json
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from affect.core import checks
from affect.core.errors import CorruptState, ForeignState, InvalidInput, StoreError
from affect.core.migrations import OLDEST, VERSION
from affect.core.state import State
from affect.formats.codec import SIZE_LIMIT, from_dict, unstructure
from affect.formats.jsontext import read_json

_REMEMBERED = 128  # agents

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode


# A change leaves nearly all of these as they were, and they are most of a state. Each has a name.
_PARTS = {
    "episodes": attrgetter("id"),
    "sessions": attrgetter("name"),
    "ties": attrgetter("person"),
}

_Texts = dict[object, tuple[object, str]]  # by a part's name: the record itself, and its JSON


class _Last(NamedTuple):
    data: bytes
    state: State
    texts: dict[str, _Texts]


class Documents:
    """Turns states into bytes and back, remembering each agent's last pair.

    The memory is used only when the bytes are equal, so it cannot be stale. Size and time would
    be cheaper to compare, but two writes can share both.
    """

    def __init__(self) -> None:
        self._last: dict[str, _Last] = {}

    def read(self, agent: str, data: bytes, where: str) -> State:
        """Raises ForeignState or CorruptState, naming `where` the bytes are kept."""
        last = self._last.get(agent)
        if last is not None and last.data == data:
            return last.state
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
            state = from_dict(document)
        except InvalidInput as error:
            raise CorruptState(f"{where} is corrupt: {error}") from None
        self._remember(agent, _Last(data, state, {}))
        return state

    def write(self, agent: str, state: State) -> bytes:
        last = self._last.get(agent)
        known = last.texts if last else {}
        texts: dict[str, _Texts] = {}

        def encoded(field: str, records: Iterable[Any], name_of: Callable[[Any], object]) -> str:
            old, new, items = known.get(field, {}), texts.setdefault(field, {}), []
            for record in records:
                pair = old.get(name := name_of(record))
                # A text is reused only beside the very record, frozen, that it was made from.
                if pair is None or pair[0] is not record:
                    pair = (record, _encode(unstructure(record)))
                new[name] = pair
                items.append(pair[1])
            return ",".join(items)

        rest = {"version": VERSION, "agent": agent} | unstructure(state, ("temperament", *_PARTS))
        members = [
            _encode(rest)[1:-1],
            f'"temperament":{encoded("temperament", [state.temperament], type)}',
            *(f'"{f}":[{encoded(f, getattr(state, f), name_of)}]' for f, name_of in _PARTS.items()),
        ]
        data = f"{{{','.join(members)}}}\n".encode()
        if len(data) > SIZE_LIMIT:
            raise StoreError(f"the state takes {len(data):,} bytes; the limit is {SIZE_LIMIT:,}")
        self._remember(agent, _Last(data, state, texts))
        return data

    def forget(self, agent: str) -> None:
        self._last.pop(agent, None)

    def _remember(self, agent: str, last: _Last) -> None:
        # Each step is atomic, so there is no lock for a fork to copy while it is held.
        if len(self._last) >= _REMEMBERED and agent not in self._last:
            self._last.clear()
        self._last[agent] = last


def digest(agent: str) -> str:
    """A short name for an agent, fit for a file, an index or a URL."""
    return hashlib.sha256(agent.encode(errors="surrogatepass")).hexdigest()[:32]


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
