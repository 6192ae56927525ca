"""Gathers what a step printed, drew and gave back into one bounded reply."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import pyarrow as pa
from pandas.api.typing import DataFrameGroupBy, Resampler, SeriesGroupBy

from agent.core.errors import UserError
from agent.core.frames import as_table, split_result
from agent.core.records.steps import Grid
from agent.sandbox.charts.serializing import serialize
from agent.sandbox.child.cells import listed_parts, named_parts, table_grid, value_grid
from agent.sandbox.child.filling import Filling
from agent.sandbox.child.text import GridText, cut, grid_text, labelled_text, value_text
from agent.sandbox.protocol import CHARTS, OUTPUT_LIMIT, TABLE_BYTES, TABLE_COLUMNS, TABLES

OUTPUT_CHARACTERS = 4_000  # for what is printed and for large tables, which share it
PRINTED_CHARACTERS = 20_000
RESULT_CELLS, OTHER_CELLS = 10_000, 2_000
PRINTED_GRIDS = 20
NO_RESULT = "The code ran but gave no result. End it with the value, table or figure to show."


class BoundedOutput(io.StringIO):
    """Keeps the start of what is written, and counts the rest."""

    lost = 0

    def write(self, text: str) -> int:
        self.lost += len(text) - super().write(text[: max(PRINTED_CHARACTERS - self.tell(), 0)])
        return len(text)

    def text(self, room: int) -> str:
        kept = self.getvalue().rstrip()
        lost = self.lost + max(len(kept) - room, 0)
        return f"{kept[:room]}… [cut: {lost:,} more characters were printed]" if lost else kept


class OutputCollector:
    """Collects what a step prints and shows while it runs, then builds its reply."""

    def __init__(self) -> None:
        self.printed = BoundedOutput()
        self._printed_grids: list[tuple[Grid, GridText]] = []
        self._figures: list[go.Figure] = []

    def show(self, figure: go.Figure) -> None:
        if not any(figure is shown for shown in self._figures):
            self._figures.append(figure)

    def print(self, *values: object, **options: Any) -> None:
        """The code's `print`, which keeps printed tables and dicts as evidence."""
        texts = [self._printable(value) for value in values]
        print(*(f"\n{text}" if n and "\n" in text.strip() else text for n, text in enumerate(texts)), **options)

    def _printable(self, value: object) -> str:
        if isinstance(value, go.Figure):
            self.show(value)
            return "[chart]"
        if isinstance(value, pd.DataFrame | pd.Series):
            grid = table_grid("printed", value, as_table(value.iloc[:OTHER_CELLS]), OTHER_CELLS)
            written = grid_text(grid, OUTPUT_CHARACTERS // 2)
        elif named_parts(value):
            grid, written = value_grid("printed", value), GridText(value_text(value))
        else:
            return value_text(value) if isinstance(value, float) or listed_parts(value) is not None else str(value)
        if len(self._printed_grids) < PRINTED_GRIDS:
            self._printed_grids.append((grid, written))
        return written.text

    def without_result(self) -> dict[str, Any]:
        return {"printed": self.printed.text(PRINTED_CHARACTERS), "output": self.printed.text(OUTPUT_CHARACTERS)}

    def finish(self, result: Any, filling: Filling) -> tuple[dict[str, Any], list[pa.Table]]:
        """Returns the reply for a step that ended with this result, and its tables in full."""
        if isinstance(result, DataFrameGroupBy | SeriesGroupBy | Resampler):
            raise UserError("The result is a grouping with nothing computed. Add .sum(), .mean(), .size() or .agg().")
        found, rest = split_result(result)
        for _, part in found:
            if isinstance(part, go.Figure):
                self.show(part)
        frames = [(name, part) for name, part in found if not isinstance(part, go.Figure)]
        if len(frames) > TABLES or len(self._figures) > CHARTS:
            raise UserError(f"A step shows up to {TABLES} tables and {CHARTS} charts. Use pd.concat, or facets.")
        tables = list(_tables(frames))
        charts = [serialize(figure) for figure in self._figures]

        parts = len(tables) + len(charts) + (rest is not None)
        whole_prints = sum(len(written.text) for _, written in self._printed_grids[:TABLES])
        prints = self.printed.text(OUTPUT_CHARACTERS // (2 if parts else 1) + min(whole_prints, OUTPUT_CHARACTERS))
        room = max(OUTPUT_CHARACTERS - len(prints), OUTPUT_CHARACTERS // 2) // max(parts, 1)
        values = [] if rest is None else [_value_shown(rest, room)]
        results = [(grid, grid_text(grid, room)) for grid, _ in tables]
        texts = [prints, *(written.text for _, written in values)]
        texts += [(f"{grid.name}:\n" if grid.name else "") + written.text for grid, written in results]
        plotted = []
        for chart in charts:
            heading, written = chart.text(room, above="\n".join(texts))
            texts += [heading, written.text]
            plotted += [(chart.grid, written)] if chart.grid else []
        filled = [(grid, labelled_text(grid))] if (grid := filling.grid) else []
        texts += [f"Filled in:\n{written.text}" for _, written in filled]
        texts += [f"The answer could not be filled in: {filling.problem}."] if filling.problem else []

        output = cut("\n".join(filter(None, texts)), OUTPUT_LIMIT - 100) or ("" if parts else NO_RESULT)
        grids = [grid for grid, _ in (*results, *values, *self._printed_grids, *plotted, *filled)]
        reply = {
            "output": output,
            "rows_shown": _rows_shown(output, [*self._printed_grids, *values, *results, *plotted, *filled], grids),
            "printed": self.printed.text(PRINTED_CHARACTERS),
            "value": None if rest is None else cut(value_text(rest), PRINTED_CHARACTERS),
            "grids": [dict(grid) for grid in grids],
            "wording": [dict(part) for part in filling.wording],
            "charts": [chart.json for chart in charts],
            "notes": [note for chart in charts for note in chart.notes],
        }
        return reply, [_storable(flat) for _, flat in tables]


def _value_shown(value: Any, room: int) -> tuple[Grid, GridText]:
    """Named values get a line each, if they fit. Anything else is written as Python would."""
    grid = value_grid("value", value)
    written = labelled_text(grid)
    if any(label for label, _ in grid.rows) and len(written.text) <= max(room, OUTPUT_CHARACTERS // 2):
        return grid, written
    return grid, GridText(cut(value_text(value), room), [0] if grid.row_count == 1 else [])


def _rows_shown(
    output: str, in_order: Sequence[tuple[Grid, GridText]], grids: Sequence[Grid]
) -> dict[int, tuple[int, int]]:
    """The grid and row on each line of the output. A table that was cut off has none."""
    positions = {id(grid): position for position, grid in enumerate(grids)}
    shown, done = dict[int, tuple[int, int]](), 0
    for grid, written in in_order:
        if written.rows and (start := f"\n{output}\n".find(f"\n{written.text}\n", done)) >= 0:
            first_line, done = output.count("\n", 0, start) + 1, start + len(written.text)
            shown |= {line: (positions[id(grid)], row) for line, row in enumerate(written.rows, first_line)}
    return shown


def _tables(frames: list[tuple[str, Any]]) -> Iterator[tuple[Grid, pd.DataFrame]]:
    for position, (name, frame) in enumerate(frames):
        if frame.ndim == 2 and frame.shape[1] + frame.index.nlevels > TABLE_COLUMNS:
            raise UserError(f"The result has {frame.shape[1]:,} columns; the limit is {TABLE_COLUMNS:,}. Narrow it.")
        grid = table_grid("table", frame, flat := as_table(frame), OTHER_CELLS if position else RESULT_CELLS)
        yield grid.but(name=" ".join(name.split())[:80]), flat


def _storable(flat: pd.DataFrame) -> pa.Table:
    table = pa.table({name: pa.array(column) for name, column in flat.items()})
    if table.nbytes > TABLE_BYTES:
        raise UserError(f"The result table is over {TABLE_BYTES >> 30} GB. Filter it, or keep fewer columns.")
    return table
