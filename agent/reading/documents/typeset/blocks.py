"""What every kind of document is read into: paragraphs, tables and pictures."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from agent.core.notation.dates import is_date
from agent.core.notation.number_cells import is_figure
from agent.core.notation.page_text import heading_year, join_cells
from agent.reading.tables.formats.limits import check_cells
from agent.reading.tables.grid import Merge, TextGrid, columns_of, filled
from agent.reading.tables.layout.column_names import join_header
from agent.reading.tables.layout.header import BodySample, find_header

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
    header: list[str]  # the columns' names, if it has any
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
    """The text marked as struck out: once, though HTML can say so at several levels."""
    return text if re.fullmatch(r"\s*(\[struck out: [^\]]*\]\s*)*", text) else f"[struck out: {text}]"


def table_blocks(rows: list[list[Cell]], header_rows: int = 0) -> list[Block]:
    """Those rows as a table, after any that stand above its header. That is found as a sheet's is, unless given."""
    check_cells("", len(rows), max((sum(cell.span for cell in row) for row in rows), default=0), MOST_CELLS)
    placed = [_by_column(row) for row in rows if any(cell.text.strip() for cell in row)]
    columns = sorted({column for row in placed for column, cell in row.items() if cell.text.strip()})
    if len(placed) < 2 or len(columns) < 2:  # a box, or text that is set side by side
        lines = ([cell.text for cell in row if cell.text.strip()] for row in rows)
        return [
            Paragraph("\n".join(line) if any("\n" in text for text in line) else join_cells(line)) for line in lines
        ]
    cells = [[row.get(column, Cell("")) for column in columns] for row in placed]
    texts = [[" ".join(cell.text.split()) for cell in row] for row in cells]
    breaks = [PAGE_BREAK * any(PAGE_BREAK in cell.text for cell in row) for row in cells]
    names, header = _header(texts, _merges(placed, columns), header_rows)
    body = texts[header.stop :]
    for (above, row), own in zip(pairwise(body), cells[header.stop + 1 :], strict=True):
        # A label that is merged over several rows belongs to each, but an amount must be counted once.
        row[:] = (
            upper if cell.is_covered and not _is_amount(upper) else text
            for upper, text, cell in zip(above, row, own, strict=True)
        )
    titles = [Paragraph(breaks[n] + join_cells(filter(None, texts[n]))) for n in range(header.start)]
    body = [[mark + row[0], *row[1:]] for mark, row in zip(breaks[header.stop :], body, strict=True)]
    return [*titles, Paragraph("".join(breaks[header.start : header.stop])), Table(names, body)]


def _by_column(row: list[Cell]) -> dict[int, Cell]:
    placed, column = {}, 0
    for cell in row:
        placed[column], column = cell, column + cell.span
    return placed


def _merges(rows: list[dict[int, Cell]], columns: list[int]) -> list[Merge]:
    """The cells that reach across several of those columns."""
    return [
        Merge(number, left, number, right)
        for number, row in enumerate(rows, 1)
        for start, cell in row.items()
        if (left := bisect_left(columns, start)) < (right := bisect_left(columns, start + cell.span) - 1)
    ]


def _header(rows: list[list[str]], merges: list[Merge], given: int) -> tuple[list[str], range]:
    """The columns' names, and the rows that give them."""
    grid = TextGrid.of(columns_of(rows), usual_decimal=".", merges=merges)
    header = find_header(grid, BodySample.of(grid))
    if (
        0 < given < len(rows)
        and 2 * filled(rows[given - 1]) >= len(rows[0])
        and not (header.start == 0 < given <= header.stop)
    ):
        header = range(given)
    return (join_header(grid, header), header) if header and header.stop < len(rows) else ([], range(0))


def _is_amount(text: str) -> bool:
    return is_figure(text) and not (heading_year(text) or is_date(text))
