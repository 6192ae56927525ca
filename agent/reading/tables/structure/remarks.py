"""Finds the rows with figures that only remark on others: a ratio, a part, an average, or a check under the total."""

import re
from collections.abc import Iterator

import numpy as np

from agent.core.notation.totals import is_bare_total_label
from agent.core.records.files import RowKind
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.structure.evidence import TOTAL_KINDS
from agent.reading.tables.structure.report import LONG, Line, Report
from agent.reading.tables.structure.total_records import Total

_MOST_UNDER_A_TOTAL = 6
_CHECK = re.compile(r"(?i)\b(check|control|difference|differenz|variance|unreconciled|per (gl|bank|ledger))\b")


def remark_rows(report: Report) -> Iterator[int]:
    """Those that their own cells give away, which must not be added into any total."""
    labelled = np.flatnonzero(report.labelled)
    lines = [report.line(int(at)) for at in labelled[labelled >= len(report) - LONG][-500:]]
    found = {line.at for line in lines if line.kind == "part" and line.at and not line.is_like_an_item}
    for line in (line for line in lines if line.kind in (*TOTAL_KINDS, "result") and not line.is_dated):
        at = line.at + 1
        while at < len(report) and _is_statistic(report.line(at), line):
            found.add(at)
            at += 1
    if report.date is not None and len(report) > 3:
        found.update(at for at in (0, len(report) - 1) if report.lacking[at] and _has_its_own_columns(report, at))
    return (at for at in found if report.number(at) not in report.fix.keep_rows)


def _is_statistic(line: Line, total: Line) -> bool:
    pairs = zip(line.cells, total.cells, strict=True)
    are_percents = [cell.endswith("%") for cell, above in pairs if above[-1:].isdigit() and cell]
    return (line.kind == "statistic" or (bool(are_percents) and all(are_percents))) and not line.is_like_an_item


def _has_its_own_columns(report: Report, at: int) -> bool:
    """Whether a row's figures stand where no entry has any, as a statement's opening balance or yearly fees may."""
    used = [column for column in report.amounts if report.line(at).cells[column]]
    is_own = [not report.filled(column)[1:-1].any() for column in used]
    return bool(is_own) and all(is_own) and report.line(at).kind is None


def rows_under_the_total(report: Report, totals: list[Total], leaving: dict[int, RowKind]) -> list[int]:
    """The few rows that follow the total of all the items: a check, a difference, a payment, a printing time."""
    closing = [total for total in totals if total.line.kind in TOTAL_KINDS and total.rows.start < total.line.at]
    if not closing or len(report) - closing[-1].line.at > _MOST_UNDER_A_TOTAL + 1:
        return []
    total, rows, *_ = closing[-1]
    below = [report.line(at) for at in range(total.at + 1, len(report))]
    is_grand = is_bare_total_label(total.label) and "sub" not in total.label.lower()
    is_of_all = not any(report.has_figures[at] and at not in leaving for at in range(rows.start)[-LONG:])
    has_heading = any(not report.has_figures[line.at] and report.has_figures[line.at :].any() for line in below)
    figures = np.nan_to_num(report.figures[total.at :])
    is_checked = any(_CHECK.search(line.label) for line in below) or (figures[1:] == figures[0]).all(axis=1).any()
    if not ((is_grand or is_checked) and is_of_all) or has_heading or any(line.is_like_an_item for line in below):
        return []
    kept = report.fix.keep_rows
    return [line.at for line in below if leaving.get(line.at) != "balance" and report.number(line.at) not in kept]


def rows_under_the_entries(report: Report, leaving: dict[int, RowKind]) -> Iterator[int]:
    """The last rows of a dated table that have a label in place of a date, and nothing else that an entry has."""
    for at in range(len(report) - 1, max(len(report) - 1 - _MOST_UNDER_A_TOTAL, 1), -1):
        if at not in leaving:
            line = report.line(at)
            is_label = line.column == report.date and kind_of(line.label) == "text" and not line.is_dated
            if not is_label or line.has_details or len(report.words) < 2 or report.number(at) in report.fix.keep_rows:
                return
            yield at
