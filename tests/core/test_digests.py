"""What counts as the same call and the same result."""

import hashlib
import itertools
from datetime import date

import numpy
import pandas
import pytest

import affect
from affect import InvalidInput
from affect.events import Observe
from tests.support import python


def of(output=None, arguments=None):
    return Observe(tool="bash", ok=False, output=output, arguments=arguments)


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def test_the_recipes():
    event = of(
        "a\n  Error at x.py:12:3, line 7  \nfine\n2 FAILED", {"b": [1, 0.5, None], "a": True}
    )
    assert event.call == sha('["bash",{"a":true,"b":[1,0.5,null]}]')
    assert event.result == sha("a Error at x.py:12:3, line 7 fine 2 FAILED")
    assert event.errors == sha("2 lines error at x.py, 2 failed")
    assert of("all is well").errors is None
    assert Observe(tool="bash", ok=True, output="error").errors is None


def test_errors_are_the_last_five_lines_cut_short_and_their_count():
    tail = "error " + "x" * 194
    lines = [f"error {n}" for n in range(5)]
    assert of("\n".join(["fail a", *lines])).errors == of("\n".join(["fail b", *lines])).errors
    assert of("\n".join(["fail", *lines])).errors != of("\n".join(lines)).errors
    assert of("\n".join(["fail a", *lines[1:]])).errors != of("\n".join(lines)).errors
    assert of(tail + "a").errors == of(tail + "b").errors != of(tail[:-1] + "y").errors


@pytest.mark.parametrize(
    ("template", "a", "b"),
    [
        ("error at {}", "2026-01-05T23:59:58.12Z", "2026-01-06T00:00:03.4Z"),
        ("error at {} sharp", "9:05", "23:41:07"),
        ('{{"error": {}}}', "1767614400", "1767614455.5"),
        ("failed in {}", "870ms", "2 minutes 3.5 s"),
        ("failed at {}", "12 kB/s", "1.5MiB/s"),
        ("error in <Job at {}>", "0x55d0c0de1000", "0x7ffee4b2a9c8"),
        ("error: pid={} died", "77", "31337"),
        ("error: attempt {} failed", "7", "18"),
        ("Error: refused (retry {}/50)", "7", "8"),
        ("Retrying ({} of 9): error", "7", "8"),
        ('{{"error": "refused", "attempts": {}}}', "7", "8"),
        ("error on the {} try", "2nd", "3rd"),
        ("gave up after {} retries: error", "2", "3"),
        ("worker[{}]: error", "4113", "987"),
        ("error: worker[{}] died", "4113", "4114"),
        ("error in Worker-{}", "4113", "4114"),
        ("error, reconnecting... {}/50", "7", "8"),
        ("error: retried {} times", "7", "8"),
        ("error: PID {} died", "77", "31337"),
        ("error: {} Terminated", "77", "31337"),
        ("error: localhost:{} refused", "33010", "60999"),
        ("error in /tmp/{}/a.py", "tmpab_cdefg", "tmp.Xy12Zw34Qq"),
        ("error, Request-Id: {}", "k9JdLw02", "Pq7mmZ3x"),
        ("error in {}", "0a1b2c3d4e5f", "d41d8cd98f00b204e9800998ecf8427e"),
        (
            "error {}",
            "123e4567-e89b-12d3-a456-426614174000",
            "abcdefab-cdef-abcd-efab-cdefabcdefab",
        ),
        ("{}", "\x1b[1;31merror\x1b[0m\t here\r\n", "error here"),
    ],
)
def test_noise_does_not_count(template, a, b):
    first, second = of(template.format(a)), of(template.format(b))
    assert (first.result, first.errors) == (second.result, second.errors)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("4 skipped", "3 skipped"),
        ("a.c:10:15", "a.c:10:25"),
        ("localhost:8000", "localhost:8080"),
        ("host:40000", "host:40001"),
        ("0a1b2c3d4e5", "0a1b2c3d4e6"),
        ("rapid 3", "rapid 4"),
        ("req_timeout_a", "req_timeout_b"),
        ("exit code 1: no", "exit code 2: no"),
        ("検索", "翻訳"),
        ("1", "2"),
        ("[]", "{}"),
        ({"rows": [1]}, {"rows": [2]}),
        (KeyError("a"), ValueError("a")),
        (b"\x89PNG\xff", b"\x89PNG\xfe"),
        (numpy.arange(5000), numpy.arange(5000) * (numpy.arange(5000) != 2500)),
        (date(2026, 1, 1), date(2026, 1, 2)),
        ("x" * 500_000 + "a", "x" * 500_000 + "b"),
        ({"a": "x" * 500_000, "b": 1}, {"a": "x" * 500_000, "b": 2}),
        ([0] * 10_000, [0] * 10_001),
        ("error: rows[1200]: no name", "error: rows[1370]: no name"),
        ("FAILED test_size[1024]", "FAILED test_size[2048]"),
        ("test_retry: 39 failed", "test_retry: 38 failed"),
        ("error in items[12]", "error in items[13]"),
        ("error: 7 failed, 3 passed", "error: 6 failed, 4 passed"),
        ("error in entry 7", "error in entry 8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_progress_counts(a, b):
    assert of(a).result != of(b).result
    assert of(arguments=a).call != of(arguments=b).call


@pytest.mark.parametrize(
    "output",
    [
        " \n",
        [],
        "Exit code 1",
        TimeoutError(),
        RuntimeError("exit status 1"),
        "Exit code: 2\nWall time: 0.1 seconds\nOutput:\n",
        "\n[The command completed with exit code 1.]",
    ],
)
def test_an_exit_code_alone_says_nothing(output):
    assert of(output).result == sha("")


def test_a_long_output_is_the_same_whatever_the_length_of_its_noise():
    def log(duration):
        return "".join(f"test {n} passed in {duration}\n" for n in range(20_000))

    assert of(log("1s")).result == of(log("12.25s")).result


def test_the_lines_of_structured_output_are_lines():
    def parts(first):
        return [{"type": "text", "text": f"{first}\nerror: no rule"}]

    assert of(parts("a")).errors == of(parts("b")).errors is not None


class Hostile:
    def __repr__(self):
        raise RuntimeError


class Plain:
    def __init__(self, value):
        self.value = value


class Endless(dict):
    def items(self):
        return ((number, number) for number in itertools.count())


def test_any_value_is_taken():
    cycle = []
    cycle += [cycle, cycle]
    odd = [Hostile(), cycle, Endless(), {1: 2, "1": 3, (): {4}}, 10**5000, "\ud800", float("nan")]
    for value in (*odd, odd, object(), ValueError(Hostile()), numpy.float32(1), print):
        assert of(value, value) == of(value, value)
    assert of(Plain(1), Plain(1)) == of(Plain(1), Plain(1))
    assert of(Plain(1)).result != of(Plain(2)).result


@pytest.mark.parametrize(
    "fields",
    [
        {"result": "MARK"},
        {"call": "e3b0c442", "arguments": "MARK"},
        {"batch": ["x"]},
        {"batch": ""},
    ],
)
def test_a_refusal_holds_no_payload(fields):
    with pytest.raises(InvalidInput) as caught:
        Observe(tool="bash", ok=False, **fields)
    assert "MARK" not in str(caught.value)


def test_values_that_json_lacks_are_read_by_their_content():
    assert of(ValueError("no")).result == of("ValueError: no").result
    assert of(arguments=numpy.float32(0.5)).call == of(arguments=0.5).call
    assert of(arguments={0, 8}).call == of(arguments={8, 0}).call != of(arguments={0, 9}).call


def test_the_middle_counts_up_to_the_limits():
    def middle(size, character):
        return "x" * (size // 2) + character + "x" * (size // 2)

    assert of(middle(63_000, "y")).result != of(middle(63_000, "z")).result
    assert of(middle(66_000, "y")).result == of(middle(66_000, "z")).result
    assert of(arguments=middle(990_000, "y")).call != of(arguments=middle(990_000, "z")).call
    assert (
        of(arguments=["x" * 900_000, middle(200_000, "y")]).call
        != of(arguments=["x" * 900_000, middle(200_000, "z")]).call
    )


def table(middle):
    return pandas.DataFrame({"n": [*range(500), middle, *range(500)], "text": "same"})


def stuck_after(values, key):
    state = affect.State()
    for value in values:
        state = affect.observe(state, tool="t", ok=True, **{"output": "fine", key: value})
    return affect.inspect(state).stuck


@pytest.mark.parametrize("key", ["arguments", "output"])
def test_tables_that_differ_in_the_middle_are_no_repeat(key):
    assert stuck_after(map(table, range(12)), key) is None
    assert stuck_after(map(table, [1] * 12), key) == "stop_and_report"


@pytest.mark.parametrize("key", ["arguments", "output"])
@pytest.mark.parametrize("make", [lambda n: (n for _ in ()), lambda n: lambda: n])
def test_what_cannot_be_read_whole_is_never_a_repeat(key, make):
    assert stuck_after(map(make, range(60)), key) is None


def test_a_difference_past_the_limit_is_no_repeat():
    assert stuck_after(([0] * 50_000 + [n] for n in range(6)), "arguments") is None


@pytest.mark.parametrize(
    "make", [lambda n: [0] * 20_000 + [n], lambda n: "x" * 300_000 + f" {n} " + "x" * 300_000]
)
def test_a_long_success_that_differs_anywhere_is_no_repeat(make):
    assert stuck_after(map(make, range(6)), "output") is None
    assert stuck_after(map(make, [1] * 6), "output") == "change_approach"


def test_sets_digest_alike_under_any_hash_seed():
    program = """if True:
        import affect, dataclasses
        Query = dataclasses.make_dataclass("Query", ["tags"])
        tags = set("abcdefgh")
        for value in (tags, {"a": [{frozenset(tags), frozenset("xyz")}]}, Query(tags)):
            event = affect.events.Observe(tool="t", ok=True, arguments=value, output=value)
            print(event.call, event.result)
    """
    (printed,) = {python("-c", program, env={"PYTHONHASHSEED": seed}).stdout for seed in "12"}
    assert len(set(printed.split())) == 6
