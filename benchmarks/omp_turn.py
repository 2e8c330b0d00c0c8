"""The time that the extension adds to omp.

    CACHE=/var/cache/affect-ci; source .ci/omp.sh; python -m benchmarks.omp_turn

Two omps run side by side in RPC mode, one with the extension, and take turns at the same prompts.
The model is scripted and answers at once, so the ratios are far above what a real model would give.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.integrations.omp.harness import Omp
from tests.integrations.omp.model_server import call

PROMPTS = {
    "a prompt with no tool call": [],
    "a prompt with 5 tool calls that succeed": ["true"] * 5,
    "a prompt with 4 that fail, then 1 that succeeds": ["false"] * 4 + ["true"],
    "a prompt with 5 that print 10 kB each": [f"seq {n}001 {n + 2}000" for n in range(1, 6)],
}


def time_prompt(session, commands):
    session.ask("new_session")
    time.sleep(0.05)  # so that neither pays for what the other left running
    start = time.perf_counter()
    requests = session.prompt("Go.", *(call("bash", command=command) for command in commands))
    elapsed = time.perf_counter() - start
    assert len(requests) == len(commands) + 1
    assert len(requests[0].blocks) == bool(session.footers) and not session.notices
    return elapsed


def time_start(omp, extension):
    start = time.perf_counter()
    with omp.rpc(extension=extension, wait=False):
        return time.perf_counter() - start


def compare(title, measure, rounds):
    """Print medians over pairs, in which the one that goes first alternates."""
    pairs = []
    for n in range(rounds + 1):
        times = {ours: measure(ours) for ours in ((False, True) if n % 2 else (True, False))}
        pairs.append((1000 * times[False], 1000 * times[True]))
    del pairs[0]  # the warm-up
    without, with_us = map(statistics.median, zip(*pairs, strict=True))
    low, added, high = statistics.quantiles([b - a for a, b in pairs])
    print(
        f"| {title} | {without:.0f} ms | {with_us:.0f} ms | {with_us / without:.2f}x "
        f"| {added:.1f} ms ({low:.1f} to {high:.1f}) |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=60, help="pairs of each prompt")
    rounds = parser.parse_args().rounds
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        omps = {ours: stack.enter_context(Omp(directory / str(ours))) for ours in (False, True)}
        for n in range(20):
            omps[True].emotions().feel({"interest": 0.3}, cause=f"usual episode {n}")

        print(
            "| | without | with | ratio | added: median of pairs (quartiles) |\n" + "|---" * 5 + "|"
        )
        compare("omp's start", lambda ours: time_start(omps[ours], ours), max(rounds // 6, 2))
        sessions = {ours: stack.enter_context(omps[ours].rpc(extension=ours)) for ours in omps}
        for title, commands in PROMPTS.items():
            compare(title, lambda ours, c=commands: time_prompt(sessions[ours], c), rounds)


if __name__ == "__main__":
    main()
