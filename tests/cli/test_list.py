"""`affect list`: who is stuck, on files and on PostgreSQL."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from affect import Emotions
from affect.cli import main
from affect.cli.opening import locate
from affect.stores import FileStore
from tests.stores.postgres.cluster import Cluster
from tests.support import installed


@pytest.fixture(scope="module")
def cluster():
    with Cluster(installed("postgres")) as cluster:
        yield cluster


@pytest.fixture(params=["files", pytest.param("postgres", marks=pytest.mark.postgres)])
def where(request, tmp_path):
    if request.param == "files":
        return str(tmp_path / "fleet")
    return request.getfixturevalue("cluster").new_database()


def fail(emotions, times, **details):
    for _ in range(times):
        emotions.observe(tool="bash", ok=False, **details)


@contextmanager
def watching(*options, **streams):
    command = [sys.executable, "-m", "affect", "list", "--watch", "0.1", *options]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    # A background job ignores SIGINT, and its children would inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, text=True, preexec_fn=heed, **streams) as process:
        try:
            yield process
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1] or "", process.returncode) == ("", 130)
        finally:
            process.kill()


def test_who_is_stuck_in_any_context_or_session(run, where):
    with locate(where).opened() as store:
        fail(Emotions("fine", store=store), 2)
        assert run("list", "--stuck", "--store", where) == "No agent is stuck.\n"
        fail(Emotions("plain", store=store, context="far"), 3)
        fail(Emotions("nameless", store=store, context="far"), 3, output="no")
        fail(Emotions("chats", store=store, context="far", session="a\n"), 6, output="no")
        fail(Emotions("chats", store=store, context="near", session="b"), 3, output="no")
        yesterday = datetime.now(UTC) - timedelta(days=1)
        fail(Emotions("was", store=store, session="a", clock=lambda: yesterday), 6, output="no")
        for agent in ("plain", "nameless", "chats"):  # each last ran somewhere else
            Emotions(agent, store=store).feel({"joy": 0.5}, cause="c")

    rows = json.loads(run("list", "--json", "--store", where))
    assert {row["agent"]: row["stuck"] for row in rows} == {
        "chats": "stop_and_report",
        "fine": None,
        "nameless": "change_approach",
        "plain": "change_approach",
        "was": None,
    }
    keys = ("stage", "context", "session", "tool", "repeats")
    assert [[loop[key] for key in keys] for loop in rows[0]["stuck_in"]] == [
        ["stop_and_report", "far", "a\n", "bash", 6],
        ["change_approach", "near", "b", "bash", 3],
    ]
    head, *lines = run("list", "--stuck", "--store", where).splitlines()
    assert [(line.split()[0], line[head.index("STUCK") :]) for line in lines] == [
        ("chats", r'stop_and_report in session "a\n" ("bash" x6), and 1 more'),
        ("nameless", 'change_approach in context "far" ("bash" x3)'),
        ("plain", 'change_approach in context "far" ("bash" x3)'),
    ]


def test_watch_tells_of_each_change(where):
    with (
        locate(where).opened() as store,
        watching("--stuck", "--json", "--store", where) as process,
    ):
        emotions = Emotions("a", store=store, session="chat")
        assert process.stdout.readline() == "[]\n"
        fail(emotions, 3, output="no")
        assert [row["stuck"] for row in json.loads(process.stdout.readline())] == [
            "change_approach"
        ]
        emotions.intervene()
        assert process.stdout.readline() == "[]\n"


@pytest.mark.postgres
def test_watch_outlasts_a_restart_of_the_server(cluster):
    url = cluster.new_database()
    with watching("--json", "--store", url, stderr=subprocess.STDOUT) as process:
        assert process.stdout.readline() == "[]\n"
        with cluster.crashed():
            assert "cannot list" in next(x for x in process.stdout if x.startswith("affect: can"))
        with locate(url).opened() as store:
            fail(Emotions("a", store=store), 1)
        assert '"agent": "a"' in next(line for line in process.stdout if line.startswith("["))


def test_watch_redraws_a_terminal_with_the_stuck_first(monkeypatch):
    monkeypatch.setenv("LINES", "8")
    for name in "abcdefg":
        fail(Emotions(name), 3 if name == "g" else 1)
    ours, theirs = pty.openpty()
    with watching(stdout=theirs):
        drawn = b""
        while drawn.count(b"\x1b[J") < 2:
            drawn += os.read(ours, 1000)
    for end in (ours, theirs):
        os.close(end)
    screen = drawn.decode().split("\x1b[H\x1b[J")[1].splitlines()
    assert [line.split()[0] for line in screen[2:-1]] == ["AGENT", "g", "a", "b"]
    assert screen[-1] == "and 4 more"


@pytest.mark.parametrize(
    ("damage", "statuses"), [('{"version": 99, "agent": "a"}', ["unreadable"]), ("{", [])]
)
def test_an_unreadable_agent_is_not_passed_off_as_fine(capsys, caplog, damage, statuses):
    fail(Emotions("a"), 1)
    (path := FileStore().path("a")).write_text(damage)
    assert main(["list", "--stuck", "--json"]) == 1
    printed = capsys.readouterr()
    assert [row["status"].split(":")[0] for row in json.loads(printed.out)] == statuses
    assert printed.err == "affect: 1 state could not be read\n" and str(path) in caplog.text
    assert main(["list", "--stuck"]) == 1
    assert "No agent is stuck" not in capsys.readouterr().out


def test_users_are_counted_and_named_only_when_stuck(run, where):
    with locate(where).opened() as store:
        for name, failures in (("ann", 3), ("bob", 1)):
            fail(Emotions("shop", store=store, session="chat").user(name), failures)
    [row] = json.loads(run("list", "--json", "--store", where))
    assert (row["agent"], row["user"], row["users"]) == ("shop", None, 2)
    assert run("list", "--store", where).split()[6:] == ["shop", "-", "2", "-", "-"]
    [line] = run("list", "--stuck", "--store", where).splitlines()[1:]
    assert line.split()[2] == '"ann"' and line.endswith('in session "chat" ("bash" x3)')


def test_a_date_in_the_future_is_shown_as_such(run):
    fail(Emotions("a", clock=lambda: datetime.now(UTC) + timedelta(days=6)), 1)
    assert "6 d ahead" in run("list")


@pytest.mark.parametrize("seconds", ["0", "nan", "inf"])
def test_a_bad_interval(run, seconds):
    assert "--watch must be" in run("list", "--watch", seconds, fails=True)
