"""Codex's scripts, and what `codex exec --json` prints. The shapes are those of Codex 0.169."""

import json

import pytest

import affect
from affect.events import Observe
from tests.logs import writers
from tests.logs.writers import LOOP, PROMPT, call, save, stamp
from tests.support import outside_data

WHOLE = 'text(await tools.exec_command({cmd: "make"}));'
ONLY_OUTPUT = 'text((await tools.exec_command({cmd: "make"})).output);'
WORDED = 'const r = await tools.exec_command({cmd: "make"}); text(`exit=${r.exit_code}`);'
POLL = 'text(await tools.write_stdin({session_id: 7, chars: ""}));'


def result(output="error: no rule\n", n=1, **fields):
    noise = {"chunk_id": f"{n * 7919:06x}", "wall_time_seconds": n / 8, "original_token_count": n}
    return json.dumps(
        noise | fields | {"output": output}, separators=(",", ":"), ensure_ascii=False
    )


def ended(status, process="9"):
    item = {"type": "CommandExecution", "process_id": process, "status": status}
    return {"type": "item_completed", "item": item}


def script(source, *printed, head="completed", during=()):
    """Return the payloads of a script, or of a `wait` if `source` is its arguments."""
    kind = "custom_tool_call" if isinstance(source, str) else "function_call"
    asked = {"name": "exec", "input": source}
    if kind == "function_call":
        asked = {"name": "wait", "arguments": json.dumps(source)}
    texts = [f"Script {head}\nWall time 0.4 seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": each} for each in texts] if printed else texts[0]
    answer = {"type": f"{kind}_output", "call_id": "c", "output": output}
    return [{"type": kind, "call_id": "c"} | asked, *during, answer]


@pytest.fixture
def rollout(tmp_path):
    def rollout(*scripts):
        lines = [
            {"timestamp": stamp(n), "type": "response_item" if "call_id" in p else "event_msg"}
            | {"payload": p}
            for n, payloads in enumerate(scripts)
            for p in payloads
        ]
        return save(tmp_path / "s.jsonl", lines)

    return rollout


@pytest.mark.parametrize(
    ("name", "counts"), [("codex-script.jsonl", (9, 8)), ("codex-exec-json.jsonl", (8, 7))]
)
def test_the_reported_loops_are_found(name, counts):
    (log,) = affect.scan(outside_data(f"failing-logs/{name}")).logs
    assert (log.format, log.tool_calls, log.failed) == ("codex", *counts)
    assert [(each.stage, each.repeats) for each in log.stretches] == [("stop_and_report", 7)]


NOTE = {"type": "custom_tool_call_output", "call_id": "c", "name": "exec", "output": "working"}
SCRIPTS = {
    "a command worked": (script(WHOLE, result(exit_code=0)), "succeeded"),
    "a command failed": (script(WHOLE, result(exit_code=2)), "failed"),
    "one of two": (script(WHOLE, result(exit_code=0), result(exit_code=1)), "failed"),
    "indented": (script(WHOLE, json.dumps([json.loads(result(exit_code=1))], indent=2)), "failed"),
    "cut": (script(WHOLE, result("a\n…9 tokens truncated…", exit_code=1)[:-2]), "failed"),
    "as text": (script("text(r)", "Exit code: 1\nWall time: 1 seconds\nOutput:\n"), "failed"),
    "in its own words": (script(WORDED, "exit=2"), "failed"),
    "a quoted code": (script(WHOLE, result(result(exit_code=1), exit_code=0)), "succeeded"),
    "a file with a code": (script(ONLY_OUTPUT, '{"exit_code": 1}'), "unknown"),
    "only an item tells": (script(ONLY_OUTPUT, "no", during=[ended("failed")]), "failed"),
    "an item that worked": (script(ONLY_OUTPUT, "ok", during=[ended("completed")]), "succeeded"),
    "declined": (script(ONLY_OUTPUT, during=[ended("declined")]), "excused"),
    "no command": (script("await tools.apply_patch(patch)", "{}"), "succeeded"),
    "threw": (script("x.y", "Script error:\nReferenceError", head="failed"), "failed"),
    "refused": (script(WHOLE, "Script error:\nrejected by user", head="failed"), "excused"),
    "terminated": (script({"cell_id": "7"}, head="terminated"), "excused"),
    "notified first": (script(WHOLE, result(exit_code=2), during=[NOTE]), "failed"),
}


@pytest.mark.parametrize("case", SCRIPTS)
def test_a_scripts_verdict(rollout, case):
    payloads, verdict = SCRIPTS[case]
    (log,) = affect.scan(rollout(payloads)).logs
    counts = {name: getattr(log, name) for name in ("failed", "excused", "unknown")}
    assert (log.tool_calls, counts) == (1, {name: name == verdict for name in counts})


@pytest.mark.parametrize("code", [0, 1])
def test_ids_times_and_the_place_of_a_cut_are_no_progress(rollout, code):
    def printed(n, end):
        return result("a line\n" * (99 - n) + f"…{n} tokens truncated…{end}\n", n, exit_code=code)

    ends = ["2 left", "2 left", "1 left"]
    path = rollout(*(script(WHOLE, printed(n, end)) for n, end in enumerate(ends, 1)))
    first, same, other = (event.result for event in affect.read_log(path))
    assert first == same != other


def test_searches_that_find_nothing_are_no_loop(rollout):
    searches = (WHOLE.replace("make", f"rg {n}") for n in range(9))
    path = rollout(*(script(source, result("", exit_code=1)) for source in searches))
    assert affect.scan(path).logs[0].stretches == ()


@pytest.mark.parametrize(
    "scripts",
    [
        [
            script(WHOLE, head="running with cell ID 7"),
            *[script({"cell_id": "7"}, head="running with cell ID 7")] * 6,
            script({"cell_id": "7"}, result(exit_code=2)),
        ],
        [
            script(WHOLE, result("", session_id=7)),
            *[script(POLL, result("", session_id=7))] * 6,
            script(POLL, result(exit_code=2)),
        ],
        [
            script(ONLY_OUTPUT + "text(`SESSION_ID=${r.session_id}`)", "SESSION_ID=7"),
            *[script(POLL, "")] * 6,
            [ended("failed", "7")],
            script(POLL, "error: no rule"),
        ],
    ],
    ids=["a script", "a process", "a process, by its item"],
)
def test_the_last_poll_stands_for_the_script_that_began_the_job(rollout, scripts):
    (event,) = affect.read_log(rollout(*scripts))
    began = Observe(tool="exec", ok=False, arguments=scripts[0][0]["input"])
    assert (event.tool, event.call, event.ok) == ("exec", began.call, False)


def test_an_earlier_scripts_process_fails_no_other(rollout):
    other = script(WHOLE, result(exit_code=0), during=[ended("failed", "7"), ended("completed")])
    path = rollout(script(WHOLE, result("", session_id=7)), other)
    assert [event.ok for event in affect.read_log(path)] == [True]


def test_joined_rollouts_are_two_sessions(tmp_path):
    text = writers.as_lines(writers.codex(LOOP))
    (tmp_path / "log").write_text(text + text.replace('"s"', '"t"'))
    assert [each.session for each in affect.scan(tmp_path).logs[0].stretches] == ["s", "t"]


def test_a_stream_of_codex_exec(tmp_path):
    edit = {"type": "file_change", "changes": [{"path": "a.py"}], "status": "completed"}
    mcp = {"type": "mcp_tool_call", "server": "db", "tool": "query", "arguments": {}}
    items = [
        *(edit | {"id": f"item_{n}"} for n in range(9)),
        mcp | {"status": "failed", "error": {"message": "down"}},
        mcp | {"status": "completed", "tool": "emotions"},
        {"type": "command_execution", "command": "rm", "status": "declined", "exit_code": -1},
        {"type": "error", "message": "only a warning"},
    ]
    lines = [
        *writers.codex_exec([PROMPT, [call()]]),
        *({"type": "item.completed", "item": item} for item in items),
        {"type": "turn.completed", "usage": {"input_tokens": 90, "output_tokens": 10}},
        *[{"type": "error", "message": "503"}] * 2,
        {"type": "turn.failed", "error": {"message": "503"}},
    ]
    (log,) = affect.scan(save(tmp_path / "log", lines)).logs
    assert (log.tool_calls, log.failed, log.excused, log.model_errors) == (13, 2, 1, 2)
    assert (log.stretches, log.tokens) == ((), 100)
    tools = [getattr(event, "tool", "prompt") for event in affect.read_log(log.path)]
    assert tools[:2] + tools[-3:] == ["prompt", "command_execution", "mcp__db__query", None, None]
