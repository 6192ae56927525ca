"""What is worked out from a query's text: repeated rows, words for its conditions, and typed numbers."""

import datetime as dt
from decimal import Decimal

import duckdb
import pytest
import sqlglot

from agent.core.errors import UserError
from agent.core.query_results import fetch_table
from agent.core.records import Grid, Step
from agent.core.records.sources import Query, SourceColumn, SourceTable
from agent.core.sql import tables_read
from agent.databases.cells import derive, label_of
from agent.databases.describe import describe_catalog
from agent.databases.joins import join_warnings, resolved
from agent.databases.words import condition_words
from agent.footnotes import Evidence, trace
from tests.support.databases import WITH_KEYS

CATALOG = [
    SourceTable(name=name, columns=[SourceColumn(name=column, type="") for column in columns.split()])
    for name, columns in {"orders": "id region amount day", "items": "order_id sku"}.items()
]
JOINED = "FROM orders o JOIN items i ON order_id = id"


@pytest.fixture(scope="module")
def shop():
    with duckdb.connect() as connection:
        yield connection.execute(";".join(WITH_KEYS))


def tree_of(sql):
    return resolved(sqlglot.parse_one(sql, "duckdb"), "duckdb", CATALOG)


@pytest.mark.parametrize(
    ("sql", "warns"),
    [
        (f"SELECT sum(amount) {JOINED}", True),
        (f"SELECT sku, avg(amount) {JOINED} GROUP BY 1 ORDER BY 2 LIMIT 1", True),
        ("SELECT sum(amount) FROM orders, items WHERE order_id = id", True),
        (f"WITH j AS (SELECT * {JOINED}) SELECT region, sum(amount) FROM j GROUP BY ALL", True),
        (f"SELECT sum(CASE WHEN sku <> 'gear' THEN amount END) {JOINED}", True),
        ("SELECT sum(amount) FROM orders, unnest([1, 2]) AS u(n)", True),
        (f"SELECT sum(CASE WHEN sku = 'nut' THEN amount END) {JOINED}", False),
        (f"SELECT sum(amount) FILTER (sku = 'nut') {JOINED}", False),
        (f"SELECT sum(amount * length(sku)) {JOINED}", False),
        (f"SELECT max(amount), count(*), sum(DISTINCT amount) {JOINED}", False),
        ("SELECT sum(amount) FROM orders SEMI JOIN items ON order_id = id", False),
        (
            "SELECT sum(amount) FROM orders JOIN (SELECT order_id, count(*) FROM items GROUP BY 1) ON order_id = id",
            False,
        ),
        ("WITH t AS (SELECT sum(amount) AS s FROM orders) SELECT sum(amount) / max(s) FROM orders, t", False),
    ],
)
def test_a_join_warns_if_it_repeats_the_rows_being_summed(shop, sql, warns):
    found = join_warnings(tree_of(sql), "duckdb", CATALOG, lambda probe: shop.execute(probe).fetchone() or [])
    assert [warning[:32] for warning in found] == ["The join repeats rows of orders:"] * warns


def test_a_join_that_cannot_be_checked_says_so():
    def too_slow(_):
        raise UserError

    [warning] = join_warnings(tree_of(f"SELECT sum(amount) {JOINED}"), "duckdb", CATALOG, too_slow)
    assert "may repeat rows of orders in the sum of amount, and that could not be checked" in warning


@pytest.mark.parametrize(
    ("sql", "label", "conditions"),
    [
        (
            "SELECT count(*) FROM orders WHERE day >= DATE '2026-02-01'",
            "count of rows",
            ["day is on or after 2026-02-01"],
        ),
        (
            f"SELECT count(DISTINCT region) {JOINED} AND sku = 'nut'",
            "count of distinct region",
            ["joined to items", "sku is nut"],
        ),
        (
            "WITH t AS (SELECT region r, sum(amount) s FROM orders GROUP BY r) SELECT r, round(s) FROM t ORDER BY r",
            "sum of amount",
            ["region is East"],
        ),
        (
            "SELECT month(day) AS m, sum(amount) / count(*) FROM orders GROUP BY ALL ORDER BY m",
            "sum of amount ÷ count of rows",
            ["MONTH(day) is 1"],
        ),
    ],
)
def test_a_cell_is_followed_to_its_total_and_its_group(shop, sql, label, conditions):
    row = list(shop.execute(sql).fetchone())
    found = derive(tree_of(sql), row, len(row) - 1)
    assert (label_of(found.expression), found.conditions(found.totals[0])) == (label, conditions)
    assert shop.execute(found.recount().sql("duckdb")).fetchone()[0] == pytest.approx(
        row[-1], abs=Decimal("0.5") if isinstance(row[-1], Decimal) else 0
    )


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("a NOT IN (1, 2)", "a is not one of 1, 2"),
        ("a IS NOT NULL", "a is not blank"),
        ("a NOT LIKE 'x%'", "a does not start with x"),
        ("a BETWEEN 1 AND 5 AND (b OR c <= 2)", "a is from 1 to 5 and (b is true or c is at most 2)"),
        ("NOT (a > 1 OR b = 2)", "not (a > 1 OR b = 2)"),
    ],
)
def test_conditions_are_put_in_words(condition, words):
    assert condition_words(sqlglot.parse_one(condition)) == words


@pytest.mark.parametrize(
    ("sql", "is_traced"),
    [
        ("SELECT sum(amount) AS total FROM orders WHERE amount < 812345 LIMIT 812345", True),
        ("SELECT round(sum(amount) * 1.15, 2) AS total FROM orders", True),
        ("SELECT 812345 AS total", False),
        ("SELECT 812345 AS total FROM orders", False),
        ("SELECT max(812000 + 345) AS total FROM orders", False),
        ("SELECT CAST('812345' AS int) AS total FROM orders", False),
        ("SELECT sum(amount) * 0 + 812345 AS total FROM orders", False),
        ("SELECT CASE WHEN count(*) > 0 THEN 812345 END AS total FROM orders", False),
        ("WITH t(x) AS (VALUES (812000), (345)) SELECT sum(x) AS total FROM t", False),
    ],
)
def test_a_number_typed_into_sql_is_no_source(sql, is_traced):
    tables = [table.name for table in tables_read(sqlglot.parse_one(sql))]
    query = Query(source="shop", dialect="duckdb", ran=dt.datetime.now(dt.UTC), tables=tables)
    grid = Grid(columns=["total"], rows=[[812345]], row_count=1)
    step = Step(number=1, tool="run_sql", input={"sql": sql}, title="", code=sql, query=query, grids=[grid])
    assert [figure.traced for figure in trace("The total is 812,345.", Evidence([step]))] == [is_traced]


def test_values_keep_their_meaning_and_columns_their_own_names():
    berlin = dt.timezone(dt.timedelta(hours=1))
    rows = [
        (Decimal("0.10"), Decimal(10**17 + 1), 10**20 + 1, dt.datetime(2026, 2, 1, tzinfo=berlin), {"a": [1]}, None)
    ]
    table = fetch_table(["a", "a", "id", "month", "", "sum"], lambda _: [rows.pop()] if rows else [])
    assert table.to_pylist() == [
        {
            "a": 0.1,
            "a_2": 10**17 + 1,
            "id": "100000000000000000001",
            "month": dt.datetime(2026, 2, 1),
            "value": '{"a": [1]}',
            "sum": None,
        }
    ]


def test_of_500_tables_the_model_gets_every_name_and_the_likely_ones_in_full():
    columns = [SourceColumn(name=f"column_{n}", type="integer") for n in range(12)]
    tables = [
        SourceTable(name=name, columns=columns) for name in [*(f"ledger_{n:03}_lines" for n in range(499)), "refunds"]
    ]
    text = describe_catalog(tables, "How large was the mean refund?", 12_000)
    assert len(text) <= 12_000 and all(table.name in text for table in tables)
    assert "\nrefunds: column_0 integer" in text and text.count("column_0") == 1 and "describe_source" in text
    assert "refunds, and 4" in describe_catalog(tables, "refunds", 1000)
