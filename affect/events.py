"""One frozen record for each transition, to give to `affect.step` or `Emotions.apply`.

Each has its function's arguments, and the optional `at`, `context`, `session` and `audience`.
`affect.to_dict` gives an event's log line.
"""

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
    MarkStuck,
    Observe,
    React,
    Reappraise,
    Regulate,
    Reset,
    Resolve,
    Witness,
)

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
    "MarkStuck",
    "Observe",
    "React",
    "Reappraise",
    "Regulate",
    "Reset",
    "Resolve",
    "Witness",
]
