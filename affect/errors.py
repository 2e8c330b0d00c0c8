"""Every error that the library raises, split by what a caller can do about it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affect.core.sessions import Loop


class AffectError(Exception):
    """The base of all our errors."""


class InvalidInput(AffectError, ValueError):
    """An argument was wrong. Nothing has changed."""


class StoreError(AffectError):
    """A store could not do its job. What it held before is untouched."""


class CorruptState(StoreError):
    """The stored state cannot be read. The next change backs it up and starts anew."""

    # From a store of ours: the damaged bytes, and the spare copy of what must outlast them.
    _data = _spare = b""


class ForeignState(StoreError):
    """What is stored is not ours to replace: another agent's, another version's, or too large."""


class StoreBusy(StoreError):
    """Another writer held the lock for too long. Trying again may work."""


class ArchiveError(AffectError):
    """An erasure could not reach an archive. The message says what is left. Repeat it later."""


class Stuck(AffectError):
    """An adapter with `stop=True` ended a run that kept repeating itself.

    Attributes:
        loop: What the agent repeated.
        history: The conversation so far, in the framework's own form. A new run can resume it.
    """

    def __init__(self, loop: "Loop", history: Any = None) -> None:
        super().__init__(loop, history)
        self.loop = loop
        self.history = history

    def __str__(self) -> str:
        return "the run was ended: the agent was told to stop and report, and repeated itself again"
