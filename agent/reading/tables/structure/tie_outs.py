"""Puts into words which printed totals and balances the items add up to, and asks about rows that may be totals."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from agent.core.display.wording import counted
from agent.core.records.files import Doubt, TieOut
from agent.reading.tables.grid import Mask
from agent.reading.tables.structure.arithmetic import telling
from agent.reading.tables.structure.balances import Link, RunningBalance
from agent.reading.tables.structure.report import Line, Report
from agent.reading.tables.structure.total_records import Total
from agent.reading.tables.wording import joined, listed, quoted, rows_named, shortened

_MOST_NAMED = 3
_MOST_ASKED = 1000  # rows
_CAUSES = "Rows may be missing from the file, or misread."


def of_totals(report: Report, totals: list[Total]) -> Iterator[TieOut]:
    stated = [total for total in totals if not np.isnan(report.figures[total.line.at]).all()]
    misses = {total.line.at: _misses(report, total) for total in stated}
    tied = [total for total in stated if total.tie and not misses[total.line.at].any()]
    if tied:
        columns = np.logical_or.reduce([total.tie.columns for total in tied if total.tie])
        names = listed([report.names[report.amounts[at]] for at in np.flatnonzero(columns)])
        how = "" if all(_is_exact(report, total) for total in tied) else ", within rounding,"
        if len(tied) == 1:
            detail = f"Set aside {_called(report, tied[0].line)}: it ties{how} to the sum of {names}."
            yield TieOut(subject=_subject(tied[0].line), ties=True, detail=detail)
        else:
            labels = list(dict.fromkeys(total.line.label for total in tied if total.line.label))
            rows = rows_named([report.number(total.line.at) for total in tied]) + (
                f" ({listed(labels)})" if labels else ""
            )
            detail = f"Set aside {rows} as totals: each ties{how} to the rows that it is worked out from, in {names}."
            yield TieOut(subject=counted(len(tied), "total"), ties=True, detail=detail)
    failed = [total for total in stated if misses[total.line.at].any()]
    for total in failed[:_MOST_NAMED]:
        differences = _differences(report, total, misses[total.line.at])
        detail = f"Set aside {_called(report, total.line)}, which does not tie to the rows in {differences}. {_CAUSES}"
        yield TieOut(subject=_subject(total.line), ties=False, detail=detail)
    if rest := [report.number(total.line.at) for total in failed[_MOST_NAMED:]]:
        detail = f"Set aside more totals that do not tie: {rows_named(rest)}."
        yield TieOut(subject=counted(len(rest), "more total"), ties=False, detail=detail)


def repeated_totals(report: Report, totals: list[Total]) -> Iterator[str]:
    """A note if the table gives one sum twice, as a balance sheet's two sides or two breakdowns do."""
    sums = [total for total in totals if total.tie and total.tie.digits > 2 and total.tie.method == "sum"]
    largest = sorted(sums, key=lambda total: (-np.nansum(np.abs(total.expected)).round(4), total.rows.start))[:6]
    for first, second in combinations(largest, 2):
        is_same = np.allclose(first.expected, second.expected) and np.allclose(first.expected, largest[0].expected)
        if is_same and first.rows.stop <= second.rows.start and len(first.rows) > 1 < len(second.rows):
            both = f"{_called(report, first.line)} and {_called(report, second.line)}"
            yield f"The rows give the same total twice, in {both}. Sum one section at a time."
            return


def of_balances(report: Report, links: list[Link], running: RunningBalance | None) -> Iterator[TieOut]:
    broken = [link for link in links if not link.ties]
    for first, second, _, movement, difference in broken[:_MOST_NAMED]:
        detail = (
            f"The rows do not tie to the balances: from {_called(report, first)} to {_called(report, second)} "
            f"is {difference:,.12g}, and they come to {round(movement, 6):,.12g}. {_CAUSES}"
        )
        yield TieOut(subject=_subject(second), ties=False, detail=detail)
    if links and not broken:
        span = f"from {_called(report, links[0].first)} to {_called(report, links[-1].second)}"
        yield TieOut(subject="Opening to closing balance", ties=True, detail=f"The rows tie to the balances {span}.")
    if running and running.breaks:
        rows = rows_named([report.number(at) for at in running.breaks])
        detail = f"The running balance in {quoted(running.column)} does not tie to the amounts at {rows}. {_CAUSES}"
        yield TieOut(subject="Running balance", ties=False, detail=detail)
    elif running:
        detail = f"The running balance in {quoted(running.column)} ties to the amounts."
        yield TieOut(subject="Running balance", ties=True, detail=detail)


def of_doubtful(report: Report, doubtful: list[Total]) -> tuple[Doubt, TieOut]:
    """The question about rows that stay though they may be totals, and the warning that stands until it is answered."""
    first, numbers = doubtful[0], [report.number(total.line.at) for total in doubtful[:_MOST_ASKED]]
    equal = np.isclose(report.figures[first.line.at], first.expected, rtol=1e-9)
    if len(doubtful) > 1:
        labels = listed(list(dict.fromkeys(total.line.label for total in doubtful)))
        question = f"Kept {rows_named(numbers)} ({labels}) as data, since they do not tie. Are they totals?"
    elif equal.mean() >= 0.5 and first.line.kind != "total":
        question = f"Kept {_called(report, first.line)}, which equals the sum of the other rows. Is it a total?"
    else:
        differences = _differences(report, first, _misses(report, first) & ~equal) or "its figures"
        question = f"Kept {_called(report, first.line)} as data: it does not tie in {differences}. Is it a total?"
    doubt = Doubt(
        column=report.names[first.line.column],
        question=question,
        choices={"Yes, set aside": "set-aside", "No, keep as data": "keep"},
        rows=numbers,
    )
    return doubt, TieOut(subject=_subject(first.line), ties=False, detail=question)


def _misses(report: Report, total: Total) -> Mask:
    """The columns in which a total should equal its rows and does not. It may hold their average, or their count."""
    stated = report.figures[total.line.at]
    misses = telling(stated) & report.additive
    if total.tie is None:
        return misses & (stated != total.expected)
    if (misses := misses & ~total.tie.columns).any():
        rows = report.figures[total.rows.start : total.rows.stop]
        is_between = (rows <= stated).any(axis=0) & (rows >= stated).any(axis=0)
        misses &= ~is_between & (stated != total.tie.terms) & ~np.isnan(rows).all(axis=0)
    return misses


def _is_exact(report: Report, total: Total) -> bool:
    gaps = np.abs(np.abs(report.figures[total.line.at]) - np.abs(total.expected))
    return total.tie is not None and bool((gaps <= 1e-4 + 1e-11 * np.abs(total.expected))[total.tie.columns].all())


def _differences(report: Report, total: Total, misses: Mask) -> str:
    stated, expected = report.figures[total.line.at], np.round(total.expected, 6) + 0
    names = [quoted(report.names[at]) for at in report.amounts]
    return joined(
        [f"{names[at]} ({stated[at]:,.12g} against {expected[at]:,.12g})" for at in np.flatnonzero(misses)], most=3
    )


def _called(report: Report, line: Line) -> str:
    number = report.number(line.at)
    return f"the {quoted(line.label)} row ({number})" if line.label else f"the unlabelled row {number}"


def _subject(line: Line) -> str:
    return shortened(" ".join(line.label.strip("*: ").split()), 30) or "Total"
