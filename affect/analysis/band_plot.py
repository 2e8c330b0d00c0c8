"""Groups of trajectories as a matplotlib figure: for each a median, and a band around it."""

from collections.abc import Mapping, Sequence

import numpy
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from affect.analysis import bands, drawing
from affect.analysis.bands import PERCENTILES, STYLE, Band, Summary
from affect.analysis.drawing import FEW, GREY
from affect.analysis.moments import Moments
from affect.analysis.overlay_plot import plot_overlay
from affect.core.records import DIMENSIONS
from affect.views.text import plain


def plot_bands(groups: Mapping[str, Sequence[Moments]]) -> Figure:
    if len(groups) > FEW:
        return plot_overlay(list(groups.items()), None, None)
    runs = [run for group in groups.values() for run in group]
    axis = drawing.time_axis(runs)
    offsets = bands.offsets(runs, axis.length)
    times = [each / axis.unit for each in offsets]
    summaries = {name: bands.summarise(group, offsets) for name, group in groups.items()}
    peaks: dict[str, float] = {}
    for summary in summaries.values():
        for label, band in summary.feelings.items():
            peaks[label] = max(band[1:].max(axis=1).sum(), peaks.get(label, 0.0))
    own = drawing.series_colours(len(groups))
    colours = drawing.feeling_colours(peaks, taken=own)

    is_stuck = any(summary.stuck.any() for summary in summaries.values())
    heights = [2.0] * len(groups) + [1.0] * is_stuck + [1.2] * len(DIMENSIONS)
    with drawing.stacked(heights, axis) as (figure, panels):
        for panel, (name, summary) in zip(panels, summaries.items(), strict=False):
            size = f"{len(groups[name]):,} agent{'' if len(groups[name]) == 1 else 's'}"
            drawing.entitle(panel, f"{plain(name)}: {size}" if len(groups) > 1 else size)
            drawing.scale_feelings(panel, top=1.02, is_empty=not summary.feelings)
            _draw_feelings(panel, times, summary.feelings, colours)
        _draw_groups(panels[len(groups) :], times, summaries, own)
    return figure


def _draw_feelings(
    panel: Axes, times: list[float], feelings: dict[str, Band], colours: dict[str, str]
) -> None:
    key: dict[str, Artist] = {}
    for label, colour in colours.items():
        if label in feelings:
            low, median, high = feelings[label]
            panel.fill_between(times, low, high, color=colour, **STYLE)
            levels = drawing.active(list(median))
            (key[plain(label)],) = panel.plot(times, levels, color=colour, lw=1.4)
    if others := [band[1] for label, band in feelings.items() if label not in colours]:
        levels = drawing.active(list(numpy.max(others, axis=0)))
        (key["[other feelings]"],) = panel.plot(times, levels, color=GREY, lw=0.7, zorder=1)
    drawing.legend(panel, key)


def _draw_groups(
    panels: list[Axes], times: list[float], summaries: dict[str, Summary], own: list[str]
) -> None:
    """Draw the share that is stuck, if there is a panel for it, and the dimensions."""
    for_stuck, for_dimensions = panels[: -len(DIMENSIONS)], panels[-len(DIMENSIONS) :]
    colours = dict(zip(summaries, own, strict=True))
    for name, summary in summaries.items():
        colour = colours[name]
        for panel in for_stuck:
            panel.plot(times, summary.stuck, color=colour, lw=1.2)
            panel.set(ylim=(-0.05, 1.05), ylabel="stuck")
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        for panel, affect, mood in zip(for_dimensions, summary.affect, summary.mood, strict=True):
            panel.fill_between(times, affect[0], affect[2], color=colour, **STYLE)
            panel.plot(times, affect[1], color=colour, lw=1.2)
            panel.plot(times, mood[1], color=colour, lw=1.0, ls="--")
    for panel, name in zip(for_dimensions, DIMENSIONS, strict=True):
        drawing.scale_dimension(panel, name)

    ink = GREY if len(colours) > 1 else own[0]
    key: dict[str, Artist] = {
        "affect, median": Line2D([], [], color=ink, lw=1.2),
        f"middle {PERCENTILES[-1] - PERCENTILES[0]}% of agents": Patch(color=ink, **STYLE),
        "mood, median": Line2D([], [], color=ink, lw=1.0, ls="--"),
    }
    drawing.legend(panels[1], key)
    if len(colours) > 1:
        lines = {plain(name): Line2D([], [], color=colour) for name, colour in colours.items()}
        drawing.legend(panels[0], lines)
