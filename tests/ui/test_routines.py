import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import button, go_to, settle
from tests.support.months import AUGUST, SEPTEMBER, spending
from tests.support.scripted import call, say
from tests.support.serving import ask, upload

pytestmark = pytest.mark.browser

VARIANCE = """\
by = stack.groupby("Department")[["Budget", "Actual"]].sum()
by["Variance"] = by["Actual"] - by["Budget"]
by.sort_values("Variance", ascending=False)"""
WORDING = "{by.Variance.idxmax()} has the largest variance, {by.Variance.max():,}. In all it is {by.Variance.sum():,}."


@pytest.fixture
def page(visit, with_model, endpoint):
    return visit(with_model)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / name).write_text(content)
        return path

    return save


def answer_on_august(page, endpoint, saved, code, answer):
    endpoint.script(call("run_query", code=code, purpose="Revenue"), say(answer))
    upload(page, saved("august.csv", AUGUST))
    page.get_by_text("5 rows, 4 columns").wait_for()
    ask(page, "How much did we sell?")
    button(page, "Export answer").wait_for()
    settle(page)


def test_a_variance_analysis_of_twelve_files_goes_on_to_month_13(page, endpoint, saved):
    endpoint.script(call("run_query", code=VARIANCE, purpose="Variance by department", answer=WORDING))
    upload(page, *(saved(*spending(month)) for month in range(1, 13)))
    page.get_by_text("12 files as one table, 24 rows").wait_for()
    ask(page, "Where are we against budget?")
    expect(page.locator(".answer")).to_contain_text("Sales has the largest variance, 7,800")
    settle(page)
    button(page, "Export all").click()
    with page.expect_download():
        button(page, "Excel workbook").click()
    page.keyboard.press("Escape")
    button(page, "Routine").click()
    page.get_by_role("textbox", name="Name").fill("Month end")
    button(page, "Save as a routine").click()
    page.get_by_text("is on the welcome screen").wait_for()
    button(page, "New conversation").click()
    button(page, "Try the sample files").wait_for()
    settle(page)

    thirteenth = saved(*spending(13, "Cost Centre", extra=[("Legal", 1000, 10_500)]))
    page.locator("[class*=st-key-card-routine] input[type=file]").set_input_files(thirteenth)
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Is Cost Centre in spend_2027-01.csv the same as Department?").wait_for()
    expect(button(dialog, "Run the steps")).to_be_disabled()
    dialog.get_by_text("Yes", exact=True).click()
    button(dialog, "Run the steps").click()

    expect(page.locator(".answer")).to_contain_text("Legal has the largest variance, 9,500")
    expect(page.locator(".answer")).to_contain_text("In all it is 17,950")
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text("spend_2027-01.csv")
    expect(page.locator("table.grid tr").filter(has_text="Sales")).to_contain_text(
        re.compile(r"7,800\s*9,100\s*\+1,300")
    )
    expect(page.get_by_text("Legal has the highest Variance now, where it was Sales")).to_be_visible()
    expect(page.get_by_text("Step 1 has a new row: Legal.")).to_be_visible()
    expect(button(page, "Excel workbook")).to_be_visible()
    assert len(endpoint.requests) == 1
    go_to(page, "History")
    page.get_by_text("2 runs, the last on").click()
    expect(page.locator("[class*=st-key-card-routine]").get_by_role("link")).to_have_count(2)


def test_a_setting_is_proposed_and_a_stopped_step_is_mended_in_place(page, endpoint, saved):
    code = 'month = "2026-08"\nby = df[df.date.dt.to_period("M") == month].groupby("category").revenue.sum()\n'
    answer_on_august(page, endpoint, saved, code + 'by, by["Tech"] * 2', "Doubled, it would be 116,906.")
    button(page, "Run again").click()
    (dialog := page.get_by_role("dialog")).locator("input[type=file]").set_input_files(saved("sep.csv", SEPTEMBER))
    expect(dialog.get_by_role("textbox", name="month")).to_have_value("2026-09")
    settle(page)
    button(dialog, "Run the steps").click()
    expect(page.locator("table.grid .problem")).to_have_text("Step 1 failed.")
    expect(page.get_by_test_id("stAlert").filter(has_text='that is now "Office"')).to_be_visible()
    expect(page.get_by_role("textbox", name="value")).to_have_value("Office")
    button(page, "Run with these settings").click()
    expect(page.locator("table.grid")).to_contain_text(re.compile(r"116,906\s*159,388"))


def test_the_dialog_refuses_what_does_not_fit_and_going_back_leaves_nothing(page, endpoint, saved):
    answer_on_august(page, endpoint, saved, "df.revenue.sum()", "We sold 91,053.50.")
    go_to(page, "History")
    count = button(page, "Delete").count()
    go_to(page, "Chat")
    for name, content, cause in ("empty.csv", "", "is empty"), ("pets.csv", "pet,age\ncat,3\n", "no column in common"):
        button(page, "Run again").click()
        (dialog := page.get_by_role("dialog")).locator("input[type=file]").set_input_files(saved(name, content))
        expect(dialog.get_by_test_id("stAlert")).to_contain_text(cause)
        expect(button(dialog, "Run the steps")).to_be_disabled()
        page.keyboard.press("Escape") if not content else page.go_back()
        expect(dialog).to_have_count(0)
    page.get_by_role("heading", name="History").wait_for()
    expect(button(page, "Delete")).to_have_count(count)
    button(page, "New conversation").click()
    page.get_by_test_id("stSidebar").get_by_role("link", name="How much did we sell?").first.click()
    expect(page.locator(".answer")).to_contain_text("We sold")
