import codecs
import csv
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from agent.exports import table_csv


def rows(data, **dialect):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), **dialect))


def test_excel_is_told_the_encoding_and_gets_plain_values(arrow_file):
    frame = pd.DataFrame(
        {
            "city": ['Zürich, "CH"\nWest', None],
            "change": [-1250.5, float("nan")],
            "day": pd.to_datetime(["2026-01-31", None]),
            "at": pd.to_datetime(["2026-01-31 09:30", "2026-02-01 00:00"]),
            "wait": pd.to_timedelta(["3D", None]),
            "id": [2**62, -3],
        }
    )
    data = table_csv(arrow_file(frame))
    assert data.startswith(codecs.BOM_UTF8)
    assert rows(data) == [
        list(frame),
        ['Zürich, "CH"\nWest', "-1250.5", "2026-01-31", "2026-01-31 09:30:00", "3 days", str(2**62)],
        ["", "", "", "2026-02-01 00:00:00", "", "-3"],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\u00a0=1", "＝1+1"])
def test_text_never_becomes_a_formula(arrow_file, text):
    frame = pd.DataFrame({text: [text]})
    assert rows(table_csv(arrow_file(frame))) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("text", ["a;=1+1", 'a;"=1+1', "a\n=1+1", "a;-2+3"])
def test_nor_where_excel_splits_on_semicolons(arrow_file, text):
    cells = [cell for row in rows(table_csv(arrow_file({"n": [1], "note": [text]})), delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "-"))]


@pytest.mark.parametrize("text", ["-5", "-1,250.50", "+3%", "a=b", "ann@example.com", "To do:\n- call"])
def test_harmless_text_is_left_as_it_is(arrow_file, text):
    assert rows(table_csv(arrow_file({"note": [text, "=1"]})))[1] == [text]


def test_numbers_keep_their_own_digits(arrow_file):
    frame = pd.DataFrame({"large": [-12345678901.25, None, -float("inf")], "narrow": pd.array([0.1, 1, 2], "float32")})
    assert rows(table_csv(arrow_file(frame)))[1:] == [["-12345678901.25", "0.1"], ["", "1"], ["'-inf", "2"]]


def test_rounding_error_is_left_out_and_true_digits_are_kept(arrow_file):
    amounts = [14213.630000000001, 1000.1 - 1000, 0.1 + 0.2 - 0.3, 98765432101.23001, 1 / 3]
    frame = pd.DataFrame({"amount": amounts, "p": [0.5, 3e-20, 1e-12, 0.1 + 0.2, 0.1234567]})
    assert list(zip(*rows(table_csv(arrow_file(frame)))[1:], strict=True)) == [
        ("14213.63", "0.1", "0.0", "98765432101.23", str(1 / 3)),
        ("0.5", "3e-20", "1e-12", "0.3", "0.1234567"),
    ]


def test_a_running_balance_stays_in_cents(arrow_file):
    cents = np.random.default_rng(0).integers(-(10**8), 10**8, 5000)
    written = rows(table_csv(arrow_file({"balance": (cents / 100).cumsum()})))[1:]
    assert [Decimal(each) * 100 for (each,) in written] == cents.cumsum().tolist()


def test_an_empty_result_keeps_its_header(arrow_file):
    assert rows(table_csv(arrow_file(pd.DataFrame({"day": pd.to_datetime([]), "total": []})))) == [["day", "total"]]
