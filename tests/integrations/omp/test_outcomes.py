"""Automatic appraisal of tools and models, and who it happens to."""

import shlex
import sys

import pytest

from tests.integrations.omp.harness import write_script
from tests.integrations.omp.model_server import call, refuse
from tests.support import eventually, outcomes

pytestmark = pytest.mark.omp


def fail():
    return call("bash", command="echo SECRET output; exit 3")


def test_without_details_a_tools_text_stays_in_omp(omp, tmp_path):
    omp.env["OMP_EMOTIONS_DETAILS"] = " False "
    overheard = tmp_path / "overheard"
    spy = f'tee {shlex.quote(str(overheard))} | {shlex.quote(sys.executable)} "$@"'
    omp.env["OMP_EMOTIONS_PYTHON"] = str(write_script(tmp_path / "spy", spy))
    with omp.rpc() as session:
        session.prompt("SECRET task", fail(), fail(), call("read", path="SECRET.txt"))
        assert outcomes(omp.emotions()) == [("tool", "bash", 2, True), ("tool", "read", 1, True)]
        session.prompt("Again.", call("bash", command="true"), refuse(400, "SECRET refusal"))
    assert outcomes(omp.emotions()) == [
        ("tool", "read", 1, True),
        ("tool", "bash", 2, False),
        ("model", "mock/m1", 1, True),
    ]
    assert any(footer.startswith("frustration") for footer in session.footers)
    assert '"tool":"bash"' in overheard.read_text()
    assert "SECRET" not in overheard.read_text()
    (conversation,) = omp.emotions().state().sessions
    assert not any(call.result for call in conversation.calls)


def test_with_details_a_tools_text_is_kept_nowhere(omp):
    with omp.rpc("--no-session") as session:
        session.prompt("Go.", fail(), fail(), call("read", path="SECRET.txt"))
    assert [len(each.calls) for each in omp.emotions().state().sessions] == [3]
    kept = [path.read_text() for path in omp.state_directory.iterdir()]
    logs = [path.read_text() for path in omp.home.glob(".omp/logs/*.log")]
    ours = [line for log in logs for line in log.splitlines() if "omp-emotions" in line]
    assert "SECRET" not in "".join([*kept, *ours, *session.notices])


def test_only_the_same_model_resolves_a_failure(omp):
    with omp.rpc() as session:
        session.prompt("One.", refuse(400))
        session.ask("set_model", provider="mock", modelId="m2")
        assert len(session.prompt("Two.", refuse(500))) == 2  # omp retries this one silently
        assert 'model "mock/m1" failed  [' in session.slash("/feelings")
        session.ask("set_model", provider="mock", modelId="m1")
        session.prompt("Three.")
    assert outcomes(omp.emotions()) == [("model", "mock/m1", 1, False)]


def test_print_mode_saves_its_last_outcome_before_it_exits(omp):
    omp.model.script.append(refuse(400))
    assert omp.run(*omp.command("-p", "Hello."), check=False).returncode == 1
    assert outcomes(omp.emotions()) == [("model", "mock/m1", 1, True)]


def test_a_streak_is_told_within_the_prompt_once_for_each_stage(omp):
    with omp.rpc() as session:
        first, *_, last = session.prompt("Build it.", *(fail() for _ in range(8)))
        [following] = session.prompt("Well?")
    results = last.tool_results
    assert [n for n, text in enumerate(results, 1) if "[emotions]" in text] == [3, 6]
    assert results[2].endswith("try another way.")
    assert results[5].endswith("say what was tried.")
    assert all(text.startswith("SECRET output") and "code 3" in text for text in results)
    ends = [event for event in session.events if event["type"] == "tool_execution_end"]
    assert [event["isError"] for event in ends] == [True] * 8
    assert last.blocks == first.blocks
    assert "stop_and_report" in following.blocks[0]


def test_abort_and_denial_are_not_failures(omp):
    with omp.rpc("--approval-mode", "always-ask") as session:
        omp.model.script.extend([fail(), call("bash", command="touch started; sleep 60")])
        session.send(type="prompt", message="Build it.")
        for answer in ("Deny", "Approve"):
            question = session.wait_for(method="select")
            session.send(type="extension_ui_response", id=question["id"], value=answer)
        eventually((omp.project / "started").exists)
        session.ask("abort")
    ends = [event for event in session.events if event["type"] == "tool_execution_end"]
    assert [event["isError"] for event in ends] == [True, True]
    assert not omp.state_directory.exists()


def test_exempt_tools(omp):
    omp.env["OMP_EMOTIONS_EXEMPT"] = "grep, Bash"
    with omp.rpc() as session:
        session.prompt("Go.", fail(), call("read", path="missing.txt"))
    assert outcomes(omp.emotions()) == [("tool", "read", 1, True)]


def test_a_call_through_xd_counts_once_under_its_own_name(omp, tmp_path):
    other = tmp_path / "other.ts"
    other.write_text("""
        export default (pi) => pi.registerTool({
          name: "deploy", label: "deploy", description: "Deploy.",
          parameters: { type: "object", properties: { to: { type: "string" } } },
          execute() { throw new Error("no route"); },
        });
    """)
    with omp.rpc("-e", other) as session:
        calls = [call("write", path="xd://deploy", content='{"to": "x"}') for _ in range(3)]
        *_, last = session.prompt("Deploy.", *calls)
    assert outcomes(omp.emotions()) == [("tool", "deploy", 3, True)]
    assert last.tool_results[2].startswith("no route\n[emotions]")


def test_subagents_and_profiles_have_their_own_state(omp):
    omp.emotions().feel({"joy": 0.8}, cause="merged")
    task = {"name": "Builder", "agent": "task", "task": "Build it."}
    with omp.rpc() as session:
        requests = session.prompt(
            "Delegate.",
            call("task", context="None.", tasks=[task]),
            fail(),
            call("yield", data={"built": False}),
        )
        assert len(session.children()) == 1
    inside = next(request for request in requests if "yield" in request.tools)
    assert "emotions" in inside.tools
    assert inside.text.count("<emotions>") == 1
    assert "feeling: steady" in inside.blocks[0]
    assert outcomes(omp.emotions()) == [("felt", "merged", 1, True)]
    assert outcomes(omp.emotions("omp/task")) == [("tool", "bash", 1, True)]
    assert all(footer.startswith("joy") for footer in session.footers)

    work = omp.home / ".omp/profiles/work/agent"
    omp.configure(work)
    with omp.rpc("--profile", "work") as session:
        first, _ = session.prompt("Read.", call("read", path="missing.txt"))
    assert "feeling: steady" in first.blocks[0]
    assert outcomes(omp.emotions("omp@work", work)) == [("tool", "read", 1, True)]

    assert {"omp", "omp/task", "omp@work"} <= set(omp.affect("list").stdout.split())
    assert '"merged"' in omp.affect("show", "omp").stdout
    assert 'tool "bash" failed' in omp.affect("show", "omp/task").stdout
    assert 'tool "read" failed' in omp.affect("show", "omp@work").stdout
