"""The child process: its flags, its pipes and its end."""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import BinaryIO

from affect import InvalidInput
from affect.integrations._shared import settings
from affect.integrations.bridge._requests import ARCHIVE_GRACE, LINE_LIMIT, Bridge


def _flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m affect.integrations.bridge",
        description="Answer JSON lines on standard input, for a host in any language.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--mode",
        type=lambda text: text.strip().lower(),
        choices=("full", "tendencies", "character", "off"),
        default="full",
        help="what the prompt block holds (default: full)",
    )
    parser.add_argument(
        "--exempt",
        type=settings.names,
        action="extend",
        default=[],
        metavar="TOOLS",
        help="tools whose outcomes do not count, separated by commas or spaces",
    )
    parser.add_argument(
        "--character",
        metavar="FILE",
        help="a TOML file with the agents' temperament (default: $AFFECT_CHARACTER)",
    )
    for flag, meaning in {
        "--share-causes": "let the model read causes from other sessions",
        "--hear": "load the local reader at the start, and never wait long for it",
        "--judge": "say when to ask a model whether the agent is stuck",
        "--stop": "say when to end a run that keeps repeating itself",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    return parser.parse_args()


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield the lines that are not blank. Cut a line that is too long one byte past the limit."""
    while line := stream.readline(LINE_LIMIT + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(LINE_LIMIT)
        if len(line) > LINE_LIMIT or not line.isspace():
            yield line


def _exit_with_parent(parent: int) -> None:
    # The end of input is not enough: a request that is stuck on a disk never gets to read it.
    while os.getppid() == parent:
        time.sleep(1)
    if settings.archive_url():
        time.sleep(ARCHIVE_GRACE)
    os._exit(1)


def _serve(bridge: Bridge) -> None:
    for number, line in enumerate(_lines(sys.stdin.buffer)):
        print(json.dumps(bridge.reply(line)), flush=True)
        if number == 0:  # No sooner, because a host's start waits for the first reply.
            threading.Thread(target=bridge.warm_up, daemon=True).start()


def _main() -> None:
    flags = _flags()
    if sys.stdin is None or sys.stdout is None:  # closed
        return
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    try:
        bridge = Bridge(flags)
    except InvalidInput as error:
        sys.exit(f"affect: {error}")
    try:
        _serve(bridge)
    except (ConnectionError, KeyboardInterrupt):
        # Python's exit would try to write the rest of the reply again, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    bridge.close()


if __name__ == "__main__":
    _main()
