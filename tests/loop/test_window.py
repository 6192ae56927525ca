"""Requests fit the model's context window, with room for the reply, and the question is never what gives way."""

import pytest

from agent.core.errors import StoppedError
from agent.engine.connections import save_connection
from agent.loop.prompt import describe_files
from agent.loop.tokens import count_tokens
from agent.models import Connection, check_connection
from agent.models.window import budget_for
from tests.support.chats import Chat
from tests.support.scripted import ScriptedModel, call, fail, json_reply, raw, say
from tests.support.scripted_providers import LlamaCpp, LmStudio, Local, Ollama

QUESTION = "Which rows stand out?"
TOO_LARGE = "Request too large for scripted on tokens per min (TPM): Limit 2500, Requested {}."


def connection_to(server, provider="other", **fields):
    return Connection(**{"provider": provider, "base_url": server.url, "model": "scripted", **fields})


def budget(server, provider="other", **fields):
    return budget_for(connection_to(server, provider, **fields), 30, lambda: False).tokens


def chat_with(server, engine, *samples):
    save_connection(engine.settings, connection_to(server))
    chat = Chat(engine)
    for sample in samples:
        chat.add_sample(sample)
    return chat


def rows(start):
    return call("run_query", code=f"df.iloc[{start}:{start + 50}]")


def questions_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"]


@pytest.mark.parametrize(
    ("stand_in", "provider"),
    [(Ollama, "ollama"), (Ollama, "other"), (LlamaCpp, "other"), (LlamaCpp, "builtin")],
)
def test_the_window_is_asked_for_each_time_and_a_quarter_is_left_for_the_reply(stand_in, provider):
    with stand_in() as server:
        assert budget(server, provider) == 3072
        server.window = 16_384
        assert budget(server, provider) == 12_288 and not server.requests


@pytest.mark.parametrize("provider", ["lmstudio", "other"])
def test_lm_studio_is_asked_again_once_it_has_loaded_the_model(provider):
    with LmStudio() as server:
        server.window = 8192
        assert budget(server, provider) == 3072
        server.requests.append({})
        assert budget(server, provider) == 6144


def test_a_window_that_another_program_gave_ollama_is_not_relied_on():
    with Ollama() as ollama:
        ollama.loaded_with = 32_768
        assert budget(ollama, "ollama") == 3072


def test_an_ollama_too_old_to_name_its_window_is_taken_to_have_the_default():
    with Ollama() as ollama:
        ollama.window = None
        assert (budget(ollama), budget(ollama, context_tokens=9000)) == (3072, 9000)


def test_stop_is_heeded_while_ollama_loads_the_model():
    with Ollama() as ollama, pytest.raises(StoppedError):
        ollama.load_seconds = 3600
        budget_for(connection_to(ollama, "ollama"), 3600, lambda: bool(ollama.loaded_with))


def test_a_chosen_budget_holds_only_within_the_window():
    with Ollama() as ollama, ScriptedModel() as unknown:
        assert [budget(ollama, context_tokens=tokens) for tokens in (2000, 50_000)] == [2000, 3072]
        assert budget(unknown, context_tokens=50_000) == 50_000


def test_a_server_that_does_not_say_is_asked_once_and_a_hosted_one_never():
    with ScriptedModel() as server:
        assert budget(server, "anthropic", api_key="key") == budget(server, "ollama", model="big:cloud") == 100_000
        assert not server.visits
        assert budget(server) == budget(server) == 24_000 and len(server.visits) == 3


def test_a_web_page_at_every_path_is_not_taken_for_ollama():
    with ScriptedModel() as server:
        server.get = lambda *_: raw("<html>Chat with your models</html>", headers={"Content-Type": "text/html"})
        assert budget(server) == 24_000


def test_vllm_names_a_window_for_each_of_its_models():
    with ScriptedModel() as server:
        lengths = {"another": 4096, "scripted": 65_536}
        server.models = json_reply({"data": [{"id": name, "max_model_len": lengths[name]} for name in lengths]})
        assert budget(server) == 65_536 - 8192


@pytest.mark.slow
def test_reading_a_picture_does_not_load_the_model_that_answers(engine):
    with Ollama(reply_to=lambda _: say("Total 48.20")) as ollama:
        assert chat_with(ollama, engine, "note.jpg").ask("/text note.jpg").status == "done"
    assert [path for path, _ in ollama.visits] == ["/v1/chat/completions"]


def test_the_test_of_a_connection_names_the_window():
    with Ollama(call("divide", a=6790, b=5)) as ollama:
        assert "holds 4,096 tokens" in check_connection(connection_to(ollama), 30)[1].detail


@pytest.mark.slow
def test_ollama_never_has_to_cut_a_request_about_the_samples(engine):
    with Ollama() as ollama:
        chat = chat_with(ollama, engine, "transactions.csv", "churn.csv", "statement.pdf")
        for steps in (1, 9):
            ollama.script(*map(rows, range(steps, 2 * steps)), say("None do."))
            assert chat.ask(QUESTION).status == "done"
    assert all(questions_in(request)[-1:] == [QUESTION] for request in ollama.requests)
    assert 2500 < max(map(ollama.count, ollama.requests)) < 4096 - 900
    assert "iloc[17:67]" in str(ollama.requests[-1]["messages"][-2])


@pytest.mark.slow
def test_what_the_server_counts_corrects_the_estimate(engine):
    with Ollama(rows(0), rows(1), say("None do.")) as ollama:
        ollama.template_tokens = 700
        chat_with(ollama, engine, "transactions.csv").ask(QUESTION)
    assert ollama.count(ollama.requests[-1]) <= 3072


def test_the_files_give_way_to_a_long_question_and_one_that_cannot_fit_is_not_sent(engine):
    with Ollama(say("Hello."), say("Hello.")) as ollama:
        ollama.window = 5120
        chat = chat_with(ollama, engine, "transactions.csv", "statement.pdf")
        runs = [chat.ask(question) for question in ("Hello", "Add up " + "1" * 1700, "Add up " + "1" * 4000)]
    assert ["<page" in request["messages"][0]["content"] for request in ollama.requests] == [True, False]
    assert questions_in(ollama.requests[1])[-1] == runs[1].question
    assert "too long for the context" in runs[2].error


def test_a_request_over_a_minutes_tokens_is_shortened_and_never_repeated(engine):
    class Limited(Local):
        def refusal(self, request):
            tokens = self.count(request)
            return fail(429, TOO_LARGE.format(tokens), code="rate_limit_exceeded") if tokens > 2500 else None

    with Limited(rows(0), say("None do.")) as server:
        chat = chat_with(server, engine, "transactions.csv")
        assert chat.ask(QUESTION).status == "done"
        assert "more tokens than the account may send" in chat.ask("1" * 3000).error
    sent = [str(request) for request in server.requests]
    assert len(set(sent)) == len(sent) > 3


def test_the_list_of_files_keeps_to_its_budget_and_names_the_newest(chat):
    file = chat.add().but(notes=["A long note. " * 20] * 3, stacked={"": ""})
    files = [file.but(name=f"sales_2026_{number:03}.csv") for number in range(300)]
    for tokens in (300, 1000, 5000):
        described = describe_files(files, [], "", tokens)
        assert count_tokens(described) <= tokens + 10  # its tags
        assert "sales_2026_299.csv" in described and ("left out" in described) == ("_000.csv" not in described)
    assert describe_files(files[:2], [], "", 1000).count("A long note.") > 80


def test_every_digit_is_a_token_and_words_are_not():
    assert count_tokens("1234567890" * 10) == 100
    assert 80 <= count_tokens("Revenue rose in every region this year. " * 10) <= 100


def test_a_column_that_the_question_names_is_described_however_wide_its_table(engine):
    names = [*(f"Reading {number} of the meter" for number in range(300)), "Freight"]
    with Ollama(say("Let me see.")) as ollama:
        chat = chat_with(ollama, engine)
        chat.add("wide.csv", f"{','.join(names)}\n{'1,' * 300}2\n{'3,' * 300}4\n")
        chat.ask("What is the total freight?")
    prompt = ollama.requests[0]["messages"][0]["content"]
    assert '"Freight": integer' in prompt and "Reading 299" not in prompt


def test_a_question_that_was_too_long_does_not_push_the_earlier_ones_out(engine):
    with Ollama(say("Hello."), say("Hello again.")) as ollama:
        chat = chat_with(ollama, engine)
        statuses = [chat.ask(question).status for question in ("First", "why " * 5000, "Third")]
    assert statuses == ["done", "failed", "done"] and questions_in(ollama.requests[-1]) == ["First", "Third"]
