"""One PostgreSQL row for each agent."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

from affect.core import checks
from affect.core.errors import CorruptState, StoreError
from affect.core.extras import needs
from affect.core.state import State
from affect.formats.codec import SIZE_LIMIT
from affect.stores import notebook
from affect.stores.connections import Connections, Link
from affect.stores.document import Documents, check_size, digest
from affect.stores.waiting import Patience, busy

with needs("postgres"):
    import psycopg
    from psycopg.errors import LockNotAvailable, QueryCanceled, UndefinedTable
    from psycopg_pool import ConnectionPool

T = TypeVar("T")

_log = logging.getLogger("affect")

# `id` is a hash because an agent's key can be too long for an index. `document` is bytea because
# jsonb rejects NUL and reorders keys, and text depends on the database's encoding.
_TABLES = """\
CREATE TABLE IF NOT EXISTS affect_states (
    id text PRIMARY KEY, agent text NOT NULL, document bytea NOT NULL
);
CREATE TABLE IF NOT EXISTS affect_backups (
    id text, kept_at timestamptz DEFAULT clock_timestamp(), document bytea NOT NULL,
    PRIMARY KEY (id, kept_at)
);
"""
# Made only by the first note, so that a role with rights to the other two can do all the rest.
_NOTES_TABLE = """\
CREATE TABLE IF NOT EXISTS affect_notes (id text PRIMARY KEY, document bytea NOT NULL);
"""
# IF NOT EXISTS alone fails when two run at once. The number is "affect" in ASCII.
_CREATE = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'affect')}); {_TABLES}"
_READ = f"""
    SELECT length(document), CASE WHEN length(document) <= {SIZE_LIMIT} THEN document END
    FROM affect_states WHERE id = %(id)s
"""
_LOCK = _READ + "FOR UPDATE"
# The transaction that last wrote the row. Who last locked it would count our own vain attempts.
_HOLDER = "SELECT xmin FROM {table} WHERE id = %(id)s"
_CLAIM = """
    INSERT INTO affect_states VALUES (%(id)s, convert_from(%(agent)s, 'UTF8'), '')
    ON CONFLICT DO NOTHING RETURNING true
"""
_WRITE = "UPDATE affect_states SET document = %(document)s WHERE id = %(id)s"
_BACK_UP = "INSERT INTO affect_backups (id, document) VALUES (%(id)s, %(document)s)"
_LIST = "SELECT convert_to(agent, 'UTF8') FROM affect_states"
_DELETE_BACKUPS = "DELETE FROM affect_backups WHERE id = %(id)s"
_DELETE = f"WITH backups AS ({_DELETE_BACKUPS}) DELETE FROM affect_states WHERE id = %(id)s"
_NOTES = f"CASE WHEN length(document) <= {notebook.SIZE_LIMIT} THEN document END"
_READ_NOTES = f"SELECT {_NOTES} FROM affect_notes WHERE id = %(id)s"
_LOCK_NOTES = f"""
    INSERT INTO affect_notes VALUES (%(id)s, '')
    ON CONFLICT (id) DO UPDATE SET id = excluded.id RETURNING {_NOTES}
"""
_WRITE_NOTES = "UPDATE affect_notes SET document = %(document)s WHERE id = %(id)s"
_HAS_NOTES = "SELECT true WHERE to_regclass('affect_notes') IS NOT NULL"
_DELETE_NOTES = "DELETE FROM affect_notes WHERE id = %(id)s"


class PostgresStore:
    """Keeps each agent in a row of PostgreSQL. Threads, processes and machines may share it.

    `source` is a connection string, or a `psycopg_pool.ConnectionPool` of yours. Nothing connects
    before the first use, and the tables are created at the first change. A call raises `StoreBusy`
    if one writer holds it up for `timeout` seconds. Needs the extra `postgres`.
    """

    def __init__(self, source: "str | ConnectionPool[Any]", *, timeout: float = 5.0) -> None:
        self._timeout = checks.number("timeout", timeout, 0, 86400)
        self._connections = Connections(source, self._timeout)
        self._documents = Documents()

    def __repr__(self) -> str:
        return "PostgresStore(...)"  # the source may hold a password

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_documents": None}  # the states last seen are not for a pickle

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _documents=Documents())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's own connections, until its next use. A pool of yours stays open."""
        self._connections.close()

    def load(self, agent: str) -> State | None:
        """The state last stored, or None. It takes no lock and creates nothing."""
        with self._doing("read", _where(agent)), suppress(UndefinedTable):
            for row in self._connections.query(_READ, {"id": digest(agent)}):
                return self._read(agent, *row)
        return None

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, in one transaction under the row's lock.

        A corrupt document counts as none, and its bytes are kept in the table `affect_backups`.
        """
        key = {"id": digest(agent)}

        def work(link: Link) -> tuple[State, CorruptState | None]:
            stored = damage = None
            if row := _lock(link, agent):
                try:
                    stored = self._read(agent, *row)
                except CorruptState as error:
                    damage = error
                    link.run(_BACK_UP, key | {"document": row[1]})
            state = change(stored)
            if state is not stored:
                link.run(_WRITE, key | {"document": self._documents.write(agent, state)})
            return state, damage

        with self._doing("change", _where(agent)):
            state, damage = self._creating(_CREATE, lambda: self._in_turn(agent, work))
        if damage:
            _log.warning(
                "%s. Starting anew; the old bytes are in affect_backups, id %s", damage, key["id"]
            )
        return state

    def agents(self) -> list[str]:
        """The agents that have a row, sorted."""
        with self._doing("list", "affect_states"), suppress(UndefinedTable):
            return sorted(agent.decode() for (agent,) in self._connections.query(_LIST))
        return []

    def delete(self, agent: str) -> None:
        """Remove the agent's row, backups and notes. A foreign document is refused."""
        key = {"id": digest(agent)}

        def work(link: Link) -> None:
            for row in link.run(_LOCK, key):
                with suppress(CorruptState):
                    self._read(agent, *row)
            link.run(_DELETE, key)
            if link.run(_HAS_NOTES):
                link.run(_DELETE_NOTES, key)

        with self._doing("delete", _where(agent)), suppress(UndefinedTable):
            self._in_turn(agent, work)
        self._documents.forget(agent)

    def delete_backups(self, agent: str) -> None:
        """Remove the backups of corrupt documents. The state stays."""
        with self._doing("delete the backups of", _where(agent)), suppress(UndefinedTable):
            self._in_turn(agent, lambda link: link.run(_DELETE_BACKUPS, {"id": digest(agent)}))

    def notes(self, agent: str) -> dict[str, str]:
        """The agent's notes, the least recently kept first. It creates nothing."""
        with self._doing("read", _where(agent, "affect_notes")), suppress(UndefinedTable):
            for (data,) in self._connections.query(_READ_NOTES, {"id": digest(agent)}):
                return notebook.read(data)
        return {}

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past the limits, the least recently kept go."""
        notebook.check(notes)
        key = {"id": digest(agent)}

        def work(link: Link) -> None:
            [(old,)] = link.run(_LOCK_NOTES, key)
            if (new := notebook.merge(old, notes)) != old:
                link.run(_WRITE_NOTES, key | {"document": new})

        if notes:
            with self._doing("change", _where(agent, "affect_notes")):
                tables = _CREATE + _NOTES_TABLE
                self._creating(tables, lambda: self._in_turn(agent, work, "affect_notes"))

    def _in_turn(self, agent: str, work: Callable[[Link], T], table: str = "affect_states") -> T:
        """Do `work`, which locks the agent's row, in a transaction."""

        def holder() -> object:
            return self._connections.query(_HOLDER.format(table=table), {"id": digest(agent)})

        patience = Patience(self._timeout, _where(agent, table), holder)
        with self._connections.turn((table, agent), patience):
            while True:
                # In short spells, for only between them can we see whether the row changes hands.
                with (
                    suppress(LockNotAvailable, QueryCanceled),
                    self._connections.transaction(patience.interval) as link,
                ):
                    return work(link)
                patience.check()

    def _creating(self, tables: str, attempt: Callable[[], T]) -> T:
        with suppress(UndefinedTable):
            return attempt()
        with self._connections.transaction(self._timeout) as link:
            link.script(tables)
        return attempt()

    def _read(self, agent: str, size: int, data: bytes) -> State:
        where = _where(agent)
        check_size(size, where)
        return self._documents.read(agent, data, where)

    @contextmanager
    def _doing(self, verb: str, where: str) -> Iterator[None]:
        try:
            yield
        except LockNotAvailable:
            raise busy(where, self._timeout) from None
        except psycopg.Error as error:
            cause = error.diag.message_primary or " ".join(str(error).split())
            raise StoreError(f"cannot {verb} {where}: {cause}") from error


def _lock(link: Link, agent: str) -> tuple[Any, ...] | None:
    """Lock the agent's row and return it, or None if the agent is new."""
    key = {"id": digest(agent)}
    # FOR UPDATE locks nothing while the row is missing. Inserting it does: others wait for us.
    while not (rows := link.run(_LOCK, key)):
        if link.run(_CLAIM, key | {"agent": agent.encode()}):
            return None
    return rows[0]


def _where(agent: str, table: str = "affect_states") -> str:
    return f"the row of {checks.shown(agent)} in {table}"
