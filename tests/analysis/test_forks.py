"""Asking "what if?"."""

from datetime import timedelta

import attrs
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import affect
from affect import State, Temperament
from affect.events import Feel, Forget, Inspect, Observe, Regulate, Resolve
from affect.testing import assert_close
from affect.testing.strategies import events
from tests.support import NOON

HOUR = timedelta(hours=1)
WHAT_IF = Feel({"anger": 0.7}, cause="what if")


def worry(cause, hour):
    return Feel({"worry": 0.8}, cause=cause, at=hour * HOUR)


def history(run):
    return [(episode.cause, episode.is_open) for episode in run[-1].episodes]


@given(events(people=True).filter(len), st.data())
@settings(max_examples=40)
def test_a_fork_with_the_same_events_is_the_same(log, data):
    whole = affect.replay(log)
    cut = data.draw(st.integers(1, len(log)))
    assert whole[:cut].fork(log[cut:]) == whole
    assert whole.fork([], at=log[cut - 1].at, keep=True) == whole


@given(events(people=True).filter(len))
@settings(max_examples=40)
def test_states_that_are_worked_out_later_are_the_same(log):
    states = list(affect.replay(log))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("affect.analysis.moments._WHOLE", 0)
        assert list(affect.replay(log)) == states


@given(events(people=True).filter(len), st.data())
@settings(max_examples=40)
def test_an_unrelated_what_if_changes_no_other_episode(log, data):
    assume(all(event.action != "switch_temperament" for event in log))  # which may evict
    run = affect.replay(log)
    fork = run.fork([WHAT_IF], at=data.draw(st.sampled_from(log)).at, keep=True)
    assert [each for each in history(fork) if each[0] != "what if"] == history(run)


def test_a_fork_between_events():
    run = affect.replay([worry("a", 0), worry("b", 7)], State(at=NOON))
    rest = {"at": NOON + 4 * HOUR, "action": "regulate", "strategy": "rest"}
    fork = run.fork([rest], at=3 * HOUR)
    assert len(fork) == 2
    assert_close(fork[1], affect.regulate(run.at(4 * HOUR), "rest"))


@pytest.mark.parametrize("start", [State(), State(at=NOON), affect.decay(State(), 5 * HOUR)])
def test_kept_events_and_new_ones_happen_in_order_of_time(start):
    a, b, c = worry("a", 1), worry("b", 3), Observe(tool="bash", ok=False, at=6 * HOUR)
    run = affect.replay([a, b, Regulate("distance"), c], start)
    new = [Regulate("ground", at=2 * HOUR), worry("d", 3), Regulate("rest"), Inspect(at=9 * HOUR)]
    expected = affect.replay([a, new[0], b, Regulate("distance"), *new[1:3], c, new[3]], start)
    for fork in (
        run.fork(new, keep=True),
        run.fork([Regulate("ground"), *new[1:]], at=2 * HOUR, keep=True),
    ):
        assert fork.duration == 9 * HOUR
        for actual, wanted in zip(fork, expected, strict=True):
            assert_close(actual, wanted)


def test_kept_events_that_were_dated_afterwards():
    events = [worry("a", 1), worry("b", 3), Inspect(at=NOON), Resolve("ep-2", at=5 * HOUR)]
    fork = affect.replay(events).fork([WHAT_IF], at=2 * HOUR, keep=True)
    assert [(state.at - NOON) / HOUR for state in fork] == [-2, -1, 0, 0, 2]
    assert history(fork) == [("a", True), ("what if", True), ("b", False)]


def test_a_what_if_shifts_no_resolution():
    run = affect.replay([worry("a", 1), worry("b", 2), Resolve("ep-1", at=3 * HOUR)])
    fork = run.fork([WHAT_IF], at=0 * HOUR, keep=True)
    assert history(fork) == [("what if", True), ("b", True), ("a", False)]
    again = fork.fork([attrs.evolve(WHAT_IF, cause="and if")], at=HOUR / 2, keep=True)
    assert dict(history(again)) == {"what if": True, "and if": True, "b": True, "a": False}


@pytest.mark.parametrize(("last", "left"), [(Resolve, [("a", False)]), (Forget, [])])
def test_two_episodes_of_one_cause_stay_apart(last, left):
    run = affect.replay([worry("a", 1), Resolve("ep-1"), worry("a", 2), last("ep-2")])
    fork = run.fork([WHAT_IF], at=0 * HOUR, keep=True)
    assert history(fork) == [("what if", True), ("a", False), *left]


def test_an_evicted_episode_is_followed_too():
    start = State(temperament=Temperament(episode_limit=1))
    joy = Feel({"joy": 0.8}, cause="b", at=2 * HOUR)
    run = affect.replay([worry("a", 1), joy, Resolve("ep-1")], start)
    fork = run.fork([WHAT_IF], at=0 * HOUR, keep=True)
    assert affect.inspect(fork[-1]).feelings.keys() == {"anger", "joy"}


@pytest.mark.parametrize("sooner", [Resolve("ep-1"), Forget("ep-1")])
def test_a_kept_resolution_with_nothing_left_to_resolve_changes_nothing(sooner):
    run = affect.replay([worry("a", 1), worry("b", 3), Resolve("ep-1")])
    fork = run.fork([sooner], at=2 * HOUR, keep=True)
    assert fork[-1] == fork[-2]
