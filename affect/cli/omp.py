"""`affect omp`: set up the extension for omp."""

import argparse

from affect.cli.options import Commands, command
from affect.integrations.omp._setup import link_plugin, write_plugin


def add_commands(commands: Commands) -> None:
    summary = "Set up the extension for the omp coding agent."
    parser = commands.add_parser("omp", help=summary, description=summary)
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    command(actions, "install", _install)
    command(actions, "path", _path)


def _install(args: argparse.Namespace) -> None:
    """Link the extension into omp. OMP_PROFILE picks the profile."""
    link_plugin(write_plugin())


def _path(args: argparse.Namespace) -> None:
    """Write the extension's directory and print it, for `omp -e` or `omp plugin link`."""
    print(write_plugin())
