import pytest

from tests.support.chats import Chat
from tests.support.databases import Servers, duckdb_file, sqlite_file

FILES = {"sqlite": sqlite_file, "duckdb": duckdb_file}


@pytest.fixture(scope="session")
def servers(request):
    with Servers() as servers:
        if any("trino" in item.name for item in request.session.items if item.get_closest_marker("databases")):
            _ = servers.starting_trino
        yield servers


@pytest.fixture
def chat_with(open_engine):
    """A conversation with the source `shop` in it, which is at that URL or path."""

    def chat_with(location, **settings):
        chat = Chat(open_engine(sources={"shop": str(location)}, **settings))
        chat.engine.sources.bring(chat.id, "shop")
        return chat

    return chat_with


@pytest.fixture
def location(request, kind, tmp_path):
    """Where the shop is, in the engine `kind`."""
    if kind in FILES:
        return f"{kind}:///{FILES[kind](tmp_path / 'shop.db').as_posix()}"
    return getattr(request.getfixturevalue("servers"), kind)[1]


@pytest.fixture
def shop(chat_with, location):
    return chat_with(location)
