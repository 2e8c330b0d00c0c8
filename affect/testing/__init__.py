"""Aids for testing an agent that uses `affect`.

`affect.testing.strategies` has hypothesis strategies, and `affect.testing.contract` a suite for
a store of your own. The fixtures `emotions` and `emotions_clock` come as a pytest plugin.
"""

from affect.testing._clock import ManualClock
from affect.testing._compare import assert_close

__all__ = ["ManualClock", "assert_close"]
