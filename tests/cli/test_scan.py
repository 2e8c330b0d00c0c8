"""`affect scan`."""

import json
import os
import sys
from itertools import count

import pytest

from affect.cli import main
from tests.formats import writers
from tests.formats.writers import LOOP, SECRET, call, save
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
    assert scan("logs") == (0, shown.removeprefix("$ affect scan logs\n"), "")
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
        ],
        "notices": [],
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


def test_a_broken_log_fails_the_scan_only_if_given_by_name(scan, tmp_path):
    with open(tmp_path / "logs/monday.jsonl", "a") as file:
        file.write(f'{{"text": "{SECRET}\n{{}}\n')
    status, printed, error = scan("logs")
    assert (status, "2 stuck stretches" in printed, "1 file could not" in printed) == (0, 1, 1)
    assert error.startswith("affect: logs/monday.jsonl: line 14: not valid JSON")
    assert SECRET not in error
    assert scan("logs/monday.jsonl")[0] == 1
    status, printed, error = scan("logs/notes.md")
    assert (status, printed, "(affect, claude-code, pi," in error) == (1, "", True)


def test_a_notice_is_given_once_for_all_logs(scan, tmp_path):
    for name in "abc":
        save(tmp_path / "chats" / name, writers.openai_chat(LOOP))
    _, printed, error = scan("chats")
    assert error.startswith("affect: chats/a and 2 more: there are no times")
    assert (error.count("\n"), "1970" in printed) == (1, False)


def test_names_stay_text(scan, tmp_path):
    evil = "\x1b[2J\n\u202e"
    save(tmp_path / "logs" / evil, writers.claude_code([[call(evil)]] * 3, sessionId=evil))
    (tmp_path / "logs" / f"{evil}\udcff.json").write_text("{oops")
    _, printed, error = scan("logs")
    assert printed.count(r"\u001b[2J\n\u202e") == 3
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
