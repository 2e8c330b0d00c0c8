"""Many agents, long lives and long pauses.

python -m benchmarks.scale    # takes ten minutes, and 8 GB
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from datetime import timedelta

import affect

LABELS = ("curiosity", "frustration", "relief", "hope", "concern", "pride", "doubt", "gratitude")


def events(count, seed=0):
    """One every 30 s on average: 2% feelings, and the rest tool calls of which a tenth fail."""
    dice, at = random.Random(seed), 1_767_225_600
    for _ in range(count):
        at += dice.expovariate(1 / 30)
        if dice.random() < 0.02:
            feeling = {"name": dice.choice(LABELS), "intensity": dice.uniform(0.2, 0.8)}
            cause = f"task {dice.randrange(1000)}"
            yield {"at": at, "action": "feel", "feelings": [feeling], "cause": cause}
        else:
            name = dice.choice(("bash", "read", "edit"))
            yield {"at": at, "type": "tool", "name": name, "ok": dice.random() > 0.1}


def tell(title, seconds, count, usage=None):
    more = f", {usage.ru_maxrss * 1024 / 1e6:,.0f} MB at most" if usage else ""
    print(f"{title:42}{seconds:7.1f} s {seconds / count * 1e6:6.0f} us an event{more}", flush=True)


def many_agents(agents):
    start = time.perf_counter()
    for seed in range(agents):
        affect.replay(events(100, seed))
    tell(f"{agents:,} agents x 100 events", time.perf_counter() - start, agents * 100)


def one_agent(count):
    start = time.perf_counter()
    affect.replay(events(count))
    seconds = time.perf_counter() - start
    tell(f"one agent, {count:,} events", seconds, count, resource.getrusage(resource.RUSAGE_SELF))


def command_line(count):
    with tempfile.NamedTemporaryFile("w") as log:
        log.writelines(json.dumps(event) + "\n" for event in events(count))
        log.flush()
        start = time.perf_counter()
        command = [sys.executable, "-m", "affect", "replay", log.name]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    tell(f"affect replay, {count:,} events", time.perf_counter() - start, count, usage)


def idle():
    state = affect.replay(events(1000))[-1]

    def cost(pause):
        return min(timeit.repeat(lambda: affect.decay(state, pause), number=1000, repeat=20))

    ratio = cost(timedelta(days=3650)) / cost(timedelta(seconds=1))
    print(f"a pause of ten years costs {ratio:.2f}x a pause of one second")


if __name__ == "__main__":
    # The command line goes first: a child's peak memory starts from its parent's size.
    for measure, sizes in (
        (command_line, (100_000, 1_000_000)),
        (many_agents, (1_000, 10_000)),
        (one_agent, (100_000, 1_000_000)),
    ):
        for size in sizes:
            measure(size)
    idle()
