"""The line protocol, spoken to the real child. None of this needs omp."""

import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest

import affect
from affect import Emotions
from tests.integrations.omp.harness import is_running
from tests.support import blocks, eventually, python, run_page

MODULE = ["-m", "affect.integrations.bridge"]


def exchange(*requests, options=()):
    """The replies to requests, each given as a mapping or as the bytes of a line."""
    lines = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in requests]
    done = subprocess.run(
        [sys.executable, *MODULE, *options], input=b"\n".join(lines), capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def request(op, **fields):
    return {"op": op, "agent": "a", **fields}


def failure(tool="bash"):
    return request("observe", tool=tool, ok=False)


def noted(replies):
    return [n for n, reply in enumerate(replies, 1) if reply["result"].get("note")]


@pytest.fixture
def ask():
    """Ask a child that stays alive between requests."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *MODULE], text=True, **pipes) as child:

        def ask(message):
            print(json.dumps(message), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield ask


def test_every_operation():
    feel = {"action": "feel", "feelings": [{"name": "joy", "intensity": 0.8}], "cause": "検索"}
    replies = exchange(
        {"op": "describe"},
        request("call", arguments=feel),
        request("call", arguments='{"action": "dance"}'),
        request("block"),
        request("status", profile="other"),
        request("report", profile=None),
        request("goal", goal="g1", status="active"),
        request("observe", model="p/m", tool=None, ok=False),
        request("reset", reason="why not"),
    )
    describe, good, bad, block, status, report, goal, observe, reset = (
        reply["result"] for reply in replies
    )
    tool = describe["tool"]
    schema = {"title": tool["name"], "description": tool["description"], **tool["parameters"]}
    assert (describe["protocol"], schema) == (1, affect.tool_schema())
    assert (good["is_error"], bad["is_error"]) == (False, True)
    assert "joy (strong)" in block["text"]
    assert status == {"text": "steady"}
    assert "検索" in report["text"]
    assert (goal, observe) == ({}, {"note": None})
    assert "baseline" in reset["text"]
    causes = [episode.cause for episode in Emotions("a").state().episodes]
    assert causes == ["検索", "g1", "p/m", "why not"]


def test_a_bad_line_gets_one_error_and_changes_nothing():
    bad = [
        (b"{", "must be JSON"),
        (b'"\xff"', "UTF-8"),
        (b"[" * 100_000, "must be JSON"),
        (b"1" * 5000, "must be JSON"),
        (b"[]", "JSON object"),
        (b"x" * 3_000_000, "at most 1,048,576 bytes"),
        (b" " * 2_000_000 + b"{}", "at most 1,048,576 bytes"),
        ({}, "op must be one of describe, block"),
        ({"op": "_watch_streaks"}, "op must be one of"),
        ({"op": "block"}, "agent must be text"),
        ({"op": "block", "agent": ["a"]}, "'agent' cannot be an array"),
        (request("block", profile=3), "profile must be text"),
        (request("block", self=1), "'self'"),
        (request("observe", tool="bash"), "'ok'"),
        (request("observe", tool="bash", ok="no"), "ok must be true or false"),
        (request("observe", tool="bash", model="m", ok=False), "exactly one"),
        (request("observe", tool="bash", ok=False, error="Traceback"), "'error'"),
        (request("observe", tool="\ud800", ok=False), "valid Unicode"),
        (request("goal", goal="g", status="nearly"), "status must be one of active, paused"),
        (request("reset", reason=7), "reason must be text"),
    ]
    good = b'\xef\xbb\xbf{"op": "status", "agent": "a"}\r'
    *replies, last = exchange(*(line for line, _ in bad), b"", b" \r", good)
    for (_, expected), reply in zip(bad, replies, strict=True):
        assert reply["error"]["type"] == "InvalidInput"
        assert expected in reply["error"]["message"]
    assert last == {"result": {"text": "steady"}}
    assert Emotions("a").store.agents() == []


def test_a_fault_of_the_store_is_a_reply():
    emotions = Emotions("a")
    file = emotions.store.path(emotions.key)
    file.parent.mkdir()
    file.write_text('{"version": 99}')
    inspect = request("call", arguments={"action": "inspect"})
    *faults, other = exchange(request("block"), failure(), inspect, request("status", agent="b"))
    assert [reply["error"]["type"] for reply in faults] == ["ForeignState"] * 3
    assert "result" in other


def test_a_held_lock_is_an_error_and_not_a_hang(ask):
    emotions = Emotions("a")

    def while_locked(stored):
        assert ask(failure())["error"]["type"] == "StoreBusy"
        return emotions.state()

    emotions.store.update(emotions.key, while_locked)
    assert "result" in ask(failure())


def test_each_streak_has_its_own_notes():
    success = request("observe", tool="bash", ok=True)
    replies = exchange(*[failure(), failure("edit")] * 3, success, *[failure()] * 7)
    assert noted(replies) == [5, 6, 10, 13]


def test_a_streak_that_fades_and_returns_is_noted_once_a_block(ask):
    emotions = Emotions("a")

    def let_time_pass():
        while emotions.inspect().streaks:
            emotions.store.update(emotions.key, lambda s: affect.decay(s, timedelta(minutes=10)))

    assert noted([ask(failure()) for _ in range(3)]) == [3]
    let_time_pass()
    assert noted([ask(failure())]) == []
    assert emotions.inspect().streaks
    ask(request("block"))
    let_time_pass()
    assert noted([ask(failure())]) == [1]


def test_what_gets_no_note():
    assert noted(exchange(*[request("observe", model="p/m", ok=False)] * 6)) == []
    *replies, block = exchange(*[failure()] * 6, request("block"), options=["--mode", " OFF"])
    assert (noted(replies), block) == ([], {"result": {"text": None}})
    assert len(Emotions("a").inspect().streaks) == 2


def test_exempt_tools_and_our_own():
    tools = ["bash", "Grep", "edit", "emotions", "read"]
    exchange(*map(failure, tools), options=["--exempt", " Bash,grep ,", "--exempt=edit"])
    assert [episode.cause for episode in Emotions("a").state().episodes] == ["read"]


@pytest.mark.parametrize(
    ("statuses", "feeling"),
    [
        (["active"], "hope"),
        (["active", "paused"], "concern"),
        (["active", "paused", "active", "complete"], "satisfaction"),
        (["active", "dropped"], "disappointment"),
    ],
)
def test_a_goal_is_appraised_mildly_and_once(statuses, feeling):
    exchange(*(request("goal", goal="g", status=s) for s in statuses for _ in range(2)))
    emotions = Emotions("a")
    [(name, intensity)] = emotions.inspect().feelings.items()
    assert (name, intensity < 0.4) == (feeling, True)
    assert [episode.occurrences for episode in emotions.state().episodes] == [len(statuses)]


def test_it_ends_with_its_parent_although_its_input_stays_open():
    host = f"""if True:
        import subprocess, sys
        child = subprocess.Popen([sys.executable, *{MODULE}], stdout=subprocess.PIPE,
                                 stderr=subprocess.DEVNULL)
        child.stdout.readline()
        print(child.pid)
    """
    reading, writing = os.pipe()
    with open(reading) as source, open(writing, "w") as sink:
        print('{"op": "describe"}', file=sink, flush=True)
        child = int(python("-c", host, stdin=source).stdout)
        eventually(lambda: not is_running(child))


def test_the_page(tmp_path):
    [printed] = run_page("docs/omp.md", tmp_path)
    assert printed == blocks("docs/omp.md", "text")[-1]
