import pymupdf
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agent.reading.documents import Document, search
from agent.reading.documents.searching import LEADING_SNIPPET_CHARACTERS
from tests.support.documents import page, pdf

PAGES = [
    "Letter to our owners. The company had a good year.",
    "Late payments bear interest of 1.5% a month.",
    "Purchases of property, plant and equipment        1,577",
    "Our café in Zürich opened in 2024.",
    "Interest rose. Late in the year, payments fell.",
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "report.pdf").write_bytes(pdf(*PAGES))
    return Document(folder / "report.pdf", "report.pdf", folder)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("What is the interest on a late payment?", 2),
        ("capex", 3),
        ("1,577", 3),
        ("ZURICH cafe", 4),
        ("FY24", 4),
        ("owner", 1),
    ],
)
def test_the_best_page_comes_first(report, query, best):
    assert search([report], query)[0].page == best


def test_words_that_no_page_has_find_nothing(report):
    assert search([report], "zebra") == search([report], "?!") == []


def test_all_documents_are_searched_together(report, document):
    terms = document(pdf("Interest is waived."), "terms.pdf")
    found = {(hit.file, hit.page) for hit in search([report, terms], "interest")}
    assert found == {("report.pdf", 2), ("report.pdf", 5), ("terms.pdf", 1)}


@pytest.mark.slow
def test_pages_keep_their_numbers_in_a_long_document(document):
    long = document(pdf(*(f"Leaf {number}" for number in range(1, 121))))
    assert [passage.text for passage in long.passages()] == [f"Leaf {number}" for number in range(1, 121)]


def test_a_snippet_is_the_matching_line_and_its_neighbours(document):
    lines = [f"Line {number} says nothing of much note at all, and goes on." for number in range(40)]
    lines[25] = "Goodwill was impaired."
    [hit] = search([document(pdf(page(*lines)))], "goodwill")
    assert page(*lines[24:27]) in hit.text
    assert len(hit.text) <= LEADING_SNIPPET_CHARACTERS


def test_a_snippet_of_a_table_keeps_the_years_above_its_columns(document):
    rows = [f"Item {letter}    1,200    1,100" for letter in "ABCDEFGHIJKLMNOPQRST"]
    [hit] = search([document(pdf(page("Years ended    2026    2025", *rows, "Goodwill    310    290")))], "goodwill")
    assert hit.text.split()[:5] == ["Years", "ended", "2026", "2025", "…"]


def test_a_snippet_of_an_endless_line_is_short_too(document):
    banner = pymupdf.open()
    banner.new_page(width=14_000).insert_text((10, 50), "word " * 900 + "goodwill " + "word " * 200, fontsize=4)
    [hit] = search([document(banner.tobytes())], "goodwill")
    assert "goodwill" in hit.text
    assert len(hit.text) <= LEADING_SNIPPET_CHARACTERS


@given(st.text())
@example('" OR body: NEAR(a b) * ^ -')
def test_a_query_is_only_ever_words(report, noise):
    assert 4 in [hit.page for hit in search([report], f"Zurich {noise}")]
