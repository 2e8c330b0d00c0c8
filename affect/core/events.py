"""Each transition as a record, and `step`, the one way from a record to a new state.

To add a transition, write its function, and a record here with the same arguments.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, partial
from typing import Any, ClassVar

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.mechanics import bonds, history
from affect.core.readings.audiences import switch_audience
from affect.core.records import Appraisal, judged, settle
from affect.core.sessions import optional_digest
from affect.core.state import State
from affect.core.stuck import rule
from affect.core.ties import BOND_RANGES
from affect.core.transitions import feel as transitions
from affect.core.transitions import goals, outcomes, people
from affect.core.transitions import regulate as regulation
from affect.core.transitions.decay import decay
from affect.core.unchecked import editor


def _appraisal(field: str, value: object) -> Appraisal | None:
    appraisal = checks.instance(field, value, Appraisal)
    return appraisal if judged(appraisal) else None


# An argument's name says how it is checked, whichever event has it.
_NAMES = ("context", "session", "audience", "toward", "person")
_RANGES = (*BOND_RANGES, ("likelihood", 0, 1), ("importance", 0, 1), ("fortune", -1, 1))
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    **dict.fromkeys(_NAMES, checks.name),
    **dict.fromkeys(("cause", "goal", "interpretation"), checks.text),
    **dict.fromkeys(("reason", "resolution"), checks.optional_text),
    **dict.fromkeys(("call", "result", "errors"), optional_digest),
    **{name: partial(checks.number, low=low, high=high) for name, low, high in _RANGES},
    "at": checks.instant,
    "feelings": checks.feelings,
    "appraisal": _appraisal,
    "resolve": checks.flag,
    "episode_id": lambda _, value: history.spelt(value),
    "strategy": lambda _, value: regulation.strategy_named(value),
}
# A repr ends up in logs and tracebacks, and from there in prompts.
_UNSHOWN = {*_NAMES, "cause", "goal", "interpretation", "reason", "resolution", "tool", "model"}


@attrs.frozen(kw_only=True, repr=False, eq=False)
class Event:
    """The base of all events. Each has its function's arguments, and these, all optional.

    Attributes:
        at: When it happens. Without it, at once.
        context: The context in which it happens, which then stays selected.
        session: The session, for this event alone.
        audience: Who is listening, for this event alone.
        action: Of the class: the function's name, such as "feel".
    """

    action: ClassVar[str]
    _transition: ClassVar[Callable[..., State]]

    at: datetime | None = None
    context: str | None = None
    session: str | None = None
    audience: str | None = None

    def __attrs_post_init__(self) -> None:
        for field in attrs.fields(type(self)):
            name, value = field.name, getattr(self, field.name)
            if value is not field.default and name in _CHECKS:
                settle(self, name, _CHECKS[name](name, value))

    # Written once here: compiled for each kind, these would be most of the time to import it.

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and given(other) == given(self)

    def __hash__(self) -> int:
        return hash((self.action, *(v for k, v in given(self).items() if k != "feelings")))

    def __repr__(self) -> str:
        pairs = (f"{k}={'...' if k in _UNSHOWN else repr(v)}" for k, v in given(self).items())
        return f"{type(self).__name__}({', '.join(pairs)})"

    def _apply(self, state: State) -> State:
        kind = type(self)
        return kind._transition(state, **{name: getattr(self, name) for name in arguments(kind)})


@attrs.frozen(repr=False, eq=False)
class Feel(Event):
    """See `affect.feel`."""

    action = "feel"
    _transition = transitions.feel

    feelings: Mapping[str, float]
    cause: str = attrs.field(kw_only=True)
    appraisal: Appraisal | None = attrs.field(default=None, kw_only=True)
    toward: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(kw_only=True, init=False, repr=False, eq=False)
class Observe(Event):
    """See `affect.observe`. `arguments` and `output` are digested at once, and not kept.

    `call`, `result` and `errors` are those digests, and may be given in their place.
    """

    action = "observe"

    tool: str | None = None
    model: str | None = None
    ok: bool | None
    call: str | None = None
    result: str | None = None
    errors: str | None = None
    batch: str | None = None

    def __init__(
        self,
        *,
        tool: str | None = None,
        model: str | None = None,
        ok: bool | None,
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
        call: str | None = None,
        result: str | None = None,
        errors: str | None = None,
        at: datetime | None = None,
        context: str | None = None,
        session: str | None = None,
        audience: str | None = None,
    ) -> None:
        source, name = outcomes.subject(tool, model)
        ok = outcomes.verdict(ok, has_output=output is not None or result is not None)
        if (call and arguments is not None) or ((result or errors) and output is not None):
            raise InvalidInput("give arguments and output, or their digests, but not both")
        made, *results = outcomes.digested(source, name, ok, arguments, output)
        if output is not None:
            result, errors = results
        self.__attrs_init__(
            tool=None if tool is None else name,
            model=None if model is None else name,
            ok=ok,
            call=made or call,
            result=result,
            errors=errors,
            batch=outcomes.batch_name(batch),
            at=at,
            context=context,
            session=session,
            audience=audience,
        )

    def _apply(self, state: State) -> State:
        details = (self.call, self.result, self.errors)
        source, name = outcomes.subject(self.tool, self.model)
        return outcomes.record(state, source, name, self.ok, details, self.batch)


@attrs.frozen(repr=False, eq=False)
class Expect(Event):
    """See `affect.expect`."""

    action = "expect"
    _transition = goals.expect

    goal: str
    likelihood: float = attrs.field(kw_only=True)
    importance: float | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Reappraise(Event):
    """See `affect.reappraise`."""

    action = "reappraise"
    _transition = transitions.reappraise

    episode_id: str
    interpretation: str = attrs.field(kw_only=True)
    feelings: Mapping[str, float] | None = attrs.field(default=None, kw_only=True)
    appraisal: Appraisal | None = attrs.field(default=None, kw_only=True)
    resolve: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Resolve(Event):
    """See `affect.resolve`."""

    action = "resolve"
    _transition = transitions.resolve

    episode_id: str
    resolution: str | None = attrs.field(default=None, kw_only=True)
    feelings: Mapping[str, float] | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Regulate(Event):
    """See `affect.regulate`."""

    action = "regulate"
    _transition = regulation.regulate

    strategy: str
    reason: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Reset(Event):
    """See `affect.reset`."""

    action = "reset"
    _transition = regulation.reset

    reason: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Forget(Event):
    """See `affect.forget`."""

    action = "forget"
    _transition = transitions.forget

    episode_id: str


@attrs.frozen(repr=False, eq=False)
class Intervene(Event):
    """See `affect.intervene`."""

    action = "intervene"
    _transition = rule.intervene


@attrs.frozen(repr=False, eq=False)
class Introduce(Event):
    """See `affect.introduce`."""

    action = "introduce"
    _transition = bonds.introduce

    person: str
    liking: float | None = attrs.field(default=None, kw_only=True)
    trust: float | None = attrs.field(default=None, kw_only=True)
    familiarity: float | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Witness(Event):
    """See `affect.witness`."""

    action = "witness"
    _transition = people.witness

    person: str
    fortune: float = attrs.field(kw_only=True)
    cause: str = attrs.field(kw_only=True)


@attrs.frozen(repr=False, eq=False)
class ForgetPerson(Event):
    """See `affect.forget_person`."""

    action = "forget_person"
    _transition = people.forget_person

    person: str


@attrs.frozen(repr=False, eq=False)
class Inspect(Event):
    """Someone looks. Nothing changes, but time passes up to `at`."""

    action = "inspect"

    def _apply(self, state: State) -> State:
        return state


BY_ACTION: dict[str, type[Event]] = {
    kind.action: kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, Event) and kind is not Event
}


@attrs.frozen(kw_only=True)
class Step:
    """What one event did.

    Attributes:
        before: The state just before, decayed to the event's time, in the event's context.
        event: The event.
        after: The state just after. It is `before` itself if nothing changed.
        episode_id: The episode that the event opened, changed or removed, if there is one.
    """

    before: State
    event: Event
    after: State
    episode_id: str | None


def step(state: State, event: Event) -> Step:
    if event.at is not None:
        state = decay(state, event.at)
    if event.context is not None:
        state = transitions.switch_context(state, event.context)
    # A session and an audience must not linger, or one writer's would catch the next one's events.
    inside = select(state, event.session or state.session, event.audience or state.audience)
    after = event._apply(inside)
    after = state if after is inside else select(after, state.session, state.audience)
    episode_id = getattr(event, "episode_id", None)
    is_filed = after.episodes is not state.episodes and not isinstance(event, ForgetPerson)
    if episode_id is None and is_filed:
        episode_id = after.episodes[-1].id
    return Step(before=state, event=event, after=after, episode_id=episode_id)


def placed(
    event: Event, at: datetime, context: str, session: str | None, audience: str | None
) -> Event:
    """The event with whichever of these it leaves out. They have been checked, and so has it."""
    return _editor_of(event.action)(
        event,
        at=event.at or at,
        context=event.context or context,
        session=event.session or session,
        audience=event.audience or audience,
    )


@cache
def _editor_of(action: str) -> Callable[..., Event]:
    return editor(BY_ACTION[action])


def is_plain(event: Event, session: str | None) -> bool:
    """Whether this is an outcome that no session judges."""
    if not isinstance(event, Observe):
        return False
    details = (event.call, event.result, event.errors)
    return outcomes.is_plain("tool" if event.tool else "model", details, event.session or session)


def select(state: State, session: str | None, audience: str | None) -> State:
    if session == state.session and audience == state.audience:
        return state
    return switch_audience(rule.switch_session(state, session), audience)


def arguments(kind: type[Event]) -> tuple[str, ...]:
    """The names of a kind's own fields."""
    return tuple(field.name for field in attrs.fields(kind) if not field.inherited)


def given(event: Event) -> dict[str, Any]:
    """The fields that are not at their default, the event's own first."""
    fields = sorted(attrs.fields(type(event)), key=lambda field: field.inherited)
    values = ((field, getattr(event, field.name)) for field in fields)
    return {field.name: value for field, value in values if value is not field.default}
