"""The time limit on a socket."""

import os
import socket
import time

import pytest

from affect.stores.postgres import watchdog
from affect.stores.postgres.watchdog import watched
from tests.support import PATIENCE, eventually, python


@pytest.fixture
def ours():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.settimeout(PATIENCE)
        yield ours


def test_a_silent_peer_is_cut_off_and_not_before_its_time(ours):
    start = time.monotonic()
    with pytest.raises(TimeoutError) as caught, watched(ours.fileno(), 0.4):
        ours.recv(1)[0]
    assert isinstance(caught.value.__cause__, IndexError)
    assert time.monotonic() - start >= 0.3  # the first tick may be under way


def test_a_block_that_ends_in_time_keeps_its_error_and_its_socket(ours):
    with pytest.raises(ZeroDivisionError), watched(ours.fileno(), 1):
        raise ZeroDivisionError
    dog = watchdog._watchdog(os.getpid())
    assert eventually(lambda: not dog.seconds_left and not dog.needed.is_set())
    assert ours.send(b"x") == 1


def test_it_outlives_a_socket_that_cannot_be_shut_down_and_a_fork_and_lets_python_exit():
    program = """if True:
        import os, socket, time
        from affect.stores.postgres.watchdog import watched
        def cut_off():
            ours, theirs = socket.socketpair()
            with watched(ours.fileno(), 0.1):
                print(ours.recv(1), flush=True)
        with socket.socket() as unconnected, watched(unconnected.fileno(), 0):
            cut_off()
        cut_off()
        os.wait() if os.fork() else cut_off()
    """
    assert python("-c", program).stdout == "b''\nb''\nb''\n"


def test_what_is_watched_changes_only_under_the_lock(ours, monkeypatch):
    dog, locked = watchdog._Watchdog(), []

    class Checked(dict):
        def __setitem__(self, key, value):
            locked.append(dog.lock.locked())
            super().__setitem__(key, value)

        def __delitem__(self, key):
            locked.append(dog.lock.locked())
            super().__delitem__(key)

    dog.seconds_left = Checked()
    monkeypatch.setattr(watchdog, "_watchdog", lambda _: dog)
    with watched(ours.fileno(), 0):
        ours.recv(1)
    assert len(locked) >= 3
    assert all(locked)
