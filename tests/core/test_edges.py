"""Exact numbers and limits, each at its edge, that the laws alone would let drift."""

import json
from datetime import timedelta

import attrs
import numpy
import pytest
from pytest import approx

import affect
from affect import Appraisal, Bond, InvalidInput, State, Temperament, events
from affect.core.records import DIMENSION_RANGES
from affect.core.temperament import TRAITS
from affect.core.unchecked import point
from affect.core.words.vocabulary import TENDENCIES
from tests.support import NOON

HOUR = timedelta(hours=1)
JOY = {"joy": 0.5}
COUNTS = ("days_away", "significance")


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


def busy():
    state = affect.introduce(affect.expect(upset(), "g", likelihood=0.9), "ann")
    return affect.observe(affect.switch_session(state, "s"), tool="t", ok=False)


def twice(record, field):
    return {field: getattr(record, field)[:1] * 2}


PARTS = {
    "state": busy,
    "affect": lambda: busy().affects[0],
    "feeling": lambda: busy().affects[0].feelings[0],
    "episode": lambda: busy().episodes[0],
    "goal": lambda: busy().episodes[1],
    "session": lambda: busy().sessions[0],
    "bond": lambda: busy().ties[0],
    "mood": lambda: busy().mood,
    "appraisal": Appraisal,
    "point": lambda: busy().mood.dimensions,
    "temperament": Temperament,
}


@pytest.mark.parametrize("part", PARTS)
def test_every_field_is_checked(part):
    record = PARTS[part]()
    for field in attrs.fields(type(record)):
        for wrong in (object(), -1.1, 1e16) if field.init else ():
            with pytest.raises(InvalidInput):
                attrs.evolve(record, **{field.name: wrong})
        value = getattr(record, field.name)
        if (
            part != "temperament"
            and field.type in (float, float | None)
            and field.name not in COUNTS
        ):
            with pytest.raises(InvalidInput):
                attrs.evolve(record, **{field.name: 1.1})
        if isinstance(value, tuple) and value and field.name not in ("calls", "rooms"):
            with pytest.raises(InvalidInput, match="distinct"):
                attrs.evolve(record, **twice(record, field.name))


@pytest.mark.parametrize(
    ("part", "fields"),
    [
        ("state", {"elapsed": -HOUR}),
        ("state", {"episodes_opened": 2}),
        ("session", {"batched": 2}),
        ("session", {"calls": [["e3b0c442"]]}),
        ("session", {"calls": busy().sessions[0].calls * 49}),
        ("episode", {"source": "dream"}),
        ("episode", {"likelihood": 0.5}),
    ],
)
def test_fields_that_do_not_fit_together(part, fields):
    with pytest.raises(InvalidInput):
        attrs.evolve(PARTS[part](), **fields)


def test_what_a_record_may_just_hold():
    assert attrs.evolve(PARTS["goal"](), likelihood=0, importance=0, trend=-1, tint=-1)
    assert attrs.evolve(PARTS["session"](), batched=0)
    rebuilt = attrs.evolve(busy(), episodes=[attrs.evolve(PARTS["episode"]())])
    assert affect.feel(rebuilt, JOY, cause="C").episodes[-1].id == "ep-1"
    with pytest.raises(InvalidInput, match="only an undated state"):
        State(at=NOON, elapsed=HOUR)
    with pytest.raises(InvalidInput, match="at most 16"):
        State(affects=[attrs.evolve(PARTS["affect"](), context=str(n)) for n in range(17)])


def test_how_a_mood_is_measured():
    def mood(*offsets):
        rest = attrs.astuple(Temperament().baseline)
        point = affect.Dimensions(*(b + x for b, x in zip(rest, offsets, strict=True)))
        return affect.inspect(State(mood=affect.Mood(point))).mood

    for axis, weight in enumerate((1.35, 1, 0.9, 0.75, 0.8)):
        assert mood(*(-0.3 * (n == axis) for n in range(5))).intensity == approx(0.21 * weight**0.5)
    assert mood(0, 0.11, 0, 0, 0) == affect.Feeling("steady", 0)
    assert mood(-1.16, 0.68, -1.35, -0.62, -0.72).intensity == 1


def test_a_reading_has_every_feeling_a_text_eight_and_relief_its_least():
    state = State()
    for label in "abcdefghi":
        state = affect.feel(state, {label: 0.5}, cause=label)
    assert (len(feelings(state)), affect.report(state).split("\n")[0].count("0.50")) == (9, 8)
    faded = affect.decay(affect.observe(State(), tool="t", ok=False), 7 * HOUR)
    assert feelings(affect.observe(faded, tool="t", ok=True)) == approx({"relief": 0.08})


def test_a_returning_failure_leaves_another_tools_relief():
    state = affect.observe(affect.observe(State(), tool="u", ok=False), tool="u", ok=True)
    for _ in range(2):
        state = affect.observe(state, tool="t", ok=False, output="no")
    assert "relief" in feelings(state)


def test_grounding_lifts_agency_above_a_helpless_mood():
    low = affect.Mood(attrs.evolve(Temperament().baseline, agency=-0.75, valence=-1))
    grounded = affect.inspect(affect.regulate(State(mood=low), "ground")).dimensions
    assert grounded.agency == approx(-0.75 + 0.25 * (0.25 + 0.75))
    assert affect.inspect(affect.regulate(State(mood=low), "rest")).dimensions.valence == -1


@pytest.mark.parametrize(
    ("trait", "shifts", "reactivity", "doublings", "dynamics"),
    [
        ("openness", (0, 0.075, 0.25, 0, 0.25), 0, 0, (0, 0.2, 0, 0)),
        ("conscientiousness", (0, 0, 0.17, 0, 0), 0, -0.2, (0, 0, -0.1, 0)),
        ("extraversion", (0.21, 0, 0.6, 0.05, 0), 0.1, 0, (0.2, 0, 0, 0.2)),
        ("agreeableness", (0.59, 0.15, -0.32, 0.25, 0), 0, 0, (0, 0, 0, 0.1)),
        ("neuroticism", (-0.19, 0.285, 0, 0, 0), 0.4, 0.8, (-0.2, -0.2, 0.3, -0.5)),
    ],
)
def test_each_trait_is_as_the_manual_has_it(trait, shifts, reactivity, doublings, dynamics):
    def numbers(each):
        four = (each.contrast, each.habituation, each.congruence, each.bias)
        return numpy.array([*attrs.astuple(each.baseline), each.reactivity, *four])

    usual, made = (Temperament.from_big_five(**{trait: x}, lifelike=True) for x in (0, 1))
    assert numbers(made) - numbers(usual) == approx([*shifts, reactivity, *dynamics])
    assert (made.persistence, made.mood_half_lives.valence / 36) == approx((2**doublings,) * 2)
    assert made.affect_half_lives.valence / 3 == approx(2**doublings)


@pytest.mark.parametrize(
    ("name", "traits"),
    [
        ("careful", (-0.2, 0.8, -0.3, 0, 0.2)),
        ("curious", (0.9, 0, 0.2, 0, 0)),
        ("resilient", (0, 0.4, 0.1, 0, -0.7)),
        ("sensitive", (0.2, 0, -0.2, 0.1, 0.7)),
        ("warm", (0, 0, 0.2, 0.5, -0.2)),
    ],
)
def test_each_preset_is_a_set_of_traits(name, traits):
    assert Temperament.preset(name) == Temperament.from_big_five(
        **dict(zip(TRAITS, traits, strict=True))
    )


@pytest.mark.parametrize(
    ("field", "low", "high"),
    [
        ("persistence", 0.0001, 100),
        ("reactivity", 0, 2),
        ("pace", 0.001, 1e6),
        ("patience", 0.25, 4),
        ("contrast", 0, 1),
        ("habituation", 0, 1),
        ("congruence", 0, 1),
        ("bias", -1, 1),
    ],
)
def test_a_temperaments_ranges(field, low, high):
    assert Temperament(**{field: low}) != Temperament(**{field: high})
    for wrong in (low - 1e-6, high + 1e-6):
        with pytest.raises(InvalidInput, match=field):
            Temperament(**{field: wrong})


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: affect.witness(State(), "ann", fortune=1.1, cause="c"),
        lambda: affect.witness(State(), "ann", fortune=-1.1, cause="c"),
        lambda: affect.feel(State(), {"joy": 0.01}, cause="c", toward=""),
        lambda: affect.Prototype("p", (0, 0, 0, 0, 0)),
        lambda: affect.Prototype("p", Temperament().baseline, tendencies=["rest", "rest"]),
        lambda: affect.Prototype("p", Temperament().baseline, tendencies=TENDENCIES[:5]),
        lambda: affect.Dimensions(None, 0, 0, 0, 0),
        lambda: affect.reappraise(upset(), "ep-1", interpretation="i", appraisal={}),
        lambda: affect.switch_context(None, "c"),
        lambda: Temperament.from_big_five(openness=-1.1),
        lambda: affect.HalfLives(0.0009, 1, 1, 1, 1),
        lambda: affect.Prototype("p", Temperament().baseline, half_life=0.0009),
    ],
)
def test_more_that_is_refused(attempt):
    with pytest.raises(InvalidInput):
        attempt()


def test_a_full_state_with_a_nameless_session_in_each_context_is_valid():
    state = State(temperament=Temperament(episode_limit=numpy.int8(1)))
    for context in "ab":
        state = affect.observe(affect.switch_context(state, context), tool="t", ok=False, output="")
    assert affect.from_dict(json.loads(json.dumps(affect.to_dict(state)))) == state


def test_a_forgotten_failure_leaves_its_session_stuck_under_no_id():
    state = affect.switch_session(State(), "s")
    for _ in range(3):
        state = affect.observe(state, tool="t", ok=False)
    reading = affect.inspect(affect.forget(state, "ep-1"))
    assert (reading.stuck, reading.streaks) == ("change_approach", {})


def test_a_first_call_of_another_tool_is_no_recovery():
    state = State()
    for tool in "aaaab":
        state = affect.observe(state, tool=tool, ok=True, output="text")
    assert affect.inspect(state).stuck == "change_approach"


def test_an_appraisal_moves_only_its_own_dimension():
    state = affect.feel(State(), {"zork": 1}, cause="c", appraisal=Appraisal(connection=0))
    assert attrs.astuple(affect.inspect(state).dimensions) == approx(
        (0.16, 0.32, 0.35, 0.62 * 0.42, 0.72)
    )


@pytest.mark.parametrize(("later", "order"), [(0.45, ["ep-1", "ep-2"]), (0.55, ["ep-2", "ep-1"])])
def test_a_push_on_the_mood_halves_with_it(later, order):
    state = affect.feel(State(temperament=Temperament(pace=36)), {"grief": 1}, cause="a")
    state = affect.feel(affect.decay(state, HOUR), {"grief": later}, cause="b")
    assert [each.id for each in affect.explain(state).mood_episodes] == order


def test_a_gloomy_characters_mood_bears_the_name_of_what_made_it():
    baseline = attrs.evolve(Temperament().baseline, valence=-0.9)
    state = State(temperament=Temperament(baseline=baseline))
    for number in range(20):
        state = affect.feel(state, {"concern": 1}, cause=str(number))
    assert affect.inspect(state).mood.name == "concern"


@pytest.mark.parametrize("axis", range(5))
def test_rounding_cannot_carry_a_point_out_of_range(axis):
    _, low, high = DIMENSION_RANGES[axis]
    for end, past in ((low, low - 1e-9), (high, high + 1e-9)):
        assert attrs.astuple(point(*(past if n == axis else 0.5 for n in range(5))))[axis] == end
