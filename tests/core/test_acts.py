"""What a person's acts do, by the bond and by the character."""

from datetime import timedelta

import pytest

import affect
from affect import InvalidInput, State, Temperament
from affect.core.mechanics.bonds import time_away
from affect.core.words.acts import ACTS
from affect.core.words.vocabulary import PROTOTYPES

FRIEND, STRANGER, ENEMY = 0.6, 0, -0.6
HEARTLESS = Temperament(
    acts={name: {"feelings": {"contempt": 1}} for name in ("distress", "criticism")}
)


def meeting(liking, temperament=Temperament()):  # noqa: B008
    return affect.introduce(State(temperament=temperament, audience="ann"), "ann", liking=liking)


def feelings(state):
    return affect.inspect(state).feelings


def bond(state):
    return affect.bond(state, "ann")


def test_the_table_has_only_known_labels():
    assert {label for row in ACTS.values() for cell in row[1:] for label in cell} <= set(PROTOTYPES)


@pytest.mark.parametrize(
    ("act", "liking", "label"),
    [
        ("insult", FRIEND, "hurt"),
        ("insult", STRANGER, "anger"),
        ("affection", FRIEND, "affection"),
        ("affection", ENEMY, "suspicion"),
    ],
)
def test_the_feeling_depends_on_the_bond(act, liking, label):
    assert affect.inspect(affect.react(meeting(liking), act)).primary.name == label


def test_good_news_pleases_as_far_as_its_teller_is_liked():
    joy = [
        feelings(affect.react(meeting(x), "good_news")).get("joy", 0) for x in (ENEMY, 0, FRIEND)
    ]
    assert 0 == joy[0] < joy[1] < joy[2]


@pytest.mark.parametrize("liking", [FRIEND, STRANGER, ENEMY])
@pytest.mark.parametrize("temperament", [Temperament(), Temperament.preset("sensitive"), HEARTLESS])
def test_distress_brings_compassion_and_criticism_costs_no_bond(liking, temperament):
    state = meeting(liking, temperament)
    assert feelings(affect.react(state, "distress", strength=0.1))["compassion"] >= 0.4
    for act in ("criticism", "distress"):
        after = bond(affect.react(state, act, strength=1))
        assert (after.liking >= liking, after.trust > 0) == (True, act == "distress")
        assert after.trust >= 0


@pytest.mark.parametrize("liking", [FRIEND, STRANGER, ENEMY])
@pytest.mark.parametrize("act", ["thanks", "praise", "affection", "apology", "good_news", "joke"])
def test_a_kind_act_never_lowers_a_bond(act, liking):
    after = bond(affect.react(meeting(liking), act))
    assert (after.liking >= liking, after.trust >= 0) == (True, True)


def test_an_apology_forgives_by_half():
    hurt = affect.react(meeting(0), "insult", strength=1)
    eased = affect.react(hurt, "apology")
    assert bond(eased).liking == pytest.approx(0.6 * bond(hurt).liking)
    assert (feelings(eased)["anger"], "relief" in feelings(eased)) == (0.4, True)
    assert feelings(affect.react(meeting(0), "apology")) == {}


def test_with_nobody_named_an_apology_eases_only_what_acts_have_caused():
    state = affect.react(affect.feel(State(), {"grief": 0.8}, cause="c"), "insult", strength=1)
    eased = affect.react(state, "apology")
    assert (feelings(eased)["anger"], feelings(eased)["grief"], eased.ties) == (0.4, 0.8, ())


def test_repeated_acts_build_up_in_one_episode():
    once = state = affect.react(State(), "insult", by="ann")
    for _ in range(9):
        state = affect.react(state, "insult", by="ann")
    assert feelings(once)["anger"] < 0.7 < feelings(state)["anger"]
    assert bond(state).liking < 3 * bond(once).liking < 0
    assert [(e.act, e.occurrences, e.toward) for e in state.episodes] == [("insult", 10, "ann")]


def test_time_away_lasts_through_a_visit_and_daily_talk_is_no_absence():
    back = affect.decay(meeting(FRIEND), timedelta(days=30))
    talking = affect.decay(affect.react(back, "joke"), timedelta(minutes=5))
    assert time_away(back, "ann") == time_away(talking, "ann") == timedelta(days=30)
    for _ in range(10):
        talking = affect.react(affect.decay(talking, timedelta(days=1)), "none")
    assert time_away(talking, "ann") == timedelta(days=1)
    assert affect.react(talking, "none") is talking


def test_an_unknown_act_names_the_known_ones():
    with pytest.raises(InvalidInput, match="act must be one of thanks, praise"):
        affect.react(State(), "wave")
