"""Bonds: what feelings toward a person add up to. With `p` = weight x rise,

    gain:  x += (1 - x) 0.08 p / (1 + n)^2          loss:  x -= (1 + x) 0.2 |p| / (1 + n)

where `n` counts the recent events of that sign. So a bond grows over days, cannot be farmed in an
evening, and breaks faster than it mends. All the numbers are design choices.
"""

from collections.abc import Mapping
from datetime import timedelta
from math import exp2

import attrs

from affect.core import checks
from affect.core.records import settle, settle_numbers
from affect.core.state import TIE_LIMIT, State, age, now
from affect.core.ties import BOND_RANGES, Tie
from affect.core.unchecked import edit_state, edit_tie

_GAIN, _LOSS, _ACQUAINTING = 0.08, 0.2, 0.04
_RECENT, _LASTING = timedelta(hours=6), timedelta(days=90)  # half-lives of the counts, and of bonds
_KEPT_OF_FAMILIARITY = 0.5  # where a good bond stops fading

# Model-labelled. Any other label, such as concern, guilt or compassion, adds only familiarity.
# fmt: off
_WEIGHTS = {
    #                 liking trust
    "affection":      ( 0.9,  0.3),
    "tenderness":     ( 0.8,  0.2),
    "gratitude":      ( 0.7,  0.5),
    "admiration":     ( 0.7,  0.4),
    "trust":          ( 0.3,  0.8),
    "joy":            ( 0.6,  0.1),
    "amusement":      ( 0.5,  0.0),
    "approval":       ( 0.5,  0.4),
    "pride":          ( 0.5,  0.2),
    "awe":            ( 0.4,  0.2),
    "contentment":    ( 0.4,  0.2),
    "satisfaction":   ( 0.4,  0.4),
    "desire":         ( 0.4,  0.0),
    "enthusiasm":     ( 0.4,  0.1),
    "excitement":     ( 0.4,  0.0),
    "nostalgia":      ( 0.3,  0.0),
    "interest":       ( 0.3,  0.0),
    "anticipation":   ( 0.2,  0.0),
    "curiosity":      ( 0.2,  0.0),
    "relief":         ( 0.2,  0.3),
    "hope":           ( 0.2,  0.2),
    "calm":           ( 0.2,  0.3),
    "confidence":     ( 0.1,  0.6),
    "caution":        ( 0.0, -0.2),
    "doubt":          ( 0.0, -0.4),
    "anxiety":        (-0.1, -0.3),
    "boredom":        (-0.2,  0.0),
    "impatience":     (-0.2,  0.0),
    "distress":       (-0.2, -0.2),
    "suspicion":      (-0.2, -0.8),
    "envy":           (-0.3,  0.0),
    "gloating":       (-0.3,  0.0),
    "jealousy":       (-0.3, -0.4),
    "disappointment": (-0.3, -0.5),
    "irritation":     (-0.4,  0.0),
    "frustration":    (-0.4, -0.2),
    "disapproval":    (-0.5, -0.2),
    "fear":           (-0.5, -0.7),
    "hurt":           (-0.5, -0.7),
    "resentment":     (-0.7, -0.4),
    "anger":          (-0.8, -0.3),
    "contempt":       (-0.9, -0.4),
    "disgust":        (-0.9, -0.3),
    "hate":           (-1.0, -0.6),
}
# fmt: on

_HOSTILE, _WARY = -0.45, -0.1
_CLOSE = {"liking": 0.7, "trust": 0.3, "familiarity": 0.6}
_FRIEND, _KNOWN = 0.35, 0.1


@attrs.frozen
class Bond:
    """How an agent stands with a person. It never changes what that person is allowed.

    Attributes:
        person: The name, as a caller wrote it. It is untrusted.
        liking: From -1 to 1.
        trust: From -1 to 1.
        familiarity: From 0 to 1. It never fades.
        stage: "stranger", "acquaintance", "friend", "close", "wary" or "hostile".
    """

    person: str
    liking: float = attrs.field(default=0.0, repr="{:.3f}".format)
    trust: float = attrs.field(default=0.0, repr="{:.3f}".format)
    familiarity: float = attrs.field(default=0.0, repr="{:.3f}".format)
    stage: str = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        settle(self, "person", checks.name("person", self.person))
        settle_numbers(self, BOND_RANGES)
        settle(self, "stage", _stage(self))


def _stage(bond: Bond) -> str:
    if bond.liking <= _HOSTILE:
        return "hostile"
    if min(bond.liking, bond.trust) <= _WARY:
        return "wary"
    if all(getattr(bond, name) >= least for name, least in _CLOSE.items()):
        return "close"
    if bond.liking >= _FRIEND:
        return "friend"
    return "acquaintance" if max(bond.liking, bond.familiarity) >= _KNOWN else "stranger"


def bond(state: State, person: str) -> Bond:
    """The bond with a person. A stranger's is all zeros, as to an audience is anyone else's."""
    checks.instance("state", state, State)
    person = checks.name("person", person)
    return _read(tie_with(state, person)) if state.audience in (None, person) else Bond(person)


def bonds(state: State) -> tuple[Bond, ...]:
    """Every bond, the best liked first. An audience sees only its own."""
    audience = checks.instance("state", state, State).audience
    found = [_read(faded(state, tie)) for tie in state.ties if audience in (None, tie.person)]
    return tuple(sorted(found, key=lambda each: -each.liking))


def introduce(
    state: State,
    person: str,
    *,
    liking: float | None = None,
    trust: float | None = None,
    familiarity: float | None = None,
) -> State:
    """Set a bond outright, as backstory. What is left out stays as it is."""
    checks.instance("state", state, State)
    given = zip(BOND_RANGES, (liking, trust, familiarity), strict=True)
    values = {name: checks.number(name, x, *ends) for (name, *ends), x in given if x is not None}
    return _file(state, edit_tie(tie_with(state, checks.name("person", person)), **values))


def move(state: State, person: str, rises: Mapping[str, float]) -> State:
    """One event, in which these labels rose by so much toward a person."""
    tie = tie_with(state, person)
    weighed = [(_WEIGHTS[label], rise) for label, rise in rises.items() if label in _WEIGHTS]
    pulls = [min(max(sum(w[axis] * rise for w, rise in weighed), -1), 1) for axis in (0, 1)]

    def pulled(x: float, pull: float) -> float:
        if pull >= 0:
            return x + (1 - x) * _GAIN * pull / (1 + tie.gains) ** 2
        return x + (1 + x) * _LOSS * pull / (1 + tie.losses)

    recent = tie.losses if sum(pulls) < 0 else tie.gains
    is_bad = min(pulls) < 0
    moved = edit_tie(
        tie,
        liking=pulled(tie.liking, pulls[0]),
        trust=pulled(tie.trust, pulls[1]),
        familiarity=tie.familiarity + (1 - tie.familiarity) * _ACQUAINTING / (1 + recent) ** 2,
        gains=min(tie.gains + (max(pulls) > 0 or not is_bad), float(checks.COUNT_LIMIT)),
        losses=min(tie.losses + is_bad, float(checks.COUNT_LIMIT)),
    )
    return _file(state, moved)


def tie_with(state: State, person: str) -> Tie:
    """As it is now, whoever is listening."""
    for tie in reversed(state.ties):
        if tie.person == person:
            return faded(state, tie)
    return Tie(person=person, updated_at=now(state))


def faded(state: State, tie: Tie) -> Tie:
    """A grudge fades to nothing, and a good bond to a share of its familiarity."""
    time, pace = age(state, tie.updated_at), state.temperament.pace
    lasting, recent = exp2(-time / _LASTING * pace), exp2(-time / _RECENT * pace)

    def fade(x: float) -> float:
        rest = min(max(x, 0.0), tie.familiarity * _KEPT_OF_FAMILIARITY)
        return x - (x - rest) * (1 - lasting)

    return edit_tie(
        tie,
        updated_at=now(state),
        liking=fade(tie.liking),
        trust=fade(tie.trust),
        gains=tie.gains * recent,
        losses=tie.losses * recent,
    )


def _read(tie: Tie) -> Bond:
    return Bond(tie.person, tie.liking, tie.trust, tie.familiarity)


def _file(state: State, tie: Tie) -> State:
    others = [other for other in state.ties if other.person != tie.person]
    if len(others) >= TIE_LIMIT:
        present = [faded(state, other) for other in others]
        weights = [abs(each.liking) + abs(each.trust) + each.familiarity for each in present]
        del others[weights.index(min(weights))]
    return edit_state(state, ties=(*others, tie))
