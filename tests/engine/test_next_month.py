"""Analyses as models really write them, run on next month's files."""

import io

import pytest

from agent.core.errors import UserError
from agent.engine.reruns import Choices
from tests.support.months import (
    AUGUST,
    BY_CATEGORY,
    OCTOBER,
    SEPTEMBER,
    YEAR_TO_SEPTEMBER,
    again,
    answered,
    moves,
    spending,
)
from tests.support.scripted import call, say

slow = pytest.mark.slow
NEXT = {"september.csv": SEPTEMBER}
IN_AUGUST = 'month = "2026-08"\ndf.loc[df["date"].dt.strftime("%Y-%m") == month, "revenue"].sum()'


def cases(first, *others):
    """The first case always runs, and the others with the slow tests."""
    return [first, *(pytest.param(*(each if isinstance(each, tuple) else [each]), marks=slow) for each in others)]


@pytest.fixture(autouse=True)
def august(chat):
    return chat.add("august.csv", AUGUST)


@pytest.fixture
def next_month(engine, chat):
    return lambda files=NEXT, **choices: again(engine, chat.id, files, exported=True, **choices)[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranking",
    cases(
        'out = by.reset_index()\nout.insert(0, "rank", range(1, len(out) + 1))\nout',
        "out = by.reset_index()\nout.index += 1\nout",
        'out = by.reset_index()\nout.index = pd.Index(range(1, len(out) + 1), name="Top")\nout',
        'out = by.reset_index()\nout.insert(0, "Place", [f"#{n + 1}" for n in out.index])\nout',
    ),
)
def test_a_figure_follows_its_label_and_not_its_rank(chat, model, next_month, ranking):
    answered(chat, model, "Tech sold 58,453.", BY_CATEGORY + ranking)
    run = next_month()
    assert moves(run) == {"Tech · revenue": (58453, 40765)}
    assert "In step 1, Office has the highest revenue now, where it was Tech." in run.notes


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    cases(
        'df.groupby("store", as_index=False)["revenue"].sum().sort_values("revenue", ascending=False)[::-1]',
        'df.groupby("store")["revenue"].sum().sort_values(ascending=False).reset_index()[["revenue", "store"]]',
    ),
)
def test_a_figure_follows_a_numeric_code_and_not_its_row_number(chat, model, next_month, code):
    answered(chat, model, "Store 140 sold 58,453.", code)
    assert [(change.old, change.new) for change in next_month().changes if change.old > 999] == [(58453, 40765)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "codes", "reason"),
    [
        (
            "In all, 91,053.50.",
            ['df[df.category.isin(["Tech", "Office", "Furniture"])].revenue.sum()'],
            'lists all of the old values of category, but september.csv now has "Garden" too',
        ),
        (
            "Its largest sale was 30,000.25.",
            [f"{BY_CATEGORY}by", 'df[df.category == "Tech"].revenue.max()'],
            '"Tech", which had the highest revenue in the old data. In step 1 that is now "Office"',
        ),
        ("The average is 18,210.70.", ["df.revenue.sum() / 5"], "the number of rows in the old data"),
        ("It came to 91,053.50.", [IN_AUGUST], '"2026-08", but september.csv runs from 2026-09-01 to 2026-09-30'),
        *cases(
            ("It sold 58,453.", ['top = "Tech"\ndf.query("category == @top").revenue.sum()'], 'now "Office"'),
            ("It came to 91,053.50.", ["df[df.date.dt.month == 8].revenue.sum()"], "picks month 8"),
            ("It came to 39,552.75.", ["df.query('date >= \"2026-08-15\"').revenue.sum()"], "2026-08-15"),
            ("It came to 91,053.50.", ["df[df.date >= pd.Timestamp(2026, 8, 1)].revenue.sum()"], "2026-08-01"),
            ("In all, 91,053.50.", ["df[df.store.isin([140, 220, 310])].revenue.sum()"], "now has 105 too"),
            ("Its share is 32.9%.", ["df.revenue.sum()", "df.revenue.max() / 91053.5"], "the sum of revenue"),
            ("It is 30,351.17 each.", ["df.revenue.sum() / 3"], "number of values of category"),
            ("In all, 91,053.50.", [f"{BY_CATEGORY}by.Tech + by.Office + by.Furniture"], '"Garden" too'),
            ("That is 2,937.21 a day.", ["df.revenue.sum() / 29 * 29 / 31"], "number of days"),
        ),
    ],
)
def test_a_typed_value_that_the_new_files_belie_stops_the_figure(chat, model, next_month, answer, codes, reason):
    answered(chat, model, answer, *codes)
    run = next_month()
    assert run.status == "failed" and reason in run.error
    assert [change.new for change in run.changes] == [None] and reason in run.changes[0].problem
    assert run.steps[-1].grids == []


@slow
@pytest.mark.parametrize(
    ("question", "answer", "code", "new"),
    [
        ("What did Tech sell?", "58,453.", 'df[df.category == "Tech"].revenue.sum()', 40765),
        ("Indoors?", "32,600.50.", 'df[df.category.isin(["Office", "Furniture"])].revenue.sum()', 87694),
        ("Sales?", "91,053.50.", 'df[df.category != "Returns"].revenue.nlargest(5).round(2).sum()', 128894.5),
        ("This year?", "91,053.50.", "df[df.date.dt.year == 2026].revenue.sum()", 129659.5),
        ("With tax?", "109,264.20.", "df[df.revenue > 500].revenue.sum() * 1.2", 155591.4),
    ],
)
def test_a_choice_that_still_holds_stops_nothing(chat, model, next_month, question, answer, code, new):
    answered(chat, model, f"It came to {answer}", code, question=question)
    assert [change.new for change in next_month().changes] == [pytest.approx(new)]


@pytest.mark.slow
def test_typed_rows_are_never_reported_as_this_months(chat, model, next_month):
    amounts = [100 + 7 * n for n in range(30)]
    chat.ask(f"/pandas pd.DataFrame({{'invoice': range(30), 'amount': {amounts}}}).amount.sum()")
    run = next_month()
    assert "30 numbers that were typed in" in run.error and str(sum(amounts)) not in run.model_dump_json()


@pytest.mark.slow
@slow
def test_a_month_is_a_setting_with_a_proposal(engine, chat, model, august):
    answered(chat, model, "It came to 91,053.50.", IN_AUGUST)
    new = engine.files.add(None, "year.csv", io.BytesIO(YEAR_TO_SEPTEMBER.encode()))
    [setting] = engine.reruns.preview(engine.saved(chat.id), {august.name: new}, Choices()).settings
    assert (setting.name, setting.value, setting.proposal) == ("month", "2026-08", "2026-09")

    def run(**settings):
        return again(engine, chat.id, {"year.csv": YEAR_TO_SEPTEMBER}, settings=settings)[0]

    assert "suited the old data" in run().error
    assert moves(done := run(month="September 2026")) == {"result": (91053.5, 129659.5)}
    assert done.label == "Run again, with no model: month = September 2026"
    assert "runs from 2026-08-03 to 2026-09-30" in run(month="2026-11").error
    for settings, cause in ({"mnth": "2026-09"}, "There are: month"), ({"month": '"); x'}, "as its old value was"):
        with pytest.raises(UserError, match=cause):
            run(**settings)


@slow
@pytest.mark.parametrize("way", ["code", "setting", "model"])
def test_a_stopped_step_is_mended_in_place_and_the_comparison_follows(engine, chat, model, way):
    answered(chat, model, "It came to 91,053.50.", IN_AUGUST)
    answered(chat, model, "Again, it came to 91,053.50.")
    stopped, citing = again(engine, chat.id, NEXT)
    if way == "code":
        engine.edit(stopped.conversation, 1, "df.revenue.sum()")
    elif way == "setting":
        engine.reruns.change_settings(stopped, {each.name: each.proposal for each in engine.reruns.settings(stopped)})
    else:
        model.script(call("run_query", code=f"{IN_AUGUST} + 0"), call("run_query", code="df.revenue.sum()"))
        engine.reruns.update_by_model(stopped, 1)
    for run in (stopped, citing):
        assert moves(engine.wait(engine.run(run.id))) == {"result": (91053.5, 129659.5)}
    settings = {"month": "2026-10"} if way == "setting" else {}
    october, _ = again(engine, stopped.conversation, {"october.csv": OCTOBER}, settings=settings)
    assert moves(october) == {"result": (129659.5, 130659.5)}


@slow
def test_a_step_that_was_stopped_stays_stopped_until_it_is_mended(engine, chat, model):
    answered(chat, model, "The average is 18,210.70.", "df.revenue.sum() / 5")
    [september] = again(engine, chat.id, NEXT)
    for files, exported in ({}, False), ({"october.csv": OCTOBER}, True):
        [later] = again(engine, september.conversation, files, exported=exported)
        assert "number of rows" in later.error
    engine.edit(later.conversation, 1, "df.revenue.mean()")
    assert moves(engine.wait(engine.run(later.id))) == {"result": pytest.approx((18210.7, 130659.5 / 6))}


@pytest.mark.slow
def test_the_users_edit_replaces_the_step_that_it_mended(engine, chat, model, next_month):
    answered(chat, model, "Tech sold 30,000.25.", 'df.groupby("category")["revenue"].max()')
    engine.wait(engine.edit(chat.id, 1, 'df.groupby("category")["revenue"].sum()'))
    chat.ask("/pandas step_2.revenue.sum()")
    first, last = again(engine, chat.id, NEXT, exported=True)
    assert moves(first) == {"Tech · revenue": (58453, 40765)} and last.answer == "129659.5"


@pytest.mark.slow
@slow
@pytest.mark.parametrize("listed", [False, True])
def test_a_thirteenth_file_joins_twelve(engine, model, chat, august, listed):
    engine.files.delete(august.id)
    names = [chat.add(*spending(month)).tables[0].name for month in range(1, 13)]
    rows = f"pd.concat([{', '.join(names)}])" if listed else "stack"
    answered(chat, model, "We spent 175,200.", f"{rows}.Actual.sum()")
    [joined] = again(engine, chat.id, dict([spending(13)]))
    assert moves(joined) == {"result": (175_200, 190_450)} and "As last time" in joined.notes[0]
    [replaced] = again(engine, chat.id, dict([spending(13)]), exported=True)
    assert moves(replaced) == {"result": (175_200, 15_250)}


@slow
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("stack.Actual.sum() / 3", "the number of files"),
        ("spend_2026_03.Actual.sum()", "would leave out spend_2026-04.csv"),
        ("stack[stack.source_file == 'spend_2026-03.csv'].Actual.sum()", "was the latest source_file"),
    ],
)
def test_code_that_a_new_file_outgrows_is_stopped(engine, chat, august, code, reason):
    engine.files.delete(august.id)
    for month in (1, 2, 3):
        chat.add(*spending(month))
    chat.ask(f"/pandas {code}")
    assert reason in again(engine, chat.id, dict([spending(4)]))[0].error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("result", "label"),
    cases(
        ('{"top": by.idxmax(), "revenue": by.max()}', "revenue (was Tech, now Office)"),
        ("by.reset_index().iloc[0]", "revenue (was Tech, now Office)"),
    ),
)
def test_a_changed_winner_is_said(chat, model, next_month, result, label):
    answered(chat, model, "The top category brought in revenue of 58,453.", BY_CATEGORY + result)
    run = next_month()
    assert moves(run) == {label: (58453, 79694)} and "is Office now, where it was Tech" in run.notes[0]


@slow
def test_a_new_file_of_any_name_outgrows_code_on_the_last_month(engine, chat, august):
    engine.files.delete(august.id)
    for month in (1, 2, 3):
        chat.add(*spending(month))
    reasons = {
        "spend_2026_03.Actual.sum()": "would leave out apr.csv",
        "stack[stack.source_file == 'spend_2026-03.csv'].Actual.sum()": "was the latest source_file",
        "m = stack.groupby(stack.Date.dt.month).Actual.sum(); m[3] - m[2]": "picks month 3",
    }
    for code in reasons:
        chat.ask(f"/pandas {code}")
    for run, reason in zip(again(engine, chat.id, {"apr.csv": spending(4)[1]}), reasons.values(), strict=True):
        assert reason in run.error


@slow
def test_a_last_row_or_a_prefix_of_the_old_file_stops_the_step(engine, chat, august):
    def invoices(month, count):
        return "invoice,amount\n" + "".join(f"INV-{month}{n:03},{100 + n}\n" for n in range(count))

    engine.files.delete(august.id)
    chat.add("a.csv", invoices("07", 48))
    chat.ask("/pandas df.loc[0:47, 'amount'].sum()")
    chat.ask("/pandas df[df.invoice.str.startswith('INV-07')].amount.sum()")
    sliced, sought = again(engine, chat.id, {"b.csv": invoices("08", 55)})
    assert "number of the last row" in sliced.error and "no invoice in b.csv holds it" in sought.error


@slow
def test_a_corrected_month_takes_the_place_of_its_first_version(engine, chat, august):
    engine.files.delete(august.id)
    for month in (1, 2, 3):
        chat.add(*spending(month))
    chat.ask("/pandas stack.Actual.sum()")
    [run] = again(engine, chat.id, {"spend_2026-02 v2.csv": spending(2)[1].replace("3950", "3000")})
    assert moves(run) == {"result": (42_450, 41_500)}
    [run] = again(engine, chat.id, {"spend_2026-03-31.csv": "Date,Department,Budget,Actual\n2026-03-31,Sales,5,50\n"})
    assert moves(run) == {"result": (42_450, 42_500)}


@slow
def test_a_commands_result_is_shown_old_beside_new(chat, next_month):
    chat.ask("/pandas df.groupby('category').revenue.sum()")
    assert list(moves(next_month()).values()) == [(9100, 8000), (23500.5, 79694), (58453, 40765)]


@pytest.mark.slow
@slow
def test_a_template_is_filled_again_with_no_model(engine, chat, model):
    template = "{by.index[0]} leads with {by.iloc[0]:,.0f}, ahead of {by.index[1]} at {by.iloc[1]:,.0f}."
    model.script(call("run_query", code=f"{BY_CATEGORY}by", answer=template))
    chat.ask()
    [run] = again(engine, chat.id, NEXT, exported=True)
    assert run.answer == "Office leads with 79,694, ahead of Tech at 40,765." and run.is_prose
    assert [figure.label for figure in run.figures] == ["Office · revenue", "Tech · revenue"]
    assert moves(run) == {"Tech · revenue": (58453, 40765), "Office · revenue": (23500.5, 79694)}
    [later] = again(engine, run.conversation, {"october.csv": OCTOBER})
    assert later.answer.endswith("Tech at 41,765.") and len(later.changes) == 2 and len(model.requests) == 1


@slow
def test_wording_that_may_be_untrue_is_withheld_and_can_be_redrafted(engine, chat, model):
    model.script(call("run_query", code=f"{BY_CATEGORY}by", answer="Tech rose to {by.max():,.0f} in August."))
    chat.ask()
    [run] = again(engine, chat.id, NEXT)
    assert not run.is_prose and "“Tech”, “rose” and “August” may no longer be true" in run.notes[-1]

    model.script(say("Office leads with 79,694, and Tech sold 58,453."))
    engine.reruns.redraft(run)
    run = engine.wait(engine.run(run.id))
    assert [figure.traced for figure in run.figures] == [True, False] and run.usage.model_calls == 1
    assert "Tech · revenue: was 58,453, now 40,765" in model.requests[-1]["messages"][-1]["content"]


@slow
def test_a_list_that_the_code_joined_is_followed_by_its_names(chat, model, next_month):
    listed = "listed = ', '.join(f'{name} ({total:,.0f})' for name, total in by.head(2).items())\nNone"
    model.script(call("run_query", code=BY_CATEGORY + listed, answer="The largest are {listed}."))
    chat.ask()
    assert moves(next_month())["Tech"] == (58453, 40765)


@slow
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("$5.50", "€6.50", "revenue is in €, not $"), ("5.5", "soon", "holds text, where it held numbers")],
)
def test_a_column_in_another_unit_or_type_is_not_compared(engine, chat, august, old, new, reason):
    engine.files.delete(august.id)
    chat.add("a.csv", f"item,revenue\nnut,{old}\nbolt,{old}\n"), chat.ask("/pandas df.revenue.sum()")
    assert reason in again(engine, chat.id, {"b.csv": f"item,revenue\nnut,{new}\nbolt,{new}\n"})[0].error


@slow
def test_two_months_roll_on_in_their_order(engine, chat):
    chat.add("september.csv", SEPTEMBER), chat.ask("/pandas september.revenue.sum() - august.revenue.sum()")
    for files, exported in ({"october.csv": OCTOBER}, False), ({"october.csv": OCTOBER} | NEXT, True):
        assert again(engine, chat.id, files, exported=exported)[0].answer == "1000.0"


@slow
@pytest.mark.parametrize("question", ["How many are about it?", "How many are about it, at the latest count?"])
def test_an_id_makes_no_winner(engine, chat, model, august, question):
    def comments(*themes):
        return "id,theme\n" + "".join(f"{n},{theme}\n" for n, theme in enumerate(themes, 1))

    engine.files.delete(august.id)
    chat.add("a.csv", comments("Speed", "Speed", "Speed", "Staff", "Price", "Price"))
    answered(chat, model, "The count is 2.", "df", "{'count': (step_1['theme'] == 'Price').sum()}", question=question)
    [run] = again(engine, chat.id, {"b.csv": comments("Price", "Staff", "Speed", "Speed")})
    assert [change.new for change in run.changes] == [1]


@slow
def test_a_row_that_left_the_top_is_found_in_the_table_of_all(chat, model, next_month):
    answered(
        chat, model, "Tech sold 58,453[#1.4].", BY_CATEGORY + '{"Top": by.head(1).to_frame(), "All": by.to_frame()}'
    )
    assert [change.new for change in next_month().changes] == [40765]


@slow
def test_a_closing_remark_that_is_not_needed_now_is_left_out(chat, model, next_month):
    code = 'remark = "" if "Garden" in set(df.category) else "Nothing is recorded outdoors."\ndf.revenue.sum()'
    model.script(call("run_query", code=code, answer="It came to {df.revenue.sum():,.2f}. {remark}"))
    chat.ask()
    assert next_month().answer == "It came to 129,659.50."
