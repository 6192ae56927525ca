import io

import pymupdf
import pytest

from tests.support.chats import BY_REGION
from tests.support.scripted import call, say

pytestmark = pytest.mark.slow

APRIL = "region,revenue\nNorth,1200.5\nSouth,900.25\nNorth,310\nEast,77.75\n"
MAY = "region,revenue\nCentral,5\nSouth,950\nNorth,1700.25\nEast,80\nEast,1\n"
JUNE = "region,revenue\nSouth,990\nNorth,1800.75\n"


def again(engine, run, name, content, old):
    """The runs of that conversation, on one new file."""
    data = content.encode() if isinstance(content, str) else content
    file = engine.files.add(None, name, io.BytesIO(data))
    return [engine.wait(each) for each in engine.rerun(engine.saved(run.conversation), {old: file})]


def moves(run):
    return [(change.old, change.new) for change in run.changes]


def answered(chat, model, answer, *calls):
    model.script(*calls, say(answer))
    run = chat.ask()
    assert run.figures and all(figure.traced for figure in run.figures)
    return run


@pytest.mark.parametrize(
    "code",
    [
        BY_REGION,
        f"  {BY_REGION.replace('df', 'april')}",
        f"for name, total in {BY_REGION}.items():\n    print(name, total)",
    ],
)
def test_a_run_on_new_files_can_itself_be_run_again(engine, chat, model, code):
    chat.add("april.csv", APRIL)
    april = answered(chat, model, "North sold 1,510.50 and East 77.75, in 4 rows.", call("run_query", code=code))
    (may,) = again(engine, april, "may.csv", MAY, "april.csv")
    (june,) = again(engine, may, "june.csv", JUNE, "may.csv")
    (july,) = again(engine, june, "july.csv", MAY, "june.csv")
    assert moves(may) == [(1510.5, 1700.25), (77.75, 81), (4, 5)]
    assert moves(june) == [(1700.25, 1800.75), (81, None), (5, 2)]
    assert june.changes[1].problem == "Step 1 has no row “East” now."
    assert [change.new for change in july.changes] == [1700.25, 81, 5]


def test_new_rows_and_a_question_that_names_the_old_month_are_noted(engine, chat, model):
    chat.add("april.csv", APRIL)
    model.script(call("run_query", code=BY_REGION), say("North sold 1,510.50 and East 77.75."))
    (may,) = again(engine, chat.ask("Sales in April?"), "may.csv", MAY, "april.csv")
    old_titles = "The question and the titles are those of the first answer, so they still say April."
    assert may.notes == ["Step 1 has a new row: Central.", old_titles]
    assert again(engine, may, "june.csv", JUNE, "may.csv")[0].notes == [old_titles]


def test_an_answer_that_cites_an_earlier_step_is_followed_twice(engine, chat, model):
    chat.add("april.csv", APRIL)
    answered(chat, model, "North sold 1,510.50.", call("run_query", code=BY_REGION))
    april = answered(chat, model, "South sold 900.25.")
    may = again(engine, april, "may.csv", MAY, "april.csv")[-1]
    assert moves(again(engine, may, "june.csv", JUNE, "may.csv")[-1]) == [(950, 990)]


def test_a_division_takes_its_operands_from_the_new_results(engine, chat, model):
    chat.add("april.csv", "region,revenue\nNorth,1950\nSouth,780.4\n")
    steps = call("run_query", code=BY_REGION), call("divide", a=1950, b=780.0)
    (may,) = again(engine, answered(chat, model, "That is 2.5 times as much.", *steps), "may.csv", MAY, "april.csv")
    assert moves(may) == [(2.5, pytest.approx(1700.25 / 950))]


@pytest.mark.parametrize(
    "code",
    ["1510.5 - 900.25", "df.revenue.max() - 900.25", "900 - 78", "  1510.5 - 900.25", "df.query('`revenue` > 900.25')"],
)
def test_code_that_holds_an_old_result_is_not_passed_off_as_new(engine, chat, model, code):
    chat.add("april.csv", APRIL)
    steps = call("run_query", code=BY_REGION), call("run_query", code=code)
    (may,) = again(engine, answered(chat, model, "North sold 1,510.50.", *steps), "may.csv", JUNE, "april.csv")
    assert may.status == "failed" and "copied from the old step 1" in may.error


def statement(*rows):
    with pymupdf.open() as document:
        page = document.new_page()
        for line, cells in enumerate(rows):
            for at, cell in enumerate(cells):
                page.insert_text((72 + 200 * at, 100 + 20 * line), cell)
        return document.tobytes()


def test_a_figure_from_a_printed_table_is_followed_by_its_label(engine, chat, model):
    chat.add("april.pdf", statement(("Opening balance", "1,200.00"), ("Closing balance", "1,345.60")))
    april = answered(chat, model, "It closed at 1,345.60.", call("read_pages", file="april.pdf", pages=[1]))
    overdrawn = statement(("Opening balance", "1,345.60"), ("Fees", "12.00"), ("Closing balance", "(88.10)"))
    (may,) = again(engine, april, "may.pdf", overdrawn, "april.pdf")
    assert moves(may) == [(1345.6, -88.1)]


def test_arithmetic_on_numbers_from_an_old_page_is_not_passed_off_as_new(engine, chat, model):
    chat.add("april.pdf", statement(("Opening balance", "1,200.10"), ("Closing balance", "1,345.60")))
    april = answered(chat, model, "It rose by 145.50.", call("run_query", code="1345.60 - 1200.10"))
    (may,) = again(engine, april, "may.pdf", statement(("Closing balance", "88.10")), "april.pdf")
    assert may.status == "failed" and moves(may) == [(pytest.approx(145.5), None)]


def test_a_cited_formula_and_a_filled_value_are_worked_out_again(engine, chat, model):
    chat.add("april.csv", APRIL)
    answered(chat, model, "North sold 610.25[=#1.3-#1.4] more than South.", call("run_query", code=BY_REGION))
    model.script(call("run_query", code="mean = df.revenue.mean()", answer="Half the mean is {mean / 2:.2f}."))
    first, second = again(engine, chat.ask(), "june.csv", JUNE, "april.csv")
    assert moves(first) + moves(second) == [(610.25, 810.75), (311.0625, 697.6875)]
