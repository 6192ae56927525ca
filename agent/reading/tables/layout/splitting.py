"""Splits a grid into its tables: in tagged sections, one under another, or side by side."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.notation.totals import is_total_label, label_kind
from agent.reading.tables.grid import Row, TextGrid, as_mask, filled, has_cells
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.layout.header import is_setting
from agent.reading.tables.layout.inner_headers import has_values, names_over_values, possible_headers
from agent.reading.tables.layout.non_data_rows import is_note
from agent.reading.tables.types.column_meanings import meaning_of

_TAGS, _TOTAL_TAGS = {"header", "data", "notes", "footer", "summary"}, {"total", "subtotal"}
_SAMPLED_ROWS = 20
_LONGEST_PAIR, _WIDEST_PAIR = 200, 12  # of tables side by side with no blank column between
_DETAIL = re.compile(r"account|iban|konto|code|period|number|\bno\b|\bid\b|year|version|date|currency", re.IGNORECASE)


def split(whole: TextGrid) -> list[TextGrid]:
    grid = whole.without(whole.blank_rows())
    if len(grid) < 3:
        return [grid]
    if sections := _tagged(grid):
        return sections
    found = []
    for block in _stacked(grid):
        sides = _side_by_side(block)
        found += sides if len(sides) == 1 else [table for side in sides for table in _stacked(side)]
    return found


def _tagged(grid: TextGrid) -> list[TextGrid]:
    """The sections of a file in which each line says whether it is a Header, Data or a Total, and of what."""
    first = [cell.lower() for cell in grid.row(0)[:2]]
    if "header" not in first or len(grid.columns) < (at := first.index("header")) + 3:
        return []
    tags = pc.utf8_lower(pc.utf8_trim_whitespace(grid.columns[at]))
    if as_mask(pc.is_in(tags, pa.array(_TAGS | _TOTAL_TAGS))).mean() < 0.8:
        return []
    totals = frozenset(grid.numbers[as_mask(pc.is_in(tags, pa.array(_TOTAL_TAGS)))].tolist())
    sections: dict[tuple[str, ...], np.ndarray] = {}
    for start, stop in pairwise([*np.flatnonzero(as_mask(pc.equal(tags, "header"))).tolist(), len(grid)]):
        sections.setdefault(tuple(grid.row(start)), np.zeros(len(grid), dtype=bool))[start:stop] = True
    cells = replace(grid.only(list(range(at + 1, len(grid.columns)))), totals=totals)
    return [
        replace(cells.without(~rows), title=header[0] * at, header=int(grid.numbers[rows.argmax()]))
        for header, rows in sections.items()
        if any(header[at + 1 :])
    ]


def _stacked(grid: TextGrid) -> list[TextGrid]:
    """Cuts above each header that differs from the one before, and above that header's titles."""
    cuts, headers, body = [0], list[Row](), 0
    given = np.flatnonzero(grid.numbers == grid.header).tolist() if grid.header else []
    for at in sorted({*possible_headers(grid), *given}):
        row, start = grid.row(at), _first_title(grid, at, body)
        row[0] = row[0].lstrip("\ufeff").strip('"')  # where files were pasted together
        if row in headers or (given and at < given[0]):
            continue
        above, below = grid.rows(max(body, start - _SAMPLED_ROWS), start), grid.rows(at + 1, at + 4)
        is_apart = start < at or grid.follows_gap(at)
        if at not in given and not names_over_values(row, below):
            if not (is_apart and headers and _starts_words(row, below, above)):
                continue
        elif not any(map(has_values, above)) and (headers or not is_apart or not _is_data(above)):
            headers, body = [*headers, row], at + 1  # more of one header, or the first
            continue
        elif not is_apart and _is_mostly_words(grid.rows(max(cuts[-1], at - _SAMPLED_ROWS), at)):
            continue  # the last of a header's many lines, some of which give dates or counts
        elif headers and not _is_another_header(row, headers[-1], above, below, is_apart):
            continue
        is_preamble = len(cuts) == 1 and start - body < _SAMPLED_ROWS and _are_details(above, headers, row)
        cuts += [] if is_preamble or not start else [start]
        headers, body = [row], at + 1
    first, *others = (grid.between(start, stop) for start, stop in pairwise([*cuts, len(grid)]))
    return [first, *(replace(other, header=None) for other in others)]


def _is_mostly_words(rows: list[Row]) -> bool:
    wordy = sum(filled(row) > 1 and not has_values(row) for row in rows)
    return wordy >= max(sum(map(has_values, rows)), 3)


def _first_title(grid: TextGrid, header: int, floor: int) -> int:
    """Where a header's own lines start: at the first gap since the last figures, or else at the lone cells above it."""
    first = max(floor, header - _SAMPLED_ROWS)
    rows = grid.rows(first, header)
    while rows and not (has_values(rows[-1]) and filled(rows[-1]) > 1):
        rows.pop()
    wordy = range(first + len(rows), header + 1)
    if sum(filled(grid.row(at)) > 1 for at in wordy) > 4:  # a table of words, and no titles
        wordy = range(max(at for at in wordy[:-1] if filled(grid.row(at)) > 1) + 1, header + 1)
    lone = max((at + 1 for at in wordy[:-1] if filled(grid.row(at)) > 1), default=wordy.start)
    return next((at for at in wordy if grid.follows_gap(at)), lone)


def _is_another_header(row: Row, header: Row, above: list[Row], below: list[Row], is_apart: bool) -> bool:
    """Whether words above figures start a table, and are not a row that says "on request" where a price should be."""
    earlier = {(at, kind_of(cell)) for each in above if has_values(each) for at, cell in enumerate(each)}
    later = {(at, kind_of(cell)) for at, cell in enumerate(next(each for each in below if has_values(each)))}
    new = {(at, kind) for at, kind in later - earlier if kind != "blank"}
    if any(not header[at] or any((at, other) in earlier for other in ("text", "number", "date")) for at, _ in new):
        return True
    names = [row[at] for at, kind in later if kind in ("number", "date") and row[at]]
    if any(name in header for name in names) or row[0] == header[0] != "":
        return True
    recurs = any(cell and cell == each[at] for each in above + below for at, cell in enumerate(row))
    is_styled_alike = any(name[0].islower() for name in names) == any(name[:1].islower() for name in header)
    return (
        (is_apart or any(meaning_of(name) not in (None, "code") for name in names)) and not recurs and is_styled_alike
    )


def _starts_words(row: Row, below: list[Row], above: list[Row]) -> bool:
    """Whether a table of words alone starts here, under one of figures."""
    block = [row, *below]
    if len(below) < 3 or any(has_values(each) or filled(each) != filled(row) or is_setting(each) for each in block):
        return False
    figures = {at for each in above for at, cell in enumerate(each) if kind_of(cell) == "number"}
    is_misplaced = any(all(kind_of(each[at]) == "text" for each in block) for at in figures)
    return filled(row) > 1 and is_misplaced and not any(is_note(each[0]) for each in block)


def _is_data(rows: list[Row]) -> bool:
    """Whether rows with no header of their own are too many and too full to be a file's details."""
    full = (
        filled(row) > 2 or (filled(row) == 2 and has_values(row) and not _is_detail(row))
        for row in rows
        if not is_setting(row)
    )
    return sum(full) > 3


def _are_details(rows: list[Row], headers: list[Row], below: Row) -> bool:
    """Whether the rows above a table are names and values about it, as on a bank's export, and no table."""
    if not headers:
        return not _is_data(rows)
    figures = [row for row in rows if any(kind_of(cell) == "number" for cell in row) and not _is_detail(row)]
    return (
        filled(headers[-1]) <= 2
        and filled(headers[-1]) <= filled(below)
        and (len(figures) < 2 or len(figures) * 2 <= len(rows))
    )


def _is_detail(row: Row) -> bool:
    name = next(filter(None, row))
    return is_setting(row) or bool(label_kind(name) or _DETAIL.search(name))


def _side_by_side(grid: TextGrid) -> list[TextGrid]:
    """Cuts between two tables that each have labels, figures and a header, and that end on different rows."""
    used = [at for at, column in enumerate(grid.columns) if has_cells(column)]
    is_small = len(grid) <= _LONGEST_PAIR and len(used) <= _WIDEST_PAIR
    for place in range(2, len(used) - 1):
        is_parted = used[place] - used[place - 1] > 1
        if is_parted or (is_small and _starts_labels(grid, used[place - 1], used[place])):
            left, right = (grid.only(columns) for columns in (used[:place], used[place:]))
            left, right = left.without(left.blank_rows()), right.without(right.blank_rows())
            if _are_two_tables(left, right, is_parted):
                return [left, *_side_by_side(right)]
    return [grid]


def _starts_labels(grid: TextGrid, before: int, column: int) -> bool:
    rows = grid.only([before, column]).rows(0, 6)
    return any((kind_of(figure), kind_of(label)) == ("number", "text") for figure, label in rows)


def _are_two_tables(left: TextGrid, right: TextGrid, is_parted: bool) -> bool:
    headers, ends, have_totals = [], [], []
    for side in (left, right):
        rows, last = side.rows(0, 8), side.rows(max(len(side) - _SAMPLED_ROWS, 0), len(side))
        at = next((at for at, row in enumerate(rows) if names_over_values(row, rows[at + 1 : at + 4])), None)
        if at is None or not any(map(has_values, last)):
            return False
        data = [row for row in rows[at + 1 :] if has_values(row)]
        if side is right and not all(kind_of(row[0]) in ("text", "date") for row in data[:2]):
            return False
        headers.append({name for name in rows[at][1:] if name})
        ends.append(side.numbers[len(side) - len(last) + max(n for n, row in enumerate(last) if has_values(row))])
        have_totals.append(any(is_total_label(row[0]) for row in last))
    is_dense = right.numbers[-1] - right.numbers[0] < 1.25 * len(right) + 1
    are_alike = headers[0] == headers[1]
    if is_parted:
        return bool(is_dense and (ends[0] != ends[1] or are_alike or all(have_totals)))
    return all(have_totals) or bool(are_alike and ends[0] != ends[1])
