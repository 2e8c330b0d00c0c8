"""One agent, a store and a clock: the pure core, made to last."""

import copy
import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from types import EllipsisType
from typing import Any, Literal, Self

import attrs

from affect.core import checks, events
from affect.core.errors import InvalidInput
from affect.core.events import Event, Step
from affect.core.mechanics.bonds import Bond, bond, bonds
from affect.core.readings.expression import expression
from affect.core.readings.reading import Reading, inspect
from affect.core.records import Appraisal
from affect.core.state import State
from affect.core.stuck import digests
from affect.core.temperament import Temperament
from affect.core.transitions import outcomes
from affect.core.transitions.decay import decay
from affect.core.transitions.feel import switch_context, switch_temperament
from affect.formats import lines, tool
from affect.runtime.change import Change
from affect.runtime.names import key_of, split_key, this_machine
from affect.runtime.observation import Observation
from affect.runtime.skew import Skew
from affect.stores import FileStore, Store
from affect.views.explanation import Explanation, explain
from affect.views.prompt import prompt_block
from affect.views.report import report, status_line

_log = logging.getLogger("affect")

_Listener = Callable[[Change], object]


class _Refused(InvalidInput):
    """The event's own mistake, as opposed to one in how the host set things up."""


class Emotions:
    """An agent's lasting affect. Threads may share one, and processes may share its store.

    Each change makes an event, decays the stored state to now, applies the event, saves the
    result and returns it. Reads write nothing. A pickled copy has no listeners.

    Args:
        agent: The agent's name.
        store: Defaults to `FileStore()`.
        clock: Returns an aware datetime. Defaults to the system's.
        context: Defaults to a hash of `OMP_EMOTION_CONTEXT`, or else of the host name.
        temperament: Replaces the stored one at the next change. Without it, the stored one holds.
        profile: Keeps agents of the same name apart.
        session: The conversation or subagent, by which being stuck is judged.
        audience: Who is listening. Without it, the owner, who sees everything.
    """

    def __init__(
        self,
        agent: str,
        *,
        store: Store | None = None,
        clock: Callable[[], datetime] | None = None,
        context: str | None = None,
        temperament: Temperament | None = None,
        profile: str | None = None,
        session: str | None = None,
        audience: str | None = None,
    ) -> None:
        self._key = key_of(agent, profile)
        # Not isinstance(store, Store), which is slow, and servers build one of these per request.
        if store is not None and (isinstance(store, type) or not hasattr(store, "load")):
            kind = f"the class {store.__name__}" if isinstance(store, type) else type(store)
            raise InvalidInput(f"store must be a Store, such as FileStore(), got {kind}")
        if clock is not None and not callable(clock):
            raise InvalidInput(f"clock must be callable, got {checks.shown(clock)}")
        if temperament is not None:
            checks.instance("temperament", temperament, Temperament)
        self._store = FileStore() if store is None else store
        self._clock = clock or partial(datetime.now, UTC)
        self._context = this_machine() if context is None else checks.name("context", context)
        self._temperament = temperament
        self._session = checks.optional_name("session", session)
        self._audience = checks.optional_name("audience", audience)
        self._listeners: dict[object, tuple[_Listener, bool]] = {}
        self._skew = Skew(self.agent)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_listeners": {}}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        added = {"_session": None, "_audience": None, "_skew": Skew(split_key(fields["_key"])[0])}
        vars(self).update(added | fields | {"_listeners": {}})

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(self.__getstate__(), memo))
        twin._listeners = dict(self._listeners)
        return twin

    def __repr__(self) -> str:
        profile = "" if self.profile is None else f", profile={self.profile!r}"
        return f"Emotions({self.agent!r}{profile}, store={self._store!r})"

    @property
    def agent(self) -> str:
        """The agent's name."""
        return split_key(self._key)[0]

    @property
    def profile(self) -> str | None:
        """The agent's profile, if it has one."""
        return split_key(self._key)[1]

    @property
    def key(self) -> str:
        """What the store knows the agent by: its name, and after a tab its profile, if any."""
        return self._key

    @property
    def store(self) -> Store:
        """Where the state is kept."""
        return self._store

    @property
    def session(self) -> str | None:
        """The session, if there is one."""
        return self._session

    @property
    def audience(self) -> str | None:
        """Who is listening, or None for the owner."""
        return self._audience

    def within(
        self,
        *,
        session: str | EllipsisType | None = ...,
        audience: str | EllipsisType | None = ...,
    ) -> Self:
        """The same agent, store and listeners, for another session or audience.

        What is left out stays, and None leaves it. This object does not change.
        """
        twin = copy.copy(self)
        if session is not ...:
            twin._session = checks.optional_name("session", session)
        if audience is not ...:
            twin._audience = checks.optional_name("audience", audience)
        return twin

    # Reads

    def state(self) -> State:
        """The stored state, decayed to now, with this context, session and audience selected.

        Its readings respect the audience, but the record itself holds every person's texts: never
        send it, or one that a change returns, to a listener.
        """
        stored, now = self._store.load(self._key), self._now()
        return self._selected(switch_context(decay(self._found(stored, now), now), self._context))

    def inspect(self) -> Reading:
        """See `affect.inspect`."""
        return inspect(self.state())

    def explain(self) -> Explanation:
        """See `affect.explain`."""
        return explain(self.state())

    def prompt_block(self, *, mode: Literal["full", "tendencies"] = "full") -> str:
        """See `affect.prompt_block`."""
        return prompt_block(self.state(), mode=mode)

    def report(self) -> str:
        """See `affect.report`."""
        return report(self.state())

    def status_line(self) -> str:
        """See `affect.status_line`."""
        return status_line(self.state())

    def expression(self) -> dict[str, float]:
        """See `affect.expression`."""
        return expression(self.state())

    def bond(self, person: str) -> Bond:
        """See `affect.bond`."""
        return bond(self.state(), person)

    def bonds(self) -> tuple[Bond, ...]:
        """See `affect.bonds`."""
        return bonds(self.state())

    # Changes

    def apply(self, event: Event | Mapping[str, Any]) -> Step:
        """Apply one of `affect.events`, or a log line as a mapping, and save the result.

        An event without `at` happens now; one without a context, session or audience gets this
        object's. A plain success with nothing to resolve takes no lock and writes nothing.
        """
        try:
            return self._apply(lines.Reader().event(event))
        except _Refused as error:
            raise InvalidInput(*error.args) from None

    def feel(
        self,
        feelings: Mapping[str, float],
        *,
        cause: str,
        appraisal: Appraisal | None = None,
        toward: str | None = None,
    ) -> State:
        """See `affect.feel`."""
        event = events.Feel(feelings, cause=cause, appraisal=appraisal, toward=toward)
        return self.apply(event).after

    def reappraise(
        self,
        episode_id: str,
        *,
        interpretation: str,
        feelings: Mapping[str, float] | None = None,
        appraisal: Appraisal | None = None,
        resolve: bool = False,
    ) -> State:
        """See `affect.reappraise`."""
        event = events.Reappraise(
            episode_id,
            interpretation=interpretation,
            feelings=feelings,
            appraisal=appraisal,
            resolve=resolve,
        )
        return self.apply(event).after

    def resolve(
        self,
        episode_id: str,
        *,
        resolution: str | None = None,
        feelings: Mapping[str, float] | None = None,
    ) -> State:
        """See `affect.resolve`."""
        event = events.Resolve(episode_id, resolution=resolution, feelings=feelings)
        return self.apply(event).after

    def regulate(self, strategy: str, *, reason: str | None = None) -> State:
        """See `affect.regulate`."""
        return self.apply(events.Regulate(strategy, reason=reason)).after

    def reset(self, *, reason: str | None = None) -> State:
        """See `affect.reset`. It also sets back a state that a wrong clock has dated ahead."""
        return self.apply(events.Reset(reason=reason)).after

    def expect(self, goal: str, *, likelihood: float, importance: float | None = None) -> State:
        """See `affect.expect`."""
        return self.apply(events.Expect(goal, likelihood=likelihood, importance=importance)).after

    def forget(self, episode_id: str) -> State:
        """See `affect.forget`."""
        return self.apply(events.Forget(episode_id)).after

    def intervene(self) -> State:
        """See `affect.intervene`. With nothing to ease, it writes nothing."""
        return self.apply(events.Intervene()).after

    def introduce(
        self,
        person: str,
        *,
        liking: float | None = None,
        trust: float | None = None,
        familiarity: float | None = None,
    ) -> State:
        """See `affect.introduce`."""
        event = events.Introduce(person, liking=liking, trust=trust, familiarity=familiarity)
        return self.apply(event).after

    def witness(self, person: str, *, fortune: float, cause: str) -> State:
        """See `affect.witness`."""
        return self.apply(events.Witness(person, fortune=fortune, cause=cause)).after

    def forget_person(self, person: str) -> State:
        """See `affect.forget_person`. The agent's backups are deleted too."""
        return self.apply(events.ForgetPerson(person)).after

    def observe(
        self,
        *,
        tool: str | None = None,
        model: str | None = None,
        ok: bool | None,
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
    ) -> None:
        """See `affect.observe`. A plain success with nothing to resolve writes nothing."""
        is_bare = arguments is None and output is None and batch is None
        if ok is True and is_bare and self._session is None and self._is_at_ease(tool, model):
            return
        self.apply(
            events.Observe(
                tool=tool, model=model, ok=ok, arguments=arguments, output=output, batch=batch
            )
        )

    def observing(
        self,
        *,
        tool: str | None = None,
        model: str | None = None,
        ignore: type[BaseException] | tuple[type[BaseException], ...] = (),
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
    ) -> Observation:
        """Observe the call inside a `with` or `async with` block, whose target takes `output`.

        An exception is a failure, and passes through; with details or a session, its digest is the
        result. Cancellation and the exceptions in `ignore` count as neither failure nor success.
        A fault of ours is logged, never raised.
        """
        _, name = outcomes.either(tool, model)
        # Only the type: a name that is blank or too long may be the model's doing, and is logged.
        name = checks.instance("the tool's or model's name", name, str)
        for kind in ignore if isinstance(ignore, tuple) else (ignore,):
            if not (isinstance(kind, type) and issubclass(kind, BaseException)):
                raise InvalidInput(
                    f"ignore must be an exception class, or a tuple, got {checks.shown(kind)}"
                )
        # At once, for the tool may change its arguments.
        call = None if arguments is None else digests.of_call(name, arguments)

        def observe(ok: bool, output: object) -> None:
            if call is None:
                self.observe(tool=tool, model=model, ok=ok, output=output, batch=batch)
            else:
                self.apply(
                    events.Observe(
                        tool=tool, model=model, ok=ok, call=call, output=output, batch=batch
                    )
                )

        return Observation(observe, ignore, output, is_detailed=bool(call or self._session))

    def call(self, arguments: Mapping[str, Any] | str) -> tool.ToolResult:
        """Run one call of the model's tool. See `affect.call`.

        Errors that the model cannot mend, such as a store's or a clock's, are raised.
        """
        try:
            event = tool.parse(arguments, audience=self._audience)
        except InvalidInput as error:
            return tool.refusal(error)
        try:
            return tool.answer(self._apply(event))
        except _Refused as error:
            return tool.refusal(error)

    def restore(self, state: State) -> State:
        """Store an earlier state in place of the present one, as for a regenerated reply.

        It replaces the whole, whatever the audience: this also undoes what other writers and other
        people did since, and brings back anyone forgotten since. Time goes on from the state's
        own, and no episode id is used twice. Returns the state as of now.
        """
        restored = events.select(checks.instance("state", state, State), None, None)
        before: State

        def change(stored: State | None) -> State:
            nonlocal before
            now = self._now()
            before = decay(self._found(stored, now), now)
            opened = max(before.episodes_opened, restored.episodes_opened)
            return attrs.evolve(decay(self._found(restored, now), now), episodes_opened=opened)

        after = self._store.update(self._key, change)
        self._announce(Change(action="restore", before=before, after=after, restored=restored))
        return self._selected(switch_context(after, self._context))

    def delete(self) -> None:
        """Remove the stored state and its backups."""
        self._store.delete(self._key)
        self._announce(Change(action="delete"))

    def subscribe(self, listener: _Listener, *, every: bool = False) -> Callable[[], None]:
        """Have `listener` called with each change made through this object. Returns the undo.

        `every` adds the events that touch no episode, which a record must have to replay exactly.
        A listener runs on the caller's thread, after the lock is released, so two threads' changes
        may arrive out of order. If it raises, that is logged and harms nothing.
        """
        if not callable(listener):
            raise InvalidInput(f"listener must be callable, got {checks.shown(listener)}")
        token = object()
        self._listeners[token] = (listener, checks.flag("every", every))

        def unsubscribe() -> None:
            self._listeners.pop(token, None)

        return unsubscribe

    def _apply(self, event: Event) -> Step:
        if isinstance(event, events.Inspect) or self._is_mostly_idle(event):
            stored = self._store.load(self._key)
            step = self._step(stored, event, is_final=False)
            is_idle = step.after is step.before and not self._is_misdated(stored)
            if is_idle or isinstance(event, events.Inspect):
                return self._shown(step)

        def change(stored: State | None) -> State:
            nonlocal step
            step = self._step(stored, event, is_final=True)
            return step.after

        self._store.update(self._key, change)
        is_farewell = isinstance(event, events.ForgetPerson)
        if self._listeners:
            made = Change(
                action=event.action,
                episode_id=step.episode_id,
                before=step.before,
                after=step.after,
                event=step.event,
            )
            self._announce(made, is_minor=step.episode_id is None and not is_farewell)
        if is_farewell and hasattr(self._store, "delete_backups"):
            self._store.delete_backups(self._key)
        return self._shown(step)

    def _step(self, stored: State | None, event: Event, *, is_final: bool) -> Step:
        now = self._now()
        state = self._found(stored, now, insist=isinstance(event, events.Reset))
        at = event.at or max(now, state.at or now)
        event = events.placed(event, at, self._context, self._session, self._audience)
        if is_final and self._temperament not in (None, state.temperament):
            assert self._temperament is not None
            # The time so far has passed under the old temperament.
            state = switch_temperament(decay(state, at), self._temperament)
        try:
            return events.step(state, event)
        except InvalidInput as error:
            raise _Refused(*error.args) from None

    def _is_mostly_idle(self, event: Event) -> bool:
        """Whether it is worth a look, before taking the lock, to see if nothing would change."""
        if isinstance(event, events.Observe):
            return event.ok is not False and events.is_plain(event, self._session)
        return isinstance(event, events.Intervene)

    def _is_at_ease(self, tool: str | None, model: str | None) -> bool:
        """A short cut for the commonest event of all: would a plain success change nothing?"""
        source, name = outcomes.subject(tool, model)
        stored = self._store.load(self._key)
        if stored is None:
            return True
        return outcomes.open_failure(stored, source, name) is None and not self._is_misdated(stored)

    def _is_misdated(self, stored: State | None) -> bool:
        return stored is not None and self._skew.corrected(stored, self._now()) is not stored

    def _announce(self, change: Change, *, is_minor: bool = False) -> None:
        for listener, wants_every in list(self._listeners.values()):
            try:
                if wants_every or not is_minor:
                    listener(change)
            except Exception:
                _log.exception("a listener failed on %s", change.action)

    def _now(self) -> datetime:
        return checks.instant("the clock's time", self._clock())

    def _found(self, stored: State | None, now: datetime, *, insist: bool = False) -> State:
        if stored is None:
            return State(temperament=self._temperament or Temperament(), context=self._context)
        return events.select(self._skew.corrected(stored, now, insist=insist), None, None)

    def _selected(self, state: State) -> State:
        return events.select(state, self._session, self._audience)

    def _shown(self, step: Step) -> Step:
        if self._session is None and self._audience is None:
            return step
        before = self._selected(step.before)
        after = before if step.after is step.before else self._selected(step.after)
        return attrs.evolve(step, before=before, after=after)
