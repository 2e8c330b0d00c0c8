"""Erasing: an episode, a person or a whole agent goes from every place that holds it.

The agent's state lists the archives of the agent and of its users. It is the last thing to go, so
an erasure that could not reach an archive can be repeated.
"""

import logging
from typing import NamedTuple

import attrs

from affect._util import checks
from affect.core.events import Forget, ForgetPerson, Step
from affect.core.mechanics.history import held, normalize_episode_id
from affect.core.state import State
from affect.core.transitions.forget import names_in
from affect.core.transitions.restore import erased_since, without_erased
from affect.errors import ArchiveError, CorruptState, InvalidInput
from affect.runtime.change import Change
from affect.runtime.stored import StoredState
from affect.stores import Store, protocol
from affect.stores.archive import Archive, Erasure
from affect.stores.damage import Name, Text, holds_any, salvage
from affect.views.text import counted, plain, quote

_log = logging.getLogger("affect")


class Deleted(NamedTuple):
    had_state: bool
    users: int
    archives: int


def forget(stored: StoredState, event: Forget) -> Step:
    state, archives = _load_undamaged(stored), _archives(stored)
    if state and archives and _is_only_archived(stored, state, event):
        stored, event = attrs.evolve(stored, audience=None), attrs.evolve(event, audience=None)
    step = stored.save(event, must_exist=state is not None)
    _delete_backups(stored.store, stored.key, step.before, step.after)
    if step.episode_id is not None:
        episode = held(step.before, step.episode_id) or step.episode_id
        _erase_archived(archives, [Erasure(stored.user, episode=episode)], step.episode_id)
    return step


def forget_person(stored: StoredState, event: ForgetPerson) -> tuple[Step, bool]:
    """Return the step, and whether the store held anything of the person."""
    if event.person == stored.user:
        before = stored.read()
        _, was_known = forget_person(stored.for_user(None), event)
        return Step(before=before, event=event, after=stored.read(), episode_id=None), was_known
    user, archives, damage = stored.for_user(event.person), _archives(stored), b""
    was_user = stored.user is None and protocol.has_state(user.store, user.key)
    try:
        state = _load_undamaged(stored)
    except CorruptState as error:
        if not was_user:
            raise
        state, damage = None, error._data  # a user's erasure cannot wait for the agent's repair
    step = stored.save(event, must_exist=state is not None)
    # Keep the new backup until the caller asks again: it is all that is left of everyone else.
    is_in_backup = holds_any(damage, [Name(event.person)])
    if not is_in_backup:
        _delete_backups(stored.store, stored.key, step.before, step.after, event.person)
    erasures = [Erasure(stored.user, person=event.person)]
    if stored.user is None:
        # Only now that the mark is saved: a restore that gets the user's lock next will see it.
        user.store.delete(user.key)
        if was_user:
            stored.announce(Change(action="delete", user=event.person), is_minor=True)
        erasures.append(Erasure(event.person))
    _erase_archived(archives, erasures, "the person")
    if is_in_backup:
        raise CorruptState(
            "the user is erased, but the agent's own state was damaged, and its backup names them. "
            "Save what you need from that backup, then repeat this to delete it"
        )
    unmarked = attrs.evolve(step.after, erased_people=step.before.erased_people)
    return step, was_user or unmarked != step.before


def delete(stored: StoredState, *, users: bool) -> Deleted:
    """Delete a user's state, or an agent's."""
    store, key, is_agent = stored.store, stored.key, stored.user is None
    if stored.audience not in (None, stored.user):
        raise InvalidInput(
            "nothing was deleted: under an audience, delete would erase everybody. Use "
            "forget_person for one person, or within(audience=None) to delete the whole state"
        )
    count = protocol.count_users(store, key) if is_agent else 0
    if count and not users:
        raise InvalidInput(
            f"nothing was deleted: the agent has {counted(count, 'user')}; "
            "add --users, or in Python users=True, to delete them too"
        )
    archives = _archives(stored)
    try:
        had_state = store.load(key) is not None
    except CorruptState as damage:  # deleting is the way out of damage, so it cannot refuse
        had_state = True
        if is_agent and not archives and "archives" not in salvage(damage):
            _log.warning(
                "the state is damaged, so its archives are unknown; if it had one, delete the "
                "agent again with that archive attached, or with --hindsight"
            )
    if is_agent:
        _erase_archived(archives, [Erasure(None)], None)
        protocol.delete_users(store, key)  # even with no state, a user may have notes or a lock
    store.delete(key)
    stored.announce(Change(action="delete", user=stored.user))
    if not is_agent:
        _erase_archived(archives, [Erasure(stored.user)], "the user")
    return Deleted(had_state, count, len(archives))


def users_erased_in(twin: State, store: Store, key: str) -> set[str]:
    """Return the users here whom `twin`, another store's copy of the agent, has since erased."""
    names = set(protocol.users(store, key) if twin.erased_people else ())
    return {
        name
        for name in erased_since(twin, State(), names)  # so that only these few states are read
        if erased_since(twin, protocol.load_agent(store, protocol.user_key(key, name)), {name})
    }


def repeat(twin: State, store: Store, key: str) -> None:
    """Repeat the erasures of `twin` in archives, backups and users. It will replace the state."""
    own, is_agent = protocol.load_agent(store, key), protocol.split_user(key)[1] is None
    users = users_erased_in(twin, store, key) if is_agent else set()
    people = users | erased_since(twin, own, names_in(own))
    archives = [Archive(each, key) for each in own.archives if each not in twin.archives]
    erasures = [Erasure(None, person=name) for name in people] + list(map(Erasure, users))
    _erase_archived(archives, erasures, None)
    after = without_erased(twin, own)
    if people or after.episodes != own.episodes:
        _delete_backups(store, key, own, after, *people)
    for name in users:
        store.delete(protocol.user_key(key, name))


def forget_archive(stored: StoredState, url: str) -> None:
    """Take an archive off the agent's list."""
    address = checks.text("url", url).rstrip("/")

    def remove(state: State) -> State:
        if address not in state.archives:  # not quoted, since it may hold a password
            listed = ", ".join(map(quote, state.archives)) or "none"
            raise InvalidInput(f"the agent has no archive at that URL; it has {listed}")
        return attrs.evolve(state, archives=tuple(a for a in state.archives if a != address))

    agent = stored.for_user(None)
    agent.update(remove, must_exist=_load_undamaged(agent) is not None)


def _load_undamaged(stored: StoredState) -> State | None:
    """Load a state, and refuse a damaged one, which a change would start anew."""
    try:
        return stored.store.load(stored.key)
    except CorruptState as damage:
        damage.args = (f"nothing was erased: {damage}. Repair the state, or reset it",)
        raise


def _is_only_archived(stored: StoredState, state: State, event: Forget) -> bool:
    """Say whether a listener may forget an episode that the state no longer holds.

    They may repeat an erasure, and a user may forget any episode that their own state once had.
    """
    episode_id = normalize_episode_id(event.episode_id)
    is_theirs = stored.user is not None and (event.audience or stored.audience) == stored.user
    return held(state, episode_id) is None and (is_theirs or episode_id in state.erased_episodes)


def _delete_backups(store: Store, key: str, before: State, after: State, *people: str) -> None:
    """Delete the backups that hold one of these names, or a text that has left the state."""
    kept = {episode.id for episode in after.episodes}
    texts: set[Text] = set(map(Name, people))
    for episode in before.episodes:
        if episode.id not in kept:
            cause = None if episode.act else episode.cause  # an act's cause is a stock phrase
            erased = (cause, episode.interpretation, episode.resolution)
            texts.update(Text(each) for each in erased if each)
    protocol.delete_backups(store, key, texts)


def _archives(stored: StoredState) -> list[Archive]:
    """Return the archives that are attached, and any others that the agent's state lists."""
    found = [each for each, _ in list(stored.listeners.values()) if isinstance(each, Archive)]
    attached = {archive._address for archive in found}
    listed = protocol.load_agent(stored.store, stored.agent_key).archives
    return found + [Archive(each, stored.agent_key) for each in listed if each not in attached]


def _erase_archived(archives: list[Archive], erasures: list[Erasure], erased: str | None) -> None:
    """Try every archive, and raise if any failed. `erased` names what has left the store."""
    failures: dict[str, ArchiveError] = {}
    for archive in archives:
        for erasure in erasures:
            try:
                archive._erase(erasure)
            except ArchiveError as error:
                failures.setdefault(archive._address, error)
    if failures:
        left = " and ".join(f"{plain(address)} ({error})" for address, error in failures.items())
        done = f"{erased} is erased from the store, but" if erased else "nothing was deleted, since"
        raise ArchiveError(
            f"{done} copies may be left in the archive at {left}. Repeat this once the server "
            "answers. If it is gone for good, stop using it, and call forget_archive(URL) or run "
            "`affect forget AGENT --archive URL`"
        )
