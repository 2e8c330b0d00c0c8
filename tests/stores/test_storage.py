"""The promises of docs/storage.md, on real files."""

import hashlib
import json
import os
import platform
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

import affect
from affect import CorruptState, Emotions, ForeignState, InvalidInput, StoreError, Temperament
from affect.core.migrations import VERSION
from affect.formats.codec import SIZE_LIMIT
from affect.stores import FileStore, MemoryStore
from affect.testing.contract import StoreContract
from tests.support import ROOT, assert_whole, python

JOY = {"joy": 0.5}


class TestMemoryStore(StoreContract):
    @pytest.fixture
    def store(self):
        return MemoryStore()


class TestAStoreWithFourMethods(StoreContract):
    @pytest.fixture
    def store(self):
        whole = MemoryStore()
        names = ("load", "update", "agents", "delete")
        return SimpleNamespace(**{name: getattr(whole, name) for name in names})


class TestFileStore(StoreContract):
    pass


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_default_place_and_context(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("OMP_EMOTIONS_DIR")
    state = Emotions("reviewer").feel(JOY, cause="c")
    (path,) = (tmp_path / ".omp" / "emotions").glob("*.json")
    assert path.stem == hashlib.sha256(b"reviewer").hexdigest()[:32]
    assert state.context == hashlib.sha256(platform.node().encode()).hexdigest()[:10]

    monkeypatch.setenv("OMP_EMOTIONS_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("OMP_EMOTION_CONTEXT", "fleet")
    assert (
        Emotions("reviewer").feel(JOY, cause="c").context
        == hashlib.sha256(b"fleet").hexdigest()[:10]
    )
    assert (tmp_path / "elsewhere" / path.name).exists()


def test_profiles_are_apart(store):
    for profile in (None, "work", "home"):
        Emotions("a", store=store, profile=profile).feel(JOY, cause=str(profile))
    assert store.agents() == ["a", "a\thome", "a\twork"]
    with pytest.raises(InvalidInput, match="control characters"):
        Emotions("a\twork", store=store)


def test_the_file_is_plain_json_with_a_version_and_an_agent(agent, path):
    document = json.loads(path.read_text())
    assert list(document.items())[:2] == [("version", VERSION), ("agent", "agent")]
    assert affect.from_dict(document) == agent.state()


@pytest.mark.parametrize("name", ["format-3.json", "format-3-undated.json"])
def test_a_file_of_format_3_opens_whole(store, name):
    data = (ROOT / "tests" / "fixtures" / name).read_bytes()
    path = store.path("reviewer\twork")
    path.parent.mkdir()
    path.write_bytes(data)
    assert path.name == hashlib.sha256(b"reviewer\twork").hexdigest()[:32] + ".json"
    state = store.load("reviewer\twork")
    assert_whole(affect.to_dict(state) | {"agent": "reviewer\twork"}, json.loads(data))
    assert path.read_bytes() == data
    assert {episode.source for episode in state.episodes} == {
        *("felt", "goal", "tool", "model", "regulation", "reset")
    }
    assert affect.inspect(state).streaks == {"ep-4": "change_approach"}
    assert not affect.observe(state, tool="bash", ok=True).episodes[-1].is_open


def test_the_library_opens_no_socket_and_runs_no_program(tmp_path):
    program = """if True:
        import sys
        def watch(event, _):
            assert not event.startswith(("socket.", "subprocess.", "os.exec", "os.system")), event
        sys.addaudithook(watch)
        import affect
        emotions = affect.Emotions("a")
        emotions.feel({"joy": 0.5}, cause="c")
        print(emotions.status_line())
        emotions.delete()
    """
    assert python("-c", program).stdout == "joy 0.50\n"


def test_reads_and_plain_successes_create_nothing(store):
    emotions = Emotions("new", store=store)
    for read in ("state", "inspect", "prompt_block", "report", "status_line", "delete"):
        getattr(emotions, read)()
    emotions.observe(tool="bash", ok=True)
    assert not emotions.call({"action": "inspect"}).is_error
    assert emotions.call({"action": "feel"}).is_error
    assert store.agents() == []
    assert not store.path("new").parent.exists()


def test_reads_and_plain_successes_take_no_lock(agent, store, path):
    before = path.stat()

    def while_locked(stored):
        agent.observe(tool="bash", ok=True)
        assert agent.status_line() == "joy 0.50"
        return stored

    store.update("agent", while_locked)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_the_clock_is_read_under_the_lock(store, clock):
    def probing_clock():
        with pytest.raises(affect.StoreBusy):
            FileStore(store.path("a").parent, timeout=0).update("a", lambda s: s)
        return clock()

    assert Emotions("a", store=store, clock=probing_clock).feel(JOY, cause="c").at == clock()


def test_a_save_is_synced_before_and_after_the_swap(agent, monkeypatch):
    steps, fsync, replace = [], os.fsync, os.replace

    def syncing(descriptor):
        steps.append("directory" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "file")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(os, "replace", lambda *paths: (steps.append("swap"), replace(*paths)))
    agent.reset()
    assert steps == ["file", "swap", "directory"]


def test_a_rewrite_of_the_same_size_and_time_is_seen(agent, path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b'"joy"', b'"awe"'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert agent.status_line() == "awe 0.50"
    agent.reset()
    assert b'"joy"' not in path.read_bytes()


def test_what_is_written_is_what_was_returned(agent, store, path):
    """Text that is reused from the last write must never be stale."""
    for number in range(60):
        state = agent.feel({"awe": number / 60 + 0.01}, cause=str(number % 25))
        assert FileStore(path.parent).load("agent") == state


def test_corrupt_content_is_reported_then_backed_up(agent, path, caplog):
    for _ in range(2):  # the same bytes, within one second
        path.write_bytes(b"{oops")
        with pytest.raises(CorruptState, match="is corrupt: not valid JSON"):
            agent.state()
        assert agent.call({"action": "resolve", "episodeId": "ep-1"}).is_error
        assert path.read_bytes() == b"{oops"
        assert [e.id for e in agent.feel(JOY, cause="anew").episodes] == ["ep-1"]
    backups = list(path.parent.glob("*.corrupt-*"))
    assert [(each.read_bytes(), mode(each)) for each in backups] == [(b"{oops", 0o600)] * 2
    assert all(str(each) in caplog.text for each in backups)

    agent.delete()
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.replace(b'"agent":"agent"', b'"agent":"other"'), "another agent"),
        (lambda data: data.replace(b'"version":', b'"version":9'), "version 9"),
        (lambda data: b'{"version": 2}', "affect import"),
        (lambda data: data + b" " * SIZE_LIMIT, f"the limit is {SIZE_LIMIT:,}"),
    ],
)
def test_a_foreign_file_is_refused_and_left_alone(agent, path, spoil, message):
    path.write_bytes(data := spoil(path.read_bytes()))
    for attempt in (agent.state, agent.reset, agent.delete):
        with pytest.raises(ForeignState, match=message):
            attempt()
    assert path.read_bytes() == data
    assert len(list(path.parent.iterdir())) == 2


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink(path, path)])
def test_what_is_no_file_is_refused(agent, path, make):
    path.unlink()
    make(path)
    for attempt in (agent.state, agent.reset):
        with pytest.raises(StoreError):
            attempt()
    assert not path.is_file()


def test_strangers_in_the_directory_are_not_listed(agent, store, path):
    (path.parent / ("0" * 32 + ".json")).write_bytes(path.read_bytes())
    (path.parent / ("1" * 32 + ".json")).write_text("{oops")
    (path.parent / "letta.json").write_text('{"version": 2}')
    assert store.agents() == ["agent"]


@pytest.mark.parametrize("umask", [0, 0o277])
def test_new_files_are_private_and_old_directories_keep_their_modes(tmp_path, umask):
    tmp_path.chmod(0o755)
    before = os.umask(umask)
    try:
        Emotions("a", store=FileStore(tmp_path / "b" / "c")).feel(JOY, cause="c")
    finally:
        os.umask(before)
    assert [mode(tmp_path / each) for each in (".", "b", "b/c")] == [0o755, 0o700, 0o700]
    assert [mode(each) for each in (tmp_path / "b" / "c").iterdir()] == [0o600, 0o600]


def test_a_given_temperament_replaces_the_stored_one_at_the_next_change(agent, store, clock):
    quick = Emotions("agent", store=store, clock=clock, temperament=Temperament(pace=100))
    clock.advance(hours=7)
    assert quick.state().temperament.pace == 1
    state = quick.feel({"awe": 0.5}, cause="another")
    assert affect.inspect(state).feelings["joy"] == 0.25
    assert agent.reset().temperament.pace == 100


def test_a_clock_that_is_behind_ages_no_bond_once_it_is_set_right(agent, store, clock, caplog):
    agent.introduce("ann", liking=0.9)
    clock.advance(days=-365)
    agent.feel({"awe": 0.8}, cause="felt under a wrong clock")
    assert "has been set back" in caplog.text
    clock.advance(days=365)
    later = Emotions("agent", store=FileStore(store.path("agent").parent), clock=clock)
    assert later.bond("ann").liking == pytest.approx(0.9)


def test_8_processes_lose_none_of_their_changes(tmp_path):
    program = """if True:
        import sys, affect
        emotions = affect.Emotions("shared")
        sys.stdin.read()
        for _ in range(200):
            emotions.observe(tool="bash", ok=False)
    """
    writers = [
        subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) for _ in range(8)
    ]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(300) for writer in writers] == [0] * 8
    assert [episode.occurrences for episode in Emotions("shared").state().episodes] == [1600]


@pytest.mark.parametrize("directory", ["", 5])
def test_a_directory_must_be_a_path(directory):
    with pytest.raises(affect.InvalidInput, match="directory must be a path"):
        FileStore(directory)


@pytest.mark.parametrize("timeout", [-1, 86401, "5"])
def test_a_time_out_is_a_number_of_seconds_up_to_a_day(timeout):
    with pytest.raises(affect.InvalidInput, match="timeout"):
        FileStore(timeout=timeout)
