"""Going in circles: how each call moves its session's level, and the stage that a level means.

The numbers were chosen on real runs; `benchmarks/loops.py` scores them.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from affect.core import checks
from affect.core.sessions import CEILING, WINDOW, Call, Session
from affect.core.state import SESSION_LIMIT, State, age, now
from affect.core.stuck.digests import EMPTY
from affect.core.unchecked import edit_session, edit_state

Stage = Literal["change_approach", "stop_and_report"]

_CHANGE_FROM, _STOP_FROM = 0.4, 0.58  # three identical failures, and six

# The share of the gap to the ceiling that a call closes.
_SAME_FAILURE, _NEW_FAILURE, _SAME_SUCCESS = 1 / 2, 1 / 6, 1 / 3
_UNSURE_UP_TO = 0.48  # failures that are not exact repeats never say stop
_EASED = 0.05  # the share of the level that any other success takes away
_SPOKEN_TO = 0.5
_POLLING = timedelta(seconds=20)

_NEW = Session(name=None, context="-", updated_at=timedelta())


def switch_session(state: State, session: str | None) -> State:
    """Make outcomes and readings act on a session: one conversation, or one subagent.

    None leaves it. Feelings belong to the agent, but being stuck belongs to a session.
    """
    checks.instance("state", state, State)
    session = checks.optional_name("session", session)
    return state if session == state.session else edit_state(state, session=session)


def intervene(state: State) -> State:
    """A person has spoken in this session, which halves how stuck it is."""
    session = selected(checks.instance("state", state, State))
    if session is None or not session.level:
        return state
    level = session.level * _SPOKEN_TO
    eased = edit_session(session, level=level, stopped=False, batch=None)
    return edit_state(state, sessions=tuple(eased if s is session else s for s in state.sessions))


def selected(state: State) -> Session | None:
    """The session that a call would go to, if it has begun."""
    for session in reversed(state.sessions):
        if session.name == state.session and (session.name or session.context == state.context):
            return session
    return None


def shown(state: State) -> list[Session]:
    """The sessions that a reading speaks of: the selected one, or else all of the context."""
    if state.session is None:
        return [session for session in state.sessions if session.context == state.context]
    return [session for session in state.sessions if session.name == state.session]


def stage(session: Session) -> Stage | None:
    if session.stopped:
        return "stop_and_report"
    return "change_approach" if session.level >= _CHANGE_FROM else None


def stretched(share: float, patience: float) -> float:
    """The step of which `patience` many go as far as one of `share`."""
    return share if patience == 1 else 1 - (1 - share) ** (1 / patience)


def advance(state: State, call: Call, batch: str | None) -> Session:
    """The selected session after one more call, yet to be filed."""
    session = selected(state) or edit_session(_NEW, name=state.session, updated_at=now(state))
    if batch is None or batch != session.batch:
        session = edit_session(
            session,
            level=0.0,
            calls=session.calls[-WINDOW:],
            batch=batch,
            batched=0,
            level_before=session.level,
            stopped_before=session.stopped,
        )
    earlier = before_batch(session)
    together = session.calls[len(earlier) :]
    call = call._replace(paused=age(state, session.updated_at) >= _POLLING)
    patience = state.temperament.patience
    if call.ok is False:
        reached = _after_failure(session.level_before, call, earlier, patience)
    elif call.ok and _recovers(call, earlier):
        reached = 0.0
    elif _is_idle_repeat(call, earlier, together):
        reached = _closer(session.level_before, _SAME_SUCCESS, patience)
    else:
        reached = session.level_before * (1 - stretched(_EASED, patience))

    level = max(session.level, reached)
    together = (*together, call._replace(level=reached))[-WINDOW:]
    return edit_session(
        session,
        context=state.context,
        updated_at=now(state),
        audience=session.name and (state.audience or session.audience),
        level=level,
        stopped=level >= (_CHANGE_FROM if session.stopped_before else _STOP_FROM),
        calls=earlier + together,
        batched=len(together),
    )


def file(state: State, session: Session) -> State:
    """The state with this as the selected session, and as the one last used."""
    old = selected(state)
    others = [other for other in state.sessions if other is not old]
    return edit_state(state, sessions=(*others, session)[-SESSION_LIMIT:])


def before_batch(session: Session) -> tuple[Call, ...]:
    return session.calls[: len(session.calls) - session.batched]


def has_returned(failure: Call, earlier: Sequence[Call]) -> bool:
    marks = _marks(failure)
    return any(call.ok is False and not marks.isdisjoint(_marks(call)) for call in earlier)


def proves_nothing(tool: str, earlier: Sequence[Call]) -> bool:
    """Whether a success of this tool has lain between two like failures."""
    seen: set[object] = set()
    before_success: set[object] = set()
    for call in earlier:
        if call.ok is False:
            if not before_success.isdisjoint(marks := _marks(call)):
                return True
            seen |= marks
        elif call.tool == tool:
            before_success |= seen
    return False


def _marks(failure: Call) -> set[object]:
    """Two failures are alike if they share one of these."""
    result = (failure.call, EMPTY) if failure.result == EMPTY else failure.result
    return {result, ("errors", failure.errors)} if failure.errors else {result}


def _after_failure(level: float, call: Call, earlier: Sequence[Call], patience: float) -> float:
    failures = [each for each in earlier if each.ok is False]
    same = [each for each in failures if each.result == call.result]
    if again := [each for each in same if each.call == call.call]:
        return _closer(max(level, again[-1].level), _SAME_FAILURE, patience)
    if same and call.result != EMPTY:
        return _closer(level, _SAME_FAILURE, patience)
    if call.errors and any(each.errors == call.errors for each in failures):
        share = _SAME_FAILURE
    elif call.result != EMPTY and _last(call, earlier) is None:
        share = _NEW_FAILURE
    else:  # a silent probe, or a known call whose error has changed
        return level
    return max(level, min(_closer(level, share, patience), _UNSURE_UP_TO))


def _recovers(call: Call, earlier: Sequence[Call]) -> bool:
    if (place := _last(call, earlier)) is not None and earlier[place].ok is False:
        return True
    for each in reversed(earlier):
        if each.ok is False or each.tool == call.tool:
            is_first_since = each.ok is False and each.tool == call.tool
            return is_first_since and not proves_nothing(call.tool, earlier)
    return False


def _is_idle_repeat(call: Call, earlier: Sequence[Call], together: Sequence[Call]) -> bool:
    """The same call and result again, with neither a wait nor an edit to make it worth a look."""
    place = _last(call, earlier)
    if place is None or call.result is None or earlier[place].result != call.result:
        return False
    if any(each.paused for each in (*earlier[place + 1 :], *together, call)):
        return False
    *rest, previous = earlier
    is_new = previous.call != call.call and _last(previous, rest) is None
    return not (is_new and previous.ok is not False)


def _last(call: Call, earlier: Sequence[Call]) -> int | None:
    """Where the same call was last made."""
    for place in reversed(range(len(earlier))):
        if earlier[place].call == call.call:
            return place
    return None


def _closer(level: float, share: float, patience: float) -> float:
    return min(level + (CEILING - level) * stretched(share, patience), CEILING)
