"""What ties an agent to its archives: its state lists them, so that any erasure can find them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import attrs

from affect._util import checks
from affect.core.mechanics.history import session_mark
from affect.core.records import Episode
from affect.core.state import State, with_archives
from affect.core.transitions.forget import name_digest
from affect.core.transitions.restore import erased_since
from affect.errors import CorruptState, InvalidInput, StoreError
from affect.runtime.stored import Listener, StoredState
from affect.views.text import quote

if TYPE_CHECKING:
    from affect.runtime.emotions import Emotions


class Attachment:
    """What an open archive needs of its agent. Each erasure calls `erase`, which may raise."""

    def __init__(self, emotions: "Emotions", address: str, erase: Listener) -> None:
        stored = emotions._stored
        self.agent_key, self.user = stored.agent_key, stored.user
        self._agent, self._address, self._erase = stored.for_user(None), address, erase
        self._was_registered = False
        stored.archives[erase] = address

    def detach(self) -> None:
        self._agent.archives.pop(self._erase, None)

    def register(self) -> None:
        """List the archive in the agent's state. Call this before sending an episode."""

        def add(state: State) -> State:
            dated = state if state.at else self._agent.present(state)
            return with_archives(dated, (*state.archives, self._address))

        try:
            state = self._agent.store.load(self.agent_key)
            if state is None or self._address not in state.archives:
                self._agent.update(add, must_exist=state is not None)
            self._was_registered = True
        except CorruptState:
            pass  # the state that replaces it will be told, with its first episode
        except StoreError:
            if not self._was_registered:
                raise

    def follow(
        self, user: str | None, state: State, episode: Episode
    ) -> Callable[[], Episode | None]:
        """Return a function that gives the episode's latest form, or None once it is erased.

        An episode may wait long to be sent, while other threads and processes change the state.
        """
        key = self._agent.for_user(user).key
        people = {name for name in (user, episode.audience, episode.toward) if name}
        digests = tuple(map(name_digest, people))
        then = State(erased_people=tuple(m for m in state.erased_people if m.startswith(digests)))

        def latest() -> Episode | None:
            with suppress(StoreError):
                if (now := self._agent.store.load(key)) is None:
                    return None
                for each in now.episodes:
                    if (each.id, each.opened_at) == (episode.id, episode.opened_at):
                        return each
                if episode.id in now.erased_episodes or erased_since(now, then, people):
                    return None
            return episode  # it was only evicted

        return latest


def listed_in(agent: StoredState) -> tuple[str, ...]:
    """Return the archives that the agent's stored state lists. A damaged state raises."""
    return (agent.store.load(agent.key) or State()).archives


def erasers(stored: StoredState, known: tuple[str, ...]) -> list[tuple[Listener, str]]:
    """Return a function that erases, with its address, for each attached or listed archive."""
    found = dict(stored.archives)
    for address in known:
        if address not in found.values():
            from affect.integrations.hindsight._erasing import erase_at

            found[partial(erase_at, address, stored.agent_key)] = address
    return list(found.items())


def forget_archive(stored: StoredState, url: str) -> None:
    """Take an archive off the agent's list."""
    address, agent = checks.text("url", url).rstrip("/"), stored.for_user(None)
    known = listed_in(agent)
    if address not in known:  # not quoted, since it may hold a password
        listed = ", ".join(map(quote, known)) or "none"
        raise InvalidInput(f"the agent has no archive at that URL; it has {listed}")

    def remove(state: State) -> State:
        return attrs.evolve(state, archives=tuple(a for a in state.archives if a != address))

    agent.update(remove, must_exist=True)


def cause_mark(session: str) -> str:
    """Return what `Episode.written_in` holds if the cause was written in this session."""
    return session_mark("cause", checks.name("session", session))
