"""Going back to a saved state, without undoing an erasure or what other people did since.

It takes two steps, so that a log can record a restore and hold nothing else: `select` finds what
goes back, and `put_back` does it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from math import isclose
from operator import attrgetter
from typing import NamedTuple, TypeVar

import attrs

from affect._util import checks
from affect.core.mechanics import eviction
from affect.core.mechanics.levels import Active
from affect.core.records import KINDS, Affect, Episode, Feeling
from affect.core.sessions import Session
from affect.core.state import (
    BOND_LIMIT,
    CONTEXT_LIMIT,
    ERASURE_LIMIT,
    SESSION_LIMIT,
    State,
    between,
    current,
    now,
    serial,
)
from affect.core.stuck.sessions import is_handover
from affect.core.transitions import forget
from affect.core.transitions.decay import decay, set_back
from affect.core.transitions.decay import resume as resume_at
from affect.core.transitions.switches import switch_temperament
from affect.core.unchecked import edit_affect, edit_state
from affect.errors import InvalidInput

T = TypeVar("T")


class Part(NamedTuple):
    """How one person's part of a saved state fits in among the rest."""

    is_alone: bool  # nobody else has written since, so what all share goes back too
    places: tuple[int, ...]  # of its episodes, bonds, sessions and feelings, in the saved lists


def restore(state: State, saved: State, *, resume: bool = False) -> State:
    """Go back to a saved state, as for a regenerated reply or a saved game.

    The time since the save passes, unless `resume` is set. Under an audience, only that person's
    episodes, feelings, bond and sessions go back; if nobody else has written since, so does the
    mood. No restore undoes an erasure, and no episode id is used twice. Another user's state is
    refused.
    """
    checks.instance("state", state, State)
    checks.instance("the saved state", saved, State)
    return put_back(state, *select(state, saved, checks.flag("resume", resume)))


def select(
    present: State, saved: State, is_resumed: bool, part: Part | None = None
) -> tuple[State, Part | None]:
    """Return what goes back, at the time of `present`. With a `part`, it was selected before."""
    person = restored_for(present, saved)
    original = without_erased(present, saved)
    saved = _in_context(_at_time(original, present, is_resumed), present.context)
    saved = edit_state(
        saved,
        session=None,
        audience=None,
        user=present.user,
        erased_people=_union(saved.erased_people, present.erased_people),
        erased_episodes=_union(saved.erased_episodes, present.erased_episodes),
        archives=(),  # a saved game must not choose where erasures are sent
    )
    if part is not None and person is None:
        raise InvalidInput("this restore holds one person's part, so it needs their audience")
    if person is None:
        return saved, None
    if saved.temperament != present.temperament:
        saved = switch_temperament(saved, present.temperament)
    is_alone = part.is_alone if part else _is_alone(present, original, person)
    saved, places = _part_of(present, original, saved, person, is_alone)
    return saved, part or Part(is_alone, places)


def put_back(present: State, saved: State, part: Part | None) -> State:
    return attrs.evolve(
        saved if part is None else _merge(present, saved, part),
        episodes_opened=max(present.episodes_opened, saved.episodes_opened),
        erased_people=saved.erased_people,
        erased_episodes=saved.erased_episodes,
        **{name: getattr(present, name) for name in ("session", "audience", "archives", "user")},
    )


def restored_for(present: State, saved: State) -> str | None:
    """Return the person whose part alone goes back, or None for all. Refuse another's state."""
    whose = saved.user
    if whose is None and present.user:
        # A user's save of format 5 or earlier names them only as its audience.
        listeners = {each.audience for each in saved.episodes + saved.sessions} - {None}
        whose = saved.audience if listeners <= {saved.audience} else None
    if whose != present.user:
        raise InvalidInput(ANOTHERS)
    return None if present.user else present.audience


ANOTHERS = (
    "nothing was restored: the state is another user's, or the agent's own; "
    "restore it where it was saved"
)


def erased_since(present: State, saved: State, names: set[str]) -> set[str]:
    """Return those of the names that `present` has erased since `saved` was saved."""
    marks = set(present.erased_people).difference(saved.erased_people)
    digests = {mark.partition(":")[0] for mark in marks}
    return {name for name in names if digests and forget.name_digest(name) in digests}


def without_erased(present: State, saved: State) -> State:
    """Return `saved` without what `present` has erased since."""
    saved = forget.without_people(saved, erased_since(present, saved, forget.names_in(saved)))
    ids = set(present.erased_episodes).difference(saved.erased_episodes)
    return forget.without_episodes(saved, ids)


def _union(older: tuple[str, ...], newer: tuple[str, ...]) -> tuple[str, ...]:
    known = set(newer)
    return (*(mark for mark in older if mark not in known), *newer)[-ERASURE_LIMIT:]


def _at_time(saved: State, present: State, is_resumed: bool) -> State:
    at = now(present)
    try:
        if is_resumed or (saved.at is None) != (present.at is None):
            return saved if at == now(saved) else resume_at(saved, at)
    except OverflowError:
        raise InvalidInput("the saved state's times must stay within the years 1 to 9999") from None
    passed = between(now(saved), at)
    return set_back(saved, at) if passed.days < 0 else decay(saved, passed)


def _in_context(saved: State, context: str) -> State:
    """Bring the feelings that were selected when the state was saved to this context."""
    affects = saved.affects
    if saved.context != context and (affect := current(saved)) in affects:
        others = (each for each in affects if each.context != context)
        affects = (*others, edit_affect(affect, context=context))[-CONTEXT_LIMIT:]
    return edit_state(saved, context=context, affects=affects)


# One person's part


def _is_alone(present: State, saved: State, person: str) -> bool:
    """Say whether nobody but this person has written since the save."""
    moved = _moved_by(present, person)

    def of_others(state: State) -> tuple[list[object], list[object]]:
        # A failure belongs to the owner whoever caused it. Its session says who did.
        episodes = [e for e in state.episodes if e.audience != person and not _is_failure(e)]
        return [*episodes], [bond for bond in state.ties if bond.person not in moved]

    shared = _shared_sessions(present, saved, person)
    return of_others(present) == of_others(saved) and all(s in saved.sessions for s in shared)


def _moved_by(present: State, person: str) -> set[str]:
    """Return whose bonds this person moved last: their own, and those that they talked about."""
    toward = {(e.toward, e.updated_at) for e in present.episodes if e.audience == person}
    return {b.person for b in present.ties if (b.person, b.visited_at) in toward} | {person}


def _shared_sessions(present: State, saved: State, person: str) -> list[Session]:
    """Return the sessions in which someone else has listened since the save."""
    olds = {each.key: each for each in saved.sessions}

    def is_theirs(session: Session) -> bool:
        old = olds.get(session.key)
        handovers = old.handovers + is_handover(old, person) if old else 0
        # With none at all, the saved session has ended, and this person has started it again.
        return session.audience == person and session.handovers in (handovers, 0)

    return [each for each in present.sessions if not is_theirs(each)]


def _goes_back(person: str, is_alone: bool) -> Callable[[Episode], bool]:
    return lambda episode: episode.audience == person or (is_alone and _is_failure(episode))


def _part_of(
    present: State, original: State, saved: State, person: str, is_alone: bool
) -> tuple[State, tuple[int, ...]]:
    """Return a state with only what goes back for this person, and where each record stood."""
    places: list[int] = []

    def picked(records: Iterable[T], is_wanted: Callable[[T], object]) -> tuple[T, ...]:
        pairs = [(place, each) for place, each in enumerate(records) if is_wanted(each)]
        places.extend(place for place, _ in pairs)
        return tuple(each for _, each in pairs)

    def picked_feelings(affect: Affect) -> Affect:
        live = _in(present, affect.context).feelings
        levels = {(each.name, each.episode_id): each.intensity for each in live}

        def is_wanted(f: Feeling) -> bool:
            is_same = isclose(levels.get((f.name, f.episode_id), 0), f.intensity, rel_tol=1e-10)
            is_shared = f.audience is None and (f.episode_id in failures or not is_same)
            return f.audience == person or (is_alone and is_shared)

        return edit_affect(affect, feelings=picked(affect.feelings, is_wanted))

    failures = {each.id for each in saved.episodes + present.episodes if _is_failure(each)}
    people = _moved_by(present, person) if is_alone else {person}
    keys = {each.key for each in present.sessions}
    keys |= {each.key for each in saved.sessions if each.audience == person}
    keys -= {each.key for each in _shared_sessions(present, original, person)}
    part = edit_state(
        saved,
        episodes=picked(saved.episodes, _goes_back(person, is_alone)),
        ties=picked(saved.ties, lambda bond: bond.person in people),
        sessions=picked(saved.sessions, lambda session: session.key in keys),
        affects=tuple(map(picked_feelings, saved.affects)),
        comforts=tuple(each for each in saved.comforts if each.audience == person),
    )
    return part, tuple(places)


def _merge(present: State, saved: State, part: Part) -> State:
    """Put the listener's part in place of what they have now."""
    person, is_alone, places = str(present.audience), part.is_alone, iter(part.places)
    goes_back = _goes_back(person, is_alone)
    episodes = _woven([e for e in present.episodes if not goes_back(e)], saved.episodes, places)
    if len({each.id for each in episodes}) < len(episodes):
        raise InvalidInput(
            "the state was saved from another agent, or before a deletion; restore it without an "
            "audience"
        )
    eviction.trim_episodes(episodes)

    people = _moved_by(present, person) if is_alone else {person}
    bonds = _woven([b for b in present.ties if b.person not in people], saved.ties, places)
    shared = _shared_sessions(present, saved, person)
    shared = [each for each in shared if not (is_alone and each.audience == person)]
    sessions = _woven(shared, saved.sessions, places)
    comforts = (*(each for each in present.comforts if each.audience != person), *saved.comforts)
    return edit_state(
        present,
        mood=saved.mood if is_alone else present.mood,
        affects=_merge_affects(present, saved, is_alone, places),
        episodes=tuple(episodes),
        ties=eviction.trim_bonds(bonds),
        sessions=tuple(sessions[-SESSION_LIMIT:]),
        comforts=comforts[-BOND_LIMIT:],
    )


def _merge_affects(
    present: State, saved: State, is_alone: bool, places: Iterator[int]
) -> tuple[Affect, ...]:
    failures = {each.id for each in saved.episodes + present.episodes if _is_failure(each)}

    def stays(f: Feeling, restored: tuple[Feeling, ...]) -> bool:
        if f.audience is not None or not is_alone:
            return f.audience != present.audience
        is_new = serial(f.episode_id or "ep-0") > saved.episodes_opened or f.episode_id in failures
        return not (
            is_new or any((r.name, r.episode_id) == (f.name, f.episode_id) for r in restored)
        )

    merged = {}
    for context in dict.fromkeys(each.context for each in saved.affects + present.affects):
        old, new = _in(saved, context), _in(present, context)
        feelings = _woven([f for f in new.feelings if stays(f, old.feelings)], old.feelings, places)
        eviction.trim_levels(active := Active(edit_affect(new, feelings=feelings)))
        merged[context] = active.as_affect(context, (old if is_alone else new).dimensions)
    order = [each.context for each in (saved if is_alone else present).affects]
    order += [context for context in merged if merged[context].feelings and context not in order]
    return tuple(merged[context] for context in order[:CONTEXT_LIMIT])


def _woven(kept: list[T], restored: Iterable[T], places: Iterator[int]) -> list[T]:
    """Insert each record where it stood, but not after any that has changed since."""
    place = -1
    for each in restored:
        latest = len(kept)
        if (time := getattr(each, "updated_at", None)) is not None:
            latest = bisect_right(kept, time, key=attrgetter("updated_at"))
        place = max(min(next(places, latest), latest), place + 1)
        kept.insert(place, each)
    return kept


def _in(state: State, context: str) -> Affect:
    return current(edit_state(state, context=context))


def _is_failure(episode: Episode) -> bool:
    return KINDS[episode.source] == "failure"
