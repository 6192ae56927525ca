"""Reads a database's tables, columns, keys, comments and estimated sizes from its catalog, never from its rows.

Each engine has three queries, so that 500 tables cost no more round trips than one. Their rows are:

    tables   schema, table, comment, estimated rows
    columns  schema, table, column, type, comment
    keys     schema, table, key's id, column, table referred to, column referred to

The schema is blank where a query can leave it out.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import sqlalchemy
from sqlalchemy import Connection
from sqlalchemy.engine import ObjectKind

from agent.core.errors import UserError
from agent.core.records.sources import Key, SourceColumn, SourceTable

if TYPE_CHECKING:
    import pyarrow as pa

Rows = list[tuple[Any, ...]]
MOST_STATISTICS = 25  # tables whose size Trino is asked for, which takes a query each

_PG_TABLES = """WITH t AS (
  SELECT c.oid, CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname::text END AS s, relname, reltuples, relkind
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'))"""
_POSTGRESQL = (
    f"""{_PG_TABLES} SELECT s, relname, obj_description(oid, 'pg_class'),
    CASE WHEN reltuples > 0 THEN reltuples::bigint ELSE nullif(pg_stat_get_live_tuples(oid), 0) END FROM t""",
    f"""{_PG_TABLES} SELECT s, relname, attname, format_type(atttypid, atttypmod), col_description(oid, attnum)
    FROM t JOIN pg_attribute ON attrelid = oid
    WHERE attnum > 0 AND NOT attisdropped AND has_column_privilege(oid, attnum, 'SELECT') ORDER BY attnum""",
    f"""{_PG_TABLES} SELECT s, relname, conname, own.attname, nullif(confrelid, 0)::regclass::text, other.attname
    FROM t JOIN pg_constraint ON conrelid = t.oid AND contype IN ('p', 'f') AND conparentid = 0
    CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS k(own_number, other_number, position)
    JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = own_number
    LEFT JOIN pg_attribute other ON other.attrelid = confrelid AND other.attnum = other_number ORDER BY position""",
)

_MY_TABLE = "IF(DATABASE() IS NULL, table_schema, ''), table_name"
_MY_SCHEMAS = """(table_schema = DATABASE() OR DATABASE() IS NULL
    AND table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys'))"""
_MYSQL = (
    f"SELECT {_MY_TABLE}, table_comment, table_rows FROM information_schema.tables WHERE {_MY_SCHEMAS}",
    f"""SELECT {_MY_TABLE}, column_name, column_type, column_comment FROM information_schema.columns
    WHERE {_MY_SCHEMAS} ORDER BY ordinal_position""",
    f"""SELECT {_MY_TABLE}, constraint_name, column_name, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE {_MY_SCHEMAS} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
    ORDER BY ordinal_position""",
)

_TRINO_TABLE = "IF(current_schema IS NULL, {0}, ''), table_name"
_TRINO_SCHEMAS = "{0} = coalesce(current_schema, {0}) AND {0} <> 'information_schema'"
_TRINO = (
    f"""SELECT {_TRINO_TABLE}, comment, NULL FROM system.metadata.table_comments
    WHERE catalog_name = current_catalog AND {_TRINO_SCHEMAS}""".format("schema_name"),
    f"""SELECT {_TRINO_TABLE}, column_name, data_type, comment FROM information_schema.columns
    WHERE {_TRINO_SCHEMAS} ORDER BY ordinal_position""".format("table_schema"),
)

# `is_readable` and `estimated_rows` are added by the process that opens the file, as `parquet_sizes` is below.
_SQLITE_TABLES = r"""WITH t AS MATERIALIZED (SELECT name, type FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND is_readable(name))"""
_SQLITE = (
    f"{_SQLITE_TABLES} SELECT '', name, '', CASE type WHEN 'table' THEN estimated_rows(name) END FROM t",
    f"{_SQLITE_TABLES} SELECT '', t.name, c.name, c.type, '' FROM t, pragma_table_xinfo(t.name) c WHERE hidden <> 1",
    f"""{_SQLITE_TABLES} SELECT '', t.name, -1, c.name, NULL, NULL FROM t, pragma_table_xinfo(t.name) c WHERE pk
    UNION ALL SELECT '', t.name, id, "from", "table", "to" FROM t, pragma_foreign_key_list(t.name)""",
)

_DUCK_SCHEMA, _DUCK_OWN = "IF(schema_name = 'main', '', schema_name)", "database_name = current_database()"
_DUCKDB = (
    f"""SELECT {_DUCK_SCHEMA}, table_name, comment, estimated_size FROM duckdb_tables() WHERE {_DUCK_OWN} UNION ALL
    SELECT {_DUCK_SCHEMA}, view_name, comment, NULL FROM duckdb_views() WHERE {_DUCK_OWN} AND NOT internal""",
    f"""SELECT {_DUCK_SCHEMA}, table_name, column_name, data_type, comment FROM duckdb_columns()
    WHERE {_DUCK_OWN} AND NOT internal ORDER BY column_index""",
    f"""SELECT {_DUCK_SCHEMA}, table_name, constraint_index, unnest(constraint_column_names), referenced_table,
    unnest(referenced_column_names) FROM duckdb_constraints()
    WHERE {_DUCK_OWN} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')""",
)
_PARQUET = ("SELECT '', name, comment, size FROM parquet_sizes() JOIN duckdb_views() ON view_name = name", _DUCKDB[1])

QUERIES: dict[str, Sequence[str]] = {
    "PostgreSQL": _POSTGRESQL,
    "MySQL": _MYSQL,
    "MariaDB": _MYSQL,
    "Trino": _TRINO,
    "SQLite": _SQLITE,
    "DuckDB": _DUCKDB,
    "Parquet": _PARQUET,
}


def query_catalog(engine: str, run: Callable[[Sequence[str]], list["pa.Table"]]) -> list[SourceTable]:
    tables = _assemble(*map(_rows, run(QUERIES[engine])))
    if engine == "Trino" and 0 < len(tables) <= MOST_STATISTICS:
        with suppress(UserError):  # Not every connector keeps statistics, or lets this account see them.
            names = (".".join(map(_quoted, filter(None, [each.schema_name, each.name]))) for each in tables)
            sizes = [found["row_count"][-1].as_py() for found in run([f"SHOW STATS FOR {name}" for name in names])]
            tables = [table.but(estimated_rows=size and int(size)) for table, size in zip(tables, sizes, strict=True)]
    return tables


def reflect_catalog(connection: Connection) -> list[SourceTable]:
    """The default schema, without sizes, as SQLAlchemy reflects it. This serves the engines with no queries above."""
    inspector = sqlalchemy.inspect(connection)

    def reflected(what: str) -> dict[str, Any]:
        with suppress(NotImplementedError):
            found = getattr(inspector, f"get_multi_{what}")(kind=ObjectKind.TABLE | ObjectKind.VIEW)
            return {name: each for (_, name), each in found.items()}
        return {}

    columns, comments = reflected("columns"), reflected("table_comment")
    keys: Rows = [
        ("", table, -1, column, None, None)
        for table, key in reflected("pk_constraint").items()
        for column in key["constrained_columns"]
    ]
    keys += [
        ("", table, number, column, key["referred_table"], referred)
        for table, found in reflected("foreign_keys").items()
        for number, key in enumerate(found)
        for column, referred in zip(key["constrained_columns"], key["referred_columns"], strict=False)
    ]
    return _assemble(
        [("", table, comments.get(table, {}).get("text"), None) for table in columns],
        [("", table, c["name"], str(c["type"]), c.get("comment")) for table, found in columns.items() for c in found],
        keys,
    )


def _assemble(tables: Rows, columns: Rows, keys: Rows | None = None) -> list[SourceTable]:
    columns_of, pairs_of = defaultdict(list), defaultdict[Any, Any](lambda: defaultdict(list))
    for schema, table, name, kind, comment in columns:
        columns_of[schema, table].append(SourceColumn(name=name, type=kind or "", comment=comment or ""))
    for schema, table, key, column, other, referred in keys or []:
        pairs_of[schema, table][key, other or ""].append((column, referred))
    found = [
        SourceTable(
            name=table,
            schema_name=schema,
            comment=comment or "",
            estimated_rows=size,
            columns=columns_of[schema, table],
            keys=[
                Key(
                    columns=[own for own, _ in pairs],
                    references=other,
                    referenced_columns=[to for _, to in pairs if to],
                )
                for (_, other), pairs in pairs_of[schema, table].items()
            ],
        )
        for schema, table, comment, size in tables
    ]
    return sorted(found, key=lambda table: (table.schema_name, table.name))


def _rows(table: "pa.Table") -> Rows:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
