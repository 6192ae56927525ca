"""Sums up a column of values for the file's card and the model's prompt."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.records import Cell, Column, ColumnType
from agent.core.records.files import SMALL_CATEGORY
from agent.reading.tables.grid import Indexes
from agent.reading.tables.types.column_records import TypedColumn
from agent.reading.tables.wording import shortened

_EXAMPLES = 3
_END_ROWS, _WIDEST_SHOWN = 2, 40
_LONGEST_VALUE = 100
_DAY = 86_400_000_000
_TYPES: dict[pa.DataType, ColumnType] = {pa.bool_(): "boolean", pa.int64(): "integer", pa.float64(): "number"}


def profile_of(name: str, typed: TypedColumn) -> Column:
    values = typed.values
    kind = "empty" if 0 < len(values) == values.null_count else type_of(values)
    column = Column(name=name, type=kind, unit=typed.unit, blanks=values.null_count)
    if kind == "boolean" or values.null_count == len(values):
        return column
    if kind == "text":
        return _with_values(column, typed)
    extremes = pc.min_max(values)
    return column.but(minimum=_as_cell(extremes["min"], kind), maximum=_as_cell(extremes["max"], kind))


def type_of(values: pa.Array) -> ColumnType:
    if pa.types.is_timestamp(values.type):
        ticks = values.drop_null().view(pa.int64()).to_numpy()
        return "datetime" if (ticks // _DAY * _DAY != ticks).any() else "date"
    return _TYPES.get(values.type, "text")


def end_rows(rows: pa.Table, columns: list[Column], numbers: Indexes) -> dict[int, list[Cell]]:
    """The first and last rows, by their numbers. A title or a total that was taken for data would show in them."""
    if len(columns) > _WIDEST_SHOWN:
        return {}
    ends = sorted({*range(len(rows))[:_END_ROWS], *range(len(rows))[-_END_ROWS:]})
    typed = list(zip(rows.columns, columns, strict=True))
    return {int(numbers[at]): [_as_cell(values[at], column.type) for values, column in typed] for at in ends}


def _as_cell(scalar: pa.Scalar, kind: ColumnType) -> Cell:
    if scalar.is_valid and pa.types.is_timestamp(scalar.type):  # through NumPy, which has no last year
        return str(np.datetime64(scalar.value, "us").astype("datetime64[D]" if kind == "date" else "datetime64[s]"))
    value = scalar.as_py()
    if isinstance(value, str):
        return shortened(value, _LONGEST_VALUE)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _with_values(column: Column, typed: TypedColumn) -> Column:
    distinct = typed.distinct
    if distinct is not None and len(distinct) <= SMALL_CATEGORY:
        shown = sorted(distinct.to_pylist())
    else:
        shown = (typed.values[:100].drop_null() if distinct is None else distinct)[:_EXAMPLES].to_pylist()
    values = [shortened(value, _LONGEST_VALUE) for value in shown]
    return column.but(distinct=None if distinct is None else len(distinct), values=values)
