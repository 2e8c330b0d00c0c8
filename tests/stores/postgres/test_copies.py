"""A `PostgresStore` that is in use can be pickled and deep-copied."""

import copy
import pickle

import pytest
from psycopg_pool import ConnectionPool

import affect
from affect.stores import PostgresStore
from tests.stores.test_copies import each_way

pytestmark = pytest.mark.postgres


@each_way
def test_a_copy_shares_the_rows(agent, store, duplicate):
    with duplicate(store) as twin:
        assert twin.update("agent", affect.reset) == store.load("agent")
    assert b"a first episode" not in pickle.dumps(store)


def test_a_pool_of_the_users_is_shared_by_a_copy_and_refused_by_a_pickle(agent, url):
    with ConnectionPool(url) as pool:
        store = PostgresStore(pool)
        assert copy.deepcopy(store).agents() == ["agent"]
        with pytest.raises(TypeError, match="give it a connection string"):
            pickle.dumps(store)
