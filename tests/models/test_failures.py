import socket
import time
from email.utils import formatdate

import httpx2
import pytest

from agent.core.errors import ModelError, SetupError
from agent.core.settings import Settings
from agent.engine.connections import current_connection
from agent.models import Connection, TooLongError, reply_builder
from agent.models.chat import Model
from agent.models.failures import retry_after
from tests.support.asking import ask
from tests.support.scripted import fail, raw, say, silence, stream

PAGE = {"Content-Type": "text/html"}
EVENTS = {"Content-Type": "text/event-stream"}
FAULTS = [
    (fail(401, "Incorrect API key provided"), "did not accept the API key", 1),
    (raw('[{"error": {"message": "Please pass a valid API key"}}]', status=400), "did not accept the API key", 1),
    (fail(403, "Country not supported"), r"denied access \(HTTP 403, Country not supported\)", 1),
    (fail(404, "The model `scripted` does not exist"), "no model named scripted", 1),
    (fail(404, code="DeploymentNotFound"), "no model named scripted", 1),
    (raw("404 page not found", status=404), "No OpenAI-compatible API", 1),
    (raw("<html>Sign in</html>", headers=PAGE), "No OpenAI-compatible API", 1),
    (fail(429, "Slow down"), "rate limit", 3),
    (fail(429, headers={"Retry-After": "900"}), "try again in 900 seconds", 1),
    (fail(429, "You exceeded your quota", code="insufficient_quota"), "out of credit", 1),
    (fail(500, "Out of\nmemory."), r"had an error \(HTTP 500, Out of memory\)", 3),
    (raw("<html>Bad gateway</html>", status=502, headers=PAGE), r"had an error \(HTTP 502\)", 3),
    (stream({"error": {"message": "Overloaded"}}), r"had an error \(Overloaded\)", 3),
    (raw('{"error": "Unexpected endpoint or method."}'), "Unexpected endpoint", 3),
    (raw("data: {half an event\n\n", headers=EVENTS), "could not be read", 3),
    (stream({"choices": [{"delta": {"content": 12}}]}), "could not be read", 3),
    (fail(400, "Odd request"), r"refused the request \(HTTP 400, Odd request\)", 1),
    (fail(400, "registry.ollama.ai/library/gemma3:1b does not support tools"), "scripted cannot call tools", 2),
    (fail(400, '"auto" tool choice requires --enable-auto-tool-choice'), "scripted cannot call tools", 2),
    (fail(500, "tools param requires --jinja flag"), "scripted cannot call tools", 2),
    (fail(404, "No endpoints found that support tool use"), "scripted cannot call tools", 2),
    (fail(400, "The response was filtered", code="content_filter"), "declined to answer", 1),
    (stream({"choices": [{"delta": {"content": "It"}, "finish_reason": "content_filter"}]}), "declined to answer", 1),
    (stream({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}), "declined to answer", 1),
    (stream({"choices": [{"delta": {"content": "It"}, "finish_reason": "error"}]}), "cut off", 3),
    (stream({"choices": [{"delta": {"content": "Looking."}, "finish_reason": "tool_calls"}]}), "never arrived", 3),
]


@pytest.mark.parametrize(("reply", "sentence", "requests"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_gives_bounded_retries_and_then_one_plain_sentence(server, model, reply, sentence, requests):
    server.script(*[reply] * 9)
    with pytest.raises(ModelError, match=sentence) as caught:
        ask(model)
    assert len(server.requests) == requests
    assert str(caught.value).endswith(".") and not set(str(caught.value)) & set("{<\n")


def test_a_passing_fault_goes_unnoticed(server, either_api):
    server.script(fail(503), fail(429), say("Twelve."))
    assert ask(either_api).content == "Twelve."


@pytest.mark.parametrize(
    ("code", "sentence"), [("server_error", "had an error"), ("context_length_exceeded", "too long for the context")]
)
def test_a_failure_inside_a_responses_stream_is_explained(server, connection, code, sentence):
    failed = {"type": "response.failed", "response": {"id": "resp_1", "error": {"code": code, "message": "No."}}}
    server.script(*[stream(failed)] * 3)
    with pytest.raises(ModelError, match=sentence):
        ask(Model(connection.but(responses_api=True), 30))


def test_retry_after_is_waited_out(server, model):
    server.script(fail(429, headers={"Retry-After": "0.3"}), say("Twelve."))
    started = time.monotonic()
    ask(model)
    assert time.monotonic() - started >= 0.3


def test_retry_after_may_be_a_date_or_milliseconds_or_nonsense():
    assert 20 < retry_after(httpx2.Headers({"Retry-After": formatdate(time.time() + 30, usegmt=True)})) <= 30
    assert retry_after(httpx2.Headers({"retry-after-ms": "1500", "Retry-After": "2"})) == 1.5
    assert retry_after(httpx2.Headers({"Retry-After": "soon"})) == 0


@pytest.mark.slow
def test_silence_is_given_up_on(server, connection):
    server.script(silence(), silence(), say("Too late."))
    with pytest.raises(ModelError, match=r"sent nothing for 0\.3 seconds"):
        ask(Model(connection, 0.3))


def test_a_refused_connection_names_the_address():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"Could not connect to {address}: start the model's server"):
            ask(Model(Connection(base_url=address, model="any"), 30))


@pytest.mark.parametrize(
    "message", ["This model's maximum context length is 8192 tokens", "the request exceeds the available context size"]
)
def test_a_request_past_the_context_can_be_told_apart(server, model, message):
    server.script(fail(400, message))
    with pytest.raises(TooLongError, match="a longer context"):
        ask(model)


def test_a_model_that_never_stops_writing_is_stopped(server, model, monkeypatch):
    monkeypatch.setattr(reply_builder, "MOST_CHARACTERS", 100)
    server.script(say("again " * 50))
    with pytest.raises(ModelError, match="without end"):
        ask(model)


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"base_url": "not an address"}, "not a web address"),
        ({"api_key": "sk-…"}, "copy it"),
        ({"model": ""}, "FOOTNOTE_MODEL"),
    ],
)
def test_a_connection_that_cannot_work_says_why_and_sends_nothing(server, connection, changes, sentence):
    with pytest.raises(SetupError, match=sentence):
        ask(Model(connection.but(**changes), 30))
    assert server.visits == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "team", [{"api_tokens": f"ana:{'t' * 32}"}, {"broker_url": "redis://queue"}], ids=["app", "worker"]
)
def test_on_a_teams_server_nobody_is_sent_to_settings_or_told_of_this_computer(server, team):
    connection = current_connection(Settings(OPENAI_BASE_URL=server.url, model="scripted", **team))
    sentences = [connection.destination]
    for reply in [fail(307), *(fault[0] for fault in FAULTS)]:
        server.reset()
        server.script(*[reply] * 9)
        with pytest.raises(ModelError) as caught:
            ask(Model(connection, 30))
        sentences.append(str(caught.value))
    assert not [sentence for sentence in sentences if "Settings" in sentence or "this computer" in sentence]
    assert sentences[2].endswith("API key: ask whoever runs Footnote to correct it in OPENAI_API_KEY.")


def test_a_key_from_the_environment_is_not_said_to_be_in_settings(server):
    server.script(fail(401))
    with pytest.raises(
        ModelError, match=r"on this computer did not accept the API key: correct it in OPENAI_API_KEY\."
    ):
        ask(Model(current_connection(Settings(OPENAI_BASE_URL=server.url, model="scripted")), 30))
