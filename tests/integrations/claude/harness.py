"""The real Claude Code, as the Agent SDK bundles it, in a scratch home with a scripted model."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from affect import Emotions
from affect.stores import FileStore
from tests.integrations.claude.model_server import Model
from tests.support import PATIENCE

TOOL = "mcp__plugin_affect_affect__emotions"
ALLOWED = ("Bash", "Read", "Edit", "Write", "Agent")

_QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)


class Claude:
    def __init__(self, directory):
        # Awkward on purpose: these paths go through shells and JSON.
        self.home, self.project = directory / "Zoë's home", directory / "project"
        self.config, self.store = self.home / "config", self.home / "store"
        self.bin, temporary = directory / "bin", directory / "tmp"
        for each in (self.config, self.project, self.bin, temporary):
            each.mkdir(parents=True)
        self.program = self.bin / "claude"
        self.program.symlink_to(
            Path(find_spec("claude_agent_sdk").origin).parent / "_bundled/claude"
        )
        self.model = Model()
        self.env = dict.fromkeys(_QUIET, "1") | {
            "PATH": f"{self.bin}:{os.defpath}",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "TMPDIR": str(temporary),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "scripted",
            "HTTPS_PROXY": self.model.url,  # which refuses, so nothing can leave this machine
            "NO_PROXY": "127.0.0.1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "MCP_CONNECT_TIMEOUT_MS": str(1000 * PATIENCE),  # or a busy machine starts without it
            "OMP_EMOTIONS_DIR": str(self.store),
        }
        self.plugin = None
        self.answer = None
        self.output = ""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.model.__exit__(*exception)

    def shell(self, *command, check=True, input="", cwd=None):
        done = subprocess.run(
            command,
            env=self.env,
            cwd=cwd or self.project,
            input=input,
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def affect(self, *arguments, **options):
        return self.shell(sys.executable, "-m", "affect", *arguments, **options)

    def with_plugin(self):
        self.plugin = Path(self.affect("claude", "path").stdout.removesuffix("\n"))
        return self

    def command(self, allowed=ALLOWED):
        plugin = ["--plugin-dir", str(self.plugin)] if self.plugin else []
        return [
            str(self.program),
            *plugin,
            "--permission-mode",
            "manual",
            "--allowedTools",
            *allowed,
        ]

    def run(self, *replies, prompt="Go.", flags=(), allowed=ALLOWED, **options):
        """One `claude -p`. Returns the main agent's requests, and keeps its last `answer`."""
        requests = self.model.script(*replies)
        command = [*self.command(allowed), "-p", "--output-format", "stream-json", "--verbose"]
        done = self.shell(*command, *flags, input=prompt, **options)
        self.output = done.stdout
        *_, last = (x for x in map(json.loads, done.stdout.splitlines()) if x["type"] == "result")
        self.answer, self.session = last.get("result"), last["session_id"]
        return requests

    @contextmanager
    def chat(self, flags=()):
        """One process for several prompts. Gives a function like `run`."""
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        with subprocess.Popen(
            [*self.command(), "-p", *streams, *flags],
            env=self.env,
            cwd=self.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:

            def ask(*replies, prompt="Go."):
                requests = self.model.script(*replies)
                line = {"type": "user", "message": {"role": "user", "content": prompt}}
                print(json.dumps(line), file=process.stdin, flush=True)
                for line in process.stdout:
                    self.output += line
                    if json.loads(line)["type"] == "result":
                        return requests
                raise AssertionError("Claude Code has exited")

            try:
                yield ask
            finally:
                process.terminate()

    def hook(self, name, text=None, **fields):
        """Run one of the plugin's hooks by hand. Returns its output, or {}."""
        event = {"hook_event_name": name, "session_id": "chat"} | fields
        text = json.dumps(event) if text is None else text
        done = self.shell("sh", self.plugin / "run.sh", name, input=text)
        return json.loads(done.stdout or "{}")

    def emotions(self):
        return Emotions("claude-code", profile=str(self.config), store=FileStore(self.store))

    def python_script(self, body):
        """Have the plugin start Python by a shell script, in which `$python` is the real one."""
        script = self.home / "python"
        script.write_text(f"#!/bin/sh\npython={shlex.quote(sys.executable)}\n{body}\n")
        script.chmod(0o755)
        self.env["OMP_EMOTIONS_PYTHON"] = str(script)


def stages(requests):
    """The stage that the model was told of after each of its replies."""
    return [request.stage for request in requests[1:]]
