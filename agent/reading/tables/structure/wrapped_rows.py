"""Joins the rows of an entry whose text takes several."""

from collections import defaultdict

import numpy as np

from agent.reading.tables.grid import Edits, Mask
from agent.reading.tables.structure.report import Line, Report


def later_lines(report: Report, lines: list[Line], is_item: Mask) -> tuple[list[int], Edits]:
    """The lines that only go on with the text of the entry above, and that entry's text with theirs."""
    wrapped, edits = list[int](), defaultdict[int, dict[int, str]](dict)
    first = report.words[0] if report.words else 0
    is_keyed = report.date is not None or report.share_filled(first) == 1
    heading_columns = {line.column for line in lines if line.at == 0}
    entries: dict[int, int] = {}
    for line in lines:
        entry = entries.get(line.at - 1, line.at - 1)
        columns = [at for at, cell in enumerate(line.cells) if cell]
        follows = entry >= 0 and is_item[entry] and not report.after_gaps[line.at]
        fits = all(report.kinds[at] == "text" and report.share_filled(at) > 0 for at in columns)
        if is_keyed and follows and fits and first not in columns and not heading_columns & set(columns):
            entries[line.at] = entry
            wrapped.append(line.at)
            for at in columns:
                edits[at][entry] = f"{edits[at].get(entry) or report.grid.row(entry)[at]} {line.cells[at]}".strip()
    return wrapped, edits


def first_lines(report: Report, spare: Mask, is_item: Mask) -> tuple[list[int], Edits]:
    """The dated rows whose amount stands on the undated row below, where most do, and those rows with their text."""
    edits = defaultdict[int, dict[int, str]](dict)
    if report.date is None or report.date != report.words[0] or not spare.any():
        return [], edits
    is_dated = report.filled(report.date)
    rows = np.flatnonzero((spare & is_dated)[:-1] & (is_item & ~is_dated)[1:]).tolist()
    if len(rows) < 2 or len(rows) * 2 < np.count_nonzero(is_dated):
        return [], edits
    for at in rows:
        upper, lower = report.grid.rows(at, at + 2)
        for column in report.words:
            both = (
                [upper[column], lower[column]] if report.kinds[column] == "text" else [upper[column] or lower[column]]
            )
            edits[column][at + 1] = " ".join(both).strip()
    return rows, edits
