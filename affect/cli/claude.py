"""`affect claude`: set up the plugin for Claude Code."""

import argparse
import sys

from affect.cli.options import Commands, command
from affect.integrations.claude_code import _plugin, _setup


def add_commands(commands: Commands) -> None:
    summary = "Set up the plugin for Claude Code."
    parser = commands.add_parser("claude", help=summary, description=summary)
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    command(actions, "install", _install)
    command(actions, "path", _path)
    command(actions, "status", _status)


def _install(args: argparse.Namespace) -> None:
    """Install the plugin into Claude Code. CLAUDE_CONFIG_DIR picks the configuration."""
    _setup.install_plugin(_setup.write_plugin())
    print(f"\nFor a status line, add this to {_plugin.config_directory()}/settings.json:")
    print(f"  {_setup.status_setting()}", flush=True)
    _mention_the_tool()


def _path(args: argparse.Namespace) -> None:
    """Write the plugin's directory and print it, for `claude --plugin-dir`."""
    print(_setup.write_plugin(), flush=True)
    _mention_the_tool()


def _status(args: argparse.Namespace) -> None:
    """Print a status line. Claude Code names the conversation on standard input."""
    print(_plugin.status_line(b"" if sys.stdin.isatty() else sys.stdin.buffer.read()))


def _mention_the_tool() -> None:
    if missing := _setup.command_for_the_tool():
        print(f"\nAll works but the model's own tool. For that, run:\n  {missing}", file=sys.stderr)
