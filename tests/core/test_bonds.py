"""Bonds, by what a player would expect of them, and by their formulas."""

from datetime import timedelta
from itertools import count, groupby
from math import exp

import attrs
import pytest
from pytest import approx

import affect
from affect import Bond, State, Temperament
from affect.core.words.vocabulary import PROTOTYPES
from affect.core.words.weights import BOND_WEIGHTS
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
    [(1, DAY, -0.15, "wary"), (21, MINUTE, -0.46, "hostile"), (21, DAY, -0.93, "hostile")],
)
def test_insults(times, apart, liking, stage):
    bond = ann(lived([INSULT] * times, apart))
    assert (bond.liking, bond.stage) == (approx(liking, abs=0.01), stage)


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
    size = 1 - exp(-0.45)
    assert ann(once).liking == approx(1 - exp(-0.11 * size))
    assert ann(once).familiarity == approx(1 - exp(-0.036))
    twice = ann(lived([{"affection": 0.5}], timedelta(hours=6), once))
    assert twice.liking == approx(1 - exp(-0.11 * size * (2 - size / 2)), abs=1e-4)
    assert twice.familiarity == approx(1 - exp(-0.036 * 1.7))
    size = 1 - exp(-0.4 / 2.3)
    hurt = ann(lived([{"anger": 0.5}] * 2, timedelta(), once))
    assert 1 + hurt.liking == approx((1 + ann(once).liking) * exp(-0.6 * size * (2 - size)))
    assert BOND_WEIGHTS.keys() <= PROTOTYPES.keys()


def felt(state, feelings, cause="c", **options):
    return affect.feel(state, feelings, cause=cause, toward="ann", **options)


def month(a_day, also=()):
    day = [{"affection": 0.6}] * a_day + list(also)
    state = State()
    for _ in range(30):
        state = affect.decay(lived(day, DAY / 2 / len(day), state), DAY / 2)
    return ann(state)


@pytest.mark.parametrize("also", [(), [{"irritation": 0.5}]])
def test_more_kindness_never_gives_less_and_saturates(also):
    liking = [month(a_day, also).liking for a_day in (1, 3, 10, 30)]
    assert liking == sorted(liking)
    assert liking[3] - liking[2] < (liking[1] - liking[0]) / 3
    assert month(30, also).stage in ("friend", "close")


def test_a_friend_takes_about_two_weeks():
    days = [ann(lived([{"affection": 0.4}] * days)).stage for days in (10, 14)]
    assert days == ["acquaintance", "friend"]


@pytest.mark.parametrize(("small", "large"), [("irritation", "hate"), ("amusement", "affection")])
def test_trivia_do_not_mask_a_large_event(small, large):
    before = lived([{small: 0.1}] * 5, MINUTE)
    moved = ann(lived([{large: 1}], MINUTE, before)).liking - ann(before).liking
    assert moved / ann(lived([{large: 1}])).liking >= 0.7


MURDER = {"hate": 1, "hurt": 1, "anger": 1}


def test_a_significant_event_changes_a_bond_at_once():
    assert ann(felt(lived([FOND] * 60), MURDER, significance=5)).stage == "hostile"
    assert ann(felt(State(), {"gratitude": 1}, significance=10)).stage == "friend"


def test_harm_and_rescue_never_pay():
    state = State()
    for number in range(10):
        state = felt(state, {"fear": 1, "hate": 1}, f"harm {number}", significance=5)
        state = affect.decay(felt(state, {"gratitude": 1}, f"rescue {number}", significance=5), DAY)
        assert max(ann(state).liking, ann(state).trust) < 0


def test_the_same_cause_counts_again_but_a_retry_does_not():
    state = once = felt(State(), {"anger": 0.5})
    for seconds in (0, 1, 2):
        assert (
            felt(affect.decay(once, timedelta(seconds=seconds)), {"anger": 0.5}).ties == once.ties
        )
    assert ann(felt(once, {"anger": 0.75})).liking < ann(once).liking
    for _ in range(19):
        state = felt(affect.decay(state, timedelta(seconds=10)), {"anger": 0.5})
    assert (ann(state).stage, len(state.episodes)) == ("wary", 1)
    assert ann(state).liking < 4 * ann(once).liking


def test_a_rain_of_blows_is_no_retry_and_nor_is_a_higher_significance():
    state = once = felt(State(), {"anger": 0.6})
    assert ann(felt(once, {"anger": 0.6}, significance=10)).stage == "hostile"
    for _ in range(60):
        state = felt(affect.decay(state, timedelta(seconds=1.5)), {"anger": 0.6})
    assert ann(state).liking < 3 * ann(once).liking


QUARREL = {"hurt": 0.9, "anger": 0.7}
MENDINGS = [
    lambda state: affect.forgive(state, "ann"),
    lambda state: affect.resolve(state, "ep-1"),
    lambda state: affect.reappraise(state, "ep-1", interpretation="mine", feelings={"guilt": 0.4}),
    lambda state: affect.reappraise(state, "ep-1", interpretation="over", resolve=True),
]


@pytest.mark.parametrize("mend", MENDINGS)
def test_most_of_a_forgiven_loss_comes_back(mend):
    state = felt(State(), QUARREL)
    mended = mend(state)
    assert ann(mended).liking == approx(0.2 * ann(state).liking)
    assert ann(mended).trust == approx(0.5 * ann(state).trust)
    assert "hurt" not in affect.inspect(mended).feelings
    assert ann(affect.forgive(mended, "ann")) == ann(mended)


def test_resolving_forgives_that_quarrel_alone_and_as_far_as_it_is_not_resented():
    one = felt(State(), QUARREL)
    both = felt(affect.decay(one, 2 * DAY), QUARREL, "another")
    assert ann(both).liking < ann(affect.resolve(both, "ep-1")).liking < ann(one).liking
    half = affect.reappraise(
        one, "ep-1", interpretation="i", feelings={"hurt": 0.45, "anger": 0.35}
    )
    assert ann(half).liking == approx(0.6 * ann(one).liking)
    worse = affect.reappraise(one, "ep-1", interpretation="i", feelings=QUARREL | {"hate": 1})
    assert ann(worse).liking < ann(one).liking


def test_only_the_hosts_own_forgiving_returns_what_significance_took():
    state = felt(affect.switch_audience(State(), "ann"), MURDER, significance=10)
    by_the_model, _ = affect.call(state, {"action": "resolve", "episodeId": "ep-1"})
    for _ in range(20):
        by_the_model = affect.react(by_the_model, "apology", strength=1)
    assert ann(by_the_model).stage == "hostile"
    assert ann(affect.forgive(by_the_model, "ann")).liking == approx(0.2 * ann(state).liking)


def test_what_there_is_to_forgive_halves_in_a_week_and_backstory_clears_it():
    start = affect.introduce(State(), "ann", liking=0.4, familiarity=1)
    state = felt(start, QUARREL)
    later = affect.decay(state, 7 * DAY)
    assert ann(affect.forgive(later, "ann")).liking - ann(later).liking == approx(
        0.4 * (0.4 - ann(state).liking)
    )
    anew = affect.introduce(state, "ann", liking=0.5)
    assert ann(affect.forgive(anew, "ann")).liking == 0.5


def test_daily_abuse_with_a_daily_apology_still_ruins_a_bond():
    state = lived([FOND] * 30)
    for _ in range(30):
        state = affect.react(lived([QUARREL], state=state), "apology", by="ann")
    assert ann(state).stage == "hostile"


@pytest.mark.parametrize("label", ["hurt", "guilt"])
@pytest.mark.parametrize("audience", [None, "ann"])
def test_toward_an_enemy_the_agent_sets_a_boundary_and_does_not_reach_out(label, audience):
    def tendencies(liking):
        state = felt(affect.introduce(State(audience=audience), "ann", liking=liking), {label: 0.5})
        return affect.inspect(state).tendencies.keys(), affect.prompt_block(state)

    reaching_out = {"seek_connection", "seek_repair"}
    assert tendencies(0.9)[0] & (reaching_out | {"set_boundary"}) <= reaching_out
    assert tendencies(-0.9)[0] & (reaching_out | {"set_boundary"}) == {"set_boundary"}
    assert "set_boundary" in tendencies(-0.9)[1]


def test_a_stage_does_not_flicker_at_its_line():
    state = affect.introduce(State(), "ann", liking=0.36, trust=0.3, familiarity=0.5)
    stages, sides = [], []
    for feelings in [{"irritation": 0.2}, {"amusement": 0.9}] * 14:
        state = lived([feelings], DAY / 2, state)
        stages.append(ann(state).stage)
        sides.append(ann(state).liking >= 0.35)
    assert len(list(groupby(sides))) > 5
    assert len(list(groupby(stages))) <= 2


@pytest.mark.parametrize(
    ("previous", "liking", "stage"),
    [
        ("friend", 0.31, "friend"),
        ("friend", 0.29, "acquaintance"),
        ("wary", -0.06, "wary"),
        ("wary", -0.04, "stranger"),
        ("hostile", -0.41, "hostile"),
        ("hostile", -0.39, "wary"),
        ("stranger", -0.09, "stranger"),
    ],
)
def test_a_stage_is_left_only_beyond_its_line(previous, liking, stage):
    assert Bond("ann", liking, stage=previous).stage == stage


def test_a_character_has_its_own_rates():
    def grudge(temperament):
        state = affect.introduce(State(temperament=temperament), "ann", liking=-0.8)
        return ann(affect.decay(state, 90 * DAY)).liking

    assert grudge(Temperament(bond_half_life_days=45)) == approx(-0.2)
    kind, harsh = (Temperament.from_big_five(agreeableness=x) for x in (0.8, -0.8))
    assert grudge(harsh) < -0.4 < grudge(kind)
    unmoved = State(temperament=Temperament(bond_gain=0, bond_loss=0))
    assert attrs.astuple(ann(lived([FOND, INSULT], state=unmoved)))[1:3] == (0, 0)


@pytest.mark.parametrize(
    ("word", "sign"),
    [
        *(("manipulated", -1), ("violated", -1), ("disrespected", -1), ("ignored", -1)),
        *(("flattered", 1), ("flirty", 1), ("cherished", 1)),
    ],
)
def test_the_everyday_words_of_relationships_move_a_bond(word, sign):
    assert ann(lived([{word: 0.6}])).liking * sign > 0.01


def test_news_of_someone_moves_by_the_real_bond_whoever_tells_it():
    state = affect.switch_audience(affect.introduce(State(), "ann", liking=0.9), "player")
    state = affect.witness(state, "ann", fortune=-1, cause="she has died")
    assert affect.inspect(state).feelings == {"grief": 0.9}
    assert "ann" not in affect.report(state)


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


def test_a_newcomer_can_become_close_among_1000_bonds():
    state = State()
    for number in range(1000):
        state = affect.introduce(state, str(number), liking=0.3, familiarity=0.3)
    for day in range(30):
        state = lived([{"affection": 0.6}], state=state)
        state = affect.feel(state, {"interest": 0.3}, cause="passing", toward=f"stranger {day}")
    assert (ann(state).stage, len(state.ties)) == ("close", 1000)
