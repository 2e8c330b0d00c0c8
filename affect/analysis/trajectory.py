"""A run of states over time."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import TYPE_CHECKING, Any, overload

import attrs

from affect.core import checks
from affect.core.decay import decay
from affect.core.errors import InvalidInput
from affect.core.events import Event
from affect.core.extras import needs
from affect.core.state import State, now
from affect.formats import log
from affect.views.rows import row
from affect.views.text import span

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Events = Iterable[Event | Mapping[str, Any]] | str | os.PathLike[str]

_SAMPLE_LIMIT = 1_000_000


def _in_order(given: Iterable[State]) -> tuple[State, ...]:
    if not isinstance(given, Iterable):
        raise InvalidInput(f"a trajectory is made of states, got {checks.shown(given)}")
    states = [checks.instance("each of states", state, State) for state in given]
    # A list often starts with State() and is dated on the way. Count back from the first date.
    dated = next((index for index, state in enumerate(states) if state.at is not None), 0)
    if dated and (at := states[dated].at) is not None:
        lived = max(state.elapsed for state in states[:dated])
        states[:dated] = [decay(state, at - (lived - state.elapsed)) for state in states[:dated]]
    for index, (earlier, later) in enumerate(pairwise(states), 1):
        if (earlier.at is not None and (later.at is None or later.at < earlier.at)) or (
            later.elapsed < earlier.elapsed
        ):
            raise InvalidInput(f"states must be in order of time, but state {index} goes back")
    return tuple(states)


@attrs.frozen(repr=False)
class Trajectory(Sequence[State]):
    """An immutable sequence of states in order of time. `replay` makes one, as can any list.

    Its methods take a time as an aware datetime, or as a timedelta from the first state.
    """

    _states: tuple[State, ...] = attrs.field(converter=_in_order)

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[State]:
        return iter(self._states)

    @overload
    def __getitem__(self, index: int) -> State: ...
    @overload
    def __getitem__(self, index: slice) -> "Trajectory": ...
    def __getitem__(self, index: int | slice) -> "State | Trajectory":
        return Trajectory(self._states[index]) if isinstance(index, slice) else self._states[index]

    def __repr__(self) -> str:
        length = f" over {span(self.duration)}" if self else ""
        return f"<Trajectory of {len(self):,} state{'' if len(self) == 1 else 's'}{length}>"

    @property
    def duration(self) -> timedelta:
        """The time from the first state to the last."""
        return self._offset(self[-1]) if self else timedelta()

    def at(self, time: datetime | timedelta) -> State:
        """The exact state at any time from the first state on, after all events up to then."""
        offset = self._since_start(time)
        latest = self[bisect_right(self._states, offset, key=self._offset) - 1]
        return decay(latest, offset - self._offset(latest))

    def sample(self, step: timedelta, *, until: datetime | timedelta | None = None) -> "Trajectory":
        """The states at every `step` from the first, up to the last or to `until`."""
        if checks.instance("step", step, timedelta) <= timedelta():
            raise InvalidInput(f"step must be longer than zero, got {step}")
        steps = self._since_start(self.duration if until is None else until) // step
        if steps >= _SAMPLE_LIMIT:
            raise InvalidInput(
                f"step can give at most {_SAMPLE_LIMIT:,} samples, but gives {steps + 1:,}"
            )
        return Trajectory(self.at(step * number) for number in range(steps + 1))

    def fork(self, events: Events, *, at: datetime | timedelta | None = None) -> "Trajectory":
        """What if? This trajectory up to `at`, or to its end, and then `events` instead."""
        offset = self._since_start(self.duration if at is None else at)
        shared = self._states[: bisect_right(self._states, offset, key=self._offset)]
        return Trajectory((*shared, *replay(events, start=self.at(offset))))

    def rows(self) -> list[dict[str, Any]]:
        """A plain dict for each state, all with the same keys."""
        return [row(state) for state in self]

    def to_frame(self) -> "DataFrame":
        """The rows as a pandas DataFrame, with a column for each feeling and each tendency."""
        with needs("pandas"):
            import pandas
        frame = pandas.json_normalize(self.rows())
        return frame.fillna({column: 0.0 for column in frame.columns if "." in column})

    def plot(self, *others: "Trajectory", labels: Sequence[str] | None = None) -> "Figure":
        """Draw feelings and dimensions over time, beside `others` if given, with matplotlib."""
        with needs("plot"):
            from affect.analysis.plot import plot

        return plot((self, *others), labels)

    def _offset(self, state: State) -> timedelta:
        first = self._states[0]
        if state.at is None or first.at is None:
            return state.elapsed - first.elapsed
        return state.at - first.at

    def _since_start(self, time: datetime | timedelta) -> timedelta:
        if not self:
            raise InvalidInput("the trajectory is empty")
        first = self[0]
        if isinstance(time, timedelta):
            offset = time
        elif first.at is None:
            raise InvalidInput("the trajectory is undated, so a time must be a timedelta")
        else:
            offset = checks.instant("time", time) - first.at
        if offset < timedelta():
            raise InvalidInput(f"time cannot lie before the start at {now(first)}, got {time}")
        return offset


def replay(events: Events, start: State = State()) -> Trajectory:  # noqa: B008
    """The states that `start` goes through, one after each event.

    `events` are mappings in the log format, or the path of a JSON Lines file of them. A bad one
    raises InvalidInput with its number.
    """
    checks.instance("start", start, State)
    if isinstance(events, str | os.PathLike):
        with open(os.path.expanduser(events), "rb") as file:
            return Trajectory(step.after for step in log.play(log.from_lines(file), start))
    if isinstance(events, Mapping) or not isinstance(events, Iterable):
        raise InvalidInput(f"events must be a list of events or a path, got {checks.shown(events)}")
    return Trajectory(step.after for step in log.play(log.from_items(events), start))
