"""`affect fetch`: download the local reader's model ahead of its first use."""

import signal
from argparse import Namespace
from pathlib import Path

from affect.cli.options import Commands, command
from affect.language import download


def add_commands(commands: Commands) -> None:
    command(commands, "fetch", _fetch).add_argument(
        "--folder",
        metavar="DIR",
        type=Path,
        help="a folder for local_reader(folder=...) (default: the Hugging Face hub's cache)",
    )


def _fetch(args: Namespace) -> None:
    """Download the local reader's model, or check and repair the copy that is there."""
    # Stop as on Ctrl-C, so that the hub's client removes its partial file.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        folder = download.fetch(args.folder and args.folder.expanduser().resolve())
    finally:
        signal.signal(signal.SIGTERM, before)
    print(f"The local reader's model is in {folder}")
