"""From asking for a memo to having one."""

import docx
import pytest
from playwright.sync_api import expect

from tests.support.browsing import add_transactions, button, settle
from tests.support.scripted import call, say
from tests.support.serving import ask

pytestmark = pytest.mark.browser

BY_REGION = "by = df.groupby('region', as_index=False).revenue.sum()\npx.bar(by, x='region', y='revenue').show()\nby"


def test_a_memo_is_asked_for_reworded_checked_and_saved(visit, with_model, endpoint):
    answer = say("North sold $259,503. Use Write it up to export it.")
    endpoint.script(call("run_query", code=BY_REGION, purpose="Regions"), answer)
    add_transactions(page := visit(with_model))
    ask(page, "Write a memo on the regions")
    page.get_by_role("link", name="Write it up").click()

    page.get_by_role("textbox", name="Title of the chart").fill("Where we sell")
    button(page, "Edit the wording").click()
    wording = page.get_by_role("textbox", name="Wording")
    expect(wording).to_have_value("North sold $259,503.")
    settle(page)
    wording.fill("North sold $295,503, and South $215,558.")
    page.get_by_role("button", name="Export").click()  # with the edit not yet saved
    expect(page.get_by_text("1 figure will be marked as unsourced")).to_be_visible()
    with page.expect_download() as saved:
        button(page, "Word memo").click()
    text = "\n".join(each.text for each in docx.Document(str(saved.value.path())).paragraphs)
    assert "North sold $295,503 [unsourced]" in text
    assert "Where we sell" in text

    page.reload()
    expect(page.get_by_text("1 of 2 figures traced")).to_be_visible()
