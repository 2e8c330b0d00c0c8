"""The plugin's Python side: a hook, the tool's server and the status line. `run.sh` starts it."""

import os
import re
from functools import partial
from typing import Any

from affect import AffectError, CorruptState, Emotions, InvalidInput
from affect.integrations import Host, read_json
from affect.integrations._shared import settings
from affect.integrations.claude_code._hooks import RAN_WELL, TOOL_SESSION, Event, Hooks, session_of
from affect.stores import FileStore

TOOL = "mcp__plugin_affect_affect__emotions"

_LOCK_TIMEOUT = 1.0  # seconds; the user's turn waits too
_COMMAND = r"(?s)\s*/affect:(feelings|reset)(?:\s+(.*))?"


def config_directory() -> str:
    """Claude Code's own, which is also the agent's profile."""
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def hook(text: bytes, marks: str) -> dict[str, Any]:
    """The output for one hook's input. `marks` is where `run.sh` has noted how calls ended."""
    event = _event(text)
    name = event.get("hook_event_name")
    faults: list[Exception] = []
    try:
        if name == "UserPromptSubmit" and (command := re.fullmatch(_COMMAND, event["prompt"])):
            return _shown(_command(event, *command.groups()))
        output = _hooks(marks, faults).answer(event)
    except (InvalidInput, OSError) as fault:  # a setting, or the character file
        output, faults = {}, [fault]
    if faults and name == "SessionStart":  # once is enough
        output["systemMessage"] = _notice(faults[0])
    return output


def serve() -> None:
    from affect.integrations import mcp

    # The hooks record only failures, which are not archived, so the archive lives here alone.
    emotions = _emotions().within(session=TOOL_SESSION)
    mcp.serve(emotions, archive=settings.archive(emotions))


def status_line(text: bytes) -> str:
    """For what Claude Code gives a status-line command. Without that, for all conversations."""
    return (
        _emotions().within(session=session_of(_event(text)) if text.strip() else None).status_line()
    )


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


def _hooks(marks: str, faults: list[Exception]) -> Hooks:
    mode: Any = _setting("OMP_EMOTIONS_MODE") or "full"
    details = _setting("OMP_EMOTIONS_DETAILS") not in ("off", "0", "false", "no")
    host = Host(_emotions(), mode=mode, details=details, on_fault=faults.append)
    return Hooks(
        host,
        notebook=host,
        ran_well=partial(_take_mark, marks),
        own_tool=TOOL,
        exempt=_setting("OMP_EMOTIONS_EXEMPT").replace(",", " ").split(),
        details=details,
    )


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _take_mark(marks: str, call_id: str) -> bool | None:
    for event, ran_well in RAN_WELL.items():
        try:
            os.remove(os.path.join(marks, f"{event}-{call_id}"))
        except OSError:
            continue
        return ran_well
    return None


def _command(event: Event, name: str, reason: str | None) -> str:
    try:
        emotions = _emotions().within(session=session_of(event))
        if name == "feelings":
            return emotions.report()
        emotions.reset(reason=reason)
    except (AffectError, OSError) as fault:
        return _notice(fault)
    return "Feelings and mood are back at the baseline. Episodes are kept."


def _shown(text: str) -> dict[str, Any]:
    # A command's own text would go to the model, causes and all. A blocked prompt's does not.
    return {"decision": "block", "reason": text}


def _notice(fault: Exception) -> str:
    mend = ". /affect:reset backs it up and starts anew." if isinstance(fault, CorruptState) else ""
    return f"affect: {fault}{mend}"
