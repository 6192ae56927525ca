"""The parser's guard, in each dialect, including those of engines that are never run here."""

import pytest

from agent.core.errors import UserError
from agent.databases.engines import SERVERS
from agent.databases.statements import parse_select

DIALECTS = sorted({"sqlite", "duckdb", *(engine.dialect for engine in SERVERS.values())})


@pytest.mark.parametrize("dialect", DIALECTS)
def test_one_select_passes_as_written_and_nothing_else_does(dialect):
    sql = "-- why\nWITH t AS (SELECT 'a;b' AS x) SELECT x /* ; */ FROM t UNION ALL SELECT 'DROP TABLE t'"
    assert parse_select(f"{sql} ; -- done\n", dialect)[1] == sql
    for refused in (
        *("", ";", "-- nothing", "SELECT (", "SELECT 1; SELECT 2", "DROP TABLE t", "UPDATE t SET a = 1", "CALL f()"),
        *("SELECT a INTO b FROM t", "SET a = 1", "EXPLAIN ANALYZE DELETE FROM t", "SELECT " + "(" * 5000),
        "WITH x AS (DELETE FROM t RETURNING a) SELECT a FROM x",
    ):
        with pytest.raises(UserError, match="one SELECT"):
            parse_select(refused, dialect)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT * FROM t FOR UPDATE"),
        ("postgres", "SELECT pg_catalog.\"pg_read_file\"('a')"),
        ("postgres", "SELECT ('a'::text).pg_read_file"),
        ("postgres", "SELECT * FROM dblink('x', 'DELETE FROM t') AS d(a int)"),
        ("postgres", "SELECT set_config('role', 'owner', false)"),
        ("postgres", "SELECT query_to_xml('SELECT 1', true, true, '')"),
        ("postgres", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"),
        ("mysql", "SELECT 1 /*! , LOAD_FILE('a') */"),
        ("mysql", "SELECT 1 /*M! INTO OUTFILE 'a' */"),
        ("mysql", "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1"),
        ("tsql", "SELECT 1 DELETE FROM t"),
        ("tsql", "SELECT * FROM OPENQUERY(other, 'DELETE FROM t')"),
        ("snowflake", "SELECT SYSTEM$ABORT_SESSION(1)"),
        ("bigquery", "SELECT * FROM EXTERNAL_QUERY('c', 'DELETE FROM t')"),
        ("databricks", "SELECT * FROM read_files('a')"),
    ],
)
def test_a_select_that_does_more_than_read_is_refused(dialect, sql):
    with pytest.raises(UserError):
        parse_select(sql, dialect)


def test_columns_may_be_named_like_what_is_refused():
    assert parse_select("SELECT [update], 'delete' FROM t", "tsql")
    assert parse_select("SELECT t.http_status, lo_rate FROM t", "postgres")
