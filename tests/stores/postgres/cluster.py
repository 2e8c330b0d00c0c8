"""A real PostgreSQL server on loopback, in a directory of its own."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support import eventually, free_port

PGBOUNCER = "/usr/sbin/pgbouncer"


class Cluster:
    """`programs` is the directory with `initdb`. The server runs within a `with` block."""

    def __init__(self, programs, *, fsync=True):
        self._fsync = fsync
        self._programs = Path(programs)
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._numbers = itertools.count()
        self.port = free_port()

    def __enter__(self):
        self._directory = tempfile.mkdtemp(prefix="affect-postgres-")
        if self._user:
            shutil.chown(self._directory, self._user)
        self._run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self._start()
        return self

    def __exit__(self, *exception):
        self._stop()
        shutil.rmtree(self._directory)

    @contextmanager
    def crashed(self):
        """The server ends without a checkpoint, and recovers after the block."""
        self._stop()
        try:
            yield
        finally:
            self._start()

    @contextmanager
    def frozen(self):
        """The server's sockets stay open, and it answers on none of them."""
        main = (Path(self._directory) / "data" / "postmaster.pid").read_text().split()[0]
        sessions = sql(self.url(), "SELECT pid FROM pg_stat_activity WHERE usename = 'test'")

        def send(number):
            for process in (int(main), *(pid for (pid,) in sessions)):
                with suppress(ProcessLookupError):
                    os.kill(process, number)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    @contextmanager
    def pooled(self):
        """The port of a PgBouncer that gives each transaction the next of a few sessions."""
        port, directory = free_port(), Path(self._directory)
        (directory / "users.txt").write_text('"test" ""\n"tenant" ""\n')
        (directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\n"
            "default_pool_size = 4\nserver_round_robin = 1\nserver_idle_timeout = 2\n"
        )
        command = [PGBOUNCER, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=directory, user=self._user, env={}) as pooler:
            try:
                eventually(lambda: _answers(f"postgresql://test@127.0.0.1:{port}/postgres"))
                yield port
            finally:
                pooler.kill()

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--log=log", f"--options={options}")

    def _stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, "--pgdata=data", *arguments],
            cwd=self._directory,
            user=self._user,
            env={"LC_ALL": "C", "PATH": os.defpath},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


def _answers(url):
    with suppress(psycopg.OperationalError):
        return sql(url, "SELECT true")
    return False


def sql(url, statement, *parameters):
    """Run one statement, and return its rows if it has any."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description is not None else None
