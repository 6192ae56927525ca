"""The foot of the chat: the input, what else can be done, and where data goes."""

from contextlib import nullcontext
from hashlib import sha256

import streamlit as st

from agent.core.records import File
from agent.engine import COMMAND_USAGE
from agent.ui import downloads, namesakes, pasting, rerun, routines, suggestions, tab, uploads
from agent.ui.session import Session
from agent.ui.text import explained, plain

CHAT_INPUT = "message"


def toolbar(session: Session, files: list[File], *, has_runs: bool) -> None:
    with st.bottom.container():
        namesakes.ask(session, files)
    with nullcontext() if has_runs else st.bottom:  # Left to place itself, it also keeps the page scrolled to its end.
        invitation = "Ask about your files" if files else "Drop a spreadsheet, PDF or photo here, and ask"
        _input(session, invitation, files)
    with st.bottom.container(horizontal=True, vertical_alignment="center", key="toolbar"):
        if has_runs and session.conversation:
            suggestions.menu(session, files)
            downloads.export_menu(session.engine, session.conversation)
            downloads.explain_failures()
            about = "On new files"
            if tab.dialog_button("Run again", "again", icon=":material/replay:", type="tertiary", help=about):
                with explained():
                    rerun.offer(session, session.engine.saved(session.conversation), own_files=files)
            with explained():
                routines.menu(session, session.conversation)
        with st.popover("Commands", icon=":material/terminal:", type="tertiary"):
            st.caption("These run a tool directly, with no model.")
            st.code("\n".join(COMMAND_USAGE), language=None)
        st.html(pasting.SCRIPT, unsafe_allow_javascript=True, width="content")
        st.space("stretch")
        st.caption(_destination(session), width="content")


def _input(session: Session, invitation: str, files: list[File]) -> None:
    def take() -> None:
        """Queues what was sent. As a callback it runs before anything is drawn, so the model starts at once."""
        message = st.session_state[CHAT_INPUT]
        question, cells = pasting.split_off_cells(message.text, {file.name for file in files})
        added = [*map(uploads.received, message.files), *cells]
        if question and any(_is_namesake(upload, files) for upload in added):
            question, session.given_back = "", question  # It waits until the user has said which file is meant.
        session.send(question, added)

    has_callback = CHAT_INPUT in st.session_state
    if session.given_back:
        st.session_state[CHAT_INPUT] = session.given_back
    most = session.engine.settings.file_mb
    sent = st.chat_input(invitation, key=CHAT_INPUT, accept_file="multiple", max_upload_size=most, on_submit=take)
    session.given_back = ""
    if sent and not has_callback:  # It reached a new session before that had drawn the input.
        take()
        st.rerun()


def _is_namesake(upload: uploads.Upload, files: list[File]) -> bool:
    """Whether a file that is here has the upload's name, and other contents."""
    same_name = {file.sha256 for file in files if file.name.casefold() == upload.name.casefold()}
    return bool(same_name and upload.content and sha256(upload.open().read()).hexdigest() not in same_name)


def _destination(session: Session) -> str:
    if connection := session.engine.connection():
        return f":material/send: Data goes to {plain(connection.model)} on {plain(connection.destination)}"
    return ":material/lock: No model is set, so nothing is sent anywhere"
