"""Who waits for whom in a real server, and for how long."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from psycopg_pool import ConnectionPool

import affect
from affect import Emotions, StoreBusy, StoreError
from affect.stores import PostgresStore
from tests.stores.postgres.cluster import sql
from tests.stores.postgres.test_store import failures, held, waiting
from tests.stores.test_waiting import crowd, slow_failure
from tests.support import PATIENCE, eventually

pytestmark = pytest.mark.postgres


@contextmanager
def table_locked(url, mode):
    with psycopg.connect(url) as connection:
        connection.execute(f"LOCK TABLE affect_states, affect_backups, affect_notes IN {mode} MODE")
        yield


def reads(store):
    return [lambda: store.load("agent"), store.agents, lambda: store.notes("agent")]


def writes(store):
    return [
        Emotions("agent", store=store).reset,
        Emotions("new", store=store).reset,
        lambda: store.delete("agent"),
        lambda: store.delete_backups("agent"),
        lambda: store.keep_notes("agent", {"2": "two"}),
    ]


def errors(calls):
    """What each raises, when all are made at once."""
    threads = ThreadPoolExecutor(len(calls))
    futures = [threads.submit(call) for call in calls]
    threads.shutdown(wait=False)
    return [future.exception(PATIENCE) for future in futures]


def test_sixteen_threads_on_a_held_row_delay_no_other_agent(agent, url, clock):
    with PostgresStore(url, timeout=60) as store, ThreadPoolExecutor(16) as threads:
        emotions = Emotions("agent", store=store, clock=clock)
        with held(url):
            changes = [threads.submit(emotions.observe, tool="bash", ok=False) for _ in range(16)]
            eventually(lambda: waiting(url) and all(change.running() for change in changes))
            Emotions("other", store=store).reset()
            store.keep_notes("agent", {"1": "one"})
            assert max(waiting(url) for _ in range(5)) == 1
            assert not any(change.done() for change in changes)
    assert failures(agent) == 16


def test_writers_of_many_held_rows_leave_a_connection_for_readers(agent, url):
    with PostgresStore(url, timeout=60) as store, ThreadPoolExecutor(12) as threads:
        agents = [Emotions(str(number), store=store) for number in range(12)]
        for each in agents:
            each.reset()
        with held(url):
            changes = [threads.submit(each.reset) for each in agents]
            eventually(lambda: waiting(url) >= 7)
            assert max(waiting(url) for _ in range(5)) == 7
            assert len(store.agents()) == 13
        assert [change.exception() for change in changes] == [None] * 12


def test_all_waiters_give_up_on_a_row_that_stays_held(agent, url):
    with held(url), PostgresStore(url, timeout=0.3) as store:
        raised = errors([Emotions("agent", store=store).reset] * 16)
    message = "another writer has held the row of 'agent' in affect_states for over 0.3 s"
    assert [(type(error), str(error)) for error in raised] == [(StoreBusy, message)] * 16


def test_writers_that_hang_with_every_connection_are_waited_for_briefly(agent, url):
    with ConnectionPool(url, min_size=2) as pool:
        store = PostgresStore(pool, timeout=0.1)
        with pytest.raises(StoreBusy, match="each connection"):
            store.update("agent", lambda _: Emotions("other", store=store).reset())


@pytest.mark.parametrize("stores", [1, 4])
def test_none_times_out_while_the_row_changes_hands(url, stores):
    with ExitStack() as stack:
        some = [stack.enter_context(PostgresStore(url, timeout=1)) for _ in range(stores)]
        crowd([lambda store=store: slow_failure(store, 0.1) for store in some] * (20 // stores))
        assert failures(Emotions("agent", store=some[0])) == 20


def test_none_times_out_while_the_connections_change_hands(url):
    with ConnectionPool(url, min_size=2) as pool:
        store = PostgresStore(pool, timeout=1)
        crowd([lambda name=name: slow_failure(store, 0.1, name) for name in map(str, range(20))])
        assert len(store.agents()) == 20


def test_a_locked_table_ends_each_call_at_the_time_out(agent, store, url):
    store.keep_notes("agent", {"1": "one"})
    sql(url, "INSERT INTO affect_backups (id, document) SELECT id, '' FROM affect_states")
    with PostgresStore(url, timeout=0.2) as impatient:
        with table_locked(url, "ACCESS EXCLUSIVE"):
            raised = errors(reads(impatient) + writes(impatient))
            assert [type(error) for error in raised] == [StoreBusy] * 8
            assert waiting(url) == 0  # the server has given up too
        with table_locked(url, "SHARE"):  # as while an index is built
            assert errors(reads(impatient)) == [None] * 3
            assert [type(error) for error in errors(writes(impatient))] == [StoreBusy] * 5
        assert (agent.status_line(), store.notes("agent")) == ("joy 0.50", {"1": "one"})
        assert errors(writes(impatient)) == [None] * 5


def test_a_lock_is_named_as_the_cause_when_both_time_limits_are_alike(store, url):
    store.keep_notes("agent", {"1": "one"})
    with table_locked(url, "ACCESS EXCLUSIVE"), PostgresStore(url, timeout=2) as impatient:
        assert [type(error) for error in errors(reads(impatient))] == [StoreBusy] * 3


def test_a_statement_that_takes_too_long_is_ended_in_the_server(agent, url):
    sql(url, "ALTER TABLE affect_states RENAME TO slow")
    sql(url, "CREATE VIEW affect_states AS SELECT * FROM slow WHERE pg_sleep(99) IS NULL")
    with PostgresStore(url, timeout=0) as store, pytest.raises(StoreError, match="timeout"):
        store.load("agent")
    assert sql(url, "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == []


@pytest.mark.parametrize("own_pool", [False, True])
def test_a_server_that_hangs_ends_each_call_at_the_time_out(agent, cluster, url, own_pool):
    with ExitStack() as stack:
        pool = stack.enter_context(ConnectionPool(url, min_size=8))
        pool.wait()
        stores = [
            stack.enter_context(PostgresStore(pool if own_pool else url, timeout=1))
            for _ in range(8)
        ]
        calls = [(reads(store) + writes(store))[n] for n, store in enumerate(stores)]
        for store in stores:
            store.agents()
        with cluster.frozen():
            raised = errors(calls)
        assert {type(error) for error in raised} == {StoreError}
        assert {str(error).rpartition(": ")[2] for error in raised} == {
            "the server has not answered for 2 s"
        }
        assert Emotions("agent", store=stores[0]).state().episodes == agent.state().episodes


def test_a_server_that_hangs_before_a_write_a_commit_or_a_rollback(agent, cluster, url):
    inside, frozen = threading.Barrier(4), threading.Event()

    def pause(then):
        def change(stored):
            inside.wait(PATIENCE)
            frozen.wait(PATIENCE)
            return then(stored)

        return change

    with PostgresStore(url, timeout=1) as store, ThreadPoolExecutor(3) as threads:
        write = threads.submit(store.update, "other", pause(lambda _: affect.State()))
        commit = threads.submit(store.update, "agent", pause(lambda stored: stored))
        rollback = threads.submit(store.update, "new", pause(lambda _: 1 / 0))
        inside.wait(PATIENCE)
        with cluster.frozen():
            frozen.set()
            assert "has not answered" in str(write.exception(PATIENCE))
            assert "has not answered" in str(commit.exception(PATIENCE))
            assert isinstance(rollback.exception(PATIENCE), ZeroDivisionError)


def test_a_slow_change_is_not_taken_for_a_silent_server(agent, url):
    with PostgresStore(url, timeout=0) as store:
        store.update("agent", lambda stored: time.sleep(3) or affect.reset(stored))
    assert agent.state().episodes[-1].source == "reset"
