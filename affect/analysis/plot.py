"""Trajectories as matplotlib figures: in full, overlaid in chosen panels, or as their bonds."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from affect._util import checks
from affect.analysis import drawing
from affect.analysis.drawing import FEW, GREY, Key
from affect.analysis.moments import Run, duration
from affect.analysis.sampling import FELT, PERCENTILES, Sample, TimeAxis, time_axis
from affect.analysis.tables import MEASURES
from affect.core.bonds import BOND_RANGES, Bond
from affect.core.readings.bonds import bond
from affect.core.records import DIMENSIONS
from affect.core.temperament import label_for, prototype_of
from affect.errors import InvalidInput
from affect.views.text import plain

_CROWD = 300  # events; with more, affect is drawn faintly, or it would hide the mood
_STRONGEST = 3  # feelings that an overlay draws unless some are chosen
_TITLE: dict[str, Any] = {"loc": "left", "fontsize": "medium", "parse_math": False}
_NAME_LIMIT, _GROUP_LIMIT = 20, 100
_LONGEST_NAME = 24  # characters of a person's name, which leaves a legend room for the stage


def plot(
    groups: list[tuple[Any, list[Run]]], only: object, ax: Any, *, as_groups: bool = False
) -> Figure:
    """Draw labelled trajectories. More than a few are grouped by their labels."""
    if as_groups := as_groups or len(groups) > FEW:
        merged: dict[Any, list[Run]] = {}
        for label, runs in groups:
            merged.setdefault(label, []).extend(runs)
        groups = list(merged.items())
    elif len(groups) > 1 and groups[0][0] == "":
        groups = [(f"trajectory {n}", runs) for n, (_, runs) in enumerate(groups, 1)]
    if len(groups) > _GROUP_LIMIT:
        raise InvalidInput(
            f"at most {_GROUP_LIMIT} labels fit in a plot, got {len(groups):,}; "
            "give the trajectories that belong together the same label"
        )
    if ax is not None and not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be a matplotlib Axes, got {checks.shown(ax)}")
    axis = time_axis([run for _, runs in groups for run in runs], ax.get_xlabel() if ax else "")
    is_full = only is None and ax is None and len(groups) <= FEW
    samples = []
    for label, runs in groups:
        is_band = len(runs) > 1 or (as_groups and is_full)  # a line ends where its run does
        length = axis.length if is_band else duration(runs[0]) or axis.length
        title = f"{label:.12g}" if isinstance(label, float) else plain(str(label))
        samples.append(Sample(title, runs, length, axis.unit, is_full and not as_groups))
    if is_full:
        return _plot_in_full(samples, axis, as_groups)
    if only is not None:
        return _overlay(samples, axis, _chosen(only, samples), ax)
    names = [FELT + label for label in drawing.strongest(samples)[:_STRONGEST]]
    return _overlay(samples, axis, names if ax else [*names, *DIMENSIONS], ax)


def _plot_in_full(samples: list[Sample], axis: TimeAxis, as_groups: bool) -> Figure:
    """Draw the feelings of each sample, when it was stuck, and the five dimensions of all."""
    own = drawing.series_colours(len(samples)) if as_groups or len(samples) > 1 else []
    colours = drawing.feeling_colours(samples, taken=own)
    in_session = [any(s.sessions for s in each.states) for each in samples]
    has_shares = as_groups and any(each.stuck.any() for each in samples)
    heights = [height for flag in in_session for height in ((1.8, 2.0) if flag else (2.2,))]
    with drawing.stacked(heights + [1.1] * (has_shares + len(DIMENSIONS)), axis) as (figure, free):
        for sample, has_sessions in zip(samples, in_session, strict=True):
            title, count = sample.title, len(sample.runs)
            if as_groups:
                size = f"{count:,} agent{'' if count == 1 else 's'}"
                title = f"{title}: {size}" if len(samples) > 1 else size
            panel = free.pop(0)
            panel.set_title(title, **_TITLE)
            if has_sessions:
                drawing.legend(panel, drawing.draw_sessions(panel, sample))
                panel = free.pop(0)
            key = drawing.draw_feelings(panel, sample, colours, top=1.02 if as_groups else 1.18)
            drawing.legend(panel, key if as_groups else key | drawing.draw_episodes(panel, sample))
        if has_shares:
            for sample, colour in zip(samples, own, strict=True):
                free[0].plot(sample.times, sample.stuck, color=colour, lw=1.2)
            free[0].set(ylim=(-0.05, 1.05), ylabel="stuck")
            free[0].yaxis.set_major_formatter(PercentFormatter(1))
        layers = _draw_dimensions(free[-len(DIMENSIONS) :], samples, own, as_groups)
        drawing.legend(free[len(samples) > 1], layers)
        if len(samples) > 1:
            pairs = zip(samples, own, strict=True)
            drawing.legend(free[0], {x.title: Line2D([], [], color=colour) for x, colour in pairs})
    return figure


def _draw_dimensions(
    panels: list[Axes], samples: list[Sample], own: list[str], as_groups: bool
) -> Key:
    ink = matplotlib.rcParams["text.color"]
    is_crowded = not as_groups and any(len(each.runs[0]) > _CROWD for each in samples)
    affect: dict[str, Any] = {"lw": 0.8, "alpha": 0.4} if is_crowded else {"lw": 1.2}
    layers: dict[str, dict[str, Any]] = {"mood": {"ls": "--", "lw": 1.0}}
    if not as_groups:
        layers["baseline"] = {"ls": ":", "lw": 0.8}
    for panel, name in zip(panels, DIMENSIONS, strict=True):
        for sample, colour in zip(samples, own or [ink], strict=True):
            drawing.draw_band(panel, sample, name, colour, **affect)
            for layer, style in layers.items():
                panel.plot(sample.times, sample.band(f"{layer}_{name}")[1], color=colour, **style)
        low, high = panel.get_ylim()
        slack = max(0.3 - (high - low), 0) / 2  # or a tremor would fill the panel
        panel.set(ylim=(low - slack, high + slack), ylabel=name)
    ink, suffix = own[0] if len(own) == 1 else ink, ", median" * as_groups
    styles = {"affect": affect} | layers
    key: Key = {name + suffix: Line2D([], [], color=ink, **x) for name, x in styles.items()}
    if as_groups:
        share = PERCENTILES[-1] - PERCENTILES[0]
        key[f"middle {share}% of agents"] = Patch(color=ink, **drawing.BAND)
    return key


def _overlay(samples: list[Sample], axis: TimeAxis, names: list[str], ax: Axes | None) -> Figure:
    """Draw a panel for each name, or all of them into `ax`, with the samples overlaid."""
    if ax is not None:
        _draw_overlaid(ax, names, samples)
        ax.set_xlabel(axis.label)
        key = [(str(line.get_label()), line) for line in ax.lines]
        drawing.add_legend(ax, [each for each in key if not each[0].startswith("_child")])
        return ax.figure.figure
    heights = [4.0] if len(names) == 1 else [1.2 if n in MEASURES else 2.0 for n in names]
    with drawing.stacked(heights, axis) as (figure, panels):
        for panel, name in zip(panels, names, strict=True):
            _draw_overlaid(panel, [name], samples)
        if any(each.title for each in samples):
            key = [(each.title, line) for each, line in zip(samples, panels[0].lines, strict=True)]
            drawing.add_legend(figure, key, loc="outside right upper", ncols=1 + len(key) // 21)
    return figure


def _chosen(only: object, samples: list[Sample]) -> list[str]:
    words = [only] if isinstance(only, str) else checks.several("only", only, str, _NAME_LIMIT)
    temperament, names = samples[0].runs[0][-1].state().temperament, []
    for word in words:
        label = label_for(temperament, word.removeprefix(FELT))
        is_felt = prototype_of(temperament, label) or any(label in each.peaks for each in samples)
        if not (is_felt or word in MEASURES):
            raise InvalidInput(f"only must name a feeling or a dimension, got {checks.shown(word)}")
        names.append(word if word in MEASURES else FELT + label)
    if not names:
        raise InvalidInput("only must name at least one feeling or dimension")
    return list(dict.fromkeys(names))


def _draw_overlaid(panel: Axes, names: list[str], samples: list[Sample]) -> None:
    words = {
        n: plain(n if n.removeprefix(FELT) in MEASURES else n.removeprefix(FELT)) for n in names
    }
    lines = [(name, each) for name in names for each in samples]
    colours = drawing.series_colours(len(lines), taken=[line.get_color() for line in panel.lines])
    for (name, each), colour in zip(lines, colours, strict=True):
        parts = (each.title, words[name] if len(names) > 1 or not each.title else "")
        drawing.draw_band(panel, each, name, colour, lw=1.4, label=": ".join(filter(None, parts)))
    is_one = len(names) == 1 and panel.get_ylabel() in ("", words[names[0]])
    panel.set_ylabel(drawing.shortened(words[names[0]]) if is_one else "level", parse_math=False)


def plot_bonds(run: Run, people: Sequence[str] | None) -> Figure:
    if people is not None and len(people) > FEW:
        raise InvalidInput(f"at most {FEW} people fit in a plot, got {len(people)}")
    axis = time_axis([run])
    sample = Sample("", [run], axis.length, axis.unit, keep_states=True)
    if people is None:  # those whose bonds grew strongest, first
        found = (each for ties, _ in groupby(s.ties for s in sample.states) for each in ties)
        ranked = sorted(found, key=lambda b: -abs(b.liking) - abs(b.trust) - b.familiarity)
        people = list(dict.fromkeys(each.person for each in ranked))

    with drawing.stacked([2.2, 2.2, 1.4], axis) as (figure, panels):
        key: Key = {}
        for person, colour in zip(people, drawing.series_colours(FEW), strict=False):
            bonds, stranger = [bond(state, person) for state in sample.states], Bond(person)
            # A line rises from 0 at the first meeting, and ends if its person is forgotten.
            is_known = [each != stranger for each in bonds]
            is_drawn = list(map(max, is_known, [*is_known[1:], False]))
            for panel, (name, _, _) in zip(panels, BOND_RANGES, strict=True):
                pairs = zip(bonds, is_drawn, strict=True)
                values = [getattr(each, name) if drawn else float("nan") for each, drawn in pairs]
                (line,) = panel.plot(sample.times, values, color=colour, lw=1.6)
            label = f"{drawing.shortened(plain(person), _LONGEST_NAME)} ({bonds[-1].stage})"
            while label in key:  # names that differ only past the cut
                label += " "
            key[label] = line
        for panel, (name, low, high) in zip(panels, BOND_RANGES, strict=True):
            panel.plot((0, sample.times[-1]), (0, 0), color=GREY, lw=0.6, ls=":", zorder=0)
            panel.set(ylim=(low - 0.05, high + 0.05), ylabel=name)
        drawing.legend(panels[0], key)
        if not people:
            drawing.remark(panels[0], "no bonds")
        elif len(people) > FEW:
            panels[0].set_title(f"the {FEW} strongest of {len(people):,} bonds", **_TITLE)
    return figure
