"""Lays one step's result out on a worksheet."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from agent.core.display.columns import ColumnFormat, cell_text, column_format, grid_format, with_date_parsed
from agent.core.records import Cell, Grid
from agent.exports.excel import HEADER, LONG_INTEGERS, MAX_DIGITS, ExcelWriter, sheet_name
from agent.exports.result_table import plain_table

ROWS_PER_SHEET = 1_048_575  # under the header
MAX_COLUMNS = 16_384
CITED = {"bg_color": "#FFF1B8"}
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


def from_file(source: Path | pa.Table, grid: Grid) -> SheetData:
    """A step's whole result table. `grid` holds its first rows."""
    table = plain_table(source)
    names = table.column_names
    fitted = [_fit(column) for column in table.columns]
    columns = [column for column, _ in fitted]
    notes = [(name, note) for name, (_, note) in zip(names, fitted, strict=True) if note]
    batches = pa.table(columns, names=names).to_batches(max_chunksize=10_000)
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    mixed = [position for position, kind in enumerate(table.schema.types) if pa.types.is_large_string(kind)]
    first_rows = (_with_numbers(row, cells, mixed) for cells, row in zip(grid.rows, rows, strict=False))
    formats = [column_format(name, columns[at], is_label=at < grid.label_columns) for at, name in enumerate(names)]
    return SheetData(names, chain(first_rows, rows), table.num_rows, formats, notes)


def _with_numbers(row: Sequence[Any], cells: Sequence[Cell], mixed: Collection[int]) -> list[Any]:
    """The row with its numbers restored from the grid, since a column that mixes them with words is stored as text."""
    return [cells[at] if at in mixed and isinstance(cells[at], int | float) else value for at, value in enumerate(row)]


def _fit(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str | None]:
    """The column as Excel can hold it, and what changed. It changes as a whole, so that it still sorts as one."""
    kind = column.type
    if pa.types.is_integer(kind) and _largest(column) >= 10**MAX_DIGITS:
        return column.cast(pa.string()), LONG_INTEGERS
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


def _number_format(form: ColumnFormat) -> str:
    if form.decimals is None:
        return "General"
    return "0" if form.kind == "code" else f"#,##0.{'0' * form.decimals}".removesuffix(".")


def write_result(writer: ExcelWriter, number: str, title: str, result: SheetData, cited: Cited) -> str:
    """Fills as many sheets as the rows need, and gives the name of the first."""
    starts = range(0, max(result.row_count, 1), ROWS_PER_SHEET)
    sheets = [writer.workbook.add_worksheet(sheet_name(number, title, part)) for part in range(1, len(starts) + 1)]
    for column, note in result.notes:
        writer.note(sheets[0], note, column)
    if len(result.names) > MAX_COLUMNS:
        writer.note(sheets[0], f"only the first {MAX_COLUMNS:,} of {len(result.names):,} columns fit in Excel")
    if len(sheets) > 1:
        writer.note(sheets[0], f'{result.row_count:,} rows do not fit one sheet, so they go on to "{sheets[-1].name}"')
    for sheet, start in zip(sheets, starts, strict=True):
        _fill(writer, sheet, result, start, cited)
    return sheets[0].name


def lone_workbook(table: pa.Table, title: str) -> bytes:
    """A workbook of that one table."""
    sink, no_cells = io.BytesIO(), Grid(columns=[], rows=[], row_count=0)
    with Workbook(sink, {"constant_memory": True}) as workbook:
        write_result(writer := ExcelWriter(workbook), "Rows of", title, from_file(table, no_cells), ())
        if writer.notes:
            workbook.add_worksheet("Notes").write_column(0, 0, list(writer.notes))
    return sink.getvalue()


def _fill(writer: ExcelWriter, sheet: Worksheet, result: SheetData, start: int, cited: Cited) -> None:
    names = result.names[:MAX_COLUMNS]
    number_formats = [_number_format(form) for form in result.formats]
    styles = [writer.style(num_format=each) for each in number_formats]
    count = min(ROWS_PER_SHEET, result.row_count - start)
    sample = list(islice(result.rows, min(count, 200)))
    for column, name in enumerate(names):
        widest = max((_width(row[column], result.formats[column]) for row in sample), default=0)
        sheet.set_column(column, column, min(max(len(name) + 4, widest + 3, 10), 60))
        writer.write(sheet, 0, column, name, writer.style(**HEADER))
    for row, values in enumerate(islice(chain(sample, result.rows), count)):
        for column, (name, value) in enumerate(zip(names, values, strict=False)):
            if (start + row, column) in cited:
                style = writer.style(num_format=DATE_FORMATS.get(type(value), number_formats[column]), **CITED)
            elif isinstance(value, date | timedelta):
                style = writer.style(num_format=DATE_FORMATS[type(value)])
            else:
                style = styles[column]
            writer.write(sheet, row + 1, column, value, style, name)
    sheet.freeze_panes(1, 0)
    if names and count > 1:
        sheet.autofilter(0, 0, count, len(names) - 1)


def _width(value: Any, form: ColumnFormat) -> int:
    """The characters that a value needs. Excel shows #### for a number or a date that does not fit."""
    return max(len(cell_text(value, form)), 10) if isinstance(value, int | float) else len(str(value))
