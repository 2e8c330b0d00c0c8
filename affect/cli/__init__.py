"""The command line."""

import argparse
import io
import logging
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from affect import __version__
from affect.errors import AffectError, InvalidInput
from affect.stores.addresses import has_password
from affect.views.text import escape

# The commands of each module. Only the chosen command's module is imported, for a quick start.
_MODULES = {
    "replay": ("demo", "replay"),
    "scan": ("scan",),
    "fleet": ("list",),
    "show": ("show",),
    "agents": ("feel", "hear", "reset", "mcp"),
    "fetch": ("fetch",),
    "erase": ("export", "forget", "delete"),
    "transfer": ("import", "copy"),
    "plugins": ("omp", "claude"),
}
_STORES_AND_PROSE = ("store", "source", "target", "cause", "reason", "text")
_QUOTING_NOTHING = ("the following arguments", "one of the arguments")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The exit status is 0, or 1 after an error, or 2 after wrong usage."""
    _open_streams()
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("affect: %(message)s"))
    logging.basicConfig(handlers=[handler])
    try:
        args = _parse(sys.argv[1:] if arguments is None else arguments)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        return 1
    except (AffectError, OSError, ImportError) as error:
        with suppress(OSError):
            print(f"affect: {escape(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        _flush_streams()
    return 0


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            super().error(escape(_hide_password(message, arguments)))

    parser = Parser(prog="affect", description="Persistent computational affect for AI agents.")
    parser.add_argument("--version", action="version", version=f"affect {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    wanted = [module for module, names in _MODULES.items() if arguments and arguments[0] in names]
    for module in wanted or _MODULES:
        import_module(f"affect.cli.{module}").add_commands(commands)
    args = parser.parse_args(arguments)
    _refuse_misplaced_password(args)
    return args


def _hide_password(message: str, arguments: Sequence[str]) -> str:
    """Cut one of argparse's messages short if it may quote a password."""
    # Unquoted, a password with spaces is several arguments, and any of them may be quoted.
    if has_password(" ".join(arguments)) and not message.startswith(_QUOTING_NOTHING):
        fault = re.match(
            r"unrecognized arguments|ambiguous option|argument \S+: [a-z ]*[a-z]", message
        )
        return f"{fault[0] if fault else 'wrong usage'} (not shown, because there is a password)"
    return message


def _refuse_misplaced_password(args: argparse.Namespace) -> None:
    """Refuse a password in any argument but a store, since names are printed and stored."""
    for name, value in vars(args).items():
        texts = value if isinstance(value, list) else [value]
        if name not in _STORES_AND_PROSE and any(
            isinstance(text, str) and has_password(text) for text in texts
        ):
            raise InvalidInput(
                f"what was given as {name} looks like a connection string with a password; "
                "give that as the store, in quotes"
            )


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return escape(super().formatMessage(record))


def _open_streams() -> None:
    """Open each closed stream on the null device, so that no state file gets its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(null, True)
            setattr(sys, name, os.fdopen(null, mode, closefd=False))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _flush_streams() -> None:
    """Flush, and drop what cannot be written. Python would retry at exit, with a traceback."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
