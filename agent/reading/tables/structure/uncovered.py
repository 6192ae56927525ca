"""Looks at the rows that no tie-out covers, which would otherwise be summed under a green badge."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from agent.core.notation.totals import BALANCE_KINDS, is_closing_label
from agent.reading.tables.grid import Mask
from agent.reading.tables.structure.report import LONG, Line, Report
from agent.reading.tables.structure.total_records import Total


class Tail(NamedTuple):
    """The rows after a report's last total or closing balance."""

    leaving: list[int]
    doubtful: list[Line]


def after_the_total(report: Report, totals: list[Total], is_item: Mask) -> Tail:
    """What follows the sum of all the items may be that sum again by department, or the year's, or last month's."""
    sums = [each for each in totals if each.tie and each.tie.method == "sum" and each.rows.start < each.line.at]
    total = next((each for each in reversed(sums) if not is_item[: each.rows.start].any()), None)
    if total is None or not (rows := _items_from(report, total.line.at, is_item)):
        return Tail([], [])
    columns = report.additive & (np.nan_to_num(total.expected) != 0)
    figures = np.nan_to_num(report.figures[rows])
    is_a_recap = bool(columns.any()) and np.allclose(figures.sum(axis=0)[columns], total.expected[columns])
    is_counted = any(rows[0] in each.rows for each in totals if each.tie)
    if is_counted and not is_a_recap:
        return Tail([], [])
    items = np.nan_to_num(report.figures[total.rows.start : total.line.at][is_item[total.rows.start : total.line.at]])
    are_large = len(items) > 2 and bool((np.abs(figures) > np.abs(items).max(axis=0))[:, columns].any(axis=1).all())
    have_gaps = all(report.line(at).lacks_usual for at in rows)
    if have_gaps and (is_a_recap or are_large):
        return Tail([at for at in range(total.line.at + 1, len(report)) if not report.kept[at]], [])
    # Entries may be added under a total, and more may follow a section's.
    is_past_the_end = is_closing_label(total.line.label) and not all(report.line(at).is_like_an_item for at in rows)
    is_open = is_a_recap or are_large or is_past_the_end or (have_gaps and "sub" not in total.line.label.lower())
    return Tail([], list(map(report.line, rows)) if is_open and not is_counted else [])


def after_the_balance(report: Report, balances: list[Line], is_item: Mask) -> Tail:
    """What follows a statement's closing balance is an available balance or a limit, unless it is an entry."""
    if len(balances) < 2 or balances[-1].kind != "closing":
        return Tail([], [])
    last = balances[-1].at
    if not is_item[balances[-2].at : last].any() or not report.has_figures[last + 1 :].all():
        return Tail([], [])  # both head the statement, or another account follows under its name
    below = list(map(report.line, _items_from(report, last, is_item)))
    others = [line for line in below if line.kind not in BALANCE_KINDS]
    doubtful = others if report.date is None or any(line.is_dated for line in others) else []
    return Tail([line.at for line in below if line.kind in BALANCE_KINDS or not doubtful], doubtful)


def _items_from(report: Report, start: int, is_item: Mask) -> list[int]:
    rows = (np.flatnonzero(is_item[start:]) + start).tolist() if len(report) - start <= LONG else []
    return [at for at in rows if not report.kept[at]]


def set_like_totals(report: Report, totals: list[Total], is_item: Mask) -> list[Line]:
    """The few items that have the same gaps as the totals which tie, and are in none of them."""
    tied = [total for total in totals[:LONG] if total.tie and total.line.lacks_usual]
    if not tied:
        return []
    is_left = is_item & report.lacking & ~report.kept
    for total in totals:
        is_left[total.rows.start : total.rows.stop] &= not total.tie
    shapes = Counter(total.line.shape for total in tied)
    lines = [line for at in np.flatnonzero(is_left)[:LONG].tolist() if (line := report.line(at)).shape in shapes]
    return lines if len(lines) <= len(tied) else []
