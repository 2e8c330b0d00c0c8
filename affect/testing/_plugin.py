"""The pytest plugin. It imports `affect` only when a test asks for one of its fixtures."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from affect import Emotions
    from affect.testing import ManualClock


@pytest.fixture
def emotions_clock() -> ManualClock:
    """The clock of the `emotions` fixture. It stands still until you `advance` it."""
    from affect.testing import ManualClock

    return ManualClock()


@pytest.fixture
def emotions(emotions_clock: ManualClock) -> Emotions:
    """A new agent in memory, which touches neither the home directory nor the wall clock."""
    from affect import Emotions
    from affect.stores import MemoryStore

    return Emotions("test", store=MemoryStore(), clock=emotions_clock, context="default")
