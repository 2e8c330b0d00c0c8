"""One JSON file for each agent."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from affect.core import checks
from affect.core.errors import CorruptState, ForeignState, InvalidInput, StoreError
from affect.core.state import State
from affect.stores import disk, notebook
from affect.stores.document import Documents, digest, parse
from affect.stores.lockfile import locked

if TYPE_CHECKING:
    from pathlib import Path

_FILE_NAME = r"[0-9a-f]{32}\.json"
_NOTES = ".notes"
_LEFTOVERS = (".corrupt-", ".tmp")  # backups, and what a killed writer left
# A URL, or libpq's settings. As a directory's name it would put a password on disk and in errors.
_FOR_A_SERVER = r"(?i)\s*['\"]?[a-z][a-z0-9+.:-]+://|(?![./~])(?:.*[\s;,'\"])?password\s*="


class FileStore:
    """Keeps each agent in a plaintext JSON file. Threads and processes may share it.

    `directory` defaults to `OMP_EMOTIONS_DIR`, or else `~/.omp/emotions`, and is created at the
    first change. Writers take turns, and raise `StoreBusy` if one holds on for `timeout` seconds.
    """

    def __init__(
        self, directory: str | os.PathLike[str] | None = None, *, timeout: float = 5.0
    ) -> None:
        field = "OMP_EMOTIONS_DIR" if directory is None else "directory"
        if directory is None:
            directory = os.environ.get(field) or "~/.omp/emotions"
        if not isinstance(directory, str | os.PathLike) or directory == "":
            raise InvalidInput(f"directory must be a path, got {checks.shown(directory)}")
        if isinstance(directory, str) and re.match(_FOR_A_SERVER, directory):
            raise InvalidInput(
                f"{field} must be a path, not a URL or a connection string; "
                "a database needs a PostgresStore"
            )
        self._directory = os.path.abspath(os.path.expanduser(directory))
        self._timeout = checks.number("timeout", timeout, 0, 86400)
        self._documents = Documents()

    def __repr__(self) -> str:
        return f"FileStore({self._directory!r})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_documents": None}  # the states last seen are not for a pickle

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _documents=Documents())

    def path(self, agent: str) -> "Path":
        """Where the agent's state is, or would be."""
        from pathlib import Path  # slow to import

        return Path(self._path(agent))

    def load(self, agent: str) -> State | None:
        """The state last stored, or None. It takes no lock and creates nothing."""
        path = self._path(agent)
        data = _read(path)
        return None if data is None else self._documents.read(agent, data, path)

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, atomically and durably.

        A corrupt file counts as none, and its bytes are kept in a backup beside it.
        """
        path = _real(self._path(agent))
        try:
            with locked(path, self._timeout):
                data = disk.read(path)
                try:
                    stored = None if data is None else self._documents.read(agent, data, path)
                except CorruptState as damage:
                    assert data is not None
                    state = change(None)
                    backup = _start_anew(path, data, self._documents.write(agent, state))
                    disk.warn("%s. Starting anew; the old bytes are in %s", damage, backup)
                    return state
                state = change(stored)
                if state is not stored:
                    disk.replace(path, self._documents.write(agent, state))
                return state
        except OSError as error:
            raise StoreError(f"cannot change {path}: {error}") from error

    def agents(self) -> list[str]:
        """The agents that have a file here, sorted. A file that names none is logged."""
        try:
            names = os.listdir(self._directory)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StoreError(f"cannot list {self._directory}: {error}") from error
        agents = []
        for name in sorted(filter(re.compile(_FILE_NAME).fullmatch, names)):
            try:
                agents += self._agent_in(os.path.join(self._directory, name))
            except StoreError as error:
                disk.warn("not listed: %s", error)
        return sorted(agents)

    def delete(self, agent: str) -> None:
        """Remove the agent's file, backups and notes. A foreign file is refused."""
        link = self._path(agent)
        path = _real(link)
        try:
            if not os.path.lexists(link) and not disk.beside(path, *_LEFTOVERS, _NOTES):
                return
            with locked(path, self._timeout):
                with suppress(CorruptState):
                    self.load(agent)
                for each in (*disk.beside(path, *_LEFTOVERS, _NOTES), path, link):
                    disk.remove(each)
                disk.settle(path)
        except OSError as error:
            raise StoreError(f"cannot delete {path}: {error}") from error
        self._documents.forget(agent)

    def delete_backups(self, agent: str) -> None:
        """Remove the backups of corrupt files, and what a killed writer left. The state stays."""
        path = _real(self._path(agent))
        try:
            if disk.beside(path, *_LEFTOVERS):
                with locked(path, self._timeout):  # or the temporary file may be a live writer's
                    for each in disk.beside(path, *_LEFTOVERS):
                        disk.remove(each)
                    disk.settle(path)
        except OSError as error:
            raise StoreError(f"cannot delete the backups of {path}: {error}") from error

    def notes(self, agent: str) -> dict[str, str]:
        """The agent's notes, the least recently kept first. It creates nothing."""
        return notebook.read(_read_notes(_real(self._path(agent))))

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past the limits, the least recently kept go."""
        notebook.check(notes)
        if not notes:
            return
        path = _real(self._path(agent))
        try:
            with locked(path, self._timeout):
                old = _read_notes(path)
                if (new := notebook.merge(old, notes)) != old:
                    disk.replace(path, new, _NOTES)
        except OSError as error:
            raise StoreError(f"cannot change {path}{_NOTES}: {error}") from error

    def _path(self, agent: str) -> str:
        return f"{self._directory.rstrip(os.sep)}{os.sep}{digest(agent)}.json"

    def _agent_in(self, path: str) -> list[str]:
        """The file's agent, or none if it has just been deleted."""
        data = _read(path)
        if data is None:
            if os.path.islink(path):
                raise StoreError(f"{path} is a link to nothing")
            return []
        agent = parse(data, path).get("agent")
        if not isinstance(agent, str):
            raise StoreError(f"{path} names no agent")
        if self._path(agent) != path:
            raise StoreError(f"{path} holds {checks.shown(agent)}, whose file has another name")
        return [agent]


def _real(path: str) -> str:
    # Replacing a link would destroy it, and leave the file behind it stale.
    return os.path.realpath(path) if os.path.islink(path) else path


def _read(path: str) -> bytes | None:
    try:
        return disk.read(path)
    except OSError as error:
        raise StoreError(f"cannot read {path}: {error}") from error


def _read_notes(path: str) -> bytes | None:
    try:
        return _read(path + _NOTES)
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
