"""Affect for an agent built on the Claude Agent SDK."""

import dataclasses
from functools import partial
from types import EllipsisType
from typing import Any, Unpack
from uuid import uuid4

from affect import Emotions, InvalidInput
from affect._util import checks, needs
from affect._util.recent import Recent
from affect.integrations import Host, OptionsDict
from affect.integrations.claude_code._hooks import EVENTS, SUCCEEDED, TIMEOUT, Hooks, session_of
from affect.stores import KeepsNotes, MemoryStore

with needs("claude-agent-sdk"):
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SdkMcpTool, create_sdk_mcp_server

__all__ = ["with_emotions"]

_SERVER = "affect"
_TOOL = f"mcp__{_SERVER}__emotions"
_TICKET = "affect_ticket"


def with_emotions(
    options: ClaudeAgentOptions,
    emotions: Emotions,
    *,
    user: str | EllipsisType = ...,
    tool: bool = True,
    **shared: Unpack[OptionsDict],
) -> ClaudeAgentOptions:
    """Return a copy of `options` that adds the block, the `emotions` tool and appraisal of calls.

    Args:
        options: Left unchanged. Its hooks and servers are kept.
        emotions: The agent. Unless it has a session, each conversation is a session.
        user: Serve this user, from a state of their own. None is an error.
        tool: False leaves the tool out.
        **shared: The arguments of `affect.integrations.Options`.
    """
    checks.instance("options", options, ClaudeAgentOptions)
    checks.flag("tool", tool)
    host = Host(emotions, **shared)
    if user is not ...:
        host = Host(emotions.user(user), host.options)

    stop_hooks = [hook for each in (options.hooks or {}).get("Stop", ()) for hook in each.hooks]
    if any(isinstance(hook, _Hook) for hook in stop_hooks):
        raise InvalidInput("these options have emotions already, so each call would count twice")
    # The judge or a reader may take all of its own time limit inside a hook.
    matcher = HookMatcher(hooks=[_Hook(host)], timeout=TIMEOUT + host.options.ask_timeout)
    options = _with_hooks(options, dict.fromkeys((*EVENTS, *SUCCEEDED), matcher))
    return _with_tool(options, _Tool(host)) if tool else options


class _Hook:
    """Answers the events that the plugin answers."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._succeeded: Recent[bool] = Recent()  # by call id, for the batch's event
        keeps_notes = isinstance(host.emotions.store, KeepsNotes)
        self._hooks = Hooks(
            host,
            notebook=host if keeps_notes else Host(Emotions("notes", store=MemoryStore())),
            succeeded=self._succeeded.get,
            own_tool=_TOOL,
        )

    async def __call__(self, event: Any, call_id: str | None, context: object) -> Any:
        if (name := event["hook_event_name"]) not in SUCCEEDED:
            return await self._host.aguard(partial(self._hooks.answer, event)) or {}
        self._succeeded.put(event["tool_use_id"], SUCCEEDED[name])
        return {}


class _Tool:
    """The `emotions` tool, run in the session of the conversation that calls it.

    The SDK gives a tool nothing but its arguments, and conversations may share one set of options.
    So a hook, which does know the conversation, adds a random ticket to the arguments.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._sessions: Recent[str] = Recent()  # by ticket

    def declaration(self) -> SdkMcpTool[Any]:
        about = self._host.tool()
        schema = about["parameters"] | {"additionalProperties": True}  # for the ticket
        return SdkMcpTool(about["name"], about["description"], schema, self._call)

    async def add_ticket(self, event: Any, call_id: str | None, context: object) -> Any:
        self._sessions.put(ticket := uuid4().hex, session_of(event, self._host.emotions.session))
        arguments = event["tool_input"] | {_TICKET: ticket}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}}

    async def _call(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Another hook may have replaced the arguments. A new session then shows nobody's texts.
        session = self._sessions.get(str(arguments.pop(_TICKET, None)))
        host = self._host.within(session=session or self._host.emotions.session or uuid4().hex)
        result = await host.acall(arguments)
        return {"content": [{"type": "text", "text": result.text}], "is_error": result.is_error}


def _with_hooks(options: ClaudeAgentOptions, ours: dict[Any, HookMatcher]) -> ClaudeAgentOptions:
    theirs = options.hooks or {}
    added = {event: [*theirs.get(event, ()), matcher] for event, matcher in ours.items()}
    return dataclasses.replace(options, hooks=theirs | added)


def _with_tool(options: ClaudeAgentOptions, tool: _Tool) -> ClaudeAgentOptions:
    servers, extra_args = options.mcp_servers, options.extra_args
    if not isinstance(servers, dict):  # a file or JSON text, which Claude Code takes beside ours
        if "mcp-config" in extra_args:
            raise InvalidInput("give mcp_servers as a dict, or leave mcp-config out of extra_args")
        servers, extra_args = {}, extra_args | ({"mcp-config": str(servers)} if servers else {})
    if _SERVER in servers:
        raise InvalidInput(f"mcp_servers has a server {_SERVER!r}; rename it, or give tool=False")
    server = create_sdk_mcp_server(_SERVER, tools=[tool.declaration()])
    # Without this key, which the SDK passes on untyped, the model must search for the tool.
    always_loaded: Any = {**server, "alwaysLoad": True}
    matcher = HookMatcher(matcher=f"^{_TOOL}$", hooks=[tool.add_ticket], timeout=TIMEOUT)
    return dataclasses.replace(
        _with_hooks(options, {"PreToolUse": matcher}),
        mcp_servers=servers | {_SERVER: always_loaded},
        extra_args=extra_args,
        allowed_tools=[*options.allowed_tools, _TOOL],
    )
