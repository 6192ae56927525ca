import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from tests.support.databases import sqlite_file
from tests.support.months import AUGUST, SEPTEMBER, spending
from tests.support.processes import ROOT
from tests.support.scripted import call, say

FORMAT_1 = ROOT / "tests" / "support" / "files" / "steps-format-1.json"  # exported by Footnote 0.1.0


def changes(ended):
    return [(change["old"], change["new"]) for line in ended.lines for change in line["changes"]]


@pytest.mark.slow
def test_steps_exported_in_format_1_still_run(footnote):
    shutil.copy(FORMAT_1, "steps.json"), Path("september.csv").write_text(SEPTEMBER)
    assert json.loads(FORMAT_1.read_bytes())["format"] == 1
    stopped = footnote("rerun", "steps.json", "september.csv", "--json")
    assert stopped.status == 1 and changes(stopped)[2] == (89053.5, None) and "--set month=2026-09" in stopped.err

    done = footnote("rerun", "steps.json", "september.csv", "--set", "month=2026-09", "--to", "out.xlsx", "--json")
    mean = pytest.approx((89053.5 / 4, 129659.5 / 6))  # by the user's edit
    assert (done.status, changes(done)) == (0, [(58453, 40765), (21500.5, 79694), (89053.5, 129659.5), mean])
    assert any(40765 in row for sheet in openpyxl.load_workbook("out.xlsx") for row in sheet.values)


@pytest.mark.slow
def test_a_figure_that_cannot_be_given_fails_the_command(footnote, model):
    Path("august.csv").write_text(AUGUST), Path("next.csv").write_text(SEPTEMBER.replace("Tech", "Toys"))
    model.script(call("run_query", code="df.groupby('category').revenue.sum()"), say("Tech sold 58,453."))
    [answer] = footnote("ask", "Sales?", "august.csv", "--json").lines
    footnote("export", answer["conversation"], "--to", "steps.json")
    ended = footnote("rerun", "steps.json", "next.csv", "--to", "report.html")
    assert ended.status == 1 and "has no row “Tech” now" in ended.out and Path("report.html").exists()


@pytest.mark.slow
def test_a_scheduler_runs_a_routine_by_its_name(footnote, model, open_engine):
    names = [Path(name).name for name, content in map(spending, range(1, 4)) if Path(name).write_text(content)]
    code = 'month = "2026-03"\nrows = stack[stack.Date.dt.strftime("%Y-%m") == month]\nn = rows.Department.nunique()'
    model.script(call("run_query", code=code, answer="In {month} we spent {rows.Actual.sum():,}."))
    [answer] = footnote("ask", "What did we spend?", *names, "--json").lines
    (engine := open_engine()).routines.name(answer["conversation"], "Month end")

    def run(month, *options):
        name, content = spending(month, "Cost Centre")
        Path(name).write_text(content)
        return footnote("rerun", "month end", name, "--as-proposed", "--json", *options)

    assert "--column 'Cost Centre=Department'".replace("'", "") in run(4).err.replace("'", "").replace('"', "")
    assert run(4, "--column", "Cost Centre=Department").lines[0]["answer"] == "In 2026-04 we spent 14,350."
    assert changes(may := run(5)) == [(14350, 14450)] and may.status == 0
    assert [len(each.runs) for each in engine.routines.all()] == [4]
    assert "no routine Year end" in footnote("rerun", "Year end").err


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(amount) AS total FROM orders WHERE strftime('%Y-%m', day) = '2026-08'",
        "SELECT SUM(amount) AS total FROM orders WHERE day >= '2026-08-01' AND day < '2026-09-01'",
    ],
)
def test_a_query_of_last_month_is_stopped_until_its_period_is_set(footnote, model, monkeypatch, sql):
    create = "CREATE TABLE orders AS SELECT '2026-08-20' AS day, 1250 AS amount"
    monkeypatch.setenv("FOOTNOTE_SOURCES", json.dumps({"shop": str(sqlite_file(Path("shop.db").absolute(), create))}))
    model.script(call("run_sql", sql=sql, answer="The month came to {result.total[0]:,}."))
    [answer] = footnote("ask", "Last month?", "--source", "shop", "--json").lines
    footnote("export", answer["conversation"], "--to", "steps.json")
    assert footnote("rerun", "steps.json", "--json").lines[0]["answer"] == "The month came to 1,250."

    sqlite_file(Path("shop.db").absolute(), "INSERT INTO orders VALUES ('2026-09-12', 3400)")
    stopped = footnote("rerun", "steps.json", "--json")
    assert (stopped.status, changes(stopped)) == (1, [(1250, None)])
    assert footnote("rerun", "steps.json", "--as-proposed", "--json").lines[0]["answer"] == "The month came to 3,400."


@pytest.mark.slow
def test_rows_that_would_count_twice_fail_the_command(footnote, open_engine):
    names = [name for name, content in map(spending, range(1, 4)) if Path(name).write_text(content)]
    [answer] = footnote("ask", "/pandas stack.Actual.sum()", *names, "--json").lines
    open_engine().routines.name(answer["conversation"], "Month end")
    shutil.copy(names[-1], "resent.csv")
    ended = footnote("rerun", "Month end", "resent.csv", "--json")
    assert ended.status == 1 and "resent.csv" in ended.lines[0]["intermediate_steps"][0]["warnings"][0]
