import tomllib
from pathlib import Path

import pytest

from tests.support.tables import read, read_all

REPORTS = tomllib.loads(Path(__file__).with_name("reports.toml").read_text("utf-8"))


def total(found, column, under=None):
    at = found.names.index(column)
    return round(sum(row[at] or 0 for row in found.rows if under is None or under in row), 2)


@pytest.mark.parametrize("name", REPORTS)
def test_a_plain_sum_is_right(name):
    report = REPORTS[name]
    tables = read_all(report["text"])
    assert [each.table.row_count for each in tables] == [wanted["rows"] for wanted in report["tables"]]
    for found, wanted in zip(tables, report["tables"], strict=True):
        assert {"rows": wanted["rows"], **{name: total(found, name) for name in wanted if name != "rows"}} == wanted
        assert bool(found.table.doubts) == report.get("asks", False)
    assert any(not each.ties for found in tables for each in found.table.tie_outs) == report.get("untied", False)
    for heading, amount in report.get("under", {}).items():
        assert total(tables[0], list(report["tables"][0])[1], heading) == amount


@pytest.mark.parametrize(
    ("name", "subjects"),
    [
        ("profit_and_loss_indented", ["8 totals"]),
        ("daily_balances_among_the_amounts", ["Opening to closing balance"]),
        ("summary_above_a_beginning_balance", ["Running balance"]),
    ],
)
def test_what_ties_is_named(name, subjects):
    assert [each.subject for each in read(REPORTS[name]["text"]).table.tie_outs if each.ties] == subjects


def test_a_running_balance_points_at_the_missing_row():
    assert "does not tie to the amounts at row 4" in read(REPORTS["newest_first_with_a_missing_row"]["text"]).notes


def test_balances_that_the_rows_do_not_bridge_are_pointed_out():
    found = read("Day,Text,Amount\n2026-01-01,Opening balance,50\n2026-01-02,Pay,20\n2026-01-31,Closing balance,75\n")
    assert found.values == [20]
    assert "the change is 25, but the rows add up to 20" in found.notes


def test_totals_by_currency_make_no_sections():
    assert (
        "Section"
        not in read(REPORTS["invoices_with_totals_by_currency"]["text"].replace("Total,,", "Total USD,,", 1)).names
    )


@pytest.mark.slow
def test_a_long_ledger_loses_every_subtotal():
    lines = ["Account,Date,Amount"]
    for n in range(300):
        lines += [f"Account {n},,", *[",2026-01-14,2.5"] * 20, f"Total for Account {n},,50"]
    found = read("\n".join([*lines, "TOTAL,,15000"]))
    assert (found.table.row_count, total(found, "Amount", "Account 299")) == (6000, 50)
    assert [(each.subject, each.ties) for each in found.table.tie_outs] == [("301 totals", True)]


def test_a_long_recap_under_the_total_leaves():
    pay = [100.25 + n * n % 977 for n in range(80)]
    lines = ["Name,Dept,Gross", *(f"E{n},D{n % 40},{each}" for n, each in enumerate(pay)), f"Total,,{sum(pay)}"]
    found = read("\n".join([*lines, *(f"D{n},,{pay[n] + pay[n + 40]}" for n in range(40))]))
    assert found.values == pay


def test_the_year_to_date_heads_no_section():
    assert read(REPORTS["ledger_with_one_column_and_the_year_to_date"]["text"]).names == [
        "日期",
        "凭证号",
        "摘要",
        "借方",
    ]


def test_a_column_that_cannot_be_summed_is_told_from_missing_rows():
    notes = read(REPORTS["ads_with_all_rows_for_each_level"]["text"]).notes
    assert 'It ties in "Impressions" and "Amount spent (USD)"' in notes
    assert "may be missing" not in notes


def test_a_total_of_part_of_the_items_is_not_compared_with_all():
    text = "Campaign,Cost\nBrand,536.37\nGeneric,270.98\nPMax,325.36\nVideo,951.78\nTotal: Campaigns,2084.49\n"
    found = read(text + "Total: Search,846.19\nTotal: Performance Max,325.36\n")
    assert (found.table.row_count, all(each.ties for each in found.table.tie_outs)) == (4, True)
