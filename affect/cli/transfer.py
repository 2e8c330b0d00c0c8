"""Commands that bring whole states into a store."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from affect import (
    AffectError,
    ArchiveError,
    CorruptState,
    Emotions,
    ForeignState,
    InvalidInput,
    State,
    StoreBusy,
    StoreError,
    import_letta,
)
from affect.cli.opening import Durable, locate
from affect.cli.options import STORE_HELP, Commands, add_store, command
from affect.core.transitions.restore import erased_since, without_erased
from affect.runtime import erasure
from affect.runtime.names import split_key
from affect.stores import FileStore
from affect.stores.damage import inherit
from affect.stores.protocol import load_agent, split_user
from affect.views.text import counted, plain, quote, some_of

_log = logging.getLogger("affect")


def add_commands(commands: Commands) -> None:
    importing = command(commands, "import", _import)
    importing.add_argument("file", help="a state file of version 2; it is only read")
    importing.add_argument("--agent", metavar="NAME", required=True, help="the name to give it")
    importing.add_argument("--profile", help="the profile to put it in")
    add_store(importing)

    copying = command(commands, "copy", _copy)
    copying.add_argument("source", help=STORE_HELP)
    copying.add_argument("target", help=STORE_HELP)
    copying.add_argument("agents", nargs="*", default=[], metavar="AGENT", help="default: all")

    for parser in (importing, copying):
        parser.add_argument("--replace", action="store_true", help="overwrite an existing agent")


def _import(args: Namespace) -> None:
    """Bring in a state file of Letta's emotions mod."""
    with locate(args.store).opened() as store:
        emotions = Emotions(args.agent, store=store, profile=args.profile)
        state = import_letta(args.file, emotions, replace=args.replace)
    print(
        f"Imported {plain(args.agent)} as of {state.at:%Y-%m-%d %H:%M} UTC. "
        f"Episodes: {len(state.episodes)}. Contexts: {len(state.affects)}."
    )


def _copy(args: Namespace) -> None:
    """Copy agents from one store to another."""
    here, there = locate(args.source), locate(args.target)
    with here.opened() as source, there.opened() as target:
        if here.is_same(there):
            raise InvalidInput("the source and the target are the same store")
        keys, left = _chosen(source, args.agents)
        if not args.replace:  # find any clash first, rather than stop halfway
            for key in keys:
                with suppress(_Unusable):
                    _refuse_clash(key, source, target)
        copied: list[str] = []
        try:
            for key in keys:
                try:
                    if _copy_one(key, source, target, args.replace):
                        copied.append(key)
                except (_Unusable, ArchiveError, InvalidInput) as error:
                    left.append(f"{_named(key)}: {error}")
        finally:  # also if a server goes down halfway
            for each in left:
                _log.warning("not copied: %s", each)
            users = sum(split_key(key)[2] is not None for key in copied)
            also = f" and {counted(users, 'user')}" if users else ""
            print(f"Copied {counted(len(copied) - users, 'agent')}{also}.")
    if left:
        raise AffectError(f"{len(left):,} could not be copied")


def _chosen(source: Durable, agents: list[str]) -> tuple[list[str], list[str]]:
    """Return the keys to copy, and what is wrong with each file that names no agent."""
    keys, _, unreadable = source.listing(users=True)
    if not agents:
        if not keys and not unreadable:
            raise InvalidInput("the source has no agents")
        return keys, unreadable
    for message in unreadable:  # any of these files may be a wanted agent's, in some profile
        _log.warning("%s", message)
    keys = [key for key in keys if split_key(key)[0] in agents]
    found = {split_key(key)[0] for key in keys}
    for agent in dict.fromkeys(agent for agent in agents if agent not in found):
        with suppress(_Unusable), _using(source):
            if source.load(agent) is None:
                raise InvalidInput(f"the source has no agent {quote(agent)}")
        keys.append(agent)
    return keys, []


def _refuse_clash(key: str, source: Durable, target: Durable) -> None:
    with _using(source):
        state = source.load(key)
    with _using(target):
        if state is None or _is_erased(key, state, target):
            return
        _overwrite(key, state, target.load(key), replace=False)
        if split_user(key)[1] is None and (users := erasure.users_erased_in(state, target, key)):
            raise InvalidInput(
                f"the target has users of {_named(key)} whom the source has erased: "
                f"{some_of(sorted(users))}; use --replace to erase them there too"
            )


def _copy_one(key: str, source: Durable, target: Durable, replace: bool) -> bool:
    with _using(source):
        state, notes = source.load(key), source.notes(key)
    if state is None:  # deleted meanwhile
        return False
    with _using(target):
        if _is_erased(key, state, target):
            _log.warning("left out, since the target has erased them: %s", _named(key))
            return False
        if replace:
            erasure.repeat(state, target, key)
        kept = without_erased(load_agent(target, key), state)  # a damaged state has marks too
        target.update(key, lambda stored: _overwrite(key, kept, stored, replace=replace))
        target.keep_notes(key, notes)
    return True


def _is_erased(key: str, state: State, target: Durable) -> bool:
    agent, user = split_user(key)
    return user is not None and bool(erased_since(load_agent(target, agent), state, {user}))


def _overwrite(key: str, state: State, stored: State | None, *, replace: bool) -> State:
    if stored is None:
        return state
    state = inherit(without_erased(stored, state), stored)
    # An equal state is no clash, so that a copy that was interrupted can be run again.
    if state != stored and not replace:
        raise InvalidInput(f"the target already has {_named(key)}; use --replace to overwrite it")
    return state


class _Unusable(StoreError):
    """A fault of one state, not of the whole store."""


@contextmanager
def _using(store: Durable) -> Iterator[None]:
    """Raise `_Unusable` in place of an error that concerns only one state."""
    try:
        yield
    except StoreError as error:
        # A database that is down would make each of the other agents wait, and fail too.
        is_about_state = isinstance(error, CorruptState | ForeignState | StoreBusy)
        if is_about_state or isinstance(store, FileStore):
            raise _Unusable(error) from error
        raise


def _named(key: str) -> str:
    agent, profile, user = split_key(key)
    whose = "" if user is None else f"the user {quote(user)} of "
    return whose + quote(agent) + (f" of the profile {quote(profile)}" if profile else "")
