"""`PostgresStore` through a real PgBouncer, which pools by transaction."""

import os

import psycopg
import pytest
from psycopg_pool import ConnectionPool

from affect import Emotions, StoreError
from affect.stores import PostgresStore
from affect.testing.contract import StoreContract
from tests.stores.postgres.cluster import PGBOUNCER, sql
from tests.support import blocks

pytestmark = [
    pytest.mark.postgres,
    pytest.mark.skipif(not os.path.exists(PGBOUNCER), reason="`.ci/run postgres` installs it"),
]


@pytest.fixture(scope="module")
def port(cluster):
    with cluster.pooled() as port:
        yield port


@pytest.fixture
def url(url, cluster, port):
    return url.replace(f":{cluster.port}/", f":{port}/")


class TestThroughPgBouncer(StoreContract):
    pass


@pytest.mark.parametrize("own_pool", [False, True])
def test_each_call_may_get_another_session_and_leaves_nothing_in_it(url, own_pool):
    with psycopg.connect(url) as one, psycopg.connect(url) as two:  # so that there are several
        one.execute("SELECT")
        two.execute("SELECT")
    with ConnectionPool(url) as pool, PostgresStore(pool if own_pool else url) as store:
        emotions = Emotions("agent", store=store)
        for number in range(30):
            emotions.observe(tool="bash", ok=False)
            store.keep_notes("agent", {str(number): "text"})
            assert emotions.state().episodes[0].occurrences == number + 1
        assert len(store.notes("agent")) == 30
    left = """SELECT current_setting('lock_timeout'), current_setting('statement_timeout'),
        (SELECT count(*) FROM pg_prepared_statements)"""
    assert [sql(url, left) for _ in range(4)] == [[("0", "0", 0)]] * 4


def test_a_schema_is_chosen_as_the_page_says(url):
    with pytest.raises(StoreError, match="unsupported startup parameter"):
        PostgresStore(f"{url}?options=-csearch_path%3Daffect").agents()
    sql(url, "CREATE ROLE tenant LOGIN")
    sql(url, blocks("docs/postgres.md", "sql")[1].replace("worker", "tenant"))
    with PostgresStore(url.replace("test@", "tenant@")) as store:
        Emotions("agent", store=store).reset()
    assert sql(url, "SELECT agent FROM affect.affect_states") == [("agent",)]
