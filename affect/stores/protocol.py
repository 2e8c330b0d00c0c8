"""What a store must do."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from affect.core.state import State


@runtime_checkable
class Store(Protocol):
    """Keeps one state for each agent. Any object with these four methods will do.

    An agent is a string, `Emotions.key`, in which every character counts. A store is shared
    between threads, and raises `StoreError` when it cannot do its job.
    `affect.testing.contract.StoreContract` tests all this.

    The library's stores have three more methods, which it uses where a store has them:
    `delete_backups(agent)`, `notes(agent)` and `keep_notes(agent, notes)`.
    """

    def load(self, agent: str) -> State | None:
        """The state last stored, or None. It creates nothing, and waits for no writer."""

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, with no other update of this agent in between.

        If `change` raises, the error passes through and nothing is stored.
        """

    def agents(self) -> list[str]:
        """The agents that have a state, sorted."""

    def delete(self, agent: str) -> None:
        """Remove the agent's state, and any backups and notes."""
