"""The chat, the report and the workbook show a column's values alike."""

import io
import re
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import streamlit as st

from agent.core.display.excerpts import excerpt
from agent.core.frames import as_table
from agent.core.records import Grid
from agent.exports import export
from agent.sandbox.child.cells import table_grid, value_grid
from agent.ui.tables import show_table

QUANTITIES = {
    "narrow floats": (pd.array([0.1, 2], "float32"), ["0.10", "2.00"]),
    "counts": ([2026, 7], ["2,026", "7"]),
    "whole floats": ([1200.0, None], ["1,200", ""]),
    "amounts": ([1250.5, -1000.0, 0.25], ["1,250.50", "-1,000.00", "0.25"]),
    "averages": ([1203455.104, 33.3333], ["1,203,455.10", "33.33"]),
    "rates": ([0.26537, 0.5], ["0.2654", "0.5000"]),
    "a small value among large": ([1200.0, 0.004], ["1,200.000", "0.004"]),
    "float noise": ([1200.5, 0.1 + 0.2 - 0.3], ["1,200.50", "0.00"]),
}
OTHERS = {
    "Year": ([2026, 2025], ["2026", "2025"]),
    "Jahr": ([2026, 2025], ["2026", "2025"]),
    "order_id": ([10234], ["10234"]),
    "CustomerID": ([4711.0, None], ["4711", ""]),
    "day": (pd.to_datetime(["2026-01-31", None]), ["2026-01-31", ""]),
    "at": (pd.to_datetime(["2026-01-31 09:30", "2026-02-01 00:00"]), ["2026-01-31 09:30:00", "2026-02-01 00:00:00"]),
}


def as_streamlit_draws(value, config):
    if pd.isna(value):
        return ""
    if isinstance(value, datetime):
        return str(value.date() if config.get("type") == "date" else value)
    return format(value, config["format"].removeprefix("%")) if config else f"{value:g}"


def as_excel_draws(cell):
    if cell.value is None:
        return ""
    if cell.is_date:
        return str(cell.value if "hh" in cell.number_format else cell.value.date())
    marks, decimals = re.fullmatch(r"(#,##)?0\.?(0*)", cell.number_format).groups()
    return f"{cell.value:{',' if marks else ''}.{len(decimals)}f}"


@pytest.fixture
def shown(with_steps, arrow_file, monkeypatch):
    """The texts of a result's first column in the chat, the report and the workbook."""

    def show(result):
        table, drawn = as_table(result), {}
        grid, path, name = table_grid("table", result, table, 100), arrow_file(table), table.columns[0]
        monkeypatch.setattr(st, "dataframe", lambda _, column_config, **options: drawn.update(column_config))
        show_table(path, "key", grid.label_columns)
        chat = [as_streamlit_draws(value, drawn.get(name, {}).get("type_config", {})) for value in table[name]]

        content = with_steps({"grids": [grid]}, results={"step_1": path})
        html = export(content, ".html").decode().partition('id="steps"')[2]
        sheet = openpyxl.load_workbook(io.BytesIO(export(content, ".xlsx")))["Result"]
        workbook = [as_excel_draws(sheet.cell(row + 2, 1)) for row in range(len(table))]
        return chat, re.findall(r"<tr>\s*<td[^>]*>([^<]*)", html), workbook

    return show


@pytest.mark.parametrize(("name", "values", "texts"), [(name, *case) for name, case in (QUANTITIES | OTHERS).items()])
def test_a_column_reads_the_same_everywhere(shown, name, values, texts):
    assert shown(pd.DataFrame({name: values})) == (texts,) * 3


def test_the_keys_of_a_grouping_are_codes_whatever_their_name(shown):
    assert shown(pd.Series([5, 6], pd.Index([2025, 2026], name="date"))) == (["2025", "2026"],) * 3


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (3e-12, ["3e-12"]),
        (2**62, [f"{2**62:,}"]),
        ({"n": 1200, "mean": 5.2346, "p": 3e-20}, ["1,200", "5.235", "3e-20"]),
    ],
)
def test_values_that_no_fixed_decimals_suit_keep_their_digits(value, texts):
    assert list(excerpt(value_grid("value", value)).texts[1].values()) == texts


def test_a_long_text_is_cut():
    assert excerpt(Grid(columns=["note"], rows=[["x" * 500]], row_count=1)).texts[0][0] == "x" * 400 + "…"
