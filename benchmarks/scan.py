"""How long a scan takes, beside a bare `json.loads` of the same lines, and how much memory.

python benchmarks/scan.py [--megabytes 10 100] [LOG ...]

Each LOG, a file of JSON lines, is repeated up to the size, with new ids in each copy. Without
one, two logs are made up: a Claude Code transcript, and plain outcomes in our own format.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import affect

IDS = re.compile(r'("(?:\w*(?:_id|Id|[uU]uid)|id)": ?")')
YEARS = re.compile(r'("(?:timestamp|at)": ?")\d{4}')
PEAK = """
import re, sys, affect
affect.scan(sys.argv[1])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def stamp(second):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1767614400 + second))


def transcript(dice):
    """Reading files, and running tests of which some fail."""
    source = Path(affect.__file__).parent / "runtime" / "emotions.py"
    code = source.read_text(encoding="utf-8").splitlines()
    for n in range(500):
        start, failed = dice.randrange(len(code)), dice.random() < 0.1
        output = "\n".join(code[start : start + int(dice.expovariate(1 / 40))])
        use = {
            "type": "tool_use",
            "id": f"t{n}",
            "name": "Bash",
            "input": {"command": f"x {start}"},
        }
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": output}
        line = {"sessionId": "s", "timestamp": stamp(5 * n)}
        yield line | {"type": "assistant", "message": {"id": f"m{n}", "content": [use]}}
        yield line | {
            "type": "user",
            "message": {"content": [result | {"is_error": failed}]},
            "toolUseResult": {"stdout": output},
        }


def outcomes(dice):
    for n in range(5000):
        yield {"at": stamp(5 * n), "type": "model", "name": "provider/model", "ok": True}
        yield {"at": stamp(5 * n), "type": "tool", "name": "bash", "ok": dice.random() > 0.1}


def grow(text, path, size):
    """Each copy is a year later, and then they start again."""
    with path.open("w", encoding="utf-8") as file:
        for copy in range(-(-size // len(text))):
            file.write(YEARS.sub(rf"\g<1>{2028 + copy % 7000}", IDS.sub(rf"\g<1>{copy}-", text)))


def bare(path):
    with path.open(encoding="utf-8") as file:
        for line in file:
            json.loads(line)


def seconds(function, *arguments, clock=time.process_time, **options):
    start = clock()
    function(*arguments, **options)
    return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--megabytes", nargs="+", type=int, default=[10, 100])
    args = parser.parse_args()
    texts = {path.name: path.read_text(encoding="utf-8") for path in args.logs} or {
        made.__name__: "".join(json.dumps(line) + "\n" for line in made(random.Random(0)))
        for made in (transcript, outcomes)
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        print(f"{'log':26}{'MB':>5}{'json.loads':>12}{'scan':>9}{'ratio':>7}{'peak MB':>9}")
        for name, text in texts.items():
            for megabytes in args.megabytes:
                grow(text, path, megabytes * 10**6)
                pairs = [(seconds(bare, path), seconds(affect.scan, path)) for _ in range(2)]
                floor, taken = map(min, zip(*pairs, strict=True))
                peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path])) / 1000
                print(f"{name:26}{megabytes:5}{floor:10.2f} s{taken:7.2f} s", end="")
                print(f"{taken / floor:7.1f}{peak:9.0f}", flush=True)

        path.unlink()
        for number in range(50):
            grow(next(iter(texts.values())), Path(folder, f"{number}.jsonl"), 10**6)
        one, every = (
            seconds(affect.scan, folder, workers=workers, clock=time.perf_counter)
            for workers in (1, None)
        )
        print(f"50 files: {one:.2f} s on one core, {every:.2f} s on all")


if __name__ == "__main__":
    main()
