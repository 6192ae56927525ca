"""Turns a table as printed into one that pandas can use."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from string import ascii_lowercase

import pyarrow as pa

from agent.core.notation.page_text import join_cells
from agent.core.notation.scales import is_caption, scale_in
from agent.core.records.files import TableFix
from agent.reading.documents.cells import is_amount
from agent.reading.documents.fragments import TableFragment
from agent.reading.documents.headings import Extent, header_rows
from agent.reading.documents.multipage_tables import is_one_row, nearest
from agent.reading.tables.build import BuiltTable, build_table
from agent.reading.tables.grid import Row, TextGrid, columns_of, filled
from agent.reading.tables.layout.splitting import split

CAPTION_LINES = 8  # how far above a table its scale may be stated


def tables_of(fragments: list[TableFragment], fix_of: Callable[[str], TableFix]) -> list[BuiltTable]:
    """The tables that those fragments make: one, unless a sheet with these cells would hold several."""
    first = fragments[0]
    columns = first.extents if first.headings else max((fragment.extents for fragment in fragments), key=len)
    bodies = [[_placed(row, fragment, columns) for row in fragment.body] for fragment in fragments]
    for earlier, later in pairwise(bodies):
        if earlier and is_one_row(earlier[-1], later[0]):
            earlier[-1] = [f"{start} {rest}".strip() for start, rest in zip(earlier[-1], later.pop(0), strict=True)]
    headers = [header_rows(fragment.headings, len(columns)) for fragment in fragments]
    rows = [
        (fragment.page, row)
        for fragment, body in zip(fragments, bodies, strict=True)
        for row in body
        if not is_caption(" ".join(row).strip()) or filled(row) > 1
    ]
    top = []
    if first.headings:
        names = _names(first)
        rows = [(page, names if _repeats(row, names) else row) for page, row in rows]
        # Where the header is printed again, the line above the first names a section too.
        titles = first.above[-1:] if any(row is names for _, row in rows) else []
        top = [*((first.page, [title.text]) for title in titles), (first.page, names)]
    pages, cells = zip(*top, *rows, strict=True) if top or rows else ((), ())
    grid = TextGrid.of(columns_of(cells), printed=True, usual_decimal=".", header=len(top))
    places = pa.table({"page": pa.array(pages, pa.int64()), "line": [join_cells(filter(None, row)) for row in cells]})
    caption = _caption(first)
    notes = {
        f"The page gives the scale: “{caption}”. Figures are kept as printed.": caption,
        "Read from pixels by OCR, which can misread a digit.": any(fragment.by_ocr for fragment in fragments),
    }
    printed = [row for header, body in zip(headers, bodies, strict=True) for row in header + body]
    pieces = split(grid) if fix_of(first.part).header_row is None else [grid]
    tables: list[BuiltTable] = []
    for letter, piece in zip(["", *ascii_lowercase[1:]], pieces if len(pieces) <= 26 else [grid], strict=False):
        if built := build_table(piece, fix_of(first.part + letter)):
            tables.append(
                replace(built, sheet=grid, places=places).but(
                    part=first.part + letter,
                    pages=[fragment.page for fragment in fragments],
                    cells=[] if tables else printed,
                    scale=scale_in(caption),
                    notes=built.table.notes + [note for note, applies in notes.items() if applies],
                )
            )
    return tables


def _repeats(row: Row, names: Row) -> bool:
    """Whether a row is the header again, above another section, though its words may have been parted otherwise."""
    same = sum(bool(cell) and cell == name for cell, name in zip(row, names, strict=True))
    return same >= 3 and not any(map(is_amount, row))


def _placed(row: list[str], fragment: TableFragment, columns: list[Extent]) -> list[str]:
    """A page's row in the whole table's columns: with no header, a page has none where it has no text."""
    if len(row) == len(columns):
        return row
    placed = [""] * len(columns)
    for extent, text in zip(fragment.extents, row, strict=True):
        place = nearest(extent, columns)
        placed[place] = f"{placed[place]} {text}".strip()
    return placed


def _names(fragment: TableFragment) -> list[str]:
    """Each column's headings, top to bottom."""
    over = (
        [heading.text for heading in fragment.headings if n in heading.columns] for n in range(len(fragment.extents))
    )
    names = [" ".join(text for text in texts if not is_caption(text)) or " ".join(texts) for texts in over]
    return ["" if is_caption(names[0]) else names[0], *names[1:]]


def _caption(fragment: TableFragment) -> str:
    """The nearest words that give the whole table's scale. One column's scale stays in that column's name."""
    own = [heading for heading in fragment.headings if scale_in(heading.text)]
    covered = {column for heading in own for column in heading.columns}
    shared = 0 in covered or covered >= set(range(1, len(fragment.extents)))
    agreed = len({scale_in(heading.text) for heading in own}) == 1
    texts = [
        heading.text
        for heading in own
        if agreed
        and (shared or (is_caption(heading.text) and len(own) == 1 and heading.level + len(heading.columns) > 1))
    ]
    texts += [text for row in fragment.body[:2] for text in row if is_caption(text)]
    texts += [line.text for line in reversed(fragment.above[-CAPTION_LINES:])]
    if fragment.number == 1:
        texts += [line.text for line in fragment.page_top if is_caption(line.text)]
    return next((text for text in texts if scale_in(text)), "")
