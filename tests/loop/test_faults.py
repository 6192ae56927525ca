import socket

import pytest

from agent.loop.graph import MOST_CALLS_AT_ONCE, MOST_ROUNDS
from tests.support.chats import TOTAL, Chat, results_in
from tests.support.scripted import broken_call, call, calls, cut, fail, say, silence

ANSWER = say("It is 2,488.50.")
FAULTS = {
    "did not accept the API key": [fail(401)],
    "no model named scripted": [fail(404, "The model `scripted` does not exist")],
    "rate limit": [fail(429, headers={"Retry-After": "0"})] * 3,
    "had an error": [fail(500)] * 3,
    "cut off": [cut(ANSWER)] * 3,
    "length limit": [cut(ANSWER, at_limit=True)],
    "empty reply": [say("")] * 3,
    "cannot call tools (its server": [fail(400, "gemma3:1b does not support tools")] * 2,
    "cannot call tools (nor did": [say('<tool_call>{"name": "run_query", "arguments": {}}</tool_call>')] * 2,
}


def roles(request):
    return [message["role"] for message in request["messages"]]


@pytest.mark.slow
@pytest.mark.parametrize("sentence", FAULTS)
def test_a_fault_keeps_the_question_and_its_steps_and_retry_carries_on(chat, model, sentence):
    model.script(call("divide", a=9954, b=4), *FAULTS[sentence])
    failed = chat.ask("What is 9954 over 4?")
    assert (failed.status, failed.answer, failed.draft) == ("failed", None, "")
    assert sentence in failed.error and len(model.requests) == 1 + len(FAULTS[sentence])

    model.script(ANSWER)
    done = chat.engine.wait(chat.engine.retry(failed.id))
    assert (done.status, done.error, done.steps, done.figures[0].traced) == ("done", None, failed.steps, True)
    assert roles(model.requests[-1]) == ["system", "user", "assistant", "tool"]
    assert chat.engine.runs(chat.id) == [done]


@pytest.mark.slow
def test_silence_ends_in_a_sentence(model, open_engine):
    model.script(silence(), silence())
    assert "sent nothing for 0.2 seconds" in Chat(open_engine(model_seconds=0.2)).ask().error


def test_a_refused_connection_ends_in_a_sentence(model, open_engine):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        assert Chat(open_engine(OPENAI_BASE_URL=address)).ask().error.startswith(f"Could not connect to {address}")


@pytest.mark.parametrize("responses_api", [False, True])
@pytest.mark.parametrize("at_limit", [False, True])
def test_cut_code_is_never_run(model, open_engine, responses_api, at_limit):
    model.script(*[cut(call("run_query", code="1 + 1"), at_limit=at_limit)] * 3)
    run = Chat(open_engine(responses_api=responses_api)).ask()
    assert (run.status, run.steps) == ("failed", [])


def test_a_call_and_a_follow_up_work_over_the_responses_api(model, open_engine):
    chat = Chat(open_engine(responses_api=True))
    model.script(call("divide", a=9954, b=4), ANSWER, ANSWER)
    assert [chat.ask(question).figures[0].step for question in ("What is 9954 over 4?", "Again?")] == [1, 1]
    assert all("input" in request for request in model.requests)


@pytest.mark.slow
def test_every_call_gets_a_reply_however_wrong(chat, model):
    chat.add()
    made = {
        "2488.5": call("run_query", code=TOTAL),
        "There is no tool named 'drop table'": call("drop table"),
        "code: Field required": call("run_query", query="df"),
        "Cannot divide by zero": call("divide", a=1, b=0),
        "There is no column named 'Revenu'": call("describe_column", column="Revenu"),
        "has no pdf or image file": call("read_pages", file="sales.csv", pages=[1]),
        "'revenue'": call("run_query", code='df["Revenue"]'),
        "gave no result": call("run_query", code="pass"),
        "not a valid JSON object": broken_call("run_query", '{"code": "df'),
    }
    model.script(calls(*made.values()), ANSWER, say("Gladly."))
    run = chat.ask()
    for expected, result in zip(made, results_in(model.requests[1]), strict=True):
        assert expected in result
    assert (run.status, len(run.steps)) == ("done", len(made))
    assert chat.ask("Thanks").status == "done"


@pytest.mark.slow
def test_calls_past_the_limit_are_answered_but_not_run(chat, model):
    model.script(calls(*(call("divide", a=a, b=1) for a in range(MOST_CALLS_AT_ONCE + 20))), say("Done."))
    run, results = chat.ask(), results_in(model.requests[1])
    assert (len(run.steps), len(results)) == (MOST_CALLS_AT_ONCE, MOST_CALLS_AT_ONCE + 20) and "Not run" in results[-1]


@pytest.mark.parametrize(
    "replies",
    [
        [call("divide", a=1, b=2, purpose=f"Try {n}") for n in range(9)],
        [call("divide", a=1, b=0)] * 9,
        [broken_call("divide", "{")] * 9,
    ],
    ids=["one that worked", "one that failed", "a malformed one"],
)
def test_a_model_that_repeats_a_call_is_stopped(chat, model, replies):
    model.script(*replies)
    run = chat.ask()
    assert "kept repeating" in run.error and len(run.steps) == 3 and not any(step.ok for step in run.steps[1:])


@pytest.mark.slow
def test_a_failed_call_may_be_made_again_once_its_table_has_been_found(chat, model):
    chat.add_sample("statement.pdf")
    count = call("run_query", code="len(statement_p1)")
    model.script(count, call("read_pages", file="statement.pdf", pages=[1]), count, say("Counted."))
    assert [step.ok for step in chat.ask().steps] == [False, True, True]


@pytest.mark.slow
def test_on_the_last_round_the_model_must_answer_and_no_question_follows_a_result(chat, model):
    model.script(*(call("divide", a=a, b=1) for a in range(MOST_ROUNDS - 1)), say("This is as far as I got."))
    assert chat.ask().answer == "This is as far as I got."
    assert model.requests[-1]["tool_choice"] == "none"
    assert roles(model.requests[-1])[-3:] == ["tool", "assistant", "user"]


def test_no_question_follows_a_result_after_a_failure_or_a_command(chat, model):
    model.script(call("divide", a=1, b=2), fail(401), say("Hello."))
    for question in ("Halve it", "/divide 1 4", "/divide 1 0", "Hello"):
        chat.ask(question)
    with_step, without = ["user", "assistant", "tool", "assistant"], ["user", "assistant"]
    assert roles(model.requests[-1]) == ["system", *with_step, *with_step, *without, "user"]


def test_a_fault_of_footnotes_own_ends_the_run_and_its_log_holds_no_data(chat, monkeypatch, caplog):
    monkeypatch.setattr("agent.tools.use", lambda *_: {}["a cell's value"])
    assert "a fault of its own: KeyError" in chat.ask("/divide 1 2").error
    assert "KeyError" in caplog.text and "a cell's value" not in caplog.text
