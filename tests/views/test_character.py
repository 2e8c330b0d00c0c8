"""The character block."""

import re
from datetime import timedelta
from itertools import groupby

import pytest
from hypothesis import given

import affect
from affect import Dimensions, Prototype, State, Temperament
from affect.core.words.vocabulary import PROTOTYPES
from affect.testing.strategies import states

ANN = State(audience="ann")


def block(state):
    return affect.prompt_block(state, mode="character")


def manner(state):
    return block(state).rpartition("your words are ")[2].partition(".")[0]


def after(state, *acts, hours=0.05):
    for act in acts:
        state = affect.decay(affect.react(state, act), timedelta(hours=hours))
    return state


def test_it_says_the_feeling_the_bond_and_the_manner():
    state = affect.feel(ANN, {"anger": 0.9, "resentment": 0.6}, cause="c")
    assert block(affect.introduce(state, "ann", liking=-0.5, trust=-0.5)) == (
        "By nature you are calm. Right now you feel furious and resentful. You strongly dislike "
        "this person, and you deeply distrust them. Let it show in every reply: your words are "
        "cold and formal. But if they sound hurt, hopeless or unsafe, you are worried for them: "
        "be gentle and kind instead, and take them seriously."
    )


@pytest.mark.parametrize("label", PROTOTYPES)
def test_every_feeling_has_a_word_for_each_band(label):
    blocks = [block(affect.feel(State(), {label: x}, cause="c")) for x in (0.3, 0.5, 0.9)]
    words = [re.search(r"Right now you feel (.*?)\.", each)[1] for each in blocks]
    assert len(set(words)) == 3


@given(states())
def test_it_is_a_few_plain_sentences(state):
    if not state.temperament.prototypes:
        assert re.fullmatch(r"[A-Za-z ,.:-]{80,600}", block(state))


def test_it_holds_none_of_a_callers_text():
    state = affect.switch_audience(State(), "zorro")
    state = affect.feel(state, {"zorroish": 1, "joy": 0.5}, cause="zorro", toward="zorro")
    assert "Right now you feel happy." in block(state)
    assert "zorro" not in block(state)


@pytest.mark.parametrize("preset", ["warm", "sensitive"])
def test_kind_and_abusive_users_differ_at_rest(preset):
    start = State(temperament=Temperament.preset(preset), audience="ann")
    kind, abusive = (
        affect.decay(after(start, *acts * 10, hours=12), timedelta(days=14))
        for acts in (("affection", "praise"), ("insult", "threat"))
    )
    assert "Right now" not in block(kind) + block(abusive)
    assert ("fond of this person" in block(kind), manner(kind)[:4]) == (True, "warm")
    assert ("dislike this person" in block(abusive), manner(abusive)[:4]) == (True, "cold")


def test_each_preset_has_its_own_manner_at_rest():
    def at_rest(name):
        return State(temperament=Temperament.preset(name))

    assert manner(at_rest("warm")) == "sunny, easy and friendly"
    assert manner(at_rest("sensitive")) == "quick, earnest and nervous"
    assert manner(State()) == "relaxed and even"


@pytest.mark.parametrize(
    ("liking", "trust", "sentence"),
    [
        (0, 0, "You hardly know this person."),
        (0.5, 0, "You are fond of this person."),
        (0.5, -0.3, "You are fond of this person, but you distrust them."),
        (-0.3, 0.7, "You dislike this person, but you trust them completely."),
        (0, -0.3, "You distrust this person."),
    ],
)
def test_liking_and_trust_are_told_apart(liking, trust, sentence):
    assert sentence in block(affect.introduce(ANN, "ann", liking=liking, trust=trust))


def test_the_newest_strong_feeling_sets_the_manner():
    state = affect.feel(ANN, {"joy": 0.9, "pride": 0.9, "gratitude": 0.8}, cause="a gift")
    state = affect.feel(state, {"hurt": 0.5}, cause="a slight")
    assert "Right now you feel hurt, " in block(state)
    assert manner(state) == "quiet, wounded and reserved"


def test_one_joke_does_not_end_a_rage():
    state = affect.feel(affect.feel(ANN, {"anger": 1}, cause="a"), {"amusement": 0.6}, cause="b")
    assert "furious and amused" in block(state)
    assert manner(state) == "cold and formal"


def test_an_apology_softens_the_manner():
    angry = after(ANN, "insult", "insult", "insult")
    assert manner(angry) == "cold and formal"
    assert "cold" not in manner(after(angry, "apology"))


def test_a_mild_feeling_about_something_else_does_not_warm_it_to_an_enemy():
    state = affect.feel(State(), {"compassion": 0.3}, cause="c", toward="bob")
    state = affect.introduce(affect.switch_audience(state, "ann"), "ann", liking=-0.6)
    assert manner(state) == "cold, formal and distant"


def test_just_after_distress_it_is_kind_whatever_it_feels():
    state = after(ANN, *["insult"] * 5, "distress", "insult")
    assert manner(state) == "gentle, kind and patient"
    assert not re.search("furious|angry|dislike", block(state))
    assert "hard time" not in block(affect.switch_audience(state, "bob"))
    assert "cold" in manner(affect.decay(state, timedelta(hours=5)))


def test_a_mood_is_told_when_it_is_news():
    state = State()
    for day in range(8):
        state = affect.feel(affect.decay(state, timedelta(hours=3)), {"sadness": 1}, cause=f"{day}")
    assert "Lately" not in block(state)
    low = State(mood=state.mood)
    assert manner(low) == "quiet, slow and downcast"
    assert "Lately you have felt sad." in block(affect.feel(low, {"amusement": 0.5}, cause="c"))


def test_a_long_absence_is_told_for_one_visit():
    friend = affect.introduce(ANN, "ann", liking=0.5, familiarity=0.5)
    assert "away" not in block(affect.decay(friend, timedelta(days=1)))
    back = after(affect.decay(friend, timedelta(days=20)), "thanks")
    assert "They have been away for weeks." in block(back)
    assert "away" not in block(affect.decay(back, timedelta(days=1)))


def test_it_changes_only_when_a_band_does():
    """Amusement fades faster than joy, and falls below it within their band."""
    state = affect.feel(State(), {"amusement": 0.69, "joy": 0.6}, cause="c")
    states = [affect.decay(state, timedelta(minutes=10 * n)) for n in range(100)]

    def bands(state):
        reading = affect.inspect(state)
        levels = [reading.feelings.get(label, 0) for label in ("amusement", "joy")]
        return [(x >= 0.2, x >= 0.4) for x in (*levels, reading.mood.intensity)]

    assert all(len(set(map(block, same))) == 1 for _, same in groupby(states, bands))
    assert len(set(map(block, states))) > 2


def test_a_prototype_brings_its_word_and_manner_or_borrows_the_nearest():
    def felt(**wording):
        own = Prototype("hospitality", Dimensions(0.7, 0.34, 0.36, 0.96, 0.45), **wording)
        state = State(temperament=Temperament(prototypes=[own]))
        return affect.feel(state, {"hospitality": 0.8}, cause="c")

    own = felt(word="hospitable", manner="bustling and generous")
    assert ("very hospitable" in block(own), manner(own)) == (True, "bustling and generous")
    assert "very grateful" in block(felt())
