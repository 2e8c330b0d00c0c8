"""Import from Letta's emotions mod."""

import os

from affect._util import checks
from affect.core.state import State
from affect.errors import InvalidInput
from affect.formats.codec import SIZE_LIMIT
from affect.formats.letta import convert
from affect.runtime.change import Change
from affect.runtime.emotions import Emotions
from affect.stores.damage import inherit
from affect.views.text import plain


def import_letta(
    path: str | os.PathLike[str], emotions: Emotions, *, replace: bool = False
) -> State:
    """Store a version 2 file of Letta's emotions mod as the state of `emotions`, and return it.

    The file is only read. An agent that already has a state is refused unless `replace` is set.
    """
    checks.instance("emotions", emotions, Emotions)
    checks.flag("replace", replace)
    with open(os.path.expanduser(path), "rb") as file:
        data = file.read(SIZE_LIMIT + 1)
    try:
        state = convert(data)
    except InvalidInput as error:
        raise InvalidInput(f"cannot import {plain(os.fsdecode(path))}: {error}") from None

    def change(stored: State | None) -> State:
        if stored is not None and not replace:
            raise InvalidInput(
                f"{emotions.agent!r} already has a state; use replace to overwrite it"
            )
        return state if stored is None else inherit(state, stored)

    state = emotions.store.update(emotions.key, change)
    emotions._stored.announce(Change(action="import", after=state, user=emotions._stored.user))
    return state
