"""The API names whatever is down, in JSON, and carries on when it is back."""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from agent.web.api import create_api
from tests.support.processes import eventually, free_port
from tests.support.services import BUCKET

pytestmark = pytest.mark.services

SALES = {"file": ("sales.csv", b"revenue\n7\n")}
MORE = {"file": ("more.csv", b"revenue\n8\n")}


@pytest.fixture
def relayed(services, open_engine, monkeypatch):
    """The API, with a relay before the service in that setting; and how to start the relay again."""

    def relayed(setting):
        env, port = services.settings() | {"FOOTNOTE_BROKER_URL": "", "AWS_MAX_ATTEMPTS": "1"}, free_port()
        real = urlsplit(env[setting]).port
        for name, value in (env | {setting: env[setting].replace(f":{real}", f":{port}")}).items():
            monkeypatch.setenv(name, value)
        relay = services.start_relay(port, real)
        return client(open_engine()), relay, lambda: services.start_relay(port, real)

    return relayed


def client(engine):
    return TestClient(create_api(engine), raise_server_exceptions=False)


def total(api, file, **more):
    return api.post("/query", json={"query": "/pandas df.revenue.sum()", "files": [file], **more})


def test_every_route_says_that_the_database_is_down(relayed):
    api, relay, mend = relayed("FOOTNOTE_DATABASE_URL")
    file = api.post("/files", files=SALES).json()["id"]
    relay.kill()
    paths = api.get("/openapi.json").json()["paths"]
    del paths["/sources"]  # which the settings alone answer
    routes = [(way, path) for path in paths for way in paths[path] if way != "post" or "{" in path]
    replies = [api.request(way, path.format(id=1, n=1)) for way, path in routes]
    for reply in [*replies, api.post("/files", files=MORE), total(api, file)]:
        assert reply.status_code == 503 and "database cannot be reached" in reply.json()["detail"]
    mend()
    assert total(api, file).json()["answer"] == "7"


def test_a_bucket_that_is_down_is_named_without_its_keys(relayed):
    api, relay, mend = relayed("AWS_ENDPOINT_URL")
    relay.kill()
    reply = api.post("/files", files=SALES)
    assert reply.status_code == 503 and f"The bucket {BUCKET} cannot be reached" in reply.json()["detail"]
    assert not re.search("originals|[0-9a-f]{32}", reply.text)
    mend()
    assert api.get("/files").json() == []
    assert total(api, api.post("/files", files=SALES).json()["id"]).json()["answer"] == "7"


def test_a_folder_that_cannot_be_written_is_named(engine, home):
    api = client(engine)
    file = api.post("/files", files=SALES).json()["id"]
    shutil.rmtree(home / "derived")
    (home / "derived").touch()  # Even root cannot make anything inside a file.
    reply = api.post("/files", files=MORE)
    assert reply.status_code == 503 and str(home) in reply.json()["detail"]
    (home / "derived").unlink()
    assert [each["id"] for each in api.get("/files").json()] == [file]


def test_a_queued_run_says_that_no_worker_is_running(services, open_engine, monkeypatch):
    monkeypatch.setattr("agent.engine.engine.WORKER_PATIENCE_SECONDS", 0)
    for name, value in services.settings().items():
        monkeypatch.setenv(name, value)
    api = client(open_engine())
    run = api.post("/query", json={"query": "/divide 1 2", "wait": False}).json()["id"]
    eventually(lambda: "worker" in api.get(f"/runs/{run}").json()["waiting"])
