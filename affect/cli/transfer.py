"""Commands that bring whole states into a store."""

import logging
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from affect import (
    AffectError,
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
from affect.cli.options import STORE_HELP, Commands, add_store, command, counted
from affect.core.state import with_archives
from affect.runtime.names import split_key
from affect.stores import FileStore
from affect.views.text import plain, quote

T = TypeVar("T")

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
                    stored = _attempt(target, partial(target.load, key))
                    if stored and (state := _attempt(source, partial(source.load, key))):
                        _overwrite(key, state, False, stored)
        copied: list[str] = []
        try:
            for key in keys:
                try:
                    if _copy_one(key, source, target, args.replace):
                        copied.append(key)
                except (_Unusable, InvalidInput) as error:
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
        with suppress(_Unusable):
            if _attempt(source, partial(source.load, agent)) is None:
                raise InvalidInput(f"the source has no agent {quote(agent)}")
        keys.append(agent)
    return keys, []


def _copy_one(key: str, source: Durable, target: Durable, replace: bool) -> bool:
    if (state := _attempt(source, partial(source.load, key))) is None:  # deleted meanwhile
        return False
    _attempt(target, partial(target.update, key, partial(_overwrite, key, state, replace)))
    if notes := _attempt(source, partial(source.notes, key)):
        _attempt(target, partial(target.keep_notes, key, notes))
    return True


class _Unusable(StoreError):
    """A fault of one state, not of the whole store."""


def _attempt(store: Durable, action: Callable[[], T]) -> T:
    try:
        return action()
    except StoreError as error:
        # A database that is down would make each of the other agents wait, and fail too.
        if isinstance(store, FileStore) or isinstance(
            error, CorruptState | ForeignState | StoreBusy
        ):
            raise _Unusable(error) from error
        raise


def _named(key: str) -> str:
    agent, profile, user = split_key(key)
    whose = "" if user is None else f"the user {quote(user)} of "
    return whose + quote(agent) + (f" of the profile {quote(profile)}" if profile else "")


def _overwrite(key: str, state: State, replace: bool, stored: State | None) -> State:
    # An equal state is no clash, so that a copy that was interrupted can be run again.
    if stored is not None and stored != state and not replace:
        raise InvalidInput(f"the target already has {_named(key)}; use --replace to overwrite it")
    archives = state.archives + (stored.archives if stored else ())  # an erasure must reach both
    return with_archives(state, archives)
