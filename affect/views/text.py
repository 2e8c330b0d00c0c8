"""How a caller's text, a label and a span of time are written, wherever they are shown."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import timedelta

from affect.core.readings.reading import STEADY, Reading
from affect.core.records import Feeling
from affect.core.state import State
from affect.core.temperament import prototype_of

CUSTOM = "custom-feeling"

_SHOWN_LABELS = 8
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))

# A "<" that may open a tag or a model's special token. The one in "<3" or "a < b" does not.
_OPENS_MARKUP = re.compile(r"<(?![0-9=-]| (?! *[/|!?])|\Z)")
_JOINERS = "\u200c\u200d"


def quote(text: str) -> str:
    """Quote a text as a JSON string on one line. Escape what can act, and leave the rest readable.

    What can act is a control or bidi character, an invisible one, and markup.
    """
    quoted = json.dumps(text, ensure_ascii=False)
    if _OPENS_MARKUP.search(text):
        quoted = quoted.replace("<", "\\u003c").replace(">", "\\u003e")
    if quoted.isprintable():
        return quoted
    return "".join(
        char if _is_readable(char, quoted[place - 1]) else json.dumps(char)[1:-1]
        for place, char in enumerate(quoted)
    )


def _is_readable(char: str, previous: str) -> bool:
    if char in _JOINERS:  # part of the spelling in Persian, in Indic scripts and in emoji
        return previous.isprintable() and not previous.isascii()
    is_newer_emoji = "\U0001fa70" <= char <= "\U0001faff"  # than this Python's tables
    return char.isprintable() or is_newer_emoji or unicodedata.category(char) == "Zs"


def plain(text: str) -> str:
    """Return a name as it is, or quoted if anything in it needs escaping."""
    quoted = quote(text)
    return text if quoted[1:-1] == text else quoted


def escape(message: str) -> str:
    """Escape what a terminal would act on, and leave all printable ASCII as it is."""
    return re.sub(r"[^ -~]+", lambda run: quote(run[0])[1:-1], message)


def label_for_prompt(state: State, label: str) -> str:
    """Return a label for a prompt. A custom one is a caller's text, so it is replaced."""
    known = label == STEADY.name or prototype_of(state.temperament, label)
    return label if known else CUSTOM


def label_for_report(state: State, label: str) -> str:
    """Return a label for a report. A custom one is quoted."""
    return quote(label) if label_for_prompt(state, label) == CUSTOM else label


def strongest_shown(reading: Reading) -> list[tuple[str, float]]:
    """Return as many of the strongest feelings as a text lists."""
    return list(reading.feelings.items())[:_SHOWN_LABELS]


def with_intensity(name: str, feeling: Feeling) -> str:
    return name if feeling == STEADY else f"{name} {feeling.intensity:.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def and_more(number: int) -> str:
    return f", and {number:,} more" if number > 0 else ""


def some_of(names: Sequence[str], limit: int = 10, write: Callable[[str], str] = quote) -> str:
    """List the first few names, and count the rest."""
    return ", ".join(map(write, names[:limit])) + and_more(len(names) - limit)


def span(time: timedelta) -> str:
    seconds = time.total_seconds()
    for unit, length in _UNITS:
        if seconds >= length:
            value = seconds / length
            return f"{round(value, 1 if value < 10 and unit != 'min' else 0):.10g} {unit}"
    return f"{int(seconds)} s"
