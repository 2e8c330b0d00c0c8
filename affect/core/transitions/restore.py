"""Going back to a saved state, without undoing an erasure or what other people did since."""

from datetime import datetime

import attrs

from affect.core.mechanics import eviction
from affect.core.records import KINDS, Affect, Episode, Feeling
from affect.core.sessions import Session
from affect.core.state import CONTEXT_LIMIT, ERASURE_LIMIT, SESSION_LIMIT, State, current
from affect.core.stuck.sessions import is_handover
from affect.core.transitions import forget
from affect.core.transitions.decay import decay, resume
from affect.core.transitions.switches import switch_temperament
from affect.core.unchecked import edit_affect, edit_state
from affect.errors import InvalidInput


def restore(present: State, saved: State, *, person: str | None, is_resumed: bool) -> State:
    """Return `saved` at the time of `present`, in its context. With a person, only their part."""
    assert present.at is not None
    original = _without_erased(present, saved)
    saved = _in_context(_at_time(original, present.at, is_resumed), present.context)
    if person is not None:
        shared = [each for each in present.sessions if not _used_alone(original, each, person)]
        is_alone = _is_alone(present, original, person, shared)
        sessions = _merge_sessions(present, saved, person, shared)
        saved = edit_state(_merge(present, saved, person, is_alone), sessions=sessions)
    return attrs.evolve(
        saved,
        episodes_opened=max(present.episodes_opened, saved.episodes_opened),
        erased_people=_union(saved.erased_people, present.erased_people),
        erased_episodes=_union(saved.erased_episodes, present.erased_episodes),
        archives=present.archives,  # a saved game must not choose where erasures are sent
        lag=present.lag,
    )


def erased_since(present: State, saved: State, names: set[str]) -> set[str]:
    """Return those of the names that `present` has erased since `saved` was saved."""
    marks = set(present.erased_people).difference(saved.erased_people)
    digests = {mark.partition(":")[0] for mark in marks}
    return {name for name in names if digests and forget.name_digest(name) in digests}


def _without_erased(present: State, saved: State) -> State:
    saved = forget.without_people(saved, erased_since(present, saved, forget.names_in(saved)))
    ids = set(present.erased_episodes).difference(saved.erased_episodes)
    return forget.without_episodes(saved, ids)


def _union(older: tuple[str, ...], newer: tuple[str, ...]) -> tuple[str, ...]:
    known = set(newer)
    return (*(mark for mark in older if mark not in known), *newer)[-ERASURE_LIMIT:]


def _at_time(saved: State, at: datetime, is_resumed: bool) -> State:
    if is_resumed or (saved.at is not None and saved.at > at):  # saved by a clock that was ahead
        return resume(saved, at)
    return decay(saved, at)


def _in_context(saved: State, context: str) -> State:
    """Bring the feelings that were selected when the state was saved to this context."""
    affects = saved.affects
    if saved.context != context and (affect := current(saved)) in affects:
        others = (each for each in affects if each.context != context)
        affects = (*others, edit_affect(affect, context=context))[-CONTEXT_LIMIT:]
    return edit_state(saved, context=context, affects=affects)


def _is_alone(present: State, saved: State, person: str, shared: list[Session]) -> bool:
    """Say whether nobody but this person has written since the save."""
    # Feelings toward someone else move that bond, at the time of their episode.
    toward = {(e.toward, e.updated_at) for e in present.episodes if e.audience == person}
    moved = {b.person for b in present.ties if (b.person, b.updated_at) in toward} | {person}

    def of_others(state: State) -> tuple[list[object], list[object]]:
        # A failure belongs to the owner whoever caused it. Its session says who did.
        episodes = [e for e in state.episodes if e.audience != person and not _is_failure(e)]
        return [*episodes], [bond for bond in state.ties if bond.person not in moved]

    return of_others(present) == of_others(saved) and all(s in saved.sessions for s in shared)


def _used_alone(saved: State, session: Session, person: str) -> bool:
    """Say whether this person, and no other, has listened in a session since the save."""
    old = next((each for each in saved.sessions if _key(each) == _key(session)), None)
    handovers = old.handovers + is_handover(old, person) if old else 0
    # With none at all, the saved session has ended, and this person has started it again.
    return session.audience == person and session.handovers in (handovers, 0)


def _merge(present: State, saved: State, person: str, is_alone: bool) -> State:
    """Take the person's part from `saved`. If nobody else wrote, also take what all share."""
    if saved.temperament != present.temperament:
        saved = switch_temperament(saved, present.temperament)
    shared = saved if is_alone else present

    def is_restored(episode: Episode) -> bool:
        return episode.audience == person or (is_alone and _is_failure(episode))

    episodes = [each for each in saved.episodes if is_restored(each)]
    episodes += [each for each in present.episodes if not is_restored(each)]
    if len({each.id for each in episodes}) < len(episodes):
        raise InvalidInput(
            "the state was saved from another agent, or before a deletion; restore it without an "
            "audience"
        )
    order = {each.id: place for place, each in enumerate(shared.episodes)}
    episodes.sort(key=lambda each: (each.updated_at, order.get(each.id, -1)))
    eviction.trim_episodes(episodes)

    bonds = [each for each in shared.ties if each.person != person]
    bonds += [each for each in saved.ties if each.person == person]
    order = {each.person: place for place, each in enumerate(shared.ties)}
    bonds.sort(key=lambda each: (each.updated_at, order.get(each.person, -1)))

    return edit_state(
        present,
        mood=shared.mood,
        affects=_merge_affects(present, saved, person, is_alone),
        episodes=tuple(episodes),
        episodes_opened=saved.episodes_opened,
        ties=eviction.trim_bonds(bonds),
    )


def _merge_affects(present: State, saved: State, person: str, is_alone: bool) -> tuple[Affect, ...]:
    def is_restored(feeling: Feeling) -> bool:
        return feeling.audience == person or (is_alone and feeling.audience is None)

    first, second = (saved, present) if is_alone else (present, saved)
    affects = []
    for context in dict.fromkeys(each.context for each in first.affects + second.affects):
        old, new = (current(edit_state(state, context=context)) for state in (saved, present))
        shared = old if is_alone else new
        feelings = [each for each in old.feelings if is_restored(each)]
        feelings += [each for each in new.feelings if not is_restored(each)]
        order = {(each.name, each.episode_id): n for n, each in enumerate(shared.feelings)}
        feelings.sort(key=lambda each: order.get((each.name, each.episode_id), -1))
        eviction.trim_levels(feelings)
        if feelings or shared in first.affects:
            affects.append(edit_affect(shared, feelings=tuple(feelings)))
    return tuple(affects[:CONTEXT_LIMIT])


def _merge_sessions(
    present: State, saved: State, person: str, kept: list[Session]
) -> tuple[Session, ...]:
    """Restore all but the `kept` sessions, and this person's that have ended."""
    restored = {_key(each) for each in present.sessions}
    restored |= {_key(each) for each in saved.sessions if each.audience == person}
    restored -= {_key(each) for each in kept}
    sessions = [each for each in saved.sessions if _key(each) in restored] + kept
    order = {_key(each): place for place, each in enumerate(saved.sessions)}
    sessions.sort(key=lambda each: (each.updated_at, order.get(_key(each), SESSION_LIMIT)))
    return tuple(sessions[-SESSION_LIMIT:])


def _key(session: Session) -> object:
    return session.name or (session.context,)


def _is_failure(episode: Episode) -> bool:
    return KINDS[episode.source] == "failure"
