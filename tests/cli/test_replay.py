"""`affect replay` and `affect demo`."""

import csv
import json
import os
import pty
import resource
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

import affect
from tests.logs import writers
from tests.logs.writers import PROMPT, SECRET, call, save, stamp
from tests.support import ROOT, python

DEMO = ROOT / "affect" / "cli" / "demo.jsonl"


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
    monkeypatch.setattr("affect.analysis.sampling.EVENT_LIMIT", 50)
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
    assert list(rows[0]) == [*affect.replay(log).rows()[0], "place", "stage", "tool", "session"]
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


def test_the_demo_shows_a_loop_and_a_bond(run):
    timeline = run("demo").split("After")[0]
    marks = ['change_approach in "monday-bug"', "no longer stuck", '"ann": friend']
    assert sorted(marks, key=timeline.index) == marks


def test_another_programs_log_is_told_without_its_payloads(run, tmp_path):
    same = [call("read", output=SECRET, ok=True)]
    log = save(tmp_path / "log", writers.pi([*[same] * 4, PROMPT]))
    printed = run("replay", log, "--format", "PI", "--csv", tmp_path / "rows.csv")
    told = [" ".join(line.split()[1:]) for line in printed.split("\n\n")[0].splitlines()[1:]]
    assert told == [
        'line 9 tool "read" repeated -> steady; change_approach in "s"',
        'line 10 a person spoke -> steady; no longer stuck in "s"',
    ]
    assert SECRET not in printed + (rows := (tmp_path / "rows.csv").read_text())
    assert ",line 9,change_approach,read,s\n" in rows


@pytest.mark.parametrize("write", [writers.openai_chat, writers.ours])
def test_a_log_without_dates_is_shown_without_them(tmp_path, write):
    log = save(
        tmp_path / "log",
        (line | {"at": "PT5S"} if "at" in line else line for line in write(writers.LOOP)),
    )
    assert "1970" not in python("-m", "affect", "replay", log).stdout
    rows = json.loads(python("-m", "affect", "replay", log, "--json").stdout)
    assert ({row["at"] for row in rows}, rows[-1]["stage"]) == ({None}, "stop_and_report")


def test_the_timeline_and_the_csv_name_each_events_own_episode(run, tmp_path):
    def feel(cause, name, **more):
        return {"action": "feel", "cause": cause, "feelings": {name: 0.9}} | more

    events = [
        feel("an insult", "anger", toward="\x1b"),
        *(feel(f"joke {n}", "amusement") for n in range(3)),
        {"action": "resolve", "episode_id": "ep-1"},
        {"action": "forget", "episode_id": "ep-3"},
        {"action": "witness", "person": "bob", "fortune": 1, "cause": "a prize"},
        {"action": "forget_person", "person": "\x1b"},
    ]
    log = save(tmp_path / "log", [event | {"version": 4, "at": stamp(0)} for event in events])
    (character := tmp_path / "forgetful.toml").write_text("episode_limit = 2")
    printed = run("replay", log, "--character", character, "--csv", tmp_path / "rows.csv")
    for told in ("ep-1, no longer kept: resolve", "ep-3 forgotten", r'forgot "\u001b"'):
        assert told in printed
    with open(tmp_path / "rows.csv", newline="") as file:
        rows = [(row["action"], row["episode_id"]) for row in csv.DictReader(file)]
    assert rows[3:6] == [("feel", "ep-4"), ("resolve", "ep-1"), ("forget", "ep-3")]


def test_the_character_may_come_from_the_environment(run, tmp_path, monkeypatch):
    (tmp_path / "patient.toml").write_text("patience = 4")
    monkeypatch.setenv("AFFECT_CHARACTER", str(tmp_path / "patient.toml"))
    assert "change_approach" not in run("replay", DEMO)
    assert "change_approach" in run("demo")


@pytest.fixture(params=[("--csv", "old.csv"), ("--plot", "old.svg")], ids=["csv", "plot"])
def output(request, tmp_path):
    """An option, and the older file that it names."""
    option, name = request.param
    (path := tmp_path / "out" / name).parent.mkdir()
    path.write_bytes(DEMO.read_bytes())
    return option, path


def test_a_full_disk_leaves_older_output_whole(output):
    option, path = output

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = python("-B", "-m", "affect", "demo", option, path, check=False, preexec_fn=fill_up)
    assert (done.returncode, os.listdir(path.parent)) == (1, [path.name])
    assert f'{path.name}" was not saved: File too large' in done.stderr
    assert path.read_bytes() == DEMO.read_bytes()


def test_output_is_saved_though_the_reader_has_gone(output):
    option, path = output
    path.chmod(0o600)
    (link := path.with_stem("link")).symlink_to(path)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "affect", "replay", DEMO, option, link]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.stderr, link.is_symlink(), path.stat().st_mode & 0o777) == (b"", True, 0o600)
    assert path.read_text().rstrip().endswith(("inspect,,line 13,,,", "</svg>"))


def test_the_log_on_standard_input_is_not_overwritten(output):
    option, path = output
    with open(path) as log:
        done = python("-m", "affect", "replay", "-", option, path, stdin=log, check=False)
    assert (done.returncode, path.read_bytes()) == (1, DEMO.read_bytes())
    assert done.stderr.endswith(f'{path.name}" is the log itself\n')


def test_the_csv_may_go_to_a_device():
    printed = python("-m", "affect", "replay", DEMO, "--csv", "/dev/stdout").stdout
    assert len(list(csv.DictReader(printed[printed.index("at,primary") :].splitlines()))) == 13


def test_a_folder_of_logs_is_for_scan(run, tmp_path):
    assert "`affect scan` finds the logs in it" in run("replay", tmp_path, fails=True)


def test_a_folder_of_one_openhands_conversation_is_a_log(run, tmp_path):
    for n, event in enumerate(writers.openhands_classic([[call()], [call()]])):
        save(tmp_path / "chat" / "events" / f"{n}.json", [event])
    assert "After 2 events" in run("replay", tmp_path / "chat")
