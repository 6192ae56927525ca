"""Reduces the rows under a header to items, so that a plain sum is right, and says what left and what ties."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from agent.core.errors import UserError
from agent.core.notation.dates import is_date
from agent.core.notation.totals import is_bare_total_label, label_kind
from agent.core.records import Cell
from agent.core.records.files import Doubt, RowKind, SetAsideRow, TableFix, TieOut
from agent.reading.tables.grid import Edits, Mask, TextGrid, has_cells, is_blank, text_of
from agent.reading.tables.layout.cell_kinds import kind_of
from agent.reading.tables.layout.column_names import distinct_names
from agent.reading.tables.layout.trimming import TrimmedGrid
from agent.reading.tables.structure import questions, sections, tie_outs, wrapped_rows
from agent.reading.tables.structure.balance_rows import find_balances, left_out_by_balances
from agent.reading.tables.structure.balances import links, running_balance, side_column
from agent.reading.tables.structure.remarks import remark_rows, rows_under_the_entries, rows_under_the_total
from agent.reading.tables.structure.report import LONG, Line, Report
from agent.reading.tables.structure.sections import Section
from agent.reading.tables.structure.total_records import Total
from agent.reading.tables.structure.totals import find_totals
from agent.reading.tables.structure.uncovered import after_the_balance, after_the_total, set_like_totals
from agent.reading.tables.types.column_records import TypedColumn
from agent.reading.tables.types.columns import type_columns
from agent.reading.tables.wording import listed, quoted, rows_named

_CLOSING_ROWS = 12
_NOTES: dict[RowKind, str] = {
    "total": "Set aside {rows} as totals: {labels}.",
    "balance": "Set aside {rows} as balances: {labels}.",
    "heading": "Set aside {rows} as headings: {labels}.",
    "wrapped text": "Joined the text of {rows} to its entry.",
    "remark": "Set aside {rows} as remarks on other rows: {labels}.",
}


@dataclass
class Structure:
    """What a table's rows are, other than items, and what follows from that."""

    kinds: dict[int, RowKind] = field(default_factory=dict)  # of the rows that leave
    sections: list[Section] = field(default_factory=list)
    edits: Edits = field(default_factory=dict)
    tie_outs: list[TieOut] = field(default_factory=list)
    checked: set[int] = field(default_factory=set)  # the totals that those name, as the file numbers them
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Items:
    grid: TextGrid
    names: list[str]
    typed: list[TypedColumn]
    set_aside: list[SetAsideRow]
    structure: Structure


def items_of(trimmed: TrimmedGrid, fix: TableFix) -> Items:
    """Finds the structure, and types what is left. A plain table is typed only once."""
    report = _first_reading(trimmed.grid, trimmed.names, fix)
    if edits := _labels_out_of_amounts(report):
        report = _first_reading(trimmed.grid.edited(edits), trimmed.names, fix)
    found = _structure_of(report) if report.amounts and len(report) > 1 else Structure()
    for at in np.flatnonzero(report.set_aside).tolist():
        found.kinds.setdefault(at, "by the user")
    leaving = np.zeros(len(report), dtype=bool)
    leaving[list(found.kinds)] = True
    grid, names, typed = report.grid.edited(found.edits).without(leaving), report.names, report.typed
    is_as_read = len(grid) == len(typed[0].values) and not leaving[: len(grid)].any() and report.fix is fix
    if not is_as_read or found.edits or found.sections:
        grid, names = _with_sections(report, grid, found, ~leaving, trimmed.unnamed)
        typed = type_columns(grid, names, fix)
    numeric = {name for name, one in zip(names, typed, strict=True) if one.is_numbers}
    set_aside = [_set_aside(report, at, kind, names, numeric) for at, kind in sorted(found.kinds.items())]
    for kind, note in _NOTES.items():
        if rows := [row for row in set_aside if row.kind == kind and row.row not in found.checked]:
            labels = listed(list(dict.fromkeys(row.label for row in rows)))
            found.notes.append(note.format(rows=rows_named([row.row for row in rows]), labels=labels))
    return Items(grid, names, typed, set_aside, found)


def _first_reading(grid: TextGrid, names: list[str], fix: TableFix) -> Report:
    """Types the columns. A long table's closing totals are left out, so that it need not be typed again."""
    end = len(grid)
    if end > LONG:
        closing = enumerate(grid.rows(end - _CLOSING_ROWS, end), end - _CLOSING_ROWS)
        end = next(
            (
                at
                for at, row in closing
                if (not all(row) and any(map(label_kind, row))) or any(map(is_bare_total_label, row))
            ),
            end,
        )
    with suppress(UserError):  # a type that the user chose may fit only once the totals are gone
        return Report(grid, names, type_columns(grid.between(0, end), names, fix), fix)
    # A copy of the fix tells `items_of` that these are not yet the user's types.
    return Report(grid, names, type_columns(grid.between(0, end), names, TableFix()), fix.but())


def _labels_out_of_amounts(report: Report) -> Edits:
    """Moves an invoice's "Subtotal" and "VAT" from among its prices, which they would make text, to the items."""
    spoiled = [at for at in report.amounts if not report.typed[at].is_numbers]
    texts = [at for at in report.words if report.kinds[at] == "text" and spoiled and at < spoiled[-1]]
    edits = defaultdict[int, dict[int, str]](dict)
    if not texts:
        return edits
    label_column = max(texts, key=lambda at: -report.grid.columns[at].null_count)
    for row in np.flatnonzero(is_blank(report.grid.columns[label_column]))[-LONG:].tolist():
        cells = report.grid.row(row)
        at = next((at for at, cell in enumerate(cells) if cell), 0)  # a JSON record may be all blank
        if at in spoiled and kind_of(cells[at]) == "text":
            words = cells[at].split()
            figures = (n for n in range(1, len(words)) if kind_of(" ".join(words[n:])) == "number")
            cut = len(words) if any(cells[at + 1 :]) else next(figures, 0)
            if cut:
                edits[label_column][row], edits[at][row] = " ".join(words[:cut]), " ".join(words[cut:])
    return edits


def _structure_of(report: Report) -> Structure:
    balances, perhaps, doubtful_balances = find_balances(report)
    is_item = report.has_figures.copy()
    remarks = list(remark_rows(report))
    is_item[[*(line.at for line in balances), *remarks]] = False
    totals = find_totals(report, is_item, balances)
    balances = sorted(balances + [line for line in perhaps if line.at not in totals.counted], key=lambda line: line.at)
    found = Structure(dict.fromkeys(totals.found, "total"))

    def set_aside(rows: Iterable[int], kind: RowKind) -> None:
        found.kinds |= dict.fromkeys(list(rows), kind)
        is_item[list(found.kinds)] = False

    set_aside((line.at for line in balances), "balance")
    set_aside([*remarks, *rows_under_the_total(report, list(totals.found.values()), found.kinds)], "remark")
    set_aside(rows_under_the_entries(report, found.kinds), "remark")
    set_aside(left_out_by_balances(report, balances, is_item), "total")
    tails = after_the_total(report, list(totals.found.values()), is_item), after_the_balance(report, balances, is_item)
    set_aside((at for tail in tails for at in tail.leaving if found.kinds.get(at) != "balance"), "remark")
    if not is_item.any():  # a summary of totals and balances, and nothing else
        return Structure()
    closed = [total for at, total in totals.found.items() if found.kinds[at] == "total"]
    _place_wordy_rows(report, found, closed, is_item)

    is_item &= ~report.set_aside
    _tie_out(report, found, closed, balances, is_item)
    uncovered = tails[0].doubtful or tails[1].doubtful or set_like_totals(report, closed, is_item)
    if asked := (
        questions.about_balances(report, [line for line in doubtful_balances if is_item[line.at]])
        or questions.about_totals(report, [total for at, total in sorted(totals.doubtful.items()) if is_item[at]])
        or questions.about_uncovered(report, [line for line in uncovered if is_item[line.at]])
        or questions.about_odd_ends(report, is_item)
    ):
        found.doubts, found.tie_outs = [asked.doubt], [*found.tie_outs, asked.warning]
    return found


def _place_wordy_rows(report: Report, found: Structure, totals: list[Total], is_item: Mask) -> None:
    """Joins wrapped text to its entry, and makes sections of headings."""
    spare = ~report.has_figures & ~report.kept
    spare[list(found.kinds)] = False
    lines = sections.wordy_lines(report, spare, totals)
    wrapped, found.edits = wrapped_rows.later_lines(report, lines, is_item)
    openers, opened = wrapped_rows.first_lines(report, spare, is_item)
    found.kinds |= dict.fromkeys([*wrapped, *openers], "wrapped text")
    headings, found.sections = sections.find_sections(
        report, [each for each in lines if each.at not in found.kinds], totals
    )
    found.kinds |= dict.fromkeys((line.at for line in headings), "heading")
    for edits in (_dates_repeated(report, is_item, found.notes), sections.labels_repeated(report, totals), opened):
        for column, texts in edits.items():
            found.edits.setdefault(column, {}).update(texts)


def _tie_out(report: Report, found: Structure, totals: list[Total], balances: list[Line], is_item: Mask) -> None:
    checked = tie_outs.checkable(report, totals)
    found.checked = {report.number(total.line.at) for total in checked}
    found.tie_outs += tie_outs.of_totals(report, checked)
    found.tie_outs += tie_outs.of_balances(
        report, links(report, balances, is_item), running_balance(report, is_item, balances)
    )
    found.notes += tie_outs.repeated_totals(report, totals)
    if (side := side_column(report)) is not None:
        found.notes.append(f"Amounts have no signs: {quoted(report.names[side])} tells debits from credits.")


def _dates_repeated(report: Report, is_item: Mask, notes: list[str]) -> Edits:
    """Gives each entry on a page its date, which banks print only beside a day's first."""
    if not report.grid.printed or report.date is None or report.date != report.words[0]:
        return {}
    dates, day = {}, ""
    for at, cell in enumerate(report.grid.columns[report.date].to_pylist()):
        day = cell or day
        if not cell and is_item[at] and is_date(day):
            dates[at] = day
    notes += ["A date that is printed once for several entries was repeated on each."] * bool(dates)
    return {report.date: dates} if dates else {}


def _with_sections(
    report: Report, grid: TextGrid, found: Structure, kept: Mask, unnamed: frozenset[int]
) -> tuple[TextGrid, list[str]]:
    """The items with a column for each level of headings, and without the columns that only held labels."""
    levels = sections.section_columns(found.sections, kept)
    columns, names = list(grid.columns), list(report.names)
    emptied = [at for at, column in enumerate(columns) if not has_cells(column) and has_cells(report.grid.columns[at])]
    titles = ["Section", *(f"Section {level}" for level in range(2, len(levels) + 1))][: len(levels)]
    own = {report.line(at).column for at, kind in found.kinds.items() if kind == "heading"}
    if levels and len(own) == 1 and (at := min(own)) in emptied and at not in unnamed:
        titles = [f"{names[at]} {level}" if level > 1 else names[at] for level in range(1, len(levels) + 1)]
        unnamed |= {at}
    used = [at for at in range(len(columns)) if at not in emptied or at not in unnamed] or [0]
    grid, names = grid.only(used), distinct_names([*(names[at] for at in used), *titles], "")
    if levels:
        found.notes.append(f"Each row has the heading that it stood under in {listed(names[len(used) :])}.")
    return replace(grid, columns=[*grid.columns, *levels]), names


def _set_aside(report: Report, at: int, kind: RowKind, names: list[str], numeric: set[str]) -> SetAsideRow:
    line = report.line(at)
    cells: dict[str, Cell] = {
        name: cell or None for name, cell in zip(report.names, line.cells, strict=True) if name in names
    }
    for column, figure in zip(report.amounts, report.figures[at].tolist(), strict=True):
        if report.names[column] in numeric and not np.isnan(figure):
            cells[report.names[column]] = figure
    label = text_of([line.label]) if line.label.strip("*") else "Total" if kind == "total" else text_of(line.cells)
    return SetAsideRow(row=report.number(at), label=label, cells=cells, kind=kind)
