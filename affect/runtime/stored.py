"""From an event to the store: what `Emotions` does with each change."""

import logging
from collections.abc import Callable
from datetime import datetime

import attrs

from affect.core import events
from affect.core.events import Event, Step
from affect.core.state import State
from affect.core.temperament import Temperament
from affect.core.transitions.decay import decay
from affect.core.transitions.switches import select, switch_context, switch_temperament
from affect.errors import CorruptState, InvalidInput
from affect.runtime import users
from affect.runtime.change import Change
from affect.runtime.clock import Clock
from affect.runtime.names import this_machine
from affect.stores import Store
from affect.stores.protocol import user_key

_log = logging.getLogger("affect")

Listener = Callable[[Change], object]


class Refused(InvalidInput):
    """A mistake in an event, which a model can mend, unlike one in how the host is set up."""


class _NoState(Exception):
    """A user has no state yet. The agent's must be read first, and not under the user's lock."""


@attrs.frozen(kw_only=True, eq=False, repr=False)
class StoredState:
    """An agent's or a user's state in a store, seen from one context, session and audience."""

    store: Store
    agent_key: str
    user: str | None = None
    clock: Clock
    context: str
    given_context: str | None
    temperament: Temperament | None
    session: str | None
    audience: str | None
    # Copies share these. Each has a flag for whether it wants minor changes too.
    listeners: dict[object, tuple[Listener, bool]] = attrs.field(factory=dict)

    @property
    def key(self) -> str:
        return self.agent_key if self.user is None else user_key(self.agent_key, self.user)

    def for_user(self, name: str | None, audience: str | None = None) -> "StoredState":
        """Return a user's state, or with None the agent's own."""
        context = self.given_context or (this_machine() if name is None else users.CONTEXT)
        return attrs.evolve(self, user=name, audience=audience, context=context)

    def read(self) -> State:
        return self.selected(self.present(self.store.load(self.key) or self._fresh()))

    def unchanged_by(self, event: Event) -> State | None:
        """Return the stored state if the event would leave it as it is. This takes no lock."""
        if not events.is_often_idle(event):
            return None
        stored = self.store.load(self.key) or self._fresh()
        if isinstance(event, events.Inspect):
            return stored
        # There is no need to decay first: decay cannot make an idle event matter.
        state = switch_context(stored, event.context or self.context)
        state = select(state, event.session or self.session, event.audience or self.audience)
        is_idle = event._apply(state) is state and self.clock.align(stored)[0] is stored
        return stored if is_idle else None

    def save(self, event: Event, *, must_exist: bool = False) -> Step:
        """Apply an event under the lock, save the result, and tell the listeners."""
        step: Step

        def change(stored: State) -> State:
            nonlocal step
            step = self.step(stored, event, self.temperament)
            return step.after

        self.update(change, must_exist=must_exist)
        if self.listeners:
            is_minor = step.episode_id is None and not isinstance(event, events.ForgetPerson)
            self.announce(self.change_of(step), is_minor=is_minor)
        return step

    def update(self, change: Callable[[State], State], *, must_exist: bool = False) -> State:
        """Change the stored state under its lock, starting from a fresh one if there is none."""
        fresh = None

        def update(stored: State | None) -> State:
            if stored is None and must_exist:
                raise CorruptState("nothing was changed: the state was damaged or removed just now")
            if stored is None and fresh is None and self.user is not None:
                raise _NoState
            return change(stored or fresh or self._fresh())

        try:
            return self.store.update(self.key, update)
        except _NoState:
            fresh = self._fresh()
        return self.store.update(self.key, update)

    def step(self, stored: State, event: Event, temperament: Temperament | None = None) -> Step:
        state, at = self.clock.align(stored, set_back=isinstance(event, events.Reset))
        event = events.with_defaults(event, at, self.context, self.session, self.audience)
        state = select(state, None, None)
        if temperament is not None and temperament != state.temperament:
            # The time so far has passed under the old temperament.
            state = switch_temperament(decay(state, event.at or at), temperament)
        try:
            if not isinstance(event.at, datetime):
                raise InvalidInput("a stored state is dated, so at must be a datetime")
            return events.step(state, event)
        except InvalidInput as error:
            raise Refused(*error.args) from None

    def present(self, stored: State) -> State:
        """Bring a stored state to now and to this context, with no session or audience selected."""
        state, at = self.clock.align(stored)
        return select(switch_context(decay(state, at), self.context), None, None)

    def selected(self, state: State) -> State:
        return select(state, self.session, self.audience)

    def change_of(self, step: Step) -> Change:
        return Change(
            action=step.event.action,
            episode_id=step.episode_id,
            before=step.before,
            after=step.after,
            event=step.event,
            user=self.user,
        )

    def announce(self, change: Change, *, is_minor: bool = False) -> None:
        for listener, wants_every in list(self.listeners.values()):
            try:
                if wants_every or not is_minor:
                    listener(change)
            except Exception:
                _log.exception("a listener failed on %s", change.action)

    def _fresh(self) -> State:
        if self.user is None:
            return State(temperament=self.temperament or Temperament(), context=self.context)
        agent = self.store.load(self.agent_key) or State()
        return users.first_state(self.user, agent, self.temperament, self.context)
