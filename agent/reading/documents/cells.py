"""Sorts a table's words into cells, between the lines that part its columns and rows."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import median

from agent.core.notation.currencies import CURRENCY_SIGNS
from agent.core.notation.dates import is_date
from agent.core.notation.number_cells import is_figure
from agent.core.notation.numbers import MINUS_SIGNS
from agent.reading.documents.words import Line, Word, joined, lines_of, phrases_of, text_of

CellWords = list[Word]  # its pieces of text, in reading order
RowWords = list[CellWords]

_AMOUNT = re.compile(rf"[{MINUS_SIGNS}+(\[<>≤≥~{CURRENCY_SIGNS} ]*\.?\d[^A-Za-z]*[A-Za-z]{{0,3}}\W*")
_CLOSERS = ("%", ")", ")%", "%)")
_UNFINISHED = re.compile(r"(,|&|\w-|\b(and|or|of|for|to|from|in|on|by|the|with|at))$")


def is_amount(text: str) -> bool:
    """Whether text belongs in a table's body. Looser than `is_figure`: "12 (4.5%)" and "3.1±0.2" count too."""
    return bool(_AMOUNT.fullmatch(text) or is_figure(text)) and not is_date(text)


def has_amounts(row: RowWords) -> bool:
    return any(is_amount(text_of(cell)) for cell in row[1:])


def amount_columns(rows: Sequence[RowWords]) -> list[int]:
    """The columns after the first in which at least half of the cells with letters or digits are amounts."""
    columns = (
        [text for cell in column if re.search(r"\w", text := text_of(cell))] for column in zip(*rows, strict=True)
    )
    return [n for n, texts in enumerate(columns) if n and texts and 2 * sum(map(is_amount, texts)) >= len(texts)]


def signed_lines(words: Sequence[Word]) -> list[Line]:
    """The page's lines, with each sign and bracket joined to its figure."""
    return [_with_signs_attached(line) for line in lines_of(words)]


def _with_signs_attached(line: Line) -> Line:
    """Joins to each figure the currency sign that accountants set far before it, and the ) or % just after it."""
    words: Line = []
    for word in line:
        if words and words[-1].text in CURRENCY_SIGNS and _takes_sign(words, word):
            words[-1] = joined([words[-1], word])
        elif words and word.text in _CLOSERS and _takes_closer(words[-1], word):
            words[-1] = joined([words[-1], word])._replace(text=words[-1].text + word.text)
        else:
            words.append(word)
    return words


def _takes_closer(figure: Word, closer: Word) -> bool:
    reach = 1 if re.fullmatch(r"\d{4}", figure.text) else 2  # a year may stand before the heading "% change"
    return is_figure(figure.text) and closer.left - figure.right < reach * closer.height


def _takes_sign(before: Line, word: Word) -> bool:
    sign = before[-1]
    # In "12,50 €  7,00 €" each sign belongs to the figure before it; in "$ 12 $  7" it does not.
    closes = len(before) > 1 and is_figure(before[-2].text) and before[-2].text[0] not in CURRENCY_SIGNS
    if closes and sign.text != "$" and sign.left - before[-2].right < min(word.left - sign.right, sign.height):
        return False
    return is_figure(word.text) or word.text in ("-", "–", "—")


def word_gap(lines: Sequence[Line]) -> float:
    """The widest gap, in heights, that is still a space between words on this page."""
    pairs = ((a, b) for line in lines for a, b in pairwise(line) if a.text[-1].isalpha() and b.text[0].isalpha())
    spaces = [gap for a, b in pairs if b.height and 0 < (gap := (b.left - a.right) / b.height) < 0.65]
    return max(1.45 * median(spaces), 0.33) if spaces else 0.33


def column_at(x: float, xs: Sequence[float]) -> int:
    return bisect(xs, x, 1, len(xs) - 1) - 1


def row_of(line: Line, xs: Sequence[float], gap: float) -> RowWords:
    """Sorts a line into cells. Running text stays whole, in the column where it starts; figures part at columns."""
    row: RowWords = [[] for _ in xs[1:]]
    for phrase in phrases_of(line, gap):
        parts = [list(words) for _, words in groupby(phrase, key=lambda word: column_at(word.x, xs))]
        pieces = parts[:1]
        for part in parts[1:]:
            if _stands_alone(text_of(pieces[-1]), text_of(part)):
                pieces.append(part)
            else:
                pieces[-1] += part
        for piece in pieces:
            row[column_at(piece[0].x, xs)].append(joined(piece))
    return row


def _stands_alone(before: str, text: str) -> bool:
    grouped_by_spaces = re.fullmatch(r"\W*\d{1,3} \d{3}([.,]\d+)?", f"{before} {text}")
    if grouped_by_spaces:
        return False
    return is_date(before) or (is_figure(text) and (is_amount(before) or bool(re.search(r"\d[.,]\d", text))))


def rows_of(lines: Sequence[Line], xs: Sequence[float], ys: Sequence[float], gap: float) -> list[RowWords]:
    """Sorts lines into rows of cells, between the lines `xs` and `ys`."""
    rows: list[RowWords] = []
    levels = [median(word.y for word in line) for line in lines]
    parted = [row_of(line, xs, gap) for line in lines]
    widest = max((piece.right for row in parted for piece in row[0]), default=0)
    for _, band in groupby(zip(_bands(parted, levels, ys), parted, strict=True), key=itemgetter(0)):
        first, *others = (row for _, row in band)
        rows.append(first)
        for row in others:
            if _is_own_row(rows[-1], row) or _had_room(rows[-1], row, xs[1], widest) or _belongs_above(rows, row):
                rows.append(row)
            else:
                rows[-1] = stacked(rows[-1], row)
    return rows


def _bands(lines: list[RowWords], levels: list[float], ys: Sequence[float]) -> list[int]:
    """The row that each line is in. Text just before a dated entry is that entry's, if a wider gap lies above it."""
    bands = [bisect(ys, level) for level in levels]
    for upper, lower in pairwise(n for n, line in enumerate(lines) if line[0] or has_amounts(line)):
        *narrower, (widest, cut) = sorted((levels[n + 1] - levels[n], n + 1) for n in range(upper, lower))
        if narrower and widest > 1.2 * narrower[-1][0] and is_date(text_of(lines[lower][0])):
            bands[upper : lower + 1] = [bands[upper]] * (cut - upper) + [bands[lower]] * (lower + 1 - cut)
    return bands


def _is_own_row(above: RowWords, row: RowWords) -> bool:
    """Whether a line is a row that the layout model took for part of the one above, as a figure under one shows."""
    pairs = [(text_of(upper), text_of(lower)) for upper, lower in zip(above, row, strict=True)]
    if any(is_date(upper) and is_date(lower) for upper, lower in pairs) and row[0]:
        return True
    under = [(upper, lower) for upper, lower in pairs[1:] if upper and is_figure(lower)]
    if any(is_figure(upper) and (row[0] or "(" not in lower) for upper, lower in under):
        return True
    if any(not is_amount(upper) and re.search(r"\d[.,]\d\d\b", lower) for upper, lower in under):
        return True
    enough = len(under) >= (1 if above[0] and row[0] else 2)
    both_filled = sum(bool(upper and lower) for upper, lower in pairs[1:])
    return enough and len(under) == both_filled and not is_amount(under[0][0])


def _had_room(above: RowWords, row: RowWords, edge: float, widest: float) -> bool:
    """Whether the lone label above opens a section: it ends in a colon, or too short of its column to have wrapped."""
    if any(above[1:]) or not row[0]:
        return False
    label, following = above[0][-1], row[0][0]
    next_word = (following.right - following.left) * len(following.text.split()[0]) / len(following.text)
    return label.text.endswith(":") or label.right + 5 * label.height < edge or label.right + next_word < widest


def _belongs_above(rows: list[RowWords], row: RowWords) -> bool:
    """Whether the last row so far, which has no label, lies nearer to the one before it than to this labelled one."""
    if len(rows) < 2 or rows[-1][0] or not row[0] or has_amounts(rows[-1]):
        return False
    before, between = ([piece.y for cell in each for piece in cell] for each in rows[-2:])
    return min(between) - max(before) < 0.9 * (row[0][0].y - max(between))


def stacked(above: RowWords, below: RowWords) -> RowWords:
    return [upper + lower for upper, lower in zip(above, below, strict=True)]


def unwrapped(rows: list[RowWords]) -> list[RowWords]:
    """Rejoins the rows of a table's body that are only text wrapped over several lines."""
    amounts = amount_columns(rows)
    label_edge = max((piece.right for row in rows for piece in row[0]), default=0)
    whole: list[RowWords] = []
    for row in rows:
        if whole and (_label_runs_on(whole[-1], row, label_edge) or _text_runs_on(whole[-1], row, amounts)):
            whole[-1] = stacked(whole[-1], row)
        else:
            whole.append(row)
    return whole


def _label_runs_on(above: RowWords, row: RowWords, edge: float) -> bool:
    if not (above[0] and row[0]) or (has_amounts(above) and has_amounts(row)):
        return False
    start, rest = text_of(above[0]), text_of(row[0])
    if start.endswith(":") or not _just_below(above, row):
        return False
    if _UNFINISHED.search(start) or (text_goes_on(start, rest) and not _heads_list(above, row)):
        return True
    if re.match(r"\([a-z]{2}", rest) and not any(row[1:]):
        return True
    filled_its_line = above[0][-1].right > edge - 3 * above[0][-1].height and len(start.split()) >= 6
    return filled_its_line and not any(above[1:]) and len(above[0]) == 1 and not start.isupper()


def text_goes_on(start: str, rest: str) -> bool:
    """Whether two lines read as one text."""
    return bool(_UNFINISHED.search(start) or (re.match(r"[a-z]", rest) and not start[:1].islower()))


def _heads_list(above: RowWords, row: RowWords) -> bool:
    """Whether a short label, above "male" or "yes", is a heading: it had room for more."""
    return not any(above[1:]) and len(text_of(above[0]).split()) < 3 and has_amounts(row)


def _text_runs_on(above: RowWords, row: RowWords, amounts: list[int]) -> bool:
    """Whether a line with no label goes on with the text above it, as a payment's description may."""
    if row[0] or not _just_below(above, row):
        return False
    filled = [n for n, cell in enumerate(row) if cell]
    if is_date(text_of(above[0])) and not any(above[n] for n in amounts):
        return True  # some banks print the amount beside a description's last line
    if any(n in amounts or not above[n] or is_date(text_of(row[n])) for n in filled):
        return False
    return bool(amounts) or all(re.match(r"[a-z(]", text_of(row[n])) for n in filled)


def _just_below(above: RowWords, row: RowWords) -> bool:
    last = max((piece for cell in above for piece in cell), key=lambda piece: piece.y)
    return min(piece.y for cell in row for piece in cell) - last.y < 1.5 * last.height
