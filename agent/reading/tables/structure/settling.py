"""Decides on the rows that look like totals and do not tie: which leave, which stay, and which to ask about."""

from collections import Counter, defaultdict

import numpy as np

from agent.reading.tables.structure.report import Figures, Report
from agent.reading.tables.structure.total_records import Total, Totals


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
    styles = Counter(total.line.kind for total in found.values() if total.tie)
    if any(total.tie and total.tie.method == "sum" and 0 in total.rows for total in found.values()):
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
        {at: each for at, each in doubtful.items() if _is_open(report, each)},
        totals.counted,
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
    if line.kind == "possible total":
        return is_last and not line.is_like_an_item and _is_large(report, total)
    if not line.label:
        return is_last and len(report) > 3 and _is_large(report, total)
    return mostly_equal(report.figures[line.at], total.expected) and (is_last or line.at == 0)


def mostly_equal(stated: Figures, sums: Figures) -> bool:
    return bool((np.isclose(stated, sums, rtol=1e-9) & (np.abs(stated) >= 20)).mean() >= 0.5)
