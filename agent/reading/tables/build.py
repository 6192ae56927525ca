"""Grid in, table out: the one path of layout, types and totals that files, pages and photos share."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from agent.errors import UserError
from agent.reading.tables.columns import in_parallel, read_columns
from agent.reading.tables.grid import Grid, Row
from agent.reading.tables.layout import lay_out
from agent.reading.tables.names import distinct_names
from agent.reading.tables.profile import profile_of
from agent.reading.tables.total_rows import Ledger, Verdict, judge_total, label_of, may_be_total, subtotal_notes
from agent.reading.tables.totals import is_bare_total_label, labelled_rows
from agent.reading.tables.typed import Source, Typed
from agent.reading.tables.wording import counted, listed, quoted
from agent.records import Cell, SetAsideRow, Table, TableFix

Built = tuple[Table, pa.Table]


def build_table(grid: Grid, fix: TableFix) -> Built | None:
    layout = lay_out(grid, fix)
    if layout is None:
        return None
    grid, names, notes, set_aside = layout.grid, layout.names, list(layout.notes), list(layout.set_aside)
    typed = None
    for at in _total_candidates(grid, fix):
        row, number = grid.row(at), int(grid.numbers[at])
        rest = grid.without(grid.numbers == number)
        rest_typed = type_columns(rest, names, fix)
        verdict = judge_total(row, names, rest_typed, _ledger(rest, rest_typed))
        label = label_of(row)
        called = f"the {quoted(label)} row ({number})" if label else f"the unlabelled total in row {number}"
        if verdict.is_total:
            notes.append(f"Set aside {called}: {verdict.remark}.")
            set_aside.append(SetAsideRow(row=number, label=label or "Total", cells=_cells(row, names, verdict)))
            grid, typed = rest, rest_typed
            break
        if label and verdict.remark and not grid.printed:
            notes.append(f"Kept {called} as data: {verdict.remark}. If it is a total, leave it out of sums.")
    typed = typed or type_columns(grid, names, fix)

    if ledger := _ledger_with_subtotals(grid, typed):
        if grid.printed:
            names = distinct_names([*names, "is_subtotal"], "")
            typed = [*typed, Typed(pa.array(ledger.subtotals))]
            notes.append(
                f"{quoted(names[-1])} marks {counted(int(ledger.subtotals.sum()), 'row')} worked out from other rows. "
                "Leave them out of sums, or those rows count twice."
            )
        elif typed_once(ledger, notes):
            notes += subtotal_notes(grid, ledger)
    table, rows = assemble(names, typed)
    return table.but(notes=notes + table.notes, set_aside=set_aside), rows


def typed_once(ledger: Ledger, notes: list[str]) -> bool:
    return ledger.subtotals.sum() > sum(note.startswith("Kept the") for note in notes)


def type_columns(grid: Grid, names: list[str], fix: TableFix) -> list[Typed]:
    check_columns(grid.name, names, fix)
    common = Source("", None, grid.numbers, printed=grid.printed, usual_decimal=grid.usual_decimal)
    return read_columns(
        [
            replace(common, name=name, cells=cells, fix=fix.types.get(name), stored_numbers=at in grid.stored_numbers)
            for at, (name, cells) in enumerate(zip(names, grid.columns, strict=True))
        ]
    )


def check_columns(table: str, names: list[str], fix: TableFix) -> None:
    if unknown := [name for name in fix.types if name not in names]:
        raise UserError(f"{table} has no column {quoted(unknown[0])}. It has {listed(names, 20)}.")


def assemble(names: list[str], typed: list[Typed]) -> Built:
    rows = pa.table([one.values for one in typed], names=names)
    columns = in_parallel(
        lambda at: profile_of(names[at], typed[at].values, typed[at].unit), range(len(names)), rows.num_rows
    )
    notes = [note for one in typed for note in one.notes]
    doubts = [one.doubt for one in typed if one.doubt]
    return Table(row_count=rows.num_rows, columns=columns, notes=notes, doubts=doubts), rows


def _total_candidates(grid: Grid, fix: TableFix) -> list[int]:
    """A grand total closes the table, or else opens it."""
    if len(grid) < 2:
        return []
    last = len(grid) - 1
    *typical, closing = grid.rows(max(0, last - 8), last + 1)
    found = [last] if may_be_total(closing, typical) else []
    found += [0] if last > 1 and any(map(is_bare_total_label, grid.row(0))) else []
    return [at for at in found if grid.numbers[at] not in fix.keep_rows]


def _labelled(grid: Grid, typed: list[Typed]) -> np.ndarray:
    return labelled_rows(grid, [at for at, one in enumerate(typed) if one.values.type == pa.large_string()])


def _ledger(grid: Grid, typed: list[Typed]) -> Ledger:
    return Ledger.of(typed, _labelled(grid, typed), grid.printed)


def _ledger_with_subtotals(grid: Grid, typed: list[Typed]) -> Ledger | None:
    labelled = _labelled(grid, typed)
    ledger = Ledger.of(typed, labelled, grid.printed) if grid.printed or labelled.any() else None
    return ledger if ledger and ledger.subtotals.any() else None


def _cells(row: Row, names: list[str], verdict: Verdict) -> dict[str, Cell]:
    return {name: verdict.values.get(at, row[at] or None) for at, name in enumerate(names)}
