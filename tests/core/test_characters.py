"""What makes two characters take one event differently, and how it shows."""

from datetime import timedelta
from itertools import pairwise

import attrs
import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import affect
from affect import Dimensions, InvalidInput, Prototype, State, Temperament
from affect._util import warn_once
from affect.core.readings.expression import _SHARES
from affect.core.records import vector
from affect.core.words.vocabulary import PROTOTYPES
from affect.testing import assert_close
from affect.testing.strategies import _feelings, states, temperaments
from tests.support import NOON

HOUR = timedelta(hours=1)


def felt(*events, state=None, **temperament):
    state = state or State(temperament=Temperament(**temperament))
    for feelings in events:
        state = affect.feel(state, feelings, cause=f"cause {state.episodes_opened}")
    return state


def feelings(state):
    return affect.inspect(state).feelings


# Results that anyone can check


@pytest.mark.parametrize("end", [affect.resolve, affect.forget])
@pytest.mark.parametrize("label", ["fear", "anger"])
def test_with_no_feeling_the_primary_is_steady_whatever_the_mood(end, label):
    state = end(felt({label: 0.9}), "ep-1")
    reading = affect.inspect(state)
    assert reading.primary.name == "steady" != reading.mood.name
    assert "feeling: steady" in affect.prompt_block(state)


def test_a_tie_goes_to_the_newer():
    state = felt({"joy": 0.9}, {"sadness": 0.9})
    assert affect.status_line(state).startswith("sadness 0.90")
    assert "sadness (strong), also joy" in affect.prompt_block(state)
    assert "open episode: ep-2" in affect.prompt_block(state)
    for first in ({"joy": 0.9}, {"joy": 0.9, "sadness": 0.1}):
        same = affect.feel(felt(first), {"sadness": 0.9}, cause="cause 0")
        assert list(feelings(same)) == ["sadness", "joy"]
    evicted = felt({"joy": 0.9}, {"awe": 0.9}, {"hope": 0.1}, episode_limit=1)
    assert list(feelings(evicted)) == ["awe", "joy", "hope"]
    assert list(feelings(felt({"joy": 0.9, "sadness": 0.9}))) == ["joy", "sadness"]


def test_jokes_do_not_evict_a_goal():
    state = affect.expect(State(), "ship", likelihood=0.05, importance=1)
    state = affect.expect(felt(*[{"amusement": 0.2}] * 25, state=state), "ship", likelihood=1)
    assert (feelings(state).keys(), state.episodes[-1].id) == ({"relief", "amusement"}, "ep-1")


def test_an_evicted_episodes_feeling_can_be_resolved():
    state = felt({"anger": 0.8}, {"joy": 0.3}, episode_limit=1)
    after = affect.resolve(state, "ep-1", feelings={"relief": 0.2})
    assert (feelings(after), after.episodes) == ({"joy": 0.3, "relief": 0.2}, state.episodes)
    after, result = affect.call(state, {"action": "resolve", "episodeId": "ep-1"})
    assert result.text.startswith("Recorded as ep-1 (no longer held")
    with pytest.raises(InvalidInput, match="no episode ep-1"):
        affect.resolve(after, "ep-1")


def sliding(*likelihoods, wait=timedelta()):
    state = State()
    for likelihood in likelihoods:
        state = affect.expect(affect.decay(state, wait), "g", likelihood=likelihood, importance=0.8)
    return feelings(state)


@pytest.mark.parametrize("steps", [1, 2, 4, 16, 200])
def test_news_in_one_direction_adds_up(steps):
    assert sliding(*numpy.linspace(0.9, 0.1, steps + 1)) == {"fear": approx(0.64)}
    assert sliding(*numpy.linspace(0.1, 0.9, steps + 1)) == {"hope": approx(0.64)}


def test_news_that_has_faded_or_turned_does_not_add_up():
    assert sliding(0.2, 0.1, wait=100 * HOUR) == {"concern": approx(0.08)}
    assert sliding(*[0.45, 0.5] * 10) == {}
    assert sliding(0.4, 0.4, 0.3) == {"concern": approx(0.16)}


@pytest.mark.parametrize("rest", [-1, -0.6, 0, 0.16, 0.5, 0.95])
def test_a_feeling_never_pulls_valence_the_wrong_way(rest):
    baseline = attrs.evolve(Temperament().baseline, valence=rest)
    for name, prototype in PROTOTYPES.items():
        own = prototype.dimensions.valence
        moved = affect.inspect(felt({name: 1}, baseline=baseline)).dimensions.valence
        aim = rest + (moved - rest) / 0.58
        if own < 0:
            assert aim == approx(max(min(own, rest - 0.1), -1)), name
        elif own > 0.16:
            assert aim == approx(min(max(own, rest + min(0.1, own - 0.16)), 1)), name
        else:
            assert aim == approx(own, abs=1e-9), name


def test_a_prototype_of_ones_own_aims_where_it_was_put():
    baseline, place = Dimensions(-0.8, 0, 0, 0, 0), Dimensions(-0.2, 0, 0, 0, 0)
    state = felt({"concern": 1}, baseline=baseline, prototypes=[Prototype("concern", place)])
    assert affect.inspect(state).dimensions.valence > -0.8


def test_a_low_mood_is_explained_after_its_feelings_have_faded():
    state = affect.reset(felt({"sadness": 1}))
    state = felt({"joy": 0.3}, {"sadness": 0.6}, {"sadness": 1}, {"sadness": 0.8}, state=state)
    state = affect.feel(state, {"x": 0.9}, cause="c", appraisal=affect.Appraisal(pleasantness=-1))
    explanation = affect.explain(affect.decay(felt({"y": 1}, state=state), 31 * HOUR))
    assert len(explanation) == 0
    assert [each.id for each in explanation.mood_episodes] == ["ep-5", "ep-6", "ep-7", "ep-4"]
    assert '\n  from ep-5 "cause 4"\n' in str(explanation)
    forgotten = affect.forget(felt({"grief": 1}), "ep-1")
    assert str(affect.explain(forgotten)).endswith("from events that are not on record here")


def test_an_older_push_on_the_mood_weighs_less():
    state = felt({"sadness": 0.8}, state=affect.decay(felt({"sadness": 1}), 36 * HOUR))
    assert [each.id for each in affect.explain(state).mood_episodes] == ["ep-2", "ep-1"]


@pytest.mark.parametrize(
    ("word", "label"),
    [
        *(("生氣", "anger"), ("生气", "anger"), ("开心", "joy"), ("嬉しい", "joy")),
        *(("Triste", "sadness"), ("preocupada", "concern"), ("ALEGRIA", "joy")),
    ],
)
def test_words_of_other_languages(word, label):
    assert affect.canonical(word) == label
    assert felt({word: 0.5}).affects == felt({label: 0.5}).affects


def test_numpys_values_are_taken_as_pythons():
    state = affect.observe(State(), tool=numpy.str_("t"), ok=numpy.False_, batch=numpy.int64(1))
    assert state == affect.observe(State(), tool="t", ok=False, batch=1)
    assert felt({"joy": numpy.float32(0.5)}, episode_limit=numpy.int8(20)) == felt({"joy": 0.5})
    line = {"at": numpy.int64(NOON.timestamp()), "type": "tool", "name": "t", "ok": numpy.True_}
    assert affect.to_dict(affect.step(State(), line).event)["ok"] is True
    with pytest.raises(InvalidInput, match="intensity must be"):
        felt({"joy": numpy.True_})


# Dynamics


def test_contrast():
    events = ({"joy": 0.9, "surprise": 0.5}, {"disgust": 0.8})
    assert next(iter(feelings(felt(*events)))) == "joy"
    expected = {"disgust": 0.8, "surprise": 0.5, "joy": 0.9 * (1 - 0.8 * 0.8)}
    assert feelings(felt(*events, contrast=0.8)) == approx(expected)
    assert feelings(felt({"joy": 0.9, "grief": 0.9}, contrast=1)) == {"joy": 0.9, "grief": 0.9}


def test_contrast_does_not_clear_a_streak():
    state = State(temperament=Temperament(contrast=1))
    for _ in range(3):
        state = affect.observe(state, tool="t", ok=False)
    assert affect.inspect(felt({"joy": 1}, state=state)).stuck == "change_approach"


@pytest.mark.parametrize("intensity", [0.5, 0.8, 1])
def test_habituation(intensity):
    def warmth(habituation):
        state = felt(*[{"love": intensity}] * 100, habituation=habituation)
        return state.mood.dimensions.warmth

    assert warmth(1) < 0.8 < 0.99 < warmth(0)


def test_habituation_leaves_a_first_feeling_whole_and_a_second_at_its_share():
    events = ({"joy": 0.5}, {"awe": 0.5})
    assert felt(*events, habituation=1).mood == felt(*events).mood
    first, second = (felt(*[{"joy": 0.5}] * n, habituation=1).mood.dimensions for n in (1, 2))
    assert second.valence - first.valence == approx((0.86 - first.valence) * 0.05 / 2)


def test_bias():
    state = felt({"concern": 0.5, "joy": 0.5, "surprise": 0.5, "fear": 0.9}, bias=-0.8)
    assert feelings(state) == approx({"fear": 1, "concern": 0.7, "surprise": 0.5, "joy": 0.3})
    gloomy = State(temperament=Temperament(bias=-0.8))
    assert feelings(affect.expect(gloomy, "g", likelihood=0.1)) == approx({"concern": 0.28})
    assert feelings(affect.expect(gloomy, "g", likelihood=1)) == approx({"satisfaction": 0.15})
    assert feelings(affect.observe(gloomy, tool="t", ok=False)) == approx({"frustration": 0.2})


def test_congruence():
    low = affect.Mood(attrs.evolve(Temperament().baseline, valence=0.16 - 0.25))
    state = State(temperament=Temperament(congruence=0.8), mood=low)
    assert feelings(felt({"joy": 0.5, "hurt": 0.5}, state=state)) == approx(
        {"joy": 0.4, "hurt": 0.6}
    )
    assert feelings(felt({"joy": 0.5}, congruence=1)) == {"joy": 0.5}


def test_lifelike():
    def concern(neuroticism, **options):
        temperament = Temperament.from_big_five(neuroticism=neuroticism, **options)
        return feelings(felt({"concern": 0.5}, state=State(temperament=temperament)))["concern"]

    assert concern(0.8, lifelike=False) == concern(-0.8, lifelike=False) == 0.5
    assert concern(0.8) >= 1.3 * concern(-0.8)
    warm = Temperament.preset("warm", lifelike=True)
    assert (warm.contrast, warm.habituation, warm.congruence, warm.bias) == approx(
        (0.58, 0.54, 0.34, 0.19)
    )


@given(st.lists(st.sampled_from([-1, 1]), min_size=5, max_size=5))
def test_lifelike_is_in_range_at_every_extreme(traits):
    names = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
    assert Temperament.from_big_five(
        **dict(zip(names, traits, strict=True)), lifelike=True
    ).contrast


@given(temperaments(dynamics=True), _feelings, st.sampled_from([0, 1, 600]))
@settings(max_examples=25)
def test_no_setting_makes_a_spiral(temperament, event, minutes):
    state = State(temperament=temperament)
    for _ in range(80):
        state = felt(event, state=affect.decay(state, timedelta(minutes=minutes)))
    assert affect.from_dict(affect.to_dict(state)) == state  # every number is in range
    rested = affect.decay(state, timedelta(days=36500))
    assert affect.status_line(rested) == "steady"
    assert vector(rested.mood.dimensions) == approx(vector(temperament.baseline), abs=1e-9)


def test_aliases():
    temperament = Temperament(aliases={"Miffed": "irritated", "happy": "calm"})
    assert temperament == Temperament(aliases=[("happy", "calm"), ("miffed", "irritated")])
    state = felt({"MIFFED": 0.5, "happy": 0.4}, state=State(temperament=temperament))
    assert_close(state.affects[0], felt({"irritation": 0.5, "calm": 0.4}).affects[0])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"aliases": {"miffed": "zork"}}, "must stand for a known feeling, got 'zork'"),
        ({"aliases": {"joy": "calm"}}, "is itself a label"),
        ({"aliases": {"a": "joy", "A": "joy"}}, "must be distinct"),
        ({"aliases": ["joy"]}, "must map words to labels"),
        ({"aliases": dict.fromkeys(map(str, range(1001)), "joy")}, "at most 1000"),
        ({"patience": 0.2}, "from 0.25 to 4"),
        ({"bias": -1.1}, "from -1 to 1"),
        ({"contrast": -0.1}, "from 0 to 1"),
    ],
)
def test_a_bad_character_is_refused(fields, message):
    with pytest.raises(InvalidInput, match=message):
        Temperament(**fields)


# Faces

FACES = ["happy", "angry", "sad", "relaxed", "surprised"]


@pytest.mark.parametrize(
    ("label", "face"), list(zip(["joy", "anger", "grief", "calm", "surprise"], FACES, strict=True))
)
def test_each_face(label, face):
    assert affect.expression(felt({label: 0.81})) == approx(dict.fromkeys(FACES, 0) | {face: 0.8})


def test_faces_of_other_labels():
    assert (
        affect.expression(State())
        == affect.expression(felt({"zork": 1}))
        == dict.fromkeys(FACES, 0)
    )
    assert {label for shares in _SHARES.values() for label in shares} <= PROTOTYPES.keys()
    own = Prototype("wrath", Dimensions(-0.8, 0.9, 0.7, 0.15, 0.2))
    assert affect.expression(felt({"wrath": 1}, prototypes=[own]))["angry"] == approx(1)
    assert affect.expression(felt({"hope": 1}))["happy"] == 0.5
    assert affect.expression(felt({"joy": 0.525, "pride": 0.525}))["happy"] == approx(0.75)


@given(states())
@settings(max_examples=40)
def test_a_face_is_a_blend(state):
    weights = affect.expression(state)
    assert (list(weights), min(weights.values()) >= 0, sum(weights.values()) <= 1) == (FACES, 1, 1)


def test_a_face_changes_smoothly_as_feelings_are_dropped():
    state = felt({"joy": 1, "anger": 0.9}, {"surprise": 0.2, "joy": 0.1})
    faces = [affect.expression(affect.decay(state, HOUR * n / 30)) for n in range(1000)]
    assert max(abs(a[face] - b[face]) for a, b in pairwise(faces) for face in FACES) < 0.004
    assert not any(faces[-1].values())


def test_a_face_is_scaled_down_to_a_blend():
    weights = affect.expression(felt({"joy": 1, "grief": 1}))
    assert (weights["happy"], weights["sad"]) == approx((0.5, 0.5))


def test_the_edges_of_the_dynamics():
    mixed = [{"joy": 0.5}, {"joy": 0.5, "awe": 0.5}]  # the fresher label counts
    assert felt(*mixed, habituation=1).mood == felt(*mixed).mood
    same = affect.feel(felt({"joy": 0.8}, contrast=1), {"grief": 0.5}, cause="cause 0")
    assert feelings(same) == {"grief": 0.5, "joy": 0.4}
    assert feelings(felt({"joy": 0.5}, bias=1)) == {"joy": 0.75}
    assert feelings(felt({"joy": 0.5}, bias=-1)) == {"joy": 0.25}


def test_failures_and_faint_feelings_weigh_little_in_a_mood():
    state = felt({"frustration": 0.9, "anger": 0.1}, {"frustration": 0.5})
    for _ in range(8):
        state = affect.observe(state, tool="t", ok=False)
    assert [each.id for each in affect.explain(state).mood_episodes] == ["ep-1", "ep-2", "ep-3"]


def test_only_what_rose_moves_ahead_of_its_equals():
    state = felt({"hope": 0.5}, {"joy": 0.5, "awe": 0.5, "calm": 0.2})
    state = affect.feel(state, {"pride": 0.2}, cause="cause 1")
    assert [f.name for f in state.affects[0].feelings] == ["hope", "joy", "awe", "pride", "calm"]


def test_presets_feel_the_same_hurt_differently():
    def hurt(name):
        return feelings(felt({"hurt": 0.6}, state=State(temperament=Temperament.preset(name))))

    assert hurt("sensitive")["hurt"] > 0.7 > 0.5 > hurt("resilient")["hurt"]


def test_a_state_at_rest_stays_at_rest_under_a_new_temperament():
    warm = affect.switch_temperament(State(), Temperament.preset("warm"))
    assert affect.status_line(warm) == "steady"
    assert warm == State(temperament=Temperament.preset("warm"))


def test_a_smaller_episode_limit_evicts_the_oldest():
    state = State()
    for number in range(5):
        state = affect.feel(state, {"joy": 0.5}, cause=str(number))
    small = Temperament(episode_limit=2)
    assert [e.cause for e in affect.switch_temperament(state, small).episodes] == ["3", "4"]
    evolved = affect.feel(attrs.evolve(state, temperament=small), {"joy": 0.5}, cause="5")
    assert [e.cause for e in evolved.episodes] == ["4", "5"]


def test_a_presets_name_in_place_of_a_temperament_says_what_to_call():
    for build in (State, lambda **given: affect.Emotions("a", **given)):
        with pytest.raises(affect.InvalidInput, match=r"Temperament\.preset"):
            build(temperament="warm")


@pytest.mark.parametrize(
    ("word", "meant"),
    [("angr", "anger"), ("gratitdue", "gratitude"), ("joyy", "joy"), ("hipe", "hope")],
)
def test_a_word_one_slip_from_a_known_one_is_kept_and_logged_once(caplog, word, meant):
    warn_once.cache_clear()
    for _ in range(2):
        assert feelings(felt({word: 0.9, "saudade": 0.5})) == {word: 0.9, "saudade": 0.5}
    (message,) = caplog.messages
    assert f"did you mean {meant!r}" in message
