"""Finds, from figures alone, the rows that equal the sum of the rows before them, and groups of such groups."""

from typing import NamedTuple

import numpy as np

from agent.reading.tables.grid import Mask
from agent.reading.tables.structure.arithmetic import Tolerance
from agent.reading.tables.structure.report import Figures

_REACH, _FAR_STARTS = 60, 5  # terms, and the starts of sections beyond them
_FEW_ROWS = 30
_WEAK = 1.5  # digits, under which a later sum may show a group to be chance
_TELLING_REPEAT = 4  # digits
_AS_FOUND, _REPEATS_ARE_TOTALS, _WEAK_ARE_ITEMS = range(3)


class Group(NamedTuple):
    """A row, and the terms that add up to it. A row that is the sum of nothing has none."""

    at: int
    start: int  # its first row
    terms: tuple["Group", ...] = ()
    digits: float = 0  # that agree: chance would give this sum once in 10 ** digits
    is_whole: bool = False  # whether it starts where a section does, or after another group

    def nested(self) -> list["Group"]:
        """This group, and all those in it."""
        found = [self] if self.terms else []
        for group in found:
            found += (term for term in group.terms if term.terms)
        return found


def may_hold_groups(figures: Figures, tolerance: Tolerance) -> bool:
    """A quick test, which a plain table fails: whether more rows equal a run beside them than chance would have."""
    units = np.round(figures / tolerance.steps)
    units = np.column_stack([units, units.sum(axis=1)]) if units.shape[1] > 1 else units
    sums = np.cumsum(np.vstack([np.zeros_like(units[:1]), units]), axis=0)
    wanted = np.stack([sums[:-1] - units, sums[1:] + units])
    slack, found = np.abs(units) >= 1000, np.zeros(wanted.shape, dtype=bool)
    for at, known in enumerate(np.sort(sums, axis=0).T):
        least, most = wanted[..., at] - slack[:, at], wanted[..., at] + slack[:, at]
        found[..., at] = known.searchsorted(least) < known.searchsorted(most, "right")
    found &= (units != 0) & (np.abs(units - np.stack([np.roll(units, step, axis=0) for step in (1, -1)])) > slack)
    sizes = np.abs(units) / _common_unit(units)
    if len(units) <= _FEW_ROWS:
        fewest = np.maximum(np.minimum(sizes.max(axis=1, keepdims=True) / 10, 1000), len(units))
        return bool((found & (sizes >= fewest)).any())
    by_chance = (1 + 2 * slack).sum(axis=0) / np.maximum(sizes.mean(axis=0), 1)
    return bool((found.sum(axis=1) > by_chance + 4 * np.sqrt(by_chance)).any())


def groups_in(figures: Figures, tolerance: Tolerance, starts: Mask, may_sum: Mask, may_be_term: Mask) -> list[Group]:
    """The outermost groups, and the rows that are in none. `starts` marks the rows that open a section."""
    stack = _Stack(figures, tolerance)
    for at in range(len(figures)):
        if starts[at]:
            stack.start_section()
        if may_sum[at] and (group := stack.take_terms(at, _WEAK * may_be_term[at])):
            stack.push(group)
            stack.start_section()
        elif may_be_term[at]:
            stack.push(Group(at, at))
        else:
            stack.start_section()
    paired = stack.with_repeats_as_totals(stack.terms)
    if all(group.terms for group in paired):
        return paired
    return stack.with_repeats_as_totals(stack.terms, _TELLING_REPEAT)


class _Stack:
    """The terms that no sum has taken yet, with their running sums under three readings of them."""

    def __init__(self, figures: Figures, tolerance: Tolerance) -> None:
        self.figures, self.tolerance = figures, tolerance
        self.terms, self._starts = list[Group](), [0]
        self._sums = np.zeros((3, len(figures) + 1, figures.shape[1]))

    def start_section(self) -> None:
        self._starts += [len(self.terms)] * (self._starts[-1] < len(self.terms))

    def push(self, term: Group) -> None:
        depth = len(self.terms)
        weights = [1, not (depth and self._repeats(term, self.terms[-1])), 1 + _is_weak(term)]
        self._sums[:, depth + 1] = self._sums[:, depth] + np.outer(weights, self.figures[term.at])
        self.terms.append(term)

    def take_terms(self, at: int, fewest: float) -> Group | None:
        """The group that this row closes, if it closes one. It needs `fewest` digits, unless every column agrees."""
        depth, stated = len(self.terms), self.figures[at]
        far = (start for start in [*self._starts[::-1][:_FAR_STARTS], 0] if start < depth - _REACH)
        starts = np.array([*range(depth - 1, max(depth - _REACH, 0) - 1, -1), *far], np.int64)
        sums = self._sums[:, depth, None] - self._sums[:, starts]
        agreed = self.tolerance.agrees(stated, sums, depth - starts) & (stated != 0)
        counts = agreed.sum(axis=2)
        matches = np.argwhere(counts * 2 >= np.count_nonzero(stated)).tolist()
        for reading, n in sorted(matches, key=lambda match: -counts[*match]):
            start, terms = int(starts[n]), self.terms[starts[n] :]
            if reading == _REPEATS_ARE_TOTALS:
                terms = self.with_repeats_as_totals(terms)
            elif reading == _WEAK_ARE_ITEMS:
                terms = [one for term in terms for one in _dissolved(term)]
            digits = self._digits(at, terms, agreed[reading, n])
            if digits > (0 if (agreed[reading, n] | (stated == 0) & (sums[reading, n] == 0)).all() else fewest):
                leaves_one_behind = start - 1 in self._starts and not self.terms[start - 1].terms
                if start and self._repeats(
                    terms[0], self.terms[start - 1], 0 if leaves_one_behind else _TELLING_REPEAT
                ):
                    start, terms = start - 1, [_group_of_one(terms[0], self.terms[start - 1]), *terms[1:]]
                follows_a_pair = start > 1 and self._repeats(self.terms[start - 1], self.terms[start - 2])
                is_whole = start in self._starts or bool(terms[0].terms) or follows_a_pair
                group = Group(at, terms[0].start, tuple(terms), digits, is_whole)
                del self.terms[start:]
                self._starts = [each for each in self._starts if each <= start]
                return group
        return None

    def with_repeats_as_totals(self, terms: list[Group], digits: int = 0) -> list[Group]:
        """The terms, where a row that repeats the one before is the total of a group of one."""
        found = terms[:1]
        for term in terms[1:]:
            if self._repeats(term, found[-1], digits):
                found[-1] = _group_of_one(term, found[-1])
            else:
                found.append(term)
        return found

    def _repeats(self, term: Group, before: Group, digits: int = 0) -> bool:
        own = self.figures[term.at]
        is_same = not term.terms and bool((own == self.figures[before.at])[own != 0].all())
        return is_same and (not digits or self.tolerance.digits(own, own != 0) >= digits)

    def _digits(self, at: int, terms: list[Group], columns: Mask) -> float:
        """Counted in what the figures have in common, since 9.99 + 9.99 = 19.98 is only 1 + 1 = 2."""
        rows = [at, *(term.at for term in terms)]
        units = np.round(self.figures[rows] / self.tolerance.steps)[:, columns]
        if (np.abs(units[1:] - units[0]) <= len(terms) * (np.abs(units[0]) >= 1000)).all(axis=1).any():
            # One term gives it alone: the others cancel out, or these are serial numbers.
            return 0
        digits = np.log10(np.maximum(np.abs(units[0]) / _common_unit(units), 1)) - (units[0] != units[1:].sum(axis=0))
        by_share: dict[float, float] = {}  # a tax that is a fifth of each amount says nothing new
        for share, own in zip(np.round(units[1] / units[0], 2).tolist(), digits.tolist(), strict=True):
            by_share[share] = min(own, by_share.get(share, own))
        return sum(by_share.values())


def _group_of_one(total: Group, term: Group) -> Group:
    return Group(total.at, term.start, (term,), 0, True)


def _is_weak(group: Group) -> bool:
    return bool(group.terms) and group.digits < _WEAK and not any(term.terms for term in group.terms)


def _dissolved(group: Group) -> list[Group]:
    return [*group.terms, Group(group.at, group.at)] if _is_weak(group) else [group]


def _common_unit(units: Figures) -> Figures:
    return np.maximum(np.gcd.reduce(np.clip(units, -1e18, 1e18).astype(np.int64), axis=0), 1).astype(float)
