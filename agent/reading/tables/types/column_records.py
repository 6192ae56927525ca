"""A column before and after it is given a type."""

from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from agent.core.errors import UserError
from agent.core.records import ColumnFix, Doubt
from agent.reading.tables.grid import Indexes
from agent.reading.tables.types.date_arrays import Order
from agent.reading.tables.wording import joined, quoted

# What programs write for a missing value. NA and None are left alone, being Namibia and a category.
_MISSING_TEXT = ["", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N"]
_PROBE = 2_000  # rows


@dataclass(frozen=True)
class Locale:
    """How numbers and dates are written, as far as is known."""

    decimal: str | None = None
    order: Order | None = None


@dataclass(frozen=True)
class RawColumn:
    """A column's text, and all that bears on how to read it."""

    name: str
    cells: pa.ChunkedArray
    numbers: Indexes  # of the rows, as the file numbers them
    fix: ColumnFix | None = None
    printed: bool = False
    stored_numbers: bool = False
    usual_decimal: str | None = None
    table_locale: Locale | None = None  # of the other columns, once they are read

    @property
    def title(self) -> str:
        return quoted(self.name)

    def cell(self, index: int) -> str:
        return (self.cells[int(index)].as_py() or "").strip()

    def cite(self, indexes: Indexes) -> str:
        return joined([f"{quoted(self.cell(at), 30)} (row {self.numbers[at]})" for at in indexes[:5]], len(indexes))

    def misfit(self, indexes: Indexes, wanted: str) -> UserError:
        """The error for cells that do not fit the type that the user asked for."""
        return UserError(
            f"{self.title} cannot be read as {wanted}, because of {self.cite(indexes)}. "
            "Mend the file, or leave the column as text."
        )


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, and what reading them showed."""

    values: pa.Array | pa.ChunkedArray  # text stays in pieces, which share their bytes with the grid
    unit: str | None = None
    notes: list[str] = field(default_factory=list)
    doubt: Doubt | None = None
    locale: Locale = Locale()  # what these cells prove about the file
    distinct: pa.Array | None = None  # of text, unless it is long and nearly all different
    blanked: list[str] = field(default_factory=list)  # placeholders that were read as blank
    decimal: str | None = None  # the mark that its numbers were read with, if they needed a choice

    @property
    def is_numbers(self) -> bool:
        return self.values.type in (pa.int64(), pa.float64())


def as_text(raw: RawColumn, *notes: str) -> TypedColumn:
    """The column kept as text, trimmed, with what programs write for a missing value made blank."""
    cells, distinct = raw.cells, distinct_of(raw.cells)
    words = cells if distinct is None else distinct
    trimmed = _tidied(words)
    blanks = pa.array([""] if raw.fix == "text" else _MISSING_TEXT, cells.type)
    found = pc.unique(trimmed.filter(pc.is_in(trimmed, blanks))).to_pylist()
    if found or not trimmed.equals(words):
        cells = _tidied(cells)
        cells = pc.if_else(pc.is_in(cells, blanks), None, cells)
        distinct = distinct_of(cells)
    blanked = [word for word in found if word]
    return TypedColumn(cells.cast(pa.large_string()), notes=list(notes), distinct=distinct, blanked=blanked)


def as_text_in_doubt(raw: RawColumn, why: str, choices: dict[str, ColumnFix]) -> TypedColumn:
    """The column kept as text until the user answers the question that `why` ends with."""
    question = f"{raw.title} stays text: {why}"
    return replace(as_text(raw, question), doubt=Doubt(column=raw.name, question=question, choices={**choices}))


def _tidied(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The cells without the spaces that would make one name count as two: outer ones, and no-break ones inside."""
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return pc.ascii_trim_whitespace(cells)
    return pc.replace_substring(pc.utf8_trim_whitespace(cells), "\xa0", " ")


def distinct_of(cells: pa.Array | pa.ChunkedArray) -> pa.Array | None:
    """The distinct values; None where the first rows hardly repeat, for the list would cost as much as the column."""
    first = pc.unique(cells[:_PROBE])
    if len(cells) <= _PROBE:
        return first.drop_null()
    return None if len(first) > 0.9 * _PROBE else pc.unique(cells).drop_null()


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column in one piece, which pandas can use straight from the mapped file."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
