"""Columns of values, and where each one's cells came from. A lone value is a column of one cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Positions = NDArray[np.intp]  # where -1 stands for no row
Mask = NDArray[np.bool_]

# How tightly a phrase binds, so that it gets brackets only where it needs them.
EITHER, BOTH, COMPARISON, SUM, PRODUCT, POWER, WHOLE = range(7)


class LostError(Exception):
    """The trail ends here."""


@dataclass(frozen=True)
class Words:
    """A column or a condition in plain words, with the formulas of the computed columns that it names."""

    text: str
    formulas: tuple[str, ...] = ()
    binding: int = WHOLE
    is_formula: bool = False


@dataclass(frozen=True, eq=False)
class Filter:
    words: Words
    kept: Mask
    is_implied: bool = False  # the code does not spell it out, so it is told only if it leaves a row out


class Column:
    """One column of a recorded object. Its origin is worked out only if a trail leads here."""

    def __init__(self, values: pd.Series, find_origin: Callable[[], "Origin"], *, is_scalar: bool = False) -> None:
        self.values, self.is_scalar, self._find_origin = values.reset_index(drop=True), is_scalar, find_origin
        self.words: Words | None = None

    @classmethod
    def of_one(cls, value: Any, origin: "Origin") -> "Column":
        return cls(one_cell(value), lambda: origin, is_scalar=True)

    def __len__(self) -> int:
        return len(self.values)

    def at(self, row: int | np.intp) -> Any:
        return self.values.iloc[row]

    def take(self, rows: Positions) -> pd.Series:
        """Those rows' values, indexed by their positions."""
        return self.values if is_every_row(rows, len(self)) else self.values.take(rows)

    @cached_property
    def origin(self) -> "Origin":
        try:
            return self._find_origin()
        except Exception:  # Rules cover the usual ways to call pandas. On any other, no trail is better than a guess.
            return Unknown()

    @cached_property
    def is_itemised(self) -> bool:
        """Whether its rows are a table's own, and not groups of them."""
        match self.origin:
            case Stored():
                return True
            case Copied(links, beside):
                return any(link.column.is_itemised for link in (*links, *beside))
            case Computed(rows=None) as computed:
                return any(link.is_itemised for link in computed.operands)
        return self.origin.rows is not None and self.origin.rows.is_itemised


@dataclass(frozen=True, eq=False)
class Link:
    """Leads from each row of one column to a row of an earlier one."""

    column: Column
    rows: Positions | None = None  # None where the rows are the same
    filters: Sequence[Filter] = ()  # on the earlier column's rows
    is_elsewhere: bool = False  # it leads to other rows, such as the one before, of which later filters say nothing

    @property
    def is_itemised(self) -> bool:
        return not self.column.is_scalar and self.column.is_itemised


@dataclass(frozen=True, eq=False)
class Statistic:
    name: str
    wording: str  # "sum of {0}"
    compute: Callable[[pd.Series], Any]
    keeps_blanks: bool = False
    is_paired: bool = False  # of two columns, as a correlation is

    @property
    def is_count(self) -> bool:
        return self.name in ("size", "count", "nunique")


@dataclass(frozen=True, eq=False)
class Groups:
    codes: Positions  # each row's group
    labels: pd.Index  # each group's keys
    keys: Sequence[Words]


@dataclass(frozen=True, eq=False)
class Origin:
    rows: Link | None = field(default=None, kw_only=True)  # the rows that the cells stand in, if nothing else says


@dataclass(frozen=True, eq=False)
class Stored(Origin):
    """A column of one of the step's tables."""

    table: str


@dataclass(frozen=True, eq=False)
class Copied(Origin):
    """Cells that were moved unchanged. `beside` leads to the rows that a join put next to them."""

    links: Sequence[Link]
    beside: Sequence[Link] = ()


@dataclass(frozen=True, eq=False)
class Computed(Origin):
    """Each cell is worked out from one cell of each operand."""

    name: str
    wording: str  # "{0} ÷ {1}"
    operands: Sequence[Link]
    compute: Callable[..., Any]
    binding: int = WHOLE
    restates: bool = False  # it is its first operand, at most rounded, retyped or with gaps filled
    statistic: Statistic | None = None  # where it is one, across the operands


@dataclass(frozen=True, eq=False)
class Summarised(Origin):
    """Each cell is a statistic of one group of the inputs' rows; with no groups, of them all."""

    statistic: Statistic
    inputs: Sequence[Column]
    groups: Groups | None = None


@dataclass(frozen=True, eq=False)
class CellByCell(Origin):
    """Each cell has an origin of its own, such as one call of the code's function."""

    cell: Callable[[int], Link]  # to a single row
    is_from_own_rows: bool = False  # no cell draws on more than `rows` leads to


class Typed(Origin):
    """A value written in the code."""


class Label(Origin):
    """The labels of rows or groups."""


@dataclass(frozen=True, eq=False)
class Modelled(Origin):
    """What a statistical test or a fitted model gave."""

    name: str
    inputs: Sequence[Column]


class Unknown(Origin):
    """What no rule can follow."""


def one_cell(value: Any) -> pd.Series:
    return pd.Series([value], dtype=None if pd.api.types.is_scalar(value) else object)


@lru_cache(maxsize=4)
def every_row(count: int) -> Positions:
    return np.arange(count)


def is_every_row(rows: Positions, count: int) -> bool:
    """A shortcut: it recognises only what `every_row` made."""
    return len(rows) == count and rows is every_row(count)


def same_row(row: int, count: int = 1) -> Positions:
    return np.broadcast_to(np.intp(row), count)


def marked(rows: Positions, count: int) -> Mask:
    if is_every_row(rows, count):
        return np.ones(count, bool)
    mask = np.zeros(count + 1, bool)  # -1 marks the spare last place
    mask[rows] = True
    return mask[:-1]
