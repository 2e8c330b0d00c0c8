"""What the commands share: how a store and an agent are named."""

import argparse
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from typing import TypeAlias

from affect import CorruptState, Emotions, InvalidInput, StoreError, Temperament, stores
from affect.cli.locations import STORE_HELP, locate
from affect.runtime.names import split_key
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
    parser: argparse.ArgumentParser, *, option: bool = False, audience: bool = True
) -> None:
    if option:
        parser.add_argument("--agent", metavar="NAME", required=True, help="the agent's name")
    else:
        parser.add_argument("agent", help="the agent's name, as `affect list` shows it")
    parser.add_argument("--profile", help="the agent's profile, as `affect list` shows it")
    parser.add_argument("--context", help="default: this machine's")
    if audience:
        parser.add_argument(
            "--audience", metavar="PERSON", help="who is listening (default: the owner)"
        )
    parser.set_defaults(audience=None, session=None)
    add_store(parser)


def as_json(data: object, *, indent: int | None = 2) -> str:
    return json.dumps(data, indent=indent, default=datetime.isoformat)


def some_of(names: Sequence[str]) -> str:
    """Quote the first few names, and count the rest."""
    more = f", and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(quote, names[:_NAMES_SHOWN])) + more


def opened_store(text: str | None) -> AbstractContextManager[stores.Store]:
    return locate(text).opened()


def named_agent(
    args: argparse.Namespace,
    store: stores.Store,
    profile: str | None,
    temperament: Temperament | None = None,
) -> Emotions:
    return Emotions(
        args.agent,
        store=store,
        context=args.context,
        temperament=temperament,
        profile=profile,
        session=args.session,
        audience=args.audience,
    )


@contextmanager
def opened_agent(
    args: argparse.Namespace,
    *,
    may_be_new: bool = False,
    guess: bool = True,
) -> Iterator[Emotions]:
    with opened_store(args.store) as store, nullcontext() if args.audience is None else _discreet():
        exact = named_agent(args, store, args.profile)
        if _is_stored(exact):
            yield exact
            return
        named = [] if args.profile else map(split_key, store.agents())
        profiles = [profile for agent, profile, _ in named if agent == args.agent and profile]
        if profiles and args.audience is not None:  # a profile is often a person's name
            raise InvalidInput("with --audience no profile is guessed; name it with --profile")
        if len(profiles) > 1:
            raise InvalidInput(
                f"several profiles have an agent {quote(args.agent)}; pick one with --profile: "
                + some_of(profiles)
            )
        if profiles and not guess:
            raise InvalidInput(
                f"the only agent {quote(args.agent)} is in a profile; "
                f"name it with --profile {quote(profiles[0])}"
            )
        if not profiles and not may_be_new:
            raise InvalidInput(f"there is no agent {quote(args.agent)}; see `affect list`")
        yield named_agent(args, store, profiles[0]) if profiles else exact


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collects what the library logs meanwhile, in place of printing it."""
    held: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record.getMessage())
        return False

    _log.addFilter(hold)
    try:
        yield held
    finally:
        _log.removeFilter(hold)


@contextmanager
def _discreet() -> Iterator[None]:
    """A store's errors and warnings may quote a damaged file, and so anyone's words."""
    advice = "`affect show` or `affect list`, without --audience, may say more"
    try:
        with held_warnings() as held:
            yield
    except StoreError as error:
        raise StoreError(f"the store failed ({type(error).__name__}); {advice}") from None
    if held:
        _log.warning("there was a warning, such as of a damaged file; %s", advice)


def _is_stored(emotions: Emotions) -> bool:
    try:
        return emotions.store.load(emotions.key) is not None
    except CorruptState:
        return True
