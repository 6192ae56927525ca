"""The HTTP client for one address: it sends that address its key, and nothing that the environment adds."""

import json
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

import httpx2
import openai
from pydantic import SecretStr

from agent.models.providers import is_this_computer

# The libraries add headers from OPENAI_* and LANGSMITH_* variables, which were meant for other addresses.
_HEADERS_KEPT = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")

# Once this event is set, the thread's connection is closed at the next byte, which tells the server to stop writing.
cancel_event: ContextVar[threading.Event] = ContextVar("cancel_event")


@lru_cache(maxsize=16)
def client_for(base_url: str, api_key: SecretStr, key_header: str = "authorization") -> openai.OpenAI:
    def sign(request: httpx2.Request) -> None:
        request.headers = httpx2.Headers({k: v for k, v in request.headers.items() if k in _HEADERS_KEPT})
        if key := api_key.get_secret_value():
            request.headers[key_header] = f"Bearer {key}" if key_header == "authorization" else key
        if key_header == "x-api-key":
            request.headers["anthropic-version"] = "2023-06-01"

    # A proxy only tunnels HTTPS, but could read anything else. Naming a transport turns proxies off.
    is_encrypted = base_url.startswith("https:")  # if not, certificates need not be loaded, which is slow
    http = _Http(
        transport=None
        if is_encrypted and not is_this_computer(base_url)
        else httpx2.HTTPTransport(verify=is_encrypted),
        follow_redirects=False,
        event_hooks={"request": [sign], "response": [_make_cancellable]},
    )
    return openai.OpenAI(base_url=base_url, api_key="added by sign", http_client=http, max_retries=0)


class NotAnApiError(openai.OpenAIError):
    """The address answered with something other than a model's reply, such as a web page."""


def _make_cancellable(response: httpx2.Response) -> None:
    if (cancelled := cancel_event.get(None)) and isinstance(response.stream, httpx2.SyncByteStream):
        response.stream = _CancellableStream(response.stream, cancelled)


@dataclass
class _CancellableStream(httpx2.SyncByteStream):
    stream: httpx2.SyncByteStream
    cancelled: threading.Event

    def __iter__(self) -> Iterator[bytes]:
        return takewhile(lambda _: not self.cancelled.is_set(), self.stream)

    def close(self) -> None:
        self.stream.close()


class _Http(httpx2.Client):
    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        """Where a server sends its reply whole though asked to stream, makes it a stream of one event."""
        response = super().send(request, stream=stream, **options)
        kind = response.headers.get("content-type", "")
        if not (stream and response.is_success and kind.startswith(("application/json", "text/html"))):
            return response
        body = response.read()
        if not body.lstrip().startswith((b"data:", b"event:", b":")):
            try:
                body = f"data: {json.dumps(json.loads(body))}\n\n".encode()
            except ValueError:
                raise NotAnApiError from None
        return httpx2.Response(200, content=body, request=request)
