"""From a clock's reading to a state's time, which never runs backward.

A clock may be behind the state: it is wrong, or an earlier one was. The state then keeps its own
time, which goes on at that clock's rate, and stores the lag. When the clock is set right, the lag
is dropped, and nothing has aged by it.

`reset` trusts the clock, and sets the state back. It notes how far, in case the clock is wrong.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import attrs

from affect._util import checks
from affect.core.bonds import StoredBond
from affect.core.state import Lag, State
from affect.core.transitions.decay import decay, resume
from affect.errors import InvalidInput
from affect.runtime.names import this_machine

_log = logging.getLogger("affect")

_LEAST_LAG = timedelta(minutes=1)  # below it, time just stands still until the clock catches up
_NOTICEABLE = timedelta(minutes=5)  # from here on a lag is logged, and a reset removes it
# Up to here, machines may simply disagree. Were one to use another's lag, each would age the state
# by the difference, again and again.
_DISAGREEMENT = timedelta(days=1)
# A clock has been set, not run, if one step leaves only this share of its lag, or is this long.
_SET_RIGHT, _LONGEST_STEP = 0.1, timedelta(days=365)
_REMEMBERED = 10_000
_ZERO = timedelta()
_END = datetime.max.replace(tzinfo=UTC)


class Clock:
    """Tells the time of stored states."""

    def __init__(self, read: Callable[[], datetime] | None = None) -> None:
        if read is not None and not callable(read):
            raise InvalidInput(f"clock must be callable, got {checks.shown(read)}")
        self._read = read or partial(datetime.now, UTC)
        # Reads save nothing. So for a stored date, remember its last time and the lag.
        self._last_reads: dict[datetime, tuple[datetime, timedelta]] = {}

    def align(self, stored: State, *, set_back: bool = False) -> tuple[State, datetime]:
        """Return the state with the clock's lag noted, and the time to which it should decay.

        With `set_back`, a state that is ahead of the clock moves to the clock's time.
        """
        reading = checks.instant("the clock's time", self._read())
        if stored.at is None:
            return stored, reading
        moved = stored.lag.set_back if stored.lag else _ZERO
        if moved and (jump := reading - stored.at) >= min(moved * (1 - _SET_RIGHT), _LONGEST_STEP):
            # The clock has jumped toward the state's former date, so the reset trusted a wrong one.
            bonds = _shifted(stored.ties, min(moved, jump))
            rest = Lag(this_machine(), _ZERO, moved - jump) if jump < moved else None
            return attrs.evolve(stored, ties=bonds, lag=rest), reading
        at, behind = self._time_of(stored.at, stored.lag, reading)
        if set_back and behind >= _NOTICEABLE:
            self._last_reads.pop(stored.at, None)
            stored = resume(decay(stored, at), reading)
            at, behind, moved = reading, _ZERO, moved + behind
        lag = Lag(this_machine(), behind, moved) if behind or moved else None
        return stored if lag == stored.lag else attrs.evolve(stored, lag=lag), at

    def _time_of(
        self, dated: datetime, known: Lag | None, reading: datetime
    ) -> tuple[datetime, timedelta]:
        """Return the time that a state has now, and how far the clock is behind that."""
        is_ours = known and (known.by > _DISAGREEMENT or known.machine == this_machine())
        last, lag = self._last_reads.get(dated, (dated, known.by if known and is_ours else _ZERO))
        behind = last - reading
        step = lag - behind  # how far the clock has moved since
        if _ZERO <= step < min(lag * (1 - _SET_RIGHT), _LONGEST_STEP, _END - last):
            last += step
        elif behind < _LEAST_LAG:
            self._last_reads.pop(dated, None)
            return max(reading, dated), _ZERO
        else:
            lag = behind
            if behind >= _NOTICEABLE:
                message = "a state is dated %s, but the clock says %s; its time goes on from there"
                _log.warning(message, last, reading)
        if len(self._last_reads) >= _REMEMBERED:
            self._last_reads.clear()
        self._last_reads[dated] = (last, lag)
        return last, lag


def _shifted(bonds: tuple[StoredBond, ...], by: timedelta) -> tuple[StoredBond, ...]:
    return tuple(attrs.evolve(bond, updated_at=bond.updated_at + by) for bond in bonds)
