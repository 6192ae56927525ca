import io
from collections import defaultdict

import openpyxl
import pytest

from agent.core.errors import UserError
from agent.engine.examples import EXAMPLES
from agent.engine.pairing import pair_files
from agent.exports import load_saved
from tests.support.chats import BY_REGION, SALES, TOTAL, Chat, results_in
from tests.support.make_samples import statement, transactions
from tests.support.scripted import call, say

CHART, RECONCILE = (example.question for example in EXAMPLES[1:3])


def again(chat, files, only=None):
    """By way of the exported JSON, as from someone else."""
    engine, saved = chat.engine, load_saved(chat.engine.export(chat.id, ".json", only))
    waiting = Chat(engine)
    new = [waiting.add(name, content) for name, content in files.items()]
    return [engine.wait(run) for run in engine.rerun(saved, pair_files(saved.files, new))]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def answered(chat, model):
    chat.add()
    model.script(call("run_query", code=BY_REGION, purpose="By region"), say("North sold 1,510.50 and East 77.75."))
    return chat.ask()


@pytest.mark.slow
def test_an_edit_is_a_new_step_that_follow_ups_build_on(chat, model, answered):
    edit = chat.engine.wait(chat.engine.edit(chat.id, 1, BY_REGION.replace("sum", "max")))
    [step] = edit.steps
    assert (step.number, step.by_user, step.title, dict(step.table.rows)["North"]) == (2, True, "By region", 1200.5)
    assert chat.engine.run(answered.id) == answered and len(model.requests) == 2

    model.script(say("North's largest sale was 1,200.50."))
    assert chat.ask("So, the largest?").figures[0].step == 2
    assert "North | 1200.5" in results_in(model.requests[-1])[-1]


@pytest.mark.slow
def test_the_sample_analysis_gives_the_right_figures_on_the_next_quarter(chat):
    chat.add_sample("transactions.csv"), chat.add_sample("statement.pdf")
    chat.ask(CHART), chat.ask(RECONCILE)
    ledger, totals = transactions(3), defaultdict(float)
    for region, revenue in zip(ledger["region"], ledger["revenue"], strict=True):
        totals[region] += revenue
    chart, reconciled = again(chat, {"harbour q3.pdf": statement(3), "q3.csv": ledger.to_csv(index=False)})

    assert {change.label.split()[0]: change.new for change in chart.changes} == pytest.approx(totals)
    assert chart.changes[0].old == pytest.approx(259503.17) and chart.steps[0].charts
    assert "leads" not in chart.answer and chart.figures == [] and chart.usage.model_calls == 0
    assert [(row[0], row[-1]) for row in reconciled.steps[1].table.rows] == [("INV-3120", 270), ("INV-3900", 415)]


@pytest.mark.slow
def test_on_the_same_files_results_match_or_the_step_is_marked(chat, answered):
    chat.ask("/pandas df.sample(3).assign(noise=np.random.rand(3))")
    chat.ask("/pandas import time\ntime.time_ns()")
    first, seeded, clock = again(chat, {"sales.csv": SALES})
    assert first.steps[0].table.rows == answered.steps[0].table.rows and [c.new for c in first.changes] == [
        1510.5,
        77.75,
    ]
    assert first.steps[0].warnings == seeded.steps[0].warnings == []
    assert clock.steps[0].warnings[0].startswith("Not repeatable")


@pytest.mark.slow
def test_a_missing_column_names_the_step_and_the_column(chat, answered):
    [run] = again(chat, {"next.csv": "region,turnover\nNorth,5\n"})
    assert run.answer is None and "Step 1 (By region)" in run.error and "revenue" in run.error


@pytest.mark.slow
def test_a_missing_row_names_the_step_and_the_row(chat, answered):
    [run] = again(chat, {"next.csv": "region,revenue\nWest,9\nNorth,5\n"})
    north, east = run.changes
    assert (north.new, east.new, east.problem) == (5, None, "Step 1 has no row “East” now.")


@pytest.mark.slow
def test_files_are_paired_by_their_columns_whatever_their_names(chat):
    chat.add("a.csv"), chat.add("b.csv", "item,stock\nnut,1\n")
    chat.ask("/pandas int(a.revenue.sum()), int(b.stock.sum()), len(df)")
    [run] = again(chat, {"a.csv": "item,stock\nnut,7\n", "b.csv": "region,revenue\nNorth,5\nEast,6\n"})
    assert run.answer == "(11, 7, 2)"


@pytest.mark.slow
def test_a_step_whose_file_has_no_counterpart_is_not_run_on_another(chat):
    chat.add("stock.csv", "item,stock\nnut,1\n"), chat.add()
    chat.ask("/pandas len(df)"), chat.ask("/pandas len(sales)")
    refused, done = again(chat, {"next.csv": "region,revenue\nNorth,5\nEast,6\n"})
    assert "It uses the table stock" in refused.error and done.answer == "2"


@pytest.mark.slow
def test_sheets_are_followed_when_they_move_and_never_stand_in_for_two(chat):
    def sales(revenue):
        return [["region", "revenue"], ["North", revenue]]

    chat.add("book.xlsx", workbook(Now=sales(1), Before=sales(2)))
    chat.ask(f"/pandas {TOTAL}"), chat.ask("/pandas book_Before.revenue.sum()")
    done, refused = again(chat, {"book.xlsx": workbook(Cover=[["note", "by"], ["Draft", "me"]], Now=sales(30))})
    assert done.answer == "30" and "It uses the table book_Before" in refused.error


@pytest.mark.slow
def test_one_answer_brings_the_steps_that_it_builds_on_and_no_others(chat):
    chat.add_sample("statement.pdf")
    for question in ("/read statement.pdf 1", "/divide 1 2", "/pandas statement_p1.tail(1)"):
        chat.ask(question)
    last = chat.ask("/pandas step_3['Invoice'].item()")
    runs = again(chat, {"q3.pdf": statement(3)}, only=last.id)
    assert [[step.number for step in run.steps] for run in runs] == [[1, 3], [4]]
    assert runs[-1].answer == "INV-3900"


@pytest.mark.slow
def test_a_follow_up_to_a_rerun_is_told_nothing_of_the_old_answer(chat, model, answered):
    [run] = again(chat, {"next.csv": "region,revenue\nNorth,5\nEast,6\n"})
    model.script(say("North sold 1,510.50."), say("North sold 5."))
    follow_up = chat.engine.wait(chat.engine.ask(run.conversation, "And North?"))
    assert "1510" not in str(model.requests[2]).replace(",", "") and follow_up.caught and follow_up.figures[0].traced


def test_a_conversation_with_no_step_has_nothing_to_run_again(chat):
    chat.ask("/divide 1 0")
    with pytest.raises(UserError, match="nothing to run again"):
        again(chat, {})
