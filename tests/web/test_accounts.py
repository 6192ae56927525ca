"""Without login, only the account that started the server can use it."""

import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2 as httpx
import psutil
import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from agent.web import loopback
from agent.web.guard import OTHER_ACCOUNT, START_UP_TOKEN, Guard
from tests.support.processes import Machines, eventually, free_port
from tests.support.serving import SERVE, STREAMLIT_RUN, ask

with_another_account = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root, on Linux")
LOOK_UPS = {
    "linux": [loopback.by_socket_owner, loopback.by_connection_table, loopback.by_own_processes],
    "win32": [loopback.by_connection_table],
    "darwin": [loopback.by_own_processes],
}[sys.platform]
WEBSOCKET = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    f"Sec-WebSocket-Key: {'A' * 22}==",
]


@contextmanager
def connection(user=None, host="127.0.0.1"):
    """Both ends of a connection that another process holds, and that process."""
    family = socket.AF_INET6 if host == "::1" else socket.AF_INET
    with socket.create_server((host.removeprefix("::ffff:"), 0), family=family) as listener:
        port = listener.getsockname()[1]
        script = f"import socket; held = socket.create_connection(('{host}', {port})); held.recv(1)"
        command = ["bash", "-c", f"read </dev/tcp/{host}/{port}"] if user else [sys.executable, "-c", script]
        with subprocess.Popen(command, user=user, cwd="/") as process, listener.accept()[0] as accepted:
            yield (accepted.getpeername()[:2], accepted.getsockname()[:2]), process


def curl(url, *options, user="nobody", headers=()):
    """The reply's status."""
    command = ["curl", "-q", "--noproxy", "*", "-so/dev/null", "-w%{http_code}", *(f"-H{each}" for each in headers)]
    return int(subprocess.run([*command, *options, url], user=user, cwd="/", capture_output=True).stdout)


@pytest.fixture
def url():
    """The guard, in a real server."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(Guard(PlainTextResponse("hello")), lifespan="off", log_config=None))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.mark.slow
@pytest.mark.parametrize("look_up", LOOK_UPS)
@pytest.mark.parametrize("host", ["127.0.0.1", "::1", *(["::ffff:127.0.0.1"] if sys.platform == "linux" else [])])
def test_a_connection_from_another_of_the_owners_programs_is_the_owners(look_up, host):
    with connection(host=host) as ((client, server), _):
        assert look_up(client, server)
        assert not look_up(client, (server[0], 9)) and not look_up(("127.0.0.2", client[1]), server)


@with_another_account
@pytest.mark.parametrize("look_up", LOOK_UPS)
def test_another_accounts_connection_is_not_the_owners_even_once_it_is_closed(look_up):
    with connection("nobody") as (ends, process):
        assert not look_up(*ends)
        process.kill()
        process.wait()
        assert not look_up(*ends)


@with_another_account
@pytest.mark.parametrize("look_up", LOOK_UPS)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_ordinary_account_can_tell_its_connections_from_anothers(look_up):
    import ctypes

    with connection("nobody") as (own, _), connection("daemon") as (other, _):
        if (child := os.fork()) == 0:
            is_right = False
            try:
                os.setuid(65534)
                ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, as if that account had started it
                is_right = look_up(*own) and not look_up(*other)
            finally:
                os._exit(not is_right)
        assert psutil.Process(child).wait() == 0


def test_a_connection_is_looked_up_once(url, monkeypatch):
    asked, is_own = [], loopback.is_own
    monkeypatch.setattr(loopback, "is_own", lambda *ends: asked.append(ends) or is_own(*ends))
    with httpx.Client(trust_env=False) as client:
        assert [client.get(url).text for _ in range(5)] == ["hello"] * 5
    assert len(asked) == 1 and loopback.can_look_up()


@pytest.mark.slow
@with_another_account
def test_a_port_that_the_owner_used_earlier_lets_nobody_else_in(url):
    port = free_port()
    assert curl(url, "--local-port", str(port), user=None, headers=["Connection: close"]) == 200
    assert eventually(lambda: curl(url, "--local-port", str(port))) == 403


@with_another_account
def test_a_proxys_header_does_not_name_the_account(url):
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as owners:
        assert curl(url, headers=[f"X-Forwarded-For: 127.0.0.1:{owners.getsockname()[1]}"]) == 403


@pytest.mark.slow
def test_where_nothing_can_be_looked_up_the_token_in_the_terminal_lets_the_owner_in(url, monkeypatch, capsys):
    monkeypatch.setattr(loopback, "is_own", lambda *_: False)
    with httpx.Client(trust_env=False, follow_redirects=True) as client:
        for wrong in ({}, {"params": {"token": "é"}}, {"headers": {"Authorization": "Bearer wrong"}}):
            assert client.get(url, **wrong).json() == {"detail": OTHER_ACCOUNT}
        assert client.post(url, headers={"Authorization": f"Bearer {START_UP_TOKEN}"}).text == "hello"
        [link] = re.findall(r"http\S+", capsys.readouterr().err)
        assert client.get(f"{link}&c=7").url == f"{url}?c=7"
        assert client.post(url).text == "hello"


@pytest.mark.slow
@with_another_account
@pytest.mark.parametrize("command", [SERVE, STREAMLIT_RUN], ids=["footnote serve", "streamlit run"])
def test_another_account_can_use_nothing_of_the_real_server(command, tmp_path):
    with Machines(tmp_path, {}) as machines:
        url = f"http://127.0.0.1:{(port := free_port())}"
        app = machines.start("app", [*command, port])
        app.until(lambda: curl(f"{url}/_stcore/health", user=None) == 200)
        assert "token" not in app.output
        assert {curl(url + path) for path in ("/", "/health", "/runs/1", "/media/1.png", "/_stcore/health")} == {403}
        assert curl(f"{url}/query", "--json", '{"query": "/divide 1 2"}') == 403
        assert curl(f"{url}/_stcore/stream", headers=WEBSOCKET) == 403
        assert curl(f"{url}/_stcore/stream", "--max-time", "3", headers=WEBSOCKET, user=None) == 101


# A system that says nothing of its connections, and a browser that only notes what it was given.
NO_LOOK_UP = """
import pathlib, sys, webbrowser
from agent.cli import commands
from agent.web import loopback

loopback.is_own = lambda *_: False
webbrowser.open = pathlib.Path("opened").write_text
commands.app(["serve", "--port", sys.argv[1]])
"""


@pytest.mark.browser
def test_where_nothing_can_be_looked_up_the_browser_opens_with_the_token(browser, tmp_path):
    with Machines(tmp_path, {}) as machines, browser.new_context() as context:
        app = machines.start("app", [sys.executable, "-c", NO_LOOK_UP, port := free_port()])
        app.until((app.folder / "opened").read_text, OSError)
        opened = (app.folder / "opened").read_text()
        [token] = re.findall(r"token=(\w+)", app.output)
        assert token not in opened
        assert machines.client(port).get("/health").status_code == 403
        assert machines.client(port, token).get("/health").status_code == 200

        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(opened)
        ask(page, "/divide 861 7")
        page.get_by_text("123").first.wait_for()
        assert token not in page.url
