"""`stop=True`: a run ends when it repeats itself after being told to stop and report."""

import asyncio

import pytest

from affect import Emotions
from affect.events import Observe
from affect.integrations import Host, Options
from affect.stores import MemoryStore

MAKE = {"tool": "bash", "ok": False, "arguments": "make", "output": "No rule"}


@pytest.fixture
def emotions(clock):
    return Emotions("agent", store=MemoryStore(), clock=clock, session="s")


@pytest.fixture
def told(emotions):
    """A host whose session has just reached `stop_and_report`."""
    host = Host(emotions, stop=True, on_fault=pytest.fail)
    assert [host.observe(**MAKE, batch=turn) for turn in range(6)][-1] == "stop_and_report"
    return host


def stops(host, calls):
    answers = []
    for call in calls:
        host.observe(**call)
        answers.append(host.must_stop() is not None)
    return answers


@pytest.mark.parametrize("details", [True, False])
def test_the_seventh_identical_failure_ends_the_run(emotions, details):
    host = Host(emotions, stop=True, details=details)
    assert stops(host, [MAKE] * 7) == [False] * 6 + [True]


def test_a_repeated_success_ends_the_run_too(emotions):
    host = Host(emotions, stop=True)
    for _ in range(30):
        if host.observe(**MAKE | {"ok": True}) == "stop_and_report":
            break
    assert stops(host, [MAKE | {"ok": True}]) == [True]


def test_nothing_ends_without_the_option(emotions):
    assert not any(stops(Host(emotions), [MAKE] * 9))


def test_a_resumed_run_gets_one_more_try(told):
    told.observe(**MAKE)
    loop = asyncio.run(told.amust_stop())
    assert (loop.stage, loop.session, loop.tool, loop.repeats) == (
        "stop_and_report",
        "s",
        "bash",
        7,
    )
    assert told.must_stop() is None
    assert stops(told, [MAKE]) == [True]


def test_calls_issued_before_the_model_was_told_do_not_count(told):
    assert stops(told, [MAKE | {"batch": 5}] * 3 + [MAKE | {"batch": 6}]) == [False] * 3 + [True]


def test_trying_something_else_is_no_repeat(told):
    look = {"tool": "bash", "ok": True, "arguments": "ls", "output": "Makefile"}
    other = {"tool": "bash", "ok": False, "arguments": "cmake .", "output": "not installed"}
    assert stops(told, [look, other, MAKE]) == [False, False, True]


def test_checking_again_after_an_edit_is_no_repeat(told):
    look = {"tool": "bash", "ok": True, "arguments": "ls", "output": "Makefile"}
    edit = {"tool": "edit", "ok": True, "arguments": "Makefile", "output": "done"}
    assert stops(told, [look, edit, look]) == [False] * 3


def test_twins_in_one_batch_are_no_repeat(told):
    other = {"tool": "bash", "ok": False, "arguments": "cmake .", "output": "no", "batch": 6}
    assert stops(told, [other] * 2) == [False] * 2


@pytest.mark.parametrize("after", [{"tool": "read"}, {"model": "m"}])
def test_a_resumed_run_is_not_ended_for_the_old_repeat(told, after):
    assert stops(told, [MAKE, after | {"ok": True}]) == [True, False]


def test_a_call_known_only_by_its_digest_is_a_repeat_too(told):
    digest = Observe(**MAKE).call
    assert stops(told, [MAKE | {"arguments": None, "call": digest}]) == [True]


def test_the_same_call_with_a_new_outcome_is_no_repeat(told):
    assert stops(told, [MAKE | {"ok": True, "output": "built"}]) == [False]


def test_a_repeat_counts_wherever_it_stands_in_its_batch(told):
    told.observe(**MAKE, batch=6)
    told.observe(tool="read", ok=True, arguments="Makefile", output="all:", batch=6)
    told.observe(model="m", ok=True)
    assert told.must_stop()


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_person_who_speaks_first_saves_the_run(told, is_elsewhere):
    told.observe(**MAKE)
    (told.emotions if is_elsewhere else told).intervene()
    assert told.must_stop() is None


def test_a_new_process_knows_that_the_model_was_told(told, emotions):
    assert stops(Host(emotions, stop=True), [MAKE]) == [True]


def test_only_that_session_ends_whichever_host_asks(told, emotions):
    options = Options(stop=True)
    Host(emotions, options).observe(**MAKE)
    assert Host(emotions.within(session="other"), options).must_stop() is None
    assert Host(emotions, options).must_stop()


def test_a_models_failures_end_no_run(emotions):
    host = Host(emotions, stop=True)
    assert not any(stops(host, [{"model": "m", "ok": False}] * 9 + [MAKE] * 2))
    assert host.loop().stage == "stop_and_report"
