"""Comparing trajectories in one picture."""

from datetime import timedelta

import pytest
from matplotlib import pyplot
from pytest import approx

import affect
from affect import InvalidInput, Population
from affect.events import Feel, Inspect
from tests.analysis.figures import key, lines

HOUR = timedelta(hours=1)


def run(joy, hours=7):
    others = ["anger", "fear", "hope", "pride", "shame", "awe", "doubt"]
    events = [Feel({name: 0.1}, cause=name) for name in others]
    return affect.replay([Feel({"joy": joy}, cause="c"), *events, Inspect(at=hours * HOUR)])


SWEEP = {f"joy {n / 10}": run(n / 10) for n in range(1, 10)}
FIRST, *OTHERS = SWEEP.values()


@pytest.mark.parametrize(("count", "as_groups"), [(2, False), (8, False), (8, True)])
def test_a_colour_means_one_thing(count, as_groups):
    names = list(SWEEP)[:count]
    if as_groups:
        figure = Population({name: [SWEEP[name]] for name in names}).plot()
    else:
        figure = FIRST.plot(*OTHERS[: count - 1], labels=names)
    meanings = {
        (text.get_text(), handle.get_color())
        for legend in filter(None, (panel.get_legend() for panel in figure.axes))
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
        if text.get_text() in names or affect.canonical(text.get_text())
    }
    assert len(meanings) == len(dict(meanings)) == len({c for _, c in meanings}) >= count + 4


def test_only_overlays_the_feeling_in_question():
    joy, mood = FIRST.plot(*OTHERS[:3], only=["Happy", "mood_valence"]).axes
    assert (joy.get_ylabel(), mood.get_ylabel()) == ("joy", "mood_valence")
    assert [line.get_ydata()[-1] for line in joy.lines] == approx([0.05, 0.1, 0.15, 0.2])
    assert mood.lines[0].get_ydata()[-1] == FIRST[-1].mood.dimensions.valence
    assert [line.get_color() for line in joy.lines] == [line.get_color() for line in mood.lines]


def test_a_feeling_that_never_came_is_a_line_at_zero():
    (panel,) = FIRST.plot(only="relief").axes
    assert set(panel.lines[0].get_ydata()) == {0}


def test_curiosity_is_a_feeling_and_a_dimension():
    curious = affect.replay([Feel({"curiosity": 0.2}, cause="c")])
    felt, dimension = curious.plot(only=["feelings.curiosity", "curiosity"]).axes
    assert felt.lines[0].get_ydata()[0] == 0.2
    assert dimension.lines[0].get_ydata()[0] == affect.inspect(curious[0]).dimensions.curiosity


def test_plots_into_one_ax_share_its_unit_but_no_colour():
    figure, ax = pyplot.subplots()
    assert FIRST.plot(only="joy", ax=ax, labels=["short"]) is figure
    run(0.8, hours=100).plot(only="joy", ax=ax, labels=["long"])
    short, long = lines(ax)["short"], lines(ax)["long"]
    assert (short.get_xdata()[-1], long.get_xdata()[-1], ax.get_xlabel()) == (7, 100, "hours")
    assert short.get_color() != long.get_color()


def test_an_ax_gets_the_strongest_feelings_by_default():
    _, ax = pyplot.subplots()
    OTHERS[-1].plot(ax=ax)
    assert (key(ax)[0], len(key(ax))) == ("joy", 3)


def test_a_sweep_of_nine_draws():
    figure = FIRST.plot(*OTHERS, labels=list(SWEEP))
    assert [text.get_text() for text in figure.legends[0].get_texts()] == list(SWEEP)
    assert figure.axes[0].get_ylabel() == "joy"
    assert len({line.get_color() for line in figure.axes[0].lines}) == 9


def test_groups_are_overlaid_as_bands():
    (panel,) = Population({"low": OTHERS[:3], "high": OTHERS[5:]}).plot(only="joy").axes
    assert [line.get_ydata()[-1] for line in panel.lines] == approx([0.15, 0.4])
    assert len(panel.collections) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "jyo"}, "got 'jyo'"),
        ({"only": []}, "at least one"),
        ({"ax": 3}, "matplotlib Axes"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InvalidInput, match=message):
        FIRST.plot(**options)
