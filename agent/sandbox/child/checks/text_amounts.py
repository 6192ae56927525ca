"""Warns when amounts that are held as text are summed, which joins them, or ranked, which goes by their spelling."""

from functools import partial
from typing import Any

import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from agent.core.notation.dates import is_date
from agent.core.notation.number_cells import is_figure
from agent.sandbox.child.checks.hooks import CheckedStep, column_name, examples, hook

SAMPLED_ROWS = 200
EFFECTS = {"sum": "joins them end to end", "max": "goes by their spelling", "min": "goes by their spelling"}


def install() -> None:
    for owner in (pd.Series, pd.DataFrame, SeriesGroupBy, DataFrameGroupBy):
        for name in EFFECTS:
            hook(owner, name, partial(_check, name))


def _check(name: str, step: CheckedStep, _: Any, data: Any, *__: Any, **options: Any) -> None:
    data = data._obj_with_exclusions if isinstance(data, SeriesGroupBy | DataFrameGroupBy) else data
    if options.get("numeric_only") or name not in step.tokens:
        return
    for column in (
        [data] if isinstance(data, pd.Series) else (values for _, values in data.select_dtypes("str").items())
    ):
        if column.dtype == "str" and _looks_like_amounts(cells := column.iloc[:SAMPLED_ROWS].dropna(), name):
            step.warn(
                ("text", column.name),
                f"{column_name(column)} is text ({examples(cells)}), so {name} {EFFECTS[name]}. "
                "Convert it to numbers first, or correct how the file is read.",
            )


def _looks_like_amounts(cells: pd.Series, name: str) -> bool:
    """Whether most are numbers. Codes that are all as long as each other sort rightly as text."""
    figures = [cell for cell in cells if is_figure(cell) and not is_date(cell)]
    are_codes = len(set(map(len, figures))) == 1 and all(map(str.isdigit, figures))
    return len(figures) * 2 > len(cells) and (name == "sum" or not are_codes)
