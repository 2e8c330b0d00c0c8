import pytest

from affect.stores import PostgresStore
from tests.stores.postgres.cluster import Cluster, sql
from tests.support import installed


@pytest.fixture(scope="package")
def cluster():
    # Or recovery from a crash would sync the files of every test's database, which takes minutes
    # on a busy disk. Only a power cut could tell the difference.
    with Cluster(installed("postgres"), fsync=False) as cluster:
        yield cluster


@pytest.fixture
def url(cluster):
    """An empty database. It goes at once: files that have reached the disk are slow to delete."""
    yield (url := cluster.new_database())
    sql(cluster.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def store(url):
    with PostgresStore(url) as store:
        yield store
