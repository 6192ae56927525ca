"""Turns a Plotly figure into plain JSON of a size that a browser can draw, and into the values that it plots."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from agent.core.errors import UserError
from agent.core.records.steps import Grid
from agent.sandbox.charts.downsampling import downsample
from agent.sandbox.charts.histograms import Trace
from agent.sandbox.charts.plotted import ends_and_extremes, plotted_values, title_of
from agent.sandbox.child.cells import cell, column_cells
from agent.sandbox.child.text import SMALL_CELLS, GridText, cell_text, cut, grid_text
from agent.sandbox.protocol import TRACE_TYPES

CHART_VALUES = 300_000
CHART_CHARACTERS = 3_000_000
NO_MAPS = "maps and pictures would load from the internet. Use a bar chart or a heatmap."
TOO_LARGE = "The chart holds too much data to draw. Aggregate first (groupby, pivot_table or nlargest), then chart it."


@dataclass(frozen=True)
class Chart:
    json: str
    heading: str
    grid: Grid | None
    notes: list[str]

    def text(self, room: int, above: str) -> tuple[str, GridText]:
        """A heading and its values for the model, which has just read `above`. What is left out is in the grid."""
        heading = " ".join([cut(self.heading, 200), *self.notes])
        if not (grid := self.grid):
            return heading, GridText("")
        given = set(re.findall(r"-?[\d.]+(?:e[-+]\d+)?", above))
        values = [value for row in grid.rows for value in row[grid.label_columns :] if value is not None]
        if given and given.issuperset(map(cell_text, values)):
            return f"{heading} It plots values given above.", GridText("")
        rows = list(range(len(grid.rows)))
        if grid.row_count * len(grid.columns) > SMALL_CELLS and len(grid.columns) == grid.label_columns + 1:
            heading += f" Of its {grid.row_count:,} values, the first, last, lowest and highest:"
            rows = ends_and_extremes(grid.rows, by_series=grid.label_columns > 1)
            grid = grid.but(rows=[grid.rows[at] for at in rows], row_count=len(rows))
        written = grid_text(grid, max(room - len(heading), 200))
        return heading, GridText(written.text, [-1, *(rows[at] for at in written.rows[1:])])


def serialize(figure: go.Figure) -> Chart:
    # Plotly's public accessors copy every value, which for a large chart costs more than all the rest.
    traces = [dict(trace) for trace in figure._data]
    layout = {key: value for key, value in figure._layout.items() if key != "template"}
    if refused := {trace["type"] for trace in traces} - TRACE_TYPES:
        raise UserError(f"A chart of type {min(refused)} cannot be shown: {NO_MAPS}")
    notes = downsample(traces)
    if _size(traces) > CHART_VALUES:
        raise UserError(TOO_LARGE)
    grid = plotted_values(traces, layout, downsampled=bool(notes))
    _leave_colours_to_the_page(traces)
    text = json.dumps(_plain({"data": traces, "layout": layout}), ensure_ascii=False, separators=(",", ":"))
    if len(text) > CHART_CHARACTERS:
        raise UserError(TOO_LARGE)
    if figure.frames:
        notes.append("Shows the animation's first frame only.")
    kinds = ", ".join(sorted(set(map(_kind, traces)))) or "empty"
    return Chart(text, f"Chart ({kinds}): {title_of(layout) or 'untitled'}.", grid, notes)


def _kind(trace: Trace) -> str:
    return "line" if "lines" in trace.get("mode", "") else trace["type"].removesuffix("gl")


def _leave_colours_to_the_page(traces: list[Trace]) -> None:
    """Removes colours that are only Plotly's defaults in turn, so that the page's theme can give its own."""
    styles = [(trace, key) for trace in traces for key in ("marker", "line") if "color" in trace.get(key, {})]
    defaults = {id(trace): colour for trace, colour in zip(traces, px.colors.qualitative.D3, strict=False)}
    if all(isinstance(colour := t[key]["color"], str) and colour == defaults.get(id(t)) for t, key in styles):
        for trace, key in styles:
            trace[key] = {name: value for name, value in trace[key].items() if name != "color"}


def _size(part: Any) -> int:
    if isinstance(part, dict | list | tuple):
        return sum(map(_size, part.values() if isinstance(part, dict) else part))
    return part.size if isinstance(part, np.ndarray) else 1


def _plain(part: Any) -> Any:
    if isinstance(part, dict):
        return {str(key): _plain(value) for key, value in part.items()}
    if isinstance(part, np.ndarray) and part.ndim == 1:
        return column_cells(pd.Series(part))
    if isinstance(part, list | tuple | np.ndarray):
        return [_plain(item) for item in part]
    return cell(part)
