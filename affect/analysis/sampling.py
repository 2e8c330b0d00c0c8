"""Trajectories read along a time axis, as bands. One trajectory is a band of width zero."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from affect.analysis.moments import Run, duration, offset, state_at
from affect.analysis.tables import MEASURES
from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.reading import combine
from affect.core.records import DIMENSIONS, vector
from affect.core.state import State, current
from affect.core.stuck.stages import alarms, in_view
from affect.errors import InvalidInput

EVENT_LIMIT = 10_000  # more are thinned: a figure has far fewer pixels
PERCENTILES = (10, 50, 90)
FELT = "feelings."  # as in a DataFrame's columns: "curiosity" is a feeling and a dimension

_LAYERS = (*MEASURES, *(f"baseline_{name}" for name in DIMENSIONS))
_SHARED_TIMES = 60  # if a group's events come at no more distinct times, each is a sharp step
_JUST = timedelta(microseconds=1)
_AN_INSTANT_IS_SHOWN_FOR = timedelta(hours=12)
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))

Band = NDArray[numpy.float64]  # a row for each percentile, and a column for each time


class TimeAxis(NamedTuple):
    length: timedelta
    unit: timedelta
    label: str


def time_axis(runs: Sequence[Run], label: str = "") -> TimeAxis:
    """Fit an axis to all runs, each from its own start. An axis with a `label` keeps its unit."""
    if min(map(len, runs)) < 2:
        raise InvalidInput("an empty trajectory cannot be plotted")
    length = max(map(duration, runs)) or _AN_INSTANT_IS_SHOWN_FOR
    word, seconds = next((u for u in _UNITS if length.total_seconds() >= 3 * u[1]), _UNITS[-1])
    word, seconds = next((u for u in _UNITS if label.startswith(u[0])), (word, seconds))
    unit = word
    start, *others = {run[0].time for run in runs}
    # A log without times is replayed from the epoch, a date that would only puzzle.
    if isinstance(start, datetime) and start.timestamp() and not others:
        word = f"{word} since {start:%Y-%m-%d %H:%M} UTC"
    if label.startswith(unit) and label != word:  # the earlier lines began at another time
        word = unit
    return TimeAxis(length, timedelta(seconds=seconds), word)


class Sample:
    """One trajectory or a group, read at the same times, as each state's audience may see it.

    Attributes:
        times: In the unit of the axis.
        states: Those of the last trajectory, at each time.
        stuck: The share of the trajectories that are stuck, at each time.
        peaks: How high each feeling's band reaches. A feeling that is too rare is left out.
    """

    def __init__(self, title: str, runs: Sequence[Run], axis: TimeAxis, *, is_group: bool) -> None:
        self.title, self.runs, self.unit = title, runs, axis.unit
        offsets = _offsets(runs, (not is_group and duration(runs[0])) or axis.length)
        self.times = [each / axis.unit for each in offsets]
        self.stuck = numpy.zeros(len(offsets))
        # Only the levels above 0: there may be as many custom labels as there are events.
        self._levels: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._points = numpy.empty((len(runs), len(offsets), len(_LAYERS)))
        for run, points in zip(runs, self._points, strict=True):
            self.states = list(_states(run, offsets))
            self.stuck += [stage(state) is not None for state in self.states]
            for column, state in enumerate(self.states):
                affect, baseline = current(state), vector(state.temperament.baseline)
                points[column] = (
                    vector(affect.dimensions) + vector(state.mood.dimensions) + baseline
                )
                for label, level in combine(state, affect.feelings).items():
                    self._levels[label][column].append(level)
        self.stuck /= len(runs)
        rare = len(runs) * (100 - PERCENTILES[-1]) / 100 - 1  # fewer agents cannot reach the band
        common = (k for k, v in self._levels.items() if max(map(len, v.values())) >= rare)
        peaks = {label: self.band(FELT + label)[1:].max(axis=1).sum() for label in common}
        self.peaks: dict[str, float] = {label: peak for label, peak in peaks.items() if peak}

    def band(self, name: str) -> Band:
        """Return the band of a column, such as "mood_valence" or "feelings.joy"."""
        if name in _LAYERS:
            table = self._points[:, :, _LAYERS.index(name)]
        else:
            table = numpy.zeros(self._points.shape[:2])
            for column, levels in self._levels.get(name.removeprefix(FELT), {}).items():
                table[: len(levels), column] = levels
        is_one = len(table) == 1  # the same result, far sooner
        return table.repeat(3, axis=0) if is_one else numpy.percentile(table, PERCENTILES, axis=0)


def stage(state: State) -> str | None:
    """Return `inspect(state).stuck`, without the cost of the rest of a reading."""
    return next((alarm.stage for alarm in alarms(in_view(state))), None)


def _offsets(runs: Sequence[Run], length: timedelta) -> list[timedelta]:
    """Choose the times to read: a grid, and both sides of each event, to show it as a step."""
    steps = 1500 if len(runs) == 1 else 200 if len(runs) <= 500 else 100
    grid = {length * (number / steps) for number in range(steps + 1)}
    if len(runs) > 1:
        events = list({offset(run, moment) for run in runs for moment in run[1:]})
        if len(events) > _SHARED_TIMES:
            return sorted(grid)
    elif len(run := runs[0]) > EVENT_LIMIT + 1:  # only states that need not be worked out
        kept = [offset(run, each) for each in run if isinstance(each.source, State)]
        return sorted(grid.union(kept[:: len(kept) // EVENT_LIMIT + 1]))
    else:
        events = [offset(run, moment) for moment in run[1:]]
    return sorted(
        [*grid.union(time - _JUST for time in events if time).difference(events), *events]
    )


def _states(run: Run, offsets: list[timedelta]) -> Iterator[State]:
    """Yield the state at each time. A time that repeats gives each event of that instant."""
    for time, repeats in groupby(offsets):
        for back in reversed(range(len(list(repeats)))):
            yield visible_to_audience(state_at(run, time, back))
