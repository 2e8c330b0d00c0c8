"""Our readers, fed with mutations of good input: nothing but our own errors may escape.

Seeded and short.
`AFFECT_FUZZ_SECONDS=180 pytest -s tests/formats/test_fuzz.py` runs each for that long.
"""

import io
import json
import logging
import os
import random
import time
from datetime import timedelta
from itertools import count

import attrs
import pytest

import affect
from affect import logs
from affect.formats import letta
from affect.stores.document import Documents
from tests.formats.test_letta import SAMPLE
from tests.logs import writers
from tests.logs.writers import LOOP, call
from tests.support import NOON, ROOT, places, with_value

FIXTURES = ROOT / "tests" / "fixtures"
DOCUMENTS = [
    json.loads((FIXTURES / f"format-{n}.json").read_bytes())
    for n in ("3", "3-undated", "4", "4-undated")
]
LOGS = [ROOT / "affect/cli/demo.jsonl", FIXTURES / "format-4-log.jsonl"]
EVENTS = [json.loads(line) for path in LOGS for line in path.read_text().splitlines()]
CALLS = [
    {"action": "resolve", "episodeId": "ep-1", "reason": "done"},
    {**EVENTS[0], "appraisal": {"control": 0.5, "certainty": 1}},
    {"action": "regulate", "strategy": "ground", "reason": "reread the test"},
    *(event for event in EVENTS if "version" not in event),
]
CALLS = [with_value(call | {"at": 0}, ["at"], ...) for call in CALLS]
STATE = affect.from_dict(DOCUMENTS[0])

CHARACTERS = [
    {"preset": "warm", "lifelike": True, "patience": 2, "aliases": {"miffed": "irritation"}},
    {"big_five": {"openness": 0.8}, "pace": 2, "contrast": 0.5, "bias": -0.2},
    {"baseline": {"valence": 0.1}, "prototypes": [{"name": "grief", "half_life": 720}]},
]

# Records that a story has no use for, but that readers look into.
RARE = {
    "claude-code": [
        *writers.claude_code([[call(output="Command running in background with ID: b", ok=True)]]),
        {"type": "system", "subtype": "api_error", "uuid": "u", "isSidechain": True},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Go on"}},
        {"type": "system", "subtype": "task_notification", "task_id": "b", "status": "failed"},
    ],
    "pi": [
        {
            "type": "message",
            "message": {
                "role": "toolResult",
                "details": {"async": {"state": "running", "jobId": "b"}, "jobs": [{"id": "b"}]},
            },
        },
        {
            "type": "custom_message",
            "customType": "async-result",
            "content": "\n── Job b ──\nCommand exited with code 1",
            "details": {"jobs": [{"jobId": "b"}]},
        },
    ],
    "codex": [{"type": "event_msg", "payload": {"type": "task_complete", "error": "503"}}],
    "openhands": [{"id": 1, "action": "delegate"}, {"kind": "AgentErrorEvent", "error": "no"}],
    "atif": [{"subagent_trajectories": list(writers.atif(LOOP[:2]))}],
}

WRITERS = writers.FORMATS | writers.SHELL_FORMATS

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


def mutations(dice, samples, write=json.dumps):
    pool = [value for sample in samples for _, value in places(sample)]
    while True:
        data = dice.choice(samples)
        for _ in range(dice.choice([0, 1, 1, 1, 2, 3])):
            if spots := list(places(data)):
                value = dice.choice(dice.choice([ODDITIES, pool]))
                data = with_value(data, dice.choice(spots)[0], value)
        text = bytearray(write(data).encode())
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
    return [STATE, *(s.after for _, s in logs.play(logs.Log(io.BytesIO(data), "log"), STATE))][-1]


def as_toml(value, *, top=True):
    if isinstance(value, dict):
        pairs = [f"{json.dumps(k)} = {as_toml(v, top=False)}" for k, v in value.items()]
        return "\n".join(pairs) if top else f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(as_toml(item, top=False) for item in value)}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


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
    fuzz(read, samples)


def test_only_our_errors_escape_from_a_character_file(tmp_path):
    def read(data):
        (tmp_path / "character.toml").write_bytes(data)
        state = affect.State(temperament=affect.read_character(tmp_path / "character.toml"))
        return affect.feel(affect.decay(state, NOON), {"grief": 0.9, "miffed": 0.5}, cause="c")

    fuzz(read, CHARACTERS, as_toml, tries=500)


@pytest.mark.parametrize("write", WRITERS, ids=lambda write: write.__name__)
def test_only_our_errors_escape_from_a_log(write, tmp_path):
    def read(data):
        (path := tmp_path / "log").write_bytes(data)
        found = affect.scan(path, show=True)
        assert all(each.isprintable() for each in found.errors.values())
        assert all(attrs.evolve(event) == event for event in affect.read_log(path))  # its checks
        state = [STATE, *affect.replay(path, STATE)][-1]
        if any(log.broken_lines for log in found.logs):
            use(state)
            raise affect.InvalidInput("not accepted in full")
        return state

    records = [*write([*LOOP[:2], [call(ok=True)]]), *RARE.get(WRITERS[write], [])]
    logging.disable()  # or pytest keeps every notice
    try:
        fuzz(read, [records], writers.as_lines, tries=150, most_accepted=0.99)
    finally:
        logging.disable(logging.NOTSET)


def fuzz(read, samples, write=json.dumps, tries=1500, most_accepted=0.9):
    seconds = float(os.environ.get("AFFECT_FUZZ_SECONDS", 0))
    dice, deadline, accepted = random.Random(None if seconds else 0), time.monotonic() + seconds, 0
    for tried, data in zip(count(1), mutations(dice, samples, write), strict=False):
        try:
            use(read(data))
            accepted += 1
        except affect.AffectError as error:
            assert not isinstance(error, affect.CorruptState) or read is read_document, data
            assert str(error).isprintable(), data
        except Exception as error:
            error.add_note(repr(data))
            raise
        if tried >= tries and time.monotonic() >= deadline:
            break
    print(f"{tried:,} inputs, {accepted:,} accepted")
    assert 0.1 < accepted / tried < most_accepted
