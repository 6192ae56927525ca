"""Gives each of a finding's tables a sheet, and puts each chart beside the table that holds its numbers."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import zip_longest
from typing import Any

import pyarrow as pa
from xlsxwriter.worksheet import Worksheet

from agent.core.display.columns import ColumnFormat, heading
from agent.core.frames import open_table
from agent.exports.charts.for_excel import DataColumns, excel_chart
from agent.exports.charts.plots import Plot, native_plot
from agent.exports.content import CitedCells
from agent.exports.document import Chart, Finding, Table, plain
from agent.exports.sheets.excel import ExcelWriter
from agent.exports.sheets.results import SheetData, from_file, from_grid, write_result

WIDTH, HEIGHT, TALLEST = 680, 360, 4000  # pixels
ROW_PIXELS = 20


@dataclass
class _TableSheet:
    table: Table
    sheet: Worksheet
    chart_pixels: int = 0  # down the sheet, that charts have taken


def write_exhibits(writer: ExcelWriter, finding: Finding, cited: CitedCells) -> Iterator[tuple[Table | Chart, str]]:
    """Gives each exhibit with the name of its sheet."""
    tables = []
    for table in (each for each in finding.exhibits if isinstance(each, Table)):
        data = (from_file(table.path, table.grid) if table.path else from_grid(table.grid)).styled(table.styles)
        data = replace(
            data, names=list(map(heading, data.names)), notes=[(heading(name), note) for name, note in data.notes]
        )
        cells = cited.get((table.step.number, table.position), set()) if table.step else set()
        tables.append(_TableSheet(table, write_result(writer, plain(table.title.line), data, cells)))
        yield table, tables[-1].sheet.name
    for chart in (each for each in finding.exhibits if isinstance(each, Chart)):
        plot = native_plot(chart.figure)
        yield chart, _native(writer, chart, plot, tables) if plot else _picture(writer, chart)


def _native(writer: ExcelWriter, chart: Chart, plot: Plot, tables: Sequence[_TableSheet]) -> str:
    title, is_reversed, top = plain(chart.title.line), False, 0
    height = min(max(HEIGHT, 110 + ROW_PIXELS * plot.bars_down if plot.bars_down else chart.height), TALLEST)
    holders = ((each, way, _columns_in(each.table, plot, way)) for each in tables for way in (False, True))
    if found := next((each for each in holders if each[2]), None):
        holder, is_reversed, columns = found
        sheet, width, top = holder.sheet, len(holder.table.grid.columns), holder.chart_pixels
        holder.chart_pixels += height + ROW_PIXELS
    else:
        data, columns = _own_data(plot)
        sheet, width = write_result(writer, title, data), len(data.names)
    drawn = excel_chart(writer.workbook, plot, title, sheet.name, columns, is_reversed=is_reversed)
    drawn.set_size({"width": WIDTH, "height": height})
    # It keeps its size when a filter hides the rows beside it.
    sheet.insert_chart(1, width + 1, drawn, {"y_offset": top + 8, "object_position": 3, "description": title})
    return sheet.name


def _picture(writer: ExcelWriter, chart: Chart) -> str:
    from agent.exports.charts.pictures import NOT_DRAWN, picture

    sheet = writer.add_sheet(title := plain(chart.title.line))
    sheet.hide_gridlines(2)
    if png := picture(chart.figure, 620, max(chart.height * 0.75, 320), 10, title):
        sheet.insert_image(1, 0, "chart.png", {"image_data": io.BytesIO(png), "description": title, "x_offset": 16})
    else:
        writer.write(sheet, 0, 0, NOT_DRAWN, writer.style())
    return sheet.name


def _columns_in(table: Table, plot: Plot, is_reversed: bool) -> list[DataColumns]:
    """Where the table's first rows hold the plot's numbers in its order, if they do."""
    rows = table.grid.rows[: len(plot.keys)][:: -1 if is_reversed else 1]
    columns = [list(column) for column in zip(*rows, strict=True)]
    if plot.keys not in columns or plot.is_histogram:
        return []
    if plot.has_dates and not (
        table.path and pa.types.is_temporal(open_table(table.path)[columns.index(plot.keys)].type)
    ):
        return []  # A date axis cannot read dates that are text.
    places = [next((at for at, each in enumerate(columns) if _agree(each, s.values)), None) for s in plot.series]
    return [] if None in places else [DataColumns(columns.index(plot.keys), at or 0) for at in places]


def _agree(cells: Sequence[Any], values: Sequence[float | None]) -> bool:
    return all(
        math.isclose(cell, value, rel_tol=1e-12) if type(cell) in (int, float) and value is not None else cell == value
        for cell, value in zip(cells, values, strict=True)
    )


def _own_data(plot: Plot) -> tuple[SheetData, list[DataColumns]]:
    """The plot's numbers as a table. A scatter's series each have their own x."""
    names, columns, formats, places = list[str](), list[Sequence[Any]](), [], list[DataColumns]()
    for series in plot.series:
        if series.xs or not places:
            labels = len(names)
            names.append(plot.across.title or ("Date" if isinstance((plot.categories or [0])[0], date) else "Category"))
            columns.append(series.xs or plot.categories)
            formats.append(plot.across.form if series.xs else ColumnFormat())
        places.append(DataColumns(labels, len(names)))
        names.append(series.name)
        columns.append(series.values)
        formats.append((plot.second if series.is_secondary and plot.second else plot.up).form)
    rows = list(zip_longest(*columns))
    return SheetData(names, iter(rows), len(rows), formats, []), places
