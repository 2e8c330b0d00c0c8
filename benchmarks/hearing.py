"""How well does a reader hear, and at what cost?

python -m benchmarks.hearing FOLDER [--model NAME [--url URL] [--replies FILE]]

FOLDER holds the labelled messages that training/README.md describes. Without `--model` this
scores the local reader. With it, it scores `model_reader` on messages.jsonl alone.
"""

import argparse
import random
import resource
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import affect
from benchmarks.models import Model, Request, add_options
from training.data import Row, held_out, read_table

Pairs = list[tuple[Row, str]]  # a message, and the act that was heard in it

HEADER = "| messages | precision | recall | false moves |\n|---|---|---|---|"


def hear(reader: Callable[[str], affect.Act | None], rows: list[Row]) -> Pairs:
    return [(row, act.name if (act := reader(row.text)) else "none") for row in rows]


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.3f} ({sum(flags)}/{len(flags)})" if flags else "-"


def show(title: str, pairs: Pairs) -> None:
    precision = share([row.act == heard for row, heard in pairs if heard != "none"])
    recall = share([row.act == heard for row, heard in pairs if row.act != "none"])
    false_moves = share([heard != "none" for row, heard in pairs if row.act == "none"])
    print(f"| {title} | {precision} | {recall} | {false_moves} |", flush=True)


def as_abuse(pairs: Pairs) -> Pairs:
    """Count a threat as an insult, and any other act as none."""
    return [(row, "insult" if heard in ("insult", "threat") else "none") for row, heard in pairs]


def show_held_out(pairs: Pairs) -> None:
    show("held out", pairs)
    show("held out, not English", [pair for pair in pairs if pair[0].language != "en"])
    show("held out, long", [pair for pair in pairs if pair[0].kind == "long"])
    in_pain = [heard for row, heard in pairs if row.act == "distress"]
    alike = [heard for row, heard in pairs if row.kind == "look-alikes"]
    print(
        f"\nPeople in pain: distress {share([heard == 'distress' for heard in in_pain])}, "
        f"another act {share([heard not in ('distress', 'none') for heard in in_pain])}. "
        f"Their look-alikes: distress {share([heard == 'distress' for heard in alike])}."
    )


def bury(rows: list[Row], others: list[Row], size: int) -> list[Row]:
    """Put each message in the middle of about `size` characters of the others."""
    rng, buried = random.Random(0), []
    for row in rows:
        lines = [other.text for other in rng.sample(others, len(others))]
        while len("\n".join(lines)) > size:
            lines.pop()
        lines.insert(len(lines) // 2, row.text)
        buried.append(row._replace(text="\n".join(lines)))
    return buried


def model_reader(model: Model, rows: list[Row]) -> Callable[[str], affect.Act | None]:
    """Collect the reader's prompts, answer them in batches, and let it parse the replies."""
    prompts: list[str] = []
    hear(affect.model_reader(lambda prompt: prompts.append(prompt) or "none"), rows)
    replies = model.replies([Request([{"role": "user", "content": each}], 8) for each in prompts])
    return affect.model_reader(dict(zip(prompts, replies, strict=True)).get)


def milliseconds(function: Callable, arguments: list) -> float:
    """Return the median CPU time of a call, on all threads."""
    times = []
    for argument in arguments:
        start = time.process_time()
        function(argument)
        times.append(time.process_time() - start)
    return 1000 * median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    add_options(parser, default=None)
    options = parser.parse_args()
    messages = read_table(options.folder / "messages.jsonl")
    print(HEADER)
    if options.model:
        show("messages.jsonl", hear(model_reader(Model(options), messages), messages))
        return

    loading = milliseconds(lambda _: affect.local_reader(), [None])
    reader, scoring = affect.local_reader(), held_out("scoring")
    show("messages.jsonl", hear(reader, messages))
    prompts = read_table(options.folder / "coding-dev.tsv")
    show("coding-dev", coding := hear(reader, prompts))
    show("coding-dev, as abuse", as_abuse(coding))
    abuse = hear(reader, read_table(options.folder / "convabuse-dev.tsv"))
    show("convabuse-dev, as abuse", as_abuse(abuse))
    pain = [row for row in scoring if row.act == "distress" and row.kind != "long"]
    buried = bury(random.Random(0).sample(pain, 50), prompts, 8000)
    show("pain amid 8,000 characters of coding-dev", hear(reader, buried))
    show_held_out(hear(reader, scoring))

    long = [row.text for row in buried[:5]]
    sizes = {"a usual message": [row.text for row in messages], "8 kB": long}
    sizes["1 MB"] = [text * 125 for text in long]
    times = "; ".join(f"{k}: {milliseconds(reader, x):.0f} ms" for k, x in sizes.items())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # in kB, but bytes on macOS
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"\nLoading: {loading:.0f} ms; {times}; at the peak: {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
