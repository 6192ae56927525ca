"""Naming sources, keeping their passwords, and saying who may use them."""

import json
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import make_url

from agent.core.errors import NotFoundError, SetupError, UserError
from agent.core.settings import load_settings
from agent.databases.locations import parse_location, shown
from agent.databases.servers import Server
from agent.web.api import create_api
from tests.support.chats import Chat
from tests.support.databases import sqlite_file


@pytest.mark.parametrize(
    "text",
    [
        *("/data/a.db", '"/data/a.db"', "sqlite:////data/a.db", "SQLite+pysqlite:////data/a.db?mode=rw"),
        *("sqlite:///file:/data/a.db?uri=true", "duckdb:////data/a.db", "file:///data/a.db"),
    ],
)
def test_a_file_is_a_file_however_it_is_named(text):
    assert parse_location(text) == Path("/data/a.db")


@pytest.mark.parametrize(
    "text",
    [
        *("postgresql://ana:hunter2@x@127.0.0.1/db", "postgresql://ana:hunter2/db", "oracle://ana:hunter2@127.0.0.1"),
        *("host=127.0.0.1 password=hunter2", "jdbc:postgresql://127.0.0.1?password=hunter2", "ana:hunter2@127.0.0.1"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(text):
    with pytest.raises(SetupError) as refusal:
        parse_location(text)
    assert "hunter2" not in str(refusal.value)


def test_a_location_is_shown_without_its_secrets():
    assert (
        shown(parse_location("postgres://ana:hunter2@127.0.0.1:9/shop?password=x")) == "postgresql://127.0.0.1:9/shop"
    )


@pytest.mark.parametrize("value", ["postgresql://a:hunter2@b", '{"a": {"uri": "hunter2"}}', '{"a/b": "hunter2"}', "[]"])
def test_a_bad_setting_says_how_to_write_it(monkeypatch, value):
    monkeypatch.setenv("FOOTNOTE_SOURCES", value)
    with pytest.raises(SetupError, match="FOOTNOTE_SOURCES is not valid") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "command"),
    [("snowflake://a@b/c", "snowflake-sqlalchemy"), ("mssql://a@b/c", "pyodbc"), ("mysql://a@b/c", "'.[databases]'")],
)
def test_a_missing_driver_gives_the_install_command(monkeypatch, url, command):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(SetupError) as refusal:
        Server("shop", parse_location(url))
    assert f"`pip install {command}`" in str(refusal.value)


def test_a_drivers_error_loses_the_password(monkeypatch):
    monkeypatch.setattr(Server, "_create_pool", lambda _: None)
    server = Server("shop", make_url("postgresql://a:hunter%402@127.0.0.1:9/c?sslpassword=other"))
    assert server._in_words(ValueError("bad hunter@2, hunter%402 or other")) == "bad ***, *** or ***"


def test_a_source_that_names_a_csv_goes_through_the_reader(open_engine, tmp_path):
    (tmp_path / "sales.csv").write_text("region;revenue\nNorth;1.200,50\nSouth;900,25\n")
    chat = Chat(open_engine())
    chat.engine.sources.add("monthly", "sales.csv")
    assert chat.engine.sources.bring(chat.id, "monthly").tables[0].columns[1].maximum == 1200.5


def test_a_saved_source_is_private_and_can_be_removed(engine, home, tmp_path):
    (tmp_path / "sales.csv").write_text("a\n1\n")
    engine.sources.add("sales", "sales.csv")
    assert json.loads((home / "sources.json").read_text()) == {"sales": str(tmp_path / "sales.csv")}
    assert sys.platform == "win32" or (home / "sources.json").stat().st_mode & 0o077 == 0
    with pytest.raises(UserError, match="already a source"):
        engine.sources.add("sales", "sales.csv")
    with pytest.raises(SetupError, match="no file or folder"):
        engine.sources.add("other", "missing.db")
    engine.sources.remove("sales")
    assert engine.sources.names() == []


def test_on_a_teams_server_the_operator_says_who_may_use_each(open_engine):
    users = {"none": [], "ana": ["Ana@example.com"], "domain": ["@example.com"], "all": ["*"], "program": ["reports"]}
    sources = {name: {"url": "a.db", "users": listed} for name, listed in users.items()}
    engine = open_engine(sources=sources, api_tokens=f"reports:{'r' * 32},local:{'l' * 32}")
    assert engine.on_behalf_of("local").sources.names() == ["all"]
    owners = ("ana@example.com", "bo@example.com", "eve@notexample.com", "reports")
    assert [engine.on_behalf_of(owner).sources.names() for owner in owners] == [
        *(["ana", "domain", "all"], ["domain", "all"], ["all"], ["all", "program"])
    ]
    bo = Chat(engine.on_behalf_of("bo@example.com"))
    with pytest.raises(NotFoundError):
        bo.engine.sources.bring(bo.id, "ana")
    with pytest.raises(UserError, match="only whoever runs Footnote"):
        bo.engine.sources.add("mine", "a.db")


@pytest.mark.slow
def test_access_ends_for_a_conversation_that_already_has_the_source(open_engine, tmp_path):
    path = str(sqlite_file(tmp_path / "shop.db"))
    chat = Chat(open_engine(sources={"shop": {"url": path, "users": ["ana"]}}).on_behalf_of("ana"))
    chat.engine.sources.bring(chat.id, "shop")
    assert chat.ask("/sql SELECT count(*) FROM orders").status == "done"
    chat.engine = open_engine(sources={"shop": path}).on_behalf_of("ana")
    assert "no source named 'shop' that you can use" in chat.ask("/sql SELECT count(*) FROM orders").error


@pytest.mark.slow
def test_the_api_and_the_command_line_bring_a_source_in(open_engine, tmp_path, monkeypatch):
    from typer.testing import CliRunner

    from agent.cli.commands import app

    monkeypatch.setenv("FOOTNOTE_SOURCES", json.dumps({"shop": str(sqlite_file(tmp_path / "shop.db"))}))
    question = "/sql SELECT sum(amount) AS total FROM orders"
    with TestClient(create_api(open_engine())) as api:
        assert (api.get("/sources").json(), api.get("/files").json()) == (["shop"], [])
        assert api.post("/query", json={"query": question, "sources": ["other"]}).status_code == 404
        over_http = api.post("/query", json={"query": question, "sources": ["shop"]}).json()
    printed = json.loads(CliRunner().invoke(app, ["ask", question, "--source", "shop", "--json"]).stdout)
    for answer in (over_http, printed):
        assert answer["answer"].startswith("total\n2488.5\n")
        assert answer["intermediate_steps"][0]["query"]["source"] == "shop"
