"""Clicking a figure or a cell, and reading the rows behind it."""

import csv
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browsing import add_transactions, button, settle
from tests.support.chats import sample_rows
from tests.support.scripted import call, say
from tests.support.serving import ask

pytestmark = pytest.mark.browser

FULL_PRICE = [row for row in sample_rows("transactions.csv") if float(row["promo_discount"]) == 0]
GADGETS = [row for row in FULL_PRICE if row["product"] == "Gadgets"]


def play(page, example):
    button(page, "Try the sample files").click()
    button(page, example).click()
    button(page, "Export answer").wait_for()
    settle(page)


def test_a_share_opens_on_its_arithmetic_its_rows_and_what_a_filter_left_out(visit, without_model):
    play(page := visit(without_model), "largest share")
    page.locator("a.figure").first.click()
    drawer = page.get_by_role("dialog")
    revenue = sum(float(row["revenue"]) for row in GADGETS)
    expect(drawer.locator(".top")).to_contain_text(f"= {revenue:,.0f} ÷ ")
    expect(drawer.locator("li").first).to_contain_text(f"{len(FULL_PRICE)} where promo_discount is 0")

    drawer.locator("button.rows").first.click()
    expect(drawer.locator("tfoot")).to_contain_text(f"{revenue:,.0f}")
    drawer.get_by_role("button", name="revenue", exact=True).click()
    largest = max(float(row["revenue"]) for row in GADGETS)
    expect(drawer.locator("tbody .marked").first).to_contain_text(f"{largest:,.0f}")
    with page.expect_download() as saved:
        button(drawer, "CSV").click()
    rows = list(csv.DictReader(Path(saved.value.path()).read_text("utf-8-sig").splitlines()))
    every_row = sample_rows("transactions.csv")
    assert len(rows) == len(GADGETS)
    assert all(every_row[int(row["Row"]) - 2]["invoice"] == row["invoice"] for row in rows)

    button(drawer, f"{320 - len(FULL_PRICE)} left out").first.click()
    expect(drawer.get_by_text("left out by")).to_contain_text("promo_discount is 0")
    drawer.locator(".cells td").nth(4).click()
    expect(drawer.locator(".top")).to_contain_text("product is Service kits")


def test_a_row_from_a_pdf_opens_its_own_page(visit, without_model):
    play(page := visit(without_model), "Reconcile the Harbour Parts statement")
    page.locator("a.figure", has_text="$270.00").click()
    drawer = page.get_by_role("dialog")
    drawer.locator(".source", has_text="statement.pdf").locator("button.rows").first.click()
    expect(drawer.locator("tbody.rows")).to_contain_text("INV-2120")
    expect(page.get_by_alt_text("statement.pdf, page 1, with the cited words highlighted")).to_be_visible()
    button(drawer, "Next page").click()
    expect(page.get_by_alt_text("statement.pdf, page 2")).to_be_visible()


def test_a_result_cell_opens_a_drawer_that_outlasts_the_next_answer(visit, with_model, endpoint):
    add_transactions(page := visit(with_model))
    code = 'df.groupby("region")["revenue"].sum()'
    endpoint.script(call("run_query", code=code), say("Here."), say("Later.", hold=(go_on := threading.Event())))
    ask(page, "By region?")
    button(page, "Export answer").wait_for()
    ask(page, "And then?")
    page.locator(".answer.draft").wait_for()
    (table := page.get_by_test_id("stDataFrame")).scroll_into_view_if_needed()
    table.click(position={"x": table.bounding_box()["width"] - 60, "y": 52})
    expect(top := page.get_by_role("dialog").locator(".top")).to_contain_text("where region is East")
    go_on.set()
    expect(page.locator(".answer:not(.draft)")).to_have_text(["Here.", "Later."])
    settle(page)
    expect(top).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.wait_for_timeout(1000)  # The table has the focus back, and must not take that for a click.
    settle(page)
    expect(page.get_by_role("dialog")).to_have_count(0)
