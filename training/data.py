"""Labelled messages: reading their files, and drawing a varied epoch from them."""

import csv
import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from affect.core.words.acts import ACTS, NO_ACT

HERE = Path(__file__).resolve().parent

# file: (a row's weight, the rows of each act in an epoch, the rows of "none")
# Most of these labels were made for other questions, so they weigh little.
PUBLIC = {
    "coding-train.tsv": (2.0, 0, 400),
    "convabuse-train.tsv": (0.5, 100, 150),
    "goemotions-train.tsv": (0.3, 0, 80),
    "chitchat-en.tsv": (0.4, 20, 150),
    "chitchat-es.tsv": (0.4, 10, 60),
    "chitchat-ja.tsv": (0.4, 10, 60),
    "chitchat-zh.tsv": (0.4, 10, 60),
}

# A smile at the end of a request, or of a cry for help, makes no joke of it.
SMILES = (
    ":)",
    ":D",
    ";)",
    ":P",
    ":-)",
    "xD",
    "lol",
    "haha",
    "😅",
    "😂",
    "🙂",
    "😄",
    "😉",
    "😬",
    "🙈",
    "🙃",
)


class Row(NamedTuple):
    text: str
    act: str
    language: str = "en"
    kind: str = ""
    weight: float = 1.0


def read_examples(folder: Path) -> Iterator[Row]:
    """Read files of lines under `[act]` headers. A comment names the kind of the lines below it."""
    for path in sorted(folder.glob("*.txt")):
        act, kind, language = NO_ACT, "", path.stem.split("-")[0]
        for line in path.read_text(encoding="utf-8-sig").splitlines():
            if header := re.fullmatch(r"\[(\w+)\]", line := line.strip()):
                act, kind = header[1], ""
                if act not in (*ACTS, NO_ACT):
                    raise ValueError(f"{path}: {act!r} is no act")
            elif line.startswith("#"):
                kind = line.lstrip("# ")
            elif line:
                yield Row(line, act, language, kind)


def read_table(path: Path) -> list[Row]:
    """Read a .tsv or .jsonl file, without the rows that have no act."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        is_table = path.suffix == ".tsv"
        rows = csv.DictReader(file, delimiter="\t") if is_table else map(json.loads, file)
        return [Row(row["text"], row["act"], row.get("lang", "en")) for row in rows if row["act"]]


def held_out(half: str) -> list[Row]:
    """Return the "tuning" half of the held-out messages, or the "scoring" half."""
    parity = ("tuning", "scoring").index(half)
    rows = read_examples(HERE / "held-out")
    return [row for row in rows if zlib.crc32(row.text.encode()) % 2 == parity]


class Examples:
    """All that the reader is fitted to: our examples, and the files in `folder`."""

    def __init__(self, folder: Path, rng: random.Random) -> None:
        own = [*read_examples(HERE / "examples")]
        own += read_table(folder / "examples.jsonl") + read_table(folder / "pain.jsonl")
        unseen = {_letters(row.text) for row in read_examples(HERE / "held-out")}
        self._own = [row for row in own if _letters(row.text) not in unseen]
        self._public = {name: read_table(folder / name) for name in PUBLIC}
        self._rng = rng
        self._pools = defaultdict(list)
        for row in self._own:
            self._pools[row.language, row.act == NO_ACT].append(row.text)
        self._frames = defaultdict(list)
        for row in read_examples(HERE / "frames"):
            self._frames[row.language].append(row)

    def epoch(self) -> list[Row]:
        """Return each of our examples, some of them varied, and a sample of the public ones."""
        rows = [self._vary(row) for row in self._own]
        rows += [self._quote(row) for row in self._own if self._rng.random() < 0.06]
        for name, (weight, most, most_none) in PUBLIC.items():
            for act in (*ACTS, NO_ACT):
                found = [row for row in self._public[name] if row.act == act]
                count = min(len(found), most_none if act == NO_ACT else most)
                rows += [row._replace(weight=weight) for row in self._rng.sample(found, count)]
        return [self._smile(row._replace(text=self._punctuate(row.text))) for row in rows]

    def _vary(self, row: Row) -> Row:
        """Put some examples beside talk that is no act, and distress beside other acts too."""
        if self._rng.random() > (0.35 if row.act == "distress" else 0.2):
            return row
        is_neutral = row.act != "distress" or self._rng.random() < 0.5
        others = self._pools[row.language, is_neutral] or [""]
        parts = [row.text, *self._rng.choices(others, k=self._rng.choice((1, 1, 2)))]
        self._rng.shuffle(parts)
        joint = self._rng.choice(".., ")
        return row._replace(text="".join(re.sub(r"(?<=\w)$", joint, p) + " " for p in parts))

    def _quote(self, row: Row) -> Row:
        """Put an example in another's mouth, where it is no act, or in the player's own."""
        frames = self._frames[row.language]
        if not frames or set(row.text) & set('"*「'):
            return self._vary(row)
        frame = self._rng.choice(frames)
        if frame.kind == "own words":
            return row._replace(text=frame.text.format(row.text))
        if row.act == "distress":  # never teach that pain in quotation marks is nothing
            return self._vary(row)
        return row._replace(text=frame.text.format(row.text), act=NO_ACT)

    def _smile(self, row: Row) -> Row:
        if row.act in (NO_ACT, "distress") and len(row.text) > 12 and self._rng.random() < 0.07:
            return row._replace(text=f"{row.text} {self._rng.choice(SMILES)}")
        return row

    def _punctuate(self, text: str) -> str:
        """Vary the punctuation, so that no act is known by its writer's habits."""
        text, draw = text.strip(), self._rng.random()
        if draw < 0.15:
            return re.sub(r"[,'!]|[.。?]+(?= |$)", "", text) or text
        if draw < 0.4 and text[-1].isalpha():
            return text + self._rng.choice("...!")
        return text


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower()) or text
