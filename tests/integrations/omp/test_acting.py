"""The judge, ending a run that keeps repeating itself, and a finished subagent's session."""

import itertools

import pytest

from tests.integrations.omp.model_server import call, refuse, say, together
from tests.support import outcomes

pytestmark = pytest.mark.omp

WHY = "affect ended this run: the agent kept repeating a call (bash, 7 times)"


def failures(count):
    return [call("bash", command="cat missing.txt") for _ in range(count)]


def attempts():
    """Two ways to do one thing, which the rule does not take for a repeat."""
    return [call("bash", command=f"cat -u -v -s missing-{n}.txt") for n in range(2)]


def delegate():
    return call("task", context="None.", tasks=[{"name": "A", "agent": "task", "task": "Build."}])


def test_the_judge_is_one_of_omps_models_and_only_its_verdict_counts(omp):
    omp.env["OMP_EMOTIONS_JUDGE"] = "mock/m2"
    with omp.rpc() as session:
        *_, asked, last = session.prompt("Go.", *attempts(), say("Yes, VERDICT."))
        assert omp.emotions().inspect().stuck == "change_approach"
        assert last.tool_results[-1].endswith("try another way.")

        session.ask("new_session")
        *_, unmoved = session.prompt("Go.", *attempts(), say("No."))
        assert "[emotions]" not in unmoved.text
    assert (asked.body["model"], asked.tools) == ("m2", {})
    assert "missing-0.txt" in asked.text and "missing-1.txt" in asked.text
    assert "VERDICT" not in last.text + str(session.events)
    assert session.notices == []


@pytest.mark.parametrize(
    ("judge", "replies", "complaint"),
    [
        ("mock/m2", [refuse(400, "SECRET")], "the judge mock/m2 did not answer (HTTP 400)"),
        ("zzz/qqq", [], "OMP_EMOTIONS_JUDGE must name one of omp's models, got 'zzz/qqq'"),
    ],
)
def test_a_judge_that_fails_is_no_failure_of_the_agents(omp, judge, replies, complaint):
    omp.env["OMP_EMOTIONS_JUDGE"] = judge
    with omp.rpc() as session:
        *_, last = session.prompt("Go.", *attempts(), *replies)
    assert len(last.tool_results) == 2 and "[emotions]" not in last.text
    assert session.notices == [f"omp-emotions: {complaint}"]
    assert outcomes(omp.emotions()) == [("tool", "bash", 2, True)]


def test_one_more_repeat_ends_the_run_after_its_batch_and_a_prompt_resumes_it(omp):
    omp.env["OMP_EMOTIONS_STOP"] = "on"
    *told, repeat = failures(7)
    batch = together(repeat, call("bash", command="sleep 1; echo finished"))
    with omp.rpc() as session:
        assert len(session.prompt("Go.", *told, batch)) == 7
        [notice] = session.notices
        assert notice.startswith(WHY)
        *_, last = session.prompt("Look elsewhere.", call("bash", command="echo found"))
    assert [text.split()[0] for text in last.tool_results[-2:]] == ["finished", "found"]
    assert session.notices == [notice]


REJECTED = {
    "one made-up tool": lambda n: call("deploy", i=f"Try {n}", to="SECRET"),
    "another each time": lambda n: call(f"SECRET_{n}"),
    "no required argument": lambda n: call("read", i=f"Try {n}"),
}


def test_calls_that_omp_rejects_are_told_in_time_and_end_the_run(omp):
    omp.env["OMP_EMOTIONS_STOP"] = "on"
    with omp.rpc() as session:
        for number, reply in enumerate(REJECTED.values(), 1):
            omp.model.script.clear()
            session.ask("new_session")
            requests = session.prompt("Go.", *map(reply, range(40)))
            told = [
                n for n, each in enumerate(requests[1:], 1) if "[emotions]" in each.tool_results[-1]
            ]
            assert (told, len(requests), len(session.notices)) == ([3, 6], 7, number)
            assert "affect ended this run" in session.notices[-1]
            for earlier, later in itertools.pairwise(each.body["messages"] for each in requests):
                assert later[: len(earlier)] == earlier
    assert [cause for _, cause, _, _ in outcomes(omp.emotions())] == ["unknown tool", "read"]
    assert all(b"SECRET" not in path.read_bytes() for path in omp.state_directory.iterdir())


def test_print_mode_says_why_on_stderr_and_fails(omp):
    omp.env["OMP_EMOTIONS_STOP"] = "on"
    omp.model.script.extend(failures(12))
    done = omp.run(*omp.command("-p", "Go."), check=False)
    assert (done.returncode, len(omp.model.requests)) == (1, 7)
    assert WHY in done.stderr


def test_only_the_subagent_that_repeats_is_ended(omp):
    def act(request):
        return failures(1)[0] if "yield" in request.tools else say("It did not work.")

    omp.env["OMP_EMOTIONS_STOP"] = "on"
    with omp.rpc() as session:
        requests = session.prompt("Delegate.", delegate(), *[act] * 40)
    reminders = 3  # omp's own, to a subagent that has not reported
    assert sum("yield" in request.tools for request in requests) == 7 + reminders
    assert "yield" not in requests[-1].tools
    assert session.notices[0].startswith(f"In a subagent, {WHY}")


def test_a_subagents_session_ends_with_its_task_and_a_conversations_stays(omp):
    with omp.rpc() as session:
        done = call("yield", data={"built": False})
        requests = session.prompt("Delegate.", delegate(), *failures(6), done, *failures(3))
        assert any("fine to stop" in request.text for request in requests)
        assert omp.emotions("omp/task").inspect().stuck is None
    assert omp.emotions().inspect().stuck == "change_approach"
