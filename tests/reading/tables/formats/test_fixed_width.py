import pytest

from tests.support.tables import read

LEDGER = """\
Acme Ltd          Page 1

Date        Payee               Debit     Credit
----------  ------------    ---------  ---------
2026-01-14  Alder, Ana       1,120.50
2026-01-15  Birch and Sons              2,300.00
2026-01-16  Cedar               45.25
            Total            1,165.75   2,300.00
"""


def test_values_keep_their_columns_and_their_commas():
    found = read(LEDGER, "ledger.txt")
    assert found.names == ["Date", "Payee", "Debit", "Credit"]
    assert [row[1:] for row in found.rows] == [
        ["Alder, Ana", 1120.5, None],
        ["Birch and Sons", None, 2300],
        ["Cedar", 45.25, None],
    ]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "Account     Jan   Feb\nRent        100   200\nRoute 66          210\n",
            [["Rent", 100, 200], ["Route 66", None, 210]],
        ),
        ("Name  ,  Amount\nRent  ,  100\nFuel  ,  210\n", [["Rent", 100], ["Fuel", 210]]),
        (
            "Name,Amount\nACME   12   LTD,100\nBIRCH  14   LTD,210\n",
            [["ACME   12   LTD", 100], ["BIRCH  14   LTD", 210]],
        ),
        ("x  y  z\n1 20  3\n4  5  6\n", [[1, 20, 3], [4, 5, 6]]),
    ],
    ids=["a number in a name", "padded commas", "spaces in values", "single spaces"],
)
def test_spaces_part_values_only_where_nothing_else_does(text, rows):
    assert read(text).rows == rows


def test_a_wider_value_far_down_is_read_whole():
    lines = [
        f"{'Item':<10}{'Amount':>14}",
        *[f"{'Rent':<10}{'1,200.50':>14}"] * 150,
        f"{'Sale':<10}{'91,500,000.75':>14}",
    ]
    assert read("\n".join(lines)).values[-2:] == [1200.5, 91_500_000.75]


@pytest.mark.parametrize("line", ["Office rent and rates  1,200.50", "Office rent 1,200.50"])
def test_columns_that_touch_or_do_not_line_up_stay_text(line):
    assert read(f"Account       Amount\n{line}\nFuel        2,130.00\nPost          130.00\n").types == ["text"]
