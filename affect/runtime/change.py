"""What a listener is told."""

import attrs

from affect.core.events import Event
from affect.core.state import State


@attrs.frozen(kw_only=True)
class Change:
    """A committed change. Its states are as the store has them, with no audience selected.

    Attributes:
        action: The event's, such as "feel"; or "delete" or "import".
        episode_id: The episode that it concerns, if there is one.
        before: The state just before, decayed to the same instant. None for "delete" and "import".
        after: The state that was stored. None for "delete".
        event: The event, with its time, context, session and audience filled in, so that it can
            be replayed. None for "delete" and "import".
        restored: For "restore", the state as it was given, which tells what has been undone.
        restored_for: For "restore", the person whose part alone went back, or None for everything.
        user: The user whose state it is, or None for the agent's own.
    """

    action: str
    episode_id: str | None = None
    before: State | None = None
    after: State | None = None
    event: Event | None = attrs.field(default=None, eq=False)
    restored: State | None = None
    restored_for: str | None = None
    user: str | None = None
