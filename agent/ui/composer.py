"""The foot of the chat: the input, what else can be done, and where data goes."""

from contextlib import nullcontext

import streamlit as st

from agent.records import File
from agent.tools.commands import USAGE
from agent.ui import again, downloads, ideas
from agent.ui.session import CHAT_INPUT, Session
from agent.ui.text import plain


def take_message(session: Session) -> None:
    """Takes what was sent before anything is drawn, so that the model starts at once."""
    if message := st.session_state.pop("sent", None):
        session.refusals.clear()
        session.uploads += [(file.name, file) for file in message.files]
        session.question = message.text.strip()


def toolbar(session: Session, files: list[File], *, has_runs: bool) -> None:
    with nullcontext() if has_runs else st.bottom:  # Left to place itself, it also keeps the page scrolled to its end.
        st.chat_input(
            "Ask about your files" if files else "Drop a spreadsheet, PDF or photo here, and ask",
            key=CHAT_INPUT,
            accept_file="multiple",
            max_upload_size=session.engine.services.settings.file_mb,
            on_submit=lambda: st.session_state.update(sent=st.session_state[CHAT_INPUT]),
        )
    with st.bottom.container(horizontal=True, vertical_alignment="center", key="toolbar"):
        if has_runs and session.conversation:
            ideas.menu(session, files)
            downloads.export_menu(session.engine, session.conversation)
            if st.button("Run again", icon=":material/replay:", type="tertiary", help="On new files, with no model"):
                again.offer(session, session.engine.saved(session.conversation), own_files=files)
        with st.popover("Commands", icon=":material/terminal:", type="tertiary"):
            st.caption("These run a tool directly, with no model.")
            st.code("\n".join(USAGE), language=None)
        st.space("stretch")
        st.caption(_destination(session), width="content")


def _destination(session: Session) -> str:
    if connection := session.engine.connection():
        return f":material/send: Data goes to {plain(connection.model)} on {plain(connection.destination)}"
    return ":material/lock: No model is set, so nothing is sent anywhere"
