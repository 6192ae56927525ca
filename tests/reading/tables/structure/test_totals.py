import pytest

from tests.support.tables import read, table_from_grid

TABLE = "Firm,Units,Amount\nAlder,1,10.5\nBirch,2,20\nCedar,7,5\n"


@pytest.mark.parametrize("label", ["Total", "Grand Total:", "TOTAL 2026", "Gesamtbetrag", "合計", ""])
def test_a_total_that_ties_is_set_aside(label):
    found = read(f"{TABLE}{label},10,35.5\n")
    assert found.values == [10.5, 20, 5]
    assert 'ties to the sum of "Units" and "Amount"' in found.notes
    assert found.table.set_aside[0].cells["Amount"] == 35.5


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Firm,Amount\nTotal,35\nAlder,10\nBirch,20\nCedar,5\n", [10, 20, 5]),
        ("Amount,Firm\n10,Alder\n25,Birch\n35,\n", ["Alder", "Birch"]),
        ("Account,Balance\nCash,10.10\nLoan,-4.05\nEquity,-6.05\nTotal,0.00\n", [10.1, -4.05, -6.05]),
        ("Firm,Amount\nAlder,10\nBirch,20\nTotal,30\nAverage,15\nCount,2\n", [10, 20]),
        ("Firm,Share\nAlder,33.3\nBirch,33.3\nCedar,33.3\nTotal,100.0\n", [33.3] * 3),
        ("Firm,Amount,Margin\nAlder,10,5%\nBirch,20,8%\nTotal,30,7%\n", [0.05, 0.08]),
    ],
    ids=["on top", "no label", "trial balance", "statistics below", "rounded", "with a rate"],
)
def test_totals_in_other_guises(text, values):
    found = read(text)
    assert found.values == values
    assert "it ties" in found.notes


@pytest.mark.filterwarnings("error")
def test_figures_too_large_to_add_are_left_alone():
    assert read("Firm,Amount\nAlder,1e308\nBirch,1e308\nTotal,1e308\n").table.row_count == 3


def test_average_above_the_total_is_a_rating():
    assert read("Rating,Count\nPoor,10\nGood,20\nAverage,15\nTotal,45\n").values == [10, 20, 15]


def test_a_totals_label_does_not_turn_dates_into_text():
    assert read("Day,Amount\n2026-01-01,10\n2026-01-02,20\nTotal,30\n").types == ["date", "integer"]


@pytest.mark.parametrize("name", ["Total", "Total Wine", "TotalEnergies"])
def test_a_firm_called_total_stays(name):
    found = read(f"Firm,Country,Units,Amount\nShell,UK,1,10\nEni,Italy,2,20\n{name},France,3,17\n")
    assert found.values == [10, 20, 17]


def test_a_lone_total_that_does_not_tie_stays_until_the_user_says_what_it_is():
    text = f"{TABLE}Total,11,40\n"
    found = read(text)
    [doubt], [warning] = found.table.doubts, found.table.tie_outs
    assert (found.values[-1], doubt.rows, warning.ties) == (40, [5], False)
    assert 'in "Amount" it says 40.00, but the rows add up to 35.50' in doubt.question
    kept, aside = read(text, keep_rows=[5]).table, read(text, set_aside_rows=[5]).table
    assert (kept.row_count, kept.doubts, kept.tie_outs) == (4, [], [])
    assert (aside.row_count, aside.doubts, aside.tie_outs[0].ties) == (3, [], False)


def test_a_total_that_can_be_no_entry_leaves_though_it_does_not_tie():
    found = read("Day,Payee,Amount\n2026-01-01,Alder,10\n2026-01-02,Birch,20\n,Total,45\n")
    assert (found.values, found.table.tie_outs[0].ties) == ([10, 20], False)
    assert "it says 45, but the rows add up to 30" in found.notes


def test_subtotals_leave():
    found = read(
        "Region,Item,Amount\nEast,a,10\nEast,b,20\nEast Total,,30\nWest,a,5\nWest,b,6\nWest Total,,11\nTotal,,41\n"
    )
    assert found.values == [10, 20, 5, 6]
    assert [(each.subject, each.ties) for each in found.table.tie_outs] == [("3 totals", True)]


@pytest.mark.slow
def test_a_subtotal_is_found_among_many_different_names():
    lines = [f"firm {n},2026-01-01,1" for n in range(110_000)]
    lines.insert(70_000, "Subtotal,,70000")
    found = read("\n".join(["Firm,Day,Amount", *lines]))
    assert (sum(found.values), found.table.set_aside[0].row) == (110_000, 70_002)


def test_a_total_by_another_name_leaves_if_enough_digits_agree_and_else_asks():
    assert read("Firm,Amount\nAlder,1210.57\nBirch,2046.11\nCedar,5.5\nGroup,3262.18\n").table.row_count == 3
    found = read(f"{TABLE}Group,10,35.5\n")
    assert found.table.row_count == 4
    assert "equals the sum" in found.table.doubts[0].question


def test_a_printed_statement_loses_what_is_worked_out():
    grid = [["", "2026", "2025"], ["Sales", "1,250", "1,100"], ["Costs", "730", "615"], ["Profit", "520", "485"]]
    table, rows = table_from_grid(grid, printed=True)
    assert (rows["label"].to_pylist(), table.set_aside[0].cells["2026"]) == (["Sales", "Costs"], 520)


def test_totals_follow_the_rows_that_the_user_sets_aside():
    without_an_item = read(f"{TABLE}Total,10,35.5\n", set_aside_rows=[3])
    without_a_memo = read(f"{TABLE}Memo,4,4\nTotal,10,35.5\n", set_aside_rows=[5])
    assert (without_an_item.values, without_an_item.table.tie_outs[0].ties) == ([10.5, 5], False)
    assert (without_a_memo.values, without_a_memo.table.tie_outs[0].ties) == ([10.5, 20, 5], True)


EXPENSES = "Category,Amount\nRent,2400\nWages,1850.5\nInsurance,640\nTravel,420.4\nSoftware,125\n"


@pytest.mark.parametrize("claimed", [5310.9, 5453.9, 3585.4], ids=["last left out", "digits swapped", "wages left out"])
def test_a_last_row_that_is_nearly_the_total_is_asked_about(claimed):
    text = f"{EXPENSES}Amount claimed,{claimed}\n"
    assert read(text).table.doubts[0].rows == [7]
    assert "the rows add up to 5,435.90" in read(text, set_aside_rows=[7]).table.tie_outs[0].detail


def test_totals_that_the_user_sets_aside_are_tied_out():
    found = read("Month,Units\nJan,1\nFeb,2\nWinter,3\nMar,4\nApr,5\nSpring,9\n", set_aside_rows=[4, 7])
    assert [(each.subject, each.ties) for each in found.table.tie_outs] == [("2 totals", True)]


def test_names_that_tie_by_a_digit_or_two_stay_whatever_the_user_answers():
    text = "Customer,Sales\nAlder,100\nBirch,250\nTotal Fitness,350\nCedar,700\nSum Dim Restaurant,1400\n"
    assert read(text).table.doubts
    for kept in ([], [4], [6], [4, 6]):
        assert read(text, keep_rows=kept).table.row_count == 5


def test_numbered_rows_that_add_up_are_asked_about():
    found = read("No,Item,Amount\n1,a,120.15\n2,b,310.52\n3,c,430.67\n4,d,55.13\n5,e,81.09\n6,f,136.22\n")
    assert (found.table.row_count, found.table.doubts[0].rows) == (6, [4, 7])


def test_balances_that_only_arithmetic_shows_are_asked_about_and_then_tied_out():
    text = (
        "Day,Text,Amount\n2026-01-01,Awal,410.55\n2026-01-02,Toko,-45.2\n2026-01-03,Gaji,900\n2026-01-31,Sisa,1265.35"
    )
    assert read(text).table.doubts[0].rows == [2, 5]
    answered = read(text, set_aside_rows=[2, 5]).table
    assert [(each.subject, each.ties) for each in answered.tie_outs] == [("Opening to closing balance", True)]


def test_an_undated_row_at_the_end_of_dated_ones_is_asked_about():
    entries = "".join(f"2026-01-1{n},Shop {n},{n}.5\n" for n in range(5))
    assert read(f"Day,Text,Amount\n{entries},Sisa,730\n").table.doubts[0].rows == [7]


@pytest.mark.slow
def test_a_long_table_loses_its_unlabelled_subtotals():
    amounts = [(1001 + 37 * n, 2003 + 11 * n) for n in range(600)]
    found = read("Name,Amount\n" + "".join(f"a,{a}.25\nb,{b}.12\nc,{a + b}.37\n" for a, b in amounts))
    assert found.table.row_count == 1200


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Name,Cheque No,Gross\nA,11,\nB,12,210.5\nC,13,130\nD,14,99\nThis period,,720.25\n", 6),
        ("Month,Sales\nJan,n/a\nFeb,1250.5\nMar,980\nQ1,3330.5\nApr,1400\nMay,1320.25\nQ2,2720.25\nYTD,6050.75\n", 5),
    ],
)
def test_an_unlabelled_total_is_asked_about_where_one_of_its_figures_is_missing(text, row):
    assert read(text).table.doubts[0].rows == [row]
