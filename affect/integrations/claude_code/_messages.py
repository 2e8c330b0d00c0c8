"""Messages for the user. Claude Code drops those from some hooks, and all from a subagent's."""

from typing import Any

from affect.integrations import Host

_REACH_THE_USER = ("SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop")


class Messages:
    """Shows messages now, or keeps them in a note until a hook can show them."""

    def __init__(self, notebook: Host, key: str) -> None:
        self._notebook, self._key = notebook, key

    def send(self, texts: list[str], event: dict[str, Any], output: dict[str, Any]) -> None:
        """Add these texts, and any that have waited, to the hook's output if the user sees it."""
        if event.get("hook_event_name") not in _REACH_THE_USER or event.get("agent_id"):
            self.keep(texts)
        elif lines := [*output.get("systemMessage", "").splitlines(), *self.take(), *texts]:
            output["systemMessage"] = "\n".join(lines)

    def keep(self, texts: list[str]) -> None:
        if texts:
            self._notebook.keep_notes({self._key: "\n".join([*self._waiting(), *texts])})

    def take(self) -> list[str]:
        if waiting := self._waiting():
            self._notebook.keep_notes({self._key: ""})
        return waiting

    def _waiting(self) -> list[str]:
        return self._notebook.notes().get(self._key, "").splitlines()
