"""How stuck each call of a log leaves its session."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from affect.core.events import Event, Intervene, Observe, is_plain
from affect.core.sessions import Call
from affect.core.state import SESSION_LIMIT, State, level
from affect.core.stuck import digests, rule
from affect.core.stuck.rule import Stage
from affect.core.transitions.decay import decay
from affect.core.transitions.outcomes import FAILURE_FEELINGS, STREAKS
from affect.core.unchecked import edit_state
from affect.formats.logs import play
from affect.formats.logs.entries import Recent
from affect.formats.logs.own import Placed

# After a tool call or a prompt: its place, the event, who may be stuck, and their stage. That is a
# session, or else a context and the tool of a plain streak.
Standing = tuple[str, Event, str | tuple[str, str | None], Stage | None]

_EVER = datetime.min.replace(tzinfo=UTC)
_SOON = timedelta(minutes=5)  # too soon for time to have done anything to a session


def of_states(placed: Iterable[Placed], state: State) -> Iterator[Standing]:
    """By whole states, as a replay does it. This takes any event that has a time."""
    failing: set[str] = set()
    clock = _EVER
    for place, event in placed:
        clock = max(clock, event.at or clock)
        if _changes_nothing(event, failing):
            continue
        (step,) = play([(place, event)], decay(state, clock))
        state = step.after
        if step.episode_id is not None or not isinstance(event, Observe):
            failing = {each.cause for each in state.episodes if each.resolved_at is None}
        tool = event.tool if isinstance(event, Observe) else None
        if tool and is_plain(event, None):
            yield place, event, (state.context, tool), _plain_stage(state, step.episode_id)
        elif tool or isinstance(event, Intervene):
            stage = _stage(edit_state(state, session=event.session))
            yield place, event, event.session or (state.context, None), stage


def of_sessions(placed: Iterable[Placed], start: State) -> Iterator[Standing]:
    """The same without the feelings, and so far quicker, for outcomes and prompts in sessions."""
    states: Recent[State] = Recent(SESSION_LIMIT)  # each with one session, as of its last call
    clock = _EVER
    for place, event in placed:
        clock = max(clock, event.at or clock)
        if (name := event.session) is None:
            continue
        state = states.get(name) or edit_state(start, session=name, at=clock)
        if isinstance(event, Observe) and event.tool:
            is_soon = state.at is not None and clock - state.at < _SOON
            state = edit_state(state, at=clock) if is_soon else decay(state, clock)
            result = digests.EMPTY if event.ok is False and not event.result else event.result
            made = event.call or digests.of_call(event.tool, None)
            call = Call(event.tool, made, result, event.errors, event.ok, 0.0, False)
            session = rule.advance(state, call, event.batch)
            states[name] = edit_state(state, sessions=(session,))
            states.move_to_end(name)
            yield place, event, name, rule.stage(session)
        else:
            state = rule.intervene(state)
            if name in states:
                states[name] = state
            yield place, event, name, _stage(state)


def _changes_nothing(event: Event, failing: set[str]) -> bool:
    """Most of a log is plain successes with no failure to resolve."""
    return (
        type(event) is Observe
        and event.ok is True
        and (event.tool or event.model) not in failing
        and not (event.context or event.session or event.call or event.result or event.errors)
    )


def _stage(state: State) -> Stage | None:
    session = rule.selected(state)
    return None if session is None else rule.stage(session)


def _plain_stage(state: State, episode_id: str | None) -> Stage | None:
    reached = level(state, FAILURE_FEELINGS["tool"], episode_id) if episode_id else 0
    return next((stage for stage, least in STREAKS.items() if reached >= least), None)
