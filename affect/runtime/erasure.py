"""Erasing: an episode, a person or a whole agent goes from every place that holds it.

The agent's state lists the archives of the agent and of its users. It is the last thing to go, so
an erasure that could not reach an archive can be repeated.
"""

import logging

import attrs

from affect.core.events import Forget, ForgetPerson, Step
from affect.core.mechanics.history import held, normalize_episode_id
from affect.core.state import State
from affect.errors import ArchiveError, CorruptState, InvalidInput
from affect.runtime import archives
from affect.runtime.change import Change
from affect.runtime.stored import StoredState
from affect.stores import protocol
from affect.views.text import plain

_log = logging.getLogger("affect")


def forget(stored: StoredState, event: Forget) -> Step:
    state, known = _load_undamaged(stored), _known_archives(stored)
    if state and (known or stored.archives) and _is_only_archived(stored, state, event):
        stored, event = attrs.evolve(stored, audience=None), attrs.evolve(event, audience=None)
    step = stored.save(event, must_exist=state is not None)
    _delete_backups(stored, step)
    _erase_archived(stored, known, [stored.change_of(step)], step.episode_id)
    return step


def forget_person(stored: StoredState, event: ForgetPerson) -> Step:
    if event.person == stored.user:
        before = stored.read()
        forget_person(stored.for_user(None), event)
        return Step(before=before, event=event, after=stored.read(), episode_id=None)
    state, known = _load_undamaged(stored), _known_archives(stored)
    step = stored.save(event, must_exist=state is not None)
    _delete_backups(stored, step)
    changes = [stored.change_of(step)]
    if stored.user is None:
        user = stored.for_user(event.person)
        had_state = _has_state(user)
        stored.store.delete(user.key)
        changes.append(Change(action="delete", user=event.person))
        if had_state:
            stored.announce(changes[-1], is_minor=True)
    _erase_archived(stored, known, changes, "the person")
    return step


def delete_user(stored: StoredState) -> None:
    known, change = _known_archives(stored), Change(action="delete", user=stored.user)
    stored.store.delete(stored.key)
    stored.announce(change)
    _erase_archived(stored, known, [change], "the user")


def delete_agent(stored: StoredState, *, users: bool) -> None:
    if not users and (count := protocol.count_users(stored.store, stored.key)):
        raise InvalidInput(
            f"nothing was deleted: the agent has {count:,} user{'s' * (count > 1)}, each with a "
            "state; pass users=True to delete those too"
        )
    try:
        known = archives.listed_in(stored)
    except CorruptState as damage:  # deleting is the way out of damage, so it cannot refuse
        known = damage._archives or ()
        if damage._archives is None and not stored.archives:
            _log.warning(
                "the state is damaged, so its archives are unknown; if it had one, delete the "
                "agent again with that archive attached, or with --hindsight"
            )
    change = Change(action="delete")
    _erase_archived(stored, known, [change], None)
    if users:
        protocol.delete_users(stored.store, stored.key)
    stored.store.delete(stored.key)
    stored.announce(change)


def _has_state(stored: StoredState) -> bool:
    try:
        return stored.store.load(stored.key) is not None
    except CorruptState:
        return True


def _load_undamaged(stored: StoredState) -> State | None:
    """Load a state, and refuse a damaged one, which a change would start anew."""
    try:
        return stored.store.load(stored.key)
    except CorruptState as damage:
        raise CorruptState(
            f"nothing was erased: {damage}. Repair the state, or delete all of it"
        ) from None


def _known_archives(stored: StoredState) -> tuple[str, ...]:
    agent = _load_undamaged(stored.for_user(None))
    return agent.archives if agent else ()


def _is_only_archived(stored: StoredState, state: State, event: Forget) -> bool:
    """Whether a listener may forget an episode that the state no longer holds.

    They may repeat an erasure, and a user may forget any episode that their own state once had.
    """
    episode_id = normalize_episode_id(event.episode_id)
    is_theirs = stored.user is not None and (event.audience or stored.audience) == stored.user
    return held(state, episode_id) is None and (is_theirs or episode_id in state.erased_episodes)


def _delete_backups(stored: StoredState, step: Step) -> None:
    """Delete the backups that hold the name, or one of the texts, that this step erased."""
    kept = {episode.id for episode in step.after.episodes}
    texts = {step.event.person} if isinstance(step.event, ForgetPerson) else set()
    for episode in step.before.episodes:
        if episode.id not in kept:
            cause = None if episode.act else episode.cause  # an act's is the same for everyone
            texts.update(filter(None, (cause, episode.interpretation, episode.resolution)))
    protocol.delete_backups(stored.store, stored.key, texts)


def _erase_archived(
    stored: StoredState, known: tuple[str, ...], changes: list[Change], erased: str | None
) -> None:
    """Try every archive, and raise if any failed. `erased` names what has left the store."""
    failures: dict[str, ArchiveError] = {}
    for erase, address in archives.erasers(stored, known):
        for change in changes:
            try:
                erase(change)
            except ArchiveError as error:
                failures.setdefault(address, error)
    if failures:
        left = " and ".join(f"{plain(address)} ({error})" for address, error in failures.items())
        done = f"{erased} is erased from the store, but" if erased else "nothing was deleted, since"
        raise ArchiveError(
            f"{done} copies may be left in the archive at {left}. Repeat this once the server "
            "answers. If it is gone for good, stop using it, and call forget_archive(URL) or run "
            "`affect forget AGENT --archive URL`"
        )
