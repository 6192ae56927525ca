"""Tools for databases. A query's result passes through the sandbox, so that it is shown and cited as any other."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from agent.core.errors import FootnoteError, UserError
from agent.core.records import File, Outcome
from agent.core.records.sources import Query
from agent.databases import Source
from agent.databases.describe import describe_catalog, describe_table, matching
from agent.tools.workspace import Workspace, no_such

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

DESCRIPTION_CHARACTERS = 12_000
CHECK_SECONDS = 10  # for the queries that check a join, beyond what the query itself took
NOTHING_MATCHED = "No row matched. Check how the table spells {}, with SELECT DISTINCT."


def run_sql(workspace: Workspace, sql: str, source: str = "", purpose: str = "", answer: str = "") -> Outcome:
    """Run one SELECT on a database, in its dialect. Aggregate in SQL and name each column. `source` is needed only
    among several. `answer` works as in run_query, with the frame as `result`."""
    from agent.core.sql import tables_read
    from agent.databases.statements import parse_select

    workspace.sandbox.start()
    file = _chosen(workspace, source, sql)
    database = workspace.database(file)
    tree, text = parse_select(sql, database.engine.dialect)
    read = [".".join(part.name for part in table.parts) for table in tables_read(tree)]
    query = Query(source=file.name, dialect=database.engine.dialect, ran=datetime.now(UTC), tables=sorted(set(read)))
    started = time.monotonic()
    try:
        result = database.run(text)
    except FootnoteError as error:
        return Outcome(code=sql, query=query, error=str(error))
    warnings = _join_warnings(database, tree, time.monotonic() - started) + _empty_warnings(tree, result)
    outcome = workspace.outcome_of({"result": result}, "result", answer)
    output = f"{outcome.output}\n{query.stamp}."
    return outcome.but(code=sql, query=query, output=output, tables_used={}, warnings=warnings + outcome.warnings)


def describe_source(workspace: Workspace, tables: list[str], source: str = "") -> Outcome:
    """The columns, keys and comments of a database's tables. A word that is no table's name is searched for."""
    if not (tables or source) and sum(bool(file.database) for file in workspace.files) > 1:
        return Outcome(output=describe_databases(workspace, DESCRIPTION_CHARACTERS))
    file = _chosen(workspace, source, " ".join(tables))
    database = workspace.database(file)
    known, quote = database.tables(), _quote(database)
    found = {table.full_name: table for name in tables[:50] for table in matching(known, name)}
    if tables and not found:
        raise no_such("table", tables[0], [table.full_name for table in known])
    chosen = list(found.values()) or known
    if len(chosen) == 1:
        output = describe_table(chosen[0], quote)[: 4 * DESCRIPTION_CHARACTERS]
    else:
        output = describe_catalog(chosen, " ".join(tables), DESCRIPTION_CHARACTERS, quote)
    return Outcome(output=output, query=Query(source=file.name, dialect=database.engine.dialect, ran=datetime.now(UTC)))


def describe_databases(workspace: Workspace, characters: int) -> str:
    """What the model is told of the conversation's databases before it asks."""
    files, parts = [(file, kept) for file in workspace.files if (kept := file.database)], list[str]()
    for position, (file, kept) in enumerate(files):
        room = (characters - sum(map(len, parts))) // (len(files) - position)
        try:
            database = workspace.database(file)
            tables = describe_catalog(database.tables(), workspace.runs[-1].question, room, _quote(database))
            dialect = "DuckDB" if kept.dialect == "duckdb" else kept.engine
            parts.append(f"Source {file.name!r}, in {dialect}'s dialect:\n{tables}")
        except FootnoteError as error:
            parts.append(f"Source {file.name!r} cannot be used just now. {error}")
    return "\n\n".join(parts)


def _quote(database: Source) -> str:
    return "`" if database.engine.dialect in ("mysql", "bigquery", "databricks") else '"'


def _chosen(workspace: Workspace, name: str, sql: str) -> File:
    """The database of that name; or, given none, the only one with the most of the tables that the text names."""
    files = [file for file in workspace.files if file.database]
    if not files:
        raise UserError("This conversation has no database. Drop a SQLite or DuckDB file, or bring in a source.")
    if named := re.match(r"\s*--\s*source:\s*(.+)", sql):
        name = name or named[1].strip()
    if name or len(files) == 1:
        return workspace.file(name, "database")
    words, counts = set(re.findall(r"\w+", sql.casefold())), dict[str, int]()
    for file in files:
        with suppress(FootnoteError):
            tables = {table.name.casefold() for table in workspace.database(file).tables()}
            counts[file.name] = sum(table in words for table in tables)
    best = [each for each, count in counts.items() if count == max(counts.values())]
    if len(best) == 1 and len(counts) == len(files):
        return workspace.file(best[0], "database")
    names = ", ".join(file.name for file in files)
    raise UserError(f"Say which source this is for, as in a first line `-- source: NAME`. Choose from: {names}.")


def _join_warnings(database: Source, tree: "exp.Query", seconds_taken: float) -> list[str]:
    from sqlglot import exp

    from agent.databases.joins import join_warnings, resolved

    if not (tree.find(exp.Join) and tree.find(exp.Sum, exp.Avg)):
        return []
    catalog, dialect = [], database.engine.dialect
    with suppress(FootnoteError):
        catalog = database.tables()
    deadline = time.monotonic() + min(CHECK_SECONDS + seconds_taken, database.seconds)

    def first_row(sql: str) -> list[object]:
        if (left := deadline - time.monotonic()) <= 0:
            raise UserError("There is no time left to check.")
        return database.first_row(sql, left)

    return join_warnings(resolved(tree, dialect, catalog), dialect, catalog, first_row)


def _empty_warnings(tree: "exp.Query", result: "pa.Table") -> list[str]:
    """The model has seen no values, so a text that matches nothing is more often misspelt than absent."""
    from sqlglot import exp

    if result.num_rows > 1 or any(value for row in result.to_pylist() for value in row.values()):
        return []
    tests = (test for test in tree.find_all(exp.EQ, exp.In, exp.Like) if test.find_ancestor(exp.Where, exp.Join))
    texts = [part.name for test in tests for part in test.iter_expressions() if part.is_string]
    words = dict.fromkeys(repr(text[:60]) for text in texts if any(map(str.isalpha, text)))
    return [NOTHING_MATCHED.format(", ".join(list(words)[:5]))] if words else []
