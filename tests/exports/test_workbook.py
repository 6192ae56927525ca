import io
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from agent.core.records import Grid
from agent.exports import export
from agent.exports.sheets import results
from agent.exports.sheets.excel import sheet_name


def read(content):
    return openpyxl.load_workbook(io.BytesIO(export(content, ".xlsx")))


def text_of(sheet):
    return "\n".join(str(value) for row in sheet.values for value in row if value is not None)


@pytest.fixture
def workbook_of(with_steps, arrow_file):
    unsampled = Grid(columns=[], rows=[], row_count=0)
    return lambda data: read(with_steps({"grids": [unsampled]}, results={"step_1": arrow_file(data)}))


@pytest.mark.slow
def test_each_result_has_a_sheet_between_the_answers_and_the_sources(content):
    book = read(content)
    assert book.sheetnames == ["Answers", "Revenue by region", "Total", "Before and now", "Sources"]
    assert list(book["Revenue by region"].values) == [
        ("Region", "Revenue"),
        ("North", 1203455.1),
        ("South", 845210.5),
        ("West", -1250),
    ]
    assert book["Total"]["B2"].value == 2047415.6


def test_answers_come_with_their_notes_warnings_and_unsourced_figures(content):
    book = read(content)
    text = text_of(book["Answers"])
    for words in ["North sold $1.2M [1]", "31% [unsourced 4]", "negative revenue", "There is no row South"]:
        assert words in text
    assert "North · revenue\n1203455.1\n1310000.25" in text_of(book["Before and now"])
    assert "unchecked" not in text


def test_a_source_links_to_its_highlighted_cell(content):
    book = read(content)
    [row] = [row for row in book["Sources"].rows if row[1].value == "$845,211"]
    assert row[5].hyperlink.location == "'Revenue by region'!B3"
    assert [cell.fill.fill_type for cell in book["Revenue by region"]["B"][1:]] == ["solid", "solid", None]


def test_sources_hold_the_code_the_pages_and_the_hashes(content):
    text = text_of(read(content)["Sources"])
    for words in ["df.groupby('region')", "plan.pdf, page 4", "Set aside the Total", content.saved.files[0].sha256]:
        assert words in text


def test_a_table_that_was_only_on_the_way_to_the_answer_is_left_out(single_answer):
    assert read(single_answer).sheetnames == ["Answers", "Total", "Sources"]


def test_values_keep_their_types(workbook_of):
    frame = pd.DataFrame(
        {
            "zip": ["02134"],
            "units": [3],
            "paid": [True],
            "blank": [float("nan")],
            "day": pd.to_datetime(["2026-01-31"]),
            "placeholder": pd.to_datetime(["1900-01-01"]),
            "at": pd.to_datetime(["2026-01-31 09:30"]).as_unit("ns"),
            "wait": pd.to_timedelta(["90min"]),
        }
    )
    book = workbook_of(frame)
    days = (datetime(2026, 1, 31), datetime(1900, 1, 1), datetime(2026, 1, 31, 9, 30))
    assert list(book["Result"].values)[1] == ("02134", 3, True, None, *days, timedelta(minutes=90))
    assert "Changed to fit Excel" not in text_of(book["Answers"])


def test_numbers_among_words_are_still_numbers(with_steps, arrow_file):
    grid = Grid(columns=["value"], rows=[["02134"], [7.5]], row_count=3)
    book = read(
        with_steps({"grids": [grid]}, results={"step_1": arrow_file(pd.DataFrame({"value": ["02134", "7.5", "x"]}))})
    )
    assert [cell.value for cell in book["Result"]["A"]] == ["Value", "02134", 7.5, "x"]


def test_each_of_a_steps_tables_has_a_tab_with_its_name(with_steps):
    named = [Grid(name=name, columns=["n"], rows=[[1]], row_count=9) for name in ("by_region", "Sources", "R&D / IT")]
    unnamed = Grid(columns=["team", "n"], rows=[["Legal", 1], ["Legal", 2]], row_count=2)
    book = read(with_steps({"grids": [*named, unnamed]}))
    assert book.sheetnames == ["Answers", "By region", "Sources (2)", "R&D IT", "Legal", "Sources"]
    assert "only the first 1 of 9 rows" in text_of(book["Answers"])


def test_a_date_that_is_a_steps_value_is_a_date(with_steps):
    grid = Grid(role="value", columns=["last", "code"], rows=[["2026-03-09", "2026-99-99"]], row_count=1)
    assert list(read(with_steps({"grids": [grid]}, kind="command"))["Result"].values)[1] == (
        datetime(2026, 3, 9),
        "2026-99-99",
    )


@pytest.mark.parametrize(
    ("values", "written", "said"),
    [
        ([4111111111111111111, 7], ["4111111111111111111", "7"], "would round"),
        ([float("-inf"), 1.5], ["-inf", 1.5], "infinite"),
        ([datetime(1850, 5, 1)], ["1850-05-01"], "before 1900"),
        (np.array(["12026-01-31", "NaT", "2026-01-31"], "M8[s]"), ["12026-01-31", None, "2026-01-31"], "year 9999"),
        pytest.param(
            pd.to_datetime(["2026-07-01 09:00"]).tz_localize("Asia/Tokyo"),
            [datetime(2026, 7, 1, 9)],
            "Asia/Tokyo",
            marks=pytest.mark.time_zones,
        ),
        (pd.to_timedelta(["-36h"]), [-1.5], "numbers of days"),
    ],
)
def test_what_excel_cannot_hold_is_changed_openly(workbook_of, values, written, said):
    book = workbook_of(pd.DataFrame({"odd": values}))
    assert [cell.value for cell in book["Result"]["A"][1:]] == written
    assert said in text_of(book["Answers"]).split('Sheet "Result", column "Odd"')[1]


def test_long_text_is_cut_openly(workbook_of):
    book = workbook_of({"note": ["😀" * 20_000]})
    assert book["Result"]["A2"].value.endswith("😀 … [cut: too long for Excel]")
    assert "32,767 characters is cut" in text_of(book["Answers"])


def test_rows_past_excels_last_go_on_to_further_sheets(workbook_of, monkeypatch):
    monkeypatch.setattr(results, "ROWS_PER_SHEET", 300)
    book = workbook_of({"n": range(601)})
    parts = [[cell.value for cell in book[name]["A"]] for name in ("Result", "Result (2)", "Result (3)")]
    assert parts == [["N", *range(300)], ["N", *range(300, 600)], ["N", 600]]
    assert "601 rows do not fit one sheet" in text_of(book["Answers"])


def test_columns_past_excels_last_are_left_out_openly(workbook_of, monkeypatch):
    monkeypatch.setattr(results, "MAX_COLUMNS", 2)
    assert "first 2 of 3 columns" in text_of(workbook_of({"a": [1], "b": [2], "c": [3]})["Answers"])


@pytest.mark.slow
@settings(max_examples=30)
@given(st.text())
def test_any_title_makes_names_that_excel_accepts(title):
    book = Workbook(io.BytesIO(), {"in_memory": True})
    for _ in range(3):
        book.add_worksheet(sheet_name(title, book.sheetnames))
    assert len(book.sheetnames) == 3


def test_a_long_title_is_cut_between_words():
    assert sheet_name("Match the statement to the ledger by invoice", []) == "Match the statement"


@pytest.mark.parametrize("text", ["=1+1", "{=1+1}", "http://127.0.0.1:9/", "<r><t>x</t></r><f>1+1</f><r></r>"])
def test_text_never_becomes_a_formula_or_a_link(everywhere, text):
    data = export(everywhere(text), ".xlsx")
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        xml = b"".join(parts.read(name) for name in parts.namelist())
    assert b"<f>" not in xml
    assert b"<f " not in xml
    assert b'TargetMode="External"' not in xml
    assert list(openpyxl.load_workbook(io.BytesIO(data)).worksheets[1].values) == [(text,), (text,)]
