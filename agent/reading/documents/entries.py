"""Rejoins what a statement prints over several lines: an entry whose amount comes last, and a figure's minus sign."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from agent.core.notation.currencies import CURRENCY_SIGNS
from agent.core.notation.dates import is_date
from agent.core.notation.number_cells import is_figure
from agent.reading.documents.cells import RowWords, row_of, stacked
from agent.reading.documents.words import Line, Word, lines_of, text_of

_MINUS = re.compile(rf"[-−][{CURRENCY_SIGNS}]?")
_CENTS = re.compile(r"\d[.,]\d\d\b")


def entries_ending_in_amounts(lines: list[Line], xs: Sequence[float], gap: float) -> tuple[list[Line], list[RowWords]]:
    """The lines of the header and the entries under it, where amounts stand on each entry's last line.

    In any other table all the lines are given back, since there a line without an amount belongs to the one above.
    """
    rows = [row_of(line, xs, gap) for line in lines]
    amounts = {at for row in rows for at, cell in enumerate(row) if at and _is_money(text_of(cell))}
    paid = [any(is_figure(text_of(row[at])) for at in amounts) for row in rows]
    dated = [n for n, row in enumerate(rows) if is_date(text_of(row[0]))]
    pending = [n for n in dated if not paid[n] and any(rows[n][1:]) and any(paid[n + 1 : n + 5]) and n + 1 not in dated]
    if not pending or len(pending) * 3 < len(dated):
        return lines, []
    start = max((n + 1 for n in range(dated[0]) if not paid[n] and any(rows[n][at] for at in amounts)), default=0)
    entries: list[RowWords] = []
    for n in range(start, len(rows)):
        if n == start or paid[n - 1] or rows[n][0]:
            entries.append(rows[n])
        else:
            entries[-1] = stacked(entries[-1], rows[n])
    return lines[:start], entries


def _is_money(text: str) -> bool:
    return is_figure(text) and _CENTS.search(text) is not None and not is_date(text)


def with_wrapped_signs(words: Sequence[Word]) -> list[Word]:
    """The words with each minus sign joined to its figure, where a narrow column has put that on the next line."""
    if not any(_MINUS.fullmatch(word.text) for word in words):
        return list(words)
    lines = lines_of(words)
    pitch = median([lower[0].y - upper[0].y for upper, lower in pairwise(lines)] or [0])
    joined: dict[Word, Word | None] = {}
    for n, line in enumerate(lines):
        signs = [word for word in line if _MINUS.fullmatch(word.text)]
        for below in lines[n + 1 : n + 3] if signs else ():
            figures = [word for word in below if is_figure(word.text)]
            pairs = [(sign, figure) for figure in figures for sign in signs if _stands_over(sign, figure)]
            if not pairs or len(pairs) < len(figures):
                continue
            # A dash for nothing may stand above a subtotal too, but not this close, nor as the only one in its row.
            is_close = len(signs) == len(line) or below[0].y - line[0].y < 0.85 * pitch
            is_odd = len(figures) == len(below) and any(_is_money(word.text) for word in line)
            for sign, figure in pairs if is_close or is_odd else ():
                lift = (figure.y - sign.y) * (1 if len(signs) < len(line) else 0.5 * (len(figures) == len(below)))
                moved = figure._replace(top=figure.top - lift, bottom=figure.bottom - lift)
                joined |= {sign: None, figure: moved._replace(text=sign.text + figure.text)}
    return [new for word in words if (new := joined.get(word, word))]


def _stands_over(sign: Word, figure: Word) -> bool:
    is_in_line = figure.left - sign.height <= sign.left and sign.right <= figure.right + sign.height
    return is_in_line and figure.y - sign.y < 1.6 * sign.height and figure.text[0] not in "-−("
