"""The sessions of a state: starting one, and making room for it."""

from datetime import timedelta

from affect._util import warn_once
from affect.core.sessions import Session
from affect.core.state import SESSION_LIMIT, State, now
from affect.core.stuck.stages import selected, stage_of
from affect.core.unchecked import edit_session, edit_state

_NEW = Session(name=None, context="-", updated_at=timedelta(), called_at=timedelta())


def selected_or_new(state: State) -> Session:
    """Return the selected session, marked as used now, by this context and this audience."""
    at, session = now(state), selected(state)
    if session is None:
        session = edit_session(_NEW, name=state.session, audience=state.audience, called_at=at)
    audience = state.audience or (session.name and session.audience)
    handovers = session.handovers + is_handover(session, audience)
    return edit_session(
        session, context=state.context, updated_at=at, audience=audience, handovers=handovers
    )


def is_handover(session: Session, audience: str | None) -> bool:
    """Say whether this listener would take the session over. A named one's first does not."""
    return audience != session.audience and not (session.name and session.audience is None)


def may_clear(state: State, session: Session) -> bool:
    """Say whether the audience's `reset` clears a session. Another person's is spared."""
    is_selected = session.name == state.session
    return is_selected or state.audience is None or session.audience in (None, state.audience)


def keep_session(state: State, session: Session) -> State:
    """Store the selected session as the one last used. In a full state, a calm one makes room."""
    old = selected(state)
    if old is None and len(state.sessions) >= SESSION_LIMIT:
        old = next(filter(_is_calm, state.sessions), None)
        if old is None:
            message = f"a new session goes unjudged: all {SESSION_LIMIT} others are in trouble"
            warn_once(message, state.session)
            return state
    return edit_state(state, sessions=(*(s for s in state.sessions if s is not old), session))


def _is_calm(session: Session) -> bool:
    if session.model_level:
        return False
    has_failed = bool(session.calls) and session.calls[-1].ok is False
    return not session.level or not (stage_of(session) or has_failed)
