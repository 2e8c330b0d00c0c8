"""What a log must hold to replay exactly, and what it must not hold."""

import json
from datetime import timedelta

import pytest

import affect
from affect import Emotions, InvalidInput, State, Temperament, events
from affect.stores import MemoryStore
from tests.support import NOON

JOY = {"joy": 0.5}


def recorded(emotions):
    lines = []
    emotions.subscribe(lambda c: lines.append(json.dumps(affect.to_dict(c.event))), every=True)
    return lines


def replayed(lines):
    return affect.replay(map(json.loads, lines))[-1]


def opened(state):
    return {each.cause: each.is_open for each in state.episodes}


def subagent(cause, second, *calls):
    state, lines = State(at=NOON + timedelta(seconds=second)), []
    for arguments in ({"action": "feel", "feelings": JOY, "cause": cause}, *calls):
        state, result = affect.call(state, arguments)
        lines.append(json.dumps(affect.to_dict(result.event)))
    return lines


RESOLVE = {"action": "resolve", "episodeId": "ep-1"}


def test_in_a_merged_log_each_subagent_resolves_its_own():
    lines = subagent("first", 0) + subagent("second", 1, RESOLVE)
    assert opened(replayed(lines)) == {"first": True, "second": False}


def test_two_subagents_with_one_cause_each_resolve_theirs():
    end = replayed(subagent("tests fail", 0, RESOLVE) + subagent("tests fail", 1, RESOLVE))
    assert [each.is_open for each in end.episodes] == [False, False]


def test_a_recorded_event_whose_episode_is_not_there_changes_nothing():
    feel, resolve = subagent("mine", 1, RESOLVE)
    other = subagent("other", 0)
    assert opened(replayed([*other, resolve])) == {"other": True}
    assert opened(replayed([feel, resolve, resolve])) == {"mine": False}


def test_a_bad_call_has_no_event_and_a_model_cannot_reset(emotions):
    for action in ("reset", "forget", "restore"):
        assert affect.call(State(), {"action": action})[1].event is None
    assert emotions.call({"action": "feel", "feelings": JOY, "cause": "c"}).event.at is not None


def test_a_call_quotes_only_its_own_session():
    state = affect.feel(State(session="a"), JOY, cause="SECRET")
    state, look = affect.switch_session(state, "b"), {"action": "inspect"}
    assert "SECRET" not in affect.call(state, look)[1].text
    assert "SECRET" in affect.call(state, look, share_causes=True)[1].text


def test_an_episode_can_be_named_by_its_cause(emotions):
    lines = recorded(emotions)
    for toward in ("ann", "bob"):
        emotions.feel(JOY, cause="a gift", toward=toward)
    emotions.feel(JOY, cause="SECRET")
    with pytest.raises(InvalidInput, match=r"2 episodes have that cause.*ep-1, ep-2"):
        emotions.resolve(cause="A gift")
    with pytest.raises(InvalidInput, match="no episode with that cause"):
        emotions.within(audience="ann").forget(cause="secret")
    emotions.resolve("ep-1")
    emotions.reappraise(cause="a gift", interpretation="a bribe", resolve=True)
    assert opened(emotions.forget(cause="secret")) == {"a gift": False}
    assert "secret" not in lines[-1].lower()
    assert replayed(lines) == emotions.store.load(emotions.key)


@pytest.mark.parametrize("name", [None, "ann"])
def test_restores_and_temperaments_replay(clock, name):
    store, lines = MemoryStore(), []
    for preset in ("warm", "careful"):
        emotions = Emotions("a", store=store, clock=clock, temperament=Temperament.preset(preset))
        emotions = emotions.user(name) if name else emotions
        new = recorded(emotions)
        emotions.within(audience="bob").feel(JOY, cause="a guest")
        saved = emotions.feel(JOY, cause=preset)
        clock.advance(hours=1)
        emotions.feel({"anger": 1}, cause="undone")
        emotions.restore(saved)
        lines += new
    assert replayed(lines) == store.load(emotions.key)
    assert affect.inspect(replayed(lines)).feelings.keys() == {"joy"}


@pytest.mark.parametrize("is_alone", [True, False])
def test_a_recorded_restore_holds_only_what_went_back(emotions, is_alone):
    lines = recorded(emotions)
    ann, bob, cy = (emotions.within(audience=n, session=n) for n in ("ann", "BOB", "CY"))
    for each in (bob, cy):
        each.feel(JOY, cause=f"{each.audience} said", toward=each.audience)
        each.react("distress")
    emotions.feel({"anger": 1}, cause="OWNER", toward="BOB")
    saved = ann.feel(JOY, cause="hello", toward="ann")
    ann.react("insult")
    if not is_alone:
        emotions.forget_person("CY")
    ann.restore(saved)
    assert [word for word in ("hello", "BOB", "CY", "OWNER") if word in lines[-1]] == ["hello"]
    emotions.restore(saved)
    assert ("CY" in lines[-1]) == is_alone
    assert replayed(lines) == emotions.store.load(emotions.key)
    # Applied later, it still undoes no erasure.
    emotions.forget_person("BOB")
    assert "BOB" not in json.dumps(affect.to_dict(emotions.apply(json.loads(lines[-2])).after))


@pytest.mark.parametrize("key", ["audiance", "Audience", "audiences", "sesion", "sessoin"])
def test_a_slip_in_a_private_key_is_refused(key):
    line = {"action": "feel", "feelings": JOY, "cause": "c"}
    with pytest.raises(InvalidInput, match="did you mean"):
        affect.step(State(), line | {key: "ann"})
    assert affect.step(State(), line | {"session_id": "x", "version": 6}).episode_id == "ep-1"


def test_reprs_name_the_tool():
    state = State()
    for _ in range(3):
        step = affect.step(state, events.Observe(tool="deploy", ok=False, output="SECRET"))
        state = step.after
    for shown in map(repr, (step.event, state.episodes[0], affect.inspect(state))):
        assert ("deploy" in shown, "SECRET" in shown) == (True, False)
