"""Affect for an agent built on the Claude Agent SDK."""

import dataclasses
from collections import OrderedDict
from collections.abc import Iterable
from functools import partial
from typing import Any

from affect import Emotions, InvalidInput
from affect.core.extras import needs
from affect.integrations import Host
from affect.integrations._shared.adapter import Mode
from affect.integrations.claude_code._hooks import EVENTS, RAN_WELL, TIMEOUT, TOOL_SESSION, Hooks
from affect.stores import MemoryStore

with needs("claude-agent-sdk"):
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SdkMcpTool, create_sdk_mcp_server

__all__ = ["with_emotions"]

_SERVER = "affect"
_TOOL = f"mcp__{_SERVER}__emotions"
_MARK_LIMIT = 10_000  # calls that wait for their batch; an interrupted one never comes


def with_emotions(
    options: ClaudeAgentOptions,
    emotions: Emotions,
    *,
    mode: Mode = "full",
    exempt: Iterable[str] = (),
    details: bool = True,
    people: bool = False,
    tool: bool = True,
) -> ClaudeAgentOptions:
    """A copy of `options` with the block, the `emotions` tool and appraisal of outcomes.

    Args:
        options: Left unchanged. Its hooks and servers are kept.
        emotions: The agent. Without a session of its own, each conversation is one.
        mode: The block in "full", its "tendencies" alone, or "off".
        exempt: Names of tools whose outcomes are not appraised, in any letter case.
        details: False keeps outcomes to a name and a flag.
        people: Offers the model the flag `towardUser`.
        tool: False leaves the tool out.
    """
    if not isinstance(options, ClaudeAgentOptions):
        raise InvalidInput(f"options must be a ClaudeAgentOptions, got {type(options).__name__}")
    if not isinstance(tool, bool):
        raise InvalidInput(f"tool must be True or False, got {tool!r}")
    exempt = exempt if isinstance(exempt, str) else tuple(exempt)
    host = Host(emotions, mode=mode, exempt=exempt, details=details, people=people)

    hooks: dict[Any, list[HookMatcher]] = {
        event: list(matchers) for event, matchers in (options.hooks or {}).items()
    }
    if any(isinstance(hook, _Hook) for each in hooks.get("Stop", ()) for hook in each.hooks):
        raise InvalidInput("these options have emotions already, so each call would count twice")
    hook = _Hook(host, exempt, details)
    for event in (*EVENTS, *RAN_WELL):
        hooks.setdefault(event, []).append(HookMatcher(hooks=[hook], timeout=TIMEOUT))
    options = dataclasses.replace(options, hooks=hooks)
    return _with_tool(options, host) if tool else options


class _Hook:
    def __init__(self, host: Host, exempt: Iterable[str], details: bool) -> None:
        self._host = host
        self._marks: OrderedDict[str, bool] = OrderedDict()
        keeps_notes = hasattr(host.emotions.store, "keep_notes")
        self._hooks = Hooks(
            host,
            notebook=host if keeps_notes else Host(Emotions("notes", store=MemoryStore())),
            ran_well=lambda call_id: self._marks.pop(call_id, None),
            own_tool=_TOOL,
            exempt=exempt,
            details=details,
        )

    async def __call__(self, event: Any, call_id: str | None, context: object) -> Any:
        if (name := event["hook_event_name"]) not in RAN_WELL:
            return await self._host.aguard(partial(self._hooks.answer, event)) or {}
        self._marks[event["tool_use_id"]] = RAN_WELL[name]
        if len(self._marks) > _MARK_LIMIT:
            self._marks.popitem(last=False)
        return {}


def _with_tool(options: ClaudeAgentOptions, host: Host) -> ClaudeAgentOptions:
    host = host.within(session=host.emotions.session or TOOL_SESSION)

    async def call(arguments: dict[str, Any]) -> dict[str, Any]:
        result = await host.acall(arguments)
        return {"content": [{"type": "text", "text": result.text}], "is_error": result.is_error}

    servers, extra_args = options.mcp_servers, options.extra_args
    if not isinstance(servers, dict):  # a file or JSON text, which Claude Code takes beside ours
        if "mcp-config" in extra_args:
            raise InvalidInput("give mcp_servers as a dict, or leave mcp-config out of extra_args")
        servers, extra_args = {}, extra_args | ({"mcp-config": str(servers)} if servers else {})
    if _SERVER in servers:
        raise InvalidInput(f"mcp_servers has a server {_SERVER!r}; rename it, or give tool=False")
    about = host.tool()
    tools = [SdkMcpTool(about["name"], about["description"], about["parameters"], call)]
    # Without this key, which the SDK passes on untyped, the model would have to search for it.
    server: Any = {**create_sdk_mcp_server(_SERVER, tools=tools), "alwaysLoad": True}
    return dataclasses.replace(
        options,
        mcp_servers=servers | {_SERVER: server},
        extra_args=extra_args,
        allowed_tools=[*options.allowed_tools, _TOOL],
    )
