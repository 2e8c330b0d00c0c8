"""One JSON file for each agent."""

import logging
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from affect.core import checks
from affect.core.errors import CorruptState, ForeignState, InvalidInput, StoreError
from affect.core.state import State
from affect.stores import disk, notebook
from affect.stores.document import Documents, digest, parse

_log = logging.getLogger("affect")

_FILE_NAME = re.compile(r"[0-9a-f]{32}\.json")
_NOTES = ".notes"
_LEFTOVERS = (".corrupt-", ".tmp", _NOTES + ".tmp")  # backups, and what killed writers left


class FileStore:
    """Keeps each agent in a plaintext JSON file. Threads and processes may share it.

    `directory` defaults to `OMP_EMOTIONS_DIR`, or else `~/.omp/emotions`, and is created at the
    first change. A change waits `timeout` seconds for another writer, then raises `StoreBusy`.
    """

    def __init__(
        self, directory: str | os.PathLike[str] | None = None, *, timeout: float = 5.0
    ) -> None:
        if directory is None:
            directory = os.environ.get("OMP_EMOTIONS_DIR") or "~/.omp/emotions"
        if not isinstance(directory, str | os.PathLike) or directory == "":
            raise InvalidInput(f"directory must be a path, got {checks.shown(directory)}")
        self._directory = os.path.abspath(os.path.expanduser(directory))
        self._timeout = checks.number("timeout", timeout, 0, 86400)
        self._documents = Documents()

    def __repr__(self) -> str:
        return f"FileStore({self._directory!r})"

    def path(self, agent: str) -> Path:
        """Where the agent's state is, or would be."""
        return Path(self._path(agent))

    def load(self, agent: str) -> State | None:
        """The state last stored, or None. It takes no lock and creates nothing."""
        path = self._path(agent)
        try:
            data = disk.read(path)
        except OSError as error:
            raise StoreError(f"cannot read {path}: {error}") from error
        return None if data is None else self._documents.read(agent, data, path)

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, atomically and durably.

        A corrupt file counts as none, and its bytes are kept in a backup beside it.
        """
        path = _real(self._path(agent))
        try:
            with disk.locked(path, self._timeout):
                data = disk.read(path)
                try:
                    stored = None if data is None else self._documents.read(agent, data, path)
                except CorruptState as damage:
                    assert data is not None
                    state = change(None)
                    backup = _start_anew(path, data, self._documents.write(agent, state))
                    _log.warning("%s. Starting anew; the old bytes are in %s", damage, backup)
                    return state
                state = change(stored)
                if state is not stored:
                    disk.replace(path, self._documents.write(agent, state))
                return state
        except OSError as error:
            raise StoreError(f"cannot change {path}: {error}") from error

    def agents(self) -> list[str]:
        """The agents that have a file here, sorted. An unreadable file is logged and left out."""
        try:
            names = os.listdir(self._directory)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StoreError(f"cannot list {self._directory}: {error}") from error
        agents = []
        for name in filter(_FILE_NAME.fullmatch, names):
            path = os.path.join(self._directory, name)
            try:
                data = disk.read(path)
                agent = None if data is None else parse(data, path).get("agent")
            except (OSError, StoreError) as error:
                _log.warning("not listed: %s", error)
                continue
            if isinstance(agent, str) and self._path(agent) == path:
                agents.append(agent)
        return sorted(agents)

    def delete(self, agent: str) -> None:
        """Remove the agent's file, backups and notes. A foreign file is refused."""
        link = self._path(agent)
        path = _real(link)
        try:
            if not os.path.lexists(link) and not disk.beside(path, *_LEFTOVERS, _NOTES):
                return
            with disk.locked(path, self._timeout):
                with suppress(CorruptState):
                    self.load(agent)
                for each in (*disk.beside(path, *_LEFTOVERS, _NOTES), path, link):
                    disk.remove(each)
        except OSError as error:
            raise StoreError(f"cannot delete {path}: {error}") from error
        self._documents.forget(agent)

    def delete_backups(self, agent: str) -> None:
        """Remove the backups of corrupt files, and what killed writers left. The state stays."""
        path = _real(self._path(agent))
        try:
            if disk.beside(path, *_LEFTOVERS):
                with disk.locked(path, self._timeout):
                    for each in disk.beside(path, *_LEFTOVERS):
                        disk.remove(each)
        except OSError as error:
            raise StoreError(f"cannot delete the backups of {path}: {error}") from error

    def notes(self, agent: str) -> dict[str, str]:
        """The agent's notes, the least recently kept first. It creates nothing."""
        path = _real(self._path(agent)) + _NOTES
        try:
            return notebook.read(_read_notes(path))
        except OSError as error:
            raise StoreError(f"cannot read {path}: {error}") from error

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past the limits, the least recently kept go."""
        notebook.check(notes)
        if not notes:
            return
        path = _real(self._path(agent))
        try:
            with disk.locked(path, self._timeout):
                old = _read_notes(path + _NOTES)
                if (new := notebook.merge(old, notes)) != old:
                    disk.replace(path + _NOTES, new)
        except OSError as error:
            raise StoreError(f"cannot change {path}{_NOTES}: {error}") from error

    def _path(self, agent: str) -> str:
        return f"{self._directory.rstrip(os.sep)}{os.sep}{digest(agent)}.json"


def _real(path: str) -> str:
    # Replacing a link would destroy it, and leave the file behind it stale.
    return os.path.realpath(path) if os.path.islink(path) else path


def _read_notes(path: str) -> bytes | None:
    try:
        return disk.read(path)
    except ForeignState:  # too large, or no regular file
        return None


def _start_anew(path: str, old: bytes, new: bytes) -> str:
    backup = disk.back_up(path, old)
    try:
        disk.replace(path, new)
    except OSError:
        disk.remove(backup, quietly=True)  # the original is still there; retries must not pile up
        raise
    return backup
