"""Makes a file's grids into its tables, each with a name to correct it by."""

from collections.abc import Iterable

from agent.reading.tables.build import Built, build_table
from agent.reading.tables.grid import Grid
from agent.records import Corrections


def build_parts(sheets: Iterable[tuple[str | None, Grid]], corrections: Corrections) -> list[Built]:
    grids = list(sheets)
    tables = []
    for sheet, grid in grids:
        part = sheet or "" if len(grids) > 1 else ""
        if built := build_table(grid, corrections.of(part)):
            tables.append((built[0].but(part=part, sheet=sheet), built[1]))
    return tables
