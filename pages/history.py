"""The History page: open, search, rename and delete conversations."""

from datetime import timedelta, timezone

import streamlit as st

from agent.exports import load_saved, wording
from agent.records import Conversation
from agent.ui import again, sidebar
from agent.ui.session import CHAT_PAGE, Session, open_page
from agent.ui.text import explained, plain

MOST_LISTED = 50


@st.dialog("Rename")
def rename(session: Session, conversation: Conversation) -> None:
    with st.form("rename", border=False):
        title = st.text_input("Title", conversation.title, required=True)
        if st.form_submit_button("Save", type="primary"):
            session.engine.rename(conversation.id, title)
            st.rerun()


@st.dialog("Delete this conversation?")
def confirm_deletion(session: Session, conversation: Conversation) -> None:
    st.markdown(f"**{plain(title_of(session, conversation))}** will be deleted, with its answers and its files.")
    st.caption("A file that another conversation uses stays there. This cannot be undone.")
    if st.button("Delete for good", type="primary"):
        session.engine.delete(conversation.id)
        if conversation.id == session.conversation:
            del st.query_params["c"]
        st.rerun()


def title_of(session: Session, conversation: Conversation) -> str:
    return conversation.title or ", ".join(file.name for file in session.engine.files.of(conversation.id)) or "Empty"


def show_row(session: Session, conversation: Conversation) -> None:
    local = conversation.updated.astimezone(timezone(-timedelta(minutes=st.context.timezone_offset or 0)))
    with st.container(horizontal=True, vertical_alignment="center", border=True, key=f"card-{conversation.id}"):
        with st.container(gap=None):
            st.page_link(CHAT_PAGE, label=plain(title_of(session, conversation)), query_params={"c": conversation.id})
            st.caption(wording.moment(local.replace(tzinfo=None)))
        if st.button("Rename", type="tertiary", key=f"rename-{conversation.id}"):
            rename(session, conversation)
        if st.button("Delete", type="tertiary", key=f"delete-{conversation.id}"):
            confirm_deletion(session, conversation)


session = open_page("History")
sidebar.show(session)
st.title("History", anchor=False)

words = st.text_input("Search", placeholder="Words in a title, a question or an answer", icon=":material/search:")
found = session.engine.history(words, MOST_LISTED + 1)
with st.container(gap="xsmall"):
    for conversation in found[:MOST_LISTED]:
        show_row(session, conversation)
if not found:
    st.info("No conversation matches." if words else "Your conversations will be listed here.")
elif len(found) > MOST_LISTED:
    st.caption(f"These are the latest {MOST_LISTED}. Search to find older ones.")

with st.expander("Run steps that were exported as JSON"):
    if (upload := st.file_uploader("Saved steps", "json")) and st.button("Choose files to run them on"):
        with explained():
            again.offer(session, load_saved(upload.getvalue()))
