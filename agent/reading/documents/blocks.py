"""The tables on one page, as grids of text."""

import re
from dataclasses import dataclass
from itertools import dropwhile

from agent.reading.documents.cells import Row, rows_of, signed_lines, word_gap
from agent.reading.documents.headings import Extent, Heading, extents_of, header_depth, header_rows, headings_of
from agent.reading.documents.rulings import Ruling, mended
from agent.reading.documents.scales import is_caption
from agent.reading.documents.words import Sheet, Word, joined, spelled
from agent.reading.documents.wraps import unwrapped

EDGE_LINES = 8


@dataclass(frozen=True)
class Block:
    """A table, or as much of one as a page holds."""

    page: int
    number: int  # on its page, from 1
    headings: list[Heading]
    body: list[list[str]]
    extents: list[Extent]
    top: float
    bottom: float
    # The page's other lines, each as one long word.
    above: list[Word]  # back to the table before
    below: list[Word]
    page_top: list[Word]
    page_foot: list[Word]
    page_height: float

    @property
    def rows(self) -> list[list[str]]:
        return header_rows(self.headings, len(self.extents)) + self.body


def blocks_on(page: int, sheet: Sheet, rulings: list[list[list[float]]]) -> list[Block]:
    lines = signed_lines(sheet.words)
    gap = word_gap(lines)
    whole_lines = [joined(line) for line in lines]
    blocks: list[Block] = []
    for ruling in mended([Ruling(*ruling) for ruling in rulings], lines, gap):
        rows = list(dropwhile(_is_title, rows_of(ruling.lines(lines), ruling.xs, ruling.ys, gap)))
        depth = header_depth(rows, ruling.xs) if rows else 0
        if len(ruling.xs) < 3 or depth == len(rows):
            continue
        extents = extents_of(rows[depth:], ruling.xs)
        box = joined([piece for row in rows for cell in row for piece in cell])
        before = [line for line in whole_lines if line.y < box.top]
        after = [line for line in whole_lines if line.y > box.bottom]
        block = Block(
            page=page,
            number=len(blocks) + 1,
            headings=headings_of(rows[:depth], extents, ruling.xs),
            body=[[spelled(cell) for cell in row] for row in unwrapped(rows[depth:])],
            extents=extents,
            top=box.top,
            bottom=box.bottom,
            above=[line for line in before if not blocks or line.y > blocks[-1].bottom],
            below=after,
            page_top=before[:EDGE_LINES],
            page_foot=after[-EDGE_LINES:],
            page_height=sheet.level_size[1],
        )
        blocks.append(block)
    return blocks


def _is_title(row: Row) -> bool:
    """The layout model may take in a caption above the header."""
    label = spelled(row[0])
    numbered = re.match(r"(table|exhibit|schedule|figure) \w*\d", label, re.IGNORECASE)
    return not any(row[1:]) and bool(numbered or is_caption(label))
