"""What the commands share: how a store and an agent are named."""

import argparse
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from typing import TypeAlias

from affect import CorruptState, Emotions, InvalidInput, StoreError, Temperament, stores
from affect.cli.locations import STORE_HELP, Durable, locate
from affect.runtime.names import split_key
from affect.stores.keys import split_user
from affect.views.text import quote

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_log = logging.getLogger("affect")

_NAMES_SHOWN = 10


def command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store",
        metavar="URL",
        help=f"{STORE_HELP} (default: $OMP_EMOTIONS_DIR or ~/.omp/emotions)",
    )


def add_agent(
    parser: argparse.ArgumentParser,
    *,
    option: bool = False,
    audience: bool = True,
    user: bool = True,
) -> None:
    if option:
        parser.add_argument("--agent", metavar="NAME", required=True, help="the agent's name")
    else:
        parser.add_argument("agent", help="the agent's name, as `affect list` shows it")
    parser.add_argument("--profile", help="the agent's profile, as `affect list` shows it")
    parser.add_argument("--context", help="default: this machine's")
    if audience or user:
        people = parser.add_mutually_exclusive_group()
        people.add_argument("--user", metavar="NAME", help="use this user's own state")
    if audience:
        people.add_argument(
            "--audience", metavar="PERSON", help="who is listening (default: the owner)"
        )
    parser.set_defaults(user=None, audience=None, session=None)
    add_store(parser)


def as_json(data: object, *, indent: int | None = 2) -> str:
    return json.dumps(data, indent=indent, default=datetime.isoformat)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str]) -> str:
    """Quote the first few names, and count the rest."""
    more = f", and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(quote, names[:_NAMES_SHOWN])) + more


def opened_store(text: str | None) -> AbstractContextManager[Durable]:
    return locate(text).opened()


def named_agent(
    args: argparse.Namespace,
    store: stores.Store,
    profile: str | None,
    temperament: Temperament | None = None,
) -> Emotions:
    emotions = Emotions(
        args.agent,
        store=store,
        context=args.context,
        temperament=temperament,
        profile=profile,
        session=args.session,
        audience=args.audience,
    )
    return emotions if args.user is None else emotions.user(args.user)


@contextmanager
def opened_agent(
    args: argparse.Namespace, *, may_be_new: bool = False, guess: bool = True
) -> Iterator[Emotions]:
    """Open the store, and find the agent or the user that the arguments name."""
    with opened_store(args.store) as store, nullcontext() if args.audience is None else _discreet():
        emotions = named_agent(args, store, args.profile)
        is_found = _agent_exists(store, split_user(emotions.key)[0])
        if not is_found and not args.profile and (profile := _only_profile(args, store, guess)):
            emotions, is_found = named_agent(args, store, profile), True
        if not may_be_new and not (is_stored(store, emotions.key) if args.user else is_found):
            raise not_found(args)
        yield emotions


def not_found(args: argparse.Namespace) -> InvalidInput:
    user = "" if args.user is None else f" with a user {quote(args.user)}"
    return InvalidInput(f"there is no agent {quote(args.agent)}{user}; see `affect list`")


def is_stored(store: stores.Store, key: str) -> bool:
    """Whether there is a state under this key, even a damaged one."""
    try:
        return store.load(key) is not None
    except CorruptState:
        return True


def _agent_exists(store: Durable, key: str) -> bool:
    return is_stored(store, key) or store.count_users(key) > 0


def _only_profile(args: argparse.Namespace, store: Durable, guess: bool) -> str | None:
    """Return the one profile that has an agent of this name, if it is safe to guess it."""
    listing = store.listing()
    named = map(split_key, sorted({*listing.keys, *listing.user_counts}))
    profiles = [profile for agent, profile, _ in named if agent == args.agent and profile]
    if not profiles:
        return None
    if args.audience is not None:  # a profile is often a person's name
        raise InvalidInput("with --audience no profile is guessed; name it with --profile")
    if len(profiles) > 1:
        raise InvalidInput(
            f"several profiles have an agent {quote(args.agent)}; pick one with --profile: "
            + some_of(profiles)
        )
    if not guess:
        raise InvalidInput(
            f"the only agent {quote(args.agent)} is in a profile; "
            f"name it with --profile {quote(profiles[0])}"
        )
    return profiles[0]


@contextmanager
def _discreet() -> Iterator[None]:
    """Hide a store's errors and warnings. They may quote a damaged file, and so anyone's words."""
    advice = "`affect show` or `affect list`, without --audience, may say more"

    def hide(record: logging.LogRecord) -> bool:
        record.msg = f"there was a warning, such as of a damaged file that starts anew; {advice}"
        record.args = record.exc_info = None
        return True

    _log.addFilter(hide)
    try:
        yield
    except StoreError as error:
        raise StoreError(f"the store failed ({type(error).__name__}); {advice}") from None
    finally:
        _log.removeFilter(hide)
