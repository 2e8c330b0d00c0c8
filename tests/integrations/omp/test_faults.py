"""omp carries on, the user is told once, and no child is left behind."""

import json
import os
import shlex
import signal
import socket
import sys
import time

import pytest

import affect
from tests.integrations.omp.harness import is_running, write_script
from tests.integrations.omp.model_server import call
from tests.support import ROOT, eventually

pytestmark = pytest.mark.omp


def work(session):
    """A prompt that makes every kind of request, and gets to its end."""
    failures = [call("bash", command="false") for _ in range(4)]
    requests = session.prompt("Go.", *failures, call("emotions", action="inspect"))
    assert len(requests) == 6
    return requests


def test_python_is_missing_and_then_installed(omp):
    python = omp.home / "python"
    omp.env["OMP_EMOTIONS_PYTHON"] = " ~/python "
    with omp.rpc() as session:
        first, *_ = work(session)
        assert ("emotions" in first.tools, first.blocks) == (False, [])

        write_script(python, f'exec {shlex.quote(sys.executable)} "$@"')
        eventually(lambda: "Affect" in session.slash("/feelings"))
        [request] = session.prompt("And now?")
        assert ("emotions" in request.tools, len(request.blocks)) == (True, 1)
    [warning] = [e["message"] for e in session.events if e.get("notifyType") == "warning"]
    assert warning.startswith(f"omp-emotions: cannot start {python}")


@pytest.mark.parametrize(
    ("setting", "value", "expected"),
    [
        ("MODE", "loud", "--mode: invalid choice: 'loud'"),
        ("PYTHON", "/bin/sh/python", "ENOTDIR"),
        ("STOP", "always", "OMP_EMOTIONS_STOP must be on or off"),
    ],
)
def test_a_bad_setting_is_named_on_stderr_in_print_mode(omp, setting, value, expected):
    omp.env[f"OMP_EMOTIONS_{setting}"] = value
    done = omp.run(*omp.command("-p", "Hello."))
    [complaint] = [line for line in done.stderr.splitlines() if "omp-emotions" in line]
    assert complaint.startswith("omp-emotions: ") and expected in complaint
    assert done.stdout == "Done.\n"


def test_python_never_answers(omp, tmp_path):
    pids = tmp_path / "pids"
    hang = f"echo $$ >> {shlex.quote(str(pids))}; exec sleep 600"
    omp.env["OMP_EMOTIONS_PYTHON"] = str(write_script(tmp_path / "python", hang))
    with omp.rpc(wait=False) as session:
        work(session)
    assert session.notices == ["omp-emotions: Python does not answer."]
    eventually(lambda: not any(map(is_running, pids.read_text().split())))


def test_a_hung_child_is_waited_for_once_and_then_replaced(omp):
    with omp.rpc() as session:
        session.prompt("Warm up.", call("bash", command="true"))
        [child] = session.children()
        os.kill(child, signal.SIGSTOP)
        start = time.monotonic()
        first, *_, last = work(session)
        # The deadline is behaviour, not speed. A wait for each request would take 11 s.
        assert first.received - start < 2 + 2
        assert last.received - start < 2 + 6
        assert first.blocks == []
        assert last.tool_results[-1] == "emotions is unavailable."

        eventually(lambda: session.prompt("And now?")[0].blocks)
        assert not is_running(child)
    assert session.notices == ["omp-emotions: Python does not answer."]


def test_a_dead_child_is_restarted_within_the_prompt(omp):
    def kill(request):
        [child] = session.children()
        os.kill(child, signal.SIGKILL)
        eventually(lambda: not is_running(child))
        return call("bash", command="sleep 0.5; false")

    with omp.rpc() as session:
        for occurrences in (1, 2):
            session.prompt("Go.", kill)
            eventually(lambda: omp.emotions().state().episodes)
            eventually(lambda n=occurrences: omp.emotions().state().episodes[0].occurrences == n)
    assert [n for n in session.notices if "does not answer" not in n] == [
        f"omp-emotions: {sys.executable} was ended by SIGKILL."
    ]


def test_a_held_lock(omp):
    emotions = omp.emotions()

    def while_locked(stored):
        work(session)
        return emotions.state()

    with omp.rpc() as session:
        emotions.store.update(emotions.key, while_locked)
        [notice] = session.notices
    assert "lock" in notice


def test_a_reset_repairs_a_corrupt_file_and_the_user_is_told_once_of_the_backup(omp):
    emotions = omp.emotions()
    file = emotions.store.path(emotions.key)
    file.parent.mkdir()
    file.write_text("{damaged")
    with omp.rpc() as session:
        assert str(file) in session.slash("/feelings")
        assert ["/emotion-reset" in notice for notice in session.notices] == [True, True]
        session.slash("/emotion-reset")
        assert len(session.prompt("Hello.", call("bash", command="false"))[0].blocks) == 1
    (backup,) = (other for other in file.parent.iterdir() if other.read_text() == "{damaged")
    assert "".join(session.notices).count(str(backup)) == 1


def test_a_foreign_file_is_left_alone(omp):
    emotions = omp.emotions()
    file = emotions.store.path(emotions.key)
    file.parent.mkdir()
    file.write_text(foreign := json.dumps({"version": 99}))
    with omp.rpc() as session:
        *_, last = work(session)
        work(session)
    [notice] = session.notices
    assert str(file) in notice and "99" in notice
    assert last.blocks == []
    assert str(file) not in last.text
    assert file.read_text() == foreign


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_omp(omp, ending):
    """Not even a stopped one, if omp gets the chance to end it."""
    with omp.rpc() as session:
        [child] = session.children()
        if ending != signal.SIGKILL:
            os.kill(child, signal.SIGSTOP)
        if ending:
            session.process.send_signal(ending)
            session.process.wait()
    try:
        eventually(lambda: not is_running(child))
    except AssertionError:
        os.kill(child, signal.SIGKILL)
        raise


def test_a_character_is_used_and_a_bad_one_is_told_once(omp):
    file = omp.project / "keeper.toml"
    (omp.agent_directory / ".env").write_text(f"AFFECT_CHARACTER={file}\n")
    file.write_text("patiense = 2\n")
    with omp.rpc() as session:
        first, *_ = work(session)
    [notice] = session.notices
    assert str(file) in notice and "patience" in notice
    assert len(first.blocks) == 1

    file.write_bytes((ROOT / "examples/characters/ferryman.toml").read_bytes())
    with omp.rpc() as session:
        work(session)
    assert session.notices == []
    assert omp.emotions().state().temperament == affect.read_character(file)


def test_an_archive_that_never_answers_holds_nothing_up(omp):
    feel = call("emotions", action="feel", feelings=[{"name": "joy", "intensity": 1}], cause="x")
    recalls = [call("emotions", action="recall", query="joy") for _ in range(2)]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        omp.env["AFFECT_HINDSIGHT"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with omp.rpc() as session:
            [child] = session.children()
            *_, last = session.prompt("Go.", feel, *recalls, call("emotions", action="inspect"))
        eventually(lambda: not is_running(child))
    # Any wait of two seconds would have been told as a fault.
    assert session.notices == []
    felt, *recalled, inspected = last.tool_results
    assert "ep-1" in felt and "joy" in inspected
    assert ["archive of past episodes is unavailable" in text for text in recalled] == [True] * 2
