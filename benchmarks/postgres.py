"""A change through `PostgresStore`, against a bare locked read and update of the same row.

    source .ci/postgres.sh; python -m benchmarks.postgres

It starts a server of its own on loopback, with default settings. Each size has its own database,
and every agent has the usual state. "One agent" changes the same row again and again. "Any agent"
walks through a thousand rows spread over the table, so that the store remembers none of them.
"""

import random
from contextlib import ExitStack
from datetime import timedelta
from itertools import count, cycle

import psycopg

import affect
from affect.stores import PostgresStore
from affect.stores.document import digest
from benchmarks.speed import compare, lived
from tests.stores.postgres.cluster import Cluster, sql
from tests.support import installed

STATE = lived(1)
SIZES = (1_000, 100_000)
FILL = """
    INSERT INTO affect_states
    SELECT left(encode(sha256(name::bytea), 'hex'), 32), name,
        convert_to(replace(convert_from(document, 'UTF8'), 'agent 0', name), 'UTF8')
    FROM affect_states, generate_series(1, %s - 1) AS n, concat('agent ', n) AS name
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


def main():
    with Cluster(installed("postgres")) as cluster, ExitStack() as stack:
        changers = {}
        for size in SIZES:
            url = cluster.new_database()
            store = stack.enter_context(PostgresStore(url))
            store.update("agent 0", lambda _: STATE)
            sql(url, FILL, size)
            sql(url, "VACUUM ANALYZE")
            sql(url, "CHECKPOINT")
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


if __name__ == "__main__":
    main()
