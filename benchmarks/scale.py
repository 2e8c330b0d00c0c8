"""Many agents, long lives and long pauses.

python -m benchmarks.scale [PART ...]    # all of PARTS take a quarter of an hour, and 1 GB
python -m benchmarks.scale CHECKOUT      # replay and to_frame against another release, in a minute

Times are the processor's, without any wait for other work on the machine.
"""

import io
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from statistics import median

import affect
from affect.core.temperament import TRAITS
from affect.events import Feel, Observe, Reset

LABELS = ("curiosity", "frustration", "relief", "hope", "concern", "pride", "doubt", "gratitude")


def events(count, seed=0, felt=0.02):
    """One every 30 s on average: some feelings, and the rest tool calls of which a tenth fail."""
    dice, at = random.Random(seed), 1_767_225_600
    for _ in range(count):
        at += dice.expovariate(1 / 30)
        if dice.random() < felt:
            feeling = {"name": dice.choice(LABELS), "intensity": dice.uniform(0.2, 0.8)}
            cause = f"task {dice.randrange(1000)}"
            yield {"at": at, "action": "feel", "feelings": [feeling], "cause": cause}
        else:
            name = dice.choice(("bash", "read", "edit"))
            yield {"at": at, "type": "tool", "name": name, "ok": dice.random() > 0.1}


def calls(count):
    """A coding agent's log: the tool calls have digests, and a new session begins every 300."""
    dice = random.Random(0)
    for number, event in enumerate(events(count)):
        if "ok" in event:
            digests = {key: f"{dice.randrange(200):08x}" for key in ("call", "result")}
            event |= {"session": f"run {number // 300}", "batch": number, **digests}
        yield json.loads(json.dumps(event))  # as from a file, where no two lines share a string


def feelings(count):
    return events(count, felt=1)


def records(count):
    """A notebook's list: event records, whose times are timedeltas."""
    dice = random.Random(0)
    for number in range(count):
        at = timedelta(minutes=20 * number)
        felt = Feel({dice.choice(LABELS): 0.6}, cause=f"task {dice.randrange(30)}", at=at)
        yield dice.choice((felt, Observe(tool="bash", ok=dice.random() > 0.3, at=at)))


def own_usage():
    return resource.getrusage(resource.RUSAGE_SELF)


def cost_of(use, times):
    return timeit.timeit(use, number=times, timer=time.process_time) / times


def show(title, seconds, count, usage=None):
    more = f", {usage.ru_maxrss * 1024 / 1e6:,.0f} MB at most" if usage else ""
    print(f"{title:42}{seconds:7.1f} s {seconds / count * 1e6:6.0f} us an event{more}", flush=True)


def many_agents(agents):
    start = time.process_time()
    for seed in range(agents):
        affect.replay(events(100, seed))
    show(f"{agents:,} agents x 100 events", time.process_time() - start, agents * 100)


def population(agents, count):
    start = time.process_time()
    dice = random.Random(0)
    trajectories = []
    for seed in range(agents):
        traits = {trait: dice.uniform(-1, 1) for trait in TRAITS}
        temperament = affect.Temperament.from_big_five(**traits)
        story = events(count, seed, felt=0.3)
        trajectories.append(affect.replay(story, affect.State(temperament=temperament)))
    replayed = time.process_time()
    affect.Population(trajectories).plot().savefig(io.BytesIO())
    end = time.process_time()
    show(f"{agents:,} agents x {count} events, plotted", end - start, agents * count, own_usage())
    print(f"  of which the plot {end - replayed:.1f} s")


def one_agent(count, source):
    start = time.process_time()
    trajectory = affect.replay(source(count))
    seconds = time.process_time() - start
    show(f"one agent, {count:,} {source.__name__}", seconds, count, own_usage())

    dice, length = random.Random(0), trajectory.duration
    uses = {
        "an index": lambda: trajectory[dice.randrange(count)],
        "at": lambda: trajectory.at(length * dice.random()),
        "a slice": lambda: trajectory[dice.randrange(count) :],
        "a fork": lambda: trajectory.fork([Reset()], at=length * dice.random()),
    }
    costs = (f"{name} {cost_of(use, 100) * 1000:.1f} ms" for name, use in uses.items())
    reading = cost_of(lambda: deque(trajectory[-20_000:], maxlen=0), 1) / 20_000
    print(f"  {', '.join(costs)}; iterating {reading / (seconds / count):.2f}x the replay")


def command_line(count):
    with tempfile.NamedTemporaryFile("w") as log:
        log.writelines(json.dumps(event) + "\n" for event in events(count))
        log.flush()
        command = [sys.executable, "-m", "affect", "replay", log.name]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    show(f"affect replay, {count:,} events", usage.ru_utime + usage.ru_stime, count, usage)


def idle():
    state = affect.replay(events(1000))[-1]

    def cost(pause):
        return min(timeit.repeat(lambda: affect.decay(state, pause), number=1000, repeat=20))

    ratio = cost(timedelta(days=3650)) / cost(timedelta(seconds=1))
    print(f"a pause of ten years costs {ratio:.2f}x a pause of one second")


LOGS = [(source, count) for count in (100, 3000) for source in (records, events, calls, feelings)]


def take_turns():
    """For each number on standard input, time `replay` and `to_frame` on that one of LOGS."""
    logs = [list(source(count)) for source, count in LOGS]
    affect.replay(logs[0]).to_frame()
    for line in sys.stdin:
        log = logs[int(line)]
        start = time.process_time()
        trajectory = affect.replay(log)
        replayed = time.process_time()
        trajectory.to_frame()
        print(replayed - start, time.process_time() - replayed, flush=True)


def against(checkout):
    """A process for each release. They take turns, and a ratio is the median of the turns."""
    here = os.path.dirname(os.path.abspath(__file__))
    command = [sys.executable, "-c", "import scale; scale.take_turns()"]
    options = {"cwd": here, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ours, theirs = (
        subprocess.Popen(command, env=os.environ | {"PYTHONPATH": root}, **options)
        for root in (os.path.dirname(here), os.path.abspath(checkout))
    )

    def turn(process, number):
        print(number, file=process.stdin, flush=True)
        return list(map(float, process.stdout.readline().split()))

    with ours, theirs:
        for number, (source, count) in enumerate(LOGS):
            turns = [(turn(ours, number), turn(theirs, number)) for _ in range(3 + 3000 // count)]
            figures = (
                f"{name} {median(new[n] / old[n] for new, old in turns):.2f}x "
                f"({median(new[n] for new, _ in turns) / count * 1e6:3.0f} us an event)"
                for n, name in enumerate(("replay", "to_frame"))
            )
            print(f"{count:5,} {source.__name__:9}", *figures, sep="  ", flush=True)


PARTS = {
    "command-line": [(command_line, 100_000), (command_line, 1_000_000)],
    "agents": [(many_agents, 1_000), (many_agents, 10_000)],
    "population": [(population, 1_000, 200)],
    "trajectory": [(one_agent, 1_000_000, events), (one_agent, 100_000, events)],
    "calls": [(one_agent, 1_000_000, calls)],
    "feelings": [(one_agent, 1_000_000, feelings)],
    "idle": [(idle,)],
}

if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "agg"
    for part in sys.argv[1:] or PARTS:
        is_checkout = os.path.isdir(os.path.join(part, "affect"))
        for measure, *arguments in [(against, part)] if is_checkout else PARTS[part]:
            # A process for each, since a peak of memory never comes down again.
            with ProcessPoolExecutor(1) as process:
                process.submit(measure, *arguments).result()
