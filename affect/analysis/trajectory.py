"""A run of states over time."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from math import isfinite
from numbers import Real
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import attrs

from affect import logs
from affect._util import checks, needs
from affect.analysis import moments
from affect.analysis.moments import Moment, Run
from affect.analysis.tables import frame, is_frame, records, row
from affect.core.events import Event, Step
from affect.core.readings.bonds import bond, bonds
from affect.core.state import BOND_LIMIT, State
from affect.errors import InvalidInput
from affect.logs.own import Logged
from affect.views.text import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

Events: TypeAlias = "Iterable[Event | Mapping[str, Any]] | DataFrame | str | os.PathLike[str]"

_SAMPLE_LIMIT = 1_000_000


def _of_states(given: Iterable[State]) -> Run:
    if isinstance(given, Trajectory):
        return given._run
    if not isinstance(given, Iterable):
        raise InvalidInput(f"a trajectory is made of states, got {checks.shown(given)}")
    states = (checks.instance("each of states", state, State) for state in given)
    return moments.from_first(map(moments.of_state, states))


@attrs.frozen(eq=False, repr=False, getstate_setstate=False)
class Trajectory(Sequence[State]):
    """An immutable sequence of states in order of time, from `replay` or from a list of states.

    A time is an aware datetime, or a timedelta from the start: a replay's `start`, or the first
    state of a list or a slice. Rows and plots show each state as that state's audience may see it.
    Two trajectories are equal if their states are.
    """

    __module__ = "affect"  # what a pickle names

    _run: Run = attrs.field(alias="states", converter=_of_states)

    def __len__(self) -> int:
        return max(len(self._run) - 1, 0)

    def __iter__(self) -> Iterator[State]:
        return map(Moment.state, self._run[1:])

    @overload
    def __getitem__(self, index: int) -> State: ...
    @overload
    def __getitem__(self, index: slice) -> "Trajectory": ...
    def __getitem__(self, index: int | slice) -> "State | Trajectory":
        places = range(1, len(self._run))[index]
        if isinstance(places, int):
            return self._run[places].state()
        if places.step != 1:
            return _made_of(moments.from_first(self._run[n].without_event() for n in places))
        chosen = self._run[places.start : places.stop]
        return _made_of(chosen[:1] + chosen)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Trajectory):
            return NotImplemented
        pairs = zip(self._run[1:], other._run[1:], strict=True)
        return len(self) == len(other) and all(a is b or a.state() == b.state() for a, b in pairs)

    def __hash__(self) -> int:
        return hash((len(self), *self[:1], *self[-1:]))

    def __repr__(self) -> str:
        length = f" over {span(self.duration)}" if self else ""
        return f"<Trajectory of {len(self):,} state{'' if len(self) == 1 else 's'}{length}>"

    def __getstate__(self) -> dict[str, Any]:
        return moments.as_data(self._run)

    def __setstate__(self, data: dict[str, Any]) -> None:
        if "_states" in data:  # format 3
            run = _of_states(data["_states"])
        elif "_moments" in data:  # formats 4 and 5, which kept only some of the events
            run = moments.from_first(map(Moment.without_event, data["_moments"]))
        else:
            run = moments.from_data(data)
        object.__setattr__(self, "_run", run)

    @property
    def duration(self) -> timedelta:
        """The time from the start to the last state."""
        return moments.duration(self._run)

    def at(self, time: datetime | timedelta) -> State:
        """Return the exact state at any time from the start on, after all events up to then."""
        return moments.state_at(self._run, self._since_start(time))

    def sample(self, step: timedelta, *, until: datetime | timedelta | None = None) -> "Trajectory":
        """Return the states at every `step` from the start, up to the last state or to `until`."""
        if checks.instance("step", step, timedelta) <= timedelta():
            raise InvalidInput(f"step must be longer than zero, got {step}")
        steps = self._since_start(self.duration if until is None else until) // step
        if steps >= _SAMPLE_LIMIT:
            raise InvalidInput(
                f"step can give at most {_SAMPLE_LIMIT:,} samples, but gives {steps + 1:,}"
            )
        return Trajectory(self.at(step * number) for number in range(steps + 1))

    def fork(
        self, events: Events, *, at: datetime | timedelta | None = None, keep: bool = False
    ) -> "Trajectory":
        """Ask "what if?": follow this trajectory up to `at`, or to its end, and then play `events`.

        With `keep`, its later events still happen, each at its time and to the episode that it
        meant, and `at` defaults to the time of the first of `events`.
        """
        log = _read(events, None)
        if checks.flag("keep", keep) and (log := list(log)) and at is None:
            at = log[0].event.at
        time = self._since_start(self.duration if at is None else at)
        shared = self._run[: moments.count_until(self._run, time)]
        steps = self._replayed(log, time) if keep else logs.play(log, self.at(time), shared[0].time)
        return _made_of(moments.dated((*shared, *moments.of_steps(steps))))

    def rows(self) -> list[dict[str, Any]]:
        """Return a plain dict for each state, all with the same keys.

        `action` and `episode_id` say what led to the state. Without an event, both are None.
        """
        return [
            row(each.state(), each.action, each.episode_id) | {"at": self._time_of(each)}
            for each in self._run[1:]
        ]

    def to_frame(self) -> "DataFrame":
        """Return the rows as a pandas DataFrame, with a column for each feeling and tendency."""
        return frame(self.rows())

    def bond_rows(self, *, people: Sequence[str] | None = None) -> list[dict[str, Any]]:
        """Return a plain dict for each bond of each state: `at`, and the fields of a `Bond`.

        With `people`, each state has a row for each of them, known or not, and for nobody else.
        """
        names = _names(people)
        rows = []
        for moment, state in zip(self._run[1:], self, strict=True):
            found = bonds(state) if names is None else (bond(state, name) for name in names)
            rows += [{"at": self._time_of(moment), **attrs.asdict(each)} for each in found]
        return rows

    def plot(
        self,
        *others: "Trajectory",
        labels: Sequence[str | float] | None = None,
        only: str | Sequence[str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw feelings and dimensions over time, beside `others` if given, with matplotlib.

        Args:
            others: More trajectories. With more than eight in all, those with the same label are
                drawn as a median and a band.
            labels: A text or a number for each trajectory, this one first.
            only: A feeling or dimension, or several, such as "anger" or "mood_valence". Each gets
                one panel, in which the trajectories are overlaid. "curiosity" is the dimension, and
                "feelings.curiosity" the feeling.
            ax: Axes of your own to draw into. Without `only`, they get the strongest feelings.
        """
        with needs("plot"):
            from affect.analysis.plot import plot

        runs = [checks.instance("each trajectory", x, Trajectory)._run for x in (self, *others)]
        if labels is None:
            return plot([("", [run]) for run in runs], only, ax)
        if isinstance(labels, str) or len(labels) != len(runs):
            raise InvalidInput(f"labels must be a list of {len(runs)}, got {checks.shown(labels)}")
        pairs = zip(labels, runs, strict=True)
        return plot([(check_label("a label", label), [run]) for label, run in pairs], only, ax)

    def plot_bonds(self, *, people: Sequence[str] | None = None) -> "Figure":
        """Draw liking, trust and familiarity over time, for up to eight `people`.

        By default they are those whose bonds grew strongest.
        """
        with needs("plot"):
            from affect.analysis.plot import plot_bonds

        return plot_bonds(self._run, _names(people))

    def _replayed(self, log: Iterable[Logged], time: timedelta) -> Iterator[tuple[Logged, Step]]:
        """Play a log from `time`, merged with this trajectory's own later events."""
        run, start, state = self._run, self._run[0].time, self.at(time)
        queue: list[tuple[timedelta, Logged, str | None]] = []
        for number in range(moments.count_until(run, time), len(run)):
            event, offset = run[number].event, moments.offset(run, run[number])
            if event is None:
                raise InvalidInput("keep needs the later events, so fork what `replay` returned")
            if isinstance(event.at, timedelta):  # it was recorded as the state's elapsed time
                own = event.at - start if isinstance(start, timedelta) else offset
                event = attrs.evolve(event, at=max(own, timedelta()))
            queue.append((offset, Logged(f"kept event {number}", event), run[number].episode_id))
        for logged in log:
            time = max(time, self._since_start(logged.event.at or time))
            queue.append((time, logged, None))
        queue.sort(key=itemgetter(0))

        # An insertion shifts the later ids. A digest cannot tell two episodes of one cause apart,
        # and an evicted episode has none, so follow each old id to its new one.
        new_ids: dict[str | None, str] = {}
        renamed = (_with_id(logged, new_ids.get(old_id)) for _, logged, old_id in queue)
        for (*_, old_id), played in zip(queue, logs.play(renamed, state, start), strict=True):
            if old_id and (new_id := played[1].episode_id):
                new_ids[old_id] = new_id
            yield played

    def _time_of(self, moment: Moment) -> datetime | timedelta:
        is_dated = isinstance(moment.time, datetime)
        return moment.time if is_dated else moments.offset(self._run, moment)

    def _since_start(self, time: datetime | timedelta) -> timedelta:
        if not self._run:
            raise InvalidInput("the trajectory is empty")
        start = self._run[0].time
        if isinstance(time, timedelta):
            offset = time
        elif isinstance(start, timedelta):
            raise InvalidInput("the trajectory is undated, so a time must be a timedelta")
        else:
            offset = checks.instant("time", time) - start
        if offset < timedelta():
            raise InvalidInput(f"time cannot lie before the start at {start}, got {time}")
        return offset


def _made_of(run: Run) -> Trajectory:
    trajectory = object.__new__(Trajectory)
    object.__setattr__(trajectory, "_run", run)
    return trajectory


def _with_id(logged: Logged, episode_id: str | None) -> Logged:
    event: Any = logged.event
    if episode_id and hasattr(event, "episode_id"):
        return logged._replace(event=attrs.evolve(event, episode_id=episode_id))
    return logged


def check_label(field: str, value: object) -> object:
    """Check the name of a trajectory or a group. A number stays a number."""
    return value if isinstance(value, Real) and isfinite(value) else checks.name(field, value)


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
    steps = logs.play(_read(events, format), checks.instance("start", start, State))
    return _made_of(moments.dated((moments.of_state(start), *moments.of_steps(steps))))


def _read(events: Events, format: str | None) -> Iterable[Logged]:
    if isinstance(events, str | os.PathLike):
        return logs.from_path(events, format)
    if format is not None:
        raise InvalidInput("format goes with a path, not with a list of events")
    if isinstance(events, Mapping) or not isinstance(events, Iterable):
        raise InvalidInput(f"events must be a list of events or a path, got {checks.shown(events)}")
    return logs.from_items(records(events) if is_frame(events) else events)
