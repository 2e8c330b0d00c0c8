"""Every error that the library raises, split by what a caller can do about it."""


class AffectError(Exception):
    """The base of all our errors."""


class InvalidInput(AffectError, ValueError):
    """An argument was wrong. Nothing has changed."""


class StoreError(AffectError):
    """A store could not do its job. What it held before is untouched."""


class CorruptState(StoreError):
    """The stored state cannot be read. The next change backs it up and starts anew."""


class ForeignState(StoreError):
    """What is stored is not ours to replace: another agent's, another version's, or too large."""


class StoreBusy(StoreError):
    """Another writer held the lock for too long. Trying again may work."""
