import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_openai_messages

from agent.core.records import Step
from agent.loop.history import CUT, fit, reply_to_call, size
from agent.loop.tokens import count_tokens
from tests.support.chats import Chat, results_in
from tests.support.scripted import call, fail, say
from tests.support.scripted_replies import fault_in

WIDE = ",".join(f"measure_{n}" for n in range(60)) + "\n" + ",".join(["1"] * 60) + "\n" + ",".join(["2"] * 60)
TOO_LONG = fail(400, "This model's maximum context length is 4096 tokens")


def length(request):
    """Of all that a server would count."""
    said = [message["content"] + json.dumps(message.get("tool_calls", "")) for message in request["messages"]]
    return count_tokens("".join(said) + json.dumps(request["tools"]))


@pytest.mark.parametrize("questions", [20, pytest.param(100, marks=pytest.mark.slow)])
def test_a_long_conversation_stays_inside_the_context(model, open_engine, questions):
    chat = Chat(open_engine(context_tokens=5000))
    chat.add("wide.csv", WIDE)
    for number in range(questions):
        model.script(call("load_dataset", file="wide.csv"), say("Profiled."))
        assert chat.ask(f"Question {number}").status == "done"  # The endpoint refuses a call parted from its result.

    assert max(map(length, model.requests)) <= 5000
    first_cut = next(request for request in model.requests if CUT in str(request))
    assert first_cut["messages"][1]["content"] == "Question 0"
    *older, newest = results_in(model.requests[-1])
    assert all(CUT in result for result in older) and CUT not in newest
    asked = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]
    assert len(asked) > 5 and asked == [f"Question {number}" for number in range(questions - len(asked), questions)]


@pytest.mark.slow
def test_a_history_that_the_server_finds_too_long_is_sent_again_shorter(chat, model):
    chat.add("wide.csv", WIDE)
    for _ in range(4):
        chat.ask("/load wide.csv")
    model.script(TOO_LONG, call("divide", a=1, b=2), say("Done."))
    assert chat.ask().status == "done"
    refused, *later = map(length, model.requests)
    assert max(later) < refused - 700


def test_a_question_that_cannot_be_shortened_fails_at_once(chat, model):
    model.script(TOO_LONG)
    assert "too long for the context" in chat.ask().error and len(model.requests) == 1


def test_shortened_output_keeps_its_warning_and_no_half_of_a_number():
    rows = "\n".join(f"Row {n} | 1234567.89" for n in range(200))
    step = Step(number=1, tool="run_query", input={}, title="", warnings=["Odd."], output=f"{rows}\nWarning: Odd.")
    reply = reply_to_call("1", step, cites=True)
    for room in range(500, 530):
        *kept, last, cut, warning = fit([[HumanMessage("?"), reply]], room)[1].text.splitlines()
        assert (cut, warning) == (CUT, "Warning: Odd.") and len(kept) < 50
        assert last.partition("| ")[2] in ("", "1234567.89")


def turn(question, lengths):
    messages = [HumanMessage(question)]
    for number, length in enumerate(lengths):
        made = {"id": f"{question} {number}", "name": "run_query", "args": {}}
        messages += [AIMessage("", tool_calls=[made]), ToolMessage("Row | 12.5\n" * length, tool_call_id=made["id"])]
    return messages


@pytest.mark.slow
@given(st.lists(st.lists(st.integers(0, 500), max_size=5), min_size=1, max_size=5), st.integers(-100, 9000))
def test_a_history_fits_unless_only_the_question_and_its_newest_step_are_left(lengths, tokens):
    turns = [turn(f"Question {number}", each) for number, each in enumerate(lengths)]
    fitted = fit(turns, tokens)
    assert turns[-1][0] in fitted and fault_in({"messages": convert_to_openai_messages(fitted)}) is None
    assert fitted[-2:][0] == turns[-1][-2:][0] or not lengths[-1]
    assert size(fitted) <= tokens or (len(fitted) <= 3 and len(fitted[-1].text) <= 600)


def test_the_fixed_part_of_the_prompt_is_small_and_starts_the_same_for_any_table(engine, model):
    for name, content in {"a.csv": "x\n1\n", "b.csv": WIDE}.items():
        model.script(say("Hello."))
        (chat := Chat(engine)).add(name, content)
        chat.ask()
    first, second = [(r["tools"], r["messages"][0]["content"].partition("<files>")[0]) for r in model.requests]
    assert first == second
    # GPT-2's tokenizer, which would have to be downloaded, gets 3.7 characters to the token from this text.
    assert len(json.dumps(first[0]) + first[1]) / 3.5 < 1200


@pytest.mark.slow
def test_a_huge_result_reaches_the_model_bounded_and_says_so(chat, model):
    code = "print('x' * 10**6)\npd.DataFrame({'n': range(10**5)})"
    model.script(call("run_query", code=code), call("x" * 7000), call("divide", **{"y" * 7000: 1}), say("Done."))
    run = chat.ask()
    results = results_in(model.requests[-1])
    assert max(map(len, results)) < 6000 and "cut" in results[0] and run.steps[0].table.row_count == 10**5


@pytest.mark.slow
def test_each_request_starts_as_the_last_did_so_that_a_provider_can_cache_it(model, chat):
    chat.add_sample("transactions.csv")
    for column in ("revenue", "units", "cost"):
        model.script(call("run_query", code=f"top = df[{column!r}].max()\ntop", answer="The highest is {top:,.2f}."))
        assert chat.ask(f"What is the highest {column}?").status == "done"
    assert len(model.requests) == 3
    for last, request in pairwise(model.requests):
        assert request["tools"] == last["tools"] and request["messages"][: len(last["messages"])] == last["messages"]
