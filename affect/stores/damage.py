"""The bytes of a damaged state: what can be saved from them, and whose texts they hold."""

import json
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import attrs

from affect._util import checks
from affect.core.migrations import OLDEST, VERSION
from affect.core.state import ERASURE_LIMIT, State, serial, with_archives
from affect.core.temperament import Temperament
from affect.errors import CorruptState, InvalidInput
from affect.formats import codec

# The fields that must outlast any damage. A store keeps a spare copy of them.
LASTING = ("temperament", "archives", "erased_people", "erased_episodes")

_MARK = re.compile(r'(?<![:\\])(?<!: )"([0-9a-f]{16}:[0-9]{1,16})"')
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_SHORTEST_FRAGMENT = 4  # characters; fewer say nothing of the text that they were cut from
# The fields that hold our own words, or a character's. "name" is a label, unless it is a session's.
_OUR_FIELDS = (
    r"act|agent|batch|context|description|episode_id|id|machine|manner|name|source|stage|strategy"
    r"|word|\w*at|since|heard_in"
)


class Text(str):
    """An erased text. A backup holds it only as a whole field, never as a label or a number."""

    other_fields = f"{_OUR_FIELDS}|audience|person|toward|user"


class Name(Text):
    """An erased person's name."""

    other_fields = f"{_OUR_FIELDS}|cause|interpretation|resolution"


def salvage(damage: CorruptState) -> dict[str, Any]:
    """Return the lasting fields that can still be read, by preference from the spare copy."""
    fields: dict[str, Any] = {}
    for text in map(_decode, (damage._data, damage._spare)):
        if marks := _MARK.findall(text):  # these are recognised even if their list is broken
            fields["erased_people"] = marks[-ERASURE_LIMIT:]
        for found in re.finditer(rf'[{{,]\s*"({"|".join(LASTING)})"\s*:\s*', text):
            with suppress(ValueError, RecursionError):
                name, value = found[1], json.JSONDecoder().raw_decode(text, found.end())[0]
                field: Any = {name: _temperament(value) if name == "temperament" else value}
                State(**field)  # raises unless the value is valid
                fields |= field
    return fields


def remains(damage: CorruptState) -> State:
    """Return a state at rest, with what can be saved of a damaged one."""
    return State(**salvage(damage))


def inherit(state: State, earlier: State) -> State:
    """Give a state the erasure marks and the archives of the one that it replaces."""
    people = dict.fromkeys(earlier.erased_people + state.erased_people)
    episodes = tuple(dict.fromkeys(earlier.erased_episodes + state.erased_episodes))
    return attrs.evolve(
        with_archives(state, earlier.archives + state.archives),
        # In order, since the next mark takes its number from the last.
        erased_people=tuple(sorted(people, key=lambda mark: int(mark[17:])))[-ERASURE_LIMIT:],
        erased_episodes=episodes[-ERASURE_LIMIT:],
        # No new episode may get an id that is marked as erased.
        episodes_opened=max([state.episodes_opened, *map(serial, episodes)]),
    )


def check_texts(holding: Collection[str] | None) -> None:
    if holding is None:
        return
    if isinstance(holding, str) or not isinstance(holding, Collection):
        raise InvalidInput(f"holding must be a collection of texts, got {checks.shown(holding)}")
    for text in holding:
        checks.instance("each of holding", text, str)


def holds_any(backup: bytes, texts: Collection[str]) -> bool:
    """Say whether a backup holds one of `texts`, in any Unicode form or JSON spelling."""
    spelled = _decode(backup)
    content, fragment = _unescape(spelled), _last_fragment(spelled)
    return any(
        _holds(content, text)
        or (len(fragment) >= _SHORTEST_FRAGMENT and _normalize(text).startswith(fragment))
        for text in texts
        if text
    )


def _holds(content: str, text: str) -> bool:
    words = re.escape(_normalize(text))
    if not isinstance(text, Text):
        # Whole words: every state has "al" in "valence". Scripts without spaces match anywhere.
        return bool(re.search(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", content))
    # Match a whole value, not a field's name. Damage may have overwritten a quotation mark.
    for found in re.finditer(rf'{words}(?![^"\0-\x1f])(?!"\s*:)', content):
        before = content[max(found.start() - 100, 0) : found.start()]
        if re.search(rf'[^"\0-\x1f]\Z|([\[,]|"({text.other_fields})"\s*:)\s*"\Z', before) is None:
            return True
    is_session = re.search(rf'"name"\s*:\s*"{words}"\s*,\s*"context"', content)
    return isinstance(text, Name) and bool(is_session)


def _temperament(data: dict[str, Any]) -> Temperament:
    checks.instance("a temperament", data, dict)
    for version in range(VERSION, OLDEST, -1):  # the version may be what was lost
        with suppress(InvalidInput):
            return codec.read(data | {"version": version}, Temperament)
    return codec.read(data | {"version": OLDEST}, Temperament)


def _decode(data: bytes) -> str:
    # Not by the first bytes alone, which may have been overwritten with zeros.
    is_utf8 = b'":' in data
    return data.decode("utf-8" if is_utf8 else json.detect_encoding(data), errors="ignore")


def _unescape(spelled: str) -> str:
    return _normalize(_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), spelled))


def _last_fragment(spelled: str) -> str:
    """Return what follows the last quotation mark: a file may have been cut within a text."""
    start = spelled.replace("\\\\", "..").replace('\\"', "..").rfind('"') + 1
    return _unescape(spelled[start:].rstrip("\0\r\n")).partition("\\")[0]


def _normalize(text: str) -> str:
    return unicodedata.normalize("NFC", text)
