import io
from datetime import datetime, time, timedelta

import pytest
import xlsxwriter

from agent.reading.tables.formats.sheet_formats import unit_of
from tests.support.sparse_books import ods_cell, ods_of, ods_row
from tests.support.tables import FILES, read, read_all, workbook

HEADER = ["Region", "Day", "Amount"]
ROWS = [["North", datetime(2026, 1, 31), 1.5], ["South", datetime(2026, 2, 1), 2]]


def formatted(*codes, name=2026):
    def change(sheet):
        for row, code in enumerate(codes, 2):
            sheet.cell(row, 2).number_format = code

    return read(workbook([["Item", name], ["a", 2134], ["b", 5]], change), "a.xlsx")


@pytest.mark.parametrize("name", ["sales.xlsx", "SALES.XLSM", "sales.xls", "sales.ods"])
def test_every_kind_of_workbook(name):
    found = read((FILES / name).read_bytes() if (FILES / name).exists() else workbook(Sales=[HEADER, *ROWS]), name)
    assert (found.table.sheet, found.names, found.rows, found.notes) == ("Sales", HEADER, ROWS, "")


def test_every_sheet_is_a_table_with_hidden_and_cover_sheets_last():
    content = workbook(
        change=lambda sheet: setattr(sheet, "sheet_state", "hidden"),
        Old=[HEADER, *ROWS],
        Cover=[["Prepared for the board"]],
        Empty=[],
        Sales=[HEADER, *ROWS],
    )
    found = read_all(content, "a.xlsx")
    assert [each.table.part for each in found] == ["Sales", "Cover", "Old"]
    assert 'empty: sheet "Empty"' in found[0].notes
    assert 'all the same: sheet "Old"' in found[0].notes


def test_merged_cells_label_every_column_and_row_that_they_span():
    def merge(sheet):
        for cells in ("C1:D1", "A3:A4"):
            sheet.merge_cells(cells)

    rows = [[None, None, "Sales"], ["Region", "Item", "Q1", "Q2"], ["North", "a", 5, 2], [None, "b", 3, 4]]
    found = read(workbook(rows, merge), "a.xlsx")
    assert found.names == ["Region", "Item", "Sales Q1", "Sales Q2"]
    assert found.rows[1] == ["North", "b", 3, 4]


def test_stored_and_typed_values_mix():
    rows = [["Day", "Amount"], [datetime(2026, 1, 2), 1.234], ["13/01/2026", "5"], [None, "#N/A"], [None, 2]]
    found = read(workbook(rows), "a.xlsx")
    assert found.rows[:3] == [[datetime(2026, 1, 2), 1.234], [datetime(2026, 1, 13), 5], [None, None]]


def test_times_and_durations_are_text():
    assert read(workbook([["At", "Took"], [time(9, 30), timedelta(hours=30)]]), "a.xlsx").rows == [
        ["09:30:00", "30:00:00"]
    ]


@pytest.mark.parametrize(
    ("code", "unit"),
    [
        ("0.0%", "%"),
        ('0"%"', ""),
        ('_("$"* #,##0_)', "$"),
        ("#,##0.00 [$€-407]", "€"),
        ('#,##0 "CHF"', "CHF"),
        ("[$-409]0", ""),
        ("#,##0_€", ""),
    ],
)
def test_the_unit_in_a_format(code, unit):
    assert unit_of(code) == unit


def test_a_columns_format_gives_its_unit():
    assert formatted("0%", "0%").table.columns[1].unit == "%"
    assert formatted("0%", "0.0").table.columns[1].unit is None
    assert 'mixes the currencies "$" and "€"' in formatted("$0", "€0").notes


def test_a_format_keeps_a_postcodes_zeros():
    assert formatted("00000", "00000", name="Zip").values == ["02134", "00005"]


def test_hidden_rows_are_read_and_mentioned():
    found = read(workbook([HEADER, *ROWS], lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True)), "a.xlsx")
    assert found.rows == ROWS
    assert "Hidden or filtered out" in found.notes


def test_plain_formulas_saved_without_results_are_worked_out_and_others_are_blank():
    formulas = ["=5210.40", "=(B2)+($A$3)*2", "=ROUND(SUM(B2:B3)/7,2)", "=VLOOKUP(A2,A2:B3,2)", "=B5+1", "=B7"]
    found = read(workbook([["A", "B"], *([n + 0.5, each] for n, each in enumerate(formulas))]), "a.xlsx")
    assert found.values == [5210.4, 5213.4, 1489.11, None, None, None]
    assert "3 cells that could not be worked out" in found.notes


def test_formats_and_formulas_count_far_down_a_sheet():
    def change(sheet):
        for row in range(2, 403):
            sheet.cell(row, 2).number_format = "$0" if row < 400 else "€0"

    found = read(workbook([["Item", "Amount"], *[["a", 5]] * 400, ["b", "=B401*2"]], change), "a.xlsx")
    assert found.values[-1] == 10
    assert 'mixes the currencies "$" and "€"' in found.notes


@pytest.mark.parametrize(
    "content",
    [
        "<html><table><tr><th>Region<th>Item<th>Amount<tr><td rowspan=2>North<td>R&amp;D<td>1.5<tr><td>b<td>2</table>",
        '<?xml version="1.0"?><Workbook xmlns="{0}" xmlns:ss="{0}"><Worksheet ss:Name="A"><Table>'
        "<Row><Cell><Data>Region</Data></Cell><Cell><Data>Item</Data></Cell><Cell><Data>Amount</Data></Cell></Row>"
        '<Row><Cell ss:MergeDown="1"><Data>North</Data></Cell><Cell><Data>R&amp;D</Data></Cell>'
        '<Cell><Data ss:Type="Number">1.5</Data></Cell></Row>'
        '<Row><Cell ss:Index="2"><Data>b</Data></Cell><Cell><Data ss:Type="Number">2</Data></Cell></Row>'
        "</Table></Worksheet></Workbook>".format("urn:schemas-microsoft-com:office:spreadsheet"),
    ],
    ids=["HTML", "XML"],
)
def test_markup_saved_as_xls(content):
    assert read(content, "a.xls").rows == [["North", "R&D", 1.5], ["North", "b", 2]]


@pytest.mark.parametrize(("result", "warned"), [("", True), ('office:value-type="float" office:value="2"', False)])
def test_an_ods_formula_with_no_result_is_pointed_out(result, warned):
    formula = f'<table:table-cell table:formula="of:=IF([.A2]>0;2;3)" {result}/>'
    found = read(ods_of("".join(map(ods_row, [ods_cell("A"), ods_cell(1), formula]))), "a.ods")
    assert ("without their results" in found.notes) == warned


def test_an_xls_whose_formulas_have_no_results_is_pointed_out():
    assert "without their results" in read((FILES / "no_results.xls").read_bytes(), "a.xls").notes


@pytest.mark.parametrize(("result", "warned"), [(0, True), (2, False)])
def test_formulas_give_their_saved_results(result, warned):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["A", 1])
        sheet.write(0, 1, "B")
        sheet.write_formula(1, 1, "=A2*2", None, result)
    found = read(content.getvalue(), "a.xlsx")
    assert (found.values, "without their results" in found.notes) == ([2], warned)
