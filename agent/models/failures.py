"""Turns whatever went wrong with a request into one plain sentence, and says whether to try again."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx2
import openai

from agent.core.errors import ModelError
from agent.models.connection import Connection
from agent.models.endpoint import NotAnApiError
from agent.models.errors import CannotCallToolsError, CannotSeeError, RateLimitError, TooLongError
from agent.models.providers import is_this_computer

LONGEST_WAIT = 60  # seconds; asked to wait longer, we tell the user instead

_TOO_LONG = re.compile(
    r"context.(length|window|size)|(prompt|input|request) is too (long|large)|max_model_len"
    r"|input token count.{0,20} exceeds|no user query found",  # the last is Ollama's, once it has cut the question off
    re.I,
)
_OVER_THE_RATE = re.compile(r"request too large", re.I)  # more than a whole minute's tokens, so no wait will help
_RATE_LIMIT = re.compile(r"rate.limit|too.many.requests|'code': '?429\b", re.I)
_WAIT = re.compile(r"(?:try again in|retry after|retry in) (?:(\d+)m(?=\d))?(\d+(?:\.\d+)?) ?(ms|s)", re.I)
_WANTS_RESPONSES = re.compile(r"v1/responses|responses (api|endpoint)|chat.?completions? operation does not", re.I)
_LACKS_RESPONSES = re.compile(
    r"responses (api|endpoint|operation) (is |does )?not|not support\w* (\w+ ){0,2}responses|use \S*chat.completions",
    re.I,
)
_NO_TOOLS = re.compile(
    r"not support\w* (\w+ )?(tool|function)|(tool|function)[\w ']{0,25}(not |un)(support|enabled)|support tool use"
    r"|enable-auto-tool-choice|--jinja|(unsupported|unrecognized|unknown)[\w ]{0,30}: '?tools\b",
    re.I,
)
_NO_IMAGES = re.compile(r"image|\bvision|multi.?modal|mmproj|content.{0,30}must be a string", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|(invalid|unknown|no such|not a valid) model|no models loaded"
    r"|(model|deployment)\b.{0,120}(not found|not exist)",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance)|billing_hard_limit|credit balance is too low", re.I)
_BAD_KEY = re.compile(r"(invalid|incorrect|valid).api.key|api.key (is )?(not valid|invalid)", re.I)


class Failure(Exception):
    """A failed request: the error to raise outside this package, and how often and how soon to try first."""

    def __init__(
        self, sentence: str, *, tries: int = 1, wait: float = 0, kind: Callable[[str], ModelError] = ModelError
    ) -> None:
        self.error = kind(sentence)
        self.tries = tries
        self.wait = wait


def declined(model: str) -> Failure:
    return Failure(f"{model} or its content filter declined to answer: try other words.")


def cannot_call_tools(model: str, reason: str) -> Failure:
    advice = "choose a model that can, or turn on its server's tool calling"
    return Failure(f"{model} cannot call tools ({reason}): {advice}.", kind=CannotCallToolsError)


def cannot_see(model: str, reason: str) -> Failure:
    advice = "choose a vision model, which FOOTNOTE_VISION_MODEL can name"
    return Failure(f"{model} cannot take images ({reason}): {advice}.", kind=CannotSeeError)


def too_long(connection: Connection) -> Failure:
    advice = f"ask in fewer words, or {connection.advise('give the model a longer context')}"
    return Failure(f"The request is too long for the context of {connection.model}: {advice}.", kind=TooLongError)


def too_slow(connection: Connection, seconds: float) -> Failure:
    return Failure(f"{connection.model} had not finished after {seconds:.0f} seconds: {_allow_longer(connection)}.")


def try_again_or_another(connection: Connection) -> str:
    return f"try again, or {connection.advise('choose another model')}"


def asks_for_other_api(error: Exception, used_responses: bool) -> bool:
    if not isinstance(error, openai.APIStatusError) or error.status_code not in (400, 404, 405, 422, 501):
        return False
    said = error_text(error)
    if not used_responses:
        return bool(_WANTS_RESPONSES.search(said))
    return bool(_LACKS_RESPONSES.search(said)) or (error.status_code in (404, 405, 501) and not _NO_MODEL.search(said))


def explain(error: Exception, connection: Connection, seconds: float, *, sent_image: bool = False) -> Failure:
    """The failure that a client's error amounts to. `connection.model` is blank if no model was asked."""
    server = _server(connection)
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return _unreachable(connection, error.__cause__)
    if isinstance(error, openai.APITimeoutError):
        return Failure(f"{server} sent nothing for {seconds:g} seconds: {_allow_longer(connection)}.", tries=2)
    if isinstance(error, openai.APIConnectionError):
        return Failure(f"{server} cut off the connection before the reply's end: try again.", tries=3)
    if isinstance(error, NotAnApiError):
        return not_an_api(connection)
    if isinstance(error, openai.APIError):
        return _refused(error, connection, sent_image)
    return Failure(f"The reply from {connection.model} could not be read ({type(error).__name__}): try again.", tries=3)


def not_an_api(connection: Connection) -> Failure:
    advice = connection.advise("check the address", "OPENAI_BASE_URL")
    return Failure(f"No OpenAI-compatible API answers at {connection.base_url}: {advice} (most end in /v1).")


def _allow_longer(connection: Connection) -> str:
    return f"try again, or {connection.advise('raise FOOTNOTE_MODEL_SECONDS')}"


def _unreachable(connection: Connection, cause: BaseException) -> Failure:
    address, advise = connection.base_url, connection.advise
    if connection.provider == "builtin":
        advice = "start it again in Settings" if connection.set_by == "user" else advise("restart it")
        return Failure(f"The built-in model is no longer running: {advice}.")
    if "certificate" in str(cause).lower():
        advice = advise("name its issuer's in SSL_CERT_FILE")
        return Failure(f"The certificate of {address} is not trusted: {advice}.")
    first = "start the model's server" if is_this_computer(address) else "check the network"
    advice = advise(f"{first}, or correct the address", "OPENAI_BASE_URL")
    return Failure(f"Could not connect to {address}: {advice}.", tries=3)


def _refused(error: openai.APIError, connection: Connection, sent_image: bool) -> Failure:
    server, model, advise, said = _server(connection), connection.model, connection.advise, error_text(error)
    if isinstance(error, openai.APIStatusError):
        status, wait = error.status_code, retry_after(error.response.headers) or _wait_in(said)
    else:  # an error inside a stream has no status
        status, wait = 429 if _RATE_LIMIT.search(said) else 500, _wait_in(said)
    if 300 <= status < 400:
        advice = advise("give the final address", "OPENAI_BASE_URL")
        return Failure(f"{server} redirects elsewhere, and a key never follows: {advice}.")
    if status == 401 or _BAD_KEY.search(said):
        return Failure(f"{server} did not accept the API key: {advise('correct it', 'OPENAI_API_KEY')}.")
    if status == 402 or _NO_CREDIT.search(said):
        advice = f"{advise('add some')}, then try again"
        return Failure(f"{server} says that the account is out of credit or quota: {advice}.")
    if status == 429 and _OVER_THE_RATE.search(said):
        cause = "The request has more tokens than the account may send in a minute"
        advice = f"ask in fewer words, or {advise('raise the limit with the provider')}"
        return Failure(f"{cause}: {advice}.", kind=TooLongError)
    if status == 429:
        when = f"in {wait:.0f} seconds" if wait > LONGEST_WAIT else "in a minute"
        kind = partial(RateLimitError, seconds=wait)
        return Failure(
            f"{server} says that the rate limit is reached: try again {when}.", tries=3, wait=wait, kind=kind
        )
    if status == 413 or _TOO_LONG.search(said):
        return too_long(connection)
    if sent_image and _NO_IMAGES.search(said.replace(model, "")) and status != 403:
        return cannot_see(model, "its server refused one")
    if "content_filter" in said:
        return declined(model)
    if _NO_TOOLS.search(said):
        return cannot_call_tools(model, "its server refused them")
    if _NO_MODEL.search(said) or (status == 404 and model and "model" in said.lower()):
        what = "deployment" if connection.kind == "azure" else "model"
        return Failure(f"{server} has no {what} named {model}: {advise('choose another', 'FOOTNOTE_MODEL')}.")
    if status in (404, 405):
        return not_an_api(connection)
    quote = _quote(error, connection)
    if status == 403:
        return Failure(f"{server} denied access{quote}: {advise('check that the API key may use this model')}.")
    if status >= 500 or status in (408, 409):
        return Failure(f"{server} had an error{quote}: try again in a moment.", tries=3, wait=wait)
    return Failure(f"{server} refused the request{quote}: {try_again_or_another(connection)}.")


def error_text(error: Exception) -> str:
    """All that the server said, to search in. It may hold the key, so it is never shown."""
    return f"{error} {getattr(error, 'body', '')}"


def retry_after(headers: httpx2.Headers) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def _wait_in(said: str) -> float:
    """The seconds that an error's own words ask for."""
    if not (found := _WAIT.search(said)):
        return 0
    minutes, amount, unit = found.groups()
    return 60 * int(minutes or 0) + float(amount) / (1000 if unit == "ms" else 1)


def _server(connection: Connection) -> str:
    return f"The model's server {'on' if is_this_computer(connection.base_url) else 'at'} {connection.destination}"


def _quote(error: openai.APIError, connection: Connection) -> str:
    """The server's own words, short and on one line, less any word that holds a part of the key."""
    said: Any = error.body
    while isinstance(said, dict | list) and said:
        keys = ("error", "message", "detail", "msg")
        said = said[0] if isinstance(said, list) else next((said[key] for key in keys if said.get(key)), None)
    if not isinstance(said, str) or said.lstrip().startswith("<"):
        said = ""
    key = connection.api_key.get_secret_value()
    parts = {key[start : start + 8] for start in range(max(len(key) - 7, 1))} if key else set()
    words = ["[key]" if any(part in word for part in parts) else word for word in said.split()[:40]]
    status = [f"HTTP {error.status_code}"] if isinstance(error, openai.APIStatusError) else []
    notes = [*status, " ".join(words)[:200].rstrip(".")] if words else status
    return f" ({', '.join(notes)})" if notes else ""
