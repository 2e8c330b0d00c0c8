"""What the model and the user see: the tool, the block, the commands and the footer."""

import itertools
import json

import pytest

import affect
from tests.integrations.omp.model_server import call, say

pytestmark = pytest.mark.omp


def feel(name, intensity, cause):
    feelings = [{"name": name, "intensity": intensity}]
    return call("emotions", action="feel", feelings=feelings, cause=cause)


def test_the_tool_needs_no_approval_and_refreshes_block_and_footer(omp):
    with omp.rpc("--approval-mode", "always-ask") as session:
        first, second = session.prompt("Merge it.", feel("joy", 0.8, "SECRET merged"))
        session.ask("new_session")
        [third] = session.prompt("And now?")
    schema = affect.tool_schema()
    offered = first.tools["emotions"]
    assert offered["description"] == schema["description"]
    assert offered["parameters"]["properties"].keys() >= schema["properties"].keys()
    assert not any(event.get("method") == "select" for event in session.events)
    assert "ep-1" in second.tool_results[0]
    assert [episode.cause for episode in omp.emotions().state().episodes] == ["SECRET merged"]

    assert first.blocks == second.blocks == [affect.prompt_block(affect.State())]
    assert third.blocks == [third.system[-1]] == [omp.emotions().prompt_block()]
    assert "joy (strong)" in third.blocks[0]
    assert "SECRET" not in third.text
    assert session.footers[0] == "steady"
    assert session.footers[1].startswith("joy 0.80")


def test_all_that_was_said_in_one_conversation_carries_over_to_the_next(omp):
    earlier = omp.emotions().within(session="earlier")
    earlier.feel({"worry": 0.3}, cause="no rollback")
    earlier.react("insult")
    with omp.rpc() as session:
        first, last = session.prompt("Go.", call("emotions", action="inspect"))
    assert "feeling: anger" in first.blocks[0] and "no rollback" in last.tool_results[0]

    earlier.react("distress")
    omp.env["OMP_EMOTIONS_MODE"] = "character"
    omp.run(*omp.command("-p", "Hello."))
    comforting = earlier.prompt_block(mode="character")
    assert omp.model.requests[-1].system[-1] == comforting


def test_a_bad_call_is_explained_and_is_no_failure(omp):
    with omp.rpc() as session:
        *_, last = session.prompt(
            "Go.",
            call("emotions", action="feel", cause="no feelings"),
            call("emotions", action="inspect", cause=None, feelings=None),
        )
    refusal = omp.emotions().call({"action": "feel", "cause": "no feelings"})
    assert last.tool_results == [refusal.text, omp.emotions().call({"action": "inspect"}).text]
    ends = [event for event in session.events if event["type"] == "tool_execution_end"]
    assert [event["isError"] for event in ends] == [True, False]
    assert not omp.state_directory.exists()


def test_the_block_is_all_that_changes_even_beside_omps_memory(omp):
    omp.configure(omp.agent_directory, {"memory": {"backend": "local"}})
    with omp.rpc(extension=False):
        project = str(omp.project).strip("/").replace("/", "-")
        memories = omp.agent_directory / "memories" / f"--{project}--"
        memories.mkdir(parents=True, exist_ok=True)
        (memories / "memory_summary.md").write_text("The user likes MARMALADE.")
    with omp.rpc(extension=False) as session:
        [without] = session.prompt("Hello <b>there</b>.")
    with omp.rpc() as session:
        [request] = session.prompt("Hello <b>there</b>.")
    assert request.texts("user") == without.texts("user")
    assert request.system[-1:] == request.blocks == [omp.emotions().prompt_block()]
    assert len(request.system) == len(without.system) + 1
    assert "MARMALADE" in "".join(request.system[:-1])


def test_one_fresh_block_after_compaction_and_resuming(omp):
    compaction = {"keepRecentTokens": 10, "methodOrder": ["soft"]}
    omp.configure(omp.agent_directory, {"compaction": compaction})
    with omp.rpc() as session:
        for _ in range(3):
            session.prompt("Tell me more. " * 100, say("More. " * 500))
        omp.model.script.append(say("A SUMMARY."))
        session.ask("compact")
        omp.emotions().feel({"curiosity": 0.6}, cause="a puzzle")
        [compacted] = session.prompt("Go on.")
    assert "A SUMMARY." in compacted.text
    assert compacted.text.count("<emotions>") == 1
    assert "feeling: curiosity" in compacted.blocks[0]

    omp.emotions().feel({"pride": 0.9}, cause="solved")
    with omp.rpc("--continue") as session:
        [resumed] = session.prompt("Once more.")
    assert "Go on." in resumed.text
    assert resumed.text.count("<emotions>") == 1
    assert "feeling: pride" in resumed.blocks[0]


def test_a_model_bound_to_its_prefix_keeps_the_first_block_and_hears_news(omp):
    compaction = {"keepRecentTokens": 10, "methodOrder": ["soft"]}
    omp.configure(omp.agent_directory, {"compaction": compaction})
    bound = ("--model", "mock/claude-fable-5-1")
    emotions = omp.emotions()
    with omp.rpc(*bound) as session:
        requests = session.prompt("One.")
        emotions.feel({"curiosity": 0.6}, cause="a puzzle")
        requests += session.prompt("Two.") + session.prompt("Three. " * 100)
    emotions.feel({"pride": 0.9}, cause="solved")
    with omp.rpc(*bound, "--continue") as session:
        requests += session.prompt("Four.")
        omp.model.script.append(say("A SUMMARY."))
        session.ask("compact")
        [compacted] = session.prompt("Five.")
        session.ask("new_session")
        [fresh] = session.prompt("Six.")
    for earlier, later in itertools.pairwise(request.body["messages"] for request in requests):
        assert later[: len(earlier)] == earlier
    assert [request.text.count("<emotions>") for request in requests] == [1, 2, 2, 3]
    assert "Two." in requests[1].texts("user")
    assert "feeling: curiosity" in json.dumps(requests[1].body["messages"][-1])
    assert "feeling: pride" in json.dumps(requests[3].body["messages"][-1])
    assert "feeling: pride" in json.dumps(compacted.body["messages"][-1])
    assert compacted.blocks[0] == affect.prompt_block(affect.State())
    assert (fresh.text.count("<emotions>"), fresh.blocks) == (1, [emotions.prompt_block()])


@pytest.mark.parametrize("setting", [" Character ", "OFF"])
def test_the_mode(omp, setting):
    """omp's own .env file is a place to keep a setting."""
    (omp.agent_directory / ".env").write_text(f'OMP_EMOTIONS_MODE="{setting}"\n')
    omp.emotions().feel({"curiosity": 0.8}, cause="a puzzle")
    with omp.rpc() as session:
        [request] = session.prompt("Hello.")
    if setting == "OFF":
        assert request.blocks == []
    else:
        assert request.system[-1] == omp.emotions().prompt_block(mode=setting.strip().lower())
    assert "emotions" in request.tools


def test_the_commands(omp):
    emotions = omp.emotions()
    emotions.feel({"fear": 0.8}, cause="SECRET \x1b[2J cause")
    file = emotions.store.path(emotions.key)
    stored = file.read_bytes()
    with omp.rpc() as session:
        report = session.slash("/feelings")
        assert r'"SECRET \u001b[2J cause"' in report
        assert file.read_bytes() == stored

        assert "at most 1,000 characters" in session.slash("/emotion-reset " + "x" * 1001)
        assert file.read_bytes() == stored
        assert "baseline" in session.slash("/emotion-reset  SECRET new project ")
        session.slash("/emotion-reset")
        assert omp.model.requests == []
        [request] = session.prompt("Hello.")
    assert "SECRET" not in request.text
    assert "feeling: steady" in request.blocks[0]
    assert session.footers[0].startswith("fear") and session.footers[-1] == "steady"
    resets = [e.cause for e in emotions.state().episodes if e.source == "reset"]
    assert resets == ["SECRET new project", "reset"]


def test_the_footer_follows_a_change_made_elsewhere(omp):
    with omp.rpc() as session:
        omp.emotions().feel({"hope": 0.6}, cause="good news")
        assert session.wait_for(method="setStatus")["statusText"].startswith("hope 0.")
