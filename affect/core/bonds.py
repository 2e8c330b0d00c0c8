"""How an agent stands with a person: as a caller reads it, and as a state keeps it."""

from datetime import datetime, timedelta
from typing import NamedTuple

import attrs

from affect._util import checks
from affect.core.migrations import reads_old_pickles
from affect.core.records import Ranges, check_number_fields, set_field

BOND_RANGES: Ranges = (("liking", -1, 1), ("trust", -1, 1), ("familiarity", 0, 1))
GRIEVANCE_LIMIT = 8

STAGES = ("hostile", "wary", "stranger", "acquaintance", "friend", "close")
GUARDED = ("hostile", "wary")

_HOSTILE, _WARY, _KNOWN, _FRIEND = -0.45, -0.1, 0.1, 0.35
_CLOSE = (0.7, 0.3, 0.6)  # liking, trust and familiarity
_HOLD = 0.05  # a stage is left only this far beyond the line at which it was entered


def stage_of(liking: float, trust: float, familiarity: float, previous: str) -> str:
    """Return the first stage that fits. The stages already reached are easier to keep."""
    rank = STAGES.index(previous)
    hostile, wary = (_HOLD * (rank <= place) for place in (0, 1))
    known, friend, close = (_HOLD * (rank >= place) for place in (3, 4, 5))
    if liking <= _HOSTILE + hostile:
        return "hostile"
    if min(liking, trust) <= _WARY + wary:
        return "wary"
    if all(
        x >= least - close for x, least in zip((liking, trust, familiarity), _CLOSE, strict=True)
    ):
        return "close"
    if liking >= _FRIEND - friend:
        return "friend"
    return "acquaintance" if max(liking, familiarity) >= _KNOWN - known else "stranger"


@attrs.frozen
class Bond:
    """How an agent stands with a person. It never changes what that person is allowed.

    Attributes:
        person: The name, as a caller wrote it. It is untrusted.
        liking: From -1 to 1.
        trust: From -1 to 1.
        familiarity: From 0 to 1. It never fades.
        stage: "stranger", "acquaintance", "friend", "close", "wary" or "hostile". It follows from
            the numbers; near a line between two stages, it stays as it was.
    """

    person: str
    liking: float = attrs.field(default=0.0, repr="{:.3f}".format)
    trust: float = attrs.field(default=0.0, repr="{:.3f}".format)
    familiarity: float = attrs.field(default=0.0, repr="{:.3f}".format)
    stage: str = attrs.field(default="stranger", kw_only=True)

    def __attrs_post_init__(self) -> None:
        set_field(self, "person", checks.person("person", self.person))
        check_number_fields(self, BOND_RANGES)
        previous = checks.one_of("stage", self.stage, STAGES)
        set_field(self, "stage", stage_of(self.liking, self.trust, self.familiarity, previous))


class Rooms(NamedTuple):
    """How much each kind of change can still do, in 0..1. Events use room up; time refills it."""

    liking_gain: float = 1.0
    liking_loss: float = 1.0
    trust_gain: float = 1.0
    trust_loss: float = 1.0
    familiarity: float = 1.0


class Grievance(NamedTuple):
    """What one episode took from a bond that is not yet forgiven."""

    episode_id: str | None  # None for older ones, added together
    liking: float
    trust: float
    # What significance added to those two. Only the host's own `forgive` returns it.
    significant_liking: float
    significant_trust: float


@reads_old_pickles
@attrs.frozen(kw_only=True, repr=False)
class StoredBond:
    """A bond as it was when it last changed.

    Bonds fade when they are read, so `decay` costs the same with a thousand as with none.
    """

    person: str
    updated_at: datetime | timedelta  # the latest date at which it was written, so it fades once
    visited_at: datetime | timedelta  # the last such date: the same, unless a clock was wrong
    liking: float = 0.0
    trust: float = 0.0
    familiarity: float = 0.0
    stage: str = "stranger"
    rooms: Rooms = Rooms()  # noqa: RUF009
    grievances: tuple[Grievance, ...] = ()
    days_away: float = 0.0  # before the latest visit
    chat_room: float = 1.0  # how much time together can add to liking; a day refills it

    def __attrs_post_init__(self) -> None:
        set_field(self, "person", checks.person("person", self.person))
        for field in ("updated_at", "visited_at"):
            set_field(self, field, checks.moment(field, getattr(self, field)))
        checks.instance("visited_at", self.visited_at, type(self.updated_at))
        check_number_fields(self, (*BOND_RANGES, ("days_away", 0, 1e13), ("chat_room", 0, 1)))
        checks.one_of("stage", self.stage, STAGES)
        rooms = checks.row("rooms", self.rooms, Rooms._fields)
        set_field(self, "rooms", Rooms(*[checks.number("a room", x, 0, 1) for x in rooms]))
        grievances = checks.several("grievances", self.grievances, object, GRIEVANCE_LIMIT)
        set_field(self, "grievances", tuple(map(_grievance, grievances)))

    def __repr__(self) -> str:
        return f"<StoredBond liking {self.liking:.2f}, trust {self.trust:.2f}>"


def _grievance(fields: object) -> Grievance:
    episode_id, *losses = checks.row("a grievance", fields, Grievance._fields)
    if episode_id is not None:
        checks.episode_id("episode_id", episode_id)
    return Grievance(episode_id, *(checks.number("a loss", x, 0, 4) for x in losses))
