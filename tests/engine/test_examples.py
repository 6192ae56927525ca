import pytest

from agent.engine.connections import save_connection
from agent.engine.examples import EXAMPLES, examples_for
from agent.models import Connection
from tests.support.chats import SAMPLES
from tests.support.make_samples import MENU, churn, transactions
from tests.support.scripted import say

DEMONSTRATION = next(example for example in EXAMPLES if example.is_demonstration)


@pytest.mark.slow
@pytest.mark.parametrize("example", [each for each in EXAMPLES if each != DEMONSTRATION], ids=lambda e: e.question)
def test_a_saved_example_runs_its_steps_and_traces_every_figure(chat, example):
    for name in example.needs:
        chat.add_sample(name)
    run = chat.ask(example.question)
    assert run.label.startswith("Saved example") and [step.ok for step in run.steps] == [True] * len(example.calls)
    assert run.figures and [figure.text for figure in run.figures if not (figure.traced and figure.step)] == []
    assert example.needs != ["note.jpg"] or all(dish in run.steps[0].output for dish in MENU)


def test_the_demonstration_is_caught_even_when_a_model_is_set(chat, model):
    chat.add_sample("transactions.csv")
    run = chat.ask(DEMONSTRATION.question)
    wrong, right = run.figures
    assert run.label.startswith("Demonstration") and model.requests == []
    assert right.traced and not wrong.traced and "South" in wrong.problem


def test_with_a_model_an_examples_question_is_really_asked(chat, model):
    chat.add_sample("transactions.csv")
    model.script(say("My own words."))
    assert chat.ask(EXAMPLES[0].question).answer == "My own words."


@pytest.mark.slow
def test_no_example_plays_on_another_file_of_the_same_name(chat):
    assert examples_for([chat.add("transactions.csv", transactions(3).to_csv(index=False))]) == []


def test_no_example_plays_where_another_table_has_the_samples_name(chat):
    chat.add("churn.tsv", "products\tchurned\n1\t1\n")
    assert examples_for([chat.add_sample("churn.csv")]) == []


def test_the_sample_tables_are_those_that_the_recipe_makes():
    for name, frame in {"churn.csv": churn(), "transactions.csv": transactions(2)}.items():
        assert (SAMPLES / name).read_text().splitlines() == frame.to_csv(index=False).splitlines()


def test_with_no_model_a_plain_question_says_what_is_needed_and_retry_works_once_there_is_one(chat, request):
    chat.add()
    run = chat.ask()
    assert "OPENAI_API_KEY" in run.error and "/pandas" in run.error

    (model := request.getfixturevalue("model")).script(say("Hello."))
    save_connection(chat.engine.settings, Connection(base_url=model.url, model="scripted"))
    assert chat.engine.wait(chat.engine.retry(run.id)).answer == "Hello."


def test_with_no_model_a_question_on_a_document_is_a_labelled_search(chat):
    chat.add_sample("statement.pdf")
    run = chat.ask("When is payment due?")
    assert "not an answer" in run.label and run.steps[0].pages[0].page == 2
