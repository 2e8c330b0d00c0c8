"""States as rows, rows as a pandas DataFrame, and a DataFrame as events."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from affect._util import needs
from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.reading import inspect
from affect.core.records import DIMENSIONS, vector
from affect.core.state import State, now

if TYPE_CHECKING:
    from pandas import DataFrame

MEASURES = (*DIMENSIONS, *(f"mood_{name}" for name in DIMENSIONS))
_NUMBERS = {*MEASURES, "intensity", "mood_intensity", "open_episodes"}
_NAMES = ("session", "context", "audience", "batch", "name", "person", "toward", "by")


def row(state: State, action: str | None = None, episode_id: str | None = None) -> dict[str, Any]:
    """Return what the state's audience may know of it, and of the event that made it."""
    reading = inspect(state)
    point = vector(reading.dimensions) + vector(state.mood.dimensions)
    episodes = visible_to_audience(state).episodes
    return {
        "at": now(state),
        "primary": reading.primary.name,
        "intensity": reading.primary.intensity,
        "mood": reading.mood.name,
        "mood_intensity": reading.mood.intensity,
        **dict(zip(MEASURES, point, strict=False)),
        "open_episodes": len([each for each in episodes if each.resolved_at is None]),
        "stuck": reading.stuck,
        "feelings": reading.feelings,
        "tendencies": reading.tendencies,
        "action": action,
        "episode_id": episode_id,
    }


def frame(rows: Sequence[dict[str, Any]]) -> "DataFrame":
    """Make a table with a column for each feeling and tendency, 0 where a row lacks it."""
    with needs("pandas"):
        import numpy
        import pandas
    columns: dict[str, Any] = {}
    for key, first in rows[0].items() if rows else ():
        cells = [each[key] for each in rows]
        if isinstance(first, dict):
            levels: dict[str, Any] = defaultdict(lambda: numpy.zeros(len(rows)))
            for number, cell in enumerate(cells):
                for name, level in cell.items():
                    levels[name][number] = level
            columns |= {f"{key}.{name}": column for name, column in levels.items()}
        else:
            columns[key] = numpy.array(cells) if key in _NUMBERS else cells  # pandas is slower
    return pandas.DataFrame(columns)


def is_frame(value: object) -> "TypeGuard[DataFrame]":
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    return pandas is not None and isinstance(value, pandas.DataFrame)


def records(table: "DataFrame") -> Iterator[dict[str, Any]]:
    """Turn each row into a log line. A column such as `feelings.joy` becomes a nested key."""
    import pandas

    if "at" not in table.columns and table.index.name == "at":
        table = table.reset_index()
    for cells in table.to_dict("records"):
        line: dict[str, Any] = {}
        for column, value in cells.items():
            if pandas.isna(value) is True:  # a cell that only other kinds of event fill
                continue
            key, _, part = str(column).partition(".")
            if part and isinstance(line.setdefault(key, {}), dict):
                line[key] = line[key] | {part: value}
            elif key in _NAMES and type(value) in (int, float):  # ids that were read as numbers
                line[key] = str(value).removesuffix(".0")
            elif not part:
                line[key] = value
        if "output" in line:
            line.setdefault("ok", None)
        yield line
