import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from agent.web.api import create_api
from tests.support.processes import ROOT, Machines, eventually, free_port
from tests.support.scripted import call, fail, say

SALES = b"region,revenue\nNorth,120\nSouth,80\nNorth,30\n"
TOKENS = {"ana@example.com": "a" * 32, "reports": "r" * 32}


@pytest.fixture
def serve(open_engine):
    return lambda **settings: TestClient(create_api(open_engine(**settings)))


@pytest.fixture
def api(serve):
    with serve() as client:
        yield client


def upload(api, name="sales.csv", content=SALES):
    return api.post("/files", files={"file": (name, content)})


def ask(api, query, **more):
    return api.post("/query", json={"query": query, **more})


@pytest.mark.slow
def test_a_question_gives_its_answer_code_steps_and_figures(api, model):
    code = "sales.groupby('region').revenue.sum()"
    model.script(call("run_query", code=code), say("North sold 150."))
    answer = ask(api, "total revenue for each region", files=[upload(api).json()["id"]]).json()
    assert (answer["answer"], answer["generated_code"], answer["error"]) == ("North sold 150.", code, None)
    assert [(step["tool"], step["ok"]) for step in answer["intermediate_steps"]] == [("run_query", True)]
    assert [(figure["text"], figure["traced"]) for figure in answer["figures"]] == [("150", True)]


def test_an_upload_gives_a_preview_of_a_long_table(api):
    [table] = upload(api, content=b"n\n" + b"7\n" * 100).json()["tables"]
    assert (table["row_count"], table["rows"]) == (100, [[7]] * 20)


@pytest.mark.slow
def test_a_conversation_continues_by_id_until_it_is_deleted(api):
    file = upload(api).json()["id"]
    conversation = ask(api, "/pandas sales[sales.revenue > 50]", files=[file]).json()["conversation"]
    assert api.delete(f"/files/{file}").status_code == 204
    assert ask(api, "/pandas len(step_1) + len(sales)", conversation=conversation).json()["answer"] == "5"
    assert api.delete(f"/conversations/{conversation}").status_code == 204
    assert ask(api, "/divide 1 2", conversation=conversation).status_code == 404


def test_uploads_are_listed_for_their_owner_until_they_are_deleted(owners):
    ana, other = owners
    first, second = upload(ana).json()["id"], upload(ana, "more.csv").json()["id"]
    ask(ana, "/pandas sales", files=[first])
    assert [each["id"] for each in ana.get("/files").json()] == [first, second] and other.get("/files").json() == []
    ana.delete(f"/files/{first}")
    assert ana.get("/files").json() == [{"id": second, "file": "more.csv", "size": len(SALES)}]


def test_a_queued_run_says_what_it_waits_for(api, model):
    model.script(say("One two three four.", hold=(finish := threading.Event())))
    first = ask(api, "Count.", wait=False).json()
    second = ask(api, "/divide 1 2", conversation=first["conversation"], wait=False).json()
    finish.set()
    assert second["status"] == "queued" and "another answer" in second["waiting"]
    eventually(lambda: api.get(f"/runs/{second['id']}").json()["answer"])
    assert api.get(f"/runs/{second['id']}").json()["waiting"] is None


def test_a_run_can_be_left_watched_cancelled_and_retried(api, model):
    model.script(say("One two three four.", hold=threading.Event()), say("Again."))
    started = ask(api, "Count.", wait=False)
    assert started.status_code == 202
    run = f"/runs/{started.json()['id']}"
    assert eventually(lambda: api.get(run).json()["draft"]).startswith("One")
    assert api.delete(run).json()["status"] == "stopped"
    assert api.post(f"{run}/retry").status_code == 202
    assert eventually(lambda: api.get(run).json()["answer"]) == "Again."


def test_a_wait_that_is_too_long_gives_the_run_to_follow(api, model, monkeypatch):
    monkeypatch.setattr("agent.web.api.routes.LONGEST_WAIT_SECONDS", 0.05)
    model.script(say("One two three four.", hold=(finish := threading.Event())))
    reply = ask(api, "Count.")
    finish.set()
    assert reply.status_code == 202
    assert eventually(lambda: api.get(f"/runs/{reply.json()['id']}").json()["answer"])


@pytest.mark.slow
def test_more_waiting_callers_than_threads_do_not_block_the_server(serve, model):
    model.script(say("One two three four.", hold=(finish := threading.Event())))
    with serve(runs_at_once=1) as api, ThreadPoolExecutor(50) as callers:
        ask(api, "Count.", wait=False)
        waiting = [callers.submit(ask, api, f"/divide {n} 1") for n in range(50)]
        try:
            eventually(lambda: len(api.app.state.engine.history(limit=99)) == 51, seconds=60)
            assert api.get("/health").json() == {"status": "ok"}
        finally:
            finish.set()
        assert [float(each.result().json()["answer"]) for each in waiting] == list(range(50))


def test_a_question_with_no_model_is_503_and_leaves_nothing_behind(api):
    reply = ask(api, "What sold best?")
    assert reply.status_code == 503 and "needs a model" in reply.json()["detail"]
    assert api.app.state.engine.history() == []


@pytest.mark.slow
def test_a_models_failure_is_the_runs_error(api, model):
    model.script(fail(401, "Wrong key"))
    answer = ask(api, "Hello?").json()
    assert (answer["status"], answer["answer"]) == ("failed", None) and "key" in answer["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 400, "Send a JSON object"),
        ("[1]", 422, "Send a JSON object"),
        ('{"query": ', 400, "not valid JSON"),
        (b'{"query": "\xff"}', 400, "parsing the body"),
        ("{}", 422, "query: Field required"),
        ('{"query": 7}', 422, "query: Input should be a valid string"),
        ('{"query": ""}', 400, "nothing to ask"),
        ('{"query": "  "}', 400, "nothing to ask"),
        (r'{"query": "/divide \ud800 2"}', 422, "query:"),
        (r'{"query": "/divide 1 2", "conversation": "\ud800"}', 422, "conversation:"),
        (r'{"query": "/divide 1 2", "\ud800": 1}', 422, ""),
        (json.dumps({"query": "x" * 50_001}), 422, "at most 50000 characters"),
        ('{"query": "/divide 1 2", "file": "x"}', 422, "file: Extra inputs"),
        (r'{"query": "/divide 1 2", "files": ["\u0000"]}', 404, "no such file"),
        ('{"query": "/divide 1 2", "conversation": "gone"}', 404, "no such conversation"),
        ('{"query": "/frobnicate"}', 400, "/frobnicate"),
        ("[" * 100_000, 400, "parsing the body"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_query_is_refused_with_its_cause(api, model, body, status, cause):
    reply = api.post("/query", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == status and cause in reply.json()["detail"] and len(reply.text) < 500
    assert api.app.state.engine.history() == []


def test_a_query_sent_the_wrong_way_is_told_the_right_way(api):
    assert "Content-Type: application/json" in api.post("/query", data={"query": "hello"}).json()["detail"]
    assert api.get("/query").status_code == 405
    assert "field named file" in api.post("/files", content=SALES).json()["detail"]


def test_a_fault_of_the_servers_own_is_json_and_holds_no_data(engine, monkeypatch):
    monkeypatch.setattr("agent.engine.files.Files.unattached", lambda _: {}["Wilhelmina"])
    reply = TestClient(create_api(engine), raise_server_exceptions=False).get("/files")
    assert reply.status_code == 500 and "KeyError" in reply.json()["detail"] and "Wilhelmina" not in reply.text


def test_an_upload_that_the_server_has_no_place_for_is_not_called_malformed(api, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    reply = upload(api, content=b"1\n" * (1 << 20))
    assert reply.status_code == 503 and "temporary folder" in reply.json()["detail"]


@pytest.mark.slow
def test_beside_the_apps_pages_an_unknown_path_is_a_json_404(tmp_path):
    with Machines(tmp_path, {}) as machines:
        api = machines.app()[1]
        for path in ("/runs", "/runs/1/steps", "/api/query", "/docs", "/files/1/rows"):
            for reply in (api.get(path), api.post(path)):
                assert reply.status_code == 404 and "no such route" in reply.json()["detail"]
        assert "does not take GET" in api.get("/conversations/1").json()["detail"]
        assert api.get("/files").json() == []
        for page in ("/", "/files", "/history", "/settings"):
            assert "<html" in api.get(page, headers={"Accept": "text/html"}).text


def test_an_idle_connection_outlasts_the_load_balancers(engine, monkeypatch):
    from agent.cli import serving

    def note(running, sockets):
        kept.append(running.config.timeout_keep_alive)
        sockets[0].close()

    kept = []
    monkeypatch.setattr("uvicorn.Server.run", note)
    monkeypatch.setattr(serving, "create_server", create_api)
    monkeypatch.setattr(serving, "shared_engine", lambda: engine)
    monkeypatch.setattr(serving, "start_logging", lambda private: None)
    serving.serve([], "127.0.0.1", free_port(), open_browser=False, local=False)
    [balancers] = re.findall(r"idle_timeout += (\d+)", (ROOT / "deploy/terraform/network.tf").read_text())
    assert kept[0] > int(balancers)


@pytest.mark.parametrize(("name", "content"), [("notes.exe", b"MZ"), ("empty.csv", b""), ("broken.xlsx", b"PK\3\4")])
def test_an_unreadable_file_is_named_and_not_kept(api, home, name, content):
    reply = upload(api, name, content)
    assert reply.status_code == 422 and name in reply.json()["error"] and reply.json()["id"] is None
    assert not list(home.glob("originals/*"))


@pytest.mark.parametrize("path", ["/files", "/query"])
@pytest.mark.parametrize(
    ("headers", "status", "most_read"),
    [
        ({"content-length": str(10**10), "authorization": f"Bearer {'r' * 32}"}, 413, 0),
        ({"authorization": f"Bearer {'r' * 32}"}, 413, 2 << 20),
        ({}, 401, 0),
    ],
    ids=["stated size", "unstated size", "no token"],
)
def test_an_endless_body_is_refused_without_being_read(serve, path, headers, status, most_read):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    read, sent = [], []

    async def receive():
        read.append(b"1" * (1 << 16) if read else head)
        return {"type": "http.request", "body": read[-1], "more_body": len(read) < 1000}

    async def send(message):
        sent.append(message)

    headers = {"content-type": "multipart/form-data; boundary=x", **headers}
    scope = {"type": "http", "method": "POST", "path": path, "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    with serve(file_mb=1, api_tokens=f"reports:{'r' * 32}") as api:
        api.portal.call(api.app, scope, receive, send)
    assert sent[0]["status"] == status and sum(map(len, read)) <= most_read


@pytest.fixture
def owners(serve):
    app = serve(api_tokens=",".join(map(":".join, TOKENS.items()))).app
    return [TestClient(app, headers={"Authorization": f"Bearer {token}"}) for token in TOKENS.values()]


@pytest.mark.slow
@pytest.mark.parametrize("credentials", ["", "Bearer", "Bearer wrong", f"Basic {'a' * 32}", "Bearer é".encode()])
def test_with_login_every_route_but_health_needs_a_token(owners, credentials):
    stranger = TestClient(owners[0].app, headers={"Authorization": credentials})
    paths = stranger.get("/openapi.json").json()["paths"]
    statuses = {(path, way): stranger.request(way, path).status_code for path in paths for way in paths[path]}
    assert statuses.pop(("/health", "get")) == 200
    assert set(statuses.values()) == {401} and len(statuses) == 10


def test_a_removed_persons_token_is_refused_and_a_programs_is_not(serve):
    tokens = {**TOKENS, "ben@finance.example": "b" * 32}
    api = serve(api_tokens=",".join(map(":".join, tokens.items())), allowed_users="@finance.example")
    ana, *others = (api.get("/files", headers={"Authorization": f"Bearer {token}"}) for token in tokens.values())
    assert ana.status_code == 401 and "FOOTNOTE_ALLOWED_USERS" in ana.json()["detail"]
    assert [each.status_code for each in others] == [200, 200]


def test_nothing_of_one_owners_is_found_by_another(owners):
    ana, other = owners
    file = upload(ana).json()["id"]
    run = ask(ana, "/pandas sales", files=[file]).json()
    attempts = [
        ask(other, "/pandas sales", files=[file]),
        ask(other, "/pandas sales", conversation=run["conversation"]),
        other.get(f"/runs/{run['id']}"),
        other.delete(f"/runs/{run['id']}"),
        other.post(f"/runs/{run['id']}/retry"),
        other.delete(f"/files/{file}"),
        other.delete(f"/conversations/{run['conversation']}"),
    ]
    assert {attempt.status_code for attempt in attempts} == {404}
    assert ana.get(f"/runs/{run['id']}").json()["answer"] == run["answer"]


def test_the_schema_describes_the_answer_and_the_token(api):
    schema = api.get("/openapi.json").json()
    answer = schema["components"]["schemas"]["AnswerJson"]["properties"]
    assert {"answer", "generated_code", "intermediate_steps"} <= answer.keys()
    assert schema["paths"]["/query"]["post"]["security"] == [{"HTTPBearer": []}]
    assert "HTTPValidationError" not in schema["components"]["schemas"]
