"""A store that lasts as long as the process."""

import os
import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

from affect.core.state import State
from affect.stores.document import check_notes, merge_notes, read_notes


class MemoryStore:
    """Keeps states in memory: for tests, notebooks and short runs. A copy shares nothing."""

    def __init__(self) -> None:
        self._states: dict[str, State] = {}
        self._notes: dict[str, bytes] = {}
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may copy one while held

    def __getstate__(self) -> dict[str, Any]:
        own = {"_states": self._states.copy(), "_notes": self._notes.copy(), "_locks": None}
        return vars(self) | own

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _locks={})

    def load(self, agent: str) -> State | None:
        """Return the state last stored, or None."""
        return self._states.get(agent)

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, atomically."""
        with self._lock():
            state = self._states[agent] = change(self._states.get(agent))
            return state

    def agents(self) -> list[str]:
        """Return the keys that have a state, sorted."""
        return sorted(self._states)

    def delete(self, agent: str) -> None:
        """Remove the agent's state and notes, if there are any."""
        with self._lock():
            self._states.pop(agent, None)
            self._notes.pop(agent, None)

    def delete_backups(self, agent: str, *, holding: Collection[str] | None = None) -> None:
        """Do nothing: a state in memory is never corrupt, so it has no backups."""

    def take_notices(self, agent: str) -> list[str]:
        """Return no notices: a state in memory is never corrupt."""
        return []

    def notes(self, agent: str) -> dict[str, str]:
        """Return the agent's notes, the least recently kept first."""
        return read_notes(self._notes.get(agent))

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past a limit, drop the least recently kept."""
        check_notes(notes)
        with self._lock():
            self._notes[agent] = merge_notes(self._notes.get(agent), notes)

    def _lock(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())
