"""A change through `PostgresStore`, against a bare locked read and update of the same row.

    source .ci/postgres.sh
    python -m benchmarks.postgres          # one worker, and tables of two sizes
    python -m benchmarks.postgres fleet    # up to 32 worker processes, and a crash of the server

It starts a server of its own on loopback, with default settings. Each size has its own database,
and every agent has the usual state. "One agent" changes the same row again and again. "Any agent"
walks through a thousand rows spread over the table, so that none is in the store's cache.
In the fleet, each worker changes agents at random, and our rounds alternate with the bare ones.
"""

import logging
import multiprocessing
import random
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import count, cycle

import psycopg

import affect
from affect.stores import PostgresStore
from affect.stores.protocol import digest
from benchmarks.speed import compare, lived
from tests.stores.postgres.cluster import Cluster, sql
from tests.support import PATIENCE, installed

STATE = lived(1)
SIZES = (1_000, 100_000)
FLEET = [f"agent {n}" for n in range(10_000)]
WORKERS = (1, 2, 4, 8, 16, 32)
ROUNDS, ROUND_SECONDS, CRASH_SECONDS = 3, 2, 40
FILL = """
    INSERT INTO affect_states
    SELECT left(encode(sha256(name::bytea), 'hex'), 32), name,
        convert_to(replace(convert_from(document, 'UTF8'), 'agent 0', name), 'UTF8')
    FROM affect_states, generate_series(1, %s - 1) AS n, concat('agent ', n) AS name
"""
COUNT = """
    SELECT agent, (episode ->> 'occurrences')::int
    FROM affect_states,
        json_array_elements(convert_from(document, 'UTF8')::json -> 'episodes') episode
    WHERE episode ->> 'source' = 'tool'
"""


def changer(store, names):
    ticks = count(1)

    def clock():
        return STATE.at + timedelta(milliseconds=next(ticks))

    agents = cycle(
        [affect.Emotions(name, store=store, context=STATE.context, clock=clock) for name in names]
    )
    return lambda: next(agents).feel({"hope": 0.5}, cause=STATE.episodes[-1].cause)


def bare_changer(connection, names):
    ids = cycle([digest(name) for name in names])

    def change():
        key = next(ids)
        read = "SELECT document FROM affect_states WHERE id = %s FOR UPDATE"
        (document,) = connection.execute(read, [key], binary=True).fetchone()
        connection.execute("UPDATE affect_states SET document = %s WHERE id = %s", [document, key])
        connection.commit()

    return change


def filled(cluster, size):
    url = cluster.new_database()
    with PostgresStore(url) as store:
        store.update("agent 0", lambda _: STATE)
    sql(url, FILL, size)
    sql(url, "VACUUM ANALYZE")
    sql(url, "CHECKPOINT")
    return url


def one_worker():
    with Cluster(installed("postgres")) as cluster, ExitStack() as stack:
        changers = {}
        for size in SIZES:
            url = filled(cluster, size)
            store = stack.enter_context(PostgresStore(url))
            connection = stack.enter_context(psycopg.connect(url))
            spread = [f"agent {n}" for n in random.Random(0).sample(range(size), 1000)]
            for case, names in (("one agent", spread[:1]), ("any agent", spread)):
                bare = bare_changer(connection, names)
                for _ in names:  # so that both sides find the pages warm
                    bare()
                change = changers[case, size] = changer(store, names)
                ours, theirs, ratio = compare(change, bare, 9)
                print(f"{case} of {size:7,}: {ours:5.0f} us; bare {theirs:5.0f} us; {ratio:.2f}x")
        small, large = SIZES
        for case in ("one agent", "any agent"):
            *_, ratio = compare(changers[case, large], changers[case, small], 9)
            print(f"{case}, {large:,} against {small:,} stored: {ratio:.2f}x")


def our_worker(url, ready, seconds):
    """How many changes to each agent were acknowledged, and how many raised an error."""
    made, failed = Counter(), Counter()
    with PostgresStore(url) as store:

        def agent(name):
            return affect.Emotions(name, store=store, context=STATE.context, clock=lambda: STATE.at)

        # A process's first change connects, and imports much of the library.
        agent(random.choice(FLEET)).feel({"hope": 0.5}, cause=STATE.episodes[-1].cause)
        ready.wait(PATIENCE)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            name = random.choice(FLEET)
            try:
                agent(name).observe(tool="bash", ok=False)
                made[name] += 1
            except affect.StoreError:
                failed[name] += 1
                time.sleep(0.1)
    return made, failed


def bare_worker(url, ready, seconds):
    made = Counter()
    with psycopg.connect(url) as connection:
        change = bare_changer(connection, random.sample(FLEET, len(FLEET)))
        ready.wait(PATIENCE)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            change()
            made["any"] += 1
    return made, Counter()


def run_round(worker, workers, url, seconds, meanwhile=lambda middle: None):
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager, ProcessPoolExecutor(workers, context) as processes:
        ready = manager.Barrier(workers + 1)  # starting and connecting are not timed
        futures = [processes.submit(worker, url, ready, seconds) for _ in range(workers)]
        ready.wait(PATIENCE)
        meanwhile(time.monotonic() + seconds / 2)
        made, failed = zip(*(future.result() for future in futures), strict=True)
    return sum(made, Counter()), sum(failed, Counter())


def fleet():
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # each worker would tell of the crash
    with Cluster(installed("postgres")) as cluster:
        url, acknowledged = filled(cluster, len(FLEET)), Counter()
        for workers in WORKERS:
            rates = []
            for _ in range(ROUNDS):
                made, failed = run_round(our_worker, workers, url, ROUND_SECONDS)
                bare, _ = run_round(bare_worker, workers, url, ROUND_SECONDS)
                assert not failed
                acknowledged += made
                rates.append((made.total() / ROUND_SECONDS, bare.total() / ROUND_SECONDS))
            ours, theirs = map(statistics.median, zip(*rates, strict=True))
            ratio = statistics.median(a / b for a, b in rates)
            print(f"{workers:2} workers: {ours:5.0f} changes/s; bare {theirs:5.0f}/s; {ratio:.2f}x")

        def crash(middle):
            time.sleep(max(middle - time.monotonic(), 0))
            with cluster.crashed():
                pass
            print(f"the server crashed, and was back after {time.monotonic() - middle:.1f} s")

        made, failed = run_round(our_worker, WORKERS[-1], url, CRASH_SECONDS, crash)
        print(f"in {CRASH_SECONDS} s: {made.total():,} acknowledged, {failed.total():,} errors")
        acknowledged += made
        stored = Counter(dict(sql(url, COUNT)))
        lost, unacknowledged = acknowledged - stored, stored - acknowledged
        print(
            f"of {acknowledged.total():,} acknowledged in all, {lost.total()} lost; "
            f"{unacknowledged.total()} more were stored, their commit cut off from its answer"
        )
        assert not lost
        assert unacknowledged <= failed


if __name__ == "__main__":
    fleet() if sys.argv[1:] == ["fleet"] else one_worker()
