"""`Host`, as the author of an adapter meets it."""

import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

import affect
from affect import Emotions, InvalidInput
from affect.integrations import Host, read_json, recollection
from affect.stores import MemoryStore
from tests.support import PATIENCE

CHANGE, STOP = "change_approach", "stop_and_report"


@pytest.mark.parametrize("details", [False, True])
def test_each_stage_is_told_once(emotions, details):
    host = Host(emotions, details=details).within(session="s")
    stages = [host.observe(tool="t", ok=False, arguments={}, output="no") for _ in range(7)]
    assert stages == [None, None, CHANGE, None, None, STOP, None]
    assert len(emotions.state().sessions) == details
    host.intervene()
    assert (host.emotions.inspect().stuck is None) == details
    assert host.observe(tool="t", ok=True) is None


def test_exempt_tools_and_unknown_plain_outcomes_do_not_count(emotions):
    host = Host(emotions, exempt=["grep"], details=False)
    host.observe(tool="grep", ok=False)
    host.observe(tool="emotions", ok=False)
    Host(emotions, details=False, on_fault=pytest.fail).observe(tool="t", ok=None, output="")
    assert emotions.store.agents() == []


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


def test_an_archive_adds_recall_to_the_tool(emotions):
    class Archive:
        def recall(self, query, *, audience):
            return recollection(emotions.state().episodes, audience=audience)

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
    assert host.call({"action": "inspect", "query": "q"}).is_error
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
