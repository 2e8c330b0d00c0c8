"""Asking a reader what a message does, outside every lock."""

import logging
from collections.abc import Awaitable, Callable

from affect._util import checks
from affect._util.threads import call_within, leave_queue
from affect.core.words.acts import NO_ACT, Act
from affect.errors import InvalidInput

_log = logging.getLogger("affect")

_LONGEST_WAIT = 600.0  # seconds, for an async reader

Reader = Callable[[str], Act | Awaitable[Act | None] | None]


def read(text: str, reader: Reader | None) -> Act | None:
    """Return the act, which may be "none". After a reader's fault, log it and return None."""
    if not isinstance(text, str):
        raise InvalidInput(f"text must be a str, got {type(text).__name__}")
    if reader is None:
        from affect.language.local import local_reader

        reader = local_reader()
    else:
        leave_queue()  # a reader of the user's may wait for a model
    if not callable(reader):
        raise InvalidInput(f"reader must be callable, got {checks.shown(reader)}")
    try:
        act: object = reader(text) if text.strip() else None
        if isinstance(answer := act, Awaitable):
            act = call_within(_LONGEST_WAIT, lambda: answer)
    except Exception as fault:
        # Only the type: the error's message may quote the text.
        _log.warning("nothing was heard: the reader raised %s", type(fault).__name__)
        return None
    if act is not None and not isinstance(act, Act):
        _log.warning("nothing was heard: the reader gave a %s, not an Act", type(act).__name__)
        return None
    return act or Act(NO_ACT)
