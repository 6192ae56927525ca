"""Finds the rows that state a balance: by their labels, or by arithmetic where the language is not known."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from agent.core.notation.totals import BALANCE_KINDS, TOTAL_KINDS
from agent.reading.tables.grid import Indexes, Mask, as_mask
from agent.reading.tables.structure.arithmetic import Tolerance
from agent.reading.tables.structure.balances import CENT, links, running_balance
from agent.reading.tables.structure.report import LONG, Line, Report

_END_ROWS, _NEAR_ROWS = 300, 10
_CARRIED_DIGITS = 6
_DAY = re.compile(r"\d[./-]\d\d?[./-]|\b20\d\d\b")
_STEM = re.compile(r"(?=([^\W\d]{4}|[\u2e80-\ud7ff]{2}))")


class Balances(NamedTuple):
    sure: list[Line]
    unless_counted: list[Line]  # as an entry, by a total
    doubtful: list[Line]  # these stay, unless the user says otherwise


def find_balances(report: Report) -> Balances:
    kept = report.kept
    sure, perhaps, doubtful = _labelled(report, np.flatnonzero(report.labelled & ~kept))
    if report.date is not None and len(report) > 3 and len(sure) < 2:
        found, asked = (_restating(report), []) if report.balance is not None else _at_both_ends(report)
        doubtful = asked or doubtful
        known = {line.at for line in sure}
        sure += [line for line in found if line.at not in known and not kept[line.at]]
    elif report.date is None and not sure and not kept[[0, -1]].any():
        sure = _rolled_forward(report)
    perhaps = [line for line in perhaps if all(line.at != other.at for other in sure)]
    return Balances(sorted(sure, key=lambda line: line.at), perhaps, [line for line in doubtful if not kept[line.at]])


def left_out_by_balances(report: Report, balances: list[Line], is_item: Mask) -> list[int]:
    """The items with a total's label, if the balances tie without them and not with them."""
    if all(link.ties for link in links(report, balances, is_item)):
        return []
    rows = np.flatnonzero(report.labelled & is_item & ~report.kept)[:LONG].tolist()
    totals = [at for at in rows if report.line(at).kind in (*TOTAL_KINDS, "result") and not report.line(at).is_dated]
    rest = is_item.copy()
    rest[totals] = False
    return totals if all(link.ties for link in links(report, balances, rest)) else []


def _labelled(report: Report, rows: Indexes) -> Balances:
    if not len(rows) or len(rows) > len(report) / 2 > 1000:  # then the words are a category's
        return Balances([], [], [])
    lines = [report.line(int(at)) for at in rows[_may_be_balances(report, rows)]]
    balances = [line for line in lines if line.kind in BALANCE_KINDS and not moves_the_balance(report, line.at)]
    if not balances:
        return Balances([], [], [])
    kinds = {line.kind for line in balances}
    if "opening" in kinds and balances[-1].kind == "balance" and balances[-1].at == len(report) - 1:
        balances[-1] = replace(balances[-1], kind="closing")  # such as "New balance", which by itself may be a shop
    is_item = report.has_figures.copy()
    is_item[[line.at for line in lines if line.kind not in ("possible total", "result", *BALANCE_KINDS, None)]] = False
    is_item[[line.at for line in lines if line.lacks_usual] + [line.at for line in balances]] = False
    without_totals = is_item.copy()
    without_totals[[line.at for line in lines if line.kind in ("possible total", "result")]] = False
    readings = [is_item] if (is_item == without_totals).all() else [is_item, without_totals]
    linked = {line.at for each in readings for link in links(report, balances, each) if link.ties for line in link[:2]}
    are_paired = {"opening", "closing"} <= {line.kind for line in balances} and len(balances) * 3 < len(report) + 3
    sure = [
        line
        for line in balances
        if line.at in linked
        or (linked and report.date is None)
        or (line.kind != "balance" and are_paired and not _is_among_entries(report, line, is_item))
        or (report.date is not None and not line.is_dated and (line.kind != "balance" or _is_no_entry(report, line)))
        or (not report.has_figures[line.at] and report.balance is not None)
    ]
    # In a ledger, with its many columns of words, "Opening balance" is as likely the memo of a real entry.
    is_statement = report.date is not None and sum(report.kinds[at] == "text" for at in report.words) <= 3
    ends = [line for line in balances if line.at in (0, len(report) - 1)]
    ends = [line for line in ends if is_statement or (line.is_dated and line.lacks_required)]
    plain = [line for line in ends if line.kind != "balance" or _DAY.search(line.label)]
    labels = Counter(line.label for line in balances)
    return Balances(sure, plain, [line for line in ends if line not in plain and labels[line.label] == 1])


def _may_be_balances(report: Report, rows: Indexes) -> Mask:
    """Which of the rows to read. Of very many, those that are plainly entries are not worth it."""
    ends = (rows < _END_ROWS) | (rows >= len(report) - _END_ROWS)
    return ends | report.lacking[rows] | ~report.has_figures[rows] | (len(rows) < 2000)


def _is_no_entry(report: Report, line: Line) -> bool:
    """Whether an undated row can be no entry, as "Holiday balance" can where a day's date is printed once."""
    return (
        line.label.strip(" .:").isalpha() or line.column == report.date or report.share_filled(report.date or 0) > 0.9
    )


def _is_among_entries(report: Report, line: Line, is_item: Mask) -> bool:
    is_inside = 0 < line.at < len(report) - 1 and bool(is_item[[line.at - 1, line.at + 1]].all())
    return is_inside and line.is_dated and line.is_like_an_item


def moves_the_balance(report: Report, at: int) -> bool:
    """Whether the running balance shows a row to be an entry, whatever it is called."""
    if report.balance is None or report.date is None:
        return False
    own, amounts = report.figures[at, report.balance], np.abs(report.figures[at, report.additive])
    changes = np.abs(report.figures[max(at - 1, 0) : at + 2, report.balance] - own)
    amounts = amounts[(amounts > 0) & (amounts != abs(own))]
    return bool((np.abs(np.subtract.outer(changes, amounts)) < CENT).any())


def _restating(report: Report) -> list[Line]:
    """The rows that only restate a running balance: at its ends with no amount, or with itself as their amount."""
    balances, amounts = report.figures[:, report.balance], report.figures[:, report.additive]
    is_copy = (np.abs(amounts) == np.abs(balances)[:, None]).any(axis=1) & (balances != 0)
    is_same = balances[1:] == balances[:-1]
    # An account's first deposit is its balance too, so the balance must have stood at that figure already.
    before, after = np.append(False, is_same & ~is_copy[:-1]), np.append(is_same & ~is_copy[1:], False)
    found = is_copy & (before | after | report.lacking)
    ends = [at for at in (0, len(report) - 1) if not np.isnan(balances[at]) and not report.labelled[at]]
    is_paired = found.any() or (len(ends) == 2 and _share_a_word(report, *map(report.line, ends)))
    found[ends] |= ~report.has_figures[ends] | (is_copy[ends] & is_paired)
    rows = np.flatnonzero(found & ~report.labelled)[:LONG].tolist()
    if rows and running_balance(report, report.has_figures & ~(found | report.labelled | report.lacking), []) is None:
        return []  # what is owed on each invoice is called a balance too
    return [replace(report.line(at), kind="balance") for at in rows]


def _at_both_ends(report: Report) -> tuple[list[Line], list[Line]]:
    """The first and last rows, if those between lead from one to the other, and any that are labelled as they are.

    They are sure if something marks both: a word that no other row has, a missing cell, or the user's choice.
    """
    places = 0, len(report) - 1
    if any(sum(bool(row[at].strip("0.,")) for at in report.amounts) != 1 for row in map(report.grid.row, places)):
        return [], []
    if any(report.line(at).kind in TOTAL_KINDS for at in places):
        return [], []
    ends = [replace(report.line(at), kind="balance") for at in places]
    is_marked = (
        all(line.lacks_usual for line in ends)
        or all(report.set_aside[line.at] for line in ends)
        or _share_a_word(report, *ends)
    )
    if not is_marked and not all(line.is_dated for line in ends):
        return [], []  # a total
    alone = np.isin(np.arange(len(report)), [line.at for line in ends])
    alike = alone | np.logical_or.reduce([_labelled_as(report, line) for line in ends])
    for rows in (alone, alike)[: 1 + bool(2 < np.count_nonzero(alike) <= min(len(report) / 2 + 1, LONG))]:
        if any(link.ties and link.difference for link in links(report, ends, report.has_figures & ~rows)):
            stated = [report.figures[line.at] for line in ends]
            digits = max(Tolerance.of(report.figures).digits(each, ~np.isnan(each)) for each in stated)
            lines = [replace(report.line(int(at)), kind="balance") for at in np.flatnonzero(rows)]
            if (is_marked or rows is alike) and digits >= 3:
                return lines, []
            return [], lines if is_marked or digits >= 4 else []
    return [], []


def _rolled_forward(report: Report) -> list[Line]:
    """The first and last rows, if each period's column opens with the figure that the one before it closes on."""
    last = len(report) - 1
    opening, closing = ([row[at] for at in report.amounts] for row in map(report.grid.row, (0, last)))
    for step in (1, -1) if last > 2 else ():  # the newest period may be last or first
        carried = {cell for cell, before in zip(opening[::step][1:], closing[::step], strict=False) if cell == before}
        digits = sum(len(re.sub(r"\D", "", cell).strip("0")) for cell in carried)
        if len(carried) * 2 >= len(opening) and digits >= _CARRIED_DIGITS:
            return [replace(report.line(0), kind="opening"), replace(report.line(last), kind="closing")]
    return []


def _labelled_as(report: Report, line: Line) -> Mask:
    is_same = as_mask(pc.equal(report.grid.columns[line.column], line.label))
    return is_same & (report.kinds[line.column] == "text")


def _share_a_word(report: Report, first: Line, last: Line) -> bool:
    def stems(text: str) -> set[str]:
        return set(_STEM.findall(text.casefold()))

    if not (shared := stems(first.label) & stems(last.label)):
        return False
    others = (row[first.column] for row in report.grid.rows(1, min(_NEAR_ROWS, len(report) - 1)))
    return bool(shared - stems(" ".join(cell for cell in others if cell not in (first.label, last.label))))
