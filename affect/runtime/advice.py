"""What hosts share so that none needs a rule of its own: goal numbers, and texts about loops."""

from affect._util import checks
from affect.core.events import Expect
from affect.core.sessions import Loop, Stage
from affect.errors import InvalidInput
from affect.views.text import plain

# Our choice: near even odds and of middling importance, so that no change is more than mild.
_GOAL_IMPORTANCE = 0.5
_GOAL_LIKELIHOODS = {"active": 0.7, "paused": 0.5, "complete": 1.0, "dropped": 0.0}

# By stage: what the calls show, what their names and flags alone show, and the way out.
_ADVICE = {
    "change_approach": (
        "The last few calls do not seem to have moved things forward.",
        "Several calls have failed.",
        "It may help to check assumptions and try another way.",
    ),
    "stop_and_report": (
        "The same results keep coming back.",
        "The calls keep failing.",
        "It is fine to stop and say what was tried.",
    ),
}


def goal_event(goal: str, status: str) -> Expect:
    """Return the event for a goal that has become "active", "paused", "complete" or "dropped"."""
    if not isinstance(status, str) or status not in _GOAL_LIKELIHOODS:
        raise InvalidInput(
            f"status must be one of {', '.join(_GOAL_LIKELIHOODS)}; got {checks.shown(status)}"
        )
    return Expect(goal, likelihood=_GOAL_LIKELIHOODS[status], importance=_GOAL_IMPORTANCE)


def advice(stage: Stage, *, details: bool = True) -> str:
    """Return a line for the model, to follow the output of the call that reached this stage.

    Pass `details=False` if the call was observed without its arguments and output.
    """
    repeats, failures, way_out = _ADVICE[stage]
    return f"[emotions] {repeats if details else failures} {way_out}"


def stop_notice(loop: Loop) -> str:
    """Return a line that tells the user why a run was ended."""
    evidence = f" ({plain(loop.tool)}, {loop.repeats} times)" if loop.tool else ""
    return f"affect ended this run: the agent kept repeating a call{evidence} without progress."
