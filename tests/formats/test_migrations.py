"""What each released format wrote opens whole. `tests/fixtures` never changes; it only grows."""

import json
import lzma
import pickle
from datetime import timedelta

import attrs
import pytest

import affect
from affect import Episode, InvalidInput
from affect.testing import assert_close
from tests.support import ROOT, assert_whole, places, python, with_value

FIXTURES = ROOT / "tests" / "fixtures"
PASSING = ("Reading", "Explanation", "Reason", "Change", "ToolResult")


def document(name):
    return json.loads((FIXTURES / name).read_bytes())


def without_grudges(data):
    """Drop what the migration brings to the state's date, which another test checks."""
    for bond in data["ties"]:
        if min(bond["liking"], bond["trust"]) < 0:
            for field in ("liking", "trust", "updated_at", "grievances"):
                bond.pop(field, None)
    return data


def pickled(version):
    """The records in a pickle, without the readings and changes, which nobody keeps."""

    class Skipped:
        def __setstate__(self, fields):
            pass

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            return Skipped if name in PASSING else super().find_class(module, name)

    with open(FIXTURES / f"format-{version}-records.pickle", "rb") as file:
        return {name: each for name, each in Unpickler(file).load().items() if name not in PASSING}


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
    assert (upgraded["version"], len(upgraded["episodes"])) == (6, 301)


@pytest.mark.parametrize("version", [3, 4, 5, 6])
def test_an_archived_episode(version):
    data = document(f"format-{version}-episode.json")
    episode = affect.from_dict(data, kind=Episode)
    assert_whole(affect.to_dict(episode), data)
    assert episode in affect.from_dict(document(f"format-{version}.json")).episodes


@pytest.mark.parametrize("name", ["format-4.json", "format-4-undated.json"])
def test_a_file_of_format_4(name):
    data = document(name)
    state = affect.from_dict(data)
    for bond in data["ties"]:  # counts that have become rooms
        del bond["gains"], bond["losses"]
    without_grudges(data)
    for session in data["sessions"]:  # a flag that has become seconds
        session["calls"] = [[*call[:-1], 20 * call[-1]] for call in session["calls"]]
    assert_whole(affect.to_dict(state) | {"agent": data["agent"]}, data)
    assert [(bond.person, bond.stage) for bond in affect.bonds(state)] == [
        ("ann", "friend"),
        ("bob", "wary"),
    ]
    assert affect.inspect(affect.switch_session(state, "chat")).stuck == "change_approach"


def test_a_log_of_format_4():
    expected = affect.from_dict(document("format-4.json"))
    start = affect.State(temperament=expected.temperament)
    end = affect.replay(FIXTURES / "format-4-log.jsonl", start)[-1]
    assert [(e.id, e.cause, e.audience, e.toward, e.occurrences) for e in end.episodes] == [
        (e.id, e.cause, e.audience, e.toward, e.occurrences) for e in expected.episodes
    ]
    assert [(each.name, each.level) for each in end.sessions if each.name] == [
        (each.name, each.level) for each in expected.sessions if each.name
    ]


@pytest.mark.parametrize("version", [3, 4])
def test_pickles_hold_what_the_files_do(version):
    records, state = pickled(version), affect.from_dict(document(f"format-{version}.json"))
    assert all(type(record).__name__ == name for name, record in records.items())
    assert (records["State"], records["Affect"]) == (state, state.affects[-1])
    assert records["Episode"] in state.episodes
    assert records["Feeling"] in state.affects[-1].feelings
    later = attrs.evolve(records["Trajectory"].at(timedelta(hours=1)), ties=state.ties)
    assert (records["Trajectory"][0], later) == (state, affect.decay(state, timedelta(hours=1)))
    assert affect.feel(affect.State(temperament=records["Temperament"]), {"zest": 1}, cause="c")
    for record in records.values():
        assert pickle.loads(pickle.dumps(record)) == record
        assert str(record)
        assert repr(record)


def test_a_room_of_format_4_keeps_its_people_and_stays_stuck():
    """It has one name in two Unicode forms, and failures that no session judged."""
    state = affect.from_dict(document("format-4-room.json"))
    assert [(bond.person, bond.stage) for bond in affect.bonds(state)] == [
        ("Jos\u00e9", "friend"),
        ("bob", "wary"),
    ]
    assert affect.bond(state, "bob").liking == pytest.approx(-0.144, abs=1e-5)
    assert affect.inspect(state).streaks == {
        "ep-4": "stop_and_report",
        "ep-5": "stop_and_report",
        "ep-6": "change_approach",
    }
    loop = affect.inspect(affect.switch_session(state, "chat")).loop
    assert (loop.tool, loop.repeats) == ("bash", 6)
    assert affect.inspect(affect.observe(state, tool="fetch", ok=True)).streaks.keys() == {
        "ep-4",
        "ep-6",
    }
    assert "Jos" not in json.dumps(affect.to_dict(affect.forget_person(state, "Jose\u0301")))


def test_a_pickled_room_of_format_4_with_its_events_and_trajectory():
    kept = pickle.loads((FIXTURES / "format-4-room.pickle").read_bytes())
    assert kept["state"] == affect.from_dict(document("format-4-room.json"))
    replayed = affect.replay(kept["events"], affect.State(temperament=kept["state"].temperament))
    assert replayed[-1].episodes[-1].cause == kept["trajectory"][-1].episodes[-1].cause == "he sang"
    assert all(hash(event) == hash(attrs.evolve(event)) for event in kept["events"])


def test_an_old_pickle_loads_in_a_process_that_has_imported_nothing():
    program = "import pickle, sys; print(*pickle.load(open(sys.argv[1], 'rb')))"
    done = python("-c", program, FIXTURES / "format-4-room.pickle")
    assert done.stdout == "state events trajectory\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 7}, "from 3 to 6, got 7"),
        ({"version": 2}, "got 2"),
        ({"version": 4}, "State lacks the field 'sessions'"),
    ],
)
def test_another_version_is_refused(change, message):
    with pytest.raises(InvalidInput, match=message):
        affect.from_dict(document("format-3.json") | change)


@pytest.mark.parametrize("name", ["", "-undated", "-lag", "-user"])
def test_a_file_of_format_5(name):
    data = document(f"format-5{name}.json")
    state = affect.from_dict(data)
    del data["lag"]
    assert_whole(affect.to_dict(state) | {"agent": data["agent"]}, without_grudges(data))


def test_bonds_of_format_5_read_as_they_did_and_comfort_goes_on():
    state = affect.from_dict(document("format-5-lag.json"))
    assert [x for bond in affect.bonds(state) for x in (bond.liking, bond.trust)] == pytest.approx(
        [0.79685026, 0.55874011, -0.12703693, -0.08026994, -0.71433047, -0.39685026]
    )
    assert "hard time" in affect.prompt_block(
        affect.switch_audience(state, "ann"), mode="character"
    )
    kept = pickle.loads((FIXTURES / "format-5-lag.pickle").read_bytes())
    assert (kept["state"], kept["episode"]) == (state, state.episodes[-1])
    assert kept["temperament"] == affect.Temperament.preset("warm")


def test_a_users_save_of_format_5_goes_back_to_them_alone(store):
    saved = pickle.loads((FIXTURES / "format-5-lag.pickle").read_bytes())["user"]
    keeper = affect.Emotions("keeper", store=store, clock=lambda: saved.at)
    assert keeper.user("eve").restore(saved).episodes == saved.episodes
    with pytest.raises(InvalidInput, match="another user's"):
        keeper.user("bob").restore(saved)


def test_a_pickle_and_a_log_of_format_5():
    state = affect.from_dict(document("format-5.json"))
    kept = pickle.loads((FIXTURES / "format-5.pickle").read_bytes())
    start = affect.State(temperament=state.temperament)
    assert kept["state"] == kept["trajectory"][-1] == state
    for log in (kept["events"], FIXTURES / "format-5-log.jsonl"):
        end = affect.replay(log, start)[-1]
        assert [(e.id, e.cause, e.audience, e.toward, e.is_open) for e in end.episodes] == [
            (e.id, e.cause, e.audience, e.toward, e.is_open) for e in state.episodes
        ]
        assert [(s.name, s.calls) for s in end.sessions] == [
            (s.name, s.calls) for s in state.sessions
        ]


@pytest.mark.parametrize("name", ["", "-undated", "-user"])
def test_a_file_of_format_6(name):
    data = document(f"format-6{name}.json")
    assert affect.to_dict(affect.from_dict(data)) | {"agent": data["agent"]} == data


def test_a_pickle_and_a_log_of_format_6():
    state = affect.from_dict(document("format-6.json"))
    kept = pickle.loads(lzma.decompress((FIXTURES / "format-6.pickle.xz").read_bytes()))
    assert kept["state"] == kept["trajectory"][-1] == state
    assert kept["temperament"] == state.temperament
    for log in (kept["events"], FIXTURES / "format-6-log.jsonl"):
        assert_close(affect.replay(log)[-1], state)
    (run,) = kept["population"].groups[0.5]
    assert (len(run), run.duration, run[-1].episodes[-1].cause) == (
        1150,
        timedelta(hours=1150),
        "1",
    )
    assert [each.tool for log in kept["scan"].logs for each in log.stretches] == ["make"]


def test_new_pickles_name_no_module_but_affect():
    state = affect.from_dict(document("format-5.json"))
    records = [state, state.temperament, state.mood, *state.affects, *state.episodes]
    records += [state.mood.dimensions, affect.events.Restore(state), affect.Feeling("joy", 1)]
    data = pickle.dumps(records)
    assert (b"affect." in data, pickle.loads(data)) == (False, records)


@pytest.mark.parametrize("name", ["format-4.json", "format-6.json"])
def test_any_missing_field_or_wrong_type_is_refused(name):
    data = document(name)
    del data["agent"]
    for place, value in places(data):
        wrong = [float("nan"), [[]], {"a": 1}, "" if isinstance(value, bool) else 1e300]
        for replacement in wrong + [...] * isinstance(place[-1], str):
            with pytest.raises(InvalidInput):
                affect.from_dict(with_value(data, place, replacement))
