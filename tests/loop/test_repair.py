import pytest

from tests.support.chats import BY_REGION, results_in
from tests.support.scripted import call, fail, say

RIGHT, WRONG = "North sold 1,510.50.", "North sold 900.25."


def test_a_clean_answer_costs_no_extra_call(chat, model):
    chat.add()
    model.script(call("run_query", code=BY_REGION), say(RIGHT))
    run = chat.ask()
    assert (len(model.requests), run.caught, run.figures[0].source) == (2, [], "North · revenue = 1510.5")


def test_a_misquoted_figure_goes_back_with_its_problem(chat, model):
    chat.add()
    model.script(call("run_query", code=BY_REGION), say(WRONG), say(RIGHT))
    run = chat.ask()
    complaint = model.requests[2]["messages"][-1]["content"]
    assert "900.25" in complaint and "South" in complaint
    assert (run.answer, run.figures[0].traced, [figure.text for figure in run.caught]) == (RIGHT, True, ["900.25"])


@pytest.mark.slow
def test_arithmetic_in_the_models_head_can_be_mended_with_a_step(chat, model):
    chat.add()
    answer = say("North leads South by 610.25.")
    model.script(call("run_query", code=BY_REGION), answer)
    model.script(call("run_query", code=f"totals = {BY_REGION}\ntotals['North'] - totals['South']"), answer)
    run = chat.ask()
    assert [figure.text for figure in run.caught] == ["610.25"]
    assert [(figure.traced, figure.step) for figure in run.figures] == [(True, 2)]


@pytest.mark.slow
def test_an_answer_goes_back_only_once_and_then_keeps_its_mark(chat, model):
    chat.add()
    model.script(call("run_query", code=BY_REGION), say(WRONG), say(WRONG), say(RIGHT))
    run = chat.ask()
    assert (run.status, run.answer, len(model.requests)) == ("done", WRONG, 3)
    assert not run.figures[0].traced and "South" in run.figures[0].problem


@pytest.mark.slow
def test_if_the_repair_fails_the_first_answer_is_shown_with_its_mark(chat, model):
    chat.add()
    model.script(call("run_query", code=BY_REGION), say(WRONG), fail(401))
    run = chat.ask()
    assert (run.status, run.answer, run.figures[0].traced) == ("done", WRONG, False)


def test_a_number_that_the_model_typed_into_its_code_is_no_source(chat, model):
    chat.add()
    model.script(call("run_query", code="4321.75"), say("It is 4,321.75."), say("It is 4,321.75."))
    assert not chat.ask().figures[0].traced


@pytest.mark.slow
def test_a_warning_reaches_the_model_and_the_user(chat, model):
    chat.add()
    model.script(call("run_query", code='df[df["region"] == "north"]'), say("There are none."))
    [warning] = chat.ask().steps[0].warnings
    assert "'North'" in warning and f"Warning: {warning}" in results_in(model.requests[1])[0]
