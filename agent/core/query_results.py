"""Turns the rows that a database driver gives into an Arrow table, whole or not at all."""

import datetime as dt
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

import pyarrow as pa

from agent.core.errors import UserError
from agent.core.names import unused_name

MOST_ROWS = 250_000
MOST_MB = 256  # as Python holds the values
BATCH_ROWS = 2000


class TooLargeError(UserError):
    def __init__(self, limit: str) -> None:
        super().__init__(
            f"The result is over the limit of {limit}, so none of it was kept. "
            "Aggregate in SQL, with GROUP BY and SUM or COUNT, or select fewer rows and columns."
        )


def fetch_table(names: Sequence[str], fetch: Callable[[int], Sequence[Sequence[Any]]]) -> pa.Table:
    """Reads all the rows with `fetch`, a cursor's `fetchmany`. It stops as soon as they pass a limit."""
    rows: list[Sequence[Any]] = []
    size = 0
    while batch := fetch(min(len(rows) + 1, BATCH_ROWS)):  # small at first, since a row may be huge
        rows += batch
        size += sum(map(sys.getsizeof, chain.from_iterable(batch)))
        if len(rows) > MOST_ROWS:
            raise TooLargeError(f"{MOST_ROWS:,} rows")
        if size > MOST_MB << 20:
            raise TooLargeError(f"{MOST_MB} MB")
    return pa.table([_column([row[at] for row in rows]) for at in range(len(names))], _distinct(names))


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in (name or "value" for name in names):
        taken[unused_name(name, taken)] = None
    return list(taken)


def _column(values: list[Any]) -> pa.Array:
    """The values in a type that files' tables have too. Whatever fits none becomes text, so that nothing is lost."""
    kinds = set(map(type, values)) - {type(None)}

    def converted(convert: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
        return pa.array([None if value is None else convert(value) for value in values], kind)

    with suppress(OverflowError, pa.ArrowInvalid):
        if kinds == {bool}:
            return pa.array(values, pa.bool_())
        if kinds and kinds <= {int, Decimal} and all(map(_is_whole, values)):
            return converted(int, pa.int64())
        if kinds <= {int, float, Decimal}:
            return converted(float, pa.float64())
        if kinds <= {dt.date, dt.datetime}:
            return converted(_wall_clock, pa.timestamp("us"))
        if kinds == {dt.timedelta}:
            return pa.array(values, pa.duration("us"))
    return converted(_text, pa.large_string())


def _is_whole(value: int | Decimal | None) -> bool:
    return not isinstance(value, Decimal) or (isinstance(places := value.as_tuple().exponent, int) and places >= 0)


def _wall_clock(value: dt.date) -> dt.datetime:
    """The time as the database shows it. Moved to UTC, the first of a month could fall in the month before."""
    return value.replace(tzinfo=None) if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())


def _text(value: object) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return f"0x{value.hex()}"
    if isinstance(value, dict | list | tuple):
        with suppress(TypeError):  # A map's keys may be of any type.
            return json.dumps(value, ensure_ascii=False, default=_text)
    return str(value)
