import csv
import io

import pytest

from agent.core.records import CellAddress, Column, File, Table
from agent.engine.explaining import workings_in
from agent.engine.planning import plan_run
from agent.engine.suggestions import group, groupings, measures, suggest
from tests.support.chats import sample_rows


def run_all(chat, file):
    runs = [chat.engine.wait(chat.engine.analyse(chat.id, each)) for each in suggest(file.tables[0])]
    assert [run.error for run in runs] == [None] * len(runs)
    return {run.question: run.steps[0] for run in runs}


@pytest.mark.slow
def test_suggestions_run_as_steps_with_charts_and_no_model(chat):
    rows = sample_rows("transactions.csv")
    steps = run_all(chat, chat.add_sample("transactions.csv"))
    north = sum(float(row["revenue"]) for row in rows if row["region"] == "North")
    assert steps["Total revenue by region"].table.rows[0] == ["North", pytest.approx(north)]
    weeks = steps["Total revenue over time"].table.rows
    assert sum(total for _, total in weeks) == pytest.approx(sum(float(row["revenue"]) for row in rows))
    assert all(steps[title].charts for title in list(steps)[:4]) and not any(step.warnings for step in steps.values())


@pytest.mark.slow
def test_blanks_duplicates_and_outliers_are_counted(chat):
    rows = ["A,10", "A,10", "B,11", ",12", "B,", "A,13", "B,9", "A,500"]
    steps = run_all(chat, chat.add("repeats.csv", "\n".join(["team,amount", *rows])))
    assert dict(steps["Total amount by team"].table.rows) == {"A": 533, "B": 20, "(blank)": 12}
    assert steps["Outliers in amount"].table.rows == [["A", 500]]
    assert steps["Blanks in each column"].table.rows == [["team", 1], ["amount", 1]]
    assert steps["Duplicate rows"].table.rows == [["A", 10]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("rows.csv", ['"]; print("planted") #', "{0} {by} \\", "it's <b>__class__</b> @df"]),
        ("result.csv", ["value", "index", "x"]),
    ],
)
def test_no_name_of_a_file_or_column_breaks_into_the_code(chat, file, names):
    days = [["A", "2026-01-05", 1.5], ["B", "2026-01-06", 2.5], ["A", "2026-01-07", 4.5]]
    csv.writer(text := io.StringIO()).writerows([names, *days])
    steps = run_all(chat, chat.add(file, text.getvalue()))
    assert dict(steps[f"Total {names[2]} by {names[0]}"].table.rows) == {"A": 6, "B": 2.5}
    assert len(steps) == 5 and not any("planted" in step.printed for step in steps.values())


@pytest.mark.parametrize(
    ("numbers", "title"),
    [
        (["CustomerID", "unit price", "Net sales"], "Total Net sales by team"),
        (["order_no", "age"], "Average age by team"),
        (["Year", "unit_cost"], "Average unit_cost by team"),
        (["Saldo", "Betrag"], "Total Betrag by team"),
        (["Total due"], "Total due by team"),
        (["zip", "Unnamed: 0"], "Rows by team"),
    ],
)
def test_only_what_adds_up_is_totalled(numbers, title):
    columns = [Column(name="team", type="text", distinct=2), *(Column(name=name, type="integer") for name in numbers)]
    assert suggest(Table(name="t", row_count=9, columns=columns))[0].input["purpose"] == title


def test_a_table_with_no_rows_has_nothing_to_suggest(chat):
    assert suggest(chat.add("empty.csv", "team,amount\n").tables[0]) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("by", "summary", "expected"),
    [
        ("store", "Sum", {"7": 30, "12": 5, "(blank)": 1}),
        ("day", "Average", {"2026-01": 7.5, "2026-02": 20, "(blank)": 1}),
        ("open", "Count", {True: 3, False: 1}),
        ("paid", "Count", {10: 1, 20: 1, 5: 1, 1: 1}),
    ],
)
def test_the_user_chooses_the_groups_the_column_and_what_to_work_out(chat, by, summary, expected):
    rows = "store,day,open,paid\n7,2026-01-05,true,10\n,,true,1\n7,2026-02-01,true,20\n12,2026-01-31,false,5\n"
    [table] = chat.add("till.csv", rows).tables
    [groups] = [column for column in groupings(table) if column.name == by]
    [paid] = [column for column in measures(table) if column.name == "paid"]
    [step] = chat.engine.wait(chat.engine.analyse(chat.id, group(table, groups, summary, paid))).steps
    assert dict(step.table.rows) == expected and step.charts
    cell = CellAddress(grid=step.grids.index(step.table), row=0, column=1)
    assert workings_in(chat.engine, chat.id).of_cell(step.number, cell).working.recomputed


@pytest.mark.parametrize(
    ("question", "is_search"),
    [
        ("Which regions sell most?", False),
        ("How did North do?", False),
        ("How many rows are there?", False),
        ("When is payment due?", True),
        ("What revenue does the statement give?", True),
    ],
)
def test_with_no_model_a_question_about_a_table_is_not_answered_from_a_document(chat, question, is_search):
    files = [chat.add_sample("transactions.csv"), File(id="", name="Statement.pdf", kind="pdf", sha256="", size=0)]
    assert (plan_run(question, files, has_model=False).kind == "search") == is_search
