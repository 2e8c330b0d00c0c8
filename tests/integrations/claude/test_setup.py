"""Installing and removing the plugin, as docs/claude-code.md has it, and the terminal."""

import json
import shlex

import pytest

from tests.integrations.claude.harness import TOOL
from tests.integrations.claude.model_server import bash
from tests.integrations.claude.test_server import Watched
from tests.integrations.claude.test_stuck import CHANGE, failures
from tests.support import blocks, eventually, outcomes

pytestmark = pytest.mark.claude


def test_install_twice_and_remove(bare):
    settings, own = bare.config / "settings.json", {"env": {"MINE": "1"}, "theme": "light"}
    settings.write_text(json.dumps(own))
    bare.affect("claude", "install")
    assert bare.affect("claude", "install").stderr == ""
    installed = json.loads(settings.read_text())
    assert installed.keys() - own.keys() == {"enabledPlugins", "extraKnownMarketplaces"}
    assert installed | own == installed

    # Given with --plugin-dir too, it still loads once.
    request = bare.with_plugin().run(*failures(1))[-1]
    assert len(request.blocks) == 1
    assert outcomes(bare.emotions()) == [("tool", "Bash", 1, True)]
    bare.shell("claude", "plugin", "validate", bare.plugin)
    bare.plugin = None
    (request,) = bare.run()
    assert TOOL in request.tools and len(request.blocks) == 1

    (removal,) = (text for text in blocks("docs/claude-code.md", "sh") if "uninstall" in text)
    bare.shell("sh", "-ec", removal)
    (request,) = bare.run()
    assert TOOL not in request.tools and request.blocks == []
    assert {key: value for key, value in json.loads(settings.read_text()).items() if value} == own


def test_without_claude_the_commands_to_run_are_named(bare):
    bare.env["PATH"] = str(bare.project)
    done = bare.affect("claude", "install", check=False)
    assert done.returncode == 1 and "claude plugin install affect@affect" in done.stderr


def test_the_status_line_a_command_and_an_interruption_in_a_terminal(bare):
    line = bare.affect("claude", "install").stdout.strip().splitlines()[-1]
    (bare.config / "settings.json").write_text(
        (bare.config / "settings.json").read_text().replace("{", f"{{{line},", 1)
    )
    welcomed = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [bare.env["ANTHROPIC_API_KEY"]]},
        "projects": {str(bare.project): {"hasTrustDialogAccepted": True}},
    }
    (bare.config / ".claude.json").write_text(json.dumps(welcomed))

    def tmux(*arguments):
        return bare.shell("tmux", "-S", bare.bin / "tmux.socket", *arguments).stdout

    def shows(text):
        try:
            eventually(lambda: text in tmux("capture-pane", "-p"))
        except AssertionError:
            pytest.fail(f"no {text!r} in:\n{tmux('capture-pane', '-p')}")

    def enter(text):
        tmux("send-keys", "-l", text)
        shows(text)
        tmux("send-keys", "Enter")

    server = Watched(bare)
    tmux("new-session", "-d", "-x", "140", "-y", "70", shlex.join(bare.command()))
    try:
        shows("steady")
        eventually(server.directories)
        bare.model.script(*failures(3))
        enter("Find the file.")
        shows("Done.")
        shows(bare.emotions().status_line()[:11])
        enter("/affect:feelings")
        shows("Tendencies:")
        shows(CHANGE)

        bare.model.script(bash("touch started; tail -f /dev/null"))
        enter("Watch it.")
        eventually((bare.project / "started").exists)
        tmux("send-keys", "Escape")
        shows("Interrupted")
        requests = bare.model.script()
        enter("Never mind.")
        eventually(lambda: requests)
    finally:
        tmux("kill-server")
    assert outcomes(bare.emotions()) == [("tool", "Bash", 3, True)]
    assert server.starts() <= 1
    eventually(lambda: server.directories() == [])  # although the terminal was closed
