"""Dropped databases and Parquet in place, and a SQL step's life in a conversation."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from agent.core.display.workings import stages
from agent.core.errors import UnreadableError
from agent.engine.explaining import explain_figure
from agent.engine.exporting import load_saved
from agent.engine.rows import Rows
from agent.sandbox.child import file_engines
from agent.sandbox.protocol import Job
from tests.support.chats import everything_in, results_in
from tests.support.databases import duckdb_file, parquet_file, sqlite_file
from tests.support.processes import ROOT
from tests.support.scripted import call, say

TOTAL = "SELECT sum(amount) AS total FROM orders"
slow = pytest.mark.slow


@pytest.fixture
def dropped(chat, tmp_path):
    chat.add("shop.sqlite", sqlite_file(tmp_path / "shop.sqlite").read_bytes())
    return chat


def test_a_dropped_database_answers_in_one_call(model, dropped):
    model.script(call("run_sql", sql=TOTAL, answer="The total is {result.total[0]:,.2f}."))
    run = dropped.ask()
    assert (run.answer, run.usage.model_calls) == ("The total is 2,488.50.", 1) and run.figures[0].traced
    found = explain_figure(dropped.engine, run.id, 1).workings
    assert (found.label, found.recomputed, found.sources[0].row_count) == ("sum of amount", True, 4)
    prompt = model.requests[0]["messages"][0]["content"]
    assert "in SQLite's dialect" in prompt and "(order_id) -> orders(id)" in prompt


@slow
def test_the_model_asks_for_tables_and_is_told_of_a_text_that_matches_nothing(model, dropped):
    count = call(
        "run_sql", sql="SELECT count(*) AS n FROM orders WHERE region = 'Nort'", answer="{result.n[0]} orders."
    )
    model.script(call("describe_source", tables=["sku"]), count, say("There is no such region."))
    assert dropped.ask().answer == "There is no such region."
    described, counted = results_in(model.requests[-1])
    assert described.startswith("items (~5 rows): order_id") and "Check how the table spells 'Nort'" in counted


@slow
def test_sql_is_edited_exported_and_run_on_next_months_file(model, dropped, tmp_path, home):
    model.script(call("run_sql", sql=TOTAL), say("The total is 2,488.50."))
    engine, _ = dropped.engine, dropped.ask()
    edit = engine.wait(engine.edit(dropped.id, 1, f"{TOTAL} WHERE region = 'East'"))
    assert (edit.steps[0].tool, edit.steps[0].table.rows) == ("run_sql", [[77.75]])
    assert dropped.ask("/pandas step_1.total[0] - step_2.total[0]").answer == "2410.75"
    cells = [cell["source"] for cell in json.loads(engine.export(dropped.id, ".ipynb"))["cells"]]
    assert sum("".join(cell).startswith("%%step") for cell in cells) == 1 and "tables['step_1']" in "".join(cells[2])
    assert engine.export(dropped.id, ".xlsx")

    newer = sqlite_file(tmp_path / "may.db", "CREATE TABLE orders AS SELECT 'East' AS region, 3000 AS amount")
    with engine.files.pending([newer]) as [file]:
        runs = engine.rerun(load_saved(engine.export(dropped.id, ".json")), {"shop.sqlite": file})
    assert [(change.old, change.new) for change in engine.wait(runs[0]).changes] == [(77.75, 3000)]  # as edited
    engine.wait(runs[-1])
    engine.delete(runs[0].conversation)
    engine.files.delete(engine.files.of(dropped.id)[0].id)
    assert engine.runs(dropped.id) == [] and b"77.75" not in everything_in(home)


@slow
def test_a_source_is_queried_afresh_while_another_program_writes_to_it(model, chat_with, tmp_path):
    with closing(sqlite3.connect(path := sqlite_file(tmp_path / "shop.db"))) as writer:
        writer.execute("PRAGMA journal_mode = wal")
        chat = chat_with(path)
        model.script(call("run_sql", sql=TOTAL), say("The total is 2,488.50."))
        chat.ask()
        writer.executescript("INSERT INTO orders VALUES (5, 'West', 11.5, '2026-03-01')")
        again = chat.engine.wait(*chat.engine.rerun(chat.engine.saved(chat.id), {}))
    old = explain_figure(chat.engine, chat.engine.runs(chat.id)[0].id, 1).workings
    assert not old.recomputed and "gives another value now" in old.notes[-1]
    assert [change.new for change in again.changes] == [2500] and again.steps[0].warnings == []


@slow
def test_among_several_databases_the_query_or_its_first_line_chooses(dropped, tmp_path):
    dropped.add("copy.duckdb", duckdb_file(tmp_path / "copy.duckdb").read_bytes())
    broken = ["CREATE TABLE staff (name)", "CREATE VIEW gone AS SELECT * FROM missing"]
    assert dropped.add("hr.db", sqlite_file(tmp_path / "hr.db", *broken).read_bytes()).database.table_count == 1
    assert "Choose from: shop.sqlite, copy.duckdb, hr.db" in dropped.ask(f"/sql {TOTAL}").error
    assert dropped.ask(f"/sql -- source: copy\n{TOTAL}").steps[0].query.source == "copy.duckdb"
    assert dropped.ask("/sql SELECT * FROM staff").steps[0].query.source == "hr.db"


@slow
@pytest.mark.parametrize(
    ("content", "why"),
    [(b"a,b\n1,2\n", "is not a SQLite, DuckDB"), (b"SQLite format 3\0" + b"x" * 999, "cannot be opened")],
    ids=["another kind", "damaged"],
)
def test_a_file_that_is_no_database_is_refused_and_not_kept(chat, home, content, why):
    with pytest.raises(UnreadableError, match=why):
        chat.add("shop.db", content)
    assert list(home.glob("originals/*")) == []


@slow
def test_a_folder_of_parquet_files_becomes_tables_with_no_copy(chat_with, tmp_path, home):
    lake = tmp_path / "it's a lake"
    parquet_file(lake / "orders/year=2025/part-0.parquet", "SELECT 10 AS amount")
    parquet_file(lake / "orders/year=2026/part-0.parquet", "SELECT 20 AS amount, 'new' AS channel")
    parquet_file(lake / "orders/_temporary/part-1.parquet", "SELECT 999 AS amount")
    for month in ("jan", "feb"):
        parquet_file(lake / f"staff_{month}.parquet", "SELECT 'Ana' AS name")
    chat = chat_with(lake)
    tables = chat.engine.sources.tables(chat.engine.files.of(chat.id)[0].id)
    assert [(each.name, each.estimated_rows, [column.name for column in each.columns]) for each in tables] == [
        ("orders", 2, ["amount", "channel", "year"]),
        ("staff", 2, ["name", "source_file"]),
    ]
    parquet_file(lake / "orders/year=2027/part-0.parquet", "SELECT 5 AS amount")
    assert chat.ask(f"/sql {TOTAL}").steps[0].table.rows == [[35]] and list(home.glob("originals/*")) == []
    (lake / "notes.csv").write_text("private\n1\n")
    assert "only its source's own tables" in chat.ask(f"/sql FROM read_csv($${lake / 'notes.csv'}$$)").error
    (lake / "orders/_delta_log").mkdir()
    assert "Delta or Iceberg" in chat.ask(f"/sql {TOTAL}").error


@slow
def test_a_query_stays_within_its_memory(chat_with, tmp_path):
    chat = chat_with(parquet_file(tmp_path / "a.parquet", "SELECT 1 AS a"), step_memory_mb=300)
    assert "more than its 300 MB" in chat.ask("/sql SELECT len(list(range)) FROM range(1000000000)").error


@slow
@pytest.mark.confined
@pytest.mark.skipif(sys.platform == "win32", reason="starts the worker outside a container")
def test_the_operating_system_confines_a_query_whose_engine_has_no_locks(tmp_path):
    (canary := tmp_path / "canary.csv").write_text("a\nthe-canary\n")
    script = (
        "from agent.sandbox.child import file_engines, query_worker\n"
        "file_engines.open_duckdb = lambda connection, *_: connection\n"
        "query_worker.main([], [])"
    )
    from agent.sandbox.host.processes import ENVIRONMENT

    request = {"format": "duckdb", "name": "a", "statements": [f"FROM read_csv('{canary}')"]}
    job = Job(json.dumps(request), {}, [], None, 1000, check_syntax=False, must_confine=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, env=os.environ | ENVIRONMENT, **pipes) as worker:
        worker.stdin.write(job.as_line())
        worker.stdin.flush()
        reply = worker.stdout.read()
    assert b"the-canary" not in reply and (b"Permission denied" in reply or b"not permitted" in reply)


@slow
def test_files_can_be_queried_through_handles_as_on_windows(tmp_path, monkeypatch):
    files = {"sqlite": sqlite_file(tmp_path / "a.db"), "duckdb": duckdb_file(tmp_path / "b.db")}
    files["parquet"] = parquet_file(tmp_path / "c.parquet", "SELECT 2488.5 AS amount")
    monkeypatch.setattr(file_engines, "_mapped", lambda _, name: (tmp_path / name).read_bytes())
    for kind, path in files.items():
        job = Job("", {path.name: "nowhere"}, [], None, 1000, check_syntax=False, handles={path.name: 1})
        if kind == "sqlite":
            connection = file_engines.open_sqlite(job)
        else:
            connection = file_engines.open_duckdb(file_engines.start_duckdb(), job, kind, "orders")
        with closing(connection):
            assert connection.execute(TOTAL).fetchall() == [(2488.5,)]


@slow
def test_a_querys_workings_speak_plainly_and_number_no_rows(model, dropped):
    sql = "SELECT avg(amount) AS mean FROM orders WHERE amount > (SELECT min(amount) FROM orders WHERE region = 'East')"
    model.script(call("run_sql", sql=sql, answer="It is {result['mean'][0]:,.2f}."))
    found = explain_figure(dropped.engine, dropped.ask().id, 1).workings
    [source] = found.sources
    assert source.filters == ["amount is over (lowest of amount in orders, where region is East)"]
    assert found.notes[-1] == "Rows where amount is blank are left out."
    assert stages(source) == ["3 rows of orders in shop.sqlite"]
    assert "Row" not in Rows.of(source).page().column_names
