"""How stuck each call of a log leaves its session."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from affect.core import circles, digests
from affect.core.circles import Stage
from affect.core.decay import decay
from affect.core.events import Event, Intervene, Observe, is_plain
from affect.core.outcomes import FAILURE_FEELINGS, STREAKS
from affect.core.sessions import Call
from affect.core.state import State, level
from affect.core.unchecked import edit_state
from affect.formats.logs import play
from affect.formats.logs.own import Placed


class Standing(NamedTuple):
    """After a tool call or a prompt. `who` is a session, or else a context and a plain tool."""

    place: str
    event: Event
    who: str | tuple[str, str | None]
    stage: Stage | None


def of_states(placed: Iterable[Placed], state: State) -> Iterator[Standing]:
    """By whole states, as a replay does it. This takes any event."""
    for place, event in placed:
        (step,) = play([(place, event)], state)
        state = step.after
        tool = event.tool if isinstance(event, Observe) else None
        if tool and is_plain(event, None):
            stage = _plain_stage(state, step.episode_id)
            yield Standing(place, event, (state.context, tool), stage)
        elif tool or isinstance(event, Intervene):
            stage = _stage(edit_state(state, session=event.session))
            yield Standing(place, event, event.session or (state.context, None), stage)


def of_sessions(placed: Iterable[Placed], state: State) -> Iterator[Standing]:
    """The same without the feelings, and so far quicker, for outcomes and prompts in sessions."""
    for place, event in placed:
        assert event.at is not None
        state = decay(state, event.at)
        if event.session is None:
            continue
        state = edit_state(state, session=event.session)
        if isinstance(event, Observe) and event.tool:
            result = digests.EMPTY if event.ok is False and not event.result else event.result
            made = event.call or digests.of_call(event.tool, None)
            call = Call(event.tool, made, result, event.errors, event.ok, 0.0, False)
            state = circles.file(state, circles.advance(state, call, event.batch))
        else:
            state = circles.intervene(state)
        yield Standing(place, event, event.session, _stage(state))


def _stage(state: State) -> Stage | None:
    session = circles.selected(state)
    return None if session is None else circles.stage(session)


def _plain_stage(state: State, episode_id: str | None) -> Stage | None:
    reached = level(state, FAILURE_FEELINGS["tool"], episode_id) if episode_id else 0
    return next((stage for stage, least in STREAKS.items() if reached >= least), None)
