"""`affect scan` reads the transcripts that Claude Code writes, and agrees with the live hooks."""

import json

import pytest

import affect
from tests.integrations.claude.harness import TOOL, stages
from tests.integrations.claude.model_server import bash, call
from tests.integrations.claude.test_plugin import refusals
from tests.integrations.claude.test_stuck import CHANGE, STOP, failures

pytestmark = pytest.mark.claude


def test_the_same_stages_and_levels(claude):
    (claude.project / "big.txt").write_text("the same\n" * 50_000)
    refused = [part for reply in refusals(claude) for part in reply]
    looker, looks = claude.model.subagent(*(bash("cat big.txt") for _ in range(5)))
    stumbler, stumbles = claude.model.subagent(*failures(2))
    job = bash("echo built", run_in_background=True)
    main = claude.run(
        looker + stumbler + job,
        bash("sleep 0.5"),
        refused,
        *failures(6),
        call(TOOL, action="regulate", strategy="ground"),
        allowed=["Bash", "Agent"],
    )
    assert [stages(each)[-1] for each in (main, looks, stumbles)] == [STOP, CHANGE, None]

    logs = json.loads(claude.affect("scan", claude.config / "projects", "--json").stdout)
    assert [log["format"] for log in logs] == ["claude-code"] * 3
    assert [(log["failed"], log["excused"]) for log in logs] == [(6, 4), (0, 0), (2, 0)]
    assert [[s["stage"] for s in log["stretches"]] for log in logs] == [[STOP], [CHANGE], []]

    (live,) = claude.emotions().state().sessions  # The subagents' sessions have ended.
    (replayed,) = affect.replay(logs[0]["path"])[-1].sessions
    assert (replayed.name, replayed.level) == (live.name, pytest.approx(live.level))
