import pytest

from agent.core.errors import UserError
from agent.core.records import Corrections, TableFix
from agent.reading.tables import read_tables
from tests.support.tables import read, read_all, workbook

TABLE = "Firm,Amount\nAlder,10\nBirch,20\nTotal,30\nSource: ledger\n"


def test_the_header_row_can_be_chosen_or_denied():
    assert read("a,b\nc,d\ne,f\n", header_row=2).names == ["c", "d"]
    assert read("Ann,Oslo\nBob,Bern\n", header_row=0).rows == [["Ann", "Oslo"], ["Bob", "Bern"]]


@pytest.mark.parametrize(("separator", "mark"), [(":", ":"), ("tab", "\t")])
def test_the_separator_can_be_chosen(separator, mark):
    assert read(f"a,b{mark}c\n1,x{mark}2\n", separator=separator).rows == [["1,x", 2]]


def test_the_encoding_can_be_chosen():
    found = read("Name,Amount\nJosé,1\n".encode("mac_roman"), encoding="mac_roman")
    assert (found.rows, found.notes) == ([["José", 1]], "")


def test_a_columns_type_can_be_chosen():
    assert read("Code,Zip\n1.10,007\n1.1,008\n", types={"Code": "text", "Zip": "number"}).rows[0] == ["1.10", 7]


@pytest.mark.parametrize(("row", "label"), [(4, "Total"), (5, "Source: ledger")])
def test_a_set_aside_row_can_be_put_back(row, label):
    assert row in [each.row for each in read(TABLE).table.set_aside]
    assert label in [firm for firm, _ in read(TABLE, keep_rows=[row]).rows]


def test_putting_one_row_back_leaves_the_other_aside():
    assert [each.row for each in read(TABLE, keep_rows=[5]).table.set_aside] == [4]


def test_a_correction_can_serve_one_sheet():
    content = workbook(A=[["Code"], [1]], B=[["Code"], [2]])
    found = read_all(content, "a.xlsx", tables={"B": TableFix(types={"Code": "text"})})
    assert [each.values for each in found] == [[1], ["2"]]


@pytest.mark.parametrize(
    ("corrections", "message"),
    [
        ({"separator": "::"}, "cannot be a separator"),
        ({"encoding": "klingon"}, "not a known encoding"),
        ({"encoding": "utf-32"}, "not all utf-32"),
        ({"header_row": 99}, "nothing in row 99"),
        ({"types": {"Cost": "text"}}, 'no column "Cost". It has "Firm" and "Amount"'),
        ({"types": {"Firm": "number"}}, r'"Alder" \(row 2\)'),
        ({"tables": {"Q1": TableFix()}}, 'no table "Q1"'),
    ],
)
def test_a_correction_that_cannot_hold_says_why(corrections, message):
    with pytest.raises(UserError, match=message):
        read(TABLE, **corrections)


def test_a_file_is_parsed_once_for_each_set_of_corrections(tmp_path):
    original, folder = tmp_path / "original", tmp_path / "derived"
    original.write_text(TABLE)
    first = read_tables(original, "a.csv", Corrections(), folder)
    corrected = read_tables(original, "a.csv", Corrections(tables={"": TableFix(keep_rows=[4])}), folder)
    assert corrected.tables[0].table.row_count == 3

    original.unlink()
    assert read_tables(original, "a.csv", Corrections(), folder) == first


def test_a_row_can_be_set_aside_from_a_table_of_words():
    found = read("Name,City\nAnn,Oslo\nBob,Bern\nCy,Rome\n", set_aside_rows=[3])
    assert (found.values, found.table.set_aside[0].kind) == (["Oslo", "Rome"], "by the user")
