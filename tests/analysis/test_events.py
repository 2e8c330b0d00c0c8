"""What rows and plots say of the events behind a trajectory."""

from datetime import UTC, datetime, timedelta

from pytest import approx

import affect
from affect import Trajectory
from affect.analysis.sampling import EVENT_LIMIT
from affect.events import (
    Feel,
    Inspect,
    MarkStopped,
    Observe,
    Resolve,
    Restore,
    SwitchTemperament,
    Verdict,
)
from tests.analysis.figures import key, lines, spells
from tests.support import NOON

MINUTE = timedelta(minutes=1)
EPOCH = datetime.fromtimestamp(0, UTC)

MIXED = affect.replay(
    [
        Feel({"joy": 0.5}, cause="merged", at=NOON),
        {"at": NOON + MINUTE, "type": "tool", "name": "bash", "ok": False},
        Observe(tool="read", ok=True),
        Resolve("ep-1", at=NOON + 2 * MINUTE),
    ]
)
ORIGINS = [("feel", "ep-1"), ("observe", "ep-2"), ("observe", None), ("resolve", "ep-1")]


def origins(trajectory):
    return [(row["action"], row["episode_id"]) for row in trajectory.rows()]


def test_a_row_says_what_made_it():
    assert origins(MIXED) == ORIGINS
    assert origins(MIXED[1::2]) == ORIGINS[1::2]
    assert origins(MIXED.fork([Inspect()], at=MINUTE)) == [*ORIGINS[:3], ("inspect", None)]


def test_no_event_made_a_sample_or_a_state_from_a_list():
    assert origins(MIXED.sample(MINUTE)) == [(None, None)] * 3
    assert origins(Trajectory(list(MIXED))) == [(None, None)] * 4


def test_the_events_columns_come_last():
    frame = MIXED.to_frame()
    assert list(frame.columns[-2:]) == list(MIXED.rows()[0])[-2:] == ["action", "episode_id"]
    assert list(frame["action"]) == [action for action, _ in ORIGINS]
    assert affect.replay([]).to_frame().empty


def call(minute, ok=False, **details):
    return Observe(tool="bash", ok=ok, at=NOON + minute * MINUTE, **details)


def test_a_plot_shows_when_a_session_was_stuck():
    failures = [call(n, output="error", session="run") for n in range(8)]
    run = affect.replay(
        [*failures, call(10, True, output="built", session="run"), Inspect(at=NOON + 20 * MINUTE)]
    )
    circles, feelings, *dimensions = run.plot().axes
    stages = [affect.inspect(state).stuck for state in run]
    change, stop = stages.index("change_approach"), stages.index("stop_and_report")
    assert spells(circles) == [[(change, stop)], [(stop, 10)]]
    assert key(circles)[-2:] == ["[stuck: change approach]", "[stuck: stop and report]"]
    assert list(lines(circles)["[failed call]"].get_xdata()) == list(range(8))
    assert list(lines(circles)["[call]"].get_xdata()) == [10]
    level = dict(lines(circles)["level"].get_xydata())
    assert (level[7], level[20]) == (affect.inspect(run[7]).tendencies["stop_and_report"], 0)
    assert (key(feelings)[0], len(dimensions)) == ("frustration", 5)


def test_a_plot_says_that_a_session_was_never_stuck():
    circles, *_, last = (
        affect.replay([Observe(tool="t", ok=True, output="", session="s", at=EPOCH)]).plot().axes
    )
    assert [text.get_text() for text in circles.texts] == ["never stuck"]
    assert last.get_xlabel() == "hours"


def test_failures_without_details_are_shaded_too():
    sessions, _, *dimensions = affect.replay([*map(call, range(3)), call(5, True)]).plot().axes
    assert (spells(sessions), len(dimensions)) == ([[(2, 5)]], 5)


def test_a_judge_and_a_stop_are_marked_but_not_as_calls():
    events = [Verdict(False, at=NOON + 9 * MINUTE), MarkStopped(at=NOON + 10 * MINUTE)]
    marks = lines(affect.replay([*map(call, range(8)), *events]).plot().axes[0])
    times = [list(marks[f"[{x}]"].get_xdata()) for x in ("failed call", "judge asked", "run ended")]
    assert times == [list(range(8)), [9], [10]]


def test_a_restore_is_marked_and_opens_no_episode():
    events = [
        Restore(MIXED[-1], resume=True, at=NOON + 20 * MINUTE),
        SwitchTemperament(affect.Temperament(pace=2), at=NOON + 30 * MINUTE),
    ]
    marks = lines(MIXED.fork(events).plot().axes[1])
    names = ("episode opens", "restore", "new temperament")
    assert [list(marks[f"[{name}]"].get_xdata()) for name in names] == [[0, 1], [20], [30]]


def test_a_thinned_plot_is_still_exact():
    calls = [call(n / 100, True) for n in range(EVENT_LIMIT + 1)]
    run = affect.replay([Feel({"joy": 0.8}, cause="c", at=NOON), *calls])
    times, levels = lines(run.plot().axes[0])["joy"].get_data()
    assert 1500 < len(times) < EVENT_LIMIT
    assert list(levels) == approx([0.8 * 0.5 ** (t / 60 / 7) for t in times])
