"""Turns the cells that a walk reached into sources: each table's rows, and the filters that left them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from agent.core.records import RowSelection, Source
from agent.sandbox.child.workings.following import Cells
from agent.sandbox.child.workings.origins import Filter, Mask, Positions, Stored, Words, marked
from agent.sandbox.child.workings.words import MOST_LISTED, shortened

OTHER_ROWS_DROPPED = Words("the rows that the code picked")


@dataclass
class TableRows:
    """Rows of one table, in which a row may stand more than once."""

    table: str
    table_rows: int
    rows: Positions
    filters: Sequence[Filter]
    column: str | None = None
    values: pd.Series | None = None  # in each row, where the column is not the table's own
    alternatives: list[Sequence[Filter]] = field(default_factory=list)  # the filters of rows that were added

    @classmethod
    def of(cls, cells: Cells, column: str | None = None, values: pd.Series | None = None) -> "TableRows":
        origin = cells.column.origin
        assert isinstance(origin, Stored)
        return cls(origin.table, len(cells.column), cells.rows, cells.filters, column, values)

    def add(self, other: "TableRows") -> bool:
        """Takes the other's rows in, if they are the same column's and were chosen in a like way."""
        alike = [(each.table, each.column, len(each.filters), each.values is None) for each in (self, other)]
        if alike[0] != alike[1] or self.column is None:
            return False
        self.rows = np.concatenate([self.rows, other.rows])
        self.values = None if self.values is None else pd.concat([self.values, other.values])
        self.alternatives.append(other.filters)
        return True


def sources_of(found: Sequence[TableRows]) -> tuple[list[Source], list[str]]:
    """The sources, and the formulas of the columns that their filters name."""
    merged: list[TableRows] = []
    for each in sorted(found, key=lambda each: each.column is None):
        if not any(earlier.add(each) for earlier in merged):
            merged.append(each)
    sources, formulas, shown = [], list[str](), list[tuple[str, Mask]]()
    for each in merged:
        kept = marked(each.rows, each.table_rows)
        if each.column is None and any(table == each.table and not (kept & ~rows).any() for table, rows in shown):
            continue
        shown.append((each.table, kept))
        filters = _told(each, kept)
        formulas += [formula for told in filters for formula in told.words.formulas]
        sources.append(_source(each, kept, filters))
    return sources, formulas


def _told(rows: TableRows, kept: Mask) -> list[Filter]:
    """The filters worth telling, each with the rows that are left after it and all before it."""
    ways = [rows.filters, *rows.alternatives]
    left = [np.ones(rows.table_rows, bool)] * len(ways)
    told, count = list[Filter](), rows.table_rows
    for alike in zip(*ways, strict=True):
        left = [before & each.kept for before, each in zip(left, alike, strict=True)]
        mask, texts = left[0] if len(left) == 1 else np.logical_or.reduce(left), {each.words.text: 0 for each in alike}
        words = replace(alike[0].words, text=shortened(" or ".join(texts)))
        is_new = not (alike[0].is_implied or len(texts) > 1 or any(words == each.words for each in told))
        if (now := int(np.count_nonzero(mask))) < count or is_new:
            told.append(Filter(OTHER_ROWS_DROPPED if len(texts) > MOST_LISTED else words, mask))
        count = now
    return [*told, Filter(OTHER_ROWS_DROPPED, kept)] if 1 != np.count_nonzero(kept) < count else told


def _source(rows: TableRows, kept: Mask, filters: Sequence[Filter]) -> Source:
    count = int(np.count_nonzero(kept))
    repeats = rows.column is not None and count < len(rows.rows)
    values = b""
    if rows.values is not None and rows.values.dtype.kind in "iuf":
        numbers = rows.values.to_numpy(float, na_value=np.nan)
        is_in_order = repeats or bool((rows.rows[1:] > rows.rows[:-1]).all())
        values = (numbers if is_in_order else numbers[np.argsort(rows.rows)]).tobytes()
    selection = RowSelection(
        kept=np.packbits(kept).tobytes(),
        after_filters=[np.packbits(each.kept).tobytes() for each in filters],
        repeated=rows.rows.astype(np.int32).tobytes() if repeats else b"",
        values=values,
    )
    return Source(
        table=rows.table,
        column=rows.column or None,
        table_rows=rows.table_rows,
        filters=[each.words.text for each in filters],
        filter_counts=[int(np.count_nonzero(each.kept)) for each in filters],
        row_count=count,
        selection=selection,
    )
