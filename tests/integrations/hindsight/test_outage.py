"""The archive when its server is down, silent or failing, and without the archive."""

import socket
import threading

import pytest

from affect import ArchiveError, Emotions, InvalidInput
from affect.integrations._shared import settings
from affect.integrations.hindsight import HindsightArchive
from affect.stores import MemoryStore
from tests.integrations.hindsight.server import pretending
from tests.support import eventually, free_port, python


def losses(caplog):
    return [message for message in caplog.messages if message.startswith("not ")]


def test_a_silent_server_holds_up_no_change_and_the_queue_is_bounded(caplog, clock):
    emotions = Emotions("agent", store=MemoryStore(), clock=clock)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        archive = HindsightArchive(emotions, url=url, timeout=0.05)
        emotions.feel({"joy": 0.5}, cause="SECRET")
        with silent.accept()[0]:  # the first request is under way, and stays so
            with pytest.raises(ArchiveError, match="timed out"):
                emotions.forget("ep-1")
            for number in range(1004):
                emotions.feel({"joy": 0.5}, cause=f"SECRET {number}")
            assert losses(caplog) == [
                f"not archived in {archive.bank}: ep-{n}_20260101T000000.000000Z: the queue is full"
                for n in range(2, 7)
            ]
            assert "unavailable" in archive.recall("anything")
            assert not archive.close()
    assert len(losses(caplog)) == 1005
    assert losses(caplog)[5].startswith("not removed from")
    assert "SECRET" not in caplog.text
    eventually(lambda: "affect-hindsight" not in [t.name for t in threading.enumerate()])


def test_a_server_that_is_down_is_logged_once(emotions, caplog):
    with HindsightArchive(emotions, url=f"http://127.0.0.1:{free_port()}", timeout=600) as archive:
        emotions.feel({"joy": 0.5}, cause="merged")
        assert [archive.flush() for _ in range(3)] == [False] * 3
        assert "unavailable" in archive.recall("merged")
    emotions.feel({"joy": 0.5}, cause="after the close")
    assert caplog.text.count("will be tried again: ") == 1
    assert len(losses(caplog)) == 1


@pytest.mark.parametrize(("status", "tries"), [(422, 1), (500, 3)])
def test_a_job_that_is_refused_does_not_block_the_next(
    emotions, caplog, monkeypatch, status, tries
):
    monkeypatch.setattr("affect.stores.archive.outbox._PAUSES", (0, 0))
    with (
        pretending(lambda request: request.reply(status, b"SECRET, echoed")) as (url, requests),
        HindsightArchive(emotions, url=url) as archive,
    ):
        for cause in ("SECRET 1", "SECRET 2"):
            emotions.feel({"joy": 0.5}, cause=cause)
        eventually(lambda: len(losses(caplog)) == 2)
        assert (archive.flush(), archive.flush()) == (False, True)
    assert len(requests) == 2 * tries
    assert f"HTTP {status}" in losses(caplog)[1] and "SECRET" not in caplog.text


@pytest.mark.parametrize("url", [None, "", "127.0.0.1:8888", "http://", "http://127.0.0.1:x", 8888])
def test_a_bad_url(emotions, url):
    with pytest.raises(InvalidInput, match="url, or HINDSIGHT_API_URL"):
        HindsightArchive(emotions, url=url)


def test_without_the_archive_no_socket_is_opened():
    code = """import sys
events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))
from affect.cli import main
for command in ("feel a joy=1 --cause c", "show a", "forget a ep-1", "delete a", "demo"):
    assert main(command.split()) == 0
assert events == [], events
import socket; socket.socket().close()
assert events
"""
    python("-c", code, env={"HINDSIGHT_API_URL": f"http://127.0.0.1:{free_port()}"})


def test_a_silent_server_holds_up_no_exit_of_a_host():
    code = """import sys, affect
from affect.integrations._shared import settings
settings._RECALL_SECONDS = 3600  # were the exit to wait for as long, this would never end
emotions = affect.Emotions("a")
settings.archive(emotions)
emotions.feel({"joy": 0.5}, cause="merged")
assert "hindsight_client" not in sys.modules
"""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"AFFECT_HINDSIGHT": f" http://127.0.0.1:{silent.getsockname()[1]}\r\n"}
        assert "the archive was closed first" in python("-c", code, env=env).stderr


def test_a_bad_setting_is_called_by_its_name(emotions, monkeypatch):
    assert settings.archive(emotions) is None
    monkeypatch.setenv("AFFECT_HINDSIGHT", "true")
    with pytest.raises(InvalidInput, match=r"^AFFECT_HINDSIGHT must be a server such as"):
        settings.archive(emotions)


@pytest.mark.parametrize(
    "arguments",
    [{"query": " "}, {"query": "x" * 1001}, {"query": None}, {"limit": 0}, {"limit": True}],
)
def test_a_bad_recall(emotions, arguments):
    with (
        HindsightArchive(emotions, url="http://127.0.0.1:1") as archive,
        pytest.raises(InvalidInput, match=f"{next(iter(arguments))} (must|can)"),
    ):
        archive.recall(**{"query": "rain"} | arguments)
