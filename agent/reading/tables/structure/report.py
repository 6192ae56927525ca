"""A table's rows as the rules for structure see them: figures to add up, and the few lines that may be no items."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from agent.core.notation.dates import is_date
from agent.core.notation.totals import LABEL_HINT, LabelKind, is_total_label, label_kind
from agent.core.records import TableFix
from agent.reading.tables.grid import Mask, Row, TextGrid, as_mask, is_blank
from agent.reading.tables.layout.cell_kinds import Kind, kind_of
from agent.reading.tables.types.column_meanings import meaning_of
from agent.reading.tables.types.column_records import TypedColumn, whole
from agent.reading.tables.types.columns import sample_of
from agent.reading.tables.types.number_columns import FIXED_MARKS, figures_in

Figures = NDArray[np.float64]  # NaN where blank

LONG = 5_000  # rows, beyond which a search that keeps failing is given up
FIRST_ROWS = 300  # in which a long table must show a pattern
_END = 6  # rows
_LABEL_COLUMNS = 12
_SEARCHED_CELLS = 100_000  # of a column whose cells all differ
_LARGEST = 1e100  # beyond which sums could overflow
_LIKE_A_DATE = r"^(\pL{3,10}\.?,?[ -]){0,2}\d{1,2}(\D|$)|^\d"
_OUTLINE_NUMBER = re.compile(r"[0-9]{1,2}(\.[0-9]{1,2})?")
_THOUSANDS_MARK = re.compile(r"[,.\s](?=\d{3}\b)")
_CENTS = re.compile(r"\d[.,]\d\d\b")


@dataclass(frozen=True)
class Line:
    """One row, with what its words and blanks say about it."""

    at: int
    cells: Row
    label: str  # "" if it has no words of its own
    column: int  # of the label
    kind: LabelKind | None
    is_dated: bool
    is_numbered: bool
    lacks_usual: bool  # a cell that most items have
    lacks_required: bool  # one that all have
    has_details: bool  # words or dates besides its label

    @property
    def shape(self) -> tuple[bool, ...]:
        """Which of its cells are filled."""
        return tuple(map(bool, self.cells))

    @property
    def is_like_an_item(self) -> bool:
        return self.has_details and not self.lacks_usual


@dataclass(frozen=True)
class Report:
    """The rows under a header. Nothing is worked out for all of them until a rule asks."""

    grid: TextGrid
    names: list[str]
    typed: list[TypedColumn]  # a first reading, which in a long table stops short of its closing totals
    fix: TableFix
    _lines: dict[int, Line] = field(default_factory=dict)
    _folded: dict[int, pa.ChunkedArray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.grid)

    @cached_property
    def kinds(self) -> list[Kind]:
        """What most of each column's cells are, whatever a few labels among them have made its type."""
        return [self._kind(at) for at in range(len(self.names))]

    @cached_property
    def amounts(self) -> list[int]:
        """The columns of numbers that could be added up, unlike an account's number or a year."""
        numeric = [at for at, kind in enumerate(self.kinds) if kind == "number"]
        return [at for at in numeric if not self._is_identifier(at, has_others=len(numeric) > 1)]

    @cached_property
    def words(self) -> list[int]:
        """The other columns that hold anything."""
        return [at for at, kind in enumerate(self.kinds) if kind != "blank" and at not in self.amounts]

    @cached_property
    def balance(self) -> int | None:
        """Which of the amounts is a balance beside the others: by its name, or since they move it from row to row."""
        if len(self.amounts) < 2:
            return None
        named = next((n for n, at in enumerate(self.amounts) if meaning_of(self.names[at]) == "balance"), None)
        return (
            _moved_by_others(self.first_figures[:50, -8:], len(self.amounts))
            if named is None and self.date is not None
            else named
        )

    @cached_property
    def additive(self) -> Mask:
        """Which of the amounts a total must match. It may hold an average price, or repeat the last balance."""
        rates = [self.typed[at].unit == "%" or meaning_of(self.names[at]) == "rate" for at in self.amounts]
        additive = ~np.array(rates, dtype=bool)
        if self.balance is not None:
            additive[self.balance] = False
        return additive if additive.any() else ~additive

    @cached_property
    def date(self) -> int | None:
        """The column that dates the entries, if they are dated."""
        dates = [at for at in self.words if self.kinds[at] == "date" and self.filled(at).mean() >= 0.2]
        return min(dates, key=lambda at: self.typed[at].values.null_count, default=None)

    @cached_property
    def figures(self) -> Figures:
        return self._figures_to(len(self))

    @cached_property
    def first_figures(self) -> Figures:
        """Enough of them for a first look, which costs a long table next to nothing."""
        return self.figures if len(self) <= FIRST_ROWS else self._figures_to(FIRST_ROWS)

    @cached_property
    def has_figures(self) -> Mask:
        """The rows with an amount. Among dated entries, a balance alone is none."""
        found = np.zeros(len(self), dtype=bool)
        for place, at in enumerate(self.amounts):
            is_balance = self.date is not None and self.balance is not None and not self.additive[place]
            if not is_balance and not found.all():
                found |= self.filled(at) if self.typed[at].is_numbers else ~np.isnan(self.figures[:, place])
        return found

    @cached_property
    def labelled(self) -> Mask:
        """The rows with a cell that could label a total, a balance or a result."""
        found = np.arange(len(self)) >= len(self.typed[0].values) if self._has_tail else np.zeros(len(self), bool)
        texts = [one for one in self.typed if one.values.type == pa.large_string()]
        texts = texts[:_LABEL_COLUMNS] + texts[_LABEL_COLUMNS:][-1:]
        searched = [whole(self._searched(column)).cast(pa.large_string()) for column in texts]
        # In one piece: Arrow compiles the pattern for each, which costs more than a small table's search.
        hints = as_mask(pc.match_substring_regex(whole(pa.chunked_array(searched, pa.large_string())), LABEL_HINT))
        for column, words, end in zip(texts, searched, accumulate(map(len, searched)), strict=True):
            hinted = words.filter(hints[end - len(words) : end]).unique().to_pylist()
            if labels := list(filter(label_kind, hinted)):
                rows = as_mask(pc.is_in(column.values, pa.array(labels, pa.large_string())))
                if len(labels) > 1 or rows.mean() <= 0.5 or len(rows) < 3:  # as "Population, total" names every row
                    found[: len(rows)] |= rows
        return found | self._rows_numbered(self.grid.totals)

    @cached_property
    def lacking(self) -> Mask:
        """The rows that lack a date among dated entries, or else half of the cells that most items have."""
        if self.date in self._usual:
            return ~self.filled(self.date)
        gaps = [~self.filled(at) for at in self._usual if not self.filled(at).all()]
        return np.sum(gaps, axis=0) * 2 >= len(self._usual) if gaps else np.zeros(len(self), dtype=bool)

    @cached_property
    def after_gaps(self) -> Mask:
        """The rows that follow a blank one, unless blank rows are only spacing."""
        if self.number(-1) - self.number(0) < len(self):
            return np.zeros(len(self), dtype=bool)
        gaps = np.diff(self.grid.numbers, prepend=self.grid.numbers[0]) > 1
        return gaps if gaps.mean() < 0.7 else np.zeros(len(self), dtype=bool)

    @cached_property
    def kept(self) -> Mask:
        """The rows that the user keeps as data."""
        return self._rows_numbered(self.fix.keep_rows)

    @cached_property
    def set_aside(self) -> Mask:
        """The rows that the user has set aside."""
        return self._rows_numbered(self.fix.set_aside_rows)

    def _rows_numbered(self, numbers: frozenset[int] | list[int]) -> Mask:
        return np.isin(self.grid.numbers, list(numbers)) if numbers else np.zeros(len(self), dtype=bool)

    def number(self, at: int) -> int:
        return int(self.grid.numbers[at])

    def share_filled(self, column: int) -> float:
        """The share of the plain items that have a cell in that column."""
        return self._shares.get(column, 0)

    def folded(self, column: int) -> pa.ChunkedArray:
        """A column's cells, trimmed and in lower case."""
        if column not in self._folded:
            self._folded[column] = pc.utf8_lower(pc.utf8_trim_whitespace(self.grid.columns[column]))
        return self._folded[column]

    def line(self, at: int) -> Line:
        if at not in self._lines:
            self._lines[at] = self._read_line(at)
        return self._lines[at]

    def _read_line(self, at: int) -> Line:
        cells = self.grid.row(at)
        own = [n for n in self.words if kind_of(cells[n]) != "blank" or cells[n][:1].isalpha()]  # "NA" is a word
        texts = [n for n, cell in enumerate(cells) if kind_of(cell) == "text" and not is_date(cell)]
        texts = [n for n in texts if self.kinds[n] != "blank" or self.typed[n].values.null_count]
        fitting = [n for n in own if self.kinds[n] == "text" or n not in texts]
        lacks = [n for n in self._usual if n not in fitting]
        labels = sorted((n for n in texts if label_kind(cells[n])), key=lambda n: not is_total_label(cells[n]))
        column = next(iter(labels or texts or own), 0)
        label, kind = cells[column] if texts or own else "", label_kind(cells[column])
        if lacks and not kind:
            above = self.grid.row(at - 1) if at else cells
            if not label.strip("*") and label:  # as ledgers mark each level of totals
                kind = "named total"
            elif at and all(cells[n] == above[n] for n in {*own, *texts}):
                label = ""
        return Line(
            at=at,
            cells=cells,
            label=label,
            column=column,
            kind="named total" if self.number(at) in self.grid.totals else kind,
            is_dated=any(self.kinds[n] == "date" and not has_cents(cells[n]) for n in fitting),
            is_numbered=any(self._numbers_rows(n) and any(map(str.isdigit, cells[n])) for n in fitting),
            lacks_usual=bool(lacks),
            lacks_required=any(self._shares[n] == 1 for n in lacks),
            has_details=any(n != column for n in own),
        )

    def _numbers_rows(self, column: int) -> bool:
        return self.kinds[column] == "number" or meaning_of(self.names[column]) == "code"

    @cached_property
    def _shares(self) -> dict[int, float]:
        plain = self.has_figures & ~self.labelled
        end = max(len(self) - _END, len(self) // 2)
        if self.labelled[end:].any():  # what lies among the closing totals is as likely one of them
            plain[end + int(self.labelled[end:].argmax()) :] = False
        count = np.count_nonzero(plain) or 1
        return {at: np.count_nonzero(self.filled(at) & plain) / count for at in self.words}

    @cached_property
    def _usual(self) -> list[int]:
        return [at for at, share in self._shares.items() if share >= 0.5]

    @property
    def _has_tail(self) -> bool:
        return len(self.typed[0].values) < len(self)

    def filled(self, at: int) -> Mask:
        """The rows that have a value in that column."""
        values, found = self.typed[at].values, np.ones(len(self), dtype=bool)
        if at in self._dates_in_text:
            found[: len(values)] = self._dates_in_text[at]
        elif values.null_count:
            found[: len(values)] = as_mask(values.is_valid())
        if self._has_tail:
            found[len(values) :] = ~is_blank(self.grid.columns[at][len(values) :])
        return found

    @cached_property
    def _dates_in_text(self) -> dict[int, Mask]:
        """For each column of dates that stayed text, the rows that hold a date."""
        return {
            at: _dated_rows(one)
            for at, one in enumerate(self.typed)
            if self.kinds[at] == "date" and one.values.type == pa.large_string()
        }

    def _kind(self, at: int) -> Kind:
        one = self.typed[at]
        if one.values.null_count == len(one.values):
            return "blank"
        if len(self) > 2 and not one.is_numbers and not one.values.null_count and _is_constant(one):
            return "blank"  # the report's own date or currency, which says nothing of any row
        if one.values.type != pa.large_string():
            return "number" if one.is_numbers else "date" if pa.types.is_temporal(one.values.type) else "text"
        cells = sample_of(self.grid.columns[at], length=10)
        kinds = Counter("date" if self.grid.printed and is_date(cell) else kind_of(cell) for cell in cells)
        if kinds["date"] * 2 >= max(kinds["text"], kinds["number"], 1):
            return "date"
        # A short invoice has more labels under its prices than it has prices.
        is_invoice = at > 0 and kind_of(cells[0]) == "number" and kinds["text"] <= 8 and not self.grid.row(-1)[0]
        return "number" if kinds["number"] >= max(kinds["text"], 1) or is_invoice else "text"

    def _is_identifier(self, at: int, has_others: bool) -> bool:
        meaning = meaning_of(self.names[at])
        if meaning not in ("code", None):
            return False
        cells = [cell for cell in sample_of(self.grid.columns[at], length=6) if kind_of(cell) == "number"]
        cells = [cell.removesuffix(".0") for cell in cells] if all(cell.endswith(".0") for cell in cells) else cells
        is_padded = any(cell[0] == "0" and cell[1:2].isdigit() for cell in cells)
        leads = has_others and not any(kind != "blank" for kind in self.kinds[:at])
        is_outline = leads and all(_OUTLINE_NUMBER.fullmatch(cell) for cell in cells)
        if is_outline and (numbers := [[int(part) for part in cell.split(".")] for cell in cells]) == sorted(numbers):
            return True
        if leads and meaning == "code":  # a spreadsheet may have given the whole sheet thousands marks
            cells = [_THOUSANDS_MARK.sub("", cell) for cell in cells]
        return is_padded or (all(map(str.isdigit, cells)) and has_others and (leads or meaning == "code"))

    def _figures_to(self, stop: int) -> Figures:
        figures = np.empty((stop, len(self.amounts)), order="F")
        for place, at in enumerate(self.amounts):
            figures[:, place] = self._figures(at, stop)
        if max(np.fmax.reduce(figures, None, initial=0), -np.fmin.reduce(figures, None, initial=0)) > _LARGEST:
            figures[np.abs(figures) > _LARGEST] = np.nan
        return figures

    def _figures(self, at: int, stop: int) -> Figures:
        one, cells = self.typed[at], self.grid.columns[at][:stop]
        decimal = one.decimal or FIXED_MARKS.get(self.fix.types.get(self.names[at], "")) or self.grid.usual_decimal
        if not one.is_numbers:
            return figures_in(cells, "." if at in self.grid.stored_numbers else decimal)
        values = one.values[:stop].to_numpy(zero_copy_only=False)
        return np.append(values, figures_in(cells[len(values) :], decimal)) if len(values) < stop else values

    def _searched(self, column: TypedColumn) -> pa.Array | pa.ChunkedArray:
        """The cells worth searching for labels. Among very many, only those of rows with a gap, as a total leaves."""
        if column.distinct is not None:
            return column.distinct
        if len(column.values) < _SEARCHED_CELLS or len(self.words) < 2:
            return column.values
        gaps = [values.is_null() for at in self.words if (values := self.typed[at].values).null_count]
        return column.values.filter(reduce(pc.or_, gaps)) if gaps else column.values[:0]


def has_cents(cell: str) -> bool:
    return kind_of(cell) == "number" and _CENTS.search(cell) is not None


def _dated_rows(column: TypedColumn) -> Mask:
    """The cells that start as a date does, less labels such as "Week 12"."""
    found = as_mask(pc.match_substring_regex(whole(column.values), _LIKE_A_DATE))
    cells = [] if column.distinct is None else column.distinct[:LONG].to_pylist()
    if labels := [cell for cell in cells if kind_of(cell) == "text" and not is_date(cell)]:
        return found & ~as_mask(pc.is_in(column.values, pa.array(labels, column.values.type)))
    return found


def _moved_by_others(figures: Figures, width: int) -> int | None:
    """The column that mostly changes by another's figure. `figures` are the last of `width` columns."""
    changes, sizes = np.abs(np.diff(figures, axis=0)), np.abs(figures)
    for rows in (sizes[1:], sizes[:-1]):  # the newest may be last or first
        moved = (np.abs(changes[:, :, None] - rows[:, None, :]) < 0.005) & ~np.eye(figures.shape[1], dtype=bool)
        moved = moved.any(axis=2) & (changes > 0)
        for at in np.flatnonzero(moved.sum(axis=0) >= max(3, 0.6 * len(changes))).tolist():
            if len(np.unique(changes[moved[:, at], at].round(2))) >= 3:
                return width - figures.shape[1] + at
    return None


def _is_constant(column: TypedColumn) -> bool:
    if column.distinct is not None:
        return len(column.distinct) == 1
    return len(pc.unique(column.values[:100])) == 1 == len(pc.unique(column.values))
