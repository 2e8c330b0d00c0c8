"""Aids for testing an agent that uses `affect`.

`affect.testing.strategies` has hypothesis strategies, and `affect.testing.contract` a suite for
a store of your own. The fixtures `emotions` and `emotions_clock` come as a pytest plugin.
"""

from datetime import UTC, datetime, timedelta

from affect._util import checks
from affect.testing._compare import assert_close

__all__ = ["ManualClock", "assert_close"]


class ManualClock:
    """A clock that moves only when told to. It starts at `start`, or as 2026 begins in UTC."""

    def __init__(self, start: datetime = datetime(2026, 1, 1, tzinfo=UTC)) -> None:
        self._now = checks.instant("start", start)

    def __call__(self) -> datetime:
        return self._now

    def __repr__(self) -> str:
        return f"<ManualClock {self._now.isoformat()}>"

    def advance(self, time: timedelta = timedelta(), /, **parts: float) -> datetime:
        """Move by a timedelta, or by its keywords, as in `advance(hours=8)`. Returns the new time.

        A negative amount sets the clock back, as happens to real ones.
        """
        self._now += checks.instance("time", time, timedelta) + timedelta(**parts)
        return self._now
