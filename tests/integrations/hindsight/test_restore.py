"""After `restore`, a real archive holds only the restored state's effects."""

import pytest

from affect.integrations import hindsight
from affect.integrations.hindsight import HindsightArchive
from tests.integrations.hindsight.server import TOKEN, memories
from tests.integrations.hindsight.test_archive import OTHERS, evict_all, forwarding, held
from tests.support import free_port

pytestmark = pytest.mark.hindsight


def causes(url, archive):
    assert archive.flush()
    return {text.split("\n")[0].partition(": ")[2] for text in memories(url, archive.bank)}


@pytest.mark.parametrize("tags_a_request", [100, 1])
def test_what_came_since_goes_and_what_changed_goes_back(
    emotions, archive, url, monkeypatch, tags_a_request
):
    monkeypatch.setattr(hindsight, "_TAGS_PER_REQUEST", tags_a_request)
    emotions.feel({"joy": 0.5}, cause="evicted before")
    evict_all(emotions)
    saved, before = emotions.state(), held(url, archive)
    emotions.resolve("ep-2", resolution="changed, and then evicted")
    for number in range(4):
        emotions.feel({"joy": 0.5}, cause=f"since {number}")
    emotions.expect("a goal since", likelihood=0.9)
    assert held(url, archive).count("since") == 5
    emotions.restore(saved)
    assert sorted(held(url, archive).splitlines()) == sorted(before.splitlines())
    assert "resolved" not in archive.recall("lunch")


def test_what_was_evicted_stays_though_the_state_holds_nothing_later(emotions, archive, url):
    emotions.feel({"joy": 0.5}, cause="evicted")
    for cause in OTHERS:
        emotions.feel({"joy": 0.5}, cause=cause, toward="ann")
    saved = emotions.forget_person("ann")
    emotions.feel({"joy": 0.5}, cause="since")
    emotions.restore(saved)
    assert (saved.episodes, causes(url, archive)) == ((), {"evicted"})


def test_back_and_forth_between_versions_of_a_reply(emotions, archive, url):
    evict_all(emotions)
    start, versions = emotions.state(), {}
    for reply in ("first", "second"):
        emotions.restore(start)
        versions[reply] = emotions.feel({"joy": 0.5}, cause=reply)
    for reply in ("first", "second", "second", "first"):
        emotions.restore(versions[reply])
        assert causes(url, archive) == {*OTHERS, reply}


def test_a_restore_brings_back_nothing_that_was_erased(emotions, archive, url):
    emotions.feel({"joy": 0.5}, cause="hers", toward="ann")
    emotions.feel({"joy": 0.5}, cause="forgotten")
    saved = emotions.feel({"joy": 0.5}, cause="kept")
    emotions.forget_person("ann")
    emotions.forget("ep-2")
    emotions.restore(saved)
    assert causes(url, archive) == {"kept"}


def test_a_persons_restore_leaves_what_others_did_since(emotions, archive, url):
    ann = emotions.within(audience="ann")
    saved = ann.feel({"joy": 0.5}, cause="before")
    ann.feel({"joy": 0.5}, cause="since")
    emotions.within(audience="bob").feel({"joy": 0.5}, cause="his, then evicted")
    evict_all(emotions.within(audience="bob"))
    emotions.user("ann").feel({"joy": 0.5}, cause="as a user")
    ann.restore(saved)
    assert causes(url, archive) == {"before", "his, then evicted", *OTHERS}
    assert "as a user" in archive.recall("as a user", user="ann")


def test_ids_from_before_a_corrupt_file_stay(emotions, archive, url, store, clock):
    evict_all(emotions)
    assert archive.flush()
    store.path(emotions.key).write_text("{")
    clock.advance(seconds=1)
    saved = emotions.feel({"joy": 0.5}, cause="second life")
    emotions.feel({"joy": 0.5}, cause="since")
    emotions.restore(saved)
    assert causes(url, archive) == {*OTHERS, "second life"}


def test_the_last_word_stands_when_all_of_it_waits_for_the_server(emotions, url):
    port = free_port()
    down = f"http://127.0.0.1:{port}"
    with HindsightArchive(emotions, url=down, token=TOKEN, timeout=60) as archive:
        saved = emotions.feel({"joy": 0.5}, cause="hers", toward="ann")
        emotions.feel({"joy": 0.5}, cause="since")
        emotions.restore(saved)
        evict_all(emotions)
        assert not archive.flush()
        with forwarding(port, url):
            assert causes(url, archive) == {*OTHERS, "hers"}
