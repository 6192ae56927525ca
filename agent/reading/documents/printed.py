"""Turns a table as printed into one that pandas can use."""

import re

import pyarrow as pa

from agent.reading.documents.blocks import Block
from agent.reading.documents.continued import nearest
from agent.reading.documents.headings import header_rows
from agent.reading.documents.scales import is_caption, scale_in
from agent.reading.tables import table_from_grid
from agent.records.files import Table, TableFix

CAPTION_LINES = 8  # how far above a table its scale may be stated

_CARRIED = re.compile(r"\b(carried|brought) (forward|fwd|over)\b|\b[bc]/f(wd)?\b", re.IGNORECASE)


def table_of(blocks: list[Block]) -> tuple[Table, pa.Table] | None:
    first = blocks[0]
    bodies = [[_placed(row, block, first) for row in block.body] for block in blocks]
    cells = [row for block, body in zip(blocks, bodies, strict=True) for row in _header(block, first) + body]
    rows, carried = _without_carried_rows(bodies)
    body = [row for row in rows if not is_caption(" ".join(row).strip()) or sum(map(bool, row)) > 1]
    header = [_names(first)] if first.headings else []
    if not (found := table_from_grid(header + body, TableFix(header_row=len(header)), printed=True)):
        return None
    table, frame = found
    caption = _caption(first)
    notes = [f"The page gives the scale: “{caption}”. Figures are kept as printed."] if caption else []
    if carried:
        notes.append(f"Left out {carried} rows that only carry a balance from one page to the next.")
    return table.but(
        part=f"p{first.page}" + (f"_{first.number}" if first.number > 1 else ""),
        pages=[block.page for block in blocks],
        cells=cells,
        scale=scale_in(caption),
        notes=table.notes + notes,
    ), frame


def _header(block: Block, first: Block) -> list[list[str]]:
    return header_rows(block.headings, len(first.extents))


def _placed(row: list[str], block: Block, first: Block) -> list[str]:
    """A later page's row in the first page's columns: with no header, it has none where it has no text."""
    if len(row) == len(first.extents):
        return row
    placed = [""] * len(first.extents)
    for extent, text in zip(block.extents, row, strict=True):
        place = nearest(extent, first.extents)
        placed[place] = f"{placed[place]} {text}".strip()
    return placed


def _without_carried_rows(bodies: list[list[list[str]]]) -> tuple[list[list[str]], int]:
    """Drops "carried forward" and "brought forward" where pages meet. The opening balance stays."""
    rows = [row for body in bodies for row in body]
    seams = [row for body in bodies[:-1] for row in body[-1:]] + [row for body in bodies[1:] for row in body[:1]]
    carried = {id(row) for row in seams if _CARRIED.search(" ".join(row))}
    return [row for row in rows if id(row) not in carried], len(carried)


def _names(block: Block) -> list[str]:
    """Each column's headings, top to bottom."""
    over = ([heading.text for heading in block.headings if n in heading.columns] for n in range(len(block.extents)))
    names = [" ".join(text for text in texts if not is_caption(text)) or " ".join(texts) for texts in over]
    return ["" if is_caption(names[0]) else names[0], *names[1:]]


def _caption(block: Block) -> str:
    """The nearest words that give the whole table's scale. One column's scale stays in that column's name."""
    own = [heading for heading in block.headings if scale_in(heading.text)]
    covered = {column for heading in own for column in heading.columns}
    shared = 0 in covered or covered >= set(range(1, len(block.extents)))
    agreed = len({scale_in(heading.text) for heading in own}) == 1
    texts = [
        heading.text
        for heading in own
        if agreed
        and (shared or (is_caption(heading.text) and len(own) == 1 and heading.level + len(heading.columns) > 1))
    ]
    texts += [text for row in block.body[:2] for text in row if is_caption(text)]
    texts += [line.text for line in reversed(block.above[-CAPTION_LINES:])]
    if block.number == 1:
        texts += [line.text for line in block.page_top if is_caption(line.text)]
    return next((text for text in texts if scale_in(text)), "")
