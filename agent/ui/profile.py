"""Draws a table's profile, with a small chart of each column."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from agent.core.display.columns import cell_text, grid_format
from agent.core.frames import open_table
from agent.core.records import Column, Grid, TableFile

BARS = 16
CHARTED_CELLS = 1_000_000


def show(found: TableFile) -> None:
    table = found.table
    every = table.row_count * len(table.columns) // CHARTED_CELLS + 1
    rows = [
        {
            "Column": column.name,
            "Type": f"{column.type} ({column.unit})" if column.unit else column.type,
            "Blanks": column.blanks,
            "Distinct": column.distinct,
            "Values": _values(column),
            "Shape": bars,
        }
        for column, bars in zip(table.columns, _shapes(found.path, every), strict=True)
    ]
    shape = st.column_config.BarChartColumn(y_min=0, width="medium")
    st.dataframe(rows, column_config={"Shape": shape}, placeholder="", height="content" if len(rows) < 30 else 700)
    sampled = f" It is drawn from one row in {every:,}." if every > 1 else ""
    st.caption(f"Shape is a histogram of numbers or dates, or the counts of the commonest values.{sampled}")
    if numbers := list(table.end_rows):
        st.caption("The first and last rows, numbered as in the file")
        rows_read = open_table(found.path)
        ends = [*range(len(numbers) // 2), *range(table.row_count - (len(numbers) + 1) // 2, table.row_count)]
        dates = {column.name: st.column_config.DateColumn() for column in table.columns if column.type == "date"}
        frame = rows_read.take(ends).to_pandas().set_axis(pd.Index(numbers, name="Row"))
        st.dataframe(frame, column_config=dates, placeholder="", hide_index=False)


def _values(column: Column) -> str:
    if column.minimum is None:
        return ", ".join(column.values)
    form = grid_format(Grid(columns=[column.name], rows=[[column.minimum], [column.maximum]], row_count=2), 0)
    return f"{cell_text(column.minimum, form)} to {cell_text(column.maximum, form)}"


@st.cache_data(show_spinner=False, max_entries=32, ttl=600)
def _shapes(path: Path, every: int) -> list[list[int]]:
    table = open_table(path)
    sample = table.take(np.arange(0, table.num_rows, every)).to_pandas()
    return [_bars(values.dropna()) for _, values in sample.items()]


def _bars(values: pd.Series) -> list[int]:
    if values.dtype.kind not in "iufM":
        return values.value_counts().head(BARS).tolist()
    numbers = pd.to_numeric(values).to_numpy(float)
    numbers = numbers[np.isfinite(numbers)]
    return np.histogram(numbers - numbers[:1].sum(), min(BARS, values.nunique() or 1))[0].tolist()
