"""Finds the rows that are worked out from others: subtotals, totals above or below their items, and results."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from agent.core.notation.totals import BALANCE_KINDS, TOTAL_KINDS, is_total_label, subject_of
from agent.reading.tables.grid import Mask, as_mask
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.structure.arithmetic import Tally, Tie
from agent.reading.tables.structure.balance_rows import moves_the_balance
from agent.reading.tables.structure.evidence import convinces
from agent.reading.tables.structure.outlines import outline_totals
from agent.reading.tables.structure.report import LONG, Line, Report
from agent.reading.tables.structure.settling import could_be_a_name, mostly_equal, nearly_the_total, settled
from agent.reading.tables.structure.suspects import END_ROWS, above_indents, examined, suspect_rows
from agent.reading.tables.structure.total_records import Total, Totals
from agent.reading.tables.structure.unlabelled import unlabelled_totals


def find_totals(report: Report, is_item: Mask, balances: list[Line]) -> Totals:
    """`is_item` leaves out the balances, which a total may or may not count."""
    totals = _found(report, is_item, balances)
    chosen = np.flatnonzero(report.set_aside & is_item).tolist()
    if unwanted := [at for at in chosen if at not in totals.found]:
        # What was a total with the rows that the user has set aside is one still, though it may no longer tie.
        is_item, earlier = is_item.copy(), totals.found
        is_item[unwanted] = False
        totals = _found(report, is_item, balances)
        for at in earlier.keys() - totals.found.keys():
            lost = np.nansum(report.figures[[row for row in unwanted if row in earlier[at].rows]], axis=0)
            totals.found[at] = earlier[at]._replace(tie=None, expected=earlier[at].expected - lost)
        totals.found = dict(sorted(totals.found.items()))
    return totals


def _found(report: Report, is_item: Mask, balances: list[Line]) -> Totals:
    outline = {total.line.at: total for total in outline_totals(report, is_item)}
    known = Totals(outline) if outline else unlabelled_totals(report, is_item)
    is_left = is_item.copy()
    is_left[list(known.found)] = False
    suspects = suspect_rows(report, is_left)
    if not suspects.any() and not known.found:
        return known
    totals = _Sweep(report, is_item, balances, known.found).run(suspects)
    if more := _totals_above(report, is_left, suspects, totals):
        totals = _Sweep(report, is_item, balances, known.found | more).run(suspects)
    totals = settled(report, totals)
    counted = [total.rows for total in totals.found.values() if total.tie and total.tie.method == "sum"]
    for at, total in islice(known.doubtful.items(), LONG):
        if at not in totals.found and not (total.tie and any(at in rows for rows in counted)):
            totals.doubtful[at] = total
    return totals


class _Sweep:
    """One pass down the rows, which compares each suspect with the rows above it."""

    def __init__(self, report: Report, is_item: Mask, balances: list[Line], known: dict[int, Total]) -> None:
        self.report, self.balances, self.totals = report, balances, Totals(found=dict(known))
        is_item = is_item.copy()
        is_item[list(known)] = False
        self.tally = Tally(report.figures, is_item, np.append(report.after_gaps, False))
        self.unfolded = sorted((total for total in known.values() if total.tie), key=_closing_order, reverse=True)
        self.headings = np.flatnonzero(~report.has_figures & ~report.labelled)
        self.has_bare_totals = False  # with no label at all
        self.in_doubt: list[int] = []  # not yet counted in a total, nor left out of one

    def run(self, suspects: Mask) -> Totals:
        for line in examined(self.report, suspects, self.totals.found):
            while self.unfolded and (end := _closing_order(self.unfolded[-1])[0]) <= line.at:
                total = self.unfolded.pop()
                self.tally.advance(end)
                self.tally.fold(total.line.at, total.rows)
            if line.at not in self.totals.found and not (line.is_dated and moves_the_balance(self.report, line.at)):
                self.tally.advance(line.at)
                self._judge(self._in_context(line))
        return self.totals

    def _in_context(self, line: Line) -> Line:
        """The line with a surer or a less sure kind, where the rest of the table shows which it is."""
        if line.lacks_usual and not line.label and self.has_bare_totals:
            return replace(line, kind="total")
        if line.kind == "turnover":
            is_by_a_balance = any(
                self.report.line(at).kind in BALANCE_KINDS for at in range(line.at, min(line.at + 3, len(self.report)))
            )
            return replace(
                line, kind=None if self.report.date is None else "named total" if is_by_a_balance else "possible total"
            )
        if self.report.set_aside[line.at] and (line.kind in TOTAL_KINDS or self._equals_the_rest(line)):
            return replace(line, kind="named total")
        if line.kind == "possible total" and not line.is_dated:
            nearest = self.headings[: np.searchsorted(self.headings, line.at)][-20:]
            names = [self.report.line(int(at)).label for at in nearest]
            names += filter(None, self.report.grid.columns[line.column][max(line.at - 50, 0) : line.at].to_pylist())
            if subject_of(line.label) in (subject_of(name) for name in names if not is_total_label(name)):
                return replace(line, kind="named total")
        return line

    def _judge(self, line: Line) -> None:
        tally, found = self.tally, self.totals.found
        start = tally.section_start()
        if not tally.is_item[line.at]:
            if line.kind == "named total" or (line.kind == "total" and not line.has_details and line.at > 1):
                found[line.at] = Total(line, range(start, line.at), None, tally.sum_from(start))
        elif tie := self._tie(line):
            found[line.at] = Total(line, range(tie.start, line.at), tie, tie.sums)
            self.has_bare_totals |= not line.label
            if tie.method == "sum" and (line.kind != "result" or self.report.date is None):
                self.totals.counted.update(at for at in self.in_doubt if at >= tie.start and tally.is_item[at])
                self.in_doubt = [at for at in self.in_doubt if at < tie.start]
            tally.close(None if tie.method == "part" else tie.start)
        elif line.kind == "named total" or (line.kind in TOTAL_KINDS and line.lacks_required and not line.is_dated):
            found[line.at] = self._nearest(line, start)
            tally.close(start if tally.count_from(start) and line.at - 1 not in found else None)
        elif line.kind or (line.lacks_usual and not line.label) or self._equals_the_rest(line):
            self.totals.doubtful[line.at] = self._nearest(line, start)
            if line.kind != "possible total" or not line.is_dated:
                self.in_doubt.append(line.at)

    def _tie(self, line: Line) -> Tie | None:
        tally, stated, is_total = self.tally, self.report.figures[line.at], line.kind in TOTAL_KINDS

        def first(ties: Iterator[Tie]) -> Tie | None:
            return next((tie for tie in ties if convinces(self.report, line, tie, tally)), None)

        best = first(tally.sums(stated, loose=is_total))
        if best is None or not best.columns[self.report.additive & ~np.isnan(stated) & (stated != 0)].all():
            may_count_balances = is_total or (line.lacks_usual and not line.label)
            others = [
                best,
                first(tally.results(stated)),
                first(self._with_balances(line)) if may_count_balances else None,
            ]
            best = max(filter(None, others), key=lambda tie: np.count_nonzero(tie.columns), default=None)
        if best and (not is_total or could_be_a_name(self.report, line, best)) and self._is_counted_below(line):
            return None
        if not is_total:
            return best
        doubtful = [at for at in self.in_doubt[-20:] if self.report.line(at).kind not in ("result", "statistic")]
        if not best and doubtful and (best := first(tally.sums(stated, toggled=doubtful))):
            for at in (at for at in doubtful if at >= best.start):
                tally.remove(at)
                self.totals.found[at] = self.totals.doubtful.pop(at)
                self.in_doubt.remove(at)
        return best or (
            first(self._parts(line)) if len(self.report) <= LONG or line.at > len(self.report) - END_ROWS else None
        )

    def _with_balances(self, line: Line) -> Iterator[Tie]:
        """Ties that count the account's opening balance, and then its closing one too, as a ledger's two sides do."""
        above = self.balances[: bisect_left(self.balances, line.at, key=lambda balance: balance.at)][-2:]
        opening = [balance.at for balance in above if balance.kind == "opening"][-1:]
        closing = [balance.at for balance in above if balance.kind != "opening" and balance.at == line.at - 1]
        ways = filter(None, [opening, closing and opening + closing])
        ties = (tie for way in ways for tie in self.tally.sums(self.report.figures[line.at], toggled=way))
        yield from sorted(ties, key=lambda tie: -np.count_nonzero(tie.columns))

    def _parts(self, line: Line) -> Iterator[Tie]:
        """Ties with some of the items: the debits, the credits, or those that share a word with the line."""
        tally, report = self.tally, self.report
        stated, subject = report.figures[line.at], subject_of(line.label)
        for start in dict.fromkeys([tally.section_start(), 0]):
            items, values = tally.is_item[start : line.at], report.figures[start : line.at]
            for sign in (1, -1):
                yield from tally.part(stated, start, np.where(values[items] * sign > 0, values[items], np.nan))
            for at in (at for at in report.words[:12] if report.kinds[at] == "text"):
                own = line.cells[at].casefold() if at != line.column and kind_of(line.cells[at]) != "blank" else subject
                if (shares_it := as_mask(pc.equal(report.folded(at)[start : line.at], own)) & items).any():
                    yield from tally.part(stated, start, values[shares_it])

    def _is_counted_below(self, line: Line) -> bool:
        """Whether the next total adds this row in, as it does a balance sheet's last item, which the others imply."""
        report, tally = self.report, self.tally
        for at in range(line.at + 1, min(line.at + 30, len(report))):
            if not tally.is_item[at]:
                break
            if report.labelled[at] and report.line(at).kind in TOTAL_KINDS:
                rest = report.figures[at] - np.nansum(report.figures[line.at : at], axis=0)
                opens_section = line.at > 0 and not report.has_figures[line.at - 1]
                if np.nanmax(np.abs(rest), initial=0) < 1e-6:
                    return opens_section
                ties = (tie for tie in tally.sums(rest, loose=True) if np.nansum(tie.sums * rest) > 0)
                return any(tie.columns[np.abs(rest) > 1e-6].all() for tie in ties)
        return False

    def _nearest(self, line: Line, start: int) -> Total:
        """The line as a total that does not tie, of its section or of all above, whichever comes nearer."""
        stated = np.abs(self.report.figures[line.at])
        start = min(start, 0, key=lambda at: np.nansum(np.abs(np.abs(self.tally.sum_from(at)) - stated)))
        return Total(line, range(start, line.at), None, self.tally.sum_from(start))

    def _equals_the_rest(self, line: Line) -> bool:
        """Whether it is the last row and equals all the others, by too few digits to be sure, or nearly does."""
        if line.at < max(len(self.report) - 1, 3) or line.is_dated or line.is_numbered:
            return False
        items, sums = self.report.figures[: line.at][self.tally.is_item[: line.at]], self.tally.sum_from(0)
        return mostly_equal(self.report.figures[line.at], sums) or nearly_the_total(self.report, line, items)


def _closing_order(total: Total) -> tuple[int, int]:
    """The row after a total and its rows. Of two that end together, the inner comes first."""
    return max(total.rows.stop, total.line.at + 1), -total.rows.start


def _totals_above(report: Report, is_item: Mask, suspects: Mask, totals: Totals) -> dict[int, Total]:
    """The totals that stand above their items, found by the same sums from the bottom up."""
    last, tied = len(report) - 1, [at for at, total in totals.found.items() if total.tie]
    is_item, open_rows = is_item.copy(), suspects & is_item & (report.labelled | report.lacking)
    open_rows[0] = suspects[0] and is_item[0]
    is_item[tied] = open_rows[tied] = open_rows[last] = False
    indented = above_indents(report, suspects & is_item)
    if not (open_rows := open_rows | indented).any():
        return {}
    is_item[[at for at in totals.found if not open_rows[at]]] = False
    tally = Tally(report.figures[::-1], is_item[::-1], np.append(False, report.after_gaps[::-1]))
    found: dict[int, Total] = {}
    for line in examined(report, open_rows, found, -1):
        tally.advance(last - line.at)
        stated = report.figures[line.at]
        judged = replace(line, kind="named total") if indented[line.at] else line
        ties = tally.sums(stated, loose=bool(indented[line.at]))
        if tie := next((tie for tie in ties if _heads(report, judged, tie, tally)), None):
            found[line.at] = Total(line, range(line.at + 1, last - tie.start + 1), tie, tie.sums)
            tally.close(tie.start)
        elif untied := totals.found.get(line.at) or (line.kind in TOTAL_KINDS and totals.doubtful.get(line.at)):
            if not untied.expected.any():  # with no rows above it, it is to be compared with those below
                start = tally.section_start()
                below = Total(untied.line, range(line.at + 1, last - start + 1), None, tally.sum_from(start))
                (found if line.at in totals.found else totals.doubtful)[line.at] = below
            if line.at in totals.found:
                tally.close(None)
        elif line.at == 0 < last - 2 and not line.is_numbered and mostly_equal(stated, tally.sum_from(0)):
            totals.doubtful[0] = Total(line, range(1, last + 1), None, tally.sum_from(0))
    return found


def _heads(report: Report, line: Line, tie: Tie, tally: Tally) -> bool:
    if line.kind == "result" and line.at:
        return False
    is_marked = line.kind in TOTAL_KINDS or line.lacks_usual
    return (is_marked or tie.start == 0) and convinces(report, line, tie, tally)
