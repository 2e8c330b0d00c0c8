"""Rows as a pandas DataFrame."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from affect.core.extras import needs

if TYPE_CHECKING:
    from pandas import DataFrame

_LAST = ("action", "episode_id")


def frame(rows: Iterable[dict[str, Any]]) -> "DataFrame":
    """With a column for each feeling and each tendency, which is 0 where a row lacks it."""
    with needs("pandas"):
        import pandas
    table = pandas.json_normalize(list(rows))
    table = table.fillna({column: 0.0 for column in table.columns if "." in column})
    return table[sorted(table.columns, key=_LAST.__contains__)]
