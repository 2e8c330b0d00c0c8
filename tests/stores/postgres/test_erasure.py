"""Backups, users and deletion in a real server. A hidden table or row is never an empty store."""

import itertools

import pytest

from affect import Emotions, State, StoreError
from affect.stores import PostgresStore, postgres
from affect.stores.postgres import tables
from affect.stores.postgres.tables import row_id
from tests.stores.postgres.cluster import sql
from tests.stores.test_backups import Backups
from tests.stores.test_listing import Listings, fill

pytestmark = pytest.mark.postgres

CALLS = (
    lambda store: store.load("agent"),
    lambda store: store.update("agent", lambda _: State()),
    lambda store: store.agents(),
    lambda store: store.delete("agent"),
    lambda store: store.users("agent"),
    lambda store: store.count_users("agent"),
    lambda store: store.delete_users("agent"),
    lambda store: store.listing(),
    lambda store: store.delete_backups("agent"),
    lambda store: store.notes("agent"),
    lambda store: store.keep_notes("agent", {"1": "one"}),
)
_roles = (f"role{number}" for number in itertools.count())


class TestInPostgres(Backups, Listings):
    @pytest.fixture
    def damage(self, url):
        statement = "UPDATE affect_states SET document = %s WHERE id = %s"
        return lambda key, data: sql(url, statement, data, row_id(key))

    @pytest.fixture
    def kept(self, url):
        statement = "SELECT document FROM affect_backups WHERE kept_at > 'epoch'"
        return lambda: [data for (data,) in sql(url, statement)]

    @pytest.fixture
    def stored(self, url):
        statement = "SELECT document FROM affect_states WHERE id = %s"
        return lambda key: sql(url, statement, row_id(key))[0][0]

    @pytest.fixture
    def place(self, url):
        return lambda: f"affect_backups, id {sql(url, 'SELECT id FROM affect_backups')[0][0]}"


@pytest.fixture
def role(url):
    sql(url, f"CREATE ROLE {(name := next(_roles))} LOGIN")
    return name


def connect(url, role):
    return PostgresStore(url.replace("test@", f"{role}@"))


def store_an_agent(url, role, schema):
    sql(url, f"CREATE SCHEMA IF NOT EXISTS {schema}")
    with PostgresStore(f"{url}?options=-csearch_path%3D{schema}") as store:
        Emotions("agent", store=store).reset()
        store.keep_notes("agent", {"1": "one"})
    sql(url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {role}")


@pytest.mark.parametrize(
    ("schema", "setup"),
    [
        ("public", "REVOKE USAGE ON SCHEMA public FROM PUBLIC"),
        ("app", "ALTER ROLE {role} SET search_path = app"),
        (
            "app",
            "ALTER ROLE {role} SET search_path = APP, public;"
            "GRANT CREATE ON SCHEMA public TO {role}",
        ),
        ("{role}", "GRANT CREATE ON SCHEMA public TO {role}"),
        ("app", "GRANT USAGE ON SCHEMA app TO {role}"),
        ("app", "ALTER ROLE {role} SET search_path = typo"),
    ],
)
def test_tables_out_of_reach_are_an_error_that_names_the_remedy(url, role, schema, setup):
    store_an_agent(url, role, schema.format(role=role))
    sql(url, setup.format(role=role))
    with connect(url, role) as store:
        for call in CALLS:
            with pytest.raises(StoreError, match="cannot reach; run: ") as refused:
                call(store)
    assert len(sql(url, "SELECT FROM pg_tables WHERE tablename = 'affect_states'")) == 1
    sql(url, str(refused.value).partition("run: ")[2])
    with connect(url, role) as store:
        assert store.agents() == ["agent"]
        store.delete("agent")
        assert (store.agents(), store.notes("agent")) == ([], {})


def test_another_schemas_store_does_not_keep_a_new_one_from_starting(url, role, store):
    store_an_agent(url, role, "app")
    assert store.agents() == []
    for call in CALLS:
        call(store)
    assert len(sql(url, "SELECT FROM app.affect_states")) == 1


def test_a_row_is_deleted_though_the_table_of_backups_is_missing(agent, url):
    sql(url, "DROP TABLE affect_backups")
    agent.delete()
    assert sql(url, "SELECT FROM affect_states") == []


@pytest.mark.parametrize("allowed", [(), ("INSERT",), ("SELECT", "UPDATE", "INSERT")])
def test_a_deletion_that_row_level_security_prevents_is_an_error(url, role, allowed):
    store_an_agent(url, role, "public")
    sql(url, "ALTER TABLE affect_states ENABLE ROW LEVEL SECURITY")
    for verb in allowed:
        rule = "WITH CHECK" if verb == "INSERT" else "USING"
        sql(url, f"CREATE POLICY may_{verb} ON affect_states FOR {verb} {rule} (true)")
    with connect(url, role) as store:
        with pytest.raises(StoreError, match="row-level security"):
            store.delete("agent")
        sql(url, "CREATE POLICY everything ON affect_states USING (true)")
        store.delete("agent")
    assert sql(url, "SELECT FROM affect_states") == []


def test_users_are_deleted_in_batches(store, url, monkeypatch):
    monkeypatch.setattr(postgres, "_BATCH", 3)
    fill(store, ["a", *(f"a\n{number}" for number in range(10))])
    store.delete_users("a")
    assert store.agents() == ["a"]


def test_notes_are_deleted_where_theirs_is_the_only_table(store, url):
    sql(url, tables.NOTES)
    store.keep_notes("agent", {"1": "one"})
    store.delete("agent")
    assert sql(url, "SELECT FROM affect_notes") == []
