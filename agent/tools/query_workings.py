"""The workings of a cell in a SQL step's result. The words come from the query, and the rows from asking again."""

import math
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from agent.core.errors import FootnoteError, UserError
from agent.core.records import Cell, CellAddress, Step, Table, TableFile
from agent.core.records.workings import RowSelection, Source, Working
from agent.tools.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

    from agent.databases.cells import Derivation

SECONDS = 10  # for each query
MOST_ROWS = 10_000
CHANGED = "The database gives another value now, so its rows are not shown. Its data may have changed since."
NO_GROUP = "It is for one group of rows, which the result does not name."


def workings(workspace: Workspace, step: Step, cell: CellAddress) -> Working | None:
    from agent.core.frames import open_table
    from agent.databases.cells import derive, label_of
    from agent.databases.joins import resolved
    from agent.databases.statements import parse_select

    if step.query is None or step.grids[cell.grid].role != "table":
        return None
    result = open_table(workspace.results()[f"step_{step.number}"])
    row, database = [column[cell.row].as_py() for column in result.columns], _Database(workspace, step)
    tree = resolved(parse_select(step.code or "", step.query.dialect)[0], step.query.dialect, database.catalog)
    if (derivation := derive(tree, row, cell.column)) is None:
        raise UserError("Its query combines several results, or makes its own rows. Read the SQL in the step.")
    value, totals, notes = _as_cell(row[cell.column]), derivation.totals, [f"{step.query.stamp}."]
    again: list[Any] = []
    if totals and derivation.group is None:
        notes.append(NO_GROUP)
    elif totals and (answer := database.ask(derivation.recount())):
        again = [column[0].as_py() for column in answer.columns]
        if not _is_same(again[0], row[cell.column]):
            again, notes = [], [*notes, CHANGED]
    whole = Working(label=label_of(derivation.expression), value=value, recomputed=bool(again), notes=notes)
    if len(totals) < 2:
        total = totals[0] if totals else derivation.expression
        source = database.source(derivation, total, again[2] if again else None)
        return whole.but(sources=[source], notes=[*notes, *derivation.remarks(total)])
    parts = [
        Working(
            label=label_of(total),
            value=_as_cell(again[2 * at + 1]) if again else None,
            recomputed=bool(again),
            notes=derivation.remarks(total),
            sources=[database.source(derivation, total, again[2 * at + 2] if again else None)],
        )
        for at, total in enumerate(totals)
    ]
    return whole.but(parts=parts)


class _Database:
    """The step's database, if it can still be asked. The words do not depend on that."""

    def __init__(self, workspace: Workspace, step: Step) -> None:
        assert step.query
        self._query, self._source, self.catalog = step.query, None, []
        self._folder = workspace.store.blobs.results_folder(
            workspace.run_of(step).id
        )  # which is erased with the answer
        with suppress(FootnoteError):
            source = workspace.database(workspace.file(step.query.source, "database"))
            self.catalog, self._source = source.tables(), source

    def ask(self, query: "exp.Select") -> "pa.Table | None":
        with suppress(FootnoteError):
            return self._source.run(query.sql(self._query.dialect, comments=False), SECONDS) if self._source else None
        return None

    def source(self, derivation: "Derivation", total: "exp.Expr", row_count: int | None) -> Source:
        from agent.databases.joins import value_columns

        table, columns = derivation.table(total), value_columns(total)
        name = table.name or table.alias
        return Source(
            table=name,
            file=self._query.source,
            column=columns[0].name if len(columns) == 1 else None,
            table_rows=None,
            filters=derivation.conditions(total),
            row_count=row_count,
            selection=self._rows(name, derivation.rows(total)) if row_count and row_count <= MOST_ROWS else None,
        )

    def _rows(self, name: str, query: "exp.Select") -> RowSelection | None:
        from agent.core.frames import write_table

        if (rows := self.ask(query)) is None:
            return None
        write_table(rows, path := self._folder / f"{sha256(query.sql().encode()).hexdigest()[:32]}.arrow")
        return RowSelection(held=TableFile(table=Table(name=name, row_count=len(rows), columns=[]), path=path))


def _as_cell(value: object) -> Cell:
    return value if isinstance(value, bool | int | float | None) else str(value)


def _is_same(one: object, other: object) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-9)  # A sum in parallel adds up in any order.
    return one == other
