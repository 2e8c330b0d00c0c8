"""The parts of a plot that show how stuck an agent is."""

from itertools import groupby

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from affect.analysis.drawing import GREY, Curve, stuck
from affect.core.sessions import CEILING
from affect.core.state import now
from affect.core.stuck.stages import in_view

_STAGES = {"change_approach": "#f0b429", "stop_and_report": "#d62839"}
_CALLS = {"failed call": ("x", 0.75, 4), "call": ("|", 0.67, 6)}  # a marker, its height and size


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
    """Draw the level of the session that is most stuck, under a mark for each call."""
    levels = []
    calls: dict[str, list[float]] = {name: [] for name in _CALLS}
    for time, state in zip(*curve, strict=True):
        sessions = in_view(state)
        levels.append(max((max(s.level, s.model_level) for s in sessions), default=0.0))
        if sessions and (newest := sessions[-1]).calls and newest.updated_at == now(state):
            failed = newest.calls[-1].ok is False
            calls["failed call" if failed else "call"].append(time)

    key: dict[str, Artist] = {}
    ink = matplotlib.rcParams["text.color"]
    (key["level"],) = panel.plot(curve.times, levels, color=ink, lw=1.2)
    for name, (marker, height, size) in _CALLS.items():
        if times := sorted(set(calls[name])):
            (key[f"[{name}]"],) = panel.plot(
                times, [height] * len(times), marker, color=GREY, ms=size
            )
    panel.set(ylim=(-0.02, 0.8), yticks=(0, CEILING / 2, CEILING), ylabel="stuck")
    return key
