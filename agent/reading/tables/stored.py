"""Spells the values that a workbook or a JSON file stores, so that they meet the same rules as text."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

import pyarrow as pa

from agent.reading.tables.amounts import EXACT_DIGITS


def zero_padded(values: Sequence[Any], digits: int) -> list[Any]:
    """As a format such as 00000 shows a postcode."""
    return [f"{int(v):0{digits}}" if type(v) in (int, float) and v >= 0 and v % 1 == 0 else v for v in values]


def spelled_columns(columns: Iterable[Sequence[Any]]) -> tuple[list[pa.ChunkedArray], frozenset[int]]:
    """The columns as text, and which of them hold true decimals, whose dot is beyond doubt."""
    spelled, with_decimals = [], set()
    for at, values in enumerate(columns):
        cells = [(value if type(value) is str else _spelled(value)) or None for value in values]
        spelled.append(pa.chunked_array([cells], pa.string()))
        if any(type(value) is float and not value.is_integer() for value in values):
            with_decimals.add(at)
    return spelled, frozenset(with_decimals)


def _spelled(value: Any) -> str:
    if type(value) is float:
        return str(int(value)) if value.is_integer() and abs(value) < 10 ** (EXACT_DIGITS + 1) else repr(value)
    if value is None:
        return ""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value if isinstance(value, date) else getattr(value, "value", value))  # an error cell has a value
