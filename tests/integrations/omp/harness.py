"""Real omp in a home of its own, with a scripted model and no way out to the network.

with Omp(tmp_path, config={"memory": {"backend": "local"}}) as omp, omp.rpc() as session:
    first, second = session.prompt("Hello.", call("bash", command="true"), say("Hi."))
    assert len(first.blocks) == 1
"""

import json
import os
import queue
import shlex
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from affect import Emotions
from affect.stores import FileStore
from tests.integrations.omp.model_server import ModelServer
from tests.support import PATIENCE, eventually, installed

# Hosted providers refresh their catalogues even without a key, and local ones probe ports.
_PROVIDERS = """
    abliteration aiand aimlapi alibaba-coding-plan alibaba-token-plan amazon-bedrock anthropic
    azure baseten bedrock-mantle cerebras charm-hyper cline-pass cloudflare-ai-gateway commandcode
    coreweave cursor deepinfra deepseek devin firepass fireworks github-copilot gitlab-duo
    gitlab-duo-agent gmi-cloud google google-antigravity google-gemini-cli google-vertex groq
    huggingface kilo kimi-code litellm llama.cpp lm-studio meta minimax minimax-cn minimax-code
    minimax-code-cn mistral moonshot muse-code nanogpt novita nvidia ollama ollama-cloud openai
    openai-codex opencode-go opencode-zen openrouter qianfan qwen-portal sakana siliconflow
    siliconflow-cn synthetic together umans venice vercel-ai-gateway vllm wafer-serverless xai
    xai-oauth xiaomi xiaomi-token-plan-ams xiaomi-token-plan-cn xiaomi-token-plan-sgp yolo-auto
    zai zenmux zhipu-coding-plan
"""
_CONFIG = {
    "modelRoles": {"default": "mock/m1"},
    "disabledProviders": _PROVIDERS.split(),
    "startup": {"checkUpdate": False, "setupWizard": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    "power": {"sleepPrevention": "off"},  # the default dials the system's D-Bus
    "completion": {"notify": "off"},
    "ask": {"notify": "off"},
    "web_search": {"enabled": False},
    "fetch": {"enabled": False},
    "browser": {"enabled": False},
    "retry": {"maxRetries": 2, "baseDelayMs": 20},
    "async": {"enabled": False},  # so that `task` waits for its subagents
}
_FLAGS = ["--model", "mock/m1", "--no-title", "--no-lsp", "--no-skills", "--no-rules"]


def node_modules():
    return installed("omp") / "node_modules"


def bun():
    [path] = node_modules().glob("@oven/bun-*/bin/bun")
    return path


def is_running(pid):
    """Whether the process exists, and is not merely waiting to be reaped."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class Omp:
    """One user's omp. `config` adds top-level keys to config.yml, `env` to the environment."""

    def __init__(self, directory, *, config=None, env=None):
        cli = node_modules() / "@oh-my-pi/pi-coding-agent/dist/cli.js"
        start = shlex.join([str(bun()), "--no-install", str(cli)])
        self.program = write_script(directory / "bin/omp", f'exec {start} "$@"')
        self.home = directory / "home"
        self.agent_directory = self.home / ".omp/agent"
        self.state_directory = self.home / ".omp/emotions"
        self.project = directory / "project"
        self.project.mkdir()
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.program.parent}:/usr/bin:/bin",  # without the virtual environment
            "LANG": "C.UTF-8",
            "OTEL_SDK_DISABLED": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "PI_NOTIFICATIONS": "off",
            "DO_NOT_TRACK": "1",
            # Shared between homes, or bun would transpile omp anew for every test.
            "BUN_RUNTIME_TRANSPILER_CACHE_PATH": str(node_modules().parent / "transpiled"),
            **(env or {}),
        }
        self.model = ModelServer()
        self.configure(self.agent_directory, config)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.model.close()

    def configure(self, agent_directory, config=None):
        """Point a profile at the scripted model. Every profile needs this before omp runs in it."""
        compat = {"supportsMultipleSystemMessages": True}
        models = [
            {"id": id, "contextWindow": 128_000, "maxTokens": 4096, "compat": compat}
            for id in ("m1", "m2")
        ]
        # omp knows by this name that the model's reasoning is bound to its prefix.
        models.append(models[0] | {"id": "claude-fable-5-1", "reasoning": True})
        models.append(models[0] | {"id": "sighted", "input": ["text", "image"]})
        mock = {"baseUrl": self.model.url, "api": "openai-completions", "auth": "none"}
        providers = {"providers": {"mock": {**mock, "models": models}}}
        agent_directory.mkdir(parents=True, exist_ok=True)
        (agent_directory / "models.yml").write_text(json.dumps(providers))
        (agent_directory / "config.yml").write_text(json.dumps(_CONFIG | (config or {})))

    def run(self, *command, check=True):
        """Run any program to its end, as this user."""
        done = subprocess.run(
            command,
            env=self.env,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def affect(self, *arguments, check=True):
        """Run the `affect` command of the environment that runs the tests."""
        return self.run(Path(sys.executable).with_name("affect"), *arguments, check=check)

    def emotions(self, agent="omp", agent_directory=None):
        """The same agent as omp's, from Python."""
        profile = str(agent_directory or self.agent_directory)
        return Emotions(agent, profile=profile, store=FileStore(self.state_directory))

    @cached_property
    def extension(self):
        """The directory to give to `omp -e`."""
        return self.affect("omp", "path").stdout.rstrip("\n")

    def command(self, *arguments, extension=True):
        """omp's command line. With `extension=False`, it loads only what is linked."""
        ours = ["--no-extensions", "-e", self.extension] if extension else []
        return [str(self.program), *_FLAGS, *ours, *arguments]

    @contextmanager
    def rpc(self, *arguments, extension=True, wait=True):
        """A running omp. By the end of the `with` block it has exited.

        With `wait`, an extension given with -e has answered or complained before the block begins.
        """
        with subprocess.Popen(
            self.command("--mode", "rpc", *arguments, extension=extension),
            env=self.env,
            cwd=self.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                session = Session(process, self.model)
                session.wait_for(type="ready")
                if extension and wait:
                    session.wait_for_extension()
                yield session
                session.close()
            finally:
                process.kill()

    @contextmanager
    def terminal(self, *arguments):
        """omp's terminal UI, under a tmux server of its own."""
        # Not in the test's directory: a socket's path may have only about 100 bytes.
        with tempfile.TemporaryDirectory() as directory:
            terminal = Terminal(self, Path(directory, "tmux"))
            terminal.tmux("new-session", "-d", "-x", "100", "-y", "60", *self.command(*arguments))
            try:
                yield terminal
            finally:
                terminal.tmux("kill-server", check=False)


class Terminal:
    def __init__(self, omp, socket):
        self.tmux = partial(omp.run, "tmux", "-f", os.devnull, "-S", socket)

    def screen(self):
        return self.tmux("capture-pane", "-p").stdout

    def last_line(self):
        return self.screen().rstrip().rpartition("\n")[2].strip()

    def wait_for(self, text):
        eventually(lambda: text in self.screen())

    def enter(self, line):
        self.tmux("send-keys", "-l", line + " ")  # the space closes the list of completions
        self.wait_for(line)
        self.tmux("send-keys", "Enter")


class Session:
    """omp in RPC mode. `events` holds what it has printed, as far as we have waited."""

    def __init__(self, process, model):
        self.process = process
        self.events = []
        self._model = model
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def wait_for(self, **fields):
        """The next event with these fields."""
        while line := self._lines.get(timeout=PATIENCE):
            self.events.append(event := json.loads(line))
            if fields.items() <= event.items():
                return event
        raise AssertionError(f"omp exited before {fields}")

    def wait_for_extension(self):
        """Wait for the footer or a complaint, so that a busy machine cannot make Python late."""
        while not (self.footers or self.notices):
            self.wait_for(type="extension_ui_request")

    def ask(self, type, **fields):
        """Send an RPC command, and return the data of its response."""
        self.send(type=type, **fields)
        response = self.wait_for(type="response", command=type)
        assert response["success"], response
        return response.get("data")

    def prompt(self, message, *replies):
        """Run a prompt to its end, and return the requests that the model received for it."""
        before = len(self._model.requests)
        self._model.script.extend(replies)
        self.send(type="prompt", message=message)
        self.wait_for(type="agent_end", isTerminal=True)
        return self._model.requests[before:]

    def slash(self, command):
        """Run a slash command, and return what it showed."""
        self.send(type="prompt", message=command)
        self.wait_for(type="prompt_result")
        return self.notices[-1]

    def close(self):
        self.process.stdin.close()
        self.events.extend(map(json.loads, iter(lambda: self._lines.get(timeout=PATIENCE), None)))
        self.process.wait(PATIENCE)
        assert [event for event in self.events if event["type"] == "extension_error"] == []

    def children(self):
        """The ids of omp's running Python children."""
        listing = subprocess.run(
            ["ps", "-ww", "-o", "pid=,args=", "--ppid", str(self.process.pid)],
            capture_output=True,
            text=True,
        )
        rows = listing.stdout.splitlines()
        return [int(row.split()[0]) for row in rows if "affect.integrations.bridge" in row]

    @property
    def notices(self):
        return [event["message"] for event in self.events if event.get("method") == "notify"]

    @property
    def footers(self):
        return [e.get("statusText") for e in self.events if e.get("method") == "setStatus"]
