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
    assert "(40 against 35.5)" in doubt.question
    kept, aside = read(text, keep_rows=[5]).table, read(text, set_aside_rows=[5]).table
    assert (kept.row_count, kept.doubts, kept.tie_outs) == (4, [], [])
    assert (aside.row_count, aside.doubts, aside.tie_outs[0].ties) == (3, [], False)


def test_a_total_that_can_be_no_entry_leaves_though_it_does_not_tie():
    found = read("Day,Payee,Amount\n2026-01-01,Alder,10\n2026-01-02,Birch,20\n,Total,45\n")
    assert (found.values, found.table.tie_outs[0].ties) == ([10, 20], False)
    assert "(45 against 30)" in found.notes


def test_subtotals_leave():
    found = read(
        "Region,Item,Amount\nEast,a,10\nEast,b,20\nEast Total,,30\nWest,a,5\nWest,b,6\nWest Total,,11\nTotal,,41\n"
    )
    assert found.values == [10, 20, 5, 6]
    assert [(each.subject, each.ties) for each in found.table.tie_outs] == [("3 totals", True)]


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
