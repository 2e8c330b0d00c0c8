"""A long trajectory works most of its states out on demand, and nobody can tell."""

import copy
import lzma
import pickle
import pickletools
import random
from datetime import timedelta
from itertools import accumulate

import pytest

import affect
from affect import InvalidInput, Population, State, Trajectory
from affect.events import Feel, Intervene, Observe, Reset
from tests.formats.test_migrations import pickled
from tests.support import NOON, ROOT

MINUTE = timedelta(minutes=1)
START = State(temperament=affect.Temperament.preset("sensitive", lifelike=True))


def story(count):
    dice = random.Random(0)
    for n in range(count):
        at, person = NOON + n * MINUTE, dice.choice(["ann", "bob"])
        call = {"tool": "bash", "ok": dice.random() < 0.5, "at": at}
        feeling = {dice.choice(["joy", "anger", "hope"]): dice.uniform(0.1, 1)}
        yield dice.choice(
            [
                Feel(feeling, cause=f"cause {n}", toward=person, audience=person, at=at),
                Observe(**call, output=str(dice.randrange(3)), session=person),
                Observe(**call, context=dice.choice(["home", "work"])),
                Intervene(session=person, at=at),
            ]
        )


def by_hand(events, start=START):
    return list(accumulate(events, lambda s, e: affect.step(s, e).after, initial=start))[1:]


@pytest.fixture(scope="module")
def events():
    return list(story(1450))


@pytest.fixture(scope="module")
def states(events):
    return by_hand(events)


@pytest.fixture
def long(events):
    return affect.replay(events, START)


def test_every_way_of_reading_gives_the_exact_states(long, states):
    for index in (1449, 1000, 1001, 1299, 1300, -7, 999):
        assert long[index] == states[index]
    assert list(long) == states
    assert list(reversed(long)) == states[::-1]
    assert long.at(1234.5 * MINUTE) == affect.decay(states[1234], MINUTE / 2)
    assert long == Trajectory(states) != long[:-1]
    assert hash(long) == hash(Trajectory(states))
    with pytest.raises(IndexError):
        long[1450]


def test_a_state_stays_the_same_object(long):
    held = long[1234]
    assert sum(1 for _ in long) == 1450
    assert long.at(1234 * MINUTE) is long[1200:][34] is held


@pytest.mark.parametrize("part", [slice(1234, None), slice(1111, 1402, 7), slice(5, 5)])
def test_a_slice_has_its_states_and_their_actions(long, states, events, part):
    assert list(long[part]) == states[part]
    assert [row["action"] for row in long[part].rows()] == [e.action for e in events[part]]


def test_a_slice_cannot_run_backward(long):
    with pytest.raises(InvalidInput, match="state 1 goes back"):
        long[::-1]


def test_a_fork_of_a_strided_slice(long, states):
    fork = long[1103::10].fork([Reset()], at=NOON + 1234 * MINUTE)
    assert list(fork) == [*states[1103:1234:10], affect.reset(affect.decay(states[1233], MINUTE))]
    assert fork.rows()[-1]["action"] == "reset"


def test_undated_events_are_dated_by_a_later_one():
    undated = [Feel({"joy": 0.5}, cause=f"cause {n}") for n in range(1150)]
    dated = affect.replay([*undated, Reset(at=NOON)])
    assert dated[1149] == affect.decay(by_hand(undated, State())[-1], NOON)
    assert dated == affect.replay(undated).fork([Reset(at=NOON)])
    assert dated[1149:].rows()[0]["episode_id"] == "ep-1150"


def test_a_bad_event_is_refused_at_once(events):
    with pytest.raises(InvalidInput, match="event 1451: there is no episode ep-9999"):
        affect.replay([*events, affect.events.Resolve("ep-9999")])


@pytest.mark.parametrize("clone", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy])
def test_it_can_be_pickled_and_copied(long, clone):
    assert clone(long[1399:]).rows() == long[1399:].rows()
    assert clone(long[990:1010]) == long[990:1010]


def test_a_pickle_of_format_3_opens_whole():
    old = pickled(3)["Trajectory"]
    assert repr(old) == "<Trajectory of 3 states over 2 h>"
    assert old == Trajectory(affect.from_dict(affect.to_dict(state)) for state in old)
    assert [row["action"] for row in old.fork([Reset()]).rows()] == [None, None, None, "reset"]


def test_a_pickle_of_format_4_works_out_its_states_from_its_events():
    data = (ROOT / "tests" / "fixtures" / "format-4-long-run.pickle.xz").read_bytes()
    old = pickle.loads(lzma.decompress(data))
    assert [state.at for state in old] == [NOON + n * MINUTE for n in range(990, 1130)]
    assert old == Trajectory(affect.from_dict(affect.to_dict(state)) for state in old)
    assert "cause 1125" in [episode.cause for episode in old[-1].episodes]


def test_a_pickled_population_of_format_5():
    data = (ROOT / "tests" / "fixtures" / "format-5-population.pickle.xz").read_bytes()
    old = pickle.loads(lzma.decompress(data))
    (late, dated), (long,) = old.groups.values()
    assert [row["action"] for row in late.rows()] == ["feel", "resolve"]
    assert [state.at for state in dated] == [NOON - 60 * MINUTE, NOON, NOON]
    assert long[-1].episodes[-1].occurrences == 377
    assert pickle.loads(pickle.dumps(old)) == old
    with pytest.raises(InvalidInput, match="needs the later events"):
        dated.fork([], at=MINUTE, keep=True)


def test_a_pickle_names_no_private_module(long):
    data = pickle.dumps(Population([long[:20], long[1190:1210:3]]), protocol=2)
    names = {name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"}
    assert {name.split()[0] for name in names if "affect" in name} == {"affect"}


def test_a_pickle_keeps_the_start_and_the_events():
    run = affect.replay([Feel({"joy": 0.8}, cause="c", at=5 * MINUTE), Reset(at=NOON)])
    clone = pickle.loads(pickle.dumps(run))
    assert (clone, clone.duration) == (run, 5 * MINUTE)
    assert clone.fork([], at=MINUTE, keep=True).rows() == run.rows()


def test_a_short_run_keeps_its_states_under_later_rules(long, monkeypatch):
    data, rows = pickle.dumps(long[:50]), long[:50].rows()
    monkeypatch.setattr("affect.analysis.moments.step", None)
    assert pickle.loads(data).rows() == rows
    monkeypatch.setattr("affect.analysis.moments.VERSION", 7)
    assert pickle.loads(data).rows() == rows


@pytest.mark.parametrize(("first", "factor"), [(900, 3), (1100, 30)])
def test_it_is_far_smaller_than_its_states(long, states, first, factor):
    """`benchmarks/scale.py` measures the memory itself."""
    part = slice(first, first + 100)
    assert len(pickle.dumps(long[part])) < len(pickle.dumps(states[part])) / factor
