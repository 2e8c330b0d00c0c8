"""Laws 11 to 20 of docs/model.md, and the earlier ones under any dynamics and for any audience."""

import json
from contextlib import suppress
from datetime import timedelta

import attrs
from hypothesis import given, settings
from hypothesis import strategies as st

import affect
from affect import Emotions, State
from affect._util import checks
from affect.core.records import KINDS
from affect.core.temperament import label_for, prototype_of
from affect.stores import MemoryStore
from affect.testing import ManualClock, assert_close
from affect.testing.strategies import (
    _appraisals,
    _call,
    _causes,
    _event,
    _feelings,
    _hosts_word,
    _maybe_person,
    _social,
    _waits,
    states,
    temperaments,
)
from tests.core.test_laws import check_block, check_bounds, check_round_trip
from tests.core.test_people import everything_shown

any_states = states(max_steps=12, dynamics=True)
some = settings(max_examples=settings().max_examples // 2)


def anything(state):
    others = st.sampled_from([{"action": "reset"}]) | _hosts_word()
    return st.one_of(_event(state), _call(), _social(state), _social(state), others)


def rebuilt(value):
    """A copy made through every record's own checks."""
    if attrs.has(type(value)):
        fields = (field for field in attrs.fields(type(value)) if field.init)
        return type(value)(**{f.alias: rebuilt(getattr(value, f.name)) for f in fields})
    return tuple(map(rebuilt, value)) if type(value) is tuple else value


@given(any_states, _waits, _waits, _maybe_person)
@some
def test_bounds_and_saving_for_any_audience(state, a, b, audience):
    state = affect.switch_audience(state, audience)
    assert_close(affect.decay(affect.decay(state, a), b), affect.decay(state, a + b))
    check_bounds(state)
    check_round_trip(state)
    check_block(state)


@given(any_states, _feelings, _causes, st.none() | _appraisals, _maybe_person, _maybe_person)
def test_restating_changes_only_the_count_for_any_audience(
    state, feelings, cause, appraisal, toward, audience
):
    options = {"cause": cause, "appraisal": appraisal, "toward": toward}
    once = affect.feel(affect.switch_audience(state, audience), feelings, **options)
    *earlier, episode = once.episodes
    counted = attrs.evolve(episode, occurrences=episode.occurrences + 1)
    assert affect.feel(once, feelings, **options) == attrs.evolve(
        once, episodes=(*earlier, counted)
    )


@given(temperaments(dynamics=True), st.lists(st.tuples(_call(), st.integers(1, 9)), max_size=10))
@some
def test_outcomes_with_details_stay_mild(temperament, calls):
    state = State(temperament=temperament)
    for call, times in calls:
        for _ in range(times):
            state = affect.step(state, call).after
        reading = affect.inspect(state)
        assert max(reading.feelings.values(), default=0) <= 0.8
        named = {reading.primary.name, reading.mood.name, *reading.feelings}
        assert not named & {"fear", "anxiety", "overwhelm", "helplessness"}


@given(temperaments(dynamics=True), st.data())
@some
def test_the_record_of_every_writer_replays_to_the_stored_state(temperament, data):
    store, clock, record = MemoryStore(), ManualClock(), []
    writers = [
        Emotions("a", store=store, clock=each, temperament=temperament, context=context)
        for context, each in (("here", clock), ("there", lambda: clock() + timedelta(minutes=2)))
    ]
    for writer in writers:
        writer.subscribe(lambda c: record.append(json.dumps(affect.to_dict(c.event))), every=True)
    writers.append(writers[0].within(session="chat 1"))
    writers[0].reset()
    for _ in range(12):
        clock.advance(data.draw(_waits))
        writer = data.draw(st.sampled_from(writers))
        writer.apply(data.draw(anything(affect.decay(writer.state(), timedelta(minutes=2)))))
    replayed = affect.replay(map(json.loads, record), State(temperament=temperament))
    assert replayed[-1] == store.load("a")


@given(any_states, st.lists(_call(), min_size=1, max_size=4), st.sampled_from([str, ValueError]))
@some
def test_no_payload_is_kept(state, calls, kind):
    for call in calls:
        payload = {"arguments": {"MARK": ["MARK"]}, "output": kind("error: MARK")}
        step = affect.step(state, call | payload)
        state = step.after
        kept = (affect.to_dict(state), affect.to_dict(step.event), step, attrs.asdict(step.event))
        assert "mark" not in f"{kept} {everything_shown(state)}".lower()


@given(any_states, st.data())
@some
def test_only_its_own_calls_move_a_session(state, data):
    def levels(each):
        return {s.name or (s.context,): (s.level, s.stopped, s.model_level) for s in each.sessions}

    for _ in range(5):
        call, before = data.draw(_call()), levels(state)
        state = affect.step(state, call).after
        own = call["session"] or (state.context,)
        assert levels(state) | {own: None} == before | {own: None}
        inside = affect.switch_session(state, call["session"])
        after, _ = affect.call(inside, data.draw(_event(inside)))
        assert levels(after) == levels(state)


@given(temperaments(dynamics=True), st.sampled_from(["ann", "bob"]), st.data())
@some
def test_what_a_listener_reads_does_not_depend_on_others_words(temperament, listener, data):
    names = {}

    def renamed(kind, text):
        return names.setdefault((kind, text), f"marker {9999 - len(names)}")

    def disguise(line, state):
        line = dict(line)
        target = next((e for e in state.episodes if e.id == line.get("episodeId")), None)
        is_his = (target.audience if target else line.get("audience")) == listener
        for key in ("audience", "toward", "person", "by"):
            if line.get(key) not in (None, listener):
                line[key] = renamed("person", line[key])
        for key in ("name", "session"):
            if line.get(key) is not None:
                line[key] = renamed(key, line[key])
        if is_his:
            return line
        for key in ("cause", "reason", "interpretation", "goal"):
            if line.get(key) is not None:
                line[key] = renamed("text", checks.fold(line[key]))
        if "feelings" in line:
            labels = [(label_for(temperament, f["name"]), f) for f in line["feelings"]]
            line["feelings"] = [
                f if prototype_of(temperament, label) else f | {"name": renamed("label", label)}
                for label, f in labels
            ]
        return line

    def readable(state):
        state = affect.switch_audience(state, listener)
        calls = [{"action": "resolve", "episodeId": f"ep-{n}"} for n in range(1, 6)]
        return everything_shown(state), [affect.call(state, call)[1] for call in calls]

    plain = masked = State(temperament=temperament)
    for _ in range(10):
        line, wait = data.draw(anything(plain)), data.draw(_waits)
        masked = affect.decay(affect.step(masked, disguise(line, plain)).after, wait)
        plain = affect.decay(affect.step(plain, line).after, wait)
    assert readable(plain) == readable(masked)


@given(any_states, st.data())
@some
def test_a_forgotten_person_leaves_nothing(state, data):
    for _ in range(6):
        hers = affect.switch_audience(state, "MARK")
        line = data.draw(_event(hers) | _call()) | {"audience": "MARK"}
        for key in line.keys() & {"cause", "reason", "interpretation", "goal", "batch"}:
            line[key] = f"MARK {line[key]}"
        if line.get("session"):
            line["session"] = "a talk with MARK"
        if line.get("action") == "feel":
            line |= {"feelings": {"MARK": 0.5, "joy": 0.5}, "toward": "MARK"}
            line["audience"] = data.draw(st.just("MARK") | _maybe_person)
        state = affect.step(state, line).after
    after = affect.forget_person(state, "MARK")
    assert "mark" not in json.dumps(affect.to_dict(after)).lower()
    failures = [each for each in state.episodes if KINDS[each.source] == "failure"]
    assert all(each in after.episodes for each in failures)


@given(any_states, st.data())
def test_what_a_transition_builds_passes_the_records_checks(state, data):
    for _ in range(4):
        state = affect.step(state, data.draw(anything(state))).after
        for each in (state, state := affect.decay(state, data.draw(_waits))):
            twin = rebuilt(each)
            assert twin == each
            assert json.dumps(affect.to_dict(twin)) == json.dumps(affect.to_dict(each))
            assert [e._folded_cause for e in twin.episodes] == [
                e._folded_cause for e in each.episodes
            ]


def theirs(state, person):
    feelings = [(a.context, f) for a in state.affects for f in a.feelings if f.audience == person]
    episodes = [each for each in state.episodes if each.audience == person]
    return set(feelings), episodes, [each for each in state.ties if each.person == person]


def act(emotions, data, times=3):
    """Anything that can happen in a talk with this audience, short of naming someone else."""
    for _ in range(times):
        state = emotions.state()
        acts = st.sampled_from(["insult", "thanks", "apology"])
        reactions = acts.map(lambda name: {"action": "react", "act": name})
        line = data.draw(_event(state) | _call() | reactions)
        if line.get("action") == "feel":
            line["toward"] = emotions.audience
        if line.get("session"):
            line["session"] += emotions.audience
        emotions.apply(line)


def keeper_of(state, clock):
    keeper = Emotions("keeper", store=MemoryStore(), clock=clock, context=state.context)
    keeper.restore(state)
    return keeper


@given(any_states, st.data())
@some
def test_nothing_done_through_one_user_changes_what_another_reads(state, data):
    keeper = keeper_of(state, ManualClock())
    ann, bob = keeper.user("ann"), keeper.user("bob")
    act(ann, data)
    before = [each.state() for each in (ann, keeper.user("cy"), keeper)]
    saved = bob.state()
    for _ in range(4):
        line = data.draw(anything(bob.state()))
        # Erasing Bob himself also takes others' episodes toward him from the agent's state.
        if (line.get("action"), line.get("person")) != ("forget_person", "bob"):
            bob.within(audience=line.get("audience", "bob")).apply(line)
    bob.restore(saved)
    bob.delete()
    assert [each.state() for each in (ann, keeper.user("cy"))] == before[:2]
    assert theirs(keeper.state(), "ann") == theirs(before[2], "ann")


@given(any_states, _waits, st.data())
@some
def test_an_audience_evicts_and_restores_nothing_of_anothers(state, wait, data):
    keeper = keeper_of(state, clock := ManualClock())
    ann, bob = keeper.within(audience="ann"), keeper.within(audience="bob")
    saved = ann.state()
    act(bob, data)
    clock.advance(wait)
    his = theirs(keeper.state(), "bob")
    act(ann, data, times=5)
    assert theirs(keeper.state(), "bob") == his
    ann.restore(saved)
    assert theirs(keeper.state(), "bob") == his
    assert theirs(keeper.state(), "ann")[1:] == theirs(saved, "ann")[1:]


@given(any_states, _waits, st.data())
@some
def test_a_restore_is_exact_if_nobody_else_has_written(state, wait, data):
    ann = keeper_of(state, clock := ManualClock()).within(audience="ann")
    saved = ann.state()
    clock.advance(wait)
    act(ann, data)
    restored = ann.restore(saved)
    expected = attrs.evolve(affect.decay(saved, wait), episodes_opened=restored.episodes_opened)
    assert_close(restored, expected)


@given(any_states, st.data())
@some
def test_no_restore_brings_back_a_forgotten_person(state, data):
    keeper = keeper_of(state, ManualClock())
    user, guest = keeper.user("MARK"), keeper.within(audience="MARK")
    saves = []
    for each in (user, guest):
        act(each, data)
        saves.append(each.feel({"joy": 0.5}, cause="MARK secret", toward="MARK"))
    keeper.forget_person("MARK")
    for each in data.draw(st.permutations([keeper, user, guest, keeper.user("ann")])):
        with suppress(affect.InvalidInput):
            each.restore(data.draw(st.sampled_from(saves)), resume=data.draw(st.booleans()))
        stored = {key: affect.to_dict(keeper.store.load(key)) for key in keeper.store.agents()}
        assert "MARK" not in json.dumps(stored)


KIND, UNKIND = ("affection", "gratitude", "amusement"), ("anger", "hurt", "irritation")


def days(labels):
    event = st.tuples(st.sampled_from(labels), st.floats(0.05, 1), _waits)
    return st.lists(event, max_size=12)


def lived(events, state=State()):  # noqa: B008
    """An event with no label only lets its time pass."""
    for number, (label, intensity, wait) in enumerate(events):
        state = affect.decay(state, wait)
        if label:
            state = affect.feel(state, {label: intensity}, cause=str(number), toward="ann")
    return state


def liking(state):
    return affect.bond(state, "ann").liking


@given(st.data(), st.booleans())
def test_one_more_kind_event_never_lowers_liking(data, has_quarrels):
    labels = KIND + UNKIND * has_quarrels
    before, after = data.draw(days(labels)), data.draw(days(labels))
    extra = (data.draw(st.sampled_from(KIND)), data.draw(st.floats(0.05, 1)), timedelta())
    more, less = (liking(lived([*before, each, *after])) for each in (extra, (None, *extra[1:])))
    assert more >= less - (0.1 if has_quarrels else 1e-12)


@given(days(KIND + UNKIND), st.floats(0, 1), st.floats(1, 1000))
def test_forgiving_never_leaves_a_bond_better_than_without_the_offences(events, share, half_life):
    start = State(temperament=affect.Temperament(bond_half_life_days=half_life))
    start = affect.introduce(start, "ann", familiarity=1)
    peaceful = [(None if label in UNKIND else label, *rest) for label, *rest in events]
    forgiven = affect.forgive(affect.forgive(lived(events, start), "ann", share=share), "ann")
    best, bond = (affect.bond(each, "ann") for each in (lived(peaceful, start), forgiven))
    assert bond.liking <= best.liking + 1e-9
    assert bond.trust <= best.trust + 1e-9
