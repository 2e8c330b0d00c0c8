"""Each fault ends in the last acknowledged state, whole, or in a clear error and the old file."""

import errno
import json
import os
import subprocess
import sys
import tempfile

import pytest

from affect import CorruptState, Emotions, StoreBusy, StoreError
from affect.stores import FileStore
from affect.stores.document import Documents
from tests.support import ROOT, places, python, with_value

FIXTURE = (ROOT / "tests" / "fixtures" / "format-3.json").read_bytes()


def names(path):
    return sorted(each.name.removeprefix(path.name) for each in path.parent.iterdir())


@pytest.mark.parametrize("kind", ["plain", "detailed"])
def test_killed_writers_lose_nothing_that_was_acknowledged(kind):
    program = """if True:
        import os, pathlib, random, signal, sys, time, affect
        is_detailed, dice = sys.argv[2] == "detailed", random.Random(0)
        emotions = affect.Emotions("a", session="chat" if is_detailed else None)
        def details(number):
            given = {"arguments": ["payload", number], "output": "Error: payload"}
            return given if is_detailed else {}
        emotions.delete()
        emotions.observe(tool="t", ok=False, **details(1))
        for _ in range(int(sys.argv[1])):
            before = emotions.state().episodes[0].occurrences
            ours, theirs = os.pipe()
            if (child := os.fork()) == 0:
                for number in range(before + 1, sys.maxsize):
                    emotions.observe(tool="t", ok=False, **details(number))
                    os.write(theirs, b".")
            os.close(theirs)
            with open(ours, "rb") as pipe:
                first = pipe.read(1)
                time.sleep(dice.uniform(0, 0.01))
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
                acknowledged = len(first + pipe.read())
            state = affect.Emotions("a").state()
            count = state.episodes[0].occurrences
            if is_detailed:  # the session and the episode are of the same change
                last = affect.events.Observe(tool="t", ok=False, **details(count))
                assert state.sessions[0].calls[-1].call == last.call
            files = list(pathlib.Path(os.environ["OMP_EMOTIONS_DIR"]).iterdir())
            assert not any(b"payload" in file.read_bytes() for file in files)
            print(acknowledged, count - before, len(files))
    """
    kills = int(os.environ.get("AFFECT_KILLS", 40))
    rounds = [
        tuple(map(int, line.split()))
        for done in range(0, kills, 1000)  # so that no process reaches its time limit
        for line in python("-c", program, min(kills - done, 1000), kind).stdout.splitlines()
    ]
    assert len(rounds) == kills
    for acknowledged, stored, files in rounds:
        assert 0 < acknowledged <= stored <= acknowledged + 1
        assert files <= 3  # the state, its lock, and one temporary file
    print(
        f"{sum(files == 3 for *_, files in rounds)} of {kills} kills came in the middle of a save"
    )


@pytest.mark.parametrize("corrupt", [False, True])
@pytest.mark.parametrize(
    ("call", "code"), [("fchmod", errno.EPERM), ("fsync", errno.ENOSPC), ("replace", errno.EXDEV)]
)
def test_a_failing_save_leaves_the_old_file(agent, path, monkeypatch, call, code, corrupt):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    good = path.read_bytes()
    path.write_bytes(before := b"{oops" if corrupt else good)
    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        with pytest.raises(StoreError, match=os.strerror(code)):
            agent.reset()
    assert (path.read_bytes(), names(path)) == (before, ["", ".lock"])
    path.write_bytes(good)
    assert agent.status_line() == "joy 0.50"


def test_a_change_that_is_in_place_is_acknowledged(agent, monkeypatch, caplog):
    calls = []

    def fail_the_second(_):
        if calls.append(None) or len(calls) == 2:
            raise OSError(errno.EIO, "no sync for directories")

    monkeypatch.setattr(os, "fsync", fail_the_second)
    assert agent.reset() == agent.state()
    assert "may not survive a power cut" in caplog.text


@pytest.mark.parametrize(
    ("hardship", "message"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))", "File too large"),
        ("os.chmod(sys.argv[1], 0o500)", "Permission denied"),
    ],
)
def test_a_full_or_read_only_disk_leaves_the_old_file(hardship, message):
    program = f"""if True:
        import os, resource, sys, affect
        affect.Emotions("warm-up").reset()
        if os.getuid() == 0:  # root may write anywhere
            os.chown(sys.argv[1], 65534, -1)
            os.setuid(65534)
        emotions = affect.Emotions("a", store=affect.stores.FileStore(sys.argv[1]))
        emotions.feel({{"joy": 0.5}}, cause="c")
        {hardship}
        try:
            emotions.reset()
        except affect.StoreError as error:
            print(error, emotions.status_line(), len(os.listdir(sys.argv[1])))
    """
    with tempfile.TemporaryDirectory() as directory:
        printed = python("-c", program, directory).stdout
    assert message in printed
    assert printed.endswith(" joy 0.50 2\n")


def test_a_holder_that_hangs_is_waited_for_briefly_and_frees_the_lock_by_dying(agent, path):
    program = """if True:
        import sys, affect
        hang = lambda state: print(flush=True) or sys.stdin.read()
        affect.stores.FileStore(sys.argv[1]).update("agent", hang)
    """
    impatient = Emotions("agent", store=FileStore(path.parent, timeout=0.05))
    before = path.read_bytes()
    command = [sys.executable, "-c", program, path.parent]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(StoreBusy, match=r"for over 0\.05 s"):
            impatient.reset()
        assert (agent.status_line(), path.read_bytes()) == ("joy 0.50", before)
        holder.kill()
    assert len(impatient.reset().episodes) == 2


def test_a_link_stays_a_link_and_shares_its_targets_lock(agent, path, tmp_path):
    other = FileStore(tmp_path / "other", timeout=0)
    link = other.path("agent")
    link.parent.mkdir()
    link.symlink_to(path)
    Emotions("agent", store=other).feel({"awe": 0.9}, cause="through the link")
    assert link.is_symlink()
    assert agent.inspect().primary.name == "awe"
    with pytest.raises(StoreBusy):
        agent.store.update("agent", lambda _: other.update("agent", lambda state: state))
    other.delete("agent")
    assert not path.exists()
    assert not link.is_symlink()


def test_forks_share_an_agent_that_is_in_use():
    program = """if True:
        import os, threading, time, affect
        emotions = affect.Emotions("a")
        def work():
            for _ in range(50):
                emotions.observe(tool="t", ok=False)
        work()
        thread = threading.Thread(target=work)  # so that some forks copy a lock that is held
        thread.start()
        children = []
        for _ in range(6):
            time.sleep(0.003)
            children.append(os.fork() or (work(), os._exit(0)))
        thread.join()
        statuses = {os.waitpid(child, 0)[1] for child in children}
        print(statuses, emotions.state().episodes[0].occurrences)
    """
    assert python("-c", program).stdout == "{0} 400\n"


def read(data):
    return Documents().read("reviewer\twork", data, "the file")


def test_a_file_cut_at_any_length_is_corrupt():
    for length in range(len(FIXTURE.rstrip())):
        with pytest.raises(CorruptState):
            read(FIXTURE[:length])


def test_any_missing_field_or_wrong_type_is_corrupt():
    document = json.loads(FIXTURE)
    optional = {
        "resolved_at",
        "appraisal",
        "interpretation",
        "resolution",
        "strategy",
        "episode_id",
    }
    tried = 0
    for place, value in places(document):
        wrong = [True, float("nan"), float("inf"), [[]], {"a": 1}]
        wrong += [] if value is None else [0.5] if isinstance(value, str) else ["0.5"]
        wrong += [...] if isinstance(place[-1], str) else []
        wrong += [] if value is None or optional & {*place[-2:]} else [None]
        for replacement in wrong:
            tried += 1
            with pytest.raises(CorruptState):
                read(json.dumps(with_value(document, place, replacement)).encode())
    assert tried > 1500


@pytest.mark.parametrize(
    "data",
    [
        b"[" * 100_000 + b"]" * 100_000,
        FIXTURE.replace(b'"pace":1.0', b'"pace":' + b"[" * 100_000 + b"]" * 100_000),
        FIXTURE.replace(b'"pace":1.0', b'"pace":' + b"[" * 500 + b"]" * 500),
        FIXTURE.replace(b'"pace":1.0', b'"pace":' + b"9" * 400),
        FIXTURE.replace(b'"pace":1.0', b'"pace":' + b"9" * 5000),
        FIXTURE.replace(b'"pace":1.0', b'"pace":1.0,"haste":1'),
        FIXTURE.replace(b'"prototypes":[', b'"prototypes":[' + b"{}," * 1_000_000),
        FIXTURE.replace(b'"bash"', b'"\\ud800"'),
        FIXTURE.replace(b'"bash"', b'"\xff"'),
        FIXTURE.replace(b"+00:00", b""),
        b"null",
    ],
    ids=range(11),
)
def test_extreme_content_is_corrupt(data):
    with pytest.raises(CorruptState) as caught:
        read(data)
    assert len(str(caught.value)) < 300


def test_an_error_names_the_place():
    with pytest.raises(CorruptState, match=r"pace must be a number .* got '1' @ \$\.temperament"):
        read(FIXTURE.replace(b'"pace":1.0', b'"pace":"1"'))


def test_a_gigabyte_is_refused_without_being_read(agent, path):
    os.truncate(path, 2**30)
    program = """if True:
        import resource, sys, affect
        resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28))
        emotions = affect.Emotions("agent", store=affect.stores.FileStore(sys.argv[1]))
        for attempt in (emotions.state, emotions.reset):
            try:
                attempt()
            except affect.ForeignState as error:
                print(error)
    """
    assert python("-c", program, path.parent).stdout.count("has 1,073,741,824 bytes") == 2
    assert path.stat().st_size == 2**30


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_is_not_corrupt(agent, path, encoding):
    before = agent.state()
    text = json.dumps(json.loads(path.read_text()), indent="\t", sort_keys=True)
    path.write_text(f"\n{text}\n\n".replace("+00:00", "Z"), encoding=encoding, newline="\r\n")
    assert agent.state() == before
    assert len(agent.reset().episodes) == 2
    assert names(path) == ["", ".lock"]
