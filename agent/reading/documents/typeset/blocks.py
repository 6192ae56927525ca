"""What every kind of document is read into: paragraphs, tables and pictures."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from agent.core.notation.dates import is_date
from agent.core.notation.number_cells import is_figure
from agent.core.notation.page_text import heading_year
from agent.reading.tables.formats.limits import check_cells

PAGE_BREAK = "\f"  # in any text
MOST_CELLS = 500_000  # of one table

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Paragraph(NamedTuple):
    text: str
    style: Literal["plain", "heading", "fixed"] = "plain"  # "fixed" is text that spaces line up
    indent: int = 0
    level: int = 1  # of a heading


class Cell(NamedTuple):
    text: str
    span: int = 1  # in columns
    is_covered: bool = False  # by the cell above, with which it is merged


class Table(NamedTuple):
    header: list[list[Cell]]
    body: list[list[str]]


class Picture(NamedTuple):
    data: bytes


Block = Paragraph | Table | Picture


class Contents(NamedTuple):
    blocks: list[Block]
    notes: Sequence[str] = ()
    page_lines: float = 50  # after which a page ends, if no break comes first


OWN_PAGES = math.inf  # as `page_lines`, where the file says where each page ends


def raised(text: str) -> str:
    """A superscript, so that the mark of a note never becomes a figure's last digit."""
    return text.translate(_RAISED)


def struck_out(text: str) -> str:
    return f"[struck out: {text}]" if text.strip() else text


def table_blocks(rows: list[list[Cell]], header_rows: int = 0) -> list[Block]:
    """Those rows as a table, after any title that is merged across it. With no `header_rows`, they are worked out."""
    check_cells("", len(rows), max((sum(cell.span for cell in row) for row in rows), default=0), MOST_CELLS)
    rows = [row for row in rows if any(cell.text.strip() for cell in row)]
    titles: list[Block] = []
    while rows and len(rows[0]) == 1:
        titles.append(Paragraph(rows.pop(0)[0].text))
    placed = [_by_column(row) for row in rows]
    columns = sorted({column for row in placed for column, cell in row.items() if cell.text.strip()})
    if len(rows) < 2 or len(columns) < 2:  # a box, or text that is set side by side
        return [*titles, *(Paragraph(cell.text) for row in rows for cell in row if cell.text.strip())]
    depth = min(max(header_rows - len(titles), 0) or _header_depth(rows), len(rows) - 1)
    body: list[list[str]] = []
    for row in placed[depth:]:
        cells = [row.get(column, Cell("")) for column in columns]
        above = body[-1] if body else [""] * len(columns)
        # A label that is merged over several rows belongs to each, but an amount must be counted once.
        texts = (
            upper if cell.is_covered and not _is_amount(upper) else cell.text
            for cell, upper in zip(cells, above, strict=True)
        )
        body.append([_one_line(text) for text in texts])
    return [*titles, Table([_header_row(row, columns) for row in placed[:depth]], body)]


def _by_column(row: list[Cell]) -> dict[int, Cell]:
    placed, column = {}, 0
    for cell in row:
        placed[column], column = cell, column + cell.span
    return placed


def _header_row(row: dict[int, Cell], columns: list[int]) -> list[Cell]:
    """The row's cells, with their spans counted in those columns."""
    spans = ((cell, sum(start <= column < start + cell.span for column in columns)) for start, cell in row.items())
    return [Cell(" ".join(cell.text.split()), span) for cell, span in spans if span]


def _header_depth(rows: list[list[Cell]]) -> int:
    """The first row, and each that stands under a merged heading, unless it holds an amount."""
    depth = 0
    while depth < len(rows) and not any(_is_amount(cell.text) for cell in rows[depth]):
        depth += 1
        if depth < len(rows) and len(rows[depth]) <= len(rows[depth - 1]):
            break
    return depth


def _is_amount(text: str) -> bool:
    text = text.strip()
    return is_figure(text) and not (heading_year(text) or is_date(text))


def _one_line(text: str) -> str:
    return PAGE_BREAK * (PAGE_BREAK in text) + " ".join(text.split())
