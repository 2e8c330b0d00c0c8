"""A run of states over time."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import attrs

from affect import logs
from affect._util import checks, needs
from affect.analysis import moments
from affect.analysis.frames import frame, is_frame, records
from affect.analysis.moments import Moment, Moments
from affect.core.events import Event
from affect.core.readings.bonds import bond, bonds
from affect.core.state import BOND_LIMIT, State
from affect.errors import InvalidInput
from affect.logs.own import Logged
from affect.views.rows import row
from affect.views.text import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

Events: TypeAlias = "Iterable[Event | Mapping[str, Any]] | DataFrame | str | os.PathLike[str]"

_SAMPLE_LIMIT = 1_000_000


def _of_states(given: Iterable[State]) -> Moments:
    if isinstance(given, Trajectory):
        return given._moments
    if not isinstance(given, Iterable):
        raise InvalidInput(f"a trajectory is made of states, got {checks.shown(given)}")
    states = (checks.instance("each of states", state, State) for state in given)
    return moments.in_order(map(moments.of_state, states))


@attrs.frozen(eq=False, repr=False, getstate_setstate=False)
class Trajectory(Sequence[State]):
    """An immutable sequence of states in order of time, from `replay` or from a list of states.

    Its methods take a time as an aware datetime, or as a timedelta from the first state. Its rows
    and plots show each state as that state's audience may see it. Two trajectories are equal if
    their states are.
    """

    _moments: Moments = attrs.field(alias="states", converter=_of_states)

    def __len__(self) -> int:
        return len(self._moments)

    def __iter__(self) -> Iterator[State]:
        return map(Moment.state, self._moments)

    @overload
    def __getitem__(self, index: int) -> State: ...
    @overload
    def __getitem__(self, index: slice) -> "Trajectory": ...
    def __getitem__(self, index: int | slice) -> "State | Trajectory":
        if not isinstance(index, slice):
            return self._moments[index].state()
        chosen = self._moments[index]
        return _made_of(moments.in_order(chosen) if (index.step or 1) < 0 else chosen)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Trajectory):
            return NotImplemented
        pairs = zip(self._moments, other._moments, strict=True)
        return len(self) == len(other) and all(a is b or a.state() == b.state() for a, b in pairs)

    def __hash__(self) -> int:
        return hash((len(self), *self[:1], *self[-1:]))

    def __repr__(self) -> str:
        length = f" over {span(self.duration)}" if self else ""
        return f"<Trajectory of {len(self):,} state{'' if len(self) == 1 else 's'}{length}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"_moments": self._moments}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        is_old = "_states" in fields  # as format 3 pickled it
        found = _of_states(fields["_states"]) if is_old else fields["_moments"]
        object.__setattr__(self, "_moments", found)

    @property
    def duration(self) -> timedelta:
        """The time from the first state to the last."""
        return moments.duration(self._moments)

    def at(self, time: datetime | timedelta) -> State:
        """Return the exact state at any time from the start on, after all events up to then."""
        return moments.state_at(self._moments, self._since_start(time))

    def sample(self, step: timedelta, *, until: datetime | timedelta | None = None) -> "Trajectory":
        """Return the states at every `step` from the first, up to the last or to `until`."""
        if checks.instance("step", step, timedelta) <= timedelta():
            raise InvalidInput(f"step must be longer than zero, got {step}")
        steps = self._since_start(self.duration if until is None else until) // step
        if steps >= _SAMPLE_LIMIT:
            raise InvalidInput(
                f"step can give at most {_SAMPLE_LIMIT:,} samples, but gives {steps + 1:,}"
            )
        return Trajectory(self.at(step * number) for number in range(steps + 1))

    def fork(self, events: Events, *, at: datetime | timedelta | None = None) -> "Trajectory":
        """Ask "what if?": keep this trajectory up to `at`, or to its end, and then play `events`.

        An event's timedelta counts from this trajectory's first state, as `at` does.
        """
        offset = self._since_start(self.duration if at is None else at)
        shared = self._moments[: moments.count_until(self._moments, offset)]
        branch = _played(_read(events, None), self.at(offset), shared[0].time)
        is_dated = isinstance(shared[0].time, datetime)
        return _made_of(shared + branch if is_dated else moments.in_order(shared + branch))

    def rows(self) -> list[dict[str, Any]]:
        """Return a plain dict for each state, all with the same keys.

        `action` and `episode_id` say what led to the state. Without an event, both are None.
        """
        return list(self._rows())

    def to_frame(self) -> "DataFrame":
        """Return the rows as a pandas DataFrame, with a column for each feeling and tendency."""
        return frame(self._rows())

    def bond_rows(self, *, people: Sequence[str] | None = None) -> list[dict[str, Any]]:
        """Return a plain dict for each bond of each state: `at`, and the fields of a `Bond`.

        With `people`, each state has a row for each of them, known or not, and for nobody else.
        """
        names = _names(people)
        rows = []
        for moment, state in zip(self._moments, self, strict=True):
            found = bonds(state) if names is None else (bond(state, name) for name in names)
            rows += [{"at": moment.time, **attrs.asdict(each)} for each in found]
        return rows

    def plot(
        self,
        *others: "Trajectory",
        labels: Sequence[str] | None = None,
        only: str | Sequence[str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw feelings and dimensions over time, beside `others` if given, with matplotlib.

        Args:
            others: More trajectories. With more than eight in all, those with the same label are
                drawn as a median and a band.
            labels: One for each trajectory, this one first.
            only: A feeling or dimension, or several, such as "anger" or "mood_valence". Each gets
                one panel, in which the trajectories are overlaid. "curiosity" is the dimension, and
                "feelings.curiosity" the feeling.
            ax: Axes of your own to draw into. Without `only`, they get the strongest feelings.
        """
        with needs("plot"):
            from affect.analysis.plot import plot

        trajectories = (checks.instance("each trajectory", each, Trajectory) for each in others)
        return plot([each._moments for each in (self, *trajectories)], labels, only, ax)

    def plot_bonds(self, *, people: Sequence[str] | None = None) -> "Figure":
        """Draw liking, trust and familiarity over time, for up to eight `people`.

        By default they are those whose bonds grew strongest.
        """
        with needs("plot"):
            from affect.analysis.bond_plot import plot_bonds

        return plot_bonds(self._moments, _names(people))

    def _rows(self) -> Iterator[dict[str, Any]]:
        return (row(each.state(), each.action, each.episode_id) for each in self._moments)

    def _since_start(self, time: datetime | timedelta) -> timedelta:
        if not self:
            raise InvalidInput("the trajectory is empty")
        start = self._moments[0].time
        if isinstance(time, timedelta):
            offset = time
        elif isinstance(start, timedelta):
            raise InvalidInput("the trajectory is undated, so a time must be a timedelta")
        else:
            offset = checks.instant("time", time) - start
        if offset < timedelta():
            raise InvalidInput(f"time cannot lie before the start at {start}, got {time}")
        return offset


def _made_of(ordered: Moments) -> Trajectory:
    trajectory = Trajectory(())
    object.__setattr__(trajectory, "_moments", ordered)
    return trajectory


def _played(log: Iterable[Logged], start: State, origin: datetime | timedelta | None) -> Moments:
    return moments.in_order(moments.of_steps(step for _, step in logs.play(log, start, origin)))


def _names(people: Sequence[str] | None) -> list[str] | None:
    if people is None:
        return None
    given = checks.several("people", people, str, BOND_LIMIT)
    return list(dict.fromkeys(checks.name("each of people", name) for name in given))


def replay(events: Events, start: State = State(), *, format: str | None = None) -> Trajectory:  # noqa: B008
    """Play events from `start`, and return the state after each one.

    `events` are records of `affect.events`, mappings in the log format, a DataFrame with such a
    mapping in each row, or the path of any log that `read_log` reads, with its `format`. An event's
    `at` may be a timedelta from `start`. A bad event raises InvalidInput with its place.
    """
    return _made_of(_played(_read(events, format), checks.instance("start", start, State), None))


def _read(events: Events, format: str | None) -> Iterable[Logged]:
    if isinstance(events, str | os.PathLike):
        return logs.from_path(events, format)
    if format is not None:
        raise InvalidInput("format goes with a path, not with a list of events")
    if isinstance(events, Mapping) or not isinstance(events, Iterable):
        raise InvalidInput(f"events must be a list of events or a path, got {checks.shown(events)}")
    return logs.from_items(records(events) if is_frame(events) else events)
