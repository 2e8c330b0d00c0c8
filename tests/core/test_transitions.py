"""Each rule of docs/model.md, by example."""

import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from pytest import approx

import affect
from affect import Appraisal, HalfLives, InvalidInput, State, Temperament
from affect.core.records import vector
from affect.core.words.vocabulary import DERIVABLE
from affect.testing import assert_close
from affect.testing.strategies import temperaments
from tests.support import NOON

REST = State()
HOUR = timedelta(hours=1)
UPSET = affect.feel(REST, {"frustration": 0.6, "curiosity": 0.3}, cause="third failed build")


def feelings(state):
    return affect.inspect(state).feelings


def dimensions(state):
    return affect.inspect(state).dimensions


def failing(times, state=REST, **subject):
    for _ in range(times):
        state = affect.observe(state, **subject or {"tool": "bash"}, ok=False)
    return state


# Decay


def integrate(baseline, mood, level, a, m, hours, steps=4000):
    """Runge-Kutta on M' = m (B - M) and A' = a (M - A), with (M, A) as one complex number."""

    def slope(y):
        return complex(m * (baseline - y.real), a * (y.real - y.imag))

    y, h = complex(mood, level), hours / steps
    for _ in range(steps):
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + h / 2 * k2)
        y += h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))
    return y.real, y.imag


NEARLY_EQUAL = Temperament(
    affect_half_lives=HalfLives(3, 3, 3, 3, 30),
    mood_half_lives=HalfLives(3, 3 + 1e-12, 3 - 1e-7, 3.002, 2),
)


@pytest.mark.parametrize("temperament", [Temperament(), NEARLY_EQUAL, Temperament(pace=2.5)])
@pytest.mark.parametrize("hours", [0.01, 5, 40])
def test_decay_agrees_with_numerical_integration(temperament, hours):
    state = affect.feel(State(temperament=temperament), {"fear": 1}, cause="c")
    later = affect.decay(state, hours * HOUR)
    for name in ("valence", "arousal", "agency", "warmth", "curiosity"):
        start = (temperament.baseline, state.mood.dimensions, dimensions(state))
        halves = (temperament.affect_half_lives, temperament.mood_half_lives)
        expected = integrate(
            *(getattr(point, name) for point in start),
            *(math.log(2) * temperament.pace / getattr(half, name) for half in halves),
            hours,
        )
        actual = getattr(later.mood.dimensions, name), getattr(dimensions(later), name)
        assert actual == approx(expected, abs=1e-9, rel=0)


def test_the_first_datetime_dates_a_state_without_ageing_it():
    older = affect.decay(UPSET, 2 * HOUR)
    dated = affect.decay(older, NOON)
    assert (older.at, older.elapsed, dated.at, dated.elapsed) == (None, 2 * HOUR, NOON, timedelta())
    assert dated.affects == older.affects
    assert dated.episodes[0].opened_at == NOON - 2 * HOUR


def test_an_earlier_datetime_changes_nothing():
    state = affect.decay(UPSET, NOON)
    assert affect.decay(state, NOON - HOUR) is state


def test_a_change_of_offset_does_not_bend_time():
    berlin = ZoneInfo("Europe/Berlin")
    state = affect.decay(UPSET, datetime(2026, 3, 28, 12, tzinfo=berlin))
    later = affect.decay(state, datetime(2026, 3, 29, 12, tzinfo=berlin))
    assert later.at.tzinfo is UTC
    assert_close(later, affect.decay(state, 23 * HOUR))


def test_pace_scales_all_time():
    quick = affect.feel(State(temperament=Temperament(pace=60)), {"joy": 0.8}, cause="c")
    slow = affect.feel(REST, {"joy": 0.8}, cause="c")
    quick, slow = affect.decay(quick, timedelta(minutes=7)), affect.decay(slow, 7 * HOUR)
    assert feelings(quick) == approx({"joy": 0.4})
    assert vector(dimensions(quick)) == approx(vector(dimensions(slow)))


# Feeling


@pytest.mark.parametrize(
    ("first", "second", "episodes"),
    [
        ("Caf\u00e9  Stra\u00dfe", " cafe\u0301 STRASSE\n", 1),
        ("HTTP 404", "HTTP 500", 2),
        ("検索", "翻訳", 2),
    ],
)
def test_which_causes_are_the_same(first, second, episodes):
    state = affect.feel(affect.feel(REST, {"joy": 0.5}, cause=first), {"joy": 0.5}, cause=second)
    assert len(state.episodes) == episodes


def test_a_resolved_cause_opens_a_new_episode():
    state = affect.feel(affect.resolve(UPSET, "ep-1"), {"joy": 0.5}, cause="third failed build")
    assert [episode.id for episode in state.episodes] == ["ep-1", "ep-2"]


def test_only_the_rise_of_a_feeling_counts():
    before = affect.feel(REST, {"joy": 0.4}, cause="c")
    after = affect.feel(before, {"joy": 0.6}, cause="c")
    valence, mood = dimensions(before).valence, before.mood.dimensions.valence
    assert dimensions(after).valence == approx(valence + (0.86 - valence) * 0.38 * 0.2 / 0.6)
    assert after.mood.dimensions.valence == approx(mood + (0.86 - mood) * 0.1 * 0.2)


def test_levels_of_one_label_combine_without_saturating():
    state = REST
    for number in range(15):
        state = affect.feel(state, {"joy": 0.4}, cause=str(number))
    assert feelings(state) == approx({"joy": 1 - 0.6 * 0.8 * 0.9 * 0.95})


def test_a_custom_label_moves_only_what_is_appraised():
    assert dimensions(affect.feel(REST, {"saudade": 0.8}, cause="c")) == dimensions(REST)
    state = affect.feel(REST, {"Quiet_Resolve": 0.8}, cause="c", appraisal=Appraisal(control=1))
    assert feelings(state) == {"quiet resolve": 0.8}
    assert vector(dimensions(state)) == approx((0.16, 0.32, 0.35 + 0.65 * 0.48, 0.62, 0.72))


def test_a_faint_feeling_is_recorded_and_has_no_impact():
    state = affect.feel(REST, {"joy": 0.04, "fear": 0}, cause="c", appraisal=Appraisal(control=1))
    assert state.episodes[0].feelings == (affect.Feeling("joy", 0.04),)
    assert (feelings(state), dimensions(state), state.mood) == ({}, dimensions(REST), REST.mood)


def test_an_episode_records_its_four_strongest():
    state = affect.feel(UPSET, {"joy": 0.1, "awe": 0.9, "hope": 0.2}, cause="third failed build")
    assert [f.name for f in state.episodes[0].feelings] == [
        "awe",
        "frustration",
        "curiosity",
        "hope",
    ]
    assert len(feelings(state)) == 5


def test_a_feeling_outlives_its_evicted_episode_but_can_be_forgotten():
    state = State(temperament=Temperament(episode_limit=1))
    state = affect.feel(affect.feel(state, {"awe": 0.5}, cause="a"), {"joy": 0.4}, cause="b")
    assert ([e.id for e in state.episodes], list(feelings(state))) == (["ep-2"], ["awe", "joy"])
    assert list(feelings(affect.forget(state, "ep-1"))) == ["joy"]


def test_forgetting_leaves_the_dimensions_and_frees_no_id():
    state = affect.forget(UPSET, "EP-1")
    assert (state.episodes, feelings(state), dimensions(state)) == ((), {}, dimensions(UPSET))
    assert affect.feel(state, {"joy": 0.5}, cause="c").episodes[0].id == "ep-2"


def test_a_context_starts_at_the_mood_and_is_stored_from_its_first_change():
    away = affect.switch_context(UPSET, "laptop")
    assert (dimensions(away), feelings(away)) == (UPSET.mood.dimensions, {})
    assert away.affects == UPSET.affects


# Reappraising and resolving


def in_two_contexts():
    away = affect.switch_context(UPSET, "laptop")
    return affect.feel(away, {"frustration": 0.7, "curiosity": 0.5}, cause="third failed build")


def test_reappraisal_replaces_feelings_in_every_context():
    state = affect.reappraise(
        in_two_contexts(),
        "ep-1",
        interpretation="a cache",
        feelings={"curiosity": 0.4, "hope": 0.2},
    )
    assert feelings(state) == {"curiosity": 0.4, "hope": 0.2}
    assert feelings(affect.switch_context(state, "default")) == {"curiosity": 0.3}
    (episode,) = state.episodes
    assert [f.name for f in episode.feelings] == ["curiosity", "hope"]
    assert (episode.interpretation, episode.is_open) == ("a cache", True)


def test_a_new_appraisal_field_counts_once_at_the_episodes_strength():
    def seen(state, **fields):
        return affect.reappraise(state, "ep-1", interpretation="i", appraisal=Appraisal(**fields))

    once = seen(UPSET, control=1)
    agency, mood = dimensions(UPSET).agency, UPSET.mood.dimensions.agency
    assert dimensions(once).agency == approx(agency + (1 - agency) * 0.38)
    assert once.mood.dimensions.agency == approx(mood + (1 - mood) * 0.06 * 0.6)
    assert dimensions(once).valence == dimensions(UPSET).valence
    again = seen(once, control=1, certainty=0.9)
    assert dimensions(again) == dimensions(once)
    assert seen(again, novelty=0).episodes[0].appraisal == Appraisal(
        control=1, certainty=0.9, novelty=0
    )


@pytest.mark.parametrize("follows", [None, {"relief": 0.4}])
def test_closing_ends_feelings_everywhere(follows):
    for state in (
        affect.resolve(in_two_contexts(), "ep-1", feelings=follows),
        affect.reappraise(
            in_two_contexts(), "ep-1", interpretation="i", feelings=follows, resolve=True
        ),
    ):
        assert not state.episodes[0].is_open
        assert feelings(state) == (follows or {})
        assert feelings(affect.switch_context(state, "default")) == {}


def test_resolving_keeps_both_texts_and_rewinds_nothing():
    state = affect.reappraise(UPSET, "ep-1", interpretation="a stale cache")
    state = affect.resolve(state, "ep-1", resolution="cleared")
    assert (state.episodes[0].interpretation, state.episodes[0].resolution) == (
        "a stale cache",
        "cleared",
    )
    assert dimensions(state) == dimensions(UPSET)


# Regulating


def test_regulation_has_a_ceiling_and_never_pulls_back():
    state = REST
    for _ in range(20):
        state = affect.regulate(state, "Connect")
    assert dimensions(state).valence == approx(0.16 + 0.25)
    glad = affect.feel(REST, {"joy": 1}, cause="c")
    assert dimensions(affect.regulate(glad, "connect")).valence == dimensions(glad).valence


def test_regulation_and_reset_leave_records():
    state = affect.reset(affect.regulate(UPSET, "seek-clarity", reason="why"))
    assert [(e.source, e.strategy, e.cause, e.is_open) for e in state.episodes[1:]] == [
        ("regulation", "seek_clarity", "why", False),
        ("reset", None, "reset", False),
    ]
    assert affect.status_line(state) == "steady"


# Outcomes


@pytest.mark.parametrize(
    ("times", "streak"),
    [(2, None), (3, "change_approach"), (5, "change_approach"), (6, "stop_and_report")],
)
def test_streaks_escalate(times, streak):
    reading = affect.inspect(failing(times))
    assert reading.feelings == approx({"frustration": 0.6 * (1 - (2 / 3) ** times)})
    assert reading.streaks.get("ep-1") == streak
    assert ("change_approach" in reading.tendencies) == (streak is not None)


def test_streaks_fade():
    assert not affect.inspect(affect.decay(failing(6), 4 * HOUR)).streaks


def test_failures_are_kept_by_exact_name_and_kind():
    state = failing(1, failing(1, failing(1), tool="Bash"), model="bash")
    assert [(e.source, e.cause) for e in state.episodes] == [
        ("tool", "bash"),
        ("tool", "Bash"),
        ("model", "bash"),
    ]
    assert list(feelings(state)) == ["frustration", "concern"]


def test_a_success_resolves_its_own_failure_only():
    state = failing(3)
    assert affect.observe(state, tool="read", ok=True).episodes == state.episodes
    recovered = affect.observe(state, tool="bash", ok=True)
    assert feelings(recovered) == approx({"relief": 0.4 * feelings(state)["frustration"]})
    assert not recovered.episodes[0].is_open
    assert dimensions(recovered).curiosity > dimensions(state).curiosity


def test_a_flaky_tool_cannot_flush_what_was_felt():
    state = affect.resolve(UPSET, "ep-1")
    for _ in range(50):
        state = affect.observe(failing(1, state), tool="bash", ok=True)
    assert (state.episodes[0].id, len(state.episodes)) == ("ep-1", 21)


# Goals


def expecting(*likelihoods, importance=0.8):
    state = REST
    for likelihood in likelihoods:
        state = affect.expect(state, "ship", likelihood=likelihood, importance=importance)
    return state


@pytest.mark.parametrize(
    ("likelihoods", "expected"),
    [
        ((0.5,), {}),
        ((0.9,), {"hope": 0.32}),
        ((0.2,), {"concern": 0.24}),
        ((0.9, 0.1), {"fear": 0.64}),
        ((0.9, 0.1, 0.2), {"fear": 0.56, "hope": 0.08}),
        ((0.7, 1), {"satisfaction": 0.24}),
        ((0.2, 1), {"relief": 0.64}),
        ((0.9, 0), {"disappointment": 0.72}),
        ((0.3, 0), {"sadness": 0.24}),
        ((0.99, 1), {"satisfaction": 0.2}),
        ((1,), {"satisfaction": 0.4}),
        ((0,), {"disappointment": 0.4}),
        ((0, 0.9), {"hope": 0.32}),
    ],
)
def test_goals(likelihoods, expected):
    state = expecting(*likelihoods)
    (episode,) = state.episodes
    assert feelings(state) == approx(expected)
    assert episode.is_open == (likelihoods[-1] not in (0, 1))


@pytest.mark.parametrize("likelihood", [0, 0.7, 1])
def test_repeating_an_expectation_changes_nothing(likelihood):
    state = expecting(likelihood)
    assert affect.expect(state, "SHIP ", likelihood=likelihood) is state


def test_a_goal_is_not_a_felt_cause():
    assert len(affect.feel(expecting(0.9), {"joy": 0.5}, cause="ship").episodes) == 2


def test_a_goal_that_is_settled_at_once_is_not_its_own_victim():
    state = affect.feel(State(temperament=Temperament(episode_limit=1)), {"joy": 1}, cause="c")
    assert affect.expect(state, "ship", likelihood=1).episodes[-1].source == "goal"


# Reading


@pytest.mark.parametrize("label", DERIVABLE)
def test_a_mood_bears_the_name_of_what_made_it(label):
    state = REST
    for number in range(5):
        state = affect.feel(state, {label: 1}, cause=str(number))
    assert affect.inspect(state).mood.name == label


def test_a_label_that_needs_an_object_is_never_derived():
    state = REST
    for number in (1, 2):
        state = affect.resolve(affect.feel(state, {"envy": 1}, cause="c"), f"ep-{number}")
    assert affect.inspect(state).mood.name in DERIVABLE


@given(temperaments())
@settings(max_examples=30)
def test_any_temperament_is_steady_at_rest(temperament):
    assert affect.status_line(State(temperament=temperament)) == "steady"


def test_tendencies_combine():
    reading = affect.inspect(affect.feel(REST, {"anger": 0.5, "fear": 0.4}, cause="c"))
    assert list(reading.tendencies.items()) == [
        ("pause", approx(0.7)),
        ("regulate", 0.5),
        ("seek_safety", 0.4),
    ]


def test_explain_gives_each_episodes_part():
    state = affect.decay(failing(1, affect.decay(UPSET, 7 * HOUR)), 7 * HOUR)
    reasons = list(affect.explain(state))
    assert [(r.feeling, r.episode.id, r.level, r.age) for r in reasons] == [
        ("frustration", "ep-1", approx(0.15), 14 * HOUR),
        ("frustration", "ep-2", approx(0.1), 7 * HOUR),
        ("curiosity", "ep-1", approx(0.075), 14 * HOUR),
    ]
    second = timedelta(seconds=1)
    assert "frustration" in feelings(affect.decay(state, reasons[0].fades_in - second))
    assert "frustration" not in feelings(affect.decay(state, reasons[0].fades_in + second))
    assert '0.10 from ep-2 tool "bash" failed, 7 h old; fades in 7 h' in str(affect.explain(state))


# Bad input


def feel(feelings=None, cause="c", **options):
    return lambda: affect.feel(REST, feelings or {"joy": 0.5}, cause=cause, **options)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (feel({"joy": 1.5}), "intensity must be a number from 0 to 1, got 1.5"),
        (feel({"joy": math.nan}), "got nan"),
        (feel({"joy": True}), "got True"),
        (feel({"joy": "0.5"}), "got '0.5'"),
        (feel({"joy": 10**5000}), "intensity must be"),
        (feel({"joy": 0}), "1 to 4 feelings with an intensity above 0, got 0"),
        (feel(dict.fromkeys("abcde", 0.5)), "got 5"),
        (feel(["joy"]), "feelings must map names"),
        (feel({"-": 0.5}), "must be a word, got '-'"),
        (feel({"x" * 49: 0.5}), "at most 48 characters, got 49"),
        (feel({"ß" * 48: 0.5}), "at most 48 characters, got 96"),
        (feel(cause=" \n"), "cause must be text that is not blank"),
        (feel(cause="x" * 1001), "cause can have at most 1,000 characters, got 1,001"),
        (feel(cause="\0" * 501), "at most 500 control characters, got 501"),
        (feel(cause="\ud83c"), "valid Unicode"),
        (feel(appraisal={"control": 1}), "appraisal must be of type Appraisal"),
        (lambda: affect.decay(REST, -HOUR), "cannot be negative, got -1:00:00"),
        (lambda: affect.decay(REST, 2), "a timedelta or a datetime, got 2"),
        (lambda: affect.decay(REST, NOON.replace(tzinfo=None)), "with a time zone"),
        (lambda: affect.decay(State(at=NOON), timedelta.max), "years 1 to 9999"),
        (lambda: affect.regulate(REST, "scream"), "one of ground, accept, .* got 'scream'"),
        (lambda: affect.resolve(UPSET, "ep-2"), "no episode ep-2; the latest open ones are ep-1"),
        (lambda: affect.forget(UPSET, "ep-2"), "no episode ep-2"),
        (lambda: affect.resolve(UPSET, 1), "an id such as 'ep-1', got 1"),
        (lambda: affect.resolve(affect.resolve(UPSET, "ep-1"), "ep-1"), "already resolved"),
        (lambda: affect.reappraise(affect.reset(REST), "ep-1", interpretation="i"), "a reset"),
        (lambda: affect.observe(REST, ok=True), "exactly one of tool and model"),
        (lambda: affect.observe(REST, tool="t", ok="no"), "ok must be true or false"),
        (lambda: affect.observe(REST, tool="t" * 201, ok=True), "at most 200"),
        (lambda: affect.switch_context(REST, ""), "context must be text"),
        (lambda: affect.expect(REST, "g", likelihood=2), "likelihood must be"),
        (lambda: affect.prompt_block(REST, mode="none"), "mode must be"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InvalidInput, match=message):
        attempt()


def test_a_failure_does_not_cheer_a_grieving_agent():
    sad = affect.feel(REST, {"grief": 0.9}, cause="c")
    failed = affect.observe(sad, tool="t", ok=False)
    assert affect.inspect(failed).dimensions.valence <= affect.inspect(sad).dimensions.valence
