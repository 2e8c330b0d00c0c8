"""What a trajectory is made of: states, most of which are worked out only when they are read.

A state is ten times the size of the event that led to it, and a step always gives the same result.
So a long run keeps its events, and a state now and then to start from.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

import attrs

from affect.core.bonds import StoredBond
from affect.core.events import Event, Step
from affect.core.migrations import VERSION
from affect.core.records import Episode
from affect.core.sessions import Session
from affect.core.state import State, between, now
from affect.core.step import step
from affect.core.transitions.decay import decay
from affect.core.unchecked import edit_state
from affect.errors import InvalidInput
from affect.formats import codec

_WHOLE, _STRIDE = 1000, 100  # a run keeps its first 1,000 states, and then every hundredth
_SHARED = {"episodes": Episode, "sessions": Session, "ties": StoredBond}  # by neighbouring states


@attrs.define(eq=False, repr=False, weakref_slot=False)
class Moment:
    """A state, or the moment before it, and the event that led to it. Old pickles hold these."""

    source: "State | Moment"
    event: Event | None  # as its step recorded it
    time: datetime | timedelta
    action: str | None = None
    episode_id: str | None = None

    def state(self) -> State:
        """Return the state. It is the same object for as long as anyone holds it."""
        source = self.source
        if isinstance(source, State) and (source.at or isinstance(self.time, timedelta)):
            return source
        if (state := _held.get(self)) is None:
            if isinstance(source, State):
                state = source
            else:
                state = step(source.state(), self.event).after if self.event else source.state()
            if state.at is None and isinstance(self.time, datetime):  # see `dated`
                state = decay(state, self.time)
            _recent.append(state := _held.setdefault(self, state))
        return state

    def without_event(self) -> "Moment":
        """Return this moment for a run that lacks the one before it."""
        source = self.source if isinstance(self.source, State) else self
        return attrs.evolve(self, source=source, event=None)


Run = tuple[Moment, ...]  # the start, and then a moment for each state of a trajectory

_held: WeakValueDictionary[Moment, State] = WeakValueDictionary()
_recent: deque[State] = deque(maxlen=_STRIDE)  # so that a neighbour costs one step at most


def of_state(state: State) -> Moment:
    return Moment(state, None, now(state))


def of_steps(steps: Iterable[tuple[object, Step]]) -> Iterator[Moment]:
    moment = None
    for number, (_, made) in enumerate(steps):
        state, event = made.after, made.event
        time = event.at if event.at and event.at == state.at else now(state)  # one object, not two
        source = moment if moment and number >= _WHOLE and number % _STRIDE else state
        moment = Moment(source, event, time, event.action, made.episode_id)
        if state.audience and event.audience not in (None, state.audience):
            moment.action = moment.episode_id = None  # another person's conversation
        yield moment


def dated(moments: Iterable[Moment]) -> Run:
    """Date the moments that come before the first date, by counting back from it."""
    run = tuple(moments)
    if not run or isinstance(run[0].time, datetime) or isinstance(run[-1].time, timedelta):
        return run
    first = next(n for n, moment in enumerate(run) if isinstance(moment.time, datetime))
    date, lived = run[first].time, run[first - 1].time
    earlier = (attrs.evolve(each, time=date - between(each.time, lived)) for each in run[:first])
    return (*earlier, *run[first:])


def from_first(moments: Iterable[Moment]) -> Run:
    """Make a run that starts at the first of these moments, which must be in order of time."""
    run = dated(moments)
    for index, (a, b) in enumerate(pairwise(each.time for each in run), 1):
        if isinstance(a, datetime) != isinstance(b, datetime) or between(a, b).days < 0:
            raise InvalidInput(f"states must be in order of time, but state {index} goes back")
    return run[:1] + run


def offset(run: Run, moment: Moment) -> timedelta:
    return between(run[0].time, moment.time)


def duration(run: Run) -> timedelta:
    return offset(run, run[-1]) if run else timedelta()


def count_until(run: Run, time: timedelta) -> int:
    """Count the moments up to `time` after the start, the start among them."""
    return bisect_right(run, run[0].time + min(time, duration(run)), key=attrgetter("time"))


def state_at(run: Run, time: timedelta, back: int = 0) -> State:
    """Return the state at `time` after the start, before the last `back` events of that instant."""
    latest = run[count_until(run, time) - 1 - back]
    return decay(latest.state(), time - offset(run, latest))


def as_data(run: Run) -> dict[str, Any]:
    """Turn a run into data for a pickle. A record that many states hold is written once."""
    rows: list[tuple[Any, ...]] = []
    places: dict[Moment, int] = {}
    written: dict[int, object] = {}

    def once(record: object) -> object:
        if id(record) not in written:
            written[id(record)] = codec.unstructure(record)
        return written[id(record)]

    def write(state: State) -> dict[str, Any]:
        data = codec.write(edit_state(state, **dict.fromkeys(_SHARED, ())))
        shared = {name: [*map(once, getattr(state, name))] for name in _SHARED}
        return data | shared | {"temperament": once(state.temperament)}

    def place(each: Moment) -> int:
        if each not in places:
            source = write(each.source) if isinstance(each.source, State) else place(each.source)
            places[each] = len(rows)
            rows.append((source, each.event, each.time, each.action, each.episode_id))
        return places[each]

    return {"run": [*map(place, run)], "moments": rows}


def from_data(data: dict[str, Any]) -> Run:
    found: list[Moment] = []
    records: dict[int, object] = {}

    def once(fields: dict[str, Any], kind: type) -> object:
        if id(fields) not in records:
            records[id(fields)] = codec.read(fields | {"version": VERSION}, kind)
        return records[id(fields)]

    def read(fields: dict[str, Any]) -> State:
        if fields["version"] != VERSION:  # a migration needs the whole state
            return codec.read(fields, State)
        shared = {k: tuple(once(each, kind) for each in fields[k]) for k, kind in _SHARED.items()}
        return edit_state(codec.read(fields | dict.fromkeys(_SHARED, ()), State), **shared)

    for source, *rest in data["moments"]:
        found.append(Moment(found[source] if isinstance(source, int) else read(source), *rest))
    return tuple(found[place] for place in data["run"])
