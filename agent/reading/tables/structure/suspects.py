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
    found = report.labelled | (report.lacking & is_item) | report.rows_numbered(report.fix.set_aside_rows)
    if report.date is None and len(report) <= _LONGEST_STATEMENT:
        figures = np.nan_to_num(report.figures)
        follows_its_sum = (np.isclose(np.cumsum(figures, axis=0), 2 * figures, rtol=1e-9) & (figures != 0))[2:].any()
        if (
            found.any()
            or report.grid.printed
            or follows_its_sum
            or not is_item.all()
            or report.after_gaps.any()
            or above_indents(report, is_item).any()
        ):
            found = found | is_item
    if report.date is None and len(report) > 3:
        for column in (report.typed[at].values for at in report.amounts if report.typed[at].is_numbers):
            half = (pc.sum(column).as_py() or 0) / 2
            for at in (0, len(column) - 1):
                found[at] |= bool(half) and abs((column[at].as_py() or 0) - half) <= 1e-9 * abs(half)
    return found & ~report.rows_numbered(report.fix.keep_rows) & (is_item | ~report.has_figures)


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
