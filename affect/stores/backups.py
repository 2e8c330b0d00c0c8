"""Searching the backup of a damaged state, which cannot be parsed."""

import json
import re
import unicodedata
from collections.abc import Collection

from affect.core import checks
from affect.core.errors import InvalidInput

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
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
    spelled = backup.decode(json.detect_encoding(backup), errors="ignore")
    content, fragment = _unescape(spelled), _last_fragment(spelled)
    return any(
        _has_words(content, text)
        or (len(fragment) >= _SHORTEST_FRAGMENT and text.startswith(fragment))
        for text in map(_normalize, texts)
        if text
    )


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
