"""A real PostgreSQL server on loopback, in a directory of its own."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support import free_port


class Cluster:
    """`programs` is the directory with `initdb`. The server runs within a `with` block."""

    def __init__(self, programs):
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

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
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


def sql(url, statement, *parameters):
    """Run one statement, and return its rows if it has any."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description is not None else None
