"""From a clock's reading to a state's time, which never runs backward.

A clock may be behind the state: it is wrong, or an earlier one was. The state then keeps its own
time, which goes on at that clock's rate, and stores the lag. When the clock is set right, the lag
is dropped, and nothing has aged by it.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.state import Lag, State
from affect.runtime.names import this_machine

_log = logging.getLogger("affect")

_LEAST_LAG = timedelta(minutes=1)  # below it, time just stands still until the clock catches up
_WORTH_A_WARNING = timedelta(minutes=5)
# Up to here, machines may simply disagree. Were one to use another's lag, each would age the state
# by the difference, again and again.
_DISAGREEMENT = timedelta(days=1)
_SET_RIGHT = 0.1  # a clock that leaves only this share of its lag in one step has been set, not run
_END = datetime.max.replace(tzinfo=UTC)


class Clock:
    """Tells the time of one stored state."""

    def __init__(self, read: Callable[[], datetime] | None = None) -> None:
        if read is not None and not callable(read):
            raise InvalidInput(f"clock must be callable, got {checks.shown(read)}")
        self.read = read or partial(datetime.now, UTC)
        # Reads save nothing. So remember a stored date, the time last told for it, and the lag.
        self._told: tuple[datetime, datetime, Lag] | None = None

    def time_of(self, stored: State | None) -> tuple[datetime, Lag | None]:
        """Return the time that the state has now, and how far the clock is behind that."""
        reading = checks.instant("the clock's time", self.read())
        if stored is None or stored.at is None or (reading >= stored.at and not self._told):
            return reading, None
        last, lag = stored.at, stored.lag
        if lag and lag.by <= _DISAGREEMENT and lag.machine != this_machine():
            lag = None
        if (told := self._told) and told[0] == stored.at:
            _, last, lag = told
        behind = last - reading
        if lag and lag.by * _SET_RIGHT < behind <= lag.by and lag.by < _END - reading:
            last = reading + lag.by
        elif behind < _LEAST_LAG:
            self._told = None
            return max(reading, stored.at), None
        else:
            lag = Lag(this_machine(), behind)
            if behind >= _WORTH_A_WARNING:
                message = "a state is dated %s, but the clock says %s; its time goes on from there"
                _log.warning(message, last, reading)
        self._told = (stored.at, last, lag)
        return last, lag
