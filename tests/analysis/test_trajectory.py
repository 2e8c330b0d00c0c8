"""Logs, trajectories and their pictures."""

import io
import json
import sys
from datetime import timedelta

import pandas
import pytest
from pytest import approx

import affect
from affect import InvalidInput, State, Trajectory
from affect.events import Feel, Inspect, Regulate
from affect.testing import assert_close
from tests.support import NOON

HOUR = timedelta(hours=1)


def feeling(hours, name="joy", intensity=0.8):
    feelings = [{"name": name, "intensity": intensity}]
    return {"at": NOON + hours * HOUR, "action": "feel", "feelings": feelings, "cause": name}


RESOLVE = {"at": NOON + 14 * HOUR, "action": "resolve", "episodeId": "ep-1"}
DAY = affect.replay([feeling(0), feeling(7, "doubt", 0.6), RESOLVE])


def feelings(state):
    return affect.inspect(state).feelings


def test_a_trajectory_is_an_immutable_sequence():
    assert (len(DAY), DAY.duration, repr(DAY)) == (
        3,
        14 * HOUR,
        "<Trajectory of 3 states over 14 h>",
    )
    assert DAY[1:] == Trajectory(list(DAY)[1:])
    assert hash(DAY) == hash(DAY[:])
    with pytest.raises(TypeError):
        DAY[0] = State()


def test_the_state_at_any_time():
    assert DAY.at(NOON + 7 * HOUR) is DAY.at(7 * HOUR) is DAY[1]
    assert feelings(DAY.at(3.5 * HOUR)) == approx({"joy": 0.8 / 2**0.5})
    assert feelings(DAY.at(21 * HOUR)) == approx({"doubt": 0.15})


def test_sampling():
    assert [state.at - NOON for state in DAY.sample(5 * HOUR)] == [h * HOUR for h in (0, 5, 10)]
    assert DAY.sample(7 * HOUR, until=21 * HOUR) == Trajectory([*DAY, DAY.at(21 * HOUR)])


STARTS = [State(), State(at=NOON), affect.decay(State(), 5 * HOUR)]


@pytest.mark.parametrize("start", STARTS)
def test_every_timedelta_counts_from_the_start(start):
    run = affect.replay([Feel({"joy": 0.8}, cause="c", at=10 * HOUR), Inspect(at=24 * HOUR)], start)
    assert [feelings(run.at(n * HOUR)) for n in (9, 10, 17)] == [{}, {"joy": 0.8}, {"joy": 0.4}]
    assert (run.at(0 * HOUR), run.duration) == (start, 24 * HOUR)
    assert [feelings(state) for state in run.sample(10 * HOUR)[:2]] == [{}, {"joy": 0.8}]
    assert [run.at(time) for time in run.to_frame()["at"]] == list(run)
    assert list(drawn(run.plot().axes[0])["[episode opens]"].get_xdata()) == [10]

    fork = run.fork([Regulate("rest", at=17 * HOUR)], at=13 * HOUR)
    assert fork.duration == 17 * HOUR
    assert_close(fork[-1], affect.regulate(run.at(17 * HOUR), "rest"))
    early = run.fork([Regulate("rest")], at=HOUR)
    assert (len(early), early.duration) == (1, HOUR)
    assert affect.replay([], start).at(HOUR) == affect.decay(start, HOUR)


def test_a_slice_or_a_list_starts_at_its_first_state():
    run = affect.replay([Feel({"joy": 0.8}, cause="c", at=10 * HOUR), Inspect(at=24 * HOUR)])
    for part in (run[:], Trajectory(list(run))):
        assert (part.duration, feelings(part.at(7 * HOUR))) == (14 * HOUR, {"joy": 0.4})
        assert [row["at"] for row in part.rows()] == [0 * HOUR, 14 * HOUR]


def test_a_fit_finds_the_true_pace_when_the_event_comes_late():
    def error(pace):
        start = State(temperament=affect.Temperament(pace=pace))
        run = affect.replay([Feel({"joy": 0.8}, cause="c", at=9 * HOUR)], start)
        truth = {hour: 0.8 * 0.5 ** (2 * (hour - 9) / 7) for hour in (10, 12, 18)}
        return sum((feelings(run.at(h * HOUR)).get("joy", 0) - x) ** 2 for h, x in truth.items())

    assert min((n / 10 for n in range(5, 51)), key=error) == 2.0


def test_a_timedelta_may_follow_the_first_date():
    run = affect.replay([Inspect(at=0 * HOUR), Inspect(at=HOUR), feeling(0), Inspect(at=3 * HOUR)])
    assert [row["at"] for row in run.rows()] == [NOON - HOUR, NOON, NOON, NOON + 2 * HOUR]


def test_a_dataframe_of_events():
    lines = [
        {"at": NOON, "action": "feel", "feelings": {"joy": 0.5}, "cause": "merged"},
        {
            "at": NOON + HOUR,
            "type": "tool",
            "name": "bash",
            "ok": False,
            "session": "7",
            "batch": 1,
        },
        {"at": NOON + HOUR, "type": "tool", "name": "bash", "ok": None, "output": "x"},
        {"at": NOON + 2 * HOUR, "action": "resolve", "episode_id": "ep-1"},
    ]
    flat = pandas.json_normalize(lines)
    from_csv = pandas.read_csv(io.StringIO(flat.to_csv(index=False)))
    for table in (pandas.DataFrame(lines), flat.set_index("at"), from_csv, flat.convert_dtypes()):
        assert affect.replay(table) == affect.replay(lines)
    with pytest.raises(InvalidInput, match="event 1: at must be a time"):
        affect.replay(flat.drop(columns="at"))


def test_states_built_by_hand():
    felt = affect.feel(State(), {"joy": 0.8}, cause="c")
    undated = [State(), felt, affect.decay(felt, 14 * HOUR)]
    assert feelings(Trajectory(undated).at(7 * HOUR)) == {"joy": 0.4}
    dated = Trajectory([*undated, affect.decay(undated[-1], NOON)])
    assert feelings(dated.at(NOON - 7 * HOUR)) == {"joy": 0.4}
    assert Trajectory(undated).plot().axes[-1].get_xlabel() == "hours"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Trajectory([DAY[1], DAY[0]]), "state 1 goes back"),
        (lambda: Trajectory([DAY[0], State()]), "state 1 goes back"),
        (lambda: Trajectory([1]), "of type State"),
        (lambda: DAY.at(NOON - HOUR), "before the start"),
        (lambda: Trajectory([State()]).at(NOON), "undated"),
        (lambda: DAY[:0].at(NOON), "empty"),
        (lambda: Trajectory(list(DAY)).fork([], at=HOUR, keep=True), "needs the later events"),
        (lambda: DAY[::2].fork([], at=HOUR, keep=True), "needs the later events"),
        (lambda: DAY.sample(timedelta()), "longer than zero"),
        (lambda: DAY.sample(timedelta(microseconds=1)), "at most 1,000,000"),
        (lambda: DAY.plot(DAY, labels=["one"]), "a list of 2"),
        (lambda: affect.replay(feeling(0)), "a list of events"),
        (lambda: affect.replay([feeling(0), feeling(1, intensity=2)]), "event 2: feelings"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InvalidInput, match=message):
        attempt()


def test_rows_and_frame():
    row = DAY.rows()[1]
    assert (row["at"], row["primary"], row["open_episodes"]) == (NOON + 7 * HOUR, "doubt", 2)
    frame = DAY.to_frame()
    assert list(frame["feelings.joy"]) == [0.8, 0.4, 0]
    assert list(frame["valence"]) == [each["valence"] for each in DAY.rows()]
    assert DAY.at(frame["at"][1]) == DAY[1]


def test_a_frame_has_every_feeling():
    names = ["joy", "anger", "fear", "hope", "pride", "shame", "awe", "doubt", "calm"]
    run = affect.replay(feeling(0, name, 0.9 - n / 20) for n, name in enumerate(names))
    assert list(run.to_frame()["feelings.calm"]) == [0] * 8 + [0.5]


def test_a_frame_says_when_the_agent_was_stuck():
    run = affect.replay([affect.events.Observe(tool="bash", ok=False)] * 6)
    stages = ["", "", *["change_approach"] * 3, "stop_and_report"]
    assert list(run.to_frame()["stuck"].fillna("")) == stages


def drawn(panel):
    return dict(
        zip((t.get_text() for t in panel.get_legend().get_texts()), panel.lines, strict=True)
    )


def test_a_plot_has_true_curves_and_marks():
    lines = drawn(DAY.plot().axes[0])
    curve = [(t, x) for t, x in lines["joy"].get_xydata() if t < 14]
    assert len(curve) > 1000
    assert [x for _, x in curve] == approx([0.8 * 0.5 ** (t / 7) for t, _ in curve])
    assert list(lines["[episode opens]"].get_xdata()) == [0, 7]
    assert list(lines["[episode resolves]"].get_xdata()) == [14]


def test_two_trajectories_share_a_figure(tmp_path):
    other = affect.replay([feeling(0, r"$\nonsense$"), feeling(1)])
    figure = DAY.plot(other, labels=["_a", r"$\b$"])
    figure.savefig(tmp_path / "plot.png")
    assert len(figure.axes) == 7
    assert drawn(figure.axes[0])["joy"].get_color() == drawn(figure.axes[1])["joy"].get_color()


@pytest.mark.parametrize(
    ("method", "modules", "extra"),
    [("plot", ["affect.analysis.plot"], "plot"), ("to_frame", ["pandas"], "pandas")],
)
def test_a_missing_extra_says_what_to_install(monkeypatch, method, modules, extra):
    for module in modules:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"agent-affect\[{extra}\]"):
        getattr(DAY, method)()


def line(at="2026-01-05T12:00:00Z", **fields):
    return json.dumps({"at": at, "type": "tool", "name": "bash", "ok": False} | fields)


def replayed(tmp_path, data):
    (tmp_path / "log").write_bytes(data if isinstance(data, bytes) else data.encode())
    return affect.replay(tmp_path / "log")


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{line()}\r\n\r\n",
        f"\n  \n {line()} ",
        line("2026-01-05 12:00:00z"),
        line("2026-01-05t13:00+01:00"),
        line("2026-01-05 13:00:00 +0100"),
        line("2026-01-05 12:00:00 UTC"),
        line("2026-01-05T12:00:00.000000000Z"),
        line(1767614400),
        line("1767614400.0"),
        line(type="Tool", note="ignored", action="run"),
    ],
)
def test_logs_as_people_write_them(tmp_path, text):
    assert list(replayed(tmp_path, text)) == [affect.observe(State(at=NOON), tool="bash", ok=False)]


def test_an_event_out_of_order_counts_at_the_latest_time(tmp_path):
    late = replayed(tmp_path, f"{line()}\n{line('2026-01-05T11:00:00Z')}")
    assert late.rows() == replayed(tmp_path, f"{line()}\n{line()}").rows()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (line()[:-9], "not valid JSON .* cut off"),
        (line("2026-01-05T12:00:00"), "at needs a time zone"),
        (line("05/01/2026 12:00"), "at must be a time such as"),
        (line(1767614400000), "not milliseconds"),
        (line(None), "at must be a time"),
        (line(ok="false"), "ok must be true or false, got 'false'"),
        (line(type="user"), "got the type 'user'"),
        (line(name=None), "name must be text"),
        ("[]", "must be an object"),
        ("[" * 100_000, "nested too deeply"),
        ("\udcff", "not UTF-8"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_gives_its_number_and_cause(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=f"^line 3: .*{message}"):
        replayed(tmp_path, f"{line()}\n\n{text}".encode(errors="surrogateescape"))


def test_a_log_keeps_a_resolution_and_lists_its_own_actions():
    start = affect.feel(affect.State(), {"joy": 0.5}, cause="c")
    event = {"at": "2026-01-05T12:00Z", "action": "resolve", "episodeId": "ep-1"}
    end = affect.replay([event | {"resolution": "fixed"}], start)[-1]
    assert end.episodes[0].resolution == "fixed"
    with pytest.raises(affect.InvalidInput, match="resolve, expect, got 'expct'"):
        affect.replay([event | {"action": "expct"}])
