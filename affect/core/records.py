"""The parts of a state. Each checks itself, so a bad one cannot be built."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

import attrs

from affect._util import checks
from affect._util.editors import editor
from affect.core.migrations import pickles_as_data
from affect.errors import InvalidInput

Ranges = tuple[tuple[str, float, float], ...]
Vector = tuple[float, float, float, float, float]
Source = Literal["felt", "goal", "tool", "model", "regulation", "reset"]

DIMENSION_RANGES: Ranges = (
    ("valence", -1, 1),
    ("arousal", 0, 1),
    ("agency", -1, 1),
    ("warmth", 0, 1),
    ("curiosity", 0, 1),
)
DIMENSIONS = tuple(name for name, _, _ in DIMENSION_RANGES)

# The first five stand for the five dimensions, in their order.
APPRAISAL_RANGES: Ranges = (
    ("pleasantness", -1, 1),
    ("activation", 0, 1),
    ("control", -1, 1),
    ("connection", 0, 1),
    ("novelty", 0, 1),
    ("certainty", 0, 1),
    ("responsibility", -1, 1),
)

# Each kind has the episode limit to itself, so a flaky tool cannot flush what was felt.
KINDS: dict[Source, str] = {
    "felt": "felt",
    "goal": "goal",
    "tool": "failure",
    "model": "failure",
    "regulation": "record",
    "reset": "record",
}

EPISODE_FEELINGS = 4
AUDIENCE_LEVELS, CONTEXT_LEVELS = 64, 256  # in one context: for each audience, and for all
CAUSE_SESSIONS = 8  # how many sessions an episode remembers as having given its cause
SIGNIFICANCE_RANGE = ("significance", 1, 10)

_SESSION_DIGEST = "[0-9a-f]{16}"
_WRITTEN_IN = f"(cause|interpretation|resolution):{_SESSION_DIGEST}"

set_field = object.__setattr__  # how a frozen record stores the checked form of its own field


def check_number_fields(record: object, ranges: Ranges, *, optional: bool = False) -> None:
    for name, low, high in ranges:
        value = getattr(record, name)
        if not ((type(value) is float and low <= value <= high) or (optional and value is None)):
            set_field(record, name, checks.number(name, value, low, high))


def _brief(value: float) -> str:
    return repr(round(value, 4))


@pickles_as_data
@attrs.frozen
class Dimensions:
    """A point in affect space. Valence and agency lie in -1..1, the other three in 0..1."""

    valence: float = attrs.field(repr=_brief)
    arousal: float = attrs.field(repr=_brief)
    agency: float = attrs.field(repr=_brief)
    warmth: float = attrs.field(repr=_brief)
    curiosity: float = attrs.field(repr=_brief)

    def __attrs_post_init__(self) -> None:
        check_number_fields(self, DIMENSION_RANGES)


def vector(point: Dimensions) -> Vector:
    return (point.valence, point.arousal, point.agency, point.warmth, point.curiosity)


def bounded(values: Iterable[float]) -> Dimensions:
    """Return the nearest point in range."""
    ranged = zip(values, DIMENSION_RANGES, strict=True)
    return Dimensions(*(min(max(value, low), high) for value, (_, low, high) in ranged))


@pickles_as_data
@attrs.frozen(kw_only=True, repr=False)
class Appraisal:
    """How an event was judged. Every field is optional.

    Pleasantness and control lie in -1..1; activation, connection, novelty and certainty in 0..1;
    responsibility runs from -1 (others) to 1 (oneself).
    """

    pleasantness: float | None = None
    activation: float | None = None
    control: float | None = None
    connection: float | None = None
    novelty: float | None = None
    certainty: float | None = None
    responsibility: float | None = None

    def __attrs_post_init__(self) -> None:
        check_number_fields(self, APPRAISAL_RANGES, optional=True)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={_brief(value)}" for name, value in given_fields(self).items())
        return f"Appraisal({fields})"


def given_fields(appraisal: Appraisal | None) -> dict[str, float]:
    """Return the fields that are not None."""
    if appraisal is None:
        return {}
    pairs = ((name, getattr(appraisal, name)) for name, _, _ in APPRAISAL_RANGES)
    return {name: value for name, value in pairs if value is not None}


def _check_people(record: "Feeling | Episode | Comfort") -> None:
    if record.audience is not None or record.toward is not None:
        for name in ("audience", "toward"):
            set_field(record, name, checks.optional_person(name, getattr(record, name)))
    if record.heard_in is not None:
        checks.tokens("heard_in", (record.heard_in,), _SESSION_DIGEST, 1)


@pickles_as_data
@attrs.frozen(repr=False)
class Feeling:
    """A label and its intensity in 0..1.

    An active one names the episode that it came from, and has that episode's `audience`,
    `toward` and `heard_in`, since it can outlive the episode.
    """

    name: str
    intensity: float
    episode_id: str | None = None
    audience: str | None = attrs.field(default=None, kw_only=True)
    toward: str | None = attrs.field(default=None, kw_only=True)
    heard_in: str | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        set_field(self, "name", checks.text("a feeling's name", self.name, checks.LABEL_LIMIT))
        set_field(self, "intensity", checks.number("intensity", self.intensity, 0, 1))
        if self.episode_id is not None:
            checks.episode_id("episode_id", self.episode_id)
        _check_people(self)

    def __repr__(self) -> str:
        origin = f", {self.episode_id!r}" if self.episode_id else ""
        return f"Feeling({self.name!r}, {_brief(self.intensity)}{origin})"


with_intensity = editor(Feeling, "intensity")


@pickles_as_data
@attrs.frozen
class Mood:
    """The slow layer: one per agent, moving over days."""

    dimensions: Dimensions

    def __attrs_post_init__(self) -> None:
        checks.instance("dimensions", self.dimensions, Dimensions)


class _HasColumns:
    """Lets an affect hold its feelings as two columns: which they are, and how strong each is now.

    Every event fades every feeling, and building them all anew would be most of its cost. So
    transitions pass the columns on, and either form is made from the other when it is first read.
    """

    __slots__ = ("_columns",)
    _columns: tuple[Sequence[Feeling], Sequence[float]]  # the first one's intensities are stale

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name == "feelings":
                set_field(self, name, tuple(map(with_intensity, *self._columns)))
            elif name == "_columns":
                set_field(self, name, (self.feelings, [each.intensity for each in self.feelings]))
            return object.__getattribute__(self, name)


@pickles_as_data
@attrs.frozen
class Affect(_HasColumns):
    """The fast layer: one per context, moving over hours, with a level per label and episode."""

    context: str
    dimensions: Dimensions
    feelings: tuple[Feeling, ...] = ()

    def __attrs_post_init__(self) -> None:
        set_field(self, "context", checks.name("context", self.context))
        checks.instance("dimensions", self.dimensions, Dimensions)
        set_field(
            self, "feelings", checks.several("feelings", self.feelings, Feeling, CONTEXT_LEVELS)
        )
        checks.distinct("active feelings", [(f.name, f.episode_id) for f in self.feelings])


@pickles_as_data
@attrs.frozen(kw_only=True, repr=False)
class Episode:
    """Something that happened, and what came of it. Its texts are untrusted.

    `cause` is the caller's text, the goal, the name of the tool or model that failed, or the
    reason for a regulation or reset. `feelings` are the four strongest that it ever gave. Times
    are UTC; in an undated state they are timedeltas from its start. Only a goal has `likelihood`
    and `importance`, and only a regulation has `strategy`. `audience` is who was listening when it
    opened, or None for the owner, and `toward` is whom its feelings are about.
    `significance` is the highest that it was felt with, and `act` the act that opened it, if any.

    The rest is the model's bookkeeping. `detailed`: its last failure came with arguments or output.
    `trend`: what a goal's news in one direction has added up to. `tint`: the mood that coloured it.
    `written_in`: digests of the sessions in which its texts were written. `heard_in`: for an act
    with no audience, a digest of its session.
    """

    id: str
    source: Source
    cause: str
    opened_at: datetime | timedelta
    updated_at: datetime | timedelta
    resolved_at: datetime | timedelta | None = None
    occurrences: int = 1
    feelings: tuple[Feeling, ...] = ()
    appraisal: Appraisal | None = None
    interpretation: str | None = None
    resolution: str | None = None
    strategy: str | None = None
    likelihood: float | None = None
    importance: float | None = None
    audience: str | None = None
    toward: str | None = None
    detailed: bool = False
    trend: float = 0.0
    tint: float = 0.0
    significance: float = 1.0
    act: str | None = None
    written_in: tuple[str, ...] = ()
    heard_in: str | None = None
    _folded_cause: str = attrs.field(init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        checks.episode_id("id", self.id)
        checks.one_of("source", self.source, KINDS)
        set_field(self, "cause", checks.text("cause", self.cause))
        set_field(self, "_folded_cause", checks.fold(self.cause))
        for name in ("opened_at", "updated_at", *(() if self.is_open else ("resolved_at",))):
            if isinstance(self.opened_at, timedelta):
                checks.instance(name, getattr(self, name), timedelta)
            else:
                set_field(self, name, checks.instant(name, getattr(self, name)))
        set_field(self, "occurrences", checks.count("occurrences", self.occurrences, 1))
        feelings = checks.several("feelings", self.feelings, Feeling, EPISODE_FEELINGS)
        checks.distinct("feelings", [feeling.name for feeling in feelings])
        if any(f.episode_id or f.audience or f.toward or f.heard_in for f in feelings):
            raise InvalidInput("only an active feeling has an episode_id, audience or toward")
        set_field(self, "feelings", feelings)
        if self.appraisal is not None:
            checks.instance("appraisal", self.appraisal, Appraisal)
        for name in ("interpretation", "resolution", "strategy"):
            if (value := getattr(self, name)) is not None:
                set_field(self, name, checks.text(name, value))
        if self.strategy is not None and self.source != "regulation":
            raise InvalidInput("only a regulation has a strategy")
        if self.source == "goal":
            check_number_fields(self, (("likelihood", 0, 1), ("importance", 0, 1)))
        elif self.likelihood is not None or self.importance is not None:
            raise InvalidInput("only a goal has a likelihood and an importance")
        _check_people(self)
        set_field(self, "detailed", checks.flag("detailed", self.detailed))
        check_number_fields(self, (("trend", -1, 1), ("tint", -1, 1), SIGNIFICANCE_RANGE))
        if self.act is not None:
            checks.text("act", self.act, checks.LABEL_LIMIT)
        marks = checks.tokens("written_in", self.written_in, _WRITTEN_IN, CAUSE_SESSIONS + 2)
        set_field(self, "written_in", marks)

    @property
    def is_open(self) -> bool:
        """True until the episode is resolved."""
        return self.resolved_at is None

    def __repr__(self) -> str:
        # No cause but a tool's name: a repr ends up in logs and tracebacks, and then in prompts.
        name = f" {checks.shown(self.cause)}" if KINDS[self.source] == "failure" else ""
        status = f"{'open' if self.is_open else 'resolved'} x{self.occurrences}"
        return f"<Episode {self.id} {self.source}{name} {status} {[*self.feelings]}>"


@attrs.frozen(kw_only=True, repr=False)
class Comfort:
    """The time after someone's distress, in which the agent is gentle and takes no offence.

    It has its episode's `audience`, `toward` and `heard_in`, since it can outlive the episode.
    """

    episode_id: str
    since: datetime | timedelta
    hours: float  # real ones, whatever the pace
    is_cheered: bool = False  # good news has come since
    audience: str | None = None
    toward: str | None = None
    heard_in: str | None = None

    def __attrs_post_init__(self) -> None:
        checks.episode_id("episode_id", self.episode_id)
        set_field(self, "since", checks.moment("since", self.since))
        check_number_fields(self, (("hours", 0, 1e6),))
        set_field(self, "is_cheered", checks.flag("is_cheered", self.is_cheered))
        _check_people(self)

    def __repr__(self) -> str:
        return f"<Comfort after {self.episode_id} for {self.hours:.1f} h>"
