"""Checks that the items lead from each balance to the next."""

from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from agent.reading.tables.grid import Indexes, Mask, as_mask
from agent.reading.tables.structure.report import Figures, Line, Report
from agent.reading.tables.types.column_meanings import meaning_of

CENT = 0.0051
_TRIED_ROWS, _TRIED_COLUMNS = 300, 8
_MOST_UNSIGNED = 6  # rows
_ACCOUNT_WORDS = ("account", "konto", "iban", "currency", "product")
_SIDES = [
    set(words.split())
    for words in (
        "d c",
        "d k",
        "dr cr",
        "s h",
        "debit credit",
        "debet credit",
        "dbit crdt",
        "soll haben",
        "af bij",
        "+ -",
    )
]


class Link(NamedTuple):
    """Two balances, and whether the items make up the difference."""

    first: Line
    second: Line
    ties: bool
    movement: float  # of the items, by the reading that comes nearest
    difference: float


class RunningBalance(NamedTuple):
    column: str
    breaks: list[int]  # the rows whose balance does not follow from the one before


def links(report: Report, balances: list[Line], is_item: Mask) -> list[Link]:
    """The checks that can be made between each balance and the next."""
    stated = [line for line in balances if not np.isnan(report.figures[line.at]).all()]
    found = []
    for first, second in pairwise(stated):
        spans = [slice(first.at, second.at)] if is_item[first.at : second.at].any() else []
        spans += [slice(None)] if len(stated) == 2 else []  # both may stand above or below all the items
        if not spans or first.kind == second.kind == "opening":
            continue
        moves = np.abs(np.concatenate([_flows(report, rows)[is_item[rows]].sum(axis=0) for rows in spans]))
        as_signed = len(moves)
        if report.date is None and len(few := report.figures[spans[0]][is_item[spans[0]]]) <= _MOST_UNSIGNED:
            # A summary prints what came in and what went out alike, without signs.
            moves = np.append(moves, np.abs(np.array(list(product((1, -1), repeat=len(few)))) @ np.nan_to_num(few)))
        before, after = (figures[~np.isnan(figures)] for figures in report.figures[[first.at, second.at]])
        changes = np.abs(np.subtract.outer(after, before)).ravel()
        if side_column(report) is not None:  # then the balances have no signs either
            changes = np.append(changes, np.add.outer(after, before))
        gaps = np.abs(np.subtract.outer(changes, moves))
        change, move = np.unravel_index(gaps.argmin(), gaps.shape)
        ties = bool(gaps.min() < CENT)
        move = move if ties else np.abs(moves[:as_signed] - changes[change]).argmin()
        if ties or {first.kind, second.kind} == {"opening", "closing"}:
            found.append(Link(first, second, ties, float(moves[move]), float(changes[change])))
    return found


def running_balance(report: Report, is_item: Mask, balances: list[Line]) -> RunningBalance | None:
    """How a column of balances follows from the amounts; None if it is no running balance."""
    if report.balance is None:
        return None
    counted = is_item.copy()
    counted[[line.at for line in balances]] = True
    rows = np.flatnonzero(counted & ~np.isnan(report.figures[:, report.balance]))
    if len(rows) < 3:
        return None
    tried = rows[:_TRIED_ROWS]
    flows = _flows(report, slice(0, tried[-1] + 1)) * is_item[: tried[-1] + 1, None]
    changes = np.diff(report.figures[tried, report.balance])
    scores = {
        (way, newest_first): np.mean(np.abs(np.abs(_between(flow, tried, newest_first)) - np.abs(changes)) < CENT)
        for way, flow in enumerate(flows.T)
        for newest_first in (False, True)
        if flow.any()
    }
    if max(scores.values(), default=0) < 0.5:
        return None
    way, newest_first = max(scores, key=lambda key: scores[key])
    flow, stated = _flows(report, slice(None), way)[:, 0] * is_item, report.figures[rows, report.balance]
    moves, changes = _between(flow, rows, newest_first), np.diff(stated)
    sign = 1 if np.count_nonzero(moves * changes > 0) >= np.count_nonzero(moves * changes < 0) else -1
    broken = np.abs(changes - sign * moves) >= CENT
    if not is_item.all() or (flow >= 0).all():  # each account has its own good side, or the amounts have no signs
        broken &= np.abs(changes + sign * moves) >= CENT
    # A bank may list a day's entries in another order than it booked them, or mix several accounts.
    earlier = stated[:-1] + sign * moves if newest_first else stated[1:] - sign * moves
    suspect = np.flatnonzero(broken)
    suspect = suspect[~np.isin(np.round(earlier[suspect], 2), np.round(stated, 2))]
    if len(suspect) * 4 > len(rows) + 4:
        return None
    others = np.cumsum(~is_item | report.after_gaps)
    breaks = [
        int(rows[n + 1 - newest_first])
        for n in suspect[:_TRIED_ROWS]
        if others[rows[n + 1]] == others[rows[n]] and not _is_another_account(report, rows[n], rows[n + 1])
    ]
    name = report.names[report.amounts[report.balance]]
    # A column that only behaves like a balance may be a price beside its change, which owes no tie.
    return RunningBalance(name, breaks) if meaning_of(name) == "balance" or not breaks else None


def _between(flow: Figures, rows: Indexes, newest_first: bool) -> Figures:
    """The sum of the amounts that lead from each of those rows' balances to the next one's."""
    running = np.cumsum(flow)
    return np.diff((running - flow if newest_first else running)[rows])


def _is_another_account(report: Report, one: int, other: int) -> bool:
    named = (at for at in report.words if any(word in report.names[at].lower() for word in _ACCOUNT_WORDS))
    return any(report.grid.columns[at][int(one)] != report.grid.columns[at][int(other)] for at in named)


def _flows(report: Report, rows: slice, only: int | None = None) -> Figures:
    """Each way in which the rows could move a balance: by one column, or by two such as paid in and paid out."""
    columns = np.eye(len(report.amounts))[report.additive][:_TRIED_COLUMNS]
    ways = [*columns, *(one + sign * other for one, other in combinations(columns, 2) for sign in (-1, 1))]
    flows = np.nan_to_num(report.figures[rows]) @ np.array(ways if only is None else [ways[only]]).T
    if (side := side_column(report)) is not None:
        cells = pc.utf8_trim_whitespace(report.grid.columns[side])
        one_side = as_mask(pc.equal(cells[rows], cells.drop_null()[0]))
        return np.where(one_side[:, None], flows, -flows)
    return flows


def side_column(report: Report) -> int | None:
    """The column that says whether each amount is a debit or a credit, if neither signs nor columns do."""
    for at in report.words:
        distinct = report.typed[at].distinct
        if distinct is not None and len(distinct) == 2 and {word.lower() for word in distinct.to_pylist()} in _SIDES:
            some = report.first_figures[:, report.additive]
            return at if not (some < 0).any() and ((some > 0).mean(axis=0) > 0.9).any() else None
    return None
