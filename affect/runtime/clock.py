"""From a clock's reading to a state's time, which never runs backward.

A clock may be behind the state: it is wrong, or an earlier one was. The state then keeps its own
time, which goes on at that clock's rate, and stores the lag. When the clock is set right, the lag
is dropped, and nothing has aged by it.

`reset` takes the clock's word, and sets the state back. It stores that as a negative lag.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.state import Lag, State
from affect.core.transitions.decay import decay, resume
from affect.runtime.names import this_machine

_log = logging.getLogger("affect")

_LEAST_LAG = timedelta(minutes=1)  # below it, time just stands still until the clock catches up
_WORTH_A_WARNING = timedelta(minutes=5)
# Up to here, machines may simply disagree. Were one to use another's lag, each would age the state
# by the difference, again and again.
_DISAGREEMENT = timedelta(days=1)
_SET_RIGHT = 0.1  # a clock that leaves only this share of its lag in one step has been set, not run
_ZERO = timedelta()
_END = datetime.max.replace(tzinfo=UTC)


class Clock:
    """Tells the time of one stored state."""

    def __init__(self, read: Callable[[], datetime] | None = None) -> None:
        if read is not None and not callable(read):
            raise InvalidInput(f"clock must be callable, got {checks.shown(read)}")
        self.read = read or partial(datetime.now, UTC)
        # Reads save nothing. So remember a stored date, the time last told for it, and the lag.
        self._told: tuple[datetime, datetime, Lag] | None = None

    def align(self, stored: State, *, set_back: bool = False) -> tuple[State, datetime]:
        """Return the state with the clock's lag noted, and the time to which it should decay.

        With `set_back`, a state that is ahead of the clock moves to the clock's time.
        """
        reading = checks.instant("the clock's time", self.read())
        if stored.at is None:
            return stored, reading
        if stored.lag and stored.lag.by < _ZERO:  # it was set back
            if reading - stored.at >= -stored.lag.by * (1 - _SET_RIGHT):
                return _spare_bonds(stored, min(-stored.lag.by, reading - stored.at)), reading
            if stored.at - reading < _LEAST_LAG:
                return stored, max(reading, stored.at)
        at, lag = self._time_of(stored.at, stored.lag, reading)
        if set_back and lag:
            self._told = None
            moved = resume(decay(stored, at), reading)
            return attrs.evolve(moved, lag=Lag(lag.machine, -lag.by)), reading
        return stored if lag == stored.lag else attrs.evolve(stored, lag=lag), at

    def _time_of(
        self, dated: datetime, lag: Lag | None, reading: datetime
    ) -> tuple[datetime, Lag | None]:
        """Return the time that a state has now, and how far the clock is behind that."""
        last = dated
        if lag and lag.by <= _DISAGREEMENT and lag.machine != this_machine():
            lag = None
        if (told := self._told) and told[0] == dated:
            _, last, lag = told
        behind = last - reading
        if lag and lag.by * _SET_RIGHT < behind <= lag.by and lag.by < _END - reading:
            last = reading + lag.by
        elif behind < _LEAST_LAG:
            self._told = None
            return max(reading, dated), None
        else:
            lag = Lag(this_machine(), behind)
            if behind >= _WORTH_A_WARNING:
                message = "a state is dated %s, but the clock says %s; its time goes on from there"
                _log.warning(message, last, reading)
        self._told = (dated, last, lag)
        return last, lag


def _spare_bonds(stored: State, jump: timedelta) -> State:
    """The clock is back at the state's former date, so the date was right, and no time passed."""
    bonds = tuple(attrs.evolve(bond, updated_at=bond.updated_at + jump) for bond in stored.ties)
    return attrs.evolve(stored, ties=bonds, lag=None)
