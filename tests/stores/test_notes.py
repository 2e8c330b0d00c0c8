"""Notes."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from affect import InvalidInput
from affect.stores import FileStore, MemoryStore, document


class Notes:
    """What each of our stores does."""

    def test_notes_are_merged_and_each_agent_has_its_own(self, store):
        awkward = "NUL \0 %s 検索 \ud800"
        assert store.notes("a") == {}
        store.keep_notes("a", {"1": "one", "2": "two"})
        store.keep_notes("b", {"1": "another's"})
        store.keep_notes("a", {"1": "again", awkward: awkward})
        store.keep_notes("a", {})
        store.notes("a").clear()
        assert list(store.notes("a").items()) == [("2", "two"), ("1", "again"), (awkward, awkward)]
        assert (store.agents(), store.load("a")) == ([], None)

    def test_notes_go_with_delete_alone(self, store, agent):
        for name in ("agent", "stateless", "kept"):
            store.keep_notes(name, {"1": name})
        store.delete_backups("agent")
        assert (store.notes("agent"), agent.status_line()) == ({"1": "agent"}, "joy 0.50")
        store.delete("agent")
        store.delete("stateless")
        assert store.notes("agent") == store.notes("stateless") == {}
        assert store.notes("kept") == {"1": "kept"}

    def test_notes_go_with_delete_from_a_store_that_never_had_a_state(self, store):
        store.delete_backups("a")
        store.keep_notes("a", {"1": "one"})
        store.delete("a")
        assert store.notes("a") == {}

    def test_the_least_recently_kept_goes(self, store):
        store.keep_notes("a", dict.fromkeys(map(str, range(4096)), "text"))
        store.keep_notes("a", {"0": "text", "new": "text"})
        assert list(store.notes("a")) == [*map(str, range(2, 4096)), "0", "new"]

    def test_notes_are_bounded_in_bytes(self, store):
        half = "x" * (2**21 - 8)
        store.keep_notes("a", {"0": "", "1": half, "2": half + "x"})  # 1 and 2 fill it exactly
        assert list(store.notes("a")) == ["1", "2"]
        store.keep_notes("a", {"0": "", "1": half, "2": half + "xx"})
        assert list(store.notes("a")) == ["2"]
        store.keep_notes("a", {"3": "x" * (2**22 - 8)})
        assert list(store.notes("a")) == ["3"]

    @pytest.mark.parametrize(
        "notes", [["text"], {1: "text"}, {"1": None}, {"1": "x" * (2**22 - 7)}], ids=range(4)
    )
    def test_bad_notes_are_refused(self, store, notes):
        store.keep_notes("a", {"0": "kept"})
        with pytest.raises(InvalidInput, match="note"):
            store.keep_notes("a", notes)
        assert store.notes("a") == {"0": "kept"}

    def test_notes_kept_at_once_are_all_kept(self, store):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda n: store.keep_notes("a", {str(n): "text"}), range(60)))
        assert len(store.notes("a")) == 60


class TestInMemory(Notes):
    @pytest.fixture
    def store(self):
        return MemoryStore()


class TestInFiles(Notes):
    def test_nothing_is_created_but_by_a_note(self, store):
        store.notes("a")
        store.keep_notes("a", {})
        store.delete_backups("a")
        assert not store.path("a").parent.exists()

    @pytest.mark.parametrize(
        "damage", [b"", b"{oops", b"[]", b'{"1":2}', b"\xff", b"[" * 10**5, b" " * 2**25], ids=len
    )
    def test_damaged_notes_count_as_none(self, store, damage):
        store.keep_notes("a", {"1": "one"})
        file = store.path("a").with_suffix(".json.notes")
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        file.write_bytes(damage)
        assert store.notes("a") == {}
        store.keep_notes("a", {"2": "two"})
        assert FileStore(file.parent).notes("a") == {"2": "two"}

    def test_keeping_the_latest_notes_again_writes_nothing(self, store):
        store.keep_notes("a", {"1": "one", "2": "two"})
        file = store.path("a").with_suffix(".json.notes")
        before = file.stat().st_ino
        store.keep_notes("a", {"2": "two"})
        assert file.stat().st_ino == before
        assert document.read_notes(file.read_bytes()) == {"1": "one", "2": "two"}
