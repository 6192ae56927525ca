"""Memory follows the filled cells, and refusals come before it is taken."""

import io
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from agent.core.errors import UnreadableError
from agent.reading.tables.formats import parquet, parquet_size, workbooks
from agent.reading.tables.formats.sparse import compacted, extent
from agent.reading.tables.formats.stored_values import as_text_columns
from tests.support.sparse_books import ods, ods_cell, ods_of, ods_row, ods_rows, with_sheet, xls, xlsb, xlsx
from tests.support.tables import read, read_all

ROWS = [["Alder", 10], ["Birch", 20], ["Cedar", 40]]
TABLE = {
    (row, column): value
    for row, values in enumerate([["Firm", "Owed"], *ROWS, ["Total", 70]], 2)
    for column, value in enumerate(values, 1)
}
FAR = {(1_048_575, 16_383): "stray"}
WRITERS = {"a.xlsx": xlsx, "a.xlsm": xlsx, "a.xlsb": xlsb, "a.xls": xls, "a.ods": ods}


@pytest.fixture
def areas(monkeypatch):
    """The number of cells that calamine held for each sheet."""
    found, grid_of = [], workbooks._grid_of
    monkeypatch.setattr(
        workbooks, "_grid_of", lambda sheet, *rest: found.append(sheet.height * sheet.width) or grid_of(sheet, *rest)
    )
    return found


def set_aside(found):
    return {each.row: each.label for each in found.table.set_aside}


@pytest.mark.parametrize("corner", [(1_048_575, 25), (1_048_575, 16_383)])
@pytest.mark.parametrize("name", WRITERS)
def test_a_workbook_with_a_stray_far_cell_is_read_with_its_own_row_numbers(areas, name, corner):
    row, column = (65_535, min(corner[1], 255)) if name == "a.xls" else corner
    found = read(WRITERS[name](TABLE | {(row, column): "stray"}), name)
    assert (found.names, found.rows) == (["Firm", "Owed"], ROWS)
    assert set_aside(found) == {7: "Total", row + 1: "stray"}
    assert max(areas) < 100


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r"<dimension [^>]*>", "", xml),
        lambda xml: re.sub(r"<dimension [^>]*>", '<dimension ref="A1:C7"/>', xml),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r'<c (r="\w+") ([^>]*)>', r"<c \2 \1>", xml).replace('"', "'"),
        lambda xml: re.sub(r' r="C\d"', "", xml),
        lambda xml: xml.replace('<row r="1048576"', '<row r="8"'),
    ],
    ids=["no size", "wrong size", "prefix", "quotes and order", "no address", "wrong row"],
)
def test_however_a_program_writes_the_sheet(areas, change):
    found = read(with_sheet(xlsx(TABLE | FAR), change), "a.xlsx")
    assert (found.rows, set_aside(found)) == (ROWS, {7: "Total", 1_048_576: "stray"})
    assert max(areas) < 100


def test_formats_and_merges_stay_with_their_cells():
    def dress(sheet):
        sheet.merge_cells("K502:K503")
        for row in (502, 503, 504):
            sheet.cell(row, 12).number_format = "0%"

    cells = {(500, 10): "Firm", (500, 11): "Share", (501, 10): "Alder", (503, 10): "Birch"}
    found = read(xlsx(cells | {(501, 11): 0.1, (502, 11): 0.2, (503, 11): 0.4} | FAR, dress), "a.xlsx")
    assert found.rows == [["Alder", 0.1], ["Alder", 0.2], ["Birch", 0.4]]
    assert found.table.columns[1].unit == "%"


@pytest.mark.parametrize(
    ("rows", "stray"), [([[10], [20], [40]], "x"), ([*ROWS, ["Elm", None]], "x"), (ROWS, 0), ([[10], [20], [40]], 7)]
)
def test_a_stray_cell_adds_no_row_or_column(rows, stray):
    lines = [["Firm", "Owed"][-len(rows[0]) :], *rows]
    cells = {(row, column): value for row, values in enumerate(lines) for column, value in enumerate(values)}
    found = read(xlsx(cells | {(1_048_575, 25): stray}), "a.xlsx")
    assert (found.rows, set_aside(found)) == (rows, {1_048_576: str(stray)})


def test_each_sheet_keeps_its_own_row_numbers():
    lower = {(row + 900_000, column): value for (row, column), value in TABLE.items()}
    found = read_all(ods_of(ods_rows(TABLE), "", ods_rows(lower | FAR)), "a.ods")
    assert [min(set_aside(each)) for each in found] == [7, 900_007]


def test_a_chart_before_the_sheet_does_not_shift_its_places():
    found = read(xlsx(TABLE | FAR, lambda sheet: sheet.parent.create_chartsheet("Chart", 0)), "a.xlsx")
    assert set_aside(found) == {7: "Total", 1_048_576: "stray"}


def test_repeated_rows_and_cells_are_all_read():
    rows = ods_row(ods_cell("Firm") + ods_cell("Q1") + ods_cell("Q2")) + ods_row(ods_cell("Alder") + ods_cell(5, 2), 3)
    far = ods_row(ods_cell(), 1_000_000) + ods_row(ods_cell(times=16_000) + ods_cell("stray"))
    found = read(ods_of(rows + far), "a.ods")
    assert (found.rows, set_aside(found)) == ([["Alder", 5, 5]] * 3, {1_000_005: "stray"})


@pytest.mark.parametrize("write", [xlsx, xlsb, xls, ods])
@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    st.sets(st.tuples(st.integers(0, 5) | st.integers(0, 60_000), st.integers(0, 5) | st.integers(0, 255)), max_size=12)
)
def test_every_cell_is_traced_back_to_its_place(tmp_path_factory, write, places):
    cells = {place: number for number, place in enumerate(sorted({*places, (61_000, 200)}))}
    (path := tmp_path_factory.mktemp("book") / "original").write_bytes(write(cells))
    copy, moved = compacted(path, "a")
    rows = CalamineWorkbook.from_filelike(copy).get_sheet_by_index(0, load_merged_cells=False).to_python(False)
    found = {(r, c): value for r, row in enumerate(rows) for c, value in enumerate(row) if value != ""}
    assert {(moved[0].rows[r], moved[0].columns[c]): value for (r, c), value in found.items()} == cells


@pytest.mark.parametrize("name", WRITERS)
def test_an_ordinary_workbook_is_read_as_it_is(tmp_path, name):
    (path := tmp_path / "original").write_bytes(WRITERS[name](TABLE))
    assert compacted(path, name) == (None, {})


def test_rows_that_are_only_formatted_do_not_slow_a_sheet(monkeypatch):
    monkeypatch.delattr("agent.reading.tables.formats.sparse.xlsx.extent_of")
    rows = "".join(f'<row r="{number}" ht="20" customHeight="1"/>' for number in range(8, 100_000))
    content = with_sheet(xlsx(TABLE), lambda xml: xml.replace("</sheetData>", f"{rows}</sheetData>"))
    assert read(content, "a.xlsx").rows == ROWS


def test_a_large_binary_sheet_is_walked_if_the_range_that_it_states_is_unlikely(areas, monkeypatch):
    monkeypatch.setattr(extent, "_QUICKLY_WALKED", 0)
    assert read(xlsb(TABLE), "a.xlsb").rows == read(xlsb(TABLE | FAR), "a.xlsb").rows == ROWS
    assert read(xlsb(TABLE | FAR, stated=(0, 0, 0, 0)), "a.xlsb").rows == ROWS
    assert read(xls(TABLE), "a.xls").rows == read(xls(TABLE | {(65_535, 255): "stray"}), "a.xls").rows == ROWS
    assert max(areas) < 100


def one_long_text_in_many_cells():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 20_000)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.xlsx", lambda: xlsx({(n, n): 1 for n in range(3000)}), "spreads 3,000 values over 9,000,000 cells"),
        ("a.xlsb", lambda: xlsb({(n, n): 1 for n in range(3000)}), "too thinly"),
        ("a.ods", lambda: ods_of(ods_row(ods_cell(1, 90), 1_000_000)), "too thinly"),
        ("a.ods", lambda: ods_of(*[ods_row(ods_cell(1, 40), 100_000)] * 20), "too thinly"),
        ("a.ods", lambda: ods_of(ods_row(ods_cell("x" * 30_000), 100_000)), "unpacks to"),
        ("a.ods", lambda: ods_of(ods_row(ods_cell('<text:s text:c="2000000000"/>'))), "unpacks to"),
        ("a.xlsx", one_long_text_in_many_cells, "unpacks to"),
    ],
)
def test_a_workbook_is_refused_before_calamine_sees_it(monkeypatch, name, make, message):
    monkeypatch.delattr(workbooks, "CalamineWorkbook")
    with pytest.raises(UnreadableError, match=message):
        read(make(), name)


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, "int32"), [text])


def parquet_of(values, groups=1, **options):
    table = pa.table({"a": values})
    with pyarrow.parquet.ParquetWriter(content := io.BytesIO(), table.schema, compression="zstd", **options) as writer:
        for _ in range(groups):
            writer.write_table(table)
    return content.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: parquet_of(pa.nulls(1_000_000, pa.int8()), 50),
        lambda: parquet_of(repeated("x" * 100_000, 10_000)),
        lambda: parquet_of(repeated("x" * 100_000, 10_000), store_schema=False),
        lambda: parquet_of(pa.ListArray.from_arrays([0, 1_000_000], np.zeros(1_000_000, "int8")), 12),
        lambda: parquet_of(pa.ListArray.from_arrays([0, 10_000], repeated("x" * 100_000, 10_000)), store_schema=False),
        lambda: parquet_of(pa.StructArray.from_arrays([np.zeros(9000), repeated("x" * 100_000, 9000)], ["n", "t"])),
        lambda: parquet_of(pa.nulls(100, pa.binary(100_000)), 40),
        lambda: parquet_of(["x" * 100_000] * 100, 40, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
    ],
    ids=["run", "category", "dictionary", "list", "list of texts", "struct", "fixed width", "delta"],
)
def test_parquet_is_refused_before_it_is_unpacked(monkeypatch, make):
    monkeypatch.delattr(parquet.pyarrow.parquet.ParquetFile, "iter_batches")
    with pytest.raises(UnreadableError, match="unpacks to"):
        read(make(), "a.parquet")


@pytest.mark.parametrize("is_added_up", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        *(pa.array(["x", None], kind) for kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.json_())),
        *(pa.array([["x"], []], kind(pa.string())) for kind in (pa.large_list, pa.list_view)),
        pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string())),
        pa.array([{"n": 1, "tags": [{"t": "x"}]}, None]),
        pa.array([["x"], ["y"]], pa.list_(pa.string(), 1)),
        pa.nulls(2, pa.string()),
        pa.array([], pa.string()),
    ],
    ids=lambda values: str(values.type),
)
def test_every_kind_of_text_in_parquet_can_be_measured(monkeypatch, values, is_added_up):
    if is_added_up:
        monkeypatch.setattr(parquet_size, "most_unpacked", lambda packed: 0)
    assert read(parquet_of(values), "a.parquet").table.row_count == len(values)


def test_one_long_text_among_short_ones_is_no_reason_to_refuse_parquet():
    values = ["x" * 100_000, *["y"] * 10_000]
    assert read(parquet_of(values), "a.parquet").values == values


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [{f"key {n}": 1} for n in range(3000)], "too thinly"),
        (lambda: {f"column {n}": {str(n): 1} for n in range(3000)}, "too thinly"),
        (lambda: [[1] * 3000, *[[1]] * 3000], "too thinly"),
        (lambda: [{"k" * 10_000: dict.fromkeys(map(str, range(1000)))}], "too deep, long"),
    ],
)
def test_json_that_would_fill_the_memory_is_refused(make, message):
    with pytest.raises(UnreadableError, match=message):
        read(json.dumps(make()), "a.json")


def test_json_by_column_keeps_its_order_where_cells_are_missing():
    found = read(json.dumps({"a": {"0": 1}, "b": {"1": 2}, "c": {"0": 3, "1": 4}}), "a.json")
    assert (found.names, found.rows) == (["a", "b", "c"], [[1, None, 3], [None, 2, 4]])


@pytest.mark.slow
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blank_lines_in_a_wide_text_file_cost_nothing(end):
    lines = [",".join(f"c{n}" for n in range(100)), *[",".join(["1"] * 100)] * 120, *[""] * 200_000, "stray"]
    found = read(end.join(lines))
    assert (found.table.row_count, set_aside(found)) == (120, {200_122: "stray"})


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-1e12, 1e12), min_size=1))
def test_numbers_are_spelled_as_python_spells_them(numbers):
    [column], _ = as_text_columns([["Amount", *numbers, ""]])
    assert column.to_pylist() == ["Amount", *(str(int(n)) if n.is_integer() else repr(n) for n in numbers), None]
