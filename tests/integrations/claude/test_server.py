"""The running server answers the hooks, and a new Python does when it cannot."""

import fcntl
import json
import os
import signal
import stat
import threading
import time

import pytest

from tests.integrations.claude.harness import TOOL, stages
from tests.integrations.claude.model_server import bash, call
from tests.integrations.claude.test_faults import state_file
from tests.integrations.claude.test_plugin import FEEL
from tests.integrations.claude.test_stuck import CHANGE, SIX_FAILURES, STOP, failures
from tests.support import eventually, outcomes

pytestmark = pytest.mark.claude


class Watched:
    """The plugin's own directory, and how often a hook has started Python."""

    def __init__(self, claude, before_serving=":"):
        claude.python_script(
            f'echo "$4" >>"$HOME/starts"; [ "$4" = hook ] || {before_serving}; exec "$python" "$@"'
        )
        self._starts, self.data = claude.home / "starts", claude.config / "plugins/data"

    def starts(self):
        """Since the last look."""
        count = self._starts.read_text().split().count("hook")
        self._starts.write_text("")
        return count

    def directories(self):
        return list(self.data.glob("*/server-*"))

    def pid(self):
        (directory,) = self.directories()
        return int(directory.name.rpartition("-")[2])

    def hook_env(self):
        """What Claude Code gives its hooks, for one that a test runs by hand."""
        (directory,) = self.directories()
        _, claude_pid, _ = directory.name.split("-")
        return {"CLAUDE_PLUGIN_DATA": str(directory.parent), "CLAUDE_PID": claude_pid}

    def leftovers(self):
        return self.directories() + [path for path in self.data.rglob("*") if not path.is_dir()]


@pytest.fixture
def server(claude):
    return Watched(claude)


def test_no_python_starts_and_no_payload_reaches_the_disk(claude, server):
    """strace sees every file that a hook or the server writes to, even for a moment."""
    script, trace = claude.plugin / "run.sh", claude.home / "trace"
    script.rename(script.with_name("real.sh"))
    script.write_text(
        f'exec strace -DD -ff -qq -y -s 99999 -e trace=write,writev,pwrite64 -o "{trace}" '
        'sh "${0%/*}/real.sh" "$@"'
    )
    batch = bash("echo swordfish") + bash("cat swordfish") + bash("echo swordfish; exit 3")
    claude.run(batch, bash("echo swordfish", run_in_background=True), batch, prompt="swordfish")

    assert server.starts() <= 1  # at the conversation's start, which may precede the server's
    assert outcomes(claude.emotions())[0][:2] == ("tool", "Bash")
    lines = [x for path in claude.home.glob("trace.*") for x in path.read_text().splitlines()]
    targets = {line.partition("<")[2].partition(">")[0] for line in lines if "swordfish" in line}
    assert any(target.endswith(".in") for target in targets)
    assert all(target.startswith("pipe:") or target.endswith(".in") for target in targets)
    assert server.leftovers() == []


def test_only_the_user_reaches_it_and_the_model_has_no_tool_for_it(claude, server):
    with claude.chat() as ask:
        *_, last = ask(call("mcp__plugin_affect_affect__hook", hook_event_name="Stop"))
        (directory,) = server.directories()
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700
        assert sorted(os.listdir(directory)) == ["queue", "settings"]
        assert stat.filemode((directory / "queue").stat().st_mode) == "prw-------"
    assert [name for name in last.tools if "affect" in name] == [TOOL]
    assert "No such tool" in last.results[0]
    eventually(lambda: server.leftovers() == [])


@pytest.mark.parametrize("state", ["absent", "starting", "killed", "hung"])
def test_without_an_answer_each_call_counts_once_and_the_run_still_stops(claude, state):
    claude.env |= {"OMP_EMOTIONS_STOP": "on", "MCP_CONNECT_TIMEOUT_MS": "100"}
    waiting = 'until [ -e "$HOME/go" ]; do sleep 0.1; done'
    server = Watched(claude, waiting if state == "starting" else ":")
    replies = failures(12)

    def change():
        if state == "starting":
            (claude.home / "go").touch()
        elif state != "absent":
            eventually(server.directories)
            os.kill(server.pid(), signal.SIGKILL if state == "killed" else signal.SIGSTOP)
        return replies[2]

    flags = ["--strict-mcp-config"] if state == "absent" else []
    requests = claude.run(*replies[:2], change, *replies[3:], flags=flags)
    assert stages(requests) == SIX_FAILURES and "affect ended this run" in claude.output
    assert outcomes(claude.emotions()) == [("tool", "Bash", 7, True)]
    if state == "hung":  # Claude Code had to kill it, so the next server cleans up.
        claude.run()
    assert server.leftovers() == []


def test_a_hung_server_is_waited_for_once_and_used_again_when_it_wakes(claude, server):
    with claude.chat() as ask:
        ask()
        os.kill(pid := server.pid(), signal.SIGSTOP)
        try:
            ask(*failures(1))
            (directory,) = server.directories()
            assert sorted(os.listdir(directory)) == ["late", "queue", "settings"]
        finally:
            os.kill(pid, signal.SIGCONT)
        eventually(lambda: not (directory / "late").exists())
        server.starts()
        ask(*failures(1))
        assert server.starts() == 0
    assert outcomes(claude.emotions()) == [("tool", "Bash", 2, True)]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_in_mid_request_no_call_counts_twice_and_the_block_still_comes(claude, server, ending):
    """A held lock keeps the server at the batch's first call. Its mark shows that it is there."""
    (lock,) = state_file(claude).parent.glob("*.lock")
    marks = set()

    def interrupt(held):
        def has_taken_a_mark():
            marks.update(now := set(server.data.glob("*/marks/Post*")))
            return len(marks) == 3 and len(now) == 2

        with held:
            eventually(has_taken_a_mark)
            os.kill(pid, ending)

    def batch():
        fcntl.flock(held := lock.open(), fcntl.LOCK_EX)
        threading.Thread(target=interrupt, args=(held,)).start()
        slow = bash("sleep 0.3; cat missing")
        return bash("cat missing") + call("No_such_tool") + bash("cat missing") + slow

    with claude.chat() as ask:
        ask()
        pid = server.pid()
        before, after = ask(batch)
        if ending == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
            time.sleep(1.5)  # for all that it might still record
    assert len(after.results) == 4 and len(after.blocks) == len(before.blocks) + 1
    counts = {cause: count for _, cause, count, _ in outcomes(claude.emotions())}
    assert counts["Bash"] in (2, 3) and counts.keys() <= {"a start", "Bash", "unknown tool"}
    assert counts.get("unknown tool", 0) <= 1
    eventually(lambda: server.leftovers() == [])


def test_a_changed_character_file_and_a_changed_setting_are_noticed(claude, server):
    (character := claude.home / "me.toml").write_text("patience = 2")
    claude.env["AFFECT_CHARACTER"] = str(character)
    with claude.chat() as ask:
        ask(FEEL)
        server.starts()
        character.write_text("patience = 0.25")
        assert stages(ask(*failures(2), FEEL))[1] == STOP
        assert claude.emotions().state().temperament.patience == 0.25
        character.write_text("patiense = 1")
        assert "joy" in ask(call(TOOL, action="inspect"))[-1].results[-1]
        assert server.starts() == 0

        character.write_text("patience = 1")
        claude.env |= server.hook_env()
        assert "feeling:" in str(claude.hook("SessionStart")) and server.starts() == 0
        claude.env["OMP_EMOTIONS_MODE"] = "tendencies"
        assert "feeling:" not in str(claude.hook("SessionStart")) and server.starts() == 1


def test_three_subagents_at_once_a_long_input_and_a_bad_one(claude, server):
    claude.env["HOSTNAME"] = "here"  # which bash would set, and dash not
    with claude.chat() as ask:
        ask()
        server.starts()
        assert ask(prompt="é'\\n%s " * 100_000)
        helpers = [claude.model.subagent(*failures(3)) for _ in range(3)]
        assert stages(ask([part for start, _ in helpers for part in start])) == [None]
        assert [stages(requests) for _, requests in helpers] == [[None, None, CHANGE]] * 3
        assert ("tool", "Bash", 9, True) in outcomes(claude.emotions())

        claude.env |= server.hook_env()
        for text in ("", "[]", "[" * 10**5, json.dumps({"hook_event_name": "PostToolBatch"})):
            assert claude.hook("PostToolBatch", text) == {}
        for shell in ("bash", "dash"):
            event = json.dumps({"hook_event_name": "SessionStart", "session_id": shell})
            done = claude.shell(shell, claude.plugin / "run.sh", "SessionStart", input=event)
            assert "<emotions>" in done.stdout and done.stderr == ""
        assert server.starts() == 0
