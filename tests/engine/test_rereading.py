import io
import json

import pytest

from agent.core.errors import UserError
from agent.core.frames import open_table
from agent.core.records import Corrections, TableFix
from agent.exports import load_saved
from tests.support.chats import ENDLESS
from tests.support.documents import FEES, pdf
from tests.support.scripted import say
from tests.support.tables import workbook

REPORT = "Sales\n\nitem,amount\nTea,10\nBuns,20\nSubtotal,30\nRent,5\nTotal,35\n"
BOOK = workbook(
    Staff=[["name", "pay"], ["Ann", 1210], ["Bob", 3400]], Stock=[["part", "units"], ["Nut", 5], ["Bolt", 877]]
)


def correct(chat, file, part="", **fix):
    return chat.engine.files.correct(file.id, Corrections(tables={part: TableFix(**fix)}))


def outdated(chat):
    return [run.is_outdated for run in chat.engine.runs(chat.id)]


@pytest.mark.slow
def test_code_reads_the_rows_set_aside_and_the_grid_as_saved_and_runs_again(chat):
    file = chat.add("sales.csv", REPORT)
    assert chat.ask("/pandas sales_set_aside.set_index('label').amount.to_dict()['Subtotal']").answer == "30.0"
    kinds = chat.ask("/pandas ' '.join(sales_grid.read_as.str[0]) + sales_grid.A[0]").answer
    assert kinds == "o h i i t i tSales"
    assert chat.engine.files.answers_using(file.id) == chat.engine.runs(chat.id)
    assert b"tables['sales_set_aside'] = " in chat.engine.export(chat.id, ".ipynb")

    new = chat.engine.files.add(None, "next.csv", io.BytesIO(REPORT.replace("10", "11").replace("30", "31").encode()))
    again, _ = chat.engine.rerun(chat.engine.saved(chat.id), {file.name: new})
    assert chat.engine.wait(again).steps[0].value == "31.0"


def test_rows_keep_the_numbers_that_the_file_gives_them(chat):
    [report], [plain] = (chat.engine.files.tables(file.id) for file in (chat.add("a.csv", REPORT), chat.add()))
    assert open_table(report.origins)["row"].to_pylist() == [4, 5, 7]
    assert (plain.origins, plain.first_row) == (None, 2)


def test_every_step_on_a_table_that_does_not_tie_warns_until_the_user_settles_it(chat):
    file = chat.add("sales.csv", "firm,amount\nShell,120\nBP,80\nTotal,95\n")
    [step] = chat.ask("/pandas df.amount.sum()").steps
    assert "does not tie" in step.warnings[0] and "does not tie" in step.output
    correct(chat, file, keep_rows=[4])
    assert chat.ask("/pandas df.amount.sum()").steps[0].warnings == []
    assert outdated(chat) == [False, False]
    with pytest.raises(UserError, match="no row 9"):
        correct(chat, file, set_aside_rows=[9])


@pytest.mark.slow
def test_a_correction_marks_only_the_answers_that_used_that_table_and_stops_no_other(chat, model):
    file = chat.add("book.xlsx", BOOK)
    chat.ask("/pandas book_Staff.pay.sum()"), chat.ask("/pandas book_Stock.units.sum()")
    model.script(say("The highest pay is 3,400."), say("The maximum of units is 877."))
    chat.ask("What is the highest pay?"), chat.ask("And the most units?")
    live = chat.until(chat.start(f"/pandas {ENDLESS}"), lambda run: run.steps)
    correct(chat, file, "Staff", set_aside_rows=[3])
    assert outdated(chat) == [True, False, True, False, False]
    assert chat.engine.run(live.id).is_live
    chat.engine.stop(live.id)


def test_an_answer_that_was_under_way_is_marked_if_it_used_the_old_reading(chat, monkeypatch):
    file, run = chat.add("book.xlsx", BOOK), type(chat.engine.services.sandbox).run

    def correct_meanwhile(*arguments, **options):
        correct(chat, file, "Staff", set_aside_rows=[3])
        return run(*arguments, **options)

    monkeypatch.setattr(type(chat.engine.services.sandbox), "run", correct_meanwhile)
    answer = chat.ask("/pandas book_Staff.pay.sum()")
    assert (answer if answer.is_outdated else chat.engine.watch(answer, 30)).is_outdated


@pytest.mark.parametrize("differs", [True, False])
def test_a_file_that_an_earlier_reader_listed_is_read_again(chat, differs):
    file = chat.add("sales.csv", REPORT)
    chat.ask("/pandas df.amount.sum()")
    listed = file.but(reader_version=0, tables=[file.tables[0].but(row_count=3 + differs)])
    chat.engine.services.store.conversations.update_file(listed)
    assert outdated(chat) == [differs]
    assert chat.engine.files.of(chat.id) == [file]


@pytest.mark.slow
def test_a_pages_table_is_corrected_as_a_sheets_is(chat):
    file = chat.add("fees.pdf", pdf(FEES))
    chat.ask("/read fees.pdf 1"), chat.ask("/pandas fees_p1.Fee.sum()")
    correct(chat, file, "p1", set_aside_rows=[3])
    assert outdated(chat) == [False, True]
    code = "fees_p1.Fee.sum(), len(fees_p1_set_aside), len(fees_p1_grid)"
    assert chat.ask(f"/pandas {code}").steps[0].value == "(2487.25, 2, 5)"
    [found] = chat.engine.files.tables(file.id, [1])
    assert open_table(found.origins).to_pylist()[1] == {"row": 4, "page": 1, "line": "Advice  7  910.25"}


def test_the_old_filter_for_subtotals_is_migrated_away_and_any_other_use_names_the_step_to_take(chat):
    chat.add()
    assert "Delete that filter" in chat.ask("/pandas df[~df.is_subtotal]").error
    saved = json.loads(chat.engine.export(chat.id, ".json"))
    code = 'a_p1[a_p1["is_subtotal"].ne(True)].sum(), own[own["is_subtotal"].ne(True)]'
    saved["runs"][0]["steps"][0]["input"]["code"] = code
    [step] = load_saved(json.dumps(saved).encode()).runs[0].steps
    assert step.input["code"] == 'a_p1.sum(), own[own["is_subtotal"].ne(True)]'
