"""What Claude Code tells a hook of a tool call, read as an outcome."""

import os
import re
from typing import Any, NamedTuple

# A shell command is the same one whatever the model calls it, and however long it would wait.
_INCIDENTAL = ("description", "timeout", "run_in_background")

_REJECTED = "<tool_use_error>"
_EXCUSED = (
    r"<tool_use_error>(?:Sibling tool call errored|Cancelled|Error: Streaming fallback"
    r"|.*denied by your permission settings)"
    r"|(?:Exit code \d+\n)?\[Request interrupted by user"
)
_SAVED_AS = r"\A(<persisted-output>\n.*) Full output saved to: .*"  # a new name each time
_BACKGROUND = (
    r"Command [^\n]{0,100}?background[^\n]{0,40}?ID: (\w+)\b[^\n]{0,400}?"
    r"Output is being written to: (?P<path>[^\n]+?\1\.output)"
)
_EXITED = r"\[exited with code (-?\d+)\]\s*\Z"
_JOB_TAIL = 64_000  # bytes


class Call(NamedTuple):
    tool: str
    arguments: object
    output: object
    ok: bool


def read_call(call: dict[str, Any], ran_well: bool | None) -> Call | None:
    """One call of a batch, or None if it counts for nothing.

    A batch has no flag for errors, and a refusal may be in anyone's words. So `ran_well` says
    which hook fired for this call alone: the one for success, the one for failure, or neither.
    """
    tool, arguments, output = call["tool_name"], call["tool_input"], call.get("tool_response")
    text = output if isinstance(output, str) else ""
    if ran_well is None and not text.startswith(_REJECTED):
        return None
    if not ran_well and re.match(_EXCUSED, text):
        return None
    if tool == "Bash" and isinstance(arguments, dict):
        arguments = {name: value for name, value in arguments.items() if name not in _INCIDENTAL}
    if text.startswith("<persisted-output>"):
        output = re.sub(_SAVED_AS, r"\1", text)
    return Call(tool, arguments, output, bool(ran_well))


def job_file(call: Call) -> str | None:
    """If the call has only gone to the background, the file that its output goes to."""
    if call.ok and call.tool == "Bash" and isinstance(call.output, str):
        match = call.output.startswith("Command ") and re.match(_BACKGROUND, call.output)
        return match["path"] if match else None
    return None


def job_outcome(path: str) -> tuple[bool, str] | None:
    """Whether a background command succeeded, and its output. None unless it has exited.

    The file says so, while the notice of a job's end has no output, and reaches no subagent's hook.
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
