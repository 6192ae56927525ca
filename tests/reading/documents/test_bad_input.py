import pymupdf
import pytest
from PIL import Image

from agent.core.errors import UnreadableError, UserError
from tests.support.documents import FEES, pdf, picture, saved


def too_many_pages():
    document = pymupdf.open(stream=pdf(*[""] * 23))
    pages = pymupdf.open()
    for _ in range(87):
        pages.insert_pdf(document)
    return pages.tobytes()


REFUSED = {
    "empty.pdf": (lambda: b"", "is empty"),
    "blank.pdf": (lambda: pdf("", ""), "pages are blank"),
    "web page.pdf": (lambda: b"<html>Please sign in</html>", "not a PDF"),
    "picture.pdf": (lambda: saved(picture(FEES)), "not a PDF"),
    "stub.pdf": (lambda: pdf(FEES)[:60], "damaged"),
    "locked.pdf": (lambda: pdf(FEES, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="a"), "locked with a password"),
    "long.pdf": (too_many_pages, "2,001 pages, and the limit is 2,000"),
    "empty.png": (lambda: b"", "is empty"),
    "report.jpg": (lambda: pdf(FEES), "not a PNG, JPEG, HEIC, WebP or TIFF"),
    "cut.png": (lambda: saved(picture(FEES))[:2000], "damaged"),
    "huge.png": (lambda: saved(Image.new("1", (15_000, 15_000)), compress_level=1), "15,000 by 15,000 pixels"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_by_name_with_the_cause(document, name):
    make, cause = REFUSED[name]
    with pytest.raises(UnreadableError, match=f"^{name} .*{cause}"):
        document(make(), name).index()


def test_a_pdf_that_is_locked_only_against_changes_is_read(document):
    protected = pdf(FEES, encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="a")
    assert "1,577.00" in document(protected).passage(1).text


def test_a_pdf_that_was_cut_short_is_read_as_far_as_it_goes_and_says_so(document):
    whole = pdf(FEES)
    cut = document(whole[: whole.rindex(b"\nxref")])
    assert "damaged" in cut.index().notes[0]
    assert "1,577.00" in cut.passage(1).text


@pytest.mark.parametrize("page", [0, -1, 3])
def test_a_page_that_is_not_there_is_refused(document, page):
    report = document(pdf("One", "Two"))
    for ask in (report.passage, report.picture, report.ocr_text, lambda page: report.tables([page])):
        with pytest.raises(UserError, match="it has pages 1 to 2"):
            ask(page)
