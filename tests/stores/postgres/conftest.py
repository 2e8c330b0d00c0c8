import pytest

from affect.stores import PostgresStore
from tests.stores.postgres.cluster import Cluster
from tests.support import installed


@pytest.fixture(scope="package")
def cluster():
    with Cluster(installed("postgres")) as cluster:
        yield cluster


@pytest.fixture
def url(cluster):
    """An empty database."""
    return cluster.new_database()


@pytest.fixture
def store(url):
    with PostgresStore(url) as store:
        yield store
