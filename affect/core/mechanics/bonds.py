"""What feelings toward a person add up to.

With `p` the sum of weight x intensity and `s` the significance, liking and trust each move by

    gain:  u = 1 - e^(-p)       x = 1 - (1 - x) e^(-0.11 u (room + s - 1))
    loss:  u = 1 - e^(p / 2.3)  x = (1 + x) e^(-0.6 u (room + s - 1)) - 1

and the room for that kind of change shrinks by the factor 1 - u. An event uses up room by its size,
so trivia mask nothing and an evening has a ceiling. All the numbers are design choices.
"""

from collections.abc import Mapping
from datetime import timedelta
from math import exp, exp2, log2
from typing import NamedTuple

from affect.core.bonds import GRIEVANCE_LIMIT, GUARDED, Grievance, Rooms, StoredBond, stage_of
from affect.core.mechanics.eviction import trim_bonds
from affect.core.mechanics.levels import FLOOR
from affect.core.state import State, age, between, now
from affect.core.temperament import Temperament, prototype_of
from affect.core.unchecked import edit_bond, edit_state
from affect.core.words.weights import BOND_WEIGHTS

_GAIN, _LOSS, _LOSS_SCALE = 0.11, 0.6, 2.3
_FAMILIARITY_GAIN, _FAMILIARITY_ROOM_KEPT = 0.036, 0.4
_ROOM_HALF_LIFE, _GRIEVANCE_HALF_LIFE = 0.25, 7.0  # days
_KEPT_OF_FAMILIARITY = 0.5  # where a good bond stops fading
_LIKING_FORGIVEN, _TRUST_FORGIVEN = 0.8, 0.5
_LEAST_GRIEVANCE = 1e-4
_SLIGHT, _SLIGHT_GRUDGES = -0.2, 30.0  # a shallower grudge fades so many times faster
_CHAT_GAIN = 0.008  # the share of liking's gap to 1 that a day of chatting closes
_CHAT_ROOM_NEEDED = 1 / 24  # so that chatting writes about once an hour
_DAY, _VISIT = timedelta(days=1), timedelta(hours=1)  # a longer silence ends a visit

_STRANGER = StoredBond(person="-", updated_at=timedelta(), visited_at=timedelta())


def bond_with(state: State, person: str) -> StoredBond:
    """Return the bond as it is now, whoever is listening."""
    if stored := find_bond(state, person):
        return _as_visited(state, fade(state, stored))
    return edit_bond(_STRANGER, person=person, updated_at=now(state), visited_at=now(state))


def find_bond(state: State, person: str) -> StoredBond | None:
    for bond in reversed(state.ties):
        if bond.person == person:
            return bond
    return None


def time_away(state: State, person: str) -> timedelta:
    """Return how long the person was away before this visit, at the agent's pace."""
    return timedelta(days=min(bond_with(state, person).days_away, timedelta.max.days))


def fade(state: State, bond: StoredBond, slight_grudges: float = _SLIGHT_GRUDGES) -> StoredBond:
    """Age a bond to now. A grudge fades to nothing, and a good bond to half its familiarity.

    A bond that is dated ahead has been through the time until then, and is left as it is.
    """
    temperament = state.temperament
    days = between(bond.updated_at, now(state)) / _DAY * temperament.pace
    if days <= 0:
        return bond
    halvings = days / temperament.bond_half_life_days

    def faded(x: float) -> tuple[float, float]:
        """Return the new value, and the share of its losses that is left to forgive."""
        if x < 0:
            slow = min(halvings, max(log2(x / _SLIGHT), 0.0))
            rest, kept = 0.0, exp2(-slow - (halvings - slow) * slight_grudges)
        else:
            rest, kept = min(x, bond.familiarity * _KEPT_OF_FAMILIARITY), exp2(-halvings)
        # No more than is left of the grudge, or forgiving would return the same loss twice.
        return rest + (x - rest) * kept, min(exp2(-days / _GRIEVANCE_HALF_LIFE), kept)

    (liking, on_liking), (trust, on_trust) = faded(bond.liking), faded(bond.trust)
    grievances = tuple(_scaled(each, on_liking, on_trust) for each in bond.grievances)
    return _restaged(
        edit_bond(bond, updated_at=now(state), liking=liking, trust=trust, grievances=grievances)
    )


def _as_visited(state: State, bond: StoredBond) -> StoredBond:
    """Refill the rooms for the time since the last visit, and note how long that was."""
    silence = age(state, bond.visited_at)
    days = silence / _DAY * state.temperament.pace
    refilled = 1 - exp2(-days / _ROOM_HALF_LIFE)
    return edit_bond(
        bond,
        visited_at=now(state),
        rooms=Rooms(*[room + (1 - room) * refilled for room in bond.rooms]),
        chat_room=min(bond.chat_room + days, 1.0),
        days_away=days if silence >= _VISIT or days >= 1 else bond.days_away,
    )


def settle(state: State) -> tuple[StoredBond, ...]:
    """Return every bond as it is now, before the rates change."""
    return tuple(_as_visited(state, fade(state, bond)) for bond in state.ties)


def keep_bond(state: State, bond: StoredBond) -> State:
    """Return the state with this as the bond that changed last."""
    others = [other for other in state.ties if other.person != bond.person]
    return edit_state(state, ties=trim_bonds([*others, _restaged(bond)]))


def pulls(temperament: Temperament, feelings: Mapping[str, float]) -> tuple[float, float]:
    """Sum weight x intensity, for liking and for trust."""
    liking = trust = 0.0
    for label, intensity in feelings.items():
        if intensity >= FLOOR and (own := prototype_of(temperament, label)):
            usual = BOND_WEIGHTS.get(label, (0.0, 0.0))
            liking += intensity * (usual[0] if own.liking is None else own.liking)
            trust += intensity * (usual[1] if own.trust is None else own.trust)
    return liking, trust


def move(
    state: State,
    person: str,
    episode_id: str,
    pulled: tuple[float, float],
    significance: float = 1.0,
    *,
    is_chat: bool = False,
) -> State:
    """Move a bond by one event, which pulls this much on liking and on trust."""
    bond, temperament = bond_with(state, person), state.temperament
    bond = _chatted(temperament, bond) if is_chat else bond
    rooms, (on_liking, on_trust) = bond.rooms, pulled
    liking = _pull(temperament, bond.liking, on_liking, *rooms[:2], significance)
    trust = _pull(temperament, bond.trust, on_trust, *rooms[2:4], significance)
    older = [_scaled(each, liking.factor, trust.factor) for each in bond.grievances]
    new = Grievance(episode_id, liking.lost, trust.lost, liking.significant, trust.significant)
    moved = edit_bond(
        bond,
        liking=liking.value,
        trust=trust.value,
        rooms=Rooms(*liking.rooms, *trust.rooms, rooms.familiarity),
        grievances=_tidied([*older, new]),
    )
    return keep_bond(state, _better_known(moved))


def chat(state: State, person: str) -> State:
    """Count a message with no act, unless one was counted in the last hour."""
    bond = bond_with(state, person)
    if bond.chat_room < _CHAT_ROOM_NEEDED:
        return state
    return keep_bond(state, _better_known(_chatted(state.temperament, bond)))


def _chatted(temperament: Temperament, bond: StoredBond) -> StoredBond:
    """Add a little liking for each day with a message, however many, unless there is a grudge."""
    share = _CHAT_GAIN * temperament.bond_gain * bond.chat_room * (bond.stage not in GUARDED)
    return edit_bond(
        bond,
        liking=bond.liking + (1 - bond.liking) * share,
        grievances=tuple(_scaled(each, 1 - share, 1.0) for each in bond.grievances),
        chat_room=0.0,
    )


def _better_known(bond: StoredBond) -> StoredBond:
    room = bond.rooms.familiarity
    return edit_bond(
        bond,
        familiarity=1 - (1 - bond.familiarity) * exp(-_FAMILIARITY_GAIN * room),
        rooms=bond.rooms._replace(familiarity=room * _FAMILIARITY_ROOM_KEPT),
    )


def pardon(
    state: State,
    person: str,
    share: float,
    *,
    episode_id: str | None = None,
    include_significant: bool = False,
) -> State:
    """Forgive a share of one episode's losses, or of all."""
    bond = bond_with(state, person)
    grievances, liking, trust = [], 0.0, 0.0
    for old in bond.grievances:
        new = old
        if episode_id in (None, old.episode_id):
            new = _scaled(old, 1 - share, 1 - share)
            if not include_significant:
                new = new._replace(
                    significant_liking=old.significant_liking,
                    significant_trust=old.significant_trust,
                )
        liking += (old.liking - new.liking) + (old.significant_liking - new.significant_liking)
        trust += (old.trust - new.trust) + (old.significant_trust - new.significant_trust)
        grievances.append(new)
    if not (liking or trust):
        return state
    mended = edit_bond(
        bond,
        liking=min(bond.liking + _LIKING_FORGIVEN * liking, 1.0),
        trust=min(bond.trust + _TRUST_FORGIVEN * trust, 1.0),
        grievances=_tidied(grievances),
    )
    return keep_bond(state, mended)


class _Pulled(NamedTuple):
    value: float
    factor: float  # on the distance to the end of the range, and so on earlier losses too
    rooms: tuple[float, float]  # for gains and for losses
    lost: float = 0.0
    significant: float = 0.0


def _pull(
    temperament: Temperament,
    x: float,
    pull: float,
    gain_room: float,
    loss_room: float,
    significance: float,
) -> _Pulled:
    if pull >= 0:
        size = 1 - exp(-pull)
        factor = exp(-_GAIN * temperament.bond_gain * size * (gain_room + significance - 1))
        return _Pulled(x + (1 - x) * (1 - factor), factor, (gain_room * (1 - size), loss_room))
    size = 1 - exp(pull / _LOSS_SCALE)
    rate = _LOSS * temperament.bond_loss * size
    ordinary = exp(-rate * loss_room)
    factor = ordinary * exp(-rate * (significance - 1))
    rooms = (gain_room, loss_room * (1 - size))
    lost, significant = (1 + x) * (1 - ordinary), (1 + x) * (ordinary - factor)
    return _Pulled((1 + x) * factor - 1, factor, rooms, lost, significant)


def _scaled(old: Grievance, on_liking: float, on_trust: float) -> Grievance:
    return Grievance(
        old.episode_id,
        old.liking * on_liking,
        old.trust * on_trust,
        old.significant_liking * on_liking,
        old.significant_trust * on_trust,
    )


def _tidied(grievances: list[Grievance]) -> tuple[Grievance, ...]:
    """Drop the negligible, keep one for each episode, and past the limit add the oldest up."""
    grievances = [each for each in grievances if max(each[1:]) >= _LEAST_GRIEVANCE]
    newest_first = dict.fromkeys(each.episode_id for each in reversed(grievances))
    kept_apart = list(newest_first)[: GRIEVANCE_LIMIT - 1]
    sums: dict[str | None, list[float]] = {}
    for each in grievances:
        key = each.episode_id if each.episode_id in kept_apart else None
        sums[key] = [a + b for a, b in zip(sums.pop(key, [0.0] * 4), each[1:], strict=True)]
    return tuple(Grievance(key, *losses) for key, losses in sums.items())


def _restaged(bond: StoredBond) -> StoredBond:
    return edit_bond(bond, stage=stage_of(bond.liking, bond.trust, bond.familiarity, bond.stage))
