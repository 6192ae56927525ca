import pymupdf
import pytest

from tests.support.documents import FEES, HEADER, entries, pdf, picture, saved, write
from tests.support.mail import saved as office_bytes
from tests.support.mail import word
from tests.support.scripted import call, say


def pages_found(chat, query):
    return sorted(page.page for page in chat.ask(f"/search {query}").steps[0].pages)


@pytest.mark.slow
def test_a_number_is_found_however_it_is_written_and_never_by_a_part(chat):
    chat.add("a.pdf", pdf("Due 2,731.20", "Due 7.20, in 20 days", "Summe 2.731,20", "Solde 2 731,2", "On 31.12.2024"))
    queries = {"2731.20": [1, 3, 4], "$2,731.2": [1, 3, 4], "2731": [1, 3, 4], "7.20": [2], "1.20": [], "2024": [5]}
    assert {query: pages_found(chat, query) for query in queries} == queries


def letter():
    document = pymupdf.open()
    write(page := document.new_page(), "Our fees are in the picture below.")
    page.insert_image((50, 200, 450, 330), stream=saved(picture(FEES)))
    return document.tobytes()


@pytest.mark.slow
def test_search_covers_a_picture_on_a_typed_page_but_does_not_wait_for_it_when_the_text_answers(chat):
    chat.add("letter.pdf", letter())
    assert "1 typed page are not searched yet" in chat.ask("/search our fee").answer
    [hit] = chat.ask("/search 910.25").steps[0].passages
    assert hit.read_by == "ocr" and "Advice  7  910.25" in hit.text and "Our fees" not in hit.text
    assert "910.25" in chat.ask("/read letter.pdf 1").answer


@pytest.mark.slow
def test_pictures_that_were_read_ahead_are_searched_with_no_ocr(chat, monkeypatch):
    chat.add("letter.pdf", letter())
    chat.add("fees.png", saved(picture(FEES)))
    chat.engine.files.read_ahead(chat.id)
    monkeypatch.setattr("agent.reading.documents.document.OCR", None)
    found = {(hit.file, hit.read_by) for hit in chat.ask("/search fee").steps[0].passages}
    assert found == {("letter.pdf", "text"), ("letter.pdf", "ocr"), ("fees.png", "ocr")}


@pytest.mark.slow
def test_a_long_table_is_followed_through_its_pages_only_once(chat, monkeypatch):
    lines, _ = entries(12)
    file = chat.add("bank.pdf", pdf(*("\n".join([HEADER, *each]) for each in (lines[:6], lines[6:]))))
    [first] = chat.engine.files.tables(file.id, [1])
    monkeypatch.setattr("agent.reading.documents.document.PAGES", None)
    assert chat.engine.files.tables(file.id, [2]) == [first] and first.table.row_count == 12


@pytest.mark.slow
def test_code_can_name_a_pages_table_before_the_page_is_read(chat):
    chat.add("fees.md", "| Service | Fee |\n|---|---|\n| Audit | 15 |\n| Advice | 7 |")
    first, second = (chat.ask("/pandas fees_p1.Fee.sum()") for _ in range(2))
    assert (first.answer, [step.tool for step in first.steps]) == ("22", ["read_pages", "run_query"])
    assert (second.answer, len(second.steps)) == ("22", 1)


def test_a_pages_table_that_is_named_in_the_wrong_case_gets_a_hint(chat):
    chat.add("Fees.md", "| Service | Fee |\n|---|---|\n| Audit | 15 |\n| Advice | 7 |")
    assert "Fees_p1" in chat.ask("/pandas fees_p1.Fee.sum()").error


def test_versions_are_compared_with_no_model_whatever_their_formats(chat):
    chat.add("terms v1.pdf", pdf("Payment is due\nwithin 30 days.", "The rest stands."))
    chat.add("terms v2.docx", office_bytes(word("Payment is due within 45 days.", "The rest stands.")))
    run = chat.ask("/compare terms v1.pdf terms v2.docx")
    assert run.answer.startswith("1 passage changed") and "1. Changed: 30 → 45" in run.answer
    assert [(page.file, page.page) for page in run.steps[0].pages] == [("terms v1.pdf", 1), ("terms v2.docx", 1)]


def test_a_debit_that_became_a_credit_is_a_change(chat):
    ledger = "| Account | Debit | Credit |\n|---|---|---|\n| Cash | 900.00 | |\n| Rent | {} |\n| Sales | | 400.00 |"
    chat.add("old.md", ledger.format("500.00 |"))
    chat.add("new.md", ledger.format("| 500.00"))
    notes = chat.ask("/compare old.md new.md").steps[0].notes
    assert notes == ["1 passage changed between old.md and new.md.", "500.00 under Debit is now 500.00 under Credit."]


def test_each_wording_has_an_address_by_which_its_figure_traces(chat, model):
    chat.add("old.md", "Alder pays 1,200.00 now.\n\nKestrel pays 310.00 later.")
    chat.add("new.md", "Alder pays 1,250.00 now.\n\nKestrel pays 395.00 later.")
    model.script(call("compare_documents", old="old.md", new="new.md"), say("Kestrel now pays 395.00[#1.4]."))
    [figure] = chat.ask("What changed?").figures
    assert (figure.traced, figure.file, figure.page) == (True, "new.md", 1)
    assert "#1.4 <page file='new.md' number=1>\nKestrel" in model.requests[-1]["messages"][-1]["content"]
