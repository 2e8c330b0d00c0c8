"""Events: one step for every transition, and a log line for every event."""

import inspect
import json
import pickle
from datetime import timedelta

import attrs
import pytest

import affect
from affect import Appraisal, InvalidInput, State, events
from affect.core.events import BY_ACTION
from tests.support import NOON

HOUR = timedelta(hours=1)
JOY = {"joy": 0.5}
DETAILS = {"arguments": {}, "output": "error", "batch": 1}


def start():
    state = affect.introduce(State(at=NOON), "ann", liking=0.5)
    state = affect.feel(state, {"doubt": 0.5}, cause="first", toward="ann")
    return affect.observe(state, tool="make", ok=False, output="no rule")


# Each event, by its function's arguments, with the episode that it concerns.
CASES = [
    ("feel", [JOY], {"cause": "MARK", "appraisal": Appraisal(control=1), "toward": "MARK"}, "ep-3"),
    ("observe", [], {"tool": "MARK", "ok": False} | DETAILS, "ep-3"),
    ("observe", [], {"tool": "make", "ok": None, "output": ""}, None),
    ("observe", [], {"model": "MARK", "ok": True}, None),
    ("expect", ["MARK"], {"likelihood": 0, "importance": 1}, "ep-3"),
    ("reappraise", ["EP-1"], {"interpretation": "MARK", "feelings": JOY, "resolve": True}, "ep-1"),
    ("resolve", ["ep-1"], {"resolution": "MARK", "feelings": JOY}, "ep-1"),
    ("regulate", ["Seek clarity"], {"reason": "MARK"}, "ep-3"),
    ("reset", [], {"reason": "MARK"}, "ep-3"),
    ("forget", ["ep-2"], {}, "ep-2"),
    ("intervene", [], {}, None),
    ("introduce", ["MARK"], {"liking": 0, "trust": -1, "familiarity": 1}, None),
    ("witness", ["ann"], {"fortune": -1, "cause": "MARK"}, "ep-3"),
    ("forget_person", ["ann"], {}, None),
    ("feel", [JOY], {"cause": "c", "toward": "ann", "significance": 5}, "ep-3"),
    ("forgive", ["ann"], {"share": 0.5}, None),
    ("react", ["Good news"], {"strength": 1, "by": "MARK"}, "ep-3"),
    ("mark_stuck", ["stop_and_report"], {}, None),
    ("end_session", [], {}, None),
    ("mark_stopped", [], {}, None),
    ("resolve", [], {"cause": " First"}, "ep-1"),
    ("forget", [], {"cause": "make"}, "ep-2"),
    ("witness", ["ann"], {"fortune": -1, "cause": "MARK", "by": "MARK"}, "ep-3"),
    ("switch_temperament", [affect.Temperament.preset("professional")], {}, None),
    ("restore", [State(at=NOON)], {"resume": True}, None),
]  # fmt: skip
each_case = pytest.mark.parametrize(("action", "positional", "options", "episode_id"), CASES)


def test_every_event_is_covered_and_has_its_functions_arguments():
    assert {case[0] for case in CASES} | {"inspect", "verdict"} == BY_ACTION.keys()
    assert {kind.__name__ for kind in BY_ACTION.values()} | {"Event"} == set(events.__all__)
    for action in BY_ACTION.keys() - {"observe", "inspect", "verdict"}:
        _, *theirs = inspect.signature(getattr(affect, action)).parameters.values()
        ours = inspect.signature(BY_ACTION[action]).parameters
        assert [
            name for name in BY_ACTION[action]._arguments if name not in ("digest", "part")
        ] == [each.name for each in theirs]
        assert all((ours[p.name].kind, ours[p.name].default) == (p.kind, p.default) for p in theirs)


@each_case
def test_a_step_is_decay_and_then_the_function(action, positional, options, episode_id):
    event = BY_ACTION[action](*positional, **options, at=NOON + HOUR)
    before = affect.decay(start(), HOUR)
    after = getattr(affect, action)(before, *positional, **options)
    step = affect.step(start(), event)
    assert (step.before, step.after, step.episode_id) == (before, after, episode_id)
    assert affect.step(start(), step.event) == step


@each_case
def test_emotions_has_a_method_for_each(action, positional, options, episode_id, emotions):
    emotions.restore(affect.switch_context(start(), "default"))
    expected = getattr(affect, action)(emotions.state(), *positional, **options)
    if action == "switch_temperament":  # which is an argument of `Emotions`
        emotions.apply(events.SwitchTemperament(*positional))
    else:
        getattr(emotions, action)(*positional, **options)
    assert emotions.state() == expected


@each_case
def test_an_event_survives_its_log_line(action, positional, options, episode_id):
    place = {"at": NOON, "context": "MARK", "session": "MARK"}
    event = BY_ACTION[action](*positional, **options, **place)
    line = json.loads(json.dumps(affect.to_dict(event)))
    assert (line["version"], affect.from_dict(line, kind=events.Event)) == (6, event)
    assert pickle.loads(pickle.dumps(event)) == attrs.evolve(event) == event
    assert hash(attrs.evolve(event)) == hash(event)
    assert ("MARK" in repr(event)) == ("MARK" in (options.get("tool"), options.get("model")))


def test_the_lines_themselves():
    assert affect.to_dict(events.Feel({"Joy": 0.5}, cause="c", at=NOON, audience="ann")) == {
        "version": 6,
        "at": "2026-01-05T12:00:00+00:00",
        "action": "feel",
        "feelings": JOY,
        "cause": "c",
        "audience": "ann",
    }
    line = affect.to_dict(events.Observe(tool="t", ok=None, output=""))
    assert line == {"version": 6, "type": "tool", "name": "t", "ok": None, "result": "e3b0c442"}
    assert repr(events.Feel(JOY, cause="c")) == "Feel(feelings={'joy': 0.5}, cause=...)"


def test_a_context_stays_and_a_session_or_audience_does_not():
    event = events.Observe(tool="t", ok=False, context="laptop", session="s", audience="ann")
    after = affect.step(State(), event).after
    assert (after.context, after.session, after.audience) == ("laptop", None, None)
    assert [(each.name, each.context) for each in after.sessions] == [("s", "laptop")]
    after = affect.step(State(audience="bob"), events.Feel(JOY, cause="c")).after
    assert (after.audience, after.episodes[0].audience) == ("bob", "bob")
    looked = affect.step(after, events.Inspect(audience="ann"))
    assert looked.after is looked.before is after


def test_an_event_keeps_a_copy_of_its_feelings():
    feelings = dict(JOY)
    event = events.Feel(feelings, cause="c")
    feelings.clear()
    assert event.feelings == JOY


@pytest.mark.parametrize(
    ("line", "event"),
    [
        ({"action": "Feel", "feelings": JOY, "cause": "c"}, events.Feel(JOY, cause="c")),
        ({"action": "resolve", "episode_id": "ep-1"}, events.Resolve("ep-1")),
        ({"action": "forget", "episodeId": "ep-1"}, events.Forget("ep-1")),
        ({"tool": "t", "ok": False}, events.Observe(tool="t", ok=False)),
        ({"action": "observe", "model": "m", "ok": True}, events.Observe(model="m", ok=True)),
        ({"action": "inspect", "episode_id": 7, "tool": "ignored"}, events.Inspect()),
    ],
)
def test_pythons_spellings_and_the_tools(line, event):
    assert affect.step(start(), line).event == event


@pytest.mark.parametrize("version", [{}, {"version": 4}, {"version": 5}, {"version": "1.2.0"}])
def test_a_lines_keys_count_with_or_without_a_version(version):
    line = {"action": "feel", "feelings": JOY, "cause": "MARK", "audience": "ann"} | version
    assert affect.forget_person(affect.step(State(), line).after, "ann").episodes == ()


@pytest.mark.parametrize("version", [7, 7.0, "7"])
def test_a_line_of_a_newer_version_is_refused(version):
    with pytest.raises(InvalidInput, match="reads up to 6"):
        affect.step(State(), {"version": version, "action": "inspect"})


@pytest.mark.parametrize(
    "event",
    [
        events.Feel(JOY, cause="c"),
        events.Resolve("ep-1", feelings=JOY),
        events.Reappraise("ep-1", interpretation="i", feelings=JOY),
    ],
)
def test_an_events_feelings_are_frozen(event):
    for each in (event, pickle.loads(pickle.dumps(event))):
        for change in (
            lambda f: f.update(joy=1),
            lambda f: f.__setitem__("a", 1),
            lambda f: f.clear(),
        ):
            with pytest.raises(TypeError, match="cannot be changed"):
                change(each.feelings)
        assert {each.feelings: 1}[event.feelings]


def test_a_subclass_of_an_event_is_refused(emotions):
    class Wave(events.Event):
        action = "wave"

    class Louder(events.Feel):
        pass

    for event in (Wave(), Louder(JOY, cause="c"), events.Event()):
        for use in (lambda e: affect.step(State(), e), emotions.apply, affect.to_dict):
            with pytest.raises(InvalidInput, match=r"a class in affect\.events"):
                use(event)


@pytest.mark.parametrize("at", [timedelta(), HOUR, timedelta(days=400, microseconds=1)])
def test_a_time_may_be_a_timedelta_from_an_undated_states_start(at):
    event = events.Feel(JOY, cause="c", at=at)
    step = affect.step(State(), json.loads(json.dumps(affect.to_dict(event))))
    assert (step.event, step.after.elapsed) == (event, at)
    assert affect.step(step.after, event).after.elapsed == at
    with pytest.raises(InvalidInput, match="must be a datetime"):
        affect.step(start(), event)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: events.Feel({"joy": 2}, cause="c"), "intensity must be"),
        (lambda: events.Feel(JOY, cause=None), "cause must be text"),
        (lambda: events.Reset(at=NOON.replace(tzinfo=None)), "with a time zone"),
        (lambda: events.Reset(audience=""), "audience must be text"),
        (lambda: events.Regulate("scream"), "strategy must be one of"),
        (lambda: events.Witness("ann", fortune=-2, cause="c"), "fortune must be"),
        (lambda: events.Introduce("ann", familiarity=-0.1), "from 0 to 1"),
        (lambda: events.Observe(tool="t", ok=None), "ok must be true or false"),
        (
            lambda: affect.from_dict(affect.to_dict(events.Reset())),
            "kind=affect.events.Event",
        ),
        (lambda: affect.step(State(), "feel"), "must be an object"),
        (
            lambda: affect.step(
                State(), {"version": 5, "tool": "t", "action": "observe", "output": ""}
            ),
            "ok must be",
        ),
        (
            lambda: affect.step(State(), {"version": 5, "action": "reset", "toward": "a"}),
            "does not take toward",
        ),
        (lambda: affect.replay([{"action": "reset"}]), "event 1: at must be a time"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InvalidInput, match=message):
        attempt()
