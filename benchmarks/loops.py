"""How well loops are noticed, on real runs with model-labelled stuck stretches.

    python -m benchmarks.loops RUNS.jsonl [PAIRS.jsonl]
    python -m benchmarks.loops --texts TEXTS.jsonl [--judge COMMAND]

A line of either file is a run: `{"calls": [...], "stuck": [[first, last], ...]}`, where a stretch
includes both indices. A call has `at`, `name`, `ok` and `batch`. In RUNS it also has the digests
`call`, `result` and `errors`, and in TEXTS its `arguments` and `output`, which a judge can read.
COMMAND gets each prompt on standard input and prints the reply, as `ollama run MODEL` does.

A stretch is found if the alarm is on at one of its calls. A false alarm is an unbroken spell that
comes within two calls of no stretch. Precision, recall and F1 count single calls.
"""

import argparse
import json
import shlex
import statistics
import subprocess
from datetime import datetime
from functools import partial
from itertools import groupby

import affect
from affect.events import Observe
from affect.integrations import Host
from affect.stores import MemoryStore

MARGIN = 2
JUDGE_SECONDS = 600


def stages(lines):
    return [affect.inspect(state).stuck for state in affect.replay(lines)]


def by_session(calls):
    return stages({"type": "tool", "session": "run"} | call for call in calls)


def by_names_alone(calls):
    keys = ("at", "name", "ok")
    return stages({"type": "tool"} | {key: call[key] for key in keys} for call in calls)


def by_four_in_a_row(calls):
    made = [call["call"] for call in calls]
    return [
        "change_approach" if made[max(n - 3, 0) : n + 1] == [call] * 4 else None
        for n, call in enumerate(made)
    ]


RULES = {
    "with details": by_session,
    "without details": by_names_alone,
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
    return tally([rule(run["calls"]) for run in runs], runs)


def tally(results, runs):
    """Compare the stage after each call with the labels."""
    delays, stretches, false_alarms, false_stops, hits, alarmed, stuck = [], 0, 0, 0, 0, 0, 0
    for reached, run in zip(results, runs, strict=True):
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
        "recall": hits / max(stuck, 1),
        "F1": 2 * hits / max(alarmed + stuck, 1),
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


def score_judge(judge, runs):
    """Score the rule with a judge, a function of the prompt and of whether the label says stuck."""
    requests, faults = [], []  # each request is its prompt, and the stretches that hold its call

    def judged(run):
        def ask(prompt):
            inside = {(id(run), first) for first, last in run["stuck"] if first <= number <= last}
            requests.append((prompt, inside))
            return judge(prompt, bool(inside))

        def clock():
            return datetime.fromisoformat(run["calls"][number]["at"])

        emotions = affect.Emotions("agent", store=MemoryStore(), clock=clock, session="run")
        host = Host(emotions, judge=ask, ask_timeout=JUDGE_SECONDS, on_fault=faults.append)
        reached = []
        for number in range(len(run["calls"])):
            call = run["calls"][number]
            fields = {key: call[key] for key in ("ok", "arguments", "output", "batch")}
            host.observe(tool=call["name"], **fields)
            reached.append(emotions.inspect().stuck)
        return reached

    results = [judged(run) for run in runs]
    asked = set().union(*(inside for _, inside in requests))
    return tally(results, runs) | {
        "found or asked about": sum(
            (id(run), first) in asked or any(reached[first : last + 1])
            for run, reached in zip(runs, results, strict=True)
            for first, last in run["stuck"]
        ),
        "requests in 100 calls": 100 * len(requests) / sum(map(len, results)),
        "characters a request": statistics.mean([len(prompt) for prompt, _ in requests] or [0]),
        "faults": len(faults),
    }


JUDGES = {
    "always no (rule alone)": lambda prompt, is_stuck: "no",
    "always yes": lambda prompt, is_stuck: "yes",
    "reads the labels": lambda prompt, is_stuck: "yes" if is_stuck else "no",
}


def ask_command(command, prompt, is_stuck):
    return subprocess.run(
        shlex.split(command),
        input=prompt,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        timeout=JUDGE_SECONDS,
        check=True,
    ).stdout


def show(name, figures):
    text = ", ".join(f"{key} {round(x, 2):g}" for key, x in figures.items())
    print(f"  {name:24}{text.replace(', of', ' of')}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", nargs="?", type=read)
    parser.add_argument("pairs", nargs="?", type=read)
    parser.add_argument("--texts", type=read)
    parser.add_argument("--judge", metavar="COMMAND")
    args = parser.parse_args()
    if not args.texts and (args.judge or not args.runs):
        parser.error("give RUNS.jsonl or --texts; --judge needs --texts")
    if args.runs:
        strong = [run for run in args.runs if run.get("capable")]
        for title, runs in (("all", args.runs), ("strong models", strong)):
            print(f"{title}: {len(runs)} runs")
            for name, rule in RULES.items():
                show(name, score(rule, runs))
    if pairs := args.pairs:
        wrong = misjudged(pairs)
        print(f"digests: {len(pairs) - len(wrong)} of {len(pairs)} right; not: {'; '.join(wrong)}")
    if args.texts:
        print(f"with a judge: {len(args.texts)} runs")
        yours = {"your judge": partial(ask_command, args.judge)} if args.judge else {}
        for name, judge in (JUDGES | yours).items():
            show(name, score_judge(judge, args.texts))


if __name__ == "__main__":
    main()
