"""Decides whether a tie shows a row to be a total. The less its label says, the more digits must agree."""

import numpy as np

from agent.core.notation.totals import TOTAL_KINDS
from agent.reading.tables.structure.arithmetic import Tally, Tie, telling
from agent.reading.tables.structure.report import Line, Report


def convinces(report: Report, line: Line, tie: Tie, tally: Tally) -> bool:
    stated = report.figures[line.at]
    agreeing = int(np.count_nonzero(tie.columns))
    differing = int(np.count_nonzero(telling(stated) & report.additive & ~tie.columns))
    if line.kind == "named total" or (line.kind in TOTAL_KINDS and line.lacks_required and not line.is_dated):
        is_likely = tie.terms > 1 or tie.digits >= 3 or tie.method == "part"
        return _is_plain_sum(tie) or (agreeing >= differing and is_likely)
    if line.kind in TOTAL_KINDS and (line.is_dated or line.is_like_an_item):  # it may be a sale to Total Wine
        is_sum = tie.method in ("sum", "part", "result") and (tie.terms > 1 or (tie.digits >= 5 and not line.is_dated))
        is_sure = agreeing > differing if line.kind == "total" else not differing and not _repeats_a_term(tie, tally)
        return is_sum and is_sure and _is_unlikely(tie, 5)
    if line.kind in TOTAL_KINDS:
        return (agreeing >= differing or (line.kind == "total" and _is_plain_sum(tie))) and _is_unlikely(tie, 3)
    if line.is_dated:
        return False
    if line.kind == "result" and (line.is_numbered or not line.is_like_an_item or tie.totals):
        is_simple = tie.is_whole and (tie.method != "mixed" or tie.totals >= tie.terms or tie.digits >= 3)
        is_of_a_section = _is_plain_sum(tie) and tie.start > 0 and not report.has_figures[tie.start - 1]
        return (
            agreeing >= differing
            and (tie.terms > 1 or tie.totals > 0 or is_of_a_section)
            and (is_simple or tie.digits >= 5)
        )
    if not stated[tie.columns].any():
        return False
    if line.lacks_usual and not (line.is_numbered and line.label):
        heads_entries = bool(line.label) and line.column == report.date
        # With a name where items have theirs, it could well be an entry that shares the date above it.
        is_named = bool(line.label) and report.kinds[line.column] == "text" and report.share_filled(line.column) > 0.5
        is_likely = tie.terms > 1 and tie.digits >= 4 if is_named else tie.terms > 1 or tie.digits >= 3 or heads_entries
        return agreeing > differing and _is_plain_sum(tie) and is_likely
    if line.is_numbered or line.is_like_an_item or differing or tie.terms < 2 or _repeats_a_term(tie, tally):
        return False
    if np.allclose(2 * tally.figures[tally.at - 1][tie.columns], tie.sums[tie.columns]) and not tie.totals:
        return False  # a stake that doubles
    return tie.is_whole and tie.digits >= _digits_without_a_label(tie, report.grid.printed)


def _is_plain_sum(tie: Tie) -> bool:
    return tie.is_whole and tie.method == "sum"


def _is_unlikely(tie: Tie, digits: int) -> bool:
    """Whether chance is ruled out: by a whole section's sum, or else by that many digits."""
    return _is_plain_sum(tie) or (tie.digits >= digits and (tie.terms > 1 or tie.method == "part"))


def _repeats_a_term(tie: Tie, tally: Tally) -> bool:
    """Whether one of the rows has these figures by itself, as when a payment has cancelled an invoice."""
    rows = tally.figures[max(tie.start, tally.at - 1000) : tally.at]
    return bool(np.isclose(np.abs(rows), np.abs(tie.sums), rtol=1e-12)[:, tie.columns].all(axis=1).any())


def _digits_without_a_label(tie: Tie, printed: bool) -> float:
    if tie.totals >= tie.terms:
        return 3
    if tie.method == "mixed":
        return 7 if tie.totals or printed else np.inf
    if tie.totals:
        return 5
    if tie.method == "difference":  # in a sheet, it is as likely the last of the parts of the first row
        return 7 if printed else np.inf
    return 5 if printed else 6
