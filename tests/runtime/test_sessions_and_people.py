"""`Emotions` with events, sessions and audiences; undoing; and copies of it."""

import copy
import json
import pickle
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta

import pytest

import affect
from affect import Emotions, InvalidInput, events
from affect.stores import FileStore

JOY = {"joy": 0.5}


def test_apply_fills_in_what_an_event_leaves_out(agent, clock):
    clock.advance(hours=1)
    step = agent.within(session="s", audience="ann").apply(events.Feel(JOY, cause="c"))
    place = {"at": clock(), "context": step.after.context, "session": "s", "audience": "ann"}
    assert (step.event, step.episode_id) == (events.Feel(JOY, cause="c", **place), "ep-2")
    assert (step.before.audience, step.after.audience, step.after.session) == ("ann", "ann", "s")
    stored = agent.store.load(agent.key)
    assert (stored.audience, stored.session, stored.episodes) == (None, None, step.after.episodes)


def test_an_event_with_a_time_happens_then(emotions, emotions_clock):
    then = emotions_clock() - timedelta(hours=7)
    assert (
        emotions.apply({"at": then, "action": "feel", "feelings": JOY, "cause": "c"}).after.at
        == then
    )
    assert emotions.inspect().feelings == {"joy": 0.25}
    with pytest.raises(InvalidInput, match="no episode ep-9") as caught:
        emotions.apply(events.Resolve("ep-9"))
    assert type(caught.value) is InvalidInput


def test_within_changes_only_what_is_named_and_shares_listeners(agent):
    heard = []
    both = agent.within(session="s").within(audience="ann")
    agent.subscribe(heard.append)
    assert (both.session, both.audience, agent.session, agent.audience) == ("s", "ann", None, None)
    assert (both.within(audience=None).session, both.within(audience=None).audience) == ("s", None)
    both.feel(JOY, cause="c", toward="ann")
    assert [(change.event.audience, change.after.audience) for change in heard] == [("ann", None)]
    assert both.bonds() == agent.bonds() == (agent.bond("ann"),)
    assert "a first episode" not in both.report() + both.call({"action": "inspect"}).text
    assert agent.within(audience="bob").expression()["happy"] < agent.expression()["happy"]


def test_every_adds_the_changes_that_touch_no_episode(emotions):
    usual, every = [], []
    emotions.subscribe(lambda change: usual.append(change.action))
    emotions.subscribe(lambda change: every.append(change.action), every=True)
    for _ in range(2):
        emotions.expect("g", likelihood=0.9)
        emotions.observe(tool="t", ok=True, output="text")
    emotions.intervene()
    emotions.introduce("ann")
    emotions.forget_person("ann")
    assert usual == ["expect", "forget_person"]
    assert every == [*["expect", "observe"] * 2, "intervene", "introduce", "forget_person"]


def test_what_changes_nothing_writes_nothing(store):
    emotions = Emotions("a", store=store, session="s")
    emotions.intervene()
    emotions.observe(model="m", ok=True)
    emotions.apply(events.Inspect())
    emotions.within(session=None).apply(events.Observe(tool="t", ok=True))
    assert not store.path("a").parent.exists()


def stages(emotions, errors, **options):
    for error in errors:
        with pytest.raises(ValueError, match="MARK"), emotions.observing(tool="t", **options):
            raise ValueError(f"MARK {error}")
    assert "MARK" not in json.dumps(affect.to_dict(emotions.state()))
    return emotions.inspect().stuck, len(emotions.state().sessions)


def test_observing_keeps_an_exception_only_with_details_or_a_session(emotions):
    assert stages(emotions.within(session="s"), "abc") == (None, 1)
    assert stages(emotions, "abc", arguments={"n": 1}) == (None, 2)
    assert stages(emotions, "abc") == ("change_approach", 2)


def test_observing_takes_an_output_and_the_arguments_as_they_were(emotions):
    def look(names):
        for name in names:
            arguments = {"path": name}
            with emotions.observing(tool="read", arguments=arguments) as call:
                call.output = arguments.clear() or "text"
        return emotions.inspect().stuck

    assert (look("abcde"), look("eee")) == (None, "change_approach")


def test_forgetting_a_person_deletes_the_backups(agent, path):
    agent.within(audience="MARK").feel(JOY, cause="MARK's secret", toward="MARK")
    path.write_bytes(path.read_bytes()[:-2])
    agent.within(audience="MARK").feel(JOY, cause="MARK's second")
    assert len(list(path.parent.glob("*.corrupt-*"))) == 1
    assert agent.within(audience="MARK").forget_person("MARK").audience == "MARK"
    assert not any(b"MARK" in each.read_bytes() for each in path.parent.iterdir())


def test_restore_leaves_only_the_restored_states_effects(agent, store, clock):
    ann, heard = agent.within(session="s", audience="ann"), []
    saved = ann.state()
    ann.feel({"anger": 0.9}, cause="a reply that is taken back", toward="ann")
    Emotions("agent", store=store, clock=clock).observe(tool="t", ok=False, output="x")
    agent.subscribe(heard.append)
    clock.advance(hours=7)
    restored = ann.restore(saved)
    assert restored == ann.state()
    assert (affect.inspect(restored).feelings, restored.ties, restored.sessions) == (
        {"joy": 0.25},
        (),
        (),
    )
    (change,) = heard
    assert (change.action, len(change.before.episodes), change.after) == (
        "restore",
        3,
        store.load("agent"),
    )
    assert change.after.audience is None
    assert agent.feel(JOY, cause="another reply").episodes[-1].id == "ep-4"


def test_restoring_an_undated_state_dates_it(emotions):
    emotions.restore(affect.feel(affect.State(), JOY, cause="c"))
    assert emotions.status_line() == "joy 0.50"
    with pytest.raises(InvalidInput, match="state must be"):
        emotions.restore({})


def test_a_new_pace_does_not_reach_back_into_a_bond(agent, store, clock):
    agent.introduce("ann", liking=-0.8)
    clock.advance(days=90)
    quick = Emotions("agent", store=store, clock=clock, temperament=affect.Temperament(pace=100))
    assert affect.bond(quick.reset(), "ann").liking == pytest.approx(-0.4)


def test_a_deep_copy_outlives_its_original(tmp_path):
    for number in range(8):
        original = Emotions(str(number), store=FileStore(tmp_path))
        for cause in "abcde":
            original.feel(JOY, cause=cause)
        twin = copy.deepcopy(original)
        del original
        for cause in "fg":
            assert twin.feel(JOY, cause=cause) == FileStore(tmp_path).load(str(number))


def test_copies_keep_listeners_and_pickles_do_not(agent):
    heard = []
    agent.subscribe(lambda change: heard.append(change.action))
    for twin in (copy.copy(agent), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        twin.reset()
    assert heard == ["reset", "reset"]


def test_a_process_pool_can_be_given_an_agent():
    emotions = Emotions("a", session="s")
    with ProcessPoolExecutor(1) as pool:
        assert pool.submit(emotions.feel, JOY, cause="c").result().session == "s"
    assert len(emotions.state().episodes) == 1
