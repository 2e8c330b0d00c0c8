"""The block, the tool, the commands and the settings, in the real program."""

import json
import time

import pytest

import affect
from tests.integrations.claude.harness import TOOL
from tests.integrations.claude.model_server import bash, call
from tests.integrations.claude.test_stuck import CHANGE, STOP, failures
from tests.support import eventually, outcomes

pytestmark = pytest.mark.claude

FEEL = call(TOOL, action="feel", cause="a kind word", feelings=[{"name": "joy", "intensity": 0.8}])


def test_the_block_comes_at_the_start_and_on_change_and_the_tool_needs_no_approval(claude):
    requests = claude.run(bash("echo one"), FEEL, bash("echo two"))
    assert [len(request.blocks) for request in requests] == [1, 1, 2, 2]
    assert requests[-1].blocks[-1] == claude.emotions().prompt_block()
    assert "feeling: joy (strong)" in requests[-1].blocks[-1]
    assert outcomes(claude.emotions()) == [("felt", "a kind word", 1, True)]
    assert requests[0].tools[TOOL]["description"] == affect.tool_schema()["description"]


def test_all_that_was_said_in_one_conversation_carries_over_to_the_next(claude):
    earlier = claude.emotions().within(session="earlier")
    earlier.feel({"worry": 0.3}, cause="no rollback")
    earlier.react("insult")
    first, last = claude.run(call(TOOL, action="inspect"))
    assert "feeling: anger" in first.blocks[0] and "no rollback" in last.results[0]

    earlier.react("distress")
    claude.env["OMP_EMOTIONS_MODE"] = "character"
    told = claude.hook("SessionStart")["hookSpecificOutput"]["additionalContext"]
    assert earlier.prompt_block(mode="character") in told


def test_a_deny_rule_still_beats_the_tool(claude):
    assert TOOL not in claude.run(FEEL, flags=["--disallowedTools", TOOL])[0].tools
    assert "a kind word" not in str(outcomes(claude.emotions()))


def test_resuming_repeats_nothing_and_compaction_sends_the_block_again(claude):
    claude.run(bash("echo one"))
    assert len(claude.run(flags=["--continue"])[0].blocks) == 1
    claude.run(prompt="/compact", flags=["--continue"])
    (request,) = claude.run(flags=["--continue"])
    assert "Work so far." in request.text and len(request.blocks) == 1


def test_the_commands_reach_no_model(claude):
    claude.emotions().feel({"worry": 0.6}, cause="a private matter")
    claude.run(*failures(3))
    again = ["--resume", claude.session]
    assert claude.run(prompt="/affect:feelings", flags=again) == []
    assert "a private matter" in claude.answer and CHANGE in claude.answer
    assert claude.emotions().within(session=claude.session).inspect().stuck == CHANGE

    assert claude.run(prompt="/affect:reset a new day", flags=again) == []
    assert "back at the baseline" in claude.answer
    (request,) = claude.run(flags=again)
    assert "feeling: steady" in request.blocks[-1] and request.stage is None
    assert "a private matter" not in json.dumps(request.body)


def refusals(claude):
    """Calls that a rule, a hook or the lack of approval will refuse."""
    refuse = "grep -q forbidden && { echo 'Not in my house.' >&2; exit 2; } || true"
    settings = {
        "permissions": {"deny": ["Bash(rm:*)", "Read(./secret.txt)"]},
        "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": refuse}]}]},
    }
    (claude.config / "settings.json").write_text(json.dumps(settings))
    (claude.project / "secret.txt").write_text("hush")
    return [
        bash("rm secret.txt"),
        bash("echo forbidden"),
        call("Read", file_path=str(claude.project / "secret.txt")),
        call("Write", file_path=str(claude.project / "new.txt"), content="not approved"),
    ]


def test_refusals_count_for_nothing(claude):
    """Neither as failures, nor as the successes that would end a real one."""
    requests = claude.run(*failures(1), *refusals(claude), allowed=["Bash"])
    assert [path.name for path in claude.project.iterdir()] == ["secret.txt"]
    assert "Not in my house." in requests[-1].text and "hush" not in requests[-1].text
    assert outcomes(claude.emotions()) == [("tool", "Bash", 1, True)]
    assert [len(session.calls) for session in claude.emotions().state().sessions] == [1]


def test_each_kind_of_failure_counts_and_output_that_looks_like_one_does_not(claude):
    (app := claude.project / "app.py").write_text("pass")
    claude.run(
        bash("echo 'Exit code 1'") + bash("echo '<tool_use_error>no'"),
        call("Read", file_path=str(app)),
        call("Read", file_path=str(app.with_name("missing.py"))),
        call("Edit", file_path=str(app), old_string="absent", new_string="x"),
        call(TOOL, action="resolve", episodeId="ep-99"),
    )
    assert outcomes(claude.emotions()) == [("tool", "Read", 1, True), ("tool", "Edit", 1, True)]


def test_a_failed_request_is_a_concern_until_the_model_answers(claude):
    with claude.chat() as ask:
        ask(500)
        ((source, model, _, is_open),) = eventually(lambda: outcomes(claude.emotions()))
        assert (source, is_open) == ("model", True)
        assert ask()[0].blocks
    assert outcomes(claude.emotions()) == [("model", model, 1, False)]


def test_mode_exempt_context_and_character(claude):
    (character := claude.home / "me.toml").write_text("patience = 0.25")
    claude.env |= {
        "OMP_EMOTIONS_MODE": " Tendencies",
        "OMP_EMOTIONS_EXEMPT": "grep, read",
        "OMP_EMOTION_CONTEXT": "laptop",
        "AFFECT_CHARACTER": str(character),
    }
    requests = claude.run(call("Read", file_path="/missing"), *failures(2), FEEL)
    assert requests[3].stage == STOP
    assert not any("feeling:" in block for block in requests[-1].blocks)
    assert [cause for _, cause, _, _ in outcomes(claude.emotions())] == ["Bash", "a kind word"]
    assert "joy" not in claude.emotions().status_line()
    assert "joy" in claude.affect("claude", "status").stdout


def test_mode_off_sends_no_block_and_the_rest_goes_on(claude):
    """And settings in Claude Code's own file reach both the hooks and the tool."""
    env = {"OMP_EMOTIONS_MODE": "off", "OMP_EMOTIONS_DIR": claude.env.pop("OMP_EMOTIONS_DIR")}
    (claude.config / "settings.json").write_text(json.dumps({"env": env}))
    assert claude.run(*failures(3), FEEL)[-1].blocks == []
    assert "joy" in claude.emotions().inspect().feelings
    assert claude.emotions().inspect().stuck == CHANGE


def test_without_details_no_digest_is_kept(claude):
    claude.env["OMP_EMOTIONS_DETAILS"] = "No"
    job = bash("cat three", run_in_background=True)
    pause = call("Read", file_path="/missing")
    requests = claude.run(bash("cat one"), bash("cat two"), job, lambda: time.sleep(0.5) or pause)
    assert requests[-1].stage == CHANGE
    (session,) = claude.emotions().state().sessions
    assert session.name == claude.session and not any(call.result for call in session.calls)
