"""The time that the plugin adds to real Claude Code.

    python -m benchmarks.claude_turn

Several Claude Codes take turns, so that all meet the same load: one without the plugin, and others
with it. Where its server is kept from starting, each hook starts a Python of its own. The model
answers at once. Hearing needs `affect fetch` first.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from uuid import uuid4

from huggingface_hub.constants import HF_HUB_CACHE

from tests.integrations.claude.harness import Claude
from tests.integrations.claude.model_server import bash

BATCHES = 4
HEARING = {"OMP_EMOTIONS_HEAR": "on", "HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
NO_SERVER = ["--strict-mcp-config"]


def timed(action):
    time.sleep(0.05)  # for what the last one still does after its answer
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def medians(actions, rounds):
    """Return the median milliseconds of each action. The first round is a warm-up."""
    times = [[timed(action) for action in actions] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def row(title, without, served, unserved):
    added, otherwise = served - without, unserved - without
    cells = [f"{ms:.0f} ms" for ms in (without, added, otherwise)]
    print(f"| {title} | {' | '.join(cells)} | {added / otherwise:.2f}x |", flush=True)


def work(ask):
    ask(*(bash(f"cat {uuid4()}" if n % 2 else f"echo {uuid4()}") for n in range(BATCHES)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    print("| | no plugin | added | added with no server | ratio |\n" + "|---" * 5 + "|")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plain, *ours = (stack.enter_context(Claude(directory / name)) for name in "abc")
        for claude in ours:
            claude.with_plugin()
            for n in range(20):
                claude.emotions().feel({"interest": 0.3}, cause=f"usual episode {n}")
        setups = list(zip([plain, *ours], [[], [], NO_SERVER], strict=True))

        def chats(stack):
            return [stack.enter_context(claude.chat(flags)) for claude, flags in setups]

        with ExitStack() as running:
            asks = chats(running)
            row("a prompt", *(prompts := medians(asks, rounds)))
            turns = medians([partial(work, ask) for ask in asks], rounds // 2)
            row("a batch", *((a - b) / BATCHES for a, b in zip(turns, prompts, strict=True)))
        for claude in ours:
            assert any(episode.cause == "Bash" for episode in claude.emotions().state().episodes)

        runs = [partial(claude.run, flags=flags) for claude, flags in setups]
        row("all of `claude -p`", *medians(runs, rounds // 4))

        for claude in ours:
            claude.env |= HEARING
        with ExitStack() as running:
            asks = [partial(ask, prompt="Thank you so much!") for ask in chats(running)]
            row("a prompt with hearing", *medians(asks, rounds // 2))
        for claude in ours:
            assert any(episode.act for episode in claude.emotions().state().episodes)


if __name__ == "__main__":
    main()
