"""One agent, a store and a clock: the pure core, made to last."""

import hashlib
import logging
import os
import platform
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import attrs

from affect.core import checks, goals, history, outcomes, regulation, transitions
from affect.core.decay import decay, restamp
from affect.core.errors import InvalidInput
from affect.core.reading import Reading, inspect
from affect.core.records import Appraisal
from affect.core.state import State
from affect.core.temperament import Temperament
from affect.formats import tool
from affect.runtime.observation import Observation
from affect.stores import FileStore, Store
from affect.views.explanation import Explanation, explain
from affect.views.prompt import prompt_block
from affect.views.report import report, status_line

_log = logging.getLogger("affect")

_TOLERATED_LEAD = timedelta(weeks=1)
_PROFILE_LIMIT = 1000


@attrs.frozen(kw_only=True)
class Change:
    """A committed change, as a listener gets it.

    Attributes:
        action: The method of `Emotions` that made it, such as "feel" or "delete"; or "import".
        episode_id: The episode that it concerns. None for "delete" and "import".
        before: The state just before, decayed to the same instant. None for "delete" and "import".
        after: The state that was stored. None for "delete".
    """

    action: str
    episode_id: str | None = None
    before: State | None = None
    after: State | None = None


class _BadCall(InvalidInput):
    """The model's mistake, as opposed to one in how the host set things up."""


class Emotions:
    """An agent's lasting affect. Threads may share one, and processes may share its store.

    Each change decays the stored state to now, applies the pure transition of the same name,
    saves the result and returns it. Reads write nothing.

    Args:
        agent: The agent's name.
        store: Defaults to `FileStore()`.
        clock: Returns an aware datetime. Defaults to the system's.
        context: Defaults to a hash of `OMP_EMOTION_CONTEXT`, or else of the host name.
        temperament: Replaces the stored one at the next change. Without it, the stored one holds.
        profile: Keeps agents of the same name apart.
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
    ) -> None:
        self._key = _name("agent", agent, checks.NAME_LIMIT)
        if profile is not None:
            self._key += "\t" + _name("profile", profile, _PROFILE_LIMIT)
        # Not isinstance(store, Store), which is slow, and servers build one of these per request.
        if store is not None and (isinstance(store, type) or not hasattr(store, "load")):
            kind = f"the class {store.__name__}" if isinstance(store, type) else type(store)
            raise InvalidInput(f"store must be a Store, such as FileStore(), got {kind}")
        if clock is not None and not callable(clock):
            raise InvalidInput(f"clock must be callable, got {checks.shown(clock)}")
        if temperament is not None:
            checks.instance("temperament", temperament, Temperament)
        self._store = FileStore() if store is None else store
        self._clock = clock or (lambda: datetime.now(UTC))
        self._context = (
            _this_machine()
            if context is None
            else checks.text("context", context, checks.NAME_LIMIT)
        )
        self._temperament = temperament
        self._listeners: dict[object, Callable[[Change], object]] = {}
        self._warned_of: datetime | None = None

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

    # Reads

    def state(self) -> State:
        """The stored state, decayed to now, in this context."""
        return self._present(self._store.load(self._key))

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

    # Changes

    def feel(
        self, feelings: Mapping[str, float], *, cause: str, appraisal: Appraisal | None = None
    ) -> State:
        """See `affect.feel`."""
        return self._change(
            "feel", lambda s: transitions.feel(s, feelings, cause=cause, appraisal=appraisal)
        )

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
        return self._change(
            "reappraise",
            lambda s: transitions.reappraise(
                s,
                episode_id,
                interpretation=interpretation,
                feelings=feelings,
                appraisal=appraisal,
                resolve=resolve,
            ),
        )

    def resolve(
        self,
        episode_id: str,
        *,
        resolution: str | None = None,
        feelings: Mapping[str, float] | None = None,
    ) -> State:
        """See `affect.resolve`."""
        return self._change(
            "resolve",
            lambda s: transitions.resolve(s, episode_id, resolution=resolution, feelings=feelings),
        )

    def regulate(self, strategy: str, *, reason: str | None = None) -> State:
        """See `affect.regulate`."""
        return self._change("regulate", lambda s: regulation.regulate(s, strategy, reason=reason))

    def reset(self, *, reason: str | None = None) -> State:
        """See `affect.reset`."""
        return self._change("reset", lambda s: regulation.reset(s, reason=reason))

    def expect(self, goal: str, *, likelihood: float, importance: float | None = None) -> State:
        """See `affect.expect`."""
        return self._change(
            "expect", lambda s: goals.expect(s, goal, likelihood=likelihood, importance=importance)
        )

    def forget(self, episode_id: str) -> State:
        """See `affect.forget`."""
        return self._change("forget", lambda s: transitions.forget(s, episode_id), episode_id)

    def observe(self, *, tool: str | None = None, model: str | None = None, ok: bool) -> None:
        """See `affect.observe`. A success with nothing to resolve takes no lock, writes nothing."""
        source, name = outcomes.subject(tool, model)
        if checks.flag("ok", ok):
            stored = self._store.load(self._key)
            if stored is None or outcomes.open_failure(stored, source, name) is None:
                return
        self._change("observe", lambda s: outcomes.observe(s, tool=tool, model=model, ok=ok))

    def observing(
        self,
        *,
        tool: str | None = None,
        model: str | None = None,
        ignore: type[BaseException] | tuple[type[BaseException], ...] = (),
    ) -> Observation:
        """Observe the call inside a `with` or `async with` block.

        An exception is a failure, and passes through. Cancellation and the exceptions in `ignore`
        count as neither failure nor success. A fault of ours is logged, never raised.
        """
        _, name = outcomes.either(tool, model)
        # Only the type: a name that is blank or too long may be the model's doing, and is logged.
        checks.instance("the tool's or model's name", name, str)
        for kind in ignore if isinstance(ignore, tuple) else (ignore,):
            if not (isinstance(kind, type) and issubclass(kind, BaseException)):
                raise InvalidInput(
                    f"ignore must be an exception class, or a tuple, got {checks.shown(kind)}"
                )
        return Observation(lambda ok: self.observe(tool=tool, model=model, ok=ok), ignore)

    def call(self, arguments: Mapping[str, Any] | str) -> tool.ToolResult:
        """Run one call of the model's tool. See `affect.call`.

        Errors that the model cannot mend, such as a store's or a clock's, are raised.
        """
        try:
            request = tool.Request.parse(arguments)
        except InvalidInput as error:
            return tool.refusal(error)
        if request.action == "inspect":
            return request.answer(self.state())

        def apply(state: State) -> State:
            try:
                return request.apply(state)
            except InvalidInput as error:
                raise _BadCall(error) from None

        try:
            return request.answer(self._change(request.action, apply))
        except _BadCall as error:
            return tool.refusal(error)

    def delete(self) -> None:
        """Remove the stored state and its backups."""
        self._store.delete(self._key)
        self._announce(Change(action="delete"))

    def subscribe(self, listener: Callable[[Change], object]) -> Callable[[], None]:
        """Have `listener` called with each change made through this object. Returns the undo.

        It runs on the caller's thread, after the lock is released, so two threads' changes may
        arrive out of order. If it raises, that is logged and harms nothing.
        """
        if not callable(listener):
            raise InvalidInput(f"listener must be callable, got {checks.shown(listener)}")
        token = object()
        self._listeners[token] = listener

        def unsubscribe() -> None:
            self._listeners.pop(token, None)

        return unsubscribe

    def _change(
        self, action: str, transition: Callable[[State], State], forgotten: str | None = None
    ) -> State:
        before: State
        after: State

        def change(stored: State | None) -> State:
            nonlocal before, after
            # The time so far has passed under the old temperament.
            before = self._present(stored)
            if self._temperament is not None and self._temperament != before.temperament:
                before = transitions.switch_temperament(before, self._temperament)
            after = transition(before)
            return after

        self._store.update(self._key, change)
        if self._listeners and after is not before:
            episode_id = history.issued(after, forgotten or after.episodes[-1].id)
            self._announce(Change(action=action, episode_id=episode_id, before=before, after=after))
        return after

    def _announce(self, change: Change) -> None:
        for listener in list(self._listeners.values()):
            try:
                listener(change)
            except Exception:
                _log.exception("a listener failed on %s", change.action)

    def _present(self, stored: State | None) -> State:
        now = checks.instant("the clock's time", self._clock())
        if stored is None:
            temperament = self._temperament or Temperament()
            return State(temperament=temperament, context=self._context, at=now)
        if stored.at is not None and stored.at - now > _TOLERATED_LEAD:
            if self._warned_of != stored.at:
                self._warned_of = stored.at
                _log.warning(
                    "%r is dated %s, but the clock says %s: restamped", self.agent, stored.at, now
                )
            stored = restamp(stored, now)
        return transitions.switch_context(decay(stored, now), self._context)


def split_key(key: str) -> tuple[str, str | None]:
    """The agent and the profile."""
    agent, _, profile = key.partition("\t")
    return agent, profile or None


def _name(field: str, value: object, limit: int) -> str:
    name = checks.text(field, value, limit)
    if min(name) < " ":
        raise InvalidInput(f"{field} cannot hold control characters, got {checks.shown(name)}")
    return name


def _this_machine() -> str:
    # As Letta's emotions mod does it, so that an imported context is found again.
    name = os.environ.get("OMP_EMOTION_CONTEXT") or platform.node()
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:10]
