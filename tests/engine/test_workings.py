"""A figure's workings, from its answer to the rows of its file."""

import io

import openpyxl
import pytest

from agent.core.display.workings import lines
from agent.core.errors import NotFoundError
from agent.core.records import CellAddress, Corrections, TableFix
from agent.engine.explaining import explain_figure, workings_in
from agent.engine.exporting import table_workbook
from agent.engine.rows import Rows
from tests.support.chats import BY_REGION, TOTAL
from tests.support.scripted import call, say

TITLED = "Sales report\n\nregion,revenue\nNorth,1200.5\nSouth,900.25\nNorth,310\nEast,77.75\nTotal,2488.5\n"


def found(chat, run):
    return workings_in(chat.engine, chat.id).of_figures(run.figures)


def of_value(chat, step=1):
    return workings_in(chat.engine, chat.id).of_cell(step, CellAddress(grid=0, row=0, column=1))


@pytest.mark.slow
def test_a_filled_in_share_is_told_in_words_with_the_files_own_row_numbers(model, chat):
    chat.add(content=TITLED)
    model.script(call("run_query", code=f"by = {BY_REGION}\nby", answer="North has {by.max() / by.sum():.1%}."))
    run = chat.ask()
    figure = explain_figure(chat.engine, run.id, 1)
    assert [line for _, line in lines(figure.workings)] == [
        "0.607 = 1,510.50 ÷ 2,488.50 (✓ recomputed)",
        "1,510.50 = sum of revenue over 2 rows of sales.csv, where region is North (✓ recomputed)",
        "4 rows → 2 where region is North",
        "The highest of 3.",
        "2,488.50 = sum of revenue over all 4 rows of sales.csv (✓ recomputed)",
    ]
    (source,) = figure.model_dump()["workings"]["parts"][0]["sources"]
    assert source["rows"] == [4, 6] and "selection" not in source
    assert "sum of revenue over 2 rows of sales.csv" in chat.engine.export(chat.id, ".html").decode()
    with pytest.raises(NotFoundError):
        explain_figure(chat.engine, run.id, 2)
    with pytest.raises(NotFoundError):
        explain_figure(chat.engine.on_behalf_of("another"), run.id, 1)


@pytest.mark.slow
def test_a_cited_formula_leads_through_an_earlier_step(model, chat):
    chat.add()
    chat.ask("/pandas df[df.revenue > 100]")
    code = 'step_1.groupby("region").revenue.sum()'
    model.script(call("run_query", code=code), say("North is 610.25[=#2.2b-#2.3b] ahead."))
    (only,) = found(chat, chat.ask())
    assert only.working.label == "1,510.50 − 900.25" and only.working.recomputed
    assert [(each.table, each.filters, each.rows) for each in only.working.parts[0].sources] == [
        ("sales", ["revenue is over 100", "region is North"], [2, 4])
    ]


def test_rows_are_sorted_totalled_and_saved_and_so_are_those_left_out(chat):
    chat.add()
    chat.ask("/pandas df[df.region != 'South'].assign(gross=lambda d: d.revenue * 2).gross.sum()")
    (source,) = of_value(chat).working.sources
    rows = Rows.of(source).sorted(3, descending=False)
    assert rows.total() == 3176.5
    sheet = openpyxl.load_workbook(io.BytesIO(table_workbook(rows.page(), "sales"))).active
    assert list(sheet.values)[:2] == [("Row", "region", "revenue", "gross"), (5, "East", 77.75, 155.5)]
    assert Rows.of(source, 0).page().to_pylist() == [{"Row": 3, "region": "South", "revenue": 900.25}]


@pytest.mark.slow
def test_the_size_of_a_file_or_of_a_result_has_its_rows(model, chat):
    chat.add()
    model.script(call("run_query", code="df[df.revenue > 100]"), say("The file has 4 rows. The result has 3 rows."))
    assert [each.working.sources[0].rows for each in found(chat, chat.ask())] == [[2, 3, 4, 5], [2, 3, 4]]


def test_a_teams_web_server_runs_no_code_that_it_cannot_confine(chat, request, monkeypatch):
    chat.add()
    chat.ask(f"/pandas {TOTAL}")
    request.getfixturevalue("unconfined")
    chat.engine.services.settings = chat.engine.settings.model_copy(update={"allow_unconfined": False})
    monkeypatch.setattr(chat.engine.services, "broker", object())
    assert "on the web server" in of_value(chat).reason


def test_a_value_whose_trail_is_partly_lost_lists_no_rows(chat):
    chat.add()
    chat.ask(f"/pandas {TOTAL} / df.revenue.ewm(span=2).mean().iloc[-1]")
    working = of_value(chat).working
    known, lost = working.parts
    assert not working.recomputed and lost.lost and known.sources == []
    assert known.label == "sum of revenue over all 4 rows of sales.csv"


def test_a_step_on_a_file_that_was_since_corrected_gets_none(chat):
    file = chat.add()
    chat.ask("/pandas len(df)")
    chat.engine.files.correct(file.id, Corrections(tables={"*": TableFix(types={"revenue": "text"})}))
    assert of_value(chat).working is None and "corrected" in of_value(chat).reason


@pytest.mark.slow
def test_the_models_code_is_not_run_again_unconfined_without_approval(model, chat, request):
    chat.add()
    model.script(call("run_query", code=TOTAL), say("The total revenue is 2,488.50."))
    run = chat.ask()
    request.getfixturevalue("unconfined")
    chat.engine.services.settings = chat.engine.settings.model_copy(update={"allow_unconfined": False})
    workings = workings_in(chat.engine, chat.id)
    assert [step.code for step in workings.unapproved_for(run.figures)] == [TOTAL]
    assert "cannot be confined" in workings.of_figures(run.figures)[0].reason
    workings.is_approved = True
    assert workings.of_figures(run.figures)[0].working.recomputed
