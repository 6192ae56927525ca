"""The chat before its first question."""

import io
from collections.abc import Sequence

import streamlit as st

from agent.core.records import File
from agent.engine import examples
from agent.ui import cards, connect, routines, stacks, suggestions
from agent.ui.session import Session
from agent.ui.text import explained
from agent.ui.uploads import Upload

MOST_ROUTINES = 4
PROMISES = {
    ":material/table_view: **Read right**": "Titles, totals and odd dates are handled, and each assumption is stated.",
    ":material/checklist: **Every step on show**": "Open the code behind an answer, edit it, or run it again.",
    ":material/my_location: **Check any number**": "Click it to see its arithmetic, and the rows or page behind it.",
}


def show(session: Session, files: Sequence[File]) -> None:
    if files:
        st.header("What would you like to know?", anchor=False)
        stacks.show(session, files)
        cards.show(session, files)
        suggestions.buttons(session, files)
    else:
        _invite(session)


def _invite(session: Session) -> None:
    engine = session.engine
    st.space("large")
    st.title("Ask your files.  \nEvery number comes with a footnote.", anchor=False)
    if own := engine.routines.all():
        routines.cards(session, own[:MOST_ROUTINES])
        if own[MOST_ROUTINES:]:
            st.page_link("pages/history.py", label=f"All {len(own)} routines")
    else:
        _promise()
    st.space("xsmall")
    with st.container(horizontal=True):
        st.button("Try the sample files", type="primary", on_click=_load_samples, args=(session,))
        if engine.settings.data_file_key and st.button("Use the team's dataset", icon=":material/database:"):
            with explained(), st.spinner("Reading it"):
                if dataset := engine.default_dataset():
                    engine.files.attach(session.begin(), dataset.id)
                st.rerun()
        if engine.connection() is None:
            connect.button(engine)
    st.caption("The samples are made up: transactions, a churn table, a supplier's statement and a photographed note.")


def _promise() -> None:
    with st.grid(3, min_column_width=200, gap="medium"):
        for promise, meaning in PROMISES.items():
            with st.container(gap="xxsmall"):
                st.markdown(promise)
                st.caption(meaning)


def _load_samples(session: Session) -> None:
    session.send(uploads=[Upload(path.name, io.BytesIO(path.read_bytes())) for path in examples.FILES])
