"""Whatever goes wrong, a hook exits 0 and the user's work goes on."""

import fcntl
import json
import os
import time

import pytest

from tests.integrations.claude.model_server import bash
from tests.integrations.claude.test_plugin import FEEL

pytestmark = pytest.mark.claude

FAILED = {
    "tool_name": "Edit",
    "tool_input": {},
    "tool_use_id": "toolu_1",
    "tool_response": "<tool_use_error>No match.</tool_use_error>",
}


def state_file(claude):
    emotions = claude.emotions()
    emotions.feel({"joy": 0.5}, cause="a start")
    return emotions.store.path(emotions.key)


def test_without_python_the_work_goes_on_and_the_user_is_told(claude):
    claude.env["OMP_EMOTIONS_PYTHON"] = "/no/such/python"
    request = claude.run(bash("echo fine"))[-1]
    assert (request.results, request.blocks, claude.answer) == (["fine"], [], "Done.")
    assert "affect claude install" in claude.output and "affect claude" not in request.text


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("OMP_EMOTIONS_DIR", "/dev/null/store", "/dev/null/store"),
        ("OMP_EMOTIONS_MODE", "loud", "'loud'"),
        ("OMP_EMOTIONS_STOP", "always", "OMP_EMOTIONS_STOP must be on or off"),
        ("AFFECT_CHARACTER", "/no/such.toml", "such.toml"),
    ],
)
def test_a_wrong_setting_is_named_once(claude, variable, value, cause):
    claude.env[variable] = value
    assert cause in claude.hook("SessionStart", source="startup")["systemMessage"]
    assert claude.hook("PostToolBatch", tool_calls=[FAILED]) == {}


def backup(claude):
    (path,) = (path for path in claude.store.iterdir() if path.read_bytes() == b"{")
    return path


@pytest.mark.parametrize("writer", [bash("cat missing"), FEEL], ids=["a hook", "the tool"])
def test_the_user_is_told_once_where_a_damaged_state_has_gone(claude, writer):
    file = state_file(claude)
    requests = claude.run(lambda: file.write_text("{") and writer, bash("cat other"))
    assert claude.output.count(backup(claude).name) == 1
    assert backup(claude).name not in requests[-1].text
    assert "systemMessage" not in claude.hook("UserPromptSubmit", prompt="Go.")


def test_damage_that_a_subagent_finds_is_told_in_the_conversation(claude):
    state_file(claude).write_text("{")
    assert "systemMessage" not in claude.hook("PostToolBatch", agent_id="a", tool_calls=[FAILED])
    assert str(backup(claude)) in claude.hook("UserPromptSubmit", prompt="Go.")["systemMessage"]


def test_a_corrupt_file_is_repaired_by_the_command_that_the_notice_names(claude):
    state_file(claude).write_text("{")
    assert "/affect:reset" in claude.hook("SessionStart", source="startup")["systemMessage"]
    answer = claude.hook("UserPromptSubmit", prompt="/affect:reset")["reason"]
    assert "baseline" in answer and str(backup(claude)) in answer
    assert "<emotions>" in str(claude.hook("UserPromptSubmit", prompt="Go."))


def test_bad_input(claude):
    for text in ("", "[]", '{"hook_event_name": "PostToolBatch"}', "[" * 10**5):
        for name in ("PostToolBatch", "PostToolUse", "Stop"):
            assert claude.hook(name, text) == {}


def test_a_python_that_fails_blocks_nothing(claude):
    claude.python_script("echo half an answer; exit 2")
    assert claude.hook("UserPromptSubmit", prompt="x" * 10**6) == {}


def test_claude_code_goes_on_past_a_python_that_hangs(claude):
    claude.python_script(
        '[ "$4" = hook ] && mkdir "$HOME/once" && exec sleep 600; exec "$python" "$@"'
    )
    assert claude.run()[0].blocks and claude.answer == "Done."


def test_a_hook_gives_up_on_a_store_that_stays_busy(claude):
    """Each of these calls would wait a second for the lock, and so outlast the harness."""
    (lock,) = state_file(claude).parent.glob("*.lock")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert claude.hook("PostToolBatch", tool_calls=[FAILED] * 500) == {}
    assert len(claude.emotions().state().episodes) == 1


def test_marks_hold_no_payload_and_old_ones_are_swept_even_without_python(claude):
    claude.env |= {"CLAUDE_PLUGIN_DATA": str(claude.home), "OMP_EMOTIONS_PYTHON": "/no/python"}
    for name in ("old", "new"):
        decoy = {"tool_use_id": "swordfish", "text": json.dumps({"tool_use_id": "swordfish"})}
        claude.hook("PostToolUse", tool_input=decoy, tool_use_id=name)
    os.utime(claude.home / "marks/PostToolUse-old", (time.time() - 25 * 3600,) * 2)
    claude.hook("SessionStart", source="startup")
    assert os.listdir(claude.home / "marks") == ["PostToolUse-new"]
