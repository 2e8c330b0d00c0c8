"""Trajectories read along a time axis, as bands. One trajectory is a band of width zero."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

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
        times: In `unit`, up to `length`.
        states: With `keep_states`, the one trajectory's state at each time.
        stuck: The share of the trajectories that are stuck, at each time.
        peaks: How high each feeling's band reaches. A feeling that is too rare is left out.
    """

    def __init__(
        self, title: str, runs: list[Run], length: timedelta, unit: timedelta, keep_states: bool
    ) -> None:
        self.title, self.runs, self.unit = title, runs, unit
        offsets = _offsets(runs, length)
        self.times = [each / unit for each in offsets]
        self.states: list[State] = []
        # Each level above 0, and its place: there may be as many custom labels as events.
        self._levels: dict[str, tuple[Any, Any]] = defaultdict(lambda: (array("q"), array("d")))
        points = array("d")
        for place, state in enumerate(state for run in runs for state in _states(run, offsets)):
            affect = current(state)
            for layer in (affect.dimensions, state.mood.dimensions, state.temperament.baseline):
                points.extend(vector(layer))
            points.append(stage(state) is not None)
            for label, level in combine(state, *affect._columns).items():
                self._levels[label][0].append(place)
                self._levels[label][1].append(level)
            if keep_states:
                self.states.append(state)
        self._points = numpy.reshape(points, (len(runs), len(offsets), -1))
        self.stuck = self._points[:, :, -1].mean(axis=0)
        rare = len(runs) * (100 - PERCENTILES[-1]) / 100 - 1  # so few at once cannot reach the band
        columns = ((k, numpy.remainder(at, len(offsets))) for k, (at, _) in self._levels.items())
        common = [label for label, each in columns if numpy.bincount(each).max() >= rare]
        peaks = {label: self.band(FELT + label)[1:].max(axis=1).sum() for label in common}
        self.peaks: dict[str, float] = {label: peak for label, peak in peaks.items() if peak}

    def band(self, name: str) -> Band:
        """Return the band of a column, such as "mood_valence" or "feelings.joy"."""
        if name in _LAYERS:
            table = self._points[:, :, _LAYERS.index(name)]
        else:
            table = numpy.zeros(self._points.shape[:2])
            table.put(*self._levels[name.removeprefix(FELT)])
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
