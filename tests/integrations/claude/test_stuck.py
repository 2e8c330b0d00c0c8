"""What an agent does, with Claude Code's real tools, and whether it is told that it is stuck."""

from functools import partial

import pytest

from tests.integrations.claude.harness import TOOL, stages
from tests.integrations.claude.model_server import bash, call
from tests.scenarios import (
    CHANGE,
    STOP,
    FastClock,
    check_state,
    each_scenario,
    first_told,
    write_project,
)
from tests.support import outcomes

pytestmark = pytest.mark.claude

SIX_FAILURES = [None, None, CHANGE, CHANGE, CHANGE, STOP]


def failures(count, **arguments):
    return [bash("cat missing.txt", **arguments) for _ in range(count)]


@each_scenario
def test_scenario(claude, scenario):
    write_project(claude.project)
    app = {"file_path": str(claude.project / "app.sh")}
    tools = {
        "bash": bash,
        "edit": partial(call, "Edit", **app),
        "emotions": partial(call, TOOL),
    }
    replies = [
        [x for tool, fields in turn for x in tools[tool](**fields)] for turn in scenario.turns
    ]
    clock = FastClock(claude.home / "clock")
    claude.env |= clock.env
    # Claude Code edits only what it has read.
    _, *requests = claude.run(call("Read", **app), *clock.spaced(scenario.pause, replies))
    told = stages(requests)
    assert (first_told(told), told[-1]) == (scenario.told, scenario.stage)
    if "grep" in str(scenario.turns):  # To Claude Code, finding nothing is no failure.
        scenario = scenario._replace(failures=0)
    check_state(scenario, claude.emotions().store.load(claude.emotions().key))


def test_made_up_tools_are_one_repeat_and_their_names_are_not_stored(claude):
    assert stages(claude.run(*(call(f"SECRET_{n}") for n in range(6)))) == SIX_FAILURES
    assert outcomes(claude.emotions()) == [("tool", "unknown tool", 6, True)]


def test_a_new_session_starts_clear_in_the_same_mood_and_a_person_eases_the_old_one(claude):
    assert stages(claude.run(*failures(6))) == SIX_FAILURES
    (elsewhere := claude.project.with_name("another")).mkdir()
    first, second = claude.run(call(TOOL, action="inspect"), cwd=elsewhere)
    assert first.stage is None and "feeling: frustration" in first.blocks[0]
    assert "frustration" in second.results[0] and STOP not in second.text

    (request,) = claude.run(prompt="Try the other file.", flags=["--continue"])
    assert STOP in request.text and request.stage is None


@pytest.mark.parametrize("is_subagent", [False, True], ids=["main", "subagent"])
def test_a_background_command_fails_four_times(claude, is_subagent):
    replies = []
    for n in range(4):
        job = bash("until rm go 2>/dev/null; do sleep 0.05; done; cat x", run_in_background=True)
        replies += [job, call("Write", file_path=str(claude.project / "go"), content=str(n))]
        replies += [bash(f"while [ -e go ]; do sleep 0.05; done; sleep 0.5; echo {n}")]
    if is_subagent:
        start, requests = claude.model.subagent(*replies)
        claude.run(start)
    else:
        requests = claude.run(*replies)
    assert sum(n for _, tool, n, _ in outcomes(claude.emotions()) if tool == "Bash") == 4
    assert requests[-1].stage == CHANGE


def test_background_commands_with_different_errors_are_no_circle(claude):
    replies = []
    for n in range(4):
        (claude.project / "count").write_text("9")
        job = "n=$(cat count); echo $((n - 1)) >count; echo $n tests failed; exit 1"
        replies += [bash(job, run_in_background=True), bash(f"sleep 0.3; echo {n}")]
    assert not any(stages(claude.run(*replies)))
    assert sum(n for _, _, n, _ in outcomes(claude.emotions())) == 4
