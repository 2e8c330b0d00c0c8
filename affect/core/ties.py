"""A bond as a state keeps it: as it was when it last changed.

Bonds fade when they are read, not in `decay`, which so costs the same with a thousand as with none.
"""

from datetime import datetime, timedelta

import attrs

from affect.core import checks
from affect.core.records import Ranges, settle, settle_numbers

BOND_RANGES: Ranges = (("liking", -1, 1), ("trust", -1, 1), ("familiarity", 0, 1))

_COUNT_RANGES: Ranges = (("gains", 0, checks.COUNT_LIMIT), ("losses", 0, checks.COUNT_LIMIT))


@attrs.frozen(kw_only=True, repr=False)
class Tie:
    """`gains` and `losses` count the recent good and bad events."""

    person: str
    updated_at: datetime | timedelta
    liking: float = 0.0
    trust: float = 0.0
    familiarity: float = 0.0
    gains: float = 0.0
    losses: float = 0.0

    def __attrs_post_init__(self) -> None:
        settle(self, "person", checks.name("person", self.person))
        settle(self, "updated_at", checks.moment("updated_at", self.updated_at))
        settle_numbers(self, BOND_RANGES + _COUNT_RANGES)

    def __repr__(self) -> str:
        return f"<Tie liking {self.liking:.2f}, trust {self.trust:.2f}>"
