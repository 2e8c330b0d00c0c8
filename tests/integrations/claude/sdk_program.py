"""A user's program on the Agent SDK. It runs apart, for the SDK passes on its whole environment."""

import asyncio
import json
import sys

import claude_agent_sdk as sdk

from affect import Act, Emotions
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


async def main(
    agent=(),
    adapter=(),
    servers=None,
    own_store=False,
    prompts=("Go.",),
    reader=False,
    judge=None,
    show_messages=False,
    more_options=(),
):
    """Each prompt starts a conversation, and all of those share one set of options."""

    async def read(text):
        return Act("insult", 0.9) if text == "Rude." else None

    async def ask(prompt):
        print(prompt)
        return judge

    options = sdk.ClaudeAgentOptions(
        permission_mode="default",
        allowed_tools=["Bash", "Agent", "mcp__sums__add"],
        can_use_tool=can_use_tool,
        hooks={"PostToolUse": [sdk.HookMatcher(hooks=[own_hook])]},
        mcp_servers=servers or {"sums": sdk.create_sdk_mcp_server("sums", tools=[add])},
        **dict(more_options),
    )
    emotions = Emotions("helper", store=OwnStore() if own_store else None, **dict(agent))
    functions = {"hear": reader and read, "judge": judge and ask}
    options = with_emotions(options, emotions, **dict(adapter), **functions)
    for prompt in prompts:
        async with sdk.ClaudeSDKClient(options) as client:
            await client.query(prompt)
            async for message in client.receive_response():
                if show_messages:
                    print(message)


asyncio.run(main(**json.loads(sys.argv[1])))
