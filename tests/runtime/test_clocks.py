"""Clocks that disagree, and law 23."""

from datetime import timedelta

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import affect
from affect import Emotions, events
from affect.stores import MemoryStore
from affect.testing import ManualClock
from affect.testing.strategies import _call, _event, _social, _waits, states

YEAR = timedelta(days=365)


@pytest.fixture
def ahead(store, clock):
    def ahead(lead=timedelta(), **options):
        return Emotions("agent", store=store, clock=lambda: clock() + lead, **options)

    return ahead


@given(states(max_steps=10), st.timedeltas(-100 * YEAR, 100 * YEAR), _waits, st.data())
@settings(max_examples=settings().max_examples // 2)
def test_a_write_under_a_wrong_clock_changes_no_bond_that_it_does_not_name(
    state, error, wait, data
):
    store, clock = MemoryStore(), ManualClock()
    right = Emotions("a", store=store, clock=clock)
    right.restore(affect.introduce(state, "friend", liking=0.9), resume=True)
    expected = affect.bonds(affect.decay(right.introduce("foe", liking=-0.9), wait))
    wrong = Emotions("a", store=store, clock=lambda: clock() + error)
    step = wrong.apply(data.draw(_event(wrong.state()) | _call() | _social(wrong.state())))
    named = {getattr(step.event, name, None) for name in ("person", "toward", "by", "audience")}
    named |= {each.toward for each in step.before.episodes if each.id == step.episode_id}
    clock.advance(wait)
    if abs(error) > timedelta(minutes=5) + wait:  # or time stands still, for that long at most
        for _ in ("read", "written"):
            assert [b for b in right.bonds() if b.person not in named] == [
                b for b in expected if b.person not in named
            ]
            right.reset()


def test_a_bond_that_is_written_a_year_ahead_fades_once(ahead, clock):
    ahead().introduce("ann", liking=0.9)
    faded = affect.bond(ahead(YEAR).react("none", by="ann"), "ann").liking
    for _ in range(3):
        clock.advance(days=30)
        ahead(YEAR if _ == 1 else timedelta()).feel({"joy": 0.5}, cause="c")
    assert ahead().bond("ann").liking == faded
    assert affect.bond(ahead().react("thanks", by="ann"), "ann").liking > faded + 0.01


def test_a_state_follows_a_clock_that_is_set_back_and_says_so_once(ahead, store, clock, caplog):
    episodes = ahead(timedelta(minutes=6)).feel({"joy": 0.5}, cause="c").episodes
    assert (ahead().state().at, ahead().status_line()) == (clock(), "joy 0.50")
    assert (store.load("agent").at > clock(), caplog.messages) == (True, [])
    for _ in range(2):
        ahead().observe(tool="t", ok=True)  # even an event that changes nothing
    stored = store.load("agent")
    assert (stored.at, stored.episodes, len(caplog.messages)) == (clock(), episodes, 1)


def test_up_to_five_minutes_behind_time_stands_still(ahead, clock, caplog):
    at = ahead(timedelta(minutes=5)).feel({"joy": 0.5}, cause="c").at
    step = ahead().apply(events.Reset())
    assert (step.after.at, step.event.at, caplog.messages) == (at, clock(), [])


@pytest.mark.parametrize("minutes", [4, 30])
def test_polling_after_a_write_from_the_future_is_no_loop(ahead, clock, minutes):
    ahead(timedelta(minutes=minutes)).feel({"joy": 0.5}, cause="c")
    machines = [ahead(session="job", context=name) for name in ("one", "two")]
    for number in range(20):
        clock.advance(minutes=1)
        machines[number % 2].observe(tool="status", ok=True, output="pending")
        assert machines[0].inspect().stuck is None


def test_nothing_lasts_until_a_wrong_date_comes(ahead, clock):
    future = ahead(YEAR, session="job", audience="ann")
    future.mark_stuck("stop_and_report")
    future.react("distress")
    future.feel({"anger": 0.5}, cause="c", toward="bob")
    ann = ahead(session="job", audience="ann")
    assert ann.inspect().stuck is None
    assert "hard time" not in ann.prompt_block(mode="character")
    before = ahead().bond("bob").liking
    ann.feel({"anger": 0.5}, cause="c", toward="bob")  # no retry
    assert ahead().bond("bob").liking < before


def test_events_that_are_dated_ahead_age_a_state_only_by_their_own_times(ahead, clock):
    emotions, at = ahead(), clock() + YEAR
    emotions.apply(events.Feel({"joy": 0.8}, cause="c", at=at))
    after = emotions.apply(events.Reset(at=at + timedelta(hours=7))).before
    assert affect.inspect(after).feelings == {"joy": pytest.approx(0.4)}


def test_a_save_from_a_clock_that_was_ahead_keeps_its_bonds(ahead, clock):
    ahead().introduce("ann", liking=0.9)
    saved = ahead(YEAR).feel({"joy": 0.5}, cause="c")
    restored = ahead().restore(saved)
    assert restored == attrs.evolve(saved, at=clock())
    assert affect.bond(restored, "ann").liking == 0.9


def test_the_pure_functions_can_follow_a_clock_too(ahead, store, clock):
    wrong = ahead(YEAR).feel({"joy": 0.5}, cause="c")
    assert affect.follow_clock(wrong, clock()) == ahead().state() != wrong
