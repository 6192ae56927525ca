"""A 200-page report, from its bytes to the first search result, beside pypdf's bare text extraction."""

import io
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pymupdf
import pypdf

from agent.reading.documents import Document, search
from agent.reading.documents.searching import _index
from benchmarks import statements
from benchmarks.timing import Measurement, side_by_side

PAGES = 200
VOCABULARY = """the of and in to for our from with revenue cost margin segment growth quarter customers pricing demand
supply capital interest income tax cash operations increased decreased compared primarily higher lower year"""


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.pdf")

        def dropped(edition: int) -> Document:
            return Document(path, path.name, Path(folder, str(edition)))

        editions = iter(range(1, 100))

        def make_searchable() -> None:
            document = dropped(next(editions))
            document.index()
            _index.cache_clear()
            assert search([document], "note 137 goodwill")[0].page == 137

        def extract_with_pypdf() -> None:
            assert "Note 137" in [page.extract_text() for page in pypdf.PdfReader(path).pages][136]

        path.write_bytes(report(PAGES))
        (first,) = side_by_side(make_searchable, rounds=1)
        ours, theirs = side_by_side(make_searchable, extract_with_pypdf, rounds=3)
        (again,) = side_by_side(lambda: search([dropped(1)], "interest income"))
    yield Measurement(f"Make a {PAGES}-page PDF searchable", ours, theirs, "pypdf, text only", goal="10× as fast")
    yield Measurement("The same, with the reader's process still to start", first)
    yield Measurement("Search it again", again * 1000, unit="ms")
    yield from statements.measure()


def report(pages: int) -> bytes:
    """Each page has prose and a table, about as much as a page of an annual report."""
    draw, words = random.Random(1), VOCABULARY.split()
    writer = pymupdf.DocumentWriter(written := io.BytesIO(), "compress")
    paper = pymupdf.paper_rect("letter")
    for page in range(1, pages + 1):
        prose = "".join(f"<p align=justify>{' '.join(draw.choices(words, k=100))}.</p>" for _ in range(4))
        rows = "".join(
            f"<tr><td>{' '.join(draw.choices(words, k=3))}</td>"
            + "".join(f"<td align=right>{draw.randrange(99_999):,}</td>" for _ in range(4))
            + "</tr>"
            for _ in range(14)
        )
        story = pymupdf.Story(f"<h3>Note {page}: goodwill</h3>{prose}<table width=100%>{rows}</table>", em=9)
        story.place(paper + (54, 54, -54, -54))  # noqa: RUF005 (a rectangle, not a list)
        story.draw(writer.begin_page(paper))
        writer.end_page()
    writer.close()
    return written.getvalue()
