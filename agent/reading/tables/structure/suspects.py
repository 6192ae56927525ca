"""Picks the rows that are worth comparing with the sums of others."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from agent.reading.tables.grid import Mask
from agent.reading.tables.structure.report import LONG, Line, Report
from agent.reading.tables.structure.total_records import Total

_LONGEST_STATEMENT = 500  # rows, any of which may be a result
_PATIENCE = 100  # rows of a long table that prove to be items, one after another
END_ROWS = 15  # rows at the end, which are always examined


def suspect_rows(report: Report, is_item: Mask) -> Mask:
    """The rows worth examining. In a plain table there are none, and nothing is added up."""
    found = report.labelled | (report.lacking & is_item) | report.set_aside
    may_be_a_statement = report.date is None and len(report) <= _LONGEST_STATEMENT
    has_layout = found.any() or report.grid.printed or not is_item.all() or report.after_gaps.any()
    if may_be_a_statement and (has_layout or above_indents(report, is_item).any()):
        found = found | is_item
    if report.date is None and len(report) > 3:
        for column in (report.typed[at].values for at in report.amounts if report.typed[at].is_numbers):
            whole, first, last = (value.as_py() or 0 for value in (pc.sum(column), column[0], column[-1]))
            found[0] |= bool(whole) and abs(2 * first - whole) <= 1e-9 * abs(whole)
            found[len(column) - 1] |= 0 < abs(whole) < 3 * abs(last)
    return found & ~report.kept & (is_item | ~report.has_figures)


def examined(report: Report, suspects: Mask, found: dict[int, Total], step: int = 1) -> Iterator[Line]:
    """Each suspect in turn. A long table's blanks, or its many sales to Total Wine, are soon given up on."""
    failures: Counter[bool] = Counter()
    rows = np.flatnonzero(suspects)[::step]
    groups = zip(rows.tolist(), report.labelled[rows].tolist(), report.lacking[rows].tolist(), strict=True)
    for at, labelled, lacking in groups:
        if failures[labelled] < _PATIENCE or (labelled and lacking) or not END_ROWS <= at < len(report) - END_ROWS:
            yield report.line(at)
            failures[labelled] = 0 if at in found or len(report) <= LONG else failures[labelled] + 1


def above_indents(report: Report, rows: Mask) -> Mask:
    """Those of the rows whose label is followed by a more indented one."""
    found = np.zeros(len(report), dtype=bool)
    if report.words and len(report) <= _LONGEST_STATEMENT:
        labels = pc.fill_null(report.grid.columns[report.words[0]], "")
        indents = np.asarray(pc.subtract(pc.utf8_length(labels), pc.utf8_length(pc.utf8_ltrim_whitespace(labels))))
        found[:-1] = rows[:-1] & (np.diff(indents) > 0) & (report.kinds[report.words[0]] == "text")
    return found
