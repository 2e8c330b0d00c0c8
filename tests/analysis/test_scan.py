"""Scanning many logs."""

import os
import random
from datetime import timedelta

import pytest

import affect
from affect import InvalidInput, State, Stretch, Temperament
from affect.analysis import stages
from affect.events import Inspect, Intervene, Observe, Regulate, Reset
from tests.formats import writers
from tests.formats.writers import LOOP, call, save, stamp
from tests.support import NOON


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
        ),
    )


def test_links_and_pipes_neither_repeat_nor_stall_a_scan(fleet):
    (fleet / "z-again").symlink_to(fleet / "a/calm.jsonl")
    (fleet / "a/circle").symlink_to(fleet)
    (fleet / "dangling").symlink_to("nowhere")
    os.mkfifo(fleet / "pipe")
    assert len(affect.scan([fleet, fleet / "a", str(fleet / "a/calm.jsonl")]).logs) == 3


def test_a_broken_log_keeps_what_was_read_and_ends_nothing(fleet):
    worst = fleet / ".hidden/worst"
    worst.write_text(worst.read_text() + "{oops\n{}\n")
    (fleet / "cut.json").write_text('{\n"steps": [')
    found = affect.scan(fleet)
    assert (len(found.logs), found.logs[0].stretches[0].calls, found.passed_over) == (3, 4, 3)
    assert found.errors.keys() == {str(worst), str(fleet / "cut.json")}
    assert found.errors[str(worst)].startswith("line 14: not valid JSON")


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
    monkeypatch.setattr("affect.analysis.scan._WORTH_A_PROCESS", 1)
    assert affect.scan(fleet, workers=2, progress=shares.append) == alone
    assert (len(shares), shares[-1], shares) == (6, 1, sorted(shares))
    with pytest.raises(InvalidInput, match=r"notes\.md: "):
        affect.scan([fleet, fleet / "notes.md"], workers=2)


def test_plain_outcomes_have_a_streak_for_each_tool(tmp_path):
    turns = [("a", False), ("b", True), ("a", False), ("a", False), ("a", True), ("a", False)]
    lines = [
        {"at": stamp(n), "type": "tool", "name": name, "ok": ok}
        for n, (name, ok) in enumerate(turns)
    ]
    errors = [{"at": stamp(9), "type": "model", "name": "m", "ok": False}] * 6
    (log,) = affect.scan(save(tmp_path / "log", lines + errors)).logs
    assert (log.tool_calls, log.failed, log.model_errors) == (6, 4, 6)
    assert [(s.session, s.tool, s.place, s.calls) for s in log.stretches] == [
        (None, "a", "line 4", 1)
    ]


def random_events(dice, sessions, *others):
    at = NOON
    for _ in range(1500):
        at += timedelta(seconds=dice.choices([1, 30, -40, 7000, 11_000], [200, 20, 5, 2, 1])[0])
        common = {"at": at, "session": dice.choice(sessions)}
        details = {"arguments": dice.randrange(2), "output": dice.choice(["", "error", "fine"])}
        details |= {"batch": dice.choice([None, None, 1, 2])}
        if dice.random() < 0.05:
            yield dice.choice([Intervene, *others])(**common)
        elif dice.random() < 0.05:
            yield Observe(model="m", ok=dice.random() < 0.5, at=at)
        elif common["session"] is None or dice.random() < 0.1:
            yield Observe(tool=dice.choice("ab"), ok=dice.random() < 0.3, **common)
        else:
            ok = dice.choice([False, False, False, True, None])
            yield Observe(tool=dice.choice("ab"), ok=ok, **details, **common)


@pytest.mark.parametrize("sessions", [["x", "y", "z"], ["x"] * 150 + list(map(str, range(90)))])
def test_sessions_alone_reach_the_stages_of_a_replay(sessions):
    events = list(random_events(random.Random(0), sessions))
    found = {place: stage for place, *_, stage in stages.of_sessions(enumerate(events), State())}
    # A reading shows a model's streak in every session, but a scan only counts its errors.
    tools = [event if event.session else Inspect(at=event.at) for event in events]
    assert found == {
        place: affect.inspect(affect.switch_session(state, event.session)).stuck
        for place, (event, state) in enumerate(zip(tools, affect.replay(tools), strict=True))
        if event.session
    }
    assert set(found.values()) == {None, "change_approach", "stop_and_report"}


def test_skipping_idle_successes_changes_no_streak():
    def ground(**common):
        return Regulate("ground", **common)

    events = list(random_events(random.Random(0), [None], ground, Reset))
    found = {place: stage for place, *_, stage in stages.of_states(enumerate(events), State())}
    state, expected = State(), {}
    for place, event in enumerate(events):
        step = affect.step(state, event)
        state = step.after
        if getattr(event, "tool", None):
            expected[place] = affect.inspect(state).streaks.get(step.episode_id)
    assert {place: found.get(place) for place in expected} == expected
    assert set(expected.values()) == {None, "change_approach", "stop_and_report"}
