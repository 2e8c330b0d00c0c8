"""From an event to the store: what `Emotions` does with each change."""

import logging
from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from functools import partial

import attrs

from affect._util import checks
from affect._util.threads import wait_for_lock
from affect.core import events
from affect.core.events import Event, Step
from affect.core.state import State
from affect.core.step import is_often_idle, with_defaults
from affect.core.step import step as apply_event
from affect.core.temperament import Temperament
from affect.core.transitions.decay import decay, if_ahead_set_back
from affect.core.transitions.forget import name_digest
from affect.core.transitions.restore import restored_for
from affect.core.transitions.switches import select, switch_context
from affect.core.unchecked import edit_state
from affect.errors import CorruptState, InvalidInput
from affect.runtime.change import Change
from affect.runtime.names import this_machine
from affect.stores import MemoryStore, Store
from affect.stores.damage import inherit
from affect.stores.protocol import load_agent, user_key

_log = logging.getLogger("affect")

Listener = Callable[[Change], object]

_USERS_CONTEXT = "default"  # on every machine: a user's requests may reach any worker
_USUAL = Temperament()


def system_clock() -> datetime:
    return datetime.now(UTC)


class Refused(InvalidInput):
    """A mistake in an event, which a model can mend, unlike one in how the host is set up."""


class _NoState(Exception):
    """There is no state to change. What a fresh one needs must be read first, with no lock held."""


@attrs.frozen(kw_only=True, eq=False, repr=False)
class StoredState:
    """An agent's or a user's state in a store, seen from one context, session and audience."""

    store: Store
    agent_key: str
    user: str | None = None
    clock: Callable[[], datetime]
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

    def queue(self) -> Hashable:
        """Name this state among those of all stores, which a server may build for each request."""
        kind = type(self.store)
        # The default repr is an address, which tells apart only what is kept in memory.
        is_telling = kind.__repr__ is not object.__repr__ or kind is MemoryStore
        return repr(self.store) if is_telling else kind.__qualname__, self.key

    def for_user(self, name: str | None, audience: str | None = None) -> "StoredState":
        """Return a user's state, or with None the agent's own."""
        context = self.given_context or (this_machine() if name is None else _USERS_CONTEXT)
        return attrs.evolve(self, user=name, audience=audience, context=context)

    def read(self) -> State:
        return self.selected(self.present(self.store.load(self.key) or self._fresh()))

    def unchanged_by(self, event: Event) -> Step | None:
        """Return the event's step, if it would leave the stored state as it is. Takes no lock."""
        if not is_often_idle(event):
            return None
        stored = self.store.load(self.key) or self._fresh()
        state, event = self._prepare(stored, event)
        step = _step(state, event)
        return step if step.after is step.before and state.at == stored.at else None

    def save(self, event: Event, *, must_exist: bool = False) -> Step:
        """Apply an event under the lock, save the result, and tell the listeners."""
        steps: list[Step]
        set_back_from: datetime | None

        def change(stored: State) -> State:
            nonlocal steps, set_back_from
            state, made = self._prepare(stored, event)
            steps, set_back_from = [], None if state.at == stored.at else stored.at
            # A replay starts from the usual temperament, so a new state records its own too.
            wanted = self.temperament or state.temperament
            if wanted != state.temperament or (state.at is None and wanted != _USUAL):
                switch = events.SwitchTemperament(wanted, at=made.at, context=made.context)
                steps.append(_step(state, switch))
            steps.append(_step(steps[0].after if steps else state, made))
            return steps[-1].after

        after = self.update(change, must_exist=must_exist)
        if set_back_from:
            message = "a state was dated %s, and has been set back to the clock's %s"
            _log.warning(message, set_back_from, after.at)
        for step in steps if self.listeners else ():
            made = self.change_of(step)
            if isinstance(event, events.Restore) and step is steps[-1]:
                inside = select(step.before, None, step.event.audience)
                person = restored_for(inside, event.saved)
                made = attrs.evolve(made, restored=event.saved, restored_for=person)
            is_major = step.episode_id or step.event.action in ("forget_person", "restore")
            self.announce(made, is_minor=not is_major)
        return steps[-1]

    def update(self, change: Callable[[State], State], *, must_exist: bool = False) -> State:
        """Change the stored state under its lock, starting from a fresh one if there is none."""
        fresh = None

        def update(stored: State | None) -> State:
            if stored is None and must_exist:
                raise CorruptState("nothing was changed: the state was damaged or removed just now")
            if (state := stored or fresh) is None:
                raise _NoState
            return change(state)

        locked = partial(wait_for_lock, partial(self.store.update, self.key, update), self.queue)
        try:
            return locked()
        except _NoState:
            left = load_agent(self.store, self.key, warn=False)  # the write reports any damage
            own = None if left.temperament == _USUAL else left.temperament
            fresh = inherit(self._fresh(own), left)
        return locked()

    def present(self, stored: State) -> State:
        """Bring a stored state to now and to this context, with no session or audience selected."""
        at = self._now()
        return switch_context(decay(self._followed(stored, at), at), self.context)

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

    def _now(self) -> datetime:
        return checks.instant("the clock's time", self.clock())

    def _prepare(self, stored: State, event: Event) -> tuple[State, Event]:
        """Return the state that an event meets, and the event with its time and place."""
        reading = self._now()
        event = with_defaults(event, reading, self.context, self.session, self.audience)
        if not isinstance(event.at, datetime):
            raise Refused("a stored state is dated, so at must be a datetime")
        # Events that are dated ahead on purpose must not each age the state by their lead.
        return self._followed(stored, max(reading, event.at)), event

    def _followed(self, stored: State, clock: datetime) -> State:
        state = select(if_ahead_set_back(stored, clock), None, None)
        return state if state.user == self.user else edit_state(state, user=self.user)

    def _fresh(self, temperament: Temperament | None = None) -> State:
        temperament = self.temperament or temperament
        if self.user is None:
            return State(temperament=temperament or _USUAL, context=self.context)
        agent, digest = load_agent(self.store, self.agent_key), name_digest(self.user)
        # Copy old erasure marks, so that only newer erasures block a restore.
        marks = tuple(mark for mark in agent.erased_people if mark.startswith(digest))
        temperament = temperament or agent.temperament
        return State(temperament=temperament, context=self.context, erased_people=marks)


def _step(state: State, event: Event) -> Step:
    try:
        return apply_event(state, event)
    except InvalidInput as error:
        raise Refused(*error.args) from None
