"""The files of the Claude Code plugin, and what its installer tells the user."""

import json
import shlex
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from affect import __version__
from affect.integrations.claude_code._hooks import EVENTS, SUCCEEDED, TIMEOUT
from affect.integrations.claude_code._plugin import TOOL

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
Tell the user that the affect plugin did not answer, and that `affect claude install` may fix it.
"""


def status_setting() -> str:
    """Return the status line's entry for the user's settings, which a plugin cannot set."""
    command = shlex.join([sys.executable, "-P", "-m", "affect", "claude", "status"])
    return '"statusLine": ' + json.dumps({"type": "command", "command": command})


def mention_missing_extra() -> None:
    """Say how to install what the server needs, if that is missing."""
    if not find_spec("mcp"):
        wanted = (line.partition(";")[0] for line in metadata.requires("agent-affect") or ())
        requirement = next(line for line in wanted if line.startswith("mcp"))
        command = shlex.join([sys.executable, "-m", "pip", "install", requirement.strip()])
        print(f"\nFor the model's own tool, and faster hooks, run:\n  {command}", file=sys.stderr)


def files() -> dict[str, str]:
    """Return the text of each file. The directory is its own marketplace."""

    def hook(event: str, **matcher: str) -> list[object]:
        command = {"type": "command", "command": f'sh "{_SCRIPT}" {event}', "timeout": TIMEOUT}
        return [matcher | {"hooks": [command]}]

    hooks = {event: hook(event) for event in (*EVENTS, *SUCCEEDED)}
    server = {"command": "sh", "args": [_SCRIPT, "serve"], "alwaysLoad": True}
    about = {"name": "affect", "description": "Lasting affect, and a sense of going in circles."}
    owner = {"name": "affect"}
    documents = {
        ".claude-plugin/plugin.json": about | {"version": __version__, "author": owner},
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
