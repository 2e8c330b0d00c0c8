"""How well does a reader hear, and how fast?

python -m benchmarks.hearing FOLDER [--model NAME [--url URL] [--replies FILE]]

FOLDER holds the labelled messages that training/README.md describes. Without `--model` this
scores the local reader. With it, it scores `model_reader` on messages.jsonl alone.
"""

import argparse
import csv
import json
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import affect
from benchmarks.models import Model, Request, add_options

Row = dict[str, str]


def load(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        is_table = path.suffix == ".tsv"
        rows = csv.DictReader(file, delimiter="\t") if is_table else map(json.loads, file)
        return [row for row in rows if row["act"]]


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.3f} ({sum(flags)}/{len(flags)})" if flags else "-"


def show(title: str, pairs: list[tuple[str, str]]) -> None:
    """Print the scores of pairs of the right act and the one heard."""
    precision = share([act == heard for act, heard in pairs if heard != "none"])
    recall = share([act == heard for act, heard in pairs if act != "none"])
    false_moves = share([heard != "none" for act, heard in pairs if act == "none"])
    print(f"| {title} | {precision} | {recall} | {false_moves} |", flush=True)


def show_messages(rows: list[Row], acts: list[affect.Act | None]) -> None:
    pairs = [(row["act"], name_of(act)) for row, act in zip(rows, acts, strict=True)]
    print("| messages | precision | recall | false moves |\n|---|---|---|---|")
    show("all", pairs)
    show("plain", [pair for pair, row in zip(pairs, rows, strict=True) if not row["hard"]])
    for name in sorted({act for act, _ in pairs} - {"none"}):
        show(name, one_against_the_rest(pairs, name))


def name_of(act: affect.Act | None) -> str:
    return act.name if act else "none"


def one_against_the_rest(pairs: list[tuple[str, str]], *names: str) -> list[tuple[str, str]]:
    return [tuple(names[0] if act in names else "none" for act in pair) for pair in pairs]


def read_with_model(model: Model, texts: list[str]) -> list[affect.Act | None]:
    """Collect the reader's prompts, answer them in batches, and let it parse the replies."""
    prompts: list[str] = []
    collect = affect.model_reader(lambda prompt: prompts.append(prompt) or "none")
    for text in texts:
        collect(text)
    replies = model.replies([Request([{"role": "user", "content": each}], 8) for each in prompts])
    return list(map(affect.model_reader(dict(zip(prompts, replies, strict=True)).get), texts))


def milliseconds(reader, texts: list[str]) -> float:
    """Return the median CPU time of a message."""
    times = []
    for text in texts:
        start = time.thread_time()
        reader(text)
        times.append(time.thread_time() - start)
    return 1000 * median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    add_options(parser, default=None)
    options = parser.parse_args()
    rows = load(options.folder / "messages.jsonl")
    texts = [row["text"] for row in rows]
    if options.model:
        show_messages(rows, read_with_model(Model(options), texts))
        return

    reader = affect.local_reader()
    show_messages(rows, list(map(reader, texts)))
    for name in ("coding-dev", "convabuse-dev"):
        pairs = [
            (r["act"], name_of(reader(r["text"]))) for r in load(options.folder / f"{name}.tsv")
        ]
        if name == "coding-dev":
            show(name, pairs)
        show(f"{name}, insult or threat", one_against_the_rest(pairs, "insult", "threat"))
    words = "I went over the notes from the meeting, and there is more to do than we thought. "
    sizes = {"a usual message": texts, "8 kB": [words * 100] * 20, "1 MB": [words * 12_500] * 20}
    print("\n" + "; ".join(f"{k}: {milliseconds(reader, x):.1f} ms" for k, x in sizes.items()))


if __name__ == "__main__":
    main()
