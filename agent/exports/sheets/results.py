"""Lays one step's result out on a worksheet."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta
from functools import cache
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from agent.core.display.columns import (
    ColumnFormat,
    Styles,
    cell_text,
    column_format,
    excel_format,
    grid_format,
    with_date_parsed,
)
from agent.core.notation.totals import is_total_label
from agent.core.records import Cell, Grid
from agent.exports.result_table import plain_table
from agent.exports.sheets.excel import HEADER, LONG_INTEGERS, MAX_DIGITS, OPTIONS, ExcelWriter

ROWS_PER_SHEET = 1_048_575  # under the header
MAX_COLUMNS = 16_384
SAMPLE = 200  # rows, which set the widths
NO_CELLS = Grid(columns=[], rows=[], row_count=0)
CITED = {"bg_color": "#E3EEF6"}
TOTAL = {"bold": True, "top": 1}
DATE_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", timedelta: "[h]:mm:ss"}
MICROSECONDS_PER_DAY = 86_400e6

Cited = Collection[tuple[int, int]]  # the rows and columns of the cells to highlight


@dataclass(frozen=True)
class SheetData:
    """A result as the rows to write, with notes on what was changed to fit Excel."""

    names: list[str]
    rows: Iterator[Sequence[Any]]
    row_count: int
    formats: list[ColumnFormat]
    notes: Sequence[tuple[str, str]]  # each with its column
    own_formats: Mapping[tuple[int, int], ColumnFormat] = field(default_factory=dict)  # by row and column

    def styled(self, styles: Styles) -> "SheetData":
        formats = [form.styled(styles.get((None, column))) for column, form in enumerate(self.formats)]
        own = {(row, column): formats[column].styled(each) for (row, column), each in styles.items() if row is not None}
        return replace(self, formats=formats, own_formats=own)


def from_file(source: Path | pa.Table, grid: Grid) -> SheetData:
    """A step's whole result table. `grid` holds its first rows."""
    table = plain_table(source, grid.doubts)
    names = table.column_names
    fitted = [_fit(column) for column in table.columns]
    columns = [column for column, _ in fitted]
    notes = [(name, note) for name, (_, note) in zip(names, fitted, strict=True) if note]
    batches = pa.table(columns, names=names).to_batches(max_chunksize=10_000)
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    mixed = [position for position, kind in enumerate(table.schema.types) if pa.types.is_large_string(kind)]
    first_rows = (_with_numbers(row, cells, mixed) for cells, row in zip(grid.rows, rows, strict=False))
    formats = [
        ColumnFormat("month") if _are_months(column) else column_format(name, column, is_label=at < grid.label_columns)
        for at, (name, column) in enumerate(zip(names, columns, strict=True))
    ]
    return SheetData(names, chain(first_rows, rows), table.num_rows, formats, notes)


def _are_months(column: pa.ChunkedArray) -> bool:
    return pa.types.is_date(column.type) and pc.max(pc.day(column)).as_py() == 1 < len(pc.unique(column))


def _with_numbers(row: Sequence[Any], cells: Sequence[Cell], mixed: Collection[int]) -> list[Any]:
    """The row with its numbers restored from the grid, since a column that mixes them with words is stored as text."""
    return [cells[at] if at in mixed and isinstance(cells[at], int | float) else value for at, value in enumerate(row)]


def _fit(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str | None]:
    """The column as Excel can hold it, and what changed. It changes as a whole, so that it still sorts as one."""
    kind = column.type
    if pa.types.is_integer(kind) and _largest(column) >= 10**MAX_DIGITS:
        return column.cast(pa.string()), LONG_INTEGERS
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        years = column.drop_null().to_numpy().astype("datetime64[Y]").astype(int) + 1970
        if ((years < MINYEAR) | (years > MAXYEAR)).any():  # Nor has Python.
            texts = pa.array(column.to_numpy().astype(str), mask=column.is_null().to_numpy())
            return pa.chunked_array([texts]), f"dates are text, since Excel has none past the year {MAXYEAR}"
    if pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
        if kind.tz:
            return pc.local_timestamp(column), f"times are as the clock reads in {kind.tz}, since Excel has no zones"
    if pa.types.is_duration(kind):
        column = column.cast(pa.duration("us"), safe=False)
        days = pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), MICROSECONDS_PER_DAY)
        if _largest(days) >= 1 or pc.any(pc.less(days, 0)).as_py():  # Excel cannot show a negative time
            return days, "lengths of time are numbers of days"
    return column, None


def from_grid(grid: Grid) -> SheetData:
    """A result that has no file of its own."""
    cut = f"only the first {len(grid.rows):,} of {grid.row_count:,} rows were kept with the step"
    notes = [("", cut)] if grid.row_count > len(grid.rows) else []
    rows = ([with_date_parsed(cell) for cell in row] for row in grid.rows)
    formats = [grid_format(grid, column) for column in range(len(grid.columns))]
    return SheetData(grid.columns, rows, len(grid.rows), formats, notes)


def _largest(numbers: pa.ChunkedArray) -> float:
    return max(abs(end or 0) for end in pc.min_max(numbers).as_py().values())


def write_result(writer: ExcelWriter, title: str, result: SheetData, cited: Cited = ()) -> Worksheet:
    """Fills as many sheets as the rows need, and gives the first."""
    starts = range(0, max(result.row_count, 1), ROWS_PER_SHEET)
    sheets = [writer.add_sheet(title) for _ in starts]
    for column, note in result.notes:
        writer.note(sheets[0], note, column)
    if len(result.names) > MAX_COLUMNS:
        writer.note(sheets[0], f"only the first {MAX_COLUMNS:,} of {len(result.names):,} columns fit in Excel")
    if len(sheets) > 1:
        writer.note(sheets[0], f'{result.row_count:,} rows do not fit one sheet, so they go on to "{sheets[-1].name}"')
    for sheet, start in zip(sheets, starts, strict=True):
        _fill(writer, sheet, result, start, cited)
    return sheets[0]


def lone_workbook(source: Path | pa.Table, title: str, grid: Grid, styles: Styles | None) -> bytes:
    """A workbook of that one table."""
    sink = io.BytesIO()
    with TemporaryDirectory() as scratch, Workbook(sink, OPTIONS | {"tmpdir": scratch}) as workbook:
        write_result(writer := ExcelWriter(workbook), title, from_file(source, grid).styled(styles or {}))
        notes = writer.add_sheet("Notes") if writer.notes else None
        for row, note in enumerate(list(writer.notes)):
            writer.write(notes, row, 0, note, writer.style())
    return sink.getvalue()


def looks_of(kind: type, form: ColumnFormat) -> dict[str, Any]:
    """How to show a value of that type, in a column of that format."""
    spelling = "mmm yyyy" if form.kind == "month" and kind is date else DATE_FORMATS.get(kind) or excel_format(form)
    return {"num_format": spelling} | ({"align": "left"} if form.kind == "code" or issubclass(kind, date) else {})


def _fill(writer: ExcelWriter, sheet: Worksheet, result: SheetData, start: int, cited: Cited) -> None:
    names, count = result.names[:MAX_COLUMNS], min(ROWS_PER_SHEET, result.row_count - start)
    sample = list(islice(result.rows, min(count, SAMPLE)))
    has_total = 1 < count == len(sample) and any(is_total_label(str(cell)) for cell in sample[-1][:2])
    has_filter = bool(names) and count > 1
    sheet.set_row(0, 21)
    for column, name in enumerate(names):
        cells = [row[column] for row in sample]
        widest = max((_width(cell, result.formats[column]) for cell in cells), default=0)
        sheet.set_column(column, column, min(max(len(name) + 5, widest + 3, 10), 60))
        is_numeric = result.formats[column].kind != "code" and any(type(cell) in (int, float) for cell in cells)
        # The indent keeps a heading clear of its filter's button.
        side = {"align": "right", "indent": 2 * has_filter} if is_numeric else {}
        writer.write(sheet, 0, column, name, writer.style(**HEADER, **side))

    @cache
    def style(column: int, own: ColumnFormat | None, kind: type, is_cited: bool, is_total: bool) -> Format:
        looks = looks_of(kind, own or result.formats[column])
        return writer.style(**looks, **CITED if is_cited else {}, **TOTAL if is_total else {})

    for row, values in enumerate(islice(chain(sample, result.rows), count)):
        is_total = has_total and row == count - 1
        for column, (name, value) in enumerate(zip(names, values, strict=False)):
            place = start + row, column
            kind: type = type(value)
            looks = style(column, result.own_formats.get(place), kind, place in cited, is_total)
            if value is None and is_total:
                sheet.write_blank(row + 1, column, None, looks)
            writer.write(sheet, row + 1, column, value, looks, name)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    if has_filter:
        sheet.autofilter(0, 0, count - has_total, len(names) - 1)  # Sorting must leave a total at the foot.


def _width(value: Any, form: ColumnFormat) -> int:
    """The characters that a value needs. Excel shows #### for a number or a date that does not fit."""
    return max(len(cell_text(value, form)), 10) if isinstance(value, int | float) else len(str(value))
