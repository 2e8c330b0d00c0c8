"""The parts of a plot that show an agent going in circles."""

from itertools import groupby

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from affect.analysis.drawing import GREY, Curve, stuck
from affect.core.sessions import CEILING
from affect.core.state import now
from affect.core.stuck.stages import in_view

_AMBER, _RED = "#f0b429", "#d62839"
_STAGES = {"change_approach": _AMBER, "stop_and_report": _RED}
_CALLS = {"failed call": (_RED, 0.75), "call": (GREY, 0.67)}  # a colour and a height


def shade_stuck(panel: Axes, curve: Curve) -> dict[str, Artist]:
    """Colour the background for as long as a reading says `stuck`."""
    spells: dict[str | None, list[tuple[float, float]]] = {}
    start = 0
    for stage, alike in groupby(map(stuck, curve.states)):
        end = start + len(list(alike))
        since, until = curve.times[start], curve.times[min(end, len(curve.times) - 1)]
        spells.setdefault(stage, []).append((since, until - since))
        start = end
    behind = panel.get_xaxis_transform()
    # The edge keeps a spell in sight that is narrower than a pixel.
    return {
        f"[stuck: {stage.replace('_', ' ')}]": panel.broken_barh(
            spells[stage], (0, 1), transform=behind, color=colour, alpha=0.28, lw=0.6, zorder=0
        )
        for stage, colour in _STAGES.items()
        if stage in spells
    }


def draw_sessions(panel: Axes, curve: Curve) -> dict[str, Artist]:
    """The level of the session that has gone furthest, under a tick for each call."""
    levels = []
    calls: dict[str, list[float]] = {name: [] for name in _CALLS}
    for time, state in zip(*curve, strict=True):
        sessions = in_view(state)
        levels.append(max((session.level for session in sessions), default=0.0))
        if sessions and (newest := sessions[-1]).calls and newest.updated_at == now(state):
            failed = newest.calls[-1].ok is False
            calls["failed call" if failed else "call"].append(time)

    key: dict[str, Artist] = {}
    ink = matplotlib.rcParams["text.color"]
    (key["level"],) = panel.plot(curve.times, levels, color=ink, lw=1.2)
    for name, (colour, height) in _CALLS.items():
        if times := sorted(set(calls[name])):
            (key[f"[{name}]"],) = panel.plot(times, [height] * len(times), "|", color=colour, ms=6)
    panel.set(ylim=(-0.02, 0.8), yticks=(0, CEILING / 2, CEILING), ylabel="going in circles")
    return key
