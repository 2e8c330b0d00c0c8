"""How stuck each call of a log leaves its session."""

from collections.abc import Iterable, Iterator

from affect.core.events import Event, Intervene, Observe
from affect.core.sessions import Stage
from affect.core.state import State
from affect.core.stuck.stages import loop_of
from affect.core.transitions.switches import switch_session
from affect.formats.logs import play
from affect.formats.logs.own import Placed

Standing = tuple[str, Event, str | tuple[str, str | None], Stage | None]


def of_states(placed: Iterable[Placed], state: State) -> Iterator[Standing]:
    for place, event in placed:
        (step,) = play([(place, event)], state)
        state = step.after
        if isinstance(event, Observe | Intervene):
            loop = loop_of(switch_session(state, event.session))
            yield place, event, event.session or (state.context, None), loop and loop.stage


of_sessions = of_states
