"""Chooses the part of a table to show on a page: its first rows and every cited cell, cut to fit the paper."""

from collections.abc import Collection
from dataclasses import dataclass

from agent.core.display.columns import Styles, cell_text, grid_format
from agent.core.display.wording import counted
from agent.core.records import Grid

FIRST_ROWS = 15
ALL_ROWS_UP_TO = 25
FIRST_COLUMNS = 20
PAGE_CHARACTERS = 92
WRAP_AT = 28
MAX_CELL = 400


@dataclass(frozen=True)
class Excerpt:
    rows: list[int]
    bands: list[list[int]]  # a wide table is shown as several, each repeating the labels
    texts: dict[int, dict[int, str]]  # by column, then row
    numeric: set[int]  # columns to align right
    caption: str  # what was left out


def excerpt(
    grid: Grid, cited: Collection[tuple[int, int]] = (), styles: Styles | None = None, whole_up_to: int = ALL_ROWS_UP_TO
) -> Excerpt:
    first_rows = len(grid.rows) if len(grid.rows) <= whole_up_to else FIRST_ROWS
    rows = sorted({*range(first_rows), *(row for row, _ in cited)})
    columns = sorted({*range(min(len(grid.columns), FIRST_COLUMNS)), *(column for _, column in cited)})
    if grid.label_columns == 1 and [row[0] for row in grid.rows] == [""] and len(columns) > 1:
        columns = columns[1:]  # a lone value has an empty label
    labels = set(range(grid.label_columns))
    if grid.columns[: grid.label_columns] == ["index"] and columns[2:] and _has_own_key(grid):
        columns, labels = columns[1:], {1}  # pandas' row numbers, beside the table's own key
    numeric = {column for column in columns if any(type(grid.rows[row][column]) in (int, float) for row in rows)}
    wide = len(columns) if len(grid.columns) > FIRST_COLUMNS else len(grid.columns)
    shown = [
        f"{part:,} of {counted(whole, noun)}"
        for part, whole, noun in ((len(rows), grid.row_count, "row"), (wide, len(grid.columns), "column"))
        if part < whole
    ]
    caption = f"Showing {' and '.join(shown)}." if shown else "" if rows else "No rows."
    texts = {column: _texts(grid, rows, column, styles or {}) for column in columns}
    return Excerpt(rows, _bands(grid, texts), texts, numeric - labels, caption)


def _has_own_key(grid: Grid) -> bool:
    """Whether the column after the index holds a code, such as an account's number, that tells the rows apart."""
    keys = {row[1] for row in grid.rows}
    is_renumbered = {row[0] for row in grid.rows} == set(range(len(grid.rows)))
    return is_renumbered and len(keys) == len(grid.rows) and grid_format(grid, 1).kind == "code"


def _texts(grid: Grid, rows: list[int], column: int, styles: Styles) -> dict[int, str]:
    form = grid_format(grid, column).styled(styles.get((None, column)))
    texts = {row: cell_text(grid.rows[row][column], form.styled(styles.get((row, column)))) for row in rows}
    return {row: text if len(text) <= MAX_CELL else f"{text[:MAX_CELL]}…" for row, text in texts.items()}


def _bands(grid: Grid, texts: dict[int, dict[int, str]]) -> list[list[int]]:
    def width(column: int) -> int:
        return min(max(map(len, [*grid.columns[column].split(), *texts[column].values()]), default=0), WRAP_AT) + 3

    columns = list(texts)
    widths = {column: width(column) for column in columns}
    labels = columns[: min(max(grid.label_columns, 1), 2)]
    bands = [list(labels)]
    for column in columns[len(labels) :]:
        if bands[-1] != labels and sum(widths[each] for each in [*bands[-1], column]) > PAGE_CHARACTERS:
            bands.append(list(labels))
        bands[-1].append(column)
    return bands
