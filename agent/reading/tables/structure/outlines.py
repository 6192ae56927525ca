"""Finds a pivot table's outline, in which each group's row holds the sum of the rows under it and has no other mark."""

from collections.abc import Iterator

import numpy as np

from agent.reading.tables.grid import Indexes, Mask
from agent.reading.tables.structure.arithmetic import Tie, Tolerance
from agent.reading.tables.structure.report import LONG, Figures, Report
from agent.reading.tables.structure.total_records import Total

_DEEPEST = 3  # levels under a group
_FEWEST_DIGITS = 5  # in all the groups of several rows, unless a grand total bears them out

Group = tuple[int, int]  # its own row, and where its rows stop


def outline_totals(report: Report, is_item: Mask) -> Iterator[Total]:
    """Each group's row and the rows under it, if all the rows fall into groups."""
    if len(report) > LONG or {report.kinds[at] for at in report.words} != {"text"} or len(report.words) > _DEEPEST + 1:
        return
    rows: Indexes = np.flatnonzero(is_item)
    if len(report.words) > 1 and not report.lacking[rows].any():  # a column for each level leaves gaps
        return
    closing = report.line(len(report) - 1).kind in ("total", "named total") and is_item[-1]
    rows = rows[: len(rows) - closing]
    if len(rows) < 4 or any(report.line(int(at)).kind == "result" for at in rows[report.labelled[rows]]):
        return
    figures, tolerance = np.nan_to_num(report.figures[rows]) * report.additive, Tolerance.of(report.figures)
    for depth in range(_DEEPEST, 0, -1):
        groups = _groups(figures, tolerance, 0, len(rows), depth)
        if not groups or groups[0][1] == len(rows):
            continue
        sums = np.unique(figures[[at for at, _ in groups if (figures[at] != figures[at + 1]).any()]], axis=0)
        digits = sum(tolerance.digits(each, each != 0) for each in sums)
        grand = np.nan_to_num(report.figures[-1]) * report.additive * (depth + 1)
        if digits >= _FEWEST_DIGITS or (
            closing and digits and tolerance.agrees(grand, figures.sum(axis=0), len(rows)).all()
        ):
            for at, stop in groups:
                tie = Tie(int(rows[at]) + 1, "sum", figures[at], figures[at] != 0, stop - at - 1, digits, True)
                if not report.kept[rows[at]]:
                    yield Total(report.line(int(rows[at])), range(tie.start, int(rows[stop - 1]) + 1), tie, tie.sums)
            return


def _groups(figures: Figures, tolerance: Tolerance, start: int, stop: int, depth: int) -> list[Group] | None:
    """The groups that fill those rows, with that many levels under each, every one of which adds up to its figures."""
    found: list[Group] = []
    while start < stop and depth:
        sums = np.cumsum(figures[start + 1 : stop], axis=0)
        fits = np.asarray(tolerance.agrees(figures[start] * depth, sums, np.arange(len(sums))).all(axis=1))
        if not fits.any() or not figures[start].any():
            return None
        first = int(fits.argmax())
        end = start + 1 + first + int(np.append(fits[first:], False).argmin())  # with any rows of zeros that follow
        inner = _groups(figures, tolerance, start + 1, end, depth - 1)
        if inner is None:
            return None
        found, start = [*found, (start, end), *inner], end
    return found
