"""Asks whether a file replaces the one whose name it came with."""

import streamlit as st

from agent.core.display.wording import counted
from agent.core.records import File
from agent.ui.session import Session
from agent.ui.text import explained, plain


def ask(session: Session, files: list[File]) -> None:
    with explained():
        if pairs := session.engine.files.namesakes(files):
            _offer(session, pairs)


def _offer(session: Session, pairs: list[tuple[File, File]]) -> None:
    (old, new), own = pairs[0], session.engine.files
    answers = len(own.answers_using(old.id))
    marked = f" {counted(answers, 'answer')} that used it will be marked out of date." if answers else ""
    with st.container(border=True, gap="xsmall", key="namesake"):
        st.markdown(f":orange[:material/help:] **{plain(old.name)}** is here already. Replace it with the new one?")
        st.caption(f"Replacing deletes the earlier file.{marked} If you keep both, the new one is {plain(new.name)}.")
        with st.container(horizontal=True, gap="xsmall"):
            for_all = len(pairs) > 1 and st.checkbox(f"The same for all {len(pairs)} such files", key="all-namesakes")
            for label, settle in (("Replace", own.replace), ("Keep both", own.keep_both)):
                if st.button(label, key=f"{label}-{new.id}", size="small"):
                    for _, each in pairs if for_all else pairs[:1]:
                        settle(each.id)
                    st.rerun()
