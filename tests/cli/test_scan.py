"""`affect scan`."""

import gzip
import json
import os
import re
import sys
from itertools import count
from pathlib import Path

import pytest

from affect.cli import main
from tests.logs import writers
from tests.logs.writers import LOOP, PROMPT, SECRET, call, save, stamp
from tests.support import blocks, python


@pytest.fixture
def scan(capsys, monkeypatch, tmp_path):
    """Runs the command beside a folder `logs`, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "logs/monday.jsonl", writers.claude_code(LOOP))
    save(tmp_path / "logs/tuesday.jsonl", writers.pi(LOOP[:4]))
    save(tmp_path / "logs/calm/wednesday.jsonl", writers.pi([[call(ok=True)]]))
    (tmp_path / "logs/notes.md").write_text("# Notes")
    return lambda *arguments: (main(["scan", *arguments]), *capsys.readouterr())


def test_the_table_is_the_manuals(scan):
    (shown,) = blocks("docs/logs.md", "console")
    printed = shown.removeprefix("$ affect scan logs/monday.jsonl --show\n").replace(
        "target", SECRET
    )
    assert scan("logs/monday.jsonl", "--show") == (0, printed, "")
    assert scan("logs")[1].endswith("Passed over 1 other file: logs/notes.md\n")
    assert SECRET not in scan("logs")[1]
    assert not os.path.exists(os.environ["OMP_EMOTIONS_DIR"])


def test_json(scan):
    _, printed, _ = scan("logs", "--json")
    assert SECRET not in printed
    when = "2026-01-05T12:00:03+00:00"
    assert json.loads(printed)[1] == {
        "path": "logs/tuesday.jsonl",
        "format": "pi",
        "tool_calls": 3,
        "failed": 3,
        "excused": 0,
        "unknown": 0,
        "model_errors": 0,
        "stretches": [
            {"session": "s", "tool": "bash", "stage": "change_approach", "calls": 1}
            | {"place": "line 8", "at": when, "end_place": "line 8", "end_at": when}
            | {"start_place": "line 4", "start_at": when.replace(":03", ":01"), "repeats": 3}
            | {"duration_seconds": 2, "tokens": None, "call": None, "last_error": None}
        ],
        "notices": [],
        "tokens": None,
        "broken_lines": 0,
        "error": None,
    }


def test_fail_on_stuck(scan, tmp_path):
    assert scan("logs", "--fail-on-stuck")[::2] == (1, "affect: a session got stuck in 2 logs\n")
    assert scan("logs/calm", "--fail-on-stuck")[::2] == (0, "")
    (tmp_path / "none").mkdir()
    assert scan("none") == (0, "No log was found.\n", "")
    status, printed, error = scan("none", "--fail-on-stuck", "--json")
    assert (status, printed, "no log was found" in error) == (1, "[]\n", True)


def test_a_character_sets_the_patience(scan, tmp_path):
    (tmp_path / "patient.toml").write_text("patience = 4")
    assert scan("logs", "--character", "patient.toml")[1].startswith("No stuck stretch in 3 logs.")


def test_a_broken_line_is_skipped_and_named(scan, tmp_path):
    first, *rest = (path := tmp_path / "logs/monday.jsonl").read_text().splitlines(keepends=True)
    path.write_text("".join([first, f'{{"text": "{SECRET}\n', *rest]))
    status, printed, error = scan("logs")
    assert (status, "2 stuck stretches" in printed, "1 file could not" in printed) == (0, 1, 1)
    assert error.startswith("affect: logs/monday.jsonl: skipped line 2: not valid JSON")
    assert SECRET not in error
    status, printed, error = scan("logs/notes.md")
    assert (status, printed, "(affect, claude-code, pi," in error) == (1, "", True)


CALM = writers.as_lines(writers.pi([[call(ok=True)]])).encode()


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("run", b'{"type": "mess\n' + CALM, 1),
        ("run", gzip.compress(CALM)[:-9], 1),
        ("run.jsonl.bz2", b"BZh91AY", 1),
        ("run", b'{\n "tool_calls": [', 1),
        ("run", b'{"steps": [{"toolCall": {"name": "make"}}]}', 1),
        ("run", b'[{"role": "assistant", "content": "<run>make</run>"}]', 1),
        ("run", b'{"at": 0, "action": "reset"}\n{"at": 1, "action": "sing"}', 1),
        ("run", b"Warning: no stdin\n" + CALM + b'{"type": "mess', 0),
        ("run", writers.as_lines(writers.claude_code(LOOP[:1])).encode(), 0),
        ("settings.json", b'{"tool_calls": 3}', 0),
        ("app.py", b'chat = [\n    {"role": "user", "content": "Hi"}\n]', 0),
    ],
    ids=count(),
)
def test_the_check_fails_on_a_file_that_may_hide_a_loop(scan, tmp_path, name, content, status):
    (tmp_path / "logs/calm" / name).write_bytes(content)
    found, printed, error = scan("logs/calm", "--fail-on-stuck")
    assert (found, f"logs/calm/{name}" in printed + error) == (status, True)


def test_a_log_without_calls_is_no_all_clear(scan, tmp_path):
    save(tmp_path / "chat", writers.claude_code(LOOP[:1]))
    assert scan("chat", "--fail-on-stuck")[:2] == (1, "No tool call was recognised in 1 log.\n")


def test_a_long_session_id_leaves_room_for_the_place(scan, tmp_path):
    save(tmp_path / "log", writers.claude_code(LOOP, sessionId="0123456789" * 9))
    assert scan("log")[1].splitlines()[1].endswith("  ...23456789  log, line 3")


def test_sort_and_since(scan, tmp_path):
    def paths(*options):
        table = re.findall(r"logs/(\w+)\.jsonl, ", scan("logs", *options)[1])
        logs = json.loads(scan("logs", "--json", *options)[1])
        assert table == [Path(log["path"]).stem for log in logs if log["stretches"]]
        return table

    save(tmp_path / "logs/tuesday.jsonl", writers.pi([*[PROMPT] * 60, *LOOP[:4]]))
    assert paths() == paths("--sort", "repeats") == paths("--since", "2026-01-05")
    assert paths("--sort", "TIME") == paths()[::-1] == ["tuesday", "monday"]
    assert paths("--since", "2026-01-05 13:00:30+01:00") == ["tuesday"]
    save(tmp_path / "logs/undated.jsonl", writers.openai_chat(LOOP))
    assert paths("--since", "0d") == ["undated"]
    with pytest.raises(SystemExit):
        scan("logs", "--since", "01/02/2026")


def test_scan_and_replay_give_a_line_the_same_time(scan, tmp_path, capsys):
    first, *rest = writers.claude_code(LOOP)
    save(tmp_path / "log", [first | {"timestamp": stamp(600)}, *rest])
    (stretch,) = json.loads(scan("log", "--json")[1])[0]["stretches"]
    main(["replay", "log", "--json"])
    row = next(row for row in json.loads(capsys.readouterr().out) if row["stage"])
    assert all(row[key] == stretch[key] for key in ("place", "at", "tool", "session"))
    main(["replay", "log"])
    assert "12:00:03  line 7 " in capsys.readouterr().out


def test_a_notice_is_given_once_for_all_logs(scan, tmp_path):
    for name in "abc":
        save(tmp_path / "chats" / name, writers.openai_chat(LOOP))
    _, printed, error = scan("chats")
    assert error.startswith("affect: chats/a and 2 more: there are no times")
    assert (error.count("\n"), "1970" in printed) == (1, False)


def test_names_stay_text(scan, tmp_path):
    evil = "\x1b[2J\n\u202e"
    save(
        tmp_path / "logs" / evil,
        writers.claude_code([[call(evil, evil, evil)]] * 3, sessionId=evil),
    )
    (tmp_path / "logs" / f"{evil}\udcff.json").write_text("{oops")
    _, printed, error = scan("logs", "--show")
    assert printed.count(r"\u001b[2J") == 5
    assert (printed + error).replace("\n", "").isprintable()


def test_a_terminal_gets_a_progress_bar(scan, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("affect.cli.progress.time.monotonic", count().__next__)
    assert scan("logs")[2].endswith(f"\r[{'#' * 30}] 100%\r\x1b[K")


def test_large_files_and_a_pipe_together(tmp_path):
    for name in "ab":
        save(tmp_path / name, writers.pi([*LOOP, [call(output="x" * 1_500_000)]]))
    piped = writers.as_lines(writers.codex(LOOP))
    done = python("-m", "affect", "scan", tmp_path, "/dev/stdin", input=piped)
    assert "3 stuck stretches in 3 of 3 logs." in done.stdout
