"""Sums up a column of values for the file's card and the model's prompt."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.reading.tables.wording import shortened
from agent.records import Cell, Column, ColumnType

SMALL_CATEGORY = 25
_EXAMPLES = 3
_LONGEST_VALUE = 100
_PROBE = 2_000  # rows in which most values being different means that counting them all is not worth it
_DAY = 86_400_000_000


def profile_of(name: str, values: pa.Array, unit: str | None = None) -> Column:
    kind = type_of(values)
    column = Column(name=name, type=kind, unit=unit, blanks=values.null_count)
    if kind == "boolean" or values.null_count == len(values):
        return column
    if kind == "text":
        return _with_values(column, values)
    extremes = pc.min_max(values)
    return column.but(minimum=as_cell(extremes["min"], kind), maximum=as_cell(extremes["max"], kind))


def type_of(values: pa.Array) -> ColumnType:
    if pa.types.is_timestamp(values.type):
        ticks = values.drop_null().view(pa.int64()).to_numpy()
        timed = (ticks[:_PROBE] % _DAY).any() or (ticks // _DAY * _DAY != ticks).any()
        return "datetime" if timed else "date"
    if pa.types.is_boolean(values.type):
        return "boolean"
    if pa.types.is_integer(values.type):
        return "integer"
    return "number" if pa.types.is_floating(values.type) else "text"


def as_cell(scalar: pa.Scalar, kind: ColumnType) -> Cell:
    if pa.types.is_timestamp(scalar.type):  # through NumPy, which has no last year
        return str(np.datetime64(scalar.value, "us").astype("datetime64[D]" if kind == "date" else "datetime64[s]"))
    value = scalar.as_py()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _with_values(column: Column, values: pa.Array) -> Column:
    distinct = pc.unique(values[:_PROBE]).drop_null()
    countable = len(values) <= _PROBE or len(distinct) <= _PROBE // 2
    if countable and len(values) > _PROBE:
        distinct = pc.unique(values).drop_null()
    shown = sorted(distinct.to_pylist()) if len(distinct) <= SMALL_CATEGORY else distinct[:_EXAMPLES].to_pylist()
    return column.but(
        distinct=len(distinct) if countable else None, values=[shortened(value, _LONGEST_VALUE) for value in shown]
    )
