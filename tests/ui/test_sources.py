import pytest
from playwright.sync_api import expect

from tests.support.browsing import button, go_to, settle
from tests.support.databases import duckdb_file
from tests.support.serving import ask

pytestmark = pytest.mark.browser


def test_a_source_is_added_browsed_queried_and_its_sql_edited(visit, without_model, tmp_path):
    page = visit(without_model)
    go_to(page, "Settings")
    page.get_by_role("textbox", name="Name", exact=True).fill("shop")
    page.get_by_role("textbox", name="URL or path").fill(str(tmp_path / "shop.duckdb"))
    button(page, "Add source").click()
    page.get_by_text("There is no file or folder").wait_for()
    duckdb_file(tmp_path / "shop.duckdb")
    button(page, "Add source").click()
    button(page, "Remove").wait_for()
    page.get_by_role("button", name="Test", exact=True).click()
    page.get_by_text("DuckDB, 2 tables.").wait_for()

    go_to(page, "Chat")
    button(page, "Use a source").click()
    page.get_by_role("menuitem", name="shop").click()
    page.get_by_text("DuckDB, 2 tables").wait_for()
    settle(page)
    ask(page, "/sql SELECT region, sum(amount) AS revenue FROM orders JOIN items ON id = order_id GROUP BY 1")
    button(page, "Export answer").wait_for()
    settle(page)
    page.get_by_test_id("stChatMessage").get_by_test_id("stExpander").click()
    expect(page.get_by_text("Ran on shop at")).to_be_visible()
    page.get_by_text("Edit the SQL").click()
    page.get_by_role("textbox", name="Code").fill("SELECT nothing FROM orders")
    button(page, "Run as a new step").click()
    page.get_by_text("Binder Error").first.wait_for()

    go_to(page, "Files")
    page.get_by_text("2 columns · about 5 rows").wait_for()
    page.get_by_role("tab", name="Preview").click()
    page.get_by_text("5 rows, fetched just now").wait_for()
