"""Finds the rows that are not data: ruled lines, notes at the foot, and the header printed again."""

import re
from collections import defaultdict
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.notation.totals import BALANCE_KINDS, is_total_label, label_kind
from agent.reading.tables.grid import Mask, Row, TextGrid, as_mask, filled, first_letters, has_cells, text_of
from agent.reading.tables.layout.header import SEARCHED_ROWS, BodySample, is_setting

_LONGEST_FOOT = 60
_FAR = 100  # blank rows
_NOTE = re.compile(
    r"(sources?|notes?|quelle|hinweis|fuente|nota)\s*:|[*†‡©#]|\(?[0-9]+ rows?\b|end of (report|file|data)\b"
    r"|(generated|exported|printed|created|prepared|downloaded|last updated)( on| by| at| from|:| [0-9])|page [0-9]+ of"
    r"|(record|row) count\b|(number of|total) (records|rows)\b|trailer$",
    re.IGNORECASE,
)
_RULE = r"^\s*([-+|:= ]*(---|===)[-+|:= ]*|___+|\*{4,}|```\w*|\x1a)\s*$"  # the last ends a file from DOS
_RULE_OR_LESS = rf"{_RULE}|^[-+|:=\s]*$"


def ruled_rows(grid: TextGrid) -> Mask:
    """The lines drawn with dashes, as in a database's list. A file that has any has some near its ends."""
    ruled = np.zeros(len(grid), dtype=bool)
    ends = [column[:_LONGEST_FOOT].chunks + column[-5:].chunks for column in grid.columns[:3]]
    if grid.printed or not _matches(pa.chunked_array(chain(*ends), pa.string()).combine_chunks(), _RULE).any():
        return ruled
    for column in grid.columns:
        ruled |= _matches(column, _RULE)
    for column in grid.columns:
        ruled &= _matches(column, _RULE_OR_LESS, blank=True)
    return ruled


def _matches(column: pa.Array | pa.ChunkedArray, pattern: str, blank: bool = False) -> Mask:
    return as_mask(pc.match_substring_regex(column, pattern), blank)


def with_fields_as_headings(grid: TextGrid) -> TextGrid:
    """Makes one cell of each recurring line such as `Code:, 7100, Name:, Rent`, which heads the rows under it."""
    edits = defaultdict[int, dict[int, str]](dict)
    for first, column in enumerate(grid.columns[:2]):
        for key in {key for key in column[:SEARCHED_ROWS].to_pylist() if key and key.endswith(":")}:
            rows = np.flatnonzero(as_mask(pc.equal(column, key))).tolist()
            for at in rows if 1 < len(rows) < len(grid) / 2 else ():
                cells = list(filter(None, grid.row(at)))
                fields = [(name, value) for name, value in pairwise(cells) if name[-1] == ":" != value[-1]]
                if len(fields) > 1 and cells[0] == key and not label_kind(key):
                    heading = " ".join(value for name, value in fields if not label_kind(name))
                    for place in range(len(grid.columns)):
                        edits[place][at] = heading if place == first else ""
    return grid.edited(edits)


def foot_rows(grid: TextGrid, body: BodySample) -> Mask:
    """The sparse rows that close a table, from the first that is plainly a remark."""
    start = max(0, len(grid) - _LONGEST_FOOT)
    foot = np.zeros(len(grid), dtype=bool)
    if len(grid) > 1 and _is_stray(grid):
        return np.append(foot_rows(grid.between(0, len(grid) - 1), body), True)
    if not len(grid) or not _is_sparse(grid.row(len(grid) - 1), body):
        return foot
    rows = grid.rows(start, len(grid))
    sparse_from = next((at + 1 for at in reversed(range(len(rows))) if not _is_sparse(rows[at], body)), 0)
    data = rows[:sparse_from] or rows[:1]
    for at in range(max(sparse_from, 1), len(rows)):
        set_apart = grid.follows_gap(start + at) or any(map(is_total_label, rows[at - 1]))
        is_under_text = all(above for above, cell in zip(rows[at - 1], rows[at], strict=True) if cell)
        runs_on = at == sparse_from and not set_apart and is_under_text and not rows[at][body.first_column]
        if _is_remark(rows[at], data, body, set_apart) and (not runs_on or is_note(text_of(rows[at]))):
            foot[start + at :] = True
            break
    return foot


def _is_stray(grid: TextGrid) -> bool:
    """Whether the last row is one cell, after a gap and off to the side, or far below rows that lie close together."""
    cells = [at for at, cell in enumerate(grid.row(len(grid) - 1)) if cell]
    gap, height = grid.numbers[-1] - grid.numbers[-2] - 1, grid.numbers[-2] - grid.numbers[0]
    if len(cells) > 1 or not gap:
        return False
    return bool(gap > _FAR and height < 2 * len(grid)) or not has_cells(grid.columns[cells[0]][:-1])


def is_note(cell: str) -> bool:
    return _NOTE.match(cell) is not None


def _is_sparse(row: Row, body: BodySample) -> bool:
    first = next(cell for cell in row if cell)
    if label_kind(first) in BALANCE_KINDS and body.votes(row)[0] > 0 and not body.is_labels(row):
        return False
    if not first.strip("*") and body.is_data(row):  # a ledger's mark for a total
        return False
    if is_total_label(first) and filled(row) > 1:
        return False
    if filled(row) == 1:
        return not body.is_data(row) or (body.width > 2 and not row[body.first_column])
    if is_setting(row) or _NOTE.match(first):
        return filled(row) < body.width
    return filled(row) * 2 <= body.width and not body.is_data(row)


def _is_remark(row: Row, data: list[Row], body: BodySample, set_apart: bool) -> bool:
    at, first = next((at, cell) for at, cell in enumerate(row) if cell)
    if _NOTE.match(first) and not any(_NOTE.match(other[at]) for other in data):
        return True
    if set_apart and filled(row) == 1 and not any(other[at] for other in data):  # a stray cell, off to the side
        return True
    if body.width == 1 or body.is_data(row):
        return False
    if is_setting(row) or (body.is_labels(row) and len(first.split()) > 1):
        return True
    sentence = len(first.split()) > 4 and len(first) > 1.5 * max(len(other[at]) for other in data)
    return sentence or (set_apart and all(filled(other) > filled(row) for other in data))


def repeated_headers(grid: TextGrid, header: list[Row]) -> Mask:
    """The rows that repeat the header, where exports were pasted together or a report starts a new page."""
    repeats = np.zeros(len(grid), dtype=bool)
    for row in header:
        cells = [(at, cell) for at, cell in enumerate(row) if cell]
        same = np.full(len(grid), len(cells) > 1)
        # A word can only recur where a column of values has none, which one byte of each cell shows.
        middle = grid.row(len(grid) // 2) if len(grid) else row
        if column := next(
            (grid.columns[at] for at, cell in cells if cell[0].isalpha() and middle[at][:1].isdigit()), None
        ):
            is_filled, is_value = first_letters(column)
            same &= is_filled & ~is_value
        for at, cell in cells:
            if same.any():
                # The first cell of a pasted file may keep its byte-order mark, and then its quotes.
                spellings = pa.array([cell, f"\ufeff{cell}", f'\ufeff"{cell}"'])
                same &= as_mask(pc.is_in(pc.utf8_trim_whitespace(grid.columns[at]), spellings))
        repeats |= same
    return repeats
