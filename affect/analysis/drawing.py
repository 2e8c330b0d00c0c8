"""The panels that figures are made of. Text and background follow matplotlib's style."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from typing import Any

import matplotlib
import numpy
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from affect.analysis.moments import offset
from affect.analysis.sampling import EVENT_LIMIT, FELT, Sample, TimeAxis, stage
from affect.core.records import KINDS
from affect.core.sessions import CEILING
from affect.core.state import between, now
from affect.core.stuck.stages import in_view
from affect.core.words.vocabulary import PROTOTYPES
from affect.views.text import plain

# Middle tones, which stand out from both white and black.
_WARM = ("#e4572e", "#c99700", "#e8689f", "#a5754a")  # unpleasant feelings get these first
_COOL = ("#2e86de", "#20a46b", "#a66be0", "#17b5c6")
# For trajectories, groups and people. A feeling never has a colour that one of these has taken.
_SERIES = ("#5a55c9", "#86b000", "#b5308f", "#0b7d77", *_COOL[::-1], *_WARM[::-1])
GREY = "#8a8a8a"

FEW = 8  # lines in one panel that can be told apart by colour
BAND: dict[str, Any] = {"alpha": 0.2, "lw": 0}

_STAGES = {"change_approach": "#f0b429", "stop_and_report": "#d62839"}
_LONGEST_KEY = 40  # characters; a longer one would squeeze the panels away
# Each mark's name in the legend, its marker and height, and the action that it stands for, if any.
_FEELING_MARKS = (
    ("episode opens", "^", 1.13, None),
    ("episode resolves", "v", 1.06, None),
    ("regulation, reset", "d", 1.06, None),
    ("restore", "<", 1.06, "restore"),
    ("new temperament", "s", 1.13, "switch_temperament"),
)
_SESSION_MARKS = (
    ("failed call", "x", 0.75, None),
    ("call", "|", 0.67, None),
    ("judge asked", "o", 0.67, "verdict"),
    ("run ended", "s", 0.67, "mark_stopped"),
)

Key = dict[str, Artist]  # a legend's entries


@contextmanager
def stacked(heights: Sequence[float], axis: TimeAxis) -> Iterator[tuple[Figure, list[Axes]]]:
    """Make panels over one time axis, which are tidied once they have been drawn in."""
    figure = pyplot.figure(figsize=(9, 0.4 + 0.8 * sum(heights)), layout="constrained")
    panels = list(
        figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    )
    yield figure, panels.copy()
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


def strongest(samples: Sequence[Sample]) -> list[str]:
    """Return the labels of the feelings, the one that peaks highest first."""
    peaks = sorted((pair for each in samples for pair in each.peaks.items()), key=lambda x: -x[1])
    return list(dict(peaks))


def feeling_colours(samples: Sequence[Sample], taken: Collection[str]) -> dict[str, str]:
    """Give the strongest feelings a colour each, of those that are not `taken`."""
    colours: dict[str, str] = {}
    for name in strongest(samples)[:FEW]:
        unpleasant = name in PROTOTYPES and PROTOTYPES[name].dimensions.valence < 0
        order = _WARM + _COOL if unpleasant else _COOL + _WARM[::-1]
        if free := [colour for colour in order if colour not in (*taken, *colours.values())]:
            colours[name] = free[0]
    return colours


def draw_band(
    panel: Axes, sample: Sample, name: str, colour: str, *, gaps: bool = False, **style: Any
) -> Line2D:
    """Draw a column's median, and its band if the sample is of several trajectories."""
    low, median, high = sample.band(name)
    if len(sample.runs) > 1:
        panel.fill_between(sample.times, low, high, color=colour, **BAND)
    return panel.plot(sample.times, _with_gaps(median) if gaps else median, color=colour, **style)[
        0
    ]


def draw_feelings(panel: Axes, sample: Sample, colours: Mapping[str, str], *, top: float) -> Key:
    key: Key = {
        plain(label): draw_band(panel, sample, FELT + label, colour, gaps=True, lw=1.4)
        for label, colour in colours.items()
        if label in sample.peaks
    }
    if others := sample.peaks.keys() - colours.keys():
        levels = _with_gaps(reduce(numpy.maximum, (sample.band(FELT + x)[1] for x in others)))
        (key["[other feelings]"],) = panel.plot(sample.times, levels, color=GREY, lw=0.7, zorder=1)
    if not key:
        remark(panel, "no feelings")
    panel.set(ylim=(0, top), yticks=(0, 0.5, 1), ylabel="feelings")
    return key


def _with_gaps(levels: Any) -> Any:
    """Leave gaps where a feeling is absent, so that the axis is not painted over in its colour."""
    return numpy.where(numpy.convolve(levels, (1, 1, 1), "same"), levels, numpy.nan)


def draw_episodes(panel: Axes, sample: Sample) -> Key:
    # By id and age, not by date: a restore that resumes gives the same episode other dates.
    found: dict[tuple[str, str, object], Any] = {}
    for _, alike in groupby(sample.states, lambda state: id(state.episodes)):
        for each in next(alike).episodes:
            is_record = KINDS[each.source] == "record"
            name = "regulation, reset" if is_record else "episode opens"
            found.setdefault((name, each.id, None), each.opened_at)
            if each.resolved_at is not None and not is_record:
                age = between(each.opened_at, each.resolved_at)
                found.setdefault(("episode resolves", each.id, age), each.resolved_at)
    return _draw_marks(panel, sample, _FEELING_MARKS, ((k[0], at) for k, at in found.items()))


def draw_sessions(panel: Axes, sample: Sample) -> Key:
    """Draw the level of the session that is most stuck, its stages, and a mark for each call."""
    levels, calls = [], []
    for state in sample.states:
        sessions = in_view(state)
        levels.append(max((max(s.level, s.model_level) for s in sessions), default=0.0))
        if sessions and (newest := sessions[-1]).calls and newest.updated_at == now(state):
            name = "failed call" if newest.calls[-1].ok is False else "call"
            calls.append((name, newest.called_at))
    (line,) = panel.plot(sample.times, levels, color=matplotlib.rcParams["text.color"], lw=1.2)
    if not sample.stuck.any() and len(sample.runs[0]) <= EVENT_LIMIT // 2:  # or it may be thinned
        remark(panel, "never stuck")
    panel.set(ylim=(-0.02, 0.8), yticks=(0, CEILING / 2, CEILING), ylabel="stuck")
    marks = _draw_marks(panel, sample, _SESSION_MARKS, calls)
    return {"level": line, **marks, **_shade_stages(panel, sample)}


def _draw_marks(
    panel: Axes, sample: Sample, marks: Iterable[Any], found: Iterable[tuple[str, Any]]
) -> Key:
    (run,), key = sample.runs, Key()
    dates = {(name, between(run[0].time, time)) for name, time in found}
    for name, marker, height, action in marks:
        offsets = {offset(run, each) for each in run[1:] if action and each.action == action}
        offsets |= {time for kind, time in dates if kind == name and time.days >= 0}
        if times := sorted(each / sample.unit for each in offsets):
            (key[f"[{name}]"],) = panel.plot(times, [height] * len(times), marker, color=GREY, ms=4)
    return key


def _shade_stages(panel: Axes, sample: Sample) -> Key:
    """Colour the background for as long as a reading says `stuck`."""
    spells: dict[str | None, list[tuple[float, float]]] = {}
    start, times = 0, sample.times
    for reached, alike in groupby(map(stage, sample.states)):
        end = start + len(list(alike))
        since, until = times[start], times[min(end, len(times) - 1)]
        spells.setdefault(reached, []).append((since, until - since))
        start = end
    behind = panel.get_xaxis_transform()
    # The edge keeps a spell in sight that is narrower than a pixel.
    return {
        f"[stuck: {name.replace('_', ' ')}]": panel.broken_barh(
            spells[name], (0, 1), transform=behind, color=colour, alpha=0.28, lw=0.6, zorder=0
        )
        for name, colour in _STAGES.items()
        if name in spells
    }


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
