"""Laws 1 to 10 of docs/model.md, over reachable states of any temperament, goals included."""

import json
from collections import Counter
from datetime import timedelta
from itertools import count
from xml.etree import ElementTree

import attrs
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import affect
from affect import Appraisal, Dimensions, Prototype, State, Temperament
from affect._util import checks
from affect.core.records import DIMENSION_RANGES, KINDS, vector
from affect.core.temperament import half_life, label_for, prototype_of
from affect.core.transitions.regulate import STRATEGIES
from affect.stores.document import SIZE_LIMIT, Documents
from affect.testing import assert_close
from affect.testing.strategies import (
    _appraisals,
    _causes,
    _contexts,
    _event,
    _feelings,
    _waits,
    events,
    states,
    temperaments,
)
from tests.support import NOON, python

strategies = st.sampled_from(list(STRATEGIES))


def happen(state, event):
    return affect.step(state, event).after


def levels(state):
    return {
        (each.context, f.name, f.episode_id): f.intensity
        for each in state.affects
        for f in each.feelings
    }


def kind_of(episode):
    return KINDS[episode.source], episode.audience


def check_bounds(state):
    for point in (state.mood.dimensions, *(each.dimensions for each in state.affects)):
        assert all(low <= getattr(point, name) <= high for name, low, high in DIMENSION_RANGES)
    assert all(0.05 - 1e-9 <= level <= 1 for level in levels(state).values())
    assert len(state.affects) <= 16
    assert all(len(each.feelings) <= 256 for each in state.affects)
    held = Counter((each.context, f.audience) for each in state.affects for f in each.feelings)
    assert max(held.values(), default=0) <= 64
    assert all(len(episode.feelings) <= 4 for episode in state.episodes)
    kinds = Counter(map(kind_of, state.episodes))
    assert max(kinds.values(), default=0) <= state.temperament.episode_limit
    reading = affect.inspect(state)
    assert all(0 <= x <= 1 for x in (*reading.feelings.values(), *reading.tendencies.values()))


def check_eviction(before, after):
    """Only a new episode evicts: of the least significant, a resolved one first, the oldest."""
    kept = {episode.id for episode in after.episodes}
    gone = [episode for episode in before.episodes if episode.id not in kept]
    expected = []
    if after.episodes_opened > before.episodes_opened:
        assert after.episodes[-1].id == f"ep-{before.episodes_opened + 1}"
        kin = [e for e in before.episodes if kind_of(e) == kind_of(after.episodes[-1])]
        if len(kin) == before.temperament.episode_limit:
            kin = [e for e in kin if e.significance == min(k.significance for k in kin)]
            expected = ([e for e in kin if not e.is_open] or kin)[:1]
    assert gone == expected

    contexts = [each.context for each in before.affects]
    if after.episodes is not before.episodes:
        contexts = [*[c for c in contexts if c != before.context][-15:], before.context]
    assert [each.context for each in after.affects] == contexts


def check_round_trip(state):
    data = json.dumps(affect.to_dict(state), allow_nan=False)
    assert affect.from_dict(json.loads(data)) == state
    assert Documents().read("agent", Documents().write("agent", state), "memory") == state


def check_block(state):
    for mode in ("full", "tendencies"):
        block = affect.prompt_block(state, mode=mode)
        assert len(block) <= 700
        element = ElementTree.fromstring(block)
        assert (element.tag, len(element)) == ("emotions", 0)


@given(states(), _waits, _waits)
def test_decay_composes(state, a, b):
    """Looking at an agent halfway does not change where it ends up."""
    assert_close(affect.decay(affect.decay(state, a), b), affect.decay(state, a + b))


@given(st.integers(1, 4), st.integers(1, 419))
def test_decay_composes_for_a_level_that_lands_on_the_floor(halvings, minutes):
    state = affect.feel(State(), {"joy": 0.05 * 2**halvings}, cause="c")
    total, first = timedelta(hours=7 * halvings), timedelta(minutes=minutes)
    whole = affect.decay(state, total)
    assert list(levels(whole).values()) == [0.05]
    assert_close(affect.decay(affect.decay(state, first), total - first), whole)


@given(states(), _waits)
def test_decay_only_fades(state, wait):
    later = affect.decay(state, wait)
    before = levels(state)
    assert all(level <= before[key] for key, level in levels(later).items())
    rest, old, new = map(
        vector, (state.temperament.baseline, state.mood.dimensions, later.mood.dimensions)
    )
    assert all(abs(y - b) <= abs(x - b) + 1e-12 for b, x, y in zip(rest, old, new, strict=True))
    assert later.episodes == state.episodes


@given(states())
def test_a_level_halves_in_one_half_life(state):
    for key, level in levels(state).items():
        later = affect.decay(state, timedelta(hours=half_life(state.temperament, key[1])))
        if level > 0.1001:
            assert abs(levels(later)[key] - level / 2) < 1e-6  # a timedelta has whole microseconds
        elif level < 0.0999:
            assert key not in levels(later)


@given(states())
def test_decay_ends_at_the_baseline(state):
    end = affect.decay(state, timedelta(days=36500))
    assert not levels(end)
    rest = vector(state.temperament.baseline)
    for point in (end.mood.dimensions, *(each.dimensions for each in end.affects)):
        assert all(abs(x - b) < 1e-9 for x, b in zip(vector(point), rest, strict=True))


@given(states())
def test_everything_stays_in_bounds(state):
    check_bounds(state)


@given(states(max_steps=5), st.lists(st.floats(0.05, 1), min_size=70, max_size=70))
@settings(max_examples=20)
def test_the_weakest_of_65_levels_goes(state, intensities):
    state = attrs.evolve(state, affects=())
    for number, intensity in enumerate(intensities):
        mine = [x for key, x in levels(state).items() if key[0] == state.context]
        state = affect.feel(state, {"joy": intensity}, cause=f"cause number {number} of many")
        kept = [x for key, x in levels(state).items() if key[0] == state.context]
        assert sorted(kept) == sorted([*mine, intensity])[-64:]


@given(states(), st.integers(1, 3), st.data())
def test_episodes_are_evicted_in_order(state, limit, data):
    state = affect.switch_temperament(state, attrs.evolve(state.temperament, episode_limit=limit))
    check_bounds(state)
    for _ in range(8):
        before, state = state, happen(state, data.draw(_event(state)))
        check_eviction(before, state)


@given(states(max_steps=5), st.lists(st.integers(0, 24), max_size=20), _waits)
def test_contexts_are_evicted_in_order(state, visits, wait):
    for number in [*range(16), *visits]:
        before = affect.decay(affect.switch_context(state, f"machine {number}"), wait)
        state = affect.observe(before, tool="bash", ok=False)
        check_eviction(before, state)
        check_bounds(state)


@given(states(), _feelings, _causes, st.none() | _appraisals)
def test_restating_changes_only_the_count(state, feelings, cause, appraisal):
    once = affect.feel(state, feelings, cause=cause, appraisal=appraisal)
    twice = affect.feel(once, feelings, cause=cause, appraisal=appraisal)
    *earlier, episode = once.episodes
    counted = attrs.evolve(episode, occurrences=episode.occurrences + 1)
    assert twice == attrs.evolve(once, episodes=(*earlier, counted))


@given(states(), st.none() | strategies)
def test_calming_down_keeps_the_facts(state, strategy):
    after = affect.reset(state) if strategy is None else affect.regulate(state, strategy)

    def facts(each):
        return (
            [e for e in each.episodes if KINDS[e.source] != "record"],
            [a for a in each.affects if a.context != state.context],
        )

    assert facts(after) == facts(state)
    assert strategy is None or after.mood == state.mood


outcomes = st.tuples(
    st.sampled_from(["tool", "model"]), st.integers(0, 6), st.integers(0, 15), st.booleans(), _waits
)


@given(temperaments(), st.lists(outcomes, max_size=15))
def test_outcomes_alone_stay_mild(temperament, runs):
    state = State(temperament=temperament)
    for kind, name, failures, recovers, wait in runs:
        for ok in [False] * failures + [True] * recovers:
            state = affect.observe(state, **{kind: f"name {name}"}, ok=ok)
        for state in (state, affect.decay(state, wait)):  # noqa: B020
            reading = affect.inspect(state)
            assert max(reading.feelings.values(), default=0) <= 0.8
            named = {reading.primary.name, reading.mood.name, *reading.feelings}
            assert not named & {"fear", "anxiety", "overwhelm", "helplessness"}


def test_outcomes_stay_mild_in_a_storm_of_failures():
    state = State(temperament=Temperament.preset("sensitive"))
    for number in range(3000):
        kind = "tool" if number % 3 == 0 else "model"
        state = affect.observe(state, **{kind: f"name {number // 10}"}, ok=False)
    for hours in range(0, 200, 2):
        reading = affect.inspect(affect.decay(state, timedelta(hours=hours)))
        assert max(reading.feelings.values(), default=0) <= 0.8
        named = {reading.primary.name, reading.mood.name}
        assert not named & {"fear", "anxiety", "overwhelm", "helplessness"}


@given(states())
def test_a_state_survives_json(state):
    check_round_trip(state)


def test_the_largest_state_fits_in_a_file():
    serials, tiny = count(), 1 / 3e100

    def heavy(length):
        """As many bytes as a text of this length can take, and different each time."""
        return "\x01" * (length // 2) + chr(0x20000 + next(serials)) * (length // 2)

    def people():
        return {"audience": heavy(200), "toward": heavy(200)}

    def printable(length):
        return heavy(2 * length)[length:]

    point = Dimensions(-tiny, tiny, -tiny, tiny, tiny)
    own = [
        Prototype(printable(48), point, word=printable(48), manner=printable(200))
        for _ in range(100)
    ]
    feelings = {each.name: tiny for each in own[:4]}
    temperament = Temperament(
        prototypes=own,
        aliases={heavy(48): own[0].name for _ in range(1000)},
        acts={
            printable(48): {"feelings": feelings, "description": printable(200)} for _ in range(50)
        },
    )
    state = affect.feel(State(at=NOON, session="s"), {"anger": 1}, cause="c", toward="ann")
    state = affect.observe(affect.observe(state, tool="t", ok=False), model="m", ok=False)
    (session,), (bond,) = state.sessions, state.ties
    repeat = attrs.evolve(session.repeat, name=heavy(200))
    texts = dict.fromkeys(("cause", "interpretation", "resolution", "strategy"), heavy(1000))
    episode = attrs.evolve(
        state.episodes[0],
        source="regulation",
        feelings=[affect.Feeling(heavy(48), tiny) for _ in range(4)],
        appraisal=Appraisal(**dict.fromkeys(attrs.fields_dict(Appraisal), tiny)),
        written_in=state.episodes[0].written_in * 10,
        **texts,
    )
    active = [affect.Feeling(heavy(48), tiny, "ep-1000", **people()) for _ in range(256)]
    calls = [("e3b0c442",) * 4 + (False, tiny, tiny)] * 48
    session = attrs.evolve(session, calls=calls, repeat=repeat, model_repeat=repeat)
    bond = attrs.evolve(bond, rooms=[tiny] * 5, grievances=[("ep-1000", *[tiny] * 4)] * 8)
    state = State(
        at=NOON,
        temperament=temperament,
        affects=[affect.Affect(heavy(200), point, active) for _ in range(16)],
        episodes=[attrs.evolve(episode, id=f"ep-{n + 1}", **people()) for n in range(1000)],
        episodes_opened=1000,
        sessions=[
            attrs.evolve(session, name=heavy(200), context=heavy(200), audience=heavy(200))
            for _ in range(256)
        ],
        ties=[attrs.evolve(bond, person=heavy(200)) for _ in range(1000)],
        erased_people=[f"{n:016x}:{10**15}" for n in range(10_000)],
        erased_episodes=[f"ep-{10**14 + n}" for n in range(10_000)],
        archives=[heavy(1000)] * 16,
    )
    data = Documents().write("agent", state)
    assert 35_000_000 < len(data) < 45_000_000 < SIZE_LIMIT
    assert Documents().read("agent", data, "memory") == state


@given(temperaments(), st.data())
def test_the_block_does_not_depend_on_anyones_words(temperament, data):
    names = {}

    def renamed(kind, text):
        # Later names sort earlier, so that any reliance on the alphabet shows.
        return names.setdefault((kind, text), f"marker {9999 - len(names)}")

    def disguise(event):
        event = dict(event)
        for key in ("cause", "reason", "interpretation", "goal"):
            if event.get(key) is not None:
                event[key] = renamed("text", checks.fold(event[key]))
        if "name" in event:
            event["name"] = renamed("name", event["name"])
        if "feelings" in event:
            labels = [(label_for(temperament, f["name"]), f) for f in event["feelings"]]
            event["feelings"] = [
                f if prototype_of(temperament, label) else f | {"name": renamed("label", label)}
                for label, f in labels
            ]
        return event

    plain = masked = State(temperament=temperament)
    for _ in range(12):
        context, wait = data.draw(_contexts), data.draw(_waits)
        plain = affect.decay(affect.switch_context(plain, context), wait)
        masked = affect.decay(affect.switch_context(masked, renamed("context", context)), wait)
        event = data.draw(_event(plain))
        plain, masked = happen(plain, event), happen(masked, disguise(event))
        for view in (affect.prompt_block, affect.status_line):
            assert view(plain) == view(masked)
            assert "marker" not in view(masked)


def test_the_same_calls_give_the_same_bytes(tmp_path):
    logs = []

    @given(events(max_size=30))
    @settings(max_examples=40)
    def collect(log):
        logs.append([affect.to_dict(event) for event in log])

    collect()
    program = """if True:
        import json, sys, affect
        for log in json.load(sys.stdin):
            for state in affect.replay(log):
                views = (affect.to_dict, affect.prompt_block, affect.report, affect.status_line)
                print(json.dumps([view(state) for view in views]))
        print(json.dumps(affect.tool_schema()), affect.appraise(affect.Appraisal(control=0)))
    """
    outputs = {
        python(
            "-c", program, input=json.dumps(logs), env={"TZ": zone, "PYTHONHASHSEED": seed}
        ).stdout
        for zone, seed in (("UTC", "0"), ("Asia/Kathmandu", "1"), ("America/St_Johns", "42"))
    }
    assert len(outputs) == 1
    assert outputs.pop().count("\n") == sum(map(len, logs)) + 1 > 100


class Life(RuleBasedStateMachine):
    """Any transition after any other, with the invariants checked at every step."""

    @initialize(temperament=temperaments(), at=st.sampled_from([None, NOON]))
    def begin(self, temperament, at):
        self.state = State(temperament=temperament, at=at)

    @rule(data=st.data(), times=st.integers(1, 3))
    def happen(self, data, times):
        for _ in range(times):
            before, self.state = self.state, happen(self.state, data.draw(_event(self.state)))
            check_eviction(before, self.state)

    @rule(first=st.integers(0, 20), how_many=st.integers(1, 12))
    def roam(self, first, how_many):
        for number in range(first, first + how_many):
            before = affect.switch_context(self.state, f"machine {number}")
            self.state = affect.feel(before, {"hope": 0.3}, cause="a new machine")
            check_eviction(before, self.state)

    @rule(a=_waits, b=_waits)
    def wait(self, a, b):
        before, self.state = self.state, affect.decay(self.state, a + b)
        assert_close(affect.decay(affect.decay(before, a), b), self.state)

    @rule()
    def date(self):
        self.state = affect.decay(self.state, NOON)

    @rule()
    def reset(self):
        before, self.state = self.state, affect.reset(self.state)
        check_eviction(before, self.state)

    @precondition(lambda self: self.state.episodes)
    @rule(data=st.data())
    def forget(self, data):
        episode = data.draw(st.sampled_from(self.state.episodes))
        self.state = affect.forget(self.state, episode.id)
        assert f'"{episode.id}"' not in json.dumps(
            affect.to_dict(self.state) | {"erased_episodes": 0}
        )

    @invariant()
    def all_is_well(self):
        check_bounds(self.state)
        check_round_trip(self.state)
        check_block(self.state)


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=settings().max_examples // 3, stateful_step_count=25)
