"""How many connections a store has, and when it gives them up."""

import gc
import socket

import psycopg
import pytest
from psycopg_pool import ConnectionPool

from affect import Emotions, InvalidInput, StoreError
from affect.stores import PostgresStore
from tests.stores.postgres.cluster import sql
from tests.stores.postgres.test_store import document, put
from tests.support import eventually

pytestmark = pytest.mark.postgres

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"


def sessions(url):
    return sql(url, f"SELECT pid {OTHERS} AND usename = 'test' ORDER BY pid")


@pytest.mark.parametrize("end", ["close", "with", "drop"])
def test_a_store_gives_its_connections_back(url, end):
    store = PostgresStore(url)
    store.agents()
    pool = store._connections._pool().connections  # or collecting it would close them
    assert sessions(url)
    if end == "close":
        store.close()
    elif end == "with":
        with store:
            pass
    else:
        del store
        gc.collect()
    assert pool.closed
    eventually(lambda: not sessions(url))


def test_an_error_that_leaves_the_connection_whole_keeps_it(url, store, caplog):
    store.agents()
    eventually(lambda: len(sessions(url)) <= 2)
    [(newest,)] = sql(url, f"SELECT max(backend_start) {OTHERS}")
    with pytest.raises(ZeroDivisionError):
        store.update("agent", lambda _: 1 / 0)  # which meets missing tables first
    assert sql(url, f"SELECT min(backend_start) <= %s {OTHERS}", newest) == [(True,)]
    assert caplog.text == ""


def test_a_users_pool_stays_open_when_its_connections_are_lost(agent, url):
    with ConnectionPool(url, min_size=2) as pool:
        pool.wait()
        with PostgresStore(pool) as store:
            store.agents()
            sql(url, f"SELECT pg_terminate_backend(pid, 9000) {OTHERS}")
            assert store.agents() == ["agent"]
        assert not pool.closed


def test_a_pool_with_no_connection_to_spare_is_waited_for_once(agent, url):
    with ConnectionPool(url, min_size=1) as pool, pool.connection():
        with pytest.raises(StoreError, match=r"after 2\.00 sec"):
            PostgresStore(pool, timeout=0).agents()
        assert pool.get_stats()["requests_errors"] == 1


def test_the_users_own_time_limit_for_connecting_holds(monkeypatch):
    def connect(source):
        raise psycopg.OperationalError(source)

    monkeypatch.setattr(psycopg, "connect", connect)
    with pytest.raises(StoreError) as caught:
        PostgresStore("host=127.0.0.1 connect_timeout=9", timeout=3).agents()
    assert {"connect_timeout=9", "tcp_user_timeout=3000"} <= {*str(caught.value).split()}


def test_running_out_of_descriptors_is_a_store_error(agent, monkeypatch):
    def fail(*_):
        raise OSError("Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(socket, "fromfd", fail)
        with pytest.raises(StoreError, match="Too many open files"):
            agent.state()
    assert agent.status_line() == "joy 0.50"


def test_what_changes_nothing_writes_nothing(agent, store, url):
    before = sql(url, "SELECT xmin FROM affect_states")
    store.update("agent", lambda stored: stored)
    assert sql(url, "SELECT xmin FROM affect_states") == before


def test_a_deleted_agent_is_not_kept_in_memory(agent, store, url):
    state, data = store.load("agent"), document(url)
    agent.delete()
    Emotions("agent", store=PostgresStore(url)).reset()
    put(url, data)
    assert store.load("agent") is not state


@pytest.mark.parametrize("timeout", [-1, 86401, "5"])
def test_a_time_out_is_a_number_of_seconds_up_to_a_day(timeout):
    with pytest.raises(InvalidInput, match="timeout"):
        PostgresStore("host=127.0.0.1", timeout=timeout)


def test_an_error_does_not_quote_the_row_and_a_good_change_logs_nothing(agent, url, caplog):
    agent.reset()
    sql(url, "ALTER TABLE affect_states ADD CONSTRAINT never CHECK (false) NOT VALID")
    with pytest.raises(StoreError, match=r'violates check constraint "never"$'):
        agent.reset()
    assert caplog.text == ""


def test_a_lost_pool_is_closed_and_a_late_word_of_it_spares_the_next(store):
    connections = store._connections
    lost = connections._pool().connections
    connections._drop(lost)
    eventually(lambda: lost.closed)
    current = connections._pool().connections
    connections._drop(lost)
    assert connections._pool().connections is current
