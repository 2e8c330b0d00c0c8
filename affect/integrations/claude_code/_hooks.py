"""What each of Claude Code's hook events does, for the plugin and the Agent SDK alike."""

import json
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from affect import InvalidInput
from affect.events import Observe
from affect.integrations import Host, read_json, stop_notice
from affect.integrations._shared.reminders import reminder
from affect.integrations.claude_code import _inputs

Event = dict[str, Any]
Output = dict[str, Any]

EVENTS = (
    "SessionStart",
    "SubagentStart",
    "SubagentStop",
    "UserPromptSubmit",
    "PostToolBatch",
    "Stop",
    "StopFailure",
)
SUCCEEDED = {"PostToolUse": True, "PostToolUseFailure": False}  # the hooks of a single call
TIMEOUT = 10  # seconds, after which Claude Code gives up on a hook

_JOB_LIMIT = 16  # in each conversation; a server or a killed command never exits
_REACH_THE_USER = ("SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop")


class _Job(NamedTuple):
    """A command that runs in the background."""

    path: str  # of its output
    tool: str
    call: str | None  # a digest
    batch: str


class Hooks:
    """Answers hook events.

    Args:
        host: The agent.
        notebook: The host whose notes keep what must last between events.
        succeeded: Given a call's id, says whether it succeeded, or None if no hook fired for it.
        own_tool: The name that the `emotions` tool has here.
    """

    def __init__(
        self, host: Host, *, notebook: Host, succeeded: Callable[[str], bool | None], own_tool: str
    ) -> None:
        self._host = host
        self._notebook = notebook
        self._succeeded = succeeded
        self._own_tool = own_tool

    def answer(self, event: Event, *, again: bool = False) -> Output:
        """Record an event, and return the hook's output. This never raises.

        `again` means that a server took the event and gave no answer. It may have recorded any
        part, so only calls that `succeeded` still knows are recorded now.
        """
        return self._host.guard(partial(self._answer, event, again)) or {}

    def _answer(self, event: Event, again: bool) -> Output:
        name, key = event["hook_event_name"], f"claude:{session_of(event)}"
        host = self._host.within(session=session_of(event, self._host.emotions.session))
        if name in ("PostToolBatch", "Stop", "StopFailure") and not again:
            host.observe(model=event.get("model") or "claude", ok=name != "StopFailure")
        if name == "SubagentStop" and event.get("agent_id"):
            host.end_session()
        if name in ("Stop", "SubagentStop"):
            return {}

        seen, *rows = read_json(self._notebook.notes().get(key, "[null]"))
        jobs = [_Job(*row) for row in rows]
        if name == "PostToolBatch":
            jobs += self._observe_batch(host, event, again)
        ended = {job: outcome for job in jobs if (outcome := _inputs.job_outcome(job.path))}
        jobs = [job for job in jobs if job not in ended][-_JOB_LIMIT:]
        if ended:
            self._keep(key, [seen, *jobs])  # First, so that a crash cannot count a job twice.
        for job, (ok, text) in ended.items():
            host.observe(tool=job.tool, ok=ok, call=job.call, output=text, batch=job.batch)
        is_prompt = name == "UserPromptSubmit" and not again
        if is_prompt and _inputs.is_from_a_person(self._notebook, event):
            host.intervene()
            host.hear(event["prompt"])

        if again or self._outdates_block(event):
            seen = None
        block = None if name == "StopFailure" else host.block()
        latest = sha256(block.encode()).hexdigest()[:12] if block else seen
        if not self._keep(key, [latest, *jobs]):
            block = None  # Or a store that cannot be written would repeat it at every batch.

        output = self._stop_if_due(host, event)
        if block and latest != seen:
            output["hookSpecificOutput"] = {
                "hookEventName": name,
                "additionalContext": reminder(block),
            }
        return output

    def _keep(self, key: str, record: list[object]) -> bool:
        """Note a conversation's latest block and its jobs. Return whether that is now stored."""
        if self._notebook.notes().get(key, "[null]") == (text := json.dumps(record)):
            return True
        self._notebook.keep_notes({key: text})
        return self._notebook.notes().get(key) == text

    def _stop_if_due(self, host: Host, event: Event) -> Output:
        """Return the output that ends the run, if it must end, and tell the user why."""
        output: Output = {}
        reasons = []
        if event["hook_event_name"] == "PostToolBatch" and (loop := host.must_stop()):
            reason = stop_notice(loop)
            if event.get("agent_id"):
                host.end_session()  # No SubagentStop follows.
                reason = f"In a subagent, {reason}"
            output, reasons = {"continue": False, "stopReason": reason}, [reason]
        # A headless caller never sees `stopReason`.
        Messages(self._notebook, f"claude-stops:{event['session_id']}").send(reasons, event, output)
        return output

    def _outdates_block(self, event: Event) -> bool:
        """Return whether the model needs the block again, even if the block has not changed."""
        match event["hook_event_name"]:
            case "SessionStart":  # Compaction drops the block.
                return event.get("source") != "resume"
            case "PostToolBatch":  # The plugin's tool answers without the session's stage.
                return any(call["tool_name"] == self._own_tool for call in event["tool_calls"])
            case name:  # A block that went with a failed request is not sent again.
                return bool(name == "StopFailure")

    def _observe_batch(self, host: Host, event: Event, again: bool) -> list[_Job]:
        """Record the calls of one reply. Return those that went to the background instead."""
        jobs = []
        for each in event["tool_calls"]:
            succeeded = self._succeeded(each["tool_use_id"])
            call = _inputs.read_call(each, succeeded)
            if call is None or call.tool == self._own_tool or (again and succeeded is None):
                continue
            if call.ok:
                _inputs.note_if_scheduled(self._notebook, event["session_id"], call)
            batch = event["tool_calls"][0]["tool_use_id"]
            if not (path := _inputs.job_file(call)):
                host.observe(**call._asdict(), batch=batch)
            elif not host.options.is_exempt(call.tool):
                digest = Observe(tool=call.tool, ok=True, arguments=call.arguments).call
                jobs.append(_Job(path, call.tool, digest if host.options.details else None, batch))
        return jobs


class Messages:
    """Messages for the user. They wait in a note, since Claude Code drops some hooks' messages."""

    def __init__(self, notebook: Host, key: str) -> None:
        self._notebook, self._key = notebook, key

    def send(self, texts: list[str], event: Event, output: Output) -> None:
        """Add these texts, and any that have waited, to the hook's output if the user sees it."""
        if event.get("hook_event_name") not in _REACH_THE_USER or event.get("agent_id"):
            self.keep(texts)
        elif lines := [*output.get("systemMessage", "").splitlines(), *self._take(), *texts]:
            output["systemMessage"] = "\n".join(lines)

    def keep(self, texts: list[str]) -> None:
        if texts:
            self._notebook.keep_notes({self._key: "\n".join([*self._waiting(), *texts])})

    def _take(self) -> list[str]:
        if waiting := self._waiting():
            self._notebook.keep_notes({self._key: ""})
        return waiting

    def _waiting(self) -> list[str]:
        return self._notebook.notes().get(self._key, "").splitlines()


def session_of(event: Event, conversation: str | None = None) -> str:
    """Return the session of the event's conversation, or of its subagent."""
    conversation = conversation or event.get("session_id")
    if not isinstance(conversation, str):
        raise InvalidInput("Claude Code's input has no session_id")
    return f"{conversation}/{event['agent_id']}" if event.get("agent_id") else conversation
