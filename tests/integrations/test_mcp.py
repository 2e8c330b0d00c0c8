"""The MCP server as a subprocess, driven by the official client."""

import asyncio
import shutil
import socket
import subprocess
import sys
import sysconfig
from functools import partial

import pytest
from mcp import Client, MCPError, StdioServerParameters

import affect
from affect.integrations.mcp import serve
from tests.support import outcomes, python

SERVE = [shutil.which("affect", path=sysconfig.get_path("scripts")), "mcp", "--agent", "tester"]


def feel(intensity=0.5, **more):
    feelings = [{"name": "joy", "intensity": intensity}]
    return {"action": "feel", "feelings": feelings, "cause": "a clean diff"} | more


def converse(store, conversation, *options, **settings):
    env = {"OMP_EMOTIONS_DIR": str(store), "OTEL_SDK_DISABLED": "true"} | settings
    server = StdioServerParameters(command=sys.executable, args=[*SERVE, *options], env=env)

    async def connected():
        async with asyncio.timeout(120), Client(server) as client:
            await conversation(client)

    asyncio.run(connected())


@pytest.fixture
def talk(tmp_path):
    return partial(converse, tmp_path / "store")


@pytest.fixture
def emotions(store):
    return affect.Emotions("tester", store=store)


async def read(client, name):
    return (await client.read_resource(f"affect://{name}")).contents[0].text


def test_the_model_errs_and_mends_its_call(talk, emotions):
    async def conversation(client):
        (tool,) = (await client.list_tools()).tools
        offered = tool.input_schema | {"title": tool.name, "description": tool.description}
        assert offered == affect.tool_schema()

        for arguments in feel(8), None:
            refusal = await client.call_tool("emotions", arguments)
            assert refusal.is_error
            assert refusal.content[0].text == emotions.call(arguments or {}).text
        answer = await client.call_tool("emotions", feel())
        assert not answer.is_error and "ep-1" in answer.content[0].text

    talk(conversation)
    assert outcomes(emotions) == [("felt", "a clean diff", 1, True)]


def test_the_resources_show_what_another_process_recorded(talk, emotions):
    async def conversation(client):
        resources = (await client.list_resources()).resources
        assert [resource.uri for resource in resources] == ["affect://block", "affect://report"]
        assert (await client.list_resource_templates()).resource_templates == []
        assert "steady" in await read(client, "block")
        emotions.within(session="elsewhere").feel({"pride": 0.9}, cause="shipped")
        assert await read(client, "block") == emotions.prompt_block()
        assert '"shipped"' in await read(client, "report")
        seen = await client.call_tool("emotions", {"action": "inspect"})
        assert '"shipped"' in seen.content[0].text

    talk(conversation)


def test_unknown_names_and_store_faults_leave_the_server_running(talk, emotions, tmp_path):
    async def conversation(client):
        with pytest.raises(MCPError, match="the only tool is emotions"):
            await client.call_tool("feelings", {})
        with pytest.raises(MCPError, match="affect://block and affect://report"):
            await read(client, "mood")

        (tmp_path / "store").write_text("a file, where a directory should be")
        with pytest.raises(MCPError, match="unavailable"):
            await read(client, "block")
        refusal = await client.call_tool("emotions", feel())
        assert refusal.is_error and "unavailable" in refusal.content[0].text
        (tmp_path / "store").unlink()
        assert not (await client.call_tool("emotions", feel())).is_error

    talk(conversation)


def test_the_server_ends_quietly_with_its_input():
    done = python(*SERVE, input="")
    assert (done.stdout, done.stderr) == ("", "")


def test_wrong_arguments_are_refused_before_serving(emotions):
    with pytest.raises(affect.InvalidInput, match="emotions must be of type Emotions"):
        serve("tester")
    with pytest.raises(affect.InvalidInput, match="character, got 'off'"):
        serve(emotions, mode="off")


def test_the_tool_says_what_it_touches(talk):
    async def conversation(client):
        (tool,) = (await client.list_tools()).tools
        assert tool.annotations.model_dump(by_alias=True, exclude_none=True) == {
            "readOnlyHint": False,
            "destructiveHint": True,
            "idempotentHint": False,
            "openWorldHint": False,
        }

    talk(conversation)


def test_an_audience_and_a_character(talk, emotions, tmp_path):
    (character := tmp_path / "character.toml").write_text("patience = 2")
    emotions.within(audience="ann").feel({"SECRET": 0.9}, cause="SECRET", toward="ann")

    async def conversation(client):
        (tool,) = (await client.list_tools()).tools
        assert "towardUser" in tool.input_schema["properties"]
        assert not (await client.call_tool("emotions", feel(towardUser=True))).is_error
        seen = await client.call_tool("emotions", {"action": "inspect"})
        for text in (seen.content[0].text, await read(client, "report")):
            assert "a clean diff" in text and "secret" not in text.lower() and "ann" not in text

    talk(conversation, "--audience", "bob", "--character", str(character))
    assert emotions.bond("bob").liking > 0
    assert emotions.state().temperament.patience == 2


def test_the_block_of_a_character(talk, emotions):
    emotions.feel({"joy": 0.9}, cause="a gift")

    async def conversation(client):
        block = await read(client, "block")
        assert block == emotions.prompt_block(mode="character") != emotions.prompt_block()

    talk(conversation, "--mode", "character")


def test_a_silent_archive_holds_up_no_call(talk, emotions):
    async def conversation(client):
        assert not (await client.call_tool("emotions", feel())).is_error
        answer = await client.call_tool("emotions", {"action": "recall", "query": "a diff"})
        assert "unavailable" in answer.content[0].text

    with socket.create_server(("127.0.0.1", 0)) as silent:
        talk(conversation, AFFECT_HINDSIGHT=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert len(outcomes(emotions)) == 1


@pytest.mark.parametrize("closing", ["<&-", ">&- </dev/null"])
def test_the_server_ends_quietly_without_a_stream(closing):
    line = ["/bin/sh", "-c", f'exec "$@" {closing}', "-", sys.executable, *SERVE]
    done = subprocess.run(line, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_server_ends_quietly_when_its_reader_goes():
    with subprocess.Popen([sys.executable, *SERVE], stdin=-1, stdout=-1, stderr=-1) as process:
        try:
            process.stdout.close()
            process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            process.stdin.flush()  # and it stays open
            assert (process.wait(40), process.stderr.read()) == (0, b"")
        finally:
            process.kill()
