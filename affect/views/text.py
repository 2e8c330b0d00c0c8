"""How a caller's text, a label and a span of time are written, wherever they are shown."""

import json
from datetime import timedelta

from affect.core.readings.reading import STEADY
from affect.core.records import Feeling
from affect.core.state import State
from affect.core.temperament import prototype_of

CUSTOM = "custom-feeling"

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def quote(text: str) -> str:
    """A JSON string on one line, with no terminal escape, bidi control or markup left in it."""
    return "".join(
        json.dumps(char)[1:-1] if not char.isprintable() else
        f"\\u{ord(char):04x}" if char in "<>" else char
        for char in json.dumps(text, ensure_ascii=False)
    )  # fmt: skip


def plain(text: str) -> str:
    """A name as it is, or quoted if anything in it needs escaping."""
    quoted = quote(text)
    return text if quoted[1:-1] == text else quoted


def trusted(state: State, label: str) -> str:
    """A label for a prompt: a custom one is a caller's text, and does not get through."""
    known = label == STEADY.name or prototype_of(state.temperament, label)
    return label if known else CUSTOM


def inspected(state: State, label: str) -> str:
    """A label for inspection: a custom one is quoted."""
    return quote(label) if trusted(state, label) == CUSTOM else label


def graded(name: str, feeling: Feeling) -> str:
    return name if feeling == STEADY else f"{name} {feeling.intensity:.2f}"


def span(time: timedelta) -> str:
    seconds = time.total_seconds()
    for unit, length in _UNITS:
        if seconds >= length:
            value = seconds / length
            return f"{round(value, 1 if value < 10 and unit != 'min' else 0):.10g} {unit}"
    return f"{int(seconds)} s"
