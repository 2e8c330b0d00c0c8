"""What all plots share. Text and background follow the matplotlib style in force."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import matplotlib
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from affect.analysis.moments import Moments, duration, offset, state_at
from affect.core.readings.audiences import visible_to_audience
from affect.core.state import State
from affect.core.stuck.stages import alarms, in_view
from affect.core.transitions.decay import decay
from affect.core.words.vocabulary import PROTOTYPES
from affect.errors import InvalidInput

# Middle tones, which stand out from both white and black.
_WARM = ("#e4572e", "#c99700", "#e8689f", "#a5754a")  # unpleasant feelings get these first
_COOL = ("#2e86de", "#20a46b", "#a66be0", "#17b5c6")
# For trajectories, groups and people. A feeling never has a colour that one of these has taken.
_SERIES = ("#5a55c9", "#86b000", "#b5308f", "#0b7d77", *_COOL[::-1], *_WARM[::-1])
GREY = "#8a8a8a"

FEW = 8  # lines in one panel that can be told apart by colour
EVENT_LIMIT = 10_000  # more are thinned: a figure has far fewer pixels
GRID = 1500  # points at which decay is computed, beside those at events

_AN_INSTANT_IS_SHOWN_FOR = timedelta(hours=12)
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_LONGEST_KEY = 40  # characters; a longer one would squeeze the panels away


class Curve(NamedTuple):
    times: list[float]
    states: list[State]  # as their audience may see them


class TimeAxis(NamedTuple):
    length: timedelta
    unit: timedelta
    label: str


def curve_of(run: Moments, axis: TimeAxis) -> Curve:
    """Compute states on a grid, and on both sides of each event, so that it shows as a step."""
    length = duration(run) or axis.length
    grid = (length * (number / GRID) for number in range(GRID + 1))
    points = [(time, len(run), state_at(run, time)) for time in grid]
    shown: Sequence[int] = range(len(run))
    if is_thinned := len(run) > EVENT_LIMIT:  # to states that need not be worked out
        kept = [index for index in shown if run[index].is_kept]
        shown = kept[:: len(kept) // EVENT_LIMIT + 1]
    for index in shown:
        time = offset(run, run[index])
        if index and not is_thinned:
            earlier = run[index - 1]
            points.append((time, index, decay(earlier.state(), time - offset(run, earlier))))
        points.append((time, index, run[index].state()))
    points.sort(key=lambda point: point[:2])
    return Curve(
        [time / axis.unit for time, _, _ in points],
        [visible_to_audience(each) for _, _, each in points],
    )


def time_axis(runs: Sequence[Moments], panel: Axes | None = None) -> TimeAxis:
    """Fit an axis to all runs, each from its own first state. A panel in use keeps its unit."""
    if not all(runs):
        raise InvalidInput("an empty trajectory cannot be plotted")
    length = max(map(duration, runs)) or _AN_INSTANT_IS_SHOWN_FOR
    word, seconds = next((u for u in _UNITS if length.total_seconds() >= 3 * u[1]), _UNITS[-1])
    label = "" if panel is None else panel.get_xlabel()
    word, seconds = next((u for u in _UNITS if label.startswith(u[0])), (word, seconds))
    unit = word
    start, *others = {run[0].time for run in runs}
    # A log without times is replayed from the epoch, a date that would only puzzle.
    if isinstance(start, datetime) and start.timestamp() and not others:
        word = f"{word} since {start:%Y-%m-%d %H:%M} UTC"
    if label.startswith(unit) and label != word:  # the earlier lines began at another time
        word = unit
    return TimeAxis(length, timedelta(seconds=seconds), word)


@contextmanager
def stacked(heights: Sequence[float], axis: TimeAxis) -> Iterator[tuple[Figure, list[Axes]]]:
    """Make panels over one time axis, which are tidied once they have been drawn in."""
    figure = pyplot.figure(figsize=(9, 0.4 + 0.8 * sum(heights)), layout="constrained")
    panels = list(
        figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    )
    yield figure, panels
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0.01)
    panels[-1].set_xlabel(axis.label)
    figure.align_ylabels()
    if "inline" in matplotlib.get_backend():
        pyplot.close(figure)  # or a notebook shows it twice: as pyplot's, and as the cell's value


def series_colours(count: int, taken: Collection[Any] = ()) -> list[str]:
    """Choose colours that are not `taken`. More than a few are a sweep, and run dark to light."""
    free = [colour for colour in _SERIES if colour not in taken]
    if count <= min(FEW, len(free)):
        return free[:count]
    ramp, first = matplotlib.colormaps["viridis"], len(taken) * 0.618
    return [to_hex(ramp((first + n / count) % 1)) for n in range(count)]


def feeling_colours(peaks: Mapping[str, float], taken: Collection[str] = ()) -> dict[str, str]:
    """Give the feelings that peak highest a colour each, of those that are not `taken`."""
    colours: dict[str, str] = {}
    for name in sorted(peaks, key=lambda name: -peaks[name])[:FEW]:
        unpleasant = name in PROTOTYPES and PROTOTYPES[name].dimensions.valence < 0
        order = _WARM + _COOL if unpleasant else _COOL + _WARM[::-1]
        if free := [colour for colour in order if colour not in (*taken, *colours.values())]:
            colours[name] = free[0]
    return colours


def stuck(state: State) -> str | None:
    """Return `inspect(state).stuck`, without the cost of the rest of a reading."""
    return next((alarm.stage for alarm in alarms(in_view(state))), None)


def active(levels: Sequence[float]) -> list[float]:
    """Leave gaps where a feeling is absent, so that the axis is not painted over in its colour."""
    around = zip([0.0, *levels], levels, [*levels[1:], 0.0], strict=False)
    return [level if before or level or after else float("nan") for before, level, after in around]


def scale_feelings(panel: Axes, *, top: float, is_empty: bool) -> None:
    if is_empty:
        remark(panel, "no feelings")
    panel.set(ylim=(0, top), yticks=(0, 0.5, 1), ylabel="feelings")


def entitle(panel: Axes, title: str) -> None:
    panel.set_title(title, loc="left", fontsize="medium", parse_math=False)


def scale_dimension(panel: Axes, name: str) -> None:
    low, high = panel.get_ylim()
    slack = max(0.3 - (high - low), 0) / 2  # or a tremor would fill the panel
    panel.set(ylim=(low - slack, high + slack), ylabel=name)


def remark(panel: Axes, text: str) -> None:
    panel.text(0.5, 0.6, text, color=GREY, ha="center", transform=panel.transAxes)


def shortened(text: str, limit: int = _LONGEST_KEY) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def legend(panel: Axes, key: Mapping[str, Artist]) -> None:
    if key:
        beside = {"loc": "upper left", "bbox_to_anchor": (1.005, 1), "borderaxespad": 0}
        add_legend(panel, key.items(), **beside)


def add_legend(owner: Axes | Figure, key: Collection[tuple[str, Artist]], **place: Any) -> None:
    box = owner.legend(
        [artist for _, artist in key],
        [shortened(name) for name, _ in key],
        frameon=False,
        fontsize="small",
        labelspacing=0.15,
        **place,
    )
    for text in box.get_texts():
        text.set_parse_math(False)  # a label's dollar signs are not mathematics
