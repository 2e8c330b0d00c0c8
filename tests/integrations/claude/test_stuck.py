"""What an agent does, with Claude Code's real tools, and whether it is told that it is stuck."""

import sys

import pytest

from tests.integrations.claude.harness import TOOL, stages
from tests.integrations.claude.model_server import bash, call
from tests.support import outcomes

pytestmark = pytest.mark.claude

CHANGE, STOP = "change_approach", "stop_and_report"
SIX_FAILURES = [None, None, CHANGE, CHANGE, CHANGE, STOP]
TESTS = """\
import unittest, app
class Test(unittest.TestCase): pass
for n in range(11):
    setattr(Test, f"test_{n}", lambda self, n=n: self.assertTrue(n < app.FIXED))
"""


def failures(count, **arguments):
    return [bash("cat missing.txt", **arguments) for _ in range(count)]


def rounds(claude, version):
    """Ten rounds of edit, test and look. `version(n)` is the program after n edits."""
    app = claude.project / "app.py"
    app.write_text(version(0))
    (claude.project / "test_app.py").write_text(TESTS)
    replies = [call("Read", file_path=str(app))]
    for n in range(10):
        edit = call("Edit", file_path=str(app), old_string=version(n), new_string=version(n + 1))
        replies += [edit, bash(f"{sys.executable} -B -m unittest"), bash("cat app.py")]
    requests = claude.run(*replies)
    assert app.read_text() == version(10)
    assert sum("FAILED (failures=" in text for text in requests[-1].results) == 10
    return requests[1:]


def test_ten_rounds_with_the_same_failing_test(claude):
    requests = rounds(claude, lambda n: f"FIXED = 10  # attempt {n}")
    assert (requests[3 * 4].stage, requests[3 * 10].stage) == (CHANGE, STOP)
    assert "relief" not in claude.emotions().inspect().feelings


def test_ten_rounds_with_fewer_failing_each_time(claude):
    assert not any(stages(rounds(claude, lambda n: f"FIXED = {n}")))


def test_five_searches_that_find_nothing(claude):
    (claude.project / "app.py").write_text("pass")
    searches = [bash(f"grep -r {word} .") for word in ("one", "two", "three", "four", "five")]
    assert stages(claude.run(*searches)) == [None] * 5


def test_six_different_failures_in_one_reply(claude):
    batch = [part for n in range(6) for part in bash(f"cat missing-{n}.txt")]
    assert stages(claude.run(batch)) == [None]
    assert outcomes(claude.emotions()) == [("tool", "Bash", 6, True)]


@pytest.mark.parametrize("lines", [1, 50_000], ids=["short", "saved to a file"])
def test_the_same_look_eight_times(claude, lines):
    (claude.project / "notes.txt").write_text("the same\n" * lines)
    assert stages(claude.run(*(bash("cat notes.txt") for _ in range(8))))[-1] == CHANGE


def test_a_status_check_every_30_seconds(claude):
    checks = claude.spaced(30, [bash("echo pending") for _ in range(20)])
    assert stages(claude.run(*checks)) == [None] * 20
    (session,) = claude.emotions().state().sessions
    assert len(session.calls) == 20


def test_the_same_failure_once_an_hour(claude):
    assert stages(claude.run(*claude.spaced(3600, failures(6)))) == SIX_FAILURES
    (episode,) = claude.emotions().store.load(claude.emotions().key).episodes
    assert (episode.updated_at - episode.opened_at).total_seconds() > 5 * 3600


def test_the_tool_cannot_end_the_alarm(claude):
    regulate = call(TOOL, action="regulate", strategy="ground")
    requests = claude.run(*failures(6), regulate, call(TOOL, action="resolve", episodeId="ep-1"))
    assert stages(requests) == [*SIX_FAILURES, STOP, STOP]
    assert "(resolved" in requests[-1].results[-1]


def test_three_subagents_fail_twice_each(claude):
    subagents = [claude.model.subagent(*failures(2)) for _ in range(3)]
    parent = claude.run([part for start, _ in subagents for part in start])
    assert [stages(requests) for _, requests in subagents] == [[None, None]] * 3
    assert stages(parent) == [None]
    assert ("tool", "Bash", 6, True) in outcomes(claude.emotions())


def test_a_stuck_subagent_is_told_and_its_parent_is_not(claude):
    start, requests = claude.model.subagent(*failures(3))
    assert stages(claude.run(start)) == [None]
    assert stages(requests) == [None, None, CHANGE]


def test_a_new_session_starts_clear_and_the_mood_carries_over(claude):
    assert stages(claude.run(*failures(6))) == SIX_FAILURES
    (elsewhere := claude.project.with_name("another")).mkdir()
    first, second = claude.run(call(TOOL, action="inspect"), cwd=elsewhere)
    assert first.stage is None and "feeling: frustration" in first.blocks[0]
    assert "frustration" in second.results[0] and STOP not in second.text


def test_a_person_who_speaks_eases_it(claude):
    claude.run(*failures(6))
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
