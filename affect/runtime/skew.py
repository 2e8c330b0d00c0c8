"""What to do about a stored state that is dated after the clock's time."""

import logging
from datetime import datetime, timedelta

from affect.core.state import State
from affect.core.transitions.decay import restamp

_log = logging.getLogger("affect")

_NOTED = timedelta(minutes=5)
# Up to here time stands still. Were a state restamped sooner, each change by a worker whose clock
# is hours ahead would age it by those hours again, and the two could share no streak.
_TOLERATED = timedelta(days=1)


class Skew:
    """Watches one agent's state."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._has_warned = False
        self._first_seen: tuple[datetime, datetime] | None = None  # a wrong date, and when

    def corrected(self, stored: State, now: datetime, *, insist: bool = False) -> State:
        """`stored`, set back if it is too far ahead; with `insist`, if it is noticeably so."""
        if stored.at is None or (lead := stored.at - now) < _NOTED:
            self._has_warned = False
            return stored
        is_wrong = insist or lead > _TOLERATED
        if not self._has_warned:
            self._has_warned = True
            remedy = "restamped" if is_wrong else "time stands still until then, or until a reset"
            _log.warning(
                "%r is dated %s, but the clock says %s: %s", self._agent, stored.at, now, remedy
            )
        if not is_wrong:
            return stored
        # Reads save nothing, so unless this is remembered, each would find the state brand new.
        seen = self._first_seen
        if seen is None or seen[0] != stored.at or seen[1] > now:
            seen = self._first_seen = (stored.at, now)
        return restamp(stored, seen[1])
