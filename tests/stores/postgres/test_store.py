"""`PostgresStore` against a real server."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool, NullConnectionPool

import affect
from affect import CorruptState, Emotions, ForeignState, InvalidInput, StoreBusy, StoreError
from affect.core.migrations import VERSION
from affect.formats.codec import SIZE_LIMIT
from affect.stores import FileStore, PostgresStore
from affect.stores.postgres import connections, tables
from affect.testing.contract import StoreContract
from tests.formats.test_migrations import without_grudges
from tests.stores.postgres.cluster import sql
from tests.support import PATIENCE, ROOT, assert_whole, blocks, eventually, python, run_page

pytestmark = pytest.mark.postgres

OPEN = """
import os, sys, affect
emotions = affect.Emotions("agent", store=affect.stores.PostgresStore(sys.argv[1]))
"""


class TestFromAString(StoreContract):
    pass


class TestFromAPoolWithItsOwnSettings(StoreContract):
    @pytest.fixture
    def store(self, url):
        settings = {
            "row_factory": dict_row,
            "cursor_factory": psycopg.ClientCursor,
            "options": "-c default_transaction_isolation=serializable",
        }
        with ConnectionPool(url, kwargs=settings, min_size=3) as pool:
            with PostgresStore(pool) as store:
                yield store
            with pool.connection() as connection:
                assert connection.execute("SHOW lock_timeout").fetchone() == {"lock_timeout": "0"}


class TestInADatabaseWithNoEncoding(StoreContract):
    @pytest.fixture
    def url(self, cluster):
        return cluster.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0")


def document(url):
    [(data,)] = sql(url, "SELECT document FROM affect_states")
    return data


def put(url, data):
    sql(url, "UPDATE affect_states SET document = %s", data)


def failures(emotions):
    return sum(e.occurrences for e in emotions.state().episodes if e.source == "tool")


def waiting(url):
    return sql(url, "SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0]


@contextmanager
def held(url):
    with psycopg.connect(url) as connection:
        connection.execute("SELECT FROM affect_states FOR UPDATE")
        yield


def test_the_document_is_the_file(agent, store, url, tmp_path):
    files = FileStore(tmp_path)
    files.update("agent", lambda _: store.load("agent"))
    path = files.path("agent")
    assert sql(url, "SELECT * FROM affect_states") == [(path.stem, "agent", path.read_bytes())]


def test_the_released_format_opens(agent, store, url):
    data = json.loads((ROOT / "tests/fixtures/format-3.json").read_bytes()) | {"agent": "agent"}
    put(url, json.dumps(data).encode())
    assert store.load("agent") == affect.from_dict(data)


@pytest.mark.parametrize("name", ["3-row", "4-row", "5-row", "5-user-row", "6-row", "6-user-row"])
def test_a_released_row_opens_whole_and_only_a_change_rewrites_it(store, url, name):
    row = json.loads((ROOT / f"tests/fixtures/format-{name}.json").read_bytes())
    old = json.loads(data := row["document"].encode())
    sql(url, tables.STATES_AND_BACKUPS)
    sql(url, "INSERT INTO affect_states VALUES (%s, %s, %s)", row["id"], row["agent"], data)
    before = sql(url, "SELECT xmin, * FROM affect_states")

    state = store.load(row["agent"])
    old.pop("lag", None)  # no longer stored
    if name == "4-row":
        for bond in old["ties"]:  # these two counts have become the bond's rooms
            del bond["gains"], bond["losses"]
        for call in (call for session in old["sessions"] for call in session["calls"]):
            call[-1] *= 20  # and whether a call followed a pause has become its seconds
        assert [(b.person, round(b.liking, 3), b.stage) for b in affect.bonds(state)] == [
            ("ann", 0.653, "friend"),
            ("José", -0.315, "wary"),
        ]
    whole = old if name == "3-row" else without_grudges(old)
    assert_whole(affect.to_dict(state) | {"agent": row["agent"]}, whole)
    if name != "3-row":
        assert affect.inspect(affect.switch_session(state, "build")).stuck == "stop_and_report"

    agent, profile, *user = row["agent"].split()
    emotions = Emotions(agent, profile=profile, store=store)
    assert emotions.users() == user
    emotions = emotions.user(*user) if user else emotions
    emotions.report()
    assert store.agents() == [emotions.key]
    assert sql(url, "SELECT xmin, * FROM affect_states") == before
    emotions.feel({"joy": 0.5}, cause="upgraded")
    new = json.loads(document(url))
    assert (new["version"], len(new["episodes"])) == (VERSION, len(old["episodes"]) + 1)


def test_the_longest_key(store):
    varied = "".join(chr(0x20000 + n * 7919 % 40000) for n in range(1000))  # does not compress
    emotions = Emotions(varied[:200], profile=varied, store=store)
    emotions.reset()
    assert store.agents() == [emotions.key]


def test_reads_and_deletes_create_nothing(store, url):
    emotions = Emotions("agent", store=store)
    emotions.observe(tool="bash", ok=True)
    emotions.delete()
    assert (emotions.status_line(), store.agents()) == ("steady", [])
    assert sql(url, "SELECT FROM pg_tables WHERE schemaname = 'public'") == []


def test_corrupt_documents_are_kept_until_the_agent_is_deleted(agent, url, caplog):
    damaged = [b"", b"\0\xff{", document(url)[:-9]]
    for data in damaged:
        put(url, data)
        with pytest.raises(CorruptState, match="'agent' in affect_states is corrupt"):
            agent.state()
        with pytest.raises(InvalidInput):
            agent.regulate("no such strategy")
        assert len(agent.feel({"hope": 0.5}, cause="anew").episodes) == 1
    kept = sql(url, "SELECT document FROM affect_backups ORDER BY kept_at")
    assert [data for (data,) in kept] == damaged
    assert caplog.text.count("the old bytes are in affect_backups") == 3
    put(url, b"{")
    agent.delete()
    assert sql(url, "SELECT FROM affect_backups UNION SELECT FROM affect_states") == []


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda data: data.replace(b'"version":', b'"version":9'), "version 9"),
        (lambda data: data.replace(b'"agent":"agent"', b'"agent":"other"'), "another agent"),
        (lambda data: data + b" " * SIZE_LIMIT, "the limit is"),
    ],
)
def test_a_foreign_document_is_left_alone(agent, url, alter, cause):
    put(url, data := alter(document(url)))
    for action in (agent.state, agent.reset, agent.delete):
        with pytest.raises(ForeignState, match=cause):
            action()
    assert document(url) == data


@pytest.mark.parametrize("timeout", [0, 0.05])
def test_a_held_row_times_out_and_spares_other_agents(agent, url, timeout):
    with held(url), PostgresStore(url, timeout=timeout) as store:
        for action in (Emotions.reset, Emotions.delete):
            with pytest.raises(StoreBusy, match="another writer"):
                action(Emotions("agent", store=store))
        Emotions("other", store=store).reset()
        assert store.agents() == ["agent", "other"]


def test_waiting_writers_leave_a_connection_for_readers(agent, url, clock):
    with PostgresStore(url, timeout=60) as store, ThreadPoolExecutor(20) as threads:
        emotions = Emotions("agent", store=store, clock=clock)
        with held(url):
            changes = [threads.submit(emotions.observe, tool="bash", ok=False) for _ in range(20)]
            eventually(lambda: waiting(url) >= 1)
            assert emotions.status_line() == "joy 0.50"
            assert waiting(url) == 1
        assert [change.exception() for change in changes] == [None] * 20
        assert failures(emotions) == 20


def test_a_pool_without_a_limit_lets_writers_of_different_rows_overlap(url):
    everyone = threading.Barrier(10)

    def change(_):
        everyone.wait(PATIENCE)
        return affect.State()

    with NullConnectionPool(url) as pool, ThreadPoolExecutor(10) as threads:
        store = PostgresStore(pool)
        store.update("first", lambda _: affect.State())
        list(threads.map(lambda number: store.update(f"a\n{number}", change), range(10)))
        assert store.count_users("a") == 10


def test_a_frozen_writer_loses_its_lock(agent, store, url, monkeypatch):
    monkeypatch.setattr(connections, "_ABANDONED_SECONDS", 1)

    def frozen(stored):
        with PostgresStore(url, timeout=60) as other:
            Emotions("agent", store=other).feel({"hope": 0.5}, cause="meanwhile")
        return affect.reset(stored)

    with pytest.raises(StoreError):
        store.update("agent", frozen)
    assert agent.state().episodes[-1].cause == "meanwhile"


def test_eight_processes_start_with_no_table_and_lose_nothing(url, store):
    code = OPEN + "print(flush=True); sys.stdin.read()\n"
    code += "for _ in range(200): emotions.observe(tool='bash', ok=False)"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    workers = [subprocess.Popen([sys.executable, "-c", code, url], **pipes) for _ in range(8)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    for worker in workers:
        with worker:
            assert (worker.stderr.read(), worker.wait()) == (b"", 0)
    assert failures(Emotions("agent", store=store)) == 1600


def test_many_create_the_tables_at_once(cluster):
    def start(url, barrier, number):
        with PostgresStore(url) as store:
            store.agents()
            barrier.wait()
            Emotions(f"agent {number % 3}", store=store).observe(tool="bash", ok=False)

    for _ in range(5):
        url, barrier = cluster.new_database(), threading.Barrier(12)
        with ThreadPoolExecutor(12) as threads, PostgresStore(url) as store:
            list(threads.map(start, [url] * 12, [barrier] * 12, range(12)))
            assert [failures(Emotions(name, store=store)) for name in store.agents()] == [4] * 3


def test_a_client_killed_between_its_write_and_its_commit(url, store):
    code = OPEN + "for _ in range(5): emotions.observe(tool='bash', ok=False)\n"
    code += "import psycopg; psycopg.Connection.commit = lambda _: os.kill(os.getpid(), 9)\n"
    code += "emotions.observe(tool='bash', ok=False)"
    assert python("-c", code, url, check=False).returncode == -9
    emotions = Emotions("agent", store=store)
    emotions.observe(tool="bash", ok=False)
    assert failures(emotions) == 6


def test_a_fork_after_use_leaves_the_parent_its_connections(url, store):
    code = OPEN + (
        "emotions.reset()\n"
        "child = os.fork()\n"
        "for _ in range(100): emotions.observe(tool='bash', ok=False)\n"
        "if child: assert os.wait()[1] == 0; emotions.observe(tool='bash', ok=False)"
    )
    assert python("-W", "ignore::DeprecationWarning", "-c", code, url).stderr == ""
    assert failures(Emotions("agent", store=store)) == 201


@pytest.mark.parametrize("first", [Emotions.state, Emotions.reset])
@pytest.mark.parametrize("own_pool", [False, True])
def test_the_first_call_after_a_restart_works(cluster, url, own_pool, first):
    with ConnectionPool(url) as pool, PostgresStore(pool if own_pool else url) as store:
        pool.wait()
        emotions = Emotions("agent", store=store)
        emotions.observe(tool="bash", ok=False)
        with cluster.crashed():
            pass
        assert first(emotions).episodes[0].cause == "bash"


def test_an_outage_is_named_and_ends_with_the_server(agent, cluster):
    with cluster.crashed():
        for action in (agent.state, agent.reset, agent.delete, agent.store.agents):
            with pytest.raises(StoreError, match="Connection refused"):
                action()
    assert agent.status_line() == "joy 0.50"


def test_a_change_cut_off_by_a_crash_is_not_repeated(agent, store, cluster):
    calls = []

    def change(stored):
        with cluster.crashed():
            calls.append(stored)
        return affect.reset(stored)

    with pytest.raises(StoreError, match="cannot change"):
        store.update("agent", change)
    assert calls == [store.load("agent")]


def test_errors_name_the_cause_and_never_the_password(cluster):
    store = PostgresStore(cluster.url("absent").replace("@", ":hunter2@"))
    with pytest.raises(StoreError, match='database "absent" does not exist') as refused:
        store.load("agent")
    with pytest.raises(InvalidInput, match="percent-encoded") as malformed:
        PostgresStore("postgresql://test:hunter2%@127.0.0.1/test")
    assert "hunter2" not in f"{refused.value} {malformed.value} {Emotions('a', store=store)}"
    with pytest.raises(InvalidInput, match="ConnectionPool, got NoneType"):
        PostgresStore(None)


def test_a_role_that_may_not_create_tables_uses_those_of_the_page(url):
    sql(url, "CREATE ROLE worker LOGIN")
    with PostgresStore(url.replace("test@", "worker@")) as store:
        emotions = Emotions("agent", store=store)
        with pytest.raises(StoreError, match="permission denied"):
            emotions.reset()
        script, _, query = blocks("docs/postgres.md", "sql")
        assert script.startswith(tables.STATES_AND_BACKUPS + tables.NOTES)
        sql(url, "REVOKE USAGE ON SCHEMA public FROM PUBLIC")
        sql(url, script)
        emotions.feel({"joy": 0.5}, cause="merged")
        assert sql(url, query) == [("agent", "1")]
        store.keep_notes("agent", {"1": "one"})
        emotions.delete()


def test_the_command_line_copies_there_and_back(url, tmp_path):
    def affect(*arguments):
        done = python("-m", "affect", *arguments)
        assert done.stderr == ""
        return done.stdout

    source, back = os.environ["OMP_EMOTIONS_DIR"], tmp_path / "back"
    Emotions("a").feel({"joy": 0.5}, cause="NUL \0 here")
    Emotions("b", profile="work").observe(tool="bash", ok=False)
    assert affect("copy", source, url) == affect("copy", url, back) == "Copied 2 agents.\n"
    for path in back.glob("*.json"):
        assert path.read_bytes() == (tmp_path / "default-store" / path.name).read_bytes()
    assert 'tool "bash" failed' in affect("show", "b", "--store", url)
    affect("delete", "a", "--store", url)
    assert [row["agent"] for row in json.loads(affect("list", "--json", "--store", url))] == ["b"]


def test_the_page(url, tmp_path):
    printed = run_page("docs/postgres.md", tmp_path, {"DATABASE_URL": url})
    assert printed == ["frustration 0.20\n"]


def test_the_recipes(url, tmp_path):
    *printed, unit_test = run_page("docs/recipes.md", tmp_path, {"DATABASE_URL": url})
    assert printed == blocks("docs/recipes.md", "text")
    assert "1 passed" in unit_test
    assert sql(url, "SELECT agent FROM affect_states ORDER BY agent") == [
        ("companion",),
        ("companion\nbob",),
    ]
    assert sql(url, "SELECT FROM affect_states WHERE position('debt' IN document) > 0") == []
