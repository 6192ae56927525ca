"""Finds a printed table's header, and which columns each of its headings stands over."""

import re
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

from agent.core.notation.dates import YEAR, is_date
from agent.core.notation.page_text import heading_year
from agent.reading.documents.cells import RowWords, amount_columns, column_at, is_amount
from agent.reading.documents.words import Word, joined, lines_of, text_of

Extent = tuple[float, float]

MAX_HEADER_ROWS = 6

_YEARS = re.compile(rf"{YEAR}[-–/]\d{{2,4}}( ?\(\w\)|\*+)?")
_BAND = re.compile(r"\d{1,3} ?[-–] ?\d{1,3}|[<>≤≥] ?\d{1,3}|\d{1,3} ?\+")  # of days overdue, or of ages


class Heading(NamedTuple):
    text: str
    columns: range
    level: int  # how many headings stand above it


def header_depth(rows: list[RowWords], xs: Sequence[float]) -> int:
    """How many rows the header takes: none, where a table goes on from the page before."""
    amounts = amount_columns(rows[len(rows) // 3 :])
    depth = 0
    while depth < len(rows) and _in_header(rows[depth], rows[:depth], amounts, xs):
        depth += 1
    if depth > MAX_HEADER_ROWS or depth == len(rows):
        return 1
    while depth and not any(rows[depth - 1][1:]):  # a label alone opens a section of the body
        depth -= 1
    return 0 if _is_wrapped_text(rows[:depth], amounts, xs) else depth


def _is_wrapped_text(rows: list[RowWords], amounts: list[int], xs: Sequence[float]) -> bool:
    """Whether a page's first lines are only the rest of a row's text from the page before: they name no amounts."""
    cells = [(row, n) for row in rows for n, cell in enumerate(row) if cell]
    is_text = bool(amounts) and all(
        n < amounts[-1] and n not in amounts and _keeps_to_column(row, n, xs) for row, n in cells
    )
    return is_text and all(not row[0] or _runs_on(row) for row in rows)


def _in_header(row: RowWords, above: list[RowWords], amounts: list[int], xs: Sequence[float]) -> bool:
    label = text_of(row[0])
    complete = all(any(_keeps_to_column(earlier, n, xs) for earlier in above) for n in amounts or range(1, len(row)))
    labelled = any(_keeps_to_column(earlier, 0, xs) and any(earlier[1:]) for earlier in above)
    values = [text for n in amounts if (text := text_of(row[n]))]
    figures = [text for text in values if is_amount(text) and not _is_period(text)]
    if not above and all(map(_BAND.fullmatch, figures)):
        return True
    if figures and (2 * len(figures) >= len(values) or is_date(label)):
        return bool(above) and not complete and not label and not any(earlier[0] for earlier in above[1:])
    if not above or (not complete and (values or not label or not labelled)):
        return True
    if not all(_keeps_to_column(row, n, xs) for n, cell in enumerate(row) if cell) or is_date(label):
        return False
    if not amounts:
        return not label and not complete
    return not (label and labelled) or (
        bool(values) and all(re.search(r"\w", text) for text in values) and _runs_on(row)
    )


def _is_period(text: str) -> bool:
    return bool(heading_year(text) or _YEARS.fullmatch(text))


def _runs_on(row: RowWords) -> bool:
    texts = [text_of(cell) for cell in row if cell]
    return 2 * sum(bool(re.match(r"[a-z(]", text) or _is_period(text)) for text in texts) >= len(texts)


def _keeps_to_column(row: RowWords, n: int, xs: Sequence[float]) -> bool:
    """Whether that cell has text that keeps to its column."""
    return any(column_at(piece.right - piece.height, xs) <= n for piece in row[n])


def extents_of(rows: list[RowWords], xs: Sequence[float]) -> list[Extent]:
    """Where the text of each column lies."""
    columns = ([piece for row in rows if _keeps_to_column(row, n, xs) for piece in row[n]] for n in range(len(xs) - 1))
    return [joined(pieces)[0:3:2] if pieces else edges for pieces, edges in zip(columns, pairwise(xs), strict=True)]


def headings_of(header: list[RowWords], extents: list[Extent], xs: Sequence[float]) -> list[Heading]:
    """The header's headings. Text stacked over the same columns is one heading, wrapped."""
    lines = lines_of([piece for row in header for cell in row for piece in cell])
    spans = [[_touched(piece, extents, xs) for piece in line] for line in lines]
    headings: list[Heading] = []
    for n, line in enumerate(lines):
        below = [
            pair for later in zip(lines[n + 1 :], spans[n + 1 :], strict=True) for pair in zip(*later, strict=True)
        ]
        for piece, columns in zip(line, _spread(line, spans[n], below, extents), strict=True):
            over = [heading for heading in headings if set(heading.columns) & set(columns)]
            if over and over[-1].columns == columns:
                headings[headings.index(over[-1])] = over[-1]._replace(text=f"{over[-1].text} {piece.text}")
            else:
                headings.append(Heading(piece.text, columns, max((above.level + 1 for above in over), default=0)))
    return headings


def _touched(piece: Word, extents: list[Extent], xs: Sequence[float]) -> range:
    over = [
        n
        for n, (left, right) in enumerate(extents)
        if min(right, piece.right) - max(left, piece.left) > 0.3 * piece.height
    ]
    over.append(column_at(piece.x, xs))
    return range(min(over), max(over) + 1)


def _spread(
    line: list[Word], spans: list[range], below: list[tuple[Word, range]], extents: list[Extent]
) -> list[range]:
    """Widens each heading of a line to all the columns that it stands over."""
    under = [text_of(piece for piece, span in below if span == range(n, n + 1)) for n in range(len(extents))]
    if groups := _repeating_groups(under, spans):
        return groups
    reach = list(extents)
    for piece, span in below:
        if len(span) == 1:
            reach[span[0]] = min(reach[span[0]][0], piece.left), max(reach[span[0]][1], piece.right)
    spread: list[range] = []
    for n, (piece, span) in enumerate(zip(line, spans, strict=True)):
        first, last = span[0], span[-1]
        start, stop = max(spread[-1].stop if spread else 0, 1), spans[n + 1].start if n + 1 < len(spans) else len(under)
        if not first or not under[first] or (first == last and _is_aligned(piece, reach[first])):
            spread.append(span)
            continue
        while first > start and under[first - 1]:
            first -= 1
        while last + 1 < stop and under[last + 1]:
            last += 1
        spread.append(_centred_under(piece, range(first, span[0] + 1), range(span[-1], last + 1), reach))
    return spread


def _repeating_groups(under: list[str], spans: list[range]) -> list[range] | None:
    """Each heading's columns, where those below repeat: two above "2024 2023 2024 2023" take half each."""
    labels = [span for span in spans if span == range(1)]
    count = len(spans) - len(labels)
    for first in (1, 2):
        names = under[first:]
        if count > 1 and len(names) > count and len(names) % count == 0 and all(names):
            size = len(names) // count
            groups = labels + [range(start, start + size) for start in range(first, len(under), size)]
            if names == names[:size] * count and all(set(a) & set(b) for a, b in zip(groups, spans, strict=True)):
                return groups
    return None


def _is_aligned(piece: Word, extent: Extent) -> bool:
    left, right = extent
    inside = left - piece.height / 2 < piece.left and piece.right < right + piece.height / 2
    return inside or min(abs(piece.x - (left + right) / 2), abs(piece.right - right)) < piece.height / 2


def _centred_under(piece: Word, firsts: range, lasts: range, extents: list[Extent]) -> range:
    """The widest run of columns that the heading is about as well centred on as on any."""
    off = {range(a, b + 1): abs((extents[a][0] + extents[b][1]) / 2 - piece.x) for a, b in product(firsts, lasts)}
    least = min(off.values())
    return max((span for span in off if off[span] <= least + piece.height), key=len)


def header_rows(headings: list[Heading], width: int) -> list[list[str]]:
    """The header as printed, each heading in the first of its columns."""
    rows = [[""] * width for _ in range(max((heading.level + 1 for heading in headings), default=0))]
    for heading in headings:
        rows[heading.level][heading.columns[0]] = heading.text
    return rows
