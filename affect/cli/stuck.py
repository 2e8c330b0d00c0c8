"""Every session in which an agent is stuck. A reading covers only one context or session."""

from typing import Any

import attrs

from affect import State
from affect.core.stuck.stages import alarms, evidence


def stuck_sessions(state: State) -> list[dict[str, Any]]:
    """Return each stuck session's `Loop` as data, with its context. The furthest stage is first."""
    found: dict[object, dict[str, Any]] = {}
    for alarm in alarms(list(state.sessions)):
        loop = attrs.asdict(evidence(alarm, None)) | {"context": alarm.session.context}
        found.setdefault((loop["context"], loop["session"]), loop)
    return list(found.values())
