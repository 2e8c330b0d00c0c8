"""`step`: the one way from an event to a new state."""

from datetime import datetime, timedelta

import attrs

from affect._util.editors import editor
from affect.core import events
from affect.core.events import Event
from affect.core.sessions import Loop
from affect.core.state import State
from affect.core.stuck.stages import newly_reached
from affect.core.transitions.decay import decay
from affect.core.transitions.switches import select, switch_context
from affect.core.words.acts import NO_ACT
from affect.errors import InvalidInput


@attrs.frozen(kw_only=True)
class Step:
    """What one event did.

    Attributes:
        before: The state just before, decayed to the event's time, in the event's context.
        event: The event, in the form that a log should hold.
        after: The state just after. It is `before` itself if nothing changed.
        episode_id: The episode that the event opened, changed or removed, if there is one.
    """

    before: State
    event: Event
    after: State
    episode_id: str | None

    @property
    def reached(self) -> Loop | None:
        """The loop, if the event brought its session to a further stage than it was at."""
        before, after = (_inside(each, self.event) for each in (self.before, self.after))
        return newly_reached(before, after)


def step(state: State, event: Event) -> Step:
    if isinstance(event.at, datetime):
        state = decay(state, event.at)
    elif event.at is not None:
        if state.at is not None:
            raise InvalidInput("the state is dated, so at must be a datetime, not a timedelta")
        state = decay(state, max(event.at - state.elapsed, timedelta()))
    if event.context is not None:
        state = switch_context(state, event.context)
    inside = _inside(state, event)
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


def _inside(state: State, event: Event) -> State:
    return select(state, event.session or state.session, event.audience or state.audience)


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
