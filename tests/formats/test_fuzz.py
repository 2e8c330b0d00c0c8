"""Our readers, fed with mutations of good input: nothing but our own errors may escape.

Seeded and short. `AFFECT_FUZZ_SECONDS=180 pytest -s tests/test_fuzz.py` runs each for that long.
"""

import io
import json
import os
import random
import time
from datetime import timedelta
from itertools import count

import pytest

import affect
from affect.formats import letta, logs
from affect.stores.document import Documents
from tests.formats.test_letta import SAMPLE
from tests.support import NOON, ROOT, places, with_value

FIXTURES = [ROOT / "tests" / "fixtures" / f"format-{n}.json" for n in ("3", "3-undated")]
DOCUMENTS = [json.loads(path.read_bytes()) for path in FIXTURES]
EVENTS = [json.loads(line) for line in (ROOT / "affect/cli/demo.jsonl").read_text().splitlines()]
CALLS = [
    {"action": "resolve", "episodeId": "ep-1", "reason": "done"},
    {**EVENTS[0], "appraisal": {"control": 0.5, "certainty": 1}},
    *(event for event in EVENTS if event.get("action") not in (None, "expect")),
]
CALLS = [with_value(call | {"at": 0}, ["at"], ...) for call in CALLS]
STATE = affect.from_dict(DOCUMENTS[0])

ODDITIES = [
    *(..., None, True, False, [], {}, [[]], [None], [{}], {"": {}}),
    *(0, 1, -1, 2, 0.5, -0.0, 5e-324, 1e308, 10**15, 10**19, -(10**19), 10**400),
    *(float("nan"), float("inf"), 253402300800),
    *(
        "",
        " ",
        "-",
        "\0",
        "\ud800",
        "ß" * 48,
        "x" * 1001,
        "ep-1",
        "ep-0",
        "ep-" + "9" * 30,
        "steady",
    ),
    *("0001-01-01T00:00:00+23:59", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2026-01-05"),
]


def mutations(dice, samples):
    pool = [value for sample in samples for _, value in places(sample)]
    while True:
        data = dice.choice(samples)
        for _ in range(dice.choice([0, 1, 1, 1, 2, 3])):
            if spots := list(places(data)):
                value = dice.choice(dice.choice([ODDITIES, pool]))
                data = with_value(data, dice.choice(spots)[0], value)
        text = bytearray(json.dumps(data).encode())
        while dice.random() < 0.2:
            at = dice.randrange(len(text) + 1)
            text[at : at + dice.randrange(4)] = dice.choices(
                b'"\\[]{},:-.e09\n\0\xff\xc3', k=dice.randrange(3)
            )
        yield bytes(text)


def use(state):
    """What was accepted must then work."""
    later = affect.observe(affect.decay(state, NOON + timedelta(days=1)), tool="bash", ok=True)
    for each in (state, later):
        assert len(affect.prompt_block(each)) <= 700
        for text in (affect.report(each), str(affect.explain(each)), each._repr_svg_(), repr(each)):
            assert text.replace("\n", "").isprintable()
        assert Documents().read("a", Documents().write("a", each), "memory") == each


def read_document(data):
    return Documents().read("reviewer\twork", data, "memory")


def read_call(data):
    state, result = affect.call(STATE, data.decode("latin-1"))
    assert result.text.replace("\n", "").isprintable()
    if result.is_error:
        assert state is STATE
        raise affect.InvalidInput(result.text)
    return state


def read_line(data):
    return [STATE, *(s.after for s in logs.play(logs.Log(io.BytesIO(data), "log"), STATE))][-1]


@pytest.mark.parametrize(
    ("read", "samples"),
    [
        (read_document, DOCUMENTS),
        (read_call, CALLS),
        (read_line, EVENTS),
        (letta.convert, [SAMPLE]),
    ],
    ids=["document", "call", "line", "letta"],
)
def test_only_our_errors_escape(read, samples):
    seconds = float(os.environ.get("AFFECT_FUZZ_SECONDS", 0))
    dice, deadline, accepted = random.Random(None if seconds else 0), time.monotonic() + seconds, 0
    for tried, data in zip(count(1), mutations(dice, samples), strict=False):
        try:
            use(read(data))
            accepted += 1
        except affect.AffectError as error:
            assert not isinstance(error, affect.CorruptState) or read is read_document, data
            assert str(error).isprintable(), data
        except Exception as error:
            error.add_note(repr(data))
            raise
        if tried >= 1500 and time.monotonic() >= deadline:
            break
    print(f"{tried:,} inputs, {accepted:,} accepted")
    assert 0.1 < accepted / tried < 0.9
