"""The wall between people, and forgetting one, in a real archive."""

import json

import pytest

from affect import ArchiveError, Emotions, InvalidInput
from affect.integrations.hindsight import HindsightArchive
from tests.integrations.hindsight.server import TOKEN, documents, send
from tests.integrations.hindsight.test_archive import environment, evict_all, forwarding, held
from tests.integrations.test_mcp import converse, feel
from tests.support import ROOT, free_port, python

pytestmark = pytest.mark.hindsight

NOTHING = "No past episode matches."


def tell(emotions, audience, cause, **more):
    emotions.within(audience=audience).feel({"joy": 0.5}, cause=cause, **more)


def test_an_audience_recalls_its_own_alone_and_is_not_crowded_out(emotions, archive, url):
    tell(emotions, "Bobby", "the kettle broke in the garden", toward="Annie")
    alone = archive.recall("a garden party", limit=1, audience="Bobby")
    assert 'in the garden"  [' in alone and "Annie" not in alone
    for number in range(6):
        tell(emotions, "Annie", f"a garden party {number} " + "and more " * 100)
    tell(emotions, None, "a garden party", toward="Bobby")
    assert archive.recall("a garden party", limit=1, audience="Bobby") == alone
    assert archive.recall("a garden party", audience="bobby") == NOTHING
    assert 'toward "Annie", with "Bobby"' in archive.recall("the kettle", limit=1)

    tags = json.dumps([document.tags for document in documents(url, archive.bank)])
    assert tags.count("from-") == 7 and "Annie" not in tags and "Bobby" not in tags
    with pytest.raises(InvalidInput, match="audience must be"):
        archive.recall("a garden party", audience="")


def test_the_audience_is_by_default_that_of_the_emotions(emotions, url):
    bob = emotions.within(audience="bob")
    with HindsightArchive(bob, url=url, token=TOKEN, timeout=60) as archive:
        tell(emotions, "ann", "a secret")
        assert archive.recall("a secret") == NOTHING
        assert '"a secret"' in archive.recall("a secret", audience=None)


def test_a_session_recalls_only_what_was_written_in_it(emotions, archive):
    mine, other = (emotions.within(session=name) for name in ("mine", "other"))
    mine.feel({"joy": 0.5}, cause="the kettle broke in the garden")
    other.reappraise("ep-1", interpretation="SECRET")
    emotions.feel({"joy": 0.5}, cause="a garden, in no session")
    for number in range(6):
        other.feel({"joy": 0.5}, cause=f"SECRET garden party {number} " + "and more " * 100)
    for session, cause in (("mine", "the kettle"), (None, "in no session")):
        found = archive.recall("a garden party", limit=1, session=session)
        assert cause in found and "SECRET" not in found
    assert archive.recall("a garden party", session="new") == NOTHING
    assert "SECRET" in archive.recall("a garden party")


def test_users_are_archived_apart(emotions, archive):
    for teller in (emotions, emotions.user("ann"), emotions.user("bob")):
        teller.feel({"joy": 0.5}, cause=f"a cake from {teller.audience}")  # each is ep-1
    for user in (None, "ann", "bob"):
        for scope in ({}, {"audience": None}):
            found = archive.recall("a cake", user=user, **scope)
            assert found.count("a cake") == 1 and f"from {user}" in found
    assert archive.recall("a cake", user="cy", audience=None) == NOTHING


def test_an_archive_of_one_user_keeps_to_that_user(emotions, url):
    with HindsightArchive(emotions.user("ann"), url=url, token=TOKEN, timeout=60) as archive:
        for name in ("ann", "bob"):
            emotions.user(name).feel({"joy": 0.5}, cause=f"a cake from {name}")
        assert held(url, archive) == "Event: a cake from ann\nFeelings: joy"
        assert "from ann" in archive.recall("a cake")


def test_forgetting_a_person_reaches_evicted_episodes(emotions, archive, url, monkeypatch):
    monkeypatch.setattr("affect.stores.archive._PAGE", 2)
    tell(emotions, "ann", "SECRET from her")
    tell(emotions, None, "SECRET toward her", toward="ann")
    tell(emotions, "bob", "SECRET about her", toward="ann")
    emotions.within(audience="ann").expect("SECRET goal", likelihood=0.9)
    tell(emotions, "Ann", "a namesake")
    evict_all(emotions)
    assert held(url, archive).count("SECRET") == 4
    emotions.within(audience="ann").forget_person("ann")
    tell(emotions, "ann", "she came back")
    left = held(url, archive)
    assert "SECRET" not in left and "a namesake" in left and "she came back" in left
    assert len(documents(url, archive.bank)) == 5


def test_what_format_4_archived_is_recalled_and_erased_in_any_spelling(url, store):
    for request in json.loads((ROOT / "tests/fixtures/format-4-archive.json").read_text()):
        send(url, **request)
    emotions = Emotions("archived", store=store)
    with HindsightArchive(emotions, url=url, token=TOKEN, timeout=60) as archive:
        assert archive.recall("the roof", limit=1).splitlines()[1:4] == [
            '  ep-1  2026-01-01 00:00 UTC  "Bob mended the roof" toward "bob", resolved, with "ann"'
            "  [gratitude 0.60]",
            '      seen as: "he asked for nothing"',
            '      resolution: "paid him in soup"',
        ]
        assert "his dog" in archive.recall("a pet", audience="Jose\u0301")
        # Archived decomposed, half composed, and in ASCII.
        for person, gone in (("Jos\xe9", "dog"), ("Nguy\u1ec5n", "window"), ("bob", "roof")):
            assert gone in held(url, archive)
            emotions.forget_person(person)
            assert gone not in held(url, archive)
        assert held(url, archive) == "Event: the harvest is in\nFeelings: joy"


def test_forgetting_a_person_while_the_server_is_down(emotions, url):
    port = free_port()
    with HindsightArchive(emotions, url=url, token=TOKEN, timeout=60):
        tell(emotions, "ann", "SECRET, archived")
    down = f"http://127.0.0.1:{port}"
    with HindsightArchive(emotions, url=down, token=TOKEN, timeout=60) as archive:
        tell(emotions, "ann", "SECRET, queued")
        tell(emotions, "bob", "queued too")
        evict_all(emotions)
        with pytest.raises(ArchiveError):
            emotions.forget_person("ann")
        assert "unavailable" in archive.recall("SECRET")
        with forwarding(port, url):
            found = archive.recall("SECRET, queued", limit=10)
        assert "SECRET" not in found + held(url, archive) and "queued too" in found


def test_an_episode_heard_of_after_its_person_was_forgotten(emotions, url):
    emotions.subscribe(lambda change: change.action == "feel" and emotions.forget_person("ann"))
    with HindsightArchive(emotions, url=url, token=TOKEN, timeout=60) as archive:
        tell(emotions, "ann", "SECRET")
        assert held(url, archive) == ""


def test_the_command_line_forgets_a_person(emotions, archive, url, tmp_path):
    tell(emotions, "ann", "SECRET")
    evict_all(emotions)
    assert "SECRET" in held(url, archive)
    command = ["-m", "affect", "forget", emotions.agent, "--person", "ann", "--hindsight"]
    env = environment(f"http://127.0.0.1:{free_port()}") | {"AFFECT_HINDSIGHT": url}
    python(*command, "--store", tmp_path / "store", env=env)
    assert "SECRET" not in held(url, archive) and "lunch" in held(url, archive)


def test_the_mcp_server_archives_and_recalls_for_its_audience(url, tmp_path):
    def visit(person):
        async def conversation(client):
            (tool,) = (await client.list_tools()).tools
            assert "recall" in tool.input_schema["properties"]["action"]["enum"]
            await client.call_tool("emotions", feel(cause=f"{person} brought a cake"))
            for _ in range(20):  # a busy server may outlast the short wait of a turn
                answer = await client.call_tool("emotions", {"action": "recall", "query": "cake"})
                if "brought" in (text := answer.content[0].text):
                    break
            assert text.count("brought") == 1 and f"{person} brought" in text

        settings = {"AFFECT_HINDSIGHT": url, "HINDSIGHT_API_TOKEN": TOKEN}
        converse(tmp_path / "store", conversation, "--audience", person, **settings)

    visit("ann")
    visit("bob")
