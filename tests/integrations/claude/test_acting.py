"""Ending a run that keeps repeating itself, and the session of a subagent that has finished."""

import pytest

from tests.integrations.claude.harness import stages
from tests.integrations.claude.model_server import bash
from tests.integrations.claude.test_stuck import CHANGE, SIX_FAILURES, STOP, failures

pytestmark = pytest.mark.claude

WHY = "affect ended this run: the agent kept repeating a call (Bash, 7 times)"


def test_one_more_repeat_ends_the_run_and_a_prompt_resumes_it(claude):
    claude.env["OMP_EMOTIONS_STOP"] = "on"
    assert stages(claude.run(*failures(12))) == SIX_FAILURES
    assert WHY in claude.output
    assert claude.emotions().within(session=claude.session).inspect().stuck == STOP

    *_, last = claude.run(bash("echo found"), prompt="Look elsewhere.", flags=["--continue"])
    assert (len(last.results), claude.answer) == (8, "Done.")


def test_a_model_that_tries_something_else_goes_on(claude):
    claude.env["OMP_EMOTIONS_STOP"] = "on"
    assert len(claude.run(*failures(6), bash("ls"), bash("cat other.txt"))) == 9
    assert claude.answer == "Done." and "ended this run" not in claude.output


def test_only_the_subagent_that_repeats_is_ended(claude):
    claude.env["OMP_EMOTIONS_STOP"] = "on"
    start, requests = claude.model.subagent(*failures(12))
    assert stages(claude.run(start)) == [None]
    assert (stages(requests), claude.answer) == (SIX_FAILURES, "Done.")
    assert claude.output.count(f"In a subagent, {WHY}") == 1
    assert claude.emotions().inspect().stuck is None


def test_a_subagents_session_ends_with_it_and_a_conversations_stays(claude):
    start, requests = claude.model.subagent(*failures(6))
    claude.run(start, *failures(3))
    assert requests[-1].stage == STOP
    loop = claude.emotions().inspect().loop
    assert (loop.stage, loop.session) == (CHANGE, claude.session)
