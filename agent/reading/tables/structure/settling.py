"""Decides on the rows that look like totals and do not tie: which leave, which stay, and which to ask about."""

from collections import Counter, defaultdict

import numpy as np

from agent.core.notation.totals import TOTAL_WORDS, subject_of
from agent.reading.tables.structure.arithmetic import Tie, Tolerance, telling
from agent.reading.tables.structure.report import Figures, Line, Report
from agent.reading.tables.structure.total_records import Total, Totals
from agent.reading.tables.types.column_meanings import meaning_of


def settled(report: Report, totals: Totals) -> Totals:
    """Decides on the rows that did not tie, by what the report's other rows show of how it writes totals."""
    found = totals.found
    doubtful = {at: total for at, total in totals.doubtful.items() if at not in totals.counted}
    alike = defaultdict(list)
    for total in (*found.values(), *doubtful.values()):
        if total.line.kind in ("total", "possible total") or not total.line.label:
            alike[total.line.label].append(total)
    for group in alike.values():  # Rows with one label are all totals, or none is.
        ties = sum(total.tie is not None for total in group)
        for total in group:
            if ties * 2 >= len(group):
                found[total.line.at] = doubtful.pop(total.line.at, total)
            elif total.tie and total.line.is_like_an_item:
                doubtful[total.line.at] = found.pop(total.line.at)._replace(tie=None)
    if len(found) == 1 and (only := next(iter(found.values()))).tie and could_be_a_name(report, only.line, only.tie):
        doubtful[only.line.at] = found.pop(only.line.at)
    tied = [total for total in found.values() if total.tie]
    styles = Counter(total.line.kind for total in tied)
    if any(total.tie and total.tie.method == "sum" and 0 in total.rows for total in tied):
        doubtful.pop(0, None)  # it equals the rest, but a total counts it among them
    for at, (line, *_) in list(doubtful.items()):
        is_usual = line.kind == "possible total" and styles[line.kind] > 1 and _is_large(report, doubtful[at])
        is_expected = bool(styles) and (
            (line.kind == "total" and bool(line.label)) or (line.kind == "result" and at - 1 in found)
        )
        if (is_usual or is_expected or _is_unnamed_end(report, doubtful[at])) and not line.is_like_an_item:
            found[at] = doubtful.pop(at)
    return Totals(
        dict(sorted(found.items())),
        {at: each for at, each in doubtful.items() if _is_open(report, each) or _is_a_loose_result(each, tied)},
        totals.counted,
    )


def could_be_a_name(report: Report, line: Line, tie: Tie) -> bool:
    """Whether a row such as "Total Fitness" lacks nothing, names no kind of amount, and ties by a digit or two."""
    if line.kind != "possible total" or line.lacks_usual or tie.digits >= 3 or line.label.split()[-1].islower():
        return False
    closes_the_table = line.at == len(report) - 1 and not TOTAL_WORDS.isdisjoint(line.label.casefold().split())
    subject = subject_of(line.label)
    return not (closes_the_table or meaning_of(subject) or any(subject == subject_of(name) for name in report.names))


def nearly_the_total(report: Report, line: Line, items: Figures) -> bool:
    """Whether a row could be those items' total gone wrong: it dwarfs each, and is near their sum or leaves one out."""
    stated = report.figures[line.at]
    columns = telling(stated) & report.additive
    if len(items) < 4 or line.is_like_an_item or not columns.any():
        return False
    tolerance, items = Tolerance.of(report.first_figures), np.nan_to_num(items)
    missed = items.sum(axis=0) - stated
    left_out = (tolerance.agrees(items, missed) & columns).any(axis=0) & (np.abs(items) < np.abs(stated)).all(axis=0)
    dwarfs = np.abs(stated) >= 1.5 * np.abs(items).max(axis=0)
    is_near = np.abs(missed) <= np.abs(stated) * (0.1 if np.count_nonzero(columns) > 1 else 0.05)
    return bool((dwarfs & is_near)[columns].all()) or tolerance.digits(stated, left_out) >= 4


def _is_a_loose_result(result: Total, tied: list[Total]) -> bool:
    """Whether a row with a result's label follows totals that tie, and no later one uses it as it would an item."""
    at = result.line.at
    is_used = any(at in total.rows[1:] for total in tied)
    return (
        result.line.kind == "result"
        and not result.line.is_dated
        and not is_used
        and any(total.line.at < at for total in tied)
    )


def _is_unnamed_end(report: Report, total: Total) -> bool:
    """Whether the last row has no words and outweighs all the others together, as the total of a longer list would."""
    line, is_positive = total.line, total.expected > 0
    if line.label or line.has_details or line.at < max(len(report) - 1, 5):
        return False
    outweighs = (report.figures[line.at] > total.expected)[is_positive & report.additive]
    return total.rows.start == 0 and bool(outweighs.sum() * 2 > len(outweighs))


def _is_large(report: Report, total: Total) -> bool:
    """Whether its figures are near enough to the sums, or above them, to be a total that is wrong."""
    return bool((np.abs(report.figures[total.line.at]) >= 0.8 * np.abs(total.expected))[total.expected != 0].any())


def _is_open(report: Report, total: Total) -> bool:
    """Whether only the user can say what the row is."""
    line, is_last = total.line, total.line.at == len(report) - 1
    if line.kind == "total" and line.label:
        return is_last or not line.is_dated
    stated = report.figures[line.at]
    if line.kind == "possible total":
        is_near = len(total.rows) > 1 and (np.abs(stated - total.expected) < 0.1 * np.abs(stated)).mean() >= 0.5
        return bool(total.tie) or (not line.is_like_an_item and bool(is_near or (is_last and _is_large(report, total))))
    if not line.label:
        return is_last and len(report) > 3 and _is_large(report, total)
    if mostly_equal(stated, total.expected):
        return is_last or line.at == 0
    return is_last and not line.is_dated and (not line.kind or nearly_the_total(report, line, report.figures[:-1]))


def mostly_equal(stated: Figures, sums: Figures) -> bool:
    return bool((np.isclose(stated, sums, rtol=1e-9) & (np.abs(stated) >= 20)).mean() >= 0.5)
