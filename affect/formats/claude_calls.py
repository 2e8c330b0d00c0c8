"""How to read Claude Code's tool calls: the rules that its hooks and its logs share.

A hook is a new process, so this imports nothing of ours and compiles each pattern on first use.
"""

import re

# A shell command is the same one whatever the model calls it, and however long it would wait.
_INCIDENTAL = ("description", "timeout", "run_in_background")

_EXCUSED = (
    r"(?:Exit code \d+\s+)?\[Request interrupted by user|The user doesn't want to"
    r"|Claude requested permissions|Permission (?:to use|denied by user|prompt was aborted)"
    r"|This command requires approval|This Bash command contains multiple operations"
    r"|Output redirection to|Answer questions\?"
    r"|<tool_use_error>(?:Sibling tool call errored|Cancelled|Error: Streaming fallback"
    r"|.*denied by your permission settings)"
)
_SAVED_AS = r"\A(<persisted-output>\n.{0,200}) Full output saved to: .*"
_JOB = r"Command [^\n]{0,100}?background[^\n]{0,40}?ID: ([\w-]+)"
_JOB_FILE = _JOB + r"(?![\w-])[^\n]{0,400}?Output is being written to: ([^\n]+?\1\.output)"


def essential_arguments(tool: object, arguments: object) -> object:
    """Drop the arguments that differ each time the same command runs."""
    if tool != "Bash" or not isinstance(arguments, dict):
        return arguments
    return {name: value for name, value in arguments.items() if name not in _INCIDENTAL}


def essential_output(output: str) -> str:
    """Drop the name of the file that a long output was saved to, which is new each time."""
    return re.sub(_SAVED_AS, r"\1", output) if output.startswith("<persisted-output>") else output


def is_excused(error: str) -> bool:
    """Say whether an error means that someone refused, cancelled or interrupted the call."""
    return re.match(_EXCUSED, error) is not None


def job_id(output: str) -> str | None:
    """Return the job's id, if the output says that the command went to the background."""
    match = output.startswith("Command ") and re.match(_JOB, output)
    return match[1] if match else None


def job_file(output: str) -> str | None:
    """Return the file that the job writes to, if the command went to the background."""
    match = output.startswith("Command ") and re.match(_JOB_FILE, output)
    return match[2] if match else None
