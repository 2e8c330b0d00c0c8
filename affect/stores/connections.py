"""Connections to PostgreSQL that outlive a restart of the server and a fork of the client."""

import math
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from affect.core.errors import InvalidInput, StoreBusy
from affect.core.extras import needs

with needs("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
    from psycopg.rows import TupleRow, tuple_row
    from psycopg_pool import ConnectionPool, PoolTimeout

Cursor: TypeAlias = psycopg.Cursor[TupleRow]

_POOL_SIZE = 8
_ABANDONED_SECONDS = 60  # then the server ends a transaction, so a frozen worker frees its row


class _Pool(NamedTuple):
    connections: ConnectionPool[Any]
    writers: threading.Semaphore  # one fewer than connections, so that a reader finds one


class Connections:
    """Lends cursors from the user's pool, or from one that it opens on first use."""

    def __init__(self, source: "str | ConnectionPool[Any]", timeout: float) -> None:
        self._timeout = timeout
        self._patience = max(math.ceil(timeout), 2)  # for connecting; libpq takes no less
        self._pools: dict[int, _Pool] = {}  # by process, for a child must not use its parent's
        self._source = source
        if isinstance(source, str):
            self._source = _with_time_limits(source, self._patience)
            # Also at exit, when a pool would wait in vain for threads that Python has frozen.
            weakref.finalize(self, _close, self._pools)
        elif not isinstance(source, ConnectionPool):
            raise InvalidInput(
                "source must be a connection string or a psycopg_pool.ConnectionPool, "
                f"got {type(source).__name__}"
            )

    def close(self) -> None:
        if isinstance(self._source, str):
            _close(self._pools)

    def query(self, statement: str, parameters: dict[str, Any]) -> list[TupleRow]:
        with self._live(lambda c: c.execute(statement, parameters, binary=True)) as cursor:
            return cursor.fetchall()

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """Commits if the block ends normally."""
        writers = self._pool().writers
        if not writers.acquire(timeout=self._timeout):
            raise StoreBusy(f"other writers have held every connection for {self._timeout:g} s")
        try:
            with self._live(self._begin) as cursor:
                yield cursor
        finally:
            writers.release()

    def _begin(self, cursor: Cursor) -> None:
        # At a stricter level, a writer that had waited for the row would be refused it.
        cursor.execute(
            ("BEGIN; " if cursor.connection.autocommit else "")
            + "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = {max(round(self._timeout * 1000), 1)}; "  # 0 is for ever
            f"SET LOCAL idle_in_transaction_session_timeout = {_ABANDONED_SECONDS * 1000}",
            prepare=False,
        )

    @contextmanager
    def _live(self, start: Callable[[Cursor], object]) -> Iterator[Cursor]:
        """A cursor on which `start` has run. Only that is retried: it has changed nothing."""
        pool = self._pool().connections
        for retries in reversed(range(pool.max_size + 1)):  # after a restart, all are dead
            connection = None
            started = False
            try:
                with pool.connection(self._patience) as connection:
                    # Not connection.cursor(), which follows the settings of the user's pool.
                    cursor = psycopg.Cursor(connection, row_factory=tuple_row)
                    start(cursor)
                    started = True
                    yield cursor
                    return
            except psycopg.Error as error:
                is_lost = connection is None or connection.broken
                if is_lost:
                    self._drop(pool)
                if started or not is_lost or not retries or isinstance(error, PoolTimeout):
                    raise
            pool = self._pool().connections

    def _pool(self) -> _Pool:
        if known := self._pools.get(os.getpid()):
            return known
        pool = self._source
        if isinstance(pool, str):
            # A pool connects in the background, and would only say, much later, that time is up.
            psycopg.connect(pool).close()
            pool = ConnectionPool(
                pool, kwargs={"autocommit": True}, min_size=1, max_size=_POOL_SIZE, open=True
            )
        new = _Pool(pool, threading.Semaphore(max(pool.max_size - 1, 1)))
        known = self._pools.setdefault(os.getpid(), new)
        if known.connections is not pool:  # another thread was quicker
            pool.close()
        return known

    def _drop(self, pool: ConnectionPool[Any]) -> None:
        # A pool of ours is replaced whole, or its growing pauses would outlast the outage.
        known = self._pools.get(os.getpid())
        if known and known.connections is pool:
            self.close()


def _close(pools: dict[int, _Pool]) -> None:
    if pool := pools.pop(os.getpid(), None):
        pool.connections.close()


def _with_time_limits(source: str, seconds: int) -> str:
    try:
        given = conninfo_to_dict(source)
    except (psycopg.Error, UnicodeError):
        # libpq's own message quotes the string, password and all.
        raise InvalidInput(
            "not a connection string; write postgresql://user:password@host:port/database, "
            "with special characters percent-encoded"
        ) from None
    limits = {"connect_timeout": seconds, "tcp_user_timeout": seconds * 1000}
    return make_conninfo(source, **{key: limits[key] for key in limits.keys() - given.keys()})
