"""`Host`, as the author of an adapter meets it."""

import asyncio
import contextvars
import copy
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import jsonschema
import pytest

import affect
from affect import Act, Emotions, InvalidInput
from affect.integrations import Host, Options, OptionsDict, read_json, recollection
from affect.stores import MemoryStore
from tests.support import PATIENCE, ROOT, python

CHANGE, STOP = "change_approach", "stop_and_report"


@pytest.mark.parametrize("details", [False, True])
def test_each_stage_is_told_once(emotions, details):
    host = Host(emotions, details=details).within(session="s")
    stages = [host.observe(tool="t", ok=False, arguments={}, output="no") for _ in range(7)]
    assert stages == [None, None, CHANGE, None, None, STOP, None]
    assert (host.loop().stage, host.loop().session) == (STOP, "s")
    assert [host.within(session=other).loop() for other in ("other", None)] == [None, None]
    host.intervene()
    assert host.loop() is None
    assert host.observe(tool="t", ok=True) is None


def test_without_details_no_digest_of_a_text_is_kept(emotions):
    changes = []
    emotions.subscribe(changes.append, every=True)
    Host(emotions, details=False).observe(tool="t", ok=False, arguments="a", output="Error: b")
    (event,) = (change.event for change in changes)
    assert (event.call, event.result, event.errors) == (None, None, None)


@pytest.mark.parametrize("details", [False, True])
def test_a_models_failures_stay_in_their_session(emotions, details):
    host = Host(emotions, details=details).within(session="a")
    assert [host.observe(model="x/y", ok=False) for _ in range(6)][-1] == STOP
    assert host.loop().tool == "x/y"
    assert host.within(session="b").emotions.inspect().stuck is None
    asyncio.run(host.aend_session())
    assert asyncio.run(host.aloop()) is None


def test_exempt_tools_and_unknown_outcomes_without_details_do_not_count(emotions):
    host = Host(emotions, exempt=iter(["Grep"]), details=False, on_fault=pytest.fail)
    for tool in ("grep", "GREP", "emotions"):
        host.observe(tool=tool, ok=False)
    host.observe(tool="t", ok=None, output="")
    assert emotions.store.agents() == []


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("mode", "loud"),
        ("exempt", "grep"),
        ("exempt", None),
        ("exempt", [len]),
        *((flag, "no") for flag in ("details", "people", "share_causes", "stop", "hear")),
        *((name, "gpt") for name in ("judge", "on_fault", "archive", "ask_timeout")),
        ("ask_timeout", 0),
    ],
)
def test_a_wrong_option_is_named_when_the_host_is_built(emotions, option, value):
    with pytest.raises(InvalidInput, match=f"{option} must be"):
        Host(emotions, **{option: value})


def test_options_are_given_once(emotions):
    with pytest.raises(InvalidInput, match="not both"):
        Host(emotions, Options(), stop=True)
    with pytest.raises(InvalidInput, match="options must be of type Options"):
        Host(emotions, {"stop": True})


def test_the_record_its_annotation_and_the_manual_list_the_same_options():
    names = {field.name for field in attrs.fields(Options) if field.init}
    table = (ROOT / "docs" / "embedding.md").read_text().partition("## Options")[2]
    assert names == set(OptionsDict.__annotations__) == set(re.findall(r"\n\| `(\w+)`", table))


def test_options_can_be_copied():
    options = Options(exempt=["grep"], stop=True)
    assert copy.deepcopy(options) == pickle.loads(pickle.dumps(options)) == options


def test_the_character_mode(emotions):
    emotions.feel({"joy": 0.9}, cause="a gift")
    block = Host(emotions, mode="character").block()
    assert block == emotions.prompt_block(mode="character") != emotions.prompt_block()


@pytest.mark.parametrize("share_causes", [False, True])
def test_the_tool_shows_another_sessions_causes_only_if_asked_to(emotions, share_causes):
    host = Host(emotions, share_causes=True) if share_causes else Host(emotions)
    feel = {"action": "feel", "feelings": [{"name": "relief", "intensity": 0.5}], "cause": "biopsy"}
    assert not host.within(session="a").call(feel).is_error
    seen = [
        "biopsy" in host.within(session=session).call({"action": "inspect"}).text
        for session in ("a", "b", None)
    ]
    assert seen == [True, share_causes, share_causes]


def test_recall_is_told_who_asks(emotions):
    class Archive:
        def recall(self, query, **who):
            asked.append(who)
            return "nothing"

    asked = []
    for agent, options in (
        (emotions, {}),
        (emotions, {"share_causes": True}),
        (emotions.within(audience="ann"), {}),
        (emotions.user("bob"), {}),
    ):
        host = Host(agent, archive=Archive(), **options).within(session="s")
        host.call({"action": "recall", "query": "q"})
    assert asked == [
        {"audience": None, "session": "s"},
        {"audience": None, "session": ...},
        {"audience": "ann", "session": ...},
        {"audience": "bob", "session": ..., "user": "bob"},
    ]


def insulted(text):
    return Act("insult", 0.8)


async def insulted_later(text):
    await asyncio.sleep(0)
    return insulted(text)


@pytest.mark.parametrize("reader", [insulted, insulted_later])
def test_any_reader_works_in_plain_and_async_code(emotions, reader):
    ann = emotions.user("ann")
    assert [Host(ann).hear("Useless."), asyncio.run(Host(ann).ahear("Useless."))] == [None, None]
    host = Host(ann, hear=reader, on_fault=pytest.fail)
    assert host.hear(" \n") is None
    assert ann.state().episodes == ()
    steps = [host.hear("Useless."), asyncio.run(host.ahear("Useless."))]
    assert [step.event.action for step in steps] == ["react", "react"]
    assert ann.bond("ann").liking < 0


def test_a_failing_or_slow_reader_is_logged_without_the_message(emotions, caplog):
    def fails(text):
        raise ValueError(text)

    async def hangs(text):
        await asyncio.sleep(PATIENCE)

    message = "my " + "SECRET"
    assert Host(emotions, hear=fails).hear(message) is None
    assert Host(emotions, hear=hangs, ask_timeout=0.05).hear(message) is None
    assert Host(emotions, hear=str).hear(message) is None
    assert len(caplog.records) == 3
    assert "the reader raised ValueError" in caplog.text
    assert "gave up waiting for the reader" in caplog.text
    assert "SECRET" not in caplog.text
    assert emotions.store.agents() == []


def test_hear_true_uses_the_local_reader(emotions):
    step = Host(emotions.user("ann"), hear=True).hear("You are a useless idiot.")
    assert step.after.episodes[-1].act == "insult"


def test_hear_true_without_the_extra_fails_when_the_host_is_built():
    program = """
import sys, affect
from affect.integrations import Host
sys.modules["tokenizers"] = None
Host(affect.Emotions("a"), hear=True)
"""
    assert "agent-affect[hear]" in python("-c", program, check=False).stderr


def test_a_replaced_state_is_noticed_once(agent, path):
    host = Host(agent)
    assert host.notices() == []
    path.write_bytes(path.read_bytes() + b"x")
    host.observe(tool="t", ok=False)
    (notice,) = host.notices()
    assert str(path.parent) in notice
    assert host.notices() == []


def test_faults_are_logged_and_never_raised(agent, path, caplog):
    path.write_text('{"version": 9}')
    faults = []
    host = Host(agent, on_fault=faults.append)
    assert [host.block(), host.observe(tool="t", ok=False), host.intervene()] == [None] * 3
    assert host.call({"action": "inspect"}).text.endswith("Carry on without it.")
    assert len(faults) == caplog.text.count("version 9") == 4
    assert Host(agent, mode="off").block() is None


def test_notes_are_kept_if_the_store_can(agent):
    class Minimal:
        def __getattr__(self, name):
            if name not in ("load", "update", "agents", "delete"):
                raise AttributeError(name)
            return getattr(agent.store, name)

    Host(agent).keep_notes({"a": "b"})
    minimal = Host(Emotions("agent", store=Minimal()), on_fault=pytest.fail)
    minimal.keep_notes({"c": "d"})
    minimal.emotions.forget_person("ann")
    assert (Host(agent).notes(), minimal.notes()) == ({"a": "b"}, {})
    assert minimal.notices() == []


def test_an_archive_adds_recall_to_the_tool(emotions):
    class Archive:
        def recall(self, query, *, audience, session):
            return recollection(emotions.state().episodes, audience=audience, session=session)

    for audience in (None, "ann", "bob"):
        emotions.within(audience=audience).feel({"joy": 1}, cause=f"of {audience}", toward="cy")
    host, call = Host(emotions, archive=Archive()), {"action": "recall", "query": "q"}
    jsonschema.validate(call, host.tool()["parameters"])
    assert host.call(call).text.count('toward "cy"') == 3
    assert host.within(audience="ann").call(call).text.splitlines()[1:3] == [
        '  ep-2  2026-01-01 00:00 UTC  "of ann"  [joy 1.00]',
        "",
    ]
    assert not host.call('{"action": "inspect", "query": null}').is_error
    assert host.call({"action": "recall"}).is_error
    assert host.call({"action": "inspect", "query": "q"}).text.endswith("take it: query.")
    assert Host(emotions).call(call).is_error
    assert Host(emotions).tool()["parameters"]["properties"] == affect.tool_schema()["properties"]


def test_waiting_for_one_agent_holds_up_nobody_else():
    released, request = threading.Event(), contextvars.ContextVar("request")

    class Stopped(MemoryStore):
        def update(self, agent, change):
            assert request.get() == "mine"
            assert agent != "held" or released.wait(PATIENCE)
            return super().update(agent, change)

    store = Stopped()
    held, free = (Emotions(name, store=store) for name in ("held", "free"))

    async def observed():
        async with held.observing(tool="t") as call:
            call.ok = False

    async def main():
        request.set("mine")
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        calls = [Host(held).aobserve(tool="t", ok=False) for _ in range(40)]
        waiting = asyncio.gather(*calls, observed(), observed())
        await asyncio.sleep(0)
        await Host(free).aobserve(tool="t", ok=False)
        await asyncio.to_thread(released.set)
        await waiting

    asyncio.run(main())
    assert [each.state().episodes[0].occurrences for each in (held, free)] == [42, 1]


@pytest.mark.parametrize("text", ["{", b"\xff", "[" * 100_000, "9" * 5000])
def test_any_bad_json_is_one_error(text):
    with pytest.raises(InvalidInput, match=r"^not valid JSON \("):
        read_json(text)
