"""Finds which of a step's columns are money or percentages, for tables and for the axes of charts.

A result has no units of its own. They come from how the answer wrote a cell, from the files' columns, and from the
arithmetic that holds between columns. Where none of these tells, a column stays a plain number.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from agent.core.display.columns import Styles, grid_format, styles_of
from agent.core.records import Column, Figure, File, NumberStyle, Step

Values = NDArray[np.float64]

PERCENT_WORDS = {"pct", "percent", "percentage", "%"}
RATIO_WORDS = PERCENT_WORDS | {"share", "margin", "growth", "change", "variance", "var", "yoy", "mom"}
SUMMARY_WORDS = {"total", "sum", "of", "avg", "average", "mean", "median", "min", "max"}
COUNTING = re.compile(r"(?i)count|size|nunique|rank")
PIVOTING = re.compile(r"(?i)pivot|unstack|crosstab")
TIMES_100 = re.compile(r"(?<![\d.])100(?!\d)")
MOST_COMPARED = 12  # columns; comparing takes the cube of their number
SIZE_RATIO = 200  # between two columns that hold the same measure


@dataclass(eq=False)
class _Measure:
    """A column of numbers in a result."""

    step: int
    grid: int
    column: int
    name: str
    values: Values
    style: NumberStyle | None


class Units:
    """The units in one step's results. `steps` and `figures` are its answer's, and perhaps other answers' too."""

    def __init__(self, step: Step, steps: Sequence[Step], figures: Sequence[Figure], files: Sequence[File]) -> None:
        self._step, self._figures = step, figures
        chain = [step]
        for earlier in reversed(steps):
            if any(name in each.tables_used for name in earlier.tables for each in chain):
                chain.append(earlier)
        self._code = "\n".join(each.code or "" for each in chain)
        self._inputs = [
            column
            for file in files
            for table in file.tables
            for column in table.columns
            if column.type in ("integer", "number") and column.name in self._code
        ]
        self._measures = [measure for each in chain for measure in _measures(each, figures)]
        # A file's column is in the currency that any answer has given it.
        named = {column.name for column in self._inputs}
        others = (
            each for each in steps if each not in chain and any(f.step == each.number and f.style for f in figures)
        )
        self._elsewhere = [
            measure
            for each in others
            if each.tables_used.keys() & step.tables_used.keys()
            for measure in _measures(each, figures)
            if measure.name in named and measure.style and measure.style.currency
        ]
        for find in (self._by_name, self._as_ratio, self._as_term, self._in_pivot, self._by_name):
            for measure in self._measures:
                measure.style = measure.style or find(measure)
        for measure in self._measures:
            measure.style = self._rounded_alike(measure)

    def of_grid(self, position: int) -> Styles:
        own = (each for each in self._measures if (each.step, each.grid) == (self._step.number, position))
        found: Styles = {(None, each.column): each.style for each in own if each.style}
        return {**found, **styles_of(self._figures, self._step.number, position)}

    def of_plotted(self, name: str, numbers: Sequence[float | None]) -> NumberStyle | None:
        """The unit of what a chart plots under that name: that of the columns which hold the same numbers."""
        values = np.array(numbers, float)
        if not len(plotted := values[np.isfinite(values)].round(9)):
            return None
        holders = [each for each in self._measures if np.isin(plotted, each.values.round(9)).all()]
        if found := next((each.style for each in holders if each.style), None):
            return found
        return self._by_name(measure := _Measure(0, 0, 0, name, values, None)) or self._as_ratio(measure)

    def _by_name(self, measure: _Measure) -> NumberStyle | None:
        """The unit of a result or of a file's column with the same name, unless this is its count or its share."""
        name, size = _words(measure.name) - SUMMARY_WORDS, _size(measure.values)
        is_count = bool(COUNTING.search(self._code)) and _are_whole(measure.values)
        for other in (*self._measures, *self._elsewhere):
            is_alike = _are_alike(measure, other) and (not is_count or _are_whole(other.values))
            if other.style and name and _words(other.name) - SUMMARY_WORDS == name and is_alike:
                return other.style
        alike = [each for each in self._inputs if name and _words(each.name) - SUMMARY_WORDS == name]
        return _unit_of(alike, measure.values, is_count) if size else None

    def _as_ratio(self, measure: _Measure) -> NumberStyle | None:
        """A column that is named as a percentage may hold 0.046 or 4.6. Its neighbours, or else the code, tell."""
        if not (words := _words(measure.name)) & RATIO_WORDS or "per" in words:
            return None
        known = np.isfinite(measure.values)
        for ratio in _ratios([each.values for each in self._beside(measure)]):
            for factor in (100, 1):
                found = np.abs(measure.values[known]) * factor / 100
                if found.max(initial=0) > 0.002 and np.allclose(found, np.abs(ratio[known]), 0.001, 0.0006):
                    return _percent(factor)
        is_from_file = any(_words(each.name) & RATIO_WORDS and each.unit != "%" for each in self._inputs)
        if is_from_file or not (words & PERCENT_WORDS or ("share" in words and _size(measure.values) <= 1)):
            return None
        if not TIMES_100.search(self._code):
            return _percent(100) if 0 < _size(measure.values) <= 2 else None
        return _percent(1) if _size(measure.values) > 2 else None

    def _as_term(self, measure: _Measure) -> NumberStyle | None:
        """Where one column is the sum of two others, all three are in one currency."""
        for money, other in permutations(self._beside(measure), 2):
            if money.style and money.style.currency:
                a, b = money.values, other.values
                if any(np.allclose(measure.values, each, 1e-9, 0.011, True) for each in (a + b, a - b, b - a)):
                    return money.style
        return None

    def _in_pivot(self, measure: _Measure) -> NumberStyle | None:
        """Columns that a pivot made, whose names the code never gave, hold one measure."""
        if not PIVOTING.search(self._code) or measure.name in self._code:
            return None
        for other in self._beside(measure, most=None):
            if other.style and other.name not in self._code and _are_alike(measure, other, ratio=20):
                return other.style
        is_count = bool(COUNTING.search(self._code)) and _are_whole(measure.values)
        return _unit_of(self._inputs, measure.values, is_count)

    def _rounded_alike(self, measure: _Measure) -> NumberStyle | None:
        """Amounts side by side have the decimals that the answer gave one of them. Far smaller ones keep their own."""
        if (style := measure.style) and style.currency and style.decimals is None:
            for other in self._beside(measure):
                its, is_small = other.style, _size(measure.values) * 20 < _size(other.values)
                if its and its.currency == style.currency and its.decimals is not None and not is_small:
                    return style.but(decimals=its.decimals)
        return style

    def _beside(self, measure: _Measure, most: int | None = MOST_COMPARED) -> list[_Measure]:
        table = measure.step, measure.grid
        others = [each for each in self._measures if (each.step, each.grid) == table and each is not measure]
        return others if most is None or len(others) <= most else []


def _measures(step: Step, figures: Sequence[Figure]) -> Iterator[_Measure]:
    for position, grid in enumerate(step.grids):
        styles = styles_of(figures, step.number, position)
        for column in range(grid.label_columns, len(grid.columns)) if grid.role in ("table", "chart") else ():
            cells, style = [row[column] for row in grid.rows], styles.get((None, column))
            are_numbers = cells and all(cell is None or type(cell) in (int, float) for cell in cells)
            if are_numbers and (style or grid_format(grid, column).kind == "quantity"):
                yield _Measure(step.number, position, column, grid.columns[column], np.array(cells, float), style)


def _unit_of(columns: Sequence[Column], values: Values, is_count: bool) -> NumberStyle | None:
    """The one unit of those columns of a file, if the values could be their sums or averages."""
    units = {column.unit for column in columns}
    if is_count or len(units) != 1 or not (unit := units.pop()) or round(float(np.nansum(values)), 6) in (1, 100):
        return None
    ends = [abs(end) for each in columns for end in (each.minimum, each.maximum) if isinstance(end, int | float)]
    if unit == "%":
        return _percent(100) if _size(values) <= max(ends, default=0) else None
    is_plausible = _size(values) * SIZE_RATIO >= max(ends, default=0)
    return NumberStyle(currency=unit, for_column=True) if is_plausible else None


def _ratios(columns: Sequence[Values]) -> list[Values]:
    with np.errstate(all="ignore"):
        quotients = [each for a, b in permutations(columns, 2) for each in (a / b, a / b - 1)]
        shares = [a / whole for a in columns for whole in (np.nansum(a), np.nansum(a) / 2)]  # half, with a total row
        return [*quotients, *shares, *(a / np.roll(a, 1) - 1 for a in columns)]


def _percent(factor: int) -> NumberStyle:
    return NumberStyle(to_percent=factor, decimals=1, for_column=True)


def _words(name: str) -> set[str]:
    return set(re.findall(r"%|[^\W_]+", name.lower()))


def _size(values: Values) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _are_whole(values: Values) -> bool:
    return bool((values[np.isfinite(values)] % 1 == 0).all())


def _are_alike(one: _Measure, other: _Measure, ratio: float = SIZE_RATIO) -> bool:
    """Whether they are of a size to hold the same measure. Fractions and their percentages are 100 times apart."""
    small, large = sorted([_size(one.values), _size(other.values)])
    return large <= small * (min(ratio, 20) if other.style and other.style.to_percent else ratio)
