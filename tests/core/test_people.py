"""Bonds, and the wall between people."""

import json
from datetime import timedelta
from itertools import count

import attrs
import pytest
from pytest import approx

import affect
from affect import Bond, InvalidInput, State, Temperament
from affect.core.mechanics.bonds import _WEIGHTS
from affect.core.words.vocabulary import PROTOTYPES
from tests.support import NOON

DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
_causes = map(str, count())


def lived(events, apart=DAY, state=State()):  # noqa: B008
    for feelings in events:
        state = affect.decay(state, apart)
        state = affect.feel(state, feelings, cause=next(_causes), toward="ann")
    return state


def ann(state):
    return affect.bond(state, "ann")


INSULT, FOND = {"anger": 0.9}, {"affection": 0.8, "trust": 0.8}


@pytest.mark.parametrize(
    ("times", "apart", "liking", "stage"),
    [(1, DAY, -0.15, "wary"), (21, MINUTE, -0.4, "wary"), (21, DAY, -0.9, "hostile")],
)
def test_insults(times, apart, liking, stage):
    bond = ann(lived([INSULT] * times, apart))
    assert (bond.liking, bond.stage) == (approx(liking, abs=0.04), stage)


def test_a_bond_cannot_be_farmed():
    evening = lived([{"affection": 0.8}] * 200, timedelta(seconds=3))
    assert 0 < ann(evening).liking < ann(lived([{"affection": 0.8}] * 3)).liking


@pytest.mark.parametrize("apart", [timedelta(), timedelta(hours=1), DAY])
def test_a_bond_breaks_faster_than_it_mends(apart):
    bond = ann(lived([{"hurt": 0.6}, {"trust": 0.6}] * 20, apart))
    assert max(bond.liking, bond.trust) <= 0


def test_a_close_bond_outlasts_half_a_year_away():
    state = lived([FOND] * 60)
    later = ann(affect.decay(state, 180 * DAY))
    assert (ann(state).stage, later.stage, later.liking > 0.4) == ("close", "friend", True)


def test_a_friend_survives_one_insult():
    assert ann(lived([{"affection": 0.8}] * 30 + [INSULT])).liking > 0.3


def test_care_is_no_dislike():
    bond = ann(lived([{"concern": 0.8, "guilt": 0.8, "compassion": 0.5}] * 30))
    assert (bond.liking, bond.trust, bond.stage) == (0, 0, "acquaintance")


def test_the_formulas():
    once = lived([{"affection": 0.5}])
    assert attrs.astuple(ann(once))[1:] == (approx(0.036), approx(0.012), 0.04, "stranger")
    twice = ann(lived([{"affection": 0.5}], timedelta(hours=6), once))
    assert twice.liking == approx(0.036 + 0.964 * 0.036 / 1.5**2, abs=1e-4)
    assert twice.familiarity == approx(0.04 + 0.96 * 0.04 / 1.5**2)
    hurt = ann(lived([{"anger": 0.5}] * 2, timedelta(), once))
    assert hurt.liking == approx(1.036 * 0.92 * 0.96 - 1)
    assert 1 - hurt.familiarity == approx(0.96 * 0.96 * 0.99)
    assert ann(lived([{"hate": 1, "anger": 1}])).liking == approx(-0.2)
    assert _WEIGHTS.keys() <= PROTOTYPES.keys()


def test_only_a_rise_moves_a_bond():
    once = affect.feel(State(), {"anger": 0.5}, cause="c", toward="ann")
    assert affect.feel(once, {"anger": 0.5}, cause="c", toward="ann").ties == once.ties
    more = affect.feel(once, {"anger": 0.75}, cause="c", toward="ann")
    assert 1 + ann(more).liking == approx(0.92 * 0.98)
    assert ann(affect.resolve(once, "ep-1")) == ann(once)
    assert ann(affect.resolve(once, "ep-1", feelings={"gratitude": 0.5})).liking > ann(once).liking


@pytest.mark.parametrize(
    ("liking", "expected"),
    [(-0.8, -0.4), (0.8, 0.55), (0.2, 0.2)],
    ids=["grudge", "good", "slight"],
)
@pytest.mark.parametrize("pace", [1, 90])
def test_fading(liking, expected, pace):
    state = State(temperament=Temperament(pace=pace))
    state = affect.introduce(state, "ann", liking=liking, trust=liking, familiarity=0.6)
    later = affect.decay(affect.decay(state, NOON), 90 * DAY / pace)
    assert attrs.astuple(ann(later))[1:4] == approx((expected, expected, 0.6))
    assert later.ties[0].liking == liking  # decay does no work for a bond


@pytest.mark.parametrize(
    ("numbers", "stage"),
    [
        ((0, 0, 0.09), "stranger"),
        ((0, 0, 0.1), "acquaintance"),
        ((0.34, 1, 0), "acquaintance"),
        ((0.35, 0, 0), "friend"),
        ((0.7, 0.3, 0.6), "close"),
        ((0.69, 1, 1), "friend"),
        ((1, 0.29, 1), "friend"),
        ((1, 1, 0.59), "friend"),
        ((0.9, -0.1, 1), "wary"),
        ((-0.44, 0, 0), "wary"),
        ((-0.45, 1, 1), "hostile"),
    ],
)
def test_stages(numbers, stage):
    assert Bond("ann", *numbers).stage == stage


def test_backstory_and_exact_names():
    state = affect.introduce(State(), "bob", liking=-0.5, trust=-0.3, familiarity=0.8)
    state = affect.introduce(affect.introduce(state, "bob", trust=0), "Bob", liking=0.5)
    assert affect.bonds(state) == (Bond("Bob", 0.5), Bond("bob", -0.5, 0, 0.8))
    assert (ann(state), state.episodes) == (Bond("ann", 0, 0, 0), ())
    assert '"bob"  hostile  [liking -0.50, trust 0.00, familiarity 0.80]' in affect.report(state)


def test_the_weakest_and_least_familiar_of_1000_goes():
    state = State()
    for number in range(1000):
        liking, familiarity = {7: (0.1, 0.1), 8: (-0.3, 0), 9: (0, 0.3)}.get(number, (0.5, 0))
        state = affect.introduce(state, str(number), liking=liking, familiarity=familiarity)
    people = {bond.person for bond in affect.bonds(affect.introduce(state, "ann"))}
    assert people == {"ann", *map(str, range(1000))} - {"7"}
    assert "  and 990 more" in affect.report(state)


@pytest.mark.parametrize(
    ("liking", "fortune", "label"),
    [
        (0.5, 0.8, "joy"),
        (0.5, -0.8, "compassion"),
        (-0.5, 0.8, "resentment"),
        (-0.5, -0.8, "gloating"),
    ],
)
def test_the_fortunes_of_others(liking, fortune, label):
    before = affect.introduce(State(), "ann", liking=liking)
    after = affect.witness(before, "ann", fortune=fortune, cause="news")
    assert (affect.inspect(after).feelings, ann(after)) == ({label: 0.4}, ann(before))
    assert after.episodes[0].toward == "ann"
    assert affect.witness(before, "a stranger", fortune=fortune, cause="news") is before


# The wall


def told():
    """Ann has told a secret, the owner has notes of their own, and now Bob is listening."""
    state = affect.switch_audience(State(), "ann")
    state = affect.feel(state, {"fear": 0.9, "MARK": 0.5}, cause="MARK secret", toward="ann")
    state = affect.expect(state, "MARK goal", likelihood=0.9)
    state = affect.observe(state, tool="MARK tool", ok=False)
    state = affect.switch_audience(state, None)
    state = affect.feel(state, {"pride": 0.4, "MARK own": 0.9}, cause="MARK note", toward="ann")
    state = affect.reappraise(state, "ep-4", interpretation="MARK view")
    return affect.switch_audience(state, "bob")


def everything_shown(state):
    views = (affect.prompt_block, affect.report, affect.status_line, affect.inspect, affect.bonds)
    views += (repr, State._repr_svg_, affect.expression, affect.explain)
    shown = [f"{view(state)} {view(state)!r}" for view in views]
    explanation = affect.explain(state)
    episodes = [*explanation.mood_episodes, *(each.episode for each in explanation if each.episode)]
    return "\n".join([*shown, *(str(affect.to_dict(each)) for each in episodes)])


def test_bob_sees_no_text_name_or_feeling_of_anns():
    shown = everything_shown(told()).lower()
    assert [word for word in ("mark", "ann", "fear", "hope", "ep-1", "ep-2") if word in shown] == []
    assert list(affect.inspect(told()).feelings) == ["pride", "frustration"]
    assert "tool (private) failed" in shown
    assert ann(told()) == Bond("ann")
    hers = everything_shown(affect.switch_audience(told(), "ann"))
    assert ("MARK secret" in hers, "MARK note" in hers, "MARK tool" in hers) == (True, False, False)
    owners = affect.report(affect.switch_audience(told(), None))
    assert '"MARK secret" toward "ann", with "ann"' in owners


def test_a_bad_morning_reaches_bob_as_a_tone():
    assert affect.inspect(told()).dimensions.arousal > State().mood.dimensions.arousal + 0.1


@pytest.mark.parametrize(
    "attempt",
    [affect.resolve, affect.forget, lambda s, id: affect.reappraise(s, id, interpretation="i")],
)
def test_her_id_is_as_unknown_as_any_other_and_the_owners_cannot_be_changed(attempt):
    def refusal(episode_id):
        with pytest.raises(InvalidInput) as caught:
            attempt(told(), episode_id)
        return str(caught.value).replace(episode_id, "ID")

    assert refusal("ep-1") == refusal("ep-99") == "there is no episode ID; none is open"
    assert refusal("ep-3") == refusal("ep-4") != refusal("ep-1")


def test_the_wall_stands_after_an_episode_is_evicted():
    state = State(temperament=Temperament(episode_limit=1), audience="ann")
    state = affect.feel(state, {"fear": 0.9}, cause="a secret")
    state = affect.feel(affect.switch_audience(state, "bob"), {"joy": 0.5}, cause="a joke")
    assert list(affect.inspect(state).feelings) == ["joy"]
    with pytest.raises(InvalidInput, match="no episode ep-1"):
        affect.resolve(state, "ep-1")
    assert "ann" not in json.dumps(affect.to_dict(affect.forget_person(state, "ann")))


@pytest.mark.parametrize(
    "change",
    [
        affect.reset,
        lambda state: affect.regulate(state, "distance"),
        lambda state: affect.feel(state, {"joy": 1}, cause="MARK secret", toward="bob"),
        lambda state: affect.expect(state, "MARK goal", likelihood=0),
    ],
)
def test_nothing_that_bob_does_touches_what_is_hers(change):
    def hers(state):
        records = (*state.episodes, *state.affects[0].feelings)
        return [each for each in records if each.audience == "ann"], ann(owner(state))

    before = attrs.evolve(told(), temperament=Temperament(contrast=1))
    assert hers(change(before)) == hers(before)


def owner(state):
    return affect.switch_audience(state, None)


def test_gossip_moves_a_bond_that_the_listener_can_neither_see_nor_move_again():
    state = affect.feel(told(), {"anger": 0.5}, cause="what he said of her", toward="ann")
    assert ann(owner(state)).liking < ann(owner(told())).liking
    assert "ann" not in everything_shown(state)
    again = affect.reappraise(state, "ep-5", interpretation="worse", feelings={"hate": 1})
    assert again.ties == state.ties
    assert affect.witness(state, "ann", fortune=1, cause="news") is state


def test_one_cause_toward_two_people_is_two_episodes():
    state = State()
    for person in ("ann", "bob", None, "ann"):
        state = affect.feel(state, {"joy": 0.5}, cause="a gift", toward=person)
    assert [(e.toward, e.occurrences) for e in state.episodes] == [
        ("bob", 1),
        (None, 1),
        ("ann", 2),
    ]


def test_the_block_has_one_line_for_the_listeners_bond():
    state = affect.introduce(State(), "MARK", liking=0.5)
    assert affect.prompt_block(state) == affect.prompt_block(State())
    lines = affect.prompt_block(affect.switch_audience(state, "MARK")).splitlines()
    assert [line for line in lines if line not in affect.prompt_block(state)] == [
        "bond with this user: friend"
    ]


def test_the_model_can_move_only_its_listeners_bond():
    call = {"action": "feel", "cause": "help", "towardUser": True}
    call["feelings"] = [{"name": "gratitude", "intensity": 0.7}]
    state, _ = affect.call(told(), call)
    assert [tie.person for tie in state.ties if tie not in told().ties] == ["bob"]
    assert affect.call(told(), call | {"towardUser": False})[0].ties == told().ties
    assert affect.call(told(), call | {"toward": "ann"})[1].is_error
    state, result = affect.call(State(), call)
    assert (state, result.is_error) == (State(), True)
    assert "call again without towardUser" in result.text
    added = (
        affect.tool_schema(people=True)["properties"].keys() - affect.tool_schema()["properties"]
    )
    assert added == {"towardUser"}


def test_forgetting_a_person():
    state = affect.switch_session(affect.switch_audience(told(), "ann"), "a talk with ann")
    state = affect.switch_session(affect.observe(state, tool="t", ok=True), None)
    state = affect.forget_person(state, "ann")
    assert state.audience == "ann"
    assert "ann" not in json.dumps(affect.to_dict(owner(state)))
    assert [episode.id for episode in state.episodes] == ["ep-3"]
    assert (list(affect.inspect(owner(state)).feelings), state.mood) == (
        ["frustration"],
        told().mood,
    )


@pytest.mark.parametrize("name", ["", " ", 7, "x" * 201])
def test_a_bad_name_never_makes_its_bearer_the_owner(name):
    with pytest.raises(InvalidInput, match="audience"):
        affect.switch_audience(State(), name)


@pytest.mark.parametrize(
    ("event", "gains", "losses"),
    [
        ({"concern": 1}, 1, 0),
        ({"affection": 1}, 1, 0),
        ({"doubt": 1}, 0, 1),
        ({"amusement": 1, "doubt": 1}, 1, 1),
    ],
)
def test_which_count_an_event_adds_to(event, gains, losses):
    (tie,) = lived([event]).ties
    assert (tie.gains, tie.losses) == (gains, losses)


def test_the_limits_of_one_event_and_the_pace_of_the_counts():
    assert ann(lived([{"affection": 1, "tenderness": 1}])).liking == 0.08
    assert ann(lived([{"concern": 1}] * 2, timedelta())).familiarity == approx(0.04 + 0.96 * 0.01)
    quick = lived([INSULT] * 2, MINUTE, State(temperament=Temperament(pace=360)))
    assert quick.ties[0].losses == approx(1.5)
    assert Bond("ann", -0.09).stage == "stranger"


def test_trust_counts_in_which_bond_goes(monkeypatch):
    monkeypatch.setattr("affect.core.mechanics.bonds.TIE_LIMIT", 4)
    state = affect.introduce(affect.introduce(State(), "a", trust=-0.3), "b", familiarity=0.3)
    state = affect.introduce(affect.introduce(state, "c", liking=0.2), "d", liking=-0.3)
    assert [tie.person for tie in affect.introduce(state, "e").ties] == ["a", "b", "d", "e"]


def test_a_listener_sees_whom_a_feeling_is_toward_only_in_their_own_talk():
    state = affect.feel(State(), {"anger": 0.5}, cause="a", toward="bob")
    state = affect.feel(affect.switch_audience(state, "bob"), {"joy": 0.4}, cause="b", toward="bob")
    assert [reason.episode.toward for reason in affect.explain(state)] == [None, "bob"]
