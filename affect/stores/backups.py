"""Searching the bytes of a damaged state, which cannot be parsed."""

import json
import re
import unicodedata
from collections.abc import Collection

from affect._util import checks, read_json
from affect.core.state import State
from affect.errors import InvalidInput

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_ARCHIVES = re.compile(r'[{,]\s*"archives"\s*:\s*(\[(?:[\s,]|"(?:[^"\\]|\\.)*+")*+\])')
_SHORTEST_FRAGMENT = 4  # characters; fewer say nothing of the text that they were cut from


def check_texts(holding: Collection[str] | None) -> None:
    if holding is None:
        return
    if isinstance(holding, str) or not isinstance(holding, Collection):
        raise InvalidInput(f"holding must be a collection of texts, got {checks.shown(holding)}")
    for text in holding:
        checks.instance("each of holding", text, str)


def holds_any(backup: bytes, texts: Collection[str]) -> bool:
    """Tell whether a backup holds one of `texts`, in any Unicode form or JSON spelling."""
    spelled = _decode(backup)
    content, fragment = _unescape(spelled), _last_fragment(spelled)
    return any(
        _has_words(content, text)
        or (len(fragment) >= _SHORTEST_FRAGMENT and text.startswith(fragment))
        for text in map(_normalize, texts)
        if text
    )


def archives_in(data: bytes) -> tuple[str, ...] | None:
    """Return the archives that a damaged state lists, or None if that list is damaged too."""
    found = _ARCHIVES.search(_decode(data))
    try:
        return State(archives=read_json(found[1])).archives if found else None
    except InvalidInput:
        return None


def _decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="ignore")


def _unescape(spelled: str) -> str:
    return _normalize(_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), spelled))


def _last_fragment(spelled: str) -> str:
    """Return what follows the last quotation mark: a file may have been cut within a text."""
    start = spelled.replace("\\\\", "..").replace('\\"', "..").rfind('"') + 1
    return _unescape(spelled[start:].rstrip("\0\r\n")).partition("\\")[0]


def _has_words(content: str, text: str) -> bool:
    # Whole words only: every state has "al" in "valence". Scripts without spaces match anywhere.
    pattern = rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])"
    return text in content and re.search(pattern, content) is not None


def _normalize(text: str) -> str:
    return unicodedata.normalize("NFC", text)
