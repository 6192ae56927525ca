"""The sidebar: the pages, the upload area and the conversation's files."""

from collections.abc import Sequence

import streamlit as st

from agent.records import File
from agent.ui import cards, login
from agent.ui.session import CHAT_PAGE, Session, go_to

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
    key = f"uploads-{st.session_state.setdefault('drops', 0)}"

    def take() -> None:
        session.refusals.clear()
        session.uploads += [(file.name, file) for file in st.session_state[key]]
        st.session_state.drops += 1  # A new key empties the area.

    st.sidebar.file_uploader(
        "Drop spreadsheets, PDFs or photos",
        accept_multiple_files=True,
        max_upload_size=session.engine.services.settings.file_mb,
        key=key,
        on_change=take,
    )


def files_and_account(session: Session, files: Sequence[File]) -> None:
    with st.sidebar:
        cards.show(session, files)
        login.account(session.engine.services.settings)
