"""The archive that `AFFECT_HINDSIGHT` names, for a process that must answer promptly."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from affect import AffectError, Emotions
from affect.integrations._shared import settings

if TYPE_CHECKING:
    from affect.integrations.hindsight import HindsightArchive

_RECALL_SECONDS = 1.5  # after 2 s, omp treats its child process as hung
_UNAVAILABLE = "The archive of past episodes is unavailable. Carry on without it."


class LateArchive:
    """Attaches on demand, warns of a bad setting instead of raising, and cuts a recall short."""

    def __init__(self, emotions: Emotions, warn: Callable[[str], None]) -> None:
        self._emotions, self._warn = emotions, warn
        self._opened: HindsightArchive | None = None

    def open(self) -> None:
        """Attach the archive. Call this before a change that should be archived."""
        try:
            self._opened = self._opened or settings.archive(self._emotions)
        except AffectError as error:
            self._warn(f"nothing is archived: {error}")

    def check(self) -> None:
        """Warn of a bad setting, without contacting the server."""
        self.open()
        self.close(0)

    def close(self, seconds: float) -> None:
        if self._opened:
            self._opened.close(timeout=max(seconds, 0.001))

    def recall(self, query: str, **scope: Any) -> str:
        if (opened := self._opened) is None:
            return _UNAVAILABLE
        answers: SimpleQueue[str] = SimpleQueue()
        threading.Thread(
            target=lambda: answers.put(opened.recall(query, **scope)), daemon=True
        ).start()
        try:
            return answers.get(timeout=_RECALL_SECONDS)
        except Empty:
            return _UNAVAILABLE
