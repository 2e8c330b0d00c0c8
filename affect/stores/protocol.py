"""What a store must do, what it may do besides, and the keys by which it knows states."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Protocol, runtime_checkable

from affect._util import warn_once
from affect.core.state import State
from affect.errors import CorruptState
from affect.stores.damage import remains


@runtime_checkable
class Store(Protocol):
    """Keeps one state for each key. Any object with these four methods will do.

    `agent` is `Emotions.key`: a string in which every character counts, tabs and newlines too.
    A store is shared between threads, and raises `StoreError` when it cannot do its job.
    `affect.testing.contract.StoreContract` tests all this.
    """

    def load(self, agent: str) -> State | None:
        """Return the state last stored, or None. Create nothing, and wait for no writer."""

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, with no other update of this agent in between.

        If `change` raises, the error passes through and nothing is stored.
        """

    def agents(self) -> list[str]:
        """Return the keys that have a state, sorted. Users' keys are among them."""

    def delete(self, agent: str) -> None:
        """Remove the state under this key, and any backups and notes."""


@runtime_checkable
class KeepsNotes(Protocol):
    """A store that also keeps notes: texts that an integration needs again in a later process."""

    def notes(self, agent: str) -> dict[str, str]:
        """Return the agent's notes, the least recently kept first. Create nothing."""

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past a limit, drop the least recently kept."""


@runtime_checkable
class KeepsBackups(Protocol):
    """A store that backs up a damaged state before a change replaces it."""

    def delete_backups(self, agent: str, *, holding: Collection[str] | None = None) -> None:
        """Remove the agent's backups: all, or those that hold one of the texts in `holding`."""

    def take_notices(self, agent: str) -> list[str]:
        """Return, once, a message for each time that this object replaced a damaged state."""


class Listing(NamedTuple):
    """What a store holds.

    Attributes:
        keys: The keys that have a state, sorted.
        user_counts: The number of users of each agent that has any.
        unreadable: A message for each state that is too damaged to say whose it is.
    """

    keys: list[str]
    user_counts: dict[str, int]
    unreadable: list[str]


@runtime_checkable
class KeepsUsers(Protocol):
    """A store that finds an agent's users without going through all of its keys."""

    def users(self, agent: str) -> list[str]:
        """Return the names of the agent's users, sorted."""

    def count_users(self, agent: str) -> int:
        """Count the agent's users, including any whose state is damaged."""

    def delete_users(self, agent: str) -> None:
        """Remove the states, backups and notes of all the agent's users, readable or not."""

    def listing(self, *, users: bool = False) -> Listing:
        """List the agents and count their users. With `users`, list the users' keys too."""


def user_key(agent: str, name: str) -> str:
    return f"{agent}\n{name}"


def split_user(key: str) -> tuple[str, str | None]:
    """Return the agent's key and the user's name. The name is None for the agent's own state."""
    agent, newline, name = key.partition("\n")
    return agent, name if newline else None


def digest(key: str) -> str:
    """Hash a key to a short name that is safe in a path or an index."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]


def has_state(store: Store, key: str) -> bool:
    """Say whether there is a state under this key, even a damaged one."""
    try:
        return store.load(key) is not None
    except CorruptState:
        return True


def load_agent(store: Store, key: str, *, warn: bool = True) -> State:
    """Return the state under a key, an empty one if there is none, or what outlasts its damage.

    An agent's users depend on its state, and must not all fail with it.
    """
    try:
        return store.load(key) or State()
    except CorruptState as damage:
        if warn:
            warn_once(f"{damage}. Only its temperament and its erasures are used")
        return remains(damage)


# The optional methods, for a store that may lack them.


def users(store: Store, agent: str) -> list[str]:
    if isinstance(store, KeepsUsers):
        return store.users(agent)
    pairs = map(split_user, store.agents())
    return [name for owner, name in pairs if owner == agent and name is not None]


def count_users(store: Store, agent: str) -> int:
    return store.count_users(agent) if isinstance(store, KeepsUsers) else len(users(store, agent))


def delete_users(store: Store, agent: str) -> None:
    if isinstance(store, KeepsUsers):
        store.delete_users(agent)
    else:
        for name in users(store, agent):
            store.delete(user_key(agent, name))


def delete_backups(store: Store, agent: str, holding: Collection[str]) -> None:
    if isinstance(store, KeepsBackups):
        store.delete_backups(agent, holding=holding)
