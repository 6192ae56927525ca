"""Writes results as the compact text that the model reads."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from agent.core.display.wording import counted
from agent.core.records.base import Cell
from agent.core.records.steps import Grid
from agent.sandbox.child.cells import DEPTH, cell, listed_parts, named_parts

TABLE_CELL_CHARACTERS = 200
ITEMS = 200
SMALL_CELLS = 300  # a table of up to this many is given whole
SMALL_CHARACTERS = 5_000
ADDRESS_CHARACTERS = 8  # that each line gains on its way to the model
LAST_ROWS = 2  # of a table that is cut, where a total would be


class GridText(NamedTuple):
    text: str
    rows: Sequence[int] = ()  # the grid's row on each of its first lines, where the header is -1


def number_text(number: float) -> str:
    """Writes ten digits, or as many as reach the cents: enough to quote from, without a float's noise."""
    if number and not 1e-6 <= abs(number) < 1e18:
        return f"{number:.6g}"
    digits = max(10, len(f"{abs(number):.0f}") + 2)
    return np.format_float_positional(number, precision=digits, fractional=False, trim="0")


def value_text(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return repr(cell(value)) if depth else value
    if (named := named_parts(value)) is not None:
        pairs = (f"{value_text(key, depth + 1)}: {value_text(part, depth + 1)}" for key, part in named.items())
        return _joined(pairs, len(named), "{}", depth)
    if (listed := listed_parts(value)) is not None:
        parts = (value_text(part, depth + 1) for part in listed)
        return _joined(parts, len(listed), "()" if isinstance(value, tuple) else "[]", depth)
    plain = cell(value)
    return number_text(plain) if isinstance(plain, float) else str(value if plain is None else plain)


def _joined(parts: Iterator[str], count: int, brackets: str, depth: int) -> str:
    shown = list(islice(parts, 0 if depth >= DEPTH else max(ITEMS >> depth, 10)))
    rest = [f"… {count - len(shown):,} more"] if count > len(shown) else []
    return brackets[0] + ", ".join(shown + rest) + brackets[1]


def grid_text(grid: Grid, room: int) -> GridText:
    """Writes a small table whole. Of any other, it writes the first rows that fit and the last, then the shape."""
    if grid.row_count * len(grid.columns) <= SMALL_CELLS:
        room = max(room, SMALL_CHARACTERS)
    header = cut(row_text(grid.columns), room // 3)
    count, left, lines = len(grid.rows), room - len(header) - 80, dict[int, str]()
    last = range(count)[1:][-LAST_ROWS:] if count == grid.row_count else ()
    for row in dict.fromkeys([*range(count)[:1], *last, *range(count)]):
        line = cut(row_text(grid.rows[row]), room // 2)
        if (left := left - len(line) - ADDRESS_CHARACTERS) < 0:
            break
        lines[row] = line
    rows = sorted(lines)
    shape = f"{counted(grid.row_count, 'row')} × {counted(len(grid.columns), 'column')}"
    if len(rows) < grid.row_count:
        first = sum(row == position for position, row in enumerate(rows))
        shape += f"; cut to the first {first:,}" + (f" and the last {len(rows) - first}" if rows[first:] else "")
    return GridText("\n".join([header, *map(lines.__getitem__, rows), f"[{shape}]"]), [-1, *rows])


def labelled_text(grid: Grid) -> GridText:
    """Writes a grid of labels and values with a line for each, so that each can be cited."""
    lines = [": ".join(cell_text(part) for part in row if part != "") for row in grid.rows[:ITEMS]]
    rest = [f"… {grid.row_count - len(lines):,} more"] if grid.row_count > len(lines) else []
    return GridText("\n".join(lines + rest), range(len(lines)))


def row_text(cells: Sequence[Cell]) -> str:
    return " | ".join(map(cell_text, cells))


def cell_text(value: Cell) -> str:
    if isinstance(value, float):
        return number_text(value).removesuffix(".0")
    text = "(blank)" if value is None else str(value).replace("\n", "\\n").replace("|", "\\|")
    return text if len(text) <= TABLE_CELL_CHARACTERS else text[:TABLE_CELL_CHARACTERS] + "…"


def cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}… [cut: {len(text) - room:,} more characters]"
