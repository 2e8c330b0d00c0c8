"""An erasure by anyone reaches a real archive, or fails and can be repeated."""

import threading
from contextlib import contextmanager

import pytest

from affect import ArchiveError, Emotions, InvalidInput
from affect.cli import main
from affect.integrations.hindsight import HindsightArchive
from affect.stores.archive import Bank
from tests.integrations.hindsight.server import TOKEN, memories, pretending
from tests.integrations.hindsight.test_archive import evict_all, forwarding, held
from tests.support import free_port

pytestmark = pytest.mark.hindsight

EVERYTHING = {"the agent's", "toward ann", "ann 1", "ann 2", "bob 1"}


class Site:
    """An agent with two users, archived through a port that hangs up outside `up`."""

    def __init__(self, url):
        self.url, self.port, self.is_up = url, free_port(), False
        self.address = f"http://127.0.0.1:{self.port}"

    def fill(self, emotions):
        with self.up(), HindsightArchive(emotions, timeout=60) as archive:
            self.bank = archive.bank
            emotions.feel({"joy": 0.5}, cause="the agent's")
            emotions.within(audience="ann").feel({"joy": 0.5}, cause="toward ann", toward="ann")
            for cause in ("ann 1", "ann 2", "bob 1"):
                emotions.user(cause[:3]).feel({"joy": 0.5}, cause=cause)

    @contextmanager
    def up(self):
        self.is_up = True
        yield
        self.is_up = False

    def gone(self):
        texts = memories(self.url, self.bank) + memories(self.url, f"{self.bank}-users")
        return EVERYTHING - {text.splitlines()[0].removeprefix("Event: ") for text in texts}


@pytest.fixture
def site(emotions, url, monkeypatch):
    site = Site(url)
    monkeypatch.setenv("HINDSIGHT_API_URL", site.address)
    monkeypatch.setenv("HINDSIGHT_API_TOKEN", TOKEN)
    with forwarding(site.port, url, lambda: site.is_up):
        site.fill(emotions)
        yield site


@pytest.fixture
def other(emotions):
    """The same agent, with no archive attached."""
    return Emotions(emotions.agent, store=emotions.store)


ERASURES = {
    "forget ep-1": (lambda e: e.forget("ep-1"), {"the agent's"}),
    "forget ep-1 --user ann": (lambda e: e.user("ann").forget("ep-1"), {"ann 1"}),
    "forget ep-2 --audience ann": (
        lambda e: e.within(audience="ann").forget("ep-2"),
        {"toward ann"},
    ),
    "forget --person ann": (lambda e: e.forget_person("ann"), {"toward ann", "ann 1", "ann 2"}),
    "forget --person bob --user bob": (lambda e: e.user("bob").forget_person("bob"), {"bob 1"}),
    "delete --user ann": (lambda e: e.user("ann").delete(), {"ann 1", "ann 2"}),
    "delete --users": (lambda e: e.delete(users=True), EVERYTHING),
}


@pytest.mark.parametrize("command", ERASURES)
def test_an_erasure_fails_while_the_server_is_down_and_a_retry_finishes(
    site, other, tmp_path, command
):
    erase, erased = ERASURES[command]
    with pytest.raises(ArchiveError, match=f"left in the archive at {site.address}"):
        erase(other)
    verb, *options = command.split()
    arguments = [verb, other.agent, *options, "--store", str(tmp_path / "store")]
    assert main(arguments) == 1
    with site.up():
        assert main(arguments) == 0
    assert site.gone() == erased


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_damaged_state_still_leads_to_its_archive(site, other, is_replaced):
    path = other.store.path(other.key)
    path.write_bytes(path.read_bytes()[:500])
    if is_replaced:
        other.feel({"joy": 0.5}, cause="a new start")
        with site.up():
            other.forget_person("ann")
        assert site.gone() == {"toward ann", "ann 1", "ann 2"}
    with pytest.raises(ArchiveError, match="nothing was deleted"):
        other.delete(users=True)
    with site.up():
        other.delete(users=True)
    assert site.gone() == EVERYTHING


def test_the_way_out_when_the_server_is_gone_for_good(site, other, tmp_path):
    with pytest.raises(ArchiveError, match=r"the person is erased from the store.*--archive URL"):
        other.forget_person("ann")
    assert other.users() == ["bob"] and "toward ann" not in other.report()
    with pytest.raises(ArchiveError, match="nothing was deleted"):
        other.delete(users=True)
    with pytest.raises(InvalidInput, match=f'it has "{site.address}"'):
        other.forget_archive(site.url)
    store = str(tmp_path / "store")
    assert main(["forget", other.agent, "--archive", f"{site.address}/", "--store", store]) == 0
    other.delete(users=True)
    assert other.store.agents() == []


def test_the_token_goes_only_to_a_server_that_was_named(site, other, monkeypatch):
    monkeypatch.delenv("HINDSIGHT_API_URL")
    with site.up(), pytest.raises(ArchiveError, match="HTTP 401: check HINDSIGHT_API_URL"):
        other.forget("ep-1")


def test_a_user_can_forget_an_episode_that_only_the_archive_holds(emotions, archive):
    ann = emotions.user("ann")
    ann.feel({"joy": 0.5}, cause="a secret")
    evict_all(ann)
    assert '"a secret"' in archive.recall("a secret", user="ann")
    ann.forget("ep-1")
    assert '"a secret"' not in archive.recall("a secret", user="ann")


def test_a_state_lists_only_a_server_that_answered(emotions, url):
    for wrong in (f"{url}/v1", f"http://127.0.0.1:{free_port()}"):
        with HindsightArchive(emotions, url=wrong, token=TOKEN):
            emotions.feel({"joy": 0.5}, cause="c")
    with pretending(lambda request: request.reply(200, b"{}")) as (wrong, _):
        archive = HindsightArchive(emotions, url=wrong)
        emotions.feel({"joy": 0.5}, cause="c")
        assert not archive.close()
    with HindsightArchive(emotions, url=url.replace("//", "//me:pw@"), token=TOKEN, timeout=60):
        emotions.feel({"joy": 0.5}, cause="c")
    assert emotions.state().archives == (url,)


@pytest.mark.parametrize("command", ["forget --person ann", "forget ep-1"])
def test_what_another_worker_has_queued_is_not_sent_after_an_erasure(emotions, other, url, command):
    port = free_port()
    with HindsightArchive(
        emotions, url=f"http://127.0.0.1:{port}", token=TOKEN, timeout=60
    ) as archive:
        emotions.feel({"joy": 0.5}, cause="SECRET", toward="ann")
        evict_all(emotions)
        assert not archive.flush()
        ERASURES[command][0](other)
        with forwarding(port, url):
            left = held(url, archive)
    assert "SECRET" not in left and "lunch" in left


def test_an_episode_that_is_erased_on_its_way_is_removed(
    emotions, other, archive, url, monkeypatch
):
    monkeypatch.setenv("HINDSIGHT_API_URL", url)
    monkeypatch.setenv("HINDSIGHT_API_TOKEN", TOKEN)
    retain, was_overtaken = Bank.retain, threading.Event()

    def overtaken(bank, episode):
        other.forget(episode.id)
        retain(bank, episode)
        was_overtaken.set()

    monkeypatch.setattr(Bank, "retain", overtaken)
    emotions.feel({"joy": 0.5}, cause="SECRET")
    assert held(url, archive) == "" and was_overtaken.is_set()
