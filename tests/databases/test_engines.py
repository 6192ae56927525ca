"""What must hold on every engine, tried on the real ones."""

import time

import pytest

from agent.core.errors import SetupError, UserError
from agent.core.records import CellAddress
from agent.databases.catalog import reflect_catalog
from agent.tools.query_workings import workings
from tests.support.chats import everything_in
from tests.support.databases import PASSWORD, as_owner
from tests.support.processes import eventually
from tests.support.scripted import call

SERVERS = [pytest.param(kind, marks=pytest.mark.databases) for kind in ("postgresql", "mariadb", "trino")]
on_servers = pytest.mark.parametrize("kind", SERVERS)
on_all = pytest.mark.parametrize(
    "kind", [*(pytest.param(kind, marks=pytest.mark.slow) for kind in ("sqlite", "duckdb")), *SERVERS]
)

BY_REGION = "SELECT region, SUM(amount) AS revenue FROM orders GROUP BY region ORDER BY region;"
TOTAL = "/sql SELECT SUM(amount) AS total, COUNT(*) AS n FROM orders"
CANARY = "the-canary-7731"
ENDLESS = {
    "sqlite": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) AS endless FROM r",
    "duckdb": "SELECT max(hash(range)) AS endless FROM range(1000000000000)",
    "postgresql": "SELECT pg_sleep(200) AS endless",
    "mariadb": "SELECT SLEEP(200) AS endless",
    "trino": "SELECT max(comment) AS endless FROM tpch.sf1000.lineitem",
}
RUNNING = {
    "postgresql": "SELECT query FROM pg_stat_activity WHERE state = 'active' AND usename = 'reader'",
    "mariadb": "SELECT info FROM information_schema.processlist WHERE user = 'reader' AND info LIKE '%endless%'",
    "trino": "SELECT query FROM system.runtime.queries WHERE \"user\" = 'reader' AND state = 'RUNNING'",
}
HUGE = {
    "sqlite": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r",
    "duckdb": "SELECT * FROM range(1000000000000)",
    "postgresql": "SELECT generate_series(1, 2000000000) AS n",
    "mariadb": "SELECT seq FROM seq_1_to_2000000000",
    "trino": "SELECT orderkey FROM tpch.sf1000.orders",
}


def source_of(chat):
    return chat.engine.services.databases.open(chat.engine.files.of(chat.id)[0], "local")


@on_all
def test_a_question_joins_a_query_to_a_dropped_csv(model, shop, home, caplog):
    shop.add("targets.csv", "region,target\nNorth,1000\nSouth,1000\nEast,100\n")
    join = "both = step_1.merge(targets).set_index('region')\ngap = both.revenue - both.target\ngap"
    model.script(
        call("run_sql", sql=BY_REGION),
        call("run_query", code=join, answer="{gap.idxmax()} beat its target by {gap.max():,.2f}."),
    )
    run = shop.ask("Which region beat its target by most?")
    assert run.answer == "North beat its target by 510.50." and [figure.traced for figure in run.figures] == [True]
    assert run.steps[0].query.tables == ["orders"] and run.steps[0].warnings == []
    seen = [*shop.engine.requests(run.id), run.model_dump_json(), shop.engine.export(shop.id, ".html").decode()]
    assert "orders (~4 rows)" in seen[0] and "Ran on shop at" in seen[-1]
    assert "s3cret" not in "".join([*seen, caplog.text]) and b"s3cret" not in everything_in(home)


@on_all
def test_the_catalog_has_columns_keys_and_comments(shop, kind):
    items, orders = source_of(shop).tables()
    assert [column.name for column in orders.columns] == ["id", "region", "amount", "day"]
    if kind != "trino":  # which has no keys
        assert orders.primary_key == ["id"]
        assert [(key.columns, key.references, key.referenced_columns) for key in items.keys] == [
            (["order_id"], "orders", ["id"])
        ]
    if kind != "sqlite":  # which has no comments
        assert (orders.comment, orders.columns[2].comment) == ("One row for each order", "Net of tax")
    assert shop.engine.sources.preview(shop.engine.files.of(shop.id)[0].id, items).shape == (5, 2)


@on_all
def test_a_write_a_second_statement_and_a_read_of_a_file_all_fail(shop, kind, tmp_path):
    """Each fails as a step, and fails again when it is handed to the engine with no parser in the way."""
    (canary := tmp_path / "canary.csv").write_text(f"secret\n{CANARY}\n")
    copy = tmp_path / "copy.csv"
    writes = [
        "DELETE FROM items",
        "INSERT INTO items VALUES (1, 'gear')",
        "CREATE TABLE made AS SELECT * FROM orders",
        "WITH gone AS (DELETE FROM items RETURNING *) SELECT * FROM gone",
        "SELECT 1; DELETE FROM items",
    ]
    reads = {
        "sqlite": [f"ATTACH '{canary}' AS c", f"SELECT load_extension('{canary}')", f"VACUUM INTO '{copy}'"],
        "duckdb": [
            *(f"SELECT * FROM {reader}('{canary}')" for reader in ("read_csv", "read_text", "glob")),
            *(f"SELECT * FROM '{canary}'", f"ATTACH '{canary}'", f"COPY orders TO '{copy}'", f"LOAD '{canary}'"),
            "SET enable_external_access = true",
        ],
        "postgresql": [f"SELECT pg_read_file('{canary}')", f"SELECT lo_import('{canary}')"],
        "mariadb": [f"SELECT * FROM orders INTO OUTFILE '{copy}'", f"LOAD DATA INFILE '{canary}' INTO TABLE items"],
        "trino": [f"SELECT * FROM TABLE(system.query(query => 'SELECT pg_read_file(''{canary}'')'))"],
    }[kind]
    source = source_of(shop)
    for sql in (*writes, *reads):
        run = shop.ask(f"/sql {sql}")
        assert run.status == "failed" and CANARY not in run.model_dump_json(), sql
        with pytest.raises(UserError) as refusal:
            source.run(sql)
        assert CANARY not in str(refusal.value)
    if kind == "mariadb":  # It gives NULL, where others refuse.
        assert shop.ask(f"/sql SELECT LOAD_FILE('{canary}')").status == "failed"
        assert source.first_row(f"SELECT LOAD_FILE('{canary}')", 60) == [None]
    assert source.first_row("SELECT COUNT(*) FROM items", 60) == [5] and not copy.exists()
    assert [table.name for table in source.tables(fresh=True)] == ["items", "orders"]


@on_servers
def test_the_transaction_is_read_only(shop):
    def insert(connection):
        connection.exec_driver_sql("INSERT INTO items VALUES (1, 'gear')").all()

    with pytest.raises(UserError, match=r"(?i)read.only transaction"):
        source_of(shop)._backend.call(insert, 60, lambda: False)


@on_all
def test_a_result_that_is_too_large_is_refused_whole(shop, kind):
    run = shop.ask(f"/sql {HUGE[kind]}")
    assert "over the limit of 250,000 rows" in run.error and "GROUP BY" in run.error and run.steps[0].grids == []


@on_all
def test_a_query_ends_at_its_time_limit(shop, kind):
    with pytest.raises(UserError, match=r"cancelled after 1\.5 seconds"):
        source_of(shop).run(ENDLESS[kind], 1.5)
    assert shop.ask(TOTAL).steps[0].table.rows == [[2488.5, 4]]


@on_servers
def test_stop_cancels_the_query_on_the_server(shop, kind, servers):
    def running():
        return as_owner(getattr(servers, kind)[0], RUNNING[kind])

    run = shop.start(f"/sql {ENDLESS[kind]}")
    eventually(lambda: running() and not time.sleep(0.5) and running())
    shop.engine.stop(run.id)
    eventually(lambda: not running(), seconds=15)  # The server's own limit is a minute.


@on_all
def test_a_join_warns_only_if_it_repeats_what_is_summed(shop):
    join = "/sql SELECT SUM(o.amount) AS total FROM orders o JOIN items i ON i.order_id = o.id"
    [warning] = shop.ask(join).steps[0].warnings
    assert warning.startswith("The join repeats rows of orders: 4 of them became 5, so the sum of amount counts")
    assert shop.ask(f"{join} WHERE sku LIKE '%nut'").steps[0].warnings == []
    assert shop.ask(join.replace("o.amount", "i.order_id")).steps[0].warnings == []


@on_all
def test_workings_give_the_total_its_conditions_and_its_rows(shop):
    run = shop.ask("/sql SELECT region, day, SUM(amount) FROM orders WHERE amount > 100 GROUP BY 1, 2 ORDER BY 2")
    workspace = shop.engine.services.workspace(shop.engine.files.of(shop.id), [run], "local")
    found = workings(workspace, run.steps[0], CellAddress(grid=0, row=0, column=2))
    assert (found.label, found.value, found.recomputed) == ("sum of amount", 1200.5, True)
    [source] = found.sources
    assert source.filters == ["amount is over 100", "region is North", "day is 2026-01-05"]
    assert (source.table, source.row_count, source.selection.held.table.row_count) == ("orders", 1, 1)


@pytest.mark.databases
@pytest.mark.parametrize(
    ("kind", "grants", "power"),
    [
        ("postgresql", ["CREATE ROLE {0} LOGIN SUPERUSER"], "SUPERUSER"),
        ("postgresql", ["CREATE ROLE {0} LOGIN NOINHERIT IN ROLE pg_execute_server_program"], "pg_execute_server"),
        ("postgresql", ["CREATE ROLE {0} LOGIN", "GRANT EXECUTE ON FUNCTION pg_read_file(text) TO {0}"], "EXECUTE on"),
        ("mariadb", ["GRANT ALL ON *.* TO {0}@'127.0.0.1'"], "ALL PRIVILEGES"),
        (
            "mariadb",
            [
                *("GRANT SELECT ON shop.* TO {0}@'127.0.0.1' IDENTIFIED BY ''", "CREATE ROLE files"),
                *("GRANT SELECT, FILE ON *.* TO files", "GRANT files TO {0}@'127.0.0.1'"),
                "SET DEFAULT ROLE files FOR {0}@'127.0.0.1'",
            ],
            "FILE",
        ),
    ],
)
def test_an_account_that_can_read_the_servers_files_is_refused(engine, servers, kind, grants, power):
    owner, name = getattr(servers, kind)[0], f"user_{power[:4].lower().strip()}"
    create = [f"CREATE USER {name}@'127.0.0.1'"] if kind == "mariadb" else []
    as_owner(owner, *create, *(grant.format(name) for grant in grants))
    with pytest.raises(SetupError, match=f"can read the server's files or run programs there: it has {power}"):
        engine.sources.add("shop", owner.replace("footnote@", f"{name}@").replace("root@", f"{name}@"))
    assert engine.sources.names() == []


@pytest.mark.databases
def test_a_wrong_password_is_not_repeated(engine, servers):
    with pytest.raises(SetupError, match="cannot connect to shop: Access denied") as refusal:
        engine.sources.add("shop", servers.mariadb[1].replace("word", "wrong"))
    assert PASSWORD[:6] not in str(refusal.value) and refusal.value.__cause__ is None


@pytest.mark.databases
def test_reflection_which_serves_other_engines_finds_the_same_catalog(chat_with, servers):
    def outline(tables):
        return [(each.name, each.comment, [column.name for column in each.columns], each.keys) for each in tables]

    source = source_of(chat_with(servers.postgresql[1]))
    assert outline(source._backend.call(reflect_catalog, 60, lambda: False)) == outline(source.tables())
