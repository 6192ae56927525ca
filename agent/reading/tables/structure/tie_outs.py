"""Puts into words which printed totals and balances the items add up to."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from agent.core.display.wording import counted
from agent.core.notation.totals import subject_of
from agent.core.records.files import TieOut
from agent.reading.tables.grid import Mask
from agent.reading.tables.structure.arithmetic import Tolerance, telling
from agent.reading.tables.structure.balances import Link, RunningBalance
from agent.reading.tables.structure.report import Figures, Line, Report
from agent.reading.tables.structure.total_records import Total
from agent.reading.tables.types.column_meanings import meaning_of
from agent.reading.tables.wording import listed, quoted, rows_named, shortened

_MOST_NAMED = 3
_CAUSES = "Rows may be missing from the file, or misread."


def of_totals(report: Report, totals: list[Total]) -> Iterator[TieOut]:
    stated = [total for total in totals if not np.isnan(report.figures[total.line.at]).all()]
    misses = {total.line.at: missed_columns(report, total) for total in stated}
    tied = [total for total in stated if total.tie and not misses[total.line.at].any()]
    if tied:
        columns = np.logical_or.reduce([total.tie.columns for total in tied if total.tie])
        names = listed([report.names[report.amounts[at]] for at in np.flatnonzero(columns)])
        how = "" if all(_is_exact(report, total) for total in tied) else ", within rounding,"
        if len(tied) == 1:
            detail = f"Set aside {called(report, tied[0].line)}: it ties{how} to the sum of {names}."
            yield TieOut(subject=short_label(tied[0].line), ties=True, detail=detail)
        else:
            labels = list(dict.fromkeys(total.line.label for total in tied if total.line.label))
            rows = rows_named([report.number(total.line.at) for total in tied]) + (
                f" ({listed(labels)})" if labels else ""
            )
            detail = f"Set aside {rows} as totals: each ties{how} to the rows that it is worked out from, in {names}."
            yield TieOut(subject=counted(len(tied), "total"), ties=True, detail=detail)
    failed = [total for total in stated if misses[total.line.at].any()]
    for total in failed[:_MOST_NAMED]:
        how = differences(report, total, misses[total.line.at])
        detail = f"Set aside {called(report, total.line)}, which does not tie: {how}. {_causes(report, total)}"
        yield TieOut(subject=short_label(total.line), ties=False, detail=detail)
    if rest := [report.number(total.line.at) for total in failed[_MOST_NAMED:]]:
        detail = f"Set aside more totals that do not tie: {rows_named(rest)}."
        yield TieOut(subject=counted(len(rest), "more total"), ties=False, detail=detail)


def _causes(report: Report, total: Total) -> str:
    if total.tie is None:
        return _CAUSES
    names = listed([report.names[report.amounts[at]] for at in np.flatnonzero(total.tie.columns)])
    return f"It ties in {names}, so the figure may be wrong, or one that cannot be summed."


def checkable(report: Report, totals: list[Total]) -> list[Total]:
    """The totals that tie, or should. Under a total of all the items, a smaller one is of some part of them."""
    found, whole, first = list[Total](), None, int(report.has_figures.argmax())
    for above, total in zip([None, *totals], totals, strict=False):
        whole = whole if above and above.line.at == total.line.at - 1 else None
        stated = np.abs(report.figures[total.line.at])
        is_a_part = whole is not None and not (stated > np.abs(whole.expected))[report.additive].any()
        if total.tie or (missed_columns(report, total).any() and not (is_a_part and subject_of(total.line.label))):
            found.append(total)
        if total.tie and total.rows.start <= first:
            whole = total
    return found


def repeated_totals(report: Report, totals: list[Total]) -> Iterator[str]:
    """A note if the table gives one sum twice, as a balance sheet's two sides or two breakdowns do."""
    sums = [total for total in totals if total.tie and total.tie.digits > 2 and total.tie.method == "sum"]
    largest = sorted(sums, key=lambda total: (-np.nansum(np.abs(total.expected)).round(4), total.rows.start))[:6]
    for first, second in combinations(largest, 2):
        is_same = np.allclose(first.expected, second.expected) and np.allclose(first.expected, largest[0].expected)
        if is_same and first.rows.stop <= second.rows.start and len(first.rows) > 1 < len(second.rows):
            both = f"{called(report, first.line)} and {called(report, second.line)}"
            yield f"The rows give the same total twice, in {both}. Sum one section at a time."
            return


def of_balances(report: Report, links: list[Link], running: RunningBalance | None) -> Iterator[TieOut]:
    broken = [link for link in links if not link.ties]
    for first, second, _, movement, difference in broken[:_MOST_NAMED]:
        detail = (
            f"The rows do not tie to the balances: from {called(report, first)} to {called(report, second)} "
            f"the change is {_figure(report, difference)}, but the rows add up to {_figure(report, movement)}. "
            f"{_CAUSES}"
        )
        yield TieOut(subject=short_label(second), ties=False, detail=detail)
    if links and not broken:
        span = f"from {called(report, links[0].first)} to {called(report, links[-1].second)}"
        yield TieOut(subject="Opening to closing balance", ties=True, detail=f"The rows tie to the balances {span}.")
    if running and running.breaks:
        rows = rows_named([report.number(at) for at in running.breaks])
        detail = f"The running balance in {quoted(running.column)} does not tie to the amounts at {rows}. {_CAUSES}"
        yield TieOut(subject="Running balance", ties=False, detail=detail)
    elif running:
        detail = f"The running balance in {quoted(running.column)} ties to the amounts."
        yield TieOut(subject="Running balance", ties=True, detail=detail)


def missed_columns(report: Report, total: Total) -> Mask:
    """The columns in which a total should equal its rows and does not. It may hold their average, or their count."""
    stated, rows = report.figures[total.line.at], report.figures[total.rows.start : total.rows.stop]
    misses = telling(stated) & report.additive
    if total.tie is None:
        are_rates = np.array([meaning_of(report.names[at]) == "rate" for at in report.amounts])
        return misses & (stated != total.expected) & ~(are_rates & _is_between(stated, rows))
    if (misses := misses & ~total.tie.columns).any():
        misses &= ~_is_between(stated, rows) & (stated != total.tie.terms) & ~np.isnan(rows).all(axis=0)
    return misses


def _is_between(stated: Figures, rows: Figures) -> Mask:
    return np.asarray((rows <= stated).any(axis=0) & (rows >= stated).any(axis=0))


def _is_exact(report: Report, total: Total) -> bool:
    gaps = np.abs(np.abs(report.figures[total.line.at]) - np.abs(total.expected))
    return total.tie is not None and bool((gaps <= 1e-4 + 1e-11 * np.abs(total.expected))[total.tie.columns].all())


def differences(report: Report, total: Total, misses: Mask) -> str:
    """What a total says in the columns where it does not tie, and what its rows add up to."""
    stated, sums = report.figures[total.line.at], total.expected
    columns = np.flatnonzero(misses)[:_MOST_NAMED].tolist()
    return "; ".join(
        f"in {quoted(report.names[report.amounts[at]])} it says {_figure(report, stated[at], at)}, "
        f"but the rows add up to {_figure(report, sums[at], at)}"
        for at in columns
    )


def _figure(report: Report, value: float, column: int | None = None) -> str:
    """With as many decimals as its column has, or else the table. Amounts that have any have two at least."""
    steps = Tolerance.of(report.first_figures).steps
    places = max(round(-np.log10(steps.min() if column is None else steps[column])), 0)
    return f"{round(value, places) + 0:,.{places and max(places, 2)}f}"


def called(report: Report, line: Line) -> str:
    number = report.number(line.at)
    return f"the {quoted(line.label)} row ({number})" if line.label else f"the unlabelled row {number}"


def short_label(line: Line) -> str:
    return shortened(" ".join(line.label.strip("*: ").split()), 30) or "Total"
