"""Trajectories as a matplotlib figure. Text and background follow the style in force."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from affect.core import checks
from affect.core.decay import decay
from affect.core.errors import InvalidInput
from affect.core.reading import combine
from affect.core.records import DIMENSIONS, KINDS
from affect.core.state import State, age, current
from affect.core.vocabulary import PROTOTYPES
from affect.views.text import plain

if TYPE_CHECKING:
    from affect.analysis.trajectory import Trajectory

EVENT_LIMIT = 10_000  # more are thinned evenly: a figure has far fewer pixels

_GRID = 1500  # points at which decay is computed, beside those at events
_CROWD = 300  # events; with more, affect is drawn faintly, or it would hide the mood
_AN_INSTANT_IS_SHOWN_FOR = timedelta(hours=12)
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))

# Middle tones, which stand out from both white and black.
_WARM = ("#e4572e", "#c99700", "#e8689f", "#a5754a")  # unpleasant feelings get these first
_COOL = ("#2e86de", "#20a46b", "#a66be0", "#17b5c6")
_COLOURS = tuple(colour for pair in zip(_WARM, _COOL, strict=True) for colour in pair)
_GREY = "#8a8a8a"
_MARKS = {
    "episode opens": ("^", 1.13),
    "episode resolves": ("v", 1.06),
    "regulation, reset": ("d", 1.06),
}


class _Curve(NamedTuple):
    times: list[float]
    states: list[State]
    feelings: list[dict[str, float]]


def plot(trajectories: Sequence["Trajectory"], labels: Sequence[str] | None) -> Figure:
    titles = _titles(trajectories, labels)
    length = max(each.duration for each in trajectories) or _AN_INSTANT_IS_SHOWN_FOR
    word, seconds = next((u for u in _UNITS if length.total_seconds() >= 3 * u[1]), _UNITS[-1])
    unit = timedelta(seconds=seconds)
    curves = [_curve(each, each.duration or length, unit) for each in trajectories]

    heights = [2.4] * len(curves) + [1.0] * len(DIMENSIONS)
    figure = pyplot.figure(figsize=(9, 0.4 + 0.8 * sum(heights)), layout="constrained")
    panels = list(figure.subplots(len(heights), sharex=True, height_ratios=heights))
    colours = _feeling_colours(curves)
    for panel, trajectory, curve, title in zip(panels, trajectories, curves, titles, strict=False):
        _draw_feelings(panel, curve, colours, _marks(trajectory, unit))
        panel.set_title(title, loc="left", fontsize="medium", parse_math=False)
    _draw_dimensions(panels[len(curves) :], curves, titles)

    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0.01)
    starts = {each[0].at for each in trajectories}
    start = starts.pop() if len(starts) == 1 else None
    panels[-1].set_xlabel(f"{word} since {start:%Y-%m-%d %H:%M} UTC" if start else word)
    figure.align_ylabels()
    if "inline" in matplotlib.get_backend():
        pyplot.close(figure)  # or a notebook shows it twice: as pyplot's, and as the cell's value
    return figure


def _titles(trajectories: Sequence["Trajectory"], labels: Sequence[str] | None) -> list[str]:
    for each in trajectories:
        checks.instance("each trajectory", each, type(trajectories[0]))
        if not each:
            raise InvalidInput("an empty trajectory cannot be plotted")
    count = len(trajectories)
    if count > len(_COLOURS):
        raise InvalidInput(f"at most {len(_COLOURS)} trajectories fit in a plot, got {count}")
    if labels is None:
        return [""] if count == 1 else [f"trajectory {n + 1}" for n in range(count)]
    if isinstance(labels, str) or len(labels) != count:
        raise InvalidInput(f"labels must be a list of {count}, got {checks.shown(labels)}")
    return [plain(checks.text("a label", label, checks.NAME_LIMIT)) for label in labels]


def _curve(trajectory: "Trajectory", length: timedelta, unit: timedelta) -> _Curve:
    """Exact states: on a grid, and on both sides of each event, so that it shows as a step."""
    grid = (length * (number / _GRID) for number in range(_GRID + 1))
    points = [(time, len(trajectory), trajectory.at(time)) for time in grid]
    for index in range(0, len(trajectory), len(trajectory) // EVENT_LIMIT + 1):
        state = trajectory[index]
        time = trajectory._offset(state)
        if index:
            earlier = trajectory[index - 1]
            points.append((time, index, decay(earlier, time - trajectory._offset(earlier))))
        points.append((time, index, state))
    points.sort(key=lambda point: point[:2])
    return _Curve(
        [time / unit for time, _, _ in points],
        [state for _, _, state in points],
        [combine(state, current(state).feelings) for _, _, state in points],
    )


def _marks(trajectory: "Trajectory", unit: timedelta) -> dict[str, list[float]]:
    times: dict[str, set[timedelta]] = {name: set() for name in _MARKS}
    seen = None
    for state in trajectory[:: len(trajectory) // EVENT_LIMIT + 1]:
        if state.episodes is seen:
            continue
        seen, offset = state.episodes, trajectory._offset(state)
        for episode in seen:
            is_record = KINDS[episode.source] == "record"
            opened = offset - age(state, episode.opened_at)
            times["regulation, reset" if is_record else "episode opens"].add(opened)
            if episode.resolved_at is not None and not is_record:
                times["episode resolves"].add(offset - age(state, episode.resolved_at))
    return {
        name: sorted(t / unit for t in each if t >= timedelta()) for name, each in times.items()
    }


def _feeling_colours(curves: list[_Curve]) -> dict[str, str]:
    """The feelings that peak highest get a colour each, the same in every panel."""
    peaks: dict[str, float] = {}
    for curve in curves:
        for feelings in curve.feelings:
            for name, intensity in feelings.items():
                peaks[name] = max(intensity, peaks.get(name, 0.0))
    colours: dict[str, str] = {}
    for name in sorted(peaks, key=lambda name: -peaks[name])[: len(_COLOURS)]:
        unpleasant = name in PROTOTYPES and PROTOTYPES[name].dimensions.valence < 0
        order = _WARM + _COOL if unpleasant else _COOL + _WARM[::-1]
        colours[name] = next(colour for colour in order if colour not in colours.values())
    return colours


def _draw_feelings(
    panel: Axes, curve: _Curve, colours: dict[str, str], marks: dict[str, list[float]]
) -> None:
    felt = dict.fromkeys(name for feelings in curve.feelings for name in feelings)
    key = {}
    for name, colour in colours.items():
        if name in felt:
            levels = [feelings.get(name, 0.0) for feelings in curve.feelings]
            (key[plain(name)],) = panel.plot(curve.times, _active(levels), color=colour, lw=1.4)
    if felt.keys() - colours.keys():
        levels = [
            max((x for name, x in feelings.items() if name not in colours), default=0.0)
            for feelings in curve.feelings
        ]
        (key["[other feelings]"],) = panel.plot(
            curve.times, _active(levels), color=_GREY, lw=0.7, zorder=1
        )
    for name, (marker, height) in _MARKS.items():
        if times := marks[name]:
            (key[f"[{name}]"],) = panel.plot(
                times, [height] * len(times), marker, color=_GREY, ms=4
            )
    if not felt:
        panel.text(0.5, 0.45, "no feelings", color=_GREY, ha="center", transform=panel.transAxes)
    panel.set(ylim=(0, 1.18), yticks=(0, 0.5, 1), ylabel="feelings")
    _legend(panel, key)


def _active(levels: list[float]) -> list[float]:
    """Gaps where a feeling is absent, so that the axis is not painted over in its colour."""
    around = zip([0.0, *levels], levels, [*levels[1:], 0.0], strict=False)
    return [level if before or level or after else float("nan") for before, level, after in around]


def _draw_dimensions(panels: list[Axes], curves: list[_Curve], titles: list[str]) -> None:
    ink = matplotlib.rcParams["text.color"]
    colours = (ink, *_COLOURS)[: len(curves)]
    is_crowded = max(len(curve.states) for curve in curves) > _GRID + 2 * _CROWD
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
        low, high = panel.get_ylim()
        slack = max(0.3 - (high - low), 0) / 2  # or a tremor would fill the panel
        panel.set(ylim=(low - slack, high + slack), ylabel=name)
    key = {name: Line2D([], [], color=ink, **style) for name, style in styles.items()}
    _legend(panels[0], key)
    if len(curves) > 1:
        pairs = zip(titles, colours, strict=True)
        _legend(panels[1], {title: Line2D([], [], color=colour) for title, colour in pairs})


def _legend(panel: Axes, key: dict[str, Line2D]) -> None:
    if key:
        legend = panel.legend(
            list(key.values()),
            list(key),
            loc="upper left",
            bbox_to_anchor=(1.005, 1),
            frameon=False,
            fontsize="small",
            borderaxespad=0,
            labelspacing=0.15,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)  # a label's dollar signs are not mathematics
