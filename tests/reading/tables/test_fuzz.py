"""Whatever a file holds, the reader gives a table or a clear error."""

import json
import re
from datetime import date
from random import Random
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import UserError
from agent.core.records import ColumnFix, TableFix
from agent.reading.tables import describe_tables
from tests.support.tables import FILES, read_all, table_from_grid, workbook

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]

DIGITS = ["0", "1", "00", "12", "31", "99", "234", "2026", "46047", "9" * 19, "9" * 400, "٣", "²", "５"]
NUMBER_PARTS = [*DIGITS, *".,-−+()%$€' \xa0eE", "e999", "kr.", "USD", "inf", "\u200e", '="', '"']
DATE_PARTS = [*DIGITS, *"-/.:, TZ+年", "Jan", "März", "pm", "2026-01-31", "31/12/", "10:30", "0000-00-00", "UTC"]
WORDS = ["", "", " ", "Total", "Subtotal", "Average", "Date", "a", "b", "Note:", "Source: x", "---", "-", "N/A", "true"]
RULE = re.compile(r"---|===|___|```|\x1a")
VALUES = ["1", "2", "3", "0", "1.5", "1,234", "5%", "$3", "2025", "2026", "01/02/26", "20260131", "1e308", "inf"]


def made_of(parts, most):
    return st.lists(st.sampled_from(parts), max_size=most).map("".join)


numbers, dates = made_of(NUMBER_PARTS, 5), made_of(DATE_PARTS, 7)
grids = st.lists(st.lists(st.sampled_from(WORDS + VALUES) | numbers | st.text(max_size=3), max_size=5), max_size=9)
fixes = st.builds(TableFix, header_row=st.none() | st.integers(-1, 4), keep_rows=st.lists(st.integers(0, 9)))


def check(table, row_count):
    assert table.row_count == row_count
    assert len({column.name for column in table.columns}) == len(table.columns) > 0
    assert len(describe_tables([table], 500)) <= 500


def check_file(content, name):
    try:
        for found in read_all(content, name):
            check(found.table, len(found.rows))
    except UserError as error:
        assert str(error).startswith(name)


@given(grids, fixes, st.booleans())
def test_any_layout_is_read_unless_its_chosen_header_is_blank(grid, fix, printed):
    filled = [number for number, row in enumerate(grid, 1) if any(cell.strip() for cell in row)]
    ruled = [number for number in filled if not printed and any(map(RULE.search, grid[number - 1]))]
    try:
        found = table_from_grid(grid, fix, printed=printed)
    except UserError as error:
        assert fix.header_row not in (None, 0, *set(filled).difference(ruled))
        assert f"has nothing in row {fix.header_row}." in str(error)
        return
    if found:
        check(found[0], found[1].num_rows)
    else:
        assert filled == ruled


@given(grids)
def test_no_row_goes_without_a_note(grid):
    if found := table_from_grid(grid):
        filled = sum(any(cell.strip() for cell in row) for row in grid)
        told = any(note.startswith(("Skipped", "Set aside", "Joined")) for note in found[0].notes)
        assert told or found[0].row_count >= filled - 1


@pytest.mark.parametrize("cells", [numbers, dates], ids=["numbers", "dates"])
@given(data=st.data(), fix=st.none() | st.sampled_from(get_args(ColumnFix)))
def test_any_column_keeps_its_rows(cells, data, fix):
    column = data.draw(st.lists(cells, min_size=1, max_size=3))
    grid = [["Item", "Date", "Count"], *(["a", cell, "1"] for cell in column)]
    try:
        table, _ = table_from_grid(grid, TableFix(header_row=1, types={"Date": fix} if fix else {}))
    except UserError as error:
        assert fix not in (None, "text")  # only a type that the user asked for can fail
        assert str(error).startswith('"Date" cannot be read as')
        return
    check(table, len(column))


@given(st.lists(st.tuples(st.integers(-(10**9), 10**9), st.dates(date(1900, 1, 1))), min_size=1, max_size=5))
def test_a_type_that_fits_is_never_refused(rows):
    grid = [["Amount", "Day"], *([f"${amount:,}", f"{day:%d/%m/%Y}"] for amount, day in rows)]
    _, read = table_from_grid(grid, TableFix(header_row=1, types={"Amount": "decimal-point", "Day": "day-first"}))
    assert [(row["Amount"], row["Day"].date()) for row in read.to_pylist()] == rows


@given(made_of([*WORDS, *VALUES, *",,;\t|\n\n\n\r\"'\\\0\ufeffé", "sep=;\n"], 30), st.sampled_from([1, 60]))
def test_any_text(text, times):
    check_file(text * times, "a.csv")


@given(st.binary(max_size=60), st.sampled_from(["a.csv", "a.json", "a.xls", "a.xlsx", "a.parquet"]))
def test_any_bytes(content, name):
    check_file(content, name)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS + VALUES),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "", "0", "data", "columns"]), inner),
        max_leaves=12,
    )
)
def test_any_json(value):
    check_file(json.dumps(value), "a.json")


BOOKS = {f"a{path.suffix}": path.read_bytes() for path in FILES.glob("sales.*")}
BOOKS["a.xlsx"] = workbook([["a", "b"], ["x", 1]])


@given(st.sampled_from(sorted(BOOKS)), st.integers().map(Random))
def test_a_workbook_with_damaged_bytes(name, random):
    content = bytearray(BOOKS[name])
    for _ in range(random.randint(1, 8)):
        content[random.randrange(len(content))] = random.randrange(256)
    check_file(bytes(content), name)
