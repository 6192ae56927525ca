import pytest

from agent.reading.documents.workers import LAYOUT
from tests.support.documents import FEES, HEADER, PAGE_LINES, entries, entry, page, pdf

FULL = PAGE_LINES - 1


@pytest.mark.parametrize("header", [[HEADER], []], ids=["header repeated", "header once"])
@pytest.mark.parametrize("left_over", [1, pytest.param(9, marks=pytest.mark.slow)])
def test_a_statement_over_two_pages_is_one_table_to_its_last_row(tables, header, left_over):
    lines, out = entries(FULL + left_over)
    [(table, frame)] = tables(pdf(page(HEADER, *lines[:FULL]), page(*header, *lines[FULL:])))
    assert (table.pages, len(frame), frame["Paid out"].sum()) == ([1, 2], len(lines), out)


@pytest.mark.slow
def test_a_first_row_alone_at_the_foot_of_a_page_is_kept(tables):
    lines, out = entries(9)
    [(_, frame)] = tables(pdf(page("Northbank", *[""] * (FULL - 2), HEADER, lines[0]), page(HEADER, *lines[1:])))
    assert (len(frame), frame["Paid out"].sum()) == (9, out)


@pytest.mark.slow
def test_every_page_gives_the_same_whole_table_and_a_total_alone_on_the_last_is_set_aside(document):
    lines, out = entries(2 * FULL)
    total = entry("Total", "", f"{out:,.2f}")
    statement = document(pdf(page(HEADER, *lines[:FULL]), page(HEADER, *lines[FULL:]), total))
    [found] = statement.tables([3])
    assert statement.tables([1]) == statement.tables([2]) == statement.tables([1, 2, 3]) == [found]
    assert (found.table.row_count, found.table.set_aside[0].cells["Paid out"]) == (2 * FULL, out)


@pytest.mark.slow
def test_a_balance_carried_over_the_page_is_not_an_entry(tables):
    lines, _ = entries(10)
    balance = lines[4].split()[-1]
    first = page(HEADER, *lines[:5], entry("", "Balance carried forward", balance=balance))
    second = page(HEADER, entry("", "Balance brought forward", balance=balance), *lines[5:])
    [(_, frame)] = tables(pdf(first, second))
    assert len(frame) == 10


@pytest.mark.slow
def test_another_account_with_the_same_columns_is_another_table(tables):
    lines, _ = entries(5)
    found = tables(pdf(*(page(f"Account {number}", "", HEADER, *lines) for number in (12345678, 87654321))))
    assert [table.pages for table, _ in found] == [[1], [2]]


@pytest.mark.slow
def test_a_table_that_has_closed_with_its_total_does_not_go_on(tables):
    assert [table.pages for table, _ in tables(pdf(FEES, FEES))] == [[1], [2]]


@pytest.mark.parametrize(
    ("remark", "pages"),
    [("Continued overleaf", [[1, 2]]), ("Fees continued to rise, as they did in the year before.", [[1], [2]])],
)
@pytest.mark.slow
def test_a_note_that_says_continued_joins_tables_and_prose_does_not(tables, remark, pages):
    unclosed = FEES[: FEES.index("    Total")]
    found = tables(pdf(f"    North\n{unclosed}\n    {remark}", f"    South\n{unclosed}"))
    assert [table.pages for table, _ in found] == pages


@pytest.mark.slow
def test_a_lone_figure_on_the_next_page_is_not_an_entry(tables):
    lines, _ = entries(FULL)
    [(table, frame)] = tables(pdf(page(HEADER, *lines), entry("Overdraft", "", balance="500.00")))
    assert (table.pages, len(frame)) == ([1], FULL)


def test_a_plain_page_of_a_statement_needs_no_layout_model(tables, monkeypatch):
    monkeypatch.setattr(LAYOUT, "run", lambda *_, **__: pytest.fail("The layout model was asked."))
    lines, out = entries(FULL + 20)
    [(_, frame)] = tables(pdf(page(HEADER, *lines[:FULL]), page(*lines[FULL:])))
    assert (list(frame), frame["Paid out"].sum()) == (["Date", "Details", "Paid out", "Paid in", "Balance"], out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last", "first"),
    [
        (("HP-1", "Export carton", "666.25"), ("", "with printed logo", "")),
        (("HP-1", "Export carton", ""), ("", "with printed logo", "666.25")),
    ],
    ids=["amount before the break", "amount after it"],
)
def test_a_row_that_wraps_over_the_page_break_stays_one_row_of_one_table(tables, last, first):
    line = "{:<14}{:<30}{:>12}".format
    rows = [line(f"HP-{100 + n}", f"Carton size {n}", f"{10 + n * n}.25") for n in range(FULL + 8)]
    earlier = page(line("Code", "Description", "Price"), *rows[: FULL - 1], line(*last))
    [(_, frame)] = tables(pdf(earlier, page(line(*first), *rows[FULL - 1 :])))
    assert frame.iloc[FULL - 1].tolist() == ["HP-1", "Export carton with printed logo", 666.25]
    assert (len(frame), frame["Price"].sum()) == (len(rows) + 1, 666.25 + sum(10.25 + n * n for n in range(len(rows))))


@pytest.mark.slow
def test_a_label_that_wraps_under_a_repeated_header_heads_no_section(tables):
    line = "{:<34}{:>12}{:>12}".format
    header, rows = (
        line("Item", "Units", "Price"),
        [line(f"Carton size {n}", n + 1, f"{10 + n * n}.25") for n in range(50)],
    )
    later = page(header, "with printed logo", *rows[FULL:])
    [(_, frame)] = tables(pdf(page(header, *rows[:FULL]), later))
    assert (frame.shape, frame["Item"][FULL - 1]) == ((50, 3), f"Carton size {FULL - 1} with printed logo")
