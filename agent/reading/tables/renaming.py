"""Gives a table's columns the names that the user chose, so that a renamed column reads as it did last month."""

from dataclasses import replace
from typing import TYPE_CHECKING

from agent.core.records import Corrections, TableFix
from agent.reading.tables.wording import quoted

if TYPE_CHECKING:
    from agent.reading.tables.build import BuiltTable


def by_own_names(corrections: Corrections) -> Corrections:
    """The corrections for the reader, which knows a column only by the name in the file."""

    def translated(fix: TableFix) -> TableFix:
        return fix.but(types=fix.types | {own: fix.types[new] for own, new in fix.names.items() if new in fix.types})

    return corrections.but(tables={part: translated(fix) for part, fix in corrections.tables.items()})


def renamed(built: "BuiltTable", fix: TableFix) -> "BuiltTable":
    """The table with those of the new names that apply to it and clash with none of its own."""
    table, own = built.table, built.rows.column_names
    sources = {new: old for old, new in fix.names.items() if old in own and new not in own}
    if not (names := {old: new for new, old in sources.items()}):
        return built
    return replace(built, rows=built.rows.rename_columns([names.get(name, name) for name in own])).but(
        columns=[column.but(name=names.get(column.name, column.name)) for column in table.columns],
        doubts=[doubt.but(column=names.get(doubt.column, doubt.column)) for doubt in table.doubts],
        set_aside=[row.but(cells={names.get(k, k): cell for k, cell in row.cells.items()}) for row in table.set_aside],
        notes=[*table.notes, *(f"The column {quoted(old)} is read as {quoted(new)}." for old, new in names.items())],
    )
