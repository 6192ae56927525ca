"""Finds rows that could be a header anywhere in a grid, without a look at every cell of a long one."""

import re
from itertools import pairwise

import numpy as np

from agent.core.notation.dates import YEAR, is_date
from agent.reading.tables.grid import Row, TextGrid, filled, first_letters
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.layout.header import is_setting

_MOST_GAPS = 100  # beyond which blank rows are only spacing
_MOST_HEADERS = 500
_FEW = 20  # rows, which are quicker to read than to narrow down by another column


def has_values(row: Row) -> bool:
    return any(kind_of(cell) in ("number", "date") for cell in row)


def possible_headers(grid: TextGrid) -> list[int]:
    """The rows in which no cell starts as a value does, and those just after a gap, which may name years."""
    middle = grid.rows(len(grid) // 2, len(grid) // 2 + 5)
    counts = [sum(kind_of(cell) in ("number", "date") for cell in cells) for cells in zip(*middle, strict=True)]
    wordy, has_name = np.ones(len(grid), dtype=bool), np.zeros(len(grid), dtype=bool)
    for at in sorted(range(len(counts)), key=lambda at: -counts[at]):
        if np.count_nonzero(wordy) <= _FEW or (not counts[at] and len(grid) > _MOST_HEADERS):
            break
        is_filled, is_value = first_letters(grid.columns[at])
        wordy &= ~is_value
        has_name |= is_filled & (counts[at] > 0)
    if np.count_nonzero(wordy) > _FEW and len(grid) > _MOST_HEADERS:
        has_name[:_FEW] = True
        wordy &= has_name
    starts = [0]
    if grid.numbers[-1] - grid.numbers[0] >= len(grid):
        gaps = np.flatnonzero(np.diff(grid.numbers) > 1) + 1
        starts += gaps.tolist() if len(gaps) <= _MOST_GAPS else []
    after_gaps = {at for start in starts for at in range(start, min(start + 3, len(grid)))}
    rows = np.flatnonzero(wordy)
    return sorted(after_gaps.union((rows if len(rows) <= _MOST_HEADERS else rows[:_FEW]).tolist()))


def names_over_values(row: Row, below: list[Row]) -> bool:
    """Whether a row has a name of its own over each value of the first row of data below it."""
    data = next((each for each in below if has_values(each) and filled(each) > 1), None)
    if data is None or is_setting(row) or filled(row) * 2 < filled(data):
        return False
    pairs = [
        (name, cell)
        for name, cell in zip(row, data, strict=True)
        if kind_of(cell) in ("number", "date") or is_date(cell)
    ]
    names = [name for name, _ in pairs[not row[0] and pairs[0][1] == data[0] :]]
    years = [int(name) for name in names if re.fullmatch(YEAR, name)]
    are_years = len(years) > 1 and all(abs(a - b) == 1 for a, b in pairwise(years))
    if not names or (len(set(names)) == 1 < len(names)):
        return False
    return all(
        kind_of(name) == "text"
        or (kind_of(name), kind_of(cell)) == ("date", "number")
        or (are_years and re.fullmatch(YEAR, name) and not re.fullmatch(YEAR, cell))
        for name, cell in pairs[len(pairs) - len(names) :]
    )
