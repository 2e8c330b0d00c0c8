"""Checks of input. Each returns the value in the form that is stored, or raises InvalidInput."""

import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from typing import Any, TypeVar

from affect.errors import InvalidInput

T = TypeVar("T")

LABEL_LIMIT = 48
NAME_LIMIT = 200
TEXT_LIMIT = 1000
COUNT_LIMIT = 10**15  # still exact in a JSON reader that knows only doubles

EPISODE_ID = "ep-[1-9][0-9]{0,15}"
_EPISODE_ID = re.compile(EPISODE_ID)

_brief = reprlib.Repr()
_brief.maxlevel = 2
_brief.maxstring = _brief.maxother = 60


def shown(value: object) -> str:
    """Return a short, escaped form of any value, for an error message."""
    try:
        return _brief.repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "a huge number"


def number(field: str, value: object, low: float, high: float) -> float:
    if type(value) is float and low <= value <= high:
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        try:
            if low <= float(value) <= high:
                return float(value)
        except OverflowError:
            pass
    raise InvalidInput(f"{field} must be a number from {low:g} to {high:g}, got {shown(value)}")


def count(field: str, value: object, low: int, high: int = COUNT_LIMIT) -> int:
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    raise InvalidInput(f"{field} must be a whole number from {low} to {high:,}, got {shown(value)}")


def flag(field: str, value: object) -> bool:
    if isinstance(value, bool):
        return value
    # numpy's boolean, unlike its numbers, is not a subclass of any standard type.
    if type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    raise InvalidInput(f"{field} must be true or false, got {shown(value)}")


def text(field: str, value: object, limit: int = TEXT_LIMIT) -> str:
    if not isinstance(value, str) or not value or value.isspace():
        raise InvalidInput(f"{field} must be text that is not blank, got {shown(value)}")
    if len(value) > limit:
        raise InvalidInput(f"{field} can have at most {limit:,} characters, got {len(value):,}")
    if not value.isprintable():
        if re.search("[\ud800-\udfff]", value):
            raise InvalidInput(f"{field} must be valid Unicode, got half of a surrogate pair")
        # Each takes six bytes in JSON: unchecked, a full state could outgrow the size limit.
        if (controls := len(re.findall("[\x00-\x1f]", value))) > limit // 2:
            raise InvalidInput(
                f"{field} can have at most {limit // 2} control characters, got {controls}"
            )
    return str.__str__(value)  # a plain copy of a subclass, such as an enum's member


def optional_text(field: str, value: object) -> str | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    return text(field, value)


def name(field: str, value: object) -> str:
    return text(field, value, NAME_LIMIT)


def optional_name(field: str, value: object) -> str | None:
    return None if value is None else name(field, value)


def person(field: str, value: object) -> str:
    """Check a person's name. Names that differ only in Unicode form are one name."""
    given = name(field, value)
    composed = unicodedata.normalize("NFC", given)
    return composed if len(composed) <= NAME_LIMIT else given  # a few letters grow


def optional_person(field: str, value: object) -> str | None:
    # Reject a blank name: None means the owner, who sees everything.
    return None if value is None else person(field, value)


def one_of(field: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise InvalidInput(f"{field} must be one of {', '.join(choices)}, got {shown(value)}")


def phrase(field: str, value: object, limit: int) -> str:
    """Check a text of a character's author, which may appear in a prompt."""
    words = text(field, value, limit)
    if not words.isprintable() or not set(words).isdisjoint('<>&"'):
        raise InvalidInput(f"{field} must be printable and free of markup, got {shown(words)}")
    return words


def episode_id(field: str, value: object) -> str:
    if isinstance(value, str) and _EPISODE_ID.fullmatch(value):
        return value
    raise InvalidInput(f"{field} must be an id such as 'ep-1', got {shown(value)}")


def instant(field: str, value: object) -> datetime:
    if type(value) is datetime and value.tzinfo is UTC:
        return value
    if not isinstance(value, datetime) or value.tzinfo is None or value.utcoffset() is None:
        raise InvalidInput(f"{field} must be a datetime with a time zone, got {shown(value)}")
    # Two times in one zone subtract by the wall clock, which is wrong across a change of offset.
    try:
        utc = value.astimezone(UTC)
    except OverflowError:
        raise InvalidInput(f"{field} must lie in the years 1 to 9999, got {value}") from None
    return datetime.combine(utc.date(), utc.timetz())  # a plain copy of a subclass


def moment(field: str, value: object) -> datetime | timedelta:
    """Check a time within a state. In an undated state, times are timedeltas."""
    return value if isinstance(value, timedelta) else instant(field, value)


def instance(field: str, value: object, kind: type[T]) -> T:
    if isinstance(value, kind):
        return value
    raise InvalidInput(f"{field} must be of type {kind.__name__}, got {shown(value)}")


def several(field: str, value: object, kind: type[T], limit: int) -> tuple[T, ...]:
    if not isinstance(value, tuple | list):
        raise InvalidInput(f"{field} must be a tuple of {kind.__name__}, got {shown(value)}")
    if len(value) > limit:
        raise InvalidInput(f"{field} can hold at most {limit}, got {len(value)}")
    for item in value:
        instance(f"each of {field}", item, kind)
    return tuple(value)


def row(field: str, value: object, columns: tuple[str, ...]) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list) or len(value) != len(columns):
        raise InvalidInput(f"{field} must be a list of {', '.join(columns)}")
    return tuple(value)


def tokens(field: str, value: object, pattern: str, limit: int) -> tuple[str, ...]:
    """Check a list of our own ids or digests."""
    found = several(field, value, str, limit)
    if found and not all(map(re.compile(pattern).fullmatch, found)):
        raise InvalidInput(f"each of {field} must match {pattern}")
    return found


def distinct(field: str, keys: list[T]) -> None:
    if len(set(keys)) < len(keys):
        twice, _ = Counter(keys).most_common(1)[0]
        raise InvalidInput(f"{field} must be distinct, got {shown(twice)} twice")


def fold(value: str) -> str:
    """Normalize the case, spacing and Unicode form of a text, for comparing."""
    if not value.isascii():
        value = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", value).casefold())
    return " ".join(value.casefold().split())


def slips(word: str) -> list[str]:
    """Return the word, and each with one letter swapped, added, dropped or changed."""
    cuts = [(word[:n], word[n:]) for n in range(len(word) + 1)]
    return [head + tail[1::-1] + tail[2:] for head, tail in cuts] + [
        head + letter + tail[dropped:]
        for dropped in (0, 1)
        for head, tail in cuts
        for letter in ("", *"abcdefghijklmnopqrstuvwxyz")
    ]


def fold_label(value: str) -> str:
    """Fold a text, reading `_` and `-` as spaces."""
    return " ".join(fold(value).replace("_", " ").replace("-", " ").split())


def label(field: str, value: object) -> str:
    folded = fold_label(text(field, value, LABEL_LIMIT))
    if not folded:
        raise InvalidInput(f"{field} must be a word, got {shown(value)}")
    return text(field, folded, LABEL_LIMIT)  # folding can lengthen


def feelings(field: str, value: object) -> dict[str, float]:
    """Check words and their intensities. Two spellings of one word count once, at the stronger."""
    given: dict[str, float] = {}
    for word, intensity in mapping(field, value, "names to intensities").items():
        word = label("a feeling's name", word)
        given[word] = max(number("intensity", intensity, 0, 1), given.get(word, 0.0))
    return given


def mapping(field: str, value: object, what: str) -> Mapping[object, object]:
    if isinstance(value, (dict, Mapping)):  # a dict is recognised far sooner
        return value
    raise InvalidInput(f"{field} must map {what}, got {shown(value)}")
