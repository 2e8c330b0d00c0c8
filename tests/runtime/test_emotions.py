"""`Emotions`: the same transitions, kept."""

import asyncio
import threading
from datetime import timedelta

import pytest

import affect
from affect import Appraisal, Emotions, InvalidInput
from affect.stores import MemoryStore
from tests.support import NOON

JOY = {"joy": 0.5}
CHANGES = [
    ("feel", [JOY], {"cause": "c", "appraisal": Appraisal(control=1)}, "ep-2"),
    ("reappraise", ["ep-1"], {"interpretation": "i", "feelings": JOY, "resolve": True}, "ep-1"),
    ("reappraise", ["ep-1"], {"interpretation": "i", "appraisal": Appraisal(control=1)}, "ep-1"),
    ("resolve", ["ep-1"], {"resolution": "r", "feelings": {"relief": 0.3}}, "ep-1"),
    ("regulate", ["rest"], {"reason": "r"}, "ep-2"),
    ("reset", [], {"reason": "r"}, "ep-2"),
    ("expect", ["g"], {"likelihood": 0.9, "importance": 1}, "ep-2"),
    ("forget", ["EP-1"], {}, "ep-1"),
    ("observe", [], {"model": "p/m", "ok": False}, "ep-2"),
]


@pytest.mark.parametrize(("action", "arguments", "options", "episode_id"), CHANGES)
def test_a_change_is_the_pure_transition_at_the_present(
    agent, clock, action, arguments, options, episode_id
):
    before = affect.decay(agent.state(), timedelta(hours=1))
    after = getattr(affect, action)(before, *arguments, **options)
    heard = []
    agent.subscribe(heard.append)
    clock.advance(hours=1)
    assert getattr(agent, action)(*arguments, **options) == (None if action == "observe" else after)
    assert agent.store.load("agent") == after
    assert heard == [
        affect.Change(action=action, episode_id=episode_id, before=before, after=after)
    ]


def test_listeners_run_unlocked_and_their_faults_harm_nothing(agent, caplog):
    heard = []
    agent.subscribe(lambda change: 1 / 0)
    agent.subscribe(lambda change: change.action == "feel" and agent.reset())
    unsubscribe = agent.subscribe(lambda change: heard.append(change.action))
    assert not agent.call(
        {"action": "feel", "cause": "c", "feelings": [{"name": "awe", "intensity": 1}]}
    ).is_error
    agent.observe(tool="bash", ok=True)
    agent.delete()
    unsubscribe()
    agent.reset()
    assert heard == ["reset", "feel", "delete"]
    assert "ZeroDivisionError" in caplog.text


def test_contexts_share_a_mood_and_not_their_feelings(agent, clock):
    away = Emotions("agent", store=agent.store, clock=clock, context="laptop").state()
    assert (away.mood, affect.inspect(away).feelings) == (agent.state().mood, {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"store": "a/directory"}, "store must be a Store"),
        ({"store": MemoryStore}, "got the class MemoryStore"),
        ({"clock": 12}, "clock must be callable"),
        ({"clock": lambda: 12}, "the clock's time must be a datetime"),
        ({"temperament": "warm"}, "temperament must be"),
        ({"profile": ""}, "profile must be text"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InvalidInput, match=message):
        Emotions("a", **options).state()


class Pause(Exception):
    pass


def observe_sync(emotions, error):
    with emotions.observing(tool="bash", ignore=Pause):
        if error:
            raise error


def observe_async(emotions, error):
    async def call():
        try:
            async with emotions.observing(tool="bash", ignore=Pause):
                await asyncio.sleep(0)
                if error:
                    raise error
        except BaseException as caught:
            return caught

    if caught := asyncio.run(call()):
        raise caught


@pytest.mark.parametrize("observe", [observe_sync, observe_async])
def test_observing(emotions, observe):
    for error in (ValueError("MARK"), Pause(), asyncio.CancelledError(), KeyboardInterrupt()):
        with pytest.raises(type(error)) as caught:
            observe(emotions, error)
        assert caught.value is error
        assert [(e.occurrences, e.is_open) for e in emotions.state().episodes] == [(1, True)]
    assert "MARK" not in str(affect.to_dict(emotions.state()))
    observe(emotions, None)
    assert not emotions.state().episodes[0].is_open


@pytest.mark.parametrize("options", [{"tool": print}, {"tool": "t", "ignore": [ValueError]}])
def test_observing_refuses_what_could_never_be_recorded(emotions, options):
    with pytest.raises(InvalidInput, match="must be"):
        emotions.observing(**options)


@pytest.mark.parametrize("ok", [False, 0, None])
def test_a_failure_that_raises_nothing(emotions, ok):
    with emotions.observing(model="p/m") as call:
        call.ok = ok
    assert emotions.status_line() == "concern 0.20"


@pytest.mark.parametrize("observe", [observe_sync, observe_async])
def test_observing_survives_a_store_fault(agent, path, observe, caplog):
    path.write_text('{"version": 9}')
    observe(agent, None)
    with pytest.raises(ValueError, match="the host's own"):
        observe(agent, ValueError("the host's own"))
    assert caplog.text.count("version 9") == 2


def test_observing_keeps_the_store_off_the_event_loop():
    threads = set()

    class Watched(MemoryStore):
        def load(self, agent):
            threads.add(threading.current_thread())

    observe_async(Emotions("a", store=Watched()), None)
    assert threads
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("name", ["careful", "curious", "resilient", "sensitive", "warm"])
def test_a_new_temperament_invents_no_mood(agent, store, clock, name):
    clock.advance(days=30)
    temperament = affect.Temperament.preset(name)
    changed = Emotions(agent.agent, store=store, clock=clock, temperament=temperament)
    assert changed.forget("ep-1").temperament == temperament
    assert changed.status_line() == "steady"


def test_a_new_temperament_keeps_the_mood_that_was(agent, store, clock):
    def lead(state):
        return state.mood.dimensions.valence - state.temperament.baseline.valence

    before = agent.state()
    warm = affect.Temperament.preset("warm")
    after = Emotions(agent.agent, store=store, clock=clock, temperament=warm).forget("ep-1")
    assert lead(after) == pytest.approx(lead(before)) != 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clock": lambda: 12}, "the clock's time"),
        ({"clock": lambda: NOON.replace(tzinfo=None)}, "with a time zone"),
    ],
)
def test_the_hosts_mistakes_are_not_blamed_on_the_model(agent, store, options, message):
    agent.feel(JOY, cause="a second episode")
    with pytest.raises(InvalidInput, match=message):
        Emotions(agent.agent, store=store, **options).call(
            {"action": "regulate", "strategy": "rest"}
        )


def test_explain_accounts_for_a_label_that_outlasts_its_feeling(emotions):
    assert str(emotions.explain()) == "No feeling is active."
    emotions.feel({"fear": 0.9}, cause="c")
    assert [reason.feeling for reason in emotions.explain()] == ["fear"]
    emotions.resolve("ep-1")
    assert emotions.status_line() == "steady, mood fear"
    assert str(emotions.explain()).startswith(
        'No feeling is active.\nmood: fear 0.11\n  from ep-1 "c", resolved\n'
    )
