"""Cuts a grid down to its table: named columns, and the rows that are data."""

from dataclasses import dataclass, field, replace
from itertools import repeat, takewhile

import numpy as np
import pyarrow.compute as pc

from agent.core.display.wording import counted
from agent.core.errors import UnreadableError, UserError
from agent.core.notation.totals import is_total_label
from agent.core.records.files import RowKind, SetAsideRow, TableFix
from agent.reading.tables.grid import Indexes, Mask, Row, TextGrid, filled, has_cells, is_blank, text_of
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.layout.column_names import distinct_names, join_header
from agent.reading.tables.layout.header import BodySample, count_details, find_header
from agent.reading.tables.layout.non_data_rows import foot_rows, is_note, repeated_headers, ruled_rows
from agent.reading.tables.wording import joined, listed, quoted, rows_named

_MOST_QUOTED_ROWS = 8
_STRAYS: dict[str, RowKind] = {
    "repeating the header": "repeated header",
    "details of the columns": "remark",
    "remarks below the table": "remark",
}


@dataclass(frozen=True)
class TrimmedGrid:
    """The rows under a table's header, the names of its columns, and what was left out."""

    grid: TextGrid
    names: list[str]
    notes: list[str] = field(default_factory=list)
    set_aside: list[SetAsideRow] = field(default_factory=list)
    header: list[int] = field(default_factory=list)  # its rows' numbers
    unnamed: frozenset[int] = frozenset()  # the columns that the header does not name


def trim(grid: TextGrid, fix: TableFix) -> TrimmedGrid | None:
    """Finds the header, and leaves out titles, remarks and blank rows. None if nothing is left."""
    grid = grid.without(grid.blank_rows())
    ruled = ruled_rows(grid)
    rules, grid = grid.numbers[ruled], grid.without(ruled)
    if not len(grid):
        return None
    body = BodySample.of(grid)
    given = grid.header if fix.header_row is None else fix.header_row
    header = find_header(grid, body) if given is None else _chosen_header(grid, given)
    names, data = join_header(grid, header), grid.between(header.stop, len(grid))

    repeats = repeated_headers(data, grid.rows(header.start, header.stop))
    details = np.zeros(len(data), dtype=bool)
    details[: count_details(data.rows(0, 25), body) if header and not grid.printed else 0] = True
    heading = _has_first_heading(grid, header, repeats)
    notes = _header_notes(grid, header, header.start - heading)
    dropped = np.zeros(len(data), dtype=bool)
    aside: list[tuple[int, Row, RowKind]] = []
    for (what, kind), mask in zip(_STRAYS.items(), (repeats, details, foot_rows(data, body)), strict=True):
        if mask.any() and (mask := mask & ~dropped & ~np.isin(data.numbers, fix.keep_rows)).any():
            numbers, rows = data.numbers[mask].tolist(), [data.row(int(at)) for at in np.flatnonzero(mask)]
            notes.append(f"Set aside {rows_named(numbers)} as {what}: {_quote_rows(rows)}.")
            dropped, aside = dropped | mask, [*aside, *zip(numbers, rows, repeat(kind))]
    notes += [] if grid.printed else _gap_notes(data.numbers, dropped, rules)
    if heading:
        above = np.arange(header.stop) != header.start - 1
        data, dropped = grid, np.concatenate([above, dropped])
    data = _fill_merged(data.without(dropped), body, notes)

    used = [at for at, column in enumerate(data.columns) if names[at] or has_cells(column)]
    if header and grid.line_widths:
        width = max(grid.line_widths.get(int(grid.numbers[at]), len(names)) for at in header)
        names = _check_overflow(data, names, width, used, notes)
    if header:
        data, used = _with_labels_in_one_column(data, list(takewhile(lambda at: not names[at], used)), used)
    stand_in = "Unnamed: {position}" if header and not grid.printed else "column_{number}"
    names = [names[at] for at in used]
    unique = distinct_names(
        ["label", *names[1:]] if grid.printed and names and _needs_label(names, body) else names, stand_in
    )
    if renamed := [new for old, new in zip(names, unique, strict=True) if old and old != new]:
        notes.append(f"Renamed repeated column names to {listed(renamed)}.")
    set_aside = [
        SetAsideRow(
            row=n,
            label=text_of(row),
            cells={name: row[at] or None for name, at in zip(unique, used, strict=True)},
            kind=kind,
        )
        for n, row, kind in aside
    ]
    unnamed = frozenset(at for at, name in enumerate(names) if not name)
    numbers = grid.numbers[header.start : header.stop].tolist()
    return TrimmedGrid(data.only(used), unique, notes, set_aside, numbers, unnamed) if used else None


def _has_first_heading(grid: TextGrid, header: range, repeats: Mask) -> bool:
    """Whether the line above the header names a group of rows, as the line above the header's first repeat does."""
    if not header.start or not repeats.any() or not (again := int(repeats.argmax())):
        return False
    first, second = grid.row(header.start - 1), grid.row(header.stop + again - 1)
    return filled(first) == filled(second) == 1 and first != second and not is_note(text_of(second).lstrip("#"))


def _with_labels_in_one_column(data: TextGrid, unnamed: list[int], used: list[int]) -> tuple[TextGrid, list[int]]:
    """Joins unnamed first columns that only indent the labels, a column for each level. Also gives the columns left."""
    if len(unnamed) < 2 or len(unnamed) == len(used):
        return data, used
    columns = [data.columns[at] for at in unnamed]
    if np.sum([~is_blank(column) for column in columns], axis=0).max() > 1:
        return data, used
    if not all(kind_of(column.drop_null()[0].as_py().strip()) == "text" for column in columns):
        return data, used
    labels = pc.coalesce(
        *(
            pc.if_else(is_blank(column), None, pc.utf8_replace_slice(column, 0, 0, "    " * level))
            for level, column in enumerate(columns)
        )
    )
    joined_columns = [labels if at == unnamed[0] else column for at, column in enumerate(data.columns)]
    return replace(data, columns=joined_columns), [at for at in used if at not in unnamed[1:]]


def _gap_notes(rows: Indexes, dropped: Mask, rules: Indexes) -> list[str]:
    """Notes on what lay between the rows of data. The gap above a remark is not among them."""
    data = rows[: len(rows) - int(dropped[::-1].argmin())] if dropped.any() else rows
    notes = [f"Skipped the ruled lines in {rows_named(rules.tolist())}."] if len(rules) else []
    if len(data):
        blanks = data[-1] - data[0] + 1 - len(data) - np.count_nonzero((rules > data[0]) & (rules < data[-1]))
        notes += [f"Skipped {counted(int(blanks), 'blank row')}."] if blanks else []
    return notes


def _needs_label(names: list[str], body: BodySample) -> bool:
    return not names[0] and body.kinds[body.first_column] == "text"


def _chosen_header(grid: TextGrid, number: int) -> range:
    if number == 0:
        return range(0)
    at = int(np.searchsorted(grid.numbers, number))
    if at == len(grid) or grid.numbers[at] != number:
        raise UserError(f"{grid.name} has nothing in row {number}. Give the header's row, or 0 if there is none.")
    return range(at, at + 1)


def _header_notes(grid: TextGrid, header: range, titles: int) -> list[str]:
    notes = []
    if titles:
        numbers = grid.numbers[:titles].tolist()
        notes.append(f"Skipped {rows_named(numbers)} above the table: {_quote_rows(grid.rows(0, titles))}.")
    if not header:
        notes.append("Found no header row, so the columns are numbered.")
    elif len(header) > 1:
        notes.append(f"Joined {rows_named(grid.numbers[header.start : header.stop].tolist())} into the column names.")
    return notes


def _quote_rows(rows: list[Row]) -> str:
    texts = list(dict.fromkeys(map(text_of, rows)))
    return joined([quoted(text, 100) for text in texts[:_MOST_QUOTED_ROWS]], len(texts), _MOST_QUOTED_ROWS)


def _fill_merged(grid: TextGrid, body: BodySample, notes: list[str]) -> TextGrid:
    """Repeats a label that is merged down several rows in each. An amount is not, for it would be summed twice."""
    sources: dict[int, np.ndarray] = {}
    for merge in grid.merges:
        if merge.bottom > merge.top and merge.left < len(grid.columns):
            start, stop = np.searchsorted(grid.numbers, [merge.top, merge.bottom + 1])
            if stop - start > 1 and grid.numbers[start] == merge.top and body.kinds[merge.left] != "number":
                if merge.left not in sources:
                    sources[merge.left] = np.arange(len(grid))
                sources[merge.left][start:stop] = start
    if sources:
        notes.append("Repeated each label that is merged down several rows in all of them.")
    columns = [column.take(sources[at]) if at in sources else column for at, column in enumerate(grid.columns)]
    return replace(grid, columns=columns)


def _check_overflow(data: TextGrid, names: list[str], width: int, used: list[int], notes: list[str]) -> list[str]:
    """Refuses rows with more values than names, unless the extra one is R's row name. Gives the names to use."""
    if not used or used[-1] < width:
        return names
    overflowing = ~replace(data, columns=data.columns[width:]).blank_rows()
    first = data.columns[0][:100].to_pylist()
    numbered = first == [str(number) for number in range(1, len(first) + 1)]
    named_rows = numbered or (data.usual_decimal is None and len(set(first)) == len(first))
    if used[-1] == width and len(data) > 1 and overflowing.all() and named_rows:
        notes.append("The header is one name short, so the first column was taken for row names.")
        return ["", *names[:-1]]
    for at in map(int, np.flatnonzero(overflowing)):
        extra = data.row(at)[width:]
        if not is_total_label(text_of(extra)):  # as Google Analytics marks its total
            raise UnreadableError(
                f"{data.name}, line {data.numbers[at]} has {width + filled(extra)} values but the header has {width}. "
                "Put quotes around any value that holds the separator, or name the extra column."
            )
    return names
