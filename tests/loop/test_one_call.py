"""A step's `answer` is filled in by the sandbox, and ends the run if nothing is wrong with it."""

import json

import pytest

from agent.core.display.markup import render_answer
from tests.support.chats import BY_REGION, results_in
from tests.support.scripted import call, say

BY = f"by = {BY_REGION}\nby"
WINNER = "{by.idxmax()} leads with ${by.max():,.0f}, of {len(by)} {plural(len(by), 'region')}."


@pytest.mark.slow
def test_an_answer_that_is_filled_in_takes_one_call(chat, model):
    chat.add()
    model.script(call("run_query", code=BY, answer=WINNER))
    run = chat.ask()
    assert (run.answer, run.usage.model_calls) == ("North leads with $1,510, of 3 regions.", 1)
    assert [figure.source for figure in run.figures] == ["North · revenue = 1510.5", "len(by) = 3"]
    assert (run.figures[0].style.currency, run.figures[0].style.for_column) == ("$", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ("South leads with {by.max():,.0f}.", "1,510 is North's revenue"),
        ("East has {by['North'] * 2:,.0f}.", "3,021 is by['North'] * 2"),
        ("North leads with {by.max():,.0f}, up 12%.", "No step or page gave 12%"),
        ("The total is {812345:,}.", "was typed into step 1"),
        ("North gained {abs(by.min() - by.max()):,.0f}.", "The value is negative"),
        ("Sales fell by {by.max() - by.min():,.0f}.", "The value is positive"),
        ("We are {-(by.min() - 90):,.0f} over budget.", "The value is negative"),
        ("The 2025 total was {by.to_frame(2024)[2024].sum():,.0f}.", "no such value for 2025"),
        ("The mean is {by[by < 0].mean():,.0f}.", "is blank or infinite"),
        ("The ratio is {by.max() / np.float64(0)}.", "is blank or infinite"),
        ("It is {nothing}.", "raised NameError"),
        ("It is {by}.", "is a table"),
        ("It is {by.max(.", "not the body of an f-string"),
        ("It is {by.__class__}.", "__class__ is not available"),
        ("Nort has {len(df[df.region == 'Nort'])} rows.", "a step failed or warned"),
    ],
)
def test_any_other_waits_for_the_model_to_see_the_result(chat, model, answer, why):
    chat.add()
    model.script(call("run_query", code=BY, answer=answer), say("North leads with 1,510.50[#1.3]."))
    run = chat.ask()
    assert (run.answer, run.figures[0].traced, run.steps[0].ok) == ("North leads with 1,510.50.", True, True)
    assert why in results_in(model.requests[1])[0] and "#1.3 North | 1510.5" in results_in(model.requests[1])[0]


def test_filled_text_is_neither_markdown_nor_a_citation(chat, model):
    chat.add(content='region,revenue\n"**A_** `x` [#1.2] <br> | \\(y\\)",5\nB,1\n')
    model.script(call("run_query", code=BY, answer="The best is {by.idxmax()}"))
    run = chat.ask()
    html = render_answer(run.answer, [])
    assert html == "<p>The best is **A_** `x` [#1.2] &lt;br&gt; | \\(y\\)</p>\n"


def test_numbers_in_a_filled_list_are_traced_to_their_rows(chat, model):
    chat.add()
    lines = "lines = ', '.join(f'{name} {value:,.2f}' for name, value in by.items())"
    model.script(call("run_query", code=f"by = {BY_REGION}\n{lines}\nby", answer="They are {lines}."))
    labels = [figure.label for figure in chat.ask().figures]
    assert labels == ["East · revenue", "North · revenue", "South · revenue"]


@pytest.mark.slow
def test_citations_stay_in_the_models_history_and_out_of_all_else(engine, chat, model):
    chat.add()
    model.script(
        call("run_query", code=BY), say("North sold 1,510.50[#1.3], or 1.68[=#1.3/#1.4] times South."), say("Ok")
    )
    run = chat.ask()
    assert run.answer == "North sold 1,510.50, or 1.68 times South." and all(each.traced for each in run.figures)
    chat.add("budget.csv", "region,budget\nNorth,5\n")
    chat.ask("And now?")
    *_, answered, asked = model.requests[-1]["messages"]
    assert "1,510.50[#1.3]" in answered["content"] and "Added with this question: 'budget.csv'" in asked["content"]
    assert not any(b"#1.3" in engine.export(chat.id, suffix) for suffix in (".json", ".html", ".ipynb"))


@pytest.mark.slow
def test_the_template_is_exported_with_its_step(engine, chat, model):
    chat.add()
    model.script(call("run_query", code=BY, answer=WINNER))
    chat.ask()
    assert json.loads(engine.export(chat.id, ".json"))["runs"][0]["steps"][0]["input"]["answer"] == WINNER
    assert all(b"{by.idxmax()} leads" in engine.export(chat.id, suffix) for suffix in (".html", ".ipynb"))


@pytest.mark.slow
def test_a_later_step_can_use_any_of_a_steps_tables(chat):
    chat.add()
    chat.ask("/pandas {'first': df.head(1), 'By region': df.groupby('region').revenue.sum()}")
    assert chat.ask("/pandas len(step_1), step_1_by_region.revenue.max()").answer == "(1, 1510.5)"


@pytest.mark.slow
def test_a_list_that_the_code_joins_stays_a_list(chat, model):
    chat.add()
    lines = "lines = '\\n'.join(f'{n}. {name}: {by[name]:,.2f}' for n, name in enumerate(by.index, 1))"
    model.script(call("run_query", code=f"by = {BY_REGION}\n{lines}\nby", answer="{lines}"))
    run = chat.ask()
    assert run.answer == "1. East: 77.75\n2. North: 1,510.50\n3. South: 900.25" and len(run.figures) == 3


def test_equal_filled_values_keep_their_own_sources(chat, model):
    chat.add()
    code = "sold, rows = (df.revenue > 0).sum(), len(df)\n{'rows with a sale': sold}"
    model.script(call("run_query", code=code, answer="There is a sale in {sold} of {rows} rows."))
    assert [figure.label for figure in chat.ask().figures] == ["sold", "rows"]
