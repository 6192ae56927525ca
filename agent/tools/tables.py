"""Tools for tables and arithmetic."""

import math
from decimal import Decimal

from agent.core.errors import UserError
from agent.core.records import Grid, Outcome
from agent.reading.tables import describe_tables
from agent.tools.workspace import Workspace, no_such

FULL_PROFILE_CHARACTERS = 24_000

DESCRIBE = """\
values = {rows}[{column!r}]
summary = {{"rows": len(values), "blanks": values.isna().sum(), "distinct": values.nunique()}}
{statistics}commonest = values.value_counts().head({commonest})
summary |= {{f"rows with {{value}}": rows for value, rows in commonest.items()}}
pd.Series(summary, name=values.name, dtype="object").rename_axis("statistic")"""
NUMBER_STATISTICS = 'summary |= {"sum": values.sum(), **values.astype(float).describe().drop("count")}\n'
DATE_STATISTICS = 'summary |= {"earliest": values.min(), "latest": values.max()}\n'
STATISTICS = {
    "integer": NUMBER_STATISTICS,
    "number": NUMBER_STATISTICS,
    "date": DATE_STATISTICS,
    "datetime": DATE_STATISTICS,
}


def run_query(workspace: Workspace, code: str, purpose: str = "", answer: str = "") -> Outcome:
    """Run pandas code. The last expression is the result: a value, table or Plotly figure, or a dict of them.
    Prints are kept. `purpose` is a short title for the user."""
    return workspace.run_code(code, answer)


def describe_column(workspace: Workspace, column: str, table: str = "") -> Outcome:
    """A column's statistics, blanks and commonest values."""
    tables = workspace.profiles()
    if not tables:
        raise UserError("This conversation has no table. Add one first.")
    if table in tables:
        tables = {table: tables[table]}
    elif table not in ("", "df"):
        tables = {each.name: each for each in workspace.file(table, "table").tables}
    columns = [(name, each) for name, held in tables.items() for each in held.columns]
    matches = [(name, each) for name, each in columns if each.name.casefold() == column.casefold()]
    if not matches:
        raise no_such("column", column, [each.name for _, each in columns])
    name, found = min(matches, key=lambda match: (match[1].name != column, match[0] not in workspace.stacks))
    statistics = STATISTICS.get(found.type, "")
    code = DESCRIBE.format(rows=name, column=found.name, statistics=statistics, commonest=5 if statistics else 30)
    outcome = workspace.run_code(code)
    if others := [other for other, _ in matches if other not in outcome.tables_read]:
        note = f"This is the column of {name}. There is one of that name in {', '.join(others[:10])} too."
        return outcome.but(output=f"{outcome.output}\n{note}", notes=[*outcome.notes, note])
    return outcome


def load_dataset(workspace: Workspace, file: str) -> Outcome:
    """The full profile of a file's tables, or of one table. Needed only where the profile you have was shortened."""
    tables = workspace.file(file, "table").tables
    chosen = [table for table in tables if table.name == file] or tables
    used = {table.name: table.row_count for table in chosen}
    return Outcome(output=describe_tables(chosen, FULL_PROFILE_CHARACTERS), tables_used=used)


def divide(workspace: Workspace, a: float, b: float) -> Outcome:
    """a ÷ b."""
    if b == 0:
        raise UserError("Cannot divide by zero.")
    quotient = float(Decimal(repr(a)) / Decimal(repr(b)))  # In binary, 0.3 / 0.1 is 2.9999999999999996.
    if not math.isfinite(quotient):
        raise UserError("The quotient is too large to hold.")
    grid = Grid(role="value", columns=["label", "value"], rows=[["", quotient]], row_count=1, label_columns=1)
    return Outcome(output=repr(quotient), value=repr(quotient), grids=[grid], rows_shown={1: (0, 0)})
