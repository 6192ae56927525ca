"""Turns any Python value into JSON cells and grids."""

import dataclasses
import datetime as dt
import math
import numbers
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from agent.core.records.base import Cell
from agent.core.records.steps import Grid

CELL_CHARACTERS = 1_000
VALUES = 1_000
DEPTH = 6


def cell(value: Any) -> Cell:
    if isinstance(value, str):
        return str(value) if len(value) <= CELL_CHARACTERS else value[: CELL_CHARACTERS - 1] + "…"
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else pd.Timedelta(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) < 2**64 else f"{Decimal(int(value)):.40g}"
    if isinstance(value, numbers.Real | Decimal):
        number = float(str(value)) if isinstance(value, np.float32) else float(value)
        return number if math.isfinite(number) else None if math.isnan(number) else str(number)
    if isinstance(value, dt.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return cell(str(value))


def column_cells(column: pd.Series) -> list[Cell]:
    if isinstance(column.dtype, np.dtype):  # the usual columns, without a call for each cell
        values = column.to_numpy()
        if values.dtype.kind in "biu" or (values.dtype == float and np.isfinite(values).all()):
            return values.tolist()
        if values.dtype == np.float32:  # as objects they would be widened, and 0.1 would be 0.10000000149
            return [cell(value) for value in values]
        if values.dtype.kind == "M":
            unit = next((u for u in ("D", "s") if np.array_equal(values, values.astype(f"M8[{u}]"), True)), "us")
            return [None if text == "NaT" else text for text in values.astype(f"M8[{unit}]").astype(str).tolist()]
    return [cell(value) for value in column.to_numpy(dtype=object)]


def table_grid(role: Any, source: pd.DataFrame | pd.Series, flat: pd.DataFrame, cells: int) -> Grid:
    """The first rows of `flat`, which `as_table` made from `source`."""
    rows = max(cells // max(flat.shape[1], 1), 1)
    original = pd.DataFrame(source.iloc[:rows])
    labels = flat.shape[1] - original.shape[1]
    columns = [column for _, column in flat.iloc[:rows].items()]
    for position, dtype in enumerate(original.dtypes):
        if pd.api.types.is_object_dtype(dtype):  # stored as text if it mixes types, but its numbers are still numbers
            columns[labels + position] = original.iloc[:, position]
    return Grid.model_construct(
        role=role,
        columns=[str(cell(name)) for name in flat.columns],
        rows=[list(row) for row in zip(*map(column_cells, columns), strict=True)],
        row_count=len(source),
        label_columns=labels,
    )


def value_grid(role: Any, value: object) -> Grid:
    rows: list[list[Cell]] = [[cell(label), cell(leaf)] for label, leaf in islice(leaves(value, ()), VALUES + 1)]
    count = max(len(rows), len(value) if len(rows) > VALUES and isinstance(value, Collection) else 0)
    return Grid(role=role, columns=["label", "value"], rows=rows[:VALUES], row_count=count, label_columns=1)


def named_parts(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a dict, or of a record such as scipy's test results."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {name: getattr(value, name) for name in (*value._fields, *getattr(value, "_extra_fields", ()))}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def listed_parts(value: Any) -> Collection[Any] | None:
    if isinstance(value, np.ndarray):
        return value if value.ndim else None
    is_listed = isinstance(value, Collection) and not isinstance(value, str | bytes | pd.DataFrame | type)
    return value if is_listed else None


def leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """The single values inside dicts, lists and records, each with the keys that lead to it."""
    if len(path) < DEPTH and (named := named_parts(value)) is not None:
        for key, part in named.items():
            names = key if isinstance(key, tuple) else (key,)
            yield from leaves(part, (*path, *(str(cell(name)) for name in names)))
    elif len(path) < DEPTH and (listed := listed_parts(value)) is not None:
        if _is_labelled_pair(value):
            yield from leaves(value[1], (*path, value[0]))
        else:
            for part in listed:
                yield from leaves(part, (*path, _own_label(part)))
    else:
        yield " · ".join(filter(None, path)), value


def _is_labelled_pair(value: Any) -> bool:
    """Whether it is a pair such as ("North", 1200), whose name is worth keeping as the number's label."""
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and not isinstance(value[1], str)


def _own_label(part: Any) -> str:
    """The label of a record in a list, such as a row of `to_dict("records")`: its first text."""
    return next((value for value in part.values() if isinstance(value, str)), "") if isinstance(part, dict) else ""
