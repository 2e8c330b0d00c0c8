"""A store that lasts as long as the process."""

import threading
from collections.abc import Callable

from affect.core.state import State


class MemoryStore:
    """Keeps states in memory: for tests, notebooks and short runs."""

    def __init__(self) -> None:
        self._states: dict[str, State] = {}
        self._lock = threading.Lock()

    def load(self, agent: str) -> State | None:
        """The state last stored, or None."""
        return self._states.get(agent)

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, atomically."""
        with self._lock:
            state = self._states[agent] = change(self._states.get(agent))
            return state

    def agents(self) -> list[str]:
        """The agents that have a state, sorted."""
        return sorted(self._states)

    def delete(self, agent: str) -> None:
        """Remove the agent's state, if there is one."""
        with self._lock:
            self._states.pop(agent, None)
