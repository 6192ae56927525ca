"""Cells of text, column by column: what every format becomes before any rule looks at it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Row = list[str]  # trimmed, with "" for a blank
Mask = NDArray[np.bool_]
Indexes = NDArray[np.int64]
Edits = dict[int, dict[int, str]]  # new text for cells, by column and then by row

_VALUE_STARTS = np.isin(np.arange(256), list(b"0123456789-+$\xc2\xe2"))  # the last two start £ and €


class Merge(NamedTuple):
    """Merged cells, ends included. Rows are as the file numbers them."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class TextGrid:
    """A sheet's or a file's cells as text, and what its format says about them."""

    columns: list[pa.ChunkedArray]  # strings, null where empty
    numbers: Indexes  # of each row, as the file numbers it
    name: str = "The table"  # for error messages
    printed: bool = False  # on a page, where a table is set for the eye
    usual_decimal: str | None = None  # what the format implies, if no cell shows otherwise
    stored_numbers: frozenset[int] = frozenset()  # columns whose decimals the file holds as numbers, not as text
    units: dict[int, frozenset[str]] = field(default_factory=dict)  # that a sheet's formats show, by column
    merges: Sequence[Merge] = ()
    line_widths: dict[int, int] = field(default_factory=dict)  # values on each of a text file's first lines
    prose: frozenset[int] = frozenset()  # those of them whose commas are a sentence's
    header: int | None = None  # the row that the format gives as the header, or 0 if it says that there is none
    totals: frozenset[int] = frozenset()  # the rows that the format tags as totals
    title: str = ""  # of a tagged section
    letters: Sequence[int] = ()  # each column's place in its sheet, where they do not simply count from A

    @classmethod
    def of(cls, columns: list[pa.ChunkedArray], **traits: Any) -> Self:
        return cls(columns, np.arange(len(columns[0]) if columns else 0) + 1, **traits)

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, index: int) -> Row:
        return [(column[index].as_py() or "").strip() for column in self.columns]

    def rows(self, start: int, stop: int) -> list[Row]:
        cells = (column[start:stop].to_pylist() for column in self.columns)
        return [[cell.strip() if cell else "" for cell in row] for row in zip(*cells, strict=True)]

    def follows_gap(self, index: int) -> bool:
        return index > 0 and bool(self.numbers[index] - self.numbers[index - 1] > 1)

    def indent(self, index: int, column: int) -> int:
        cell = self.columns[column][index].as_py() or ""
        return len(cell) - len(cell.lstrip())

    def between(self, start: int, stop: int) -> Self:
        return replace(self, columns=[column[start:stop] for column in self.columns], numbers=self.numbers[start:stop])

    def only(self, kept: list[int]) -> Self:
        """The grid with just those columns."""
        return replace(
            self,
            columns=[self.columns[at] for at in kept],
            stored_numbers=frozenset(new for new, at in enumerate(kept) if at in self.stored_numbers),
            units={new: self.units[at] for new, at in enumerate(kept) if at in self.units},
            merges=[
                merge._replace(left=kept.index(merge.left), right=bisect_right(kept, merge.right) - 1)
                for merge in self.merges
                if merge.left in kept
            ],
            line_widths={},
            letters=(),
        )

    def edited(self, cells: Edits) -> Self:
        """The grid with new text in some cells."""
        columns = list(self.columns)
        for at, texts in cells.items():
            changed = np.zeros(len(self), dtype=bool)
            changed[list(texts)] = True
            new = pa.array([texts[row] or None for row in sorted(texts)], pa.string())
            columns[at] = pa.chunked_array([pc.replace_with_mask(columns[at].combine_chunks(), changed, new)])
        return replace(self, columns=columns)

    def without(self, dropped: Mask) -> Self:
        if not dropped.any():
            return self
        kept = np.flatnonzero(~dropped)
        if len(kept) and kept[-1] - kept[0] == len(kept) - 1:  # a slice copies nothing
            return self.between(int(kept[0]), int(kept[-1]) + 1)
        wanted = pa.array(~dropped)
        return replace(self, columns=[column.filter(wanted) for column in self.columns], numbers=self.numbers[kept])

    def blank_rows(self) -> Mask:
        blank = np.ones(len(self), dtype=bool)
        for column in self.columns:
            if not blank.any():
                break
            blank &= is_blank(column)
        return blank


def columns_of(rows: Iterable[Sequence[str]]) -> list[pa.ChunkedArray]:
    return [pa.chunked_array([[cell or None for cell in cells]], pa.string()) for cells in zip_longest(*rows)]


def as_mask(flags: pa.Array | pa.ChunkedArray, blank: bool = False) -> Mask:
    return np.asarray(pc.fill_null(flags, blank) if flags.null_count else flags, dtype=bool)


def is_blank(column: pa.ChunkedArray) -> Mask:
    return as_mask(pc.utf8_is_space(column), blank=True)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def has_cells(column: pa.ChunkedArray) -> bool:
    return column.null_count < len(column) and not (
        is_blank(column[len(column) // 2 :][:20]).all() and is_blank(column).all()
    )


def text_of(row: Row) -> str:
    return " ".join(" ".join(row).split())[:200]


def first_letters(column: pa.ChunkedArray) -> tuple[Mask, Mask]:
    """Which cells are filled, and which start as a number or a date does, going by one byte of each."""
    is_filled, is_value = [np.zeros(0, dtype=bool)], [np.zeros(0, dtype=bool)]
    for chunk in filter(len, column.chunks):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, chunk.offset * 4)
        is_filled.append(ends[1:] > ends[:-1])
        letters = np.frombuffer(data or b" ", np.uint8).take(ends[:-1], mode="clip")
        is_value.append(is_filled[-1] & _VALUE_STARTS.take(letters))
    return np.concatenate(is_filled), np.concatenate(is_value)
