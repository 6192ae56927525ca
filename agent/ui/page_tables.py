"""Names a document's tables on its card, and shows a page's own rows while the rest of a long table is read."""

from concurrent.futures import Future, wait

import streamlit as st

from agent.core.display.wording import counted
from agent.core.records import File, TableFile
from agent.core.stopping import in_background
from agent.engine import Engine
from agent.ui.tables import show_table
from agent.ui.text import plain

MOST_NAMES = 4
PAGES_BEFORE_A_PREVIEW = 1
WAIT_SECONDS, POLL_SECONDS = 0.05, 0.5


def name_them(engine: Engine, file: File) -> None:
    """Looks for the first tables in the background, so that the page never waits for them."""
    search = _search(engine, file.id, file.sha256)
    if wait([search], WAIT_SECONDS).not_done:
        st.fragment(_while_looking, run_every=POLL_SECONDS)(file, search)
    else:
        _names(file, search)


def read_whole(engine: Engine, file: File, page: int) -> list[TableFile]:
    """The tables on a page, with its own rows and a bar on screen until they are whole."""
    bar, preview = st.progress(0, "Looking for tables"), st.empty()

    def progress(done: int, total: int) -> None:
        if done == PAGES_BEFORE_A_PREVIEW:
            with preview.container():
                for found in engine.files.own_rows(file.id, page):
                    show_table(found.path, f"own-rows-{found.path.stem}")
        bar.progress(done / total, f"Following its tables through the document: {counted(done, 'page')} of {total:,}")

    try:
        return engine.files.tables(file.id, [page], progress)
    finally:
        bar.empty()
        preview.empty()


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
    more = f" and {len(names) - MOST_NAMES} more" if names[MOST_NAMES:] else ""
    if names:
        st.caption(f"{'Tables' if names[1:] else 'Table'}{where}: {plain(', '.join(names[:MOST_NAMES]))}{more}")
    else:
        st.caption(f"No table{where}." + " Files shows those on later ones." * bool(where))
