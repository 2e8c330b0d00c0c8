"""One frozen record for each transition, and `affect.step`, which applies one.

Each has its function's arguments, and the optional `at`, `context`, `session` and `audience`.
`affect.to_dict` gives an event's log line.
"""

from collections.abc import Mapping
from typing import Any

from affect._util import checks
from affect.core import step as core
from affect.core.events import (
    EndSession,
    Event,
    Expect,
    Feel,
    Forget,
    ForgetPerson,
    Forgive,
    Inspect,
    Intervene,
    Introduce,
    MarkStopped,
    MarkStuck,
    Observe,
    React,
    Reappraise,
    Regulate,
    Reset,
    Resolve,
    Restore,
    Step,
    SwitchTemperament,
    Verdict,
    Witness,
)
from affect.core.state import State
from affect.formats.lines import event_of

__all__ = [
    "EndSession",
    "Event",
    "Expect",
    "Feel",
    "Forget",
    "ForgetPerson",
    "Forgive",
    "Inspect",
    "Intervene",
    "Introduce",
    "MarkStopped",
    "MarkStuck",
    "Observe",
    "React",
    "Reappraise",
    "Regulate",
    "Reset",
    "Resolve",
    "Restore",
    "SwitchTemperament",
    "Verdict",
    "Witness",
]


def step(state: State, event: Event | Mapping[str, Any]) -> Step:
    """Apply one of `affect.events`, or a log line as a mapping, and say what it did.

    The state is first decayed to the event's `at`. Time never runs backward: an earlier event
    happens at the state's time.
    """
    return core.step(checks.instance("state", state, State), event_of(event))
