"""What each of Claude Code's hook events does, for the plugin and the Agent SDK alike."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from affect import InvalidInput
from affect.events import Observe
from affect.integrations import Host, read_json
from affect.integrations._shared.adapter import note
from affect.integrations.claude_code._calls import job_file, job_outcome, read_call

Event = dict[str, Any]

EVENTS = (
    "SessionStart",
    "SubagentStart",
    "UserPromptSubmit",
    "PostToolBatch",
    "Stop",
    "StopFailure",
)
RAN_WELL = {"PostToolUse": True, "PostToolUseFailure": False}
TIMEOUT = 10  # seconds, after which Claude Code gives up on a hook

# A server is not told which conversation calls it. Outside any session it would show one
# conversation how stuck another is, so it gets a session in which nothing ever fails.
TOOL_SESSION = "emotions tool"

_JOB_LIMIT = 16  # in each conversation; a server or a killed command never exits


class _Job(NamedTuple):
    path: str
    tool: str
    call: str | None  # a digest
    batch: str


class Hooks:
    """Answers hook events.

    Args:
        host: The agent.
        notebook: Whose notes keep each conversation's last block and background jobs.
        ran_well: Given a call's id, what `RAN_WELL` says of the hook that fired for it, if one did.
        own_tool: The name that the `emotions` tool has here.
        exempt: Tools whose outcomes do not count, in any letter case.
        details: As the host's.
    """

    def __init__(
        self,
        host: Host,
        *,
        notebook: Host,
        ran_well: Callable[[str], bool | None],
        own_tool: str,
        exempt: Iterable[str],
        details: bool,
    ) -> None:
        self._host = host
        self._notebook = notebook
        self._ran_well = ran_well
        self._own_tool = own_tool
        self._exempt = {name.casefold() for name in (*exempt, own_tool)}
        self._details = details

    def answer(self, event: Event) -> dict[str, Any]:
        """The hook's output: the block, if this conversation has not seen it. Never raises."""
        block = self._host.guard(partial(self._news, event))
        if block is None:
            return {}
        output = {"hookEventName": event["hook_event_name"], "additionalContext": note(block)}
        return {"hookSpecificOutput": output}

    def _news(self, event: Event) -> str | None:
        name, key = event["hook_event_name"], f"claude:{session_of(event)}"
        host = self._host.within(session=session_of(event, self._host.emotions.session))
        if name in ("PostToolBatch", "Stop", "StopFailure"):
            host.observe(model=event.get("model") or "claude", ok=name != "StopFailure")
        if name == "Stop":
            return None

        kept = self._notebook.notes().get(key, "[null]")
        seen, *rows = read_json(kept)
        jobs = [_Job(*row) for row in rows]
        if name == "PostToolBatch":
            jobs += self._observe_batch(host, event["tool_calls"])
        jobs = [job for job in jobs if not self._observe_job(host, job)][-_JOB_LIMIT:]
        if name == "UserPromptSubmit" and not event["prompt"].startswith("<task-notification>"):
            host.intervene()

        if self._outdates_block(event):
            seen = None
        block = None if name == "StopFailure" else host.block()
        latest = sha256(block.encode()).hexdigest()[:12] if block else seen
        if (record := json.dumps([latest, *jobs])) != kept:
            self._notebook.keep_notes({key: record})
            if self._notebook.notes().get(key) != record:
                return None  # or a store that cannot be written would repeat it at every batch
        return None if latest == seen else block

    def _outdates_block(self, event: Event) -> bool:
        match event["hook_event_name"]:
            case "SessionStart":  # compaction drops it
                return event.get("source") != "resume"
            case "PostToolBatch":  # the tool's answer leaves out being stuck
                return any(call["tool_name"] == self._own_tool for call in event["tool_calls"])
            case name:  # what went with a failed request is not sent again
                return bool(name == "StopFailure")

    def _observe_batch(self, host: Host, calls: list[dict[str, Any]]) -> list[_Job]:
        """Returns the calls that went to the background, and so have no outcome yet."""
        jobs = []
        for each in calls:
            call = read_call(each, self._ran_well(each["tool_use_id"]))
            if call is None or call.tool.casefold() in self._exempt:
                continue
            batch = calls[0]["tool_use_id"]
            if path := job_file(call):
                digest = Observe(tool=call.tool, ok=True, arguments=call.arguments).call
                jobs.append(_Job(path, call.tool, digest if self._details else None, batch))
            else:
                host.observe(**call._asdict(), batch=batch)
        return jobs

    def _observe_job(self, host: Host, job: _Job) -> bool:
        """Returns whether it has ended."""
        if (outcome := job_outcome(job.path)) is None:
            return False
        ok, output = outcome
        if self._details:
            event = Observe(tool=job.tool, ok=ok, call=job.call, output=output, batch=job.batch)
            host.guard(partial(host.emotions.apply, event))
        else:
            host.observe(tool=job.tool, ok=ok)
        return True


def session_of(event: Event, conversation: str | None = None) -> str:
    """The session of the event's conversation, or of its subagent."""
    conversation = conversation or event.get("session_id")
    if not isinstance(conversation, str):
        raise InvalidInput("Claude Code's input has no session_id")
    return f"{conversation}/{event['agent_id']}" if event.get("agent_id") else conversation
