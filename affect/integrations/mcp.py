"""An MCP server: the `emotions` tool, and the block and the report as resources.

A server sees neither its host's other tools nor its model, so nothing is appraised automatically.
"""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, cast

from affect import Emotions, __version__
from affect._util import checks, needs
from affect.integrations import Host

with needs("mcp"):
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

if TYPE_CHECKING:
    from affect.integrations.hindsight import HindsightArchive

__all__ = ["serve"]

_BLOCK = types.Resource(
    uri="affect://block",
    name="block",
    description="The agent's current affect, for a prompt. It holds no causes.",
    mime_type="text/plain",
)
_REPORT = types.Resource(
    uri="affect://report",
    name="report",
    description="The agent's affect and episodes, for a person. Quoted text is untrusted data.",
    mime_type="text/plain",
)
# Without these hints a client assumes the worst. The tool is destructive only because
# `reappraise` replaces feelings. An archive is the agent's own memory, not an open world.
_HINTS = types.ToolAnnotations(
    read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=False
)


def serve(
    emotions: Emotions,
    *,
    mode: Literal["full", "tendencies", "character"] = "full",
    archive: "HindsightArchive | None" = None,
) -> None:
    """Serve one agent on standard input and output, until the client closes either.

    If `emotions` has an audience, the client sees only what that person may, and the tool offers
    `towardUser`. Without one, the client is the agent's owner and sees every cause. `mode` is that
    of the prompt block. With an `archive`, the tool has the action `recall`.
    """
    people = checks.instance("emotions", emotions, Emotions).audience is not None
    checks.one_of("mode", mode, ("full", "tendencies", "character"))
    host = Host(emotions, mode=mode, people=people, archive=archive, share_causes=True)
    serve_host(lambda: host)


def serve_host(current: Callable[[], Host]) -> None:
    """Serve the host that `current` returns at each request. This is not public."""
    if sys.stdin is None or sys.stdout is None:
        return
    server = _server(current)

    async def run() -> None:
        async with stdio_server(cast(Any, _lines())) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    try:
        asyncio.run(run())
    except* ConnectionError:
        pass


async def _lines() -> AsyncIterator[str]:
    """Read standard input. The SDK's own reader blocks our exit until the client writes again."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        with suppress(RuntimeError):  # the loop has closed
            try:
                # Not sys.stdin, whose lock Python needs at exit.
                with open(os.dup(sys.stdin.fileno()), encoding="utf-8", errors="replace") as file:
                    for line in file:
                        loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, "")

    threading.Thread(target=read, name="affect-mcp", daemon=True).start()
    while line := await lines.get():
        yield line


def _server(current: Callable[[], Host]) -> Server[Any]:
    offered = current().tool()
    tool = types.Tool(
        name=offered["name"],
        description=offered["description"],
        input_schema=offered["parameters"],
        annotations=_HINTS,
    )

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name != tool.name:
            raise MCPError(types.INVALID_PARAMS, f"the only tool is {tool.name}")
        result = await current().acall(params.arguments or {})
        return types.CallToolResult(
            content=[types.TextContent(text=result.text)], is_error=result.is_error
        )

    async def list_resources(context: object, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[_BLOCK, _REPORT])

    async def list_templates(context: object, params: object) -> types.ListResourceTemplatesResult:
        # Clients ask this of every server that offers resources.
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        context: object, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        host = current()
        views = {_BLOCK.uri: host.block, _REPORT.uri: host.emotions.report}
        if params.uri not in views:
            raise MCPError(types.INVALID_PARAMS, f"the resources are {' and '.join(views)}")
        text = await host.aguard(views[params.uri])
        if text is None:
            raise MCPError(types.INTERNAL_ERROR, "the store is unavailable: see the server's log")
        contents = types.TextResourceContents(uri=params.uri, mime_type="text/plain", text=text)
        return types.ReadResourceResult(contents=[contents])

    return Server(
        "affect",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
