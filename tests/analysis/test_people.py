"""Bonds over time, and the wall in rows and plots."""

from datetime import timedelta
from math import isnan

import pytest
from pytest import approx

import affect
from affect import InvalidInput, Population, State, Trajectory
from affect.events import Feel, ForgetPerson, Inspect, Introduce
from tests.analysis.figures import key, lines, pixels
from tests.support import NOON

DAY = timedelta(days=1)

YEAR = affect.replay(
    [
        Introduce("ann", liking=-0.8, trust=-0.4, familiarity=0.5, at=NOON),
        Introduce("bob", liking=0.4, at=NOON + 90 * DAY),
        ForgetPerson("bob", at=NOON + 180 * DAY),
        Inspect(at=NOON + 360 * DAY),
    ]
)


def test_bonds_as_rows():
    rows = YEAR.bond_rows()
    assert [row["person"] for row in rows] == ["ann", "bob", "ann", "ann", "ann"]
    assert rows[2] == {
        "at": NOON + 90 * DAY,
        "person": "ann",
        "liking": approx(-0.4),
        "trust": approx(-0.2),
        "familiarity": 0.5,
        "stage": "hostile",
    }
    stages = [row["stage"] for row in YEAR.bond_rows(people=["bob"])]
    assert stages == ["stranger", "friend", "stranger", "stranger"]


def test_a_plot_of_bonds_fades_exactly():
    panels = YEAR.plot_bonds().axes
    assert key(panels[0]) == [f"ann ({affect.bond(YEAR[-1], 'ann').stage})", "bob (stranger)"]
    for panel, name in zip(panels, ("liking", "trust"), strict=False):
        days, values = panel.lines[0].get_data()
        assert len(days) > 1000
        exact = [getattr(affect.bond(YEAR.at(day * DAY), "ann"), name) for day in days]
        assert list(values) == approx(exact)
    assert set(panels[2].lines[0].get_ydata()) == {0.5}
    known = [day for day, x in panels[0].lines[1].get_xydata() if not isnan(x)]
    assert (known[0], known[-1]) == approx((90, 180))


def test_of_many_bonds_the_strongest_are_drawn():
    name = r"$\x$ " + "long " * 30
    crowd = affect.replay([Introduce(f"{name}{n}", liking=n / 20) for n in range(1, 13)])
    figure = crowd.plot_bonds()
    panel = figure.axes[0]
    assert panel.get_title("left") == "the 8 strongest of 12 bonds"
    assert [line.get_ydata()[-1] > 0.24 for line in panel.lines[:8]] == [True] * 8
    assert len(key(panel)) == 8
    assert pixels(figure)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: YEAR.plot_bonds(people=list("abcdefghi")), "at most 8 people"),
        (lambda: YEAR.plot_bonds(people="ann"), "people must be"),
        (lambda: YEAR.bond_rows(people=[" "]), "each of people"),
        (lambda: affect.replay([]).plot_bonds(), "empty"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InvalidInput, match=message):
        attempt()


def talks(other, word):
    return [
        Feel({"joy": 0.5}, cause="a visit", toward="bob", audience="bob", at=NOON),
        Feel(
            {"anger": 0.9, word: 0.7}, cause=word, toward=other, audience=other, at=NOON + DAY / 4
        ),
        Inspect(at=NOON + DAY),
    ]


def as_bob(other, word):
    start = affect.feel(State(at=NOON), {f"my {word}": 0.9}, cause=word, toward=other)
    return affect.replay(talks(other, word), affect.switch_audience(start, "bob"))


def test_an_audience_sees_nothing_of_others():
    bobs = as_bob("ann", "secret")
    assert [(row["action"], row["episode_id"]) for row in bobs.rows()] == [
        ("feel", "ep-2"),
        (None, None),
        ("inspect", None),
    ]
    assert [c for c in bobs.to_frame() if c.startswith("feelings.")] == ["feelings.joy"]
    assert {row["person"] for row in bobs.bond_rows()} == {"bob"}
    assert {row["liking"] for row in bobs.bond_rows(people=["ann"])} == {0}
    feelings = lines(bobs.plot().axes[0])
    assert list(feelings) == ["joy", "[episode opens]"]
    assert list(feelings["[episode opens]"].get_xdata()) == [0]
    assert key(Population([bobs]).plot().axes[0]) == ["joy"]


@pytest.mark.parametrize("draw", [Trajectory.plot, Trajectory.plot_bonds])
def test_renaming_others_changes_no_pixel(draw):
    assert pixels(draw(as_bob("ann", "secret"))) == pixels(draw(as_bob("eve", "rumour")))


def test_the_owner_sees_everything():
    owners = affect.replay(talks("ann", "secret"))
    assert owners.rows()[1]["episode_id"] == "ep-2"
    assert {"anger", "secret"} < set(key(owners.plot().axes[0]))
