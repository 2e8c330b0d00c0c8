"""Scanning many logs."""

import json
import os
import pickle
import random
from collections import Counter
from datetime import timedelta

import pytest

import affect
from affect import InvalidInput, Stretch, Temperament
from affect.events import MarkStuck, Observe, Restore, Verdict
from tests.logs import writers
from tests.logs.writers import LOOP, PROMPT, call, save, stamp
from tests.support import NOON, ROOT, outside_data


@pytest.fixture
def fleet(tmp_path):
    save(tmp_path / "fleet/a/calm.jsonl", writers.pi([[call(ok=True)]]))
    save(tmp_path / "fleet/a/b/brief.jsonl", writers.codex(LOOP[:4]))
    save(tmp_path / "fleet/.hidden/worst", writers.claude_code(LOOP))
    save(tmp_path / "fleet/package.json", [{"name": "app"}])
    (tmp_path / "fleet/notes.md").write_text("[a link](somewhere)\n")
    (tmp_path / "fleet/empty.jsonl").touch()
    return tmp_path / "fleet"


def names(found):
    return [os.path.basename(log.path) for log in found.logs]


def test_the_worst_comes_first_and_other_files_are_counted(fleet):
    found = affect.scan(fleet)
    assert names(found) == ["worst", "brief.jsonl", "calm.jsonl"]
    assert (found.errors, found.passed_over) == ({}, 3)
    assert found.logs[0].stretches == (
        Stretch(
            session="s",
            tool="bash",
            stage="stop_and_report",
            calls=4,
            place="line 7",
            at=NOON + timedelta(seconds=3),
            end_place="line 13",
            end_at=NOON + timedelta(seconds=6),
            start_place="line 3",
            start_at=NOON + timedelta(seconds=1),
            repeats=6,
            duration_seconds=5,
        ),
    )


def test_links_and_pipes_neither_repeat_nor_stall_a_scan(fleet):
    (fleet / "z-again").symlink_to(fleet / "a/calm.jsonl")
    (fleet / "a/circle").symlink_to(fleet)
    (fleet / "dangling").symlink_to("nowhere")
    os.mkfifo(fleet / "pipe")
    assert len(affect.scan([fleet, fleet / "a", str(fleet / "a/calm.jsonl")]).logs) == 3


def test_a_broken_log_ends_no_scan(fleet):
    worst = fleet / ".hidden/worst"
    worst.write_text(worst.read_text() + "{oops\n{}\n")
    (fleet / "cut.json").write_text('{\n"steps": [')
    found = affect.scan(fleet)
    assert (len(found.logs), found.logs[0].stretches[0].calls, found.passed_over) == (3, 4, 3)
    assert found.errors.keys() == {str(fleet / "cut.json")}
    assert found.logs[0].notices[0].startswith("skipped line 14: not valid JSON")


def test_a_file_given_by_name_must_be_a_log(fleet):
    for name, message in [("notes.md", "fits none of"), ("empty.jsonl", "is empty")]:
        with pytest.raises(InvalidInput, match=f"{name}: .*{message}"):
            affect.scan([fleet, fleet / name])
    with pytest.raises(FileNotFoundError):
        affect.scan(fleet / "missing")


def test_a_format_picks_its_logs_from_a_folder(fleet):
    found = affect.scan(fleet, format="codex")
    assert (names(found), found.passed_over) == (["brief.jsonl"], 5)


def test_a_patient_character_is_stuck_later(fleet):
    found = affect.scan(fleet, temperament=Temperament(patience=2))
    assert [each.stage for log in found.logs for each in log.stretches] == ["change_approach"]


def test_several_processes_find_the_same(fleet, monkeypatch):
    alone, shares = affect.scan(fleet), []
    monkeypatch.setattr("affect.logs.scan._WORTH_A_PROCESS", 1)
    assert affect.scan(fleet, workers=2, progress=shares.append) == alone
    assert (len(shares), shares[-1], shares) == (6, 1, sorted(shares))
    with pytest.raises(InvalidInput, match=r"notes\.md: "):
        affect.scan([fleet, fleet / "notes.md"], workers=2)


def test_outcomes_without_details_make_a_stretch_and_a_models_do_not(tmp_path):
    turns = [("a", False), ("b", True), ("a", False), ("a", False), ("a", True), ("a", False)]
    lines = [
        {"at": stamp(n), "type": "tool", "name": name, "ok": ok}
        for n, (name, ok) in enumerate(turns)
    ]
    errors = [{"at": stamp(9), "type": "model", "name": "m", "ok": False}] * 6
    (log,) = affect.scan(save(tmp_path / "log", lines + errors)).logs
    assert (log.tool_calls, log.failed, log.model_errors) == (6, 4, 6)
    assert [(s.session, s.tool, s.start_place, s.place, s.calls) for s in log.stretches] == [
        (None, "a", "line 1", "line 4", 1)
    ]


def test_a_scan_reaches_the_stages_of_a_replay(tmp_path):
    dice, lines, second = random.Random(0), [], 0
    for n in range(1500):
        second += dice.choices([1, 30, -40, 7000, 11_000], [200, 20, 5, 2, 1])[0]
        made = call(dice.choice("ab"), dice.choice("cd"), dice.choice(["", "error", "fine"]))
        batch = [made | {"ok": dice.random() < 0.3}] * dice.choice([1, 1, 3])
        turn = writers.claude_code([batch if dice.random() > 0.05 else PROMPT])
        text = json.dumps(list(turn)).replace('"c0"', f'"{n}"').replace('"m0"', f'"m{n}"')
        fields = {"sessionId": dice.choice("xyz"), "timestamp": stamp(second)}
        lines += [line | fields for line in json.loads(text.replace('"c1"', f'"{n}b"'))]
    (log,) = affect.scan(path := save(tmp_path / "log", lines)).logs
    replayed = Counter(
        event.session
        for event, state in zip(affect.read_log(path), affect.replay(path), strict=True)
        if isinstance(event, Observe)
        and affect.inspect(affect.switch_session(state, event.session)).stuck
    )
    assert replayed == {s: sum(e.calls for e in log.stretches if e.session == s) for s in "xyz"}
    assert {each.stage for each in log.stretches} == {"change_approach", "stop_and_report"}


def test_a_stretch_points_at_the_first_call_of_its_loop(tmp_path):
    others = [[call("read", f"file {n}", f"text {n}", ok=True)] for n in range(200)]
    story = [*others[:150], [call()], *others[150:155], [call()], *others[155:157], *LOOP[1:3]]
    (log,) = affect.scan(save(tmp_path / "log", writers.ours(story))).logs
    (stretch,) = log.stretches
    assert (stretch.start_place, stretch.end_place) == ("line 151", "line 161")
    assert (stretch.repeats, stretch.duration_seconds) == (4, 10)


def test_another_failure_is_no_repeat(tmp_path):
    story = [*LOOP, [call(command="sleep 9", output="timed out")]]
    (log,) = affect.scan(save(tmp_path / "log", writers.pi(story)), show=True).logs
    assert [(s.calls, s.repeats, s.call) for s in log.stretches] == [(5, 6, "command: make")]


def test_various_failures_make_a_row_that_counts_them(tmp_path):
    story = [[call(ok=True)]]
    for n in range(12):
        story += [[call(command=f"try {n}", output=f"bad {n}")], [call("read", n, f"{n}", ok=True)]]
    (log,) = affect.scan(save(tmp_path / "log", writers.ours(story))).logs
    first = log.stretches[0]
    assert (first.reason, first.start_place) == ("failures", "line 2")
    assert first.repeats == first.duration_seconds // 2 + 1 > 5


def test_no_real_row_has_a_single_call(tmp_path):
    for n, run in enumerate(outside_data("loops/runs.jsonl").read_text().splitlines()):
        save(tmp_path / str(n), ({"type": "tool"} | each for each in json.loads(run)["calls"]))
    stretches = [each for log in affect.scan(tmp_path).logs for each in log.stretches]
    assert {each.reason for each in stretches} >= {"repeats", "failures"}
    assert [each for each in stretches if each.repeats < 2 or each.start_place == each.place] == []


def test_endless_polling_makes_a_row_that_counts_the_polls(tmp_path):
    def stretches(calls):
        polls = [[call("search", "ab"[n % 2], "no match", ok=True)] for n in range(calls)]
        lines = [line | {"at": stamp(20 * n)} for n, line in enumerate(writers.ours(polls))]
        return affect.scan(path := save(tmp_path / "log", lines)).logs[0].stretches, path

    assert stretches(40)[0] == ()
    (stretch,), path = stretches(141)
    loop = affect.inspect(affect.replay(path)[-1]).loop
    assert (stretch.stage, stretch.reason) == ("change_approach", "nothing_new")
    assert (stretch.repeats, stretch.start_at) == (loop.repeats, loop.since)
    assert (stretch.repeats, stretch.start_place, stretch.duration_seconds) == (139, "line 3", 2760)


def test_a_rising_counter_is_no_progress(tmp_path):
    story = [[call(output=f"error: attempt {n} failed in worker[{4113 + n}]")] for n in range(9)]
    (stretch,) = affect.scan(save(tmp_path / "log", writers.pi(story))).logs[0].stretches
    assert (stretch.stage, stretch.repeats) == ("stop_and_report", 9)


def test_a_subagent_that_polls_is_patient_though_its_parent_is_ahead(tmp_path):
    polls = writers.ours([[call(ok=True, output="building")]] * 9)
    lines = [line | {"at": stamp(300 * n)} for n, line in enumerate(polls)]
    path = save(tmp_path / "log", [{"at": stamp(3000), "action": "intervene"}, *lines])
    assert affect.scan(path).logs[0].stretches == ()


def test_a_crowd_that_failed_once_each_hides_no_loop(tmp_path):
    (failure,) = writers.ours([[call()]])
    crowd = [failure | {"session": f"s{n}"} for n in range(300)]
    (log,) = affect.scan(save(tmp_path / "log", [*crowd, *writers.ours(LOOP)])).logs
    assert [(each.session, each.repeats) for each in log.stretches] == [("s", 6)]


def test_a_restore_ends_a_stretch(tmp_path):
    restore = affect.to_dict(Restore(affect.decay(affect.State(), NOON), at=NOON))
    loop = list(writers.ours(LOOP[1:4]))
    found = affect.scan(save(tmp_path / "log", [*loop, restore, *loop]))
    assert [each.start_place for each in found.logs[0].stretches] == ["line 1", "line 5"]


def test_a_reset_of_all_sessions_ends_a_stretch(tmp_path):
    loop, reset = list(writers.ours(LOOP[1:4])), {"at": stamp(0), "action": "reset"}
    resolve = {"at": stamp(0), "action": "resolve", "episode_id": "ep-1"}
    (log,) = affect.scan(save(tmp_path / "log", [*loop, resolve, reset, *loop])).logs
    assert [(s.start_place, s.calls) for s in log.stretches] == [("line 1", 1), ("line 6", 1)]


@pytest.mark.parametrize("event", [MarkStuck("change_approach"), Verdict(True)], ids=repr)
def test_a_judges_verdict_makes_a_stretch(tmp_path, event):
    verdict = affect.to_dict(event) | {"session": "s", "at": stamp(0)}
    (log,) = affect.scan(save(tmp_path / "log", [*writers.ours([[call()]]), verdict])).logs
    assert [(s.tool, s.reason, s.start_place, s.place) for s in log.stretches] == [
        ("bash", "judge", "line 1", "line 2")
    ]


def test_more_stuck_conversations_than_a_state_holds(tmp_path):
    (log,) = affect.scan(save(tmp_path / "log", list(writers.anthropic(LOOP[:4])) * 300)).logs
    assert len(log.stretches) == 300


# Eight replies, of which six are the loop.
STORY = [[call("read", output="text", ok=True)], *LOOP[1:], [call(output="built", ok=True)]]


def claude_code_spending(story):
    for line in writers.claude_code(story):
        if line["type"] == "assistant":
            usage = {"input_tokens": 10, "cache_read_input_tokens": 70, "output_tokens": 1}
            yield line | {"message": line["message"] | {"content": [], "usage": usage}}
            line["message"]["usage"] = usage | {"output_tokens": 20}
        yield line | {"toolUseResult": {"usage": {"input_tokens": 999}}}


def pi_spending(story):
    for line in writers.pi(story):
        if "message" in line:
            line["message"]["usage"] = {"input": 10, "cacheRead": 70, "output": 20}
        yield line


def codex_spending(story):
    for n, line in enumerate(writers.codex(story)):
        last = {"input_tokens": 80, "cached_input_tokens": 70, "output_tokens": 20}
        info = {"last_token_usage": last, "total_token_usage": {"total_tokens": (n + 1) // 2}}
        yield line
        if n:  # after the call, and again after its output
            yield line | {"type": "event_msg", "payload": {"type": "token_count", "info": info}}


@pytest.mark.parametrize("write", [claude_code_spending, pi_spending, codex_spending])
def test_each_token_counts_once(tmp_path, write):
    save(tmp_path / "original", write(STORY[:-2]))
    save(tmp_path / "resumed", write(STORY))
    found = affect.scan(tmp_path)
    assert [(log.tokens, log.stretches[0].tokens) for log in found.logs] == [(800, 600), (600, 500)]
    assert (found.tokens, found.stuck_tokens) == (800, 600)


def test_two_stretches_of_one_loop_share_no_token(tmp_path):
    found = affect.scan(save(tmp_path / "log", claude_code_spending([*LOOP, *LOOP])))
    assert [each.tokens for each in found.logs[0].stretches] == [600, 600]


def test_a_real_forks_tokens_are_its_own():
    assert affect.scan(outside_data("logs/codex-exec.jsonl")).tokens == 165_849 - 139_028


def test_copies_of_a_log_beside_it_are_passed_over(tmp_path):
    copies = ["rollout-a.jsonl.zst", "s.checkpoint.1.jsonl"]
    for name in [*copies, "rollout-a.jsonl", "s.jsonl", "lone.checkpoint.1.jsonl"]:
        save(tmp_path / name, writers.pi(LOOP))
    found = affect.scan(tmp_path)
    assert (len(found.logs), [*map(os.path.basename, found.passed_over_paths)]) == (3, copies)


def test_a_pickled_scan_opens_and_then_names_only_the_package():
    found = pickle.loads((ROOT / "tests/fixtures/format-5-scan.pickle").read_bytes())
    (log,), data = found.logs, pickle.dumps(found)
    assert (log.broken_lines, log.stretches[0].call, found.tokens) == (1, "command: make", 90)
    assert (pickle.loads(data), b"affect." in data) == (found, False)
