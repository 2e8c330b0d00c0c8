"""Which of Claude Code's prompts come from a person.

A prompt that the model has scheduled for itself reaches the hook exactly as a typed one does. So a
digest of each is noted when the model schedules it.
"""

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
    key = _key("" if arguments.get("durable") else conversation, arguments["prompt"])
    if notebook.notes().get(key) != _RECURRING:
        notebook.keep_notes({key: _RECURRING if recurs else _ONCE})


def is_from_a_person(notebook: Host, event: dict[str, Any]) -> bool:
    """Judge a UserPromptSubmit event. Call this once for each, as it uses up a one-off schedule."""
    if event["prompt"].startswith(_AUTOMATIC):
        return False
    notes = notebook.notes()
    for key in (_key(event["session_id"], event["prompt"]), _key("", event["prompt"])):
        if (schedule := notes.get(key, _SPENT)) != _SPENT:
            notebook.keep_notes({key: _SPENT if schedule == _ONCE else schedule})
            return False
    return event.get("source") not in _WAKEUPS


def _key(conversation: str, prompt: str) -> str:
    text = f"{conversation}\n{prompt.strip()}".encode(errors="surrogatepass")
    return f"claude-schedule:{sha256(text).hexdigest()[:16]}"
