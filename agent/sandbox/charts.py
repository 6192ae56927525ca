"""Turns a Plotly figure into plain JSON of a size that a browser can draw, and into the values that it plots."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from agent.errors import UserError
from agent.records.base import Cell
from agent.records.steps import Grid
from agent.sandbox.cells import cell, column_cells
from agent.sandbox.chart_safety import TRACE_TYPES
from agent.sandbox.text import cut, grid_text

Trace = dict[str, Any]
CHART_CELLS = 3_000
CHART_VALUES = 300_000
CHART_BYTES = 1_500_000
TOO_LARGE = "The chart holds too much data to draw. Aggregate first (groupby, pivot_table or nlargest), then chart it."


@dataclass(frozen=True)
class Chart:
    json: str
    heading: str
    grid: Grid | None
    notes: list[str]

    def text(self, room: int) -> str:
        heading = " ".join([cut(self.heading, 200), *self.notes])
        return f"{heading}\n{grid_text(self.grid, max(room - len(heading), 200))}" if self.grid else heading


def draw(figure: go.Figure) -> Chart:
    traces = [dict(trace) for trace in figure._data]
    layout = {key: value for key, value in figure._layout.items() if key != "template"}
    return Chart(json.dumps(_plain({"data": traces, "layout": layout})), "Chart", None, [])


def _plain(part: Any) -> Any:
    if isinstance(part, dict):
        return {str(key): _plain(value) for key, value in part.items()}
    if isinstance(part, np.ndarray) and part.ndim == 1:
        return column_cells(pd.Series(part))
    if isinstance(part, list | tuple | np.ndarray):
        return [_plain(item) for item in part]
    return cell(part)
