"""A state as a small SVG picture, for notebooks."""

from html import escape

from affect.core.readings.reading import inspect
from affect.core.records import DIMENSION_RANGES
from affect.core.state import State
from affect.views.report import summary
from affect.views.text import plain

_WIDTH, _ROW, _TOP, _TRACK = 640, 22, 52, 160
_FEELINGS_X, _DIMENSIONS_X = 130, 425
_LABEL_LENGTH = 17

# A notebook shows this as an image, which inherits no colour: so it brings its own background.
_STYLE = (
    ".affect{--paper:#fff;--ink:#24292f;--rule:#d0d7de;--affect:#0b6bcb;--mood:#c2610c}"
    "@media(prefers-color-scheme:dark){"
    ".affect{--paper:#16191d;--ink:#e2e6ea;--rule:#444c56;--affect:#62aefc;--mood:#f0a050}}"
    ".affect text{fill:var(--ink);font:12px sans-serif}"
)


def picture(state: State) -> str:
    reading = inspect(state)
    parts = [_text(16, 24, summary(state))]

    for row, (name, intensity) in enumerate(reading.feelings.items()):
        y = _TOP + row * _ROW
        label = plain(name)
        if len(label) > _LABEL_LENGTH:
            label = label[: _LABEL_LENGTH - 1] + "…"
        parts += [
            _text(_FEELINGS_X - 8, y + 4, label, "end"),
            _bar(_FEELINGS_X, y, _TRACK, 10, "rule"),
            _bar(_FEELINGS_X, y, _TRACK * intensity, 10, "affect"),
            _text(_FEELINGS_X + _TRACK + 8, y + 4, f"{intensity:.2f}"),
        ]
    if not reading.feelings:
        parts.append(_text(16, _TOP + 4, "No feeling is active."))

    layers = {
        "baseline": state.temperament.baseline,
        "mood": state.mood.dimensions,
        "affect": reading.dimensions,
    }
    for row, (name, low, high) in enumerate(DIMENSION_RANGES):
        y = _TOP + row * _ROW
        parts += [
            _text(_DIMENSIONS_X - 12, y + 4, name, "end"),
            _bar(_DIMENSIONS_X, y, _TRACK, 2, "rule"),
            _text(_WIDTH - 14, y + 4, f"{getattr(reading.dimensions, name):z.2f}", "end"),
        ]
        for layer, point in layers.items():
            share = (getattr(point, name) - low) / (high - low)
            parts.append(_mark(layer, _DIMENSIONS_X + _TRACK * share, y))

    y = _TOP + len(DIMENSION_RANGES) * _ROW + 4
    for column, layer in enumerate(reversed(layers)):
        x = _DIMENSIONS_X + column * 66
        parts += [_mark(layer, x, y), _text(x + 11, y + 4, layer)]

    height = _TOP + max(len(reading.feelings), len(DIMENSION_RANGES) + 1) * _ROW + 4
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="affect" role="img" width="{_WIDTH}" '
        f'height="{height}" viewBox="0 0 {_WIDTH} {height}"><style>{_STYLE}</style>'
        f'<rect x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="6" '
        f'fill="#fff" style="fill:var(--paper);stroke:var(--rule)"/>{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y - height / 2}" width="{width:.1f}" height="{height}" '
        f'style="fill:var(--{colour})"/>'
    )


def _mark(layer: str, x: float, y: float) -> str:
    if layer == "baseline":
        return _bar(x - 0.75, y, 1.5, 18, "ink")
    if layer == "mood":
        style = "fill:none;stroke:var(--mood);stroke-width:2"
        return f'<circle cx="{x:.1f}" cy="{y}" r="6" style="{style}"/>'
    return f'<circle cx="{x:.1f}" cy="{y}" r="4" style="fill:var(--affect)"/>'
