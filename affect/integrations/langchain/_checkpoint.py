"""A state in a LangGraph checkpoint, as plain JSON data.

Tools run in parallel on one snapshot, so they write only their events, which have digests in place
of arguments and outputs. The next model step folds those into the state.
"""

import logging
from collections.abc import Callable
from datetime import datetime
from itertools import chain
from typing import Any, TypedDict

from affect import Emotions, InvalidInput, State, Temperament, from_dict, step, to_dict

KEY = "affect"

# A thread may go on in another process, on another machine or under another id.
_CONTEXT = _SESSION = "thread"

_log = logging.getLogger("affect")


class Saved(TypedDict, total=False):
    state: dict[str, Any]
    calls: dict[str, list[dict[str, Any]]]  # the events since, by the id of their tool call


def merge(old: Saved, new: Saved) -> Saved:
    """Merge an update into the saved value. A new state includes all the events before it."""
    return new if "state" in new else old | {"calls": old.get("calls", {}) | new.get("calls", {})}


def _is_outcome(events: list[dict[str, Any]]) -> bool:
    return any(event.get("type") == "tool" for event in events)


class ThreadStore:
    """A `Store` of one state, for one step.

    It reads on first use, so that a checkpoint which cannot be read is a fault of the store: that
    is logged, the run goes on, and nothing is overwritten.
    """

    def __init__(self, saved: Saved, temperament: Temperament | None = None) -> None:
        self._saved = saved
        self._temperament = temperament or Temperament()
        self._read: State | None = None
        self._state: State | None = None

    def __repr__(self) -> str:
        return "ThreadStore(...)"  # The same at every step: a `Host` knows a store by its repr.

    def emotions(self, clock: Callable[[], datetime] | None, profile: str) -> Emotions:
        """Return the thread's agent. `profile` keeps a judge's memory of each thread apart."""
        return Emotions(
            KEY, store=self, clock=clock, context=_CONTEXT, session=_SESSION, profile=profile
        )

    def checkpoint_update(self) -> Saved | None:
        """Return what to save in the checkpoint, or None if nothing has changed."""
        if self._state is None or (self._state is self._read and not self._saved.get("calls")):
            return None
        return {"state": to_dict(self._state)}

    def load(self, agent: str = KEY) -> State:
        if self._state is None:
            self._read = from_dict(self._saved["state"]) if "state" in self._saved else None
            state = self._read or State(temperament=self._temperament, context=_CONTEXT)
            # The model's own calls come first, for it has been told the ids of their episodes.
            calls = sorted(self._saved.get("calls", {}).values(), key=_is_outcome)
            for event in chain.from_iterable(calls):
                try:
                    state = step(state, event).after
                except InvalidInput as error:
                    _log.warning("leaving out an event of a checkpoint: %s", error)
            self._state = state
        return self._state

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        self._state = change(self.load())
        return self._state

    def agents(self) -> list[str]:
        return [KEY]

    def delete(self, agent: str) -> None:
        self._state = State(temperament=self._temperament, context=_CONTEXT)
