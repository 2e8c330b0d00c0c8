"""Each transition as a record, and `step`, the one way from a record to a new state.

To add a transition, write its function, and a record here with the same arguments.
"""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, ClassVar, NoReturn

import attrs

from affect._util import checks
from affect.core.bonds import BOND_RANGES
from affect.core.mechanics.history import normalize_episode_id
from affect.core.migrations import reads_old_pickles
from affect.core.records import SIGNIFICANCE_RANGE, Appraisal, given_fields, set_field
from affect.core.sessions import Stage, optional_digest
from affect.core.state import State
from affect.core.transitions import acts, forget, goals, outcomes, people, regulate, sessions
from affect.core.transitions import resolve as closing
from affect.core.transitions.decay import decay
from affect.core.transitions.feel import feel
from affect.core.transitions.switches import select, switch_context
from affect.core.unchecked import editor
from affect.core.words.acts import NO_ACT, act_name
from affect.errors import InvalidInput


class FrozenFeelings(dict[str, float]):
    """An event's feelings: a dict that cannot be changed, and so has a hash."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("an event's feelings cannot be changed; use attrs.evolve to make another")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type, tuple[dict[str, float]]]:
        return type(self), (dict(self),)


def _time(field: str, value: object) -> datetime | timedelta:
    if not isinstance(value, timedelta):
        return checks.instant(field, value)
    if value < timedelta():
        raise InvalidInput(f"{field} cannot be negative, got -{-value}")
    return timedelta(value.days, value.seconds, value.microseconds)  # a plain copy, as from pandas


def _appraisal(field: str, value: object) -> Appraisal | None:
    appraisal = checks.instance(field, value, Appraisal)
    return appraisal if given_fields(appraisal) else None


# An argument's name says how it is checked, whichever event has it.
_NAMES, _PEOPLE = ("context", "session"), ("audience", "toward", "person", "by")
_SHARES = ("likelihood", "importance", "share", "strength")
_RANGES = (
    *BOND_RANGES,
    *((name, 0, 1) for name in _SHARES),
    ("fortune", -1, 1),
    SIGNIFICANCE_RANGE,
)
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    **dict.fromkeys(_NAMES, checks.name),
    **dict.fromkeys(_PEOPLE, checks.person),
    **dict.fromkeys(("cause", "goal", "interpretation"), checks.text),
    **dict.fromkeys(("reason", "resolution"), checks.optional_text),
    **dict.fromkeys(("call", "result", "errors"), optional_digest),
    **{name: partial(checks.number, low=low, high=high) for name, low, high in _RANGES},
    "at": _time,
    "feelings": lambda field, value: FrozenFeelings(checks.feelings(field, value)),
    "act": act_name,
    "stage": partial(checks.one_of, choices=sessions.MARKED_LEVELS),
    "appraisal": _appraisal,
    "resolve": checks.flag,
    "episode_id": lambda _, value: normalize_episode_id(value),
    "strategy": lambda _, value: regulate.strategy_named(value),
}
# A repr ends up in logs and tracebacks, and from there in prompts.
_TEXTS = ("cause", "goal", "interpretation", "reason", "resolution", "tool", "model")
_UNSHOWN = {*_NAMES, *_PEOPLE, *_TEXTS}


@attrs.frozen(kw_only=True, repr=False, eq=False)
class Event:
    """The base of all events. Each has its function's arguments, and these, all optional.

    Attributes:
        at: When it happens: an aware datetime, or a timedelta from the start of an undated state or
            of a replay. Without it, at once.
        context: The context in which it happens, which then stays selected.
        session: The session, for this event alone.
        audience: Who is listening, for this event alone.
        action: The function's name, such as "feel". It is the same for all events of a class.
    """

    action: ClassVar[str]
    _transition: ClassVar[Callable[..., State]]

    at: datetime | timedelta | None = None
    context: str | None = None
    session: str | None = None
    audience: str | None = None

    def __attrs_post_init__(self) -> None:
        kind: Any = type(self)
        for name, default, check in _checked_fields(kind):
            if (value := getattr(self, name)) is not default:
                set_field(self, name, check(name, value))

    # attrs could write these three for each class, but that would be most of the time to import.

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and given(other) == given(self)

    def __hash__(self) -> int:
        return hash((self.action, *given(self).values()))

    def __repr__(self) -> str:
        pairs = (f"{k}={'...' if k in _UNSHOWN else repr(v)}" for k, v in given(self).items())
        return f"{type(self).__name__}({', '.join(pairs)})"

    def _apply(self, state: State) -> State:
        kind = type(self)
        return kind._transition(state, **{name: getattr(self, name) for name in arguments(kind)})


@attrs.frozen(repr=False, eq=False)
class Feel(Event):
    """Feel feelings for a cause, as `affect.feel` does."""

    action = "feel"
    _transition = feel

    feelings: Mapping[str, float]
    cause: str = attrs.field(kw_only=True)
    appraisal: Appraisal | None = attrs.field(default=None, kw_only=True)
    toward: str | None = attrs.field(default=None, kw_only=True)
    significance: float = attrs.field(default=1.0, kw_only=True)


@attrs.frozen(kw_only=True, init=False, repr=False, eq=False)
class Observe(Event):
    """Record the outcome of a call, as `affect.observe` does.

    `arguments` and `output` are digested at once, and not kept. `call`, `result` and `errors` are
    those digests, and may be given in their place.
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
        at: datetime | timedelta | None = None,
        context: str | None = None,
        session: str | None = None,
        audience: str | None = None,
    ) -> None:
        source, name = outcomes.check_callee(tool, model)
        ok = outcomes.check_ok(ok, has_output=output is not None or result is not None)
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
        source, name = outcomes.check_callee(self.tool, self.model)
        return outcomes.record(state, source, name, self.ok, details, self.batch)


@attrs.frozen(repr=False, eq=False)
class Expect(Event):
    """Say how likely a goal now is, as `affect.expect` does."""

    action = "expect"
    _transition = goals.expect

    goal: str
    likelihood: float = attrs.field(kw_only=True)
    importance: float | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Reappraise(Event):
    """See an episode differently, as `affect.reappraise` does."""

    action = "reappraise"
    _transition = closing.reappraise

    episode_id: str
    interpretation: str = attrs.field(kw_only=True)
    feelings: Mapping[str, float] | None = attrs.field(default=None, kw_only=True)
    appraisal: Appraisal | None = attrs.field(default=None, kw_only=True)
    resolve: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Resolve(Event):
    """Close an episode, as `affect.resolve` does."""

    action = "resolve"
    _transition = closing.resolve

    episode_id: str
    resolution: str | None = attrs.field(default=None, kw_only=True)
    feelings: Mapping[str, float] | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Regulate(Event):
    """Ease the feelings by a strategy, as `affect.regulate` does."""

    action = "regulate"
    _transition = regulate.regulate

    strategy: str
    reason: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Reset(Event):
    """Return to the baseline, as `affect.reset` does."""

    action = "reset"
    _transition = regulate.reset

    reason: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Forget(Event):
    """Remove an episode, as `affect.forget` does."""

    action = "forget"
    _transition = forget.forget

    episode_id: str


@attrs.frozen(repr=False, eq=False)
class Intervene(Event):
    """Record that a person has spoken, as `affect.intervene` does."""

    action = "intervene"
    _transition = sessions.intervene


@attrs.frozen(repr=False, eq=False)
class Introduce(Event):
    """Set a bond outright, as `affect.introduce` does."""

    action = "introduce"
    _transition = people.introduce

    person: str
    liking: float | None = attrs.field(default=None, kw_only=True)
    trust: float | None = attrs.field(default=None, kw_only=True)
    familiarity: float | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Witness(Event):
    """Learn what befell someone, as `affect.witness` does."""

    action = "witness"
    _transition = people.witness

    person: str
    fortune: float = attrs.field(kw_only=True)
    cause: str = attrs.field(kw_only=True)


@attrs.frozen(repr=False, eq=False)
class ForgetPerson(Event):
    """Remove all that concerns a person, as `affect.forget_person` does."""

    action = "forget_person"
    _transition = forget.forget_person

    person: str


@attrs.frozen(repr=False, eq=False)
class Forgive(Event):
    """Forgive a share of what a person did lately, as `affect.forgive` does."""

    action = "forgive"
    _transition = people.forgive

    person: str
    share: float = attrs.field(default=1.0, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class React(Event):
    """React to a person's act, as `affect.react` does."""

    action = "react"
    _transition = acts.react

    act: str
    strength: float = attrs.field(default=0.7, kw_only=True)
    by: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class MarkStuck(Event):
    """Put the session at a stage, as `affect.mark_stuck` does."""

    action = "mark_stuck"
    _transition = sessions.mark_stuck

    stage: Stage


@attrs.frozen(repr=False, eq=False)
class EndSession(Event):
    """Drop the session, as `affect.end_session` does."""

    action = "end_session"
    _transition = sessions.end_session


@attrs.frozen(repr=False, eq=False)
class Inspect(Event):
    """Change nothing, but let time pass up to `at`."""

    action = "inspect"

    def _apply(self, state: State) -> State:
        return state


BY_ACTION: dict[str, type[Event]] = {
    kind.action: kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, Event) and kind is not Event
}
for _kind in BY_ACTION.values():
    reads_old_pickles(_kind)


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
    if isinstance(event.at, datetime):
        state = decay(state, event.at)
    elif event.at is not None:
        if state.at is not None:
            raise InvalidInput("the state is dated, so at must be a datetime, not a timedelta")
        state = decay(state, max(event.at - state.elapsed, timedelta()))
    if event.context is not None:
        state = switch_context(state, event.context)
    # A session and an audience must not linger, or one writer's would catch the next one's events.
    inside = select(state, event.session or state.session, event.audience or state.audience)
    after = event._apply(inside)
    after = state if after is inside else select(after, state.session, state.audience)
    episode_id = getattr(event, "episode_id", None)
    is_filed = after.episodes is not state.episodes and not isinstance(event, ForgetPerson)
    if episode_id is None and is_filed:
        episode_id = after.episodes[-1].id
    return Step(before=state, event=event, after=after, episode_id=episode_id)


def check_event(event: Event) -> Event:
    """Refuse a class of the caller's own, which could be neither logged nor replayed."""
    if BY_ACTION.get(getattr(event, "action", "")) is not type(event):
        raise InvalidInput(
            f"an event must be of a class in affect.events, got {type(event).__name__}; "
            "write a function that returns one instead of a subclass"
        )
    return event


def is_often_idle(event: Event) -> bool:
    """Say whether events like this one usually change nothing, so that a look may save a write."""
    if isinstance(event, Observe):
        has_details = event.tool and (event.call or event.result or event.errors)
        return event.ok is not False and not has_details
    if isinstance(event, React):
        return event.act == NO_ACT
    return isinstance(event, Inspect | Intervene | EndSession)


def with_defaults(
    event: Event, at: datetime, context: str, session: str | None, audience: str | None
) -> Event:
    """Fill in whichever of these the event leaves out. They have all been checked."""
    return _editor_of(event.action)(
        event,
        at=at if event.at is None else event.at,
        context=event.context or context,
        session=event.session or session,
        audience=event.audience or audience,
    )


@cache
def _editor_of(action: str) -> Callable[..., Event]:
    return editor(BY_ACTION[action])


@cache
def _checked_fields(kind: type[Any]) -> list[tuple[str, object, Callable[[str, Any], object]]]:
    return [(f.name, f.default, _CHECKS[f.name]) for f in attrs.fields(kind) if f.name in _CHECKS]


def arguments(kind: type[Event]) -> tuple[str, ...]:
    """Return the names of a class's own fields."""
    return tuple(field.name for field in attrs.fields(kind) if not field.inherited)


def given(event: Event) -> dict[str, Any]:
    """Return the fields that are not at their default, the event's own first."""
    fields = sorted(attrs.fields(type(event)), key=lambda field: field.inherited)
    values = ((field, getattr(event, field.name)) for field in fields)
    return {field.name: value for field, value in values if value != field.default}
