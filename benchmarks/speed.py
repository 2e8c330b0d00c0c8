"""What a transition, a read and a write cost, each against a yardstick in the same run.

    pip install emotional-memory affect-kernel    # the peers; their rows are left out otherwise
    python -m benchmarks.speed [DIRECTORY]        # on the disk to measure; default: a temporary one

The two sides of a row take turns in short bursts, and the ratio is the median over those turns,
so that a machine whose speed drifts favours neither.
"""

import fcntl
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from datetime import UTC, datetime, timedelta
from itertools import count, cycle

import affect
from affect.stores import FileStore

START = datetime(2026, 1, 5, tzinfo=UTC)
LABELS = ("curiosity", "frustration", "relief", "hope", "concern", "pride", "doubt", "gratitude")
TURNS = 101
FAILING_TESTS = """
import json, pytest
@pytest.mark.parametrize("n", range(16))
def test_it(n, tmp_path):
    assert json.loads("{" if n % 8 == 0 else "1") == object()
"""


def lived(contexts):
    """Twenty felt episodes an hour apart, with an active feeling from each recent one."""
    state = affect.State(at=START, context="machine 0")
    for number, label in zip(range(20), cycle(LABELS), strict=False):
        state = affect.decay(state, timedelta(hours=1))
        for context in range(contexts):
            state = affect.feel(
                affect.switch_context(state, f"machine {context}"),
                {label: 0.5},
                cause=f"the review of pull request {number} came back with comments",
                appraisal=affect.Appraisal(control=0.2) if number % 4 == 0 else None,
            )
    return state


def compare(ours, theirs, burst):
    """Microseconds a call for each, and their ratio."""

    def timed(function):
        start = time.perf_counter()
        for _ in range(burst):
            function()
        return (time.perf_counter() - start) / burst * 1e6

    turns = [(timed(ours), timed(theirs)) for _ in range(TURNS)]
    return (
        statistics.median(a for a, _ in turns),
        statistics.median(b for _, b in turns),
        statistics.median(a / b for a, b in turns),
    )


def peers():
    try:
        import affect_kernel
        from emotional_memory import AffectiveState, CoreAffect
    except ImportError:
        return {}
    stimulus = CoreAffect(valence=-0.4, arousal=0.6)
    state = AffectiveState.initial()
    for seconds in range(3):  # it keeps three points of history
        state = state.update(stimulus, now=datetime.now(UTC) + timedelta(seconds=seconds))
    later = datetime.now(UTC) + timedelta(minutes=1)
    kernel = affect_kernel.AffectState()
    return {
        "emotional-memory": lambda: state.update(stimulus, now=later),
        "affect-kernel": lambda: affect_kernel.appraise_turn(kernel, "CURIOSITY"),
    }


def transition_rows(state):
    quiet = affect.decay(state, timedelta(days=30))
    contexts = [each.context for each in state.affects]
    for context in contexts:
        quiet = affect.feel(affect.switch_context(quiet, context), {"doubt": 0.5}, cause="a test")
    minute = timedelta(minutes=1)
    for case, cause in (("same cause", "a test"), ("new cause", "another test")):

        def step(cause=cause):
            return affect.feel(affect.decay(quiet, minute), {"doubt": 0.6}, cause=cause)

        for name, theirs in peers().items():
            yield f"decay + feel, {case}", name, compare(step, theirs, 100)


def store_rows(state, directory):
    store = FileStore(directory)
    store.update("agent", lambda _: state)
    ticks = count(1)
    emotions = affect.Emotions(
        "agent",
        store=store,
        context=state.context,
        clock=lambda: state.at + timedelta(milliseconds=next(ticks)),
    )
    path, bare_path = str(store.path("agent")), os.path.join(directory, "bare.json")

    def read():
        with open(path, "rb") as file:
            return json.loads(file.read())

    def bare_change():
        with open(bare_path + ".lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with open(bare_path, "rb") as file:
                data = file.read()
            with open(bare_path + ".tmp", "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(bare_path + ".tmp", bare_path)
            descriptor = os.open(directory, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    def success():
        emotions.observe(tool="bash", ok=True)

    def cold_block():
        affect.prompt_block(affect.decay(FileStore(directory).load("agent"), timedelta(seconds=1)))

    def change():
        emotions.feel({"hope": 0.5}, cause=state.episodes[-1].cause)

    yield "success, no open failure", "read + json.loads", compare(success, read, 30)
    yield "prompt_block", "read + json.loads", compare(emotions.prompt_block, read, 20)
    yield "prompt_block, file not seen before", "read + json.loads", compare(cold_block, read, 5)
    change()
    with open(bare_path, "wb") as file:
        file.write(store.path("agent").read_bytes())
    yield "durable change", "bare durable write", compare(change, bare_change, 5)
    if len(state.affects) > 1:
        return

    output = real_output()

    def digest():
        affect.events.Observe(tool="bash", ok=False, arguments={"command": "make"}, output=output)

    yield "digest of 10 kB, as a failure", "bare durable write", compare(digest, bare_change, 5)

    def detailed():
        number = next(ticks)
        emotions.within(session=f"chat {number % 4}").observe(
            tool="bash", ok=True, arguments={"command": f"cat {number}"}, output=f"line {number}"
        )

    for title, prepare, ours in (
        ("detailed outcome, 4 full sessions", lambda: [detailed() for _ in range(200)], detailed),
        ("durable change, 1,000 bonds", lambda: emotions.restore(with_bonds(state)), change),
    ):
        prepare()
        with open(bare_path, "wb") as file:
            file.write(store.path("agent").read_bytes())
        yield title, "bare durable write", compare(ours, bare_change, 5)


def real_output():
    """10 kB of a test run's output, with its times, addresses and tracebacks."""
    with tempfile.TemporaryDirectory() as directory:
        with open(os.path.join(directory, "test_it.py"), "w") as file:
            file.write(FAILING_TESTS)
        command = [sys.executable, "-m", "pytest", "-v", "--durations=0", "--durations-min=0"]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout[
            -10_000:
        ]


def with_bonds(state):
    for number in range(1000):
        state = affect.introduce(state, f"person {number}", liking=number / 1001, trust=1 / 3)
    return state


def bond_rows(state):
    crowded, minute = with_bonds(state), timedelta(minutes=1)
    timings = compare(
        lambda: affect.decay(crowded, minute), lambda: affect.decay(state, minute), 100
    )
    yield "decay, 1,000 bonds", "with none", timings


def sizes(state):
    data = json.dumps(affect.to_dict(state), separators=(",", ":"))
    affect.from_dict(json.loads(data))
    tracemalloc.start()
    copy = affect.from_dict(json.loads(data))
    memory, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    levels = sum(len(each.feelings) for each in copy.affects)
    return f"{levels} levels; {memory / 1000:.0f} kB in memory, {len(data) / 1000:.1f} kB on disk"


def import_rows():
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode

    def milliseconds(statement):
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        return float(subprocess.check_output([sys.executable, "-c", code], env=env)) * 1000

    for statement in ("import affect", "from affect import feel", "from affect import Emotions"):
        turns = [(milliseconds(statement), milliseconds("import attrs")) for _ in range(21)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        ratio = statistics.median(a / b for a, b in turns)
        yield f"{statement:38}{ours:7.1f} ms  {'import attrs':20}{theirs:7.1f} ms {ratio:6.2f}x"


def main():
    for title, contexts in (("usual", 1), ("full", 16)):
        state = lived(contexts)
        print(f"\n{title} state: {contexts} context(s), 20 episodes, {sizes(state)}")
        with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as directory:
            for rows in (transition_rows(state), bond_rows(state), store_rows(state, directory)):
                for name, yardstick, (ours, theirs, ratio) in rows:
                    print(
                        f"  {name:36}{ours:7.0f} us  {yardstick:20}{theirs:7.0f} us {ratio:6.2f}x"
                    )
    print("", *import_rows(), sep="\n")


if __name__ == "__main__":
    main()
