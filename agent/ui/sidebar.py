"""The sidebar: the pages, the upload area and the conversation's files."""

from collections.abc import Sequence

import streamlit as st

from agent.core.records import File
from agent.ui import cards, login, sources, stacks, tab, uploads
from agent.ui.session import CHAT_PAGE, Session, go_to
from agent.ui.text import explained, plain

MOST_RECENT = 5
TITLE_CHARACTERS = 28
PAGES = {
    "Chat": (CHAT_PAGE, ":material/chat:"),
    "Files": ("pages/files.py", ":material/table_view:"),
    "History": ("pages/history.py", ":material/history:"),
    "Settings": ("pages/settings.py", ":material/settings:"),
}


def show(session: Session) -> None:
    navigation(session)
    files_and_account(session, [])


def navigation(session: Session) -> None:
    with st.sidebar:
        if st.button("New conversation", icon=":material/add:", width="stretch"):
            session.refusals.clear()
            go_to(None)
        with st.container(gap=None, key="pages"):
            for label, (page, icon) in PAGES.items():
                st.page_link(page, label=label, icon=icon, query_params=session.link, width="stretch")


def upload_area(session: Session) -> None:
    with st.sidebar:
        dropped = uploads.area(
            "Drop spreadsheets, PDFs or photos",
            f"uploads-{tab.current().drops}",
            accept_multiple_files=True,
            max_upload_size=session.engine.settings.file_mb,
        )
    if dropped:
        tab.current().drops += 1
        session.send(uploads=dropped)
        st.rerun()
    with st.sidebar, explained():
        sources.menu(session)


def files_and_account(session: Session, files: Sequence[File]) -> None:
    with st.sidebar:
        with explained():
            stacks.show(session, files)
            cards.show(session, files)
        if tab.current().page != "History":
            with explained():
                _recent(session)
        login.account(session.engine.settings)


def _recent(session: Session) -> None:
    """The latest other conversations that have a question."""
    found = session.engine.history(limit=3 * MOST_RECENT)
    if recent := [each for each in found if each.title and each.id != session.conversation][:MOST_RECENT]:
        with st.container(gap=None, key="recent"):
            st.caption("Recent")
            for each in recent:
                label = each.title[: TITLE_CHARACTERS - 1] + "…" if each.title[TITLE_CHARACTERS:] else each.title
                st.page_link(CHAT_PAGE, label=plain(label), query_params={"c": each.id}, width="stretch")
