"""Finds the runs of rows that add up to a given row, and measures how unlikely that is to be chance."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from agent.reading.tables.grid import Indexes, Mask
from agent.reading.tables.structure.report import Figures

Method = Literal["sum", "part", "result", "difference", "mixed"]  # the last three use totals as printed

_MOST_TERMS, _MOST_SIGNED_TERMS = 60, 5
_STEPS = 10.0 ** np.arange(-5, 4)
_SHOWS_ROUNDING = 15  # figures that all end in a zero
_MOST_STARTS, _MOST_LOOSE_STARTS = 1000, 200


class Tie(NamedTuple):
    """One way in which other rows give a row's figures."""

    start: int  # the row at the far end of them
    method: Method
    sums: Figures
    columns: Mask  # those that agree
    terms: int
    digits: int  # that agree, not counting closing zeros
    is_whole: bool  # whether it starts where a section does, or at a total
    totals: int = 0  # among its terms


class Tolerance(NamedTuple):
    """Compares figures with sums, allowing for figures that were rounded before they were printed."""

    steps: Figures  # each column's last significant digit: 10, 1, 0.1…

    @classmethod
    def of(cls, figures: Figures) -> "Tolerance":
        some, steps = np.nan_to_num(figures[:1000]), _STEPS[:, None]
        units = some / steps[..., None]
        fits = (np.abs(units - np.rint(units)) < 1e-9 / steps[..., None] + 1e-15 * np.abs(units)).mean(axis=1) > 0.99
        fits &= (steps <= 1) | (np.count_nonzero(some, axis=0) >= _SHOWS_ROUNDING)
        return cls(np.where(fits, steps, 1e-6).max(axis=0, initial=1e-6))

    def agrees(self, stated: Figures, sums: Figures, terms: Indexes | int = 0) -> Mask:
        rounding = np.minimum(self.steps * np.sqrt(np.asarray(terms))[..., None], 0.002 * np.abs(stated))
        return np.abs(stated - sums) <= rounding + self.steps / 100 + 1e-11 * np.abs(stated)

    def digits(self, stated: Figures, columns: Mask) -> int:
        """The significant digits in those columns. A figure that two of them share counts once."""
        return sum(len(f"{size:.0f}".strip("0")) for size in set(np.abs(stated / self.steps)[columns]))


class Tally:
    """Goes through the rows, keeping running sums of the items and a stack of the terms not yet totalled."""

    def __init__(self, figures: Figures, is_item: Mask, breaks: Mask) -> None:
        self.figures, self.is_item, self.at = figures, is_item.copy(), 0
        self.tolerance, self._breaks = Tolerance.of(figures), breaks
        self._sums = np.zeros((len(figures) + 1, figures.shape[1]), order="F")
        self._counts = np.zeros(len(figures) + 1, np.int64)
        self._starts, self._terms = [0], list[int]()

    def advance(self, to: int) -> None:
        """Takes in the rows before that one."""
        rows, after = slice(self.at, to), slice(self.at + 1, to + 1)
        items, values = self.is_item[rows], self.figures[rows]
        np.copyto(self._sums[after], values, where=items[:, None] & ~np.isnan(values))
        running = self._sums[self.at : to + 1]
        np.cumsum(running, axis=0, out=running)
        self._counts[after] = self._counts[self.at] + np.cumsum(items)
        self._starts += (np.flatnonzero(~items | self._breaks[after])[-_MOST_STARTS:] + self.at + 1).tolist()
        self._terms += (np.flatnonzero(items)[-_MOST_TERMS:] + self.at).tolist()
        self.at = to

    def close(self, start: int | None) -> None:
        """Marks the current row as no item. Given a start, it stands for the rows from there on."""
        self.is_item[self.at] = False
        if start is not None:
            del self._starts[bisect_right(self._starts, start) :]
            self._terms[bisect_left(self._terms, start) :] = [self.at]

    def fold(self, total: int, rows: range) -> None:
        """Lets a total that was known beforehand stand for its rows, which have just been taken in."""
        self._starts[bisect_right(self._starts, rows.start) :] = [self.at]
        self._terms[bisect_left(self._terms, min(total, rows.start)) :] = [total]

    def remove(self, row: int) -> None:
        """Takes an earlier row out of the items."""
        self.is_item[row] = False
        self._sums[row + 1 : self.at + 1] -= np.nan_to_num(self.figures[row])
        self._counts[row + 1 : self.at + 1] -= 1

    def section_start(self) -> int:
        """Where the nearest section that has items starts."""
        return next((start for start in reversed(self._starts) if self.count_from(start)), 0)

    def count_from(self, start: int) -> int:
        return int(self._counts[self.at] - self._counts[start])

    def sum_from(self, start: int) -> Figures:
        return self._sums[self.at] - self._sums[start]

    def sums(self, stated: Figures, *, loose: bool = False, toggled: Sequence[int] = ()) -> Iterator[Tie]:
        """The runs of items, up to here, that match. They start at a section, unless `loose`.

        The rows in `toggled` are left out if they are items, and counted if they are not.
        """
        whole = [*self._starts[:-_MOST_STARTS:-1], 0]
        starts = np.array(whole + list(range(self.at - 1, max(self.at - _MOST_LOOSE_STARTS, 0), -1)) * loose)
        sums, terms = self._sums[self.at] - self._sums[starts], self._counts[self.at] - self._counts[starts]
        for row in toggled:
            sums[starts <= row] += np.nan_to_num(self.figures[row]) * (-1 if self.is_item[row] else 1)
        own = np.flatnonzero(~np.isnan(stated))
        if len(own) and len(stated) <= max(3 * (len(own) == 1), 2 * len(own)) and not sums[0, own].any():
            # Totals in outer columns of their own, each to the right of its items.
            sums[:, own] = np.add.reduceat(sums, [0, *(own[:-1] + 1)], axis=1)
        for n, columns in self._matches(stated, sums, terms):
            yield self.tie(stated, int(starts[n]), "sum", sums[n], columns, int(terms[n]), n < len(whole))

    def results(self, stated: Figures) -> Iterator[Tie]:
        """The ways to get the figures from the last terms, by adding some and taking others away."""
        rows = self._terms[-_MOST_TERMS:]
        if not rows:
            return
        all_signs, lengths, methods = _sign_patterns()
        possible = int(np.searchsorted(lengths, len(rows), side="right"))
        values = np.nan_to_num(self.figures[rows])
        sums = all_signs[:possible, _MOST_TERMS - len(rows) :] @ values
        for n, columns in self._matches(stated, sums, lengths[:possible]):
            used = rows[-lengths[n] :]
            # Years or serial numbers give each other back under any signs that cancel.
            is_level = np.isclose(values[-lengths[n] :], stated, rtol=0.01).all(axis=0) & (len(used) > 1)
            if not (columns := columns & ~is_level).any():
                continue
            terms = int(np.count_nonzero(values[-lengths[n] :, columns].any(axis=1)))
            is_whole = not self.is_item[used[0]] or used[0] in self._starts[-_MOST_TERMS:]
            tie = self.tie(stated, used[0], methods[n], sums[n], columns, terms, is_whole)
            yield tie._replace(totals=int(np.count_nonzero(~self.is_item[used])))

    def part(self, stated: Figures, start: int, values: Figures) -> Iterator[Tie]:
        """The tie, if any, with those values, which are picked from the items since `start`."""
        terms = int(np.count_nonzero(~np.isnan(values).all(axis=1)))
        sums = np.nansum(values, axis=0)
        for _, columns in self._matches(stated, sums[None], np.array([terms])):
            yield self.tie(stated, start, "part", sums, columns, terms, True)

    def tie(
        self, stated: Figures, start: int, method: Method, sums: Figures, columns: Mask, terms: int, is_whole: bool
    ) -> Tie:
        rounded = np.count_nonzero(columns & ~self.tolerance.agrees(np.abs(stated), np.abs(sums)))
        digits = self.tolerance.digits(stated, columns) - int(rounded)
        return Tie(start, method, sums, columns, terms, digits, is_whole)

    def _matches(self, stated: Figures, sums: Figures, terms: Indexes) -> Iterator[tuple[int, Mask]]:
        """The sums that agree in some column, best first. Signs are ignored, as "Total debits" often drops its own."""
        agreed = self.tolerance.agrees(np.abs(stated), np.abs(sums), terms) & telling(stated) & (terms > 0)[:, None]
        scores = agreed.sum(axis=1)
        for n in np.argsort(-scores, kind="stable")[: min(np.count_nonzero(scores), 10)]:
            yield int(n), agreed[n]


def telling(stated: Figures) -> Mask:
    """The columns in which agreement means something: those with a figure, and not zero unless all are."""
    figures = np.nan_to_num(stated) != 0
    return figures if figures.any() else ~np.isnan(stated)


@cache
def _sign_patterns() -> tuple[Figures, Indexes, list[Method]]:
    """Each way to sign the last few terms, shortest first: all added, the first less the rest, or any mix."""
    patterns: dict[tuple[int, ...], Method] = {}
    for length in range(1, _MOST_TERMS + 1):
        patterns[(1,) * length] = "result"
        patterns.setdefault((1, *[-1] * (length - 1)), "difference")
        for rest in product((1, -1), repeat=length - 1) if length <= _MOST_SIGNED_TERMS else ():
            patterns.setdefault((1, *rest), "mixed")
    signs = np.array([(0,) * (_MOST_TERMS - len(pattern)) + pattern for pattern in patterns], dtype=float)
    return signs, np.array(list(map(len, patterns))), list(patterns.values())
