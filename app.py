"""The chat page."""

import streamlit as st
from starlette.middleware import Middleware

from agent.ui import composer, conversation, outbox, routines, sidebar, welcome
from agent.ui.faults import on_script_error
from agent.ui.session import open_page
from agent.ui.text import explained
from agent.web.guard import Guard


def chat() -> None:
    session = open_page()
    sidebar.navigation(session)
    sidebar.upload_area(session)

    with st.bottom.container(key="notices"):
        outbox.work_through(session)

    files, runs = session.files(), conversation.recent_runs(session)
    with st.container(), explained():
        if runs:
            conversation.show(session, runs)
            routines.exports(session, runs)
        else:
            welcome.show(session, files)
    sidebar.files_and_account(session, files if runs else [])
    composer.toolbar(session, files, has_runs=bool(runs))


if __name__ == "__main__":
    chat()
else:  # `streamlit run` finds this and serves it, so that the guard stands there too.
    app = st.App(__file__, middleware=[Middleware(Guard)], on_script_error=on_script_error)
