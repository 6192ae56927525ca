"""Names a document's tables on its card, and shows a page's own rows while the rest of a long table is read."""

import time
from concurrent.futures import Future, wait
from contextlib import suppress

import streamlit as st

from agent.core.display.wording import counted, first_few
from agent.core.errors import StoppedError, UserError
from agent.core.records import File, TableFile
from agent.core.stopping import in_background
from agent.engine import Engine
from agent.ui.tables import show_table
from agent.ui.text import plain

MOST_NAMES = 4
WAIT_SECONDS, POLL_SECONDS = 0.05, 0.5
PREVIEW_AFTER_SECONDS = 0.2
UNWATCHED_SECONDS = 10  # after which a long table is no longer followed


class _Following:
    """Follows a page's tables through the document in the background, for as long as a tab is watching.

    The page's script must not do that: until a script ends, a browser that is loading draws only placeholders.
    """

    def __init__(self, engine: Engine, file: str, page: int) -> None:
        self.own_rows = list[TableFile]()
        with suppress(UserError):  # A correction may fit only the whole table.
            self.own_rows = engine.files.own_rows(file, page)
        self.pages_read, self.watched = 0, time.monotonic()
        self.work = in_background(lambda: engine.files.tables(file, [page], self._report))

    def is_of_use(self) -> bool:
        return not (self.work.done() and isinstance(self.work.exception(), StoppedError))

    def _report(self, done: int, _: int) -> None:
        self.pages_read = done
        if time.monotonic() - self.watched > UNWATCHED_SECONDS:
            raise StoppedError


def name_them(engine: Engine, file: File) -> None:
    """Looks for the first tables in the background, so that the page never waits for them."""
    search = _search(engine, file.id, file.sha256)
    if wait([search], WAIT_SECONDS).not_done:
        st.fragment(_while_looking, run_every=POLL_SECONDS)(file, search)
    else:
        _names(file, search)


def read_whole(engine: Engine, file: File, page: int) -> list[TableFile] | None:
    """The tables on a page; or None, with its own rows and a bar on screen, until they are whole."""
    following = _following(engine, file.id, file.sha256, page)
    if wait([following.work], PREVIEW_AFTER_SECONDS).done:
        return engine.files.tables(file.id, [page])  # from the cache, under today's names and corrections
    st.fragment(_while_following, run_every=POLL_SECONDS)(file, following)
    for found in following.own_rows:
        show_table(found.path, f"own-rows-{found.path.stem}")
    return None


@st.cache_resource(show_spinner="Looking for tables", max_entries=200, ttl=3600, validate=_Following.is_of_use)
def _following(_engine: Engine, file: str, sha256: str, page: int) -> _Following:
    return _Following(_engine, file, page)


def _while_following(file: File, following: _Following) -> None:
    if following.work.done():
        st.rerun()  # ends the polling
    following.watched, done = time.monotonic(), following.pages_read
    st.progress(done / file.page_count, f"Following its tables: {counted(done, 'page')} of {file.page_count:,}")


@st.cache_resource(show_spinner=False, max_entries=200, ttl=3600)
def _search(_engine: Engine, file: str, sha256: str) -> Future[tuple[list[str], int]]:
    return in_background(lambda: _engine.files.first_tables(file))


def _while_looking(file: File, search: Future[tuple[list[str], int]]) -> None:
    if search.done():
        st.rerun()  # ends the polling
    st.caption("Looking for tables")


def _names(file: File, search: Future[tuple[list[str], int]]) -> None:
    if search.exception():  # The Files page gives the reason.
        return
    names, pages = search.result()
    where = f" on its first {pages} pages" if pages < file.page_count else ""
    if names:
        st.caption(f"{'Tables' if names[1:] else 'Table'}{where}: {plain(first_few(names, MOST_NAMES))}")
    else:
        st.caption(f"No table{where}." + " Files shows those on later ones." * bool(where))
