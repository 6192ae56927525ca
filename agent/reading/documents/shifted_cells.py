"""Finds a value that moved to another column of its row, as from debit to credit. A page's text does not show that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.core.notation.page_text import join_cells
from agent.core.records import Passage
from agent.reading.documents.comparing import Difference
from agent.reading.documents.document import Document
from agent.reading.documents.sentences import cells_in, is_header


class _Row(NamedTuple):
    passage: Passage
    header: list[str]
    cells: list[str]

    @property
    def placed(self) -> list[str]:
        return [f"{cell} under {name}" for name, cell in zip(self.header, self.cells, strict=True) if cell]


def shifted_cells(old: Document, new: Document) -> Iterator[Difference]:
    """The rows that have the same words and header in both versions, but not in the same columns."""
    before, after = _rows(old), _rows(new)
    for key, rows in after.items():
        gone = [row for row in before.get(key, []) if all(row.cells != other.cells for other in rows)]
        come = [row for row in rows if all(row.cells != other.cells for other in before.get(key, []))]
        for was, now in zip(gone, come, strict=False):
            shifts = [pair for pair in zip(was.placed, now.placed, strict=True) if pair[0] != pair[1]]
            yield Difference(was.passage, now.passage, shifts, is_moved=True)


def _rows(document: Document) -> dict[tuple[str, str], list[_Row]]:
    """The rows that have a blank cell, by their header's and their own text."""
    pages, rows = document.passages(), defaultdict(list)
    for found in document.tables(list(_pages_with_blanks(pages))):
        header, *body = found.table.cells or [[]]
        own = [pages[page - 1] for page in found.table.pages]
        for cells in (cells for cells in body if len(cells) == len(header) and not all(cells)):
            line = join_cells(filter(None, cells))
            page = next((page for page in own if line in page.text), own[0])
            rows[join_cells(header), line].append(_Row(page.but(text=line), header, cells))
    return rows


def _pages_with_blanks(pages: Sequence[Passage]) -> Iterator[int]:
    """Those with a row of fewer cells than the last header. Finding the tables of every page would be slow."""
    width = 0
    for page in pages:
        lines, has_blanks = page.text.split("\n"), False
        for line, below in zip(lines, [*lines[1:], ""], strict=True):
            width = len(line.split("  ")) if is_header(line, below) else width
            has_blanks |= 0 < len(cells_in(line)) < width
        if has_blanks:
            yield page.page
