"""Laws 11 to 16 of docs/model.md, and the earlier ones under any dynamics and for any audience."""

import json
import lzma
from datetime import timedelta
from itertools import count

import attrs
from hypothesis import given, settings
from hypothesis import strategies as st

import affect
from affect import Emotions, State
from affect.core import checks
from affect.core.records import KINDS
from affect.core.temperament import label_for, prototype_of
from affect.stores import MemoryStore
from affect.stores.document import SIZE_LIMIT, Documents
from affect.testing import ManualClock, assert_close
from affect.testing.strategies import (
    _appraisals,
    _call,
    _causes,
    _event,
    _feelings,
    _maybe_person,
    _social,
    _waits,
    states,
    temperaments,
)
from tests.core.test_laws import check_block, check_bounds, check_round_trip
from tests.core.test_people import everything_shown
from tests.support import ROOT

any_states = states(max_steps=12, dynamics=True)
some = settings(max_examples=settings().max_examples // 2)


def anything(state):
    others = st.sampled_from([{"action": "reset"}, {"action": "intervene"}])
    return st.one_of(_event(state), _call(), _social(state), _social(state), others)


def rebuilt(value):
    """A copy made through every record's own checks."""
    if attrs.has(type(value)):
        fields = (field for field in attrs.fields(type(value)) if field.init)
        return type(value)(**{f.alias: rebuilt(getattr(value, f.name)) for f in fields})
    return tuple(map(rebuilt, value)) if type(value) is tuple else value


@given(any_states, _waits, _waits, _maybe_person)
@some
def test_1_3_and_8(state, a, b, audience):
    state = affect.switch_audience(state, audience)
    assert_close(affect.decay(affect.decay(state, a), b), affect.decay(state, a + b))
    check_bounds(state)
    check_round_trip(state)
    check_block(state)


@given(any_states, _feelings, _causes, st.none() | _appraisals, _maybe_person, _maybe_person)
def test_5(state, feelings, cause, appraisal, toward, audience):
    options = {"cause": cause, "appraisal": appraisal, "toward": toward}
    once = affect.feel(affect.switch_audience(state, audience), feelings, **options)
    *earlier, episode = once.episodes
    counted = attrs.evolve(episode, occurrences=episode.occurrences + 1)
    assert affect.feel(once, feelings, **options) == attrs.evolve(
        once, episodes=(*earlier, counted)
    )


@given(temperaments(dynamics=True), st.lists(st.tuples(_call(), st.integers(1, 9)), max_size=10))
@some
def test_7(temperament, calls):
    state = State(temperament=temperament)
    for call, times in calls:
        for _ in range(times):
            state = affect.step(state, call).after
        reading = affect.inspect(state)
        assert max(reading.feelings.values(), default=0) <= 0.8
        named = {reading.primary.name, reading.mood.name, *reading.feelings}
        assert not named & {"fear", "anxiety", "overwhelm", "helplessness"}


def test_8_the_largest_state_with_people_and_sessions_fits_in_a_file():
    serials = count()

    def heavy(length):
        return "\x01" * (length // 2) + chr(0x20000 + next(serials)) * (length // 2)

    def people():
        return {"audience": heavy(200), "toward": heavy(200)}

    with lzma.open(ROOT / "tests" / "fixtures" / "format-3-largest.json.xz") as file:
        state = affect.from_dict(json.load(file))
    felt = [each for each in state.episodes if each.source == "felt"]
    numbers = dict.fromkeys(("likelihood", "importance", "trend", "tint"), 1 / 3e100)
    goals = [
        attrs.evolve(e, id=f"ep-{1000 + n}", source="goal", **numbers) for n, e in enumerate(felt)
    ]
    call = ("e3b0c442",) * 4 + (False, 1 / 3e100, False)
    session = affect.observe(State(at=state.at), tool="t", ok=False, output="").sessions[0]
    aliases = {heavy(48): state.temperament.prototypes[0].name for _ in range(1000)}
    state = attrs.evolve(
        state,
        temperament=attrs.evolve(state.temperament, aliases=aliases),
        episodes=[attrs.evolve(each, **people()) for each in (*state.episodes, *goals)],
        episodes_opened=2000,
        affects=[
            attrs.evolve(each, feelings=[attrs.evolve(f, **people()) for f in each.feelings])
            for each in state.affects
        ],
        sessions=[
            attrs.evolve(
                session, name=heavy(200), context=heavy(200), audience=heavy(200), calls=[call] * 48
            )
            for _ in range(64)
        ],
    )
    for _ in range(1000):
        state = affect.introduce(state, heavy(200), liking=-1 / 3e100, trust=-1 / 3e100)
    assert len(state.episodes) == 400
    assert 9_000_000 < len(Documents().write(heavy(1200), state)) < 12_000_000 < SIZE_LIMIT
    check_round_trip(state)


@given(temperaments(dynamics=True), st.data())
@some
def test_11_the_record_of_every_writer_replays_to_the_stored_state(temperament, data):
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
def test_12_no_payload_is_kept(state, calls, kind):
    for call in calls:
        payload = {"arguments": {"MARK": ["MARK"]}, "output": kind("error: MARK")}
        step = affect.step(state, call | payload)
        state = step.after
        kept = (affect.to_dict(state), affect.to_dict(step.event), step, attrs.asdict(step.event))
        assert "mark" not in f"{kept} {everything_shown(state)}".lower()


@given(any_states, st.data())
@some
def test_13_only_its_own_calls_move_a_session(state, data):
    def levels(each):
        return {s.name or (s.context,): (s.level, s.stopped) for s in each.sessions}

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
def test_14_what_a_listener_reads_does_not_depend_on_others_words(temperament, listener, data):
    names = {}

    def renamed(kind, text):
        return names.setdefault((kind, text), f"marker {9999 - len(names)}")

    def disguise(line, state):
        line = dict(line)
        target = next((e for e in state.episodes if e.id == line.get("episodeId")), None)
        is_his = (target.audience if target else line.get("audience")) == listener
        for key in ("audience", "toward", "person"):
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
def test_15_a_forgotten_person_leaves_nothing(state, data):
    for _ in range(6):
        hers = affect.switch_audience(state, "MARK")
        line = data.draw(_event(hers) | _call()) | {"version": 4, "audience": "MARK"}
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
def test_16_what_a_transition_builds_passes_the_records_checks(state, data):
    for _ in range(4):
        state = affect.step(state, data.draw(anything(state))).after
        for each in (state, state := affect.decay(state, data.draw(_waits))):
            twin = rebuilt(each)
            assert twin == each
            assert json.dumps(affect.to_dict(twin)) == json.dumps(affect.to_dict(each))
            assert [e._folded_cause for e in twin.episodes] == [
                e._folded_cause for e in each.episodes
            ]
