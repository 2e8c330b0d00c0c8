"""The plugin's Python side: a hook, the tool's server and the status line. `run.sh` starts it."""

import os
import re
from functools import partial
from typing import Any

from affect import Act, AffectError, CorruptState, Emotions, InvalidInput
from affect.integrations import Host, read_json
from affect.integrations._shared import settings
from affect.integrations._shared.late_reader import LateReader
from affect.integrations.claude_code._hooks import SUCCEEDED, Event, Hooks, Output, session_of
from affect.integrations.claude_code._messages import Messages
from affect.stores import FileStore

TOOL = "mcp__plugin_affect_affect__emotions"

# The server is not told which conversation calls it. Outside any session it would show one
# conversation how stuck another is, so it gets a session in which nothing ever fails.
_TOOL_SESSION = "emotions tool"

_LOCK_TIMEOUT = 1.0  # seconds; the user's turn waits too
_READER_PATIENCE = 3.5  # seconds, of the five that a hook has
_COMMAND = r"(?s)\s*/affect:(feelings|reset)(?:\s+(.*))?"
_NOTICES = "claude-notices"  # the note in which the store's notices wait for the user


def config_directory() -> str:
    """Return Claude Code's own directory, which is also the agent's profile."""
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def hook(text: bytes, marks: str) -> Output:
    """Return the output for one hook's input. `run.sh` has noted in `marks` how calls ended."""
    event = _event(text)
    name = event.get("hook_event_name")
    if name == "UserPromptSubmit" and (command := re.fullmatch(_COMMAND, event["prompt"])):
        # A command's own text would go to the model, causes and all. A blocked prompt's does not.
        return {"decision": "block", "reason": _command(event, *command.groups())}
    faults: list[Exception] = []
    try:
        host = _host(faults)
    except (InvalidInput, OSError) as fault:  # a setting, or the character file
        return {"systemMessage": _complaint(fault)} if name == "SessionStart" else {}

    hooks = Hooks(host, notebook=host, succeeded=partial(_take_mark, marks), own_tool=TOOL)
    output = hooks.answer(event)
    complaints = []
    if name == "SessionStart":  # A lasting fault is told here alone, and so only once.
        if host.options.hear:
            host.guard(LateReader(_READER_PATIENCE).get)
        complaints = [_complaint(fault) for fault in faults[:1]]
    Messages(host, _NOTICES).send([*complaints, *_notices(host)], event, output)
    return output


def serve() -> None:
    from affect.integrations import mcp

    emotions = _emotions().within(session=_TOOL_SESSION)
    host = Host(emotions)
    emotions.subscribe(lambda _: Messages(host, _NOTICES).keep(_notices(host)), every=True)
    mcp.serve(emotions, archive=settings.archive(emotions))


def status_line(text: bytes) -> str:
    """Return the line for the conversation that Claude Code's input names, or else for all."""
    session = session_of(_event(text)) if text.strip() else None
    return _emotions().within(session=session).status_line()


def _event(text: bytes) -> Event:
    if not isinstance(event := read_json(text), dict):
        raise InvalidInput("Claude Code's input must be a JSON object")
    return event


def _emotions() -> Emotions:
    return Emotions(
        "claude-code",
        profile=config_directory(),
        store=FileStore(timeout=_LOCK_TIMEOUT),
        temperament=settings.character(),
    )


def _host(faults: list[Exception]) -> Host:
    mode: Any = settings.word("OMP_EMOTIONS_MODE") or "full"
    return Host(
        _emotions(),
        mode=mode,
        exempt=settings.names(settings.word("OMP_EMOTIONS_EXEMPT")),
        details=settings.is_on("OMP_EMOTIONS_DETAILS", default=True),
        hear=settings.is_on("OMP_EMOTIONS_HEAR") and _read,
        stop=settings.is_on("OMP_EMOTIONS_STOP"),
        on_fault=faults.append,
    )


def _read(text: str) -> Act | None:
    """Load the reader only now: `hear=True` would load it in every hook."""
    return LateReader(_READER_PATIENCE).get()(text)


def _take_mark(marks: str, call_id: str) -> bool | None:
    for event, succeeded in SUCCEEDED.items():
        try:
            os.remove(os.path.join(marks, f"{event}-{call_id}"))
        except OSError:
            continue
        return succeeded
    return None


def _notices(host: Host) -> list[str]:
    return [f"affect: {notice}" for notice in host.notices()]


def _command(event: Event, name: str, reason: str | None) -> str:
    try:
        emotions = _emotions().within(session=session_of(event))
        if name == "feelings":
            return emotions.report()
        emotions.reset(reason=reason)
    except (AffectError, OSError) as fault:
        return _complaint(fault)
    done = "Feelings and mood are back at the baseline. Episodes are kept."
    return "\n".join([done, *_notices(Host(emotions))])


def _complaint(fault: Exception) -> str:
    cure = ". /affect:reset backs it up and starts anew." if isinstance(fault, CorruptState) else ""
    return f"affect: {fault}{cure}"
