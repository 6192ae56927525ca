"""The History page: open, search, rename and delete conversations."""

import streamlit as st

from agent.core.errors import NotFoundError
from agent.core.records import Conversation
from agent.engine.exporting import load_saved
from agent.ui import rerun, routines, sidebar, tab, uploads
from agent.ui.session import CHAT_PAGE, Session, open_page
from agent.ui.text import explained, plain

MOST_LISTED = 50


@st.dialog("Rename", on_dismiss=tab.close_dialog)
def rename(session: Session, conversation: Conversation) -> None:
    with st.form("rename", border=False):
        title = st.text_input("Title", conversation.title, key=f"title-{conversation.id}", required=True)
        if st.form_submit_button("Save", type="primary"):
            session.engine.rename(conversation.id, title)
            tab.close_dialog()
            st.rerun()


@st.dialog("Delete this conversation?")
def confirm_deletion(session: Session, conversation: Conversation) -> None:
    try:
        title = title_of(session, session.engine.conversation(conversation.id))
    except NotFoundError:  # Another tab was first.
        st.rerun()
    st.markdown(f"**{plain(title)}** will be deleted, with its answers and its files.")
    st.caption("A file that another conversation uses stays there. This cannot be undone.")
    if st.button("Delete for good", type="primary"):
        session.engine.delete(conversation.id)
        if conversation.id == session.conversation:
            del st.query_params["c"]
        st.rerun()


def title_of(session: Session, conversation: Conversation) -> str:
    return conversation.title or ", ".join(file.name for file in session.engine.files.of(conversation.id)) or "Empty"


def show_row(session: Session, conversation: Conversation) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=True, key=f"card-{conversation.id}"):
        with st.container(gap=None):
            st.page_link(CHAT_PAGE, label=plain(title_of(session, conversation)), query_params={"c": conversation.id})
            st.caption(routines.when(conversation))
        if tab.dialog_button("Rename", f"rename-{conversation.id}", type="tertiary"):
            rename(session, conversation)
        if st.button("Delete", type="tertiary", key=f"delete-{conversation.id}"):
            confirm_deletion(session, conversation)


session = open_page("History")
sidebar.show(session)
st.title("History", anchor=False)

if own := session.engine.routines.all():
    st.subheader("Routines", anchor=False)
    routines.cards(session, own)
    st.subheader("Conversations", anchor=False)

words = st.text_input(
    "Search", placeholder="A file's name, or words that were asked or answered", icon=":material/search:"
)
found = session.engine.history(words, MOST_LISTED + 1)
with st.container(gap="xsmall"):
    for conversation in found[:MOST_LISTED]:
        show_row(session, conversation)
if not found:
    st.info("No conversation matches." if words else "Your conversations will be listed here.")
elif len(found) > MOST_LISTED:
    st.caption(f"These are the latest {MOST_LISTED}. Search to find older ones.")

with st.expander("Run steps that were exported as JSON"), explained():
    for upload in uploads.area("Saved steps", "saved-steps", type="json"):
        saved = load_saved(upload.open().read())
        if tab.dialog_button("Choose files to run them on", "again"):
            rerun.offer(session, saved)
