"""Which of Claude Code's prompts come from a person.

A prompt that the model has scheduled for itself reaches the hook exactly as a typed one does. So a
digest of each is noted when the model schedules it.
"""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from affect.integrations import Host

_WAKEUPS = ("schedule_wakeup", "loop_wakeup")  # the hook's `source`, where Claude Code gives one
# A job's end, and the texts that a scheduled placeholder such as <<autonomous-loop>> stands for.
_AUTOMATIC = ("<task-notification>", "# Autonomous loop ", "# /loop tick")
_ONCE, _RECURRING, _SPENT = "once", "recurring", "spent"


def note_if_scheduled(notebook: Host, conversation: str, tool: str, arguments: Any) -> None:
    """Remember the prompt, if this successful call has scheduled one."""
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
