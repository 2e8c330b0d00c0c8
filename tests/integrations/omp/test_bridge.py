"""The line protocol, spoken to the real child. None of this needs omp."""

import json
import os
import shlex
import socket
import subprocess
import sys
from datetime import datetime

import pytest

import affect
from affect import Emotions
from tests.integrations.omp.harness import is_running
from tests.support import eventually, python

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


def test_a_database_given_as_the_directory_ends_it_with_one_line(monkeypatch):
    monkeypatch.setenv("OMP_EMOTIONS_DIR", "postgresql://me:SECRET@127.0.0.1/x")
    done = subprocess.run([sys.executable, *MODULE], input="", capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "SECRET" in line) == (1, False)
    assert line.startswith("affect: OMP_EMOTIONS_DIR must be a path")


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
        ({"op": "_gives_advice"}, "op must be one of"),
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
        (request("block", user=None), "user"),
        (request("apply", event={"action": "reset", "version": 99}), "99"),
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


def test_each_stage_is_noted_once_and_again_after_a_recovery():
    success = request("observe", tool="bash", ok=True)
    replies = exchange(*[failure()] * 4, success, *[failure()] * 7)
    assert noted(replies) == [3, 8, 11]


def test_an_alarm_that_eases_and_returns_is_noted_again():
    replies = exchange(*[failure()] * 3, request("intervene"), failure())
    assert noted(replies) == [3, 5]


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


def results(*requests, **options):
    return [reply["result"] for reply in exchange(*requests, **options)]


def test_sessions_details_and_batches():
    def fail(session, **more):
        return failure() | {"session": session, "arguments": {"c": [1]}, "output": "SECRET"} | more

    def stuck(session):
        return request("stuck", session=session)

    replies = exchange(*[fail("s"), fail("t")] * 3, *[fail("u", batch=1)] * 6, *[fail("s")] * 3)
    assert noted(replies) == [5, 6, 15]
    stages = results(*map(stuck, "stu"), request("intervene", session="s"), stuck("s"), stuck(None))
    assert [result.get("stage") for result in stages] == [
        *("stop_and_report", "change_approach", None),
        *(None, None, "change_approach"),
    ]
    assert "SECRET" not in Emotions("a").store.path("a").read_text()


def repeat(**fields):
    return failure() | {"session": "s", "arguments": "make", "output": "No rule"} | fields


def test_the_evidence_and_the_end_of_a_session():
    stuck = request("stuck", session="s")
    mark = request("apply", session="s", event={"action": "mark_stuck", "stage": "stop_and_report"})
    *_, found, _, ended, _, marked = results(
        *[repeat()] * 3, stuck, request("end_session", session="s"), stuck, mark, stuck
    )
    assert datetime.fromisoformat(found["loop"].pop("since")).tzinfo
    evidence = {"stage": "change_approach", "session": "s", "tool": "bash", "repeats": 3}
    assert found == {"stage": "change_approach", "loop": evidence | {"must_stop": False}}
    assert ended == {"stage": None, "loop": None}
    assert marked["stage"] == "stop_and_report"


def test_stop_comes_with_the_repeat_after_the_last_note_and_only_if_asked_for():
    assert not any("stop" in result for result in results(*[repeat(session="t")] * 7))
    *earlier, last = results(*[repeat(tool="ba\x1bsh")] * 7, options=["--stop"])
    assert not any("stop" in result for result in earlier)
    assert r'("ba\u001bsh", 7 times)' in last["stop"]


def test_the_judge_is_asked_through_the_host_and_only_if_asked_for():
    def attempts(session):
        return [repeat(session=session, arguments=f"pip install -U x=={n}") for n in range(2)]

    def verdict(session, reply):
        return request("verdict", session=session, reply=reply)

    assert not any("ask" in result for result in results(*attempts("r")))
    unasked, first, second, yes, _, _, no = results(
        verdict("s", "Yes."),
        *(*attempts("s"), verdict("s", "Yes.")),
        *(*attempts("t"), verdict("t", "No.")),
        options=["--judge"],
    )
    assert "ask" not in first and "x==0" in second["ask"]
    assert (unasked["note"], no["note"]) == (None, None) and "another way" in yes["note"]
    stages = [Emotions("a", session=session).inspect().stuck for session in "st"]
    assert stages == ["change_approach", None]


def test_a_damaged_state_is_told_once_with_its_backup():
    file = Emotions("a").store.path("a")
    file.parent.mkdir()
    file.write_text("{damaged")
    first, second = exchange(failure(), failure())
    (backup,) = (other for other in file.parent.iterdir() if other.read_text() == "{damaged")
    [warning] = first["warnings"]
    assert str(backup) in warning and "warnings" not in second


def test_a_cause_stays_in_its_session_unless_causes_are_shared():
    feel = {"action": "feel", "feelings": {"joy": 0.8}, "cause": "SECRET"}
    looks = [request("call", session=name, arguments={"action": "inspect"}) for name in "st"]
    _, own, other = results(request("call", session="s", arguments=feel), *looks)
    assert "SECRET" in own["text"] and "SECRET" not in other["text"]
    assert "SECRET" in results(looks[1], options=["--share-causes"])[0]["text"]


def test_what_is_heard_stays_in_its_session_unless_causes_are_shared():
    def blocks(agent, *options):
        insult = request("hear", agent=agent, session="s", text="You useless heap of scrap.")
        looks = [request("block", agent=agent, session=name) for name in "st"]
        _, *replies = results(insult, *looks, options=options)
        return ["feeling: anger" in reply["text"] for reply in replies]

    assert (blocks("a"), blocks("b", "--share-causes")) == ([True, False], [True, True])


def test_a_restore_and_a_new_temperament_are_refused():
    emotions, recorded = Emotions("a"), []
    saved = emotions.feel({"joy": 0.5}, cause="before")
    emotions.feel({"worry": 0.5}, cause="after")
    emotions.subscribe(lambda change: recorded.append(change.event), every=True)
    emotions.restore(saved)
    recorded.append(affect.events.SwitchTemperament(affect.Temperament(patience=2)))
    stored = (file := emotions.store.path("a")).read_bytes()
    replies = exchange(*(request("apply", event=affect.to_dict(event)) for event in recorded))
    assert ["cannot restore" in reply["error"]["message"] for reply in replies] == [True, True]
    assert file.read_bytes() == stored


def test_each_user_is_heard_in_a_state_of_their_own():
    thanks = request("apply", user="bob", event={"action": "react", "act": "thanks"})
    insult, nothing, _, anns, bobs = results(
        request("hear", user="ann", text="You useless heap of scrap."),
        request("hear", user="ann", text="Which bus goes to the station?"),
        thanks,
        request("block", user="ann"),
        request("block", user="bob"),
        options=["--mode=character"],
    )
    assert insult["act"] == "insult" and 0 < insult["strength"] <= 1
    assert nothing == {"act": None, "strength": None}
    agent = Emotions("a")
    assert bobs["text"] != anns["text"] == agent.user("ann").prompt_block(mode="character")
    assert (list(agent.users()), agent.state().episodes) == (["ann", "bob"], ())


def test_a_host_that_hears_never_downloads(monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        heard, status = exchange(request("hear", text="Hi."), request("status"), options=["--hear"])
    assert "affect fetch" in heard["error"]["message"]
    assert status == {"result": {"text": "steady"}}


def test_no_error_quotes_a_payload():
    details = {"arguments": {"c": "SECRET"}, "output": "SECRET"}
    replies = exchange(
        b'"SECRET"',
        b'{"op": "observe", "output": "SECRET',
        failure() | details | {"ok": 3},
        failure() | details | {"batch": -1},
        failure() | details | {"session": " "},
        failure() | {"output": "SECRET" * 200_000},
        request("apply", event=["SECRET"]),
        request("apply", event={"type": "tool", "name": "bash", **details}),
    )
    assert [reply["error"]["type"] for reply in replies] == ["InvalidInput"] * 8
    assert "SECRET" not in json.dumps(replies)


def test_people():
    def apply(action, **fields):
        return request("apply", event={"action": action, **fields})

    thanks = [{"name": "gratitude", "intensity": 0.8}]
    thanked = {"action": "feel", "feelings": thanks, "cause": "SECRET", "towardUser": True}
    describe, _, _, insult, news, everyone, own, report, block, face, _, left = results(
        {"op": "describe", "people": True},
        request("call", audience="ann", arguments=thanked),
        apply("introduce", person="cy", liking=0.8),
        apply("feel", feelings={"anger": 0.9}, cause="an insult", toward="bob"),
        apply("witness", person="cy", fortune=1, cause="a new job"),
        request("bonds"),
        request("bonds", audience="bob"),
        request("report", audience="bob"),
        request("block", audience="bob"),
        request("expression", audience="bob"),
        apply("forget_person", person="ann"),
        request("bonds"),
    )
    assert "towardUser" in describe["tool"]["parameters"]["properties"]
    assert (insult, news) == ({"episode_id": "ep-2"}, {"episode_id": "ep-3"})
    liked = {bond["person"]: bond["liking"] > 0 for bond in everyone["bonds"]}
    assert liked == {"ann": True, "bob": False, "cy": True}
    [bob] = own["bonds"]
    assert list(bob) == ["person", "liking", "trust", "familiarity", "stage"]
    assert "SECRET" not in report["text"] and "gratitude" not in report["text"]
    assert f"bond with this user: {bob['stage']}" in block["text"]
    assert face["weights"]["angry"] > face["weights"]["sad"]
    assert {bond["person"] for bond in left["bonds"]} == {"bob", "cy"}
    assert "SECRET" not in Emotions("a").store.path("a").read_text()


def test_the_character(tmp_path, monkeypatch):
    (patient := tmp_path / "patient.toml").write_text("patience = 2")
    monkeypatch.setenv("AFFECT_CHARACTER", str(tmp_path / "missing.toml"))
    first, second = exchange(failure(), failure())
    [warning] = first.pop("warnings")
    assert "missing.toml" in warning
    assert first == second == {"result": {"note": None}}
    assert exchange(failure("edit"), options=["--character", patient]) == [second]
    assert Emotions("a").state().temperament.patience == 2


def test_a_bad_archive_is_told_once_and_the_rest_works(monkeypatch):
    monkeypatch.setenv("AFFECT_HINDSIGHT", "not a URL")
    goal = request("goal", goal="g", status="active")
    replies = exchange(goal, goal, request("call", arguments={"action": "recall", "query": "g"}))
    [warning] = [warning for reply in replies for warning in reply.get("warnings", ())]
    assert "AFFECT_HINDSIGHT" in warning
    assert "unavailable" in replies[-1]["result"]["text"]
    assert len(Emotions("a").state().episodes) == 1


@pytest.mark.parametrize("streams", ["<&-", ">&-", "<&- >&-", "| true"])
def test_a_closed_stream_is_a_quiet_end(streams):
    command = f"{{ {shlex.join([sys.executable, *MODULE])} || echo failed >&2; }} {streams}"
    requests = '{"op": "describe"}\n' * 200  # whose replies are more than a pipe holds
    done = subprocess.run(["sh", "-c", command], input=requests, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "")
