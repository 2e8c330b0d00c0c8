"""What Claude Code tells a hook of a tool call, read as an outcome."""

import os
import re
from typing import Any, NamedTuple

from affect.formats import claude_calls

_REJECTED = "<tool_use_error>"
_EXITED = r"\[exited with code (-?\d+)\]\s*\Z"
_JOB_TAIL = 64_000  # bytes


class Call(NamedTuple):
    tool: str
    arguments: object
    output: object
    ok: bool


def read_call(call: dict[str, Any], succeeded: bool | None) -> Call | None:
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
    arguments = claude_calls.essential_arguments(tool, call["tool_input"])
    return Call(tool, arguments, claude_calls.essential_output(text) or output, bool(succeeded))


def job_file(call: Call) -> str | None:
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
