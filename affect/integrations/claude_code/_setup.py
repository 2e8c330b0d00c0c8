"""Tie the plugin to this Python, which need not be on Claude Code's PATH."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from affect import AffectError
from affect.integrations.claude_code._hooks import EVENTS, RAN_WELL, TIMEOUT
from affect.integrations.claude_code._plugin import TOOL, config_directory

_SCRIPT = "${CLAUDE_PLUGIN_ROOT}/run.sh"
_COMMANDS = {
    "feelings": "Show the agent's feelings and their causes",
    "reset": "Return feelings and mood to the baseline",
}
# The hook answers a command, and the model gets this only if the hook could not.
_COMMAND = """\
---
description: {}
disable-model-invocation: true
---
Tell the user that the affect plugin did not answer, and that `affect claude install` may mend it.
"""


def write_plugin() -> Path:
    """Write this environment's plugin directory, which is its own marketplace, and return it."""
    environment = hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:12]
    directory = Path(config_directory(), "affect", environment)
    try:
        for name, text in _files().items():
            _replace(directory / name, text)
    except OSError as error:
        raise AffectError(f"cannot write the plugin to {directory}: {error}") from error
    return directory


def install_plugin(directory: Path) -> None:
    """Have Claude Code load `directory` from now on. It prints its own answers."""
    commands = [
        ["claude", "plugin", "marketplace", "add", str(directory)],
        ["claude", "plugin", "install", "affect@affect"],
    ]
    try:
        for command in commands:
            subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    except OSError as error:
        both = " && ".join(map(shlex.join, commands))
        raise AffectError(
            f"cannot run claude ({error.strerror}); where you can, run: {both}"
        ) from error
    except subprocess.CalledProcessError as error:
        raise AffectError(
            f"`{shlex.join(error.cmd)}` failed with exit code {error.returncode}"
        ) from error


def status_setting() -> str:
    """The line for the user's settings. A plugin cannot set it."""
    command = shlex.join([sys.executable, "-P", "-m", "affect", "claude", "status"])
    return '"statusLine": ' + json.dumps({"type": "command", "command": command})


def command_for_the_tool() -> str | None:
    """What to run before the tool's server can start, if anything."""
    if find_spec("mcp"):
        return None
    wanted = (line.partition(";")[0] for line in metadata.requires("agent-affect") or ())
    requirement = next(line for line in wanted if line.startswith("mcp"))
    return shlex.join([sys.executable, "-m", "pip", "install", requirement.strip()])


def _files() -> dict[str, str]:
    def hook(event: str, **matcher: str) -> list[object]:
        command = {"type": "command", "command": f'sh "{_SCRIPT}" {event}', "timeout": TIMEOUT}
        return [matcher | {"hooks": [command]}]

    hooks = {event: hook(event) for event in (*EVENTS, *RAN_WELL)}
    server = {"command": "sh", "args": [_SCRIPT, "serve"], "alwaysLoad": True}
    about = {"name": "affect", "description": "Lasting affect, and a sense of going in circles."}
    owner = {"name": "affect"}
    documents = {
        ".claude-plugin/plugin.json": about
        | {"version": metadata.version("agent-affect"), "author": owner},
        ".claude-plugin/marketplace.json": about
        | {"owner": owner, "plugins": [about | {"source": "./"}]},
        ".mcp.json": {"mcpServers": {"affect": server}},
        "hooks/hooks.json": {
            "hooks": hooks | {"PreToolUse": hook("PreToolUse", matcher=f"^{TOOL}$")}
        },
    }
    script = Path(__file__).with_name("run.sh").read_text(encoding="utf-8")
    return {
        "run.sh": script.replace("@PYTHON@", shlex.quote(sys.executable)),
        **{name: json.dumps(data, indent=2) + "\n" for name, data in documents.items()},
        **{f"commands/{name}.md": _COMMAND.format(text) for name, text in _COMMANDS.items()},
    }


def _replace(path: Path, text: str) -> None:
    # A hook may be reading the file at this moment.
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(os.fsencode(text))
    os.replace(file.name, path)
