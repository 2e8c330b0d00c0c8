"""The command line."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from affect.cli import passwords
from affect.core.errors import AffectError

# Each module's commands. A command loads its own module alone, and so pays for no other's imports.
_MODULES = {
    "replay": ("demo", "replay"),
    "scan": ("scan",),
    "fleet": ("list",),
    "show": ("show",),
    "agents": ("feel", "reset", "forget", "delete", "mcp"),
    "transfer": ("import", "copy"),
    "omp": ("omp",),
    "claude": ("claude",),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The exit status is 0, or 1 after an error, or 2 after wrong usage."""
    _open_streams()
    logging.basicConfig(format="affect: %(message)s")
    try:
        args = _parsed(sys.argv[1:] if arguments is None else arguments)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        return 1
    except (AffectError, OSError, ImportError) as error:
        with suppress(OSError):
            print(f"affect: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        _settle_streams()
    return 0


def _parsed(arguments: Sequence[str]) -> argparse.Namespace:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            super().error(passwords.hidden(message, arguments))

    parser = Parser(prog="affect", description="Persistent computational affect for AI agents.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    wanted = [module for module, names in _MODULES.items() if arguments and arguments[0] in names]
    for module in wanted or _MODULES:
        import_module(f"affect.cli.{module}").add_commands(commands)
    args = parser.parse_args(arguments)
    passwords.refuse_misplaced(args)
    return args


def _open_streams() -> None:
    """A closed stream becomes the null device, before a state's file can take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(null, True)
            setattr(sys, name, os.fdopen(null, mode, closefd=False))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _settle_streams() -> None:
    """Drop what cannot be written, or Python would try once more at exit, and complain."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
