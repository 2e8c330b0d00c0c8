"""`step`: the one way from an event to a new state."""

from datetime import datetime, timedelta

from affect._util.editors import editor
from affect.core import events
from affect.core.events import Event, Step
from affect.core.state import State
from affect.core.transitions.decay import decay
from affect.core.transitions.switches import select, switch_context
from affect.core.words.acts import NO_ACT
from affect.errors import InvalidInput


def step(state: State, event: Event) -> Step:
    if isinstance(event.at, datetime):
        state = decay(state, event.at)
    elif event.at is not None:
        if state.at is not None:
            raise InvalidInput("the state is dated, so at must be a datetime, not a timedelta")
        state = decay(state, max(event.at - state.elapsed, timedelta()))
    if event.context is not None:
        state = switch_context(state, event.context)
    inside = event._inside(state)
    event = event._as_recorded(inside)
    episode_id = None
    if isinstance(event, events.OfEpisode):
        if event.digest and event._find(inside) is None:
            return _edit_step(None, state, event, state, None)
        episode_id = event.episode_id
    after = event._apply(inside)
    # A session and an audience must not linger, or one writer's would catch the next one's events.
    after = state if after is inside else select(after, state.session, state.audience)
    if episode_id is None and after.episodes is not state.episodes and type(event) not in _SWEEPING:
        episode_id = after.episodes[-1].id
    return _edit_step(None, state, event, after, episode_id)


_edit_step = editor(Step, "before", "event", "after", "episode_id")
# These change the history, but file nothing.
_SWEEPING = {events.ForgetPerson, events.Restore, events.SwitchTemperament}


def is_often_idle(event: Event) -> bool:
    """Say whether events like this one usually change nothing, so that a look may save a write."""
    if isinstance(event, events.Observe):
        has_details = event.tool and (event.call or event.result or event.errors)
        return event.ok is not False and not has_details
    if isinstance(event, events.React):
        return event.act == NO_ACT
    return event.action in ("inspect", "intervene", "end_session", "mark_stopped")


def with_defaults(
    event: Event,
    at: datetime | timedelta | None,
    context: str,
    session: str | None,
    audience: str | None,
) -> Event:
    """Fill in whichever of these the event leaves out. They have all been checked."""
    return events.edited(
        event,
        at=at if event.at is None else event.at,
        context=event.context or context,
        session=event.session or session,
        audience=event.audience or audience,
    )


def step_now(state: State, event: Event) -> Step:
    """Step, with the state's time and place in the event, so that it replays without this state."""
    at = state.at or state.elapsed or None
    return step(state, with_defaults(event, at, state.context, state.session, state.audience))
