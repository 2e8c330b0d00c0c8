"""What the commands share: how a store and an agent are named."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias
from urllib.parse import unquote, urlsplit

from affect import CorruptState, Emotions, InvalidInput, stores
from affect.runtime.names import split_key
from affect.views.text import quote

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

STORE_HELP = "a directory, or a postgresql:// URL"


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


def add_agent(parser: argparse.ArgumentParser, *, option: bool = False) -> None:
    if option:
        parser.add_argument("--agent", metavar="NAME", required=True, help="the agent's name")
    else:
        parser.add_argument("agent", help="the agent's name, as `affect list` shows it")
    parser.add_argument("--profile", help="the agent's profile, as `affect list` shows it")
    parser.add_argument("--context", help="default: this machine's")
    add_store(parser)


@contextmanager
def opened_store(url: str | None) -> Iterator[stores.Store]:
    scheme, is_url, _ = (url or "").lower().partition("://")
    if url is None or not is_url:
        yield stores.FileStore(url or None)
    elif scheme == "file":
        parts = urlsplit(url)
        yield stores.FileStore(unquote(parts.netloc.removeprefix("localhost") + parts.path))
    elif scheme in ("postgres", "postgresql"):
        with stores.PostgresStore(scheme + url[len(scheme) :]) as store:
            yield store
    else:
        raise InvalidInput(f"a store must be {STORE_HELP}, got the scheme {quote(scheme)}")


@contextmanager
def opened_agent(
    args: argparse.Namespace, *, may_be_new: bool = False, guess: bool = True
) -> Iterator[Emotions]:
    with opened_store(args.store) as store:

        def emotions(profile: str | None) -> Emotions:
            return Emotions(args.agent, store=store, context=args.context, profile=profile)

        exact = emotions(args.profile)
        if _is_stored(exact):
            yield exact
            return
        named = [] if args.profile else map(split_key, store.agents())
        profiles = [profile for agent, profile in named if agent == args.agent and profile]
        if len(profiles) > 1:
            raise InvalidInput(
                f"several profiles have an agent {quote(args.agent)}; pick one with --profile: "
                + ", ".join(map(quote, profiles))
            )
        if profiles and not guess:
            raise InvalidInput(
                f"the only agent {quote(args.agent)} is in a profile; "
                f"name it with --profile {quote(profiles[0])}"
            )
        if not profiles and not may_be_new:
            raise InvalidInput(f"there is no agent {quote(args.agent)}; see `affect list`")
        yield emotions(profiles[0]) if profiles else exact


def _is_stored(emotions: Emotions) -> bool:
    try:
        return emotions.store.load(emotions.key) is not None
    except CorruptState:
        return True
