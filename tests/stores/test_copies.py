"""Stores can be pickled, for a process pool, and deep-copied."""

import copy
import pickle

import pytest

import affect
from affect import Emotions, StoreBusy
from affect.stores import FileStore, MemoryStore

each_way = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda store: pickle.loads(pickle.dumps(store))], ids="dp"
)


@each_way
def test_a_copy_of_a_file_store_shares_its_files_and_keeps_its_time_out(agent, path, duplicate):
    twin = duplicate(FileStore(path.parent, timeout=0))
    assert twin.update("agent", affect.reset) == agent.store.load("agent")
    with pytest.raises(StoreBusy, match="over 0 s"):
        agent.store.update("agent", lambda _: twin.delete("agent"))


def test_a_pickle_holds_no_state(agent, store):
    assert b"a first episode" not in pickle.dumps(store)
    assert agent.status_line() == "joy 0.50"


@each_way
def test_a_copy_of_a_memory_store_shares_nothing(duplicate):
    store = MemoryStore()
    state = Emotions("agent", store=store).feel({"joy": 0.5}, cause="c")
    store.keep_notes("agent", {"1": "one"})
    twin = duplicate(store)
    store.delete("agent")
    assert (twin.load("agent"), twin.notes("agent")) == (state, {"1": "one"})
    assert len(twin.update("agent", affect.reset).episodes) == 2
    assert store.agents() == []
