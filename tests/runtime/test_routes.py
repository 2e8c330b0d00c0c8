"""Law 22: every route from a program to a state gives the same state and the same stops."""

import json
import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import affect
from affect import Emotions, InvalidInput, State, Temperament, events
from affect.core.events import given
from affect.integrations import Host
from affect.stores import FileStore, MemoryStore
from affect.testing import ManualClock, assert_close
from affect.testing.strategies import _event, _hosts_word, _social, _waits

TEMPERAMENTS = [Temperament(), Temperament.preset("sensitive"), Temperament(episode_limit=2)]
places = st.fixed_dictionaries(
    {
        "session": st.sampled_from([None, "chat 1", "chat 1", "chat 2"]),
        "audience": st.sampled_from([None, None, "ann", "bob"]),
    }
)


def through_json(record, **kind):
    return affect.from_dict(json.loads(json.dumps(affect.to_dict(record))), **kind)


def refusable(change):
    try:
        change()
    except InvalidInput:
        return "refused"
    return "done"


class Pure:
    """A program with the state in its own checkpoint, which it reads again for each step."""

    def __init__(self, clock):
        self.clock, self.state, self.calls = clock, State(at=clock()), {}

    def read(self, session=None, audience=None):
        state = affect.decay(through_json(self.state), self.clock())
        return affect.switch_audience(affect.switch_session(state, session), audience)

    def keep(self, state):
        self.state = affect.switch_audience(affect.switch_session(state, None), None)

    def apply(self, event, place):
        arguments = given(event)
        place = place | {k: arguments.pop(k) for k in ("session", "audience") if k in arguments}
        state = self.read(**place)
        if isinstance(event, events.Observe):  # whose texts are digested already
            self.keep(affect.step(state, event).after)
        else:
            self.keep(getattr(affect, event.action)(state, **arguments))

    def call(self, arguments, place):
        state, result = affect.call(self.read(**place), arguments)
        self.keep(state)
        return result.text

    def work(self, call, reply, place):
        state = affect.observe(self.read(**place), **call)
        calls = self.calls.setdefault(place["session"], [])
        calls.append(call)
        calls = calls[-len(next(s for s in state.sessions if s.name == state.session).calls) :]
        if prompt := affect.judge_prompt(state, calls):
            state = affect.judge_reply(state, reply).after
        loop = affect.inspect(state).loop
        self.keep(affect.mark_stopped(state))
        return bool(prompt), bool(loop and loop.must_stop)


class Stored:
    """An `Emotions` and a `Host`, both built anew for each step."""

    def __init__(self, name, clock, store):
        self.name, self.clock, self.store, self.log = name, clock, store, []

    def emotions(self, **place):
        emotions = Emotions(
            self.name, store=self.store(), clock=self.clock, context="default", **place
        )
        emotions.subscribe(lambda change: self.log.append(change.event), every=True)
        return emotions

    def read(self, **place):
        return self.emotions(**place).state()

    def apply(self, event, place):
        self.emotions(**place).apply(event)

    def call(self, arguments, place):
        return Host(self.emotions(**place), on_fault=pytest.fail).call(arguments).text

    def work(self, call, reply, place):
        prompts = []

        def host():
            return Host(
                self.emotions(**place), stop=True, judge=lambda p: prompts.append(p) or reply
            )

        host().observe(**call)
        return bool(prompts), bool(host().must_stop())


class Routes(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.clock, self.folder, memory = (
            ManualClock(),
            tempfile.TemporaryDirectory(),
            MemoryStore(),
        )
        self.pure = Pure(self.clock)
        self.stored = [
            Stored(f"memory {self.folder.name}", self.clock, lambda: memory),
            Stored(self.folder.name, self.clock, lambda: FileStore(self.folder.name)),
        ]
        self.routes, self.saves, self.in_step = [self.pure, *self.stored], [], set()

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def agree(self, do):
        (answer,) = {do(route) for route in self.routes}
        return answer

    def apply(self, event, place):
        self.agree(lambda route: refusable(lambda: route.apply(event, place)))
        if event.action in ("forget", "forget_person", "restore", "observe"):
            self.in_step.clear()  # a host now knows other calls than the program's own history

    @rule(wait=_waits)
    def wait(self, wait):
        self.clock.advance(wait)

    @rule(data=st.data(), place=places)
    def happen(self, data, place):
        state = self.pure.read(**place)
        line = data.draw(_event(state) | _social(self.pure.read()) | _hosts_word())
        event = affect.from_dict(line, kind=events.Event)
        self.apply(event, place)

    @rule(data=st.data(), place=places)
    def use_the_tool(self, data, place):
        arguments = data.draw(_event(self.pure.read(**place)) | st.just({"action": "inspect"}))
        self.agree(lambda route: route.call(arguments, place))

    @rule(
        place=places,
        times=st.integers(1, 9),
        words=st.sampled_from(["make", "make {}"]),
        ok=st.booleans(),
        reply=st.sampled_from(["Yes.", "no", "perhaps"]),
    )
    def work(self, place, times, words, ok, reply):
        if place["session"] not in self.in_step:  # once a person speaks, each judge starts afresh
            self.apply(events.Intervene(), place)
            self.in_step.add(place["session"])
        for number in range(times):
            call = {"tool": "sh", "ok": ok, "arguments": words.format(number), "output": "nothing"}
            self.agree(lambda route, call=call: route.work(call, reply, place))

    @rule(place=places)
    def save(self, place):
        self.saves.append([through_json(route.read(**place)) for route in self.routes])

    @precondition(lambda self: self.saves)
    @rule(data=st.data(), place=places, resume=st.booleans())
    def restore(self, data, place, resume):
        saves = dict(zip(self.routes, data.draw(st.sampled_from(self.saves)), strict=True))
        self.agree(
            lambda r: refusable(lambda: r.apply(events.Restore(saves[r], resume=resume), place))
        )
        self.in_step.clear()

    @precondition(lambda self: self.pure.state.episodes)
    @rule(data=st.data(), place=places, by_cause=st.booleans())
    def forget(self, data, place, by_cause):
        episode = data.draw(st.sampled_from(self.pure.state.episodes))
        self.apply(
            events.Forget(cause=episode.cause) if by_cause else events.Forget(episode.id), place
        )

    @rule(temperament=st.sampled_from(TEMPERAMENTS))
    def change_character(self, temperament):
        self.apply(events.SwitchTemperament(temperament), {})

    @invariant()
    def all_agree(self):
        for route in self.stored:
            assert_close(route.read(), self.pure.read())
            if route.log:
                lines = [through_json(event, kind=events.Event) for event in route.log]
                assert affect.replay(lines)[-1] == route.store().load(route.name)


TestRoutes = Routes.TestCase
TestRoutes.settings = settings(max_examples=settings().max_examples // 4, stateful_step_count=20)
