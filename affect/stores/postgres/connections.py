"""Connections to PostgreSQL that outlive a restart of the server and a fork of the client.

They may lead through a pooler such as PgBouncer, where each transaction can get another session.
So no statement is prepared, and no setting outlasts its transaction.
"""

import math
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple, Self, TypeAlias

from affect._util import needs
from affect.errors import InvalidInput
from affect.stores.postgres.watchdog import watched
from affect.stores.waiting import LockTimeout, Queues

with needs("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
    from psycopg.rows import TupleRow, tuple_row
    from psycopg_pool import ConnectionPool, PoolTimeout

Parameters: TypeAlias = dict[str, Any] | None

_POOL_SIZE = 8
_ABANDONED_SECONDS = 60  # then the server ends a transaction, so a frozen worker frees its row
_GRACE_SECONDS = 0.5  # for a server that is alive to say that it has timed out


class _NoAnswer(psycopg.OperationalError):
    """The server took a statement, and has not answered."""


class Link:
    """A borrowed connection, on which no call waits for ever."""

    def __init__(self, connection: psycopg.Connection[Any], answer_seconds: int) -> None:
        self.connection = connection
        self._answer_seconds = answer_seconds

    def run(self, statement: str, parameters: Parameters = None) -> list[TupleRow]:
        """Run one statement, and return its rows."""
        # Not connection.cursor(), which follows the settings of the user's pool.
        cursor = psycopg.Cursor(self.connection, row_factory=tuple_row)
        with self.watched():
            cursor.execute(statement, parameters, prepare=False, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def script(self, statements: str, parameters: Parameters = None) -> list[TupleRow]:
        """Run several statements in one round trip, and return the rows of the last."""
        cursor = psycopg.ClientCursor(self.connection, row_factory=tuple_row)
        with self.watched():
            cursor.execute(statements, parameters)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.rownumber is not None else []

    @contextmanager
    def watched(self) -> Iterator[None]:
        try:
            with watched(self.connection.fileno(), self._answer_seconds + _GRACE_SECONDS):
                yield
        except TimeoutError:
            raise _NoAnswer(f"the server has not answered for {self._answer_seconds} s") from None
        except OSError as error:  # no descriptor is left to watch it with
            raise psycopg.OperationalError(str(error)) from error


class _Pool(NamedTuple):
    connections: ConnectionPool[Any]
    writers: Queues  # admits one fewer than the pool holds, so that a reader finds a connection
    rows: Queues  # admits one, so that a locked row keeps only one connection waiting


class Connections:
    """Lends links from the user's pool, or from one that it opens on first use."""

    def __init__(self, source: "str | ConnectionPool[Any]", timeout: float) -> None:
        self._timeout = timeout
        self._answer_seconds = max(math.ceil(timeout), 2)  # libpq takes no less than 2
        self._pools: dict[int, _Pool] = {}  # by process, for a child must not use its parent's
        self._source = source
        if isinstance(source, str):
            self._source = _with_time_limits(source, self._answer_seconds)
            # Also at exit, when a pool would wait in vain for threads that Python has frozen.
            weakref.finalize(self, _close, self._pools)
        elif not isinstance(source, ConnectionPool):
            raise InvalidInput(
                "source must be a connection string or a psycopg_pool.ConnectionPool, "
                f"got {type(source).__name__}"
            )

    def __reduce__(self) -> tuple[type[Self], tuple[str, float]]:
        if not isinstance(self._source, str):
            raise TypeError("cannot pickle a PostgresStore on a pool; give it a connection string")
        return type(self), (self._source, self._timeout)

    def __deepcopy__(self, memo: object) -> "Connections":
        return Connections(self._source, self._timeout)

    def close(self) -> None:
        if isinstance(self._source, str):
            _close(self._pools)

    def query(self, statement: str, parameters: Parameters = None) -> list[TupleRow]:
        # The server must give up too, or it would go on waiting for a lock after we had left.
        script = self._limits(self._timeout) + statement
        with self._started(lambda link: link.script(script, parameters)) as (_, rows):
            return rows

    def turn(self, row: object, timeout: LockTimeout) -> AbstractContextManager[None]:
        """Wait for this process's earlier writers of a row."""
        return self._pool().rows.turn(row, timeout)

    @contextmanager
    def transaction(self, lock_timeout: float) -> Iterator[Link]:
        """Lend a link in a transaction, which commits if the block ends normally."""

        def begin(link: Link) -> list[TupleRow]:
            # At a stricter level, a writer that had waited for the row would be refused it.
            return link.script(
                ("BEGIN; " if link.connection.autocommit else "")
                + "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
                + self._limits(lock_timeout)
                + f"SET LOCAL idle_in_transaction_session_timeout = {_ABANDONED_SECONDS * 1000}"
            )

        writers = self._pool().writers
        timeout = LockTimeout(self._timeout, "each connection", lambda: writers.served)
        with writers.turn(None, timeout), self._started(begin) as (link, _):
            yield link

    def _limits(self, lock_timeout: float) -> str:
        # The statement gets a little longer, so that a wait for a lock is reported as one.
        return (
            f"SET LOCAL lock_timeout = {max(round(lock_timeout * 1000), 1)}; "  # 0 is for ever
            f"SET LOCAL statement_timeout = {self._answer_seconds * 1000 + 100}; "
        )

    @contextmanager
    def _started(
        self, start: Callable[[Link], list[TupleRow]]
    ) -> Iterator[tuple[Link, list[TupleRow]]]:
        """Lend a link on which `start` has run. Only `start` is retried: it changes nothing."""
        pool = self._pool().connections
        for retries in reversed(range(pool.max_size + 1)):  # after a restart, all are dead
            link = None
            started = False
            try:
                with self._borrowed(pool) as link:
                    rows = start(link)
                    started = True
                    yield link, rows
                    return
            except psycopg.Error as error:
                is_lost = link is None or link.connection.closed
                if is_lost:
                    self._drop(pool)
                has_waited = isinstance(error, PoolTimeout | _NoAnswer)
                if started or not is_lost or not retries or has_waited:
                    raise
            pool = self._pool().connections

    @contextmanager
    def _borrowed(self, pool: ConnectionPool[Any]) -> Iterator[Link]:
        # Not pool.connection(), whose commit and rollback would wait without limit.
        link = Link(pool.getconn(self._answer_seconds), self._answer_seconds)
        try:
            yield link
            if link.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                with link.watched():
                    link.connection.commit()
        except BaseException:
            with suppress(psycopg.Error), link.watched():
                link.connection.rollback()
            raise
        finally:
            pool.putconn(link.connection)

    def _pool(self) -> _Pool:
        if known := self._pools.get(os.getpid()):
            return known
        pool = self._source
        if isinstance(pool, str):
            # A pool connects in the background, and would only say, much later, that time is up.
            psycopg.connect(pool).close()
            settings = {"autocommit": True, "prepare_threshold": None}
            pool = ConnectionPool(pool, kwargs=settings, min_size=1, max_size=_POOL_SIZE, open=True)
        # A NullConnectionPool with no limit has a max_size of 0.
        writers = max(pool.max_size - 1, 1) if pool.max_size else None
        new = _Pool(pool, writers=Queues(writers), rows=Queues(1))
        known = self._pools.setdefault(os.getpid(), new)
        if known.connections is not pool:  # another thread was quicker
            pool.close()
        return known

    def _drop(self, pool: ConnectionPool[Any]) -> None:
        # Replace a pool of ours whole: its pauses between reconnections would outlast the outage.
        known = self._pools.get(os.getpid())
        is_current = known and known.connections is pool and isinstance(self._source, str)
        if is_current and (dropped := self._pools.pop(os.getpid(), None)):
            # Closing waits for the pool's threads, which may be waiting for a silent server.
            close = dropped.connections.close
            threading.Thread(target=close, args=(2 * self._answer_seconds,), daemon=True).start()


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
