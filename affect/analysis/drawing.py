"""What all plots share. Text and background follow the matplotlib style in force."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

import matplotlib
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affect.analysis.moments import Moments, duration
from affect.core.errors import InvalidInput
from affect.core.state import State
from affect.core.stuck.stages import alarms, in_view
from affect.core.words.vocabulary import PROTOTYPES

# Middle tones, which stand out from both white and black.
_WARM = ("#e4572e", "#c99700", "#e8689f", "#a5754a")  # unpleasant feelings get these first
_COOL = ("#2e86de", "#20a46b", "#a66be0", "#17b5c6")
COLOURS = tuple(colour for pair in zip(_WARM, _COOL, strict=True) for colour in pair)
SERIES = tuple(COLOURS[n] for n in (1, 2, 0, 3, 5, 7, 4, 6))  # for people, and for groups
GREY = "#8a8a8a"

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


def time_axis(runs: Sequence[Moments]) -> TimeAxis:
    """One that fits them all, with each counted from its own first state."""
    if not all(runs):
        raise InvalidInput("an empty trajectory cannot be plotted")
    length = max(map(duration, runs)) or _AN_INSTANT_IS_SHOWN_FOR
    word, seconds = next((u for u in _UNITS if length.total_seconds() >= 3 * u[1]), _UNITS[-1])
    start, *others = {run[0].time for run in runs}
    # A log without times is replayed from the epoch, a date that would only puzzle.
    if isinstance(start, datetime) and start.timestamp() and not others:
        word = f"{word} since {start:%Y-%m-%d %H:%M} UTC"
    return TimeAxis(length, timedelta(seconds=seconds), word)


@contextmanager
def stacked(heights: Sequence[float], axis: TimeAxis) -> Iterator[tuple[Figure, list[Axes]]]:
    """Panels over one time axis, which are tidied once they have been drawn in."""
    figure = pyplot.figure(figsize=(9, 0.4 + 0.8 * sum(heights)), layout="constrained")
    panels = list(figure.subplots(len(heights), sharex=True, height_ratios=heights))
    yield figure, panels
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0.01)
    panels[-1].set_xlabel(axis.label)
    figure.align_ylabels()
    if "inline" in matplotlib.get_backend():
        pyplot.close(figure)  # or a notebook shows it twice: as pyplot's, and as the cell's value


def feeling_colours(peaks: Mapping[str, float]) -> dict[str, str]:
    """The feelings that peak highest get a colour each."""
    colours: dict[str, str] = {}
    for name in sorted(peaks, key=lambda name: -peaks[name])[: len(COLOURS)]:
        unpleasant = name in PROTOTYPES and PROTOTYPES[name].dimensions.valence < 0
        order = _WARM + _COOL if unpleasant else _COOL + _WARM[::-1]
        colours[name] = next(colour for colour in order if colour not in colours.values())
    return colours


def stuck(state: State) -> str | None:
    """`inspect(state).stuck`, without the cost of the rest of a reading."""
    return next((alarm.stage for alarm in alarms(in_view(state))), None)


def active(levels: Sequence[float]) -> list[float]:
    """Gaps where a feeling is absent, so that the axis is not painted over in its colour."""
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
        box = panel.legend(
            list(key.values()),
            list(map(shortened, key)),
            loc="upper left",
            bbox_to_anchor=(1.005, 1),
            frameon=False,
            fontsize="small",
            borderaxespad=0,
            labelspacing=0.15,
        )
        for text in box.get_texts():
            text.set_parse_math(False)  # a label's dollar signs are not mathematics
