"""What a trajectory is made of: states, most of which are worked out only when they are read.

A state is ten times the size of the event that led to it, and a step always gives the same result.
So a long run keeps its events, and a state now and then to start from.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any
from weakref import WeakValueDictionary

import attrs

from affect.core.events import Event, Inspect, Step, step
from affect.core.state import State, now
from affect.core.transitions.decay import decay
from affect.errors import InvalidInput

_WHOLE, _STRIDE = 1000, 100  # a run keeps so many of its first states, and then one in so many


@attrs.frozen(eq=False, repr=False, weakref_slot=False)
class Moment:
    """A state, or an earlier moment and the event that leads on from it. Pickles hold these."""

    source: "State | Moment"
    event: Event | None
    time: datetime | timedelta
    action: str | None = None
    episode_id: str | None = None

    @property
    def is_kept(self) -> bool:
        return isinstance(self.source, State)

    def state(self) -> State:
        """The same object, for as long as anyone holds it."""
        moment, pending = self, []
        while isinstance(moment.source, Moment) and (known := _held.get(moment)) is None:
            pending.append(moment)
            moment = moment.source
        state = moment.source if isinstance(moment.source, State) else known
        for moment in reversed(pending):
            assert state is not None and moment.event is not None
            state = _held.setdefault(moment, step(state, moment.event).after)
            _recent.append(state)
        assert state is not None
        return state


Moments = tuple[Moment, ...]

_held: WeakValueDictionary[Moment, State] = WeakValueDictionary()
_recent: deque[State] = deque(maxlen=_STRIDE)  # so that a neighbour costs one step at most


def of_state(state: State) -> Moment:
    return Moment(state, None, now(state))


def of_steps(steps: Iterable[Step]) -> Iterator[Moment]:
    moment = None
    for number, made in enumerate(steps):
        state, event = made.after, made.event
        time = event.at if event.at and event.at == state.at else now(state)  # one object, not two
        # What happens in one person's conversation is not for another to read.
        is_hidden = state.audience and event.audience not in (None, state.audience)
        origin = () if is_hidden else (event.action, made.episode_id)
        if moment is None or number < _WHOLE or number % _STRIDE == 0:
            moment = Moment(state, None, time, *origin)
        else:
            moment = Moment(moment, event, time, *origin)
        yield moment


def in_order(given: Iterable[Moment]) -> Moments:
    moments = list(given)
    times: list[Any] = [moment.time for moment in moments]
    # A list often starts with State() and is dated on the way. Count back from the first date.
    if dated := next((n for n, time in enumerate(times) if isinstance(time, datetime)), 0):
        lived = max(times[:dated])
        for index, moment in enumerate(moments[:dated]):
            times[index] = at = times[dated] - (lived - times[index])
            moments[index] = attrs.evolve(moment, source=moment, event=Inspect(at=at), time=at)
    for index, (earlier, later) in enumerate(pairwise(times), 1):
        if isinstance(earlier, datetime) != isinstance(later, datetime) or later < earlier:
            raise InvalidInput(f"states must be in order of time, but state {index} goes back")
    return tuple(moments)


def offset(moments: Moments, moment: Moment) -> timedelta:
    """The time from the first of `moments` to one of them."""
    return moment.time - moments[0].time  # type: ignore[operator, return-value]


def duration(moments: Moments) -> timedelta:
    return offset(moments, moments[-1]) if moments else timedelta()


def count_until(moments: Moments, time: timedelta) -> int:
    """How many lie no later than `time` after the first."""
    return bisect_right(moments, time, key=lambda moment: offset(moments, moment))


def state_at(moments: Moments, time: timedelta) -> State:
    latest = moments[count_until(moments, time) - 1]
    return decay(latest.state(), time - offset(moments, latest))
