"""What each released format wrote opens whole. `tests/fixtures` never changes; it only grows."""

import json
import lzma
import pickle
from datetime import timedelta

import pytest

import affect
from affect import Episode, InvalidInput
from affect.testing import assert_close
from tests.support import ROOT, assert_whole, places, python, with_value

FIXTURES = ROOT / "tests" / "fixtures"


def document(name):
    return json.loads((FIXTURES / name).read_bytes())


def pickled(version):
    return pickle.loads((FIXTURES / f"format-{version}-records.pickle").read_bytes())


def test_the_largest_state_of_format_3(store):
    data = lzma.decompress((FIXTURES / "format-3-largest.json.xz").read_bytes())
    path = store.path("largest")
    path.parent.mkdir()
    path.write_bytes(data)
    emotions = affect.Emotions("largest", store=store, clock=lambda: store.load("largest").at)
    assert_whole(affect.to_dict(store.load("largest")) | {"agent": "largest"}, json.loads(data))
    emotions.observe(tool="t", ok=True)
    assert (len(emotions.state().episodes), path.read_bytes() == data) == (300, True)
    emotions.expect("a goal", likelihood=0.9)
    upgraded = json.loads(path.read_bytes())
    assert (upgraded["version"], len(upgraded["episodes"])) == (4, 301)


@pytest.mark.parametrize("version", [3, 4])
def test_an_archived_episode(version):
    data = document(f"format-{version}-episode.json")
    episode = affect.from_dict(data, kind=Episode)
    assert_whole(affect.to_dict(episode), data)
    assert episode in affect.from_dict(document(f"format-{version}.json")).episodes


@pytest.mark.parametrize("name", ["format-4.json", "format-4-undated.json"])
def test_a_file_of_format_4(name):
    data = document(name)
    state = affect.from_dict(data)
    assert affect.to_dict(state) | {"agent": data["agent"]} == data
    assert [(bond.person, bond.stage) for bond in affect.bonds(state)] == [
        ("ann", "friend"),
        ("bob", "wary"),
    ]
    assert affect.inspect(affect.switch_session(state, "chat")).stuck == "change_approach"


def test_a_log_of_format_4():
    expected = affect.from_dict(document("format-4.json"))
    start = affect.State(temperament=expected.temperament)
    assert_close(affect.replay(FIXTURES / "format-4-log.jsonl", start)[-1], expected)


@pytest.mark.parametrize("version", [3, 4])
def test_pickles_hold_what_the_files_do(version):
    records, state = pickled(version), affect.from_dict(document(f"format-{version}.json"))
    assert all(type(record).__name__ == name for name, record in records.items())
    assert (records["State"], records["Affect"]) == (state, state.affects[-1])
    assert records["Episode"] in state.episodes
    assert records["Feeling"] in state.affects[-1].feelings
    assert records["Reading"].streaks == affect.inspect(state).streaks
    assert records["Explanation"].reasons == affect.explain(state).reasons
    assert records["Change"].after.episodes[-1].cause == "a pickled change"
    assert records["Trajectory"].at(timedelta(hours=1)) == affect.decay(state, timedelta(hours=1))
    assert affect.feel(affect.State(temperament=records["Temperament"]), {"zest": 1}, cause="c")
    for record in records.values():
        assert pickle.loads(pickle.dumps(record)) == record
        assert str(record)
        assert repr(record)


def test_old_pickles_load_in_a_process_that_has_imported_nothing():
    program = """if True:
        import pickle, sys
        print(*pickle.load(open(sys.argv[1], "rb")))
        emotions = pickle.load(open(sys.argv[2], "rb"))
        print(emotions.within(session="s").agent, emotions.audience)
    """
    names = ("format-3-records.pickle", "format-3-emotions.pickle")
    records, agent = python("-c", program, *(FIXTURES / n for n in names)).stdout.splitlines()
    assert (len(records.split()), agent) == (16, "pickled None")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 5}, "from 3 to 4, got 5"),
        ({"version": 2}, "got 2"),
        ({"version": 4}, "State lacks the field 'sessions'"),
    ],
)
def test_another_version_is_refused(change, message):
    with pytest.raises(InvalidInput, match=message):
        affect.from_dict(document("format-3.json") | change)


def test_any_missing_field_or_wrong_type_of_format_4_is_refused():
    data = document("format-4.json")
    del data["agent"]
    for place, value in places(data):
        wrong = [float("nan"), [[]], {"a": 1}, "" if isinstance(value, bool) else 1e300]
        for replacement in wrong + [...] * isinstance(place[-1], str):
            with pytest.raises(InvalidInput):
                affect.from_dict(with_value(data, place, replacement))
