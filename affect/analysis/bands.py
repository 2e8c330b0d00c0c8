"""A group of trajectories, summed up at each time as a median and a band around it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from affect.analysis import drawing
from affect.analysis.moments import Moments, offset, state_at
from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.reading import combine
from affect.core.records import DIMENSIONS, vector
from affect.core.state import current

_FINE, _COARSE, _CROWD = 200, 100, 500  # points at which each is read: fewer in a crowd
_SHARED_TIMES = 60  # if events come at no more distinct times, each is drawn as a sharp step
_JUST = timedelta(microseconds=1)
PERCENTILES = (10, 50, 90)
STYLE: dict[str, Any] = {"alpha": 0.2, "lw": 0}

Band = NDArray[numpy.float64]  # a row for each percentile, and a column for each time


class Summary(NamedTuple):
    feelings: dict[str, Band]
    affect: list[Band]  # for each dimension
    mood: list[Band]
    stuck: NDArray[numpy.float64]  # the share of the group, at each time


def offsets(runs: Sequence[Moments], length: timedelta) -> list[timedelta]:
    """Choose the times at which to read the trajectories."""
    steps = _FINE if len(runs) <= _CROWD else _COARSE
    grid = {length * (number / steps) for number in range(steps + 1)}
    events: set[timedelta] = set()
    for run in runs:
        events.update(offset(run, moment) for moment in run)
        if len(events) > _SHARED_TIMES:
            return sorted(grid)
    return sorted(grid | events | {time - _JUST for time in events if time})


def summarise(runs: Sequence[Moments], offsets: list[timedelta]) -> Summary:
    points = numpy.empty((len(runs), len(offsets), 2 * len(DIMENSIONS)))
    stuck = numpy.zeros(len(offsets))
    # Only the levels above 0: there may be as many custom labels as there are events.
    levels: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, run in enumerate(runs):
        for column, time in enumerate(offsets):
            state = visible_to_audience(state_at(run, time))
            affect = current(state)
            points[number, column] = vector(affect.dimensions) + vector(state.mood.dimensions)
            stuck[column] += drawing.stuck(state) is not None
            for label, level in combine(state, affect.feelings).items():
                levels[label][column].append(level)

    feelings = {}
    for label, columns in levels.items():
        if 100 * (max(map(len, columns.values())) + 1) < len(runs) * (100 - PERCENTILES[-1]):
            continue  # too rare to reach the band
        table = numpy.zeros((len(runs), len(offsets)))
        for column, values in columns.items():
            table[: len(values), column] = values
        if (band := numpy.percentile(table, PERCENTILES, axis=0)).any():
            feelings[label] = band
    bands = list(numpy.percentile(points, PERCENTILES, axis=0).transpose(2, 0, 1))
    count = len(DIMENSIONS)
    return Summary(feelings, bands[:count], bands[count:], stuck / len(runs))
