"""Exact numbers and limits, each at its edge, that the laws alone would let drift."""

from datetime import timedelta

import attrs
import pytest
from pytest import approx

import affect
from affect import Appraisal, Bond, InvalidInput, State, Temperament, events
from tests.support import NOON

HOUR = timedelta(hours=1)
JOY = {"joy": 0.5}


def feelings(state):
    return affect.inspect(state).feelings


def upset():
    return affect.observe(affect.feel(State(), {"doubt": 0.5}, cause="c"), tool="t", ok=False)


@pytest.mark.parametrize(
    ("change", "aim", "share"),
    [
        (lambda s: affect.feel(s, JOY, cause="new"), 0.86, 0.10 * 0.5),
        (lambda s: affect.expect(s, "g", likelihood=0.9), 0.5, 0.10 * 0.2),
        (
            lambda s: affect.reappraise(s, "ep-1", interpretation="i", feelings=JOY),
            0.86,
            0.06 * 0.5,
        ),
        (lambda s: affect.resolve(s, "ep-1", feelings=JOY), 0.86, 0.04 * 0.5),
        (lambda s: affect.observe(s, tool="t", ok=True), 0.62, 0.02 * 0.08),
        (lambda s: affect.observe(s, tool="u", ok=False), (0.16 - 0.58) / 2, 0.01 * 0.2),
    ],
)
@pytest.mark.parametrize("reactivity", [0, 1, 2])
def test_each_transitions_gain_and_time(change, aim, share, reactivity):
    before = attrs.evolve(
        affect.decay(upset(), timedelta(microseconds=1)),
        temperament=Temperament(reactivity=reactivity),
    )
    after, mood = change(before), before.mood.dimensions.valence
    assert after.mood.dimensions.valence == approx(mood + (aim - mood) * share * reactivity)
    assert after.episodes[-1].updated_at == timedelta(microseconds=1)


def test_an_event_goes_no_further_than_its_target():
    state = affect.feel(State(temperament=Temperament(reactivity=2)), {"joy": 1}, cause="c")
    assert affect.inspect(state).dimensions.valence == approx(0.86)


def test_dating_keeps_each_parts_age():
    state = affect.feel(affect.decay(State(), HOUR), JOY, cause="c")
    assert (
        affect.decay(affect.decay(state, 2 * HOUR), NOON).episodes[0].opened_at == NOON - 2 * HOUR
    )


@pytest.mark.parametrize(
    ("likelihoods", "expected"),
    [
        ((0.11,), {"concern": 0.39}),
        ((0.1,), {"fear": 0.4}),
        ((0.5, 1), {"relief": 0.5}),
        ((0.5, 0), {"disappointment": 0.5}),
        ((0.99, 0.01), {"fear": 0.98}),
        ((0.99, 0.01, 0.03, 0.02), {"fear": 0.96}),
        ((0.3, 0, 0.4), {"concern": 0.1}),
        ((0.3, 0, 0.6), {"hope": 0.1}),
    ],
)
def test_goals_at_their_edges(likelihoods, expected):
    state = State()
    for likelihood in likelihoods:
        state = affect.expect(state, "g", likelihood=likelihood, importance=1)
    assert feelings(state) == approx(expected)


def test_news_that_changes_nothing_does_not_end_a_run():
    state = State()
    for likelihood, importance in ((0.4, 1), (0.4, 0.5), (0.3, 1)):
        state = affect.expect(state, "g", likelihood=likelihood, importance=importance)
    assert feelings(state) == approx({"concern": 0.2})


def test_a_resolved_episode_and_the_weakest_level_make_room():
    state = State(temperament=Temperament(episode_limit=2))
    state = affect.resolve(affect.feel(affect.feel(state, JOY, cause="a"), JOY, cause="b"), "ep-2")
    assert [each.cause for each in affect.feel(state, JOY, cause="c").episodes] == ["a", "c"]
    for number in range(64):
        state = affect.feel(state, {"joy": 0.4 if number == 9 else 0.6}, cause=str(number))
    assert sorted(f.intensity for f in state.affects[0].feelings) == [0.5] + [0.6] * 63


def test_the_largest_input_is_taken():
    assert affect.feel(State(), JOY, cause="x" * 500 + "\0" * 500).episodes
    assert Temperament(episode_limit=1, aliases=dict.fromkeys(map(str, range(1000)), "joy")).aliases
    assert events.Expect("g", likelihood=0, importance=0) != events.Expect(
        "g", likelihood=1, importance=0
    )
    assert events.Feel({"joy": 0.05, "awe": 0}, cause="c").feelings == {"joy": 0.05, "awe": 0}
    assert events.Forget("ep-1") != events.Resolve("ep-1")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: affect.feel(State(), JOY, cause="x" * 1001),
        lambda: affect.expect(State(), "g", likelihood=1, importance=1.1),
        lambda: events.Expect("g", likelihood=1.1),
        lambda: events.Expect("g", likelihood=1, importance=1.1),
        lambda: events.Witness("ann", fortune=1.1, cause="c"),
        lambda: events.Witness("ann", fortune=-1.1, cause="c"),
        lambda: events.Observe(tool="t", ok=True, result="e3b0c442", output=""),
        lambda: Bond(""),
        lambda: Bond("ann", liking=2),
        lambda: Temperament(prototypes=["joy"]),
        lambda: Temperament(aliases=dict.fromkeys(map(str, range(1001)), "joy")),
    ],
)
def test_just_past_a_limit_is_refused(attempt):
    with pytest.raises(InvalidInput):
        attempt()


def test_appraise_is_naive_bayes():
    """Near its mean a narrow profile wins, and far from all a wide one."""
    assert affect.appraise(Appraisal(novelty=0.58), among=["surprise", "relief"])[0] == "relief"
    assert affect.appraise(Appraisal(novelty=0.64), among=["surprise", "relief"])[0] == "surprise"
