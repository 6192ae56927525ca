"""Gives each image and download to its owner alone. Streamlit would serve them to whoever has the address.

Streamlit has no public hook for this, so this module uses its insides. tests/team/test_login.py notices if they move.
"""

import hmac
import json
import secrets
from typing import Any

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.runtime import Runtime
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from agent.access import person
from agent.settings import Settings

MEDIA = "/media/"
FOR_PEOPLE_ONLY = (MEDIA, "/_stcore/upload_file", "/_stcore/metrics", "/_stcore/agent")
KEY = secrets.token_bytes()  # Media live in this process's memory, and so may their key.


def seal_media(settings: Settings) -> None:
    """From now on, each address that Streamlit hands out says whose it is."""
    runtime = Runtime.instance()
    runtime._media_file_mgr = _SealedMedia(runtime.media_file_mgr, settings)


class OwnMediaOnly:
    """Checks those seals, and takes no upload from anyone who has not signed in."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if (path := scope.get("path", "")).startswith(FOR_PEOPLE_ONLY):
            cookie = _get_signed_cookie_with_chunks(HTTPConnection(scope).cookies, USER_COOKIE_NAME)
            if (owner := person(self._settings, json.loads(cookie or "{}"))) is None:
                answer = JSONResponse({"detail": "Sign in first."}, 403)
            elif path.startswith(MEDIA):
                scope = {**scope, "path": MEDIA + path.rpartition("/")[2]}
                if not hmac.compare_digest(path.encode(), _sealed(scope["path"], owner).encode()):
                    answer = JSONResponse({"detail": "There is no such file."}, 404)
        await answer(scope, receive, send)


class _SealedMedia(MediaFileManager):
    def __init__(self, plain: MediaFileManager, settings: Settings) -> None:
        super().__init__(plain._storage)
        self._settings = settings

    def add(self, *arguments: Any, **options: Any) -> str:
        return _sealed(super().add(*arguments, **options), person(self._settings, st.user))

    def add_deferred(self, *arguments: Any, **options: Any) -> str:
        """The file is made later, outside any page's run, so its owner is noted now."""
        ticket = super().add_deferred(*arguments, **options)
        self._deferred_callables[ticket]["owner"] = person(self._settings, st.user)  # type: ignore[typeddict-unknown-key]
        return ticket

    def execute_deferred(self, file_id: str) -> str:
        owner = dict(self._deferred_callables.get(file_id, {})).get("owner")
        return _sealed(super().execute_deferred(file_id), owner)


def _sealed(address: str, owner: object) -> str:
    seal = hmac.new(KEY, f"{owner} {address}".encode(), "sha256").hexdigest()
    return f"{MEDIA}{seal}/{address.removeprefix(MEDIA)}"
