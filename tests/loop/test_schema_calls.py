"""A model that fails to call its tools is held to a JSON schema."""

import json

import pytest

from agent.models import Connection, check_connection
from agent.models.schema_calls import answer_so_far
from tests.support.chats import TOTAL
from tests.support.scripted import call, fail, say

CODE_AS_TEXT = say(f"Sum the column:\n```python\n{TOTAL}\n```")
CALL_AS_TEXT = say('<tool_call>{"name": "run_query", "arguments": {"code": "df"}}</tool_call>')
REFUSAL = fail(400, "gemma3:1b does not support tools")


def held_call(tool, **arguments):
    return say(json.dumps({"tool": tool, "arguments": arguments}))


def held_answer(text):
    return say(json.dumps({"answer": text}))


QUERY, ANSWER = held_call("run_query", code=TOTAL), held_answer("It is 2,488.50.")


def held(model):
    return ["response_format" in request for request in model.requests]


def choices(request):
    forms = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return [form["properties"].get("tool", {"const": "answer"})["const"] for form in forms]


@pytest.fixture
def held_chat(chat, model):
    """A conversation with a model that is known to need the schema."""
    model.script(REFUSAL, held_answer("Hello."))
    chat.ask("Hello")
    model.reset()
    return chat


@pytest.mark.parametrize("failure", [CODE_AS_TEXT, CALL_AS_TEXT, REFUSAL], ids=["code", "call", "refusal"])
def test_a_model_that_fails_to_call_gets_a_traced_answer_and_fails_only_once(chat, model, failure):
    chat.add()
    model.script(failure, QUERY, ANSWER, QUERY, ANSWER)

    for run in chat.ask(), chat.ask("And again?"):
        assert (run.answer, run.figures[0].traced, run.steps[0].input) == ("It is 2,488.50.", True, {"code": TOTAL})
    assert held(model) == [False, True, True, True, True]


def test_past_calls_go_as_plain_messages_that_any_template_can_render(held_chat, model):
    held_chat.add()
    model.script(QUERY, ANSWER)
    held_chat.ask()

    request = model.requests[-1]
    system, *turns = request["messages"]
    assert "tools" not in request and "run_query(code" in system["content"]
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user", "assistant", "user"]
    assert turns[-2]["content"] == QUERY.text and "2488.5" in turns[-1]["content"]
    assert not any("tool_calls" in turn for turn in turns)


def test_every_request_is_recorded_as_it_was_sent_and_counted(chat, model):
    chat.add()
    model.script(CODE_AS_TEXT, QUERY, ANSWER)
    run = chat.ask()

    fields = ("messages", "tools", "response_format")
    recorded = [[json.loads(request).get(name) for name in fields] for request in chat.engine.requests(run.id)]
    assert recorded == [[request.get(name) for name in fields] for request in model.requests]
    assert run.usage.model_calls == 3
    assert run.usage.input_tokens == sum(len(json.dumps(request)) // 4 for request in model.requests)


@pytest.mark.parametrize(
    ("file", "question", "answer"),
    [("transactions.csv", "Hello!", "Hello."), ("statement.pdf", "What is due?", "The total is $13,942.81.")],
)
def test_no_query_is_forced_on_a_greeting_or_a_pdf(held_chat, model, file, question, answer):
    held_chat.add_sample(file)
    model.script(held_answer(answer))
    run = held_chat.ask(question)

    [request] = model.requests
    assert (run.answer, run.steps) == (answer, []) and "answer" in choices(request)


def test_answering_from_the_profile_is_no_failure(chat, model):
    chat.add()
    model.script(say("There are 4 rows."))
    assert chat.ask("How many rows are there?").answer == "There are 4 rows." and held(model) == [False]


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("What is the freight for each postal code?", CODE_AS_TEXT),
        ("How do I compare with last year?", CODE_AS_TEXT),
        ("What is the total?", say("```sql\nSELECT SUM(revenue) FROM sales;\n```")),
    ],
)
def test_code_that_was_not_run_is_not_the_answer(chat, model, question, reply):
    chat.add()
    model.script(reply, QUERY, ANSWER)
    assert chat.ask(question).answer == "It is 2,488.50."


def test_code_that_is_shown_after_a_step_is_not_questioned(chat, model):
    chat.add()
    model.script(call("run_query", code=TOTAL), CODE_AS_TEXT)
    assert chat.ask().answer == CODE_AS_TEXT.text and held(model) == [False, False]


def test_a_made_up_figure_is_dropped_and_the_model_must_compute(held_chat, model):
    held_chat.add()
    model.script(held_answer("It is 7,000."), QUERY, ANSWER)

    assert held_chat.ask().answer == "It is 2,488.50."
    assert ["answer" in choices(request) for request in model.requests] == [True, False, True]
    assert "7,000" not in json.dumps(model.requests)


@pytest.mark.parametrize(
    "second", [held_answer("Like so."), fail(400, "Invalid schema: it must be an object")], ids=["answer", "error"]
)
def test_code_that_was_asked_for_is_kept_and_the_model_keeps_its_tools(chat, model, second):
    chat.add()
    model.script(CODE_AS_TEXT, second, say("Hello."))
    assert chat.ask("Show me the pandas code for the total").answer == CODE_AS_TEXT.text
    assert "answer" in choices(model.requests[1]) and "asked to see code" in model.requests[1]["messages"][0]["content"]
    chat.ask("Hello")
    assert held(model) == [False, True, False]


@pytest.mark.slow
def test_one_slip_does_not_hold_a_model_that_makes_its_calls(chat, model):
    chat.add()
    model.script(call("run_query", code=TOTAL), say("It is 2,488.50."), CODE_AS_TEXT, QUERY, say("It is 2,488.50."))
    chat.ask()
    assert chat.ask("And again?").figures[0].traced
    assert held(model) == [False, False, False, True, False]


@pytest.mark.slow
def test_a_held_model_that_repeats_itself_can_only_answer(held_chat, model):
    held_chat.add()
    model.script(QUERY, QUERY, QUERY, ANSWER)
    assert held_chat.ask().status == "done" and choices(model.requests[-1]) == ["answer"]


@pytest.mark.slow
def test_a_server_that_refuses_the_schema_is_asked_in_words_alone(held_chat, model):
    held_chat.add()
    refusal = fail(400, "Unsupported parameter: response_format")
    model.script(refusal, say(f"```json\n{QUERY.text}\n```"), say("It is 2,488.50."))
    assert held_chat.ask().figures[0].traced and held(model) == [True, False, False]


@pytest.mark.parametrize(
    "text", ['{"tool": "run_query"', '{"answer": " "}', '{"answer": "\\ud800"}', CALL_AS_TEXT.text]
)
def test_a_reply_in_neither_form_is_not_shown_as_an_answer(held_chat, model, text):
    model.script(say(text))
    run = held_chat.ask()
    assert (run.answer, run.draft) == (None, "") and "cannot call tools" in run.error


@pytest.mark.parametrize("failure", [say("That is 1358."), REFUSAL], ids=["prose", "refusal"])
def test_testing_a_connection_accepts_such_a_model(model, failure):
    model.script(failure, held_call("divide", a=6790, b=5))
    checks = check_connection(Connection(base_url=model.url, model="scripted"), 30)
    assert next(check for check in checks if check.name == "Tools").ok


def test_an_answer_is_shown_as_it_arrives_without_its_json():
    reply = json.dumps({"answer": 'A "big" 😀\nsum'})
    shown = [answer_so_far(reply[:end]) for end in range(len(reply) + 1)]
    assert 'A "big"' in shown and all(shown[-1].startswith(text) for text in shown)
    assert shown[-1] == 'A "big" 😀\nsum' and answer_so_far(QUERY.text) == ""
