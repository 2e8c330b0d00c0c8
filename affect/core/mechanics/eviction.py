"""What goes when a state is full. Each audience has the limits to itself, within a total.

At a total, whoever holds most gives one up, so nobody can crowd another out.
"""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

from affect.core.bonds import StoredBond
from affect.core.mechanics.levels import Active
from affect.core.records import AUDIENCE_LEVELS, CONTEXT_LEVELS, KINDS, Episode, Feeling
from affect.core.state import BOND_LIMIT, EPISODE_TOTAL

_Held = TypeVar("_Held", Episode, Feeling)

_SAME_KIND = {source: {s for s in KINDS if KINDS[s] == kind} for source, kind in KINDS.items()}
_SHELTERED_BONDS = 100  # those that changed last never go: a young bond is always weak

_AUDIENCE = attrgetter("audience")


def trim_kind(episodes: list[Episode], like: Episode, limit: int) -> None:
    """Evict until this episode's audience has at most `limit` of its kind."""
    if len(episodes) <= limit:
        return
    sources, audience = _SAME_KIND[like.source], like.audience
    places = [n for n, e in enumerate(episodes) if e.audience == audience and e.source in sources]
    if len(places) > limit:
        del episodes[_first_to_go(episodes, places)]
        if len(places) > limit + 1:
            trim_kind(episodes, like, limit)


def trim_episodes(episodes: list[Episode], total: int = EPISODE_TOTAL) -> None:
    while len(episodes) > total:
        del episodes[_first_to_go(episodes, _of_largest_holders(episodes)[0])]


def trim_levels(active: Active) -> None:
    """Evict the weakest levels of whoever holds most, until all are within the limits."""
    feelings, levels = active.feelings, active.levels
    while len(feelings) > AUDIENCE_LEVELS:
        places, held = _of_largest_holders(feelings)
        if held <= AUDIENCE_LEVELS and len(feelings) <= CONTEXT_LEVELS:
            return
        weakest = min(places, key=levels.__getitem__)
        del feelings[weakest], levels[weakest]


def trim_bonds(bonds: list[StoredBond]) -> tuple[StoredBond, ...]:
    """Evict the weakest and least familiar bond, as of its last change, if there are too many."""
    if len(bonds) > BOND_LIMIT:
        weights = [abs(b.liking) + abs(b.trust) + b.familiarity for b in bonds[:-_SHELTERED_BONDS]]
        del bonds[weights.index(min(weights))]
    return tuple(bonds)


def _first_to_go(episodes: list[Episode], places: Sequence[int]) -> int:
    """Choose the least significant; of those a resolved one; and of those the oldest."""
    first, least = places[0], episodes[places[0]]
    for place in places:
        each = episodes[place]
        if each.significance < least.significance or (
            each.resolved_at is not None
            and least.resolved_at is None
            and each.significance == least.significance
        ):
            first, least = place, each
    return first


def _of_largest_holders(records: list[_Held]) -> tuple[Sequence[int], int]:
    """Return the places of the records whose audiences hold most, and how many that is."""
    audiences = [*map(_AUDIENCE, records)]
    if audiences.count(audiences[0]) == len(audiences):  # as in most states
        return range(len(records)), len(records)
    held = Counter(audiences)
    most = max(held.values())
    return [place for place, audience in enumerate(audiences) if held[audience] == most], most
