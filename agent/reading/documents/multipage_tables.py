"""Joins the parts of a table that runs over several pages."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from statistics import median_low

from agent.core.notation.dates import is_date
from agent.core.notation.totals import is_closing_label
from agent.reading.documents.cells import is_amount, text_goes_on
from agent.reading.documents.fragments import EDGE_LINES, TableFragment
from agent.reading.documents.headings import Extent
from agent.reading.documents.words import Word

MARGIN = 0.09  # of the page's height, where running heads and feet stand

_CONTINUED = re.compile(r"\bcont(inued|inues|['’]?d)\b|\(cont\.?\)|\b(carried|brought) forward", re.IGNORECASE)
_PAGE_NUMBER = re.compile(
    r"\b(page|sheet|seite|página|p\.) ?\d+( ?(of|/|von|de|sur) ?\d+)?|^\W*\d+( ?(of|/) ?\d+)?\W*$"
)


def whole_tables(
    pages: Sequence[int], page_count: int, read: Callable[[int], list[TableFragment]]
) -> list[list[TableFragment]]:
    """Each table that touches those pages, as its fragments in order. It is the same whichever page asks."""
    fragments_on = cache(lambda page: read(page) if 1 <= page <= page_count else [])
    break_after = cache(lambda page: _page_break(fragments_on(page), fragments_on(page + 1)))
    tables: list[list[TableFragment]] = []
    taken: set[int] = set()
    for page in sorted(set(pages)):
        for fragment in sorted(fragments_on(page), key=lambda fragment: fragment.top):
            if id(fragment) in taken:
                continue
            table = [fragment]
            while (page_break := break_after(table[0].page - 1)) and page_break[1] is table[0]:
                table.insert(0, page_break[0])
            while (page_break := break_after(table[-1].page)) and page_break[0] is table[-1]:
                table.append(page_break[1])
            taken.update(map(id, table))
            if not all(part.is_slight for part in table):
                tables.append(table)
    return tables


def _page_break(earlier: list[TableFragment], later: list[TableFragment]) -> tuple[TableFragment, TableFragment] | None:
    """The two fragments, if any, in which a table passes from one page to the next."""
    last = [fragment for fragment in earlier if not fragment.is_slight][-1:]
    first = [fragment for fragment in later if not fragment.is_slight][:1]
    openings = [each for each in earlier if each.is_slight and all(each.top > other.top for other in last)]
    endings = [each for each in later if each.is_slight and all(each.top < other.top for other in first)]
    pairs = [
        *product(last, first),
        *((table, slight) for table, slight in product(last, endings) if _could_hold(table, slight)),
        *((slight, table) for slight, table in product(reversed(openings), first) if _could_hold(table, slight)),
    ]
    return next((pair for pair in pairs if continues(*pair)), None)


def _could_hold(table: TableFragment, slight: TableFragment) -> bool:
    """Whether a slight fragment could be the table's: it needs a header, a date, a total or as many cells."""
    row = slight.body[0]
    if slight.headings or any(map(is_closing_label, row)):
        return True
    return is_date(row[0]) if _has_dated_rows(table) else _filled(row) == median_low(map(_filled, table.body))


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def continues(before: TableFragment, after: TableFragment) -> bool:
    """Whether the later fragment has the same columns, with nothing between them that starts a new subject."""
    if column_map(before, after) is None:
        return False
    if any(_says_continued(line.text) for line in [*after.above[-4:], *before.below[:2]]):
        return True
    if _CONTINUED.search(" ".join(before.body[-1] + after.body[0])):
        return True
    if any(map(is_closing_label, before.body[-1])):
        return False
    known = _words([*before.page_top, *before.above, *before.below])
    new_above = [line for line in after.above if not _words([line]) <= known]
    if _fills_page(before) and not after.headings and len(new_above) < 3:
        return True
    if _has_dated_rows(before) and _has_dated_rows(after):
        if _balance_runs_on(before, after):
            return True
        if _fills_page(before):
            return all(_is_running_head(line, after, known) for line in new_above)
    new_below = [line for line in before.below if not _words([line]) <= _words(after.below[-EDGE_LINES:])]
    in_foot = all(line.top > (1 - MARGIN) * before.page_height for line in new_below)
    return in_foot and all(_PAGE_NUMBER.search(line.text.lower()) for line in new_above)


def is_one_row(last: list[str], first: list[str]) -> bool:
    """Whether a page's last row and the next one's first are one row, whose text wraps over the break."""
    if not last[0] or last[0].endswith(":"):
        return False
    if any(map(is_amount, first[1:])):
        return not any(map(is_amount, last[1:])) and (not first[0] or text_goes_on(last[0], first[0]))
    return bool(first[0]) and text_goes_on(last[0], first[0])  # with no label, it is joined as on any page


def _says_continued(line: str) -> bool:
    """Whether a title or a note says "continued". A sentence on sales that continued to grow does not count."""
    return bool(_CONTINUED.search(line)) and (len(line.split()) <= 7 or "(cont" in line.lower())


def _words(lines: list[Word]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", _PAGE_NUMBER.sub("", line.text.lower()))}


def _has_dated_rows(fragment: TableFragment) -> bool:
    return 3 * sum(is_date(row[0]) for row in fragment.body) >= len(fragment.body)


def _fills_page(fragment: TableFragment) -> bool:
    return fragment.bottom > 0.75 * fragment.page_height


def _balance_runs_on(before: TableFragment, after: TableFragment) -> bool:
    """Whether the balance in the last column moves, across the page break, by the first amount after it."""
    last, first = _cents(before.body[-1]), _cents(after.body[0])
    return bool(last and first) and abs(first[-1] - last[-1]) in first[:-1]


def _cents(row: list[str]) -> list[int]:
    return [int(re.sub(r"\D", "", cell)) for cell in row if is_amount(cell) and re.search(r"[.,]\d\d\b", cell)]


def _is_running_head(line: Word, fragment: TableFragment, known: set[str]) -> bool:
    """Whether a line is the head of a statement's later page. Another account would have another number."""
    numbers = {word for word in _words([line]) if word.isdigit() and len(word) >= 4}
    apart = line.bottom < MARGIN * fragment.page_height and fragment.top - line.bottom > 1.5 * line.height
    return numbers <= known and (apart or bool(_PAGE_NUMBER.search(line.text.lower())))


def column_map(before: TableFragment, after: TableFragment) -> list[int] | None:
    """Which of the earlier fragment's columns each of the later one's is, if they are the same columns."""
    same_width = len(before.extents) == len(after.extents)
    in_order = list(range(len(after.extents)))
    if before.headings and after.headings:
        return in_order if same_width and _header_text(before) == _header_text(after) else None
    if not before.headings and not after.headings and len(after.extents) > len(before.extents):
        # The earlier page had nothing in some column, so it is the one that must fit.
        return in_order if column_map(after, before) else None
    if after.headings:
        return None
    lined_up = same_width and _line_up(before, after)
    places = in_order if lined_up else [nearest(extent, before.extents) for extent in after.extents]
    gaps = (_gap(before.extents[place], extent) for place, extent in zip(places, after.extents, strict=True))
    fits = lined_up or max(gaps) < 10
    alike = all(
        len({_holds_amounts(before, place), _holds_amounts(after, n)} - {None}) < 2 for n, place in enumerate(places)
    )
    return places if fits and alike and len(set(places)) == len(places) else None


def nearest(extent: Extent, extents: list[Extent]) -> int:
    return min(range(len(extents)), key=lambda n: _gap(extents[n], extent))


def _line_up(before: TableFragment, after: TableFragment) -> bool:
    """Whether the columns overlap, as they lie or once the later page is slid over: a scanner feeds each askew."""
    pairs = list(zip(before.extents, after.extents, strict=True))
    slides = (0, before.extents[0][0] - after.extents[0][0])
    return any(all(_gap(one, (left + by, right + by)) < 0 for one, (left, right) in pairs) for by in slides)


def _gap(one: Extent, other: Extent) -> float:
    return max(one[0], other[0]) - min(one[1], other[1])


def _header_text(fragment: TableFragment) -> str:
    headings = sorted(fragment.headings, key=lambda heading: (heading.columns[0], heading.level))
    return re.sub(r"\W", "", _CONTINUED.sub("", " ".join(heading.text for heading in headings))).lower()


def _holds_amounts(fragment: TableFragment, column: int) -> bool | None:
    texts = [row[column] for row in fragment.body if re.search(r"\w", row[column])]
    return 2 * sum(map(is_amount, texts)) > len(texts) if texts else None
