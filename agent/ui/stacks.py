"""A card for each set of files that are also one table, with what only the user can say of one that nearly fits."""

from collections.abc import Sequence

import streamlit as st

from agent.core.display.wording import counted
from agent.core.records import File
from agent.engine.stacks import Misfit, Stack
from agent.ui.session import Session
from agent.ui.text import explained, plain

MOST_CARDS = 4


def show(session: Session, files: Sequence[File]) -> None:
    stacks = sorted(session.engine.stacks.among(files), key=lambda stack: not stack.misfits)
    for stack in stacks[:MOST_CARDS]:
        with st.container(border=True, gap="xsmall", key=f"card-stack-{stack.members[0].table.name}"), explained():
            if stack.name:
                _summary(session, stack)
            for misfit in stack.misfits:
                _ask(session, misfit)


def _summary(session: Session, stack: Stack) -> None:
    st.markdown(f":material/stacks: **{plain(stack.name)}**")
    st.caption(f"{counted(len(stack.files), 'file')} as one table, {counted(stack.table.row_count, 'row')}")
    for note in filter(None, [session.engine.stacks.overlap(stack), *stack.column_notes.values()]):
        st.markdown(f":orange[:material/warning:] :small[{plain(note)}]")


def _ask(session: Session, misfit: Misfit) -> None:
    stacks, key = session.engine.stacks, f"misfit-{misfit.members[0].table.name}"
    if not misfit.questions:
        st.caption(plain(misfit.note))
        return
    question = min(misfit.questions, key=lambda each: not each.candidates)
    st.markdown(f":orange[:material/help:] {plain(question.text)}")
    with st.container(horizontal=True, gap="xsmall"):
        for place, own in enumerate(question.candidates[:3]):
            if st.button(f"No, {plain(own)} is" if place else "Yes, the same", f"{key}-same-{place}", size="small"):
                stacks.rename_column(misfit, own, question.missing)
                st.rerun()
        if st.button("No, but stack them" if question.candidates else "Yes, stack them", f"{key}-in", size="small"):
            stacks.take_in(session.begin(), misfit)
            st.rerun()
        if st.button("Keep them apart", f"{key}-apart", size="small"):
            stacks.keep_apart(misfit)
            st.rerun()
