"""Values with their row and column labels: the one shape that results, prints and profiles all take."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, cast

from agent.core.notation.amounts import Amount, find_amounts
from agent.core.notation.numbers import format_number
from agent.core.notation.scales import stated_scales
from agent.core.records import Cell, CellAddress, Step
from agent.footnotes.axes import LEVELS, NAMELESS, Axis, Categories, Place, axes_of, implied_axes, owner_axes
from agent.footnotes.non_figures import LABEL_NOUNS

_KEY_HEADING = re.compile(rf"(?i)(?:{LABEL_NOUNS})|.*[_ ](?:id|no|code|year|month)")
_SAMPLE = 30
_LARGEST = 1e300  # no infinity or NaN is smaller


class SizeIndex:
    """Finds the positions whose size lies in a range. A size of -1 marks a blank."""

    def __init__(self, sizes: Sequence[float]) -> None:
        self._sizes = sizes
        ordered = sorted(sizes)
        self.ordered = ordered[bisect_left(ordered, 0) :]

    def between(self, low: float, high: float) -> list[int]:
        first, last = bisect_left(self.ordered, low), bisect_right(self.ordered, high)
        return self._positions[first:last] if first < last else []

    @cached_property
    def _positions(self) -> list[int]:
        positions = sorted(range(len(self._sizes)), key=self._sizes.__getitem__)
        return positions[len(positions) - len(self.ordered) :]


@dataclass(eq=False)
class Matrix:
    kind: Literal["grid", "text", "facts"]
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    label_columns: int = 0
    step: Step | None = None
    grid: int | None = None  # its position in `Step.grids`
    file: str | None = None
    scales: frozenset[float] = frozenset()  # its values may be in thousands or millions
    categories: Categories = field(default_factory=dict)
    is_filled: bool = False  # it holds the values in a step's `answer`, labelled by their expressions
    is_formula: bool = False
    _extremes: dict[int, tuple[float, float]] = field(default_factory=dict, init=False)

    @property
    def step_number(self) -> int:
        return self.step.number if self.step else 0

    @cached_property
    def columns(self) -> list[tuple[Cell, ...]]:
        return list(zip(*self.rows, strict=False))[: len(self.headings)]

    @cached_property
    def keys(self) -> list[int]:
        """The columns that label the rows: the index, any text, and leading whole numbers such as a year."""
        keys: list[int] = []
        for at, column in enumerate(self.columns):
            first = next((cell for cell in column if cell is not None), None)
            is_text = isinstance(first, str) and not _holds_numbers(column)
            is_leading = len(keys) == at < len(self.columns) - 1
            is_code = isinstance(first, bool) or (isinstance(first, int) and self._is_key(self.headings[at]))
            if at < self.label_columns or (is_text and self.headings[at] != "value") or (is_leading and is_code):
                keys.append(at)
        return keys

    @cached_property
    def axes(self) -> list[Axis]:
        axes: list[Axis] = []
        for at in self.keys:
            axes += axes_of(self._heading(at), self._text_cells(at), self.categories, by_row=True)
        if list(self.headings) == ["label", "value"] and len(self.rows) <= _SAMPLE and not self.is_filled:
            axes += owner_axes(self.rows, self.categories)
        names = ["" if at in self.keys or NAMELESS.fullmatch(name) else name for at, name in enumerate(self.headings)]
        axes += axes_of("", names, self.categories, by_row=False)
        for axis in axes if self.is_filled else ():
            axis.of_measures = True
        measures = [axis for axis in axes if axis.of_measures and self.kind != "facts"]
        return [*axes, *(each for axis in measures for each in implied_axes(axis, 1 if self.is_filled else 2))]

    @property
    def is_a_list(self) -> bool:
        """Whether each row holds a measure of its own, as a dict's do."""
        return self.is_filled or self.is_formula or list(self.headings) == ["label", "value"]

    @property
    def code(self) -> str:
        """All that its step ran."""
        return f"{self.step.code or ''}\n{self.step.template}" if self.step else ""

    @cached_property
    def text(self) -> str:
        """All its labels and text cells, a line each."""
        cells = dict.fromkeys(cell for at in range(len(self.columns)) for cell in self._text_cells(at))
        return "\n".join([*self.headings, *cells])

    @cached_property
    def heading_scales(self) -> set[float]:
        """Those that a heading or a key states, as "revenue_m" does."""
        return stated_scales(self.text if len(self.rows) <= _SAMPLE else "\n".join(self.headings))

    @cached_property
    def by_size(self) -> dict[int, SizeIndex]:
        """The columns that hold values."""
        index = {}
        for at, column in enumerate(self.columns):
            if at < self.label_columns:
                continue
            numbers = cast(Sequence[float], column)
            if set(map(type, column)) <= {int, float} and all(map(_LARGEST.__gt__, sizes := list(map(abs, numbers)))):
                index[at] = SizeIndex(sizes)  # the usual column, with no Python call for each cell
            elif at not in self.keys:
                index[at] = SizeIndex([-1 if (value := number_in(cell)) is None else abs(value) for cell in column])
        return index

    def between(self, low: float, high: float) -> list[Place]:
        return [(row, column) for column, index in self.by_size.items() for row in index.between(low, high)]

    def rounding_to(self, amount: Amount) -> list[Place]:
        """The cells that could have been printed as that amount, whatever their sign."""
        size, half = abs(amount.value), amount.readings[0].last_digit * amount.scale / 2
        return self.between(size - half, size + half)

    def extremes(self, column: int) -> tuple[float, float]:
        """The lowest and the highest value in a column."""
        if column not in self._extremes:
            values = [number_in(cell) or 0 for cell in self.columns[column]]
            self._extremes[column] = min(values), max(values)
        return self._extremes[column]

    def cell(self, place: Place) -> Cell:
        return self.columns[place[1]][place[0]]

    def address(self, place: Place) -> CellAddress | None:
        return None if self.grid is None else CellAddress(grid=self.grid, row=place[0], column=place[1])

    def value(self, place: Place) -> float | None:
        return number_in(self.cell(place))

    def label(self, place: Place) -> str:
        """Its row and column: "North · revenue"."""
        return LEVELS.join(self.names_at(place)) or ("printed" if self.kind == "text" else "result")

    def names_at(self, place: Place) -> list[str]:
        if self.is_filled:
            return [str(self.rows[place[0]][0])]
        names = [axis.name_at(place) for axis in self.axes if axis.label_at(place) and not axis.is_implied]
        return names[:3] + names[3:][-1:]

    def shown(self, place: Place) -> str:
        cell = self.cell(place)
        return format_number(cell) if isinstance(cell, int | float) else str(cell)

    def source(self, place: Place) -> str:
        """ "North · revenue = 1203455.1", in full but for the noise in a float's last digits."""
        cell = self.cell(place)
        return f"{self.label(place)} = {f'{cell:.12g}' if isinstance(cell, float) else cell}"

    def _heading(self, at: int) -> str:
        """Grouping by `date.dt.month` gives months under the heading `date`."""
        is_months = re.search(rf"\b{re.escape(self.headings[at])}\W{{0,2}}\.dt\.month\b", self.code)
        return "month" if is_months and set(self.columns[at]) <= set(range(1, 13)) else self.headings[at]

    def _is_key(self, heading: str) -> bool:
        grouping = rf"groupby\([^)]*['\"]{re.escape(heading)}['\"]"
        return bool(_KEY_HEADING.fullmatch(heading) or re.search(grouping, self.code))

    def _text_cells(self, at: int) -> list[str]:
        column = self.columns[at]
        if at in self.keys:
            return [cell if isinstance(cell, str) else _label(cell) for cell in column]
        has_text = str in map(type, column)
        return [cell for cell in column if isinstance(cell, str) and not amount_in(cell)] if has_text else []


def amount_in(cell: Cell) -> Amount | None:
    """A number that the code formatted as text, such as "$1,234.50" or "12%"."""
    if not isinstance(cell, str) or len(cell) > 40:
        return None
    amount = next(find_amounts(cell), None)
    return amount if amount and amount.text == cell.strip() else None


def number_in(cell: Cell) -> float | None:
    if isinstance(cell, int | float):
        return None if isinstance(cell, bool) or not abs(cell) < _LARGEST else cell
    amount = amount_in(cell)
    return amount.value if amount else None


def _holds_numbers(column: Sequence[Cell]) -> bool:
    """Formatted numbers, or numbers among text. Text that is all digits is a code, such as 02134."""
    sample = column[:_SAMPLE]
    return any(number_in(cell) is not None and not (isinstance(cell, str) and cell.isdecimal()) for cell in sample)


def _label(cell: Cell) -> str:
    return "" if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
