"""Hosted providers, each against its stand-in."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from agent.core.errors import ModelError
from agent.core.settings import Settings
from agent.engine.connections import current_connection, save_connection
from agent.models import Connection, check_connection, list_models
from agent.models.chat import Model
from agent.models.request import Request
from tests.support.asking import QUESTION, TOOLS, answered, ask
from tests.support.chats import Chat
from tests.support.scripted import after_commentary, call, calls, fail, say, stream
from tests.support.scripted_providers import KEY, NO_SIGNATURE, USE_RESPONSES, Anthropic, Azure, Gemini, OpenRouter
from tests.support.scripted_replies import SEALED

DIVIDE, ANSWER = call("divide", a=9954, b=4), say("It is 2,488.50.")


def connect(server, provider, model="scripted", **fields):
    address = server.url.removesuffix("/v1") if provider == "azure" else server.url
    return Connection(**{"provider": provider, "base_url": address, "api_key": KEY, "model": model, **fields})


def apis_used(server):
    return ["responses" if "input" in request else "chat" for request in server.requests]


@pytest.mark.parametrize(
    ("pasted", "provider", "base_url", "responses_api"),
    [
        ("eu.api.openai.com", "openai", "https://eu.api.openai.com/v1", True),
        ("acme.services.ai.azure.com", "azure", "https://acme.services.ai.azure.com/openai/v1", True),
        ("api.anthropic.com", "anthropic", "https://api.anthropic.com/v1", False),
        ("openrouter.ai/api", "openrouter", "https://openrouter.ai/api/v1", False),
        (
            "generativelanguage.googleapis.com",
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            False,
        ),
        ("notapi.openai.com.example.com/v1", "other", "https://notapi.openai.com.example.com/v1", False),
    ],
)
def test_a_provider_is_known_by_its_address(pasted, provider, base_url, responses_api):
    found = Connection(base_url=pasted)
    assert (found.provider, found.base_url, found.responses_api) == (provider, base_url, responses_api)
    assert Connection(provider="other").but(base_url=base_url).responses_api == responses_api


def test_a_connection_saved_by_the_first_release_takes_todays_defaults(home):
    home.mkdir()
    fields = {"provider": "azure", "base_url": "https://acme.openai.azure.com/openai/v1", "api_key": KEY}
    fields |= {"model": "prod", "vision_model": "eyes", "can_see": False}
    (home / "connection.json").write_text(json.dumps(fields | {"context_tokens": 100_000, "responses_api": False}))
    assert current_connection(Settings()) == Connection(**fields, responses_api=True)

    (home / "connection.json").write_text(json.dumps(fields | {"context_tokens": 9000}))
    assert current_connection(Settings()).context_tokens == 9000


@pytest.mark.parametrize(
    ("provider", "model", "apis"),
    [
        ("azure", "scripted", ["responses", "responses"]),
        ("azure", "kimi", ["responses", "chat", "chat"]),
        ("other", "scripted", ["chat", "responses", "responses"]),
    ],
    ids=["Azure", "a model that Responses refuses", "a gateway"],
)
def test_the_test_of_a_connection_finds_the_api_that_works(provider, model, apis):
    with Azure(DIVIDE, say("4827")) as azure:
        address = azure.url.replace("/v1", "/openai/v1")
        checks = check_connection(connect(azure, provider, model, base_url=address), 30)
    assert all(check.ok for check in checks) and apis_used(azure) == apis


@pytest.mark.parametrize(
    "refusal", [fail(404, "Resource not found"), fail(404, "Azure OpenAI Responses API is not enabled in this region.")]
)
def test_a_server_without_the_responses_api_is_asked_by_chat_completions(server, connection, refusal):
    server.script(refusal, say("Twelve."))
    assert ask(Model(connection.but(responses_api=True), 30)).content == "Twelve."
    assert apis_used(server) == ["responses", "chat"]


def test_a_server_that_refuses_both_apis_is_not_asked_for_ever(server, connection):
    server.script(*[fail(400, USE_RESPONSES), fail(404)] * 3)
    with pytest.raises(ModelError, match="Please use /v1/responses"):
        Request(connection, 30, QUESTION, print, lambda: False).send({"tools": TOOLS})
    assert apis_used(server) == ["chat", "responses"]


def test_azure_lists_its_deployments_and_never_its_catalogue():
    with Azure() as azure:
        assert list_models(connect(azure, "azure")) == ["kimi", "scripted"]
        azure.lists_deployments = False
        assert list_models(connect(azure, "azure")) == []
        with pytest.raises(ModelError, match="did not accept the API key"):
            list_models(connect(azure, "azure", api_key="wrong"))
        with pytest.raises(ModelError, match=r"no deployment named gpt-6\.2-sol"):
            ask(Model(connect(azure, "azure", "gpt-6.2-sol"), 30))


def test_anthropic_is_listed_with_its_own_headers_and_asked_with_openais():
    with Anthropic(say("Hello.")) as anthropic:
        assert len(list_models(connect(anthropic, "anthropic"))) == 25
        ask(Model(connect(anthropic, "anthropic"), 30))
        assert anthropic.visits[-1][1]["authorization"] == f"Bearer {KEY}"
        with pytest.raises(ModelError, match="did not accept the API key"):
            list_models(connect(anthropic, "anthropic", api_key="wrong"))


@pytest.mark.parametrize(
    ("stand_in", "provider", "names"),
    [(Gemini, "gemini", ["gemini-3-pro"]), (OpenRouter, "openrouter", ["maker/agent"])],
)
def test_only_models_that_can_answer_are_listed(stand_in, provider, names):
    with stand_in() as server:
        assert list_models(connect(server, provider)) == names


def test_reasoning_and_phases_go_back_in_order_and_commentary_is_no_part_of_the_answer(server, connection):
    model, drafts = Model(connection.but(responses_api=True), 30), []
    server.script(after_commentary("I will sum it.", call("run_query")), after_commentary("Got it.", say("Twelve.")))

    answer = model.reply(answered(ask(model, on_text=drafts.append)), TOOLS, on_text=drafts.append)

    assert answer.content == "Twelve." and drafts == ["Twelve."]
    _, reasoning, commentary, made, result = server.requests[1]["input"]
    assert reasoning["encrypted_content"] == SEALED and made["call_id"] == result["call_id"]
    assert (commentary["phase"], commentary["content"][0]["text"]) == ("commentary", "I will sum it.")


def test_a_gateway_that_streams_no_items_is_read_from_its_finished_response(server, connection):
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "content": [{"type": "output_text", "text": "Summing."}]},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "run_query", "arguments": "{}"},
    ]
    server.script(stream({"type": "response.completed", "response": {"output": output}}), say("Twelve."))
    reply = ask(model := Model(connection.but(responses_api=True), 30))
    assert (reply.content, reply.tool_calls[0]["id"]) == ("Summing.", "a")
    assert model.reply(answered(reply), TOOLS).content == "Twelve."  # though its reasoning cannot go back


def test_an_earlier_answer_is_marked_final_unless_the_server_refuses_the_field(server, connection):
    server.script(fail(400, "Unknown parameter: 'input[1].phase'."), say("Again twelve."))
    Model(connection.but(responses_api=True), 30).reply([*QUESTION, AIMessage("Twelve."), HumanMessage("Again?")], [])
    assert [request["input"][1].get("phase") for request in server.requests] == ["final_answer", None]


def test_a_model_without_encrypted_reasoning_is_not_asked_for_it(server, connection):
    server.script(fail(400, "Encrypted content is not supported with this model.", code="include"), say("Twelve."))
    ask(Model(connection.but(responses_api=True), 30))
    assert ["include" in request for request in server.requests] == [True, False]


def test_openrouters_reasoning_goes_back_whole():
    with OpenRouter(call("run_query"), say("Twelve.")) as router:
        model = Model(connect(router, "openrouter"), 30)
        assert model.reply(answered(ask(model)), TOOLS).content == "Twelve."
    assert router.requests[1]["messages"][1]["reasoning_details"] == list(OpenRouter.DETAILS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stand_in", "provider", "refusals"),
    [(Gemini, "gemini", 0), (Gemini, "other", 1), (OpenRouter, "openrouter", 1)],
    ids=["Gemini", "behind a gateway", "through OpenRouter"],
)
def test_retry_and_a_follow_up_work_where_calls_must_be_signed(engine, stand_in, provider, refusals):
    with stand_in(calls(DIVIDE, call("divide", a=1, b=2)), fail(401), ANSWER, ANSWER) as server:
        save_connection(engine.settings, connect(server, provider))
        failed = (chat := Chat(engine)).ask("What is 9954 over 4?")
        assert "API key" in failed.error and NO_SIGNATURE not in str(server.requests)

        assert engine.wait(engine.retry(failed.id)).answer == chat.ask("Again?").answer == ANSWER.text
    assert len(server.requests) == 4 + refusals


def test_a_server_that_wants_reasoning_with_every_call_gets_a_blank_for_a_rebuilt_one(server, model):
    rebuilt = AIMessage("", tool_calls=[{"id": "step00001", "name": "run_query", "args": {}}])
    server.script(fail(400, "The `reasoning_content` in the thinking mode must be passed back to the API."), say("12."))
    model.reply(answered(rebuilt), TOOLS)
    assert [request["messages"][1].get("reasoning_content") for request in server.requests] == [None, " "]
