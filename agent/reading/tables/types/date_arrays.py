"""Turns a whole column of written dates into timestamps at once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from agent.core.notation.dates import DateFormat
from agent.reading.tables.grid import Indexes, Mask
from agent.reading.tables.types.shapes import CellShapes

Order = Literal["day-first", "month-first"]
ORDERS: tuple[Order, Order] = ("day-first", "month-first")
FIRST_YEAR = 1950  # as in Excel on Windows: 49 is 2049, and 50 is 1950
_EXCEL_EPOCH = np.datetime64("1899-12-30", "D").astype(np.int64)


class Timestamps(NamedTuple):
    """One reading of a column's cells."""

    microseconds: Indexes  # on the clock, as written
    offsets: Indexes  # minutes ahead of UTC
    impossible: Mask  # such as 31 February


def parse_dates(
    cell_shapes: CellShapes, formats: Sequence[DateFormat | None], first_year: int = FIRST_YEAR
) -> dict[Order, Timestamps]:
    """Every cell's date, read day first and read month first. Two-digit years lie in the 100 from `first_year`."""
    data = np.frombuffer(cell_shapes.data, np.uint8)

    def each(values: Sequence[object], dtype: type = bool) -> np.ndarray:
        """A value for each cell, or the one value that they all share."""
        return cell_shapes.by_cell(values, dtype) if len(set(values)) > 1 else np.array(values[:1], dtype)

    def part(name: str, absent: int = 0) -> np.ndarray:
        starts, lengths = zip(*(one.spans.get(name, (0, 0)) if one else (0, 0) for one in formats), strict=True)
        length, number = each(lengths, np.int8), np.zeros(1, np.int32)
        at = cell_shapes.offsets[:-1] + each(starts, np.int64) if any(lengths) else 0
        for place in range(max(lengths)):
            number = np.where(place < length, number * 10 + data.take(at + place, mode="clip") - ord("0"), number)
        return np.where(length > 0, number, absent)

    def digits(name: str) -> np.ndarray:
        return each([one.spans.get(name, (0, 0))[1] if one else 0 for one in formats], np.int64)

    year, hour, minute, second = part("year", 1970), part("hour"), part("minute"), part("second")
    year = np.where(np.isin(digits("year"), (1, 2)), first_year + (year - first_year) % 100, year)
    half = each([" ap".index(one.half) if one else 0 for one in formats], np.int8)
    bad_time = (hour > 23) | (minute > 59) | (second > 59) | ((half == 1) & (hour > 12))
    hour = np.where(half > 0, hour % 12 + 12 * (half == 2), hour)
    time = (hour * 3600 + minute * 60 + second) * np.int64(10**6) + part("fraction") * 10 ** (6 - digits("fraction"))
    time = time + np.where(digits("serial") > 0, (part("serial") + _EXCEL_EPOCH) * 86_400_000_000, 0)
    offsets = (part("hours") * 60 + part("minutes")) * each([(one and one.zone_sign) or 0 for one in formats], np.int64)
    named = each([one.month if one else 0 for one in formats], np.int32)
    month, day = np.where(named > 0, named, part("month", 1)), part("day", 1)
    either, first, following = digits("first") > 0, part("first"), part("next")

    def reading(days: np.ndarray, months: np.ndarray) -> Timestamps:
        days, months = np.where(either, days, day), np.where(either, months, month)
        starts = _month_starts()
        index = year * 12 + np.clip(months, 1, 12) - 1
        number = starts.take(index) + days - 1
        impossible = bad_time | (months < 1) | (months > 12) | (days < 1) | (number >= starts.take(index + 1))
        columns = (number * 86_400_000_000 + time, offsets, impossible)
        return Timestamps(*(np.broadcast_to(column, len(cell_shapes.shape_ids)) for column in columns))

    day_first = reading(first, following)
    return {"day-first": day_first, "month-first": reading(following, first) if either.any() else day_first}


@lru_cache(maxsize=1)
def _month_starts() -> Indexes:
    """Days from 1970 to the first of each month since the year 0."""
    return (np.arange(10_000 * 12 + 1) - 1970 * 12).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
