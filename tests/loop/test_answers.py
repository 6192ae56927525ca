import base64
import io
import json
import threading
from statistics import mean

import pytest
from PIL import Image

from tests.support.chats import BY_REGION, ENDLESS, SAMPLES, TOTAL, Chat, results_in, sample_rows
from tests.support.make_samples import MENU
from tests.support.scripted import call, say, silence


@pytest.mark.slow
def test_churn_by_products_and_then_charges_take_two_calls_each(chat, model):
    customers = sample_rows("churn.csv")
    rates = {n: mean(int(row["churned"]) for row in customers if row["products"] == str(n)) for n in (1, 2, 3, 4)}
    lost, kept = (mean(float(row["monthly_charges"]) for row in customers if row["churned"] == v) for v in "10")
    by_products = 'churn.groupby("products")["churned"].mean()'
    model.script(
        call("run_query", code=by_products),
        say(f"Churn is {rates[1]:.1%} with one product and {rates[4]:.1%} with four products."),
        call("run_query", code='df.groupby("churned")["monthly_charges"].mean()'),
        say(f"Those who left paid ${lost:.2f} and those who stayed ${kept:.2f}."),
    )
    chat.add_sample("churn.csv")
    first, second = chat.ask("What is the churn rate by number of products?"), chat.ask("And their monthly charges?")

    assert dict(first.steps[0].table.rows) == pytest.approx(rates)
    assert dict(second.steps[0].table.rows) == pytest.approx({0: kept, 1: lost})
    for run in first, second:
        assert run.usage.model_calls == 2 and run.usage.input_tokens > 0 and run.model == "scripted"
        assert [figure.traced for figure in run.figures] == [True, True]
    _system, question, made, result, answer, follow_up = model.requests[2]["messages"]
    assert [each["content"] for each in (question, answer, follow_up)] == [
        first.question,
        first.answer,
        second.question,
    ]
    assert json.loads(made["tool_calls"][0]["function"]["arguments"]) == {"code": by_products}
    assert "products | churned\n#1.2 1 | 0.2656826568\n" in result["content"]


def test_widgets_revenue_in_q2_without_promotions(chat, model):
    revenue = sum(
        float(row["revenue"])
        for row in sample_rows("transactions.csv")
        if row["product"] == "Widgets" and float(row["promo_discount"]) == 0 and "2026-04" <= row["date"] < "2026-07"
    )
    code = "df.query('product == \"Widgets\" and promo_discount == 0 and date.dt.quarter == 2').revenue.sum()"
    model.script(call("run_query", code=code, purpose="Widgets at full price"), say(f"It was ${revenue:,.2f}."))
    chat.add_sample("transactions.csv")
    run = chat.ask("What was Q2 revenue for Widgets without promotional discounts?")
    assert float(run.steps[0].value) == pytest.approx(revenue)
    assert run.steps[0].title == "Widgets at full price" and run.steps[0].tables_used == {"transactions": 320}
    assert [(figure.traced, figure.step) for figure in run.figures] == [(True, 1)]


def test_revenue_by_region_comes_as_a_chart(chat, model):
    rows = sample_rows("transactions.csv")
    regions = {row["region"] for row in rows}
    totals = {name: sum(float(row["revenue"]) for row in rows if row["region"] == name) for name in regions}
    code = f'px.bar({BY_REGION}.reset_index(), x="region", y="revenue")'
    model.script(call("run_query", code=code), say(f"North leads with ${totals['North']:,.0f}."))
    chat.add_sample("transactions.csv")
    run = chat.ask("Draw revenue by region")
    [step] = run.steps
    assert json.loads(step.charts[0])["data"][0]["type"] == "bar"
    assert dict(step.grids[0].rows) == pytest.approx(totals) and run.figures[0].traced


def test_a_division_goes_through_divide(chat, model):
    model.script(call("divide", a=6790, b=5), say("It is 1358.0."))
    run = chat.ask("Divide 6790 by 5")
    assert results_in(model.requests[1]) == ["#1.1 1358.0"] and run.figures[0].traced


@pytest.mark.slow
def test_the_dinner_list_is_read_from_the_photo_that_the_endpoint_is_sent(chat, model):
    model.script(call("extract_text", file="note.jpg"), say("\n".join(MENU)), say(f"Dinner is {', '.join(MENU)}."))
    chat.add_sample("note.jpg")
    run = chat.ask("What is for dinner?")
    [address] = [
        part["image_url"]["url"] for part in model.requests[1]["messages"][0]["content"] if "image_url" in part
    ]
    sent, photo = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), Image.open(SAMPLES / "note.jpg")
    assert list(sent.resize((4, 4)).tobytes()) == pytest.approx(list(photo.resize((4, 4)).tobytes()), abs=8)
    assert all(dish in results_in(model.requests[2])[0] for dish in MENU)
    assert (run.status, run.usage.model_calls) == ("done", 3)


@pytest.mark.slow
def test_a_question_on_a_pdf_is_answered_from_the_right_page(chat, model):
    model.script(
        call("search_documents", query="interest on late payments"),
        call("read_pages", file="statement.pdf", pages=[2]),
        say("Late payments bear interest of 1.5% a month."),
    )
    chat.add_sample("statement.pdf")
    run = chat.ask("What does paying late cost?")
    assert [step.pages[0].page for step in run.steps] == [2, 2]
    assert [(figure.traced, figure.file, figure.page) for figure in run.figures] == [(True, "statement.pdf", 2)]


def test_a_follow_up_builds_on_an_earlier_result(chat, model):
    chat.add()
    chat.ask(f"/pandas {BY_REGION}.reset_index()")
    model.script(call("run_query", code='step_1["revenue"].max()'), say("The most is 1,510.50."))
    run = chat.ask("Which is the largest?")
    assert results_in(model.requests[0])[0].startswith("Kept as step_1.")
    assert (run.steps[0].number, run.steps[0].value, run.figures[0].traced) == (2, "1510.5", True)


def test_custom_instructions_reach_the_model(chat, model):
    chat.engine.set_instructions("Call revenue turnover.")
    model.script(say("Gladly."))
    chat.ask("Hello")
    assert "Call revenue turnover." in model.requests[0]["messages"][0]["content"]


def test_exactly_what_was_sent_is_kept(chat, model):
    chat.add()
    model.script(call("run_query", code=TOTAL), say("It is 2,488.50."))
    kept = [json.loads(request) for request in chat.engine.requests(chat.ask().id)]
    assert [(each["messages"], each["tools"]) for each in kept] == [(r["messages"], r["tools"]) for r in model.requests]


def test_an_answer_streams_as_an_unchecked_draft(chat, model):
    model.script(say("Nothing is loaded so far.", hold=(hold := threading.Event())))
    live = chat.until(chat.start("Hello"), lambda run: run.draft)
    assert "Nothing is loaded so far.".startswith(live.draft) and live.answer is None
    hold.set()
    done = chat.engine.wait(live)
    assert (done.answer, done.draft) == ("Nothing is loaded so far.", "")


@pytest.mark.slow
def test_an_endless_loop_ends_at_the_limit_and_the_next_step_is_right(model, open_engine):
    chat = Chat(open_engine(step_seconds=2))
    chat.add()
    assert "stopped after 2 seconds" in chat.ask(f"/pandas {ENDLESS}").error
    model.script(call("run_query", code=TOTAL), say("It is 2,488.50."))
    assert chat.ask().steps[0].value == "2488.5"


@pytest.mark.parametrize("reply", [silence(), call("run_query", code=ENDLESS)], ids=["the model", "a step"])
def test_stop_ends_the_wait_and_frees_the_runner(model, open_engine, reply):
    chat = Chat(open_engine(runs_at_once=1))
    chat.add()
    model.script(call("run_query", code=TOTAL), reply)
    run = chat.until(chat.start(), lambda run: run.usage.model_calls == 2 and len(run.steps) == 1 + len(reply.calls))
    chat.engine.stop(run.id)
    run = chat.engine.run(run.id)
    assert (run.status, run.answer) == ("stopped", None)
    assert [step.ok for step in run.steps] == [True] + [False] * len(reply.calls)
    assert chat.ask("/divide 6 3").answer == "2.0"


@pytest.mark.slow
def test_stop_hangs_up_on_a_model_that_is_still_writing(chat, model):
    model.script(say("on and " * 5000, pause=0.02))
    chat.engine.stop(chat.until(chat.start(), lambda run: run.draft).id)
    assert model.hung_up.wait(60)
