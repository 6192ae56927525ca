"""Starts the app as a user would, and drives its chat in a browser."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
SERVE = [Path(sys.executable).with_name("footnote"), "serve", "--no-browser", "--port"]
STREAMLIT_RUN = [sys.executable, "-m", "streamlit", "run", "--server.headless=true", ROOT / "app.py", "--server.port"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(home, env=(), command=SERVE, port=None):
    """Gives the server's process, whose `url` is its address. The command must end with its option for the port."""
    port = port or free_port()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "FOOTNOTE_"))}
    Path(home).mkdir(parents=True, exist_ok=True)
    env = {**inherited, "FOOTNOTE_HOME": str(home), **dict(env)}
    with subprocess.Popen([*command, str(port)], env=env, cwd=home, stdout=subprocess.DEVNULL) as server:
        server.url = f"http://127.0.0.1:{port}/"
        try:
            while not _answers(server.url):
                assert server.poll() is None, "The server ended before it answered."
                time.sleep(0.02)
            yield server
        finally:
            server.kill()


def _answers(url):
    with suppress(OSError), urllib.request.urlopen(f"{url}_stcore/health", timeout=60):
        return True
    return False


def upload(page, *paths):
    page.get_by_test_id("stSidebar").locator("input[type=file]").set_input_files(paths)


def ask(page, question):
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(question)
    page.locator("[data-testid=stChatInputSubmitButton]:enabled").wait_for()
    box.press("Enter")
