"""What a host can do about a stuck session: ease it, mark it, or end it."""

from affect._util import checks
from affect.core.sessions import CEILING, Stage
from affect.core.state import State
from affect.core.stuck.sessions import keep_session, selected_or_new
from affect.core.stuck.stages import is_stopped, selected
from affect.core.unchecked import edit_session, edit_state

_KEPT_WHEN_SPOKEN_TO = 0.5

# The first lasts through five ordinary successes.
MARKED_LEVELS: dict[Stage, float] = {"change_approach": 0.52, "stop_and_report": CEILING}


def intervene(state: State) -> State:
    """Record that a person has spoken in this session, which halves how stuck it is."""
    session = selected(checks.instance("state", state, State))
    if session is None or not (session.level or session.model_level):
        return state
    eased = edit_session(
        session,
        level=session.level * _KEPT_WHEN_SPOKEN_TO,
        model_level=session.model_level * _KEPT_WHEN_SPOKEN_TO,
        stopped=False,
        batch=None,
    )
    return edit_state(state, sessions=tuple(eased if s is session else s for s in state.sessions))


def mark_stuck(state: State, stage: Stage) -> State:
    """Put this session at "change_approach" or "stop_and_report", unless it is further already.

    Use it for a judge's verdict, a detector of your own, or a test. It wears off as any level does.
    """
    session = selected_or_new(checks.instance("state", state, State))
    checks.one_of("stage", stage, MARKED_LEVELS)
    level = max(session.level, MARKED_LEVELS[stage])
    stopped = is_stopped(level, was_stopped=session.stopped)
    return keep_session(state, edit_session(session, level=level, stopped=stopped, batch=None))


def end_session(state: State) -> State:
    """Drop this session, because its job is over. It is then no longer stuck; feelings stay."""
    session = selected(checks.instance("state", state, State))
    if session is None:
        return state
    return edit_state(state, sessions=tuple(s for s in state.sessions if s is not session))
