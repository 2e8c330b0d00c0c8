"""A trajectory's bonds as a matplotlib figure."""

from collections.abc import Sequence
from itertools import groupby

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from affect.analysis import drawing
from affect.analysis.drawing import FEW, GREY, curve_of
from affect.analysis.moments import Moments
from affect.core.bonds import BOND_RANGES, Bond
from affect.core.readings.bonds import bond
from affect.core.state import State
from affect.errors import InvalidInput
from affect.views.text import plain

_LONGEST_NAME = 24  # characters, which leaves a legend room for the stage


def plot_bonds(run: Moments, people: Sequence[str] | None) -> Figure:
    if people is not None and len(people) > FEW:
        raise InvalidInput(f"at most {FEW} people fit in a plot, got {len(people)}")
    axis = drawing.time_axis([run])
    times, states = curve_of(run, axis)
    everyone = _strongest_first(states) if people is None else people

    with drawing.stacked([2.2, 2.2, 1.4], axis) as (figure, panels):
        key: dict[str, Artist] = {}
        for person, colour in zip(everyone, drawing.series_colours(FEW), strict=False):
            bonds, stranger = [bond(state, person) for state in states], Bond(person)
            # A line rises from 0 at the first meeting, and ends if its person is forgotten.
            is_known = [each != stranger for each in bonds]
            is_drawn = list(map(max, is_known, [*is_known[1:], False]))
            for panel, (name, _, _) in zip(panels, BOND_RANGES, strict=True):
                pairs = zip(bonds, is_drawn, strict=True)
                values = [getattr(each, name) if drawn else float("nan") for each, drawn in pairs]
                (line,) = panel.plot(times, values, color=colour, lw=1.6)
            label = f"{drawing.shortened(plain(person), _LONGEST_NAME)} ({bonds[-1].stage})"
            while label in key:  # names that differ only past the cut
                label += " "
            key[label] = line
        for panel, (name, low, high) in zip(panels, BOND_RANGES, strict=True):
            panel.plot((times[0], times[-1]), (0, 0), color=GREY, lw=0.6, ls=":", zorder=0)
            panel.set(ylim=(low - 0.05, high + 0.05), ylabel=name)
        drawing.legend(panels[0], key)
        if not everyone:
            drawing.remark(panels[0], "no bonds")
        elif len(everyone) > FEW:
            drawing.entitle(panels[0], f"the {FEW} strongest of {len(everyone):,} bonds")
    return figure


def _strongest_first(states: Sequence[State]) -> list[str]:
    peaks: dict[str, float] = {}
    for bonds, _ in groupby(state.ties for state in states):
        for each in bonds:
            weight = abs(each.liking) + abs(each.trust) + each.familiarity
            peaks[each.person] = max(weight, peaks.get(each.person, 0.0))
    return sorted(peaks, key=lambda person: -peaks[person])
