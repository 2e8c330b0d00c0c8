"""Fit the local reader's head, and write it to affect/language/head.json.

python training/fit_head.py FOLDER

FOLDER holds the files that SOURCES names; README.md here describes them. Needs the extra `hear`
and scikit-learn.
"""

import argparse
import csv
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from affect.core.words.acts import NO_ACT
from affect.language.encoder import MODEL, Encoder
from affect.language.text import own_words, phrases

HERE = Path(__file__).resolve().parent
HEAD = HERE.parent / "affect" / "language" / "head.json"

OWN_WEIGHT = 10  # of a model-written example

# file: (a row's weight, the most rows of each act, the most rows of "none")
# The public sets' labels were made for other questions, so they weigh little.
SOURCES = {
    "examples.jsonl": (OWN_WEIGHT, None, None),
    "coding-train.tsv": (3, None, None),
    "convabuse-train.tsv": (1, 300, 800),
    "goemotions-train.tsv": (0.5, 300, 1500),
    "chitchat-en.tsv": (0.3, 300, 1500),
}
LEAST_USES = 3  # of a phrase
C = 1.0

CREDITS = [
    "GoEmotions: Demszky, Movshovitz-Attias, Ko, Cowen, Nemade and Ravi, ACL 2020. CC BY 4.0.",
    "ConvAbuse: Cercas Curry, Abercrombie and Rieser, EMNLP 2021. CC BY 4.0.",
    "Personality Chat, github.com/microsoft/botframework-cli. MIT, (c) Microsoft Corporation.",
    "Prompts to coding agents, github.com/entireio/cli. MIT, (c) 2026 Entire Inc.",
    "We mapped their labels to acts, and added model-written, model-labelled examples.",
]


def own_examples() -> list[tuple[str, str]]:
    """Return the text and act of each line of examples.txt."""
    rows, act = [], NO_ACT
    for line in (HERE / "examples/general.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            act = line.strip("[]")
        elif line and not line.startswith("#"):
            rows.append((line, act))
    return rows


def sample(path: Path, most: int | None, most_none: int | None) -> list[tuple[str, str]]:
    """Return the text and act of so many rows of each act, always the same ones."""
    texts = defaultdict(list)
    with path.open(encoding="utf-8-sig", newline="") as file:
        is_table = path.suffix == ".tsv"
        for row in csv.DictReader(file, delimiter="\t") if is_table else map(json.loads, file):
            if row["act"]:
                texts[row["act"]].append(row["text"])
    rows = []
    for act, found in texts.items():
        random.Random(0).shuffle(found)
        rows += [(text, act) for text in found[: most_none if act == NO_ACT else most]]
    return rows


def fit(rows: list[tuple[str, str, float]]) -> dict:
    """Return the head for rows of words, act and weight."""
    texts, acts, weights = zip(*rows, strict=True)
    # Only the model-written examples give phrases, so the head holds nobody else's words.
    counts = Counter(p for text, _, weight in rows if weight == OWN_WEIGHT for p in phrases(text))
    vectorizer = DictVectorizer().fit([{p: 1 for p, n in counts.items() if n >= LEAST_USES}])
    vectors = sparse.csr_array(list(map(Encoder(), texts)))
    features = sparse.hstack([vectors, vectorizer.transform(map(phrases, texts))])
    fitted = LogisticRegression(C=C, max_iter=2000).fit(features, acts, sample_weight=weights)
    table, size = fitted.coef_.T.astype(float).round(2).tolist(), vectors.shape[1]
    return {
        "encoder": MODEL,
        "credits": CREDITS,
        "acts": fitted.classes_.tolist(),
        "bias": fitted.intercept_.astype(float).round(2).tolist(),
        "vector": table[:size],
        "phrases": dict(zip(vectorizer.feature_names_, table[size:], strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=HEAD)
    options = parser.parse_args()

    rows = [(*row, OWN_WEIGHT) for row in own_examples()]
    for name, (weight, *limits) in SOURCES.items():
        rows += [(*row, weight) for row in sample(options.folder / name, *limits)]
    rows = [(words, act, weight) for text, act, weight in rows if (words := own_words(text))]
    options.output.write_text(json.dumps(fit(rows), separators=(",", ":")) + "\n", encoding="utf-8")
    print(f"fitted to {len(rows):,} messages: {options.output}")


if __name__ == "__main__":
    main()
