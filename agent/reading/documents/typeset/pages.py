"""Parts a document's blocks into pages, and gives their text and tables. Runs in a child process only."""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent.core.errors import UnreadableError
from agent.core.notation.page_text import join_cells
from agent.reading.documents.limits import MAX_PAGES
from agent.reading.documents.typeset.blocks import PAGE_BREAK, Block, Contents, Paragraph, Picture, Table

LINE_LETTERS = 95
PICTURE_LINES = 12

Page = list[Block]

_LONG_LINE = re.compile(r".{1,2000}(?:(?<=[.!?]) |$)|.{1,2000}(?: |$)|.{2000}")  # is cut after a sentence, or a word
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\u00ad\u200b\ufeff]")


def contents(path: str, reader: str, encoding: str | None) -> dict[str, Any]:
    """Each page's text, where each picture first stands, the headings, each table's parts, and notes for the user."""
    pages, notes = pages_of(path, reader, encoding)
    tables: dict[int, list[dict[str, Any]]] = {}
    for number, page in enumerate(pages, 1):
        above: list[str] = []
        for block in page:
            if isinstance(block, Table):  # The parts of one table share its header.
                part = {"page": number, "above": above, "header": block.header, "body": block.body}
                tables.setdefault(id(block.header), []).append(part)
            above = [] if isinstance(block, Table) else [*above[-8:], *_lines(block)]
    numbered = reversed(list(enumerate(pages, 1)))
    first_pages = {block.data: n for n, page in numbered for block in page if isinstance(block, Picture)}
    return {
        "texts": ["\n".join(line for block in page for line in _lines(block)) for page in pages],
        "pictured": sorted(set(first_pages.values())),
        "outline": [
            (block.level, block.text, number)
            for number, page in enumerate(pages, 1)
            for block in page
            if isinstance(block, Paragraph) and block.style == "heading"
        ],
        "tables": list(tables.values()),
        "notes": notes,
    }


def pages_of(path: str, reader: str, encoding: str | None) -> tuple[list[Page], list[str]]:
    found: Contents = importlib.import_module(f"{__package__}.{reader}").read(Path(path), encoding)
    pages: list[Page] = [[]]
    used = 0.0
    for piece in (piece for block in found.blocks for piece in _pieces(block)):
        if pages[-1] and (piece is None or used + _height(piece) > found.page_lines):
            if len(pages) == MAX_PAGES:
                raise UnreadableError(f"has more than the limit of {MAX_PAGES:,} pages. Split it into parts.")
            pages.append([])
            used = 0
        if piece is not None:
            last = pages[-1][-1] if pages[-1] else None
            if isinstance(piece, Table) and isinstance(last, Table) and last.header is piece.header:
                last.body.extend(piece.body)
            elif last is not None or not isinstance(piece, Paragraph) or piece.text:  # No page opens with a gap.
                pages[-1].append(piece)
            used += _height(piece)
    if not (pages := list(filter(None, pages))):
        raise UnreadableError("is empty. Save or export it again.")
    return pages, list(found.notes)


def _pieces(block: Block) -> Iterator[Block | None]:
    """The parts of a block that a page can end between: lines or rows. None stands for a page break."""
    if isinstance(block, Paragraph):
        for number, text in enumerate(block.text.split(PAGE_BREAK)):
            yield from [None] * (number > 0)
            for line in _CONTROLS.sub("", text).split("\n"):
                parts = _LONG_LINE.findall(line) if line.strip() else [""] * (block.style == "fixed")
                yield from (block._replace(text=part.rstrip()) for part in parts)
    elif isinstance(block, Table):
        for row in block.body:
            yield from [None] * any(PAGE_BREAK in cell for cell in row)
            yield Table(block.header, [[_CONTROLS.sub("", cell) for cell in row]])
    else:
        yield block


def _height(piece: Block) -> float:
    """Roughly, in lines. A page grows to hold what it is given."""
    if isinstance(piece, Picture):
        return PICTURE_LINES
    if isinstance(piece, Table):
        return sum(map(len, piece.body[0])) // LINE_LETTERS + 1.3
    return len(piece.text) // LINE_LETTERS + {"fixed": 1, "plain": 1.3, "heading": 2.2}[piece.style]


def _lines(block: Block) -> list[str]:
    if isinstance(block, Table):
        return [join_cells(filter(None, row)) for row in (block.header, *block.body) if any(row)]
    return [re.sub(r"\s{2,}", "  ", block.text.strip())] if isinstance(block, Paragraph) and block.text else []
