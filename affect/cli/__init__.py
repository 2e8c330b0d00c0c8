"""The command line."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from affect.cli import agents, omp, replay, transfer
from affect.core.errors import AffectError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The exit status is 0, or 1 after an error, or 2 after wrong usage."""
    parser = argparse.ArgumentParser(
        prog="affect", description="Persistent computational affect for AI agents."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (replay, agents, transfer, omp):
        module.add_commands(commands)
    args = parser.parse_args(arguments)

    logging.basicConfig(format="affect: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would try to flush once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (AffectError, OSError, ImportError) as error:
        print(f"affect: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
