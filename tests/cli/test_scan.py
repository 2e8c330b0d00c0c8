"""`affect scan`."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing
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
            | {"reason": "repeats"}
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
        ("run.jsonl.br", b"\x1b\x37", 1),
        ("run", b'{\n "tool_calls": [', 1),
        ("run", b'{"steps": [{"toolCall": {"name": "make"}}]}', 1),
        ("run", b'[{"role": "assistant", "content": "<run>make</run>"}]', 1),
        ("run", b'{"at": 0, "action": "reset"}\n{"at": 1, "action": "sing"}', 1),
        ("run", b"Warning: no stdin\n" + CALM + b'{"type": "mess', 0),
        ("run", json.dumps({"log": '  "tool_calls": ['}).encode(), 1),
        ("run", writers.as_lines(writers.claude_code(LOOP[:1])).encode(), 0),
        ("settings.json", b'{"tool_calls": 3}', 0),
        ("app.py", b'chat = [\n    {"role": "user", "content": "Hi"}\n]', 0),
        ("app.py", b"start = " + CALM.partition(b"\n")[0], 0),
        ("app.log", b'2026-01-05 INFO {"user": "ann"}\n{"log": "{\\"user\\": 1}"}', 0),
        ("notes.md", b"text\n" * 200 + b"```\n" + CALM + b"```", 0),
        ("report.docx", b"PK\x03\x04", 0),
    ],
    ids=count(),
)
def test_the_check_fails_on_a_file_that_may_hide_a_loop(scan, tmp_path, name, content, status):
    (tmp_path / "logs/calm" / name).write_bytes(content)
    found, printed, error = scan("logs/calm", "--fail-on-stuck")
    assert (found, f"logs/calm/{name}" in printed + error) == (status, True)


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("run.jsonl", data)
    return buffer.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("run.jsonl")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def prefixed(prefix, log=CALM):
    return b"".join(prefix + line for line in log.splitlines(keepends=True))


DOCKER = writers.as_lines({"log": f"{x}\n"} for x in CALM.decode().splitlines()).encode()
ARRAY = json.dumps(list(writers.pi([[call(ok=True)]]))).encode()
INDENTED = json.dumps(json.loads(ARRAY), indent=2).encode()
UNREAD = {
    "a second array": (ARRAY + b"\n" + ARRAY, "a second array of records"),
    "an array after lines": (CALM + ARRAY, "a second array of records"),
    "UTF-16 after UTF-8": (CALM + CALM.decode().encode("utf-16"), "another encoding"),
    "UTF-8 after UTF-16": (CALM.decode().encode("utf-16") + b"log " * 99, "another encoding"),
    "gzip after text": (CALM + gzip.compress(CALM, mtime=0), "compressed data"),
    "text after gzip": (gzip.compress(CALM) + CALM, "damaged"),
    "timestamps": (prefixed(b"2026-01-05T12:00:00.1Z "), "format pi, but after a timestamp"),
    "timestamps on an array": (prefixed(b"12:00:00 ", INDENTED), "such as a timestamp"),
    "compose": (prefixed(b"agent-1  | "), "format pi, but after a timestamp"),
    "timestamps after a log": (CALM + prefixed(b"[12:00:00] "), "such as a timestamp"),
    "a CI job": (b"12:00 setup\n" * 900 + prefixed(b"12:01 "), "after a timestamp"),
    "much text": (b"setup\n" * 900 + CALM, "after too many lines of text"),
    "Docker": (DOCKER, "format pi in a wrapper"),
    "Docker after a log": (CALM + DOCKER, "format pi in a wrapper"),
    "zip": (zipped(CALM), "a zip archive; unpack it with `unzip FILE`"),
    "tar": (tarred(CALM), "a tar archive"),
    "xz": (lzma.compress(CALM), "`xz -dk FILE`"),
    "bzip2": (bz2.compress(CALM), "`bzip2 -dk FILE`"),
}


@pytest.mark.parametrize("case", UNREAD)
def test_the_check_names_what_it_did_not_read(scan, tmp_path, case):
    content, cause = UNREAD[case]
    (tmp_path / "logs/calm/run").write_bytes(content)
    for arguments in (["logs/calm"], ["logs/calm/run"], ["logs/calm", "--format", "pi"]):
        status, _, error = scan(*arguments, "--fail-on-stuck")
        assert (status, cause in error) == (1, True), error


def test_the_command_for_openclaws_database_gives_a_log(scan, tmp_path):
    with closing(sqlite3.connect(tmp_path / "logs/calm/openclaw-agent.sqlite")) as database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json)")
        rows = [*enumerate(CALM.decode().splitlines()), (9, None)]
        database.executemany("INSERT INTO transcript_events VALUES ('s', ?, ?)", rows[::-1])
        database.commit()
        status, _, error = scan("logs/calm", "--fail-on-stuck")
        query = re.search('an SQLite database.*`sqlite3 FILE "(.*)"`', error)[1]
        (tmp_path / "log").write_text("".join(f"{line}\n" for (line,) in database.execute(query)))
    (log,) = json.loads(scan("log", "--json")[1])
    assert (status, log["format"], log["tool_calls"], log["broken_lines"]) == (1, "pi", 1, 1)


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
    monkeypatch.setattr("affect.cli.replay.time.monotonic", count().__next__)
    assert scan("logs")[2].endswith(f"\r[{'#' * 30}] 100%\r\x1b[K")


def test_large_files_and_a_pipe_together(tmp_path):
    for name in "ab":
        save(tmp_path / name, writers.pi([*LOOP, [call(output="x" * 1_500_000)]]))
    piped = writers.as_lines(writers.codex(LOOP))
    done = python("-m", "affect", "scan", tmp_path, "/dev/stdin", input=piped)
    assert "3 stuck stretches in 3 of 3 logs." in done.stdout
