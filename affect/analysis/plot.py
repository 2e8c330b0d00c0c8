"""A few trajectories as a matplotlib figure: feelings, being stuck, and the five dimensions."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from affect._util import checks
from affect.analysis import drawing
from affect.analysis.band_plot import plot_bands
from affect.analysis.drawing import EVENT_LIMIT, FEW, GREY, GRID, Curve, curve_of
from affect.analysis.moments import Moments
from affect.analysis.overlay_plot import plot_overlay
from affect.analysis.stuck_plot import draw_sessions, shade_stuck
from affect.core.readings.reading import combine
from affect.core.records import DIMENSIONS, KINDS
from affect.core.state import current, now
from affect.errors import InvalidInput
from affect.views.text import plain

_CROWD = 300  # events; with more, affect is drawn faintly, or it would hide the mood
_MARKS = {
    "episode opens": ("^", 1.13),
    "episode resolves": ("v", 1.06),
    "regulation, reset": ("d", 1.06),
}


def plot(runs: Sequence[Moments], labels: Sequence[str] | None, only: object, ax: object) -> Figure:
    axis = drawing.time_axis(runs)
    titles = _titles(len(runs), labels)
    groups: dict[str, list[Moments]] = {}
    for title, run in zip(titles, runs, strict=True):
        groups.setdefault(title, []).append(run)
    if only is not None or ax is not None:
        each = [(title, [run]) for title, run in zip(titles, runs, strict=True)]
        return plot_overlay(list(groups.items()) if len(runs) > FEW else each, only, ax)
    if len(runs) > FEW:
        return plot_bands(groups)

    titles = list(map(plain, titles))
    curves = [curve_of(run, axis) for run in runs]
    felt = [[combine(state, current(state).feelings) for state in c.states] for c in curves]
    own = drawing.series_colours(len(runs)) if len(runs) > 1 else []
    colours = drawing.feeling_colours(_peaks([each for one in felt for each in one]), taken=own)
    heights = [h for curve in curves for h in ((1.8, 2.0) if _has_sessions(curve) else (2.4,))]
    with drawing.stacked(heights + [1.0] * len(DIMENSIONS), axis) as (figure, panels):
        free = iter(panels)
        for run, curve, feelings, title in zip(runs, curves, felt, titles, strict=True):
            panel = next(free)
            drawing.entitle(panel, title)
            shades = shade_stuck(panel, curve)
            if _has_sessions(curve):
                if not shades and len(run) <= EVENT_LIMIT // 2:  # a longer one may be thinned
                    drawing.remark(panel, "never stuck")
                drawing.legend(panel, draw_sessions(panel, curve) | shades)
                panel, shades = next(free), {}
            key = _draw_feelings(panel, curve.times, feelings, colours)
            drawing.scale_feelings(panel, top=1.18, is_empty=not key)
            drawing.legend(panel, key | _draw_marks(panel, curve, axis.unit) | shades)
        _draw_dimensions(list(free), curves, titles, own)
    return figure


def _titles(count: int, labels: Sequence[str] | None) -> list[str]:
    if labels is None:
        is_few = 1 < count <= FEW
        return [f"trajectory {n + 1}" if is_few else "" for n in range(count)]
    if isinstance(labels, str) or len(labels) != count:
        raise InvalidInput(f"labels must be a list of {count}, got {checks.shown(labels)}")
    return [checks.text("a label", label, checks.NAME_LIMIT) for label in labels]


def _has_sessions(curve: Curve) -> bool:
    return any(state.sessions for state in curve.states)


def _peaks(felt: list[dict[str, float]]) -> dict[str, float]:
    peaks: dict[str, float] = {}
    for feelings in felt:
        for name, intensity in feelings.items():
            peaks[name] = max(intensity, peaks.get(name, 0.0))
    return peaks


def _draw_feelings(
    panel: Axes, times: list[float], felt: list[dict[str, float]], colours: dict[str, str]
) -> dict[str, Artist]:
    names = {name for feelings in felt for name in feelings}
    key: dict[str, Artist] = {}
    for name, colour in colours.items():
        if name in names:
            levels = [feelings.get(name, 0.0) for feelings in felt]
            (key[plain(name)],) = panel.plot(times, drawing.active(levels), color=colour, lw=1.4)
    if names - colours.keys():
        levels = [
            max((x for name, x in feelings.items() if name not in colours), default=0.0)
            for feelings in felt
        ]
        (key["[other feelings]"],) = panel.plot(
            times, drawing.active(levels), color=GREY, lw=0.7, zorder=1
        )
    return key


def _draw_marks(panel: Axes, curve: Curve, unit: timedelta) -> dict[str, Artist]:
    first = curve.states[0]
    found: dict[str, set[Any]] = {name: set() for name in _MARKS}
    for _, alike in groupby(curve.states, lambda state: id(state.episodes)):
        for episode in next(alike).episodes:
            is_record = KINDS[episode.source] == "record"
            found["regulation, reset" if is_record else "episode opens"].add(episode.opened_at)
            if episode.resolved_at is not None and not is_record:
                found["episode resolves"].add(episode.resolved_at)
    key: dict[str, Artist] = {}
    for name, (marker, height) in _MARKS.items():
        if times := sorted((t - now(first)) / unit for t in found[name] if t >= now(first)):
            (key[f"[{name}]"],) = panel.plot(times, [height] * len(times), marker, color=GREY, ms=4)
    return key


def _draw_dimensions(
    panels: list[Axes], curves: list[Curve], titles: list[str], own: list[str]
) -> None:
    ink = matplotlib.rcParams["text.color"]
    colours = own or [ink]
    is_crowded = max(len(curve.states) for curve in curves) > GRID + 2 * _CROWD
    styles: dict[str, dict[str, Any]] = {
        "affect": {"ls": "-", "lw": 0.8, "alpha": 0.4} if is_crowded else {"ls": "-", "lw": 1.2},
        "mood": {"ls": "--", "lw": 1.0},
        "baseline": {"ls": ":", "lw": 0.8},
    }
    for curve, colour in zip(curves, colours, strict=True):
        layers = {
            "affect": [current(state).dimensions for state in curve.states],
            "mood": [state.mood.dimensions for state in curve.states],
            "baseline": [state.temperament.baseline for state in curve.states],
        }
        for panel, name in zip(panels, DIMENSIONS, strict=True):
            for layer, style in styles.items():
                values = [getattr(point, name) for point in layers[layer]]
                panel.plot(curve.times, values, color=colour, **style)
    for panel, name in zip(panels, DIMENSIONS, strict=True):
        drawing.scale_dimension(panel, name)
    drawing.legend(panels[0], {name: Line2D([], [], color=ink, **s) for name, s in styles.items()})
    if len(curves) > 1:
        pairs = zip(titles, colours, strict=True)
        drawing.legend(panels[1], {title: Line2D([], [], color=colour) for title, colour in pairs})
