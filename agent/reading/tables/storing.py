"""Turns a built table into what the cache keeps, and back: its rows, their numbers, and the rows set aside."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.core.records import Table, TableFile

if TYPE_CHECKING:
    import pyarrow as pa

    from agent.reading.tables.build import BuiltTable

_MOST_LISTED_ROWS = 2000  # of those set aside, in a table's record


def packed(tables: Sequence["BuiltTable"]) -> tuple[list[Any], list["pa.Table"]]:
    """The tables' records, each with the names of its Arrow tables, and all of those in order."""
    from agent.reading.tables.frames import origins_frame, set_aside_frame  # Arrow is slow to import

    records, frames = list[Any](), list["pa.Table"]()
    for built in tables:
        own = {"path": built.rows, "set_aside": set_aside_frame(built.table), "origins": origins_frame(built)}
        kept = {name: frame for name, frame in own.items() if frame is not None}
        listed = sorted(
            built.table.set_aside, key=lambda row: (row.kind != "by the user", row.kind != "total", -row.row)
        )[:_MOST_LISTED_ROWS]
        table = built.table.but(set_aside=sorted(listed, key=lambda row: row.row))
        records.append([table.model_dump(mode="json"), int(built.numbers[:1].sum()), list(kept)])
        frames += kept.values()
    return records, frames


def unpacked(records: list[Any], files: list[Path]) -> Iterator[TableFile]:
    paths = iter(files)
    for table, first_row, names in records:
        yield TableFile(table=Table(**table), first_row=first_row, **{name: next(paths) for name in names})
