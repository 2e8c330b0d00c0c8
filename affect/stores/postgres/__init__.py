"""One PostgreSQL row for each agent and each user."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self, TypeVar

from affect._util import checks, needs
from affect.core.state import State
from affect.errors import CorruptState, StoreError
from affect.formats.codec import SIZE_LIMIT
from affect.stores import document
from affect.stores.damage import check_texts, holds_any
from affect.stores.postgres import tables
from affect.stores.postgres.connections import Connections, Link, Parameters
from affect.stores.postgres.tables import row_id
from affect.stores.protocol import Listing, split_user
from affect.stores.waiting import LockTimeout, busy

with needs("postgres"):
    import psycopg
    from psycopg.errors import LockNotAvailable, QueryCanceled, UndefinedTable
    from psycopg_pool import ConnectionPool

T = TypeVar("T")
_Rows = list[tuple[Any, ...]]

_BATCH = 1000  # rows deleted by one statement, which must end within the time-out
_LOCK_ATTEMPTS = 100

_READ = f"""
    SELECT length(document), CASE WHEN length(document) <= {SIZE_LIMIT} THEN document END
    FROM affect_states WHERE id = %(id)s
"""
_LOCK = _READ + "FOR UPDATE"
# Use xmin, the row's last writer: our own failed attempts can change xmax.
_HOLDER = "SELECT xmin FROM {table} WHERE id = %(id)s"
_CLAIM = """
    INSERT INTO affect_states VALUES (%(id)s, convert_from(%(agent)s, 'UTF8'), '')
    ON CONFLICT DO NOTHING RETURNING true
"""
_WRITE = "UPDATE affect_states SET document = %(document)s WHERE id = %(id)s"
_WITH_IDS = "id = ANY(%(ids)s)"

_KEYS = "SELECT convert_to(agent, 'UTF8') FROM affect_states"
_OF_USERS = " WHERE starts_with(id, %(prefix)s)"
_COUNT = "SELECT count(*) FROM affect_states"
_IDS = "SELECT DISTINCT convert_to(id, 'UTF8') FROM {table}"
_AGENTS_AND_COUNTS = """
    SELECT convert_to(split_part(agent, chr(10), 1), 'UTF8'),
        bool_or(strpos(agent, chr(10)) = 0), count(*) FILTER (WHERE strpos(agent, chr(10)) > 0)
    FROM affect_states GROUP BY 1
"""

_BACK_UP = "INSERT INTO affect_backups (id, document) VALUES (%(id)s, %(document)s)"
_BACKUPS = "FROM affect_backups WHERE id = %(id)s"
_READ_BACKUPS = f"SELECT kept_at, document {_BACKUPS} AND kept_at > 'epoch'"
_ONE_BACKUP = "id = %(id)s AND kept_at = %(at)s"
# The spare copy of a state's lasting fields is the backup that is dated 1970.
_READ_SPARE = f"SELECT document {_BACKUPS} AND kept_at = 'epoch'"
_WRITE_SPARE = """
    INSERT INTO affect_backups VALUES (%(id)s, 'epoch', %(document)s)
    ON CONFLICT (id, kept_at) DO UPDATE SET document = excluded.document
"""

_NOTES = f"CASE WHEN length(document) <= {document.NOTES_SIZE_LIMIT} THEN document END"
_READ_NOTES = f"SELECT {_NOTES} FROM affect_notes WHERE id = %(id)s"
_LOCK_NOTES = f"""
    INSERT INTO affect_notes VALUES (%(id)s, '')
    ON CONFLICT (id) DO UPDATE SET id = excluded.id RETURNING {_NOTES}
"""
_WRITE_NOTES = "UPDATE affect_notes SET document = %(document)s WHERE id = %(id)s"


class PostgresStore:
    """Keeps each state in a row of PostgreSQL. Threads, processes and machines may share it.

    `source` is a connection string, or a `psycopg_pool.ConnectionPool` of yours. Nothing connects
    before the first use, and the tables are created at the first change. A call raises `StoreBusy`
    if one writer holds it up for `timeout` seconds. Needs the extra `postgres`.
    """

    def __init__(self, source: "str | ConnectionPool[Any]", *, timeout: float = 5.0) -> None:
        self._timeout = checks.number("timeout", timeout, 0, 86400)
        self._connections = Connections(source, self._timeout)
        self._documents = document.Documents()

    def __repr__(self) -> str:
        return "PostgresStore(...)"  # the source may hold a password

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's own connections, until its next use. A pool of yours stays open."""
        self._connections.close()

    def load(self, agent: str) -> State | None:
        """Return the state last stored, or None. This takes no lock and creates nothing."""
        key, where = {"id": row_id(agent)}, _where(agent)
        with self._translate_errors("read", where):
            data = _document(self._select(_READ, key), where)
            spare = partial(_spare, self._select, key)
            return None if data is None else self._documents.read(agent, data, where, spare)

    def update(self, agent: str, change: Callable[[State | None], State]) -> State:
        """Store and return `change(stored)`, in one transaction under the row's lock.

        A corrupt document counts as none, and its bytes are kept in the table `affect_backups`.
        """
        key, where = {"id": row_id(agent)}, _where(agent)

        def work(link: Link) -> document.Update:
            old = _document(_lock_row(link, agent, stored_as=agent), where)
            new = self._documents.update(agent, old, where, partial(_spare, link.run, key), change)
            backup = old if new.damage else None
            for write, data in ((_BACK_UP, backup), (_WRITE_SPARE, new.spare), (_WRITE, new.data)):
                if data is not None:
                    link.run(write, key | {"document": data})
            return new

        new = self._change(agent, work)
        if new.damage:
            self._documents.report_damage(agent, new.damage, f"affect_backups, id {key['id']}")
        return new.state

    def agents(self) -> list[str]:
        """Return the keys that have a row, sorted."""
        return sorted(key.decode() for (key,) in self._list(_KEYS))

    def delete(self, agent: str) -> None:
        """Remove the key's row, backups and notes. A foreign document is refused."""

        def work(link: Link) -> None:
            # Store no name: even a row that is never committed reaches the server's disk.
            rows = _lock_row(link, agent, stored_as="") if "affect_states" in present else []
            if data := _document(rows, _where(agent)):
                with suppress(CorruptState):
                    self._documents.read(agent, data, _where(agent))
            for table in present:
                _delete_rows(link, table, _WITH_IDS, {"ids": [row_id(agent)]})

        with self._translate_errors("delete", _where(agent)):
            if present := self._tables():
                self._in_turn(agent, work)
        self._documents.forget(agent)

    def users(self, agent: str) -> list[str]:
        """Return the names of the agent's users, sorted."""
        rows = self._list(_KEYS + _OF_USERS, {"prefix": tables.users_prefix(agent)})
        return sorted(split_user(key.decode())[1] or "" for (key,) in rows)

    def count_users(self, agent: str) -> int:
        """Count the agent's users, including any whose state is damaged."""
        rows = self._list(_COUNT + _OF_USERS, {"prefix": tables.users_prefix(agent)})
        return rows[0][0] if rows else 0

    def delete_users(self, agent: str) -> None:
        """Remove the states, backups and notes of all the agent's users, readable or not."""
        prefix = {"prefix": tables.users_prefix(agent)}
        with self._translate_errors("delete", f"the users of {checks.shown(agent)}"):
            for table in self._tables():
                rows = self._select(_IDS.format(table=table) + _OF_USERS, prefix)
                for start in range(0, len(rows), _BATCH):
                    ids = [each.decode() for (each,) in rows[start : start + _BATCH]]
                    with self._connections.transaction(self._timeout) as link:
                        _delete_rows(link, table, _WITH_IDS, {"ids": ids})
        self._documents.forget_users(agent)

    def listing(self, *, users: bool = False) -> Listing:
        """List the agents and count their users. With `users`, list the users' keys too."""
        rows = self._list(_AGENTS_AND_COUNTS)
        agents = sorted(agent.decode() for agent, has_state, _ in rows if has_state)
        counts = {agent.decode(): count for agent, _, count in rows if count}
        return Listing(self.agents() if users else agents, counts, unreadable=[])

    def delete_backups(self, agent: str, *, holding: Collection[str] | None = None) -> None:
        """Remove the agent's backups: all, or those that hold one of the texts in `holding`."""
        check_texts(holding)
        key = {"id": row_id(agent)}

        def work(link: Link) -> None:
            for kept_at, data in link.run(_READ_BACKUPS, key):
                if holding is None or holds_any(data, holding):
                    _delete_rows(link, "affect_backups", _ONE_BACKUP, key | {"at": kept_at})

        with self._translate_errors("delete the backups of", _where(agent)):
            if "affect_backups" in self._tables():
                self._in_turn(agent, work)

    def take_notices(self, agent: str) -> list[str]:
        """Return, once, a message for each time that this object replaced a damaged state."""
        return self._documents.take_notices(agent)

    def notes(self, agent: str) -> dict[str, str]:
        """Return the agent's notes, the least recently kept first. This creates nothing."""
        with self._translate_errors("read", _where(agent, "affect_notes")):
            rows = self._select(_READ_NOTES, {"id": row_id(agent)})
        return document.read_notes(rows[0][0]) if rows else {}

    def keep_notes(self, agent: str, notes: Mapping[str, str]) -> None:
        """Add to the agent's notes, atomically. Past a limit, drop the least recently kept."""
        document.check_notes(notes)
        key = {"id": row_id(agent)}

        def work(link: Link) -> None:
            [(old,)] = link.run(_LOCK_NOTES, key)
            if (new := document.merge_notes(old, notes)) != old:
                link.run(_WRITE_NOTES, key | {"document": new})

        if notes:
            self._change(agent, work, "affect_notes")

    def _list(self, statement: str, parameters: Parameters = None) -> _Rows:
        with self._translate_errors("list", "affect_states"):
            return self._select(statement, parameters)

    def _select(self, statement: str, parameters: Parameters = None) -> _Rows:
        """Run a query. A table that has not been created yet has no rows."""
        with suppress(UndefinedTable):
            return self._connections.query(statement, parameters)
        tables.check_not_hidden(self._connections)
        return []

    def _tables(self) -> list[str]:
        """Name our tables that exist, with `affect_states` last."""
        present = sorted(name.decode() for (name,) in self._connections.query(tables.REACHABLE))
        if "affect_states" not in present:
            tables.check_not_hidden(self._connections)
        return present

    def _change(self, agent: str, work: Callable[[Link], T], table: str = "affect_states") -> T:
        """Do `work` in the agent's turn. If a table is missing, create it and try again."""
        with self._translate_errors("change", _where(agent, table)):
            with suppress(UndefinedTable):
                return self._in_turn(agent, work, table)
            tables.check_not_hidden(self._connections)  # or we might create a second, empty store
            notes = tables.NOTES if table == "affect_notes" else ""
            with self._connections.transaction(self._timeout) as link:
                link.script(tables.CREATION_LOCK + tables.STATES_AND_BACKUPS + notes)
            return self._in_turn(agent, work, table)

    def _in_turn(self, agent: str, work: Callable[[Link], T], table: str = "affect_states") -> T:
        """Do `work`, which locks the agent's row, in a transaction."""

        def holder() -> object:
            return self._connections.query(_HOLDER.format(table=table), {"id": row_id(agent)})

        timeout = LockTimeout(self._timeout, _where(agent, table), holder)
        with self._connections.turn((table, agent), timeout):
            while True:
                # Wait in short attempts: only between them can we see the row change hands.
                with (
                    suppress(LockNotAvailable, QueryCanceled),
                    self._connections.transaction(timeout.interval) as link,
                ):
                    return work(link)
                timeout.check()

    @contextmanager
    def _translate_errors(self, verb: str, where: str) -> Iterator[None]:
        try:
            yield
        except LockNotAvailable:
            raise busy(where, self._timeout) from None
        except psycopg.Error as error:
            cause = error.diag.message_primary or " ".join(str(error).split())
            raise StoreError(f"cannot {verb} {where}: {document.printable(cause)}") from error


def _lock_row(link: Link, agent: str, *, stored_as: str) -> _Rows:
    """Lock the agent's row and return it. If there is none, insert an empty one and return []."""
    key = {"id": row_id(agent)}
    for _ in range(_LOCK_ATTEMPTS):
        if rows := link.run(_LOCK, key):
            return rows
        # FOR UPDATE locks nothing while the row is missing. Inserting it does: others wait for us.
        if link.run(_CLAIM, key | {"agent": stored_as.encode()}):
            return []
    raise StoreError(f"{_where(agent)} exists, but row-level security hides it from this role")


def _document(rows: _Rows, where: str) -> bytes | None:
    size, data = rows[0] if rows else (0, None)
    document.check_size(size, where)
    return None if data is None else bytes(data)


def _spare(run: Callable[[str, Parameters], _Rows], key: Parameters) -> bytes:
    return b"".join(data for (data,) in run(_READ_SPARE, key))


def _delete_rows(link: Link, table: str, condition: str, parameters: Parameters) -> None:
    rows = f"FROM {table} WHERE {condition}"
    link.run(f"DELETE {rows}", parameters)
    # A policy that forbids a deletion skips the row, and raises nothing.
    if link.run(f"SELECT true {rows} AND row_security_active('{table}')", parameters):
        raise StoreError(f"row-level security does not let this role delete from {table}")


def _where(agent: str, table: str = "affect_states") -> str:
    return f"the row of {checks.shown(agent)} in {table}"
