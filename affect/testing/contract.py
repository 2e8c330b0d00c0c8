"""What every `Store` must do, as tests for pytest.

class TestMyStore(StoreContract):
    @pytest.fixture
    def store(self):
        return MyStore()  # empty
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from affect import (
    Appraisal,
    Emotions,
    State,
    Temperament,
    decay,
    expect,
    feel,
    observe,
    regulate,
)
from affect._util import needs
from affect.stores import KeepsBackups, KeepsNotes, Store, protocol
from affect.stores.protocol import user_key
from affect.testing import ManualClock, assert_close

with needs("testing"):
    import pytest

__all__ = ["StoreContract"]

_TIMEOUT = 30.0  # seconds, spent only by a store that is about to fail


def _state(cause: str = "a cause") -> State:
    return feel(State(at=datetime(2026, 1, 1, tzinfo=UTC)), {"hope": 0.5}, cause=cause)


class StoreContract:
    """Subclass this under a name that starts with `Test`, and give it a `store` fixture."""

    def test_an_unknown_agent_has_no_state(self, store: Store) -> None:
        assert store.load("nobody") is None, "load of an unknown agent must give None"
        assert store.agents() == [], "load must create nothing"

    def test_update_gets_the_stored_state_and_returns_the_new(self, store: Store) -> None:
        seen: list[State | None] = []

        def change(stored: State | None) -> State:
            seen.append(stored)
            return _state(f"cause {len(seen)}")

        first = store.update("agent", change)
        assert first == _state(f"cause {len(seen)}"), "update must return what it stored"
        assert seen[-1] is None, "the first change must get None"
        second = store.update("agent", change)
        assert seen[-1] == first, "a change must get the state last stored"
        assert store.load("agent") == second, "load must give the state last stored"

    @pytest.mark.parametrize("at", [None, datetime(2026, 1, 1, 0, 0, 0, 123456, tzinfo=UTC)])
    def test_a_state_comes_back_exactly(self, store: Store, at: datetime | None) -> None:
        state = State(temperament=Temperament.preset("warm"), at=at)
        awkward = "NUL \0, 'quotes' \"%s\" \\ \n 検索 🎉"
        state = feel(state, {"saudade": 1 / 3}, cause=awkward, appraisal=Appraisal(control=-0.1))
        state = expect(observe(state, tool="bash", ok=False), "ship", likelihood=0.9)
        state = observe(state, tool="make", ok=False, arguments=["all"], output="Error 2")
        state = feel(state, {"gratitude": 0.7}, cause="a favour", toward="Zoë")
        state = decay(regulate(state, "ground"), timedelta(seconds=1234.567891))
        store.update("agent", lambda _: state)
        loaded = store.load("agent")
        assert loaded is not None, "load must give the state last stored"
        assert_close(loaded, state, tolerance=0)

    def test_agents_are_kept_apart_and_listed(self, store: Store) -> None:
        agents = ["a", "A", "a ", "a\tprofile", "../a", "a/b", "it's 100%", "検索", "é", "e\u0301"]
        for agent in agents:
            store.update(agent, lambda _, agent=agent: _state(repr(agent)))  # type: ignore[misc]
        assert store.agents() == sorted(agents), "agents must list every agent, sorted"
        for agent in agents:
            assert store.load(agent) == _state(repr(agent)), f"{agent!r} got another's state"

    def test_a_failing_change_stores_nothing(self, store: Store) -> None:
        def fail(_: State | None) -> State:
            raise ZeroDivisionError

        store.update("old", lambda _: _state())
        for agent in ("old", "new"):
            with pytest.raises(ZeroDivisionError):
                store.update(agent, fail)
        assert store.load("old") == _state(), "a failed change must leave the state as it was"
        assert store.agents() == ["old"], "a failed change must create no agent"
        assert store.update("new", lambda _: _state()) == _state(), "the lock must be released"

    def test_delete_removes_one_agent(self, store: Store) -> None:
        for agent in ("gone", "kept"):
            store.update(agent, lambda _: _state())
        store.delete("gone")
        store.delete("gone")
        assert store.load("gone") is None, "a deleted agent must have no state"
        assert store.agents() == ["kept"], "delete must remove that agent alone"
        again = store.update("gone", lambda stored: stored or _state("anew"))
        assert again == _state("anew"), "a deleted agent must start anew"

    def test_users_are_listed_and_deleted_by_agent(self, store: Store) -> None:
        names = ["Ann", "ann", "ann\tx", "ann\nx", "../ann", "100%_", "検索"]
        others = ["a", "a\tprofile", user_key("a\tprofile", "ann"), user_key("ab", "ann")]
        keys = [*others, *(user_key("a", name) for name in names)]
        for key in keys:
            store.update(key, lambda _, key=key: _state(repr(key)))  # type: ignore[misc]
        assert store.agents() == sorted(keys), "agents must list the users' keys too"
        for key in keys:
            assert store.load(key) == _state(repr(key)), f"{key!r} got another's state"
        assert protocol.users(store, "a") == sorted(names), "users must list one agent's users"
        assert protocol.count_users(store, "a") == len(names), "count_users must count them"
        protocol.delete_users(store, "a")
        assert store.agents() == sorted(others), "delete_users must remove those users alone"

    def test_a_user_is_kept_and_forgotten(self, store: Store) -> None:
        keeper = Emotions("agent", store=store, clock=ManualClock())
        for name in ("ann", "bob"):
            keeper.user(name).feel({"joy": 0.5}, cause=f"{name} came by")
        assert list(keeper.users()) == ["ann", "bob"], "each user must have a state"
        keeper.forget_person("ann")
        assert list(keeper.users()) == ["bob"], "a forgotten user must have no state"
        causes = [episode.cause for episode in keeper.user("bob").state().episodes]
        assert causes == ["bob came by"], "a user's state must hold that user's episodes alone"

    def test_the_optional_methods_that_it_has(self, store: Store) -> None:
        store.update("agent", lambda _: _state())
        protocol.delete_backups(store, "agent", ["a cause"])
        assert store.load("agent") == _state(), "delete_backups must keep the state"
        if isinstance(store, KeepsBackups):
            assert store.take_notices("agent") == [], "a sound state must bring no notice"
        if hasattr(store, "keep_notes"):
            assert isinstance(store, KeepsNotes), "keep_notes needs notes"
            store.keep_notes("other", {"1": "one", "2": "two"})
            store.keep_notes("other", {"2": "again"})
            assert store.notes("other") == {"1": "one", "2": "again"}, "notes must be merged"
            assert store.notes("agent") == {}, "each agent must have its own notes"
            assert store.agents() == ["agent"], "notes must create no agent"
            store.delete("other")
            assert store.notes("other") == {}, "notes must go with delete, even with no state"

    def test_concurrent_changes_are_all_kept(self, store: Store) -> None:
        clock = ManualClock()

        def slow_clock() -> datetime:
            threading.Event().wait(0.001)  # read under the lock: gives a race its chance
            return clock()

        emotions = Emotions("agent", store=store, clock=slow_clock)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: emotions.observe(tool="bash", ok=False), range(60)))
        counts = [episode.occurrences for episode in emotions.state().episodes]
        assert counts == [60], f"60 changes were made, but these were kept: {counts}"

    def test_a_reader_does_not_wait_for_a_writer(self, store: Store) -> None:
        store.update("agent", lambda _: _state("before"))
        with ThreadPoolExecutor(1) as pool:

            def change(_: State | None) -> State:
                seen = pool.submit(store.load, "agent").result(_TIMEOUT)
                assert seen == _state("before"), "a reader must see the last committed state"
                return _state("after")

            store.update("agent", change)
