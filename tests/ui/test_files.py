import pytest
from playwright.sync_api import expect

from tests.support.browsing import attach, button, chat_box, go_to, result, settle
from tests.support.chats import SALES
from tests.support.documents import FEES, pdf
from tests.support.mail import saved, word, zipped
from tests.support.serving import ask, upload

pytestmark = pytest.mark.browser

PRICES = [("Item", "Count", "Price"), *((f"Carton {n}", n, f"{n}.25") for n in range(1, 41))]
# As Excel fills the clipboard. Whether the event is left to its default says whether the text will be typed in.
PASTE = """box => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "a\\tb\\n1\\t2\\n");
    clipboardData.setData("text/html", "<table></table>");
    clipboardData.items.add(new File(["x"], "image.png", {type: "image/png"}));
    return box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""


def dropped(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_versions_in_a_zip_are_named_and_compared_side_by_side(visit, without_model):
    versions = {"v1/fees.pdf": pdf(FEES), "v2/fees.pdf": pdf(FEES.replace("320.50", "420.50")), "old.doc": "x"}
    upload(page := visit(without_model), dropped("pack.zip", zipped(versions)))
    expect(page.get_by_text("Left out of pack.zip")).to_contain_text("Save it as .docx")
    page.get_by_text("Table: v1_fees_p1").wait_for()
    page.get_by_text("Table: v2_fees_p1").wait_for()
    ask(page, "/compare v1_fees.pdf v2_fees.pdf")
    expect(page.locator(".changes del")).to_have_text("320.50")
    expect(page.locator(".changes ins")).to_have_text("420.50")
    expect(page.get_by_alt_text("with its changes highlighted")).to_have_count(2)
    ask(page, "/read v1_fees.pdf 1")
    expect(result(page, "[v1_fees.pdf, page 1]")).not_to_contain_text("<page")
    first, second = page.get_by_label("Chat message from user").all_inner_texts()
    assert "pack.zip" in first and "pack.zip" not in second


def test_cells_pasted_from_excel_become_a_table_and_not_a_picture(visit, without_model):
    settle(page := visit(without_model))
    assert chat_box(page).evaluate(PASTE)
    ask(page, SALES.replace(",", "\t"))
    page.get_by_text("4 rows, 2 columns").wait_for()


def test_a_question_waits_while_a_namesake_is_offered_as_a_replacement(visit, without_model):
    upload(page := visit(without_model), dropped("sales.csv", SALES.encode()))
    page.get_by_text("4 rows, 2 columns").wait_for()
    attach(page, dropped("sales.csv", b"region,revenue\nWest,7301\n"))
    ask(page, "/pandas sales.revenue.sum()")
    button(page, "Replace").click()
    expect(page.get_by_text("sales (2).csv")).to_have_count(0)
    expect(chat_box(page)).to_have_value("/pandas sales.revenue.sum()")
    chat_box(page).press("Enter")
    result(page, "7301").wait_for()


def test_the_files_page_selects_a_dropped_file_and_keeps_its_choices_over_a_reload(visit, without_model):
    upload(page := visit(without_model), dropped("sales.csv", SALES.encode()))
    page.get_by_text("4 rows, 2 columns").wait_for()
    go_to(page, "Files")
    upload(page, dropped("memo.docx", saved(word("Cover\n" * 50, [["Item", "Fee"], ["Audit", "5"], ["Tax", "n/a"]]))))
    expect(page.get_by_role("combobox", name="File")).to_have_value("memo.docx")
    page.get_by_role("spinbutton").fill("2")
    page.get_by_role("spinbutton").press("Enter")
    page.get_by_alt_text("memo.docx, page 2").wait_for()
    page.get_by_role("tab", name="Tables").click()
    page.get_by_text("memo_p2").wait_for()
    page.reload()
    page.get_by_text("memo_p2").wait_for()
    expect(page.get_by_text("as blank")).to_be_visible()

    rows = "\n".join(f"{item:<20}{count:>10}{price:>12}" for item, count, price in PRICES)
    upload(page, dropped("long.pdf", pdf(*[rows] * 300)))
    page.get_by_text("300 pages").wait_for()
    page.get_by_test_id("stDataFrame").wait_for()
    page.reload()  # while its table is still being followed
    expect(page.get_by_role("combobox", name="File")).to_have_value("long.pdf")
    expect(page.get_by_text("Following its tables")).to_be_visible()
