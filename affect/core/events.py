"""Each transition as a record, which `step` applies.

To add a transition, write its function, and a record here with the same arguments.
"""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, ClassVar, NoReturn, Self, TypeVar

import attrs

from affect._util import checks
from affect._util.editors import editor
from affect.core.bonds import BOND_RANGES
from affect.core.mechanics import history
from affect.core.migrations import pickles_as_data
from affect.core.records import (
    SIGNIFICANCE_RANGE,
    Appraisal,
    Episode,
    Source,
    given_fields,
    set_field,
)
from affect.core.sessions import Loop, Stage, optional_digest
from affect.core.state import State
from affect.core.stuck.rule import Outcome
from affect.core.stuck.stages import newly_reached
from affect.core.temperament import Temperament, check_temperament
from affect.core.transitions import (
    acts,
    forget,
    goals,
    outcomes,
    people,
    regulate,
    restore,
    sessions,
    switches,
)
from affect.core.transitions import resolve as closing
from affect.core.transitions.feel import feel
from affect.core.unchecked import edit_state
from affect.core.words.acts import act_name
from affect.errors import InvalidInput

_Event = TypeVar("_Event", bound="Event")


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


def _part(field: str, value: object) -> restore.Part:
    is_alone, places = checks.row(field, value, restore.Part._fields)
    places = checks.several("places", places, object, 10_000)
    return restore.Part(
        checks.flag(field, is_alone), tuple(checks.count(field, n, 0) for n in places)
    )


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
    **dict.fromkeys(("resolve", "resume", "stuck"), checks.flag),
    "saved": lambda _, value: checks.instance("the saved state", value, State),
    "temperament": lambda _, value: check_temperament(value),
    "part": _part,
    "digest": lambda field, value: checks.tokens(field, (value,), "[0-9a-f]{16}", 1)[0],
    "episode_id": lambda _, value: history.normalize_episode_id(value),
    "strategy": lambda _, value: regulate.strategy_named(value),
}
# A repr ends up in logs and tracebacks, and from there in prompts.
_TEXTS = ("cause", "goal", "interpretation", "reason", "resolution")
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
    _arguments: ClassVar[tuple[str, ...]] = ()  # its fields, but for those that all events have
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
        return type(other) is type(self) and _meaning(other) == _meaning(self)

    def __hash__(self) -> int:
        return hash((self.action, *_meaning(self).values()))

    def __repr__(self) -> str:
        pairs = (f"{k}={'...' if k in _UNSHOWN else repr(v)}" for k, v in _meaning(self).items())
        return f"{type(self).__name__}({', '.join(pairs)})"

    def _inside(self, state: State) -> State:
        """Select this event's session and audience, if it names them."""
        session, audience = self.session or state.session, self.audience or state.audience
        return switches.select(state, session, audience)

    def _apply(self, state: State) -> State:
        arguments = {name: getattr(self, name) for name in self._arguments if name != "digest"}
        return type(self)._transition(state, **arguments)

    def _as_recorded(self, state: State) -> Self:
        """Return the form of this event that a log should hold, if it happens to this state."""
        return self


@attrs.frozen(repr=False, eq=False)
class OfEpisode(Event):
    """An event that names an episode, by its id or by its cause.

    An id is only a position. So once recorded, the event has the id and a `digest` of what the
    episode is, which finds it in any history.
    """

    episode_id: str | None = None
    cause: str | None = attrs.field(default=None, kw_only=True)
    digest: str | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if (self.episode_id is None) == (self.cause is None):
            raise InvalidInput(f"{self.action} needs exactly one of episode_id and cause")
        super().__attrs_post_init__()

    def _as_recorded(self, state: State) -> Self:
        if self.digest:
            episode = self._find(state)
            return edited(self, episode_id=episode.id) if episode else self
        is_forget = isinstance(self, Forget)
        episode_id = history.identify(state, self.episode_id, self.cause, prefer_open=not is_forget)
        episode = history.held(state, episode_id)
        digest = history.digest_of(episode) if episode else None
        return edited(self, episode_id=episode_id, cause=None, digest=digest)

    def _find(self, state: State) -> Episode | None:
        """Find a recorded event's episode. In another history, there may be none left to act on."""
        must_be_open = isinstance(self, Resolve)
        return history.with_digest(state, self.episode_id, self.digest, must_be_open=must_be_open)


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
        return outcomes.record(state, self._outcome())

    def _outcome(self) -> Outcome:
        source: Source = "model" if self.tool is None else "tool"
        details = (self.call, self.result, self.errors)
        return Outcome(source, self.tool or self.model or "", self.ok, details, self.batch, self.at)


@attrs.frozen(repr=False, eq=False)
class Expect(Event):
    """Say how likely a goal now is, as `affect.expect` does."""

    action = "expect"
    _transition = goals.expect

    goal: str
    likelihood: float = attrs.field(kw_only=True)
    importance: float | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Reappraise(OfEpisode):
    """See an episode differently, as `affect.reappraise` does."""

    action = "reappraise"
    _transition = closing.reappraise

    interpretation: str = attrs.field(kw_only=True)
    feelings: Mapping[str, float] | None = attrs.field(default=None, kw_only=True)
    appraisal: Appraisal | None = attrs.field(default=None, kw_only=True)
    resolve: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen(repr=False, eq=False)
class Resolve(OfEpisode):
    """Close an episode, as `affect.resolve` does."""

    action = "resolve"
    _transition = closing.resolve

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
class Forget(OfEpisode):
    """Remove an episode, as `affect.forget` does."""

    action = "forget"
    _transition = forget.forget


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
    by: str | None = attrs.field(default=None, kw_only=True)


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
class MarkStopped(Event):
    """Record that the run was ended, as `affect.mark_stopped` does."""

    action = "mark_stopped"
    _transition = sessions.mark_stopped


@attrs.frozen(repr=False, eq=False)
class Verdict(Event):
    """Record a judge's reply, as `affect.judge_reply` reads it. None records just the asking."""

    action = "verdict"
    _transition = sessions.record_verdict

    stuck: bool | None = None


@attrs.frozen(repr=False, eq=False)
class SwitchTemperament(Event):
    """Take another temperament, as `affect.switch_temperament` does."""

    action = "switch_temperament"
    _transition = switches.switch_temperament

    temperament: Temperament


@attrs.frozen(repr=False, eq=False)
class Restore(Event):
    """Go back to a saved state, as `affect.restore` does.

    Once recorded, `saved` holds only what went back. Under an audience, `part` says how that fits
    in among the rest.
    """

    action = "restore"

    saved: State
    resume: bool = attrs.field(default=False, kw_only=True)
    part: restore.Part | None = attrs.field(default=None, kw_only=True)

    def _as_recorded(self, state: State) -> Self:
        if state.user is None and self.saved.user == self.audience:
            # A replay of a user's events starts from a state that is nobody's yet.
            state = edit_state(state, user=self.audience)
        saved, part = restore.select(state, self.saved, self.resume, self.part)
        return edited(self, saved=saved, part=part)

    def _apply(self, state: State) -> State:
        return restore.put_back(state, self.saved, self.part)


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
    if isinstance(kind, type) and issubclass(kind, Event) and hasattr(kind, "action")
}
_COMMON = tuple(attrs.fields_dict(Event))
for _kind in BY_ACTION.values():
    _kind._arguments = tuple(name for name in attrs.fields_dict(_kind) if name not in _COMMON)
    pickles_as_data(_kind)


@attrs.frozen(kw_only=True)
class Step:
    """What one event did.

    Attributes:
        before: The state just before, decayed to the event's time, in the event's context.
        event: The event, in the form that a log should hold.
        after: The state just after. It is `before` itself if nothing changed.
        episode_id: The episode that the event opened, changed or removed, if there is one.
    """

    before: State
    event: Event
    after: State
    episode_id: str | None

    @property
    def reached(self) -> Loop | None:
        """The loop, if the event brought its session to a further stage than it was at."""
        before, after = map(self.event._inside, (self.before, self.after))
        return newly_reached(before, after)


def check_event(event: Event) -> Event:
    """Refuse a class of the caller's own, which could be neither logged nor replayed."""
    if BY_ACTION.get(getattr(event, "action", "")) is not type(event):
        raise InvalidInput(
            f"an event must be of a class in affect.events, got {type(event).__name__}; "
            "write a function that returns one instead of a subclass"
        )
    return event


def edited(event: _Event, **fields: object) -> _Event:
    """Copy an event with other values, which have been checked."""
    copy: _Event = _editor_of(event.action)(event, **fields)
    return copy


@cache
def _editor_of(action: str) -> Callable[..., Any]:
    return editor(BY_ACTION[action])


@cache
def _checked_fields(kind: type[Any]) -> list[tuple[str, object, Callable[[str, Any], object]]]:
    return [(f.name, f.default, _CHECKS[f.name]) for f in attrs.fields(kind) if f.name in _CHECKS]


def given(event: Event) -> dict[str, Any]:
    """Return the fields that are not at their default, the event's own first."""
    fields = attrs.fields_dict(type(event))
    values = ((name, getattr(event, name)) for name in (*event._arguments, *_COMMON))
    return {name: value for name, value in values if value != fields[name].default}


def _meaning(event: Event) -> dict[str, Any]:
    """Return the fields by which events are compared: recording one does not change it."""
    return {name: value for name, value in given(event).items() if name != "digest"}
