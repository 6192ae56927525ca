"""Joins the parts of a table that runs over several pages."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from agent.reading.documents.blocks import Block
from agent.reading.documents.cells import is_amount, is_date
from agent.reading.documents.headings import Extent
from agent.reading.documents.words import Word

MARGIN = 0.09  # of the page's height, where running heads and feet stand

_CONTINUED = re.compile(r"\bcont(inued|inues|['’]?d)\b|\(cont\.?\)|\b(carried|brought) forward", re.IGNORECASE)
_PAGE_NUMBER = re.compile(
    r"\b(page|sheet|seite|página|p\.) ?\d+( ?(of|/|von|de|sur) ?\d+)?|^\W*\d+( ?(of|/) ?\d+)?\W*$"
)


def whole_tables(pages: Sequence[int], page_count: int, read: Callable[[int], list[Block]]) -> list[list[Block]]:
    """Each table that touches those pages, as its blocks in order. It is the same whichever page asks."""
    blocks_on = cache(lambda page: read(page) if 1 <= page <= page_count else [])

    @cache
    def turns_over(page: int) -> bool:
        before, after = blocks_on(page), blocks_on(page + 1)
        return bool(before and after) and continues(before[-1], after[0])

    tables: list[list[Block]] = []
    for page in sorted(set(pages)):
        for block in blocks_on(page):
            if tables and block.number == 1 and page <= tables[-1][-1].page > tables[-1][0].page:
                continue
            table = [block]
            while table[0].number == 1 and turns_over(table[0].page - 1):
                table.insert(0, blocks_on(table[0].page - 1)[-1])
            while table[-1] is blocks_on(table[-1].page)[-1] and turns_over(table[-1].page):
                table.append(blocks_on(table[-1].page + 1)[0])
            tables.append(table)
    return tables


def continues(before: Block, after: Block) -> bool:
    """The same columns, with nothing between them that starts a new subject."""
    if column_map(before, after) is None:
        return False
    if any(_CONTINUED.search(line.text) for line in [*after.above[-4:], *before.below[:2]]):
        return True
    if _CONTINUED.search(" ".join(before.body[-1] + after.body[0])):
        return True
    if any(re.match(r"(grand )?total\W*$|closing|ending balance", cell, re.IGNORECASE) for cell in before.body[-1]):
        return False
    if _fills_page(before) and not after.headings and len(after.above) < 3:
        return True
    known = _words([*before.page_top, *before.above, *before.below])
    new_above = [line for line in after.above if not _words([line]) <= known]
    if _is_ledger(before) and _is_ledger(after):
        if _balance_runs_on(before, after):
            return True
        if _fills_page(before):
            return all(_is_running_head(line, after, known) for line in new_above)
    new_below = [line for line in before.below if not _words([line]) <= _words(after.page_foot)]
    in_foot = all(line.top > (1 - MARGIN) * before.page_height for line in new_below)
    return in_foot and all(_PAGE_NUMBER.search(line.text.lower()) for line in new_above)


def _words(lines: list[Word]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", _PAGE_NUMBER.sub("", line.text.lower()))}


def _is_ledger(block: Block) -> bool:
    return 3 * sum(is_date(row[0]) for row in block.body) >= len(block.body)


def _fills_page(block: Block) -> bool:
    return block.bottom > 0.75 * block.page_height


def _balance_runs_on(before: Block, after: Block) -> bool:
    """Whether the balance in the last column moves, across the page break, by the first amount after it."""
    last, first = _cents(before.body[-1]), _cents(after.body[0])
    return bool(last and first) and abs(first[-1] - last[-1]) in first[:-1]


def _cents(row: list[str]) -> list[int]:
    return [int(re.sub(r"\D", "", cell)) for cell in row if is_amount(cell) and re.search(r"[.,]\d\d\b", cell)]


def _is_running_head(line: Word, block: Block, known: set[str]) -> bool:
    """A statement's later pages often have a head of their own. Another account has another number, though."""
    numbers = {word for word in _words([line]) if word.isdigit() and len(word) >= 4}
    apart = line.bottom < MARGIN * block.page_height and block.top - line.bottom > 1.5 * line.height
    return numbers <= known and (apart or bool(_PAGE_NUMBER.search(line.text.lower())))


def column_map(before: Block, after: Block) -> list[int] | None:
    """Which of the earlier block's columns each of the later one's is, if they are the same columns."""
    same_width = len(before.extents) == len(after.extents)
    in_order = list(range(len(after.extents)))
    if before.headings and after.headings:
        return in_order if same_width and _spelling(before) == _spelling(after) else None
    if not before.headings and not after.headings and len(after.extents) > len(before.extents):
        # The earlier page had nothing in some column, so it is the one that must fit.
        return in_order if column_map(after, before) else None
    if after.headings:
        return None
    places = in_order if same_width and _overlap(before, after) else [nearest(e, before.extents) for e in after.extents]
    fits = all(_gap(before.extents[place], extent) < 10 for place, extent in zip(places, after.extents, strict=True))
    alike = all(
        len({_holds_amounts(before, place), _holds_amounts(after, n)} - {None}) < 2 for n, place in enumerate(places)
    )
    return places if fits and alike and len(set(places)) == len(places) else None


def nearest(extent: Extent, extents: list[Extent]) -> int:
    return min(range(len(extents)), key=lambda n: _gap(extents[n], extent))


def _overlap(before: Block, after: Block) -> bool:
    return all(_gap(*pair) < 0 for pair in zip(before.extents, after.extents, strict=True))


def _gap(one: Extent, other: Extent) -> float:
    return max(one[0], other[0]) - min(one[1], other[1])


def _spelling(block: Block) -> str:
    headings = sorted(block.headings, key=lambda heading: (heading.columns[0], heading.level))
    return re.sub(r"\W", "", _CONTINUED.sub("", " ".join(heading.text for heading in headings))).lower()


def _holds_amounts(block: Block, column: int) -> bool | None:
    texts = [row[column] for row in block.body if re.search(r"\w", row[column])]
    return 2 * sum(map(is_amount, texts)) > len(texts) if texts else None
