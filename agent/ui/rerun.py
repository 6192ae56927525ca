"""Runs a conversation's steps again, on files that the user pairs with the old ones."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from agent.core.errors import FootnoteError
from agent.core.records import File, SavedConversation
from agent.engine.pairing import pair_files
from agent.ui import outbox, tab, uploads
from agent.ui.session import Session, go_to
from agent.ui.text import explained, plain

# New files wait in a conversation of their own. If the tab is closed, they can still be found and deleted.
WAITING_ROOM = "waiting-room"


def _close() -> None:
    tab.close_dialog()
    if room := st.session_state.pop(WAITING_ROOM, None):
        with suppress(FootnoteError):  # It stays in History, as when the tab is closed.
            st.session_state.session.engine.delete(room[0])


@st.dialog("Run again on new files", width="medium", on_dismiss=_close)
def offer(session: Session, saved: SavedConversation, own_files: Sequence[File] = ()) -> None:
    st.caption("Every step that succeeded runs again, with no model, and each figure is shown old beside new.")
    new = _new_files(session)
    suggested, kept = pair_files(saved.files, new), {file.name: file for file in own_files}
    pairs: dict[str, File] = {}
    replaceable = [file for file in saved.files if not file.source]  # A named source is queried afresh.
    for old in replaceable:
        choices = {f"New: {file.name}": file for file in new if pair_files([old], [file])}
        choices |= {"The same file": kept[old.name]} if old.name in kept else {}
        default = suggested.get(old.name) or kept.get(old.name)
        index = list(choices.values()).index(default) if default else None
        if chosen := st.selectbox(f"In place of {plain(old.name)}", list(choices), index, placeholder="Add a file"):
            pairs[old.name] = choices[chosen]
    if st.button("Run the steps", type="primary", disabled=bool(replaceable) and not pairs):
        with explained():
            runs = session.engine.rerun(saved, pairs, attended=True)
            _close()
            go_to(runs[0].conversation)


def _new_files(session: Session) -> list[File]:
    files = []
    for upload in uploads.area("New files", "new-files", accept_multiple_files=True):
        with explained():
            if WAITING_ROOM not in st.session_state:
                st.session_state[WAITING_ROOM] = session.engine.new_conversation(), {}
            room, read = st.session_state[WAITING_ROOM]
            if upload.id not in read:
                read[upload.id] = outbox.read(session, room, upload)
            files.append(read[upload.id])
    return files
