"""Builds tables from a grid of text, by the one path of layout, structure and types that files and pages share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from agent.core.records import Corrections, Table, TableFix
from agent.reading.tables.grid import Indexes, TextGrid
from agent.reading.tables.layout.column_names import distinct_names
from agent.reading.tables.layout.non_data_rows import with_fields_as_headings
from agent.reading.tables.layout.splitting import split
from agent.reading.tables.layout.trimming import TrimmedGrid, trim
from agent.reading.tables.structure.items import items_of
from agent.reading.tables.types.column_records import TypedColumn
from agent.reading.tables.types.columns import in_parallel
from agent.reading.tables.types.profile import end_rows, profile_of
from agent.reading.tables.wording import listed, quoted, rows_named

_COVERS = {"cover", "title", "contents", "toc", "index", "about", "readme", "read me", "notes", "info", "instructions"}
_LONGEST_COVER, _LONGEST_CONTENTS = 25, 200  # rows


@dataclass(frozen=True)
class BuiltTable:
    """A table's record and rows, and where they came from."""

    table: Table
    rows: pa.Table
    numbers: Indexes  # of the rows, as the file numbers them
    header: list[int] = field(default_factory=list)
    sheet: TextGrid | None = None  # all of it, as it was saved
    places: pa.Table | None = None  # for each row of a page's grid, its `page` and printed `line`

    def but(self, **changes: Any) -> Self:
        """The same with those changes to its record."""
        return replace(self, table=self.table.but(**changes))


def build_parts(
    sheets: Iterable[tuple[str | None, TextGrid]], corrections: Corrections
) -> tuple[list[BuiltTable], list[str]]:
    """A file's tables, each with a name to correct it by, and notes. Covers and the like come last."""
    found, notes = [], []
    for sheet, whole in sheets:
        # One who names the header's row for the whole file says that it holds one table.
        grid = with_fields_as_headings(whole)
        grids = [grid] if corrections.of("").header_row is not None else split(grid)
        for n, grid in enumerate(grids, 1):
            numbered = f"{sheet or 'table'}{f' {n}' if n > 1 or not sheet else ''}"
            found.append((sheet, f"{sheet or ''} {grid.title}".strip() if grid.title else numbered, grid, whole))
        if len(grids) > 1:
            starts = rows_named(sorted({int(grid.numbers[0]) for grid in grids}))
            notes.append(
                f"{f'Sheet {quoted(sheet)}' if sheet else 'The file'} holds {len(grids)} tables, from {starts}."
            )
    parts = distinct_names([part for _, part, _, _ in found], "") if len(found) > 1 else [""] * len(found)
    tables = []
    for part, (sheet, _, grid, whole) in zip(parts, found, strict=True):
        if built := build_table(grid, corrections.of(part)):
            tables.append(replace(built.but(part=part, sheet=sheet), sheet=whole))
    return sorted(tables, key=_likeness_to_a_cover), notes


def _likeness_to_a_cover(built: BuiltTable) -> int:
    """Code calls the first table df, and that should not be a cover, a list of settings or a one-line summary."""
    table = built.table
    if len(table.columns) < 2 or not table.row_count:
        return 2
    has_values = any(column.type not in ("text", "empty") for column in table.columns)
    is_called_so = (table.sheet or "").lower().removesuffix(" sheet").removesuffix(" page") in _COVERS
    is_slight = not built.header or table.row_count == 1 or (not has_values and len(table.columns) == 2)
    return int(table.row_count <= (_LONGEST_CONTENTS if is_called_so else _LONGEST_COVER * is_slight))


def build_table(grid: TextGrid, fix: TableFix) -> BuiltTable | None:
    """Finds the header, items and types of a grid that holds one table; None if it is blank."""
    trimmed = trim(grid, fix)
    return replace(build_trimmed(trimmed, fix), sheet=grid) if trimmed else None


def build_trimmed(trimmed: TrimmedGrid, fix: TableFix) -> BuiltTable:
    items = items_of(trimmed, fix)
    built, found = assemble(items.names, items.typed, items.grid.numbers), items.structure
    return replace(built, header=trimmed.header, sheet=trimmed.grid).but(
        notes=trimmed.notes + [each.detail for each in found.tie_outs] + found.notes + built.table.notes,
        set_aside=sorted(trimmed.set_aside + items.set_aside, key=lambda row: row.row),
        doubts=found.doubts + built.table.doubts,
        tie_outs=found.tie_outs,
    )


def assemble(names: list[str], typed: list[TypedColumn], numbers: Indexes | None = None) -> BuiltTable:
    """The table's record, with each column's profile, and its rows. With no `numbers`, they count from 1."""
    rows = pa.table([one.values for one in typed], names=names)
    numbers = np.arange(1, rows.num_rows + 1) if numbers is None else numbers
    columns = in_parallel(lambda at: profile_of(names[at], typed[at]), range(len(names)), rows.num_rows)
    notes = [note for one in typed for note in one.notes]
    if blanked := {name: one.blanked for name, one in zip(names, typed, strict=True) if one.blanked}:
        words = list(dict.fromkeys(word for words in blanked.values() for word in words))
        notes.append(f"Read {listed(words)} as blank in {listed(list(blanked))}.")
    doubts, ends = [one.doubt for one in typed if one.doubt], end_rows(rows, columns, numbers)
    table = Table(row_count=rows.num_rows, columns=columns, notes=notes, doubts=doubts, end_rows=ends)
    return BuiltTable(table, rows, numbers)
