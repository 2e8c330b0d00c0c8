"""A user's program on the Agent SDK. It runs apart, for the SDK passes on its whole environment."""

import asyncio
import json
import sys

import claude_agent_sdk as sdk

from affect import Emotions
from affect.integrations.claude_agent_sdk import with_emotions
from affect.stores import FileStore


class OwnStore:
    """A store that keeps no notes."""

    def __init__(self):
        store = FileStore()
        self.load, self.update = store.load, store.update
        self.agents, self.delete = store.agents, store.delete


@sdk.tool("add", "Add one.", {"n": int})
async def add(arguments):
    return {"content": [{"type": "text", "text": str(arguments["n"] + 1)}]}


async def own_hook(event, call_id, context):
    print(event["tool_name"])
    return {}


async def can_use_tool(name, arguments, context):
    return sdk.PermissionResultDeny(message="Ask me on Monday.")


async def main(agent=(), adapter=(), servers=None, own_store=False):
    options = sdk.ClaudeAgentOptions(
        permission_mode="default",
        allowed_tools=["Bash", "Agent", "mcp__sums__add"],
        can_use_tool=can_use_tool,
        hooks={"PostToolUse": [sdk.HookMatcher(hooks=[own_hook])]},
        mcp_servers=servers or {"sums": sdk.create_sdk_mcp_server("sums", tools=[add])},
    )
    emotions = Emotions("helper", store=OwnStore() if own_store else None, **dict(agent))
    async with sdk.ClaudeSDKClient(with_emotions(options, emotions, **dict(adapter))) as client:
        await client.query("Go.")
        async for _ in client.receive_response():
            pass


asyncio.run(main(**json.loads(sys.argv[1])))
