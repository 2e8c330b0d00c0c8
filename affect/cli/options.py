"""What the commands share: their arguments, and their ways of printing."""

import argparse
import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

STORE_HELP = "a directory, or a postgresql:// URL"


def command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run, usage_error=parser.error)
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


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a table's lines, with each column as wide as its widest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.ljust, cells, widths), last]) for *cells, last in rows]
