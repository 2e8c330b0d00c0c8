"""What a service with many users costs, on files and on PostgreSQL, and a room at its limits.

    source .ci/postgres.sh
    python -m benchmarks.users [--few 100] [--many 100000] [--directory DIR] [PART ...]

A turn is one change and one block. Every user has the same state: twenty episodes and a bond.
The store's cache is emptied before each turn, as for a user who has not been seen lately; the
system's and the server's caches are left as they are. 100,000 users take 2 GB on the disk.
"""

import argparse
import multiprocessing
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

import affect
from affect.core.state import BOND_LIMIT, SESSION_LIMIT
from affect.stores import FileStore, MemoryStore, PostgresStore
from affect.stores.postgres.tables import users_prefix
from affect.stores.protocol import user_key
from affect.testing import ManualClock
from benchmarks.speed import LABELS, compare
from tests.stores.postgres.cluster import Cluster, sql
from tests.support import PATIENCE, installed

AGENT = "keeper"
WORKERS, TURNS_EACH = 8, 200
COPY_ROWS = """
    INSERT INTO affect_states
    SELECT %s || left(encode(sha256(convert_to(key, 'UTF8')), 'hex'), 32), key,
        convert_to(replace(convert_from(document, 'UTF8'), %s, name), 'UTF8')
    FROM affect_states, generate_series(1, %s - 1) AS n,
        concat('user-', lpad(n::text, 7, '0')) AS name, concat(%s::text, name) AS key
"""


def name(number):
    return f"user-{number:07}"


def cause(number):
    return f"they said how day {number} of the new job had gone"


def first_user(store):
    """Give one user a history, and return a clock that stands at its end."""
    clock = ManualClock()
    user = affect.Emotions(AGENT, store=store, clock=clock).user(name(0))
    for number, label in zip(range(20), cycle(LABELS), strict=False):
        clock.advance(hours=1)
        user.feel({label: 0.5}, cause=cause(number), toward=name(0))
    clock.advance(hours=1)
    return clock


def in_files(directory, users):
    """Return a way to open a store of so many users, its clock, and its bytes on the disk."""
    store = FileStore(directory)
    clock = first_user(store)
    first = store.path(user_key(AGENT, name(0)))
    data = first.read_bytes()
    for number in range(1, users):  # without the store, which would sync each file
        path = store.path(user_key(AGENT, name(number)))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data.replace(name(0).encode(), name(number).encode()))
        path.with_suffix(".json.lock").touch()
    os.sync()
    blocks = sum(each.stat().st_blocks for each in Path(directory).rglob("*"))
    return partial(FileStore, directory), clock, blocks * 512


def in_postgres(cluster, users):
    url = cluster.new_database()
    with PostgresStore(url) as store:
        clock = first_user(store)
    sql(url, COPY_ROWS, users_prefix(AGENT), name(0), users, user_key(AGENT, ""))
    sql(url, "VACUUM ANALYZE")
    sql(url, "CHECKPOINT")
    [(size,)] = sql(url, "SELECT pg_total_relation_size('affect_states')")
    return partial(PostgresStore, url), clock, size


def take_turn(keeper, number):
    user = keeper.user(name(number))
    keeper.store._documents.forget(user.key)
    state = user.feel({"hope": 0.5}, cause=cause(19), toward=name(number))
    assert len(state.episodes) == 20  # the user was stored, and did not start anew
    user.prompt_block()


def turns(keeper, users):
    numbers = cycle(random.Random(0).sample(range(users), users))
    return lambda: take_turn(keeper, next(numbers))


def worker(open_store, clock, ready, number):
    """Count the turns that had to wait: with no time-out, a held lock raises StoreBusy."""
    keeper = affect.Emotions(AGENT, store=open_store(timeout=0), clock=clock)
    keeper.user(name(number)).state()  # connects
    ready.wait(PATIENCE)
    waits = 0
    for _ in range(TURNS_EACH):
        try:
            take_turn(keeper, number)
        except affect.StoreBusy:
            waits += 1
    return waits


def waits(open_store, clock, numbers):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(WORKERS, context) as processes:
        work = partial(worker, open_store, clock, manager.Barrier(WORKERS))
        return sum(processes.map(work, numbers))


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def service(fill, few, many):
    (open_few, clock, _), (open_many, _, size) = fill(few), fill(many)
    small, large = (
        affect.Emotions(AGENT, store=each(), clock=clock) for each in (open_few, open_many)
    )
    assert large.store.count_users(AGENT) == many
    ours, theirs, ratio = compare(turns(large, many), turns(small, few), 5)
    print(f"  a turn: {ours:.0f} us among {many:,}; {theirs:.0f} us among {few:,}; {ratio:.2f}x")
    apart, together = (waits(open_many, clock, each) for each in (range(WORKERS), [0] * WORKERS))
    print(
        f"  of {WORKERS} workers' {WORKERS * TURNS_EACH:,} turns, {apart} waited for a lock; "
        f"with one user for all, {together:,}"
    )
    print(f"  {size / many:,.0f} bytes on the disk for each user")
    for title, call in (
        ("counting the users, as `affect list` does", large.store.listing),
        ("users()", large.users),
        ("forget_person", partial(large.forget_person, name(1))),
    ):
        print(f"  {title}: {seconds(call) * 1000:,.0f} ms")


def files(args):
    with ExitStack() as stack:

        def fill(users):
            directory = stack.enter_context(tempfile.TemporaryDirectory(dir=args.directory))
            return in_files(directory, users)

        service(fill, args.few, args.many)


def postgres(args):
    with Cluster(installed("postgres")) as cluster:
        service(partial(in_postgres, cluster), args.few, args.many)


def room(args):
    """One state, at its limits of bonds and sessions, and with 60 speakers of episodes."""
    clock = ManualClock()
    memory = affect.Emotions(AGENT, store=MemoryStore(), clock=clock, context="room")
    for number in range(BOND_LIMIT):
        memory.introduce(name(number), liking=0.5, trust=0.3, familiarity=0.4)
    for number in range(SESSION_LIMIT):
        for attempt in range(3):
            memory.within(session=f"channel {number}").observe(
                tool="search", ok=True, arguments=[number, attempt], output=f"found {attempt}"
            )
    for people in (30, 60):
        for number, label in zip(range(20), cycle(LABELS), strict=False):
            clock.advance(minutes=1)
            for person in map(name, range(people)):
                memory.within(audience=person).feel(
                    {label: 0.5}, cause=cause(number), toward=person
                )
        state = memory.state()
        with tempfile.TemporaryDirectory(dir=args.directory) as directory:
            store = FileStore(directory)
            store.update(AGENT, lambda _, state=state: state)
            guest = affect.Emotions(
                AGENT, store=store, clock=clock, context="room", audience=name(0)
            )

            def change(guest=guest):
                clock.advance(seconds=1)
                guest.feel({"hope": 0.5}, cause=cause(19), toward=name(0))

            keeper = affect.Emotions(AGENT, store=store, clock=first_user(store))
            ours, _, ratio = compare(change, partial(take_turn, keeper, 0), 1)
            size = store.path(AGENT).stat().st_size
        print(
            f"  {people} speakers: {len(state.episodes):,} episodes, {len(state.ties):,} bonds, "
            f"{len(state.sessions)} sessions, {size / 1000:,.0f} kB; "
            f"a change {ours / 1000:.1f} ms, {ratio:.1f}x a user's turn"
        )


PARTS = {"files": files, "postgres": postgres, "room": room}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--few", type=int, default=100)
    parser.add_argument("--many", type=int, default=100_000)
    parser.add_argument("--directory", help="on the disk to measure; default: a temporary one")
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        print(part, flush=True)
        PARTS[part](arguments)
