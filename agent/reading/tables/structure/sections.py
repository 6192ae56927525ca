"""Finds the rows that have words and no figures, and makes columns of those that are headings."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from agent.core.notation.totals import TOTAL_KINDS, subject_of
from agent.reading.tables.grid import Edits, Mask, filled, is_blank, text_of
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.structure.report import LONG, Line, Report
from agent.reading.tables.structure.total_records import Total

_MOST_LEVELS = 8
_OPEN_HEADINGS = 20  # how far back a total's heading is sought


class Section(NamedTuple):
    rows: range
    name: str


def wordy_lines(report: Report, rows: Mask, totals: list[Total]) -> list[Line]:
    """Those of the rows that have no figure and no date, and either few cells or a name that a total repeats."""
    lines = {line.at: line for line in _sparse_lines(report, rows, bool(totals))}
    if subjects := {subject_of(total.line.label) for total in totals[:LONG]} - {""}:
        others = (report.line(at) for at in np.flatnonzero(rows)[:LONG].tolist() if at not in lines)
        blank = (line for line in others if not line.is_dated and not any(line.cells[at] for at in report.amounts))
        lines |= {line.at: line for line in blank if subjects & _subjects(report, line)}
    return [lines[at] for at in sorted(lines)]


def _subjects(report: Report, line: Line) -> set[str]:
    """What a total may call a heading: by all its words, or by one cell, such as the name beside a number."""
    return {subject_of(text) for text in (_name(report, line), *line.cells) if text}


def _sparse_lines(report: Report, rows: Mask, has_totals: bool) -> list[Line]:
    if not report.words:
        return []
    if report.date is not None and rows.any():
        column = report.typed[report.date].values
        if pa.types.is_temporal(column.type):
            rows = rows & np.append(np.asarray(column.is_null()), np.ones(len(report) - len(column), dtype=bool))
    if np.count_nonzero(rows) > LONG and not has_totals and not rows[:_OPEN_HEADINGS].any():
        return []  # amounts that are simply missing
    most = max(1, (len(report.words) + 1) // 2) + (report.date is not None)
    if rows.any() and len(report.words) > most:
        rows = rows & (np.sum([~is_blank(report.grid.columns[at]) for at in report.words], axis=0) <= most)
    lines = (report.line(int(at)) for at in np.flatnonzero(rows)[: None if has_totals else 20 * LONG])
    return [line for line in lines if _is_wordy(report, line)]


def _is_wordy(report: Report, line: Line) -> bool:
    """Dashes or "TBD" under the amounts mark an item whose figures are missing."""
    has_placeholders = any(line.cells[at] and kind_of(line.cells[at]) == "blank" for at in report.amounts)
    is_full = line.is_like_an_item or (
        filled(line.cells) > 1 and any(line.cells[at] for at in report.amounts) and report.date is None
    )
    return kind_of(line.label) != "number" and not (has_placeholders or line.is_dated or is_full)


def find_sections(report: Report, lines: list[Line], totals: list[Total]) -> tuple[list[Line], list[Section]]:
    """The lines that are headings, and the rows that stand under each heading or each parent with figures."""
    ends = _closed_by(report, lines, totals)
    mostly_closed = len(ends) * 2 >= len(lines) > 0
    is_pattern = _is_pattern(report, lines) or report.grid.printed or bool(ends)
    last_figure = len(report) - 1 - int(report.has_figures[::-1].argmax())
    headings = [
        line
        for line in lines
        if line.at in ends
        or (line.at < last_figure and _stands_out(report, line))
        or (line.at < last_figure and is_pattern and not (mostly_closed and _is_among_items(report, line, totals)))
    ]
    sections = [Section(range(line.at, ends[line.at]), _name(report, line)) for line in headings if line.at in ends]
    for place, line in enumerate(headings):
        if line.at not in ends and (not mostly_closed or _stands_out(report, line) or _is_outer(line, ends)):
            sections.append(
                Section(range(line.at, _open_end(report, headings, place, ends, totals)), _name(report, line))
            )
    return headings, [*sections, *_parents(report, totals)]


def _name(report: Report, line: Line) -> str:
    """The line's words: an account's number and its name, say."""
    return text_of([cell for at, cell in enumerate(line.cells) if at in report.words or at == line.column]).rstrip(":")


def _closed_by(report: Report, lines: list[Line], totals: list[Total]) -> dict[int, int]:
    """The row of the total that closes each heading: by naming it, or by adding up just the rows under it."""
    ends: dict[int, int] = {}
    still_open, waiting = list[Line](), lines[::-1]
    for line, rows, tie, _ in totals:
        while waiting and waiting[-1].at < line.at:
            still_open.append(waiting.pop())
        if rows.start > line.at or not still_open:
            continue
        subject, near = subject_of(line.label), still_open[: -_OPEN_HEADINGS - 1 : -1]
        heading = next((each for each in near if subject and subject in _subjects(report, each)), None)
        inner = still_open[-1]
        if heading is None and tie and tie.method == "sum" and line.kind != "result":
            starts_there = not report.has_figures[min(inner.at, rows.start) : max(inner.at, rows.start)].any()
            names_first = subject and subject in (subject_of(cell) for cell in report.grid.row(rows.start))
            is_all = line.at == totals[-1].line.at and len(lines) == 1 and not subject
            heading = inner if starts_there and not names_first and not is_all else None
        if heading:
            ends[heading.at] = line.at
            del still_open[still_open.index(heading) :]
    return ends


def _is_pattern(report: Report, lines: list[Line]) -> bool:
    """Whether such lines divide up the whole table, as people who have not paid would not."""
    if len(lines) < 2 or lines[0].at > 0:
        return False
    return all(line.lacks_usual for line in lines) or len(report) >= 3 * len(lines) and lines[-1].at < len(report) - 1  # noqa: RUF021


def _stands_out(report: Report, line: Line) -> bool:
    """Whether a line is set as no item is: in another column, after a gap, before an indent, or with a colon."""
    is_misplaced = report.kinds[line.column] != "text" or report.share_filled(line.column) < 0.1
    below = min(line.at + 1, len(report) - 1)
    is_outdented = report.grid.indent(below, line.column) > report.grid.indent(line.at, line.column)
    is_apart = report.after_gaps[line.at] or (line.at == 0 and report.after_gaps[below])
    return bool(is_misplaced or is_outdented or is_apart or line.label.endswith(":"))


def _is_among_items(report: Report, line: Line, totals: list[Total]) -> bool:
    """Whether it has items on both sides, as an account with no figures this month has."""
    place = bisect_left(totals, line.at - 1, key=lambda total: total.line.at)
    has_total_beside = any(abs(total.line.at - line.at) == 1 for total in totals[place : place + 2])
    return line.at > 0 and bool(report.has_figures[[line.at - 1, line.at + 1]].all()) and not has_total_beside


def _is_outer(line: Line, ends: dict[int, int]) -> bool:
    return line.label.isupper() and line.at + 1 in ends


def _open_end(report: Report, headings: list[Line], place: int, ends: dict[int, int], totals: list[Total]) -> int:
    """Where the rows under a heading stop if no total closes it: at its like, or at a total of more than it."""

    def rank(n: int) -> tuple[int, int, int]:
        line, above = headings[n], 0
        while n + above + 1 < len(headings) and headings[n + above + 1].at == line.at + above + 1:
            above += 1
        return 0 if report.grid.printed else -line.column, -report.grid.indent(line.at, line.column), above

    at, own = headings[place].at, rank(place)
    stop = next((headings[n].at for n in range(place + 1, len(headings)) if rank(n) >= own), len(report))
    first, last = (bisect_left(totals, row, key=lambda total: total.line.at) for row in (at, stop))
    around = (
        total.line.at
        for total in totals[first:last]
        if total.rows.start < at and report.has_figures[total.rows.start : at].any()
    )
    return next(around, stop)


def _parents(report: Report, totals: list[Total]) -> Iterator[Section]:
    """The sections that a row with figures names: a total above its items, or an account that its total names."""
    for total in totals:
        line, rows, tie, _ = total
        if tie and rows.start > line.at and line.kind not in (*TOTAL_KINDS, "result") and line.label:
            yield Section(range(line.at, rows.stop), _name(report, line))
        elif named := _naming_cell(report, total):
            below = report.grid.row(rows.start + 1)[named[0]]
            if below and below != named[1]:
                yield Section(rows, named[1])


def _naming_cell(report: Report, total: Total) -> tuple[int, str] | None:
    """The cell of the first of a total's rows that the total's label names."""
    rows, subject = total.rows, subject_of(total.line.label)
    if not (total.tie and total.tie.method != "part" and subject and len(rows) > 1 and report.has_figures[rows.start]):
        return None
    cells = enumerate(report.grid.row(rows.start))
    return next(((at, cell) for at, cell in cells if subject_of(cell) == subject and cell != total.line.label), None)


def labels_repeated(report: Report, totals: list[Total]) -> Edits:
    """A group's name on each of its rows, where a pivot table prints it on the first alone."""
    edits = defaultdict[int, dict[int, str]](dict)
    for total in totals:
        named = _naming_cell(report, total)
        if named and is_blank(report.grid.columns[named[0]][total.rows.start + 1 : total.rows.stop]).all():
            edits[named[0]].update(dict.fromkeys(total.rows, named[1]))
    return edits


def section_columns(sections: list[Section], kept: Mask) -> list[pa.ChunkedArray]:
    """A column for each level of sections, the outermost first, with a cell for each row that is kept."""
    if not sections:
        return []
    sections = sorted(sections, key=lambda section: (section.rows.start, -section.rows.stop))
    depths, levels = np.zeros(len(kept), np.int64), list[np.ndarray]()
    for place, (rows, _) in enumerate(sections):
        depth = int(depths[rows.start])
        if depth == len(levels):
            levels.append(np.full(len(kept), -1))
        if depth < _MOST_LEVELS:
            levels[depth][rows.start : rows.stop] = place
            depths[rows.start : rows.stop] = depth + 1
    names = pa.array([section.name for section in sections], pa.string())
    picks = (level[kept] for level in levels)
    return [pa.chunked_array([names.take(pa.array(each, mask=each < 0))]) for each in picks if (each >= 0).any()]
