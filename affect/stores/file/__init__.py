"""One JSON file for each agent and each user."""

import logging
import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from affect._util import checks
from affect._util.threads import import_before_fork
from affect.core.state import State
from affect.errors import InvalidInput
from affect.stores.addresses import is_connection_string
from affect.stores.damage import check_texts, holds_any
from affect.stores.document import Documents, check_notes, merge_notes, printable, read_notes
from affect.stores.file import atomic, disk, layout
from affect.stores.file.lockfile import locked
from affect.stores.protocol import Listing, has_state, split_user

_log = logging.getLogger("affect")

import_before_fork("cattrs")  # which the first save imports


class FileStore:
    """Keeps each state in a plaintext JSON file. Threads and processes may share it.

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
        if is_connection_string(os.fsdecode(directory)):
            raise InvalidInput(
                f"{field} must be a path, not a URL or a connection string; a database needs a "
                "PostgresStore, and an unusual directory's name can start with ./"
            )
        self._directory = os.path.abspath(os.path.expanduser(directory))
        self._timeout = checks.number("timeout", timeout, 0, 86400)
        self._documents = Documents()

    def __repr__(self) -> str:
        return f"FileStore({self._directory!r})"

    def path(self, agent: str) -> Path:
        """Return the path where the state under this key is, or would be."""
        return Path(self._path(agent))

    def load(self, agent: str) -> State | None:
        """Return the state last stored, or None. This takes no lock and creates nothing."""
        path = self._path(agent)
        data, spare = disk.read(path), partial(disk.read_beside, path, disk.SPARE)
        return None if data is None else self._documents.read(agent, data, printable(path), spare)

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, atomically and durably.

        A corrupt file counts as none, and its bytes are kept in a backup beside it.
        """
        path = disk.resolve_link(self._path(agent))
        with disk.translate_errors("change", path), locked(path, self._timeout):
            old, spare = disk.read(path), partial(disk.read_beside, path, disk.SPARE)
            new = self._documents.update(agent, old, printable(path), spare, change)
            if new.spare:
                disk.write(path, new.spare, disk.SPARE)
            if new.data and new.damage:
                backup = disk.write_with_backup(path, old=old or b"", new=new.data)
                self._documents.report_damage(agent, new.damage, printable(backup))
            elif new.data:
                disk.write(path, new.data)
            return new.state

    def agents(self) -> list[str]:
        """Return the keys that have a file, sorted. A file that names no key is logged."""
        listing = self.listing(users=True)
        _log_unlisted(listing.unreadable)
        return listing.keys

    def delete(self, agent: str) -> None:
        """Remove the key's file, backups, notes and lock. A foreign file is refused."""
        self._delete_files(self._path(agent), owner=agent)
        self._documents.forget(agent)

    def users(self, agent: str) -> list[str]:
        """Return the names of the agent's users, sorted. A file that names no user is logged."""
        unreadable: list[str] = []
        files = layout.user_files(layout.users_folder(self._directory, agent))
        keys = layout.keys_in(self._directory, files, unreadable)
        names = sorted(split_user(key)[1] or "" for key in keys)
        _log_unlisted(unreadable)
        return names

    def count_users(self, agent: str) -> int:
        """Count the agent's users, including any whose state is damaged. This opens no file."""
        return len(layout.user_files(layout.users_folder(self._directory, agent)))

    def delete_users(self, agent: str) -> None:
        """Remove the states, backups, notes and locks of all the agent's users, readable or not."""
        users = layout.users_folder(self._directory, agent)
        for folder in layout.matching(users, layout.SUBFOLDER):
            with disk.translate_errors("list", folder):
                matches = map(layout.STATE_FILE.match, disk.names_in(folder))
            for name in {match[0] for match in matches if match}:
                self._delete_files(os.path.join(folder, name))
            layout.remove_if_empty(folder)
        self._documents.forget_users(agent)

    def listing(self, *, users: bool = False) -> Listing:
        """List the agents and count their users. With `users`, list the users' keys too."""
        root, counts = self._directory, {}
        unreadable: list[str] = []
        keys = list(layout.keys_in(root, layout.matching(root, layout.STATE_FILE), unreadable))
        for folder in layout.matching(root, layout.USERS_FOLDER):
            files = layout.user_files(folder)
            found = layout.keys_in(root, files, unreadable)
            # One user's key is enough to name the agent, which may have no file of its own.
            if (first := next(found, None)) is not None:
                counts[split_user(first)[0]] = len(files)
                if users:
                    keys += [first, *found]
        return Listing(sorted(keys), counts, unreadable)

    def delete_backups(self, agent: str, *, holding: Collection[str] | None = None) -> None:
        """Remove the agent's backups: all, or those that hold one of the texts in `holding`.

        What a killed writer left is removed too. The state stays.
        """
        check_texts(holding)
        path = disk.resolve_link(self._path(agent))
        with disk.translate_errors("delete the backups of", path):
            if not disk.beside(path, disk.BACKUP, disk.TEMPORARY):
                return
            with locked(path, self._timeout):  # or the temporary file may be a live writer's
                disk.remove(path + disk.TEMPORARY)
                for backup in disk.beside(path, disk.BACKUP):
                    if holding is None or holds_any(disk.read(backup) or b"", holding):
                        disk.remove(backup)
                atomic.sync_parent(path)

    def take_notices(self, agent: str) -> list[str]:
        """Return, once, a message for each time that this object replaced a damaged state."""
        return self._documents.take_notices(agent)

    def notes(self, agent: str) -> dict[str, str]:
        """Return the agent's notes, the least recently kept first. This creates nothing."""
        return read_notes(disk.read_beside(self._path(agent), disk.NOTES))

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past a limit, drop the least recently kept."""
        check_notes(notes)
        if not notes:
            return
        path = disk.resolve_link(self._path(agent))
        with disk.translate_errors("change", path + disk.NOTES), locked(path, self._timeout):
            old = disk.read_beside(path, disk.NOTES)
            if (new := merge_notes(old, notes)) != old:
                disk.write(path, new, disk.NOTES)

    def _path(self, agent: str) -> str:
        return layout.state_path(self._directory, agent)

    def _delete_files(self, link: str, *, owner: str | None = None) -> None:
        """Remove a state's file and all beside it. Given its `owner`, refuse a foreign file."""
        path = disk.resolve_link(link)
        with disk.translate_errors("delete", path):
            # This check needs no lock: a writer at work would have a lock file here.
            if not os.path.lexists(link) and not disk.beside(path, "."):
                return
            with locked(path, self._timeout):
                if owner is not None:
                    has_state(self, owner)  # raises ForeignState
                others = disk.beside(path, disk.BACKUP, disk.TEMPORARY, disk.NOTES, disk.SPARE)
                # The state goes last, so that a deletion that was cut short is still listed.
                for each in (*others, path, link):
                    disk.remove(each)
            atomic.sync_parent(path)


def _log_unlisted(messages: list[str]) -> None:
    for message in messages:
        _log.warning("not listed: %s", message)
