"""`Emotions`: applying events to one agent's stored state."""

import copy
import logging
from collections.abc import Callable, Mapping
from datetime import datetime
from inspect import signature
from types import EllipsisType
from typing import Any, Concatenate, Literal, ParamSpec, Self

import attrs

from affect._util import checks
from affect._util.threads import off_loop
from affect.core import events
from affect.core.bonds import Bond
from affect.core.events import Event, Step
from affect.core.readings.bonds import bond, bonds
from affect.core.readings.expression import expression
from affect.core.readings.reading import Reading, inspect
from affect.core.sessions import Loop
from affect.core.state import State
from affect.core.stuck import digests
from affect.core.stuck.stages import newly_reached
from affect.core.temperament import Temperament, check_temperament
from affect.core.transitions import (
    acts,
    feel,
    forget,
    goals,
    outcomes,
    people,
    regulate,
    resolve,
    sessions,
)
from affect.core.transitions.switches import select
from affect.core.words.acts import NO_ACT
from affect.errors import InvalidInput
from affect.formats import lines, tool
from affect.formats.export import export_person, merge_exports
from affect.runtime import erasure, hearing
from affect.runtime.change import Change
from affect.runtime.names import key_of, split_key, this_machine
from affect.runtime.observation import Observation
from affect.runtime.restore import restore
from affect.runtime.stored import Listener, Refused, StoredState, system_clock
from affect.stores import FileStore, Store, protocol
from affect.views.explanation import Explanation, explain
from affect.views.prompt import prompt_block
from affect.views.report import report, status_line

P = ParamSpec("P")

_log = logging.getLogger("affect")

_ERASES = "This reaches backups and archives too, or raises `ArchiveError`."


def _saving(
    transition: Callable[Concatenate[State, P], State], more: str = ""
) -> Callable[Concatenate["Emotions", P], State]:
    """Make the method that applies a transition's event. It takes the transition's arguments."""
    name = transition.__name__
    kind: Callable[..., Event] = events.BY_ACTION[name]

    def method(self: "Emotions", /, *arguments: P.args, **keywords: P.kwargs) -> State:
        return self.apply(kind(*arguments, **keywords)).after

    state, *rest = (original := signature(transition)).parameters.values()
    parameters = [state.replace(name="self", annotation=state.empty), *rest]
    method.__signature__ = original.replace(parameters=parameters)  # type: ignore[attr-defined]
    method.__name__, method.__qualname__ = name, f"Emotions.{name}"
    summary = (transition.__doc__ or "").partition("\n")[0]
    method.__doc__ = f"{summary} Saves the state; see `affect.{name}`. {more}".strip()
    return method


class Emotions:
    """An agent's lasting affect. Threads may share one, and processes may share its store.

    Each change makes an event, decays the stored state to now, applies the event, saves the
    result and returns it. Reads write nothing. A pickled copy has no listeners or archives.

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
        key = key_of(agent, profile)
        # Not isinstance(store, Store), which is slow, and servers build one of these per request.
        if store is not None and (isinstance(store, type) or not hasattr(store, "load")):
            kind = f"the class {store.__name__}" if isinstance(store, type) else type(store)
            raise InvalidInput(f"store must be a Store, such as FileStore(), got {kind}")
        if clock is not None and not callable(clock):
            raise InvalidInput(f"clock must be callable, got {checks.shown(clock)}")
        self._stored = StoredState(
            store=FileStore() if store is None else store,
            agent_key=key,
            clock=clock or system_clock,
            given_context=(context := checks.optional_name("context", context)),
            context=context or this_machine(),
            temperament=None if temperament is None else check_temperament(temperament),
            session=checks.optional_name("session", session),
            audience=checks.optional_person("audience", audience),
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stored": attrs.evolve(self._stored, listeners={})}

    def __copy__(self) -> Self:
        return self._with(self._stored)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(self.__getstate__(), memo))
        twin._stored.listeners.update(self._stored.listeners)
        return twin

    def __repr__(self) -> str:
        profile = "" if self.profile is None else f", profile={self.profile!r}"
        user = "" if self._stored.user is None else ".user(...)"  # a repr ends up in logs
        return f"Emotions({self.agent!r}{profile}, store={self._stored.store!r}){user}"

    @property
    def agent(self) -> str:
        """The agent's name."""
        return split_key(self._stored.key)[0]

    @property
    def profile(self) -> str | None:
        """The agent's profile, if it has one."""
        return split_key(self._stored.key)[1]

    @property
    def user_name(self) -> str | None:
        """The name that was given to `user`, or None for the agent's own state."""
        return self._stored.user

    @property
    def key(self) -> str:
        """The state's name in the store. A tab precedes any profile, and a line break any user."""
        return self._stored.key

    @property
    def store(self) -> Store:
        """Where the state is kept."""
        return self._stored.store

    @property
    def session(self) -> str | None:
        """The session, if there is one."""
        return self._stored.session

    @property
    def audience(self) -> str | None:
        """Who is listening, or None for the owner."""
        return self._stored.audience

    def within(
        self,
        *,
        session: str | EllipsisType | None = ...,
        audience: str | EllipsisType | None = ...,
    ) -> Self:
        """Return the same agent, store and listeners, for another session or audience.

        Omit an argument to keep its value. Pass None to clear it. This object does not change.
        """
        changes: dict[str, Any] = {}
        if session is not ...:
            changes["session"] = checks.optional_name("session", session)
        if audience is not ...:
            changes["audience"] = checks.optional_person("audience", audience)
        return self._with(attrs.evolve(self._stored, **changes))

    # Users

    def user(self, name: str) -> Self:
        """Return the agent for one user: a whole state of their own, with them as its audience.

        Users share nothing. A new one starts from the agent's temperament. The store, clock,
        session and listeners are this object's, and the context is the same on every machine.
        """
        name = checks.person("a user's name", name)
        return self._with(self._stored.for_user(name, audience=name))

    def users(self) -> list[str]:
        """Return the names of the users who have a state, sorted."""
        return protocol.users(self._stored.store, self._stored.agent_key)

    def export_person(self, person: str) -> dict[str, Any]:
        """Return a person's bond, episodes and feelings as JSON data; see `affect.export_person`.

        It has all of their own state, and their part of the agent's. If both have a bond with them,
        `bond` is the one in their own state, and `shared_bond` the other.
        """
        agent = self._stored.for_user(None, self.audience)
        state = agent.selected(agent.present(protocol.load_agent(self.store, agent.key)))
        shared = export_person(state, person)
        user = agent.for_user(shared["person"], self.audience)
        if (own := self.store.load(user.key)) is None:
            return shared
        return merge_exports(export_person(user.selected(user.present(own)), person), shared)

    # Reads

    def state(self) -> State:
        """Return the stored state, decayed to now, in this context, session and audience.

        Its readings respect the audience, but the record itself holds every person's texts: never
        send it, or one that a change returns, to a listener.
        """
        return self._stored.read()

    def inspect(self) -> Reading:
        """Read the feelings, the mood, the tendencies, and whether the session is stuck."""
        return inspect(self.state())

    def explain(self) -> Explanation:
        """Say which episodes are behind each feeling and the mood, and why a session is stuck."""
        return explain(self.state())

    def prompt_block(
        self,
        *,
        mode: Literal["full", "tendencies", "character"] = "full",
        share_causes: bool = False,
    ) -> str:
        """Return a few lines for the model's prompt. `affect.prompt_block` describes the modes."""
        return prompt_block(self.state(), mode=mode, share_causes=share_causes)

    def report(self) -> str:
        """Describe the whole state in plain text, with the episodes."""
        return report(self.state())

    def status_line(self) -> str:
        """Return a few words for a footer, such as "frustration 0.42"."""
        return status_line(self.state())

    def expression(self) -> dict[str, float]:
        """Return the weights of five faces, for an avatar."""
        return expression(self.state())

    def bond(self, person: str) -> Bond:
        """Return the bond with a person. A stranger's is all zeros."""
        return bond(self.state(), person)

    def bonds(self) -> tuple[Bond, ...]:
        """Return every bond, the best liked first. An audience sees only its own."""
        return bonds(self.state())

    # Changes

    def apply(self, event: Event | Mapping[str, Any]) -> Step:
        """Apply one of `affect.events`, or a log line as a mapping, and save the result.

        An event without `at` happens now; one without a context, session or audience gets this
        object's. A success with nothing to record takes no lock and writes nothing.
        """
        try:
            return self._apply(lines.event_of(event))
        except Refused as error:
            raise InvalidInput(*error.args) from None

    feel = _saving(feel.feel)
    reappraise = _saving(resolve.reappraise)
    resolve = _saving(resolve.resolve)
    reset = _saving(regulate.reset)
    regulate = _saving(regulate.regulate)
    expect = _saving(goals.expect)
    intervene = _saving(sessions.intervene)
    mark_stuck = _saving(sessions.mark_stuck)
    mark_stopped = _saving(sessions.mark_stopped)
    end_session = _saving(sessions.end_session)
    react = _saving(acts.react)
    forgive = _saving(people.forgive)
    introduce = _saving(people.introduce)
    witness = _saving(people.witness)
    forget_person = _saving(forget.forget_person, f"{_ERASES} Their own state as a user goes too.")
    forget = _saving(forget.forget, _ERASES)

    def hear(self, text: str, *, reader: hearing.Reader | None = None) -> Step | None:
        """Read a person's message as an act, and react to it. The text is never stored.

        Returns the step, or None if nothing was heard. `reader` defaults to `local_reader()`. If
        it raises or names an unknown act, that is logged and nothing changes.
        """
        act = hearing.read(text, reader)
        if act is None:
            return None
        try:
            step = self._apply(events.React(act.name, strength=act.strength))
        except Refused:
            _log.warning("nothing was heard: the reader named an act that this agent does not have")
            return None
        return None if act.name == NO_ACT or not act.strength else step

    async def ahear(self, text: str, *, reader: hearing.Reader | None = None) -> Step | None:
        """Do what `hear` does, without holding up the event loop."""
        return await off_loop(lambda: self.hear(text, reader=reader), self._stored.queue())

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
        """Record the outcome of a call to a tool or a model. See `affect.observe`."""
        event = events.Observe(
            tool=tool, model=model, ok=ok, arguments=arguments, output=output, batch=batch
        )
        if self._stored.unchanged_by(event) is None:
            self._stored.save(event)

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
        """Observe the call inside a `with` or `async with` block.

        On the block's target, set `output` to what the call gave, and `ok` to False for a failure
        that raises nothing.

        An exception is a failure, and passes through; with details or a session, its digest is the
        result. Cancellation and the exceptions in `ignore` count as neither failure nor success.
        A fault of ours is logged, never raised.
        """
        _, name = outcomes.tool_or_model(tool, model)
        # Check only the type: a blank or long name may be the model's doing, and is logged later.
        name = checks.instance("the tool's or model's name", name, str)
        for kind in ignore if isinstance(ignore, tuple) else (ignore,):
            if not (isinstance(kind, type) and issubclass(kind, BaseException)):
                raise InvalidInput(
                    f"ignore must be an exception class, or a tuple, got {checks.shown(kind)}"
                )
        # Digest now, because the tool may change its arguments.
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

        is_detailed, queue = bool(call or self._stored.session), self._stored.queue()
        return Observation(observe, ignore, output, is_detailed=is_detailed, queue=queue)

    def call(
        self, arguments: Mapping[str, Any] | str, *, share_causes: bool = False
    ) -> tool.ToolResult:
        """Run one call of the model's tool, and return the answer for the model.

        A bad call gets an answer with `is_error`. Errors that the model cannot mend, such as a
        store's, are raised. With no audience, the answer holds only texts that were written in this
        session, unless `share_causes` is set.
        """
        checks.flag("share_causes", share_causes)
        try:
            event, remarks = tool.read_call(arguments, self._stored.audience)
        except InvalidInput as error:
            return tool.refusal(error)
        try:
            return tool.answer(self._apply(event), remarks, share_causes=share_causes)
        except Refused as error:
            return tool.refusal(error)

    def restore(self, state: State, *, resume: bool = False) -> State:
        """Go back to a saved state, as for a regenerated reply or a saved game.

        `affect.restore` says what goes back. Another user's state is refused, and so is a user's
        that was saved before they were erased. Returns the state as of now.
        """
        return self.apply(
            events.Restore(checks.instance("state", state, State), resume=resume)
        ).after

    def delete(self, *, users: bool = False) -> None:
        """Erase the stored state, with its backups, its notes and what was archived of it.

        An agent that has users refuses, unless `users` is set: their states then go too. Under
        an audience it is refused. If an archive does not answer, this raises `ArchiveError`.
        """
        erasure.delete(self._stored, users=checks.flag("users", users))

    def forget_archive(self, url: str) -> None:
        """Stop sending erasures to an archive that is gone for good. Nothing is removed from it."""
        erasure.forget_archive(self._stored, url)

    # Listeners

    def subscribe(self, listener: Listener, *, every: bool = False) -> Callable[[], None]:
        """Call `listener` with each change made through this object, its `within` or its users.

        Returns a function that unsubscribes. `every` adds the events that touch no episode, which a
        log needs to replay exactly.

        A listener runs on the caller's thread, after the lock is released, so two threads' changes
        may arrive out of order. The state's next async call waits for it. If it raises, that is
        logged and harms nothing.
        """
        if not callable(listener):
            raise InvalidInput(f"listener must be callable, got {checks.shown(listener)}")
        token = object()
        self._stored.listeners[token] = (listener, checks.flag("every", every))

        def unsubscribe() -> None:
            self._stored.listeners.pop(token, None)

        return unsubscribe

    def on_stuck(self, listener: Callable[[Loop], object]) -> Callable[[], None]:
        """Call `listener` with the `Loop`, once, when a session reaches a stage.

        Returns a function that unsubscribes. It hears what a listener of `subscribe` would.
        """
        if not callable(listener):
            raise InvalidInput(f"listener must be callable, got {checks.shown(listener)}")

        def watch(change: Change) -> None:
            if change.event and change.before and change.after:
                pair = (
                    select(s, change.event.session, None) for s in (change.before, change.after)
                )
                if loop := newly_reached(*pair):
                    listener(loop)

        return self.subscribe(watch, every=True)

    def _apply(self, event: Event) -> Step:
        stored = self._stored
        if isinstance(event, events.Forget):
            if event.cause or event.digest:  # an erasure goes by the id
                event = event._as_recorded(
                    select(self.state(), None, event.audience or self.audience)
                )
            step = erasure.forget(stored, event)
        elif isinstance(event, events.ForgetPerson):
            step, _ = erasure.forget_person(stored, event)
        elif isinstance(event, events.Restore):
            step = restore(stored, event)
        else:
            step = stored.unchanged_by(event) or stored.save(event)
        before = stored.selected(step.before)
        after = before if step.after is step.before else stored.selected(step.after)
        return attrs.evolve(step, before=before, after=after)

    def _with(self, stored: StoredState) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _stored=stored)
        return twin
