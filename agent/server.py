"""Serves the app and the API on one port."""

import logging
import socket
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import streamlit as st
import uvicorn
from fastapi import FastAPI
from rich.progress import Progress

from agent import api, terminal
from agent.engine import Engine
from agent.errors import FootnoteError, SetupError
from agent.guard import LOOPBACK_NAMES, Guard
from agent.models import builtin
from agent.services import log
from agent.settings import Settings
from agent.ui.session import shared_engine

APP = Path(__file__).parents[1] / "app.py"


def create_server(engine: Engine) -> FastAPI:
    ui = st.App(APP)
    # FastAPI's own documentation pages load scripts from a CDN.
    server = FastAPI(title="Footnote", lifespan=ui.lifespan(), docs_url=None, redoc_url=None)
    server.state.engine = engine
    server.include_router(api.router)
    server.add_exception_handler(FootnoteError, api.explain)
    server.add_middleware(Guard)
    server.mount("/", ui)
    return server


def serve(paths: Sequence[Path], host: str, port: int, *, open_browser: bool, local: bool) -> None:
    if host not in LOOPBACK_NAMES:
        raise SetupError(f"Serving on {host} needs login. See docs/deployment.md.")
    listener = _listen(host, port)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    with closing(shared_engine()) as engine:
        if local:
            _start_built_in_model(engine.services.settings)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        if paths:
            with engine.files.held(paths) as files:
                url += f"?c={engine.new_conversation(files)}"
        terminal.say(f"Footnote is at {url}", "bold")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        config = uvicorn.Config(create_server(engine), log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Listens before anything slow happens, so that a browser that comes early waits and does not fail."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(
            f"Port {port} on {host} cannot be used, perhaps because it is taken. Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _start_built_in_model(settings: Settings) -> None:
    if builtin.model_name(settings) == builtin.BUILT_IN.name:
        terminal.say(
            f"The built-in model, {builtin.BUILT_IN.name}, is a {builtin.BUILT_IN.size} download the first time."
        )
    with Progress(console=terminal.err, transient=True) as bar:
        task = bar.add_task("", total=1)
        builtin.start(settings, lambda line, share: bar.update(task, description=line, completed=share or 0))
