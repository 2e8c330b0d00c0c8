"""`affect replay` and `affect demo`."""

import csv
import json
import os
import pty
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

import affect
from affect.cli import main
from tests.support import ROOT, python

DEMO = ROOT / "affect" / "cli" / "demo.jsonl"


@pytest.fixture
def run(capsys):
    """Runs a command, and gives what it printed, or with `fails` its one line of error."""

    def run(*arguments, fails=False):
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert status == fails, printed
        assert printed.err.count("\n") == fails
        return printed.err if fails else printed.out

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("replay missing.jsonl", "No such file"),
        ("demo --plot plot.txt", "must end in"),
        ("demo --csv missing/rows.csv", "a directory that exists"),
        (f"replay {DEMO} --csv {DEMO}", "the log itself"),
    ],
)
def test_an_error_is_one_line(run, arguments, message):
    assert message in run(*arguments.split(), fails=True)


def test_replay_streams_standard_input_and_touches_no_store(run):
    printed = python("-m", "affect", "replay", "-", input=DEMO.read_text()).stdout
    assert run("demo").startswith(printed)
    assert printed.endswith(affect.report(affect.replay(DEMO)[-1]) + "\n")
    assert "failed x3" in printed.split("After 13 events")[0]
    assert not os.path.exists(os.environ["OMP_EMOTIONS_DIR"])


def test_a_bad_line_ends_a_replay_and_spares_older_output(tmp_path):
    (rows := tmp_path / "rows.csv").write_text("older")
    log = DEMO.read_text()[:-20]
    done = python("-m", "affect", "replay", "-", "--csv", rows, input=log, check=False)
    assert (done.returncode, rows.read_text()) == (1, "older")
    assert done.stderr.startswith("affect: line 13: not valid JSON")
    assert "a careful review" in done.stdout


def feelings_log(path, names):
    events = (
        {"at": 1767614400 + 60 * n, "action": "feel", "cause": name}
        | {"feelings": [{"name": name, "intensity": 0.5 + n / len(names) / 2}]}
        for n, name in enumerate(names)
    )
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def test_a_long_timeline_stays_short(run, tmp_path, monkeypatch):
    monkeypatch.setattr("affect.analysis.plot.EVENT_LIMIT", 50)
    log = feelings_log(tmp_path / "log", [f"label {n}" for n in range(500)])
    timeline = run("replay", log, "--plot", tmp_path / "plot.png").split("After")[0]
    assert "... 460 more ..." in timeline
    assert timeline.count("->") == 40
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_labels_stay_text_in_csv_and_svg(run, tmp_path):
    log = feelings_log(tmp_path / "log", ["$x^$", "<script>", "\x1b[2J", "=1+1"])
    printed = run("replay", log, "--csv", tmp_path / "rows.csv", "--plot", tmp_path / "plot.svg")
    assert "\x1b" not in printed
    with open(tmp_path / "rows.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == list(affect.replay(log).rows()[0])
    assert rows[-1]["primary"] == "'=1+1"
    assert json.loads(rows[-1]["feelings"]) == affect.replay(log).rows()[-1]["feelings"]
    nodes = list(ElementTree.parse(tmp_path / "plot.svg").iter())
    assert {"$x^$", "=1+1", "valence"} <= {node.text for node in nodes}
    assert not any("script" in node.tag for node in nodes)


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "affect", "replay", "-"]
    first, second, *_ = DEMO.read_bytes().splitlines(keepends=True)
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=theirs, bufsize=0) as process:
        os.close(theirs)
        process.stdin.write(first)
        process.stdout.readline()  # it streams: the first event is told before the second is sent
        time.sleep(0.6)
        process.communicate(second)
    assert b"\r2 events" in os.read(ours, 1000)
    os.close(ours)
