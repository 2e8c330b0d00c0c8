"""The bytes of a state: what is refused, and what is remembered."""

import pytest

import affect
from affect import CorruptState, ForeignState, StoreError
from affect.core.migrations import VERSION
from affect.stores import document
from affect.stores.document import Documents

STATE = affect.feel(affect.State(), {"joy": 0.5}, cause="検索")
DATA = Documents().write("a", STATE)


def test_text_is_written_as_it_reads():
    assert "検索" in DATA.decode()


def test_the_size_limit_holds_both_ways(monkeypatch):
    monkeypatch.setattr(document, "SIZE_LIMIT", len(DATA))
    assert Documents().read("a", Documents().write("a", STATE), "it") == STATE
    with pytest.raises(StoreError, match="the limit is"):
        Documents().write("ab", STATE)
    with pytest.raises(ForeignState, match="the limit is"):
        Documents().read("a", DATA + b" ", "it")


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"agent":"a",', b""), (b'"agent":"a"', b'"agent":1'), (b'"version":', b'"version":0.')],
)
def test_a_damaged_header_is_corrupt_and_not_foreign(old, new):
    with pytest.raises(CorruptState):
        Documents().read("a", DATA.replace(old, new), "it")


@pytest.mark.parametrize("version", [0, 1, 2, VERSION + 1])
def test_only_lettas_versions_point_to_the_import(version):
    with pytest.raises(ForeignState) as refused:
        Documents().read("a", b'{"version": %d}' % version, "it")
    assert ("affect import" in str(refused.value)) == (version in (1, 2))


def test_the_same_bytes_are_not_parsed_twice_for_a_bounded_number_of_agents():
    documents = Documents()
    first = documents.read("a", DATA, "it")
    for number in [*range(127), 0]:
        data = documents.write(str(number), STATE)
        assert documents.read(str(number), data, "it") is STATE
    assert documents.read("a", DATA, "it") is first
    data = Documents().write("1", STATE)
    documents.write("one more", STATE)  # takes the place of "1" alone, the least recently used
    assert documents.read("a", DATA, "it") is first
    assert documents.read("1", data, "it") is not STATE


def test_a_deleted_agent_is_not_kept_in_memory(agent, store, path):
    state, data = store.load("agent"), path.read_bytes()
    agent.delete()
    path.write_bytes(data)
    assert store.load("agent") is not state
