"""Asks about the rows that stay in a table though they may be totals or balances."""

from typing import NamedTuple

import numpy as np

from agent.core.records.files import ColumnFix, Doubt, RowFix, TieOut
from agent.reading.tables.grid import Mask
from agent.reading.tables.structure.report import Line, Report
from agent.reading.tables.structure.tie_outs import called, differences, missed_columns, short_label
from agent.reading.tables.structure.total_records import Total
from agent.reading.tables.wording import listed, rows_named

_MOST_ASKED = 1000  # rows
_END_ROWS = 3


class Question(NamedTuple):
    doubt: Doubt
    warning: TieOut  # which stands until the doubt is answered


def about_totals(report: Report, doubtful: list[Total]) -> Question | None:
    if not doubtful:
        return None
    first, lines = doubtful[0], [total.line for total in doubtful]
    equal = np.isclose(report.figures[first.line.at], first.expected, rtol=1e-9)
    adds_up = bool(first.tie) or (equal.mean() >= 0.5 and first.line.kind != "total")
    if len(doubtful) > 1:
        why = "though each can be worked out from other rows" if adds_up else "since they do not tie"
        return _question(report, lines, f"as data, {why}. Are they totals?")
    if adds_up:
        return _question(report, lines, "as data, though it equals the sum of other rows. Is it a total?")
    how = differences(report, first, missed_columns(report, first) & ~equal)
    return _question(report, lines, f"as data, since it does not tie{how and ': '}{how}. Is it a total?")


def about_balances(report: Report, lines: list[Line]) -> Question | None:
    if len(lines) == 1:
        return _question(report, lines, "as data, since nothing shows it to be a balance. Is it one?")
    why = "as data, though they may be where the other rows start and end. Are they balances?"
    return _question(report, lines, why) if lines else None


def about_uncovered(report: Report, lines: list[Line]) -> Question | None:
    what = "Should they be left out of sums?" if len(lines) > 1 else "Should it be left out of sums?"
    why = f"as data, though no printed total or balance counts {'them' if len(lines) > 1 else 'it'}."
    return _question(report, lines, f"{why} {what}") if lines else None


def about_odd_ends(report: Report, is_item: Mask) -> Question | None:
    """Asks about a few rows at the table's ends that lack the date, or the number, that all the others have.

    With no dates to go by, they must also be larger than all the others.
    """
    if not 0 < np.count_nonzero(odd := report.lacking & is_item) * 2 < is_item.sum() - 1:
        return None
    items = np.flatnonzero(is_item)
    if odd[items[1:-_END_ROWS]].any() or (np.diff(odd[items[1:][-_END_ROWS:]].astype(int)) < 0).any():
        return None
    lines = [report.line(int(at)) for at in np.flatnonzero(odd & ~report.kept)]
    if report.date is None:
        sizes = np.abs(np.nan_to_num(report.figures[:, report.additive]))
        largest = sizes[is_item & ~odd].max(axis=0)
        lines = [line for line in lines if (sizes[line.at] > 1.5 * largest).mean() > 0.5]
    else:
        lines = [line for line in lines if not line.cells[report.date]]
    what = "Are they totals or balances?" if len(lines) > 1 else "Is it a total or a balance?"
    gap = "a gap" if report.date is None else "no date"
    return _question(report, lines, f"as data, with {gap} where every other row has a value. {what}") if lines else None


def _question(report: Report, lines: list[Line], rest: str) -> Question:
    numbers = [report.number(line.at) for line in lines[:_MOST_ASKED]]
    labels = listed(list(dict.fromkeys(line.label for line in lines)))
    question = f"Kept {f'{rows_named(numbers)} ({labels})' if len(lines) > 1 else called(report, lines[0])} {rest}"
    choices: dict[str, ColumnFix | RowFix] = {"Yes, set aside": "set-aside", "No, keep as data": "keep"}
    doubt = Doubt(column=report.names[lines[0].column], question=question, choices=choices, rows=numbers)
    return Question(doubt, TieOut(subject=short_label(lines[0]), ties=False, detail=question))
