"""Routines: naming a conversation as one, and a card for each, to drop next month's files on."""

import streamlit as st

from agent.core.display import wording
from agent.core.records import Conversation, Run
from agent.engine.routines import NAME_CHARACTERS, Routine
from agent.ui import downloads, held_files, rerun, tab, uploads
from agent.ui.session import CHAT_PAGE, Session
from agent.ui.text import explained, plain

MOST_RUNS = 24


def menu(session: Session, conversation: str) -> None:
    """Names the open conversation as a routine, or renames or ends its routine."""
    routines, name = session.engine.routines, session.engine.conversation(conversation).routine
    with st.popover("Routine", icon=":material/event_repeat:", type="tertiary", key=f"routine-{name}"):
        st.caption(
            f"This is a run of {plain(name)}."
            if name
            else "Give this conversation a name, and it waits on the welcome screen for next month's files."
        )
        with st.form("routine", border=False), explained():
            wanted = st.text_input("Name", name, max_chars=NAME_CHARACTERS, placeholder="Month-end variance")
            if st.form_submit_button("Rename" if name else "Save as a routine", type="primary"):
                routines.name(conversation, wanted)
                st.toast(f"{plain(wanted)} is on the welcome screen and the History page.", icon=":material/check:")
                st.rerun()
        if name and st.button("End this routine", type="tertiary", help="Its conversations stay in History"):
            routines.forget(name)
            st.rerun()


def cards(session: Session, routines: list[Routine]) -> None:
    with st.grid(2, min_column_width=320, gap="xsmall"):
        for routine in routines:
            with st.container(border=True, gap="xsmall", key=f"card-routine-{routine.runs[-1].id}"), explained():
                _card(session, routine)


def exports(session: Session, runs: list[Run]) -> None:
    """Under a run on new files that has ended, the exports that were made of the last."""
    if runs[-1].kind == "rerun" and not any(run.is_live for run in runs):
        downloads.same_as_last_time(session.engine, runs[-1].conversation)


def when(conversation: Conversation) -> str:
    return wording.moment(conversation.updated.astimezone(tab.zone()).replace(tzinfo=None))


def _card(session: Session, routine: Routine) -> None:
    engine, key = session.engine, f"routine-{routine.runs[-1].id}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f":material/event_repeat: **{plain(routine.name)}**", width="stretch")
        is_open = tab.dialog_button("Run", key, type="tertiary", size="small", help="With no new file, or to choose")
    label, most = f"Drop new files for {plain(routine.name)}", engine.settings.file_mb
    if dropped := uploads.area(label, f"{key}-{tab.current().drops}", accept_multiple_files=True, max_upload_size=most):
        held_files.release()
        held_files.dropped().extend(dropped)
        tab.current().drops, tab.current().dialog = tab.current().drops + 1, key
        st.rerun()
    with st.expander(
        f"{wording.counted(len(routine.runs), 'run')}, the last on {when(routine.runs[0])}", type="compact"
    ):
        for run in routine.runs[:MOST_RUNS]:
            st.page_link(CHAT_PAGE, label=f"{plain(run.title)} :gray[{plain(when(run))}]", query_params={"c": run.id})
    if is_open:
        saved = engine.saved(engine.routines.last_run(routine))
        rerun.offer(session, saved, saved.files, held_files.dropped())
