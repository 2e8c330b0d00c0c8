"""The sessions of a state: starting one, and making room for it."""

from datetime import timedelta
from itertools import chain

from affect._util import warn_once
from affect._util.editors import editor
from affect.core.sessions import Session
from affect.core.state import SESSION_LIMIT, State, age, now
from affect.core.stuck.stages import selected, stage_of
from affect.core.unchecked import edit_session

_NEW = Session(name=None, context="-", updated_at=timedelta(), called_at=timedelta())
_QUIET = timedelta(minutes=10)

_used = editor(Session, "context", "updated_at", "audience", "handovers")
_with_sessions = editor(State, "sessions")


def selected_or_new(state: State) -> Session:
    """Return the selected session, marked as used now, by this context and this audience."""
    at, session = now(state), selected(state)
    if session is None:
        session = edit_session(_NEW, name=state.session, audience=state.audience, called_at=at)
    audience = state.audience or (session.name and session.audience)
    handovers = session.handovers + is_handover(session, audience)
    return _used(session, state.context, at, audience, handovers)


def is_handover(session: Session, audience: str | None) -> bool:
    """Say whether a listener takes the session over. A named session's first is no handover."""
    return audience != session.audience and not (session.name and session.audience is None)


def may_clear(state: State, session: Session) -> bool:
    """Say whether the audience's `reset` clears a session. Another person's is spared."""
    is_selected = session.name == state.session
    return is_selected or state.audience is None or session.audience in (None, state.audience)


def at_level(session: Session, level: float, stopped: bool) -> Session:
    """Set a session's level from outside a batch, which ends that batch."""
    must_stop = session.must_stop and stopped
    return edit_session(session, level=level, stopped=stopped, must_stop=must_stop, batch=None)


def keep_session(state: State, session: Session) -> State:
    """Store the selected session as the one last used. In a full state, another makes room."""
    old = selected(state)
    if old is None and len(state.sessions) >= SESSION_LIMIT:
        old = _first_to_go(state)
        if old is None:
            message = f"a new session goes unjudged: all {SESSION_LIMIT} others are stuck"
            warn_once(message, state.session)
            return state
    return _with_sessions(state, (*[s for s in state.sessions if s is not old], session))


def replace_session(state: State, old: Session, new: Session) -> State:
    """Change a session without marking it as used."""
    return _with_sessions(state, tuple(new if s is old else s for s in state.sessions))


def _first_to_go(state: State) -> Session | None:
    """Choose one without an alarm: a calm one, else the oldest quiet one, else the newest.

    Were it the oldest, a crowd that takes turns would evict each one just before its turn.
    """
    if calm := next(filter(_is_calm, state.sessions), None):
        return calm
    quiet = (each for each in state.sessions if age(state, each.updated_at) >= _QUIET)
    return next((s for s in chain(quiet, reversed(state.sessions)) if not stage_of(s)), None)


def _is_calm(session: Session) -> bool:
    if session.model_level:
        return False
    has_failed = bool(session.calls) and session.calls[-1].ok is False
    return not session.level or not (stage_of(session) or has_failed)
