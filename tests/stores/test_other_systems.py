"""The code for macOS and Windows, against imitations of them on Linux. Neither is tested itself."""

import errno
import fcntl
import importlib
import ntpath
import os
import sys
import time
from types import SimpleNamespace

import portalocker
import pytest

from affect import Emotions, StoreError
from affect.stores.file import disk, system


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_is_asked_to_empty_the_drives_cache(agent, monkeypatch, is_supported):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "not on this file system")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    agent.reset()
    assert calls == (["full"] if is_supported else ["full", "plain"]) * 2


@pytest.fixture
def windows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "O_BINARY", 0, raising=False)
        importlib.reload(system)
    yield
    importlib.reload(system)


def refusing(function, times):
    left = iter(range(times))

    def call(*arguments):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "used by another process")
        return function(*arguments)

    return call


def test_windows_removes_a_lock_file_after_closing_it(windows, agent, path, monkeypatch):
    steps, unlock, unlink = [], portalocker.unlock, os.unlink
    monkeypatch.setattr(portalocker, "unlock", lambda file: (steps.append("unlock"), unlock(file)))
    monkeypatch.setattr(os, "unlink", lambda name: (steps.append(name[-5:]), unlink(name)))
    agent.delete()
    assert (steps[-2:], list(path.parent.iterdir())) == (["unlock", ".lock"], [])


def test_windows_waits_briefly_for_a_file_that_is_in_use(windows, agent, store, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    for call, action in (("open", agent.state), ("replace", agent.reset), ("unlink", agent.delete)):
        real = getattr(os, call)
        with monkeypatch.context() as patch:
            patch.setattr(os, call, refusing(real, 10**6))
            with pytest.raises(StoreError, match="used by another process"):
                action()
            patch.setattr(os, call, refusing(real, 100))
            action()
    assert (store.agents(), sum(waits)) == ([], pytest.approx(6))


def test_windows_syncs_the_file_and_unlocks_before_it_closes(windows, store, monkeypatch):
    steps = []
    monkeypatch.setattr(os, "fsync", lambda _: steps.append("sync"))
    monkeypatch.setattr(portalocker, "unlock", lambda _: steps.append("unlock"))
    Emotions("agent", store=store).reset()
    assert (steps[-2:], steps.count("sync")) == (["sync", "unlock"], 1)
    assert store.path("agent").parent.stat().st_mode & 0o777 == 0o700


def test_a_missing_drive_is_an_error_of_the_store(store, monkeypatch):
    def missing(path, *_):
        raise FileNotFoundError(errno.ENOENT, "cannot find the path", path)

    imitation = SimpleNamespace(**vars(os) | {"path": ntpath})
    monkeypatch.setattr(disk, "os", imitation)
    monkeypatch.setattr(system, "make_directory", missing)
    monkeypatch.setattr(store, "_directory", "Z:\\states")
    with pytest.raises(StoreError, match="cannot change Z:"):
        Emotions("agent", store=store).reset()
