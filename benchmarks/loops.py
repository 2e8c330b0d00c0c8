"""How well going in circles is noticed, on real runs with model-labelled stuck stretches.

    python -m benchmarks.loops RUNS.jsonl [PAIRS.jsonl]

A stretch is found if the alarm is on at one of its calls. A false alarm is an unbroken spell that
comes within two calls of no stretch. Precision, recall and F1 count single calls.
"""

import json
import statistics
import sys
from itertools import groupby

import affect
from affect.events import Observe

MARGIN = 2


def stages(lines):
    return [affect.inspect(state).stuck for state in affect.replay(lines)]


def by_session(calls):
    return stages({"version": 4, "type": "tool", "session": "run"} | call for call in calls)


def by_plain_streaks(calls):
    keys = ("at", "name", "ok")
    return stages({"type": "tool"} | {key: call[key] for key in keys} for call in calls)


def by_four_in_a_row(calls):
    made = [call["call"] for call in calls]
    return [
        "change_approach" if made[max(n - 3, 0) : n + 1] == [call] * 4 else None
        for n, call in enumerate(made)
    ]


RULES = {
    "sessions": by_session,
    "plain streaks": by_plain_streaks,
    "four identical calls": by_four_in_a_row,
}


def false_spells(alarms, stretches):
    spells = (list(spell) for on, spell in groupby(range(len(alarms)), alarms.__getitem__) if on)
    return sum(
        not any(
            spell[0] <= last + MARGIN and spell[-1] >= first - MARGIN for first, last in stretches
        )
        for spell in spells
    )


def score(rule, runs):
    delays, stretches, false_alarms, false_stops, hits, alarmed, stuck = [], 0, 0, 0, 0, 0, 0
    for run in runs:
        reached = rule(run["calls"])
        alarms = [stage is not None for stage in reached]
        for first, last in run["stuck"]:
            stretches += 1
            if any(during := alarms[first : last + 1]):
                delays.append(during.index(True))
        false_alarms += false_spells(alarms, run["stuck"])
        false_stops += false_spells([s == "stop_and_report" for s in reached], run["stuck"])
        inside = {n for first, last in run["stuck"] for n in range(first, last + 1)}
        hits += sum(alarms[n] for n in inside)
        alarmed, stuck = alarmed + sum(alarms), stuck + len(inside)
    return {
        "found": len(delays),
        "of": stretches,
        "false alarms": false_alarms,
        "false stops": false_stops,
        "delay": statistics.median(delays or [0]),
        "precision": hits / max(alarmed, 1),
        "recall": hits / stuck,
        "F1": 2 * hits / (alarmed + stuck),
    }


def misjudged(pairs):
    def result(output):
        return Observe(tool="t", ok=False, output=output).result

    return [
        pair["why"] for pair in pairs if (result(pair["a"]) == result(pair["b"])) != pair["same"]
    ]


def read(path):
    with open(path, encoding="utf-8") as file:
        return list(map(json.loads, file))


def main():
    runs = read(sys.argv[1])
    for title, some in (("all", runs), ("strong models", [r for r in runs if r["capable"]])):
        print(f"{title}: {len(some)} runs")
        for name, rule in RULES.items():
            figures = (f"{key} {round(x, 2):g}" for key, x in score(rule, some).items())
            print(f"  {name:22}{', '.join(figures).replace(', of', ' of')}")
    if sys.argv[2:]:
        pairs = read(sys.argv[2])
        wrong = misjudged(pairs)
        print(f"digests: {len(pairs) - len(wrong)} of {len(pairs)} right; not: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
