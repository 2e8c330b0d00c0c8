"""Records, the vocabulary, personality, and the surface of the package."""

import copy
import inspect
import pickle
from datetime import timedelta

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import affect
import affect.testing
from affect import Appraisal, Dimensions, Feeling, InvalidInput, Prototype, State, Temperament
from affect.core.words.aliases import ALIASES
from affect.core.words.vocabulary import LABELS, PROTOTYPES
from affect.testing.strategies import states
from tests.support import NOON

POINT = Dimensions(0.5, 0.5, 0.5, 0.5, 0.5)
FELT = affect.feel(State(), {"joy": 0.5}, cause="a secret")


@given(states())
@settings(max_examples=30)
def test_states_are_values(state):
    for twin in (pickle.loads(pickle.dumps(state)), copy.deepcopy(state), attrs.evolve(state)):
        assert twin == state
        assert hash(twin) == hash(state)
        assert affect.feel(twin, {"joy": 1}, cause="c") == affect.feel(state, {"joy": 1}, cause="c")
    for record in (state, state.mood, state.mood.dimensions, *state.affects, *state.episodes):
        assert type(record).__name__ in affect.__all__
        assert not hasattr(record, "__dict__")
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            record.anything = 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Dimensions(0, -0.1, 0, 0, 0), "arousal must be a number from 0 to 1, got -0.1"),
        (lambda: Appraisal(control=True), "control must be"),
        (lambda: Feeling("joy", 0.5, "first"), "an id such as"),
        (lambda: affect.HalfLives(0, 1, 1, 1, 1), "valence must be"),
        (lambda: Temperament(pace=0), "pace must be"),
        (lambda: Temperament(episode_limit=101), "from 1 to 100, got 101"),
        (lambda: Temperament(episode_limit=2.0), "a whole number"),
        (lambda: Temperament(baseline=(0, 0, 0, 0, 0)), "baseline must be of type Dimensions"),
        (lambda: Temperament(prototypes=[Prototype("a", POINT)] * 2), "must be distinct"),
        (lambda: Temperament.from_big_five(openness=2), "openness must be"),
        (lambda: Temperament.preset("grumpy"), "one of careful, curious"),
        (lambda: Prototype("<b>", POINT), "free of markup"),
        (lambda: Prototype("zen", POINT, tendencies=("obey",)), "a tendency must be one of"),
        (lambda: Prototype("zen", POINT, tendencies="rest"), "must be a tuple"),
        (lambda: State(temperament="calm"), "temperament must be"),
        (lambda: State(at=NOON.replace(tzinfo=None)), "with a time zone"),
        (lambda: attrs.evolve(FELT, at=NOON), "all dated or all undated"),
        (lambda: attrs.evolve(FELT, episodes_opened=0), "at least 1"),
        (lambda: attrs.evolve(FELT, episodes=FELT.episodes * 2), "'ep-1' twice"),
        (lambda: affect.appraise(Appraisal(connection=1)), "at least one of pleasantness"),
        (lambda: affect.appraise(Appraisal(control=1), among=["awe"]), "only anger, .* got 'awe'"),
        (lambda: affect.appraise(Appraisal(control=1), among="joy"), "a collection"),
    ],
)
def test_a_bad_record_cannot_be_built(attempt, message):
    with attrs.validators.disabled(), pytest.raises(InvalidInput, match=message):
        attempt()


def test_reprs_can_be_read_and_hold_no_cause():
    assert repr(Dimensions(1, 1 / 3, 0, 0, 0)).startswith("Dimensions(valence=1.0, arousal=0.3333,")
    assert repr(Appraisal(control=-0.2)) == "Appraisal(control=-0.2)"
    assert repr(Temperament(pace=60)) == "Temperament(pace=60.0)"
    assert repr(FELT) == "<State joy 0.50; 1 of 1 episodes open; undated>"
    assert repr(FELT.episodes) == "(<Episode ep-1 felt open x1 [Feeling('joy', 0.5)]>,)"


def test_every_word_has_one_label_and_every_label_a_tendency():
    assert len(LABELS) == len(PROTOTYPES) + sum(len(words.split()) for words in ALIASES.values())
    assert len(LABELS) > 700
    assert [name for name, each in PROTOTYPES.items() if not each.tendencies] == ["neutrality"]


@pytest.mark.parametrize(
    ("word", "label"),
    [
        ("Worried", "concern"),
        (" FED_UP ", "frustration"),
        ("joy", "joy"),
        ("zork", None),
        ("", None),
    ],
)
def test_canonical(word, label):
    assert affect.canonical(word) == label


def test_a_prototype_of_ones_own_is_trusted_and_wins_over_an_alias():
    flow = Prototype("Flow", Dimensions(1, 0.5, 1, 0.5, 1), half_life=1, tendencies=("persist",))
    state = State(temperament=Temperament(prototypes=[flow]))
    state = affect.feel(state, {"FLOW": 0.8}, cause="c")
    assert "feeling: flow (strong)" in affect.prompt_block(state)
    assert "tendencies: persist" in affect.prompt_block(state)
    assert affect.inspect(state).dimensions.valence == approx(0.16 + 0.84 * 0.48)
    assert affect.status_line(affect.decay(state, timedelta(hours=1))).startswith("flow 0.40")


def test_appraise_tells_anger_from_guilt_by_responsibility():
    for responsibility, expected in ((-1, ("anger", "guilt")), (1, ("guilt", "anger"))):
        appraisal = Appraisal(pleasantness=-0.8, responsibility=responsibility)
        assert affect.appraise(appraisal, among=["Guilty", "angry"]) == expected


def test_no_traits_give_the_default():
    assert Temperament.from_big_five(lifelike=False) == Temperament()


@pytest.mark.parametrize(
    ("neuroticism", "pad"), [(-0.4, (0.379, -0.078, 0.5)), (0.4, (0.227, 0.378, 0.5))]
)
def test_almas_worked_example(neuroticism, pad):
    """ALMA prints the first row for a trait of +0.4, which in Mehrabian is stability."""
    rest = Temperament.from_big_five(
        openness=0.4,
        conscientiousness=0.8,
        extraversion=0.6,
        agreeableness=0.3,
        neuroticism=neuroticism,
    ).baseline
    assert (rest.valence - 0.16, (rest.arousal - 0.32) * 2, rest.agency - 0.35) == approx(pad)


@given(st.lists(st.floats(-1, 1), min_size=6, max_size=6))
def test_more_neuroticism_is_never_happier_calmer_or_quicker_to_recover(traits):
    names = ("openness", "conscientiousness", "extraversion", "agreeableness")
    others = dict(zip(names, traits, strict=False))
    less, more = (Temperament.from_big_five(**others, neuroticism=n) for n in sorted(traits[4:]))
    assert more.baseline.valence <= less.baseline.valence
    assert more.baseline.arousal >= less.baseline.arousal
    assert more.reactivity >= less.reactivity
    assert more.persistence >= less.persistence


def test_a_sensitive_agent_is_moved_further_and_for_longer():
    def after(name, hours):
        state = State(temperament=Temperament.preset(name))
        later = affect.decay(affect.feel(state, {"fear": 0.8}, cause="c"), timedelta(hours=hours))
        reading = affect.inspect(later)
        return state.mood.dimensions.valence - reading.dimensions.valence, reading.feelings["fear"]

    assert after("sensitive", 0)[0] > after("resilient", 0)[0]
    assert after("sensitive", 7)[1] > 0.4 > after("resilient", 7)[1]


def test_every_function_of_a_state_refuses_anything_else():
    checked = 0
    for function in filter(inspect.isfunction, (getattr(affect, n) for n in affect.__all__)):
        first, *others = inspect.signature(function).parameters.values()
        if first.name == "state":
            needed = {each.name: "x" for each in others if each.default is each.empty}
            with pytest.raises(InvalidInput, match="state must be of type State"):
                function(affect.call(FELT, "{}"), **needed)  # a pair, not unpacked
            checked += 1
    assert checked == 38


@pytest.mark.parametrize(
    "fields", [{"strategy": "rest"}, {"feelings": (Feeling("joy", 0.5, "ep-9"),)}]
)
def test_an_episode_holds_nothing_meaningless(fields):
    with pytest.raises(InvalidInput, match="only a"):
        attrs.evolve(FELT.episodes[0], **fields)
