"""`affect omp` and `affect claude`: write a plugin that runs on this Python, and install it."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path

from affect import AffectError
from affect.cli import main
from affect.cli.options import Commands, command
from affect.integrations._shared import settings
from affect.integrations.claude_code import _plugin, _setup
from affect.language import download
from affect.stores.file.atomic import replacing

# It refers to the installed TypeScript, so that upgrading the package upgrades both halves.
_OMP_ENTRY = """\
// Written by `affect omp`. It ties the extension to one Python environment.
import {{ extension }} from {source};

export default extension({python});
"""
_HEARS = r"""(?im)^[^#\n]*\bOMP_EMOTIONS_HEAR["'\s]*[=:]["'\s]*(on|1|true|yes)\b"""  # .env or JSON


def add_commands(commands: Commands) -> None:
    def group(name: str, summary: str) -> Commands:
        parser = commands.add_parser(name, help=summary, description=summary)
        return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    actions = group("omp", "Set up the extension for the omp coding agent.")
    command(actions, "install", _install_omp)
    command(actions, "path", _omp_path)
    actions = group("claude", "Set up the plugin for Claude Code.")
    command(actions, "install", _install_claude)
    command(actions, "path", _claude_path)
    command(actions, "status", _claude_status)


def _install_omp(args: Namespace) -> None:
    """Link the extension into omp. OMP_PROFILE picks the profile."""
    _run(["omp", "plugin", "link", _write_omp()])
    profile = os.environ.get("OMP_PROFILE")
    _offer_model(Path.home() / ".omp" / (f"profiles/{profile}" if profile else "") / "agent/.env")


def _omp_path(args: Namespace) -> None:
    """Write the extension's directory and print it, for `omp -e` or `omp plugin link`."""
    print(_write_omp())


def _install_claude(args: Namespace) -> None:
    """Install the plugin into Claude Code. CLAUDE_CONFIG_DIR picks the configuration."""
    _run(
        ["claude", "plugin", "marketplace", "add", _write_claude()],
        ["claude", "plugin", "install", "affect@affect"],
    )
    saved = Path(_plugin.config_directory(), "settings.json")
    print(f"\nFor a status line, add this to {saved}:\n  {_setup.status_setting()}", flush=True)
    _setup.mention_missing_extra()
    _offer_model(saved)


def _claude_path(args: Namespace) -> None:
    """Write the plugin's directory and print it, for `claude --plugin-dir`."""
    print(_write_claude(), flush=True)
    _setup.mention_missing_extra()


def _claude_status(args: Namespace) -> None:
    """Print a status line. Claude Code names the conversation on standard input."""
    print(_plugin.status_line(b"" if sys.stdin.isatty() else sys.stdin.buffer.read()))


def _write_omp() -> str:
    package = resources.files("affect.integrations.omp")
    source, python = json.dumps(str(package / "index.ts")), json.dumps(sys.executable)
    files = {
        "package.json": (package / "package.json").read_text(encoding="utf-8"),
        "index.ts": _OMP_ENTRY.format(source=source, python=python),
    }
    return _write(Path.home() / ".omp/omp-emotions", files)


def _write_claude() -> str:
    return _write(Path(_plugin.config_directory(), "affect"), _setup.files())


def _write(parent: Path, files: Mapping[str, str]) -> str:
    """Write a plugin into this Python environment's own directory under `parent`, and return it."""
    directory = parent / hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:12]
    try:
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(directory / name) as file:  # the host may be reading it right now
                file.write(os.fsencode(text))
    except OSError as error:
        raise AffectError(f"cannot write the plugin to {directory}: {error}") from error
    return str(directory)


def _run(*commands: list[str]) -> None:
    """Run the host's own commands, which print their answers. Stop at the first that fails."""
    try:
        for each in commands:
            if status := subprocess.run(each, stdin=subprocess.DEVNULL).returncode:
                raise AffectError(f"`{shlex.join(each)}` failed with exit code {status}")
    except OSError as error:
        script = " && ".join(map(shlex.join, commands))
        raise AffectError(
            f"cannot run {commands[0][0]} ({error.strerror}); where you can, run: {script}"
        ) from error


def _offer_model(saved: Path) -> None:
    """Offer the reader's model, if hearing is on here or in the host's file of settings."""
    text = saved.read_text("utf-8", "replace") if saved.is_file() else ""
    if not (settings.is_on("OMP_EMOTIONS_HEAR") or re.search(_HEARS, text)):
        return
    if download.is_fetched():
        return
    question = f"\nHearing needs a model of {download.MEGABYTES} MB. Fetch it now? [Y/n] "
    with suppress(EOFError):
        if sys.stdin.isatty() and input(question).strip().lower() in ("", "y", "yes"):
            sys.exit(main(["fetch"]))
    print(f"\nHearing is not ready yet. {download.advice()}", file=sys.stderr)
