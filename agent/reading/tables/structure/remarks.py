"""Finds the rows with figures that only remark on others: a ratio, a part, an average, or a check under the total."""

import re
from collections.abc import Iterator

import numpy as np

from agent.core.notation.totals import TOTAL_KINDS, is_bare_total_label, label_kind
from agent.core.records.files import RowKind
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.structure.arithmetic import Tolerance
from agent.reading.tables.structure.report import LONG, Line, Report, has_cents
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
    found.update(_closing_statistics(report))
    if report.date is not None and len(report) > 3:
        found.update(at for at in (0, len(report) - 1) if report.lacking[at] and _has_its_own_columns(report, at))
    return (at for at in found if not report.kept[at])


def _is_statistic(line: Line, total: Line) -> bool:
    pairs = zip(line.cells, total.cells, strict=True)
    are_percents = [cell.endswith("%") for cell, above in pairs if above[-1:].isdigit() and cell]
    return (line.kind == "statistic" or (bool(are_percents) and all(are_percents))) and not line.is_like_an_item


def _closing_statistics(report: Report) -> Iterator[int]:
    """The last rows, if they are labelled as statistics and hold the mean, median or an extreme of those above."""
    end = len(report)
    if "statistic" not in map(label_kind, report.grid.row(end - 1)[:2]):
        return
    while end > 3 and (line := report.line(end - 1)).kind == "statistic" and not line.is_like_an_item:
        end -= 1
    if end == len(report):
        return
    steps = Tolerance.of(report.first_figures).steps
    for column, values in enumerate(report.figures[:end].T):
        if len(values := values[~np.isnan(values)]) and np.abs(values).max() >= 100 * steps[column]:
            known = [values.mean(), np.median(values), values.min(), values.max()]
            if (np.abs(np.subtract.outer(report.figures[end:, column], known)) <= steps[column] * 0.51).any():
                yield from range(end, len(report))
                return


def _has_its_own_columns(report: Report, at: int) -> bool:
    """Whether a row's figures stand where no entry has any, as a statement's opening balance or yearly fees may."""
    used = [column for column in report.amounts if report.line(at).cells[column]]
    is_own = [not report.filled(column)[1:-1].any() for column in used]
    return bool(is_own) and all(is_own) and report.line(at).kind is None


def rows_under_the_total(report: Report, totals: list[Total], leaving: dict[int, RowKind]) -> list[int]:
    """The few rows that follow the total of all the items: a check, a difference, a payment, a printing time."""
    sums = (each for each in totals if each.line.kind in TOTAL_KINDS or (each.tie and each.tie.method == "sum"))
    closing = [total for total in sums if total.rows.start < total.line.at and total.line.kind != "result"]
    if not closing or len(report) - closing[-1].line.at > _MOST_UNDER_A_TOTAL + 1:
        return []
    total, rows, *_ = closing[-1]
    below = [report.line(at) for at in range(total.at + 1, len(report))]
    is_grand = is_bare_total_label(total.label) and "sub" not in total.label.lower()
    is_grand |= not total.kind and report.date is not None and not any(line.is_dated for line in below)
    is_of_all = not any(report.has_figures[at] and at not in leaving for at in range(rows.start)[-LONG:])
    has_heading = any(not report.has_figures[line.at] and report.has_figures[line.at :].any() for line in below)
    figures = np.nan_to_num(report.figures[total.at :])
    is_checked = any(_CHECK.search(line.label) for line in below) or (figures[1:] == figures[0]).all(axis=1).any()
    if not ((is_grand or is_checked) and is_of_all) or has_heading or any(line.is_like_an_item for line in below):
        return []
    return [line.at for line in below if leaving.get(line.at) != "balance" and not report.kept[line.at]]


def rows_under_the_entries(report: Report, leaving: dict[int, RowKind]) -> Iterator[int]:
    """The rows that sum up a table at its end, or an account under its total, and are not set as its entries are."""
    for at in range(len(report) - 1, max(len(report) - 1 - _MOST_UNDER_A_TOTAL, 1), -1):
        if at not in leaving:
            line = report.line(at)
            is_check = at - 1 in leaving and bool(_CHECK.search(line.label)) and not line.is_dated
            if not (_is_out_of_place(report, line) or (is_check and not line.has_details and not report.kept[at])):
                break
            yield at
    for above in leaving if report.date is not None else ():
        for at in range(above + 1, len(report)):
            if at in leaving or report.has_figures[at]:
                break
            if not (_is_out_of_place(report, line := report.line(at)) and any(map(has_cents, line.cells))):
                break
            yield at


def _is_out_of_place(report: Report, line: Line) -> bool:
    """Whether an undated row has a label where entries have a date or a number, and no other words."""
    if report.date is None or line.is_dated or len(report.words) < 2 or report.kept[line.at]:
        return False
    is_label = line.column in report.words and report.kinds[line.column] != "text" and kind_of(line.label) == "text"
    return is_label and not any(char.isalpha() for at in report.words if at != line.column for char in line.cells[at])
