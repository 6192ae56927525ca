import csv
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from agent.engine.examples import FILES
from tests.support import make_samples
from tests.support.scripted import ScriptedModel, call, say
from tests.support.serving import ask, serving, upload

pytestmark = pytest.mark.browser


@pytest.fixture
def page(visit, without_model):
    return visit(without_model)


def play(page, example):
    page.get_by_role("button", name="Try the sample files").click()
    page.get_by_role("button", name=example).click()
    page.get_by_role("button", name="Export answer").wait_for()


def test_the_reconciliation_finds_both_differences_and_opens_the_highlighted_page(page):
    play(page, "Reconcile the Harbour Parts statement")
    expect(page.get_by_text("Saved example")).to_be_visible()
    expect(page.get_by_text("5 of 5 figures traced")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame").locator("tbody tr")).to_contain_text(["INV-2120", "INV-2900"])
    page.locator("a.figure").first.click()
    picture = page.get_by_alt_text("statement.pdf, page 1, with the cited words highlighted")
    sent = page.request.get(picture.evaluate("image => image.src")).body()
    red, _, blue = np.asarray(Image.open(io.BytesIO(sent)).convert("RGB"), int).transpose(2, 0, 1)
    assert 0 < (red - blue > 60).mean() < 0.01  # a little yellow, on a page that has none of its own


def test_the_demonstration_shows_a_misquoted_figure_being_caught(page):
    play(page, "misquoted figure")
    expect(page.get_by_text("Demonstration")).to_be_visible()
    expect(page.locator("a.unsourced")).to_contain_text("$215,558")
    expect(page.get_by_test_id("stAlert")).to_contain_text("South")
    expect(page.get_by_text("1 of 2 figures traced")).to_be_visible()


def test_an_answer_runs_again_on_the_next_quarters_file(page, tmp_path):
    make_samples.transactions(3).to_csv(new := tmp_path / "q3.csv", index=False)
    north = sum(
        float(row["revenue"]) for row in csv.DictReader(new.read_text().splitlines()) if row["region"] == "North"
    )
    play(page, "Chart revenue by region")
    expect(page.get_by_test_id("stPlotlyChart")).to_be_visible()
    page.get_by_role("button", name="Run again").click()
    dialog = page.get_by_role("dialog")
    dialog.locator("input[type=file]").set_input_files(new)
    expect(dialog.get_by_role("combobox", name="transactions.csv")).to_have_value("New: q3.csv")
    dialog.get_by_role("button", name="Run the steps").click()
    expect(page.locator("table.grid tr").filter(has_text="North")).to_contain_text(f"{north:,.2f}")
    expect(page.locator(".answer")).to_have_count(0)


def test_one_click_on_the_card_settles_dates_in_doubt(page, tmp_path):
    (path := tmp_path / "paid.csv").write_text("paid,amount\n03/04/2026,5\n05/06/2026,7\n")
    upload(page, path)
    settle = page.get_by_role("button", name="Day first")
    settle.click()
    expect(settle).to_have_count(0)
    ask(page, "/pandas df.paid.min().month_name()")
    expect(page.get_by_test_id("stCode").filter(has_text="April")).to_be_visible()


def test_a_table_suggests_analyses_and_a_plain_question_says_what_is_needed(page):
    upload(page, FILES[0])
    page.get_by_role("button", name="Total revenue by region").click()
    expect(page.get_by_test_id("stPlotlyChart")).to_be_visible()
    page.get_by_role("button", name="Suggestions").click()
    page.get_by_text("Sum, average or count by group…").click()
    page.get_by_role("dialog").get_by_text("Average", exact=True).click()
    page.get_by_role("button", name="Show it").click()
    expect(page.get_by_test_id("stChatMessage").nth(2)).to_contain_text("Average revenue by region")
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(2)
    ask(page, "Why is the West so low?")
    expect(page.get_by_test_id("stAlert")).to_contain_text("needs a model")
    expect(page.get_by_role("button", name="Connect a model")).to_be_visible()


def test_a_question_on_a_document_shows_search_results(page):
    upload(page, FILES[2])
    page.get_by_text("2 pages").wait_for()
    ask(page, "Which invoice is for freight?")
    expect(page.get_by_text("Search results, not an answer")).to_be_visible()
    page.get_by_role("button", name="Export answer").wait_for()
    page.get_by_role("button", name="statement.pdf, page 1").click()
    expect(page.get_by_alt_text("statement.pdf, page 1")).to_be_visible()


def test_a_documents_table_can_be_totalled(page):
    upload(page, FILES[2])
    page.get_by_text("Table: statement_p1").wait_for()
    page.get_by_role("button", name="Sum, average or count by group").click()
    page.get_by_role("button", name="Show it").click()
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text("Total Amount by")
    expect(page.get_by_test_id("stPlotlyChart")).to_be_visible()


def test_a_million_rows_are_shown_and_counted(page):
    ask(page, "/pandas pd.DataFrame({'n': range(1_000_000)})")
    expect(page.get_by_text("1,000,000 rows")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame").locator("tbody tr").nth(3)).to_have_text("3")


def test_a_model_is_connected_from_the_first_page(visit, home):
    replies = call("divide", a=6790, b=5), say("4827"), say("Hello there.")
    with ScriptedModel(*replies) as model, serving(home) as url:
        page = visit(url)
        page.get_by_role("button", name="Connect a model").click()
        page.get_by_text("Other compatible address").click()
        page.get_by_text("vLLM").wait_for()
        page.get_by_placeholder("Only if the server asks").fill("typed-key")
        page.get_by_role("textbox", name="Address").fill(model.url)
        page.get_by_role("textbox", name="Address").press("Enter")
        page.get_by_role("button", name="List models").click()
        expect(page.get_by_role("combobox", name="Model")).to_have_value("scripted")
        page.get_by_role("button", name="Test and save").click()
        expect(page.get_by_text("Data goes to scripted on this computer")).to_be_visible()
        ask(page, "Hello")
        expect(page.locator(".answer")).to_have_text("Hello there.")
        assert model.visits[-1][1]["authorization"] == "Bearer typed-key"
