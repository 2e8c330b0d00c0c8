"""Writers of one file take turns, and only a holder that does not let go times them out."""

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

import pytest

import affect
from affect import Emotions, StoreBusy
from affect.stores import FileStore, lockfile
from affect.stores.waiting import Lines, Patience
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
def held_as_released(path):
    """Release 0.1.0 locks thus, and knows nothing of turns."""
    with open(f"{path}.lock", "ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def claimed(path):
    return any(path.with_suffix(".json.lock").read_bytes()[:8])


@pytest.fixture
def lasting_claims(monkeypatch):
    """So that the order does not depend on how busy the machine is."""
    monkeypatch.setattr(lockfile, "_LAPSE", PATIENCE)


def test_a_busy_writer_cannot_take_two_turns_while_another_waits(
    agent, store, path, lasting_claims
):
    order = []

    def take(name):
        store.update("agent", lambda stored: order.append(name) or stored)

    with ThreadPoolExecutor(1) as threads:
        for _ in range(10):
            with held_as_released(path):
                waiter = threads.submit(take, "waiter")
                eventually(lambda: claimed(path))
            take("newcomer")
            waiter.result()
    assert order == ["waiter", "newcomer"] * 10


def test_the_longest_waiter_goes_first(agent, store, path, lasting_claims):
    order, lock = [], path.with_suffix(".json.lock")
    with ThreadPoolExecutor(1) as threads:
        with held_as_released(path):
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


def test_nor_while_its_holders_change_nothing(agent, path):
    store, done = FileStore(path.parent, timeout=1), []
    crowd([lambda: store.update("agent", lambda old: done.append(time.sleep(0.1)) or old)] * 20)
    assert len(done) == 20


def test_nor_while_writers_that_take_no_turns_keep_saving(agent, path):
    impatient = Emotions("agent", store=FileStore(path.parent, timeout=1))
    with ThreadPoolExecutor(1) as threads:
        with held_as_released(path):
            change = threads.submit(impatient.reset)
            for _ in range(15):
                time.sleep(0.1)
                path.with_suffix(".new").write_bytes(path.read_bytes())
                path.with_suffix(".new").replace(path)
            assert not change.done()
        assert len(change.result().episodes) == 2


def test_we_and_writers_that_take_no_turns_exclude_each_other(agent, store, path):
    with held_as_released(path), pytest.raises(StoreBusy):
        Emotions("agent", store=FileStore(path.parent, timeout=0.05)).reset()
    with pytest.raises(affect.StoreError, match="temporarily unavailable"):
        store.update("agent", lambda _: held_as_released(path).__enter__())


def test_a_whole_line_gives_up_on_a_holder_that_stays_and_not_before_its_time(agent, path):
    def attempt():
        start = time.monotonic()
        with pytest.raises(StoreBusy, match=r"for over 0\.3 s"):
            FileStore(path.parent, timeout=0.3).delete("agent")
        assert time.monotonic() - start >= 0.3

    with held_as_released(path):
        crowd([attempt] * 12)


def test_a_waiter_that_is_stopped_holds_nobody_up(agent, path):
    program = "import sys, affect; affect.stores.FileStore(sys.argv[1], timeout=60).delete('agent')"
    with held_as_released(path):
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
def test_nor_does_a_claim_from_before_a_restart(agent, path, lasting_claims, renewed, monkeypatch):
    path.with_suffix(".json.lock").write_bytes(struct.pack("3d", 1, renewed, renewed))
    with held_as_released(path), pytest.raises(StoreBusy):
        FileStore(path.parent, timeout=0.05).delete("agent")
    path.with_suffix(".json.lock").write_bytes(struct.pack("3d", 1, renewed, renewed))
    monkeypatch.delattr(time, "sleep")
    assert len(agent.reset().episodes) == 2


def test_a_claim_alone_times_nobody_out(agent, path, lasting_claims):
    path.with_suffix(".json.lock").write_bytes(struct.pack("2d", 1, time.monotonic()))
    assert len(Emotions("agent", store=FileStore(path.parent, timeout=0)).reset().episodes) == 2


def test_threads_in_a_line_go_in_order_past_one_that_gave_up():
    lines, order, arrived = Lines(1), [], [threading.Event() for _ in range(6)]

    def go(number):
        patience = Patience(0 if number == 2 else PATIENCE, "it", arrived[number].set)
        patience.interval = 0.005
        with lines.turn("key", patience):
            order.append(number)

    with ThreadPoolExecutor(6) as threads, lines.turn("key", Patience(0, "it", list)):
        for number in range(6):
            future = threads.submit(go, number)
            assert arrived[number].wait(PATIENCE)
            if number == 2:
                assert isinstance(future.exception(), StoreBusy)
        with lines.turn("another key", Patience(0, "it", list)):
            assert order == []
    assert (order, lines._lines) == ([0, 1, 3, 4, 5], {})


def test_a_later_waiter_leaves_the_claim_alone_and_sleeps(agent, path, lasting_claims, monkeypatch):
    lock, naps, sleep = path.with_suffix(".json.lock"), [], time.sleep
    lock.write_bytes(claim := struct.pack("2d", 1, time.monotonic()))
    monkeypatch.setattr(time, "sleep", lambda seconds: naps.append(sleep(seconds)))
    with held_as_released(path), pytest.raises(StoreBusy):
        FileStore(path.parent, timeout=0.3).delete("agent")
    assert lock.read_bytes() == claim
    assert 0 < len(naps) <= 151


def test_a_lock_that_can_hold_no_claim_still_locks(agent, path, monkeypatch):
    def fail(*_):
        raise OSError("locked against reading and writing")

    monkeypatch.setattr(os, "lseek", fail)
    with held_as_released(path), pytest.raises(StoreBusy):
        FileStore(path.parent, timeout=0.05).delete("agent")
    assert len(agent.reset().episodes) == 2


@pytest.mark.parametrize("write", [lambda s: s.delete("a"), lambda s: s.keep_notes("a", {"": ""})])
def test_in_memory_too_a_writer_waits_for_a_change(write):
    store = affect.stores.MemoryStore()
    with ThreadPoolExecutor(1) as threads:

        def change(_):
            with pytest.raises(TimeoutError):
                threads.submit(write, store).result(0.05)
            return affect.State()

        store.update("a", change)


def test_a_line_changes_only_under_its_lock(monkeypatch):
    lines, locked = Lines(1), []
    call = lines._call
    monkeypatch.setattr(
        lines, "_call", lambda line: (locked.append(lines._lock.locked()), call(line))
    )
    with lines.turn("key", Patience(0, "it", list)):
        assert not lines._lock.locked()
    assert locked == [True, True]
