"""Groups of trajectories as a matplotlib figure: for each a median, and a band around it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from affect.analysis import drawing
from affect.analysis.drawing import GREY, SERIES
from affect.analysis.moments import Moments, offset, state_at
from affect.core.errors import InvalidInput
from affect.core.readings.audiences import seen
from affect.core.readings.reading import combine
from affect.core.records import DIMENSIONS, vector
from affect.core.state import current
from affect.views.text import plain

_FINE, _COARSE, _CROWD = 200, 100, 500  # points at which each is read: fewer in a crowd
_SHARED_TIMES = 60  # if events come at no more distinct times, each is drawn as a sharp step
_JUST = timedelta(microseconds=1)
_PERCENTILES = (10, 50, 90)
_BAND: dict[str, Any] = {"alpha": 0.2, "lw": 0}

Band = NDArray[numpy.float64]  # a row for each percentile, and a column for each time


class _Summary(NamedTuple):
    feelings: dict[str, Band]
    affect: list[Band]  # for each dimension
    mood: list[Band]
    stuck: NDArray[numpy.float64]  # the share of the group, at each time


def plot_bands(groups: Mapping[str, Sequence[Moments]]) -> Figure:
    if len(groups) > len(SERIES):
        raise InvalidInput(
            f"at most {len(SERIES)} groups fit in a plot, got {len(groups)}; "
            "give the trajectories that belong together the same name"
        )
    runs = [run for group in groups.values() for run in group]
    axis = drawing.time_axis(runs)
    offsets = _offsets(runs, axis.length)
    times = [each / axis.unit for each in offsets]
    summaries = {name: _summary(group, offsets) for name, group in groups.items()}
    peaks: dict[str, float] = {}
    for summary in summaries.values():
        for label, band in summary.feelings.items():
            peaks[label] = max(band[1:].max(axis=1).sum(), peaks.get(label, 0.0))
    colours = drawing.feeling_colours(peaks)

    is_stuck = any(summary.stuck.any() for summary in summaries.values())
    heights = [2.0] * len(groups) + [1.0] * is_stuck + [1.2] * len(DIMENSIONS)
    with drawing.stacked(heights, axis) as (figure, panels):
        for panel, (name, summary) in zip(panels, summaries.items(), strict=False):
            size = f"{len(groups[name]):,} agent{'' if len(groups[name]) == 1 else 's'}"
            drawing.entitle(panel, f"{plain(name)}: {size}" if len(groups) > 1 else size)
            drawing.scale_feelings(panel, top=1.02, is_empty=not summary.feelings)
            _draw_feelings(panel, times, summary.feelings, colours)
        _draw_groups(panels[len(groups) :], times, summaries)
    return figure


def _offsets(runs: Sequence[Moments], length: timedelta) -> list[timedelta]:
    steps = _FINE if len(runs) <= _CROWD else _COARSE
    grid = {length * (number / steps) for number in range(steps + 1)}
    events: set[timedelta] = set()
    for run in runs:
        events.update(offset(run, moment) for moment in run)
        if len(events) > _SHARED_TIMES:
            return sorted(grid)
    return sorted(grid | events | {time - _JUST for time in events if time})


def _summary(runs: Sequence[Moments], offsets: list[timedelta]) -> _Summary:
    points = numpy.empty((len(runs), len(offsets), 2 * len(DIMENSIONS)))
    stuck = numpy.zeros(len(offsets))
    # Only the levels above 0: there may be as many custom labels as there are events.
    levels: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, run in enumerate(runs):
        for column, time in enumerate(offsets):
            state = seen(state_at(run, time))
            affect = current(state)
            points[number, column] = vector(affect.dimensions) + vector(state.mood.dimensions)
            stuck[column] += drawing.stuck(state) is not None
            for label, level in combine(state, affect.feelings).items():
                levels[label][column].append(level)

    feelings = {}
    for label, columns in levels.items():
        if 100 * (max(map(len, columns.values())) + 1) < len(runs) * (100 - _PERCENTILES[-1]):
            continue  # too rare to reach the band
        table = numpy.zeros((len(runs), len(offsets)))
        for column, values in columns.items():
            table[: len(values), column] = values
        if (band := numpy.percentile(table, _PERCENTILES, axis=0)).any():
            feelings[label] = band
    bands = list(numpy.percentile(points, _PERCENTILES, axis=0).transpose(2, 0, 1))
    count = len(DIMENSIONS)
    return _Summary(feelings, bands[:count], bands[count:], stuck / len(runs))


def _draw_feelings(
    panel: Axes, times: list[float], feelings: dict[str, Band], colours: dict[str, str]
) -> None:
    key: dict[str, Artist] = {}
    for label, colour in colours.items():
        if label in feelings:
            low, median, high = feelings[label]
            panel.fill_between(times, low, high, color=colour, **_BAND)
            levels = drawing.active(list(median))
            (key[plain(label)],) = panel.plot(times, levels, color=colour, lw=1.4)
    if others := [band[1] for label, band in feelings.items() if label not in colours]:
        levels = drawing.active(list(numpy.max(others, axis=0)))
        (key["[other feelings]"],) = panel.plot(times, levels, color=GREY, lw=0.7, zorder=1)
    drawing.legend(panel, key)


def _draw_groups(panels: list[Axes], times: list[float], summaries: dict[str, _Summary]) -> None:
    """The share that is stuck, if there is a panel for it, and the dimensions."""
    for_stuck, for_dimensions = panels[: -len(DIMENSIONS)], panels[-len(DIMENSIONS) :]
    colours = dict(zip(summaries, SERIES, strict=False))
    for name, summary in summaries.items():
        colour = colours[name]
        for panel in for_stuck:
            panel.plot(times, summary.stuck, color=colour, lw=1.2)
            panel.set(ylim=(-0.05, 1.05), ylabel="stuck")
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        for panel, affect, mood in zip(for_dimensions, summary.affect, summary.mood, strict=True):
            panel.fill_between(times, affect[0], affect[2], color=colour, **_BAND)
            panel.plot(times, affect[1], color=colour, lw=1.2)
            panel.plot(times, mood[1], color=colour, lw=1.0, ls="--")
    for panel, name in zip(for_dimensions, DIMENSIONS, strict=True):
        drawing.scale_dimension(panel, name)

    ink = GREY if len(colours) > 1 else SERIES[0]
    key: dict[str, Artist] = {
        "affect, median": Line2D([], [], color=ink, lw=1.2),
        f"middle {_PERCENTILES[-1] - _PERCENTILES[0]}% of agents": Patch(color=ink, **_BAND),
        "mood, median": Line2D([], [], color=ink, lw=1.0, ls="--"),
    }
    drawing.legend(panels[1], key)
    if len(colours) > 1:
        lines = {plain(name): Line2D([], [], color=colour) for name, colour in colours.items()}
        drawing.legend(panels[0], lines)
