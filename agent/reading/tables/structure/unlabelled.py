"""Finds the totals that no known label marks, such as Q1 or a parent account, by the pattern that they make together.

One sum may be chance. Several that divide up a table are not, so their evidence is added up.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import log10

import numpy as np

from agent.core.notation.totals import TOTAL_KINDS
from agent.reading.tables.grid import Indexes, Mask
from agent.reading.tables.structure.arithmetic import Tie, Tolerance
from agent.reading.tables.structure.balances import side_column
from agent.reading.tables.structure.groups import Group, groups_in, may_hold_groups
from agent.reading.tables.structure.report import FIRST_ROWS, Figures, Line, Report
from agent.reading.tables.structure.total_records import Total, Totals

_SURE, _WORTH_ASKING = 4, 2.5  # digits of evidence
_NEAR = 0.05
_MOST_ROWS, _MOST_COLUMNS = 100_000, 24
_CODE = re.compile(r"\d[\d.,\xa0\-/]*")


def unlabelled_totals(report: Report, is_item: Mask) -> Totals:
    """Those that are sure, and those to ask about. A long table is searched only if its first rows show a pattern."""
    if len(report) < 4 or side_column(report) is not None:
        return Totals()
    pattern = _best_pattern(report, is_item, report.first_figures)
    if pattern and len(report) > FIRST_ROWS and pattern.evidence >= _WORTH_ASKING:
        pattern = _best_pattern(report, is_item, report.figures[:_MOST_ROWS])
    return pattern.totals() if pattern else Totals()


def _best_pattern(report: Report, is_item: Mask, figures: Figures) -> "_Pattern | None":
    """The groups with each total below its rows, or else above them, whichever is less likely to be chance."""
    added = np.nan_to_num(figures[:, np.flatnonzero(report.additive)[-_MOST_COLUMNS:]])
    rows = np.flatnonzero(is_item[: len(added)] & added.any(axis=1))
    if len(rows) < 4 or (report.date is not None and not added[rows].sum(axis=0).round(6).any()):
        return None  # a journal, whose lines add up to each other by design
    tolerance = Tolerance.of(added)
    if not (report.fix.set_aside_rows or may_hold_groups(added[rows], tolerance)):
        return None
    both = (_Pattern(report, each, added[each], tolerance) for each in (rows, rows[::-1]))
    return max(both, key=lambda pattern: (bool(pattern.groups), pattern.own_evidence, pattern.evidence))


@dataclass(frozen=True)
class _Pattern:
    """The groups that some rows fall into, taken in that order."""

    report: Report
    rows: Indexes
    figures: Figures
    tolerance: Tolerance

    @property
    def is_upward(self) -> bool:
        return bool(self.rows[0] > self.rows[-1])

    @cached_property
    def outermost(self) -> list[Group]:
        report, rows = self.report, self.rows
        kinds = [report.line(int(at)).kind if report.labelled[at] else None for at in rows]
        may_sum = np.array([kind in (None, *TOTAL_KINDS) or not self.is_upward for kind in kinds])
        may_be_term = np.array([kind is None or (kind == "possible total" and not self.is_upward) for kind in kinds])
        kept, numbers = report.kept[rows], report.grid.numbers[rows]
        starts = np.abs(np.diff(numbers, prepend=numbers[0])) > 1
        return groups_in(self.figures, self.tolerance, starts, may_sum & ~kept, may_be_term | kept)

    @cached_property
    def groups(self) -> list[Group]:
        """Those with no label."""
        return [group for outer in self.outermost for group in outer.nested() if not self._is_labelled(group)]

    @cached_property
    def own_evidence(self) -> float:
        """The digits that agree, less those that so many tries would give by chance. A repeated sum counts once."""
        return sum({self.figures[group.at].tobytes(): self._weight(group) for group in self.groups}.values())

    @cached_property
    def evidence(self) -> float:
        """With that of the labelled totals that count each group once, and more if one group holds all the rows."""
        unlabelled = {group.at for group in self.groups}
        labelled = (group for outer in self.outermost for group in outer.nested() if group.at not in unlabelled)
        around = sum(self._weight(group) for group in labelled if any(term.at in unlabelled for term in group.terms))
        return self.own_evidence + around + 2 * (len(self.outermost) == 1 and len(self.groups) > 1)

    def totals(self) -> Totals:
        report, totals = self.report, Totals()
        covered = sum(outer.at - outer.start + 1 for outer in self.outermost if outer.terms)
        is_sure = self.evidence >= _SURE and covered * 2 >= len(self.rows)
        divides_up = len(self.groups) > 1 and covered >= 0.8 * len(self.rows)
        is_open = is_sure or (report.date is None and self.evidence + 2 * divides_up >= _WORTH_ASKING)
        has_totals = any(self._is_labelled(outer) and len(outer.terms) > 1 for outer in self.outermost)
        chance = {outer.at for outer in self.outermost if self._weight(outer) < 0 and not outer.is_whole}
        if self._is_stepped:
            found = [(total, is_sure and len(self.groups) > 2) for total in self._results()]
        else:
            sure = {group.at for group in self.groups if is_sure and group.at not in chance and self._may_leave(group)}
            sure |= {each.at for each in self.groups if self._weight(each) > 2 and self._is_parent_code(each)}
            is_wanted = is_open or has_totals or bool(report.fix.set_aside_rows)
            found = [(self._total(group), group.at in sure) for group in self.groups if is_wanted or group.at in sure]
        for total, leaves in found:
            if leaves or report.set_aside[total.line.at]:
                totals.found[total.line.at] = total
            elif is_open or (has_totals and total.tie and total.tie.terms == 1):
                totals.doubtful[total.line.at] = total
        if totals.found and not self._is_stepped:
            misses = (self._total(group)._replace(tie=None) for group in (*self._near_misses(), *self._odd_terms()))
            totals.doubtful |= {each.line.at: each for each in misses if not report.kept[each.line.at]}
        return totals

    def _near_misses(self) -> Iterator[Group]:
        """The rows that stand where another group's total would, and come close to being one."""
        for is_a_group, run in groupby(self.outermost, lambda outer: bool(outer.terms)):
            *terms, last = run
            if is_a_group or len(terms) < 2 or self._line(last.at).kind:
                continue
            stated = self.figures[last.at]
            sums = np.cumsum(self.figures[[term.at for term in reversed(terms)]], axis=0)
            gaps = np.abs(sums[:, stated != 0] / stated[stated != 0] - 1).max(axis=1)
            gaps[0], gaps[-1] = np.inf, gaps[-1] / 3  # all the rows since the last group are the likeliest
            if gaps.min() < _NEAR:
                near = terms[-1 - int(gaps.argmin()) :]
                yield Group(last.at, near[0].start, tuple(near))

    def _odd_terms(self) -> Iterator[Group]:
        """A row that is added up with totals, as if it stood for the rows before it, which are in no group."""
        *before, last = self.outermost
        if before and len(last.terms) > 1 and not any(each.terms for each in (*before, last.terms[0])):
            first, *others = last.terms
            if all(other.terms for other in others) and not self._line(first.at).kind:
                yield Group(first.at, before[0].start, tuple(before))

    def _weight(self, group: Group) -> float:
        """Its digits of evidence. Lacking a cell that its rows have is worth one."""
        if not group.terms:
            return 0
        has_gaps = not self._is_labelled(group) and self._line(group.at).lacks_usual
        is_set_apart = has_gaps and not any(self._line(term.at).lacks_usual for term in group.terms if not term.terms)
        tries = 0.5 if group.is_whole else 0.5 + log10(len(self.rows))
        return (group.digits - tries) * (len(group.terms) > 1) + is_set_apart

    def _line(self, place: int) -> Line:
        return self.report.line(int(self.rows[place]))

    def _is_labelled(self, group: Group) -> bool:
        return bool(self.report.labelled[self.rows[group.at]]) and self._line(group.at).kind is not None

    def _may_leave(self, group: Group) -> bool:
        """Arithmetic alone removes no dated or numbered row: something else must set it apart from the items."""
        line = self._line(group.at)
        if not (line.is_dated or line.is_numbered) or line.label in self._own_labels:
            return True
        return self._is_parent_code(group) or (not line.is_dated and line.shape not in self._shapes_of_items)

    @cached_property
    def _items(self) -> list[Line]:
        totals = {group.at for outer in self.outermost for group in outer.nested()}
        return [self._line(at) for at in range(len(self.rows))[:FIRST_ROWS] if at not in totals]

    @cached_property
    def _own_labels(self) -> set[str]:
        """The labels that several totals have, and no item."""
        labels = Counter(self._line(group.at).label for group in self.groups if len(group.terms) > 1)
        return {label for label, count in labels.items() if count > 1} - {line.label for line in self._items}

    @cached_property
    def _shapes_of_items(self) -> set[tuple[bool, ...]]:
        return {line.shape for line in self._items}

    def _is_parent_code(self, group: Group) -> bool:
        """Whether its code starts those of its terms, as 1100 does 1110 and 1120. It may end in nines instead."""
        if self._line(group.at).is_dated:
            return False
        own, *others = (_code(self._line(each.at)) for each in (group, *group.terms))
        stem = own.rstrip("0.-/" if self.is_upward else "9.-/")
        is_marked = stem != own or all(len(other) > len(own) for other in others)
        return bool(stem) and is_marked and all(other.startswith(stem) and other != own for other in others)

    @cached_property
    def _is_stepped(self) -> bool:
        """Whether each group ends in the next, as sales are costs and a margin, which is overheads and a profit."""
        is_chain = all(not any(term.terms for term in group.terms[1:]) for group in self.groups)
        is_one = sum(bool(outer.terms) for outer in self.outermost) == 1 and len(self.groups) > 1
        is_plain = self.is_upward and is_chain and is_one and self.report.date is None
        return is_plain and not any(len(group.terms) < 2 or self._is_parent_code(group) for group in self.groups)

    def _results(self) -> Iterator[Total]:
        for group in self.groups:
            line, first = self._line(group.terms[0].at), int(self.rows[group.at])
            stated = np.nan_to_num(self.report.figures[line.at])
            tie = Tie(first, "difference", stated, stated != 0, len(group.terms), int(group.digits), True)
            yield Total(line, range(first, line.at), tie, stated)

    def _total(self, group: Group) -> Total:
        line, far = self._line(group.at), int(self.rows[group.start])
        rows = range(line.at + 1, far + 1) if self.is_upward else range(far, line.at)
        stated = self.report.figures[line.at]
        sums = np.nansum(self.report.figures[self.rows[[term.at for term in group.terms]]], axis=0)
        columns = self._all_columns.agrees(stated, sums, len(group.terms)) & (stated != 0)
        return Total(line, rows, Tie(rows.start, "sum", sums, columns, len(group.terms), int(group.digits), True), sums)

    @cached_property
    def _all_columns(self) -> Tolerance:
        return Tolerance.of(self.report.first_figures)


def _code(line: Line) -> str:
    found = _CODE.match(next(filter(None, line.cells)))
    return re.sub("[,\xa0]", "", found[0]) if found else ""
