"""What Claude Code's input to a hook means: how a call ended, and whether a person has spoken."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from affect.formats import claude_calls
from affect.integrations import Host
from affect.integrations._shared.calls import unknown_tool

_REJECTED = "<tool_use_error>"
_EXITED = r"\[exited with code (-?\d+)\]\s*\Z"
_JOB_TAIL = 64_000  # bytes

_WAKEUPS = ("schedule_wakeup", "loop_wakeup")  # the hook's `source`, where Claude Code gives one
# A job's end, and the texts that a scheduled placeholder such as <<autonomous-loop>> stands for.
_AUTOMATIC = ("<task-notification>", "# Autonomous loop ", "# /loop tick")
_ONCE, _RECURRING, _SPENT = "once", "recurring", "spent"


class Outcome(NamedTuple):
    tool: str
    arguments: Any
    output: object
    ok: bool


def read_call(call: dict[str, Any], succeeded: bool | None) -> Outcome | None:
    """Read one call of a batch. Return None if it counts for nothing.

    A batch has no flag for errors, and a refusal may be in anyone's words. So `succeeded` says
    which hook fired for this call alone: the one for success, the one for failure, or neither.
    """
    tool, output = call["tool_name"], call.get("tool_response")
    text = output if isinstance(output, str) else ""
    if succeeded is None and not text.startswith(_REJECTED):
        return None
    if not succeeded and claude_calls.is_excused(text):
        return None
    if not succeeded and text.startswith(f"{_REJECTED}Error: No such tool available"):
        return Outcome(**unknown_tool(tool, call["tool_input"]))
    arguments = claude_calls.essential_arguments(tool, call["tool_input"])
    return Outcome(tool, arguments, claude_calls.essential_output(text) or output, bool(succeeded))


def job_file(call: Outcome) -> str | None:
    """Return the file that a call's output goes to, if the call has only gone to the background."""
    if call.ok and call.tool == "Bash" and isinstance(call.output, str):
        return claude_calls.job_file(call.output)
    return None


def job_outcome(path: str) -> tuple[bool, str] | None:
    """Return whether a background command succeeded, and its output. None if it still runs.

    This reads the job's file: the notice of its end has no output, and reaches no subagent's hook.
    """
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _JOB_TAIL, 0))
            text = file.read(_JOB_TAIL).decode(errors="replace")
    except OSError:
        return None
    if not (end := re.search(_EXITED, text)):
        return None
    ok, output = end[1] == "0", text[: end.start()]
    return ok, output if ok else f"Exit code {end[1]}\n{output}"  # as in the foreground


def note_if_scheduled(notebook: Host, conversation: str, call: Outcome) -> None:
    """Keep the digest of a prompt that this call has scheduled: it will look like a typed one."""
    tool, arguments = call.tool, call.arguments
    if tool not in ("CronCreate", "ScheduleWakeup") or not arguments.get("prompt"):
        return
    recurs = tool == "CronCreate" and arguments.get("recurring", True)
    # A durable task is kept in the project, and may fire in any conversation there.
    scope = _scope("" if arguments.get("durable") else conversation)
    *_, digest = _digests(arguments["prompt"])
    if notebook.notes().get(scope + digest) != _RECURRING:
        notebook.keep_notes({scope + digest: _RECURRING if recurs else _ONCE})


def is_from_a_person(notebook: Host, event: dict[str, Any]) -> bool:
    """Judge a UserPromptSubmit event. Call this once for each, as it uses up a one-off schedule."""
    if event["prompt"].startswith(_AUTOMATIC):
        return False
    notes, scopes = notebook.notes(), (_scope(event["session_id"]), _scope(""))
    pending = {
        key.rpartition(":")[2]: key
        for key, schedule in notes.items()
        if key.startswith(scopes) and schedule != _SPENT
    }
    # Prompts that fire together arrive as one, joined by line breaks. So the first lines decide.
    for digest in _digests(event["prompt"]) if pending else ():
        if key := pending.get(digest):
            notebook.keep_notes({key: _SPENT if notes[key] == _ONCE else _RECURRING})
            return False
    return event.get("source") not in _WAKEUPS


def _scope(conversation: str) -> str:
    return f"claude-schedule:{conversation}:"


def _digests(prompt: str) -> Iterator[str]:
    """Yield the digest of the prompt's first line, then of its first two lines, and so on."""
    digest = sha256()
    for line in prompt.strip().split("\n"):
        digest.update(f"{line.strip()}\n".encode(errors="surrogatepass"))
        yield digest.hexdigest()[:16]
