"""The time that the plugin adds to Claude Code.

    python -m benchmarks.claude_turn

First each hook alone, against a Python that only imports attrs. Then two Claude Codes side by
side, one with the plugin. Their model answers at once, so that ratio is far above a real one.
"""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

from tests.integrations.claude.harness import Claude
from tests.integrations.claude.model_server import bash


def timed(action):
    """Milliseconds on the clock, and of the child processes' CPU."""

    def now():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = now()
    action()
    return [1000 * (end - start) for start, end in zip(before, now(), strict=True)]


def medians(actions, rounds):
    """The actions take turns, so that all meet the same load. The first round is a warm-up."""
    times = [[timed(action) for action in actions.values()] for _ in range(rounds + 1)][1:]
    columns = zip(actions, zip(*times, strict=True), strict=True)
    return {title: list(map(statistics.median, zip(*xs, strict=True))) for title, xs in columns}


def batch(claude, size):
    calls = [
        {
            "tool_name": "Edit",
            "tool_input": {"old_string": uuid4().hex},
            "tool_use_id": uuid4().hex,
            "tool_response": "<tool_use_error>" + "String to replace not found in file.\n" * 30,
        }
        for _ in range(size)
    ]
    assert "systemMessage" not in claude.hook("PostToolBatch", tool_calls=calls)


def hooks(claude, rounds):
    def python(code):
        return lambda: claude.shell(sys.executable, "-c", code)

    results = medians(
        {
            "`import attrs`": python("import attrs"),
            "importing what a hook needs": python("import affect.integrations.claude_code._plugin"),
            "the hook for a prompt": lambda: claude.hook("UserPromptSubmit", prompt="Go."),
            "the hook for a batch of 1": lambda: batch(claude, 1),
            "the hook for a batch of 5": lambda: batch(claude, 5),
            "the shell's hook for a call": lambda: claude.hook("PostToolUse", tool_use_id="a"),
        },
        rounds,
    )
    assert claude.emotions().state().episodes[-1].occurrences == 6 * (rounds + 1)
    base_clock, base_cpu = results["`import attrs`"]
    print("| | clock | ratio | CPU | ratio |\n" + "|---" * 5 + "|")
    for title, (clock, cpu) in results.items():
        cells = f"{clock:.0f} ms | {clock / base_clock:.2f}x | {cpu:.0f} ms | {cpu / base_cpu:.2f}x"
        print(f"| {title} | {cells} |")


def turns(plain, ours, rounds):
    print("\n| | without | with | added |\n" + "|---" * 4 + "|")
    with plain.chat() as ask_plain, ours.chat() as ask_ours:
        for count in (0, 3):

            def turn(ask, count=count):
                return lambda: ask(*(bash(f"echo {uuid4()}") for _ in range(count)))

            results = medians({"plain": turn(ask_plain), "ours": turn(ask_ours)}, rounds)
            (without, _), (with_us, _) = results.values()
            cells = f"{without:.0f} ms | {with_us:.0f} ms | {with_us - without:.0f} ms"
            print(f"| a prompt with {count} batches | {cells} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plain, ours = (stack.enter_context(Claude(directory / name)) for name in "ab")
        for n in range(20):
            ours.emotions().feel({"interest": 0.3}, cause=f"usual episode {n}")
        hooks(ours.with_plugin(), rounds)
        turns(plain, ours, max(rounds // 3, 1))


if __name__ == "__main__":
    main()
