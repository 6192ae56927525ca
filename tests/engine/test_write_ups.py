"""The user's choices and words, through to the files and on to next month."""

import io
from zoneinfo import ZoneInfo

import docx
import openpyxl
import pytest

from agent.core.errors import NotFoundError, UserError
from agent.engine.reruns import Choices
from agent.engine.writing import Writing, asks_for_a_file, concerns
from agent.exports import load_saved
from tests.engine.test_exporting import unzipped
from tests.support.chats import BY_REGION, TOTAL
from tests.support.scripted import call, say

pytestmark = pytest.mark.slow

PAY = "name,team,salary\nQuillfeather,Legal,91234\nOther,Legal,50000\nThird,Sales,40000\n"


@pytest.fixture
def answers(chat, model):
    chat.add()
    cited = "North sold $1,510.50[#1.3]. That is 68%[=#1.3/#1.4-1] more than South."
    model.script(call("run_query", code=BY_REGION, purpose="By region"), say(cited))
    first = chat.ask("Who sold most?")
    model.script(call("run_query", code=f"total = {TOTAL}", purpose="Total", answer="Revenue was ${total:,.2f}."))
    return first, chat.ask("And in all?")


@pytest.fixture
def writing(chat, answers):
    return Writing(chat.engine, chat.id)


def memo(engine, conversation):
    return "\n".join(each.text for each in docx.Document(io.BytesIO(engine.export(conversation, ".docx"))).paragraphs)


def test_edited_words_are_traced_again_and_a_slip_is_pointed_out_and_stays_marked(chat, answers, writing):
    def verdicts(text):
        writing.set_text(answers[0].id, text)
        return {each.text: each.traced for each in writing.outline().parts[0].body.figures}

    assert verdicts("North, at $1,510.50, was 68% above South ($900.25).") == dict.fromkeys(
        ["$1,510.50", "68%", "$900.25"], True
    )
    assert verdicts("South sold $1,510.50.") == {"$1,510.50": False}
    assert verdicts("North sold 68% less than South.") == {"68%": False}
    assert verdicts("North sold $1,150.50.") == {"$1,150.50": False}
    writing.set_title("Revenue of $2,848.50")
    assert concerns(writing.outline()) == ["2 figures will be marked as unsourced: $2,848.50; $1,150.50"]
    assert "North sold $1,150.50 [unsourced]" in memo(chat.engine, chat.id)


def test_a_value_that_an_answer_gave_must_mean_what_it_meant_there(chat, model):
    chat.add("opex.csv", "team,budget,actual\nLegal,582120,650487.5\nSales,890400,897108.6\nSupport,376920,354828.8\n")
    table = "t = df.groupby('team').sum().eval('variance = actual - budget')\n"
    totals = "a, b = df.actual.sum(), df.budget.sum()\nt"
    answer = (
        "Spend was ${a:,.0f} against a budget of ${b:,.0f}, or {a / b - 1:.1%} over. "
        "{t.variance.idxmax()} was ${t.variance.max():,.0f} over."
    )
    model.script(call("run_query", code=table + totals, answer=answer))
    chat.ask("How did we do?")
    chat.ask(f"/pandas {table}go.Figure(go.Bar(x=t.index, y=t.variance))")
    writing = Writing(chat.engine, chat.id)

    def is_traced(text):
        writing.set_summary(text)
        return [each.traced for each in writing.outline().summary.figures]

    assert is_traced("Against a budget of $1.85M we spent $1.90M, or 2.9% more. Legal is $68,368 over.") == [True] * 4
    assert is_traced("Spend was $1,849,440 against a budget of $1,902,425.") == [False, False]
    assert is_traced("Legal was 2.9% over budget. Legal spent $68,368.") == [False, False]
    assert is_traced("Overall we were 2.9% under budget.") == [False]
    assert b"a / b" not in unzipped(chat.engine.export(chat.id, ".docx"))


def test_choices_order_and_titles_are_kept_and_go_with_a_deleted_answer(chat, answers, writing):
    first, second = (run.id for run in answers)
    writing.move(second, -1)
    writing.set_heading(first, "Regions")
    writing.set_exhibit_title(first, "1/table/table", "Where we sell")
    text = memo(chat.engine, chat.id)
    assert text.index("Revenue was") < text.index("Regions") < text.index("Table 1. Where we sell")
    writing.include(first, False)
    assert b"1,510.5" not in chat.engine.export(chat.id, ".html")
    writing.include(second, False)
    with pytest.raises(UserError, match="no answer to export"):
        chat.engine.export(chat.id, ".pptx")
    with pytest.raises(NotFoundError):
        Writing(chat.engine.on_behalf_of("another"), chat.id)
    chat.engine.files.delete(chat.engine.files.of(chat.id)[0].id)
    assert writing.choices().sections == []


def test_it_runs_again_with_new_figures_and_holds_back_what_may_no_longer_be_true(chat, answers, writing):
    engine = chat.engine
    writing.set_title("Sales in August")
    writing.set_summary("Revenue came to $2.49K in all.")
    writing.set_text(answers[0].id, "North leads, with $1,510.50.")
    engine.export(chat.id, ".docx")
    saved = load_saved(engine.export(chat.id, ".json"))
    new = engine.files.add(
        engine.new_conversation(), "next.csv", io.BytesIO(b"region,revenue\nNorth,100.5\nSouth,4000\nEast,20\n")
    )
    again = engine.wait(engine.rerun(saved, {"sales.csv": new})[-1]).conversation
    text, outline = memo(engine, again), Writing(engine, again).outline()
    assert "Revenue came to $4.12K" in text
    assert not [old for old in ("August", "North leads", "2.49K") if old in text]
    assert outline.parts[0].body.held_back.text == "North leads, with $100.50."
    assert "left out until you accept them" in concerns(outline)[0]
    assert engine.saved(again).write_up.exports == [".docx"]


def test_words_are_held_back_when_the_same_files_run_with_another_setting(chat):
    engine, file = chat.engine, chat.add("sales.csv", "day,revenue\n2026-07-15,100.5\n2026-08-15,250.5\n")
    chat.ask("/pandas month = '2026-08'\ndf[df.day.dt.strftime('%Y-%m') == month].revenue.sum()")
    Writing(engine, chat.id).set_title("Sales in August")
    [run] = engine.rerun(engine.saved(chat.id), {"sales.csv": file}, Choices(settings={"month": "2026-07"}))
    assert Writing(engine, engine.wait(run).conversation).choices().title.stale == ["August"]


def test_rows_are_sent_only_on_request_and_only_in_the_columns_used(chat, model):
    chat.add("pay.csv", PAY)
    mean = call("run_query", code="pay = step_1.salary.mean()", answer="Mean pay in Legal is {pay:,.0f}.")
    model.script(call("run_query", code="df[df.team == 'Legal']"), mean)
    chat.ask("What does Legal earn?")
    for suffix in (".xlsx", ".docx", ".pptx"):
        assert not [each for each in (b"91234", b"91,234") if each in unzipped(chat.engine.export(chat.id, suffix))]
    data = chat.engine.export(chat.id, ".xlsx", rows=True, zone=ZoneInfo("Asia/Tokyo"))
    book = openpyxl.load_workbook(io.BytesIO(data))
    assert book["Workings"]["C4"].value == "=AVERAGE(C8:C9)"
    assert [row[:3] for row in book["Workings"].values][6:] == [
        ("Row", "team", "salary"),
        (2, "Legal", 91234),
        (3, "Legal", 50000),
    ]
    assert b"Quillfeather" not in unzipped(data)
    assert "JST" in book["Answers"]["A2"].value


def test_a_table_on_the_way_is_sent_only_if_it_is_quoted_or_charted(chat, model):
    def shown(first, last, answer="Here it is."):
        model.script(call("run_query", code=first), call("run_query", code=last), say(answer))
        chat.ask("What do they earn?")
        return [each.kind for each in Writing(chat.engine, chat.id).outline().parts[-1].shown]

    chat.add("pay.csv", PAY)
    means = "df.groupby('team', as_index=False).salary.mean()"
    chart = f"px.bar({means}, x='team', y='salary')"
    assert shown("df.head()", chart) == ["chart"]
    assert shown("df.head()", "print(df.salary.mean())", "Over 3 rows, the mean salary is 60,411.") == []
    assert shown(means, chart) == ["chart", "table"]


def test_a_look_at_a_files_rows_is_left_out_once_there_is_a_finding(chat):
    chat.add("pay.csv", PAY)
    look, writing = chat.ask("/pandas df.sort_values('salary')"), Writing(chat.engine, chat.id)
    assert writing.outline().included
    chat.ask("/pandas df.salary.mean()")
    assert b"Quillfeather" not in chat.engine.export(chat.id, ".html")
    writing.include(look.id, True)
    assert b"Quillfeather" in unzipped(chat.engine.export(chat.id, ".xlsx"))


def test_asking_for_a_memo_leads_to_the_write_up_and_is_no_part_of_it(chat, model, answers, writing):
    model.script(say("Use Write it up to export it."))
    assert asks_for_a_file(chat.ask("Kannst du mir das als Datei geben?"))
    assert "Word memo" in model.requests[-1]["messages"][0]["content"]
    assert [part.is_included for part in writing.outline().parts] == [True, True, False]
    asked = {"Put it in an Excel file": True, "Write a memo": True, "Sum the Excel file": False, "Group by memo": False}
    assert {question: asks_for_a_file(answers[0].but(question=question)) for question in asked} == asked
