import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browsing import button, settle
from tests.support.clerk import Clerk, extract, invoice, total_of
from tests.support.scripted import ScriptedModel, call
from tests.support.serving import ask, serving, upload

pytestmark = pytest.mark.browser

RECONCILE = call(
    "run_query",
    code="both = step_1.merge(ledger, on='number')\n"
    "gap = (both['total'] - both['booked']).round(2)\n"
    "over = gap.sum()\n"
    "both.assign(gap=gap).loc[gap != 0, ['number', 'total', 'booked', 'gap']]",
    answer="The invoices exceed the ledger by {over:,.2f}.",
)


def subtotal_as_total(reply, prompt):
    if "INV-1004" in prompt:
        reply["fields"]["total"] = reply["fields"]["net"]


def test_from_a_dropped_zip_to_a_corrected_cell_to_a_reconciliation(visit, tmp_path):
    with zipfile.ZipFile(tmp_path / "march.zip", "w") as archive:
        for n in range(1, 6):
            archive.writestr(f"invoices/inv_{n}.pdf", invoice(n))
        booked = "".join(f"INV-{1000 + n},{total_of(n) - 90.25 * (n == 2):.2f}\n" for n in range(1, 6))
        archive.writestr("ledger.csv", f"number,booked\n{booked}")
    (tmp_path / "home").mkdir()
    with (
        ScriptedModel(extract(files=["march.zip"]), RECONCILE, RECONCILE) as model,
        serving(tmp_path / "home", model.env) as url,
    ):
        Clerk(model).slip = subtotal_as_total
        page = visit(url)
        upload(page, tmp_path / "march.zip")
        page.get_by_text("5 rows, 2 columns").wait_for(state="attached")
        settle(page)
        ask(page, "Reconcile the invoices with the ledger.")
        expect(page.get_by_text("may rest on 1 doubtful cell")).to_be_visible()
        expect(page.locator("canvas td", has_text="total in inv_4.pdf")).to_be_attached()
        settle(page)

        button(page, "Review 3 doubtful cells").click()
        review = page.get_by_role("dialog")
        expect(review.locator("tbody tr").first).to_contain_text("inv_4.pdf")
        review.locator("td.doubtful").last.click()
        expect(review.get_by_text("It may be a subtotal")).to_be_visible()
        expect(review.get_by_alt_text("inv_4.pdf, page 1, with the cited words highlighted")).to_be_visible()
        settle(page)
        review.get_by_role("textbox", name="total").fill(f"{total_of(4):.2f}")
        button(review, "Save").click()
        expect(review.locator("td.yours")).to_have_text("288.60")
        expect(review.locator("td.doubtful")).to_have_count(0)
        settle(page)
        button(review, "Close").click()

        button(page, "Ask again").click()
        page.locator("a.figure", has_text="90.25").click()
        expect(page.get_by_text("1 of 1")).to_be_attached()
        expect(page.get_by_role("dialog").get_by_label("Workings")).to_contain_text("90.25")
        settle(page)
