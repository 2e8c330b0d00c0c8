"""Listing agents and users, and what a listing has to open."""

import json
import os

import pytest

from affect import CorruptState, State
from affect.stores import Listing

KEYS = ["a", "a\nann", "a\nbob", "a\twork\nann", "b", "c\n検索\t\n"]


def fill(store, keys=KEYS):
    for key in keys:
        store.update(key, lambda _: State())


class Listings:
    """What both durable stores do."""

    def test_users_are_counted_and_listed_only_on_request(self, store):
        assert store.listing() == store.listing(users=True) == Listing([], {}, [])
        assert (store.users("a"), store.count_users("a"), store.delete_users("a")) == ([], 0, None)
        fill(store)
        counts = {"a": 2, "a\twork": 1, "c": 1}
        assert store.listing() == Listing(["a", "b"], counts, [])
        assert store.listing(users=True) == Listing(sorted(KEYS), counts, [])
        store.delete("a\twork\nann")
        assert store.listing().user_counts == {"a": 2, "c": 1}


class TestInFiles(Listings):
    pass


@pytest.fixture
def opened(monkeypatch):
    paths, real = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *rest: paths.append(path) or real(path, *rest))
    return paths


def test_a_listing_opens_one_file_for_all_the_users_of_an_agent(store, opened):
    fill(store, ["a", "b\nann", *(f"a\n{number}" for number in range(40))])
    for call, files in (
        (store.listing, 3),
        (lambda: store.count_users("a"), 0),
        (lambda: store.users("b"), 1),
    ):
        opened.clear()
        call()
        assert len(opened) == files


def test_a_damaged_state_is_listed_if_it_still_says_whose_it_is(store, caplog):
    fill(store)
    for key in ("a", "a\nann"):
        store.path(key).write_bytes(store.path(key).read_bytes()[:50])
        with pytest.raises(CorruptState):
            store.load(key)
    for key in ("b", "a\nbob"):
        store.path(key).write_bytes(b"")
    keys, counts, unreadable = store.listing(users=True)
    assert (keys, counts["a"], caplog.text) == (sorted({*KEYS} - {"b", "a\nbob"}), 2, "")
    assert [message.split()[0] for message in unreadable] == [
        str(store.path(key)) for key in ("b", "a\nbob")
    ]
    assert store.users("a") == ["ann"]
    assert f"not listed: {store.path('a' + chr(10) + 'bob')}" in caplog.text


def test_a_long_key_and_an_edited_file_are_listed(store):
    fill(store, keys := ["a\nann", "a\t" + "語" * 1000 + "\nann"])
    path = store.path(keys[0])
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-16")
    assert store.agents() == sorted(keys)


@pytest.mark.parametrize("delete", [lambda s: s.delete("a\nann"), lambda s: s.delete_users("a")])
def test_no_file_of_a_deleted_user_remains(store, tmp_path, delete):
    fill(store, ["a\nann"])
    store.path("a\nann").write_text("{oops")
    fill(store, ["a\nann"])
    store.keep_notes("a\nann", {"1": "one"})
    store.path("a\nann").with_suffix(".json.tmp").touch()
    assert len([each for each in tmp_path.rglob("*") if each.is_file()]) == 5
    delete(store)
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == []


def test_the_lock_that_a_refused_change_left_is_deleted_too(store, tmp_path):
    with pytest.raises(ZeroDivisionError):
        store.update("a\nann", lambda _: 1 / 0)
    store.delete("a\nann")
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == []
