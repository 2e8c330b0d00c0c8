"""What a host can do about a stuck session: ease it, mark it, stop it, or end it."""

from affect._util import checks
from affect.core.sessions import CEILING, Stage
from affect.core.state import State
from affect.core.stuck.sessions import at_level, keep_session, replace_session, selected_or_new
from affect.core.stuck.stages import is_stopped, selected, stage_of
from affect.core.unchecked import edit_session, edit_state

_KEPT_WHEN_SPOKEN_TO = 0.5
_JUDGE_EVERY = 5  # calls, at most

# The first lasts through five ordinary successes.
MARKED_LEVELS: dict[Stage, float] = {"change_approach": 0.52, "stop_and_report": CEILING}


def intervene(state: State) -> State:
    """Record that a person has spoken in this session, which halves how stuck it is."""
    session = selected(checks.instance("state", state, State))
    if session is None:
        return state
    eased = edit_session(
        at_level(session, session.level * _KEPT_WHEN_SPOKEN_TO, False),
        model_level=session.model_level * _KEPT_WHEN_SPOKEN_TO,
        stale=None,
        # A judge starts afresh, and its answer to an earlier question no longer counts.
        calls_since_spoken=0,
        calls_until_judge=0,
        awaits_verdict=False,
    )
    return state if eased == session else replace_session(state, session, eased)


def mark_stuck(state: State, stage: Stage) -> State:
    """Put this session at "change_approach" or "stop_and_report", unless it is further already.

    Use it for a judge's verdict, a detector of your own, or a test. It wears off as any level does.
    """
    session = selected_or_new(checks.instance("state", state, State))
    checks.one_of("stage", stage, MARKED_LEVELS)
    level = max(session.level, MARKED_LEVELS[stage])
    stopped = is_stopped(level, was_stopped=session.stopped)
    return keep_session(state, at_level(session, level, stopped))


def mark_stopped(state: State) -> State:
    """Record that the run was ended, as `Loop.must_stop` asked. A resumed run gets another try."""
    session = selected(checks.instance("state", state, State))
    if session is None or not session.must_stop:
        return state
    return replace_session(state, session, edit_session(session, must_stop=False))


def record_verdict(state: State, stuck: bool | None = None) -> State:
    """Record that a judge was asked, and whether it found the session stuck, if it has said."""
    if not selected_or_new(state).calls_since_spoken:  # a person has spoken since the question
        return state
    session = edit_session(
        selected_or_new(state), calls_until_judge=_JUDGE_EVERY, awaits_verdict=stuck is None
    )
    state = keep_session(state, session)
    return mark_stuck(state, "change_approach") if stuck else state


def may_ask_judge(state: State) -> bool:
    """Say whether the session has no alarm, and has made enough calls since a judge was asked."""
    session = selected(state)
    return session is None or not (session.calls_until_judge or stage_of(session))


def end_session(state: State) -> State:
    """Drop this session, because its job is over. It is then no longer stuck; feelings stay."""
    session = selected(checks.instance("state", state, State))
    if session is None:
        return state
    return edit_state(state, sessions=tuple(s for s in state.sessions if s is not session))
