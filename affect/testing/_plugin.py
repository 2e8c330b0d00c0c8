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


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    """Show how two of our records differ. Their reprs cannot, since they leave texts out."""
    sample = left[0] if isinstance(left, tuple | list) and left else left
    if op != "==" or type(left) is not type(right):
        return None
    if not type(sample).__module__.startswith("affect.core."):
        return None
    from affect.testing._compare import differences

    if isinstance(left, list) and isinstance(right, list):
        left, right = tuple(left), tuple(right)
    found = list(differences(type(sample).__name__, left, right, 0.0))
    return [f"{left!r:.100} == {right!r:.100}", *found] if found else None
