"""What the user types or presses counts, and counts once."""

import re

import pytest
from playwright.sync_api import expect

from agent.engine.engine import INSTRUCTION_CHARACTERS
from tests.support.browsing import (
    add_transactions,
    attach,
    button,
    chat_box,
    count_rows,
    edit_step,
    go_to,
    questions,
    result,
    settle,
)
from tests.support.documents import scan
from tests.support.serving import ask, upload

pytestmark = pytest.mark.browser


@pytest.fixture
def page(visit, without_model):
    return visit(without_model)


def double_click(target):
    """With a person's pause, which is long enough for the server to take the clicks one by one."""
    target.hover()
    for count in 1, 2:
        target.page.mouse.down(click_count=count)
        target.page.mouse.up(click_count=count)
        target.page.wait_for_timeout(120)


def questions_so_far(page):
    """Asks one more, so that any that was on its way has arrived."""
    button(page, "Export answer").first.wait_for()
    ask(page, "/divide 8642 2")
    questions(page).filter(has_text="8642").wait_for()
    return questions(page).all_inner_texts()[:-1]


def test_a_double_click_on_the_samples_or_an_example_runs_it_once(page):
    double_click(button(page, "Try the sample files"))
    double_click(button(page, "Chart revenue by region"))
    assert len(questions_so_far(page)) == 1
    go_to(page, "History")
    expect(page.get_by_role("link", name="transactions.csv")).to_have_count(0)


def test_a_double_click_on_a_suggestion_runs_it_once(page):
    add_transactions(page)
    double_click(button(page, "Total revenue by region"))
    button(page, "Export answer").first.wait_for()
    button(page, "Suggestions").click()
    double_click(page.get_by_role("menuitem").last)
    expect(button(page, "Export answer").nth(1)).to_be_visible()
    assert len(questions_so_far(page)) == 2


def test_a_double_click_runs_an_edit_once_and_a_later_click_runs_it_again(page):
    count_rows(page)
    edit_step(page, "len(df) * 1001")
    double_click(button(page, "Run as a new step"))
    result(page, "320320").first.wait_for()
    assert len(questions_so_far(page)) == 2
    settle(page)
    button(page, "Run as a new step").click()
    expect(result(page, "320320")).to_have_count(2)


def test_a_double_click_runs_the_steps_again_once(page):
    count_rows(page)
    button(page, "Run again").click()
    for part in page.get_by_role("combobox"), page.get_by_role("dialog").get_by_text("per file"):
        part.wait_for()  # Each moves the button as it loads.
    double_click(button(page, "Run the steps"))
    page.get_by_text("Run again, with no model").wait_for()
    expect(page.get_by_role("dialog")).to_have_count(0)
    go_to(page, "History")
    expect(page.get_by_role("link", name="Again:")).to_have_count(1)


def test_a_question_that_was_given_back_is_still_there_after_a_visit_to_files(page, tmp_path):
    (empty := tmp_path / "empty.csv").touch()
    attach(page, empty)
    ask(page, "What is the churn rate?")
    expect(page.get_by_test_id("stAlert")).to_contain_text("empty.csv")
    expect(chat_box(page)).to_have_value("What is the churn rate?")
    go_to(page, "Files")
    go_to(page, "Chat")
    expect(chat_box(page)).to_have_value("What is the churn rate?")


def test_a_half_typed_question_outlasts_a_visit_to_another_page_and_a_sent_one_does_not(page):
    chat_box(page).fill("/divide 1234")
    go_to(page, "Settings")
    go_to(page, "Chat")
    chat_box(page).press("End")
    chat_box(page).press_sequentially(" 2\n")
    expect(questions(page)).to_have_text(["/divide 1234 2"])
    go_to(page, "History")
    go_to(page, "Chat")
    expect(chat_box(page)).to_have_value("")


def test_instructions_that_are_too_long_are_refused_and_stay_in_the_box(page):
    go_to(page, "Settings")
    (box := page.get_by_role("textbox", name="glossary")).fill(text := "x" * (INSTRUCTION_CHARACTERS + 1))
    button(page, "Save instructions").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text(f"{INSTRUCTION_CHARACTERS:,}")
    expect(box).to_have_value(text)
    expect(page.get_by_test_id("stToast")).to_have_count(0)


@pytest.mark.parametrize("leave", ["Tab", "Shift"], ids=["by Tab", "by the click"])
def test_a_correction_that_is_typed_and_left_goes_with_the_click(page, tmp_path, leave):
    (path := tmp_path / "piped.csv").write_text("name~amount\nNorth~5\nSouth~7\n")
    upload(page, path)
    page.get_by_role("link", name="piped.csv").click()
    page.get_by_role("tab", name="Corrections").click()
    page.get_by_test_id("stDataFrame").locator("canvas").first.wait_for()
    settle(page)
    button(page, "Read it again").scroll_into_view_if_needed()
    place = button(page, "Read it again").bounding_box()
    page.get_by_role("combobox", name="Separator").fill("~")
    page.keyboard.press(leave)
    page.mouse.click(place["x"] + 20, place["y"] + 10)
    expect(page.get_by_text("2 rows, 2 columns")).to_be_visible()


@pytest.fixture
def reading_a_scan(page, tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(scan(*["Closing balance 1,234.50"] * 60))
    attach(page, path)
    ask(page, "What is the closing balance?")
    page.get_by_text(re.compile(r"Reading scan.*\d of 60")).wait_for()


@pytest.mark.usefixtures("reading_a_scan")
@pytest.mark.parametrize(("leave", "said"), [("cancel", "you cancelled it"), ("reload", "before this was read")])
def test_a_long_read_that_is_cut_short_says_so_and_gives_its_question_back(page, leave, said):
    button(page, "Cancel").click() if leave == "cancel" else page.reload()
    expect(page.get_by_test_id("stAlert").filter(has_text=said)).to_contain_text("scan")
    expect(chat_box(page)).to_have_value("What is the closing balance?")
    expect(questions(page)).to_have_count(0)
