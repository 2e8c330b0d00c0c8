"""Times as people and programs write them."""

import re
from datetime import UTC, datetime
from numbers import Real

from affect._util import checks
from affect.errors import InvalidInput

_UNIX_SECONDS = re.compile(r"[0-9]{9,}(\.[0-9]+)?")


def parse_time(field: str, value: object) -> datetime:
    """Read an aware datetime, ISO 8601 text with a zone, or Unix seconds."""
    time = value
    try:
        if isinstance(value, str):
            text = value.strip().upper()
            time = float(text) if _UNIX_SECONDS.fullmatch(text) else _iso(text)
        if isinstance(time, Real) and not isinstance(time, bool):
            time = datetime.fromtimestamp(float(time), UTC)
    except (ValueError, OverflowError, OSError):
        pass
    if not isinstance(time, datetime):
        raise InvalidInput(
            f"{field} must be a time such as 2026-01-05T12:00:00Z, or Unix seconds (not "
            f"milliseconds), got {checks.shown(value)}"
        )
    if time.tzinfo is None:
        raise InvalidInput(
            f"{field} needs a time zone: add Z or an offset to {checks.shown(value)}"
        )
    return checks.instant(field, time)


def _iso(text: str) -> datetime:
    # As databases and `date` write it: "12:00:00 UTC", "12:00:00 +0100".
    clock, space, zone = text.rpartition(" ")
    if space and zone in ("UTC", "GMT", "Z"):
        text = clock + "Z"
    elif space and zone.startswith(("+", "-")):
        text = clock + zone
    return datetime.fromisoformat(text)
