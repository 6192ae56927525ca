"""The Write it up page: choose what to send, put it in order, word it, and export it."""

import streamlit as st

from agent.engine.writing import Writing
from agent.ui import downloads, sidebar, writing
from agent.ui.session import CHAT_PAGE, open_page
from agent.ui.text import explained

session = open_page("Write it up")
sidebar.show(session)
writing.add_styles()
st.title("Write it up", anchor=False)

with explained():
    draft = Writing(session.engine, session.conversation) if session.conversation else None
    if not (draft and session.conversation and (outline := draft.outline()).parts):
        st.info("There is nothing to write up yet. Ask a question in the chat, and its answer will be here.")
        st.stop()
    st.caption("Tick what to send, and put it in order. Changes are kept with the conversation.")
    writing.show(draft, outline)
    with st.bottom.container(horizontal=True, vertical_alignment="center", key="toolbar"):
        downloads.write_up_menu(session.engine, session.conversation)
        st.page_link(CHAT_PAGE, label="Back to the chat", query_params=session.link)
        downloads.explain_failures()
