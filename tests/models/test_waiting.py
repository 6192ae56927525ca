"""Keep-alives, trickles and rate limits: when a reply is waited for, and when it is given up."""

import pytest

from agent.core.errors import ModelError, StoppedError
from agent.models import waiting
from agent.models.chat import Model
from agent.models.waiting import Deadline
from tests.support.asking import ask
from tests.support.scripted import after_thinking, say, stream

KEEP_ALIVES = {
    "a comment": (": OPENROUTER PROCESSING", False),
    "a ping": ('event: ping\ndata: {"type": "ping"}', False),
    "an event": ('event: keepalive\ndata: {"type": "keepalive", "sequence_number": 2}', True),
}
LIMITED = {"code": "rate_limit_exceeded", "message": "Rate limit reached. Please try again in 1m30.5s."}
LIMITS_IN_A_STREAM = {
    "a failed response": ({"type": "response.failed", "response": {"error": LIMITED}}, True),
    "an error event": ({"type": "error", **LIMITED}, True),
    "Azure's": ({"type": "error", "error": {"type": "too_many_requests", "message": "Retry after 90 seconds."}}, True),
    "OpenRouter's": ({"error": {"code": 429, "message": "Please retry in 90.2s."}, "choices": []}, False),
}


def minutes_allowed(written, every):
    """How long a reply that never ends is waited for, by default, if it writes that every so many seconds."""
    now = 0
    deadline = Deadline(120, lambda: now)
    while not deadline.has_passed:
        deadline.extend(written(now))
        now += every
    return round(now / 60)


@pytest.mark.parametrize(
    ("written", "every", "minutes"),
    [
        (lambda _: "", 15, 10),
        (lambda _: "\n ", 1, 10),
        (lambda _: " word", 20, 11),
        (lambda now: "x" * 50_000 if now == 0 else "", 1, 10),
        (lambda _: " word", 2, 60),
    ],
    ids=["keep-alives", "blanks", "a trickle", "a burst, then nothing", "a slow model at 30 words a minute"],
)
def test_a_reply_earns_time_by_writing(written, every, minutes):
    assert minutes_allowed(written, every) == minutes


@pytest.mark.slow
@pytest.mark.parametrize(("keep_alive", "responses_api"), KEEP_ALIVES.values(), ids=KEEP_ALIVES)
def test_keep_alives_are_not_silence(server, connection, monkeypatch, keep_alive, responses_api):
    monkeypatch.setattr(waiting, "_RESERVE", 30)
    server.script(after_thinking(say("Twelve."), 2.1, keep_alive))
    assert ask(Model(connection.but(responses_api=responses_api), 2)).content == "Twelve."
    assert len(server.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply", [after_thinking(say("Too late."), 60), say("a " * 2000, pause=0.05)], ids=["keep-alives", "a trickle"]
)
def test_a_reply_that_gets_nowhere_is_hung_up_on(server, connection, monkeypatch, reply):
    monkeypatch.setattr(waiting, "_RESERVE", 0.1)
    server.script(reply)
    with pytest.raises(ModelError, match="had not finished after"):
        ask(Model(connection, 3))
    assert server.hung_up.wait(10) and len(server.requests) == 1


def test_stop_hangs_up_on_a_model_that_is_still_thinking(server, model):
    server.script(after_thinking(say("Too late."), 60))
    with pytest.raises(StoppedError):
        ask(model, stopped=lambda: bool(server.requests))
    assert server.hung_up.wait(10)


@pytest.mark.parametrize(("event", "responses_api"), LIMITS_IN_A_STREAM.values(), ids=LIMITS_IN_A_STREAM)
def test_a_rate_limit_inside_a_stream_is_reported_with_its_wait(server, connection, event, responses_api):
    server.script(stream(event))
    with pytest.raises(ModelError, match="rate limit is reached: try again in 90 seconds"):
        ask(Model(connection.but(responses_api=responses_api), 30))


def test_a_short_wait_named_inside_a_stream_is_waited_out(server, connection, monkeypatch):
    waits = []
    monkeypatch.setattr("agent.models.request.sleep", lambda seconds, _: waits.append(seconds))
    server.script(stream({"type": "error", **LIMITED, "message": "Please try again in 750ms."}), say("Twelve."))
    assert ask(Model(connection.but(responses_api=True), 30)).content == "Twelve." and waits == [0.75]
