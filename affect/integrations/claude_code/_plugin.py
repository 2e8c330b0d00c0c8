"""The plugin's Python side: a hook, the tool's server and the status line. `run.sh` starts it."""

import gc
import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from affect import Act, AffectError, CorruptState, Emotions, InvalidInput, StoreBusy, Temperament
from affect.integrations import Host, read_json
from affect.integrations._shared import settings
from affect.integrations._shared.late_reader import LateReader
from affect.integrations.claude_code._hooks import (
    SUCCEEDED,
    Event,
    Hooks,
    Messages,
    Output,
    session_of,
)
from affect.stores import FileStore

TOOL = "mcp__plugin_affect_affect__emotions"

# The server is not told which conversation calls it. Outside any session it would show one
# conversation how stuck another is, so it gets a session in which nothing ever fails.
_TOOL_SESSION = "emotions tool"

_LOCK_TIMEOUT = 1.0  # seconds; the user's turn waits too
_LOCK_TRIES = 3  # for one hook
_COMMAND = r"(?s)\s*/affect:(feelings|reset)(?:\s+(.*))?"
_NOTICES = "claude-notices"  # the note in which the store's notices wait for the user

_reader = LateReader(3.5)  # seconds, of the four that a hook waits for the server


def config_directory() -> str:
    """Return Claude Code's own directory, which is also the agent's profile."""
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def hook(text: bytes, marks: str, *, again: bool = False) -> str:
    """Return the output for one hook's input. `run.sh` has noted in `marks` how calls ended."""
    try:
        return json.dumps(_answer(_event(text), marks, again))
    except Exception as fault:  # Only the type: the message may quote a prompt.
        logging.getLogger("affect").warning("a hook failed with %s", type(fault).__name__)
        return "{}"


def _answer(event: Event, marks: str, again: bool) -> Output:
    name = event.get("hook_event_name")
    if name == "UserPromptSubmit" and (command := re.fullmatch(_COMMAND, event["prompt"])):
        # A command's own text would go to the model, causes and all. A blocked prompt's does not.
        return {"decision": "block", "reason": _command(event, *command.groups())}
    faults: list[Exception] = []
    unheard: list[Exception] = []
    try:
        host = _host(faults, partial(_read, unheard))
    except (InvalidInput, OSError) as fault:  # a setting, or the character file
        return {"systemMessage": _complaint(fault)} if name == "SessionStart" else {}

    hooks = Hooks(host, notebook=host, succeeded=partial(_take_mark, marks, faults), own_tool=TOOL)
    output = hooks.answer(event, again=again)
    told = faults[:1] if name == "SessionStart" else []  # Here alone, and so only once.
    if unheard and (key := f"claude-unheard:{event['session_id']}") not in host.notes():
        host.keep_notes({key: "told"})
        told = unheard if key in host.notes() else []
    Messages(host, _NOTICES).send([*map(_complaint, told), *_notices(host)], event, output)
    return output


def serve() -> None:
    """Serve the tool, until Claude Code closes standard input."""
    with suppress(InvalidInput):  # A hook tells the user of a wrong setting.
        if settings.is_on("OMP_EMOTIONS_HEAR"):
            _reader.start()
    gc.disable()  # Claude Code waits for this import, and the collector would slow it.
    from affect.integrations import mcp

    gc.freeze()
    gc.enable()
    mcp.serve_host(_tool_host)


def _tool_host() -> Host:
    """Return the tool's host, with the character file as it is now, or else the stored one."""
    with suppress(InvalidInput, OSError):
        return _tool_host_with(settings.character())
    return _tool_host_with(None)


@lru_cache(maxsize=1)
def _tool_host_with(character: Temperament | None) -> Host:
    emotions = _emotions(character).within(session=_TOOL_SESSION)
    host = Host(emotions, archive=settings.archive(emotions), share_causes=True)
    emotions.subscribe(lambda _: Messages(host, _NOTICES).keep(_notices(host)), every=True)
    return host


def status_line(text: bytes) -> str:
    """Return the line for the conversation that Claude Code's input names, or else for all."""
    session = session_of(_event(text)) if text.strip() else None
    return _emotions(settings.character()).within(session=session).status_line()


def _event(text: bytes) -> Event:
    if not isinstance(event := read_json(text), dict):
        raise InvalidInput("Claude Code's input must be a JSON object")
    return event


@lru_cache(maxsize=1)
def _store() -> FileStore:
    return FileStore(timeout=_LOCK_TIMEOUT)


def _emotions(character: Temperament | None) -> Emotions:
    profile = config_directory()
    return Emotions("claude-code", profile=profile, store=_store(), temperament=character)


def _host(faults: list[Exception], read: Callable[[str], Act | None]) -> Host:
    mode: Any = settings.word("OMP_EMOTIONS_MODE") or "full"
    return Host(
        _emotions(settings.character()),
        mode=mode,
        exempt=settings.names(settings.word("OMP_EMOTIONS_EXEMPT")),
        details=settings.is_on("OMP_EMOTIONS_DETAILS", default=True),
        hear=settings.is_on("OMP_EMOTIONS_HEAR") and read,
        stop=settings.is_on("OMP_EMOTIONS_STOP"),
        share_causes=True,  # All conversations are one person's.
        on_fault=faults.append,
    )


def _read(faults: list[Exception], text: str) -> Act | None:
    """Read a prompt, and add to `faults` why the reader is not ready, if it is not."""
    try:
        reader = _reader.get()
    except Exception as fault:
        faults.append(fault)
        raise
    return reader(text)


def _take_mark(marks: str, faults: list[Exception], call_id: str) -> bool | None:
    """Return whether a call succeeded, and remove its mark, so that it can count only once."""
    if sum(isinstance(fault, StoreBusy) for fault in faults) >= _LOCK_TRIES:
        raise StoreBusy("the rest of this batch is not recorded")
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
        emotions = _emotions(settings.character()).within(session=session_of(event))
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
