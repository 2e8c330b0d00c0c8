"""Chosen feelings or dimensions as a matplotlib figure, with all trajectories overlaid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affect._util import checks
from affect.analysis import bands, drawing
from affect.analysis.bands import Band
from affect.analysis.drawing import TimeAxis
from affect.analysis.moments import Moments
from affect.core.readings.reading import combine
from affect.core.records import DIMENSIONS, vector
from affect.core.state import current
from affect.core.temperament import label_for, prototype_of
from affect.errors import InvalidInput
from affect.views.text import plain

Group = tuple[str, Sequence[Moments]]  # a title, and one trajectory or many

_MEASURES = (*DIMENSIONS, *(f"mood_{name}" for name in DIMENSIONS))
_FELT = "feelings."  # as in a DataFrame's columns: "curiosity" is a feeling and a dimension
_STRONGEST = 3  # feelings that are drawn unless some are chosen
_NAME_LIMIT, _GROUP_LIMIT = 20, 100


class _Series(NamedTuple):
    title: str
    times: list[float]
    bands: dict[str, Band]  # by feeling or dimension
    is_group: bool


def plot_overlay(groups: Sequence[Group], only: object, ax: object) -> Figure:
    """Draw a panel for each name in `only`, or all of them into `ax`."""
    if len(groups) > _GROUP_LIMIT:
        raise InvalidInput(
            f"at most {_GROUP_LIMIT} labels fit in a plot, got {len(groups):,}; "
            "give the trajectories that belong together the same label"
        )
    if ax is not None and not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be a matplotlib Axes, got {checks.shown(ax)}")
    axis = drawing.time_axis([run for _, runs in groups for run in runs], ax)
    series = [_series(title, runs, axis) for title, runs in groups]
    if only is not None:
        names = _chosen(only, series, groups[0][1][0])
    else:
        names = _strongest(series) + (list(DIMENSIONS) if ax is None else [])

    if ax is not None:
        _draw(ax, names, series)
        ax.set_xlabel(axis.label)
        key = [(str(line.get_label()), line) for line in ax.lines]
        drawing.add_legend(ax, [each for each in key if not each[0].startswith("_child")])
        return ax.figure.figure
    heights = [4.0] if len(names) == 1 else [1.2 if n in _MEASURES else 2.0 for n in names]
    with drawing.stacked(heights, axis) as (figure, panels):
        for panel, name in zip(panels, names, strict=True):
            _draw(panel, [name], series)
        if any(each.title for each in series):
            pairs = zip(panels[0].lines, series, strict=True)
            key = [(plain(each.title), line) for line, each in pairs]
            drawing.add_legend(figure, key, loc="outside right upper", ncols=1 + len(key) // 21)
    return figure


def _series(title: str, runs: Sequence[Moments], axis: TimeAxis) -> _Series:
    if len(runs) > 1:
        offsets = bands.offsets(runs, axis.length)
        summary = bands.summarise(runs, offsets)
        measures = dict(zip(_MEASURES, summary.affect + summary.mood, strict=True))
        felt = {_FELT + name: band for name, band in summary.feelings.items()}
        return _Series(title, [t / axis.unit for t in offsets], felt | measures, True)
    times, states = drawing.curve_of(runs[0], axis)
    levels: dict[str, Band] = {}
    for column, state in enumerate(states):
        affect = current(state)
        point = zip(
            _MEASURES, vector(affect.dimensions) + vector(state.mood.dimensions), strict=True
        )
        feelings = ((_FELT + name, x) for name, x in combine(state, affect.feelings).items())
        for name, level in (*feelings, *point):
            if name not in levels:
                levels[name] = numpy.zeros((3, len(times)))
            levels[name][:, column] = level
    return _Series(title, times, levels, False)


def _strongest(series: Sequence[_Series]) -> list[str]:
    felt = [(band[1].max(), name) for each in series for name, band in each.bands.items()]
    names = (name for _, name in sorted(felt, reverse=True) if name not in _MEASURES)
    return list(dict.fromkeys(names))[:_STRONGEST]


def _chosen(only: object, series: Sequence[_Series], run: Moments) -> list[str]:
    words = [only] if isinstance(only, str) else checks.several("only", only, str, _NAME_LIMIT)
    temperament, names = run[0].state().temperament, []
    for word in words:
        label = label_for(temperament, word.removeprefix(_FELT))
        name = word if word in _MEASURES else _FELT + label
        if not (prototype_of(temperament, label) or any(name in each.bands for each in series)):
            raise InvalidInput(f"only must name a feeling or a dimension, got {checks.shown(word)}")
        names.append(name)
    if not names:
        raise InvalidInput("only must name at least one feeling or dimension")
    return list(dict.fromkeys(names))


def _draw(panel: Axes, names: Sequence[str], series: Sequence[_Series]) -> None:
    lines = [(name, each) for name in names for each in series]
    colours = drawing.series_colours(len(lines), taken=[line.get_color() for line in panel.lines])
    for (name, each), colour in zip(lines, colours, strict=True):
        low, median, high = each.bands.get(name, numpy.zeros((3, len(each.times))))
        if each.is_group:
            panel.fill_between(each.times, low, high, color=colour, **bands.STYLE)
        words = (each.title, _title(name) if len(names) > 1 or not each.title else "")
        label = ": ".join(map(plain, filter(None, words)))
        panel.plot(each.times, median, color=colour, lw=1.4, label=label)
    before = panel.get_ylabel()
    label = plain(_title(names[0]))
    label = label if len(names) == 1 and before in ("", label) else "level"
    panel.set_ylabel(drawing.shortened(label), parse_math=False)


def _title(name: str) -> str:
    word = name.removeprefix(_FELT)
    return name if word in _MEASURES else word
