"""Writers of one file take turns, and only a holder that does not let go times them out."""

import errno
import fcntl
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import portalocker
import pytest

import affect
from affect import Emotions, StoreBusy
from affect.stores import FileStore
from affect.stores.file import lockfile
from affect.stores.waiting import LockTimeout, Queues
from tests.support import PATIENCE, eventually


def slow_failure(store, seconds, agent="agent"):
    def change(stored):
        time.sleep(seconds)
        return affect.observe(stored or affect.State(), tool="bash", ok=False)

    store.update(agent, change)


def crowd(calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        for future in [threads.submit(call) for call in calls]:
            future.result()


@contextmanager
def held_with_flock(path):
    """Lock as a writer does that knows nothing of claims."""
    with open(f"{path}.lock", "ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def claimed(path):
    return any(path.with_suffix(".json.lock").read_bytes()[:8])


@pytest.fixture
def lasting_claims(monkeypatch):
    """So that the order does not depend on how busy the machine is."""
    monkeypatch.setattr(lockfile, "_CLAIM_EXPIRY", PATIENCE)


def test_a_busy_writer_cannot_take_two_turns_while_another_waits(
    agent, store, path, lasting_claims
):
    order = []

    def take(name):
        store.update("agent", lambda stored: order.append(name) or stored)

    with ThreadPoolExecutor(1) as threads:
        for _ in range(10):
            with held_with_flock(path):
                waiter = threads.submit(take, "waiter")
                eventually(lambda: claimed(path))
            take("newcomer")
            waiter.result()
    assert order == ["waiter", "newcomer"] * 10


def test_the_longest_waiter_goes_first(agent, store, path, lasting_claims):
    order, lock = [], path.with_suffix(".json.lock")
    with ThreadPoolExecutor(1) as threads:
        with held_with_flock(path):
            waiter = threads.submit(store.update, "agent", lambda old: order.append(1) or old)
            eventually(lambda: claimed(path))
            first = lock.read_bytes()[:8]
            with lock.open("r+b") as file:  # a later arrival's claim
                file.write(struct.pack("2d", time.monotonic(), time.monotonic()))
            eventually(lambda: lock.read_bytes()[:8] == first)
            assert order == []
        waiter.result()
    assert (order, claimed(path)) == ([1], False)


def test_none_times_out_while_the_lock_changes_hands(tmp_path):
    store = FileStore(tmp_path, timeout=1)
    crowd([lambda: slow_failure(store, 0.1)] * 20)
    assert store.load("agent").episodes[0].occurrences == 20


def test_none_times_out_while_holders_change_nothing(agent, path):
    store, done = FileStore(path.parent, timeout=1), []
    crowd([lambda: store.update("agent", lambda old: done.append(time.sleep(0.1)) or old)] * 20)
    assert len(done) == 20


def test_none_times_out_while_writers_that_take_no_turns_keep_saving(agent, path):
    impatient = Emotions("agent", store=FileStore(path.parent, timeout=1))
    with ThreadPoolExecutor(1) as threads:
        with held_with_flock(path):
            change = threads.submit(impatient.reset)
            for _ in range(15):
                time.sleep(0.1)
                path.with_suffix(".new").write_bytes(path.read_bytes())
                path.with_suffix(".new").replace(path)
            assert not change.done()
        assert len(change.result().episodes) == 2


def test_we_and_writers_that_take_no_turns_exclude_each_other(agent, store, path):
    with held_with_flock(path), pytest.raises(StoreBusy):
        Emotions("agent", store=FileStore(path.parent, timeout=0.05)).reset()
    with pytest.raises(affect.StoreError, match="temporarily unavailable"):
        store.update("agent", lambda _: held_with_flock(path).__enter__())


def test_all_waiters_give_up_on_a_hung_holder_after_the_time_out(agent, path):
    def attempt():
        start = time.monotonic()
        with pytest.raises(StoreBusy, match=r"for over 0\.3 s"):
            FileStore(path.parent, timeout=0.3).delete("agent")
        assert time.monotonic() - start >= 0.3

    with held_with_flock(path):
        crowd([attempt] * 12)


def test_a_waiter_that_is_stopped_holds_nobody_up(agent, path):
    program = "import sys, affect; affect.stores.FileStore(sys.argv[1], timeout=60).delete('agent')"
    with held_with_flock(path):
        waiter = subprocess.Popen([sys.executable, "-c", program, path.parent])
        eventually(lambda: claimed(path))
        waiter.send_signal(signal.SIGSTOP)
        os.waitpid(waiter.pid, os.WUNTRACED)
    with waiter, ThreadPoolExecutor(1) as threads:
        try:
            patient = Emotions("agent", store=FileStore(path.parent, timeout=2 * PATIENCE))
            assert len(threads.submit(patient.reset).result(PATIENCE).episodes) == 2
        finally:
            waiter.kill()


@pytest.mark.parametrize("renewed", [1e12, float("nan")])
def test_a_claim_from_before_a_restart_holds_nobody_up(
    agent, path, lasting_claims, renewed, monkeypatch
):
    path.with_suffix(".json.lock").write_bytes(struct.pack("3d", 1, renewed, renewed))
    with held_with_flock(path), pytest.raises(StoreBusy):
        FileStore(path.parent, timeout=0.05).delete("agent")
    path.with_suffix(".json.lock").write_bytes(struct.pack("3d", 1, renewed, renewed))
    monkeypatch.delattr(time, "sleep")
    assert len(agent.reset().episodes) == 2


def test_a_claim_alone_times_nobody_out(agent, path, lasting_claims):
    path.with_suffix(".json.lock").write_bytes(struct.pack("2d", 1, time.monotonic()))
    assert len(Emotions("agent", store=FileStore(path.parent, timeout=0)).reset().episodes) == 2


def test_threads_in_a_queue_go_in_order_past_one_that_gave_up():
    queues, order, arrived = Queues(1), [], [threading.Event() for _ in range(6)]

    def go(number):
        timeout = LockTimeout(0 if number == 2 else PATIENCE, "it", arrived[number].set)
        timeout.interval = 0.005
        with queues.turn("key", timeout):
            order.append(number)

    with ThreadPoolExecutor(6) as threads, queues.turn("key", LockTimeout(0, "it", list)):
        for number in range(6):
            future = threads.submit(go, number)
            assert arrived[number].wait(PATIENCE)
            if number == 2:
                assert isinstance(future.exception(), StoreBusy)
        with queues.turn("another key", LockTimeout(0, "it", list)):
            assert order == []
    assert (order, queues._queues) == ([0, 1, 3, 4, 5], {})


def test_a_later_waiter_leaves_the_claim_alone_and_sleeps(agent, path, lasting_claims, monkeypatch):
    lock, naps, sleep = path.with_suffix(".json.lock"), [], time.sleep
    lock.write_bytes(claim := struct.pack("2d", 1, time.monotonic()))
    monkeypatch.setattr(time, "sleep", lambda seconds: naps.append(sleep(seconds)))
    with held_with_flock(path), pytest.raises(StoreBusy):
        FileStore(path.parent, timeout=0.3).delete("agent")
    assert lock.read_bytes() == claim
    assert 0 < len(naps) <= 151


def test_a_lock_that_can_hold_no_claim_still_locks(agent, path, monkeypatch):
    class Unreadable(lockfile.FileIO):
        def seek(self, *_):
            raise OSError("locked against reading and writing")

    monkeypatch.setattr(lockfile, "FileIO", Unreadable)
    with held_with_flock(path), pytest.raises(StoreBusy):
        FileStore(path.parent, timeout=0.05).delete("agent")
    assert len(agent.reset().episodes) == 2


def test_removing_the_lock_file_never_admits_two_writers(store):
    inside, overlaps = [], []

    def change(_):
        inside.append(None)
        time.sleep(0.002)
        overlaps.append(len(inside) > 1)
        inside.pop()
        return affect.State()

    def work():
        for _ in range(25):
            store.update("agent", change)
            store.delete("agent")

    crowd([work] * 6)
    assert overlaps == [False] * 150
    assert list(store.path("agent").parent.iterdir()) == []


def test_a_file_system_without_locks_is_named(agent, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(portalocker.portalocker, "LOCKER", fail)
    with pytest.raises(affect.StoreError, match=r"locking failed: .*No locks available"):
        agent.reset()


@pytest.mark.parametrize("write", [lambda s: s.delete("a"), lambda s: s.keep_notes("a", {"": ""})])
def test_in_memory_too_a_writer_waits_for_a_change(write):
    store = affect.stores.MemoryStore()
    with ThreadPoolExecutor(1) as threads:

        def change(_):
            with pytest.raises(TimeoutError):
                threads.submit(write, store).result(0.05)
            return affect.State()

        store.update("a", change)


def test_a_queue_changes_only_under_its_lock(monkeypatch):
    queues, locked = Queues(1), []
    call = queues._admit
    monkeypatch.setattr(
        queues, "_admit", lambda queue: (locked.append(queues._lock.locked()), call(queue))
    )
    with queues.turn("key", LockTimeout(0, "it", list)):
        assert not queues._lock.locked()
    assert locked == [True, True]
