"""`with_emotions`, with the real SDK and the program that it bundles."""

import copy
import json
import sys
from pathlib import Path

import pytest
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from affect import Emotions, InvalidInput
from affect.integrations.claude_agent_sdk import with_emotions
from affect.stores import FileStore
from tests.integrations.claude.harness import stages
from tests.integrations.claude.model_server import bash, call, say
from tests.integrations.claude.test_stuck import CHANGE, SIX_FAILURES, STOP, failures
from tests.support import blocks, outcomes

pytestmark = pytest.mark.claude

TOOL = "mcp__affect__emotions"
JOY = {"action": "feel", "cause": "kind words", "feelings": [{"name": "joy", "intensity": 0.8}]}
STRUCTURED = {"type": "json_schema", "schema": {"type": "object"}}


def run(claude, *replies, **settings):
    requests = claude.model.script(*replies)
    program = Path(__file__).with_name("sdk_program.py")
    claude.output = claude.shell(sys.executable, "-P", program, json.dumps(settings)).stdout
    return requests


def helper(claude, **options):
    return Emotions("helper", store=FileStore(claude.store), **options)


def test_beside_the_users_own_hooks_servers_and_refusals(bare):
    refused = call("Write", file_path=str(bare.project / "a.txt"), content="x")
    start, subagent = bare.model.subagent(*failures(2))
    own = call("mcp__sums__add", n=41)
    requests = run(bare, own, refused, start, *failures(6), call(TOOL, **JOY))
    assert stages(requests) == [None, None, None, *SIX_FAILURES, STOP]
    assert stages(subagent) == [None, None]
    assert requests[2].results == ["42", "Ask me on Monday."]
    assert bare.output.split() == ["mcp__sums__add", "Agent", TOOL]
    assert outcomes(helper(bare)) == [("tool", "Bash", 8, True), ("felt", "kind words", 1, True)]
    assert TOOL in requests[0].tools


def test_an_audience_and_a_session_of_the_agents_own(bare):
    helper(bare, audience="bob").feel({"anger": 0.9}, cause="Bob's secret", toward="bob")
    requests = run(
        bare,
        call(TOOL, **JOY, towardUser=True),
        call(TOOL, action="inspect"),
        *failures(3),
        agent={"audience": "ann", "session": "chat-17"},
        adapter={"people": True},
    )
    assert "bond with this user: stranger" in requests[0].blocks[0]
    assert "Bob" not in requests[-1].text and "feeling: steady" in requests[0].blocks[0]
    assert helper(bare).bond("ann").liking > 0
    assert helper(bare, session="chat-17").inspect().stuck == CHANGE


def test_the_options_and_a_store_without_notes(bare):
    adapter = {"mode": "tendencies", "exempt": ["read"], "details": False, "tool": False}
    replies = call("Read", file_path="missing"), *(bash(f"cat {n}") for n in range(3))
    requests = run(bare, *replies, adapter=adapter, own_store=True)
    assert stages(requests) == [None, None, None, CHANGE] and len(requests[2].blocks) == 1
    assert TOOL not in requests[0].tools and "feeling:" not in "".join(requests[-1].blocks)
    assert outcomes(helper(bare)) == [("tool", "Bash", 3, True)]
    (session,) = helper(bare).state().sessions
    assert not any(call.result for call in session.calls)


@pytest.mark.parametrize("shares", [False, True])
def test_a_cause_stays_in_its_conversation_unless_causes_are_shared(bare, shares):
    inspect = call(TOOL, action="inspect")
    first, second = [call(TOOL, **JOY), inspect, say("Noted.")], [inspect]
    adapter = {"share_causes": True} if shares else {}
    requests = run(bare, *first, *second, adapter=adapter, prompts=["I am Ann.", "I am Bob."])
    anns, bobs = requests[2].results[-1], requests[4].results[-1]
    assert "kind words" in anns and "ep-1" in bobs
    assert ("kind words" in bobs) == shares
    assert "ticket" not in json.dumps([request.body for request in requests])


def test_a_user_is_heard_in_a_state_of_their_own(bare):
    adapter = {"user": "ann", "mode": "character"}
    first, _ = run(bare, call(TOOL, **JOY), adapter=adapter, prompts=["Rude."], reader=True)
    ann = helper(bare).user("ann")
    assert [(e.act, e.occurrences) for e in ann.state().episodes] == [("insult", 1), (None, 1)]
    assert ann.bond("ann").liking < 0
    assert helper(bare).state().episodes == ()
    assert "cold and formal" in first.text and first.blocks == []


def test_a_judge_finds_reworded_attempts(bare):
    attempts = [bash(f"cat -u -v -s missing-{n}.txt") for n in range(2)]
    assert stages(run(bare, *attempts, judge="Yes, it is going in circles.")) == [None, CHANGE]
    assert "missing-0.txt" in bare.output  # the judge's prompt


def test_stop_ends_even_a_streamed_and_structured_run_and_says_why(bare):
    more = {"include_partial_messages": True, "output_format": STRUCTURED}
    settings = {"adapter": {"stop": True}, "show_messages": True, "more_options": more}
    requests = run(bare, *failures(12), **settings)
    assert "StructuredOutput" in requests[0].tools
    assert stages(requests) == SIX_FAILURES
    assert "affect ended this run" in bare.output and "hook_stopped" in bare.output


def test_servers_given_as_a_file(bare):
    server = {"command": sys.executable, "args": ["-m", "affect", "mcp", "--agent", "other"]}
    path = bare.project / "servers.json"
    path.write_text(json.dumps({"mcpServers": {"mine": server | {"alwaysLoad": True}}}))
    assert {TOOL, "mcp__mine__emotions"} <= run(bare, servers=str(path))[0].tools.keys()


def test_the_manuals_example(bare):
    (example,) = blocks("docs/claude-code.md", "python")
    requests = bare.model.script(*failures(3))
    assert "frustration" in bare.shell(sys.executable, "-c", example).stdout
    assert requests[-1].stage == CHANGE


def test_the_given_options_are_unchanged_and_mistakes_are_named(agent):
    fields = {
        "hooks": {"Stop": [HookMatcher()]},
        "allowed_tools": ["Bash"],
        "mcp_servers": {"mine": {"command": "mine"}},
    }
    options = ClaudeAgentOptions(**copy.deepcopy(fields))
    once = with_emotions(options, agent)
    assert options == ClaudeAgentOptions(**fields)
    for arguments, settings, cause in [
        ((once, agent), {"tool": False}, "twice"),
        ((agent, options), {}, "options must be"),
        ((options, "agent"), {}, "emotions"),
        ((options, agent), {"user": None}, "user"),
        ((options, agent), {"exempt": "Bash"}, "collection"),
        ((ClaudeAgentOptions(mcp_servers={"affect": {}}), agent), {}, "rename"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            with_emotions(*arguments, **settings)
