"""What holds for a log of any format."""

import gzip
import json
import resource
import sys
import tracemalloc
from collections import deque
from datetime import timedelta
from itertools import product

import pytest

import affect
from affect import InvalidInput
from tests.logs import writers
from tests.logs.writers import FORMATS, LOOP, PROMPT, SECRET, as_lines, call, save, stamp
from tests.support import NOON, outside_data, python

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

each_writer = pytest.mark.parametrize("write", FORMATS, ids=lambda write: write.__name__)
each_foreign = pytest.mark.parametrize("write", list(FORMATS)[1:], ids=lambda write: write.__name__)
CHANGE, STOP = "change_approach", "stop_and_report"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "s.log"


def stages(path):
    return [affect.inspect(state).stuck for state in affect.replay(path)]


@pytest.mark.parametrize("name", ["logs", "more-logs"])
def test_real_logs_have_their_known_counts(name):
    folder = outside_data(name)
    expected = json.loads((folder / "expected.json").read_text())
    found = affect.scan(folder)
    assert (len(found.logs), found.errors, found.passed_over) == (len(expected), {}, 2)
    for scanned in found.logs:
        assert not scanned.broken_lines
        counts = expected[scanned.path.rpartition("/")[2]]
        assert {key: getattr(scanned, key) for key in counts} == counts, scanned.path
        assert len(affect.replay(scanned.path)) == len(list(affect.read_log(scanned.path))) > 0


@each_writer
def test_a_loop_is_found_and_a_prompt_eases_it(log, write):
    save(log, write([*LOOP, *LOOP[1:] * 2, PROMPT]))
    (scanned,) = affect.scan(log).logs
    assert (scanned.format, scanned.tool_calls) == (FORMATS[write], 18)
    (stretch,) = scanned.stretches
    assert (stretch.session, stretch.tool, stretch.stage) == ("s", "bash", STOP)
    # Without a flag for failure, a repeated output that reads as an error is one.
    is_flagged = scanned.format != "openai"
    assert (scanned.failed, scanned.unknown) == ((18, 0) if is_flagged else (0, 18))
    assert (stretch.calls, stretch.repeats) == (16, 18)
    assert stages(log)[-2:] == [STOP, None]
    events = list(affect.read_log(log))
    assert SECRET not in json.dumps(lines := list(map(affect.to_dict, events)))
    assert [affect.from_dict(line, kind=affect.events.Event) for line in lines] == events


@each_writer
def test_calls_issued_together_are_no_loop(log, write):
    save(log, write([PROMPT, [call()] * 8]))
    assert stages(log) == [None] * 9


@each_writer
def test_other_arguments_and_results_are_no_loop(log, write):
    save(log, write([[call(command=f"cat {n}", output=f"text {n}", ok=True)] for n in range(9)]))
    assert stages(log) == [None] * 9


@each_foreign
@pytest.mark.parametrize(
    ("tool", "is_ours"),
    [
        ("emotions", True),
        ("mcp__plugin_affect_affect__emotions", True),
        ("mcp__affect_emotions", True),
        ("mcp__faces__detect_emotions", False),
    ],
)
def test_our_own_tool_moves_no_session(log, write, tool, is_ours):
    (scanned,) = affect.scan(save(log, write([[call(tool)]] * 6))).logs
    assert (scanned.tool_calls, bool(scanned.stretches)) == (6, not is_ours)


@each_foreign
@pytest.mark.parametrize("tool", [" ", "x" * 300, "\ud800"], ids=ascii)
def test_a_model_may_ask_for_a_tool_by_any_name(log, write, tool):
    (scanned,) = affect.scan(save(log, write([[call(tool)]] * 6))).logs
    assert scanned.stretches[0].tool.startswith("unnamed-")


@pytest.mark.parametrize("write", FORMATS | writers.SHELL_FORMATS, ids=lambda write: write.__name__)
def test_how_a_file_is_saved_changes_nothing(log, write):
    records = list(write([*LOOP, [call(output="a\u2028b")]]))
    clean = list(affect.read_log(save(log, records)))
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    for text in (
        "\ufeff" + "\r\n\r\n".join(lines),
        "\ufeff\n \n" + "\n".join(lines) + "\n\n",
        json.dumps(records),
        "[" + ",\n".join(lines) + "]",
        "\ufeff\r\n" + json.dumps(records, indent=2).replace("\n", "\r\n"),
        json.dumps(records[0] if len(records) == 1 else records, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in records),  # as `jq .` prints it
        "\n".join(json.dumps(record, indent=0) for record in records),
        "".join(lines),
        "[dotenv] loading .env\nWarning: no stdin\n" + "\n".join(lines),
    ):
        log.write_bytes(text.encode())
        assert list(affect.read_log(log)) == clean
    text = "\r\n".join(lines)
    encoded = [text.encode(name) for name in ("utf-16", "utf-16-be", "utf-32")]
    for data in (*encoded, gzip.compress(encoded[0]), zstd.compress(text.encode())):
        log.write_bytes(data)
        assert list(affect.read_log(log)) == clean


@each_foreign
def test_unknown_records_are_skipped(log, write):
    clean = list(affect.read_log(save(log, write(LOOP))))
    others = [{"type": "novelty", "kind": "Novelty"}, 7, None, "text"]
    assert list(affect.read_log(save(log, [*write(LOOP), *others]))) == clean
    assert len(list(affect.read_log(save(log, [*others, *write(LOOP)])))) == len(clean)


@each_foreign
@pytest.mark.parametrize("cut", [b'{"type": "mess', b'{"text": "caf\xc3', b'{"type": \r\n\r\n'])
def test_a_cut_last_line_is_dropped_with_a_notice(log, write, cut, caplog):
    clean = list(affect.read_log(save(log, write(LOOP))))
    log.write_bytes(log.read_bytes() + cut)
    assert list(affect.read_log(log)) == clean
    assert caplog.text.count("the last line was cut off") == 1


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "bad", ['{"type": "mess', '{"type": ', 'ge": 1}', "{oops", '{"a": [' * 9999]
)
def test_a_broken_line_is_skipped_with_a_notice(log, indent, bad, caplog):
    records = list(writers.pi(LOOP))
    clean = list(affect.read_log(save(log, records)))
    lines = [json.dumps(record, indent=indent) + "\n" for record in records]
    for place in (0, 3):
        caplog.clear()
        log.write_text("".join([*lines[:place], bad + "\n", *lines[place:]]))
        assert list(affect.read_log(log)) == clean
        (notice,) = caplog.messages
        assert notice.startswith("skipped line ")
        assert affect.scan(log).logs[0].broken_lines == 1


def test_logs_that_were_joined_are_read_whole_or_said_not_to_be(log):
    formats = FORMATS | writers.SHELL_FORMATS | {writers.codex_exec: "codex"}
    story = [PROMPT, [call(ok=True)]]
    for first, second in product(formats, repeat=2):
        for texts in (as_lines, lambda records: json.dumps(list(records)) + "\n"):
            other = texts(second(story)).replace('"c0"', '"c1"').replace('"m1"', '"m9"')
            log.write_text(texts(first(story)) + other)
            found = affect.scan(log.parent)
            (scanned,) = found.logs
            is_unread = bool(found.errors or scanned.broken_lines)
            assert is_unread != (scanned.tool_calls == 2), (first.__name__, other)


def test_a_place_is_the_line_on_which_its_record_starts(log):
    records = writers.claude_code(LOOP)
    log.write_text("starting\n\n" + "\n".join(json.dumps(each, indent=1) for each in records))
    lines = log.read_text().split("\n")
    starts = [number for number, line in enumerate(lines, 1) if line == "{"]
    (stretch,) = affect.scan(log).logs[0].stretches
    assert (stretch.start_place, stretch.end_place) == (f"line {starts[2]}", f"line {starts[-1]}")


@pytest.mark.parametrize(
    "bad", [b'{"at": \n', b"oops\n", b'{"action": "reset", "reason": "\xe9"}\n']
)
def test_our_own_format_skips_nothing(log, bad):
    first, *rest = as_lines(writers.ours(LOOP)).encode().splitlines(keepends=True)
    log.write_bytes(b"".join([first, bad, *rest]))
    with pytest.raises(InvalidInput, match=r"^line \d: not (valid JSON|UTF-8)"):
        affect.replay(log)


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_a_compressed_log_may_be_neither_cut_nor_a_bomb(log, pack):
    data = as_lines(writers.pi(LOOP)).encode()
    log.write_bytes(pack(data)[:-12])
    with pytest.raises(InvalidInput, match="cut off or damaged"):
        affect.replay(log)
    log.write_bytes(pack(data + b"1\n" * 10_000_000))
    with pytest.raises(InvalidInput, match="one record for each of its bytes"):
        affect.replay(log)
    log.write_bytes(pack(data + b"\n" * 10_000_000))
    with pytest.raises(InvalidInput, match="too many lines hold no record"):
        affect.replay(log)


def test_a_long_loop_is_no_bomb(log):
    data = as_lines(writers.pi([[call(output="x" * 30_000)]] * 1000)).encode()
    assert len(data) > max(1100 * log.write_bytes(zstd.compress(data)), 30_000_000)
    found = affect.scan(log)
    assert (found.errors, found.logs[0].stretches[0].repeats) == ({}, 1000)

    with zstd.open(log, "wb") as file:
        file.writelines([data[: data.index(b"\n") + 1], *[b" " * 10**6 + b"\n"] * 300])
    assert affect.scan(log).errors[str(log)].endswith("at most 2,000 times its size")


def test_zstandard_without_its_extra_names_the_extra(log, monkeypatch):
    log.write_bytes(zstd.compress(as_lines(writers.codex(LOOP)).encode()))
    monkeypatch.setitem(sys.modules, zstd.__name__.partition(".")[0], None)
    with pytest.raises(ImportError, match=r"agent-affect\[zstd\]"):
        affect.replay(log)
    assert "agent-affect[zstd]" in affect.scan(log.parent).errors[str(log)]


@pytest.mark.parametrize(
    ("piece", "count", "limit"),
    [
        ('"' + "x" * 997 + '",', 100_000, "characters"),
        ("{},", 2 * 10**7, "brackets"),
        ("\n  10,", 12 * 10**6, "characters"),
        ('\n {"ab":["cd"]},{"ab":"cd","e":1.5},', 13 * 10**5, "memory"),
    ],
    ids=["text", "objects", "indented", "within the limits"],
)
def test_a_huge_value_is_refused_within_a_machines_memory(log, piece, count, limit):
    with log.open("w", encoding="utf-8") as file:
        file.write(as_lines(writers.pi(LOOP)) + '[{"a": "\U0001f600"},')
        file.writelines([*[piece * (count // 100)] * 100, "1\n]"])

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    done = python("-m", "affect", "scan", log, check=False, preexec_fn=cap)
    log.unlink()
    assert (done.returncode, "1 stuck stretch" in done.stdout) == (1, True)
    assert f" {limit}\n" in done.stderr


def test_text_after_a_large_indented_value_is_only_text(log):
    lines = list(writers.pi([[call(output="x" * 100_000)], [call(output=["x"] * 20_000)]]))
    log.write_text("".join(json.dumps(line, indent=1) + "\nDone.\n" for line in lines))
    (scanned,) = affect.scan(log).logs
    assert (scanned.tool_calls, scanned.broken_lines) == (2, 0)
    assert scanned.notices == ("skipped text that is no record: line 6, and 4 more",)


@pytest.mark.parametrize(
    "content", [b"# Notes\n", b'{"name": "app"}', b"[1, 2]", b"\x89PNG\xff", b'{\n"cut": [']
)
def test_a_file_of_no_format_gets_the_list_of_formats(log, content):
    log.write_bytes(content)
    with pytest.raises(InvalidInput, match=r"formats \(affect, claude-code, pi, .*, atif\)"):
        affect.replay(log)


def test_a_format_can_be_given(log, caplog):
    save(log, [*[{"type": "novelty"}] * 1000, *writers.pi(LOOP)])
    with pytest.raises(InvalidInput, match="fits none"):
        affect.replay(log)
    assert len(affect.replay(log, format="Pi")) == 7
    assert list(affect.read_log(log, format="codex")) == []
    assert "does not look like the format codex" in caplog.text
    with pytest.raises(InvalidInput, match="format must be one of affect, claude-code"):
        affect.read_log(log, format="csv")


def test_what_was_assumed_of_times_is_said_once(log, caplog):
    def times(records):
        caplog.clear()
        return [event.at for event in affect.read_log(save(log, records))]

    undated = times(writers.openai_chat(LOOP))
    assert (undated[0].year, undated[6] - undated[0]) == (1970, timedelta(seconds=30))
    assert caplog.messages == ["there are no times, so events are put 5 s apart, from 1970-01-01"]
    assert affect.scan(log).logs[0].stretches[0].at is None

    assert times(writers.openhands_sdk(LOOP))[0] == NOON
    assert caplog.messages == ["times have no zone, and are taken as UTC"]

    lines = list(writers.claude_code(LOOP))
    some = [line if n == 4 else line | {"timestamp": None} for n, line in enumerate(lines)]
    assert times(some) == [NOON + timedelta(seconds=2)] * 7
    assert caplog.messages == ["some events have no time, and are given that of the one before"]


def test_events_out_of_order_are_counted(log, caplog):
    week = [{"at": stamp(-86400 * n), "type": "tool", "name": "a", "ok": False} for n in range(8)]
    for events in (week, save(log, week)):
        caplog.clear()
        affect.replay(events)
        (notice,) = caplog.messages
        assert notice.startswith("7 events are out of order, by up to 7 d")


@pytest.mark.parametrize("separator", [None, 2])
def test_a_log_that_must_be_read_whole_has_a_limit(log, monkeypatch, separator):
    log.write_text(json.dumps(list(writers.pi(LOOP * 50)), indent=separator))
    monkeypatch.setattr("affect.logs.source.SIZE_LIMIT", 100_000)
    with pytest.raises(InvalidInput, match=r"at most 100,000 characters$"):
        affect.replay(log)


@pytest.mark.parametrize(
    ("write", "indent", "pack"),
    [
        (writers.ours, None, bytes),
        (writers.ours, 2, gzip.compress),
        (writers.claude_code, None, gzip.compress),
        (writers.claude_code, 2, zstd.compress),
        (writers.gemini_cli, None, zstd.compress),
        (writers.gemini_cli, 2, bytes),
    ],
)
def test_lines_are_streamed(log, write, indent, pack):
    """The buffers differ between versions of Python, so compare a log with a longer one."""

    def size_and_peak(calls):
        records = write([[call(command="x" * 10_000, output="y" * 10_000)]] * calls)
        data = "\n".join(json.dumps(record, indent=indent) for record in records).encode()
        log.write_bytes(pack(data))
        tracemalloc.start()
        deque(affect.read_log(log), maxlen=0)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return len(data), peak

    (small, low), (large, high) = size_and_peak(100), size_and_peak(400)
    assert high - low < (large - small) / 10


def test_our_own_line_may_be_as_long_as_a_state(log):
    save(log, [{"at": 0, "action": "reset", "padding": "x" * 60_000_000}])
    assert len(affect.replay(log)) == 1


def test_our_own_lines_may_have_the_keys_of_any_other_format(log):
    (body,) = writers.anthropic(LOOP)
    line = {"at": stamp(0), "action": "reset", "source": "app", "args": {}} | body
    assert [event.action for event in affect.read_log(save(log, [line]))] == ["reset"]
