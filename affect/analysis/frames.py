"""Rows as a pandas DataFrame, and a DataFrame as events."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeGuard

from affect._util import needs

if TYPE_CHECKING:
    from pandas import DataFrame

_LAST = ("action", "episode_id")
_NAMES = ("session", "context", "audience", "batch", "name", "person", "toward", "by")


def frame(rows: Iterable[dict[str, Any]]) -> "DataFrame":
    """Make a table with a column for each feeling and tendency, 0 where a row lacks it."""
    with needs("pandas"):
        import pandas
    table = pandas.json_normalize(list(rows))
    table = table.fillna({column: 0.0 for column in table.columns if "." in column})
    return table[sorted(table.columns, key=_LAST.__contains__)]


def is_frame(value: object) -> "TypeGuard[DataFrame]":
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    return pandas is not None and isinstance(value, pandas.DataFrame)


def records(table: "DataFrame") -> Iterator[dict[str, Any]]:
    """Turn each row into a log line. A column such as `feelings.joy` becomes a nested key."""
    import pandas

    if "at" not in table.columns and table.index.name == "at":
        table = table.reset_index()
    for row in table.to_dict("records"):
        line: dict[str, Any] = {}
        for column, value in row.items():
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
