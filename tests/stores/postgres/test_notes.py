"""Notes in a real server."""

import pytest

from affect import Emotions, StoreError
from affect.stores import PostgresStore
from affect.stores.postgres import tables
from tests.stores.postgres.cluster import sql
from tests.stores.test_notes import Notes

pytestmark = pytest.mark.postgres


class TestInPostgres(Notes):
    def test_nothing_is_created_but_by_a_note(self, store, url):
        store.notes("a")
        store.keep_notes("a", {})
        store.delete_backups("a")
        assert sql(url, "SELECT FROM pg_tables WHERE schemaname = 'public'") == []

    @pytest.mark.parametrize("damage", [b"{oops", b'{"1":"one"}' + b" " * 2**22], ids=len)
    def test_damaged_notes_count_as_none(self, store, url, damage):
        store.keep_notes("a", {"1": "one"})
        sql(url, "UPDATE affect_notes SET document = %s", damage)
        assert store.notes("a") == {}
        store.keep_notes("a", {"2": "two"})
        assert store.notes("a") == {"2": "two"}

    def test_a_role_with_only_the_two_first_tables_does_all_but_keep_notes(self, url):
        sql(url, tables.STATES_AND_BACKUPS + "CREATE ROLE early LOGIN")
        sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON affect_states, affect_backups TO early")
        with PostgresStore(url.replace("test@", "early@")) as store:
            Emotions("agent", store=store).reset()
            with pytest.raises(StoreError, match="affect_notes: permission denied"):
                store.keep_notes("agent", {"1": "one"})
            assert store.notes("agent") == {}
            store.delete_backups("agent")
            store.delete("agent")
            assert store.agents() == []
