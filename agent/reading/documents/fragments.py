"""Finds the tables on one page, as rows of text."""

import re
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from math import inf

from agent.core.notation.dates import is_date
from agent.core.notation.scales import is_caption
from agent.reading.documents.cells import (
    RowWords,
    amount_columns,
    has_amounts,
    row_of,
    rows_of,
    signed_lines,
    unwrapped,
    word_gap,
)
from agent.reading.documents.entries import entries_ending_in_amounts, with_wrapped_signs
from agent.reading.documents.headings import Extent, Heading, extents_of, header_depth, headings_of
from agent.reading.documents.table_areas import TableArea, corrected_areas, slight_areas, statement_area
from agent.reading.documents.words import Line, PageWords, Word, joined, text_of

EDGE_LINES = 8


@dataclass(frozen=True)
class TableFragment:
    """A table, or as much of one as a page holds."""

    page: int
    number: int  # on its page, from 1
    is_slight: bool  # too slight to count, unless it is part of a table on another page
    by_ocr: bool
    headings: list[Heading]
    body: list[list[str]]
    extents: list[Extent]
    top: float
    bottom: float
    # The page's other lines, each as one long word.
    above: list[Word]  # back to the table before
    below: list[Word]
    page_top: list[Word]
    page_height: float

    @property
    def part(self) -> str:
        return f"p{self.page}" + (f"_{self.number}" if self.number > 1 else "")


def evident_areas(page_words: PageWords) -> list[list[list[float]]]:
    """What the layout model would be asked for, where the words alone show it, as on a page of a statement."""
    area = statement_area(signed_lines(with_wrapped_signs(page_words.words)))
    return [list(area)] if area else []


def fragments_on(
    page: int, page_words: PageWords, areas: list[list[list[float]]], *, by_ocr: bool
) -> list[TableFragment]:
    """The page's tables, given the areas that the layout model found."""
    lines = signed_lines(with_wrapped_signs(page_words.words))
    gap = word_gap(lines)
    whole_lines = [joined(line) for line in lines]
    fragments: list[TableFragment] = []
    tables = corrected_areas([TableArea(*area) for area in areas], lines, gap)
    for area in tables + slight_areas(tables, lines, gap):
        inside = _without_details(_without_letterhead(area.lines(lines), area.xs, gap), area.xs, gap)
        above, entries = entries_ending_in_amounts(inside, area.xs, gap)
        rows = [*dropwhile(_is_title, rows_of(above, area.xs, area.ys, gap)), *entries]
        depth = header_depth(rows, area.xs) if rows else 0
        if len(area.xs) < 3 or depth == len(rows):
            continue
        extents = extents_of(rows[depth:], area.xs)
        box = joined([piece for row in rows for cell in row for piece in cell])
        before = [line for line in whole_lines if line.y < box.top]
        start = max(
            (fragment.bottom for fragment in fragments if not fragment.is_slight and fragment.top < box.top),
            default=-inf,
        )
        fragment = TableFragment(
            page=page,
            number=len(fragments) + 1,
            is_slight=area not in tables,
            by_ocr=by_ocr,
            headings=headings_of(rows[:depth], extents, area.xs),
            body=[[text_of(cell) for cell in row] for row in unwrapped(rows[depth:])],
            extents=extents,
            top=box.top,
            bottom=box.bottom,
            above=[line for line in before if line.y > start],
            below=[line for line in whole_lines if line.y > box.bottom],
            page_top=before[:EDGE_LINES],
            page_height=page_words.level_size[1],
        )
        fragments.append(fragment)
    return fragments


def _without_letterhead(lines: list[Line], xs: list[float], gap: float) -> list[Line]:
    """Drops opening lines, such as an address, that stand clear of the header and over no column of amounts."""
    rows = [row_of(line, xs, gap) for line in lines]
    amounts = amount_columns(rows)
    header = next((n for n, row in enumerate(rows) if any(row[column] for column in amounts)), 0)
    if not header or not all(rows[header]):
        return lines
    steps = enumerate(pairwise(map(joined, lines[: header + 1])), 1)
    clear = [n for n, (upper, lower) in steps if lower.y - upper.y > 1.4 * min(upper.height, lower.height)]
    return lines[max(clear, default=0) :]


def _without_details(lines: list[Line], xs: list[float], gap: float) -> list[Line]:
    """Drops a title, or an invoice's details, that lies directly above a header which is complete without it."""
    rows = [row_of(line, xs, gap) for line in lines]
    for n, row in enumerate(rows[1:10], 1):
        names = [text_of(cell) for cell in row]
        if all(names) and len(set(names)) == len(names) and not has_amounts(row) and not any(map(is_date, names)):
            above, text = rows[n - 1], text_of(lines[n - 1])
            widest = max(piece.right - piece.left for below in rows[n:] for piece in below[0])
            is_title = not any(above[1:]) and (
                joined(lines[n - 1]).height > 1.15 * joined(lines[n]).height
                or joined(lines[n - 1]).right - joined(lines[n - 1]).left > 1.5 * widest
            )
            is_detail = bool(
                re.search(r"\w: \S", text) or (above[0] and re.search(r"\d[-/.]?\d\d[-/.]\d|[-#]\d{3}", text))
            )
            is_table = sum(bool(re.search(r"\d[.,]\d\d\b(?![./])", text_of(line))) for line in lines[:n]) > 1
            has_body = any(map(has_amounts, rows[n + 1 : n + 3]))
            return lines[n:] if (is_title or is_detail) and has_body and not is_table else lines
    return lines


def _is_title(row: RowWords) -> bool:
    """The layout model may take in a caption above the header."""
    label = text_of(row[0])
    numbered = re.match(r"(table|exhibit|schedule|figure) \w*\d", label, re.IGNORECASE)
    return not any(row[1:]) and bool(numbered or is_caption(label))
