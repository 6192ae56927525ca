"""Finds the rows that are worked out from others: subtotals, totals above or below their items, and results."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from agent.core.notation.totals import subject_of
from agent.reading.tables.grid import Mask, as_mask
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.structure.arithmetic import Tally, Tie
from agent.reading.tables.structure.balances import BALANCE_KINDS
from agent.reading.tables.structure.evidence import TOTAL_KINDS, convinces
from agent.reading.tables.structure.outlines import outline_totals
from agent.reading.tables.structure.report import LONG, Figures, Line, Report

_LONGEST_STATEMENT = 500  # rows, any of which may be a result
_PATIENCE = 100  # rows of a long table that prove to be items, one after another
_END = 15  # rows at the end, which are always examined


class Total(NamedTuple):
    """A row that is, or may be, worked out from others."""

    line: Line
    rows: range  # those that it covers
    tie: Tie | None
    expected: Figures  # what they add up to


@dataclass
class Totals:
    found: dict[int, Total] = field(default_factory=dict)  # by row; these leave the table
    doubtful: dict[int, Total] = field(default_factory=dict)  # these stay, unless the user says otherwise
    counted: set[int] = field(default_factory=set)  # rows with a total's or a balance's label that a total adds in


def find_totals(report: Report, is_item: Mask, openings: list[int]) -> Totals:
    """`is_item` leaves out balances, of which a total may or may not count the `openings`."""
    totals = _found(report, is_item, openings)
    chosen = np.flatnonzero(report.rows_numbered(report.fix.set_aside_rows) & is_item).tolist()
    if unwanted := [at for at in chosen if at not in totals.found]:
        # What was a total with the rows that the user has set aside is one still, though it may no longer tie.
        is_item, earlier = is_item.copy(), totals.found
        is_item[unwanted] = False
        totals = _found(report, is_item, openings)
        for at in earlier.keys() - totals.found.keys():
            lost = np.nansum(report.figures[[row for row in unwanted if row in earlier[at].rows]], axis=0)
            totals.found[at] = earlier[at]._replace(tie=None, expected=earlier[at].expected - lost)
        totals.found = dict(sorted(totals.found.items()))
    return totals


def _found(report: Report, is_item: Mask, openings: list[int]) -> Totals:
    suspects = _suspects(report, is_item)
    above = {total.line.at: total for total in _outline(report, is_item)}
    if not suspects.any() and not above:
        return Totals()
    totals = _Sweep(report, is_item, openings, above).run(suspects)
    if more := _totals_above(report, is_item, suspects, totals):
        totals = _Sweep(report, is_item, openings, above | more).run(suspects)
    return _settled(report, totals)


def _outline(report: Report, is_item: Mask) -> Iterator[Total]:
    for at, rows, tie in outline_totals(report, is_item):
        yield Total(report.line(at), rows, tie, tie.sums)


def _suspects(report: Report, is_item: Mask) -> Mask:
    """The rows worth examining. In a plain table there are none, and nothing is added up."""
    found = report.labelled | (report.lacking & is_item) | report.rows_numbered(report.fix.set_aside_rows)
    if report.date is None and len(report) <= _LONGEST_STATEMENT:
        figures = np.nan_to_num(report.figures)
        follows_its_sum = (np.isclose(np.cumsum(figures, axis=0), 2 * figures, rtol=1e-9) & (figures != 0))[2:].any()
        if (
            found.any()
            or report.grid.printed
            or follows_its_sum
            or not is_item.all()
            or report.after_gaps.any()
            or _above_indents(report, is_item).any()
        ):
            found = found | is_item
    if report.date is None and len(report) > 3:
        for column in (report.typed[at].values for at in report.amounts if report.typed[at].is_numbers):
            half = (pc.sum(column).as_py() or 0) / 2
            for at in (0, len(column) - 1):
                found[at] |= bool(half) and abs((column[at].as_py() or 0) - half) <= 1e-9 * abs(half)
    return found & ~report.rows_numbered(report.fix.keep_rows) & (is_item | ~report.has_figures)


def _examined(report: Report, suspects: Mask, found: dict[int, Total], step: int = 1) -> Iterator[Line]:
    """Each suspect in turn. A long table's blanks, or its many sales to Total Wine, are soon given up on."""
    failures: Counter[bool] = Counter()
    rows = np.flatnonzero(suspects)[::step]
    groups = zip(rows.tolist(), report.labelled[rows].tolist(), report.lacking[rows].tolist(), strict=True)
    for at, labelled, lacking in groups:
        if failures[labelled] < _PATIENCE or (labelled and lacking) or not _END <= at < len(report) - _END:
            yield report.line(at)
            failures[labelled] = 0 if at in found or len(report) <= LONG else failures[labelled] + 1


class _Sweep:
    """One pass down the rows, which compares each suspect with the rows above it."""

    def __init__(self, report: Report, is_item: Mask, openings: list[int], known: dict[int, Total]) -> None:
        self.report, self.openings, self.totals = report, openings, Totals(found=dict(known))
        is_item = is_item.copy()
        is_item[list(known)] = False
        self.tally = Tally(report.figures, is_item, np.append(report.after_gaps, False))
        self.chosen = set(report.fix.set_aside_rows)
        self.headings = np.flatnonzero(~report.has_figures & ~report.labelled)
        self.has_bare_totals = False  # with no label at all
        self.in_doubt: list[int] = []  # not yet counted in a total, nor left out of one

    def run(self, suspects: Mask) -> Totals:
        for line in _examined(self.report, suspects, self.totals.found):
            if line.at not in self.totals.found:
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
        if line.kind in TOTAL_KINDS and self.report.number(line.at) in self.chosen:
            return replace(line, kind="named total")
        if line.kind == "possible total" and not line.is_dated:
            nearest = self.headings[: np.searchsorted(self.headings, line.at)][-20:]
            if subject_of(line.label) in (subject_of(self.report.line(int(at)).label) for at in nearest[::-1]):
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
            if tie.method == "sum":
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
            others = [best, first(tally.results(stated))]
            best = max(filter(None, others), key=lambda tie: np.count_nonzero(tie.columns), default=None)
        if not is_total:
            return None if best is None or self._is_counted_below(line) else best
        doubtful = [at for at in self.in_doubt[-20:] if self.report.line(at).kind not in ("result", "statistic")]
        if not best and doubtful and (best := first(tally.sums(stated, toggled=doubtful))):
            for at in (at for at in doubtful if at >= best.start):
                tally.remove(at)
                self.totals.found[at] = self.totals.doubtful.pop(at)
                self.in_doubt.remove(at)
        openings = [at for at in self.openings if at < line.at and not tally.is_item[at]][-1:]
        best = best or (first(tally.sums(stated, toggled=openings)) if openings else None)
        return best or (
            first(self._parts(line)) if len(self.report) <= LONG or line.at > len(self.report) - _END else None
        )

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
                cells = pc.utf8_lower(pc.utf8_trim_whitespace(report.grid.columns[at][start : line.at]))
                yield from tally.part(stated, start, values[items & as_mask(pc.equal(cells, own))])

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
                return any(tie.columns[np.abs(rest) > 1e-6].all() for tie in tally.sums(rest, loose=True))
        return False

    def _nearest(self, line: Line, start: int) -> Total:
        """The line as a total that does not tie, of its section or of all above, whichever comes nearer."""
        stated = np.abs(self.report.figures[line.at])
        start = min(start, 0, key=lambda at: np.nansum(np.abs(np.abs(self.tally.sum_from(at)) - stated)))
        return Total(line, range(start, line.at), None, self.tally.sum_from(start))

    def _equals_the_rest(self, line: Line) -> bool:
        """Whether it is the last row and equals all the others, though by too few digits to be sure."""
        if line.at < max(len(self.report) - 1, 3) or line.is_dated or line.is_numbered:
            return False
        return _mostly_equal(self.report.figures[line.at], self.tally.sum_from(0))


def _mostly_equal(stated: Figures, sums: Figures) -> bool:
    return bool((np.isclose(stated, sums, rtol=1e-9) & (np.abs(stated) >= 20)).mean() >= 0.5)


def _totals_above(report: Report, is_item: Mask, suspects: Mask, totals: Totals) -> dict[int, Total]:
    """The totals that stand above their items, found by the same sums from the bottom up."""
    last, tied = len(report) - 1, [at for at, total in totals.found.items() if total.tie]
    is_item, open_rows = is_item.copy(), suspects & is_item & (report.labelled | report.lacking)
    open_rows[0] = suspects[0] and is_item[0]
    is_item[tied] = open_rows[tied] = open_rows[last] = False
    indented = _above_indents(report, suspects & is_item)
    if not (open_rows := open_rows | indented).any():
        return {}
    is_item[[at for at in totals.found if not open_rows[at]]] = False
    tally = Tally(report.figures[::-1], is_item[::-1], np.append(False, report.after_gaps[::-1]))
    found: dict[int, Total] = {}
    for line in _examined(report, open_rows, found, -1):
        tally.advance(last - line.at)
        stated = report.figures[line.at]
        judged = replace(line, kind="named total") if indented[line.at] else line
        ties = tally.sums(stated, loose=bool(indented[line.at]))
        if tie := next((tie for tie in ties if _heads(report, judged, tie, tally)), None):
            found[line.at] = Total(line, range(line.at + 1, last - tie.start + 1), tie, tie.sums)
            tally.close(tie.start)
        elif line.at in totals.found:
            tally.close(None)
        elif line.at == 0 < last - 2 and not line.is_numbered and _mostly_equal(stated, tally.sum_from(0)):
            totals.doubtful[0] = Total(line, range(1, last + 1), None, tally.sum_from(0))
    return found


def _heads(report: Report, line: Line, tie: Tie, tally: Tally) -> bool:
    if line.kind == "result" and line.at:
        return False
    is_marked = line.kind in TOTAL_KINDS or line.lacks_usual
    return (is_marked or tie.start == 0) and convinces(report, line, tie, tally)


def _above_indents(report: Report, rows: Mask) -> Mask:
    """Those of the rows whose label is followed by a more indented one."""
    found = np.zeros(len(report), dtype=bool)
    if report.words and len(report) <= _LONGEST_STATEMENT:
        labels = pc.fill_null(report.grid.columns[report.words[0]], "")
        indents = np.asarray(pc.subtract(pc.utf8_length(labels), pc.utf8_length(pc.utf8_ltrim_whitespace(labels))))
        found[:-1] = rows[:-1] & (np.diff(indents) > 0) & (report.kinds[report.words[0]] == "text")
    return found


def _settled(report: Report, totals: Totals) -> Totals:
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
        if (is_usual or is_expected) and not line.is_like_an_item:
            found[at] = doubtful.pop(at)
    return Totals(
        dict(sorted(found.items())),
        {at: each for at, each in doubtful.items() if _is_open(report, each)},
        totals.counted,
    )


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
    return _mostly_equal(report.figures[line.at], total.expected) and (is_last or line.at == 0)
