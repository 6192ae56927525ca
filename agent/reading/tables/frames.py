"""Makes the frames that go with a table: its rows' places in the file, the rows set aside, and the grid as saved."""

import numpy as np
import pyarrow as pa

from agent.core.records import Table
from agent.reading.tables.build import BuiltTable
from agent.reading.tables.layout.column_names import distinct_names


def origins_frame(built: BuiltTable) -> pa.Table | None:
    """None where a file's rows follow one another, so that the first one's number tells all."""
    numbers = built.numbers
    if built.places is not None:
        return built.places.take(numbers - 1).add_column(0, "row", pa.array(numbers))
    return pa.table({"row": numbers}) if len(numbers) and numbers[-1] - numbers[0] >= len(numbers) else None


def set_aside_frame(table: Table) -> pa.Table | None:
    """Each row's number, kind and label, and then its cells in the table's columns. None if there are none."""
    if not (rows := table.set_aside):
        return None
    columns = {}
    for column in table.columns:
        cells = [row.cells.get(column.name) for row in rows]
        if column.type in ("integer", "number"):
            columns[column.name] = pa.array([None if isinstance(c, str) else c for c in cells], pa.float64())
        elif column.name != "label":
            columns[column.name] = pa.array([None if c is None else str(c) for c in cells], pa.large_string())
    own = {field: pa.array([getattr(row, field) for row in rows]) for field in ("row", "kind", "label")}
    names = distinct_names([*columns, *own], "")
    return pa.table([*own.values(), *columns.values()], names=names[len(columns) :] + names[: len(columns)])


def grid_frame(built: BuiltTable) -> pa.Table:
    """Every filled row of the table's sheet as text, under the letters of its columns, with what it was read as."""
    from xlsxwriter.utility import xl_col_to_name

    if built.sheet is None:  # Parquet, in which every row is an item
        numbers, cells = built.numbers, [column.cast(pa.string()) for column in built.rows.columns]
    else:
        grid = built.sheet.without(built.sheet.blank_rows())
        numbers, cells = grid.numbers, grid.columns
    kinds = np.full(len(numbers), "outside the table", dtype=object)
    kinds[np.isin(numbers, built.numbers)] = "item"
    kinds[np.isin(numbers, built.header)] = "header"
    kinds[np.searchsorted(numbers, [row.row for row in built.table.set_aside])] = [
        r.kind for r in built.table.set_aside
    ]
    letters = built.sheet.letters if built.sheet and built.sheet.letters else range(len(cells))
    named = {xl_col_to_name(at): column.cast(pa.large_string()) for at, column in zip(letters, cells, strict=True)}
    pages = {} if built.places is None else {"page": built.places["page"].take(numbers - 1)}
    return pa.table({"row": numbers, **pages, "read_as": pa.array(kinds, pa.large_string()), **named})
