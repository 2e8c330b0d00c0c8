"""Whose the files are, what is never written through, and what is named as left out."""

import gc
import json
import os
import stat
import tempfile
from pathlib import Path

import pytest

import affect
from affect import Emotions, ForeignState, InvalidInput, StoreBusy, StoreError
from affect.formats.codec import SIZE_LIMIT
from affect.stores import FileStore
from affect.stores.file import disk
from tests.support import python

SERVICE = (65534, 65533)

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def owners(paths):
    return {(each.stat().st_uid, each.stat().st_gid) for each in paths}


def write_everything(store):
    store.path("agent").write_bytes(b"{oops")
    Emotions("agent", store=store).reset()
    store.keep_notes("agent", {"1": "one"})


@as_root
def test_root_keeps_a_files_owner_for_all_that_it_makes_beside_it(agent, store, path):
    os.chown(path, *SERVICE)
    path.with_suffix(".json.lock").unlink()
    write_everything(store)
    assert len(files := list(path.parent.iterdir())) == 4
    assert owners(files) == {SERVICE}
    assert {stat.S_IMODE(each.stat().st_mode) for each in files} == {0o600}


@as_root
def test_a_service_goes_on_with_an_agent_that_root_made_in_its_home():
    program = """if True:
        import os, sys, affect
        affect.Emotions("warm-up").reset()
        os.setuid(65534)
        emotions = affect.Emotions("agent", store=affect.stores.FileStore(sys.argv[1]))
        print(len(emotions.feel({"joy": 0.5}, cause="c").episodes))
    """
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, *SERVICE)
        store = FileStore(Path(home, "a", "b"))
        Emotions("agent", store=store).reset()
        assert owners(Path(home).rglob("*")) == {SERVICE}
        store.path("agent").with_suffix(".json.tmp").write_text("a killed writer's, and root's")
        assert python("-c", program, store.path("agent").parent).stdout == "2\n"


@as_root
def test_a_root_that_may_not_give_files_away_still_saves(agent, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fchown", refuse)
    assert agent.reset() == agent.state()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_save_does_not_go_through_a_link_in_its_way(agent, path, tmp_path, link):
    (other := tmp_path / "other").write_text("precious")
    link(other, path.with_suffix(".json.tmp"))
    assert agent.reset() == agent.state()
    assert (other.read_text(), path.is_symlink()) == ("precious", False)


def test_a_lock_that_is_a_link_is_refused(agent, path, tmp_path):
    (other := tmp_path / "other").write_text("precious")
    path.with_suffix(".json.lock").unlink()
    path.with_suffix(".json.lock").symlink_to(other)
    with pytest.raises(StoreError, match="symbolic links"):
        agent.reset()
    assert other.read_text() == "precious"


def test_the_size_limit_is_exact(agent, path):
    path.write_bytes(path.read_bytes().ljust(SIZE_LIMIT))
    assert agent.status_line() == "joy 0.50"
    os.truncate(path, SIZE_LIMIT + 1)
    with pytest.raises(ForeignState, match="the limit is"):
        disk.read(str(path))


def test_short_reads_are_completed(agent, path, monkeypatch):
    read = os.read
    monkeypatch.setattr(os, "read", lambda descriptor, size: read(descriptor, min(size, 100)))
    assert agent.reset() == FileStore(path.parent).load("agent")


def test_each_file_of_ours_that_is_left_out_is_named(agent, store, path, caplog):
    spoilers = {
        "not valid JSON": lambda file: file.write_text("{oops"),
        "not a JSON object": lambda file: file.write_text("[]"),
        "names no agent": lambda file: file.write_text(json.dumps({"agent": 5})),
        "holds 'agent'": lambda file: file.write_bytes(path.read_bytes()),
        "not a regular file": Path.mkdir,
        "a link to nothing": lambda file: file.symlink_to("absent"),
        "symbolic links": lambda file: file.symlink_to(file),
    }
    files = [path.with_name(f"{number:032}.json") for number in range(len(spoilers))]
    for file, spoil in zip(files, spoilers.values(), strict=True):
        spoil(file)
    write_everything(store)
    path.with_name("letta.json").write_text("{}")
    caplog.clear()
    assert store.agents() == ["agent"]
    for record, file, cause in zip(caplog.records, files, spoilers, strict=True):
        assert (record.name, record.levelname) == ("affect", "WARNING")
        assert record.message.startswith("not listed: ")
        assert str(file) in record.message
        assert cause in record.message


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:SECRET@127.0.0.1/x",
        " 'postgresql+psycopg://me:SECRET@127.0.0.1/x'",
        "jdbc:postgresql://127.0.0.1/x?password=SECRET",
        "host=127.0.0.1 dbname=x password = SECRET",
        "Password=SECRET;Host=127.0.0.1",
        "Uid=me;Pwd=SECRET",
        "me:SECRET@127.0.0.1/x",
        "m:SECRET@127.0.0.1",
        "postgresql:/127.0.0.1/x",
        "host=127.0.0.1 dbname=x",
        "dbname=x",
    ],
)
def test_a_connection_string_is_no_directory(text, monkeypatch):
    monkeypatch.setenv("OMP_EMOTIONS_DIR", text)
    for field, arguments in (
        ("directory", [text]),
        ("directory", [Path(text)]),
        ("OMP_EMOTIONS_DIR", []),
    ):
        with pytest.raises(InvalidInput, match=f"^{field} must be a path.*PostgresStore") as caught:
            FileStore(*arguments)
        assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    "name",
    [
        "user=ann",
        "host=a/env=b",
        "./postgresql://a",
        "c://states",
        "C:/ann@work",
        "ann@work",
        "./a:b@c",
    ],
)
def test_an_unusual_name_is_still_a_directory(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Emotions("agent", store=FileStore(name)).reset()
    assert FileStore(tmp_path / name).agents() == ["agent"]


def test_a_directory_that_is_a_file_is_named_by_every_method(tmp_path):
    (tmp_path / "file").touch()
    store = FileStore(tmp_path / "file")
    for attempt in (
        store.agents,
        lambda: store.load("a"),
        lambda: store.update("a", lambda stored: stored),
        lambda: store.delete("a"),
        lambda: store.delete_backups("a"),
        lambda: store.users("a"),
        lambda: store.count_users("a"),
        lambda: store.delete_users("a"),
        lambda: store.notes("a"),
        lambda: store.keep_notes("a", {"1": "one"}),
    ):
        with pytest.raises(StoreError, match=r"cannot .*/file.*Not a directory"):
            attempt()


def test_portalocker_is_loaded_by_the_first_write(agent, path):
    program = """if True:
        import sys, affect
        store = affect.stores.FileStore(sys.argv[1])
        for call in (lambda: store.load("agent"), lambda: store.update("agent", affect.reset)):
            call()
            print("portalocker" in sys.modules)
    """
    assert python("-c", program, path.parent).stdout == "False\nTrue\n"


def test_a_corrupt_file_can_be_deleted(agent, path):
    path.write_bytes(b"{oops")
    agent.delete()
    assert not path.exists()


def test_a_file_deleted_during_a_listing_is_not_named(agent, store, path, monkeypatch, caplog):
    monkeypatch.setattr(os, "listdir", lambda _: [path.name, "0" * 32 + ".json"])
    assert (store.agents(), caplog.text) == (["agent"], "")


def test_deletions_are_synced(agent, store, path, monkeypatch):
    path.with_suffix(".json.tmp").touch()
    synced = []
    monkeypatch.setattr(os, "fsync", lambda directory: synced.append(len(os.listdir(directory))))
    store.delete_backups("agent")
    store.delete("agent")
    assert synced == [2, 0]


def test_a_live_writers_temporary_file_is_not_taken_for_a_leftover(agent, store, path):
    path.with_suffix(".json.tmp").touch()
    with pytest.raises(StoreBusy):
        store.update("agent", lambda _: FileStore(path.parent, timeout=0).delete_backups("agent"))


def test_no_descriptor_is_left_open(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("no modes here")

    store = FileStore(tmp_path / "new")
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    Emotions("agent", store=store).reset()
    write_everything(store)
    store.delete("agent")
    monkeypatch.setattr(os, "fchmod", fail)
    with pytest.raises(StoreError, match="no modes here"):
        Emotions("agent", store=store).reset()
    assert len(os.listdir("/dev/fd")) == before


@pytest.mark.parametrize("call", ["mkdir", "open"])
def test_another_writer_may_create_the_directory_or_the_lock_first(store, monkeypatch, call):
    real = getattr(os, call)

    def forestalled(path, *arguments):
        if call == "mkdir":
            real(path)
        elif path.endswith(".lock") and arguments[0] & os.O_CREAT:
            os.close(real(path, *arguments))
        return real(path, *arguments)

    monkeypatch.setattr(os, call, forestalled)
    assert Emotions("agent", store=store).reset() == store.load("agent")


def test_nothing_is_ever_open_to_others(store, monkeypatch):
    modes = []
    monkeypatch.setattr(os, "fchmod", lambda file, _: modes.append(os.fstat(file).st_mode & 0o77))
    before = os.umask(0)
    try:
        Emotions("agent", store=store).reset()
    finally:
        os.umask(before)
    assert set(modes) == {0} and len(modes) >= 3  # the directory, the lock and the state


@pytest.mark.parametrize("failing", ["fsync", "replace"])
def test_a_failure_to_tidy_up_does_not_hide_the_first_fault(agent, path, monkeypatch, failing):
    def fail(message):
        def call(*_):
            raise OSError(message)

        return call

    monkeypatch.setattr(os, failing, fail("the first fault"))
    monkeypatch.setattr(os, "unlink", fail("the second"))
    path.write_bytes(b"{oops")
    with pytest.raises(StoreError, match="the first fault"):
        agent.reset()


def test_a_corrupt_file_is_not_replaced_if_its_backup_fails(agent, path, monkeypatch):
    def fail_once(_):
        monkeypatch.setattr(os, "fsync", real)
        raise OSError("no room")

    real = os.fsync
    path.write_bytes(b"{oops")
    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(StoreError, match="no room"):
        agent.reset()
    assert path.read_bytes() == b"{oops"


def test_no_message_lets_a_path_act_on_a_terminal(tmp_path, caplog):
    store = FileStore(tmp_path / "検索\x1b[2J\n", timeout=0)
    emotions, messages = Emotions("a", store=store), []

    def fails(attempt):
        with pytest.raises(StoreError) as caught:
            attempt()
        messages.append(str(caught.value))

    emotions.reset()
    fails(lambda: store.update("a", lambda _: emotions.reset()))
    store.path("a").write_text("{oops")
    fails(emotions.state)
    messages += store.listing().unreadable
    emotions.reset()
    messages += [*store.take_notices("a"), *caplog.messages]
    store.path("a").unlink()
    store.path("a").mkdir()
    fails(emotions.state)
    store.path("b").with_suffix(".json.lock").mkdir()
    fails(Emotions("b", store=store).reset)
    assert len(messages) == 7
    assert all(message.isprintable() and "検索" in message for message in messages)


def test_an_unknown_name_is_no_store():
    assert not hasattr(affect.stores, "RedisStore")


def test_a_new_directory_that_is_swapped_for_a_link_is_refused(store, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    other.chmod(0o755)
    monkeypatch.setattr(os, "mkdir", lambda path, _: os.symlink(other, path))
    with pytest.raises(StoreError, match="symbolic links"):
        Emotions("agent", store=store).reset()
    assert stat.S_IMODE(other.stat().st_mode) == 0o755
