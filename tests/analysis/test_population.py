"""Many trajectories at once."""

import pickle
from datetime import timedelta

import numpy
import pytest
from pytest import approx

import affect
from affect import InvalidInput, Population
from affect.events import Feel, Inspect, Observe
from tests.analysis.figures import key, lines
from tests.support import NOON

HOUR = timedelta(hours=1)


def agent(intensity, name="joy", hours=7):
    felt = Feel({name: intensity}, cause="c", at=NOON + HOUR)
    return affect.replay([Inspect(at=NOON), felt, Inspect(at=NOON + hours * HOUR)])


GLAD = [agent(0.4 + n / 20) for n in range(11)]
SAD = [agent(0.5, "sadness", hours=3)]
BOTH = Population({"glad": GLAD, "sad": iter(SAD)})


def test_more_than_eight_are_a_median_and_a_band():
    panel = GLAD[0].plot(*GLAD[1:]).axes[0]
    assert panel.get_title("left") == "11 agents"
    curve = [(t, x) for t, x in lines(panel)["joy"].get_xydata() if t >= 1]
    assert curve[0][0] == 1
    assert [x for _, x in curve] == approx([0.65 * 0.5 ** ((t - 1) / 7) for t, _ in curve])
    (band,) = panel.collections[0].get_paths()
    assert sorted({x for t, x in band.vertices if t == 1}) == approx([0.45, 0.85])


def test_groups_are_compared():
    glad, sad, valence, *_ = BOTH.plot().axes
    assert [panel.get_title("left") for panel in (glad, sad)] == ["glad: 11 agents", "sad: 1 agent"]
    assert (key(glad), key(sad), key(valence)) == (["joy"], ["sadness"], ["glad", "sad"])
    ends = [line.get_ydata()[-1] for line in valence.lines]
    middle, later = GLAD[5][-1], SAD[0].at(7 * HOUR)
    assert ends == approx(
        [
            affect.inspect(middle).dimensions.valence,
            middle.mood.dimensions.valence,
            affect.inspect(later).dimensions.valence,
            later.mood.dimensions.valence,
        ]
    )


def test_equal_labels_make_a_group():
    figure = SAD[0].plot(*GLAD, labels=["sad"] + ["glad"] * 11)
    assert key(figure.axes[2]) == ["sad", "glad"]


def test_a_feeling_is_drawn_if_it_reaches_the_band():
    odd = [agent(0.9, "awe"), *[agent(0.9, "hope")] * 3]
    assert set(key(Population([*GLAD, *GLAD, *odd]).plot().axes[0])) == {"joy", "hope"}


def test_the_share_that_is_stuck():
    stuck = affect.replay([Observe(tool="bash", ok=False, at=NOON)] * 3)
    panel = Population([stuck, *GLAD[:3]]).plot().axes[1]
    shares = panel.lines[0].get_ydata()
    assert (panel.get_ylabel(), shares[0], shares[-1]) == ("stuck", 0.25, 0)


def test_one_long_frame():
    frame = BOTH.to_frame()
    assert list(frame.columns[:3]) == ["group", "agent", "at"]
    assert list(frame["agent"]) == [n for n in range(12) for _ in range(3)]
    last = frame[frame["group"] == "sad"]
    assert list(last["valence"]) == list(SAD[0].to_frame()["valence"])
    assert list(last["feelings.joy"]) == [0, 0, 0]


def test_samples_line_up():
    assert set(BOTH.sample(HOUR).to_frame().groupby("at").size()) == {12}
    assert BOTH.sample(HOUR, until=2 * HOUR).groups["sad"] == (SAD[0].sample(HOUR, until=2 * HOUR),)


def test_numbers_name_groups():
    sweep = Population({0: GLAD[:1], 0.1 + 0.2: GLAD[1:2], numpy.float64(2.5): SAD})
    assert sweep.to_frame().groupby("group").size().to_dict() == {0: 3, 0.1 + 0.2: 3, 2.5: 3}
    assert key(sweep.plot().axes[3]) == ["0", "0.3", "2.5"]
    legend = GLAD[0].plot(*GLAD[1:3], labels=numpy.arange(3), only="joy").legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["0", "1", "2"]


def test_agents_line_up_by_their_starts():
    early, late = (affect.replay([Feel({"joy": 0.8}, cause="c", at=n * HOUR)]) for n in (2, 9))
    both = Population({"early": [early], "late": [late]})
    frame = both.sample(HOUR).to_frame().pivot(index="at", columns="group", values="feelings.joy")
    assert (len(frame), *frame.idxmax()) == (10, 2 * HOUR, 9 * HOUR)
    peaks = [
        line.get_xdata()[line.get_ydata().argmax()] for line in both.plot(only="joy").axes[0].lines
    ]
    assert peaks == [2, 9]


def test_it_is_a_value():
    assert repr(BOTH) == "<Population of 12 agents in 2 groups>"
    assert pickle.loads(pickle.dumps(BOTH)) == BOTH
    assert Population(GLAD) == Population({"all": GLAD})


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Population({}), "at least one group"),
        (lambda: Population({"a": []}), "the group 'a' is empty"),
        (lambda: Population([affect.replay([])]), "has an empty trajectory"),
        (lambda: Population({"a": GLAD[0]}), "must be a list of trajectories"),
        (lambda: Population([1]), "of type Trajectory"),
        (lambda: Population({None: GLAD}), "a group's name must be text"),
        (lambda: Population({float("nan"): GLAD}), "a group's name must be text"),
        (lambda: Population({str(n): SAD for n in range(101)}).plot(), "at most 100 labels"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InvalidInput, match=message):
        attempt()
