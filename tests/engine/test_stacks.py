import pytest

from agent.engine.explaining import explain_figure
from tests.support.chats import everything_in
from tests.support.months import again, answered, spending
from tests.support.scripted import say

slow = pytest.mark.slow


@pytest.fixture
def months(chat):
    return [chat.add(*spending(month)) for month in (1, 2)]


def only_stack(chat):
    [stack] = chat.engine.stacks.among(chat.engine.files.of(chat.id))
    return stack


@pytest.mark.slow
def test_files_of_one_layout_are_one_table_and_keep_their_own_names(chat, months):
    chat.add("Spend March.csv", "actual,DEPARTMENT,Date,Budget\n12.5,Sales,2026-03-15,7\n")
    run = chat.ask("/pandas stack.groupby('source_file').Actual.sum().to_dict()")
    assert dict(run.steps[0].grids[0].rows) == {
        "Spend March.csv": 12.5,
        "spend_2026-01.csv": 14050,
        "spend_2026-02.csv": 14150,
    }
    assert run.steps[0].warnings == chat.ask("/pandas len(spend_2026_01)").steps[0].warnings == []
    [warning] = chat.ask("/pandas df.Actual.sum()").steps[0].warnings
    assert warning.startswith("df is only spend_2026-01.csv, one of 3 files")


def test_the_model_is_given_the_columns_once_and_each_files_rows(chat, model, months):
    model.script(say("Hello."))
    chat.ask()
    prompt = model.requests[0]["messages"][0]["content"]
    assert prompt.count('"Budget"') == 1 and '`spend_2026_02` ("spend_2026-02.csv"): 2 rows' in prompt


def test_files_that_were_saved_from_a_stack_keep_all_their_columns(chat):
    for name in "xy":
        chat.add(f"{name}.csv", f"amount,source_file_2,source_file\n1,{name}1,{name}2\n")
    assert list(only_stack(chat).columns) == ["amount", "source_file_2", "source_file_3"]


def test_no_stack_takes_a_files_name_and_no_later_file_changes_a_stacks(chat):
    for name, columns in ("stack.csv", "a,b"), ("x.csv", "c,d"), ("y.csv", "c,d"), ("z.csv", "a,b"):
        chat.add(name, f"{columns}\n{len(name)},{name}\n")
    stacks = chat.engine.stacks.among(chat.engine.files.of(chat.id))
    assert {each.name: each.files[0].name for each in stacks} == {"stack_2": "x.csv", "stack_3": "stack.csv"}


@pytest.mark.parametrize(
    ("header", "amount", "cause"),
    [("amount", "€7.50", "amount is in €, not $"), ("amount (EUR)", "7.5", "amount (EUR) is in €, not $")],
)
def test_another_currency_does_not_stack(chat, header, amount, cause):
    chat.add("jan.csv", "item,amount\nnut,$1.50\n"), chat.add("feb.csv", "item,amount\nnut,USD 2.50\n")
    chat.add("mar.csv", f"item,{header}\nnut,{amount}\n")
    stack = only_stack(chat)
    assert (len(stack.files), stack.misfits[0].note) == (2, f"mar.csv is not in stack: {cause}.")


def test_a_budget_of_another_layout_is_not_taken_for_a_month(chat):
    for name, measure in ("jan.csv", "actual"), ("feb.csv", "actual"), ("budget.csv", "budget"):
        chat.add(name, f"month,department,{measure}\n{name},Sales,5\n")
    assert only_stack(chat).misfits == []


@pytest.mark.slow
def test_a_renamed_column_is_asked_about_and_the_answer_is_kept(chat, months):
    chat.add(*spending(3, "Cost Centre"))
    [misfit] = only_stack(chat).misfits
    assert misfit.questions[0].text == "Is Cost Centre in spend_2026-03.csv the same as Department?"
    assert "spend_2026-03.csv is not in stack" in chat.ask("/pandas len(stack)").steps[0].warnings[0]

    chat.engine.stacks.rename_column(misfit, "Cost Centre", "Department")
    chat.add(*spending(4, "Cost Centre"))
    run = chat.ask("/pandas int(stack.Department.count())")
    assert (run.answer, run.steps[0].warnings) == ("8", [])


@slow
def test_a_file_that_lacks_a_column_is_stacked_or_kept_apart_as_the_user_says(chat, months):
    chat.add("spend_2026-03.csv", "Date,Department,Actual\n2026-03-15,Sales,5\n")
    [misfit] = only_stack(chat).misfits
    assert misfit.questions[0].text.startswith("There is no column Budget in spend_2026-03.csv")
    chat.engine.stacks.keep_apart(misfit)
    assert (len(only_stack(chat).files), only_stack(chat).misfits) == (2, [])
    chat.engine.stacks.take_in(chat.id, misfit)
    assert chat.ask("/pandas stack.Actual.sum()").answer == "28205"
    assert "has blanks there" in chat.ask("/pandas stack.Budget.sum()").steps[0].warnings[0]


def test_rows_that_two_files_both_hold_are_pointed_out(chat, months):
    chat.add("spend_2026-03.csv", spending(3)[1] + "2026-02-15,Support,4000,3950\n")
    overlap = "1 row is in both spend_2026-02.csv and spend_2026-03.csv. The stack keeps the duplicate."
    assert (
        chat.ask("/pandas len(stack)").steps[0].warnings == [overlap] == [chat.engine.stacks.overlap(only_stack(chat))]
    )


def test_deleting_one_file_erases_the_stack_and_the_answers_that_read_it(chat, months, home):
    file = chat.add(*spending(3, extra=[("Quillfeather", 1, 2)]))
    chat.ask("/pandas stack.Department.min()")
    chat.engine.files.delete(file.id)
    assert chat.engine.runs(chat.id) == [] and b"Quillfeather" not in everything_in(home)


@slow
def test_a_figure_has_its_workings_after_another_file_joins(chat, model, months):
    run = answered(chat, model, "We spent 28,200.", "stack.Actual.sum()")
    chat.add(*spending(3))
    working = explain_figure(chat.engine, run.id, 1).workings
    assert working.recomputed and working.sources[0].row_count == 4
    assert all(chat.engine.export(chat.id, suffix) for suffix in (".html", ".xlsx"))


@slow
def test_a_run_on_a_file_with_a_renamed_column_waits_for_the_answer(engine, chat, months):
    chat.add(*spending(3)), chat.ask("/pandas int(stack.groupby('Department').Actual.sum()['Sales'])")
    april = dict([spending(4, "Cost Centre")])
    assert "Is Cost Centre in spend_2026-04.csv the same as Department?" in again(engine, chat.id, april)[0].error
    [run] = again(engine, chat.id, april, same_columns={"Cost Centre": "Department"})
    [later] = again(engine, run.conversation, dict([spending(5, "Cost Centre")]))
    assert (run.answer, later.answer) == ("41000", "51500")
