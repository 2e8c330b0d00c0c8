"""Fit the table of `affect.appraise`, and measure its accuracy.

    python -m benchmarks.appraisal TRAIN.csv TEST.csv

Each file has a column `emotion` and one for each appraisal field; docs/model.md says how they
derive from crowd-enVent. The table is fitted on the first file alone.
"""

import csv
import statistics
import sys

import affect

FIELDS = ("pleasantness", "activation", "control", "novelty", "certainty", "responsibility")


def events(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return [
            (row["emotion"], {field: float(row[field]) for field in FIELDS})
            for row in csv.DictReader(file)
        ]


def fit(path):
    """For each feeling, the mean and the standard deviation of each field."""
    ratings = {}
    for emotion, fields in events(path):
        ratings.setdefault(emotion, []).append(tuple(fields.values()))
    return {
        emotion: tuple(
            (round(statistics.fmean(column), 2) + 0.0, round(statistics.stdev(column), 2))
            for column in zip(*ratings[emotion], strict=True)
        )
        for emotion in sorted(ratings)
    }


def accuracy(path, without=()):
    """The number of events, and the shares with the right label first and in the first three."""
    tests = [(emotion, fields) for emotion, fields in events(path) if emotion not in without]
    among = {emotion for emotion, _ in tests}
    ranks = [
        affect.appraise(affect.Appraisal(**fields), among=among).index(emotion)
        for emotion, fields in tests
    ]
    return len(ranks), *(sum(rank < top for rank in ranks) / len(ranks) for top in (1, 3))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for emotion, profile in fit(sys.argv[1]).items():
        cells = ", ".join(
            f"({mean:5.2f}, {spread:.2f})".replace("0.", ".") for mean, spread in profile
        )
        print(f"    {f'{chr(34)}{emotion}{chr(34)}:':13} ({cells}),")
    for title, without in (("without surprise", ("surprise",)), ("all labels", ())):
        print(
            "{}: {:,} events, top-1 {:.1%}, top-3 {:.1%}".format(
                title, *accuracy(sys.argv[2], without)
            )
        )
