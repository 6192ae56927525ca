"""Keeps the server to itself: other web pages get nothing, nor other hosts without login; its pages load nothing."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "img-src 'self' data: blob:; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    """With login, any host name will do: a hostile name that points here comes with no cookie and no token."""

    def __init__(self, app: ASGIApp, *, has_login: bool = False) -> None:
        self._app, self._has_login = app, has_login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or (refusal := self._refusal(scope)) is None:
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "http":
            await JSONResponse({"detail": refusal}, 403)(scope, receive, send_with_policy)
        else:
            await WebSocketClose(1008)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._has_login and not _comes_from_this_computer(scope):
            return "Footnote serves only this computer unless login is set up."
        if not self._has_login and not _is_loopback_name(host):  # A hostile page can point its name at 127.0.0.1.
            return "Footnote answers only to its own host names."
        if headers.get("origin", f"//{host}").partition("//")[2] != host:
            return "Footnote answers only its own pages."
        return None


def _comes_from_this_computer(scope: Scope) -> bool:
    with suppress(TypeError, ValueError):  # A proxy may put anything in the client's place.
        return ip_address(scope["client"][0].removeprefix("::ffff:")).is_loopback
    return False


def _is_loopback_name(host: str) -> bool:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname in LOOPBACK_NAMES
    return False
